"""The loop that grows all trees of a batch from one stack of nodes.

The splits of the top node are evaluated once, and each of the node's trees chooses a split. A group
of trees that chose the same split then moves to a new pair of children. If other trees remain, the
node is *partially split*: it stays on the stack below those children, and its next group is
processed after their subtrees are complete.

Invariants:

- All trees of a node have made the same splits above it, so they have the same rows.
- A split permutes rows only within the node's ranges. A partially split node therefore has the same
  rows and unmodified histograms when it returns to the top of the stack.
- A tree that remains in a partially split node is in no node higher on the stack, so its chosen
  split is not overwritten.
- The left child is pushed last, so each tree visits its nodes in the order that `column_order`
  requires.
- The predictions of a node that satisfies `is_leaf` are written immediately. It is never pushed.
"""

import numpy as np

from fairfs._kernels.jit import njit_inline, njit_no_refcount, uint64
from fairfs._kernels.tree.binning import BinnedFold
from fairfs._kernels.tree.bit_packing import clear_bin, get_bin
from fairfs._kernels.tree.histogram import (
    build_child_histograms,
    build_root_histograms,
    list_required_histograms,
    move_left_histograms,
)
from fairfs._kernels.tree.leaves import (
    TreePredictions,
    allocate_predictions,
    is_leaf,
    write_leaf_predictions,
)
from fairfs._kernels.tree.splitting import choose_splits
from fairfs._kernels.tree.workspace import (
    LEFT,
    NO_INDEX,
    PARENT,
    RIGHT,
    STACK_BOTTOM,
    SplitBuffers,
    TreeParams,
    TreeStates,
    Workspace,
    allocate_split_buffers,
    allocate_tree_states,
    allocate_workspace,
    copy_node,
)


def grow_trees(
    data: BinnedFold, params: TreeParams, subsets: np.ndarray, *, class_index: int = NO_INDEX
) -> TreePredictions:
    """Grow one tree for each subset, and predict the test rows.

    Parameters
    ----------
    data : BinnedFold
        The training and test rows.
    params : TreeParams
        The stopping conditions and the seed.
    subsets : bool ndarray of shape (n_subsets, n_columns)
        The column mask of each tree.
    class_index : {0, 1, NO_INDEX}, default=NO_INDEX
        The class of a binary problem whose probability is predicted. NO_INDEX predicts classes.

    Returns
    -------
    TreePredictions
        The predicted classes or probabilities.
    """
    used_columns = np.logical_or.reduce(subsets)
    out = allocate_predictions(data, len(subsets), class_index)
    if len(subsets):
        work = allocate_workspace(data, params, used_columns, n_trees=len(subsets))
        states = allocate_tree_states(data, params, subsets)
        _grow_from_root(data, params, states, work, allocate_split_buffers(data, used_columns), out)
    return out


@njit_no_refcount()
def _grow_from_root(
    data: BinnedFold,
    params: TreeParams,
    states: TreeStates,
    work: Workspace,
    buffers: SplitBuffers,
    out: TreePredictions,
) -> None:
    build_root_histograms(data, work)
    root = work.nodes[STACK_BOTTOM]
    root.trees_start = root.train_start = root.test_start = 0
    root.trees_end = len(work.tree_indices)
    root.train_end = len(work.train_indices)
    root.test_end = len(work.test_indices)
    root.depth = 0
    root.is_partially_split = False
    if is_leaf(data, params, work, STACK_BOTTOM):
        write_leaf_predictions(data, work, out, STACK_BOTTOM)
        return

    parent = work.nodes[PARENT]
    stack_end = STACK_BOTTOM + uint64(1)  # The first free slot.
    while stack_end > STACK_BOTTOM:
        top = stack_end - uint64(1)
        node = work.nodes[top]
        if not node.is_partially_split:
            choose_splits(data, params, states, work, buffers, node)

        # PARENT is a copy of the node that contains only the selected group of trees.
        group_start = _select_tree_group(states, work, node)
        is_last_group = group_start == node.trees_start
        copy_node(work, top, PARENT)
        parent.trees_start = group_start
        node.trees_end = group_start
        node.is_partially_split = True
        if is_last_group:
            stack_end = top

        state = states.trees[work.tree_indices[group_start]]
        if state.split_column == NO_INDEX:
            write_leaf_predictions(data, work, out, PARENT)
            continue
        _initialize_children(data, work, state)
        is_left_internal = not is_leaf(data, params, work, LEFT)
        is_right_internal = not is_leaf(data, params, work, RIGHT)
        if not is_left_internal:
            write_leaf_predictions(data, work, out, LEFT)
        if not is_right_internal:
            write_leaf_predictions(data, work, out, RIGHT)
        if not (is_left_internal | is_right_internal):
            continue

        first_pushed = RIGHT if is_right_internal else LEFT
        _partition_training_rows(data, work, state)
        _assign_histogram_offsets(work, first_pushed, overwrite_parent=is_last_group)
        build_child_histograms(data, work, list_required_histograms(states, work))
        copy_node(work, first_pushed, stack_end)
        stack_end += uint64(1)
        if is_left_internal & is_right_internal:
            move_left_histograms(work)
            copy_node(work, LEFT, stack_end)
            stack_end += uint64(1)


