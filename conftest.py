"""Hooks shared by the tests and by the notebooks under nbval. In CI, a skipped test fails."""

import gc
import os
from unittest.mock import patch

import pytest

import benchmarks.peers  # noqa: F401 (The import patches mlxtend, which tests use as a reference.)

SKIP_REASON_KEY = pytest.StashKey[str]()
# Whether a progress bar appears depends on the machine's speed. Starting workers takes longer than
# the notebooks' small sweeps do.
KERNEL_ENVIRONMENT = {"TQDM_DISABLE": "1", "LOKY_MAX_CPU_COUNT": "1"}


def pytest_collection_finish():
    gc.freeze()  # the garbage collector need not scan the imported libraries again


@pytest.fixture(autouse=True)
def hide_progress_bars_in_doctests(request, monkeypatch):
    """The bar of a slow example, such as the first to compile a kernel, would count as output."""
    if isinstance(request.node, pytest.DoctestItem):
        monkeypatch.setattr("fairfs._utils.progress.DELAY_SECONDS", float("inf"))


def pytest_collectstart(collector):
    """Exclude a notebook's standard error, which has machine-dependent warnings, from nbval."""
    if hasattr(collector, "skip_compare"):
        collector.skip_compare += ("stderr",)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup(item):
    """Set the environment of a notebook's kernel, which starts before the first cell."""
    if item.path.suffix != ".ipynb":
        return (yield)
    with patch.dict(os.environ, KERNEL_ENVIRONMENT):
        yield
    if reason := item.parent.stash.get(SKIP_REASON_KEY, None):
        pytest.skip(reason)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """Skip the remaining cells of a notebook after a cell raises MissingDataError."""
    try:
        return (yield)
    except Exception as error:
        if "MissingDataError" not in (getattr(error, "inner_traceback", None) or ""):
            raise
        reason = f"{item.path.name} needs UCI files that could not be downloaded"
        item.parent.stash[SKIP_REASON_KEY] = reason
        pytest.skip(reason)


def pytest_sessionfinish(session):
    if hasattr(session.config, "workerinput"):  # a pytest-xdist worker has no terminal reporter
        return
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("CI") and reporter.stats.get("skipped"):
        reporter.write_line("\nIn CI a skipped test is a failure.", red=True)
        session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED
