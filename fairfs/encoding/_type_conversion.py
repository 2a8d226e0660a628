"""Convert a column to another type where that is unambiguous, and otherwise raise an error."""

import re
from collections.abc import Hashable
from decimal import Decimal

import numpy as np
import pandas as pd

from fairfs._utils.categories import clean_text, factorize_categories, normalize_category
from fairfs._utils.diagnostics import InputError
from fairfs._utils.limits import MAX_CATEGORIES
from fairfs._utils.numeric_columns import convert_to_floats, infer_column_type
from fairfs._utils.warning_filters import warn_caller
from fairfs.exceptions import FairfsWarning

# The keys are results of `normalize_category`.
BOOLEAN_VALUES: dict[str | Decimal, bool] = {
    **dict.fromkeys([Decimal(1), "true", "yes", "y"], True),
    **dict.fromkeys([Decimal(0), "false", "no", "n"], False),
}
EPOCH_UNITS_PER_DAY = {"s": 86_400, "ms": 86_400e3, "us": 86_400e6, "ns": 86_400e9}
EPOCH_MARGIN_DAYS = 20 * 365  # how far outside the training range an epoch timestamp may be
ZERO_PADDED_CODE = re.compile(r"\s*0\d")
MAX_QUOTED_LENGTH = 40


def make_type_error(name: Hashable, expected: str, value: object) -> InputError:
    """Return the error for a `value` that cannot be converted to the type of column `name`."""
    return InputError(
        "type_mismatch",
        f"Column {name!r} contained {expected} in the training data, but now contains "
        f"{str(value)[:MAX_QUOTED_LENGTH]!r}. Convert the column to {expected}.",
    )


def parse_numbers(column: pd.Series, *, allow_booleans: bool = False) -> pd.Series:
    """Parse strings as floats. A blank string is a missing value."""

    def parse_number(string: str | None) -> float:
        if string is None or not string.strip():
            return np.nan
        if allow_booleans and normalize_category(string) in BOOLEAN_VALUES:
            return BOOLEAN_VALUES[normalize_category(string)]
        try:
            return float(clean_text(string))
        except ValueError:
            raise make_type_error(column.name, "numbers", string) from None

    codes, strings = factorize_categories(column)
    numbers = np.array([parse_number(string) for string in strings], np.float64)
    return pd.Series(numbers[codes], column.index, name=column.name)


def parse_booleans(column: pd.Series) -> pd.Series:
    """Convert the keys of `BOOLEAN_VALUES` to booleans, or to floats if any value is missing."""
    codes, strings = factorize_categories(column)
    values = np.full(len(strings), np.nan)
    for code, string in enumerate(strings):
        if string is None or not string.strip():
            continue
        if normalize_category(string) not in BOOLEAN_VALUES:
            raise make_type_error(column.name, "booleans", string)
        values[code] = BOOLEAN_VALUES[normalize_category(string)]
    result = pd.Series(values[codes], column.index, name=column.name)
    return result if result.hasnans else result.astype(bool)


def parse_datetimes(column: pd.Series, training_range: tuple[float, float] | None) -> pd.Series:
    """Convert ISO 8601 strings or epoch timestamps to UTC. `training_range` is in epoch days."""
    if infer_column_type(column) == "numeric":
        numbers = convert_to_floats(column)
        units = _find_epoch_units(np.nanmedian(numbers), training_range)
        if len(units) != 1:
            raise make_type_error(column.name, "dates", column.dropna().iloc[0])
        timestamps = pd.to_datetime(numbers, unit=units[0], errors="coerce")
        result = pd.Series(timestamps, column.index, name=column.name)
        invalid_values = column[result.isna().to_numpy() & ~np.isnan(numbers)]
    else:
        strings = column.astype("str").str.strip().replace("", None)
        timestamps = pd.to_datetime(strings, format="ISO8601", utc=True, errors="coerce")
        result = timestamps.dt.tz_localize(None)
        invalid_values = column[(result.isna() & strings.notna()).to_numpy()]
    if len(invalid_values):
        raise make_type_error(column.name, "dates", invalid_values.iloc[0])
    return result


def _find_epoch_units(timestamp: float, training_range: tuple[float, float] | None) -> list[str]:
    """Return the units in which `timestamp` is near the training range."""
    if training_range is None:
        return []
    first_day = training_range[0] - EPOCH_MARGIN_DAYS
    last_day = training_range[1] + EPOCH_MARGIN_DAYS
    return [
        unit
        for unit, units_per_day in EPOCH_UNITS_PER_DAY.items()
        if first_day <= timestamp / units_per_day <= last_day
    ]


def parse_training_strings(column: pd.Series) -> pd.Series:
    """Return a string column as floats if it is clearly numeric, and any other column unchanged.

    Numeric strings may also be category codes. They are clearly numbers only if most of them are
    unique, because such a column has no use as a categorical feature.
    """
    if isinstance(column.dtype, pd.CategoricalDtype) or infer_column_type(column) != "categorical":
        return column
    try:
        parse_numbers(column.head(1))  # rejects most columns without a pass over all rows
        numbers = parse_numbers(column)
    except InputError:
        return column
    counts = numbers.value_counts()
    if len(counts) <= MAX_CATEGORIES or column.astype("str").str.match(ZERO_PADDED_CODE).any():
        return column
    if (counts == 1).sum() > counts.sum() / 2:
        return numbers
    warn_caller(
        f"Column {column.name!r} contains {len(counts):,} distinct numbers as strings, which are "
        "treated as categories. Convert it with pandas.to_numeric, or with "
        'astype("category") if the values are codes.',
        FairfsWarning,
    )
    return column
