"""Keep outdated output files in numbered subdirectories of ``earlier``."""

import itertools
import shutil
from collections.abc import Iterable
from pathlib import Path


def move_to_archive(names: Iterable[str], directory: Path) -> Path | None:
    """Move files from `directory` to a new subdirectory ``earlier/N``, and return its path.

    `names` are relative paths. Return None if none of the files exists.
    """
    existing_names = [name for name in names if (directory / name).exists()]
    if not existing_names:
        return None
    candidates = (directory / "earlier" / str(number) for number in itertools.count(1))
    archive_directory = next(path for path in candidates if not path.exists())
    move_files(existing_names, directory, archive_directory)
    return archive_directory


def move_files(names: Iterable[str], source: Path, destination: Path) -> None:
    """Move the files with the relative paths `names` from one directory to another."""
    for name in names:
        (destination / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(source / name, destination / name)
