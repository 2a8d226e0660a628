"""Read a file as a table of numeric and string columns, and infer its decimal separators."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from fairfs._io.cell_parsing import DECIMAL_SEPARATORS, FactorizedColumn, is_percent_column
from fairfs._io.file_format import FileContent, FileFormat, ReadingOptions
from fairfs._io.header_detection import ExpectedColumns
from fairfs._io.readers import read_cells
from fairfs._utils.diagnostics import Diagnostic, InputError, Parameter, Severity
from fairfs._utils.name_matching import match_name


def read_table(
    file: str | Path,
    required_columns: Sequence[str],
    options: ReadingOptions,
    diagnostics: list[Diagnostic],
    *,
    drop: Sequence[str] = (),
    categorical: Sequence[str] = (),
) -> FileContent:
    """Read a file, and parse each column as numbers or as categories.

    Parameters
    ----------
    file : str or Path
        The file to read.
    required_columns : sequence of str
        Names that the header must contain.
    options : ReadingOptions
        The user's options, which override the detection.
    diagnostics : list of Diagnostic
        Warnings are appended to this list. No warning quotes a cell.
    drop : sequence of str, default=()
        Columns that are returned unparsed, and do not count toward the column limit.
    categorical : sequence of str, default=()
        Columns in which different strings remain different values, such as ``1.1`` and ``1.10``.

    Returns
    -------
    FileContent
        The table and the file's format.
    """
    expected = ExpectedColumns(required_columns, drop, options.get("header_rows"))
    table, file_format = read_cells(file, expected, options, FileFormat(), diagnostics)
    names = list(table)
    unused_names = expected.find_unused_columns(names)
    # Columns are popped here and below, so that only one representation of each is in memory.
    columns = {
        name: FactorizedColumn.from_series(table.pop(name), file_format.missing_markers)
        for name in names
        if name not in unused_names
    }
    categorical_names = {match_name(name, names) for name in categorical} - unused_names
    unparsed_codes = {name: columns[name] for name in categorical_names}
    percent_columns = tuple(name for name in columns if is_percent_column(columns[name].values))
    decimals = parse_numeric_columns(
        columns, options.get("decimal"), separator=file_format.separator
    )
    for name, column in unparsed_codes.items():
        if columns[name].values.nunique() < column.values.nunique():
            columns[name] = column
    parsed = {}
    for name in names:
        if name in unused_names:
            parsed[name] = table[name]
        elif columns[name].is_numeric:
            parsed[name] = columns.pop(name).to_numbers()
        elif name in categorical_names:
            parsed[name] = columns.pop(name).to_strings()
        else:
            parsed[name] = _merge_categories(columns.pop(name), diagnostics)
    file_format = replace(file_format, decimal_separators=decimals, percent_columns=percent_columns)
    return FileContent(pd.DataFrame(parsed, copy=False), file_format)


def parse_numeric_strings(column: pd.Series) -> pd.Series:
    """Return a DataFrame's string column as numbers if all its values are numbers or missing."""
    columns = {"column": FactorizedColumn.from_series(column, missing_markers=())}
    try:
        parse_numeric_columns(columns, decimal=None, separator=None)
    except InputError as error:  # its message suggests a reading option, which requires a file
        raise InputError(
            error.diagnostic.code,
            f"Column {column.name!r} has strings such as '1,234', in which the comma may be a "
            "decimal separator or a thousands separator. Convert the column to numbers.",
        ) from None
    return columns["column"].to_numbers() if columns["column"].is_numeric else column


def parse_numeric_columns(
    columns: dict[str, FactorizedColumn],
    decimal: str | None,
    *,
    separator: str | None,
    default_decimals: Mapping[str, str] | None = None,
) -> dict[str, str]:
    """Replace each string column that contains only numbers by a numeric column, in place.

    If both decimal separators parse a column, as for ``1,234``, the column's default decides. A
    column without a default follows the unambiguous columns, provided that those agree.

    Parameters
    ----------
    columns : dict of str to FactorizedColumn
        The columns by name.
    decimal : {".", ","} or None
        The decimal separator, if the user passed one.
    separator : str or None
        The file's column separator.
    default_decimals : mapping of str to str, optional
        The default decimal separator by column. If any column contradicts its default, the file
        follows another convention, and all defaults are ignored.

    Returns
    -------
    dict of str to str
        The decimal separator of each column for which it could be determined.
    """
    candidates = [decimal] if decimal else DECIMAL_SEPARATORS
    parses = {
        name: numbers_by_decimal
        for name, column in columns.items()
        if not column.is_numeric and (numbers_by_decimal := column.parse_values(candidates))
    }
    defaults = {name: value for name, value in (default_decimals or {}).items() if name in parses}
    if any(default not in parses[name] for name, default in defaults.items()):
        defaults = {}
    unambiguous = {name: next(iter(parse)) for name, parse in parses.items() if len(parse) == 1}
    observed_decimals = set(unambiguous.values())
    file_decimal = observed_decimals.pop() if len(observed_decimals) == 1 else None
    decimals = {}
    for name, numbers_by_decimal in parses.items():
        column_decimal = (
            unambiguous.get(name)
            or defaults.get(name)
            or file_decimal
            or _resolve_ambiguous_decimal(columns[name], numbers_by_decimal, separator)
        )
        columns[name] = replace(columns[name], values=numbers_by_decimal[column_decimal or "."])
        if column_decimal:
            decimals[name] = column_decimal
    return decimals


def _resolve_ambiguous_decimal(
    column: FactorizedColumn, numbers_by_decimal: dict[str, pd.Series], separator: str | None
) -> str | None:
    """Return "." if it is safe to assume, or None if both separators give the same numbers."""
    if numbers_by_decimal["."].equals(numbers_by_decimal[","]):
        return None
    strings = column.values.dropna()
    if separator != ";" and not strings.str.contains(",").any():
        return "."
    example = strings[strings.str.contains("[.,]")].iloc[0]
    raise InputError(
        "ambiguous_decimal",
        t"Column {column.name!r} has numbers such as {example}, which may contain either a decimal "
        t"separator or a thousands separator. Pass the decimal separator: "
        t"{Parameter('decimal', '.')} or {Parameter('decimal', ',')}.",
    )


def _merge_categories(column: FactorizedColumn, diagnostics: list[Diagnostic]) -> pd.Series:
    merged = column.merge_equivalent_values()
    if not merged.values.equals(column.values):
        message = (
            f"In column {column.name!r}, values that differ only in case or in a trailing period "
            "were merged."
        )
        hint = t"Pass {Parameter('categorical', [column.name])} if they are different categories."
        diagnostics.append(Diagnostic("merged_categories", message, hint, severity=Severity.INFO))
    return merged.to_strings()
