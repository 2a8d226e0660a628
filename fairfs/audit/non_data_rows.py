"""Detect the rows of a new file that must not get a prediction: totals and empty records."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from fairfs._io.cell_parsing import STRING_DTYPE, format_cell, parse_most_numbers
from fairfs._utils.categories import normalize_text
from fairfs.encoding import FeatureSchema

SUMMARY_LABEL_PATTERN = r"((grand |sub[- ]?)?totals?|sum|average|mean)( ?:| \(.*\))?"
MIN_SUMMED_VALUES = 5  # with fewer, a value may equal the sum of the others by coincidence
SUM_TOLERANCE = 1e-4  # relative; a displayed total is rounded
MAX_EMPTY_RECORD_MISSING_RATE = 0.05
MAX_LISTED_ROWS = 5


def convert_cells(table: pd.DataFrame) -> pd.DataFrame:
    """Return the cells as stripped strings, with NA for a blank cell."""

    def convert_column(column: pd.Series) -> pd.Series:
        if column.dtype in (object, "category"):  # it may contain bytes
            column = column.astype(object).map(format_cell, na_action="ignore")
        return column.astype(STRING_DTYPE).str.strip().replace("", None)

    return table.apply(convert_column)


def find_summary_rows(cells: pd.DataFrame, features: Iterable[FeatureSchema]) -> pd.Series:
    """Return whether each row of `convert_cells` is a total or an average of other rows.

    Such a row starts with a label such as "Total", and is incomplete or last. A last row with any
    other label is recognized by a sum that exceeds the training range.
    """
    by_name = {feature.name: feature for feature in features if feature.name in cells}
    is_summary = pd.Series(False, cells.index)
    is_leading = cells.isna().any(axis=1) | (cells.index == cells.index[-1])
    for name, column in cells.items():
        is_label = is_leading & column.str.lower().str.fullmatch(SUMMARY_LABEL_PATTERN, na=False)
        if is_label.any() and name in by_name:
            categories = set(map(normalize_text, by_name[name].categories))
            is_label &= ~column.str.lower().isin(categories)
        is_summary |= is_label
        is_leading &= column.isna()
        if not is_leading.any():
            break
    is_summary.iloc[-1] |= any(_has_final_sum(cells[name], by_name[name]) for name in by_name)
    return is_summary.astype(bool)


def _has_final_sum(cells: pd.Series, feature: FeatureSchema) -> bool:
    if feature.type != "numeric" or feature.value_range is None:
        return False
    if not parse_most_numbers(cells.tail(1)).abs().item() > max(map(abs, feature.value_range)):
        return False
    numbers = parse_most_numbers(cells)
    summands = numbers.iloc[:-1].dropna()
    is_sum = np.isclose(numbers.iloc[-1], summands.sum(), rtol=SUM_TOLERANCE)
    return bool(is_sum and np.count_nonzero(summands) >= MIN_SUMMED_VALUES)


def find_label_only_rows(
    cells: pd.DataFrame, X: pd.DataFrame, features: Iterable[FeatureSchema]
) -> pd.Series:
    """Return whether each row has no feature value, and at most one cell, such as an ID or a note.

    If every feature was often missing in the training data, such a row is a valid record.
    """
    rates = [feature.missing_rate for feature in features if feature.missing_rate is not None]
    is_rare = min(rates, default=1) < MAX_EMPTY_RECORD_MISSING_RATE
    return X.isna().all(axis=1) & (cells.count(axis=1) <= 1) & is_rare


def format_row_numbers(row_numbers: pd.Index) -> str:
    """Return the count and the first row numbers, as in ``2 (rows 7, 12)``."""
    listing = ", ".join(map(str, row_numbers[:MAX_LISTED_ROWS]))
    ellipsis = ", ..." * (len(row_numbers) > MAX_LISTED_ROWS)
    return f"{len(row_numbers):,} (row{'s' * (len(row_numbers) > 1)} {listing}{ellipsis})"
