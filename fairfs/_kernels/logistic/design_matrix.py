"""The rows of a fold, and the matrix-vector products that dominate the solver's run time.

Invariants:

- The rows are stored in blocks of equal size. A padding row has the weight 0.
- The columns are centered on their training means. Centering changes only the intercept, and makes
  the intercept nearly independent of the other coefficients.
- The last column of a block is the intercept column, which contains ones.
"""

from typing import NamedTuple

import numpy as np

from fairfs._kernels.base import FoldData
from fairfs._kernels.blocks import make_blocks
from fairfs._kernels.jit import njit_cached, njit_no_refcount, uint64

# These flags let the compiler reorder sums, and therefore vectorize them. Later iterations of the
# solver correct the rounding error. njit_inline and njit_no_refcount each add a speed-up of 1.1.
FASTMATH_FLAGS = {"reassoc", "contract", "nsz", "nnan"}
MAX_BLOCK_SIZE = 256  # Rows.


class LogisticProblem(NamedTuple):
    """The data and the penalty of one fold. The solver does not modify them."""

    train_blocks: np.ndarray  # [block, column, row]
    target: np.ndarray  # [block, output, row]: 1 if the row has the output's class, otherwise 0
    weight: np.ndarray  # [block, row]: the sample weights, divided by their mean
    test_blocks: np.ndarray  # [block, column, row]
    n_test: int
    n_outputs: int
    l2_strength: float  # divided by the mean of the sample weights
    l2_coupling: float  # the constant c of the penalty, which `loss` defines


def get_l2_coupling(n_classes: int) -> float:
    """Return the constant c of the penalty, which `loss` defines."""
    return 0.0 if n_classes == 2 else 1 / n_classes


def make_logistic_problem(
    fold: FoldData, sample_weight: np.ndarray, l2_strength: float
) -> LogisticProblem:
    """Convert `fold` to blocks. `sample_weight` includes class weights, unlike ``fold.weight``."""
    output_classes = np.arange(1, fold.n_classes)
    target = (fold.y == output_classes[:, None]).astype(float)
    column_means = _compute_column_means(fold.columns, fold.train)
    all_rows = np.arange(len(fold.train))
    normalized_weight = sample_weight[None] / sample_weight.mean()

    def make_design_blocks(rows: np.ndarray) -> np.ndarray:
        return make_blocks(
            fold.columns,
            rows,
            max_block_size=MAX_BLOCK_SIZE,
            offset=column_means,
            add_intercept=True,
        )

    return LogisticProblem(
        train_blocks=make_design_blocks(fold.train),
        target=make_blocks(target, all_rows, max_block_size=MAX_BLOCK_SIZE),
        weight=make_blocks(normalized_weight, all_rows, max_block_size=MAX_BLOCK_SIZE)[:, 0],
        test_blocks=make_design_blocks(fold.test),
        n_test=len(fold.test),
        n_outputs=len(output_classes),
        l2_strength=l2_strength / sample_weight.mean(),
        l2_coupling=get_l2_coupling(fold.n_classes),
    )


@njit_cached(fastmath=FASTMATH_FLAGS)
def _compute_column_means(columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
    means = np.zeros(len(columns))
    for j in range(len(columns)):
        total = 0.0
        for i in range(len(rows)):
            total += columns[j, uint64(rows[i])]
        means[j] = total / len(rows)
    return means


@njit_no_refcount(fastmath=FASTMATH_FLAGS)
def compute_decision_values(
    x: np.ndarray, columns: np.ndarray, coefficients: np.ndarray, out: np.ndarray
) -> None:
    """Write the product of ``x[columns]`` and `coefficients` to ``out[output, row]``."""
    n_outputs, n_rows = out.shape
    # The loop over the columns after the intercept is unrolled by 4, for a speed-up of 1.1 to 1.15.
    unrolled_end = 1 + (len(columns) - 1) // 4 * 4
    for k in range(n_outputs):
        intercept = coefficients[k]
        for i in range(n_rows):
            out[k, i] = intercept
    for j in range(1, unrolled_end, 4):
        x0 = x[columns[j]]
        x1 = x[columns[j + 1]]
        x2 = x[columns[j + 2]]
        x3 = x[columns[j + 3]]
        for k in range(n_outputs):
            c0 = coefficients[j * n_outputs + k]
            c1 = coefficients[(j + 1) * n_outputs + k]
            c2 = coefficients[(j + 2) * n_outputs + k]
            c3 = coefficients[(j + 3) * n_outputs + k]
            for i in range(n_rows):
                out[k, i] += c0 * x0[i] + c1 * x1[i] + c2 * x2[i] + c3 * x3[i]
    for j in range(unrolled_end, len(columns)):
        x0 = x[columns[j]]
        for k in range(n_outputs):
            c0 = coefficients[j * n_outputs + k]
            for i in range(n_rows):
                out[k, i] += c0 * x0[i]


@njit_no_refcount(fastmath=FASTMATH_FLAGS)
def add_transposed_product(
    x: np.ndarray, columns: np.ndarray, values: np.ndarray, first_output: int, out: np.ndarray
) -> None:
    """Add ``x[columns[j]] @ values[k]`` to coefficient (j, k) of `out`, for k >= `first_output`."""
    n_outputs, n_rows = values.shape
    unrolled_end = len(columns) // 4 * 4
    for j in range(0, unrolled_end, 4):
        x0 = x[columns[j]]
        x1 = x[columns[j + 1]]
        x2 = x[columns[j + 2]]
        x3 = x[columns[j + 3]]
        for k in range(first_output, n_outputs):
            sum0 = sum1 = sum2 = sum3 = 0.0
            for i in range(n_rows):
                sum0 += values[k, i] * x0[i]
                sum1 += values[k, i] * x1[i]
                sum2 += values[k, i] * x2[i]
                sum3 += values[k, i] * x3[i]
            out[j * n_outputs + k] += sum0
            out[(j + 1) * n_outputs + k] += sum1
            out[(j + 2) * n_outputs + k] += sum2
            out[(j + 3) * n_outputs + k] += sum3
    for j in range(unrolled_end, len(columns)):
        x0 = x[columns[j]]
        for k in range(first_output, n_outputs):
            sum0 = 0.0
            for i in range(n_rows):
                sum0 += values[k, i] * x0[i]
            out[j * n_outputs + k] += sum0
