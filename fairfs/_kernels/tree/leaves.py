"""Decide whether a node is a leaf, and write the predictions for its test rows.

Invariants:

- The test rows are partitioned together with the training rows, so no tree is stored.
- Each test row reaches exactly one leaf of each tree, so each prediction is written exactly once.
"""

from typing import NamedTuple

import numpy as np

from fairfs._kernels.jit import njit_inline, uint64
from fairfs._kernels.tree.binning import BinnedFold
from fairfs._kernels.tree.bit_packing import get_class_weight, get_lowest_field
from fairfs._kernels.tree.workspace import NO_INDEX, TreeParams, Workspace


class TreePredictions(NamedTuple):
    """Classes or probabilities. The unused array is empty, so that both have one numba type."""

    class_index: int  # the class whose probability is predicted, or NO_INDEX to predict classes
    y_pred: np.ndarray  # uint8 [tree, test row]
    probabilities: np.ndarray  # float64 [tree, test row]


def allocate_predictions(data: BinnedFold, n_trees: int, class_index: int) -> TreePredictions:
    """Return uninitialized output arrays for `n_trees` trees."""
    shape = (n_trees, data.test_columns.shape[1])
    return TreePredictions(
        class_index=class_index,
        y_pred=np.empty(shape if class_index == NO_INDEX else (0, 0), np.uint8),
        probabilities=np.empty((0, 0) if class_index == NO_INDEX else shape),
    )


@njit_inline()
def _find_majority_class(data: BinnedFold, work: Workspace, slot: int) -> tuple[int, int]:
    """Return the first class with the largest weight in the node `slot`, and that weight."""
    total_weight = get_lowest_field(work.node_counts[0, slot], data.layout)
    class0_weight = total_weight
    majority_class = 0
    max_weight = 0
    for class_index in range(1, data.n_classes):
        field = data.layout.class_fields[class_index]
        packed = work.node_counts[field.plane, slot]
        weight = get_class_weight(packed, field.shift, total_weight, data.layout)
        class0_weight -= weight
        majority_class = class_index if weight > max_weight else majority_class
        max_weight = max(weight, max_weight)
    return (0 if class0_weight >= max_weight else majority_class), max(class0_weight, max_weight)


@njit_inline()
def is_leaf(data: BinnedFold, params: TreeParams, work: Workspace, slot: int) -> bool:
    """Return whether scikit-learn makes the node `slot` a leaf without searching for a split."""
    weight = get_lowest_field(work.node_counts[0, slot], data.layout)
    row_count_plane = uint64(data.layout.row_count_plane)
    n_rows = get_lowest_field(work.node_counts[row_count_plane, slot], data.layout)
    _, majority_weight = _find_majority_class(data, work, slot)
    is_pure = majority_weight == weight
    return (
        is_pure | (n_rows < params.min_samples_split) | (work.nodes[slot].depth >= params.max_depth)
    )


@njit_inline()
def write_leaf_predictions(
    data: BinnedFold, work: Workspace, out: TreePredictions, slot: int
) -> None:
    """Write the prediction of the leaf `slot` for each of its trees and test rows."""
    leaf = work.nodes[slot]
    if out.class_index == NO_INDEX:
        majority_class, _ = _find_majority_class(data, work, slot)
        _fill_predictions(out.y_pred, work, leaf, majority_class)
    else:
        weight = get_lowest_field(work.node_counts[0, slot], data.layout)
        field = data.layout.class_fields[1]
        packed = work.node_counts[field.plane, slot]
        positive = get_class_weight(packed, field.shift, weight, data.layout)
        class_weight = positive if out.class_index == 1 else weight - positive
        _fill_predictions(out.probabilities, work, leaf, class_weight / weight)


@njit_inline()
def _fill_predictions(out: np.ndarray, work: Workspace, leaf: np.record, value: float) -> None:
    trees_start = leaf.trees_start
    trees_end = leaf.trees_end
    for i in range(leaf.test_start, leaf.test_end):
        row = work.test_indices[i]
        for j in range(trees_start, trees_end):
            out[work.tree_indices[j], row] = value
