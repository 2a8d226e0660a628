"""The committed tables and figures match those that the notebooks compute from the results."""

import re
from pathlib import Path

import matplotlib
import nbformat
import pandas as pd
import pytest
from matplotlib.figure import Figure
from PIL import Image

from fairfs import results
from fairfs._batch.notebooks import execute_notebook, get_notebook_path
from fairfs.results.directories import OTHER_RESULTS_NOTICE
from tests.results.figure_digest import wrap_savefig

ROOT = Path(__file__).parents[2]
NOTEBOOKS = ["06_rq1_unfairness", "07_rq2_features", "08_replication"]
NUMERIC_ELEMENTS = ["point", "margin", "scatter", "bar", "interval", "image"]
TEXT_ELEMENTS = ["legend", "label", "tick", "title"]


def list_reproducible_files(directory):
    """List the files in `directory`, except those that need the authors' published results."""
    return {path.name for path in directory.glob("[!.]*") if not path.name.startswith("authors_")}


def read_digest(path):
    with Image.open(path) as image:
        assert "Digest" in image.info, f"{path.name} has no digest: run make figures"
        return image.info["Digest"]


def append_exercise_answers(name, directory):
    """Copy a notebook to `directory`, with the code of its folded answers as additional cells."""
    notebook = nbformat.read(get_notebook_path(name), as_version=4)
    for cell in list(notebook.cells):
        if "<details>" in cell.source:
            (source,) = re.findall(r"```python\n(.*?)```", cell.source, re.DOTALL)
            assert "assert " in source
            notebook.cells.append(nbformat.v4.new_code_cell(source))
    path = directory / f"{name}.ipynb"
    nbformat.write(notebook, path)
    return path


def compute_example_digest(directory, **changes):
    """Save a figure with every type of artist, and return its stored digest."""
    values = dict.fromkeys(NUMERIC_ELEMENTS, 0.5) | dict.fromkeys(TEXT_ELEMENTS, "a") | changes
    figure = Figure(layout="constrained")
    left, right = figure.subplots(1, 2)
    left.errorbar([0], [values["point"]], [values["margin"]], label=values["legend"])
    left.scatter([0], [values["scatter"]])
    left.bar([1], [values["bar"]])
    left.fill_between([0, 1], 0, values["interval"])
    left.set(xlabel=values["label"], xticks=[0], xticklabels=[values["tick"]])
    figure.colorbar(right.imshow([[0, values["image"]]]))
    figure.suptitle(values["title"])
    figure.legend()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Figure, "savefig", wrap_savefig(Figure.savefig))
        results.save_figure(figure, "example", directory)
    return read_digest(directory / "figures/example.png")


def test_digest_depends_on_every_number_and_string(tmp_path):
    changes = [{name: 0.501} for name in NUMERIC_ELEMENTS] + [{name: "b"} for name in TEXT_ELEMENTS]
    digests = {compute_example_digest(tmp_path, **change) for change in [{}, *changes]}
    assert len(digests) == len(changes) + 1


def test_digest_ignores_fonts_styles_and_rounding_errors(tmp_path):
    expected = compute_example_digest(tmp_path)
    with matplotlib.rc_context({"font.family": "serif", "font.size": 22, "lines.linewidth": 4}):
        assert compute_example_digest(tmp_path, point=0.5 + 1e-13) == expected


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_stored_outputs_do_not_mention_local_results(name):
    cells = nbformat.read(get_notebook_path(name), as_version=4).cells
    outputs = str([cell.get("outputs") for cell in cells])
    assert "reads the results in `results`" in outputs
    assert OTHER_RESULTS_NOTICE not in outputs, "execute the notebook without runs/notebooks"


def test_exercise_answers_hold_and_no_table_or_figure_is_stale_or_orphaned(
    mirror, tmp_path, monkeypatch
):
    monkeypatch.chdir(ROOT)
    monkeypatch.setenv("PYTHONSTARTUP", "tests/results/digest_only_startup.py")
    parameters = {"results_dir": ROOT / "results", "output_dir": tmp_path}
    for name in NOTEBOOKS:
        execute_notebook(
            append_exercise_answers(name, tmp_path), tmp_path / "out.ipynb", parameters
        )
    assert not list(tmp_path.glob("results/tables/authors_*"))

    for subdirectory in ["results/tables", "figures"]:
        expected_names = list_reproducible_files(tmp_path / subdirectory)
        committed_names = list_reproducible_files(ROOT / subdirectory)
        assert committed_names == expected_names, "run make figures, and delete orphaned files"
    stale_figures = [
        path.name
        for path in sorted(tmp_path.glob("figures/*.png"))
        if read_digest(path) != read_digest(ROOT / "figures" / path.name)
    ]
    assert not stale_figures, "run make figures"
    for name in sorted(list_reproducible_files(tmp_path / "results/tables")):
        expected = tmp_path / "results/tables" / name
        committed = ROOT / "results/tables" / name
        if expected.suffix == ".csv":
            pd.testing.assert_frame_equal(pd.read_csv(expected), pd.read_csv(committed), obj=name)
        else:
            assert expected.read_bytes() == committed.read_bytes(), f"{name}: run make figures"
