"""Reject a file that exceeds a size limit."""

from fairfs._utils import limits
from fairfs._utils.diagnostics import InputError, Parameter


def check_byte_count(byte_count: int, subject: str) -> None:
    """Raise an error that starts with `subject` if `byte_count` exceeds ``MAX_FILE_BYTES``."""
    if byte_count > limits.MAX_FILE_BYTES:
        raise InputError(
            "file_too_large",
            f"{subject} exceeds the limit of {limits.MAX_FILE_BYTES / 1e6:g} MB. "
            "Save a sample of its rows, or fewer columns.",
        )


def check_cell_count(cell_count: int) -> None:
    """Raise an error if `cell_count` exceeds ``MAX_FILE_CELLS``."""
    if cell_count > limits.MAX_FILE_CELLS:
        raise InputError(
            "too_many_cells",
            f"The table has {cell_count:,} cells, which exceeds the limit of "
            f"{limits.MAX_FILE_CELLS:,} cells. Save a sample of its rows, or fewer columns.",
        )


def check_row_count(row_count: int) -> None:
    """Raise an error if `row_count` exceeds ``MAX_FILE_ROWS``."""
    if row_count > limits.MAX_FILE_ROWS:
        raise InputError(
            "too_many_rows",
            f"The table exceeds the limit of {limits.MAX_FILE_ROWS:,} rows. "
            "Save a sample of its rows.",
        )


def check_column_count(column_count: int) -> None:
    """Raise an error if `column_count` exceeds ``MAX_FILE_COLUMNS``."""
    if column_count > limits.MAX_FILE_COLUMNS:
        raise InputError(
            "too_many_columns",
            t"The table has {column_count:,} columns that are not dropped, which exceeds the limit "
            t"of {limits.MAX_FILE_COLUMNS:,} columns. Exclude some with {Parameter('drop')}.",
        )
