"""The mutable state of a batch of trees. All arrays are allocated before the compiled loop starts.

Compiled code does not check indices, so a comment justifies each array size. After a change, run
the tests with NUMBA_BOUNDSCHECK=1. The sizes are worst-case bounds, but memory pages that are never
accessed use no physical memory.
"""

from typing import NamedTuple

import numpy as np

from fairfs._kernels.jit import njit_inline, njit_no_refcount
from fairfs._kernels.tree.binning import BinnedFold


def _make_record_dtype(**fields: type) -> np.dtype:
    return np.dtype(list(fields.items()), align=True)


# A node has a half-open range in each of five arrays of `Workspace`.
NODE_DTYPE = _make_record_dtype(
    trees_start=np.uint64,
    trees_end=np.uint64,
    train_start=np.uint64,
    train_end=np.uint64,
    test_start=np.uint64,
    test_end=np.uint64,
    histograms_start=np.uint64,
    histograms_end=np.uint64,
    entries_start=np.uint64,
    entries_end=np.uint64,
    depth=np.uint64,
    is_partially_split=np.bool_,  # whether some of its trees have moved to their children
)
# The histogram of one column in one node is a range of `Workspace.entries`.
HISTOGRAM_DTYPE = _make_record_dtype(column=np.uint64, start=np.uint64, end=np.uint64)
# The best split of the current node on one column. Between nodes, `is_nonconstant` is False and
# `loss` is inf.
COLUMN_SPLIT_DTYPE = _make_record_dtype(
    is_nonconstant=np.bool_,
    loss=np.float64,  # inf if the column has no valid split
    start=np.uint64,  # the first entry of the column's histogram
)
TREE_DTYPE = _make_record_dtype(
    n_columns=np.int64,
    rng_state=np.uint32,
    split_column=np.int64,  # the column on which the tree splits its current node, or NO_INDEX
    split_entry=np.int64,  # the last histogram entry of the left child, or NO_INDEX
)
NO_INDEX = -1

# The slots of `Workspace.nodes`: the node that is being split, its two children, and the stack.
PARENT = np.uint64(0)
LEFT = np.uint64(1)
RIGHT = np.uint64(2)
STACK_BOTTOM = np.uint64(3)


class TreeParams(NamedTuple):
    """The estimator's parameters, with fractions converted to numbers of rows."""

    max_depth: int
    min_samples_split: int
    min_samples_leaf: int
    seed: int


class TreeStates(NamedTuple):
    """The state of each subset's tree."""

    trees: np.ndarray  # TREE_DTYPE [tree]
    column_order: np.ndarray  # [tree, position]: the column permutation, constant columns first
    n_constant: np.ndarray  # [depth, tree]: the columns known to be constant on entering that depth


class SplitBuffers(NamedTuple):
    """Buffers for the current node. An entry index is relative to the node's first entry."""

    column_splits: np.ndarray  # COLUMN_SPLIT_DTYPE [column]
    loss: np.ndarray  # [entry]: the loss of the split after the entry
    # [entry], for multiclass problems: sums over classes 1, 2, ... on one side of that split
    weight_left: np.ndarray
    squares_left: np.ndarray
    squares_right: np.ndarray


class Workspace(NamedTuple):
    """The nodes, the arrays in which they have ranges, and buffers for splitting one node."""

    nodes: np.ndarray  # NODE_DTYPE [slot]
    node_counts: np.ndarray  # [plane, slot]: the packed counts of all training rows of a node
    tree_indices: np.ndarray  # This array and the next two are partitioned in place.
    train_indices: np.ndarray
    test_indices: np.ndarray
    histograms: np.ndarray  # HISTOGRAM_DTYPE: in stack order, then a temporary area for one child
    temporary_histograms_start: int
    entries: np.ndarray  # [plane, entry]: in stack order, then a temporary area for one child
    temporary_entries_start: int
    is_required: np.ndarray  # bool [column]: initially the root's columns, then False between uses
    required_histograms: np.ndarray  # HISTOGRAM_DTYPE: those of the parent that its children need
    bin_counts: np.ndarray  # [bin]: zero between uses
    small_row_counts: np.ndarray  # [row of the smaller child]
    small_bitsets: np.ndarray  # [row of the smaller child]
    partition_buffer: np.ndarray  # the right side of a partition


def _get_max_path_length(data: BinnedFold, params: TreeParams) -> int:
    """Bound the number of nodes from the root to a leaf. A child has fewer rows than its parent."""
    return min(data.row_counts.shape[1], params.max_depth) + 1


def _get_max_node_entries(data: BinnedFold, used_columns: np.ndarray) -> int:
    """Bound a node's entries: one for each bin, and two that are written and then discarded."""
    return int(data.n_bins @ used_columns) + 2


