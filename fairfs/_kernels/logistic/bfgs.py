"""Minimize each subset's loss by BFGS with a backtracking line search.

At the coefficients β, with the gradient g and the inverse Hessian M, the quadratic approximation of
the loss has its minimum at β - M g. Newton's method computes a Hessian for every such step, in
O(n_rows × n_coef²) time. BFGS computes only the gradient, in O(n_rows × n_coef) time, and updates M
from the change of the gradient. `warm_start` provides an exact or nearly exact M, so a few steps
are sufficient.

The line search tries the full step first. It uses the slope of the loss along the step:
`initial_slope` at the start, which is negative, and `final_slope` at the end.

- If ``final_slope <= -initial_slope / 2``, the step is accepted. For a quadratic loss, the step
  then overshoots the minimum along the line by at most half of the initial distance to it, so the
  loss has decreased.
- Otherwise, the step is shortened to the root of the linearly interpolated slope, but by a factor
  of at most 10, and is tried again.

Invariants:

- The loss is convex, so the slope increases along a step. This keeps M positive definite.
- A subset's `needs_fallback` flag is cleared only when its fit has converged.
"""

from typing import NamedTuple

import numpy as np

from fairfs._kernels.base import SubsetBatch
from fairfs._kernels.jit import njit_cached, njit_inline, njit_no_refcount
from fairfs._kernels.logistic.convergence import compute_allowed_change, predict_test_rows
from fairfs._kernels.logistic.design_matrix import FASTMATH_FLAGS, LogisticProblem
from fairfs._kernels.logistic.inverse_hessian import apply_bfgs_update, multiply_vector
from fairfs._kernels.logistic.loss import (
    BlockBuffers,
    add_block_gradient,
    set_penalty_gradient,
)
from fairfs._kernels.logistic.solver_batch import SolverBatch, allocate_solver_batch
from fairfs._kernels.logistic.warm_start import (
    compute_parent_state,
    initialize_fit,
    list_column_additions,
    remove_extra_columns,
)

MAX_ITERATIONS = 300
INITIAL_CHECK_THRESHOLD = 0.02


class BatchSolution(NamedTuple):
    """The solver's output for a batch of subsets."""

    y_pred: np.ndarray  # uint8 [subset, test row]
    needs_fallback: np.ndarray  # bool [subset]: the fit has not converged
    # [subset, coefficient]: the intercept, the subset's columns in ascending order, and then zeros
    coefficients: np.ndarray


@njit_cached()
def solve_batch(
    problem: LogisticProblem,
    batch: SubsetBatch,
    initial_coefficients: np.ndarray,
    tolerance: float,
    train_buffers: BlockBuffers,
    test_buffers: BlockBuffers,
    out: BatchSolution,
) -> None:
    """Fit a model for each subset.

    Parameters
    ----------
    problem : LogisticProblem
        The data and the penalty.
    batch : SubsetBatch
        The column subsets.
    initial_coefficients : ndarray of shape (n_families, n_coef)
        The coefficients of each parent, in the layout of `BatchSolution.coefficients`.
    tolerance : float
        The largest change of a decision value that is allowed in a fit's final step.
    train_buffers, test_buffers : BlockBuffers
        Temporary arrays for one training block and for one test block.
    out : BatchSolution
        The output arrays. `needs_fallback` must be initialized to True.
    """
    for family in range(len(batch.parents)):
        start = batch.starts[family]
        end = batch.starts[family + 1]
        additions = list_column_additions(batch.parents[family], batch.subsets[start:end])
        parent_coef = initial_coefficients[family, : additions.starts[0] * problem.n_outputs]
        parent = compute_parent_state(problem, additions, parent_coef, train_buffers)
        fits = allocate_solver_batch(problem, additions.column_lists.shape[1])
        for offset in range(start, end, len(fits.coef)):
            for fit in range(min(len(fits.coef), end - offset)):
                initialize_fit(problem, parent, additions, offset + fit - start, fits, fit)
                remove_extra_columns(problem, batch.subsets[offset + fit], fits, fit, train_buffers)
            _minimize_loss(problem, fits, tolerance, train_buffers, test_buffers, offset, out)


