"""Bin a numeric target or sensitive column."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from fairfs._utils.diagnostics import InputError, Parameter


def bin_column(column: pd.Series, edges: Sequence[float]) -> pd.Series:
    """Replace each number by the name of its bin. An edge belongs to the bin above it."""
    if not is_numeric_dtype(column):
        raise InputError(
            "binned_column_not_numeric",
            t"{Parameter('cut')} requires a numeric column, but {column.name!r} contains strings.",
        )
    bounds = [-np.inf, *sorted(set(edges)), np.inf]
    return pd.cut(column, bounds, right=False, labels=make_bin_names(edges)).astype(object)


def make_bin_names(edges: Sequence[float]) -> list[str]:
    """Return the names of the bins that `edges` define, in ascending order."""
    edges = sorted(set(edges))
    inner_names = [f"{low:g} to under {high:g}" for low, high in pairwise(edges)]
    return [f"under {edges[0]:g}", *inner_names, f"{edges[-1]:g} and over"]
