"""A reused output directory loses no file and mixes no runs. The notebooks run in this process."""

import shutil
import time
from pathlib import Path

import nbformat
import pytest

from fairfs._batch import NotebookError, commands
from fairfs._batch.output_directory import list_files
from fairfs.cli import main
from tests.batch.samples import write_notebook, write_parameter_file

OUTPUT = Path("out")
NOTEBOOKS = {
    "sweep": (
        "seed = 0\ndraws = False\ncheckpoint_dir = None",
        "write_file(f'{checkpoint_dir}/{seed}.npz', seed)\n"
        "for name in ['toy', 'draws'] if draws else ['toy']:\n"
        "    write_file(f'{output_dir}/results/{name}.csv.gz', seed)\n"
        "    write_file(f'{output_dir}/results/{name}.json', time.time_ns())\n"
        "write_file(f'{output_dir}/figures/overview.png', seed)",
    ),
    "analyse": (
        "results_dir = None\ntable = 'means'",
        "names = list_files(Path(results_dir))\n"
        "write_file(f'{output_dir}/results/tables/{table}.csv', ' '.join(names))",
    ),
    "custom": ("", ""),
}
FULL_RUN = {"sweep": {"draws": True}, "analyse": {}}


def write_file(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(str(content))


def execute_in_process(notebook, output, parameters, progress):
    parameters_cell, code = (cell.source for cell in nbformat.read(notebook, as_version=4).cells)
    write_file("started", "")
    unfinished_path = output.with_suffix(".unfinished.ipynb")
    write_file(unfinished_path, time.time_ns())
    namespace = {
        item.__name__: item for item in (write_file, time, Path, list_files, NotebookError)
    }
    exec(parameters_cell, namespace)
    namespace |= parameters
    exec(code + "\n" + namespace["extra_code"], namespace)
    unfinished_path.replace(output)


@pytest.fixture(autouse=True)
def toy_notebooks(temporary_working_directory, monkeypatch):
    monkeypatch.setattr(commands, "execute_notebook", execute_in_process)
    for name, (parameters_cell, code) in NOTEBOOKS.items():
        write_notebook(code, name, parameters_cell + "\noutput_dir = None\nextra_code = ''")


def run_notebooks(**parameters_by_notebook):
    entries = [
        {"notebook": name, "parameters": parameters}
        for name, parameters in parameters_by_notebook.items()
    ]
    write_parameter_file(*entries)
    Path("started").unlink(missing_ok=True)
    return main(["run", "plan.yml", "--output", str(OUTPUT)])


def read_files(directory=OUTPUT):
    return {name: (directory / name).read_text() for name in list_files(directory)}


def read_committed_files():
    files = read_files()
    return {name: files[name] for name in files if not name.startswith((".", "checkpoints"))}


def test_repeated_run_archives_previous_output_and_keeps_user_files():
    assert run_notebooks(**FULL_RUN) == 0
    first_run = read_committed_files()
    write_file(OUTPUT / "figures/user.png", "user")
    names = list_files(OUTPUT)
    assert run_notebooks(**FULL_RUN) == 0
    assert read_files(OUTPUT / "earlier/1") == first_run
    assert [name for name in list_files(OUTPUT) if not name.startswith("earlier/1/")] == names
    assert not list(OUTPUT.glob("unfinished-*"))


def test_run_with_other_parameters_neither_reads_nor_deletes_previous_run(capsys):
    run_notebooks(**FULL_RUN)
    first_run = read_committed_files()
    assert run_notebooks(sweep={"seed": 5}, analyse={"table": "other"}) == 0
    assert list_files(OUTPUT / "results") == ["tables/other.csv", "toy.csv.gz", "toy.json"]
    assert read_files()["results/tables/other.csv"] == "toy.csv.gz toy.json"
    assert read_files(OUTPUT / "earlier/1") == first_run
    assert str(OUTPUT / "earlier/1") in capsys.readouterr().out
    assert run_notebooks(sweep={"seed": 6}, analyse={"table": "other"}) == 0
    assert read_files(OUTPUT / "earlier/1") == first_run
    assert read_files()["earlier/2/results/toy.csv.gz"] == "5"


@pytest.mark.parametrize(
    "name",
    [
        "notebooks/sweep.ipynb",
        "notebooks/analyse.unfinished.ipynb",
        "results/toy.csv.gz",
        "results/unknown.csv.gz",
        "results/tables/means.csv",
        "figures/overview.png",
    ],
)
@pytest.mark.parametrize("has_previous_run", [True, False])
def test_edited_or_unrecorded_file_is_rejected_before_execution(name, has_previous_run, capsys):
    if has_previous_run:
        run_notebooks(**FULL_RUN)
    write_file(OUTPUT / name, "user")
    before = read_files()
    assert run_notebooks(**FULL_RUN) == 1
    assert name in capsys.readouterr().err
    assert read_files() == before
    assert not Path("started").exists()


def test_edit_during_run_loses_neither_version(capsys):
    run_notebooks(**FULL_RUN)
    edit = "write_file('out/figures/overview.png', 'user')"
    assert run_notebooks(sweep={"seed": 5, "extra_code": edit}) == 1
    (staging_directory,) = OUTPUT.glob("unfinished-*")
    assert str(staging_directory) in capsys.readouterr().out
    assert read_files()["figures/overview.png"] == "user"
    assert read_files()["results/toy.csv.gz"] == "0"
    assert read_files(staging_directory)["results/toy.csv.gz"] == "5"


def test_custom_notebook_may_write_any_path_except_a_user_file():
    parameters = {"extra_code": "write_file(f'{output_dir}/nested/notes.txt', 'new')"}
    write_file(OUTPUT / "nested/notes.txt", "user")
    assert run_notebooks(custom=parameters) == 1
    assert read_files()["nested/notes.txt"] == "user"
    (OUTPUT / "nested/notes.txt").unlink()
    assert run_notebooks(custom=parameters) == 0
    assert read_files()["nested/notes.txt"] == "new"


def test_failure_commits_finished_entries_and_keeps_partial_output_staged():
    assert run_notebooks(sweep={}, analyse={"extra_code": "raise NotebookError"}) == 1
    (staging_directory,) = OUTPUT.glob("unfinished-*")
    assert list_files(staging_directory) == ["results/tables/means.csv"]
    assert list_files(OUTPUT / "results") == ["toy.csv.gz", "toy.json"]
    assert list_files(OUTPUT / "notebooks") == ["analyse.unfinished.ipynb", "sweep.ipynb"]
    assert run_notebooks(sweep={}, analyse={}) == 0
    assert list_files(OUTPUT / "notebooks") == ["analyse.ipynb", "sweep.ipynb"]
    assert list_files(staging_directory) == ["results/tables/means.csv"]


@pytest.mark.parametrize("parameters", [{}, {"results_dir": "out/results"}])
def test_analysis_only_run_reuses_results_but_not_tables(parameters):
    run_notebooks(**FULL_RUN)
    for _ in range(2):
        assert run_notebooks(analyse={"table": "other", **parameters}) == 0
        expected_tables = {"other.csv": "draws.csv.gz draws.json toy.csv.gz toy.json"}
        assert read_files(OUTPUT / "results/tables") == expected_tables
        reused_names = {"results/toy.csv.gz", "figures/overview.png", "notebooks/sweep.ipynb"}
        assert reused_names <= read_files().keys()
        assert not list(OUTPUT.glob("unfinished-*"))


def test_new_results_do_not_mix_with_reused_results(capsys):
    run_notebooks(**FULL_RUN)
    overwrite = "write_file(f'{output_dir}/results/toy.csv.gz', 9)"
    assert run_notebooks(analyse={}, custom={"extra_code": overwrite}) == 1
    assert "would mix" in capsys.readouterr().err
    assert read_files()["results/toy.csv.gz"] == "0"
    (staging_directory,) = OUTPUT.glob("unfinished-*")
    assert read_files(staging_directory)["results/toy.csv.gz"] == "9"


def test_directory_without_manifest_is_unchanged_and_its_checkpoints_resume(capsys):
    run_notebooks(**FULL_RUN)
    (OUTPUT / ".fairfs-run.json").unlink()
    before = read_files()
    assert run_notebooks(**FULL_RUN) == 1
    assert "no record of writing" in capsys.readouterr().err
    assert read_files() == before

    for subdirectory in ("notebooks", "results", "figures"):
        shutil.move(OUTPUT / subdirectory, subdirectory)
    assertion = "assert Path(checkpoint_dir, '0.npz').exists()"
    assert run_notebooks(sweep={"seed": 1, "extra_code": assertion}, analyse={}) == 0


def test_results_without_manifest_can_be_analysed():
    run_notebooks(sweep={})
    (OUTPUT / ".fairfs-run.json").unlink()
    before = read_files()
    assert run_notebooks(analyse={}) == 0
    assert before.items() <= read_files().items()
    assert read_files()["results/tables/means.csv"] == "toy.csv.gz toy.json"
