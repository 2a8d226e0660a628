"""Compute binary probabilities so that rows with equal decision values tie exactly.

A ranking metric such as ROC AUC distinguishes a tie from an arbitrarily small difference.

Invariants:

- The terms of every row are summed in the same order.
- The decision values are rounded. Rounding removes the solver's residual error, which depends on
  the parent.
"""

import numpy as np

from fairfs._kernels.jit import njit_cached
from fairfs._kernels.logistic.bfgs import BatchSolution
from fairfs._kernels.logistic.design_matrix import LogisticProblem

ROUNDING_STEP = 2.0**-27  # This is much larger than convergence.PROBABILITY_TOLERANCE.
# If the decision values vary less than this, rounding would tie rows that scikit-learn ranks.
MIN_DECISION_STD = 1e-5


@njit_cached()
def write_probabilities(
    problem: LogisticProblem,
    column_variance: np.ndarray,
    subsets: np.ndarray,
    solution: BatchSolution,
    out: np.ndarray,
) -> None:
    """Write the probabilities of class 1 to `out`, and mark nearly constant models for fallback."""
    n_blocks, _, block_size = problem.test_blocks.shape
    z = np.empty(block_size)
    for s in range(len(subsets)):
        if solution.needs_fallback[s]:
            continue
        columns = np.flatnonzero(subsets[s])
        intercept = solution.coefficients[s, 0]
        slopes = solution.coefficients[s, 1:]
        std_bound = 0.0  # An upper bound on the standard deviation of z in the training rows.
        for position, j in enumerate(columns):
            std_bound += abs(slopes[position]) * np.sqrt(column_variance[j])
        solution.needs_fallback[s] = std_bound < MIN_DECISION_STD
        for block in range(n_blocks):
            for i in range(block_size):
                z[i] = intercept
            for position, j in enumerate(columns):
                slope = slopes[position]
                for i in range(block_size):
                    z[i] += slope * problem.test_blocks[block, j, i]
            start = block * block_size
            for i in range(min(block_size, problem.n_test - start)):
                rounded = np.rint(z[i] / ROUNDING_STEP) * ROUNDING_STEP
                out[s, start + i] = 1 / (1 + np.exp(-rounded))
