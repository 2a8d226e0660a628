"""The error for an input file that does not exist."""

import pytest

from fairfs import audit


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A project directory whose ``notebooks`` is the working directory, as under JupyterLab."""
    project = tmp_path.resolve() / "project"
    (project / "notebooks").mkdir(parents=True)
    monkeypatch.chdir(project / "notebooks")
    return project


def get_error_message(path):
    with pytest.raises(FileNotFoundError) as error:
        audit.load(path, "y", ["sex"])
    return str(error.value)


@pytest.mark.parametrize(
    ("requested", "actual"),
    [
        ("mine.csv", "data/mine.csv"),
        ("mine.csv", "data/raw/mine.csv"),
        ("data/mine.csv", "mine.csv"),
        ("data/mine.csv", "notebooks/mine.csv"),
        ("[a].csv", "data/[a].csv"),
        ("mine.csv", "notebooks/mine.csv.txt"),
        ("garades.csv", "Grades.CSV"),
    ],
)
def test_error_names_searched_directory_and_nearby_file(project, requested, actual):
    (project / actual).parent.mkdir(parents=True, exist_ok=True)
    (project / actual).touch()
    message = get_error_message(project / requested)
    assert f"in the directory {(project / requested).parent}." in message
    assert message.endswith(f"Did you mean {project / actual}?")


def test_error_omits_unrelated_and_hidden_files(project):
    (project / ".venv").mkdir()
    for name in (".venv/mine.csv", "loans.csv"):
        (project / name).touch()
    assert get_error_message(project / "mine.csv") == (
        f"The file 'mine.csv' was not found in the directory {project}. "
        "Move the file there, or pass its absolute path."
    )
