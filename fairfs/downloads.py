"""Find or download the data files of the built-in datasets and of the authors' results.

Three environment variables control where the files come from:

``FAIRFS_DATA``
    A directory that is searched first, including its subdirectories.
``FAIRFS_CACHE``
    The directory in which downloaded files are stored, which is searched second. The default is the
    operating system's cache directory for fairfs.
``FAIRFS_MIRROR``
    A URL that replaces the host of every download.
"""

import os
import tempfile
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

lazy import pooch
lazy import requests


class DataError(OSError):
    """A data file is missing or corrupt."""


class MissingDataError(DataError):
    """A data file is not on this machine, and was not downloaded."""


class FileSource(NamedTuple):
    """The origin of a data file.

    Attributes
    ----------
    url : str
        The URL of the file, or of a zip archive that contains it.
    sha256 : str or None
        The hash of the file itself, because UCI may repack its archives.
    members : tuple of str
        The member to extract from each nested archive, outermost first.
    """

    url: str
    sha256: str | None
    members: tuple[str, ...] = ()


_ADULT_URL = "https://archive.ics.uci.edu/static/public/2/adult.zip"
_STUDENT_URL = "https://archive.ics.uci.edu/static/public/320/student+performance.zip"
_PUBLISHED_RESULT_HASHES = {
    "simulated_data": "c8eae12fed18658b39e6e2105aed08fe87d645aed948c955a33b1abfb20b92f0",
    "uci_adult": "7e759339dbf93600629af2a9556c36f60c987a52ab2d9fbd0af0ebdacb606498",
    "uci_student_academics": "53f3f89a78bb84cbf3a248fc8835dd6d22406e1b091df4e261b63f8b16099c8d",
    "uci_student_performance_math": (
        "57df510d6eae6f7104a67a3706e0cc5ede0b7db23a69040f8f480154d23af769"
    ),
}
SOURCES = {
    "adult.data": FileSource(
        _ADULT_URL,
        "5b00264637dbfec36bdeaab5676b0b309ff9eb788d63554ca0a249491c86603d",
        members=("adult.data",),
    ),
    "adult.test": FileSource(
        _ADULT_URL,
        "a2a9044bc167a35b2361efbabec64e89d69ce82d9790d2980119aac5fd7e9c05",
        members=("adult.test",),
    ),
    "student-mat.csv": FileSource(
        _STUDENT_URL,
        "e47f9ee225e1ee6e69b7564e6dac7123e80b8486677fe111f351964cef5dec80",
        members=("student.zip", "student-mat.csv"),
    ),
    "student-por.csv": FileSource(
        _STUDENT_URL,
        "a7594a11d7771c0efe1a740824e0e833da9c4cad07c39a9766a874575563fb3f",
        members=("student.zip", "student-por.csv"),
    ),
    # Copies of this file differ in their bytes, so its grade counts are validated instead.
    "Sapfile1.arff": FileSource(
        "https://archive.ics.uci.edu/ml/machine-learning-databases/00467/Sapfile1.arff", sha256=None
    ),
    **{
        f"fairfs_results_{name}.csv": FileSource(
            f"https://raw.githubusercontent.com/pnb/fairfs/v0.1-aies/results/fairfs_results_{name}.csv",
            sha256,
        )
        for name, sha256 in _PUBLISHED_RESULT_HASHES.items()
    },
}
_ACADEMICS_GRADE_COUNTS = {b"Best": 8, b"Vg": 42, b"Good": 54, b"Pass": 27}
_ACADEMICS_GRADE_INDEX = 5
_ACADEMICS_COLUMN_COUNT = 22
_ACADEMICS_ATTENDANCE = (b"Good", b"Average", b"Poor")  # the values of the last column
RETRY_COUNT = 2
TIMEOUT_SECONDS = 30


