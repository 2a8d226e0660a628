"""The commands ``fairfs run`` and ``fairfs init``."""

import os
import shutil
import tempfile
import time
from pathlib import Path

from fairfs._batch.notebooks import execute_notebook
from fairfs._batch.output_directory import copy_files, list_files
from fairfs._batch.parameter_files import (
    NotebookEntry,
    find_file,
    read_parameter_file,
)
from fairfs._batch.staged_run import StagedRun
from fairfs._utils.bundled_files import get_bundled_directory
from fairfs.datasets import DATASET_FILES
from fairfs.downloads import MissingDataError, fetch
from fairfs.results import project_folder, project_path

SUBDIRECTORY_LABELS = {
    "results": "Results and tables",
    "figures": "Figures",
    "notebooks": "Executed notebooks",
}
# The files that `fairfs init` copies, by directory. pyproject.toml bundles the same files.
PROJECT_FILE_PATTERNS = {
    "notebooks": "*.ipynb",
    "params": "*.yml",
    "results": "**/*",
    "docs": "*.md",
}
LAB_COMMAND = "jupyter lab . --LabApp.default_url=/lab/tree/notebooks/00_index.ipynb"


def run_parameter_file(
    name: str, output: Path | None = None, *, n_jobs: int = -1, scheduler: str | None = None
) -> None:
    """Execute the notebooks that a parameter file lists, and commit their output.

    Parameters
    ----------
    name : str
        The parameter file: a path, a name in ``./params``, or the name of a bundled file.
    output : Path, optional
        The output directory. The default is ``runs/<name>``.
    n_jobs : int, default=-1
        The number of workers, for the notebooks that declare this parameter.
    scheduler : str, optional
        The address of a Dask scheduler, for the notebooks that declare this parameter.
    """
    path = find_file(name, ".yml", [Path(), Path("params"), get_bundled_directory("params")])
    entries, skip_missing_data = read_parameter_file(path)
    output = output or Path("runs", path.stem)
    if project_folder() != Path():  # notebooks resolve a relative path against another directory
        output = output.absolute()
    for entry in entries:
        if (output / "notebooks" / f"{entry.name}.ipynb").resolve() == entry.notebook.resolve():
            raise ValueError(
                f"Writing to {output} would overwrite the notebooks themselves. "
                "Pass another --output."
            )
    has_sweeps = any("checkpoint_dir" in entry.defaults for entry in entries)
    reuse_results = _uses_run_results(entries[0], output) and not has_sweeps
    run = StagedRun(output, [entry.name for entry in entries], reuse_results=reuse_results)
    skip_reasons = _fetch_datasets(entries, skip_missing_data=skip_missing_data)
    runnable_entries = [entry for entry in entries if entry.name not in skip_reasons]

    if runnable_entries:
        _run_entries(runnable_entries, run, {"n_jobs": n_jobs, "scheduler": scheduler})
    for entry_name, reason in skip_reasons.items():
        print(f"Skipped {entry_name}: {reason}")
    for subdirectory, label in SUBDIRECTORY_LABELS.items():
        if runnable_entries and list_files(output / subdirectory):
            print(f"{label}: {output / subdirectory}")


def _uses_run_results(entry: NotebookEntry, output: Path) -> bool:
    """Return whether an entry reads sweep results from the run's output directory."""
    run_results = output / "results"
    source = project_path(str(entry.parameters.get("results_dir") or "")) or run_results
    return "results_dir" in entry.defaults and source.resolve() == run_results.resolve()


def _fetch_datasets(
    entries: list[NotebookEntry], *, skip_missing_data: bool
) -> dict[str, MissingDataError]:
    """Fetch the entries' datasets, and return the error of each entry that must be skipped."""
    skip_reasons = {}
    for entry in entries:
        try:
            for dataset in entry.datasets:
                for file_name in DATASET_FILES[dataset]:
                    fetch(file_name)
        except MissingDataError as error:
            if not skip_missing_data:
                raise
            skip_reasons[entry.name] = error
    return skip_reasons


def _run_entries(
    entries: list[NotebookEntry], run: StagedRun, parallel_parameters: dict[str, object]
) -> None:
    run.start_staging()
    if run.reused_hashes:
        print(f"Reading the existing results in {run.path / 'results'}", flush=True)
    try:
        for entry in entries:
            parameters = _build_parameters(entry, run, parallel_parameters)
            _run_entry(entry, parameters, run.staging_directory)
            run.record_entry(entry.name)
    finally:
        _commit_run(run)


def _build_parameters(
    entry: NotebookEntry, run: StagedRun, parallel_parameters: dict[str, object]
) -> dict[str, object]:
    """Combine an entry's parameters with the command's parameters that its notebook declares."""
    command_parameters = {
        "output_dir": run.staging_directory,
        "checkpoint_dir": run.path / "checkpoints" / entry.name,
        **parallel_parameters,
    }
    parameters = {key: value for key, value in command_parameters.items() if key in entry.defaults}
    parameters |= entry.parameters
    if _uses_run_results(entry, run.path):
        parameters["results_dir"] = run.staging_directory / "results"
    return parameters


def _run_entry(
    entry: NotebookEntry, parameters: dict[str, object], staging_directory: Path
) -> None:
    print(f"Running {entry.name}", flush=True)
    start_time = time.perf_counter()
    # The notebook is staged only after it stops, so that SIGKILL leaves no partially saved copy.
    with tempfile.TemporaryDirectory(prefix="fairfs-run-") as temporary_name:
        temporary_directory = Path(temporary_name)
        executed_path = temporary_directory / "notebooks" / f"{entry.name}.ipynb"
        try:
            execute_notebook(entry.notebook, executed_path, parameters, progress=True)
        finally:
            copy_files(list_files(temporary_directory), temporary_directory, staging_directory)
    print(f"  finished in {time.perf_counter() - start_time:.0f} s", flush=True)


def _commit_run(run: StagedRun) -> None:
    try:
        if archive_directory := run.commit_files():
            print(f"The previous run's files were moved to {archive_directory}")
    finally:
        if run.staging_directory.exists():
            print(f"This run's uncommitted files are in {run.staging_directory}")


def init_project(directory: Path) -> None:
    """Copy the bundled files that match `PROJECT_FILE_PATTERNS` into `directory`.

    If any destination exists, raise FileExistsError and copy nothing.
    """
    source_by_destination = {
        directory / subdirectory / name: get_bundled_directory(subdirectory) / name
        for subdirectory, pattern in PROJECT_FILE_PATTERNS.items()
        for name in list_files(get_bundled_directory(subdirectory), pattern)
    }
    parents = {parent for path in source_by_destination for parent in path.parents}
    conflicts = [path for path in source_by_destination if os.path.lexists(path)]
    conflicts += sorted(path for path in parents if os.path.lexists(path) and not path.is_dir())
    if conflicts:
        raise FileExistsError(
            f"{conflicts[0]} exists, so nothing was copied. Choose another directory."
        )
    for destination, source in source_by_destination.items():
        destination.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, destination)
    print(
        f"The notebooks, parameter files, results and documentation are in {directory}.\n"
        f"To open the notebooks, run this command in that directory:\n  {LAB_COMMAND}\n"
        "To repeat the paper's experiment at small scale, run:\n  fairfs run quick"
    )
