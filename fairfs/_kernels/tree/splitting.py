"""Choose the split of each tree in a node. Each column is evaluated once for all trees.

The loss of a split is the sum, over both children, of the weight times the Gini impurity.

Invariants:

- The loss is computed by the same floating-point operations as in scikit-learn, so that the same
  splits tie. Do not simplify the expressions, and do not compile them with `fastmath`.
- Within a column, the first of several equal splits is chosen. `column_order` breaks the ties
  between columns.
"""

import numpy as np

from fairfs._kernels.jit import int64, njit_inline, uint64
from fairfs._kernels.tree.binning import BinnedFold
from fairfs._kernels.tree.bit_packing import MANTISSA_BITS, get_class_weight, get_lowest_field
from fairfs._kernels.tree.column_order import choose_column
from fairfs._kernels.tree.histogram import can_split_entries
from fairfs._kernels.tree.workspace import NO_INDEX, SplitBuffers, TreeParams, TreeStates, Workspace

# The floats from this value to twice this value are consecutive integers.
FLOAT_OFFSET = np.float64(2**MANTISSA_BITS)
FLOAT_OFFSET_BITS = FLOAT_OFFSET.view(np.int64)


@njit_inline()
def _compute_child_loss(weight: float, squares: float) -> float:
    """Return the loss of one child. `squares` is the sum of its squared class weights."""
    return weight * (1.0 - squares / (weight * weight))


@njit_inline()
def _to_float(weight: int) -> float:
    """Convert a field by writing it to a mantissa. Unlike a cast, this is vectorized with AVX2."""
    return int64(weight | FLOAT_OFFSET_BITS).view(np.float64) - FLOAT_OFFSET


@njit_inline()
def _compute_binary_losses(
    data: BinnedFold, work: Workspace, buffers: SplitBuffers, node: np.record
) -> None:
    """Like `_compute_multiclass_losses`, in one pass. Ablation: up to +19% (continuous columns)."""
    layout = data.layout
    plane = layout.class_fields[1].plane
    shift = layout.class_fields[1].shift
    start = node.entries_start
    last = node.entries_end - uint64(1)
    node_weight = get_lowest_field(work.entries[0, last], layout)
    weight = _to_float(node_weight)
    positive = _to_float(get_class_weight(work.entries[plane, last], shift, node_weight, layout))
    for i in range(node.entries_end - start):
        entry_weight = get_lowest_field(work.entries[0, start + i], layout)
        packed = work.entries[plane, start + i]
        left = _to_float(entry_weight)
        positive_left = _to_float(get_class_weight(packed, shift, entry_weight, layout))
        right = weight - left
        positive_right = positive - positive_left
        squares_left = positive_left**2 + (left - positive_left) ** 2
        squares_right = positive_right**2 + (right - positive_right) ** 2
        loss_left = _compute_child_loss(left, squares_left)
        buffers.loss[i] = loss_left + _compute_child_loss(right, squares_right)


@njit_inline()
def _compute_multiclass_losses(
    data: BinnedFold, work: Workspace, buffers: SplitBuffers, node: np.record
) -> None:
    """Write the loss of the split after each entry. A histogram's last loss is undefined."""
    layout = data.layout
    start = node.entries_start
    last = node.entries_end - uint64(1)
    n_entries = node.entries_end - start
    for i in range(n_entries):
        buffers.weight_left[i] = 0.0
        buffers.squares_left[i] = 0.0
        buffers.squares_right[i] = 0.0
    node_weight = get_lowest_field(work.entries[0, last], layout)
    weight = _to_float(node_weight)
    class0_weight = weight
    for class_index in range(1, data.n_classes):
        plane = layout.class_fields[class_index].plane
        shift = layout.class_fields[class_index].shift
        packed = work.entries[plane, last]
        class_weight = _to_float(get_class_weight(packed, shift, node_weight, layout))
        class0_weight -= class_weight
        for i in range(n_entries):
            entry_weight = get_lowest_field(work.entries[0, start + i], layout)
            packed = work.entries[plane, start + i]
            class_left = _to_float(get_class_weight(packed, shift, entry_weight, layout))
            buffers.weight_left[i] += class_left
            buffers.squares_left[i] += class_left**2
            buffers.squares_right[i] += (class_weight - class_left) ** 2
    for i in range(n_entries):
        left = _to_float(get_lowest_field(work.entries[0, start + i], layout))
        class0_left = left - buffers.weight_left[i]
        squares_left = buffers.squares_left[i] + class0_left**2
        squares_right = buffers.squares_right[i] + (class0_weight - class0_left) ** 2
        loss_left = _compute_child_loss(left, squares_left)
        buffers.loss[i] = loss_left + _compute_child_loss(weight - left, squares_right)


