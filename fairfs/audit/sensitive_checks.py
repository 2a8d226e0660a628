"""Convert the sensitive columns to groups, and check the number and sizes of the groups."""

from collections.abc import Sequence

import pandas as pd
from pandas.api.types import is_numeric_dtype

from fairfs._io.cell_parsing import convert_to_strings
from fairfs._utils.diagnostics import Diagnostic, InputError, Parameter, Severity
from fairfs._utils.limits import MAX_AUDIT_GROUPS, MAX_NUMERIC_SENSITIVE_VALUES
from fairfs._utils.sensitive_groups import MIN_GROUP_SIZE
from fairfs.audit.column_binning import bin_column
from fairfs.audit.entities import MIN_DISCLOSED_GROUP_SIZE

MISSING_GROUP = "(missing)"


def assign_groups(
    column: pd.Series,
    edges: Sequence[float] | None,
    entity_ids: pd.Series | None,
    diagnostics: list[Diagnostic],
) -> pd.Series:
    """Return the name of each row's group, after binning `column` if there are `edges`.

    A group with fewer than ``MIN_DISCLOSED_GROUP_SIZE`` entities gets a placeholder name.
    """
    if edges:
        column = bin_column(column, edges)
    else:
        _check_group_count(column)
    groups = convert_to_strings(column)
    if entity_ids is None:
        sizes = groups.value_counts()
    else:
        sizes = entity_ids.groupby(groups, sort=False).nunique()
    undisclosed = sizes.index[sizes < MIN_DISCLOSED_GROUP_SIZE]
    placeholders = {group: f"(small group {number})" for number, group in enumerate(undisclosed, 1)}
    groups = groups.mask(groups.isin(undisclosed), groups.map(placeholders))
    if missing_count := groups.isna().sum():
        message = (
            f"Rows without a value in {column.name!r}, which form the group {MISSING_GROUP}: "
            f"{missing_count:,}."
        )
        diagnostics.append(Diagnostic("missing_sensitive_value", message))
    return groups.fillna(MISSING_GROUP)


def _check_group_count(column: pd.Series) -> None:
    name = str(column.name)
    group_count = column.nunique()
    if is_numeric_dtype(column) and group_count > MAX_NUMERIC_SENSITIVE_VALUES:
        cut = Parameter("cut", {name: [float(f"{column.median():g}")]})
        raise InputError(
            "continuous_sensitive_column",
            t"The sensitive column {name!r} has {group_count:,} distinct values, which exceeds the "
            t"limit of {MAX_NUMERIC_SENSITIVE_VALUES} for a numeric column. Bin it, for example "
            t"with {cut}, or pass {Parameter('categorical', [name])} if its values are codes.",
        )
    if group_count > MAX_AUDIT_GROUPS:
        raise InputError(
            "too_many_groups",
            f"The sensitive column {name!r} has {group_count:,} groups, which exceeds the limit "
            f"of {MAX_AUDIT_GROUPS}.",
        )


def exclude_small_groups(
    groups: pd.DataFrame, min_group_size: int, diagnostics: list[Diagnostic]
) -> pd.DataFrame:
    """Drop the rows of groups with fewer than `min_group_size` rows, one column at a time."""
    for name in groups.columns:
        is_excluded = groups[name].map(groups[name].value_counts()) < min_group_size
        if is_excluded.any():
            message = (
                t"Rows excluded because their group in {name!r} is smaller than "
                t"{Parameter('min_group_size')}: {is_excluded.sum():,}."
            )
            diagnostics.append(Diagnostic("excluded_groups", message, severity=Severity.INFO))
        groups = groups[~is_excluded]
    return groups


def check_group_sizes(groups: pd.Series, diagnostics: list[Diagnostic]) -> None:
    """Require two groups, and warn about groups that are too small for a reliable rate."""
    sizes = groups.value_counts()
    if len(sizes) < 2:
        raise InputError(
            "too_few_groups",
            f"The sensitive column {groups.name!r} has fewer than two groups, so unfairness "
            "cannot be measured.",
        )
    small_sizes = sizes[sizes < MIN_GROUP_SIZE]
    if len(small_sizes):
        diagnostics.append(
            Diagnostic(
                "small_groups",
                f"Groups in {groups.name!r} with fewer than {MIN_GROUP_SIZE} rows: "
                f"{len(small_sizes)}, with {small_sizes.sum():,} rows in total. Their rates are "
                "dominated by sampling error.",
                t"Pass {Parameter('min_group_size', MIN_GROUP_SIZE)} to exclude their rows.",
            )
        )
