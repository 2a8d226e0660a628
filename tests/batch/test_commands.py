"""``fairfs run`` and ``fairfs init``, with real kernels."""

import json
import re
import signal
import subprocess
import sys
import time
import tomllib
from pathlib import Path

import nbformat
import pytest
import yaml

from fairfs import results
from fairfs._batch.commands import LAB_COMMAND, PROJECT_FILE_PATTERNS
from fairfs._batch.notebooks import get_notebook_path
from fairfs._batch.output_directory import list_files
from fairfs._batch.parameter_files import read_parameter_file
from fairfs._utils.bundled_files import get_bundled_directory
from fairfs.cli import main
from tests.batch.samples import write_notebook, write_parameter_file

ROOT = Path(__file__).parents[2]


def test_run_passes_parameters_to_current_interpreter(tmp_path, monkeypatch, capsys):
    other_kernelspec = tmp_path / "jupyter/kernels/python3/kernel.json"
    other_kernelspec.parent.mkdir(parents=True)
    other_kernelspec.write_text(
        json.dumps({"argv": ["false"], "display_name": "Other", "language": "python"})
    )
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path / "jupyter"))
    write_notebook("import sys; print([sys.executable, rate, weights, n_jobs, checkpoint_dir])")
    write_parameter_file({"notebook": "toy", "parameters": {"rate": 1, "weights": [0.5]}})
    output = tmp_path / "a {b}"

    assert main(["run", "plan.yml", "--output", str(output), "--jobs", "1"]) == 0
    executed = nbformat.read(output / "notebooks/toy.ipynb", as_version=4)
    expected = [sys.executable, 1, [0.5], 1, str(output / "checkpoints/toy")]
    assert executed.cells[-1].outputs[0].text.strip() == repr(expected)
    assert str(tmp_path) not in json.dumps(executed.metadata)
    assert capsys.readouterr().out.strip().endswith(str(output / "notebooks"))


def test_progress_bar_reaches_terminal_but_not_executed_notebook(capsys, monkeypatch):
    monkeypatch.delenv("TQDM_DISABLE", raising=False)
    write_notebook(
        "import sys, time\n"
        "from fairfs._utils import progress\n"
        "progress.DELAY_SECONDS = 0.01\n"
        "print('a result')\n"
        "with progress.make_progress_bar(2, 'folds', enabled=True) as bar:\n"
        "    for _ in range(2): time.sleep(0.15); bar.update()\n"
        "print('a warning', file=sys.stderr)"
    )
    write_parameter_file({"notebook": "toy"})
    assert main(["run", "plan.yml"]) == 0
    assert "2/2" in capsys.readouterr().err
    outputs = nbformat.read("runs/plan/notebooks/toy.ipynb", as_version=4).cells[-1].outputs
    assert "".join(output.text for output in outputs).split() == ["a", "result", "a", "warning"]


def test_failure_is_reported_and_keeps_previous_output(capsys):
    write_notebook("1 / repeats")
    write_parameter_file({"notebook": "toy"})
    assert main(["run", "plan.yml"]) == 0
    executed_path = Path("runs/plan/notebooks/toy.ipynb")
    previous_content = executed_path.read_bytes()
    write_parameter_file({"notebook": "toy", "parameters": {"repeats": 0}})
    assert main(["run", "plan.yml"]) == 1
    assert "toy.ipynb failed: ZeroDivisionError: division by zero" in capsys.readouterr().err
    assert executed_path.read_bytes() == previous_content
    assert executed_path.with_suffix(".unfinished.ipynb").exists()


