"""The ``fairfs report`` command, which executes ``your_data.ipynb`` and commits its output."""

import argparse
import builtins
import csv
import json
import math
import tempfile
from functools import partial
from pathlib import Path

# These imports are lazy so that --help does not load Jupyter or scikit-learn.
lazy import nbformat
lazy from papermill import PapermillExecutionError
lazy from papermill.translators import PythonTranslator

from fairfs._batch import NotebookError
from fairfs.report.advice import Advice
from fairfs.report.console import add_reading_arguments, get_reading_options, print_message
lazy from fairfs._batch.notebooks import execute_notebook, get_notebook_path
lazy from fairfs._batch.output_directory import OutputDirectory
lazy from fairfs.report.saved import check_model_path, write_model_file

NOTEBOOK_FILE = "your_data.ipynb"
OUTPUT_FILES = ("report.html", NOTEBOOK_FILE, "frontier.csv", "summary.json")
# The arguments that are passed to the notebook unchanged.
FORWARDED_ARGUMENTS = (
    *("file", "target", "sensitive", "positive", "drop", "keep", "categorical", "group"),
    *("min_group_size", "metric", "max_unfairness", "compare", "selection_rate", "model"),
    *("method", "save_model"),
)
PATH_PARAMETERS = ("file", "output", "save_model")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of ``fairfs report`` to `parser`."""
    add_argument = parser.add_argument
    add_repeatable = partial(add_argument, action="append", default=[])
    add_argument("file", help="a CSV, Excel, Parquet, Stata, SPSS or ARFF file")
    add_argument("--target", required=True, metavar="COLUMN", help="the column to predict")
    add_repeatable(
        "--sensitive",
        required=True,
        metavar="COLUMN",
        help="a column that defines the groups; may be repeated",
    )
    add_argument(
        "--positive", metavar="VALUE", help="the positive class; all other classes are negative"
    )
    add_repeatable(
        "--drop", metavar="COLUMN", help="a column to exclude from the features; may be repeated"
    )
    add_repeatable(
        "--keep",
        metavar="COLUMN",
        help="use a column that is excluded by default as a feature; may be repeated",
    )
    add_repeatable(
        "--categorical",
        metavar="COLUMN",
        help="a numeric column whose values are category codes; may be repeated",
    )
    add_argument(
        "--metric",
        default="statistical_parity",
        metavar="NAME",
        help="the unfairness metric, such as equal_opportunity or disparate_impact "
        "(default: %(default)s)",
    )
    add_argument(
        "--max-unfairness",
        type=float,
        metavar="X",
        help="the limit on unfairness (default: 0.05, or 0.2 for disparate_impact, which is a "
        "ratio of 0.8)",
    )
    add_argument(
        "--compare",
        action="extend",
        default=[],
        type=_parse_group_names,
        metavar="GROUP,GROUP",
        help="the groups between which unfairness is measured (default: all that are large enough)",
    )
    add_argument(
        "--selection-rate", type=float, metavar="X", help="the fraction of rows to predict positive"
    )
    add_argument(
        "--model",
        default="logistic_regression",
        metavar="NAME",
        help="the classifier: logistic_regression (the default), naive_bayes, decision_tree or "
        "boosting",
    )
    add_argument(
        "--method",
        metavar="NAME",
        help="recommend all_columns, selection, shrinkage or free_shrinkage, regardless of its "
        "evaluation",
    )
    add_argument(
        "--save-model", metavar="FILE", help="save the recommended model, for 'fairfs predict'"
    )
    add_argument(
        "--group",
        metavar="COLUMN",
        help="an entity ID, such as a patient number; each entity's rows stay in one fold",
    )
    add_repeatable(
        "--cut",
        type=_parse_bin_edges,
        metavar="COLUMN=X,Y",
        help="the bin edges of a numeric sensitive column or target, as in age=25,60",
    )
    add_argument(
        "--min-group-size",
        type=int,
        default=1,
        metavar="N",
        help="exclude the rows of groups that are smaller than N",
    )
    add_argument(
        "--output",
        metavar="DIR",
        help="the output directory (default: runs/report-NAME, where NAME is the file's stem)",
    )
    add_reading_arguments(parser)


def run_report(args: argparse.Namespace) -> None:
    """Write the report. No file changes unless the run succeeds, and the model is saved last."""
    output_path = Path(args.output or Path("runs", f"report-{Path(args.file).stem}"))
    hint = "Pass another --output, or move these files out of the directory."
    output_directory = OutputDirectory(output_path, "report", hint)
    output_directory.check_replaceable(OUTPUT_FILES)
    parameters = _get_notebook_parameters(args)
    if args.save_model:
        with Advice(parameters, as_flags=True).on_errors():
            check_model_path(Path(args.save_model).expanduser(), output_path)
    print("Fitting and evaluating models. This takes from seconds to a few minutes.", flush=True)
    with tempfile.TemporaryDirectory(prefix="fairfs-report-") as temporary_directory:
        staging_directory = Path(temporary_directory, "report")
        staging_directory.mkdir()
        staged_model = Path(temporary_directory, "model") if args.save_model else None
        notebook_path = staging_directory / NOTEBOOK_FILE
        staged_paths = {"output": staging_directory, "save_model": staged_model}
        _execute_report_notebook(notebook_path, parameters | staged_paths | {"from_command": True})
        _remove_private_data(notebook_path, parameters | {"output": output_path})
        output_directory.commit_copies(staging_directory, OUTPUT_FILES)
        summary = json.loads((output_path / "summary.json").read_text(encoding="utf-8"))
        archived_model = staged_model and write_model_file(
            staged_model.read_bytes(), Path(args.save_model).expanduser()
        )
    print_message("\n- ".join([summary["sentence"], *summary["warnings"]]))
    print_message(f"The report is {output_path / 'report.html'}")
    if args.save_model:
        print_message(f"The model is {args.save_model}")
    if archived_model:
        print_message(f"The previous model was moved to {archived_model}")


def _parse_group_names(argument: str) -> list[str]:
    """Parse `argument` as a CSV row, so that a name in double quotes can contain a comma."""
    return [name for row in csv.reader([argument], skipinitialspace=True) for name in row]


def _parse_bin_edges(argument: str) -> tuple[str, list[float]]:
    column, _, edge_list = argument.rpartition("=")
    try:
        edges = [float(edge) for edge in edge_list.split(",")]
    except ValueError:
        edges = []
    if not (column and edges and all(map(math.isfinite, edges))):
        raise argparse.ArgumentTypeError(
            f"{argument!r} is not a column and its bin edges, as in age=25,60"
        )
    return column, edges


def _get_notebook_parameters(args: argparse.Namespace) -> dict[str, object]:
    parameters = {name: getattr(args, name) for name in FORWARDED_ARGUMENTS}
    return parameters | {"cut": dict(args.cut), "reading": get_reading_options(args)}


def _execute_report_notebook(output_path: Path, parameters: dict[str, object]) -> None:
    """Only the notebook reads the input file, so its input errors are re-raised as ValueError."""
    try:
        execute_notebook(get_notebook_path("your_data"), output_path, parameters, progress=True)
    except NotebookError as error:
        cause = error.__cause__
        if isinstance(cause, PapermillExecutionError):
            error_type = getattr(builtins, cause.ename, Exception)
            if issubclass(error_type, ValueError | OSError):
                raise ValueError(cause.evalue) from None
        raise


def _remove_private_data(notebook_path: Path, parameters: dict[str, object]) -> None:
    """Remove local paths, and stream output, in which a library's warning may quote the data."""
    truncated_paths = {
        name: _truncate_path(Path(str(parameters[name])))
        for name in PATH_PARAMETERS
        if parameters[name]
    }
    notebook = nbformat.read(notebook_path, as_version=4)
    notebook.metadata.pop("papermill", None)
    for cell in notebook.cells:
        if "injected-parameters" in cell.metadata.get("tags", []):
            cell.source = PythonTranslator.codify(parameters | truncated_paths)
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if output.output_type != "stream"]
    nbformat.write(notebook, notebook_path)


def _truncate_path(path: Path) -> str:
    """Return only the last component of a path that is absolute or contains ``..``."""
    return path.name if path.anchor or ".." in path.parts else path.as_posix()
