"""Validate the size and the container type of ``X``, and look up its columns."""

from collections.abc import Iterable

import pandas as pd
from scipy.sparse import issparse
from sklearn.utils import check_array

from fairfs._utils.limits import MAX_FEATURES, MAX_TABLE_CELLS
from fairfs._utils.parameter_validation import is_integer
from fairfs._utils.suggestions import find_closest_name
from fairfs._utils.types import ColumnKey, Table, TableLike


def validate_table(X: TableLike) -> Table:
    """Return `X` as a DataFrame if it has column labels or strings, or else as a numeric array."""
    shape = getattr(X, "shape", ())
    if len(shape) == 2:
        _check_size(*shape)
    if isinstance(X, pd.DataFrame):
        return _validate_frame(X)
    if hasattr(X, "to_pandas"):
        return validate_table(X.to_pandas())
    array = check_array(_convert_to_dense(X), dtype=None, ensure_all_finite=False, input_name="X")
    if array.dtype.kind in "biuf":
        return array
    # If a list contains any string, NumPy converts its numbers to strings too.
    return pd.DataFrame(X if isinstance(X, list) else array).infer_objects()


def convert_to_frame(X: TableLike) -> pd.DataFrame:
    """Return `X` as a DataFrame, without checking its size."""
    if isinstance(X, pd.DataFrame):
        return X
    if hasattr(X, "to_pandas"):
        return X.to_pandas()
    return pd.DataFrame(_convert_to_dense(X))


def _convert_to_dense(X: TableLike) -> TableLike:
    return X.toarray() if issparse(X) and hasattr(X, "toarray") else X


def _check_size(n_rows: int, n_columns: int) -> None:
    if n_rows * n_columns > MAX_TABLE_CELLS or n_columns > MAX_FEATURES:
        raise ValueError(
            f"X has {n_rows:,} rows and {n_columns:,} columns; the limits are {MAX_FEATURES:,} "
            f"columns and {MAX_TABLE_CELLS:,} cells. Subsample the rows, or drop columns."
        )


def _validate_frame(X: pd.DataFrame) -> pd.DataFrame:
    if X.empty:
        raise ValueError(f"X is empty: it has {len(X)} rows and {len(X.columns)} columns.")
    if not X.columns.is_unique:
        duplicates = list(X.columns[X.columns.duplicated()])
        raise ValueError(f"X has repeated column names: {duplicates}. Rename them.")
    return X


def get_feature_names(table: Table, *, is_indexed: bool) -> list[str]:
    """Return the column labels if they are strings, or else x0, x1, ... as scikit-learn does.

    `is_indexed` means that a parameter refers to columns. An integer label must then equal its
    column's index, because the parameter's value would otherwise be ambiguous.
    """
    indices = list(range(table.shape[1]))
    labels = table.columns.tolist() if isinstance(table, pd.DataFrame) else indices
    string_labels = [label for label in labels if isinstance(label, str)]
    if len(string_labels) == len(labels):
        return string_labels
    if string_labels or (is_indexed and labels != indices):
        raise ValueError(
            "X has non-string column labels, which could be taken for positions. "
            "Set X.columns = X.columns.astype(str)."
        )
    return [f"x{index}" for index in indices]


def get_column_indices(
    parameter: str, columns: ColumnKey | Iterable[ColumnKey], names: list[str]
) -> list[int]:
    """Apply `get_column_index` to one column or to several."""
    keys = columns if isinstance(columns, Iterable) and not isinstance(columns, str) else [columns]
    return [get_column_index(parameter, key, names) for key in keys]


def get_column_index(parameter: str, column: ColumnKey, names: list[str]) -> int:
    """Return the index of the column that `parameter` specifies by name or by index."""
    if is_integer(column) and 0 <= column < len(names):
        return int(column)
    if isinstance(column, str) and column in names:
        return names.index(column)
    closest_name = find_closest_name(column, names)
    hint = f" Did you mean {closest_name!r}?" if closest_name else ""
    raise ValueError(
        f"{parameter} has {column!r}, which is not among the {len(names)} columns of X.{hint}"
    )


def has_feature_names(table: TableLike) -> bool:
    """Return whether `table` has string column labels."""
    return any(isinstance(label, str) for label in getattr(table, "columns", []))


def select_named_columns(frame: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """Return the columns `names` that a fitted model requires, or raise if any is absent."""
    for name in names:
        if name not in frame:
            closest_name = find_closest_name(name, map(str, frame.columns.difference(names)))
            hint = f" Did you mean {closest_name!r}?" if closest_name else ""
            raise ValueError(f"X lacks the column {name!r}. The model requires {names}.{hint}")
    return frame[names]
