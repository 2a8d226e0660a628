"""Find the header among a file's first rows, and check that the rows below it are data."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import zip_longest

import pandas as pd

from fairfs._io.cell_parsing import MISSING_MARKERS, is_number
from fairfs._io.size_checks import check_column_count, check_row_count
from fairfs._utils.categories import clean_text, normalize_text
from fairfs._utils.diagnostics import Diagnostic, InputError, Parameter, Severity
from fairfs._utils.name_matching import match_name

HEADER_SEARCH_ROWS = 30  # the header must be among this many first rows
SAMPLE_ROWS = 200  # the header is compared with the rest of this many first rows
MAX_EXTRA_HEADER_ROWS = 5
MIN_DATA_ROWS = 10  # with fewer data rows, extra header rows are not detected
MIN_NUMERIC_FRACTION = 0.9  # a column with a larger fraction of numbers counts as numeric

type Row = Sequence[object]


@dataclass(frozen=True)
class ExpectedColumns:
    """What the caller knows about a table before it is read.

    Attributes
    ----------
    names : sequence of str
        Column names that identify the header.
    drop : sequence of str
        The columns that the user excludes.
    header_rows : int or None
        The number of header rows. If None, one is assumed, and that assumption is checked.
    ignores_other_columns : bool
        Whether only `names` are used, in which case the column limit does not apply.
    """

    names: Sequence[str]
    drop: Sequence[str] = ()
    header_rows: int | None = None
    ignores_other_columns: bool = False

    def count_matches(self, row: Row) -> int:
        """Return how many of the expected names occur in `row`."""
        return len(set(map(normalize_text, self.names)) & set(map(normalize_text, row)))

    def find_unused_columns(self, header_names: Sequence[str]) -> set[str]:
        """Return the dropped columns, except expected ones such as a dropped sensitive column.

        A name in `drop` matches case-insensitively only if no column matches it exactly.
        """
        unused_keys = set(map(normalize_text, self.drop)) - set(map(normalize_text, self.names))
        exact_matches = set(map(clean_text, self.drop)).intersection(header_names)
        inexact_keys = unused_keys - set(map(normalize_text, exact_matches))
        return {
            name
            for name in header_names
            if normalize_text(name) in (unused_keys if name in exact_matches else inexact_keys)
        }

    def check_column_limit(self, header_names: Sequence[str]) -> None:
        """Raise an error if too many of the columns in `header_names` would be used."""
        if not self.ignores_other_columns:
            check_column_count(len(header_names) - len(self.find_unused_columns(header_names)))


@dataclass(frozen=True)
class Header:
    """The row of column names.

    Attributes
    ----------
    row_number : int
        The row's number in the file, counted from 1.
    names : list of str
        A unique name for each column.
    min_cell_count : int
        The number of cells up to the last non-empty one. Each data row needs at least as many.
    """

    row_number: int
    names: list[str]
    min_cell_count: int


def find_header_index(rows: Sequence[Row], expected: ExpectedColumns) -> int:
    """Return the index of the row with the most expected names, or else of the longest row.

    The first such row is chosen, because data rows follow the header.
    """
    candidates = rows[:HEADER_SEARCH_ROWS]
    match_counts = [expected.count_matches(row) for row in candidates]
    scores = match_counts if any(match_counts) else [len(row) for row in candidates]
    return scores.index(max(scores))


def find_header(
    rows: Sequence[Row], expected: ExpectedColumns, diagnostics: list[Diagnostic]
) -> Header:
    """Return the header among `rows`. Raise an error if the start of the data is ambiguous."""
    header_index = find_header_index(rows, expected)
    row_number = header_index + 1
    names = make_unique_names(rows[header_index], diagnostics)
    expected.check_column_limit(names)
    cells, *body = [[clean_text(cell) for cell in row] for row in rows[header_index:]]
    _check_header_length(cells, body, row_number)
    if expected.header_rows is None:
        expected_indices = [names.index(match_name(name, names)) for name in expected.names]
        _check_header_is_not_data(cells, body, expected_indices, row_number)
        _check_extra_header_rows(body, expected_indices, row_number)
    if header_index:
        message = f"Rows skipped above the header: {header_index}."
        diagnostics.append(Diagnostic("rows_above_header", message, severity=Severity.INFO))
    min_cell_count = max((count for count, cell in enumerate(cells, 1) if cell), default=0)
    return Header(row_number, names, min_cell_count)


def make_unique_names(cells: Iterable[object], diagnostics: list[Diagnostic]) -> list[str]:
    """Return a name for each header cell. Empty and repeated names get a number."""
    original_names = [
        clean_text(cell) or f"Unnamed {number}" for number, cell in enumerate(cells, 1)
    ]
    reserved_names = set(original_names)
    unique_names: dict[str, None] = {}  # an ordered set
    for name in original_names:
        if name not in unique_names:
            unique_names[name] = None
            continue
        candidates = (f"{name}.{suffix}" for suffix in range(1, len(original_names) + 1))
        new_name = next(candidate for candidate in candidates if candidate not in reserved_names)
        reserved_names.add(new_name)
        unique_names[new_name] = None
        message = f"The header repeats {name!r}, so a later column was renamed to {new_name!r}."
        diagnostics.append(Diagnostic("duplicate_column_name", message, severity=Severity.INFO))
    return list(unique_names)


def validate_rows(rows: Iterable[Row], header: Header, expected: ExpectedColumns) -> list[int]:
    """Check the length and number of the rows below `header`. Return the empty rows' numbers."""
    empty_row_numbers = []
    column_count = len(header.names)
    data_row_count = 1 - (expected.header_rows or 1)  # extra header rows do not count
    for row_number, row in enumerate(rows, header.row_number + 1):
        # In a table of one column, an empty cell is a missing value and not an empty row.
        if not (any(map(clean_text, row)) or column_count == len(row) == 1):
            empty_row_numbers.append(row_number)
            continue
        data_row_count += 1
        check_row_count(data_row_count)
        if len(row) < header.min_cell_count or any(map(clean_text, row[column_count:])):
            raise InputError(
                "row_length_mismatch",
                t"Row {row_number} has {len(row)} cell{'s' * (len(row) > 1)}, but the header in "
                t"row {header.row_number} has {column_count}. Fix or delete row {row_number}, or "
                t"pass {Parameter('separator')}.",
            )
    return empty_row_numbers


