"""The ``fairfs`` command."""

import argparse
import importlib.util
import logging
import signal
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from fairfs._batch import NotebookError
from fairfs.report import command as report
from fairfs.report import predict_command as predict

# This module loads Jupyter, which --help and predict do not need.
lazy from fairfs._batch.commands import init_project, run_parameter_file


def _build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="fairfs", description="Fair feature selection.")
    parser.add_argument("--version", action="version", version=f"fairfs {version('fairfs')}")
    commands = parser.add_subparsers(dest="command", required=True)

    run = commands.add_parser("run", help="run the notebooks that a parameter file lists")
    run.add_argument(
        "params", metavar="quick|paper|FILE.yml", help="a parameter file, by name or by path"
    )
    run.add_argument(
        "--output", type=Path, metavar="DIR", help="the output directory (default: runs/NAME)"
    )
    run.add_argument(
        "--jobs",
        type=int,
        default=-1,
        metavar="N",
        help="the number of workers (default: one per core)",
    )
    run.add_argument("--scheduler", metavar="ADDRESS", help="run the sweeps on this Dask cluster")

    init = commands.add_parser(
        "init", help="copy the notebooks, parameter files, results and documentation to DIR"
    )
    init.add_argument("directory", type=Path, metavar="DIR")

    report.add_arguments(
        commands.add_parser(
            "report", help="estimate the accuracy cost of a fairer model on a table"
        )
    )
    predict.add_arguments(commands.add_parser("predict", help="apply a saved model to a new table"))
    return parser


def _run_notebooks(args: argparse.Namespace) -> None:
    if args.jobs == 0:
        raise ValueError("--jobs cannot be 0. Pass the number of workers, or -1 for one per core.")
    if args.scheduler and not importlib.util.find_spec("distributed"):
        raise ValueError("--scheduler requires Dask. Run: pip install 'dask[distributed]'")
    run_parameter_file(args.params, args.output, n_jobs=args.jobs, scheduler=args.scheduler)


def _init_project(args: argparse.Namespace) -> None:
    init_project(args.directory)


COMMANDS = {
    "run": _run_notebooks,
    "init": _init_project,
    "report": report.run_report,
    "predict": predict.run_predict,
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run the ``fairfs`` command.

    Parameters
    ----------
    argv : sequence of str, optional
        The command-line arguments. The default is ``sys.argv[1:]``.

    Returns
    -------
    int
        The exit status: 0 on success, 1 after an error, and 130 after an interrupt.
    """
    args = _build_parser().parse_args(argv)
    # A job scheduler's SIGTERM is handled like Ctrl-C, so that the kernel and its workers exit too.
    previous_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        COMMANDS[args.command](args)
    except (ValueError, OSError, NotebookError) as error:
        lines = [line.strip() for line in str(error).splitlines()]
        print("fairfs: error:", *lines, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        logging.getLogger("asyncio").disabled = True  # asyncio would log the cancelled cell
        print("fairfs: interrupted.", file=sys.stderr)
        return 130
    finally:
        signal.signal(signal.SIGTERM, previous_handler)
    return 0