@njit_no_refcount(fastmath=FASTMATH_FLAGS)
def _minimize_loss(
    problem: LogisticProblem,
    fits: SolverBatch,
    tolerance: float,
    train_buffers: BlockBuffers,
    test_buffers: BlockBuffers,
    offset: int,
    out: BatchSolution,
) -> None:
    """Iterate until every fit has converged, or to the limit. `offset` is the subset of fit 0."""
    n_fits = len(fits.coef)
    for fit in range(n_fits):
        fits.step_size[fit] = 1.0
        fits.check_threshold[fit] = INITIAL_CHECK_THRESHOLD
    for _ in range(MAX_ITERATIONS):
        has_active_fits = False
        for fit in range(n_fits):
            n_coef = fits.n_columns[fit] * problem.n_outputs
            if n_coef == 0:
                continue
            _compute_step(fits, fit, n_coef)
            if _has_converged(
                problem, fits, fit, tolerance, test_buffers, out.y_pred[offset + fit]
            ):
                columns = fits.columns[fit, : fits.n_columns[fit]]
                _sort_coefficients(
                    columns, problem.n_outputs, fits.trial_coef[fit], out.coefficients[offset + fit]
                )
                out.needs_fallback[offset + fit] = False
                fits.n_columns[fit] = 0
            else:
                set_penalty_gradient(
                    problem, fits.trial_coef[fit, :n_coef], fits.trial_gradient[fit]
                )
                has_active_fits = True
        if not has_active_fits:
            return
        for block in range(len(problem.train_blocks)):
            for fit in range(n_fits):
                if fits.n_columns[fit]:
                    columns = fits.columns[fit, : fits.n_columns[fit]]
                    trial_coef = fits.trial_coef[fit]
                    add_block_gradient(
                        problem, block, columns, trial_coef, train_buffers, fits.trial_gradient[fit]
                    )
        for fit in range(n_fits):
            if fits.n_columns[fit]:
                _update_line_search(fits, fit, fits.n_columns[fit] * problem.n_outputs)
    for fit in range(n_fits):
        fits.n_columns[fit] = 0


@njit_inline(fastmath=FASTMATH_FLAGS)
def _compute_step(fits: SolverBatch, fit: int, n_coef: int) -> None:
    """Set the `step`, `trial_coef` and `squared_decrement` of `fit`."""
    step = fits.step[fit]
    step_size = fits.step_size[fit]
    fits.squared_decrement[fit] = multiply_vector(
        fits.inverse_hessian[fit], n_coef, fits.gradient[fit], step
    )
    for a in range(n_coef):
        step[a] *= -step_size
        fits.trial_coef[fit, a] = fits.coef[fit, a] + step[a]


@njit_inline(fastmath=FASTMATH_FLAGS)
def _has_converged(
    problem: LogisticProblem,
    fits: SolverBatch,
    fit: int,
    tolerance: float,
    buffers: BlockBuffers,
    y_pred: np.ndarray,
) -> bool:
    """Return whether `fit` may stop at `trial_coef`. If so, `y_pred` contains its predictions."""
    # The change of the decision values is proportional to the Newton decrement, so one check
    # predicts when the next one can succeed. This is 1.1 to 1.2 times as fast as checking after
    # every step.
    decrement = np.sqrt(abs(fits.squared_decrement[fit]))
    if fits.step_size[fit] < 1 or decrement > fits.check_threshold[fit]:
        return False
    columns = fits.columns[fit, : fits.n_columns[fit]]
    margin, max_change = predict_test_rows(
        problem, columns, fits.trial_coef[fit], fits.step[fit], buffers, y_pred
    )
    allowed_change = compute_allowed_change(margin, tolerance)
    fits.check_threshold[fit] = decrement * allowed_change / max(max_change, allowed_change)
    return max_change <= allowed_change


@njit_inline(fastmath=FASTMATH_FLAGS)
def _update_line_search(fits: SolverBatch, fit: int, n_coef: int) -> None:
    """Given `trial_gradient`, shorten the step, or accept it and update the inverse Hessian."""
    step = fits.step[fit, :n_coef]
    gradient = fits.gradient[fit]
    trial_gradient = fits.trial_gradient[fit]
    initial_slope = -fits.step_size[fit] * fits.squared_decrement[fit]
    final_slope = 0.0
    for a in range(n_coef):
        final_slope += trial_gradient[a] * step[a]
    if final_slope > -initial_slope / 2:
        fits.step_size[fit] *= max(initial_slope / (initial_slope - final_slope), 0.1)
        return
    fits.step_size[fit] = 1.0
    gradient_change = fits.trial_coef[fit]  # Each entry is reused after it is copied to coef.
    for a in range(n_coef):
        fits.coef[fit, a] = fits.trial_coef[fit, a]
        gradient_change[a] = trial_gradient[a] - gradient[a]
        gradient[a] = trial_gradient[a]
    if final_slope > initial_slope:
        apply_bfgs_update(
            fits.inverse_hessian[fit],
            step,
            gradient_change,
            final_slope - initial_slope,
            fits.buffer,
        )


@njit_no_refcount()
def _sort_coefficients(
    columns: np.ndarray, n_outputs: int, coef: np.ndarray, out: np.ndarray
) -> None:
    """Copy `coef` to `out` in the order of `BatchSolution.coefficients`."""
    for j in range(len(columns)):
        n_smaller = 0
        for other in range(len(columns)):
            n_smaller += columns[other] < columns[j]
        position = n_smaller + 1 if j else 0
        for k in range(n_outputs):
            out[position * n_outputs + k] = coef[j * n_outputs + k]
