"""Detect an estimator whose solver stops far from the optimum, because of the columns' scales.

The kernel is discarded for such an estimator, so this module must not call compiled code. It finds
the optimum by Newton's method from the estimator's solution, for the loss that `loss` defines.
"""

from itertools import combinations_with_replacement

import numpy as np
from scipy.special import log_softmax
from sklearn.base import clone

from fairfs._kernels.base import FoldData
from fairfs._kernels.logistic.convergence import CLASS_TOLERANCE
from fairfs._kernels.logistic.design_matrix import get_l2_coupling
from fairfs._utils.types import Estimator
from fairfs._utils.warning_filters import ignore_warnings

# The estimator is fitted on the columns of largest magnitude together, up to both of the first two
# limits, and on each of the columns of smallest range separately.
MAX_PROBE_COLUMNS = 200
MAX_PROBE_COEFFICIENTS = 600
MAX_SMALL_RANGE_PROBES = 5
MAX_NEWTON_ITERATIONS = 100


def is_underconverged(
    estimator: Estimator, fold: FoldData, weight: np.ndarray, l2_strength: float
) -> bool:
    """Return whether `estimator` stops far from the optimum. `weight` includes class weights."""
    train_columns = fold.columns.take(fold.train, axis=1)
    magnitude = np.sqrt(np.einsum("ji,ji->j", train_columns, train_columns) / len(fold.train))
    probes = []
    if magnitude.max() > 3 or l2_strength < 0.01:
        coefficients_per_column = 1 if fold.n_classes == 2 else fold.n_classes
        n_probed = min(MAX_PROBE_COLUMNS, MAX_PROBE_COEFFICIENTS // coefficients_per_column)
        probes.append(np.sort(np.argsort(magnitude, kind="stable")[-n_probed:]))
    # For a column with a very small range, the gradient is below tol before any iteration.
    ranges = np.ptp(train_columns, axis=1)
    candidates = np.flatnonzero((ranges > 0) & (ranges < 0.1))
    small_columns = [j for j in candidates if train_columns[j].var() < 1e-4]
    small_columns.sort(key=lambda j: ranges[j])
    probes += [np.array([j]) for j in small_columns[:MAX_SMALL_RANGE_PROBES]]
    return any(
        _is_far_from_optimum(estimator, train_columns[probe], fold, weight, l2_strength)
        for probe in probes
    )


def _is_far_from_optimum(
    estimator: Estimator, x: np.ndarray, fold: FoldData, weight: np.ndarray, l2_strength: float
) -> bool:
    """Return whether `estimator` and the optimum predict differently for ``x[column, row]``."""
    with ignore_warnings(Warning):
        model = clone(estimator).fit(x.T, fold.y, sample_weight=fold.weight)
    means = x.mean(axis=1)
    design = np.vstack([np.ones(x.shape[1]), x - means[:, None]])
    coef = np.column_stack([model.intercept_ + model.coef_ @ means, model.coef_])
    if fold.n_classes > 2:
        coef = coef[1:] - coef[0]
    optimal_coef = find_optimum(design, fold.y, weight, l2_strength, initial_coef=coef)
    if optimal_coef is None:
        return True
    optimal_proba = np.exp(_compute_log_proba(design, optimal_coef))
    estimator_proba = np.exp(_compute_log_proba(design, coef))
    mean_error = np.abs(optimal_proba - estimator_proba).max(axis=0).mean()
    n_changed = np.count_nonzero(optimal_proba.argmax(axis=0) != estimator_proba.argmax(axis=0))
    return bool(mean_error > 0.003 or n_changed > 1 + len(fold.y) / 100)


def find_optimum(
    design: np.ndarray,
    y: np.ndarray,
    weight: np.ndarray,
    l2_strength: float,
    *,
    initial_coef: np.ndarray,
) -> np.ndarray | None:
    """Return the optimal coefficients [output, column], or None if Newton's method fails.

    `design` is [column, row], and its first column is the intercept column.
    """
    n_outputs, n_columns = initial_coef.shape
    is_penalized = np.arange(n_columns) > 0
    output_penalty = np.eye(n_outputs) - get_l2_coupling(n_outputs + 1)
    penalty = np.kron(output_penalty, np.diag(l2_strength * is_penalized))
    target = y == np.arange(1, n_outputs + 1)[:, None]

    def compute_loss(coef: np.ndarray) -> float:
        log_likelihood = _compute_log_proba(design, coef)[y, np.arange(len(y))] @ weight
        return coef.ravel() @ penalty @ coef.ravel() / 2 - log_likelihood

    coef = initial_coef
    for _ in range(MAX_NEWTON_ITERATIONS):
        proba = np.exp(_compute_log_proba(design, coef)[1:])
        gradient = ((weight * (proba - target)) @ design.T).ravel() + penalty @ coef.ravel()
        hessian = _compute_hessian(design, proba, weight) + penalty
        # The shift keeps the Hessian invertible if large collinear columns round the penalty away.
        hessian[np.diag_indices_from(hessian)] *= 1 + 1e-12
        try:
            step = -np.linalg.solve(hessian, gradient).reshape(coef.shape)
        except np.linalg.LinAlgError:
            return None
        max_change = np.abs(step @ design).max()
        if max_change <= CLASS_TOLERANCE:
            return coef + step
        if not np.isfinite(max_change):
            return None
        loss = compute_loss(coef)
        while max_change > CLASS_TOLERANCE and compute_loss(coef + step) > loss:
            step /= 2
            max_change /= 2
        coef = coef + step
    return None


def _compute_log_proba(design: np.ndarray, coef: np.ndarray) -> np.ndarray:
    """Return the log-probabilities [class, row]."""
    return log_softmax(np.vstack([np.zeros(design.shape[1]), coef @ design]), axis=0)


def _compute_hessian(design: np.ndarray, proba: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Return the Hessian of the unpenalized loss, in the order [output, column] on each axis."""
    n_outputs = len(proba)
    n_columns = len(design)
    hessian = np.empty((n_outputs, n_columns, n_outputs, n_columns))
    for k, other in combinations_with_replacement(range(n_outputs), 2):
        covariance = proba[k] * ((k == other) - proba[other])
        block = (design * (weight * covariance)) @ design.T
        hessian[k, :, other] = block
        hessian[other, :, k] = block
    return hessian.reshape(n_outputs * n_columns, -1)
