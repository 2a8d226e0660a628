"""Read a delimited text file, such as CSV or TSV, and detect its separator."""

import csv
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from fairfs._io.cell_parsing import STRING_DTYPE
from fairfs._io.file_format import FileContent, FileFormat, ReadingOptions
from fairfs._io.header_detection import (
    SAMPLE_ROWS,
    ExpectedColumns,
    drop_empty_rows,
    find_header,
    find_header_index,
    validate_rows,
)
from fairfs._io.text_decoding import detect_encoding, make_decoding_error, open_text
from fairfs._utils.categories import clean_text
from fairfs._utils.diagnostics import Diagnostic, InputError, Parameter

SEPARATORS = ",;\t| "
_FIELD_SIZE_LOCK = threading.Lock()


class _Dialect(NamedTuple):
    """The keyword arguments that `csv.reader` and `pandas.read_csv` share."""

    delimiter: str
    skipinitialspace: bool = True

    def split_lines(self, lines: Iterable[str], *, strict: bool = False) -> Iterator[list[str]]:
        return csv.reader(lines, strict=strict, **self._asdict())

    def skip_rows(self, file: Iterable[str], row_count: int) -> None:
        list(islice(self.split_lines(file), row_count))


@contextmanager
def _allow_long_fields() -> Iterator[None]:
    """Raise the field size limit of `csv`, which is process-wide, and restore it on exit.

    With a wrong separator, an entire row is parsed as one field.
    """
    with _FIELD_SIZE_LOCK:
        previous_limit = csv.field_size_limit(2**31 - 1)
        try:
            yield
        finally:
            csv.field_size_limit(previous_limit)


@_allow_long_fields()
def read_delimited_text(
    path: Path,
    expected: ExpectedColumns,
    options: ReadingOptions,
    default_format: FileFormat,
    diagnostics: list[Diagnostic],
) -> FileContent:
    """Read the rows below the header as strings. The parameters are those of `read_cells`."""
    encoding = options.get("encoding") or detect_encoding(
        path, default_format.encoding, diagnostics
    )
    try:
        with open_text(path, encoding) as file:
            lines = list(islice(file, SAMPLE_ROWS))
        if not clean_text("".join(lines)):
            raise InputError("empty_file", f"{path.name} is empty.")
        dialect = _detect_dialect(
            lines, expected, options.get("separator"), default_format.separator
        )
        header = find_header(list(dialect.split_lines(lines)), expected, diagnostics)

        # pandas silently pads a short row, so the row lengths are checked in a separate pass.
        with open_text(path, encoding) as file:
            dialect.skip_rows(file, header.row_number)
            rows = dialect.split_lines(file, strict=True)
            empty_row_numbers = validate_rows(rows, header, expected)

        with open_text(path, encoding) as file:
            dialect.skip_rows(file, header.row_number - 1)
            body = pd.read_csv(
                file,
                **dialect._asdict(),
                usecols=range(len(header.names)),
                index_col=False,
                dtype=STRING_DTYPE,
                na_filter=False,
                skip_blank_lines=False,
            )
    except UnicodeError:
        raise make_decoding_error(path, encoding) from None
    except (csv.Error, pd.errors.ParserError) as error:
        raise InputError(
            "invalid_csv",
            t"{path.name} is not valid CSV: {error}. Check its quotes, or pass "
            t"{Parameter('separator')}.",
        ) from None
    body.columns = header.names
    table = drop_empty_rows(body, header, empty_row_numbers, diagnostics)
    return FileContent(table, FileFormat(separator=dialect.delimiter, encoding=encoding))


def _detect_dialect(
    lines: list[str], expected: ExpectedColumns, separator: str | None, default: str | None
) -> _Dialect:
    """Use `separator`, or choose the one whose header has the most expected names and cells.

    The separator `default` wins a tie.
    """

    def split_header(candidate: str) -> list[str]:
        rows = list(_Dialect(candidate).split_lines(lines))
        return rows[find_header_index(rows, expected)]

    def score_separator(candidate: str) -> tuple[int, int]:
        header = split_header(candidate)
        # A title also contains spaces, so many space-separated cells are no evidence of a header.
        cell_count = min(len(header), 2) if candidate == " " else len(header)
        return expected.count_matches(header), cell_count

    if separator:
        delimiter = separator.replace("\\t", "\t")
    else:
        delimiter = max((default or "") + SEPARATORS, key=score_separator)
    if len(delimiter) != 1:
        raise InputError(
            "invalid_separator",
            t"{Parameter('separator')} must be one character, but is {separator!r}.",
        )
    header = split_header(delimiter)
    if len(header) == 1 and len(expected.names) > 1 and not expected.count_matches(header):
        raise InputError(
            "unknown_separator",
            t"The column separator cannot be detected. Pass it, as in "
            t"{Parameter('separator', ';')}.",
        )
    return _detect_space_dialect(lines, expected) if delimiter == " " else _Dialect(delimiter)


def _detect_space_dialect(lines: list[str], expected: ExpectedColumns) -> _Dialect:
    """Decide whether consecutive spaces enclose an empty cell, or only align the columns."""
    single_space = _Dialect(" ", skipinitialspace=False)
    rows = [row for row in single_space.split_lines(lines) if row]
    header, *body = rows[find_header_index(rows, expected) :]
    is_consistent = all(header[1:-1]) and all(len(row) == len(header) for row in body)
    return single_space if is_consistent else _Dialect(" ")
