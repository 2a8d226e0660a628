"""Prevent spreadsheet programs from evaluating the cells of a CSV file as formulas."""

import re
from collections.abc import Callable

import pandas as pd
from pandas.api.types import is_numeric_dtype

# A signed number and a lone sign are not formulas. A string that looks escaped is escaped again, so
# that `unescape_formulas` is an exact inverse.
FORMULA_PREFIX = re.compile(r"'*\s*([=@]|[+-](?![\d.]+(e[+-]?\d+)?\Z).)", re.DOTALL)


def escape_formulas(table: pd.DataFrame) -> pd.DataFrame:
    """Return a copy of `table` in which an apostrophe precedes each string that starts a formula.

    Parameters
    ----------
    table : DataFrame
        The table to write. Its cells, column labels and index labels are escaped.

    Returns
    -------
    DataFrame
        The escaped table. Numbers are unchanged.
    """
    return _map_formulas(table, lambda string: f"'{string}")


def unescape_formulas(table: pd.DataFrame) -> pd.DataFrame:
    """Return the table for which `escape_formulas` returned `table`."""
    return _map_formulas(table, lambda string: string.removeprefix("'"))


def is_formula(value: object) -> bool:
    """Return whether `escape_formulas` changes `value`."""
    return isinstance(value, str) and bool(FORMULA_PREFIX.match(value))


def _map_formulas(table: pd.DataFrame, function: Callable[[str], str]) -> pd.DataFrame:
    def map_value(value: str) -> str:
        return function(value) if is_formula(value) else value

    result = table.copy()
    for index, (_, column) in enumerate(table.items()):
        if not is_numeric_dtype(column) and any(map(is_formula, column)):
            result.isetitem(index, column.map(map_value))
    return result.rename(index=map_value, columns=map_value)
