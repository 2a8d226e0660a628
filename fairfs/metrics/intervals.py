"""Bootstrap draws and intervals of a model's score and unfairness, for any metric and scorer."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from fairfs._utils.label_encoding import EncodedColumn
from fairfs._utils.sample_metadata import SampleMetadata
from fairfs._utils.types import MetricFunction
from fairfs.metrics.bootstrap import (
    MIN_DRAWS,
    BayesianBootstrap,
    ConfusionResampler,
    Interval,
    WeightedPredictions,
    compute_disparity_interval,
    compute_percentile_interval,
    compute_symmetric_interval,
)
from fairfs.metrics.confusion_counts import GroupStatistics
from fairfs.metrics.custom_metrics import get_metric_name
from fairfs.metrics.evaluator import BatchMetrics, MetricEvaluator, StatisticsCounter
from fairfs.metrics.regression import MomentResampler
from fairfs.metrics.sample_metrics import SampleMetricEvaluator
from fairfs.metrics.scorers import compute_weighted_score, get_scorer_name

MIN_INTERVAL_DRAWS = 40  # fewer draws have no 2.5% quantile
N_PERMUTATIONS = 100


class MetricDraws(NamedTuple):
    """One model's draws. The first entry of each array is the point estimate."""

    score: np.ndarray
    unfairness: np.ndarray


