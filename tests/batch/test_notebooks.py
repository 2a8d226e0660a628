"""Executed notebooks, and the nbval configuration that checks them."""

import os
import select
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest

from fairfs._batch.notebooks import PROGRESS_BAR_PATTERN, execute_notebook
from fairfs._utils.compilation_notice import COMPILATION_NOTICE
from tests.batch.samples import write_notebook

ROOT = Path(__file__).parents[2]


def run_nbval(**environment):
    """Check toy.ipynb as ``make test`` checks the project's notebooks."""
    Path("conftest.py").write_bytes((ROOT / "conftest.py").read_bytes())
    options = ["--nbval", "--nbval-current-env", "--nbval-sanitize-with", ROOT / "tests/nbval.cfg"]
    command = [sys.executable, "-m", "pytest", *options, "toy.ipynb"]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


def test_nbval_ignores_progress_bar_but_fails_on_changed_number():
    write_notebook(
        "from IPython.display import Markdown\n"
        "from fairfs._utils import progress\n"
        "progress.DELAY_SECONDS = 0\n"
        "progress.make_progress_bar(1, 'folds', enabled=True).close()\n"
        "Markdown(f'The disparity is {rate / 4}')"
    )
    path = Path("toy.ipynb")
    execute_notebook(path, path, {})
    assert run_nbval().returncode == 0
    path.write_text(path.read_text().replace("0.125", "0.126"))
    assert "1 failed" in run_nbval().stdout


def test_executed_notebook_omits_compilation_notice_and_keeps_warnings():
    write_notebook(
        f"import sys\nprint({COMPILATION_NOTICE!r}, 'A warning', sep='\\n', file=sys.stderr)"
    )
    path = Path("toy.ipynb")
    execute_notebook(path, path, {})
    outputs = nbformat.read(path, as_version=4).cells[-1].outputs
    assert "".join(output.text for output in outputs) == "A warning\n"


def test_notebook_with_missing_data_is_skipped_and_fails_ci(mirror):
    write_notebook("from fairfs import load_dataset\nload_dataset('adult')")
    process = run_nbval(CI="true")
    assert "1 passed, 1 skipped" in process.stdout
    assert process.returncode == 1


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_stored_notebook_has_no_progress_bar(path):
    cells = nbformat.read(path, as_version=4).cells
    streams = [output.get("text", "") for cell in cells for output in cell.get("outputs", [])]
    assert not any(map(PROGRESS_BAR_PATTERN.search, streams)), "Execute it with TQDM_DISABLE=1."


@pytest.mark.skipif(sys.platform == "win32", reason="requires process groups")
@pytest.mark.parametrize("killed_pid", ["os.getppid()", "os.getpid()"], ids=["command", "kernel"])
def test_sigkill_terminates_kernel_and_workers(killed_pid):
    """The kernel and its child hold a FIFO open, so end-of-file means that both have exited."""
    os.mkfifo("fifo")
    reader = os.open("fifo", os.O_RDONLY | os.O_NONBLOCK)
    write_notebook(
        "import os, signal, subprocess\n"
        "writer = open('fifo', 'wb', buffering=0)\n"
        "worker = subprocess.Popen(['sleep', '90'], stdout=writer)\n"
        "writer.write(b'started')\n"
        f"os.kill({killed_pid}, signal.SIGKILL)\n"
        "worker.wait()"
    )
    program = (
        "from pathlib import Path; from fairfs._batch.notebooks import execute_notebook; "
        "execute_notebook(Path('toy.ipynb'), Path('out.ipynb'), {})"
    )
    subprocess.run([sys.executable, "-c", program], stderr=subprocess.DEVNULL)
    with open(reader, "rb", buffering=0) as fifo:
        assert fifo.read(7) == b"started"
        assert select.select([fifo], [], [], 20)[0]
        assert fifo.read() == b""
