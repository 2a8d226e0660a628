"""The backend of ``direction="surrogate"``: a small boosting model imitates a slow estimator."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit
from sklearn.linear_model import Ridge
from sklearn.utils.class_weight import compute_sample_weight

from fairfs._backends.base import Predictions
from fairfs._backends.prepared_estimator import PreparedEstimator, prepare_estimator
from fairfs._kernels.base import SubsetBatch
from fairfs._kernels.boosting import N_BINS, predict_subsets
from fairfs._utils.splitters import Fold
from fairfs._utils.types import Table

MAX_TRAINING_SAMPLES = 5_000  # a larger training fold is subsampled
BATCH_SAMPLES = 1_000_000  # summed over the subsets and folds of a batch
CATEGORY_SMOOTHING = 10  # the number of samples with the overall mean that each category gets


def bin_table(prepared: PreparedEstimator, table: Table, train: np.ndarray) -> PreparedEstimator:
    """Return `prepared` with quantile bins or category codes as X, fitted on `train` only."""
    encoded = prepare_estimator(
        Ridge(),  # any estimator that needs imputed numbers and one-hot columns
        table,
        prepared.samples,
        feature_names=prepared.mapping.source_names,
        train=train,
        standardize=False,
    )
    sources, starts = np.unique(encoded.source_indices, return_index=True)
    blocks = np.split(np.asarray(encoded.X, float), starts[1:], axis=1)
    codes = [
        _bin_values(block[:, 0], train)
        if block.shape[1] == 1
        else block @ np.arange(1, block.shape[1] + 1)
        for block in blocks
    ]
    categorical = frozenset(sources[[block.shape[1] > 1 for block in blocks]].tolist())
    mapping = encoded.mapping._replace(source_indices=sources, encoded_sources=categorical)
    return replace(prepared, X=np.array(codes, np.uint8).T, mapping=mapping)


def _bin_values(values: np.ndarray, train: np.ndarray) -> np.ndarray:
    edges = np.unique(values[train])
    if len(edges) > N_BINS:
        edges = np.quantile(values[train], np.arange(1, N_BINS + 1) / N_BINS)
    return np.searchsorted(edges[:-1], values)


class SurrogateBackend:
    """Implements `Backend`, for a result of `bin_table`."""

    is_compiled = True
    is_underconverged = False

    def __init__(self, prepared: PreparedEstimator, folds: Sequence[Fold]) -> None:
        self._prepared = prepared
        self._samples = prepared.samples
        self._weight = self._samples.sample_weight * _compute_class_weights(prepared)
        rng = np.random.default_rng(0)
        self._training_sets = [rng.permutation(fold.train)[:MAX_TRAINING_SAMPLES] for fold in folds]
        self._bins_by_fold = [
            self._make_fold_bins(train, fold.test)
            for train, fold in zip(self._training_sets, folds, strict=True)
        ]
        n_samples = sum(bins.shape[1] for bins in self._bins_by_fold)
        self.batch_size = BATCH_SAMPLES // n_samples + 1

    def _make_fold_bins(self, train: np.ndarray, test: np.ndarray) -> np.ndarray:
        """Return bins [column, sample]. Categories are ordered by their mean training target."""
        bins = np.asarray(self._prepared.X).T.take(np.concatenate([train, test]), axis=1)
        deviations = self._samples.y[train] - self._samples.y[train].mean()
        positions = np.arange(len(train))
        for codes, source in zip(bins, self._prepared.source_indices, strict=True):
            if source in self._prepared.mapping.encoded_sources:
                sums = np.bincount(codes[positions], deviations, minlength=256)
                means = sums / (np.bincount(codes[positions], minlength=256) + CATEGORY_SMOOTHING)
                codes[:] = _bin_values(means[codes], positions)
        return bins

    def clone_with_folds(self, folds: Sequence[Fold]) -> SurrogateBackend:
        return SurrogateBackend(self._prepared, folds)

    def predict(self, batch: SubsetBatch) -> list[Predictions]:
        return [
            self._predict_fold(bins, train, batch.subsets)
            for bins, train in zip(self._bins_by_fold, self._training_sets, strict=True)
        ]

    def _predict_fold(
        self, bins: np.ndarray, train: np.ndarray, subsets: np.ndarray
    ) -> Predictions:
        samples = self._samples
        y = samples.y[train]
        weight = self._weight[train] / self._weight.mean()

        def predict_raw(target: np.ndarray) -> np.ndarray:
            is_logistic = not samples.is_regression
            return predict_subsets(bins, subsets, target.astype(float), weight, is_logistic)

        if samples.is_regression:
            return Predictions(predict_raw(y - samples.target_mean) + samples.target_mean)
        if samples.n_classes > 2:
            by_class = [predict_raw(y == label) for label in range(samples.n_classes)]
            return Predictions(np.argmax(by_class, axis=0).astype(np.uint8))
        log_odds = predict_raw(y)
        y_score = None
        if self._prepared.needs_scores:
            y_score = expit(log_odds if samples.binary_pos_index else -log_odds)
        return Predictions((log_odds > 0).view(np.uint8), y_score)


def _compute_class_weights(prepared: PreparedEstimator) -> np.ndarray | float:
    """Return the weight that the estimator gives to each sample's class."""
    samples = prepared.samples
    if samples.is_regression:
        return 1
    for name, value in prepared.estimator.get_params().items():
        match name.rpartition("__")[-1], value:
            case ("class_weight", str()) | ("is_unbalance", True):
                return compute_sample_weight("balanced", samples.y)
            case "class_weight", dict():
                return np.array([value.get(label, 1) for label in samples.classes])[samples.y]
            case "scale_pos_weight", int() | float() if value != 1:
                return np.where(samples.y == 1, value, 1)
    return 1
