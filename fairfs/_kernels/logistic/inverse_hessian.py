"""Update the inverse M of a Hessian H, in O(n_coef²) time for each update.

Invariants:

- M is the top left corner, of size `n_coef`, of the square array `inverse`.
- M determines only the search direction. An error in M increases the number of iterations, and
  does not change the optimum.
"""

import numpy as np

from fairfs._kernels.jit import njit_inline, njit_no_refcount, uint64
from fairfs._kernels.logistic.design_matrix import FASTMATH_FLAGS


@njit_inline(fastmath=FASTMATH_FLAGS)
def multiply_vector(inverse: np.ndarray, n_coef: int, vector: np.ndarray, out: np.ndarray) -> float:
    """Write ``M @ vector`` to `out`, and return ``vector @ M @ vector``."""
    quadratic_form = 0.0
    for a in range(n_coef):
        total = 0.0
        for b in range(n_coef):
            total += inverse[a, b] * vector[b]
        out[a] = total
        quadratic_form += total * vector[a]
    return quadratic_form


@njit_no_refcount(fastmath=FASTMATH_FLAGS)
def append_column(
    inverse: np.ndarray,
    n_columns: int,
    hessian: np.ndarray,
    l2_strength: float,
    l2_coupling: float,
    border: np.ndarray,
    product: np.ndarray,
) -> None:
    """Extend M from `n_columns` by one column, given its entry of `ColumnDerivatives.hessian`.

    This is the bordering method. Each coefficient of the column extends H by a border vector e and
    a diagonal element c. With v = M e and the pivot c - e · v, which is the Schur complement, the
    new inverse is

        [M 0]   [ v] [ v]ᵀ
        [0 0] + [-1] [-1]  / pivot

    `border` and `product` are buffers for e and v.
    """
    n_outputs = len(hessian)
    penalty = l2_strength if n_columns else 0.0  # The first column is the intercept column.
    for k in range(n_outputs):
        n_coef = n_columns * n_outputs + k
        for other in range(n_outputs):
            for j in range(n_columns + 1):
                border[j * n_outputs + other] = hessian[
                    min(k, other), j * n_outputs + max(k, other)
                ]
            border[n_columns * n_outputs + other] += penalty * ((k == other) - l2_coupling)
        diagonal = border[n_coef]
        pivot = diagonal - multiply_vector(inverse, n_coef, border, product)
        # For a collinear column, rounding error could make the pivot negative. The exact pivot is
        # at least that of the penalty matrix alone.
        penalty_pivot = penalty * (1 - l2_coupling / (1 - k * l2_coupling))
        pivot = max(pivot, penalty_pivot + max(1e-9 * diagonal, 1e-12))
        product[n_coef] = -1.0
        for a in range(n_coef + 1):
            inverse[a, n_coef] = 0.0
            inverse[n_coef, a] = 0.0
        for a in range(n_coef + 1):
            factor = product[a] / pivot
            for b in range(n_coef + 1):
                inverse[a, b] += factor * product[b]


@njit_no_refcount(fastmath=FASTMATH_FLAGS)
def remove_coefficient(
    inverse: np.ndarray, n_coef: int, index: int, coef: np.ndarray, row: np.ndarray
) -> None:
    """Remove the coefficient `index` from M and `coef`, and shift the later entries down.

    This reverses one bordering step. With r for row `index` of M, r rᵀ / r[index] is subtracted
    from M. The other coefficients change by -r coef[index] / r[index], which minimizes the
    quadratic approximation of the loss subject to coef[index] = 0. `row` is a buffer for r.
    """
    removed_value = coef[index]
    pivot = inverse[index, index]
    for a in range(n_coef - 1):
        row[a] = inverse[index, a + (a >= index)]
    for a in range(n_coef - 1):
        source = a + (a >= index)
        factor = row[a] / pivot
        coef[a] = coef[source] - factor * removed_value
        for b in range(n_coef - 1):
            inverse[a, b] = inverse[source, uint64(b + (b >= index))] - factor * row[b]


@njit_inline(fastmath=FASTMATH_FLAGS)
def apply_bfgs_update(
    inverse: np.ndarray,
    step: np.ndarray,
    gradient_change: np.ndarray,
    curvature: float,
    product: np.ndarray,
) -> None:
    """Apply the rank-two update after which M maps `gradient_change` to `step`.

    With s for `step`, y for `gradient_change`, v = M y and ρ = 1 / (s · y), the update adds
    ρ (1 + ρ y · v) s sᵀ - ρ (v sᵀ + s vᵀ) to M. M remains positive definite if `curvature`, which
    is s · y, is positive. `product` is a buffer for v.
    """
    n_coef = len(step)
    rho = 1 / curvature
    scale = rho * (1 + rho * multiply_vector(inverse, n_coef, gradient_change, product))
    for a in range(n_coef):
        step_factor = scale * step[a] - rho * product[a]
        product_factor = rho * step[a]
        for b in range(n_coef):
            inverse[a, b] += step_factor * step[b] - product_factor * product[b]
