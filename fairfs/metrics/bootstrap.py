"""A Bayesian bootstrap of entities, from which every interval and confidence bound is computed.

An entity is a set of dependent samples, given by the ``groups`` argument; by default each sample is
its own entity. Each draw gives every entity an exponentially distributed weight. The weights depend
only on the seed, so the draws of different models are paired.

An array of *draws* has a last axis of length ``1 + n_draws``. Its first entry is the estimate.
"""

from collections.abc import Callable
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse

from fairfs.metrics.confusion_counts import count_confusion

N_DRAWS = 2000
MIN_DRAWS = 200
MAX_DRAWN_VALUES = 20_000_000  # draws × statistics; larger tables of statistics get fewer draws
# More entities are assigned to this many random blocks, which have the same mean and covariance.
MAX_RESAMPLING_UNITS = 1000


class WeightedPredictions(NamedTuple):
    """Predictions of one or more models for the same samples, to be summed with signed weights."""

    sample_indices: np.ndarray  # [sample]
    y_pred: np.ndarray  # class indices or regression values [model, sample]
    weight: np.ndarray  # [model, sample], including any sample weights
    y_score: np.ndarray | None = None  # [model, sample]


class Interval(NamedTuple):
    """A point estimate, and the bounds of its 95% interval."""

    value: float
    low: float
    high: float


