"""Estimate a fitted model's out-of-sample score and unfairness, with 95% intervals.

The intervals are quantiles of the draws from `fairfs.metrics.bootstrap`.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fairfs.metrics import Metric
from fairfs.metrics.bootstrap import (
    N_DRAWS,
    BayesianBootstrap,
    ConfusionResampler,
    Interval,
    WeightedPredictions,
    compute_disparity_interval,
    compute_percentile_interval,
)
from fairfs.metrics.classification_scores import (
    MIN_INFORMEDNESS,
    ClassTotals,
    compute_balanced_accuracy,
    compute_informedness,
    is_nearly_constant,
)
from fairfs.metrics.disparities import compute_disparity


@dataclass(frozen=True, kw_only=True)
class ModelEvaluation:
    """The out-of-sample estimates for one fitted model.

    Attributes
    ----------
    score : Interval
        The balanced accuracy.
    unfairness_by_column : dict of str to Interval
        For each sensitive column, the unfairness between its compared groups.
    unfairness_low_with_small_groups : float
        The lower bound of the largest unfairness if the small groups are included, or 0 if there
        are no small groups.
    is_nearly_constant : bool
        Whether the model is nearly constant, according to the point estimate.
    is_confirmed_nearly_constant : bool
        Whether the model is nearly constant over the entire interval, so that more rows would not
        change that conclusion.
    confusion_counts : dict of str to ndarray
        For each sensitive column, the counts [group, true class, predicted class].
    """

    score: Interval
    unfairness_by_column: dict[str, Interval]
    unfairness_low_with_small_groups: float
    is_nearly_constant: bool
    is_confirmed_nearly_constant: bool
    confusion_counts: dict[str, np.ndarray]

    @property
    def unfairness(self) -> Interval:
        """The maximum over the sensitive columns, of the estimate and of each bound."""
        return Interval(*np.max(list(self.unfairness_by_column.values()), axis=0).tolist())

    @property
    def pooled_counts(self) -> np.ndarray:
        """The counts [true class, predicted class] over all groups."""
        return next(iter(self.confusion_counts.values())).sum(axis=0)

    def merge_conservatively(self, other: ModelEvaluation) -> ModelEvaluation:
        """Return the worse estimates of two evaluations, with intervals that contain both."""
        unfairness_by_column = {}
        confusion_counts = {}
        for column, first in self.unfairness_by_column.items():
            second = other.unfairness_by_column[column]
            value = max(first.value, second.value)
            unfairness_by_column[column] = _merge_intervals(value, first, second)
            less_fair = other if second.value > first.value else self
            confusion_counts[column] = less_fair.confusion_counts[column]
        score = min(self.score.value, other.score.value)
        return ModelEvaluation(
            score=_merge_intervals(score, self.score, other.score),
            unfairness_by_column=unfairness_by_column,
            unfairness_low_with_small_groups=min(
                self.unfairness_low_with_small_groups, other.unfairness_low_with_small_groups
            ),
            is_nearly_constant=self.is_nearly_constant or other.is_nearly_constant,
            is_confirmed_nearly_constant=(
                self.is_confirmed_nearly_constant and other.is_confirmed_nearly_constant
            ),
            confusion_counts=confusion_counts,
        )


class EncodedGroups(NamedTuple):
    """The groups of one sensitive column."""

    group_indices: np.ndarray  # [row]
    is_compared: np.ndarray  # bool [group]
    is_small: np.ndarray  # bool [group]


class NullUnfairness(NamedTuple):
    """Quantiles of the unfairness that sampling error gives a perfectly fair classifier.

    Attributes
    ----------
    median : float
        The median.
    high : float
        The 95th percentile.
    """

    median: float
    high: float  # the 95th percentile


@dataclass(frozen=True, eq=False, kw_only=True)
class PredictionEvaluator:
    """Computes a `ModelEvaluation` from weighted predictions.

    Attributes
    ----------
    y_true : ndarray of int
        Each row's class index.
    n_classes : int
        The number of classes.
    entity_ids : ndarray of int
        Each row's entity, from 0.
    positive_index : int or None
        The index of the positive class.
    groups_by_column : dict of str to EncodedGroups
        The groups of each sensitive column.
    metric : Metric
        The unfairness metric.
    seed : int
        The seed of every bootstrap and simulation.
    """

    y_true: np.ndarray
    n_classes: int
    entity_ids: np.ndarray
    positive_index: int | None
    groups_by_column: dict[str, EncodedGroups]
    metric: Metric
    seed: int

    def evaluate_predictions(self, predictions: WeightedPredictions) -> ModelEvaluation:
        """Return the score and the unfairness of `predictions`, with bootstrap intervals."""
        unfairness_by_column = {}
        confusion_counts = {}
        lower_bounds_with_small_groups = []
        for column, groups in self.groups_by_column.items():
            draws = self._resamplers[column].resample_statistics(predictions)
            confusion_counts[column] = draws[..., 0].copy()
            unfairness_by_column[column] = self._estimate_unfairness(draws[groups.is_compared])
            if groups.is_small.any():
                interval = self._estimate_unfairness(draws[groups.is_compared | groups.is_small])
                lower_bounds_with_small_groups.append(interval.low)

        single_group = self._make_resampler(np.zeros_like(self.y_true), 1)
        (draws,) = single_group.resample_statistics(predictions)
        informedness_high = compute_percentile_interval(compute_informedness(draws)).high
        return ModelEvaluation(
            score=compute_percentile_interval(compute_balanced_accuracy(ClassTotals(draws))),
            unfairness_by_column=unfairness_by_column,
            unfairness_low_with_small_groups=max(lower_bounds_with_small_groups, default=0.0),
            is_nearly_constant=bool(is_nearly_constant(draws[..., 0])),
            is_confirmed_nearly_constant=bool(informedness_high < MIN_INFORMEDNESS),
            confusion_counts=confusion_counts,
        )

    def simulate_null_unfairness(
        self, confusion_counts: dict[str, np.ndarray], *, row_fraction: float = 1.0
    ) -> NullUnfairness:
        """Simulate a fair classifier as accurate as the counts, on a fraction of their rows."""
        rng = np.random.default_rng(self.seed)
        draws_by_column = []
        for column, groups in self.groups_by_column.items():
            entity_weight = self._resamplers[column].entity_weight
            entity_counts = confusion_counts[column][groups.is_compared] / entity_weight
            null_counts = _sample_null_counts(
                entity_counts * row_fraction, self.metric.conditional_on, rng
            )
            draws_by_column.append(self._compute_unfairness(null_counts))
        return NullUnfairness(*np.quantile(np.max(draws_by_column, axis=0), [0.5, 0.95]).tolist())

    def _compute_unfairness(self, counts: np.ndarray) -> np.ndarray:
        counts = np.ascontiguousarray(counts, dtype=float)
        return compute_disparity(counts, self.metric, self.positive_index)

    def _estimate_unfairness(self, draws: np.ndarray) -> Interval:
        return compute_disparity_interval(draws, self._compute_unfairness)

    def _make_resampler(self, group_indices: np.ndarray, n_groups: int) -> ConfusionResampler:
        return ConfusionResampler(
            self._bootstrap,
            y_true=self.y_true,
            n_classes=self.n_classes,
            group_indices=group_indices,
            n_groups=n_groups,
            sample_weight=np.ones(len(self.y_true)),
        )

    @cached_property
    def _bootstrap(self) -> BayesianBootstrap:
        return BayesianBootstrap(self.entity_ids, n_draws=N_DRAWS, seed=self.seed)

    @cached_property
    def _resamplers(self) -> dict[str, ConfusionResampler]:
        return {
            column: self._make_resampler(groups.group_indices, len(groups.is_compared))
            for column, groups in self.groups_by_column.items()
        }


def _merge_intervals(value: float, first: Interval, second: Interval) -> Interval:
    return Interval(value, min(first.low, second.low), max(first.high, second.high))


def _sample_null_counts(
    counts: np.ndarray, conditional_on: str | None, rng: np.random.Generator
) -> np.ndarray:
    """Sample the counts of a classifier that has the pooled rates of `counts` in every group."""
    if conditional_on == "prediction":
        return _sample_null_counts(counts.swapaxes(1, 2), "truth", rng).swapaxes(1, 2)
    # The axes are [group, stratum, cell]. Each group keeps its row count in each stratum.
    strata = counts if conditional_on else counts.reshape(len(counts), 1, -1)
    totals = np.maximum(strata.sum(axis=(0, 2)), 1e-12)
    probabilities = strata.sum(axis=0) / totals[:, np.newaxis] * (1 - 1e-12)
    sizes = np.ceil(strata.sum(axis=2)).astype(int)
    draws = rng.multinomial(sizes, probabilities, size=(N_DRAWS, *sizes.shape))
    return np.moveaxis(draws, 0, -1).reshape(*counts.shape, N_DRAWS)
