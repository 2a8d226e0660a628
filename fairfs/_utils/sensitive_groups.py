"""Encode ``sensitive_features`` as groups, and exclude the groups that are too small to compare.

A *group* is one combination of values of the sensitive columns. Statistics are computed once per
group, and the statistics of a column's category are the sums over the groups that have it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from fairfs._utils.label_encoding import EncodedColumn, encode_column, get_shape
from fairfs._utils.limits import MAX_NUMERIC_SENSITIVE_VALUES, MAX_SENSITIVE_GROUPS
from fairfs._utils.parameter_validation import validate_choice
from fairfs._utils.types import SensitiveFeatures
from fairfs._utils.warning_filters import warn_caller
from fairfs.exceptions import SmallGroupWarning

NOT_COMPARED = "(not compared)"  # this category counts for the score, but not for the unfairness
MIN_GROUP_SIZE = 30
SUFFICIENT_GROUP_SIZE = 100
MAX_GROUPS_IN_WARNING = 10


@dataclass(frozen=True, eq=False)
class SensitiveGroups:
    """Each sample's group, and each group's category in every sensitive column."""

    group_indices: np.ndarray  # [sample]
    columns: list[EncodedColumn]  # codes [group]; -1 if the group is not compared in that column
    combine: str
    excluded: list = field(default_factory=list)  # the small groups, as in `excluded_groups_`
    names: list[str] = field(default_factory=list)  # of the user's columns, if there are several
    # With combine="intersect", the user's columns. Their unfairness is reported, but not compared.
    marginal_columns: list[EncodedColumn] = field(default_factory=list)

    @property
    def all_columns(self) -> list[EncodedColumn]:
        """The compared columns and the marginal ones. The last entries correspond to `names`."""
        return self.columns + self.marginal_columns

    @property
    def n_groups(self) -> int:
        return len(self.columns[0].codes)

    def sum_by_category(
        self, statistics: np.ndarray, columns: list[EncodedColumn] | None = None
    ) -> list[np.ndarray]:
        """Sum an array [group, ...] into one array [category, ...] for each column."""
        columns = columns or self.columns
        if len(columns) == 1 and len(columns[0].categories) == self.n_groups:
            return [statistics]
        return [
            np.array([statistics[codes == code].sum(axis=0) for code in range(len(categories))])
            for codes, categories in columns
        ]

    def combine_columns(self, unfairness: Sequence[Any] | np.ndarray) -> np.ndarray:
        """Reduce the unfairness of each column to one value, as the parameter `combine` says."""
        if len(self.columns) == 1:
            return unfairness[0]
        if self.combine == "average":
            return np.mean(unfairness, axis=0)
        return np.max(unfairness, axis=0)


def make_sensitive_groups(
    sensitive_features: SensitiveFeatures | None, combine: str
) -> SensitiveGroups:
    """Validate and encode the parameters ``sensitive_features`` and ``combine``."""
    validate_choice("combine", combine, ("worst", "average", "intersect"))
    encoded_columns = _encode_sensitive_columns(sensitive_features)
    first_column, *other_columns = encoded_columns
    group_indices = first_column.codes
    if other_columns:
        for codes, categories in other_columns:
            group_indices, _ = pd.factorize(group_indices * len(categories) + codes, sort=True)
        _, first_samples = np.unique(group_indices, return_index=True)
        columns = [column._replace(codes=column.codes[first_samples]) for column in encoded_columns]
    else:
        columns = [first_column._replace(codes=np.arange(len(first_column.categories)))]
    columns = [_drop_not_compared(column) for column in columns]
    groups = SensitiveGroups(group_indices, columns, combine)
    if other_columns:
        groups = replace(groups, names=list(map(str, pd.DataFrame(sensitive_features))))
    if other_columns and combine == "intersect":
        groups = replace(groups, columns=[_make_intersection(columns)], marginal_columns=columns)
    if groups.n_groups > MAX_SENSITIVE_GROUPS:
        raise ValueError(
            f"sensitive_features makes {groups.n_groups} groups; "
            f"the limit is {MAX_SENSITIVE_GROUPS}."
        )
    return groups


def _encode_sensitive_columns(sensitive_features: SensitiveFeatures | None) -> list[EncodedColumn]:
    if sensitive_features is None:
        raise ValueError(
            "sensitive_features is required: the protected attribute of each row. In a Pipeline, "
            "pass it as <step name>__sensitive_features, or enable scikit-learn's metadata routing."
        )
    if len(get_shape(sensitive_features)) == 1:
        return [_encode_sensitive_column("sensitive_features", sensitive_features)]
    frame = pd.DataFrame(sensitive_features)
    if frame.columns.empty:
        raise ValueError("sensitive_features has no columns.")
    return [
        _encode_sensitive_column(f"sensitive_features[{name!r}]", column)
        for name, column in frame.items()
    ]


def _encode_sensitive_column(name: str, values: SensitiveFeatures) -> EncodedColumn:
    column = encode_column(name, values)
    n_categories = len(column.categories)
    n_samples = len(column.codes)
    is_categorical = isinstance(getattr(values, "dtype", None), pd.CategoricalDtype)
    is_numeric = column.categories.dtype.kind in "iufmM" and not is_categorical
    if is_numeric and (
        n_categories > MAX_NUMERIC_SENSITIVE_VALUES or n_categories == n_samples > 4
    ):
        raise ValueError(
            f"{name} has {n_categories} distinct values, so it looks like a quantity rather than "
            "groups. Bin it first, for example with pandas.qcut; if the numbers are codes, pass "
            'them .astype("category").'
        )
    if n_categories > max(MAX_NUMERIC_SENSITIVE_VALUES, n_samples / 2):
        raise ValueError(
            f"{name} has {n_categories} distinct values in {n_samples} rows: "
            "it identifies rows, not groups."
        )
    if n_categories < 2:
        raise ValueError(
            f"{name} has only one group, {column.categories.tolist()[0]!r}. "
            "Unfairness compares at least two groups."
        )
    return column


def _drop_not_compared(column: EncodedColumn) -> EncodedColumn:
    if column.categories.dtype.kind not in "OU" or NOT_COMPARED not in column.categories:
        return column
    return _select_categories(column, column.categories != NOT_COMPARED)


def _select_categories(column: EncodedColumn, is_selected: np.ndarray) -> EncodedColumn:
    """Renumber the selected categories, and give all others the code -1."""
    new_codes = np.append(np.where(is_selected, np.cumsum(is_selected) - 1, -1), -1)
    return EncodedColumn(new_codes[column.codes], column.categories[is_selected])


def _make_intersection(columns: list[EncodedColumn]) -> EncodedColumn:
    """Return one column whose categories are the groups."""
    is_compared = np.all([codes >= 0 for codes, _ in columns], axis=0)
    combinations = zip(*(categories[codes].tolist() for codes, categories in columns), strict=True)
    names = np.where(is_compared, [repr(values) for values in combinations], NOT_COMPARED)
    return _drop_not_compared(EncodedColumn(np.arange(len(names)), names))


def find_large_groups(sizes: np.ndarray) -> np.ndarray:
    """Return a mask of the groups that have enough entities to estimate a rate.

    A group needs `SUFFICIENT_GROUP_SIZE` entities, or else both `MIN_GROUP_SIZE` and a tenth of the
    size of the second largest group. The two largest groups always qualify.
    """
    if len(sizes) <= 2:
        return np.ones(len(sizes), bool)
    two_largest = np.argsort(-sizes, kind="stable")[:2]
    required_size = np.clip(sizes[two_largest[-1]] / 10, MIN_GROUP_SIZE, SUFFICIENT_GROUP_SIZE)
    is_large = sizes >= required_size
    is_large[two_largest] = True
    return is_large


def exclude_small_groups(
    groups: SensitiveGroups,
    sensitive_features: SensitiveFeatures,
    entity_ids: np.ndarray | None,
    sample_weight: np.ndarray,
) -> SensitiveGroups:
    """Return `groups` without the small groups in its comparisons, and warn if there are any."""
    has_weight = sample_weight > 0
    columns = []
    excluded = []
    for column_index, column in enumerate(groups.all_columns):
        sample_codes = column.codes[groups.group_indices]
        bins = sample_codes[has_weight] + 1  # bin 0 is for the samples that are not compared
        n_bins = len(column.categories) + 1
        if entity_ids is not None:
            bins = np.unique(entity_ids[has_weight] * n_bins + bins) % n_bins
        is_large = find_large_groups(np.bincount(bins, minlength=n_bins)[1:])
        columns.append(_select_categories(column, is_large))
        if column_index >= len(groups.columns):
            continue
        for code in np.flatnonzero(~is_large):
            sample = pd.DataFrame(sensitive_features).iloc[[np.argmax(sample_codes == code)]]
            excluded.append(_get_group_label(sample, column_index, groups.combine))
    if excluded:
        _warn_excluded(excluded)
    n_compared = len(groups.columns)
    return replace(
        groups,
        columns=columns[:n_compared],
        marginal_columns=columns[n_compared:],
        excluded=excluded,
    )


def _get_group_label(sample: pd.DataFrame, column_index: int, combine: str) -> object:
    """Return a sample's group: its value, a (column, value) pair, or a tuple for "intersect"."""
    (values,) = sample.itertuples(index=False, name=None)
    if len(values) == 1:
        return values[0]
    if combine == "intersect":
        return values
    return sample.columns.tolist()[column_index], values[column_index]


def _warn_excluded(excluded: list) -> None:
    names = ", ".join(map(repr, excluded[:MAX_GROUPS_IN_WARNING]))
    if len(excluded) > MAX_GROUPS_IN_WARNING:
        names += f" and {len(excluded) - MAX_GROUPS_IN_WARNING} more"
    warn_caller(
        "These groups of sensitive_features are too small to estimate a rate, so they count for "
        f"the score but not for the unfairness: {names}. Merge them with other groups, or set "
        'small_groups="include".',
        SmallGroupWarning,
    )