@njit_inline()
def _select_tree_group(states: TreeStates, work: Workspace, node: np.record) -> int:
    """Move a group of trees with the same split to the end of the node's range. Return its start.

    The group contains all of the node's trees, or at most half of them. A majority is therefore
    processed last, when the node's histograms can be overwritten, which bounds the memory use.
    """
    start = node.trees_start
    end = node.trees_end
    if end - start == uint64(1):
        return start
    group_start = _partition_trees(states, work, node, pivot=work.tree_indices[end - uint64(1)])
    is_majority = end - group_start > group_start - start
    if is_majority and group_start > start:
        group_start = _partition_trees(states, work, node, pivot=work.tree_indices[start])
    return group_start


@njit_inline()
def _partition_trees(states: TreeStates, work: Workspace, node: np.record, pivot: int) -> int:
    """Move the trees with the same split as the tree `pivot` to the end. Return their start."""
    entry = states.trees[pivot].split_entry  # An entry identifies both the column and the bin.
    end = node.trees_end
    group_start = end
    for n_visited in range(end - node.trees_start):
        i = end - uint64(1) - n_visited
        tree = work.tree_indices[i]
        if states.trees[tree].split_entry == entry:
            group_start -= uint64(1)
            work.tree_indices[i] = work.tree_indices[group_start]
            work.tree_indices[group_start] = tree
    return group_start


@njit_inline()
def _initialize_children(data: BinnedFold, work: Workspace, state: np.record) -> None:
    """Set the fields of LEFT and RIGHT that a leaf needs: trees, depth, counts and test rows."""
    parent = work.nodes[PARENT]
    for slot in (LEFT, RIGHT):
        work.nodes[slot] = parent
        work.nodes[slot].depth = parent.depth + uint64(1)
        work.nodes[slot].is_partially_split = False
    entry = uint64(state.split_entry)
    for plane in range(len(work.entries)):
        work.node_counts[plane, LEFT] = clear_bin(work.entries[plane, entry], data.layout)
        work.node_counts[plane, RIGHT] = (
            work.node_counts[plane, PARENT] - work.node_counts[plane, LEFT]
        )

    column = uint64(state.split_column)
    lower = data.bin_values[column, get_bin(work.entries[0, entry], data.layout)]
    upper = data.bin_values[column, get_bin(work.entries[0, entry + uint64(1)], data.layout)]
    threshold = np.float64(lower) / 2 + np.float64(upper) / 2
    rows = work.test_indices[parent.test_start : parent.test_end]
    n_left = _partition_rows(
        rows, data.test_columns[column], threshold=threshold, buffer=work.partition_buffer
    )
    work.nodes[LEFT].test_end = parent.test_start + n_left
    work.nodes[RIGHT].test_start = parent.test_start + n_left


@njit_inline()
def _partition_training_rows(data: BinnedFold, work: Workspace, state: np.record) -> None:
    parent = work.nodes[PARENT]
    last_bin = get_bin(work.entries[0, uint64(state.split_entry)], data.layout)
    rows = work.train_indices[parent.train_start : parent.train_end]
    n_left = _partition_rows(
        rows,
        data.bins[uint64(state.split_column)],
        threshold=last_bin,
        buffer=work.partition_buffer,
    )
    work.nodes[LEFT].train_end = parent.train_start + n_left
    work.nodes[RIGHT].train_start = parent.train_start + n_left


@njit_inline()
def _partition_rows(
    rows: np.ndarray, values: np.ndarray, threshold: float, buffer: np.ndarray
) -> int:
    """Stably move the `rows` with ``values <= threshold`` to the front, and return their number."""
    n_left = uint64(0)
    n_right = uint64(0)
    for i in range(uint64(len(rows))):
        row = rows[i]
        is_left = uint64(values[row] <= threshold)
        # The row is written to both sides, and only one counter advances. This avoids branch
        # mispredictions. Ablation: +6 to 24%.
        rows[n_left] = row
        buffer[n_right] = row
        n_left += is_left
        n_right += uint64(1) - is_left
    for i in range(n_right):
        rows[n_left + i] = buffer[i]
    return n_left


@njit_inline()
def _assign_histogram_offsets(work: Workspace, first_pushed: int, overwrite_parent: bool) -> None:
    """Set `histograms_start` and `entries_start` of LEFT and RIGHT.

    The histograms of the child `first_pushed` are written at the top of the stack. They overwrite
    the parent's if no trees remain in the parent. Their size is not yet known, so the histograms of
    the sibling are written to the temporary area.
    """
    parent = work.nodes[PARENT]
    child = work.nodes[first_pushed]
    child.histograms_start = parent.histograms_start if overwrite_parent else parent.histograms_end
    child.entries_start = parent.entries_start if overwrite_parent else parent.entries_end
    sibling = work.nodes[LEFT if first_pushed == RIGHT else RIGHT]
    sibling.histograms_start = work.temporary_histograms_start
    sibling.entries_start = work.temporary_entries_start
