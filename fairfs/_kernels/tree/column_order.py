"""Reproduce the order in which scikit-learn's splitter visits the columns of a tree.

If several columns split a node equally well, scikit-learn chooses the column that it visits first.
It samples the columns without replacement from one random number generator for the entire tree, and
permutes them in an array that it never resets.

Invariants:

- Each tree has a separate generator state and a separate column permutation.
- Each tree visits its nodes in scikit-learn's order: depth first, and the left child first.
- During the search of a node, the permutation contains the constant columns, then the unvisited
  columns, and then the visited columns.
"""

import numpy as np

from fairfs._kernels.jit import int64, njit_inline, uint32, uint64
from fairfs._kernels.tree.workspace import NO_INDEX, TreeStates


@njit_inline()
def _generate_xorshift(rng_state: int) -> int:
    """Return the next state of Marsaglia's 32-bit xorshift generator, which scikit-learn uses."""
    rng_state = uint32(rng_state ^ (rng_state << uint32(13)))
    rng_state = uint32(rng_state ^ (rng_state >> uint32(17)))
    return uint32(rng_state ^ (rng_state << uint32(5)))


@njit_inline()
def choose_column(states: TreeStates, column_splits: np.ndarray, tree: int, depth: int) -> int:
    """Return the column on which `tree` splits the current node, or NO_INDEX.

    This function advances the tree's generator and permutation.
    """
    state = states.trees[tree]
    n_constant = int64(states.n_constant[depth, tree])
    n_unvisited = state.n_columns - n_constant
    n_unsampled_constants = n_constant
    rng_state = state.rng_state
    best_column = NO_INDEX
    best_loss = np.inf
    while n_unvisited > 0:
        rng_state = _generate_xorshift(rng_state)
        sample = int64(uint32(rng_state & 0x7FFFFFFF) % uint32(n_unsampled_constants + n_unvisited))
        if sample < n_unsampled_constants:
            # Sampling a column that is known to be constant only consumes a random number.
            n_unsampled_constants -= 1
            continue
        position = uint64(n_constant + sample - n_unsampled_constants)
        column = states.column_order[tree, position]
        loss = column_splits[column].loss
        is_nonconstant = int64(column_splits[column].is_nonconstant)
        if loss < best_loss:
            best_column = int64(column)
            best_loss = loss
        # Swap the column with the last unvisited column, or with the first one if it is constant.
        n_unvisited -= 1
        new_position = uint64(n_constant + n_unvisited * is_nonconstant)
        states.column_order[tree, position] = states.column_order[tree, new_position]
        states.column_order[tree, new_position] = column
        n_constant += 1 - is_nonconstant
    state.rng_state = rng_state
    states.n_constant[depth + uint64(1), tree] = n_constant
    return best_column
