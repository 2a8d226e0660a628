"""Fixtures and markers for the tests that need data files."""

import functools
import http.server
import threading
from types import SimpleNamespace

import pytest

from fairfs._utils.compilation_notice import print_compilation_notice
from fairfs.downloads import SOURCES, MissingDataError, fetch


def pytest_configure(config):
    config.addinivalue_line(
        "markers",
        "needs_data(*files): skip without these downloads (by default, all the UCI files)",
    )


@functools.cache
def get_skip_reason(name):
    try:
        fetch(name)
    except MissingDataError as error:
        return str(error)


def pytest_runtest_setup(item):
    for marker in item.iter_markers("needs_data"):
        uci_files = [name for name, source in SOURCES.items() if "uci.edu" in source.url]
        for name in marker.args or uci_files:
            if reason := get_skip_reason(name):
                pytest.skip(reason)


@pytest.fixture(scope="session", autouse=True)
def print_compilation_notice_first():
    """Print the once-per-process notice, so that no test's stderr depends on the disk cache."""
    print_compilation_notice()


@pytest.fixture
def traffic():
    """The mirror's request log, and a queue of raw responses that it sends before any file."""
    return SimpleNamespace(requests=[], responses=[])


@pytest.fixture
def mirror(tmp_path, monkeypatch, traffic):
    """The empty root of a loopback server that replaces every source. No data file is local."""

    class MirrorHandler(http.server.SimpleHTTPRequestHandler):
        def do_GET(self):
            traffic.requests.append(self.path)
            if traffic.responses:
                self.wfile.write(traffic.responses.pop(0))
            else:
                super().do_GET()

        def log_message(self, *arguments):
            pass

    document_root = tmp_path / "document_root"
    document_root.mkdir()
    handler = functools.partial(MirrorHandler, directory=document_root)
    monkeypatch.setattr(
        "pooch.core.time", SimpleNamespace(sleep=lambda seconds: None)
    )  # retry at once
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("FAIRFS_MIRROR", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("FAIRFS_DATA", str(tmp_path / "data"))
        monkeypatch.setenv("FAIRFS_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield document_root
        server.shutdown()
