"""The state of the fits in progress.

Several fits iterate over the training rows together, so that each block is loaded from memory once
for all of them. On long datasets, this is 1.2 times as fast as one fit at a time.

Invariants:

- Each array has one row for each fit. A fit uses only the first ``n_columns * n_outputs`` entries
  along a coefficient axis.
- A fit is inactive if and only if its `n_columns` is 0.
"""

from typing import NamedTuple

import numpy as np

from fairfs._kernels.jit import njit_cached
from fairfs._kernels.logistic.design_matrix import LogisticProblem

MAX_CONCURRENT_FITS = 8
# Up to this number of blocks, the training rows stay in the CPU cache. The fits then run one at a
# time, so that the inverse Hessian stays in the cache too.
MAX_CACHED_BLOCKS = 16


class SolverBatch(NamedTuple):
    """The BFGS state of the fits that run concurrently."""

    n_columns: np.ndarray  # [fit], including the intercept column
    columns: np.ndarray  # [fit, position]: column indices
    coef: np.ndarray  # [fit, coefficient]
    gradient: np.ndarray  # [fit, coefficient], at `coef`
    inverse_hessian: np.ndarray  # [fit, coefficient, coefficient]
    step: np.ndarray  # [fit, coefficient]
    trial_coef: np.ndarray  # [fit, coefficient]: coef + step
    trial_gradient: np.ndarray  # [fit, coefficient], at `trial_coef`
    step_size: np.ndarray  # [fit]: `step` as a fraction of the full quasi-Newton step
    # [fit]: gradient @ inverse_hessian @ gradient, which is the squared Newton decrement, and the
    # negated initial slope of the loss along the full step
    squared_decrement: np.ndarray
    check_threshold: np.ndarray  # [fit]: the Newton decrement below which convergence is checked
    buffer: np.ndarray  # [coefficient]: temporary storage for all fits


@njit_cached()
def allocate_solver_batch(problem: LogisticProblem, max_columns: int) -> SolverBatch:
    """Return a batch of inactive fits, each with capacity for `max_columns` columns."""
    n_fits = MAX_CONCURRENT_FITS if len(problem.train_blocks) > MAX_CACHED_BLOCKS else 1
    n_coef = max_columns * problem.n_outputs
    return SolverBatch(
        n_columns=np.zeros(n_fits, np.int64),
        columns=np.empty((n_fits, max_columns), np.uint64),
        coef=np.empty((n_fits, n_coef)),
        gradient=np.empty((n_fits, n_coef)),
        inverse_hessian=np.empty((n_fits, n_coef, n_coef)),
        step=np.empty((n_fits, n_coef)),
        trial_coef=np.empty((n_fits, n_coef)),
        trial_gradient=np.empty((n_fits, n_coef)),
        step_size=np.empty(n_fits),
        squared_decrement=np.empty(n_fits),
        check_threshold=np.empty(n_fits),
        buffer=np.empty(n_coef),
    )
