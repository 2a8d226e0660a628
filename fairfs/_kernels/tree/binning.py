"""Replace each training value by the index of its bin.

Invariants:

- Every distinct value of a column has a separate bin, so binning loses no information. The bins
  are in ascending order of value.
- Values are float32, as in scikit-learn's trees.
- Every training row has an integer weight of at least 1.
- The result is computed once for each fold, and is never modified.
"""

from typing import NamedTuple

import numpy as np

from fairfs._kernels.base import FoldData
from fairfs._kernels.jit import njit_inline, njit_no_refcount, uint64
from fairfs._kernels.tree.bit_packing import PACKED_BITS, PackingLayout, pack_row_counts
from fairfs._kernels.tree.weights import IntegerWeights

NOT_IN_BITSET = -1


class BinnedFold(NamedTuple):
    """The binned training rows and the test rows of one fold."""

    bins: np.ndarray  # [column, row]: the bin index of each training value
    bin_values: np.ndarray  # float32 [column, bin]
    n_bins: np.ndarray  # [column]
    feature_threshold: np.float32  # there is no split between values within this difference
    has_close_values: np.ndarray  # [column]: whether two of its bins are within that difference
    bitsets: np.ndarray  # [row]: the bin indices of the first 63 binary columns, one bit for each
    bit_index: np.ndarray  # [column]: its bit in `bitsets`, or NOT_IN_BITSET
    row_counts: np.ndarray  # [plane, row]: the packed counts of each single row
    layout: PackingLayout  # of all packed counts
    n_classes: int
    test_columns: np.ndarray  # float32 [column, test row]


def bin_fold(fold: FoldData, weights: IntegerWeights, feature_threshold: np.float32) -> BinnedFold:
    """Bin the training rows of `fold` whose weight is positive."""
    has_weight = weights.values > 0
    train_columns = fold.columns.take(fold.train[has_weight], axis=1).astype(np.float32)
    bin_values = np.sort(train_columns)
    n_bins = np.empty(len(train_columns), np.int64)
    has_close_values = np.zeros(len(train_columns), bool)
    _remove_duplicates(bin_values, feature_threshold, n_bins, has_close_values)
    bins = np.zeros(train_columns.shape, np.uint32)
    _map_to_bins(train_columns, bin_values, n_bins, bins)

    binary_columns = np.flatnonzero(n_bins == 2)[:PACKED_BITS]
    bit_index = np.full(len(train_columns), NOT_IN_BITSET)
    bit_index[binary_columns] = np.arange(len(binary_columns))
    bitsets = _pack_binary_columns(bins, binary_columns)
    row_counts = pack_row_counts(weights.layout, fold.y[has_weight], weights.values[has_weight])
    # The row order does not affect a tree. In this order, the rows of a node share more cache
    # lines. Ablation: +9% on Adult.
    row_order = np.argsort(bitsets, kind="stable")
    return BinnedFold(
        bins=bins.take(row_order, axis=1),
        bin_values=bin_values,
        n_bins=n_bins,
        feature_threshold=feature_threshold,
        has_close_values=has_close_values,
        bitsets=bitsets[row_order],
        bit_index=bit_index,
        row_counts=row_counts.take(row_order, axis=1),
        layout=weights.layout,
        n_classes=fold.n_classes,
        test_columns=fold.columns.take(fold.test, axis=1).astype(np.float32),
    )


@njit_inline()
def can_split_bins(data: BinnedFold, column: int, low_bin: int, high_bin: int) -> bool:
    """Return whether scikit-learn treats the values of two bins of `column` as different."""
    return (
        data.bin_values[column, high_bin]
        > data.bin_values[column, low_bin] + data.feature_threshold
    )


@njit_no_refcount()
def _remove_duplicates(
    values: np.ndarray,
    feature_threshold: np.float32,
    n_bins: np.ndarray,
    has_close_values: np.ndarray,
) -> None:
    """Deduplicate each sorted column in place. Write `n_bins`, and update `has_close_values`."""
    n_columns, n_rows = values.shape
    for column in range(n_columns):
        n_distinct = 1
        for i in range(1, n_rows):
            previous = values[column, n_distinct - 1]
            if values[column, i] != previous:
                has_close_values[column] |= values[column, i] <= previous + feature_threshold
                values[column, n_distinct] = values[column, i]
                n_distinct += 1
        n_bins[column] = n_distinct


@njit_no_refcount()
def _map_to_bins(
    columns: np.ndarray, bin_values: np.ndarray, n_bins: np.ndarray, bins: np.ndarray
) -> None:
    """Add each value's bin index to `bins`, by a binary search that advances all rows together."""
    n_columns, n_rows = columns.shape
    for column in range(n_columns):
        n_candidates = n_bins[column]
        while n_candidates > 1:
            half = n_candidates // 2
            for row in range(n_rows):
                middle = bin_values[column, uint64(bins[column, row] + half)]
                bins[column, row] += half * (middle <= columns[column, row])
            n_candidates -= half


def _pack_binary_columns(bins: np.ndarray, binary_columns: np.ndarray) -> np.ndarray:
    shifts = np.arange(len(binary_columns))[:, None]
    return np.bitwise_or.reduce(bins[binary_columns].astype(np.int64) << shifts, axis=0)