@njit_inline()
def _exclude_small_leaves(
    data: BinnedFold, params: TreeParams, work: Workspace, buffers: SplitBuffers, node: np.record
) -> None:
    """Set the loss to inf for each split with fewer than `min_samples_leaf` rows in a child."""
    plane = uint64(data.layout.row_count_plane)
    start = node.entries_start
    n_rows = get_lowest_field(work.entries[plane, node.entries_end - uint64(1)], data.layout)
    for i in range(node.entries_end - start):
        n_left = get_lowest_field(work.entries[plane, start + i], data.layout)
        is_allowed = min(n_left, n_rows - n_left) >= params.min_samples_leaf
        buffers.loss[i] = buffers.loss[i] if is_allowed else np.inf


@njit_inline()
def _find_min_loss(loss: np.ndarray, start: int, end: int) -> float:
    min_loss = np.inf
    for i in range(start, end):
        min_loss = min(min_loss, loss[i])
    return min_loss


@njit_inline()
def _record_column_split(
    data: BinnedFold, work: Workspace, buffers: SplitBuffers, histogram: np.record, offset: int
) -> None:
    """Record the minimum loss of `histogram`. `offset` is the node's first entry."""
    column = histogram.column
    last = histogram.end - uint64(1)
    split = buffers.column_splits[column]
    split.is_nonconstant = True
    split.start = histogram.start
    split.loss = _find_min_loss(buffers.loss, histogram.start - offset, last - offset)
    if not data.has_close_values[column]:
        return
    # Long continuous columns usually have a few close values, but rarely at the best split.
    # Ablation: +10% for such columns.
    if _can_split_after(data, work, column, uint64(_find_best_entry(buffers, column, offset))):
        return
    for entry in range(histogram.start, last):
        if not _can_split_after(data, work, column, entry):
            buffers.loss[entry - offset] = np.inf
    split.loss = _find_min_loss(buffers.loss, histogram.start - offset, last - offset)


@njit_inline()
def _can_split_after(data: BinnedFold, work: Workspace, column: int, entry: int) -> bool:
    """Return whether scikit-learn treats the values of `entry` and the next entry as different."""
    return can_split_entries(
        data, column, work.entries[0, entry], work.entries[0, entry + uint64(1)]
    )


@njit_inline()
def _find_best_entry(buffers: SplitBuffers, column: int, offset: int) -> int:
    """Return the index of the first entry that has the minimum loss of `column`."""
    split = buffers.column_splits[column]
    entry = split.start
    while buffers.loss[entry - offset] != split.loss:
        entry += uint64(1)
    return int64(entry)


@njit_inline()
def choose_splits(
    data: BinnedFold,
    params: TreeParams,
    states: TreeStates,
    work: Workspace,
    buffers: SplitBuffers,
    node: np.record,
) -> None:
    """Set `split_column` and `split_entry` for each tree in `node`."""
    offset = node.entries_start
    if node.entries_end > offset:
        if data.n_classes == 2:
            _compute_binary_losses(data, work, buffers, node)
        else:
            _compute_multiclass_losses(data, work, buffers, node)
        if params.min_samples_leaf > 1:
            _exclude_small_leaves(data, params, work, buffers, node)
    for i in range(node.histograms_start, node.histograms_end):
        _record_column_split(data, work, buffers, work.histograms[i], offset)
    for i in range(node.trees_start, node.trees_end):
        tree = work.tree_indices[i]
        column = choose_column(states, buffers.column_splits, tree, node.depth)
        state = states.trees[tree]
        state.split_column = column
        state.split_entry = (
            NO_INDEX if column == NO_INDEX else _find_best_entry(buffers, uint64(column), offset)
        )
    for i in range(node.histograms_start, node.histograms_end):
        split = buffers.column_splits[work.histograms[i].column]
        split.is_nonconstant = False
        split.loss = np.inf
