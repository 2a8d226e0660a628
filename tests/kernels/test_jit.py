"""The compilation options, and the disk cache as it is seen by successive processes."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import fairfs
from fairfs._kernels.jit import njit_inline
from fairfs._utils.compilation_notice import COMPILATION_NOTICE

pytestmark = pytest.mark.kernels

CALLEE_SOURCE = """
from fairfs._kernels.jit import njit_no_refcount, uint64

@njit_no_refcount(fastmath=True, forceinline=True)
def get_element(values, index):
    return values[uint64(index)]
"""
CALLER_SOURCE = """
import numpy as np
from fairfs._kernels.jit import njit_cached
from callee import get_element

@njit_cached()
def read_element(values, index):
    return get_element(values, index)

def print_element(index):
    values = np.arange(10)[:5]  # An index past the end of this view is still in allocated memory.
    try:
        value = read_element(values, index)
        print(value, "loaded" if read_element.stats.cache_hits else "compiled")
    except IndexError:
        print("out of bounds")
"""
SELECTOR_PROGRAM = """
import sys, fairfs
from sklearn.naive_bayes import GaussianNB
data = fairfs.load_dataset("simulated")
selector = fairfs.FairFeatureSelector(GaussianNB()).fit(data.X, data.y, data.sensitive)
slow_imports = {"matplotlib", "IPython", "papermill"} & set(sys.modules)
print(fairfs.__file__, selector.compiled_, slow_imports)
"""
LOGISTIC_PROGRAM = """
import sys, fairfs
from sklearn.linear_model import LogisticRegression
sys.stderr = sys.stdout
data = fairfs.load_dataset("simulated")
selector = fairfs.FairFeatureSelector(LogisticRegression(), random_state=0, progress=False)
selector.fit(data.X, data.y, data.sensitive)
assert selector.compiled_
print(selector.tried_.to_csv(), selector.path_.to_csv())
"""


def run_python(arguments, directory, environment):
    """Run a new interpreter, assert that it succeeds, and return its standard output."""
    process = subprocess.run(
        [sys.executable, *arguments], cwd=directory, env=environment, text=True, capture_output=True
    )
    assert process.returncode == 0, process.stderr
    return process.stdout.strip()


@pytest.fixture
def run_program(tmp_path):
    """A function that runs statements after importing the caller, with environment variables."""
    (tmp_path / "callee.py").write_text(CALLEE_SOURCE)
    (tmp_path / "caller.py").write_text(CALLER_SOURCE)
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA")}

    def run_program(statements="print_element(3)", **variables):
        arguments = ["-B", "-c", f"from caller import *\n{statements}"]
        return run_python(arguments, tmp_path, inherited | variables)

    return run_program


def compute_double(value):
    return 2 * value


def test_installed_numba_accepts_private_options():
    options = njit_inline()(compute_double).targetoptions
    assert options["_nrt"] is False
    assert options["forceinline"] is True


@pytest.mark.parametrize("removed", ["options", "class"])
def test_compilation_succeeds_without_private_options(monkeypatch, removed):
    with monkeypatch.context() as patch:
        if removed == "options":
            patch.setattr("numba.core.cpu.CPUTargetOptions", object)
        else:
            patch.delattr("numba.core.cpu.CPUTargetOptions")
        compiled = njit_inline()(compute_double)
    assert not {"_nrt", "forceinline"} & compiled.targetoptions.keys()
    assert compiled(21) == 42


def test_bounds_check_mode_has_separate_cache_entries(run_program):
    assert run_program("print_element(7)") == "7 compiled"
    assert run_program("print_element(7)", NUMBA_BOUNDSCHECK="1") == "out of bounds"
    assert run_program("print_element(7)") == "7 loaded"


def test_notice_is_printed_once_and_only_when_compiling(run_program):
    statements = "import sys; sys.stderr = sys.stdout; print_element(3); print_element(np.int8(3))"
    assert run_program(statements).splitlines() == [COMPILATION_NOTICE, "3 compiled", "3 compiled"]
    assert run_program(statements).splitlines() == ["3 loaded", "3 loaded"]


def test_compilation_succeeds_without_stderr(run_program):
    assert run_program("import sys; sys.stderr = None; print_element(3)") == "3 compiled"


def test_callee_has_no_machine_code_until_python_calls_it(run_program):
    print_count = "print(len(get_element.signatures))"
    statements = f"print_element(3); {print_count}; get_element(np.arange(5), 3); {print_count}"
    assert run_program(statements).splitlines() == ["3 compiled", "0", "1"]


def test_compilation_succeeds_without_private_compiler_classes(monkeypatch):
    monkeypatch.setitem(sys.modules, "fairfs._kernels.jit.compiler", None)
    assert njit_inline()(compute_double)(21) == 42


@pytest.mark.parametrize("corruption", ["truncated", "flipped bit"])
def test_corrupt_cache_files_are_replaced(run_program, tmp_path, corruption):
    run_program()
    (path,) = tmp_path.rglob("*.nbc")
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(b"" if corruption == "truncated" else content)
    assert run_program() == "3 compiled"
    assert run_program() == "3 loaded"


def test_change_to_callee_in_another_file_invalidates_cache(run_program, tmp_path):
    run_program()
    (tmp_path / "callee.py").write_text(CALLEE_SOURCE.replace("return ", "return -"))
    assert run_program() == "-3 compiled"


def test_different_cpus_write_different_cache_files(run_program, tmp_path):
    run_program()
    contents = {path: path.read_bytes() for path in (tmp_path / "__pycache__").iterdir()}
    assert run_program(NUMBA_CPU_NAME="generic") == "3 compiled"
    assert contents
    assert all(path.read_bytes() == content for path, content in contents.items())


@pytest.mark.skipif(os.name != "posix", reason="requires RLIMIT_FSIZE")
def test_full_disk_causes_no_error_and_no_partial_files(run_program, tmp_path):
    limit_file_size = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    assert run_program(f"{limit_file_size}; print_element(3)") == "3 compiled"
    assert not list((tmp_path / "__pycache__").iterdir())


def test_cache_directory_becomes_unwritable_after_import(run_program):
    # A regular file at the directory's path prevents writes even by root.
    replace_directory = "import os; os.rmdir('__pycache__'); open('__pycache__', 'w').close()"
    assert run_program(f"{replace_directory}; print_element(3)") == "3 compiled"


def test_selector_is_compiled_without_writable_cache_directory(tmp_path):
    package = shutil.copytree(
        Path(fairfs.__file__).parent,
        tmp_path / "fairfs",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    # A regular file at the path of each cache directory prevents writes even by root.
    for init_path in package.rglob("__init__.py"):
        init_path.with_name("__pycache__").touch()
    blocking_file = tmp_path / "home"
    blocking_file.touch()
    variables = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocking_file))
    output = run_python(["-c", SELECTOR_PROGRAM], tmp_path, os.environ | variables)
    assert output == f"{package / '__init__.py'} True set()"


def test_logistic_results_do_not_depend_on_cache(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    compiled = run_python(["-c", LOGISTIC_PROGRAM], tmp_path, environment).splitlines()
    loaded = run_python(["-c", LOGISTIC_PROGRAM], tmp_path, environment).splitlines()
    assert compiled == [COMPILATION_NOTICE, *loaded]
