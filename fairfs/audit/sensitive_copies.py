"""Detect the columns that recode a sensitive column, such as a 0/1 copy or an age bin."""

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from fairfs._utils.diagnostics import Diagnostic, Parameter, Severity
from fairfs.audit.feature_checks import MAX_NUMERIC_CODES

SAMPLE_SIZE = 20_000
MIN_BASELINE_ERRORS = 10  # of the most frequent value; with fewer, a match may be a coincidence
MAX_ERROR_RATIO = 0.02  # to the baseline's errors, so that a few mistyped cells do not hide a copy


def find_sensitive_copies(
    features: pd.DataFrame,
    groups: pd.DataFrame,
    binned_columns: pd.DataFrame,
    diagnostics: list[Diagnostic],
) -> list[str]:
    """Return the names of the features that are a function of one sensitive column.

    Such a feature contains no other information. A proxy, which also varies within groups, is not
    a copy.

    Parameters
    ----------
    features : DataFrame
        The columns to check.
    groups : DataFrame
        The group of each row, for each sensitive column. It is missing if the value is missing.
    binned_columns : DataFrame
        The numbers of the sensitive columns that were binned.
    diagnostics : list of Diagnostic
        A message is appended to this list for each copy.

    Returns
    -------
    list of str
        The names of the copies.
    """
    rows = np.random.default_rng(0).permutation(len(features))[:SAMPLE_SIZE]
    groups = groups.iloc[rows].astype("category")
    binned_columns = binned_columns.iloc[rows]
    copies = []
    for name in features:
        column = features[name].iloc[rows]
        if column.nunique() == 1:
            column = column.notna()  # a checkbox
        sources = [key for key in groups if _is_determined_by_groups(column, groups[key])]
        sources += [key for key in binned_columns if _is_ordered_by(column, binned_columns[key])]
        if sources:
            copies.append(name)
            diagnostics.append(
                Diagnostic(
                    "sensitive_copy",
                    f"Column {name!r} was excluded because it recodes the sensitive column "
                    f"{sources[0]!r}.",
                    t"Pass {Parameter('keep', [name])} to use it as a feature.",
                    severity=Severity.INFO,
                )
            )
    return copies


def _is_determined_by_groups(column: pd.Series, groups: pd.Series) -> bool:
    """Return whether each group's most frequent value predicts nearly all of `column`."""
    is_present = (column.notna() & groups.notna()).to_numpy()
    codes, values = pd.factorize(column[is_present])
    counts = np.zeros((len(groups.cat.categories), len(values)), dtype=int)
    np.add.at(counts, (groups.cat.codes[is_present], codes), 1)
    baseline_errors = len(codes) - counts.sum(axis=0).max(initial=0)
    errors = len(codes) - counts.max(axis=1, initial=0).sum()
    return baseline_errors >= MIN_BASELINE_ERRORS and errors <= MAX_ERROR_RATIO * baseline_errors


def _is_ordered_by(column: pd.Series, numbers: pd.Series) -> bool:
    """Return whether `column` is a monotonic function of `numbers`, or names intervals of them."""
    is_present = (column.notna() & numbers.notna()).to_numpy()
    values = column[is_present].iloc[np.argsort(numbers[is_present].to_numpy(), kind="stable")]
    codes, distinct_values = pd.factorize(values)
    if len(codes) - np.bincount(codes).max(initial=0) < MIN_BASELINE_ERRORS:
        return False
    if len(distinct_values) <= MAX_NUMERIC_CODES:
        return bool((np.diff(codes) >= 0).all())  # the codes are in order of first occurrence
    is_monotonic = values.is_monotonic_increasing or values.is_monotonic_decreasing
    return is_numeric_dtype(values) and is_monotonic
