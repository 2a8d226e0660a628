"""Read a file's cells without parsing them. The file's suffix selects the reader."""

import re
from dataclasses import replace
from itertools import islice
from pathlib import Path

import pandas as pd
import pyarrow
import pyarrow.parquet
import pyreadstat
import python_calamine
lazy from sklearn.externals import _arff as liac_arff  # private: only `_read_arff` uses it

from fairfs._io.decompression import decompress_file
from fairfs._io.delimited_text import read_delimited_text
from fairfs._io.file_format import FileContent, FileFormat, ReadingOptions, validate_reading_options
from fairfs._io.header_detection import (
    SAMPLE_ROWS,
    ExpectedColumns,
    drop_empty_rows,
    find_header,
    find_header_index,
    make_unique_names,
    validate_rows,
)
from fairfs._io.missing_files import make_not_found_error
from fairfs._io.size_checks import check_byte_count, check_cell_count, check_row_count
from fairfs._io.statistical_files import READSTAT_READERS, read_statistical_file
from fairfs._io.text_decoding import detect_encoding, open_text
from fairfs._utils import limits
from fairfs._utils.categories import clean_text
from fairfs._utils.diagnostics import Diagnostic, InputError, Parameter, Severity
from fairfs._utils.name_matching import match_name, wrap_in_list

PARQUET_SUFFIXES = {".parquet", ".pq"}
WORKBOOK_SUFFIXES = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
READER_ERRORS = (
    pyarrow.ArrowException,
    python_calamine.CalamineError,
    pyreadstat.ReadstatError,
    pyreadstat.PyreadstatError,
)


def read_cells(
    file: str | Path,
    expected: ExpectedColumns,
    options: ReadingOptions,
    default_format: FileFormat,
    diagnostics: list[Diagnostic],
) -> FileContent:
    """Read a file's data rows, with each cell as it is stored.

    Parameters
    ----------
    file : str or Path
        The file to read.
    expected : ExpectedColumns
        Identifies the header, the separator and the worksheet.
    options : ReadingOptions
        The user's options, which override the detection.
    default_format : FileFormat
        The format to prefer where neither `options` nor the file's content decides.
    diagnostics : list of Diagnostic
        Warnings are appended to this list.

    Returns
    -------
    FileContent
        The rows, and the file's format except for its decimal separators.
    """
    validate_reading_options(options)
    path = Path(file).expanduser()
    try:
        check_byte_count(path.stat().st_size, path.name)
    except FileNotFoundError:
        raise make_not_found_error(path) from None
    missing_markers = (
        *default_format.missing_markers,
        *map(str, wrap_in_list(options.get("missing", ()))),
    )
    options = options | {"missing": missing_markers}
    try:
        with decompress_file(path) as table_path:
            table, file_format = _read_by_suffix(
                table_path, expected, options, default_format, diagnostics
            )
    except READER_ERRORS as error:
        raise _make_unreadable_error(path, error) from None
    if (header_rows := options.get("header_rows") or 1) > 1:
        skipped = table.head(header_rows - 1)
        cells = {name: tuple(map(clean_text, column)) for name, column in skipped.items()}
        file_format = replace(file_format, extra_header_rows=cells)
        table = table.iloc[len(skipped) :]
        message = f"Extra header rows skipped: {len(skipped)}."
        diagnostics.append(Diagnostic("skipped_header_rows", message, severity=Severity.INFO))
    if table.empty:
        raise make_no_rows_error(path)
    return FileContent(table, replace(file_format, missing_markers=missing_markers))


def make_no_rows_error(path: Path) -> InputError:
    """Return the error for a file that contains only a header."""
    return InputError("no_data_rows", f"{path.name} has no rows of data below its header.")


def _make_unreadable_error(path: Path, cause: Exception) -> InputError:
    message = f"{path.name} is not a readable {path.suffix} file: {cause}"
    return InputError("unreadable_file", message)


def _read_by_suffix(
    path: Path,
    expected: ExpectedColumns,
    options: ReadingOptions,
    default_format: FileFormat,
    diagnostics: list[Diagnostic],
) -> FileContent:
    suffix = path.suffix.lower()
    encoding = options.get("encoding")
    if suffix in WORKBOOK_SUFFIXES:
        sheet = _select_sheet(
            path, expected, options.get("sheet"), default_format.sheet, diagnostics
        )
        return FileContent(_read_sheet(sheet, expected, diagnostics), FileFormat(sheet=sheet.name))
    file_format = FileFormat()
    if suffix in PARQUET_SUFFIXES:
        table, file_format = _read_parquet(path, expected)
    elif suffix in READSTAT_READERS:
        table = read_statistical_file(path, expected, encoding, options["missing"], diagnostics)
    elif suffix == ".arff":
        encoding = encoding or detect_encoding(path, default_format.encoding, diagnostics)
        table = _read_arff(path, expected, encoding)
    else:
        return read_delimited_text(path, expected, options, default_format, diagnostics)
    # These formats store the column names as metadata, so the first data row is row 1.
    check_row_count(len(table))
    table.columns = make_unique_names(table.columns, diagnostics)
    table.index = pd.RangeIndex(1, len(table) + 1)
    return FileContent(table, file_format)


