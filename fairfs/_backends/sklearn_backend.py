"""The backend for any scikit-learn estimator: clone, fit and predict for each subset and fold."""

import time
from collections.abc import Sequence
from math import gcd

import numpy as np
from numpy.typing import ArrayLike
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.parallel import Parallel, delayed

from fairfs._backends.base import BATCH_SECONDS, Predictions, concatenate_predictions
from fairfs._backends.fitting import fit_estimator, predict_scores
from fairfs._backends.prepared_estimator import PreparedEstimator
from fairfs._kernels.base import SubsetBatch
from fairfs._utils.sample_metadata import SampleMetadata
from fairfs._utils.splitters import Fold
from fairfs._utils.types import Estimator, Table
from fairfs._utils.warning_filters import ignore_warnings


class SklearnBackend:
    """Implements `Backend`. With `parallel`, the fits run in its worker processes."""

    is_compiled = False

    def __init__(
        self,
        prepared: PreparedEstimator,
        folds: Sequence[Fold],
        parallel: Parallel | None,
        *,
        is_underconverged: bool = False,
    ) -> None:
        self.is_underconverged = is_underconverged
        self.batch_size = 1  # until a batch has been timed
        self._prepared = prepared
        self._folds = folds
        self._parallel = parallel

    def clone_with_folds(self, folds: Sequence[Fold]) -> SklearnBackend:
        return SklearnBackend(self._prepared, folds, self._parallel)

    def predict(self, batch: SubsetBatch) -> list[Predictions]:
        start = time.perf_counter()
        if self._parallel is None:
            predictions = [
                predict_fold(self._prepared, fold, batch.subsets) for fold in self._folds
            ]
        else:
            predictions = self._predict_in_processes(self._parallel, batch.subsets)
        seconds_per_subset = (time.perf_counter() - start) / len(batch.subsets)
        self.batch_size = int(BATCH_SECONDS / (seconds_per_subset + 1e-6)) + 1
        return predictions

    def _predict_in_processes(self, parallel: Parallel, subsets: np.ndarray) -> list[Predictions]:
        """Each task copies the table, so make only as many tasks as keep all workers busy."""
        n_chunks = parallel.n_jobs // gcd(parallel.n_jobs, len(self._folds))
        chunks = np.array_split(subsets, min(n_chunks, len(subsets)))
        results = parallel(
            delayed(predict_fold)(self._prepared, fold, chunk)
            for fold in self._folds
            for chunk in chunks
        )
        starts = range(0, len(results), len(chunks))
        return [concatenate_predictions(results[start : start + len(chunks)]) for start in starts]


def predict_fold(prepared: PreparedEstimator, fold: Fold, subsets: np.ndarray) -> Predictions:
    """Fit and predict each of the column masks `subsets` on one fold."""
    y = prepared.samples.get_target(fold.train)
    sample_weight = prepared.samples.get_sample_weight(fold.train)
    predictions = []
    for index, subset in enumerate(subsets):
        try:
            with (
                ignore_warnings(ConvergenceWarning),  # the final fit issues it, once
                config_context(enable_metadata_routing=False, skip_parameter_validation=index > 0),
                np.errstate(divide="ignore", invalid="ignore"),
            ):
                X_train = prepared.take_table(fold.train, subset)
                model = fit_estimator(prepared.clone_estimator(subset), X_train, y, sample_weight)
                X_test = prepared.take_table(fold.test, subset)
                predictions.append(_predict_test_samples(prepared, model, X_test, fold.test))
        except Exception as error:
            raise ValueError(
                f"{type(prepared.estimator).__name__} failed on the columns "
                f"{prepared.get_feature_names(subset)}: {error}"
            ) from error
    return concatenate_predictions(predictions)


def _predict_test_samples(
    prepared: PreparedEstimator, model: Estimator, X_test: Table, test: np.ndarray
) -> Predictions:
    samples = prepared.samples
    y_pred = y_score = scorer_values = None
    if prepared.needs_labels:
        y_pred = encode_predictions(model.predict(X_test), samples)[np.newaxis]
    if prepared.needs_scores:
        y_score = _predict_finite_scores(model, X_test, samples.binary_pos_index)[np.newaxis]
    if prepared.scorer is not None:
        kwargs = {"sample_weight": samples.sample_weight[test]} if samples.is_weighted else {}
        value = prepared.scorer(model, X_test, samples.get_target(test), **kwargs)
        scorer_values = np.array([value], float)
    return Predictions(y_pred, y_score, scorer_values)


def encode_predictions(y_pred: ArrayLike, samples: SampleMetadata) -> np.ndarray:
    """Convert the result of ``predict`` to uint8 class indices, or to finite floats."""
    labels = np.ravel(y_pred)
    if samples.is_regression:
        if not np.isfinite(labels).all():
            raise ValueError("some of its predictions are NaN or infinite")
        return labels.astype(np.float64)
    classes = samples.classes
    indices = np.searchsorted(classes[:-1], labels)
    if (classes[indices] != labels).any():
        raise ValueError("it predicted labels that are not in y")
    return indices.astype(np.uint8)


def _predict_finite_scores(model: Estimator, X: Table, pos_index: int) -> np.ndarray:
    y_score = predict_scores(model, X, pos_index)
    if np.isnan(y_score).all():  # GaussianNB returns this for constant columns
        return np.zeros(len(y_score))
    if np.isnan(y_score).any():
        raise ValueError("some of its scores are NaN")
    return y_score.astype(np.float64)
