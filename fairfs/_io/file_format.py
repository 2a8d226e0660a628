"""The options for reading a file, and the record of the format that was detected."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self, TypedDict

import pandas as pd

from fairfs._utils.diagnostics import READING_PARAMETERS, InputError, Parameter


class ReadingOptions(TypedDict, total=False):
    """The keys of ``reading``. Each is optional, and overrides the automatic detection.

    Attributes
    ----------
    separator : str
        The character between the cells of a text file.
    decimal : {".", ","}
        The decimal separator.
    encoding : str
        The character encoding, such as ``"cp1251"``.
    sheet : str
        The name of the worksheet.
    missing : str or sequence of str
        Values that mean a missing value, in addition to the default ones such as ``NA``.
    header_rows : int
        The number of header rows, including the row of column names.
    """

    separator: str | None
    decimal: str | None
    encoding: str | None
    sheet: str | None
    missing: str | Sequence[str]
    header_rows: int | None


def validate_reading_options(options: ReadingOptions) -> None:
    """Raise an error for an unknown key or an invalid value in `options`."""
    for name in options:
        if name not in READING_PARAMETERS:
            raise InputError(
                "unknown_reading_option",
                f"There is no reading option {name!r}. "
                f"The options are: {', '.join(READING_PARAMETERS)}.",
            )
    decimal = options.get("decimal")
    if decimal not in (None, ".", ","):
        raise InputError(
            "invalid_decimal", t"{Parameter('decimal')} must be '.' or ',', but is {decimal!r}."
        )
    header_rows = options.get("header_rows")
    if header_rows is not None and header_rows < 1:
        raise InputError(
            "invalid_header_rows",
            t"{Parameter('header_rows')} includes the row of column names, so it must be at "
            t"least 1, but is {header_rows}.",
        )


@dataclass(frozen=True)
class FileFormat:
    """How a file was written. An attribute that does not apply to the file type is None.

    Attributes
    ----------
    separator, encoding, sheet : str or None
        As in `ReadingOptions`.
    missing_markers : tuple of str
        The values that mean a missing value, in addition to the default ones.
    decimal_separators : dict of str to str
        The decimal separator of each column for which it could be determined.
    percent_columns : tuple of str
        The columns whose numbers have a percent sign.
    extra_header_rows : dict of str to tuple of str
        Each column's cells in the header rows below the column names.
    index_columns : tuple of str
        The columns in which a Parquet file stores a pandas index. Pickles omit this attribute.
    """

    separator: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    missing_markers: tuple[str, ...] = ()
    decimal_separators: dict[str, str] = field(default_factory=dict)
    percent_columns: tuple[str, ...] = ()
    extra_header_rows: dict[str, tuple[str, ...]] = field(default_factory=dict)
    index_columns: tuple[str, ...] = field(default=(), compare=False)

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls(
            separator=state["delimiter"],
            encoding=state["encoding"],
            sheet=state["sheet_name"],
            missing_markers=state["na_values"],
            decimal_separators=state["decimal_separators"],
            percent_columns=state["percent_columns"],
            extra_header_rows=state["extra_header_rows"],
        )

    def to_state(self) -> dict[str, Any]:
        return {
            "delimiter": self.separator,
            "encoding": self.encoding,
            "sheet_name": self.sheet,
            "na_values": self.missing_markers,
            "decimal_separators": self.decimal_separators,
            "percent_columns": self.percent_columns,
            "extra_header_rows": self.extra_header_rows,
        }


class FileContent(NamedTuple):
    """A file's data rows, indexed by their row numbers in the file, and the file's format."""

    table: pd.DataFrame
    file_format: FileFormat
