"""Cross-validate subsets: send them to the backend in batches, and evaluate its predictions."""

from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate

import numpy as np

from fairfs._backends.base import Backend, Predictions, concatenate_predictions
from fairfs._backends.prepared_estimator import PreparedEstimator
from fairfs._backends.surrogate_backend import SurrogateBackend, bin_table
from fairfs._kernels.base import SubsetBatch
from fairfs._search.refit import RefitEvaluator
from fairfs._search.space import SearchSpace
from fairfs._search.strategies import Request
from fairfs._search.trial import TrialKey
from fairfs._utils.splitters import Fold
from fairfs._utils.types import Table
from fairfs.metrics.bootstrap import WeightedPredictions
from fairfs.metrics.evaluator import BatchMetrics, MetricEvaluator, StatisticsCounter
from fairfs.metrics.intervals import pool_test_predictions
from fairfs.metrics.thresholds import apply_thresholds

MAX_BATCH_BYTES = 200_000_000  # of one batch's predictions and counts
MAX_BATCH_SIZE = 4096


class SubsetEvaluator:
    """Evaluates subsets for one estimator on one list of folds. See `SelectionProblem`."""

    def __init__(
        self,
        *,
        space: SearchSpace,
        prepared: PreparedEstimator,
        backend: Backend,
        metric_evaluator: MetricEvaluator,
        train_indices: np.ndarray,
        folds: Sequence[Fold],
        counters: Sequence[StatisticsCounter],
        refit: bool,
    ) -> None:
        self.prepared = prepared
        self.is_compiled = backend.is_compiled
        self.is_underconverged = backend.is_underconverged
        # A compiled estimator needs no surrogate, and a scorer of fitted models cannot use one.
        self.supports_surrogate = not backend.is_compiled and prepared.scorer is None
        self._space = space
        self._backend = backend
        self._metric_evaluator = metric_evaluator
        self.train_indices = train_indices  # the samples on which the final model is fitted
        self._refit = refit
        self._folds = folds
        self._counters = counters  # one for each fold
        self._feature_of_encoded_column = space.feature_of_column[prepared.source_indices]
        self._max_batch_size = min(MAX_BATCH_BYTES // self._estimate_subset_bytes(), MAX_BATCH_SIZE)

    def evaluate_requests(
        self, requests: Sequence[Request]
    ) -> Iterator[tuple[list[int], BatchMetrics]]:
        """Yield the subsets and the cross-validated results of each batch."""
        for batch_requests in _split_requests(requests, self._get_batch_size):
            batch = self._make_batch(batch_requests)
            predictions = self._backend.predict(batch)
            metrics = self._metric_evaluator.evaluate_predictions(predictions, self._counters)
            self._check_finite(metrics, batch)
            yield [subset for request in batch_requests for subset in request.candidates], metrics

    def evaluate_on_test_set(self, keys: Sequence[TrialKey], test: np.ndarray) -> BatchMetrics:
        """Fit each trial's model on all training samples, and evaluate it on the samples `test`."""
        subsets, thresholds = zip(*keys, strict=True)
        counter = self._metric_evaluator.make_counter(test)
        backend = self._backend.clone_with_folds([Fold(self.train_indices, counter.sample_indices)])
        predictions = backend.predict(self._make_batch([Request(0, list(subsets))]))
        return self._metric_evaluator.evaluate_predictions(
            predictions, [counter], np.array(thresholds, float)[:, np.newaxis]
        )

    def make_surrogate_evaluator(self, table: Table) -> SubsetEvaluator:
        """Return an evaluator of the surrogate model, with the same folds and metrics."""
        prepared = bin_table(self.prepared, table, self.train_indices)
        return SubsetEvaluator(
            space=self._space,
            prepared=prepared,
            backend=SurrogateBackend(prepared, self._folds),
            metric_evaluator=self._metric_evaluator,
            train_indices=self.train_indices,
            folds=self._folds,
            counters=self._counters,
            refit=self._refit,
        )

    def make_refit_evaluator(self) -> RefitEvaluator:
        """Return the evaluator of the final model of each trial."""
        if self._refit:
            indices = self.train_indices
            folds = self._folds
        else:  # the final model is the only fold's, so its test samples need no correction
            indices = self._folds[0].test
            folds = []
        training_sets = [self.train_indices, *(fold.train for fold in folds)]
        backend = self._backend.clone_with_folds([Fold(train, indices) for train in training_sets])

        def predict_samples(key: TrialKey) -> Predictions:
            subset, threshold = key
            batch = self._make_batch([Request(0, [subset])])
            predictions = concatenate_predictions(backend.predict(batch))
            if threshold is None or predictions.y_score is None:
                return predictions
            thresholds = np.full((len(training_sets), 1), threshold)
            pos_index = self.prepared.samples.binary_pos_index
            return predictions._replace(
                y_pred=apply_thresholds(predictions.y_score, thresholds, pos_index)
            )

        return RefitEvaluator(self._metric_evaluator, indices, folds, predict_samples)

    def get_test_predictions(self, metrics: BatchMetrics, model_index: int) -> WeightedPredictions:
        """Return one model's predictions for the test samples of all folds."""
        return pool_test_predictions(metrics, model_index, self._counters, self.prepared.samples)

    def _make_batch(self, requests: Sequence[Request]) -> SubsetBatch:
        """Convert the requests to masks of the encoded columns."""
        subsets = [subset for request in requests for subset in request.candidates]
        parents = [request.parent for request in requests]
        masks = self._space.make_masks(subsets + parents, self._feature_of_encoded_column)
        starts = accumulate((len(request.candidates) for request in requests), initial=0)
        return SubsetBatch(masks[: len(subsets)], masks[len(subsets) :], np.array(list(starts)))

    def _get_batch_size(self) -> int:
        return max(min(self._backend.batch_size, self._max_batch_size), 1)

    def _estimate_subset_bytes(self) -> int:
        samples = self.prepared.samples
        rule = self._metric_evaluator.threshold_rule
        n_thresholds = rule.n_thresholds if rule else 1
        n_test_samples = sum(len(fold.test) for fold in self._folds)
        count_bytes = 8 * len(self._folds) * samples.sensitive.n_groups * samples.n_classes**2
        has_floats = self.prepared.needs_scores or samples.is_regression
        float_bytes = 3 * 8 * n_test_samples if has_floats else 0
        return n_thresholds * (count_bytes + n_test_samples) + float_bytes

    def _check_finite(self, metrics: BatchMetrics, batch: SubsetBatch) -> None:
        """Reject NaN from a user's function or scorer, which would corrupt every comparison."""
        evaluator = self._metric_evaluator
        values_by_name = {} if evaluator.has_pooled_score else {"The score": metrics.score}
        for key, metric in evaluator.metrics.items():
            if metric.function:
                values_by_name[metric.name] = metrics.unfairness[key]
        for name, values in values_by_name.items():
            for index in np.flatnonzero(~np.isfinite(values)):
                value = "NaN" if np.isnan(values[index]) else values[index]
                subset = batch.subsets[index * len(batch.subsets) // len(values)]
                columns = self.prepared.get_feature_names(subset)
                raise ValueError(f"{name} is {value} for the columns {columns}.")


def _split_requests(
    requests: Sequence[Request], get_batch_size: Callable[[], int]
) -> Iterator[list[Request]]:
    """Yield batches of requests. The batch size is read anew for each batch."""
    batch: list[Request] = []
    capacity = get_batch_size()
    for request in requests:
        while len(request.candidates) > capacity:
            if capacity:
                batch.append(Request(request.parent, request.candidates[:capacity]))
                request = Request(request.parent, request.candidates[capacity:])
            yield batch
            batch = []
            capacity = get_batch_size()
        batch.append(request)
        capacity -= len(request.candidates)
    if batch:
        yield batch
