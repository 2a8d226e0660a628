"""Read a Stata, SPSS or SAS file, and apply its value labels."""

import re
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import pyreadstat
from pandas.api.types import is_numeric_dtype

from fairfs._io.header_detection import ExpectedColumns
from fairfs._io.size_checks import check_cell_count, check_row_count
from fairfs._io.text_decoding import get_codec_name
from fairfs._utils import limits
from fairfs._utils.categories import format_category, normalize_text
from fairfs._utils.diagnostics import Diagnostic, Parameter, Severity

READSTAT_READERS: dict[str, Callable[..., Any]] = {
    ".dta": pyreadstat.read_dta,
    ".sav": pyreadstat.read_sav,
    ".zsav": pyreadstat.read_sav,
    ".sas7bdat": pyreadstat.read_sas7bdat,
    ".xpt": pyreadstat.read_xport,
}


def read_statistical_file(
    path: Path,
    expected: ExpectedColumns,
    encoding: str | None,
    missing_markers: Collection[str],
    diagnostics: list[Diagnostic],
) -> pd.DataFrame:
    """Read a file whose suffix is in ``READSTAT_READERS``, and replace codes by their labels."""
    reader = READSTAT_READERS[path.suffix.lower()]
    # ReadStat uses iconv, which accepts Python's canonical names but not aliases such as latin-1.
    encoding = encoding and get_codec_name(encoding).removesuffix("-sig").replace("_", "-")
    _, metadata = reader(path, metadataonly=True, encoding=encoding)
    row_count = metadata.number_rows or 0  # a SAS transport file does not store the count
    check_row_count(row_count)
    expected.check_column_limit(metadata.column_names)
    check_cell_count(row_count * metadata.number_columns)
    table, _ = reader(path, encoding=encoding, row_limit=limits.MAX_FILE_ROWS + 1)
    missing_keys = set(map(normalize_text, missing_markers))
    for name, labels in metadata.variable_value_labels.items():
        column = table[name]
        quantities = [
            code
            for code in _find_labelled_quantities(column, labels)
            if normalize_text(labels[code]) not in missing_keys
        ]
        applied_labels = {code: label for code, label in labels.items() if code not in quantities}
        table[name] = column.map(applied_labels).astype(object).fillna(column)
        if quantities:
            diagnostics.append(
                Diagnostic(
                    "ignored_value_labels",
                    f"Most values of column {name!r} have no label, so its labelled values "
                    f"{', '.join(map(format_category, quantities))} were read as numbers.",
                    t"Pass any that means a missing value as {Parameter('missing')}.",
                    severity=Severity.INFO,
                )
            )
    return table


def _find_labelled_quantities(column: pd.Series, labels: Mapping[Any, str]) -> list[float]:
    """Return the labelled values that are on the scale of a mostly unlabelled numeric column.

    Examples are 90 for "90 or older", and the ends of a rating scale. A value outside the scale,
    such as -9 for "Refused", is a code.
    """
    if not is_numeric_dtype(column):
        return []
    values = column.dropna().drop_duplicates().sort_values()
    labelled = values[values.isin(labels)]
    unlabelled = values[~values.isin(labels)]
    if len(unlabelled) <= len(labelled):
        return []
    minimum = unlabelled.min()
    lower_bound = minimum - 1 if minimum < 0 else max(minimum - 1, 0)
    upper_bound = unlabelled.max() + 1
    return [
        value
        for value in labelled
        if lower_bound <= value <= upper_bound
        or re.match(rf"{format_category(value)} ?(\+|or |and )", labels[value].replace(",", ""))
    ]