class MetricResampler:
    """Resamples one unfairness metric and the score. The draws of all models are paired.

    A metric or scorer that needs a call for each draw gets at most `max_slow_draws`.
    """

    def __init__(
        self,
        metric_evaluator: MetricEvaluator,
        metric_key: str,
        *,
        n_draws: int,
        seed: int,
        max_slow_draws: int = MIN_DRAWS,
        resamples_score: bool = True,
    ) -> None:
        samples = metric_evaluator.samples
        self._evaluator = metric_evaluator
        self._samples = samples
        self._metric = metric_evaluator.metrics[metric_key]
        self._combine_columns = samples.sensitive.combine_columns
        has_slow_score = resamples_score and not metric_evaluator.has_pooled_score
        is_slow = self._metric.function or self._metric.needs_sample_values or has_slow_score
        n_categories = max(len(column.categories) for column in samples.sensitive.columns)
        self._bootstrap = BayesianBootstrap(
            np.arange(samples.n_samples) if samples.entity_ids is None else samples.entity_ids,
            n_draws=min(n_draws, max_slow_draws) if is_slow else n_draws,
            seed=seed,
            n_statistics=(n_categories + 1) * samples.n_classes**2,
        )

    def resample_metrics(
        self, predictions: WeightedPredictions, score: float, unfairness: float
    ) -> MetricDraws:
        """Return the draws of one model's test `predictions`, shifted to the given estimates.

        Those differ from the bootstrap's own estimates only where they are means over folds.
        """
        score_draws = self.resample_score(predictions)
        unfairness_draws = self._combine_columns(self.resample_unfairness(predictions))
        return MetricDraws(
            score_draws + (score - score_draws[0]),
            unfairness_draws + (unfairness - unfairness_draws[0]),
        )

    def resample_unfairness(self, predictions: WeightedPredictions) -> list[np.ndarray]:
        """Return the draws for each sensitive column."""
        if self._metric.needs_sample_values:
            return self._resample_sample_metric(predictions)
        return [
            self._compute_disparity(column, statistics)
            for column, statistics in self._resample_statistics(predictions)
        ]

    def estimate_unfairness(self, predictions: WeightedPredictions) -> float:
        """Return the point estimate. This is fastest with ``n_draws=0``."""
        return float(self._combine_columns(self.resample_unfairness(predictions))[0])

    def resample_totals(self, predictions: WeightedPredictions) -> np.ndarray:
        """Return the draws of the statistics of all groups together."""
        return self._total_resampler.resample_statistics(predictions)[0]

    def compute_unfairness_interval(self, predictions: WeightedPredictions) -> Interval:
        """Return the 95% interval of one model's unfairness."""
        if self._metric.needs_sample_values:
            # The estimate exceeds the true disparity by at most the sampling error of the groups'
            # difference, whose size the null distribution shows.
            null_limits = np.nanquantile(self.simulate_null(predictions), 0.95, axis=1)
            intervals = [
                Interval(draws[0], max(draws[0] - null_limit, 0), compute_upper_bound(draws, 0.975))
                for draws, null_limit in zip(
                    self.resample_unfairness(predictions), null_limits, strict=True
                )
            ]
        elif self._metric.function:  # comparing all pairs of groups would need too many calls
            intervals = list(map(compute_symmetric_interval, self.resample_unfairness(predictions)))
        else:
            intervals = [
                compute_disparity_interval(statistics, partial(self._compute_disparity, column))
                for column, statistics in self._resample_statistics(predictions)
            ]
        return Interval(*np.maximum(self._combine_columns(np.array(intervals)), 0).tolist())

    def compute_unfairness_margin(
        self, predictions: WeightedPredictions, confidence: float
    ) -> float:
        """Return the distance from the estimate to its one-sided upper confidence bound."""
        by_column = self.resample_unfairness(predictions)
        if self._metric.needs_sample_values:
            bounds = [compute_upper_bound(draws, confidence) for draws in by_column]
        else:
            bounds = [np.nanquantile(draws[1:], confidence) for draws in by_column]
        estimate = self._combine_columns([draws[0] for draws in by_column])
        return max(float(self._combine_columns(bounds) - estimate), 0)

    def simulate_null(self, predictions: WeightedPredictions) -> np.ndarray:
        """Return [column, permutation]: a metric of samples, for groups that are identical."""
        evaluator = SampleMetricEvaluator(self._samples, predictions.sample_indices)
        ranked = evaluator.rank_values(self.get_values(predictions)[0])
        rng = np.random.default_rng(self._bootstrap.seed)
        values = [
            evaluator.compute_with_shuffled_groups(self._metric, ranked, rng)
            for _ in range(N_PERMUTATIONS)
        ]
        return np.array(values).T[: len(self._samples.sensitive.columns)]

    def get_values(self, predictions: WeightedPredictions) -> np.ndarray:
        """Return the scores or the regression values, which a metric of samples needs."""
        values = predictions.y_pred if self._samples.is_regression else predictions.y_score
        assert values is not None
        return values

    def _resample_sample_metric(self, predictions: WeightedPredictions) -> list[np.ndarray]:
        indices = predictions.sample_indices
        evaluator = SampleMetricEvaluator(self._samples, indices)
        (values,) = self.get_values(predictions)
        ranked = evaluator.rank_values(values)
        draws = self._map_draws(
            indices, partial(evaluator.compute_with_weights, self._metric, ranked)
        )
        return list(draws.T[: len(self._samples.sensitive.columns)])

    def resample_score(self, predictions: WeightedPredictions) -> np.ndarray:
        if self._evaluator.has_pooled_score:
            return self._evaluator.compute_score(self.resample_totals(predictions))
        indices = predictions.sample_indices
        y_score = None if predictions.y_score is None else predictions.y_score[0]

        def compute_score(draw_weight: np.ndarray) -> float:
            weights = predictions.weight[0] * draw_weight
            return compute_weighted_score(
                self._evaluator.scoring,
                self._samples,
                indices,
                predictions.y_pred[0],
                y_score,
                weights,
            )

        return self._map_draws(indices, compute_score)

    def _map_draws(
        self, indices: np.ndarray, compute: Callable[[np.ndarray], object]
    ) -> np.ndarray:
        draws = range(self._bootstrap.n_draws + 1)
        return np.array(
            [compute(self._bootstrap.get_sample_weights(indices, draw)) for draw in draws]
        )

    def _resample_statistics(
        self, predictions: WeightedPredictions
    ) -> list[tuple[EncodedColumn, np.ndarray]]:
        """Return each sensitive column, with the draws of its categories' statistics."""
        return [
            (column, resampler.resample_statistics(predictions)[1:])
            for column, resampler in zip(
                self._samples.sensitive.columns, self._column_resamplers, strict=True
            )
        ]

    def _compute_disparity(self, column: EncodedColumn, draws: np.ndarray) -> np.ndarray:
        samples = self._samples
        # A user's function gets synthetic samples, whose number follows from their weight.
        sizes = np.ceil(draws / samples.sample_weight.mean()) if samples.is_weighted else draws
        statistics = GroupStatistics(draws, sizes)
        return self._evaluator.compute_column_disparity(self._metric, statistics, column.categories)

    @cached_property
    def _column_resamplers(self) -> list[ConfusionResampler | MomentResampler]:
        """In each resampler, group 0 has the samples that are not compared."""
        sensitive = self._samples.sensitive
        return [
            self._make_resampler(codes[sensitive.group_indices] + 1, len(categories) + 1)
            for codes, categories in sensitive.columns
        ]

    @cached_property
    def _total_resampler(self) -> ConfusionResampler | MomentResampler:
        return self._make_resampler(np.zeros(self._samples.n_samples, int), 1)

    def _make_resampler(
        self, group_indices: np.ndarray, n_groups: int
    ) -> ConfusionResampler | MomentResampler:
        samples = self._samples
        if samples.is_regression:
            return MomentResampler(
                self._bootstrap, samples, group_indices=group_indices, n_groups=n_groups
            )
        return ConfusionResampler(
            self._bootstrap,
            y_true=samples.y,
            n_classes=samples.n_classes,
            group_indices=group_indices,
            n_groups=n_groups,
            sample_weight=samples.sample_weight,
        )


