"""The subsets that a search may visit. A subset is an integer bitmask of feature indices."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from fairfs._search.options import SearchOptions
from fairfs._utils.parameter_validation import is_integer, validate_bool, validate_number
from fairfs._utils.tables import get_column_index, get_column_indices
from fairfs._utils.types import ColumnKey, FeatureGroups, SubsetSize


@dataclass(frozen=True, eq=False, kw_only=True)
class SearchSpace:
    """The validated parameters that constrain a search."""

    column_names: list[str]
    feature_of_column: np.ndarray  # the index of each column's feature
    free_bits: tuple[int, ...]  # the bit of each feature that is not fixed
    fixed_subset: int  # the features that every subset has
    sizes: range  # the allowed numbers of features, including the fixed ones
    floating: bool
    tol: float | None
    n_iter_no_change: int

    @property
    def full_subset(self) -> int:
        return self.fixed_subset + sum(self.free_bits)

    def has_allowed_size(self, subset: int) -> bool:
        return subset.bit_count() in self.sizes

    def list_additions(self, subset: int) -> list[int]:
        """Return the subsets that have one more feature."""
        return [subset | bit for bit in self.free_bits if not subset & bit]

    def list_removals(self, subset: int) -> list[int]:
        """Return the subsets that have one free feature less."""
        return [subset ^ bit for bit in self.free_bits if subset & bit]

    def make_masks(
        self, subsets: Sequence[int], feature_of_column: np.ndarray | None = None
    ) -> np.ndarray:
        """Return boolean masks [subset, column], by default of the columns of the user's table."""
        if feature_of_column is None:
            feature_of_column = self.feature_of_column
        n_bytes = max(len(self.column_names) // 8 + 1, 8)
        if n_bytes == 8:  # NumPy converts 64-bit integers much faster than int.to_bytes does
            packed = np.array(subsets, "<u8").tobytes()
        else:
            packed = b"".join([subset.to_bytes(n_bytes, "little") for subset in subsets])
        by_subset = np.frombuffer(packed, np.uint8).reshape(-1, n_bytes)
        bits = np.unpackbits(by_subset, axis=1, bitorder="little").view(bool)
        return bits.take(feature_of_column, axis=1)

    def get_column_names(self, masks: np.ndarray) -> list[tuple[str, ...]]:
        """Return the names of the columns in each mask."""
        names = np.array(self.column_names, dtype=object)
        return [tuple(names[mask]) for mask in masks]

    def get_subset_names(self, subsets: Sequence[int]) -> list[tuple[str, ...]]:
        """Return the names of the columns in each subset."""
        return self.get_column_names(self.make_masks(subsets))

    def encode_subsets(self, subsets: Iterable[Sequence[ColumnKey]]) -> list[int]:
        """Convert the parameter ``subsets``, which has lists of column names or indices."""
        index_of: dict[ColumnKey, int] = {
            name: index for index, name in enumerate(self.column_names)
        }
        bits = [1 << feature for feature in self.feature_of_column.tolist()]
        encoded = []
        for subset in subsets:
            if isinstance(subset, str) or not isinstance(subset, Iterable) or not len(subset):
                raise ValueError(f"subsets must be a list of lists of columns, but has {subset!r}.")
            indices = [
                index_of[key]
                if key in index_of
                else get_column_index("subsets", key, self.column_names)
                for key in subset
            ]
            encoded.append(sum({bits[index] for index in indices}))
        if not encoded:
            raise ValueError("subsets is empty, so there is nothing to evaluate.")
        return encoded


def make_search_space(options: SearchOptions, column_names: list[str]) -> SearchSpace:
    n_iter_no_change = options.n_iter_no_change
    if not is_integer(n_iter_no_change) or n_iter_no_change < 1:
        raise ValueError(
            f"n_iter_no_change is {n_iter_no_change!r}, but must be a positive integer."
        )
    min_tol = -np.inf if options.direction == "backward" else 0
    feature_of_column = _assign_features(options.feature_groups, column_names)
    n_features = int(feature_of_column.max()) + 1
    fixed_columns = [] if options.fixed_features is None else options.fixed_features
    fixed_indices = get_column_indices("fixed_features", fixed_columns, column_names)
    fixed = set(feature_of_column[fixed_indices].tolist())
    return SearchSpace(
        column_names=column_names,
        feature_of_column=feature_of_column,
        free_bits=tuple(1 << feature for feature in range(n_features) if feature not in fixed),
        fixed_subset=sum(1 << feature for feature in fixed),
        sizes=_parse_sizes(options.n_features_to_select, max(len(fixed), 1), n_features),
        floating=validate_bool("floating", options.floating),
        tol=None if options.tol is None else validate_number("tol", options.tol, minimum=min_tol),
        n_iter_no_change=n_iter_no_change,
    )


def _assign_features(feature_groups: FeatureGroups | None, column_names: list[str]) -> np.ndarray:
    """Return each column's feature. Features are numbered in the order of their first columns."""
    first_column = np.arange(len(column_names))
    if feature_groups is None:
        return first_column
    groups = feature_groups.values() if isinstance(feature_groups, Mapping) else feature_groups
    grouped: set[int] = set()
    for group in groups:
        if isinstance(group, str) or is_integer(group) or not len(group):
            raise ValueError(
                f"feature_groups must be a list of lists of columns, but has {group!r}."
            )
        members = get_column_indices("feature_groups", group, column_names)
        if repeated := grouped.intersection(members):
            raise ValueError(
                f"feature_groups has {column_names[min(repeated)]!r} in more than one group."
            )
        grouped.update(members)
        first_column[members] = min(members)
    _, features = np.unique(first_column, return_inverse=True)
    return features


def _parse_sizes(value: SubsetSize, min_size: int, max_size: int) -> range:
    """Return the subset sizes that the parameter ``n_features_to_select`` allows."""
    match value:
        case str() if value == "best":
            return range(min_size, max_size + 1)
        case float() if 0 < value <= 1:
            low = high = max(int(value * max_size), 1)
        case range(step=1):
            low = value.start
            high = value.stop - 1
        case [low, high] if is_integer(low) and is_integer(high):
            pass
        case _:
            low = high = value if is_integer(value) else 0
    if not (0 < low <= high <= max_size and min_size <= high):
        raise ValueError(
            f'n_features_to_select is {value!r}, but must be "best", a fraction, an integer or a '
            f"pair (minimum, maximum), from {min_size} to {max_size}. Fixed features count, and a "
            "feature group counts as one."
        )
    return range(max(low, min_size), high + 1)
