"""The resolution of a notebook's ``file`` parameter."""

import pytest

from fairfs.exceptions import FairfsWarning
from fairfs.results import project_path


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A project directory whose ``notebooks`` is the working directory, as under JupyterLab."""
    (tmp_path / "notebooks").mkdir()
    monkeypatch.chdir(tmp_path / "notebooks")
    return tmp_path.resolve()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("prefer_working_directory", [False, True])
@pytest.mark.parametrize("working_directory", [".", "notebooks"])
@pytest.mark.parametrize(
    ("path", "expected"),
    [("mine.csv", "mine.csv"), ("mine.csv", "notebooks/mine.csv"), ("../mine.csv", "mine.csv")],
)
def test_file_is_found_from_project_or_notebooks_directory(
    project, monkeypatch, path, expected, working_directory, prefer_working_directory
):
    monkeypatch.chdir(project / working_directory)
    (project / expected).touch()
    for argument in (path, project / expected):
        actual = project_path(argument, prefer_working_directory=prefer_working_directory)
        assert actual == project / expected


@pytest.mark.parametrize(
    ("prefer_working_directory", "expected"), [(False, "mine.csv"), (True, "notebooks/mine.csv")]
)
def test_ambiguous_path_warns(project, prefer_working_directory, expected):
    (project / "mine.csv").touch()
    (project / "notebooks/mine.csv").touch()
    with pytest.warns(FairfsWarning, match="matches two files"):
        actual = project_path("mine.csv", prefer_working_directory=prefer_working_directory)
    assert actual == project / expected


def test_directory_always_starts_at_project_directory(project):
    (project / "notebooks/checkpoints").mkdir()
    assert project_path("checkpoints") == project / "checkpoints"