def compute_upper_bound(draws: np.ndarray, confidence: float) -> float:
    """Return an upper bound for a metric whose estimate is biased upward, such as ABROCA.

    Resampling adds that bias a second time, so the draws are centred on the estimate.
    """
    return float(draws[0] + max(np.nanquantile(draws[1:], confidence) - np.nanmean(draws[1:]), 0))


def pool_test_predictions(
    metrics: BatchMetrics,
    model_index: int,
    counters: Sequence[StatisticsCounter],
    samples: SampleMetadata,
) -> WeightedPredictions:
    """Return the predictions of one model of a batch, for the test samples of all folds."""

    def concatenate_folds(by_fold: list) -> np.ndarray:
        row = model_index * len(by_fold[0]) // len(metrics.score)  # y_score has a row per subset
        return np.concatenate([fold[row] for fold in by_fold])[np.newaxis]

    indices = np.concatenate([counter.sample_indices for counter in counters])
    y_pred = concatenate_folds([fold.y_pred for fold in metrics.predictions_by_fold])
    y_score = [fold.y_score for fold in metrics.predictions_by_fold if fold.y_score is not None]
    weight = samples.sample_weight[np.newaxis, indices]
    return WeightedPredictions(
        indices, y_pred, weight, concatenate_folds(y_score) if y_score else None
    )


class IntervalTable:
    """Collects the interval columns of models that are compared with the first one."""

    def __init__(self, resampler: MetricResampler) -> None:
        self.rows: list[dict[str, float]] = []
        self._resampler = resampler
        self._reference: MetricDraws | None = None

    def add_model(self, predictions: WeightedPredictions, score: float, unfairness: float) -> None:
        """Add the row of a model with these test predictions and estimates."""
        draws = self._resampler.resample_metrics(predictions, score, unfairness)
        self._reference = self._reference or draws
        _, score_low, score_high = compute_percentile_interval(draws.score)
        interval = self._resampler.compute_unfairness_interval(predictions)
        row = {
            "score_low": score_low,
            "score_high": score_high,
            "unfairness_low": max(interval.low + unfairness - interval.value, 0),
            "unfairness_high": interval.high + unfairness - interval.value,
        }
        self.rows.append(row | compute_change_columns(draws, self._reference))


def compute_change_columns(draws: MetricDraws, reference: MetricDraws) -> dict[str, float]:
    """Return the paired changes from `reference`, each with the bounds of its 95% interval."""
    columns: dict[str, float] = {}
    for name, interval in {
        "score_change": compute_percentile_interval(draws.score - reference.score),
        "unfairness_change": compute_symmetric_interval(draws.unfairness - reference.unfairness),
    }.items():
        columns |= {
            name: interval.value,
            f"{name}_low": interval.low,
            f"{name}_high": interval.high,
        }
    return columns


def describe_metrics(evaluator: MetricEvaluator, metric: str | MetricFunction) -> dict[str, str]:
    """Return the ``attrs`` from which a plot labels the score and the unfairness of a result."""
    attrs = {
        "unfairness_metric": get_metric_name(metric),
        "scoring": get_scorer_name(evaluator.scoring),
    }
    if evaluator.samples.is_regression and isinstance(metric, str):
        attrs["unfairness_unit"] = "standard deviations of y"
    return attrs
