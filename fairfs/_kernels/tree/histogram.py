"""Build the histograms of the root by counting, and those of the children by subtraction.

A node has a sparse cumulative histogram for each column that is not constant in the node. The
histogram has one *entry* for each non-empty bin. An entry is a packed integer (see `bit_packing`)
with the bin index and the counts of all rows up to and including that bin. An entry therefore
describes the left child of the split after its bin, and the last entry contains the counts of the
node. For example, take these six rows:

    row      0  1  2  3  4  5
    value   10 10 20 30 30 40
    bin      0  0  1  2  2  3
    class    0  1  0  1  1  0

If a split on another column assigns rows 1 and 3 to one child, only those two rows are counted. The
entries of the larger child are the parent's minus the smaller child's. Each entry is shown as
(total weight, weight of class 1):

    bin         0       1       2       3
    parent    (2, 1)  (3, 1)  (5, 3)  (6, 3)
    smaller   (1, 1)          (2, 2)
    larger    (1, 0)  (2, 0)  (3, 1)  (4, 1)

The smaller child has no row in bin 1 or bin 3, so it has no entry for them. A test checks this
example against the implementation.

Invariants:

- Within a histogram, the bin indices and the total weights increase strictly. scikit-learn treats
  the first and the last value as different, so a histogram has at least two entries.
- A column without a histogram is constant in the node, or is used by none of the node's trees.
- The histograms of a node are contiguous in its range of entries, and the ranges of the nodes are
  contiguous in stack order.
- All planes have the same histogram ranges, because a lowest field is 0 only for an empty bin.
- The bins of a child are a subset of its parent's bins. A child can therefore overwrite its parent
  in place: the write index never exceeds the read index.
"""

import numpy as np

from fairfs._kernels.jit import int64, njit_inline, njit_no_refcount, uint64
from fairfs._kernels.tree.binning import NOT_IN_BITSET, BinnedFold, can_split_bins
from fairfs._kernels.tree.bit_packing import clear_bin, get_bin, get_lowest_field, set_bin
from fairfs._kernels.tree.workspace import LEFT, PARENT, RIGHT, STACK_BOTTOM, TreeStates, Workspace


@njit_inline()
def _append_histogram(
    work: Workspace, node: np.record, column: int, end: int, is_nonconstant: bool
) -> None:
    """Add the new entries up to `end` to `node` as a histogram, unless `column` is constant."""
    start = node.entries_end
    histogram = work.histograms[node.histograms_end]
    histogram.column = column
    histogram.start = start
    histogram.end = end
    node.histograms_end += uint64(is_nonconstant)
    node.entries_end = start + (end - start) * uint64(is_nonconstant)


@njit_no_refcount()
def build_root_histograms(data: BinnedFold, work: Workspace) -> None:
    """Write the counts of the root, and its histograms for the columns in ``work.is_required``."""
    n_planes, n_rows = data.row_counts.shape
    root = work.nodes[STACK_BOTTOM]
    root.histograms_start = 0
    root.histograms_end = 0
    root.entries_start = 0
    root.entries_end = 0
    for plane in range(n_planes):
        total = 0
        for row in range(n_rows):
            total += data.row_counts[plane, row]
        work.node_counts[plane, STACK_BOTTOM] = total
    for column in range(uint64(len(work.is_required))):
        if not work.is_required[column]:
            continue
        work.is_required[column] = False
        n_bins = uint64(data.n_bins[column])
        for plane in range(n_planes):
            for row in range(n_rows):
                work.bin_counts[data.bins[column, row]] += data.row_counts[plane, row]
            cumulative = 0
            for bin_index in range(n_bins):
                cumulative += work.bin_counts[bin_index]
                work.bin_counts[bin_index] = 0
                entry = set_bin(cumulative, int64(bin_index), data.layout)
                work.entries[plane, root.entries_end + bin_index] = entry
        is_nonconstant = can_split_bins(data, column, uint64(0), n_bins - uint64(1))
        _append_histogram(
            work, root, column, end=root.entries_end + n_bins, is_nonconstant=is_nonconstant
        )


@njit_inline()
def list_required_histograms(states: TreeStates, work: Workspace) -> int:
    """Copy the histograms that the trees of PARENT use to `required_histograms`, and count them.

    A group of trees often uses only a few of the node's columns. Ablation: +10 to 200%.
    """
    parent = work.nodes[PARENT]
    for i in range(parent.trees_start, parent.trees_end):
        tree = work.tree_indices[i]
        n_constant = states.n_constant[parent.depth + uint64(1), tree]
        for position in range(uint64(n_constant), uint64(states.trees[tree].n_columns)):
            work.is_required[states.column_order[tree, position]] = True
    n_required = uint64(0)
    for i in range(parent.histograms_start, parent.histograms_end):
        column = work.histograms[i].column
        work.required_histograms[n_required] = work.histograms[i]
        n_required += uint64(work.is_required[column])
        work.is_required[column] = False
    return n_required


