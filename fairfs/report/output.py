"""Save a report's files in its output directory, and then save its model."""

import tempfile
from pathlib import Path

from fairfs._batch.output_directory import OutputDirectory
from fairfs.report.page import Page
from fairfs.report.saved import check_model_path, serialize_model, write_model_file

PAGE_FILES = ("report.html", "frontier.csv", "summary.json")
CONFLICT_ADVICE = "Set another `output`, or move these files out of the directory."


def check_output_paths(directory: Path, model_path: str | Path | None = None) -> None:
    """Raise an error if `save_report` would reject its paths. Call it before fitting models.

    Parameters
    ----------
    directory : Path
        The output directory.
    model_path : str or Path, optional
        The model file.
    """
    OutputDirectory(directory, "report", CONFLICT_ADVICE).check_replaceable(PAGE_FILES)
    if model_path:
        check_model_path(Path(model_path).expanduser(), directory)


def save_report(page: Page, directory: Path, model_path: str | Path | None = None) -> None:
    """Save a report and, only if that succeeds, its recommended model.

    Parameters
    ----------
    page : Page
        The report.
    directory : Path
        The output directory. A previous report is replaced only if it was not edited.
    model_path : str or Path, optional
        The model file, as in `fairfs.report.saved.save_model`.
    """
    check_output_paths(directory, model_path)
    model_content = serialize_model(page.result) if model_path else b""
    with tempfile.TemporaryDirectory(prefix="fairfs-report-") as staging_directory:
        page.save(Path(staging_directory))
        output_directory = OutputDirectory(directory, "report", CONFLICT_ADVICE)
        output_directory.commit_copies(Path(staging_directory), PAGE_FILES)
    if model_path:
        write_model_file(model_content, Path(model_path).expanduser())
