"""Write a command's output without losing a file that fairfs did not write, or that was edited.

A command writes to a staging directory inside the output directory, and then commits the files by
renaming them. A hidden manifest lists the names and hashes of the committed files. The manifest
contains nothing else about the user's data or machine.
"""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from fairfs._utils.archive import move_files, move_to_archive
from fairfs._utils.atomic_write import write_atomically

MANIFEST_FORMAT = 1
MAX_NAMES_IN_ERROR = 4


class ManifestRecord(NamedTuple):
    """A file as it was committed."""

    name: str  # the path relative to the output directory, with forward slashes
    sha256: str
    entry: str  # the parameter file entry that wrote the file; empty for other commands


class OutputDirectory:
    """A directory to which a command commits files.

    Call `check_replaceable` before any long computation, so that a conflict is reported early.

    Parameters
    ----------
    path : Path
        The directory. It is created when the first files are staged.
    command : str
        The command's name. Each command has a separate manifest, ``.fairfs-<command>.json``.
    advice : str
        The last sentence of the error about conflicting files, which tells the user what to do.

    Attributes
    ----------
    records : list of ManifestRecord
        The content of the manifest.
    """

    def __init__(self, path: Path, command: str, advice: str) -> None:
        if path.exists() and not path.is_dir():
            raise ValueError(f"{path} is a file, but the output path must be a directory.")
        self.path = path
        self.advice = advice
        self.manifest_path = path / f".fairfs-{command}.json"
        self.records = self._read_manifest()

    def check_replaceable(self, names: Iterable[str]) -> None:
        """Raise FileExistsError unless each file is absent, or unchanged since it was committed."""
        if self._read_manifest() != self.records:
            raise FileExistsError(f"Another command is writing to {self.path} at the same time.")
        conflicts = [name for name in sorted(set(names)) if not self._is_replaceable(name)]
        if not conflicts:
            return
        listing = ", ".join(conflicts[:MAX_NAMES_IN_ERROR])
        if len(conflicts) > MAX_NAMES_IN_ERROR:
            listing += f" and {len(conflicts) - MAX_NAMES_IN_ERROR} more"
        raise FileExistsError(
            f"{self.path} contains files that were edited, or that fairfs has no record of "
            f"writing, and so may be your own work: {listing}. {self.advice}"
        )

    def create_staging_directory(self) -> Path:
        """Create and return an empty subdirectory for files that are not committed yet."""
        staging_directory = self.path / f"unfinished-{uuid.uuid4().hex[:8]}"
        staging_directory.mkdir(parents=True)
        return staging_directory

    def archive_files(self, names: Collection[str]) -> Path | None:
        """Move committed files to a new directory ``earlier/N``, and return that directory.

        Return None if none of the files exists.
        """
        self.check_replaceable(names)
        archive_directory = move_to_archive(names, self.path)
        self._write_manifest([record for record in self.records if record.name not in names])
        return archive_directory

    def commit_files(self, staging_directory: Path, entry_by_name: Mapping[str, str]) -> None:
        """Move the files named by the keys of `entry_by_name` out of `staging_directory`.

        If any file conflicts with an existing file, no file is moved.
        """
        self.check_replaceable(entry_by_name)
        new_records = [
            ManifestRecord(name, hash_file(staging_directory / name), entry)
            for name, entry in entry_by_name.items()
        ]
        other_records = [record for record in self.records if record.name not in entry_by_name]
        # If the process is killed between two renames, the manifest matches either version.
        self._write_manifest(self.records + new_records)
        move_files(entry_by_name, staging_directory, self.path)
        self._write_manifest(other_records + new_records)

    def commit_copies(self, source_directory: Path, names: Collection[str]) -> None:
        """Stage copies of files from `source_directory`, and commit all of them or none.

        After a conflict the copies remain in the staging directory, which the error names.
        """
        staging_directory = self.create_staging_directory()
        copy_files(names, source_directory, staging_directory)
        try:
            self.commit_files(staging_directory, dict.fromkeys(names, ""))
        except FileExistsError as error:
            raise FileExistsError(f"{error} The new files are in {staging_directory}.") from error
        shutil.rmtree(staging_directory)

    def _is_replaceable(self, name: str) -> bool:
        path = self.path / name
        if not os.path.lexists(path):
            return not any(parent.is_file() for parent in path.parents)
        if path.is_symlink() or not path.is_file():
            return False
        return hash_file(path) in {record.sha256 for record in self.records if record.name == name}

    def _read_manifest(self) -> list[ManifestRecord]:
        path = self.manifest_path
        if not path.exists():
            return []
        try:
            manifest = json.loads(path.read_bytes())
            if manifest["format"] == MANIFEST_FORMAT:
                return [
                    ManifestRecord(file["name"], file["sha256"], file["entry"])
                    for file in manifest["files"]
                ]
        except (ValueError, KeyError, TypeError) as error:
            raise ValueError(f"The manifest {path} is corrupt. Remove it, and retry.") from error
        raise ValueError(f"{path} has format {manifest['format']}. Upgrade fairfs to read it.")

    def _write_manifest(self, records: list[ManifestRecord]) -> None:
        files = [
            {"name": name, "sha256": sha256, "entry": entry} for name, sha256, entry in records
        ]
        content = json.dumps({"format": MANIFEST_FORMAT, "files": files}, indent=2) + "\n"
        write_atomically(self.manifest_path, content.encode())
        self.records = records


def hash_file(path: Path) -> str:
    """Return the SHA-256 of a file."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def list_files(directory: Path, pattern: str = "**/*") -> list[str]:
    """Return the sorted paths, relative to `directory`, of the files that match `pattern`."""
    paths = filter(Path.is_file, directory.glob(pattern))
    return sorted(path.relative_to(directory).as_posix() for path in paths)


def copy_files(names: Iterable[str], source: Path, destination: Path) -> None:
    """Copy the files with the relative paths `names` from one directory to another."""
    for name in names:
        (destination / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source / name, destination / name)
