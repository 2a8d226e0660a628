"""Validation of parameter files."""

from pathlib import Path

import pytest

from fairfs._batch.parameter_files import get_bundled_directory, read_parameter_file
from fairfs.cli import main
from tests.batch.samples import write_notebook


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("{notebook: toy, parameters: {repaets: 2}}", "Did you mean 'repeats'"),
        ("{notebook: toy, parameters: {repeats: '2'}}", "must be an integer"),
        ("{notebook: toy, parameters: {repeats: 2.5}}", "must be an integer"),
        ("{notebook: toy, parameters: {repeats: yes}}", "must be an integer"),
        ("{notebook: toy, parameters: {repeats: -2}}", "cannot be negative"),
        ("{notebook: toy, parameters: {rate: 1e-3}}", "'1e-3', which is a string"),
        ("{notebook: toy, parameters: {course: no}}", "must be a string"),
        ("{notebook: toy, parameters: {course: maths}}", "Did you mean 'math'"),
        ("{notebook: toy, parameters: {weights: [0, a]}}", "each item is a number"),
        ("{notebook: toy, parameters: {n_jobs: 2}}", "--jobs"),
        ("{notebook: toy, params: {repeats: 2}}", "Did you mean 'parameters'"),
        ("{notebook: toy, datasets: [adlut]}", "Did you mean 'adult'"),
        ("{notebook: toy, name: ../up}", "plain file name"),
        ("{notebook: 05_adlut}", "Did you mean '05_adult'"),
        ("{notebook: first}", "listed twice"),
        ("{name: toy}", "has no 'notebook' key"),
        ("{notebook: [", "plan.yml"),
    ],
)
def test_invalid_entry_is_rejected_before_execution(entry, message, capsys):
    write_notebook("", "first")
    write_notebook("")
    Path("plan.yml").write_text(f"notebooks:\n- notebook: first\n- {entry}")
    assert main(["run", "plan.yml"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    "path", sorted(get_bundled_directory("params").glob("*.yml")), ids=lambda path: path.name
)
def test_bundled_parameter_files_are_valid(path):
    entries, skip_missing_data = read_parameter_file(path)
    assert all(entry.notebook.parent == get_bundled_directory("notebooks") for entry in entries)
    assert not (path.stem == "paper" and skip_missing_data)


def test_single_name_is_accepted_for_list_parameter():
    entry = "{notebook: your_data, datasets: adult, parameters: {sensitive: race, drop: age}}"
    Path("plan.yml").write_text(f"notebooks:\n- {entry}")
    (entry,) = read_parameter_file(Path("plan.yml")).entries
    assert entry.parameters == {"sensitive": ["race"], "drop": ["age"]}
    assert entry.datasets == ["adult"]