def fetch(name: str, *, download: bool = True) -> Path:
    """Return the path of a validated copy of a data file.

    Parameters
    ----------
    name : str
        The file's name, such as ``"adult.data"`` or ``"student-mat.csv"``.
    download : bool, default=True
        Whether to download the file to the cache if it is not on this machine.

    Returns
    -------
    Path
        A file under ``FAIRFS_DATA`` or in the cache.

    Raises
    ------
    MissingDataError
        If the file is not on this machine, and was not downloaded.
    DataError
        If every local copy is corrupt, or a downloaded archive does not contain the expected file.
    """
    source = SOURCES[name]
    cache = Path(os.environ.get("FAIRFS_CACHE") or pooch.os_cache("fairfs"))
    url = source.url
    if mirror := os.environ.get("FAIRFS_MIRROR"):
        url = mirror.rstrip("/") + urlsplit(url).path
    unzip_steps = ", unzip it" if source.members else ""
    unzip_steps += "".join(f", then unzip the {inner} inside it," for inner in source.members[:-1])
    advice = (
        f"Download {url}{unzip_steps} and put {name} in {cache}, "
        "or in the directory that FAIRFS_DATA names."
    )

    data_directory = os.environ.get("FAIRFS_DATA")
    copies = sorted(Path(data_directory).expanduser().rglob(name)) if data_directory else []
    errors = []
    for path in filter(Path.is_file, [*copies, cache / name]):
        if not (corruption := _describe_corruption(name, path)):
            return path
        errors.append(f"{path} is corrupt: {corruption}. Remove it.")
    if errors:
        raise DataError(f"{errors[0]} {advice}")
    if not download:
        raise MissingDataError(f"{name} is not on this machine. {advice}")

    try:
        corruption = _download_to_cache(name, url, cache)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        reason = _describe_failure(error)
        raise MissingDataError(f"{name} could not be downloaded ({reason}). {advice}") from error
    if corruption:
        raise DataError(f"The download of {name} is corrupt: {corruption}. {advice}")
    return cache / name


def _download_to_cache(name: str, url: str, cache: Path) -> str | None:
    """Cache every valid source file at `url`. Return the reason if `name` is not among them."""
    cache.mkdir(parents=True, exist_ok=True)
    corruptions = {}
    with tempfile.TemporaryDirectory(dir=cache) as temporary_name, _disable_pooch_logging():
        response_path = _download_with_retries(name, url, Path(temporary_name))
        for file_name, source in SOURCES.items():
            if source.url == SOURCES[name].url:
                path = _extract_members(response_path, source.members)
                corruptions[file_name] = _describe_corruption(file_name, path)
                if not corruptions[file_name] and not (cache / file_name).exists():
                    path.replace(cache / file_name)
    return corruptions[name]


def _download_with_retries(name: str, url: str, directory: Path) -> Path:
    def download_and_validate(url: str, path: str, client: pooch.Pooch) -> None:
        # pooch retries after a ValueError, but has no hash with which to validate an archive.
        pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS)(url, path, client)
        if SOURCES[name].members:
            corruption = None if zipfile.is_zipfile(path) else "it is not a zip archive"
        else:
            corruption = _describe_corruption(name, Path(path))
        if corruption:
            raise ValueError(f"the response is truncated, or is another page: {corruption}")

    client = pooch.Pooch(
        directory, "", {"response": None}, {"response": url}, retry_if_failed=RETRY_COUNT
    )
    return Path(client.fetch("response", downloader=download_and_validate))


@contextmanager
def _disable_pooch_logging() -> Iterator[None]:
    """Keep pooch's messages, which contain this machine's paths, out of a notebook's output."""
    logger = pooch.get_logger()
    was_disabled = logger.disabled
    logger.disabled = True
    try:
        yield
    finally:
        logger.disabled = was_disabled


def _extract_members(path: Path, members: tuple[str, ...]) -> Path:
    """Extract nested members beside `path`. Return the last one, or the first that is absent."""
    for member in members:
        pooch.Unzip([member], extract_dir=".")(str(path), "download", None)
        path = path.parent / member
        if not path.is_file():
            break
    return path


def _describe_failure(error: Exception) -> str:
    if isinstance(error, requests.HTTPError) and error.response is not None:
        return f"HTTP {error.response.status_code} {error.response.reason}"
    if isinstance(error, requests.RequestException):
        return f"the connection failed: {type(error).__name__}"
    return str(error)


def _describe_corruption(name: str, path: Path) -> str | None:
    """Return the reason why `path` is not a copy of the source file `name`, or None if it is."""
    if not path.is_file():
        return f"the archive contains no {path.name}"
    if expected := SOURCES[name].sha256:
        actual = pooch.file_hash(str(path))
        return None if actual == expected else f"its SHA-256 is {actual}, not {expected}"
    rows = (line.strip().split(b",") for line in path.read_bytes().splitlines())
    grades = [
        row[_ACADEMICS_GRADE_INDEX]
        for row in rows
        if len(row) == _ACADEMICS_COLUMN_COUNT and row[-1] in _ACADEMICS_ATTENDANCE
    ]
    if Counter(grades) != _ACADEMICS_GRADE_COUNTS:
        return "it does not contain the grades of the 131 students"
    return None
