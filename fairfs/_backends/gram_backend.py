"""The backend for ``LinearRegression`` and ``Ridge``, which solves them from Gram matrices."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from fairfs._backends.base import Predictions
from fairfs._backends.fitting import split_scaler
from fairfs._backends.prepared_estimator import PreparedEstimator
from fairfs._backends.sklearn_backend import predict_fold
from fairfs._kernels.base import SubsetBatch
from fairfs._kernels.least_squares import LeastSquaresKernel, RegressionData
from fairfs._utils.splitters import Fold

MAX_GRAM_VALUES = 50_000_000  # in all matrices of one backend, or in the products of one batch


def fits_in_gram_memory(prepared: PreparedEstimator, folds: Sequence[Fold]) -> bool:
    return (len(folds) + 1) * prepared.X.shape[1] ** 2 <= MAX_GRAM_VALUES


class GramBackend:
    """Implements `Backend`. With `returns_moments`, a batch never accesses the samples.

    scikit-learn fits the ill-conditioned subsets, whose predictions are then returned as such.
    """

    is_compiled = True
    is_underconverged = False

    def __init__(
        self,
        prepared: PreparedEstimator,
        folds: Sequence[Fold],
        *,
        returns_moments: bool,
        data: RegressionData | None = None,
    ) -> None:
        samples = prepared.samples
        self._prepared = prepared
        self._samples = samples
        self._folds = folds
        scaler, regressor = split_scaler(prepared.estimator)
        y = (samples.y - samples.target_mean) / samples.target_scale
        self._data = data or RegressionData(np.asarray(prepared.X), y, samples.sample_weight)
        self._kernel = LeastSquaresKernel(regressor, scaler, self._data, folds)
        n_columns = prepared.X.shape[1] + 2
        values_per_subset = len(folds) * samples.sensitive.n_groups * n_columns
        self._returns_moments = returns_moments and values_per_subset * n_columns <= MAX_GRAM_VALUES
        self.batch_size = max(MAX_GRAM_VALUES // 10 // values_per_subset, 1)

    def clone_with_folds(self, folds: Sequence[Fold]) -> GramBackend:
        return GramBackend(self._prepared, folds, returns_moments=False, data=self._data)

    def predict(self, batch: SubsetBatch) -> list[Predictions]:
        coefficients, needs_fallback = self._kernel.solve_batch(batch)
        moments = None
        if self._returns_moments:
            moments = self._kernel.compute_moments(self._test_grams, coefficients)
        predictions = []
        for index, fold in enumerate(self._folds):
            if moments is not None and not needs_fallback[index].any():
                predictions.append(Predictions(moments=moments[index]))
                continue
            y_pred = self._kernel.predict_test_samples(index, coefficients[index])
            y_pred = y_pred * self._samples.target_scale + self._samples.target_mean
            if needs_fallback[index].any():
                fallback = predict_fold(self._prepared, fold, batch.subsets[needs_fallback[index]])
                y_pred[needs_fallback[index]] = fallback.y_pred
            predictions.append(Predictions(y_pred))
        return predictions

    @cached_property
    def _test_grams(self) -> np.ndarray:
        sensitive = self._samples.sensitive
        return self._kernel.compute_test_grams(sensitive.group_indices, sensitive.n_groups)