def allocate_tree_states(data: BinnedFold, params: TreeParams, subsets: np.ndarray) -> TreeStates:
    """Return the initial state of one tree for each of `subsets`."""
    trees = np.empty(len(subsets), TREE_DTYPE)
    column_order = np.empty(subsets.shape, np.uint32)
    _initialize_column_order(subsets, trees, column_order)
    trees["rng_state"] = params.seed
    # A node writes n_constant for the next depth, but no node at the maximum depth is searched.
    n_constant = np.empty((_get_max_path_length(data, params), len(subsets)), np.int32)
    n_constant[0] = 0
    return TreeStates(trees=trees, column_order=column_order, n_constant=n_constant)


@njit_no_refcount()
def _initialize_column_order(
    subsets: np.ndarray, trees: np.ndarray, column_order: np.ndarray
) -> None:
    """Write each subset's column indices to `column_order`, and their number to `trees`."""
    for tree in range(len(subsets)):
        n_columns = 0
        for column in range(subsets.shape[1]):
            if subsets[tree, column]:
                column_order[tree, n_columns] = column
                n_columns += 1
        trees[tree].n_columns = n_columns


def allocate_split_buffers(data: BinnedFold, used_columns: np.ndarray) -> SplitBuffers:
    """Return buffers for any node of a batch whose trees use the mask `used_columns`."""
    column_splits = np.zeros(len(used_columns), COLUMN_SPLIT_DTYPE)
    column_splits["loss"] = np.inf
    n_entries = _get_max_node_entries(data, used_columns)
    return SplitBuffers(
        column_splits=column_splits,
        loss=np.empty(n_entries),
        weight_left=np.empty(n_entries),
        squares_left=np.empty(n_entries),
        squares_right=np.empty(n_entries),
    )


def allocate_workspace(
    data: BinnedFold, params: TreeParams, used_columns: np.ndarray, n_trees: int
) -> Workspace:
    """Return a workspace for `n_trees` trees that use the mask `used_columns`."""
    n_planes, n_train = data.row_counts.shape
    n_columns, n_test = data.test_columns.shape

    # The stack contains two kinds of nodes. The unvisited nodes are the top node, and at most one
    # right sibling for each smaller depth.
    max_unvisited = _get_max_path_length(data, params)
    # The other nodes are partially split ancestors. A group that leaves such a node has at most
    # half of the node's trees (see grower._select_tree_group), so there are at most log2(n_trees).
    max_partially_split = n_trees.bit_length()
    max_stack_size = max_unvisited + max_partially_split
    n_slots = int(STACK_BOTTOM) + max_stack_size

    # A node has at most one histogram for each column, and one more is written and then discarded.
    node_histograms = n_columns + 1
    stack_histograms = max_stack_size * node_histograms

    # Unvisited nodes have disjoint rows, and each entry of a column represents at least one row.
    # The entries of one additional node cover those that are written past the top and discarded.
    node_entries = _get_max_node_entries(data, used_columns)
    unvisited_entries = min(n_train * np.count_nonzero(used_columns), max_unvisited * node_entries)
    stack_entries = unvisited_entries + (max_partially_split + 1) * node_entries

    return Workspace(
        nodes=np.empty(n_slots, NODE_DTYPE),
        node_counts=np.empty((n_planes, n_slots), np.int64),
        tree_indices=np.arange(n_trees, dtype=np.uint32),
        train_indices=np.arange(n_train, dtype=np.uint32),
        test_indices=np.arange(n_test, dtype=np.uint32),
        histograms=np.empty(stack_histograms + node_histograms, HISTOGRAM_DTYPE),
        temporary_histograms_start=stack_histograms,
        entries=np.empty((n_planes, stack_entries + node_entries), np.int64),
        temporary_entries_start=stack_entries,
        is_required=used_columns.copy(),
        required_histograms=np.empty(node_histograms, HISTOGRAM_DTYPE),
        bin_counts=np.zeros(n_train, np.int64),  # A column has at most one bin for each row.
        small_row_counts=np.empty(n_train // 2, np.int64),  # The smaller child has at most half.
        small_bitsets=np.empty(n_train // 2, np.int64),
        partition_buffer=np.empty(max(n_train, n_test), np.uint32),  # Both sets are partitioned.
    )


@njit_inline()
def copy_node(work: Workspace, source: int, target: int) -> None:
    """Copy the node and its counts from the slot `source` to the slot `target`."""
    work.nodes[target] = work.nodes[source]
    for plane in range(len(work.node_counts)):
        work.node_counts[plane, target] = work.node_counts[plane, source]