def _read_parquet(path: Path, expected: ExpectedColumns) -> FileContent:
    metadata = pyarrow.parquet.read_metadata(path)
    check_row_count(metadata.num_rows)
    expected.check_column_limit(metadata.schema.to_arrow_schema().names)
    chunks = [
        metadata.row_group(group_index).column(column_index)
        for group_index in range(metadata.num_row_groups)
        for column_index in range(metadata.num_columns)
    ]
    check_cell_count(sum(chunk.num_values for chunk in chunks))
    byte_count = sum(chunk.total_uncompressed_size for chunk in chunks)
    check_byte_count(byte_count, f"{path.name}, when decompressed,")
    # The file stores a repeated string once. Reading it as a dictionary avoids a copy per row.
    dictionary_columns = [chunk.path_in_schema for chunk in chunks if chunk.has_dictionary_page]
    with pyarrow.parquet.ParquetFile(path, read_dictionary=dictionary_columns) as file:
        arrow_table = file.read()
    table = arrow_table.to_pandas(ignore_metadata=True)
    for index, field in enumerate(arrow_table.schema):
        if pyarrow.types.is_nested(field.type):
            table.isetitem(index, table.iloc[:, index].map(str, na_action="ignore"))
    index_levels = (arrow_table.schema.pandas_metadata or {}).get("index_columns", [])
    index_columns = tuple(clean_text(name) for name in table if name in index_levels)
    return FileContent(table, FileFormat(index_columns=index_columns))


def _read_arff(path: Path, expected: ExpectedColumns, encoding: str) -> pd.DataFrame:
    """Read an ARFF file with scikit-learn's private copy of liac-arff.

    liac-arff has no wheel, and SciPy's reader fails on string attributes and non-ASCII values.
    """
    try:
        with open_text(path, encoding) as file:
            content = liac_arff.load(
                map(_normalize_arff_line, file), return_type=liac_arff.DENSE_GEN
            )
            names = [name for name, _ in content["attributes"]]
            expected.check_column_limit(names)
            return pd.DataFrame(islice(content["data"], limits.MAX_FILE_ROWS + 1), columns=names)
    except (liac_arff.ArffException, UnicodeError) as error:
        raise _make_unreadable_error(path, error) from None


def _normalize_arff_line(line: str) -> str:
    """Rewrite the declarations that Weka accepts, but that liac-arff misreads.

    liac-arff requires a space after a keyword, and truncates the values of an integer attribute.
    """
    line = re.sub(r"(?i)^\s*(@relation|@attribute)\s+(.*\S)\s*", r"\1 \2", line)
    return re.sub(r"(?i)^(@attribute .*\s)integer$", r"\1numeric", line)


def _select_sheet(
    path: Path,
    expected: ExpectedColumns,
    sheet_name: str | None,
    default: str | None,
    diagnostics: list[Diagnostic],
) -> python_calamine.CalamineSheet:
    """Return the sheet `sheet_name`, or the visible one whose header has most expected names.

    The sheet `default` wins a tie, and otherwise the first sheet does.
    """

    def count_header_matches(sheet: python_calamine.CalamineSheet) -> int:
        rows = sheet.to_python(nrows=SAMPLE_ROWS)
        return expected.count_matches(rows[find_header_index(rows, expected)]) if rows else -1

    with python_calamine.CalamineWorkbook.from_path(path) as workbook:
        names = workbook.sheet_names
        if sheet_name:
            candidates = [match_name(sheet_name, names, kind="sheet")]
        else:
            candidates = [
                metadata.name
                for metadata in workbook.sheets_metadata
                if metadata.visible == python_calamine.SheetVisibleEnum.Visible
            ] or names
        candidates = sorted(candidates, key=lambda name: name != default)
        sheets = (workbook.get_sheet_by_name(name, load_merged_cells=False) for name in candidates)
        sheet = max(sheets, key=count_header_matches)
    if not sheet.height:
        raise InputError("empty_sheet", f"The sheet {sheet.name!r} is empty.")
    if len(names) > 1 and not sheet_name:
        diagnostics.append(
            Diagnostic(
                "selected_sheet",
                f"Sheet {names.index(sheet.name) + 1} of {len(names)} was read.",
                t"Pass {Parameter('sheet')} to read another sheet.",
                severity=Severity.INFO,
            )
        )
    return sheet


def _read_sheet(
    sheet: python_calamine.CalamineSheet, expected: ExpectedColumns, diagnostics: list[Diagnostic]
) -> pd.DataFrame:
    first_rows = sheet.to_python(skip_empty_area=False, nrows=SAMPLE_ROWS)
    header = find_header(first_rows, expected, diagnostics)
    rows = sheet.to_python(skip_empty_area=False)[header.row_number :]
    empty_row_numbers = validate_rows(rows, header, expected)
    body = pd.DataFrame(rows, columns=header.names, dtype=object)
    return drop_empty_rows(body, header, empty_row_numbers, diagnostics)
