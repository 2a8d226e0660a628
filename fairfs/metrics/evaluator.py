"""Turn the predictions of a cross-validation into each model's score and unfairness."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np

from fairfs._backends.base import Predictions
from fairfs._utils.sample_metadata import SampleMetadata
from fairfs._utils.types import Scorer
from fairfs.metrics.classification_scores import (
    COUNT_SCORES,
    ClassTotals,
    compute_balanced_accuracy,
    is_nearly_constant,
)
from fairfs.metrics.confusion_counts import ConfusionCounter, GroupStatistics, pool_statistics
from fairfs.metrics.custom_metrics import call_on_counts
from fairfs.metrics.definitions import Metric
from fairfs.metrics.disparities import compute_disparities, find_undefined_metrics
from fairfs.metrics.ranking import ScoreRanking
from fairfs.metrics.regression import (
    MOMENT_SCORES,
    MomentCounter,
    Moments,
    is_nearly_constant_regressor,
)
from fairfs.metrics.sample_metrics import SampleMetricEvaluator
from fairfs.metrics.scorers import (
    ROC_AUC,
    compute_weighted_score,
    score_counts,
    uses_labels,
    uses_scores,
)
from fairfs.metrics.thresholds import ThresholdRule, apply_thresholds, meets_selection_rate

type ColumnValues = dict[str, np.ndarray]  # for each metric's key, [sensitive column, model]


class StatisticsCounter(Protocol):
    """Computes the per-group statistics of predictions that are in the order `sample_indices`."""

    sample_indices: np.ndarray

    def count_predictions(self, y_pred: np.ndarray) -> GroupStatistics: ...


@dataclass(frozen=True, kw_only=True)
class BatchMetrics:
    """The results of a batch of models. A model is a subset at one of its decision thresholds."""

    score: np.ndarray
    unfairness: dict[str, np.ndarray]  # by the keys of `MetricEvaluator.metrics`
    is_constant: np.ndarray  # whether the model is nearly constant
    unfairness_by_column: ColumnValues = field(default_factory=dict)  # if there are several columns
    threshold: np.ndarray | None = None  # None if the estimator's own labels are used
    meets_selection_rate: np.ndarray | None = None  # None without the parameter selection_rate
    threshold_score: np.ndarray | None = None  # ranks the thresholds, if `score` does not
    statistics_by_fold: Sequence[GroupStatistics] = field(default=(), repr=False)
    # In each fold, `y_pred` has a row for each model, and `y_score` a row for each subset.
    predictions_by_fold: Sequence[Predictions] = field(default=(), repr=False)


@dataclass(frozen=True, eq=False, kw_only=True)
class MetricEvaluator:
    """Computes one score and any number of unfairness metrics.

    Most of them follow from per-group statistics: confusion counts for a classifier, and residual
    moments for a regressor.
    """

    samples: SampleMetadata
    scoring: str | Scorer  # a key of COUNT_SCORES or MOMENT_SCORES, ROC_AUC, or a scorer
    metrics: dict[str, Metric]
    protocol: str
    threshold_rule: ThresholdRule | None

    @property
    def has_pooled_score(self) -> bool:
        """Whether the score follows from the statistics. Any other is averaged over the folds."""
        return isinstance(self.scoring, str) and self.scoring != ROC_AUC

    @property
    def has_score_metric(self) -> bool:
        return any(metric.response == "scores" for metric in self.metrics.values())

    @property
    def needs_scores(self) -> bool:
        """Whether the predictions must include ``y_score``."""
        return self.threshold_rule is not None or self.scoring == ROC_AUC or self.has_score_metric

    @property
    def needs_only_statistics(self) -> bool:
        """Whether a backend may return the statistics in place of the predictions."""
        return self.has_pooled_score and not any(
            each.needs_sample_values for each in self.metrics.values()
        )

    @property
    def model_scorer(self) -> Scorer | None:
        """The scorer, if it must be called with a fitted estimator."""
        return None if isinstance(self.scoring, str) or uses_labels(self.scoring) else self.scoring

    def make_counter(self, indices: np.ndarray) -> StatisticsCounter:
        counter_class = MomentCounter if self.samples.is_regression else ConfusionCounter
        return counter_class(self.samples, indices)

    def find_undefined_metrics(self, indices: np.ndarray | slice) -> dict[str, str]:
        """Return an error message for each metric that these samples' labels leave undefined."""
        return find_undefined_metrics(self.metrics, self.samples, indices)

    def check_metrics_defined(self, indices: np.ndarray | slice) -> None:
        for message in self.find_undefined_metrics(indices).values():
            raise ValueError(message)

    def evaluate_predictions(
        self,
        predictions: Sequence[Predictions],
        counters: Sequence[StatisticsCounter],
        thresholds: np.ndarray | None = None,
    ) -> BatchMetrics:
        """Evaluate each fold's predictions, which are in the order of that fold's counter.

        `thresholds` [subset, threshold] default to those that the threshold rule finds.
        """
        test_sets = [counter.sample_indices for counter in counters]
        y_score = [fold.y_score for fold in predictions if fold.y_score is not None]
        ranking = ScoreRanking(self.samples, test_sets, y_score) if y_score else None
        if ranking and self.threshold_rule:
            if thresholds is None:
                thresholds = self.threshold_rule.find_thresholds(ranking)
            pos_index = self.samples.binary_pos_index
            predictions = [
                fold._replace(y_pred=apply_thresholds(scores, thresholds, pos_index))
                for fold, scores in zip(predictions, y_score, strict=True)
            ]

        statistics = list(map(_get_statistics, predictions, counters, strict=True))
        n_models = statistics[0].weighted.shape[-1]
        score = self._compute_fold_mean_score(predictions, test_sets, ranking, statistics)
        sample_values = self.compute_sample_metrics(predictions, test_sets)
        metrics = self.evaluate_folds(
            statistics,
            score=None if score is None else _repeat_for_thresholds(score, n_models),
            sample_values={
                key: _repeat_for_thresholds(each, n_models) for key, each in sample_values.items()
            },
        )
        if self.threshold_rule and thresholds is not None:
            metrics = self._add_threshold_results(metrics, thresholds, statistics, test_sets)
        return replace(metrics, statistics_by_fold=statistics, predictions_by_fold=predictions)

    def evaluate_folds(
        self,
        statistics_by_fold: Sequence[GroupStatistics],
        *,
        score: np.ndarray | None = None,
        sample_values: ColumnValues | None = None,
    ) -> BatchMetrics:
        """Pool the folds' statistics or, under the paper's protocol, average the folds' metrics.

        `score` and `sample_values` are the results that do not follow from the statistics.
        """
        if self.protocol == "pooled":
            statistics_by_fold = [pool_statistics(statistics_by_fold)]

        def compute_mean(by_fold: np.ndarray) -> np.ndarray:
            return by_fold[0] if len(by_fold) == 1 else np.add.reduce(by_fold) / len(by_fold)

        # With an axis for the folds before the models, one call covers all folds.
        stacked = np.concatenate(
            [fold.weighted[:, :, :, np.newaxis] for fold in statistics_by_fold], axis=3
        )
        totals = np.add.reduce(stacked)
        sensitive = self.samples.sensitive
        built_in = {
            key: metric
            for key, metric in self.metrics.items()
            if not (metric.function or metric.needs_sample_values)
        }
        disparities = [
            compute_disparities(statistics, built_in.values(), self.samples.pos_index)
            for statistics in (
                sensitive.sum_by_category(stacked, sensitive.all_columns) if built_in else []
            )
        ]
        by_column = {
            key: np.array([compute_mean(column[index]) for column in disparities])
            for index, key in enumerate(built_in)
        }
        for key, metric in self.metrics.items():
            if metric.function and not metric.needs_sample_values:
                by_column[key] = np.mean(
                    [self._call_function(metric, fold) for fold in statistics_by_fold], axis=0
                )
        by_column |= sample_values or {}
        return BatchMetrics(
            score=compute_mean(self.compute_score(totals)) if score is None else score,
            unfairness={
                key: sensitive.combine_columns(values) for key, values in by_column.items()
            },
            unfairness_by_column={
                key: values[-len(sensitive.names) :]
                for key, values in by_column.items()
                if sensitive.names
            },
            is_constant=self.is_nearly_constant(np.add.reduce(totals, axis=2)),
        )

    def compute_score(self, totals: np.ndarray) -> np.ndarray:
        """Return the score from the statistics of all groups together."""
        if self.samples.is_regression:
            return MOMENT_SCORES[str(self.scoring)](Moments(*totals[0]), self.samples.target_scale)
        return COUNT_SCORES[str(self.scoring)](ClassTotals(totals, self.samples.pos_index))

    def is_nearly_constant(self, totals: np.ndarray) -> np.ndarray:
        """Return whether each model is nearly constant, from the statistics of all groups."""
        if self.samples.is_regression:
            return is_nearly_constant_regressor(Moments(*totals[0]))
        return is_nearly_constant(totals)

    def compute_column_disparity(
        self, metric: Metric, statistics: GroupStatistics, categories: np.ndarray
    ) -> np.ndarray:
        """Return each model's unfairness, from the statistics of one column's `categories`."""
        if metric.function:
            return call_on_counts(metric.function, self.samples, statistics, categories)
        return compute_disparities(statistics.weighted, [metric], self.samples.pos_index)[0]

    def _call_function(self, metric: Metric, statistics: GroupStatistics) -> list[np.ndarray]:
        sensitive = self.samples.sensitive
        columns = sensitive.all_columns
        weighted = sensitive.sum_by_category(statistics.weighted, columns)
        unweighted = sensitive.sum_by_category(statistics.unweighted, columns)
        return [
            self.compute_column_disparity(metric, GroupStatistics(*sums), column.categories)
            for column, *sums in zip(columns, weighted, unweighted, strict=True)
        ]

    def compute_sample_metrics(
        self, predictions: Sequence[Predictions], test_sets: list[np.ndarray]
    ) -> ColumnValues:
        """Return the metrics that need each sample's prediction, pooled as the protocol says."""
        metrics = {
            key: metric for key, metric in self.metrics.items() if metric.needs_sample_values
        }
        if not metrics:
            return {}
        values = [
            np.asarray(fold.y_pred if self.samples.is_regression else fold.y_score)
            for fold in predictions
        ]
        if self.protocol == "pooled":
            values = [np.hstack(values)]
            test_sets = [np.concatenate(test_sets)]
        evaluators = [SampleMetricEvaluator(self.samples, indices) for indices in test_sets]
        return {
            key: np.mean(
                [
                    each.compute_by_column(metric, fold)
                    for each, fold in zip(evaluators, values, strict=True)
                ],
                axis=0,
            )
            for key, metric in metrics.items()
        }

    def _compute_fold_mean_score(
        self,
        predictions: Sequence[Predictions],
        test_sets: list[np.ndarray],
        ranking: ScoreRanking | None,
        statistics: list[GroupStatistics],
    ) -> np.ndarray | None:
        """Return the mean over the folds, or None for a score that follows from the statistics."""
        samples = self.samples
        if isinstance(self.scoring, str):
            return ranking.compute_roc_auc() if ranking and self.scoring == ROC_AUC else None
        if self.model_scorer:
            return np.array([fold.scorer_values for fold in predictions]).mean(axis=0)
        if not samples.is_regression:
            return np.mean(
                [score_counts(self.scoring, samples, fold) for fold in statistics], axis=0
            )
        by_fold = [
            [
                compute_weighted_score(
                    self.scoring, samples, test, y_pred, None, samples.get_sample_weight(test)
                )
                for y_pred in np.asarray(fold.y_pred)
            ]
            for fold, test in zip(predictions, test_sets, strict=True)
        ]
        return np.mean(by_fold, axis=0)

    def _add_threshold_results(
        self,
        metrics: BatchMetrics,
        thresholds: np.ndarray,
        counts: list[GroupStatistics],
        test_sets: list[np.ndarray],
    ) -> BatchMetrics:
        rule = self.threshold_rule
        assert rule is not None
        metrics = replace(metrics, threshold=thresholds.ravel())
        if rule.kind == "selection rate":
            n_entities = np.array([self.samples.count_entities(test) for test in test_sets])
            pos_index = self.samples.binary_pos_index
            is_met = meets_selection_rate(rule.value, counts, n_entities, pos_index)
            return replace(metrics, meets_selection_rate=is_met)
        if rule.kind == "best" and uses_scores(self.scoring):
            # A score such as roc_auc does not depend on the threshold.
            totals = ClassTotals(pool_statistics(counts).weighted.sum(axis=0))
            return replace(metrics, threshold_score=compute_balanced_accuracy(totals))
        return metrics


def _get_statistics(predictions: Predictions, counter: StatisticsCounter) -> GroupStatistics:
    if predictions.moments is not None:
        moments = predictions.moments.transpose(1, 2, 0)[:, np.newaxis]
        return GroupStatistics(moments, moments)
    assert predictions.y_pred is not None
    return counter.count_predictions(predictions.y_pred)


def _repeat_for_thresholds(by_subset: np.ndarray, n_models: int) -> np.ndarray:
    return by_subset.repeat(n_models // by_subset.shape[-1], axis=-1)
