"""Convert numeric, boolean and temporal columns to floats, and impute their missing values."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from fairfs._utils.types import Table

type InferredType = Literal["numeric", "boolean", "datetime", "duration", "categorical"]

MAX_MAGNITUDE = 3e38  # decision trees compute in float32, in which larger values overflow
# The keys are values of dtype.kind, and results of pandas' infer_dtype.
COLUMN_TYPES: dict[str, InferredType] = {
    **dict.fromkeys(["i", "u", "f", "c", "integer", "floating"], "numeric"),
    **dict.fromkeys(["mixed-integer-float", "decimal", "empty"], "numeric"),
    **dict.fromkeys(["b", "boolean"], "boolean"),
    **dict.fromkeys(["M", "date", "datetime", "period"], "datetime"),
    **dict.fromkeys(["m", "timedelta"], "duration"),
}


def infer_column_type(column: pd.Series) -> InferredType:
    """Return the type of `column` from its dtype or, for the object dtype, from its values."""
    if column.dtype.kind in COLUMN_TYPES:
        return COLUMN_TYPES[column.dtype.kind]
    return COLUMN_TYPES.get(infer_dtype(column), "categorical")


def is_numeric_column(column: pd.Series) -> bool:
    """Return whether `column` contains only numbers, booleans, dates or durations."""
    return infer_column_type(column) != "categorical"


def convert_to_floats(column: pd.Series) -> np.ndarray:
    """Return `column` as float64, with NaN for missing values, and dates and durations in days."""
    if column.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: column {column.name!r}.")
    try:
        values = _convert_times_to_days(column).to_numpy(np.float64, na_value=np.nan)
    except ValueError as error:
        raise ValueError(
            f"Column {column.name!r} was numeric during fit, but now contains strings: {error}"
        ) from None
    _check_magnitudes(values[np.newaxis], [column.name])
    return values


def _convert_times_to_days(column: pd.Series) -> pd.Series:
    object_type = infer_dtype(column) if column.dtype.kind == "O" else None
    if object_type == "period":
        column = pd.Series(pd.PeriodIndex(column).to_timestamp())
    if object_type == "timedelta":
        column = pd.to_timedelta(column)
    if column.dtype.kind == "M" or object_type in ("date", "datetime"):
        timestamps = pd.to_datetime(column.astype(object) if object_type else column, utc=True)
        column = timestamps - pd.Timestamp(0, tz="UTC")
    return column / pd.Timedelta(days=1) if column.dtype.kind == "m" else column


def _check_magnitudes(columns: np.ndarray, names: Sequence[object]) -> None:
    magnitudes = np.fmax(np.fmax.reduce(columns, axis=1), -np.fmin.reduce(columns, axis=1))
    invalid_indices = np.flatnonzero(magnitudes > MAX_MAGNITUDE).tolist()
    if invalid_names := [names[index] for index in invalid_indices]:
        raise ValueError(
            f"X has infinite or too large values in the columns {invalid_names}. "
            "Replace them, for example by NaN."
        )


def compute_median(values: np.ndarray) -> float:
    """Return the value to impute: the median of `values`, which exclude NaN, or 0 if empty."""
    if not len(values):
        return 0.0
    ordered = np.sort(values)  # np.median has a large overhead on a small array
    return float(ordered[(len(values) - 1) // 2] + ordered[len(values) // 2]) / 2


def impute_column(column: pd.Series, fill_value: float | None) -> np.ndarray:
    """Return `column` as floats, with `fill_value`, unless it is None, for missing values."""
    values = convert_to_floats(column)
    return values if fill_value is None else np.nan_to_num(values, nan=fill_value)


def get_dtypes(table: Table) -> set[np.dtype]:
    """Return the distinct dtypes of the columns of `table`."""
    return set(table.dtypes.tolist()) if isinstance(table, pd.DataFrame) else {table.dtype}


def extract_numeric_matrix(table: Table) -> np.ndarray | None:
    """Return ``floats[column, sample]``, or None unless `table` is numeric and has no NaN."""
    if not all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in get_dtypes(table)):
        return None
    values = table.to_numpy(np.float64) if isinstance(table, pd.DataFrame) else table
    columns = np.require(values.T, np.float64, ["C", "W"])
    if -MAX_MAGNITUDE <= columns.min() <= columns.max() <= MAX_MAGNITUDE:
        return columns
    _check_magnitudes(columns, getattr(table, "columns", range(len(columns))))
    return None


def check_numeric_range(table: Table) -> None:
    """Raise if `table` contains a number that is complex, infinite or above `MAX_MAGNITUDE`."""
    if extract_numeric_matrix(table) is None:
        for _, column in pd.DataFrame(table).items():
            if is_numeric_column(column):
                convert_to_floats(column)
