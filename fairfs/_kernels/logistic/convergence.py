"""The stopping criterion, which is defined on the decision values of the test rows.

BFGS converges superlinearly near the optimum. The sum of all remaining steps therefore changes a
decision value by less than the latest step did. This is an asymptotic argument and not a proof, so
the tests compare the results with scikit-learn's. The argument gives two criteria:

- The predicted classes have converged if the latest step changed no decision value by more than
  half of the margin. The margin is the smallest change that could alter the class of a test row.
- The decision values have converged if the latest step changed none by more than the tolerance.
"""

import numpy as np

from fairfs._kernels.jit import njit_inline, njit_no_refcount
from fairfs._kernels.logistic.design_matrix import (
    FASTMATH_FLAGS,
    LogisticProblem,
    compute_decision_values,
)
from fairfs._kernels.logistic.loss import BlockBuffers

TIE_TOLERANCE = 1e-9  # Decision values within this difference tie, and the first class is chosen.
# The largest change of a decision value in the final step, regardless of the margin.
CLASS_TOLERANCE = 0.01
PROBABILITY_TOLERANCE = 1e-10


@njit_inline(fastmath=FASTMATH_FLAGS)
def compute_allowed_change(margin: float, tolerance: float) -> float:
    """Return the largest change that a final step may make. It is positive even for a tie."""
    return max(min(margin / 2, tolerance), TIE_TOLERANCE / 100)


@njit_no_refcount(fastmath=FASTMATH_FLAGS)
def predict_test_rows(
    problem: LogisticProblem,
    columns: np.ndarray,
    coef: np.ndarray,
    step: np.ndarray,
    buffers: BlockBuffers,
    out: np.ndarray,
) -> tuple[float, float]:
    """Write the classes of the test rows at `coef` to `out`.

    Return the margin, and the largest change of a decision value that `step` caused.
    """
    z = buffers.values
    block_size = z.shape[1]
    margin = np.inf
    max_change = 0.0
    for block in range(len(problem.test_blocks)):
        start = block * block_size
        n_rows = min(block_size, problem.n_test - start)
        compute_decision_values(problem.test_blocks[block], columns, step, z)
        for k in range(problem.n_outputs):
            for i in range(n_rows):
                max_change = max(max_change, abs(z[k, i]))
        compute_decision_values(problem.test_blocks[block], columns, coef, z)
        block_margin = _predict_classes(z, buffers.multiclass, out[start : start + n_rows])
        margin = min(margin, block_margin)
    return margin, max_change


@njit_inline(fastmath=FASTMATH_FLAGS)
def _predict_classes(z: np.ndarray, multiclass_buffer: np.ndarray | None, out: np.ndarray) -> float:
    """Write the classes of the first ``len(out)`` rows of `z` to `out`, and return the margin."""
    n_rows = len(out)
    margin = np.inf
    if multiclass_buffer is None:
        for i in range(n_rows):
            out[i] = z[0, i] > TIE_TOLERANCE
            margin = min(margin, abs(z[0, i]))
        return margin
    largest = multiclass_buffer[0]
    second_largest = multiclass_buffer[1]
    for i in range(n_rows):
        out[i] = 0
        largest[i] = 0.0
        second_largest[i] = -1e300
    for k in range(len(z)):
        for i in range(n_rows):
            is_largest = z[k, i] > largest[i] + TIE_TOLERANCE
            out[i] = max(out[i], np.uint8((k + 1) * is_largest))
            second_largest[i] = max(second_largest[i], min(largest[i], z[k, i]))
            largest[i] = max(largest[i], z[k, i])
    for i in range(n_rows):
        margin = min(margin, (largest[i] - second_largest[i]) / 2)
    return margin
