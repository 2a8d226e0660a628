"""Execute one notebook with papermill."""

import os
import re
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

import nbformat
import papermill
import zmq
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError

from fairfs._batch import NotebookError
from fairfs._batch.parameter_files import find_file
from fairfs._utils.bundled_files import get_bundled_directory
from fairfs._utils.compilation_notice import COMPILATION_NOTICE
from fairfs._utils.progress import BATCH_KERNEL_VARIABLE

UNFINISHED_SUFFIX = ".unfinished.ipynb"
# tqdm starts each update with a carriage return, and ends it with the times in square brackets.
PROGRESS_BAR_PATTERN = re.compile(r"(\r[^\r\n]*?\[\d+:\d\d[^\]\r\n]*\] *)+\n?")
# This program terminates a process group when its standard input closes. The signal is SIGTERM,
# which joblib's resource tracker ignores, so that it still releases the workers' shared memory.
WATCHDOG_PROGRAM = """
import os, signal, sys
sys.stdin.read()
os.killpg(int(sys.argv[1]), signal.SIGTERM)
"""


class _CurrentPythonKernelManager(AsyncKernelManager):
    """Starts a kernel on the running interpreter, Jupyter's fallback if `kernel_dirs` is empty.

    If this process or the kernel is killed, the kernel cannot stop its workers. A watchdog process
    therefore terminates the kernel's process group when this process releases the kernel or exits.
    """

    _watchdog: subprocess.Popen[bytes] | None = None

    def __init__(self, **options: object) -> None:
        super().__init__(**options, kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
        if zmq.has("curve"):
            self.transport_encryption = "auto"

    async def start_kernel(self, **options: object) -> None:  # type: ignore[override]
        # The process's stderr has only the kernel's log, which is noisy on Ctrl-C. The cells'
        # errors still reach the notebook.
        environment = os.environ | {BATCH_KERNEL_VARIABLE: "1"}
        await super().start_kernel(**options, env=environment, stderr=subprocess.DEVNULL)
        if process_group := getattr(self.provisioner, "pgid", None):  # Windows has none
            self._watchdog = subprocess.Popen(
                [sys.executable, "-I", "-S", "-c", WATCHDOG_PROGRAM, str(process_group)],
                stdin=subprocess.PIPE,
                stderr=subprocess.DEVNULL,  # after a normal shutdown, the group no longer exists
                start_new_session=True,
            )

    async def cleanup_resources(self, restart: bool = False) -> None:  # type: ignore[override]
        await super().cleanup_resources(restart)
        if self._watchdog:
            self._watchdog.communicate()
            self._watchdog = None


class _FastShutdownKernelManager(_CurrentPythonKernelManager):
    """Shortens the shutdown timeout for bundled notebooks, which write nothing at exit.

    A kernel that has used joblib waits for joblib's helper process until that timeout expires.
    """

    def __init__(self, **options: object) -> None:
        super().__init__(**options, shutdown_wait_time=0.6)


def get_notebook_path(name: str) -> Path:
    """Return the path of a notebook that is bundled with fairfs, such as ``"your_data"``."""
    return find_file(name, ".ipynb", [get_bundled_directory("notebooks")])


def execute_notebook(
    notebook: Path, output: Path, parameters: Mapping[str, object], *, progress: bool = False
) -> None:
    """Execute a notebook in the current directory, and save it without progress bars.

    Parameters
    ----------
    notebook : Path
        The notebook to execute.
    output : Path
        Where to save the executed notebook. If the execution fails, `output` is unchanged, and the
        notebook is saved beside it as ``<name>.unfinished.ipynb``.
    parameters : mapping
        The values that override the notebook's ``parameters`` cell.
    progress : bool, default=False
        Whether to forward the cells' standard error, which includes the progress bars.

    Raises
    ------
    NotebookError
        If a cell raises an exception, or the kernel dies.
    """
    output.parent.mkdir(parents=True, exist_ok=True)
    unfinished_path = output.with_suffix(UNFINISHED_SUFFIX)
    serializable_parameters = {
        name: str(value) if isinstance(value, Path) else value for name, value in parameters.items()
    }
    is_bundled = notebook.resolve().parent == get_bundled_directory("notebooks").resolve()
    manager_class = _FastShutdownKernelManager if is_bundled else _CurrentPythonKernelManager
    try:
        papermill.execute_notebook(
            _escape_braces(notebook),
            _escape_braces(unfinished_path),
            serializable_parameters,
            kernel_name="python3",
            language="python",
            kernel_manager_class=manager_class,
            progress_bar=False,
            stderr_file=sys.stderr if progress else None,
        )
    except papermill.PapermillExecutionError as error:
        raise NotebookError(f"{notebook.name} failed: {error.ename}: {error.evalue}") from error
    except DeadKernelError as error:
        raise NotebookError(
            f"{notebook.name} failed: its kernel was killed, or ran out of memory."
        ) from error
    finally:
        if unfinished_path.exists():
            _remove_transient_content(unfinished_path)
    unfinished_path.replace(output)


def _escape_braces(path: Path) -> str:
    """Escape a path for papermill, which treats it as a format string."""
    return str(path).replace("{", "{{").replace("}", "}}")


def _remove_transient_content(path: Path) -> None:
    """Remove progress bars, the compilation notice, and papermill's metadata (absolute paths)."""
    notebook = nbformat.read(path, as_version=4)
    notebook.metadata.pop("papermill", None)
    for cell in notebook.cells:
        for output in list(cell.get("outputs", [])):
            if output.get("name") == "stderr":
                output.text = PROGRESS_BAR_PATTERN.sub("", output.text)
                output.text = output.text.replace(f"{COMPILATION_NOTICE}\n", "")
                if not output.text.strip():
                    cell.outputs.remove(output)
    nbformat.write(notebook, path)