@njit_inline()
def build_child_histograms(data: BinnedFold, work: Workspace, n_required: int) -> None:
    """Write the histograms of LEFT and RIGHT, at their `histograms_start` and `entries_start`."""
    left = work.nodes[LEFT]
    right = work.nodes[RIGHT]
    is_left_smaller = left.train_end - left.train_start <= right.train_end - right.train_start
    small_slot = LEFT if is_left_smaller else RIGHT
    small = work.nodes[small_slot]
    large = work.nodes[RIGHT if is_left_smaller else LEFT]
    small_rows = work.train_indices[small.train_start : small.train_end]
    n_small = uint64(len(small_rows))

    for plane in range(uint64(len(work.entries))):
        small.histograms_end = small.histograms_start
        small.entries_end = small.entries_start
        large.histograms_end = large.histograms_start
        large.entries_end = large.entries_start
        for i in range(n_small):
            work.small_row_counts[i] = data.row_counts[plane, small_rows[i]]
            work.small_bitsets[i] = data.bitsets[small_rows[i]]
        for histogram_index in range(n_required):
            histogram = work.required_histograms[histogram_index]
            column = histogram.column
            bit = data.bit_index[column]
            if bit == NOT_IN_BITSET:
                for i in range(n_small):
                    work.bin_counts[data.bins[column, small_rows[i]]] += work.small_row_counts[i]
            else:
                # A masked sum is vectorized. Ablation: +10% for one-hot columns.
                bin1_counts = 0
                for i in range(n_small):
                    mask = -((work.small_bitsets[i] >> bit) & 1)  # All ones if the bit is set.
                    bin1_counts += work.small_row_counts[i] & mask
                work.bin_counts[0] = work.node_counts[plane, small_slot] - bin1_counts
                work.bin_counts[1] = bin1_counts
            _split_histogram(data, work, plane, histogram, small=small, large=large)


@njit_inline()
def _split_histogram(
    data: BinnedFold,
    work: Workspace,
    plane: int,
    histogram: np.record,
    small: np.record,
    large: np.record,
) -> None:
    """Split the parent's `histogram` between the children. `bin_counts` describes `small`."""
    entries = work.entries[plane]
    layout = data.layout
    column = histogram.column
    small_start = small.entries_end
    large_start = large.entries_end
    small_end = small_start
    large_end = large_start
    small_cumulative = 0
    large_lowest_field = 0
    for i in range(histogram.start, histogram.end):
        entry = entries[i]
        bin_index = get_bin(entry, layout)
        small_counts = work.bin_counts[bin_index]
        work.bin_counts[bin_index] = 0
        small_cumulative += small_counts
        large_entry = entry - small_cumulative
        # Both entries are written, and a child's index advances only if the bin is not empty. This
        # avoids branch mispredictions. Ablation: +5 to 23%.
        entries[small_end] = entry - clear_bin(entry, layout) + small_cumulative
        entries[large_end] = large_entry
        small_end += uint64(small_counts != 0)
        large_end += uint64(get_lowest_field(large_entry, layout) != large_lowest_field)
        large_lowest_field = get_lowest_field(large_entry, layout)

    is_small_nonconstant = small_end - small_start > uint64(1)
    is_large_nonconstant = large_end - large_start > uint64(1)
    if data.has_close_values[column]:
        is_small_nonconstant = can_split_entries(
            data, column, entries[small_start], entries[small_end - uint64(1)]
        )
        is_large_nonconstant = can_split_entries(
            data, column, entries[large_start], entries[large_end - uint64(1)]
        )
    _append_histogram(work, small, column, end=small_end, is_nonconstant=is_small_nonconstant)
    _append_histogram(work, large, column, end=large_end, is_nonconstant=is_large_nonconstant)


@njit_inline()
def can_split_entries(data: BinnedFold, column: int, low_entry: int, high_entry: int) -> bool:
    """Return whether scikit-learn treats the values of two packed entries as different."""
    return can_split_bins(
        data, column, get_bin(low_entry, data.layout), get_bin(high_entry, data.layout)
    )


@njit_inline()
def move_left_histograms(work: Workspace) -> None:
    """Move the histograms of LEFT from the temporary area to the stack, after those of RIGHT."""
    left = work.nodes[LEFT]
    right = work.nodes[RIGHT]
    n_histograms = left.histograms_end - left.histograms_start
    n_entries = left.entries_end - left.entries_start
    source = left.entries_start
    target = right.entries_end
    for i in range(n_histograms):
        old = work.histograms[left.histograms_start + i]
        new = work.histograms[right.histograms_end + i]
        new.column = old.column
        new.start = old.start - source + target
        new.end = old.end - source + target
    for plane in range(len(work.entries)):
        for i in range(n_entries):
            work.entries[plane, target + i] = work.entries[plane, source + i]
    left.histograms_start = right.histograms_end
    left.histograms_end = right.histograms_end + n_histograms
    left.entries_start = target
    left.entries_end = target + n_entries
