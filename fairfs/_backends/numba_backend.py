"""The backend for estimators that have a compiled kernel."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
from sklearn.base import clone

from fairfs._backends.base import BATCH_SECONDS, Predictions
from fairfs._backends.fitting import split_scaler
from fairfs._backends.prepared_estimator import PreparedEstimator, scale_columns
from fairfs._backends.sklearn_backend import predict_fold
from fairfs._kernels.base import FoldData, SubsetBatch
from fairfs._kernels.registry import KERNELS, find_kernel
from fairfs._utils.splitters import Fold
from fairfs._utils.types import Estimator

# Each fold's kernel holds a copy of the table. Above both limits, each batch rebuilds them.
MAX_CACHED_CELLS = 100_000_000
MAX_CACHED_FOLDS = 6
MIN_BATCH_SIZE = 8


def has_kernel(estimator: Estimator, sample_weight: np.ndarray) -> bool:
    """Return whether a kernel reproduces `estimator` with these sample weights."""
    return find_kernel(split_scaler(estimator).estimator, sample_weight) is not None


class NumbaBackend:
    """Implements `Backend`. `map_folds` is the built-in ``map``, or that of a thread pool."""

    is_compiled = True

    def __init__(
        self,
        prepared: PreparedEstimator,
        folds: Sequence[Fold],
        map_folds: Callable[..., Iterable],
        *,
        check_convergence: bool = False,
    ) -> None:
        self._prepared = prepared
        self._folds = folds
        self._map_folds = map_folds

        def make_kernel(index: int) -> FoldKernel:
            is_checked = check_convergence and index == 0
            return FoldKernel(prepared, folds[index], check_convergence=is_checked)

        n_cells = prepared.X.size
        fits_in_memory = len(folds) <= MAX_CACHED_FOLDS or len(folds) * n_cells <= MAX_CACHED_CELLS
        self._kernels = list(map_folds(make_kernel, range(len(folds) if fits_in_memory else 1)))
        first = self._kernels[0]
        self.is_underconverged = first.is_underconverged
        self.batch_size = max(int(BATCH_SECONDS * first.cells_per_second / n_cells), MIN_BATCH_SIZE)

    def clone_with_folds(self, folds: Sequence[Fold]) -> NumbaBackend:
        return NumbaBackend(self._prepared, folds, self._map_folds)

    def predict(self, batch: SubsetBatch) -> list[Predictions]:
        def predict_one_fold(index: int) -> Predictions:
            if index < len(self._kernels):
                return self._kernels[index].predict(batch)
            return FoldKernel(self._prepared, self._folds[index]).predict(batch)

        return list(self._map_folds(predict_one_fold, range(len(self._folds))))


class FoldKernel:
    """A compiled model on one fold. scikit-learn fits the subsets that it cannot reproduce."""

    def __init__(
        self, prepared: PreparedEstimator, fold: Fold, *, check_convergence: bool = False
    ) -> None:
        self._prepared = prepared
        self._fold = fold
        scaler, classifier = split_scaler(prepared.estimator)
        columns = prepared.X.T
        if scaler is not None:
            columns = scale_columns(columns, fold.train, clone(scaler))

        # No kernel supports missing values, so subsets with an incomplete column need the fallback.
        self._incomplete_columns = np.empty(0, int)
        if prepared.encoder:
            self._incomplete_columns = np.flatnonzero(np.isnan(columns.sum(axis=1)))
        if len(self._incomplete_columns):
            columns = np.nan_to_num(columns)

        # A kernel numbers only the classes that occur in its training samples.
        y = prepared.samples.y[fold.train]
        weight = prepared.samples.sample_weight[fold.train]
        self._fold_classes = np.flatnonzero(np.bincount(y, weight)).astype(np.uint8)
        self._has_all_classes = len(self._fold_classes) == prepared.samples.n_classes
        data = FoldData(
            columns=columns,
            train=fold.train,
            test=fold.test,
            y=y if self._has_all_classes else np.searchsorted(self._fold_classes, y),
            weight=weight,
            n_classes=len(self._fold_classes),
        )
        self._kernel = KERNELS[type(classifier)](classifier, data)
        self.cells_per_second = self._kernel.cells_per_second
        self.is_underconverged = check_convergence and self._kernel.is_underconverged(
            classifier, data
        )

    def predict(self, batch: SubsetBatch) -> Predictions:
        needs_scores = self._prepared.needs_scores
        if len(self._incomplete_columns):
            values, needs_fallback = self._run_kernel_on_complete_subsets(batch)
        else:
            values, needs_fallback = self._run_kernel(batch)
        predictions = Predictions(y_score=values) if needs_scores else Predictions(y_pred=values)
        if needs_scores and self._prepared.needs_labels:  # a tie goes to the first class
            is_second_class = (
                values > 0.5 if self._prepared.samples.binary_pos_index else values < 0.5
            )
            predictions = predictions._replace(y_pred=is_second_class.view(np.uint8))
        if np.count_nonzero(needs_fallback):
            fallback = predict_fold(self._prepared, self._fold, batch.subsets[needs_fallback])
            for field, fallback_field in zip(predictions, fallback, strict=True):
                if field is not None:
                    field[needs_fallback] = fallback_field
        return predictions

    def _run_kernel(self, batch: SubsetBatch) -> tuple[np.ndarray, np.ndarray]:
        """Return the scores or labels [subset, sample], and the mask `needs_fallback` [subset]."""
        if self._prepared.needs_scores:
            return self._kernel.predict_proba(batch, self._prepared.samples.binary_pos_index)
        y_pred, needs_fallback = self._kernel.predict(batch)
        return y_pred if self._has_all_classes else self._fold_classes[y_pred], needs_fallback

    def _run_kernel_on_complete_subsets(self, batch: SubsetBatch) -> tuple[np.ndarray, np.ndarray]:
        needs_fallback = np.logical_or.reduce(batch.subsets[:, self._incomplete_columns], axis=1)
        dtype = np.float64 if self._prepared.needs_scores else np.uint8
        values = np.empty((len(needs_fallback), len(self._fold.test)), dtype)
        complete = np.flatnonzero(~needs_fallback)
        if len(complete):
            complete_batch = SubsetBatch.from_subsets(batch.subsets[complete])
            values[complete], needs_fallback[complete] = self._run_kernel(complete_batch)
        return values, needs_fallback
