import hashlib
import io
import logging
import zipfile

import pooch
import pytest

from fairfs.downloads import SOURCES, DataError, FileSource, MissingDataError, fetch

CONTENT = b"a;b\n1;2\n"


def make_zip(name, content):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(name, content)
    return buffer.getvalue()


@pytest.fixture
def archive(mirror, monkeypatch):
    """The mirror's path for a nested archive that contains toy.csv."""
    source = FileSource(
        "http://127.0.0.1/toy+data.zip", hashlib.sha256(CONTENT).hexdigest(), ("in.zip", "toy.csv")
    )
    monkeypatch.setitem(SOURCES, "toy.csv", source)
    return mirror / "toy+data.zip"


def test_download_is_extracted_and_cached_without_logging(archive, tmp_path, monkeypatch):
    log = io.StringIO()
    monkeypatch.setattr(pooch.get_logger(), "handlers", [logging.StreamHandler(log)])
    archive.write_bytes(make_zip("in.zip", make_zip("toy.csv", CONTENT)))
    with pytest.raises(MissingDataError):
        fetch("toy.csv", download=False)
    assert fetch("toy.csv").read_bytes() == CONTENT
    archive.unlink()
    assert list((tmp_path / "cache").iterdir()) == [fetch("toy.csv")]
    assert log.getvalue() == ""


def test_fairfs_data_is_searched_first_and_recursively(archive, tmp_path):
    for directory in ("data/deep/er", "cache"):
        (tmp_path / directory).mkdir(parents=True)
        (tmp_path / directory / "toy.csv").write_bytes(CONTENT)
    assert fetch("toy.csv") == tmp_path / "data/deep/er/toy.csv"


@pytest.mark.parametrize(
    ("content", "error_type"),
    [
        (None, MissingDataError),
        (b"<html>Please log in</html>", MissingDataError),
        (make_zip("other.zip", b""), DataError),
        (make_zip("in.zip", make_zip("toy.csv", CONTENT[:-1])), DataError),
    ],
    ids=["absent", "not an archive", "other content", "changed content"],
)
def test_failed_download_names_url_and_destination_and_caches_nothing(
    archive, tmp_path, content, error_type
):
    if content:
        archive.write_bytes(content)
    with pytest.raises(
        DataError, match=r"toy\.csv.*http://127\.0\.0\.1:\d+/toy\+data\.zip.*FAIRFS_DATA"
    ) as caught:
        fetch("toy.csv")
    assert caught.type is error_type
    assert str(tmp_path / "cache") in str(caught.value)
    assert not list((tmp_path / "cache").iterdir())


NESTED_ARCHIVE = make_zip("in.zip", make_zip("toy.csv", CONTENT))
TRANSIENT_FAILURES = {
    "busy": (b"HTTP/1.0 503 Service Unavailable\r\n\r\n", "HTTP 503 Service Unavailable"),
    "rate limit": (b"HTTP/1.0 429 Too Many Requests\r\n\r\n", "HTTP 429"),
    "no response": (b"", "connection failed"),
    "shorter than Content-Length": (
        b"HTTP/1.0 200 OK\r\nContent-Length: 999\r\n\r\na;b",
        "connection failed|truncated",
    ),
    "truncated": (b"HTTP/1.0 200 OK\r\n\r\n" + NESTED_ARCHIVE[:60], "truncated"),
    "proxy page": (b"HTTP/1.0 200 OK\r\n\r\n<html>Please log in</html>", "another page"),
}


@pytest.mark.parametrize("failure", TRANSIENT_FAILURES)
@pytest.mark.parametrize("is_archived", [True, False])
def test_transient_failure_is_retried_and_then_raises_missing_data_error(
    archive, traffic, failure, is_archived
):
    response, reason = TRANSIENT_FAILURES[failure]
    archive.write_bytes(NESTED_ARCHIVE if is_archived else CONTENT)
    if not is_archived:
        SOURCES["toy.csv"] = SOURCES["toy.csv"]._replace(members=())
    traffic.responses += [response] * 5
    with pytest.raises(MissingDataError, match=reason):
        fetch("toy.csv")
    assert len(traffic.requests) == 3
    assert fetch("toy.csv").read_bytes() == CONTENT


def test_permanent_failure_reports_status_and_both_unzip_steps(mirror, traffic):
    with pytest.raises(
        MissingDataError, match=r"HTTP 404.*unzip it, then unzip the student\.zip inside"
    ):
        fetch("student-mat.csv")
    assert len(traffic.requests) == 3


def test_archive_is_downloaded_once_for_all_members(archive, traffic, monkeypatch):
    monkeypatch.setitem(SOURCES, "second.csv", SOURCES["toy.csv"]._replace(members=("second.csv",)))
    archive.write_bytes(NESTED_ARCHIVE)
    with zipfile.ZipFile(archive, "a") as outer:
        outer.writestr("second.csv", CONTENT)
    assert fetch("toy.csv").read_bytes() == fetch("second.csv").read_bytes() == CONTENT
    assert len(traffic.requests) == 1


@pytest.mark.parametrize("name", ["adult.data", "Sapfile1.arff"])
def test_corrupt_local_file_is_reported_and_not_modified(mirror, tmp_path, name):
    path = tmp_path / "data" / name
    path.parent.mkdir()
    path.write_bytes(CONTENT)
    with pytest.raises(DataError, match=f"{name} is corrupt.*http"):
        fetch(name)
    assert path.read_bytes() == CONTENT


@pytest.fixture
def academics():
    return fetch("Sapfile1.arff").read_bytes()


@pytest.mark.needs_data("Sapfile1.arff")
def test_academics_is_validated_by_grade_counts_instead_of_hash(academics, mirror):
    mirror_path = mirror / "ml/machine-learning-databases/00467/Sapfile1.arff"
    mirror_path.parent.mkdir(parents=True)
    for truncated in (b"\n".join(academics.splitlines()[:-1]), academics.strip()[:-2]):
        mirror_path.write_bytes(truncated)
        with pytest.raises(DataError, match="131 students"):
            fetch("Sapfile1.arff")
    mirror_path.write_bytes(b"\n".join(academics.splitlines()))
    assert fetch("Sapfile1.arff").read_bytes() == mirror_path.read_bytes()
