"""Committing a command's files."""

import hashlib
import json
import shutil
from pathlib import Path

import pytest

from fairfs._batch.output_directory import OutputDirectory, list_files

NAMES = ["a.txt", "b.txt"]
OUTPUT = Path("out")


def open_output():
    return OutputDirectory(OUTPUT, "toy", "Move them.")


def read_files(directory):
    return [(directory / name).read_text() for name in NAMES]


@pytest.fixture
def source():
    """A directory of new files, whose old versions are committed."""
    source = Path("source")
    source.mkdir()
    for name in NAMES:
        (source / name).write_text("old")
    open_output().commit_copies(source, NAMES)
    for name in NAMES:
        (source / name).write_text("new")
    return source


def test_commit_replaces_unedited_files_and_removes_staging_directory(source):
    open_output().commit_copies(source, NAMES)
    assert read_files(OUTPUT) == ["new", "new"]
    assert {path.name for path in OUTPUT.iterdir()} == {".fairfs-toy.json", *NAMES}


def test_edit_after_check_loses_neither_version(source):
    output = open_output()
    output.check_replaceable(NAMES)
    (OUTPUT / "b.txt").write_text("edited")
    with pytest.raises(FileExistsError, match=r"b\.txt\. Move them\. The new files are in"):
        output.commit_copies(source, NAMES)
    (staging_directory,) = OUTPUT.glob("unfinished-*")
    assert read_files(OUTPUT) == ["old", "edited"]
    assert read_files(staging_directory) == ["new", "new"]


def test_interrupted_commit_can_be_repeated(source, monkeypatch):
    move = shutil.move

    def move_and_interrupt(path, destination):
        move(path, destination)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(shutil, "move", move_and_interrupt)
        open_output().commit_copies(source, NAMES)
    assert read_files(OUTPUT) == ["new", "old"]
    open_output().commit_copies(source, NAMES)
    assert read_files(OUTPUT) == ["new", "new"]


def test_concurrent_commit_is_rejected(source):
    stale_output = open_output()
    open_output().commit_copies(source, ["a.txt"])
    with pytest.raises(FileExistsError, match="Another command"):
        stale_output.commit_copies(source, ["b.txt"])


def test_manifest_of_format_1_is_read():
    OUTPUT.mkdir()
    (OUTPUT / "a.txt").write_bytes(b"old")
    file = {
        "name": "a.txt",
        "sha256": hashlib.sha256(b"old").hexdigest(),
        "entry": "(fairfs 0.1.0)",
    }
    (OUTPUT / ".fairfs-toy.json").write_text(json.dumps({"format": 1, "files": [file]}))
    assert open_output().archive_files(["a.txt"]) == OUTPUT / "earlier/1"
    assert list_files(OUTPUT) == [".fairfs-toy.json", "earlier/1/a.txt"]


@pytest.mark.parametrize(("content", "message"), [("{", "corrupt"), ('{"format": 2}', "Upgrade")])
def test_unreadable_manifest_is_named_in_error(source, content, message):
    open_output().manifest_path.write_text(content)
    with pytest.raises(ValueError, match=f"fairfs-toy.json.*{message}"):
        open_output()
