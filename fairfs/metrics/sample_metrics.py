"""Unfairness metrics that need each sample's prediction, and not only per-group statistics.

These are the metrics of scores, and users' functions of scores or of regression values.
"""

import numpy as np
from scipy.special import pdtrc

from fairfs._utils.label_encoding import EncodedColumn
from fairfs._utils.sample_metadata import SampleMetadata
from fairfs.metrics.custom_metrics import call_function
from fairfs.metrics.definitions import Metric
from fairfs.metrics.score_disparities import RankedScores

# The quantiles of the exponential distribution that divide it into Poisson(1) counts, which have
# the same mean and variance. A weight of 1 becomes a count of 1.
POISSON_BOUNDARIES = -np.log(pdtrc(np.arange(15), 1))


class SampleMetricEvaluator:
    """Evaluates models' scores or regression values on the samples `indices`."""

    def __init__(self, samples: SampleMetadata, indices: np.ndarray) -> None:
        self._samples = samples
        self._sample_weight = samples.sample_weight[indices]
        self._columns = [
            column._replace(codes=column.codes[samples.sensitive.group_indices[indices]])
            for column in samples.sensitive.all_columns
        ]
        y = samples.y[indices]
        self._y_true = y if samples.is_regression else y == samples.binary_pos_index

    def compute_by_column(self, metric: Metric, values: np.ndarray) -> np.ndarray:
        """Return [column, model], from ``values[model, sample]``."""
        by_model = [self.compute_with_weights(metric, self.rank_values(each)) for each in values]
        return np.array(by_model).T

    def rank_values(self, values: np.ndarray) -> RankedScores:
        return RankedScores(values, self._y_true)

    def compute_with_weights(
        self, metric: Metric, ranked: RankedScores, draw_weight: np.ndarray | None = None
    ) -> list[float]:
        """Return one model's value for each column, optionally in one draw of the bootstrap."""
        return [
            self._compute_metric(metric, ranked, column, draw_weight) for column in self._columns
        ]

    def compute_with_shuffled_groups(
        self, metric: Metric, ranked: RankedScores, rng: np.random.Generator
    ) -> list[float]:
        """Return a value of the null distribution: groups of the same sizes, which are identical.

        With two classes the groups are shuffled within each class, so that they keep their numbers
        of positives. Calibration depends on those numbers, so for it all samples are shuffled.
        """
        strata = np.zeros(len(self._y_true), bool)
        if metric.conditional_on == "truth":
            strata = self._y_true
        by_stratum = np.argsort(strata, kind="stable")
        permutation = np.empty_like(by_stratum)
        permutation[by_stratum] = np.lexsort((rng.random(len(strata)), strata))
        return [
            self._compute_metric(
                metric, ranked, column._replace(codes=column.codes[permutation]), None
            )
            for column in self._columns
        ]

    def _compute_metric(
        self,
        metric: Metric,
        ranked: RankedScores,
        column: EncodedColumn,
        draw_weight: np.ndarray | None,
    ) -> float:
        if metric.score_disparity:
            weights = (
                self._sample_weight if draw_weight is None else self._sample_weight * draw_weight
            )
            return metric.score_disparity(ranked, column.codes, len(column.categories), weights)
        assert metric.function is not None
        # A user's function may not accept weights, so a draw repeats the samples instead.
        repeats = 1 if draw_weight is None else np.searchsorted(POISSON_BOUNDARIES, draw_weight)
        indices = np.repeat(np.arange(len(column.codes)), repeats * (column.codes >= 0))
        y_true = self._y_true[indices]
        return call_function(
            metric.function,
            y_true if self._samples.is_regression else y_true.astype(int),
            ranked.y_score[indices],
            column.categories[column.codes[indices]],
            self._sample_weight[indices] if self._samples.is_weighted else None,
        )
