"""Initialize each subset's fit from its parent's coefficients, gradient and inverse Hessian.

A subset differs from its parent by added columns and removed columns. If the added coefficients are
0, the probabilities of all rows are unchanged. The parent's gradient and Hessian therefore remain
valid, and lack only the entries of the added columns. One pass over the rows computes those entries
for an entire family. Bordering inserts them into the inverse Hessian, so the first step of the fit
is an exact Newton step.

Removing a column changes the other coefficients, so the gradient is then recomputed.
"""

from typing import NamedTuple

import numpy as np

from fairfs._kernels.jit import njit_cached, njit_no_refcount
from fairfs._kernels.logistic.design_matrix import FASTMATH_FLAGS, LogisticProblem
from fairfs._kernels.logistic.inverse_hessian import append_column, remove_coefficient
from fairfs._kernels.logistic.loss import (
    BlockBuffers,
    ColumnDerivatives,
    add_block_gradient,
    add_column_derivatives,
    set_penalty_gradient,
)
from fairfs._kernels.logistic.solver_batch import SolverBatch


class ColumnAdditions(NamedTuple):
    """The single-column additions that build a family's fits: the parent's, then each subset's.

    An addition is stored as the list of the fit's columns after the addition, with the added column
    last. With the intercept column c, the parent {5} and its subsets {5, 7} and {2, 3} give:

        [c], [c, 5];   [c, 5, 7];   [c, 5, 2], [c, 5, 2, 3]
    """

    column_lists: np.ndarray  # [addition, position]
    lengths: np.ndarray  # [addition]
    starts: np.ndarray  # subset s has the additions in ``range(starts[s], starts[s + 1])``


class ParentState(NamedTuple):
    """The solver state of a parent, from which the fits of its family start."""

    columns: np.ndarray
    coef: np.ndarray
    gradient: np.ndarray
    inverse_hessian: np.ndarray
    derivatives: ColumnDerivatives  # for every addition, at `coef`


@njit_cached()
def list_column_additions(parent: np.ndarray, subsets: np.ndarray) -> ColumnAdditions:
    """Return the additions for the column masks `parent` and `subsets`."""
    intercept_column = len(parent)
    parent_columns = np.empty(len(parent) + 1, np.uint64)
    parent_columns[0] = intercept_column
    n_parent_columns = 1
    for j in range(len(parent)):
        if parent[j]:
            parent_columns[n_parent_columns] = j
            n_parent_columns += 1

    starts = np.empty(len(subsets) + 1, np.int64)
    starts[0] = n_parent_columns
    max_length = n_parent_columns
    for s in range(len(subsets)):
        n_added = 0
        for j in range(len(parent)):
            n_added += subsets[s, j] > parent[j]
        starts[s + 1] = starts[s] + n_added
        max_length = max(max_length, n_parent_columns + n_added)

    column_lists = np.empty((starts[-1], max_length), np.uint64)
    lengths = np.empty(starts[-1], np.int64)
    for addition in range(len(column_lists)):
        for position in range(n_parent_columns):
            column_lists[addition, position] = parent_columns[position]
    for addition in range(n_parent_columns):
        lengths[addition] = addition + 1
    for s in range(len(subsets)):
        addition = starts[s]
        position = n_parent_columns
        for j in range(len(parent)):
            if subsets[s, j] > parent[j]:
                lengths[addition] = position + 1
                for later_addition in range(addition, starts[s + 1]):
                    column_lists[later_addition, position] = j
                addition += 1
                position += 1
    return ColumnAdditions(column_lists, lengths, starts)


@njit_cached()
def compute_parent_state(
    problem: LogisticProblem, additions: ColumnAdditions, coef: np.ndarray, buffers: BlockBuffers
) -> ParentState:
    """Return the parent's state at `coef`, which need not be the parent's optimum."""
    n_outputs = problem.n_outputs
    n_additions, max_length = additions.column_lists.shape
    columns = additions.column_lists[0, : additions.starts[0]]
    derivatives = ColumnDerivatives(
        gradient=np.zeros((n_additions, n_outputs)),
        hessian=np.zeros((n_additions, n_outputs, max_length * n_outputs)),
    )
    add_column_derivatives(
        problem, columns, coef, additions.column_lists, additions.lengths, buffers, derivatives
    )

    n_coef = len(coef)
    gradient = np.empty(n_coef)
    inverse = np.empty((n_coef, n_coef))
    border = np.empty(n_coef)
    product = np.empty(n_coef)
    set_penalty_gradient(problem, coef, gradient)
    for j in range(len(columns)):
        append_column(
            inverse,
            j,
            derivatives.hessian[j],
            problem.l2_strength,
            problem.l2_coupling,
            border,
            product,
        )
        for k in range(n_outputs):
            gradient[j * n_outputs + k] += derivatives.gradient[j, k]
    return ParentState(columns, coef, gradient, inverse, derivatives)


@njit_no_refcount(fastmath=FASTMATH_FLAGS)
def initialize_fit(
    problem: LogisticProblem,
    parent: ParentState,
    additions: ColumnAdditions,
    subset_index: int,
    fits: SolverBatch,
    fit: int,
) -> None:
    """Copy `parent` into `fit`, and add the columns of the family's subset `subset_index`."""
    n_outputs = problem.n_outputs
    inverse = fits.inverse_hessian[fit]
    n_columns = len(parent.columns)
    for j in range(n_columns):
        fits.columns[fit, j] = parent.columns[j]
    for a in range(len(parent.coef)):
        fits.coef[fit, a] = parent.coef[a]
        fits.gradient[fit, a] = parent.gradient[a]
        for b in range(len(parent.coef)):
            inverse[a, b] = parent.inverse_hessian[a, b]
    for addition in range(additions.starts[subset_index], additions.starts[subset_index + 1]):
        hessian = parent.derivatives.hessian[addition]
        append_column(
            inverse,
            n_columns,
            hessian,
            problem.l2_strength,
            problem.l2_coupling,
            fits.step[fit],
            fits.buffer,
        )
        for k in range(n_outputs):
            a = n_columns * n_outputs + k
            fits.coef[fit, a] = 0.0
            fits.gradient[fit, a] = parent.derivatives.gradient[addition, k]
        fits.columns[fit, n_columns] = additions.column_lists[addition, n_columns]
        n_columns += 1
    fits.n_columns[fit] = n_columns


@njit_no_refcount(fastmath=FASTMATH_FLAGS)
def remove_extra_columns(
    problem: LogisticProblem, subset: np.ndarray, fits: SolverBatch, fit: int, buffers: BlockBuffers
) -> None:
    """Remove the columns of `fit` that are not in `subset`."""
    n_outputs = problem.n_outputs
    columns = fits.columns[fit]
    coef = fits.coef[fit]
    n_columns = fits.n_columns[fit]
    for j in range(n_columns - 1, 0, -1):
        if not subset[columns[j]]:
            for k in range(n_outputs):
                remove_coefficient(
                    fits.inverse_hessian[fit],
                    n_columns * n_outputs - k,
                    j * n_outputs,
                    coef,
                    fits.buffer,
                )
            n_columns -= 1
            for position in range(j, n_columns):
                columns[position] = columns[position + 1]
    if n_columns < fits.n_columns[fit]:
        fits.n_columns[fit] = n_columns
        gradient = fits.gradient[fit]
        set_penalty_gradient(problem, coef[: n_columns * n_outputs], gradient)
        for block in range(len(problem.train_blocks)):
            add_block_gradient(problem, block, columns[:n_columns], coef, buffers, gradient)
