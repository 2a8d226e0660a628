"""Unfairness metrics of scores: the difference in ROC AUC, ABROCA, and calibration.

Each function returns the largest disparity between any two groups, and 0 if fewer than two groups
have a value. A group with only one class has no ROC curve, and is left out of that comparison.
"""

from functools import cached_property

import numpy as np

from fairfs._kernels.jit import njit_cached, uint64

N_CALIBRATION_BINS = 10


class RankedScores:
    """One model's scores for some samples. They are sorted once, for any groups and weights."""

    def __init__(self, y_score: np.ndarray, is_positive: np.ndarray) -> None:
        self.y_score = y_score
        self.is_positive = is_positive

    @cached_property
    def _order(self) -> np.ndarray:
        return np.argsort(self.y_score)

    def make_roc_curves(
        self, group_indices: np.ndarray, n_groups: int, sample_weight: np.ndarray
    ) -> list[np.ndarray]:
        """Return the points [2, point] of each defined curve: false and true positive rates."""
        points, starts, ends = _accumulate_roc_points(
            self.y_score, self._order, self.is_positive, group_indices, n_groups, sample_weight
        )
        curves = [points[:, start:end] for start, end in zip(starts, ends, strict=True)]
        return [curve / curve[:, -1:] for curve in curves if curve[0, -1] > 0 and curve[1, -1] > 0]


def compute_auc_difference(
    scores: RankedScores, group_indices: np.ndarray, n_groups: int, sample_weight: np.ndarray
) -> float:
    """`group_indices` is -1 for a sample that is not compared, here and in the other metrics."""
    curves = scores.make_roc_curves(group_indices, n_groups, sample_weight)
    areas = [np.diff(fpr) @ (tpr[1:] + tpr[:-1]) / 2 for fpr, tpr in curves]
    return float(max(areas, default=0) - min(areas, default=0))


def compute_abroca(
    scores: RankedScores, group_indices: np.ndarray, n_groups: int, sample_weight: np.ndarray
) -> float:
    """Return the absolute area between ROC curves (Gardner, Brooks and Baker, 2019)."""
    curves = scores.make_roc_curves(group_indices, n_groups, sample_weight)
    areas = [
        _integrate_distance(first, second)
        for index, first in enumerate(curves)
        for second in curves[:index]
    ]
    return max(areas, default=0.0)


def compute_calibration_difference(
    scores: RankedScores, group_indices: np.ndarray, n_groups: int, sample_weight: np.ndarray
) -> float:
    """Return the difference in expected calibration error, with equal-width probability bins."""
    errors = _compute_calibration_errors(
        scores.y_score, scores.is_positive, group_indices, n_groups, sample_weight
    )
    return float(np.ptp(errors)) if len(errors) else 0.0


@njit_cached()
def _compute_calibration_errors(
    y_score: np.ndarray,
    is_positive: np.ndarray,
    group_indices: np.ndarray,
    n_groups: int,
    sample_weight: np.ndarray,
) -> np.ndarray:
    """Return the error of each group that has any weight."""
    residuals = np.zeros((n_groups, N_CALIBRATION_BINS))
    totals = np.zeros(n_groups)
    for sample in range(len(y_score)):
        group = group_indices[sample]
        if group >= 0:
            # A bin includes its upper edge, as in scikit-learn's calibration_curve.
            bin_index = int(np.ceil(y_score[sample] * N_CALIBRATION_BINS)) - 1
            bin_index = min(max(bin_index, 0), N_CALIBRATION_BINS - 1)
            residuals[group, bin_index] += sample_weight[sample] * (
                y_score[sample] - is_positive[sample]
            )
            totals[group] += sample_weight[sample]
    return (np.abs(residuals).sum(axis=1) / totals)[totals > 0]


@njit_cached()
def _accumulate_roc_points(
    y_score: np.ndarray,
    order: np.ndarray,
    is_positive: np.ndarray,
    group_indices: np.ndarray,
    n_groups: int,
    sample_weight: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the cumulative negative and positive weight at each distinct score of each group.

    The points of group g are ``points[:, starts[g]:ends[g]]``, from (0, 0) by descending score.
    """
    sizes = np.ones(n_groups, np.int64)
    for group in group_indices:
        if group >= 0:
            sizes[group] += 1
    starts = np.cumsum(sizes) - sizes
    last = starts.copy()
    last_score = np.full(n_groups, np.nan)
    points = np.zeros((2, sizes.sum()))
    for rank in range(len(order) - 1, -1, -1):
        sample = uint64(order[rank])
        group = group_indices[sample]
        if group < 0:
            continue
        previous = uint64(last[group])
        last[group] += y_score[sample] != last_score[group]  # tied scores share a point
        last_score[group] = y_score[sample]
        current = uint64(last[group])
        positive_weight = sample_weight[sample] * is_positive[sample]
        points[0, current] = points[0, previous] + (sample_weight[sample] - positive_weight)
        points[1, current] = points[1, previous] + positive_weight
    return points, starts, last + 1


@njit_cached()
def _integrate_distance(first: np.ndarray, second: np.ndarray) -> float:
    """Return the exact area between two piecewise linear curves [2, point] from x = 0 to x = 1."""
    area = 0.0
    left = 0.0
    i = 1
    j = 1
    while i < first.shape[1] and j < second.shape[1]:
        right = min(first[0, i], second[0, j])
        if right > left:
            first_slope = (first[1, i] - first[1, i - 1]) / (first[0, i] - first[0, i - 1])
            second_slope = (second[1, j] - second[1, j - 1]) / (second[0, j] - second[0, j - 1])
            first_at_left = first[1, i - 1] + first_slope * (left - first[0, i - 1])
            second_at_left = second[1, j - 1] + second_slope * (left - second[0, j - 1])
            at_left = first_at_left - second_at_left
            at_right = at_left + (first_slope - second_slope) * (right - left)
            if at_left * at_right >= 0:
                area += abs(at_left + at_right) / 2 * (right - left)
            else:  # the curves cross, which makes two triangles
                area += (at_left**2 + at_right**2) / (2 * abs(at_left - at_right)) * (right - left)
            left = right
        if first[0, i] <= right:
            i += 1
        else:
            j += 1
    return area