class BayesianBootstrap:
    """Resamples sums over the samples of one table.

    `entity_ids` are integers from 0, one for each sample. `n_statistics` is the size of the largest
    table of sums that will be resampled.
    """

    def __init__(
        self, entity_ids: np.ndarray, *, n_draws: int, seed: int, n_statistics: int = 1
    ) -> None:
        self.entity_ids = entity_ids
        self.n_draws = min(n_draws, max(MAX_DRAWN_VALUES // n_statistics, MIN_DRAWS))
        self.seed = seed
        n_entities = int(entity_ids.max()) + 1
        n_units = min(n_entities, MAX_RESAMPLING_UNITS) if n_draws else 1
        self._units = np.zeros_like(entity_ids)
        if n_draws:
            self._units = np.random.default_rng(seed).permutation(n_entities)[entity_ids] % n_units
        self._unit_weights = _sample_unit_weights(n_units, self.n_draws, seed)

    def resample_sums(
        self, sample_indices: np.ndarray, cells: np.ndarray, values: np.ndarray, n_cells: int
    ) -> np.ndarray:
        """Return draws [cell, draw] of the sums of ``values[..., sample]`` by `cells`."""
        cells, values, units = np.broadcast_arrays(cells, values, self._units[sample_indices])
        if not self.n_draws:
            return np.bincount(cells.ravel(), values.ravel(), n_cells)[:, np.newaxis]
        n_units = len(self._unit_weights)
        if n_cells * n_units <= max(values.size, MAX_DRAWN_VALUES // 100):
            sums = np.bincount((cells * n_units + units).ravel(), values.ravel(), n_cells * n_units)
            return sums.reshape(n_cells, n_units) @ self._unit_weights
        coordinates = (cells.ravel(), units.ravel())
        sparse_sums = scipy.sparse.csr_array((values.ravel(), coordinates), (n_cells, n_units))
        return sparse_sums @ self._unit_weights

    def get_sample_weights(self, sample_indices: np.ndarray, draw: int) -> np.ndarray:
        """Return the samples' weights in one draw. Draw 0 has all ones."""
        return self._unit_weights[:, draw][self._units[sample_indices]]


@lru_cache(maxsize=2)
def _sample_unit_weights(n_units: int, n_draws: int, seed: int) -> np.ndarray:
    weights = np.random.default_rng([seed, 1]).exponential(size=(n_draws + 1, n_units))
    weights[0] = 1
    return weights.T


class ConfusionResampler:
    """Resamples confusion counts for one assignment of the samples to groups.

    A Dirichlet prior adds one entity to each group and true class, so that a rate of exactly 0 or 1
    in a small group does not get an interval of zero width.
    """

    def __init__(
        self,
        bootstrap: BayesianBootstrap,
        *,
        y_true: np.ndarray,
        n_classes: int,
        group_indices: np.ndarray,
        n_groups: int,
        sample_weight: np.ndarray,
    ) -> None:
        self._bootstrap = bootstrap
        self._y_true = y_true
        self._group_indices = group_indices
        self._shape = (n_groups, n_classes, n_classes)
        self._strata = group_indices * n_classes + y_true
        if bootstrap.n_draws:
            pairs, _ = pd.factorize(bootstrap.entity_ids * n_groups * n_classes + self._strata)
            pair_weights = np.bincount(pairs, sample_weight)
            # The weight that one entity has within a group and true class, on average.
            self.entity_weight = float(pair_weights @ pair_weights / pair_weights.sum())
            rng = np.random.default_rng([bootstrap.seed, 2])
            size = (*self._shape, bootstrap.n_draws)
            self._prior = rng.gamma(1 / n_classes, self.entity_weight, size)

    def resample_statistics(self, predictions: WeightedPredictions) -> np.ndarray:
        """Return draws [group, true class, predicted class, draw]."""
        n_groups, n_classes, _ = self._shape
        indices = predictions.sample_indices
        if not self._bootstrap.n_draws:
            counts = count_confusion(
                self._y_true[indices],
                predictions.y_pred,
                self._group_indices[indices],
                n_groups=n_groups,
                n_classes=n_classes,
                sample_weight=predictions.weight,
            )
            return _clip_negative_counts(counts[..., np.newaxis])
        cells = self._strata[indices] * n_classes + predictions.y_pred
        sums = self._bootstrap.resample_sums(
            indices, cells, predictions.weight, int(np.prod(self._shape))
        )
        draws = _clip_negative_counts(sums.reshape(*self._shape, -1))
        has_class = draws[..., 0].sum(axis=2) > 1e-9 * draws[..., 0].sum()
        draws[..., 1:] += self._prior * has_class[:, :, np.newaxis, np.newaxis]
        return draws


def _clip_negative_counts(counts: np.ndarray) -> np.ndarray:
    """Set negative counts to 0, and rescale so that each group and true class keeps its total."""
    if counts.min() >= 0:
        return counts
    clipped = np.maximum(counts, 0)
    totals = np.maximum(counts.sum(axis=2, keepdims=True), 0)
    return clipped * totals / np.maximum(clipped.sum(axis=2, keepdims=True), 1e-300)


def compute_percentile_interval(draws: np.ndarray) -> Interval:
    """Return the 95% percentile interval, widened if necessary to contain the estimate."""
    low, high = np.nanquantile(draws[1:], [0.025, 0.975]).tolist()
    estimate = float(draws[0])
    return Interval(estimate, min(low, estimate), max(high, estimate))


def compute_symmetric_interval(draws: np.ndarray) -> Interval:
    """Return the smallest symmetric interval that contains the percentile interval.

    A disparity near 0 is biased upward, and its draws even more so. The percentile interval of a
    difference of disparities is then shifted away from the truth, and its mirror image is not.
    """
    estimate, low, high = compute_percentile_interval(draws)
    margin = max(estimate - low, high - estimate)
    return Interval(estimate, estimate - margin, estimate + margin)


def compute_disparity_interval(
    draws: np.ndarray, compute_disparity: Callable[[np.ndarray], np.ndarray]
) -> Interval:
    """Return the 95% interval of a disparity, from draws of the statistics [group, ..., draw].

    The maximum of many noisy differences is biased upward, so the lower bound comes from
    simultaneous intervals for all pairs of groups.
    """
    estimate, _, high = compute_percentile_interval(compute_disparity(draws))
    pairs = combinations(range(len(draws)), 2)
    by_pair = np.array([compute_disparity(draws[list(pair)]) for pair in pairs])
    errors = np.abs(by_pair[:, 1:] - by_pair[:, :1])
    standard_errors = np.sqrt((errors**2).mean(axis=1)) + 1e-12
    critical_value = np.quantile((errors / standard_errors[:, np.newaxis]).max(axis=0), 0.95)
    low = (by_pair[:, 0] - standard_errors * critical_value).max()
    return Interval(estimate, float(max(low, 0)), high)


def estimate_required_samples(
    unfairness: float, margin: float, limit: float, n_samples: int
) -> int:
    """Return roughly how many samples would put ``unfairness + margin`` within `limit`.

    A margin shrinks with the square root of the sample size. The result is twice the size at which
    the present estimate would just pass, because the next estimate will differ. An estimate close
    to the limit is taken to be half of the limit.
    """
    distance = max(limit - unfairness, limit / 2)
    growth = 2 * max((margin / distance) ** 2, 1)
    return int(float(f"{n_samples * growth:.2g}"))
