"""Least squares and ridge regression on many feature subsets, from Gram matrices.

One pass over the samples gives each fold's Gram matrix of its training samples, and one of its test
samples for each group. Coefficients and residual moments follow from those matrices alone, so the
cost of a subset does not depend on the number of samples.

All folds are solved at once: every array has the folds on its first axis. Columns are centred and
scaled to unit variance on the training samples, which makes the conditioning checks scale-free.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.preprocessing import StandardScaler

from fairfs._kernels.base import SubsetBatch
from fairfs._utils.splitters import Fold
from fairfs._utils.types import Estimator

# The normal equations lose about as many digits as the largest variance inflation factor has.
MAX_VARIANCE_INFLATION = 1e6
# LinearRegression discards singular values below `tol` times the largest. A subset whose condition
# number may come within this factor of that is left to scikit-learn.
TRUNCATION_MARGIN = 3
# An eigenvalue of a correlation matrix below this value is the rounding error of an exact zero.
MAX_NULL_EIGENVALUE = 1e-13
SUPPORTED_PARAMETERS = {
    LinearRegression: {"copy_X", "n_jobs", "tol"},
    Ridge: {"alpha", "copy_X", "max_iter", "random_state", "solver", "tol"},
}


def supports_least_squares(regressor: Estimator) -> bool:
    """Return whether `LeastSquaresKernel` reproduces this regressor."""
    kind = type(regressor)
    if kind not in SUPPORTED_PARAMETERS:
        return False
    parameters = regressor.get_params()
    changed = {
        name
        for name, default in kind().get_params().items()
        if repr(parameters[name]) != repr(default)
    }
    return (
        changed <= SUPPORTED_PARAMETERS[kind]
        and np.ndim(parameters.get("alpha", 0)) == 0
        and parameters.get("solver", "auto") in ("auto", "cholesky", "svd")
    )


class Solutions(NamedTuple):
    coefficients: np.ndarray  # [fold, subset, column], for the standardised columns and target
    needs_fallback: np.ndarray  # bool [fold, subset]


class TrainingSums(NamedTuple):
    """The statistics of one training set, for the columns of X and then the target."""

    total_weight: float
    means: np.ndarray
    gram: np.ndarray  # of the centred columns
    unweighted_variances: np.ndarray


class RegressionData:
    """The samples of a regression. Kernels on different folds share its cached statistics.

    The target `y` is in the unit in which the residuals are reported.
    """

    def __init__(self, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray) -> None:
        self.values = np.empty((len(y), X.shape[1] + 1))  # row-major, because folds take rows
        self.values[:, :-1] = X
        self.values[:, -1] = y
        self.sample_weight = sample_weight
        self.is_weighted = bool((sample_weight != 1).any())
        self._sums: dict[bytes, TrainingSums] = {}

    def get_training_sums(self, train: np.ndarray) -> TrainingSums:
        key = train.tobytes()
        if key not in self._sums:
            self._sums[key] = self._compute_training_sums(train)
        return self._sums[key]

    def _compute_training_sums(self, train: np.ndarray) -> TrainingSums:
        weights = self.sample_weight[train]
        centred = self.values.take(train, axis=0)
        means = weights @ centred / weights.sum()
        centred -= means
        if not self.is_weighted:
            gram = centred.T @ centred
            return TrainingSums(len(train), means, gram, gram.diagonal() / len(train))
        variances = centred.var(axis=0)
        centred *= np.sqrt(weights)[:, np.newaxis]
        return TrainingSums(weights.sum(), means, centred.T @ centred, variances)


class LeastSquaresKernel:
    """Fits `regressor`, after `scaler` if there is one, on subsets of the columns of `data`."""

    def __init__(
        self,
        regressor: Estimator,
        scaler: StandardScaler | None,
        data: RegressionData,
        folds: Sequence[Fold],
    ) -> None:
        self._data = data
        self._folds = folds
        sums = [data.get_training_sums(fold.train) for fold in folds]
        totals, self._means, grams, variances = map(np.array, zip(*sums, strict=True))
        totals = totals[:, np.newaxis]
        # The scaler divides by these variances. A Pipeline gives it no weights.
        variances = variances[:, :-1] if scaler is not None and scaler.with_std else np.ones(1)

        squares = np.einsum("fjj->fj", grams)[:, :-1].copy()
        is_constant = squares <= totals * (1e-13 * self._means[:, :-1]) ** 2
        self._scales = np.ones_like(self._means)
        # A constant column gets an infinite scale, and thus the coefficient 0.
        self._scales[:, :-1] = np.where(is_constant, np.inf, np.sqrt(squares))
        grams /= self._scales[:, :, np.newaxis] * self._scales[:, np.newaxis, :]
        # The squared norms of the centred columns that the regressor receives.
        self._squared_norms = np.where(
            is_constant, 0, squares / np.where(variances > 0, variances, 1)
        )
        self._inverse_squared_norms = 1 / np.where(is_constant, np.inf, self._squared_norms)
        self._gram = grams[:, :-1, :-1]
        self._correlations = grams[:, :-1, -1]
        diagonal = np.einsum("fjj->fj", self._gram)
        diagonal[...] = 1 + getattr(regressor, "alpha", 0) * self._inverse_squared_norms
        tol = regressor.tol if isinstance(regressor, LinearRegression) else 0
        self._min_eigenvalue_ratio = (TRUNCATION_MARGIN * tol) ** 2
        self._max_null_eigenvalue = min((tol / TRUNCATION_MARGIN) ** 2, MAX_NULL_EIGENVALUE)

    def solve_batch(self, batch: SubsetBatch) -> Solutions:
        """Solve each subset. One that adds or removes one column starts from its parent."""
        n_subsets, n_columns = batch.subsets.shape
        solutions = Solutions(
            np.zeros((len(self._folds), n_subsets, n_columns)),
            np.zeros((len(self._folds), n_subsets), bool),
        )
        with np.errstate(all="ignore"):
            for parent, start, end in zip(
                batch.parents, batch.starts, batch.starts[1:], strict=False
            ):
                subsets = batch.subsets[start:end]
                changes = subsets != parent
                is_neighbor = changes.sum(axis=1) == 1
                if is_neighbor.all():
                    self._solve_neighbors(
                        parent, changes.argmax(axis=1), solutions, slice(start, end)
                    )
                    continue
                for index in range(start, end):  # as the neighbour of itself without one column
                    last = np.flatnonzero(batch.subsets[index])[-1:]
                    others = batch.subsets[index].copy()
                    others[last] = False
                    self._solve_neighbors(others, last, solutions, slice(index, index + 1))
            if self._max_null_eigenvalue:
                for index in np.flatnonzero(solutions.needs_fallback.any(axis=0)).tolist():
                    self._solve_minimum_norm(np.flatnonzero(batch.subsets[index]), solutions, index)
        solutions.coefficients[solutions.needs_fallback] = 0
        return solutions

    def _solve_neighbors(
        self, parent: np.ndarray, changed: np.ndarray, solutions: Solutions, rows: slice
    ) -> None:
        """Update the parent's solution by one rank for each of the `changed` columns.

        With H the inverse Gram matrix of the parent, padded with zeros, a neighbour's inverse is
        ``H + u u' / pivot``. The vector u and the pivot differ between adding and removing.
        """
        members = np.flatnonzero(parent)
        positions = np.arange(len(changed))
        cross = self._gram[:, members]  # [fold, member, column]
        inverse = _invert_matrices(cross[:, :, members])
        parent_coefficients = np.zeros_like(self._correlations)
        parent_coefficients[:, members] = np.matvec(inverse, self._correlations[:, members])
        parent_inflation = np.zeros_like(self._correlations)
        parent_inflation[:, members] = np.einsum("fjj->fj", inverse)

        cross = cross[:, :, changed]
        vectors = np.zeros((len(self._folds), len(changed), len(parent)))
        projections = inverse @ cross  # [fold, member, neighbour]
        pivots = self._gram[:, changed, changed] - (cross * projections).sum(axis=1)
        vectors[:, :, members] = -projections.mT
        vectors[:, positions, changed] = 1
        is_removal = parent[changed]
        if is_removal.any():
            removed = np.searchsorted(members, changed[is_removal])
            vectors[np.ix_(range(len(vectors)), positions[is_removal], members)] = inverse[
                :, removed
            ]
            pivots[:, is_removal] = -inverse[:, removed, removed]

        steps = np.matvec(vectors, self._correlations) / pivots
        coefficients = parent_coefficients[:, np.newaxis] + vectors * steps[:, :, np.newaxis]
        solutions.coefficients[:, rows] = coefficients
        inflation = parent_inflation[:, np.newaxis] + np.abs(vectors**2 / pivots[:, :, np.newaxis])
        is_stable = (inflation.max(axis=2) < MAX_VARIANCE_INFLATION) & ((pivots > 0) | is_removal)
        is_stable &= (parent_inflation >= 0).all(axis=1, keepdims=True)
        if self._min_eigenvalue_ratio:
            # The traces of a matrix and of its inverse bound its extreme eigenvalues.
            trace = (
                self._squared_norms[:, members].sum(axis=1, keepdims=True)
                + self._squared_norms[:, changed]
            )
            inverse_trace = np.matvec(inflation, self._inverse_squared_norms)
            is_stable &= trace * inverse_trace * self._min_eigenvalue_ratio < 1
        solutions.needs_fallback[:, rows] = ~is_stable

    def _solve_minimum_norm(self, members: np.ndarray, solutions: Solutions, index: int) -> None:
        """Solve a subset with exactly dependent columns, such as a full set of one-hot columns.

        ``LinearRegression`` returns the solution with the smallest norm in the units of its input.
        """
        eigenvalues, vectors = np.linalg.eigh(self._gram[:, members][:, :, members])
        is_null = eigenvalues < self._max_null_eigenvalue
        inverse_eigenvalues = np.where(is_null, 0, 1 / eigenvalues)
        projections = np.vecmat(self._correlations[:, members], vectors)
        coefficients = np.matvec(vectors, projections * inverse_eigenvalues)

        inverse_norms = self._inverse_squared_norms[:, members]
        n_null = is_null.sum(axis=1).max()  # eigh sorts the eigenvalues in ascending order
        null_basis = (vectors * is_null[:, np.newaxis])[:, :, :n_null]
        weighted_basis = null_basis * inverse_norms[:, :, np.newaxis]
        # A fold with fewer than n_null null vectors has zero columns, which get a unit pivot.
        normal_matrix = null_basis.mT @ weighted_basis + np.eye(n_null) * ~is_null[:, :n_null, None]
        offsets = np.matvec(
            _invert_matrices(normal_matrix), np.vecmat(coefficients, weighted_basis)
        )
        coefficients -= np.matvec(null_basis, offsets)

        inflation = np.matvec(vectors**2, inverse_eigenvalues)
        trace = self._squared_norms[:, members].sum(axis=1)
        is_stable = trace * np.vecdot(inflation, inverse_norms) * self._min_eigenvalue_ratio < 1
        is_stable &= inflation.max(axis=1) < MAX_VARIANCE_INFLATION
        is_stable &= np.isfinite(coefficients).all(axis=1)
        solutions.coefficients[:, index] = 0
        solutions.coefficients[:, index, members] = coefficients
        solutions.needs_fallback[:, index] = ~is_stable

    def predict_test_samples(self, fold_index: int, coefficients: np.ndarray) -> np.ndarray:
        """Return predictions [subset, sample] from one fold's coefficients [subset, column]."""
        used = np.flatnonzero(coefficients.any(axis=0))
        centred = self._data.values.take(used, axis=1).take(self._folds[fold_index].test, axis=0)
        centred -= self._means[fold_index, used]
        slopes = coefficients[:, used] / self._scales[fold_index, used]
        return slopes @ centred.T + self._means[fold_index, -1]

    def compute_test_grams(self, group_indices: np.ndarray, n_groups: int) -> np.ndarray:
        """Return [fold, group, k, k] for the standardised columns, the centred target, and ones."""
        size = self._means.shape[1] + 1
        grams = np.zeros((len(self._folds), n_groups, size, size))
        for index, (_, test) in enumerate(self._folds):
            for group in np.unique(group_indices[test]):
                members = test[group_indices[test] == group]
                matrix = np.ones((len(members), size))
                matrix[:, :-1] = self._data.values.take(members, axis=0) - self._means[index]
                if self._data.is_weighted:
                    matrix *= np.sqrt(self._data.sample_weight[members])[:, np.newaxis]
                grams[index, group] = matrix.T @ matrix
        scales = np.column_stack([self._scales, np.ones(len(self._folds))])
        return grams / (scales[:, np.newaxis, :, np.newaxis] * scales[:, np.newaxis, np.newaxis])

    def compute_moments(self, test_grams: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
        """Return [fold, subset, group, moment], in the order of `metrics.regression.Moments`."""
        n_folds, n_subsets, n_columns = coefficients.shape
        residual = np.zeros((n_folds, 1, n_subsets, n_columns + 2))  # as a combination of columns
        residual[:, 0, :, :-2] = coefficients
        residual[..., -2] = -1
        products = residual @ test_grams  # [fold, group, subset, column]
        mean = self._means[:, -1, np.newaxis, np.newaxis]
        weight = test_grams[:, :, -1:, -1]
        centred_target = test_grams[:, :, -1:, -2]
        moments = np.empty((*products.shape[:3], 6))
        moments[..., 0] = weight
        moments[..., 1] = centred_target + mean * weight
        moments[..., 2] = test_grams[:, :, -2:-1, -2] + mean * (2 * centred_target + mean * weight)
        moments[..., 3] = products[..., -1]
        moments[..., 4] = np.vecdot(products, residual)
        moments[..., 5] = products[..., -2] + mean * products[..., -1]
        return moments.swapaxes(1, 2)


def _invert_matrices(matrices: np.ndarray) -> np.ndarray:
    """Invert a stack of matrices. If one is singular, all become NaN, which fails every check."""
    try:
        return np.linalg.inv(matrices)
    except np.linalg.LinAlgError:
        return np.full_like(matrices, np.nan)