def drop_empty_rows(
    body: pd.DataFrame, header: Header, row_numbers: Sequence[int], diagnostics: list[Diagnostic]
) -> pd.DataFrame:
    """Index the rows below `header` by their numbers in the file, and drop `row_numbers`."""
    body.index = pd.RangeIndex(len(body)) + header.row_number + 1
    if not row_numbers:
        return body
    message = f"Empty rows skipped: {len(row_numbers):,}."
    diagnostics.append(Diagnostic("empty_rows", message, severity=Severity.INFO))
    return body[~body.index.isin(row_numbers)]


def _check_header_length(cells: list[str], body: list[list[str]], row_number: int) -> None:
    """Reject a header that lacks one name. A wrong guess of its column would shift the others."""
    data_rows = [row for row in body if any(row)]
    has_extra_cell = all(len(row) == len(cells) + 1 for row in data_rows)
    if has_extra_cell and any(row[-1] for row in data_rows):
        raise InputError(
            "missing_column_name",
            f"Every row has one more cell than the header in row {row_number}, as when R's "
            "write.table saves row names. Save the file with row.names = FALSE, or add the "
            "missing column name.",
        )


def _check_header_is_not_data(
    cells: list[str], body: list[list[str]], expected_indices: list[int], row_number: int
) -> None:
    if all(_is_repeated_in_column(cells, body, index) for index in expected_indices):
        raise InputError(
            "header_is_data",
            t"Row {row_number} looks like data, not a header: the column names that were passed "
            t"also occur as values in the rows below it. Pass the names from the header, or add a "
            t"header. If row {row_number} is the header, pass {Parameter('header_rows', 1)}.",
        )


def _check_extra_header_rows(
    body: list[list[str]], expected_indices: list[int], row_number: int
) -> None:
    """Reject rows between the column names and the data, such as survey questions or units."""
    data_rows = [row for row in body[MAX_EXTRA_HEADER_ROWS:] if any(row)]
    if len(data_rows) < MIN_DATA_ROWS:
        return
    columns = zip_longest(*data_rows, fillvalue="")
    numeric_indices = [index for index, column in enumerate(columns) if _is_mostly_numeric(column)]
    extra_row_count = 0
    for offset, row in enumerate(body[:MAX_EXTRA_HEADER_ROWS], 1):
        if not any(row):
            continue
        if not _is_extra_header_row(row, data_rows, expected_indices, numeric_indices):
            break
        extra_row_count = offset
    if not extra_row_count:
        return
    if extra_row_count == 1:
        subject = f"Row {row_number + 1} seems"
    else:
        subject = f"Rows {row_number + 1} to {row_number + extra_row_count} seem"
    raise InputError(
        "extra_header_rows",
        t"{subject} to belong to the header, as survey questions or units do. Pass "
        t"{Parameter('header_rows', extra_row_count + 1)} to skip the extra header rows, or "
        t"{Parameter('header_rows', 1)} to read them as data.",
    )


def _is_extra_header_row(
    row: list[str],
    data_rows: list[list[str]],
    expected_indices: list[int],
    numeric_indices: list[int],
) -> bool:
    """Return whether `row` has no number in a numeric column, and no class or group of the data."""
    cells = dict(enumerate(row))
    numeric_column_cells = _drop_missing(cells.get(index, "") for index in numeric_indices)
    expected_column_cells = _drop_missing(cells.get(index, "") for index in expected_indices)
    if any(map(is_number, numeric_column_cells)):
        return False
    if any(_is_repeated_in_column(row, data_rows, index) for index in expected_indices):
        return False
    return bool(numeric_column_cells) or len(expected_column_cells) == len(expected_indices)


def _is_repeated_in_column(row: list[str], other_rows: list[list[str]], index: int) -> bool:
    """Return whether ``row[index]`` is non-empty and occurs at `index` in a different row."""
    cell = row[index : index + 1]  # a slice, because rows differ in length
    return any(cell) and any(
        other_row[index : index + 1] == cell for other_row in other_rows if other_row != row
    )


def _is_mostly_numeric(column: Sequence[str]) -> bool:
    cells = _drop_missing(column)
    return sum(map(is_number, cells)) > MIN_NUMERIC_FRACTION * len(cells)


def _drop_missing(cells: Iterable[str]) -> list[str]:
    return [cell for cell in cells if cell.casefold() not in MISSING_MARKERS]
