"""The gradient and the Hessian of the penalized log loss.

Row i has the weight w[i], the values x[i, j] and the targets t[i, k]. With the coefficients β, its
decision values are z[i, k] = Σ_j x[i, j] β[j, k]. Its probabilities p[i, k] are the softmax of z
and of class 0's decision value, which is 0. The L2 strength λ does not apply to the intercepts.

    loss                    = -Σ_i w[i] log(p of row i's class)          + λ Σ_j β[j]ᵀ P β[j] / 2
    gradient[j, k]          =  Σ_i w[i] x[i, j] (p[i, k] - t[i, k])      + λ (P β[j])[k]
    Hessian[(j, k), (m, l)] =  Σ_i w[i] x[i, j] x[i, m] p[i, k] ([k = l] - p[i, l])
                                                                         + λ [j = m] P[k, l]

The penalty matrix is P = I - c 1 1ᵀ. For two classes, c is 0. For more classes, scikit-learn has
coefficients for class 0 too, and at its optimum those of each column sum to 0. Its penalty then
equals this one with c = 1 / n_classes. Omitting class 0 saves one output in every product.

This loss is proportional to scikit-learn's. It is convex, and its minimum is unique. The solver
never evaluates the loss.
"""

from typing import NamedTuple

import numpy as np

from fairfs._kernels.blocks import allocate_aligned
from fairfs._kernels.jit import int64, njit_inline, njit_no_refcount
from fairfs._kernels.logistic.design_matrix import (
    FASTMATH_FLAGS,
    LogisticProblem,
    add_transposed_product,
    compute_decision_values,
)


class BlockBuffers(NamedTuple):
    """Temporary arrays for one block of rows."""

    values: np.ndarray  # [output, row]: decision values, then probabilities, then residuals
    products: np.ndarray  # [output, row]
    # [2, row], or None for a binary problem. numba resolves `is None` from an argument's type,
    # so a binary fit compiles no multiclass code.
    multiclass: np.ndarray | None


class ColumnDerivatives(NamedTuple):
    """The derivatives of the unpenalized loss for the last column of each of several lists."""

    gradient: np.ndarray  # [list, output]
    # [list, k, (m, l)]: the entry for output k of the last column and output l of the list's m-th
    # column. The Hessian is symmetric in k and l, so only the entries with l >= k are computed.
    hessian: np.ndarray


def allocate_block_buffers(blocks: np.ndarray, n_outputs: int) -> BlockBuffers:
    """Return uninitialized buffers for one element of `blocks`."""
    block_size = blocks.shape[2]
    return BlockBuffers(
        values=allocate_aligned(n_outputs, block_size),
        products=allocate_aligned(n_outputs, block_size),
        multiclass=allocate_aligned(2, block_size) if n_outputs > 1 else None,
    )


@njit_inline(fastmath=FASTMATH_FLAGS)
def _compute_exp_fraction(z: float) -> tuple[float, float]:
    """Return exp(z) as a numerator and a denominator.

    The fraction is a Padé approximant of exp(z / 32), squared 5 times. Unlike the library's exp,
    this function is vectorized, which makes the solver about twice as fast. The relative error is
    below 1e-9, and is much smaller unless the probability is very close to 0 or 1.
    """
    r = min(max(z, -40.0), 40.0) * (1 / 32)
    square = r * r
    even = 1 + square * (5 / 44 + square * (1 / 792 + square * (1 / 665280)))
    odd = r * (1 / 2 + square * (1 / 66 + square * (1 / 15840)))
    numerator = even + odd
    denominator = even - odd
    for _ in range(5):
        numerator *= numerator
        denominator *= denominator
    return numerator, denominator