@pytest.mark.skipif(sys.platform == "win32", reason="requires POSIX signals")
@pytest.mark.parametrize("signal_name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_interrupted_run_exits_promptly_and_resumes(signal_name):
    signal_number = signal.Signals[signal_name]
    write_notebook(
        "import os, time\n"
        "open(f'{output_dir}/output.txt', 'w').close()\n"
        "if not os.path.exists(checkpoint_dir): os.makedirs(checkpoint_dir); time.sleep(120)"
    )
    write_parameter_file({"notebook": "toy"})
    output = Path("runs/plan")
    with subprocess.Popen(
        [sys.executable, "-m", "fairfs", "run", "plan.yml"], stderr=subprocess.PIPE
    ) as process:
        while not (output / "checkpoints/toy").exists() and process.poll() is None:
            time.sleep(0.1)
        process.send_signal(signal_number)
        _, stderr = process.communicate(timeout=15)
    assert process.returncode == (-signal_number if signal_number == signal.SIGKILL else 130)
    assert b"Traceback" not in stderr
    assert not (output / "notebooks/toy.ipynb").exists()
    assert main(["run", "plan.yml"]) == 0
    names = [name for name in list_files(output) if not name.startswith(("earlier", "unfinished"))]
    assert names == [".fairfs-run.json", "notebooks/toy.ipynb", "output.txt"]


def test_offline_paper_run_fails_before_execution(mirror, capsys):
    assert main(["run", "paper"]) == 1
    assert "student-mat.csv could not be downloaded" in capsys.readouterr().err
    assert not Path("runs").exists()


def test_offline_quick_run_skips_entries_that_need_downloads(mirror, traffic, capsys):
    traffic.responses += [b"HTTP/1.0 200 OK\r\n\r\n<html>Please log in</html>"] * 6  # then 404
    content = yaml.safe_load((get_bundled_directory("params") / "quick.yml").read_text())
    content["notebooks"][0]["parameters"] = {"repeats": 4, "other_draws": 1, "draw_repeats": 2}
    Path("plan.yml").write_text(yaml.safe_dump(content))
    assert main(["run", "plan.yml", "--jobs", "1"]) == 0
    lines = capsys.readouterr().out.splitlines()
    skipped = [line.split()[1] for line in lines if line.startswith("Skipped")]
    assert skipped == ["03_student_performance:", "04_student_academics:", "05_adult:"]
    sweep_results, provenance = results.load_results(Path("runs/plan/results"))
    assert len(sweep_results) == 90 * 4 * 4
    assert provenance["simulated"]["run"]["workers"] == 1
    assert any(Path("runs/plan/checkpoints/02_simulated").iterdir())
    for name in (
        "figures/figure2_simulated.pdf",
        "figures/selection_simulated.png",
        "results/tables/scorecard.tex",
    ):
        assert Path("runs/plan", name).exists()


def test_init_copies_files_that_run_uses_and_never_overwrites(capsys):
    assert main(["init", "."]) == 0
    entries, _ = read_parameter_file(Path("params/quick.yml"))
    assert entries[0].notebook.resolve() == Path("notebooks/02_simulated.ipynb").resolve()
    assert entries[0].notebook.read_bytes() == get_notebook_path("02_simulated").read_bytes()
    assert main(["run", "figures", "--output", "."]) == 1
    assert "overwrite the notebooks" in capsys.readouterr().err
    Path("params/quick.yml").write_text("edited")
    assert main(["init", "."]) == 1
    assert Path("params/quick.yml").read_text() == "edited"


def test_init_does_not_follow_symlink():
    Path("params").mkdir()
    Path("params/quick.yml").symlink_to("target.yml")
    assert main(["init", "."]) == 1
    assert not Path("params/target.yml").exists()


def test_init_copies_nothing_if_a_file_has_the_name_of_a_subdirectory(capsys):
    Path("docs").touch()
    assert main(["init", "."]) == 1
    assert "docs exists" in capsys.readouterr().err
    assert list_files(Path()) == ["docs"]


def test_init_copies_committed_results_and_targets_of_notebook_links():
    assert main(["init", "."]) == 0
    assert results.results_folder(None) == Path("results").resolve()
    assert list_files(Path("results")) == list_files(ROOT / "results")
    links = {
        link
        for path in Path("notebooks").iterdir()
        for link in re.findall(r"\]\(([\w./]+)\)", path.read_text(encoding="utf-8"))
        if (ROOT / "notebooks" / link).exists()
    }
    assert "../docs/choosing.md" in links
    assert [link for link in links if not Path("notebooks", link).exists()] == []


def test_wheel_bundles_the_files_that_init_copies():
    configuration = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    wheel = configuration["tool"]["hatch"]["build"]["targets"]["wheel"]
    for directory, pattern in PROJECT_FILE_PATTERNS.items():
        assert f"/{directory}/{pattern}".removesuffix("/**/*") in wheel["include"]
        assert wheel["sources"][directory] == f"fairfs/_bundle/{directory}"


def test_init_prints_the_command_of_make_lab(capsys):
    assert main(["init", "."]) == 0
    assert LAB_COMMAND in capsys.readouterr().out
    assert LAB_COMMAND in (ROOT / "Makefile").read_text(encoding="utf-8")
    assert Path(LAB_COMMAND.partition("/lab/tree/")[2]).is_file()
