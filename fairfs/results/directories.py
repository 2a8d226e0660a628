"""The directories that notebooks read and write. Relative paths start at the project directory."""

import re
from pathlib import Path
from typing import NamedTuple

from fairfs._utils.warning_filters import warn_caller
from fairfs.exceptions import FairfsWarning

OptionalPath = str | Path | None
COMMITTED_RESULTS = "results"
COMMITTED_ANALYSIS_OUTPUT = "runs/committed"
OTHER_ANALYSIS_OUTPUT = "runs/analyses"
DEFAULT_OUTPUT = "runs/notebooks"
DEFAULT_RESULTS = f"{DEFAULT_OUTPUT}/results"
OTHER_RESULTS_NOTICE = (
    f"**`{DEFAULT_RESULTS}` contains other results, from a notebook that you ran.**"
)
# `fairfs run` moves the files of its staging directory to the parent directory when the run ends.
STAGING_DIRECTORY_PATTERN = re.compile(r"unfinished-[0-9a-f]{8}")


class AnalysisDirectories(NamedTuple):
    """The directories of a notebook that analyses sweep results.

    Attributes
    ----------
    rows : Path
        The directory from which the notebook reads the results.
    output : Path
        The directory under which the notebook writes tables and figures.
    """

    rows: Path
    output: Path

    def describe(self) -> str:
        """Name both directories, and explain how to change them.

        Returns
        -------
        str
            Markdown that contains no absolute path.
        """
        description = (
            f"This notebook reads the results in `{_format_path(self.rows)}`, and writes its "
            f"tables and figures under `{_format_path(self.output)}`."
        )
        is_committed = self.rows == _resolve_path(COMMITTED_RESULTS)
        if is_committed and _has_results(_resolve_path(DEFAULT_RESULTS)):
            return (
                f"{description} {OTHER_RESULTS_NOTICE} To analyse those results instead, set "
                f'`results_dir = "{DEFAULT_RESULTS}"` above and run all cells again.'
            )
        return f"{description} The parameters `results_dir` and `output_dir` change these paths."


def project_folder() -> Path:
    """Return the project directory, which is the parent of ``notebooks/``.

    Returns
    -------
    Path
        ``..`` if the working directory is ``notebooks/``, as under JupyterLab. Otherwise ``.``, as
        under papermill.
    """
    return Path("..") if Path.cwd().name == "notebooks" else Path()


def project_path(path: OptionalPath, *, prefer_working_directory: bool = False) -> Path | None:
    """Resolve a notebook's path parameter identically under JupyterLab and papermill.

    A relative path starts at the project directory. If no file exists there, the path is also
    tried from ``notebooks/``, because JupyterLab uploads a file to whichever directory is open.

    Parameters
    ----------
    path : str, Path or None
        An absolute or a relative path.
    prefer_working_directory : bool, default=False
        Whether to look for a file in the working directory first.

    Returns
    -------
    Path or None
        The absolute path, or None if `path` is None or empty.

    Warns
    -----
    FairfsWarning
        If `path` matches more than one file.
    """
    if not path:
        return None
    relative_path = Path(path).expanduser()
    default_path = _resolve_path(relative_path)
    candidates = [default_path, _resolve_path("notebooks" / relative_path)]
    if prefer_working_directory:
        candidates.insert(0, relative_path.resolve())
    files = [candidate for candidate in dict.fromkeys(candidates) if candidate.is_file()]
    if len(files) > 1:
        warn_caller(
            f"The path {str(path)!r} matches two files. {files[0]} is used, and {files[1]} is "
            "ignored. To use the second file, pass its absolute path.",
            FairfsWarning,
        )
    return files[0] if files else default_path


def output_folder(output_dir: OptionalPath) -> Path:
    """Return the directory to which a notebook writes.

    Parameters
    ----------
    output_dir : str, Path or None
        The notebook's parameter. None means ``runs/notebooks``.

    Returns
    -------
    Path
        The absolute path.
    """
    return _resolve_path(output_dir or DEFAULT_OUTPUT)


def results_folder(results_dir: OptionalPath) -> Path:
    """Return the directory from which a notebook reads sweep results.

    Parameters
    ----------
    results_dir : str, Path or None
        A directory of results, or its parent. None means ``results`` if that directory contains
        results, and otherwise ``runs/notebooks/results``.

    Returns
    -------
    Path
        The absolute path.

    Raises
    ------
    FileNotFoundError
        If no candidate directory contains results.
    """
    if results_dir:
        candidates = [_resolve_path(results_dir), _resolve_path(results_dir) / "results"]
    else:
        candidates = [_resolve_path(COMMITTED_RESULTS), _resolve_path(DEFAULT_RESULTS)]
    for directory in candidates:
        if _has_results(directory):
            return directory
    raise FileNotFoundError(
        f"There are no sweep results in {results_dir or COMMITTED_RESULTS}. Run a dataset notebook "
        f"first. A relative results_dir, such as {DEFAULT_RESULTS}, starts at the parent of "
        "notebooks/."
    )


def analysis_folders(results_dir: OptionalPath, output_dir: OptionalPath) -> AnalysisDirectories:
    """Choose an analysis notebook's directories, so that different results never share an output.

    Parameters
    ----------
    results_dir : str, Path or None
        As in `results_folder`.
    output_dir : str, Path or None
        The output directory. None means ``runs/committed`` for the committed results,
        ``runs/notebooks`` for the results in that directory, and a subdirectory of
        ``runs/analyses`` for any other results.

    Returns
    -------
    AnalysisDirectories
        The absolute paths.
    """
    source = results_folder(results_dir)
    if output_dir:
        output = output_dir
    elif source == _resolve_path(COMMITTED_RESULTS):
        output = COMMITTED_ANALYSIS_OUTPUT
    elif source == _resolve_path(DEFAULT_RESULTS):
        output = DEFAULT_OUTPUT
    else:
        run_directory = source.parent if source.name == "results" else source
        output = Path(OTHER_ANALYSIS_OUTPUT, run_directory.name)
    return AnalysisDirectories(source, _resolve_path(output))


def where_saved(output_dir: OptionalPath) -> str:
    """Describe where a dataset notebook saved its results, and how to analyse them.

    Parameters
    ----------
    output_dir : str, Path or None
        As in `output_folder`.

    Returns
    -------
    str
        Markdown that contains no absolute path.
    """
    output = output_folder(output_dir)
    results_path = _format_path(output / "results")
    return (
        f"The results are saved in `{results_path}`, and the figure in "
        f"`{_format_path(output / 'figures')}`. The parameter `output_dir` changes both paths. To "
        f'analyse these results, set `results_dir = "{results_path}"` in `06_rq1_unfairness` or '
        "`07_rq2_features`."
    )


def _resolve_path(path: str | Path) -> Path:
    return (project_folder() / Path(path).expanduser()).resolve()


def _format_path(path: Path) -> str:
    """Return the final `path` relative to the project, or its last two parts if it is outside."""
    path = Path(*(part for part in path.parts if not STAGING_DIRECTORY_PATTERN.fullmatch(part)))
    project_directory = project_folder().resolve()
    if path.is_relative_to(project_directory):
        return path.relative_to(project_directory).as_posix()
    return f"…/{path.parent.name}/{path.name}"


def _has_results(directory: Path) -> bool:
    return any(directory.glob("*.csv.gz"))