@njit_no_refcount(fastmath=FASTMATH_FLAGS)
def _convert_to_probabilities(z: np.ndarray, multiclass_buffer: np.ndarray | None) -> None:
    """Replace the decision values ``z[output, row]`` with the probabilities."""
    n_outputs, n_rows = z.shape
    if multiclass_buffer is None:
        for i in range(n_rows):
            numerator, denominator = _compute_exp_fraction(z[0, i])
            z[0, i] = numerator / (numerator + denominator)
        return
    row_max = multiclass_buffer[0]
    total = multiclass_buffer[1]
    for i in range(n_rows):
        row_max[i] = 0.0
    for k in range(n_outputs):
        for i in range(n_rows):
            row_max[i] = max(row_max[i], z[k, i])
    for i in range(n_rows):
        numerator, denominator = _compute_exp_fraction(-row_max[i])
        total[i] = numerator / denominator
    for k in range(n_outputs):
        for i in range(n_rows):
            numerator, denominator = _compute_exp_fraction(z[k, i] - row_max[i])
            z[k, i] = numerator / denominator
            total[i] += z[k, i]
    scale = total  # Inverting in place takes one division for each row, not for each output.
    for i in range(n_rows):
        scale[i] = 1 / total[i]
    for k in range(n_outputs):
        for i in range(n_rows):
            z[k, i] *= scale[i]


@njit_inline(fastmath=FASTMATH_FLAGS)
def set_penalty_gradient(problem: LogisticProblem, coef: np.ndarray, out: np.ndarray) -> None:
    """Write the gradient of the L2 penalty at `coef` to `out`."""
    n_outputs = problem.n_outputs
    for start in range(0, len(coef), n_outputs):
        l2_strength = problem.l2_strength if start else 0.0
        total = 0.0
        for a in range(start, start + n_outputs):
            total += coef[a]
        for a in range(start, start + n_outputs):
            out[a] = l2_strength * (coef[a] - problem.l2_coupling * total)


@njit_no_refcount(fastmath=FASTMATH_FLAGS)
def add_block_gradient(
    problem: LogisticProblem,
    block: int,
    columns: np.ndarray,
    coef: np.ndarray,
    buffers: BlockBuffers,
    out: np.ndarray,
) -> None:
    """Add the gradient of the training rows in `block` to `out`."""
    x = problem.train_blocks[block]
    values = buffers.values
    compute_decision_values(x, columns, coef, values)
    _convert_to_probabilities(values, buffers.multiclass)
    n_outputs, n_rows = values.shape
    for k in range(n_outputs):
        for i in range(n_rows):
            values[k, i] = problem.weight[block, i] * (values[k, i] - problem.target[block, k, i])
    first_output = int64(0)  # numba would compile a second specialization for a literal.
    add_transposed_product(x, columns, values, first_output, out)


@njit_no_refcount(fastmath=FASTMATH_FLAGS)
def add_column_derivatives(
    problem: LogisticProblem,
    columns: np.ndarray,
    coef: np.ndarray,
    column_lists: np.ndarray,
    lengths: np.ndarray,
    buffers: BlockBuffers,
    out: ColumnDerivatives,
) -> None:
    """Add the derivatives for all `column_lists` to `out`, in one pass over the training rows.

    The derivatives are evaluated at the coefficients `coef` for `columns`, and 0 for other columns.
    """
    p = buffers.values
    products = buffers.products
    n_outputs, n_rows = p.shape
    for block in range(len(problem.train_blocks)):
        x = problem.train_blocks[block]
        weight = problem.weight[block]
        compute_decision_values(x, columns, coef, p)
        _convert_to_probabilities(p, buffers.multiclass)
        for list_index in range(len(column_lists)):
            column_list = column_lists[list_index, : lengths[list_index]]
            last_column = x[column_list[-1]]
            for k in range(n_outputs):
                total = 0.0
                for i in range(n_rows):
                    total += weight[i] * last_column[i] * (p[k, i] - problem.target[block, k, i])
                out.gradient[list_index, k] += total
                for other in range(k, n_outputs):
                    for i in range(n_rows):
                        covariance = p[k, i] * ((k == other) - p[other, i])
                        products[other, i] = weight[i] * last_column[i] * covariance
                add_transposed_product(x, column_list, products, k, out.hessian[list_index, k])
