"""Residual moments by group: the per-group statistics from which regression metrics follow.

The target and the residuals are in standard deviations of y, so no metric depends on its unit.
Arrays of moments are [group, 1, moment, model]. The second axis gives them the shape of confusion
counts, so that both are pooled and resampled by the same code.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fairfs._utils.sample_metadata import SampleMetadata
from fairfs.metrics.bootstrap import BayesianBootstrap, WeightedPredictions
from fairfs.metrics.confusion_counts import GroupStatistics

# The slope of the predictions on y below which a model is nearly constant. For least squares it
# equals R², and it corresponds to a correlation of .1.
MIN_PREDICTION_SLOPE = 0.01


class Moments(NamedTuple):
    """Weighted sums over samples, where a residual is the prediction minus the target."""

    weight: np.ndarray
    target: np.ndarray
    squared_target: np.ndarray
    residual: np.ndarray
    squared_residual: np.ndarray
    target_times_residual: np.ndarray

    @classmethod
    def from_statistics(cls, statistics: np.ndarray) -> Moments:
        """Unpack an array [group, 1, moment, ...] into arrays [group, 1, ...]."""
        return cls(*np.moveaxis(statistics, 2, 0))

    @property
    def target_sum_of_squares(self) -> np.ndarray:
        """The sum of squared deviations of the target from its mean."""
        return self.squared_target - self.target**2 / self.weight


N_MOMENTS = len(Moments._fields)


def compute_mean_prediction(moments: Moments) -> np.ndarray:
    return (moments.target + moments.residual) / moments.weight


def compute_mean_residual(moments: Moments) -> np.ndarray:
    return moments.residual / moments.weight


def compute_rmse(moments: Moments) -> np.ndarray:
    return np.sqrt(np.maximum(moments.squared_residual / moments.weight, 0))


def compute_r2(moments: Moments, target_scale: float) -> np.ndarray:
    return 1 - moments.squared_residual / np.maximum(moments.target_sum_of_squares, 1e-300)


def compute_negative_mse(moments: Moments, target_scale: float) -> np.ndarray:
    return -moments.squared_residual / moments.weight * target_scale**2


def compute_negative_rmse(moments: Moments, target_scale: float) -> np.ndarray:
    return -compute_rmse(moments) * target_scale


MOMENT_SCORES: dict[str, Callable[[Moments, float], np.ndarray]] = {
    "r2": compute_r2,
    "neg_mean_squared_error": compute_negative_mse,
    "neg_root_mean_squared_error": compute_negative_rmse,
}


def is_nearly_constant_regressor(moments: Moments) -> np.ndarray:
    """Return whether the predictions hardly vary with the target."""
    covariance = moments.target_times_residual - moments.target * moments.residual / moments.weight
    slope = 1 + covariance / np.maximum(moments.target_sum_of_squares, 1e-300)
    return slope < MIN_PREDICTION_SLOPE


def _compute_sample_moments(
    samples: SampleMetadata, indices: np.ndarray, y_pred: np.ndarray
) -> list[np.ndarray]:
    """Return the unweighted terms of each field of `Moments`, which broadcast to `y_pred`."""
    target = (samples.y[indices] - samples.target_mean) / samples.target_scale
    residual = (y_pred - samples.y[indices]) / samples.target_scale
    return [np.ones(len(indices)), target, target**2, residual, residual**2, target * residual]


class MomentCounter:
    """Sums the moments of many models on the same samples, which are sorted by group."""

    def __init__(self, samples: SampleMetadata, indices: np.ndarray) -> None:
        group_indices = samples.sensitive.group_indices[indices]
        self.sample_indices = indices[np.argsort(group_indices, kind="stable")]
        self._samples = samples
        self._groups, sizes = np.unique(group_indices, return_counts=True)
        self._starts = np.cumsum(sizes) - sizes

    def count_predictions(self, y_pred: np.ndarray) -> GroupStatistics:
        """Return the moments of ``y_pred[model, sample]``."""
        weights = self._samples.sample_weight[self.sample_indices]
        sums = np.zeros((self._samples.sensitive.n_groups, 1, N_MOMENTS, len(y_pred)))
        terms = _compute_sample_moments(self._samples, self.sample_indices, y_pred)
        for moment, values in enumerate(terms):
            by_group = np.add.reduceat(np.atleast_2d(values * weights), self._starts, axis=1)
            sums[self._groups, 0, moment] = by_group.T
        return GroupStatistics(sums, sums)


class MomentResampler:
    """Resamples the moments for one assignment of the samples to groups."""

    def __init__(
        self,
        bootstrap: BayesianBootstrap,
        samples: SampleMetadata,
        *,
        group_indices: np.ndarray,
        n_groups: int,
    ) -> None:
        self._bootstrap = bootstrap
        self._samples = samples
        self._group_indices = group_indices
        self._n_groups = n_groups

    def resample_statistics(self, predictions: WeightedPredictions) -> np.ndarray:
        """Return draws [group, 1, moment, draw]."""
        indices = predictions.sample_indices
        draws = [
            self._bootstrap.resample_sums(
                indices,
                self._group_indices[indices],
                (values * predictions.weight).sum(axis=0),
                self._n_groups,
            )
            for values in _compute_sample_moments(self._samples, indices, predictions.y_pred)
        ]
        return np.stack(draws, axis=1)[:, np.newaxis]
