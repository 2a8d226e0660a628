"""Decompress a gzip or zip file into a temporary directory, within the file size limit."""

import gzip
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from fairfs._io.size_checks import check_byte_count
from fairfs._utils import limits
from fairfs._utils.diagnostics import InputError

COMPRESSED_SUFFIXES = {".gz", ".zip"}
# zipfile raises RuntimeError for an encrypted member or an unsupported compression method.
DECOMPRESSION_ERRORS = (gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError)


def get_table_name(path: Path) -> str:
    """Return the file's name without its suffixes: "loans" for loans.csv and loans.csv.gz."""
    return Path(path.stem).stem if path.suffix.lower() in COMPRESSED_SUFFIXES else path.stem


@contextmanager
def decompress_file(path: Path) -> Iterator[Path]:
    """Yield the path of a temporary decompressed copy, or `path` if it is not compressed."""
    if path.suffix.lower() not in COMPRESSED_SUFFIXES:
        yield path
        return
    with TemporaryDirectory() as directory:
        yield _extract_file(path, Path(directory))


def _extract_file(path: Path, directory: Path) -> Path:
    max_byte_count = limits.MAX_FILE_BYTES + 1  # one more byte shows that the limit is exceeded
    try:
        if path.suffix.lower() == ".gz":
            name = path.stem
            with gzip.open(path) as file:
                content = file.read(max_byte_count)
        else:
            with zipfile.ZipFile(path) as archive:
                name = _get_only_member(archive, path)
                with archive.open(name) as member:
                    content = member.read(max_byte_count)
    except DECOMPRESSION_ERRORS as error:
        message = f"{path.name} is not a readable {path.suffix} file: {error}"
        raise InputError("unreadable_file", message) from None
    check_byte_count(len(content), f"{path.name}, when decompressed,")
    output_path = directory / Path(name).name
    output_path.write_bytes(content)
    return output_path


def _get_only_member(archive: zipfile.ZipFile, path: Path) -> str:
    """Return the name of the archive's one file. Hidden files, which macOS adds, do not count."""
    names = [
        member.filename
        for member in archive.infolist()
        if not member.is_dir() and not Path(member.filename).name.startswith(".")
    ]
    if len(names) != 1:
        raise InputError(
            "ambiguous_archive",
            f"{path.name} must contain one file, but contains {len(names):,}: {names[:5]}. "
            "Extract the table, and pass its path.",
        )
    return names[0]
