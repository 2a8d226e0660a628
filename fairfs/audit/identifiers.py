"""Choose the column that identifies the rows of a file, and read it unchanged."""

from collections.abc import Collection

import pandas as pd
from pandas.api.types import is_float_dtype

from fairfs._utils.categories import format_category, normalize_text
from fairfs._utils.diagnostics import Diagnostic, InputError, Parameter
from fairfs.audit.feature_checks import (
    ID_TOKENS,
    ExclusionReason,
    find_exclusion_reason,
    has_name_token,
)
from fairfs.audit.non_data_rows import format_row_numbers

MAX_EXACT_INTEGER = 2**53  # of a float


def find_id_columns(unused_columns: pd.DataFrame, entity_column: str | None) -> tuple[str, ...]:
    """Return the training table's identifier columns, in descending order of preference."""
    sort_keys = {}
    for name, column in unused_columns.items():
        has_id_name = name == entity_column or has_name_token(column, ID_TOKENS)
        if has_id_name or find_exclusion_reason(column.dropna()) is ExclusionReason.IDENTIFIER:
            is_unnamed = has_name_token(column, {"unnamed"})
            sort_keys[name] = (is_unnamed, not column.is_unique, not has_id_name)
    return tuple(sorted(sort_keys, key=sort_keys.__getitem__))


def choose_id_column(
    table: pd.DataFrame, training_id_columns: Collection[str], used_columns: Collection[str]
) -> str | None:
    """Return an identifier column of the training table, or an unused column named like one."""
    names = {_make_name_key(name): name for name in table}
    for key in map(_make_name_key, training_id_columns):
        if key in names:
            return names[key]
    used_keys = set(map(_make_name_key, used_columns))
    for key, name in names.items():
        if key not in used_keys and has_name_token(table[name], ID_TOKENS - {"unnamed"}):
            return name
    return None


def _make_name_key(name: str) -> str:
    """Return a key for which ``Applicant ID`` equals ``applicant_id``."""
    return "".join(filter(str.isalnum, normalize_text(name)))


def read_ids(column: pd.Series, diagnostics: list[Diagnostic]) -> pd.Series:
    """Return the cells as strings, and warn if they do not identify each row."""
    if is_float_dtype(column.infer_objects()) and column.abs().max() >= MAX_EXACT_INTEGER:
        raise InputError(
            "rounded_ids",
            t"Column {column.name!r} has floating-point IDs, whose last digits may be rounded. "
            t"Store them as strings, or pass another column as {Parameter('id')}.",
        )
    ids = column.astype(object).map(format_category, na_action="ignore").fillna("").astype(object)
    is_blank = ids.str.strip() == ""
    for problem, is_affected in [("blank", is_blank), ("repeated", ids.duplicated() & ~is_blank)]:
        if is_affected.any():
            message = (
                f"Rows whose {column.name!r} is {problem}, so that a join on that column is "
                f"ambiguous: {format_row_numbers(ids.index[is_affected])}."
            )
            diagnostics.append(Diagnostic(f"{problem}_ids", message))
    return ids
