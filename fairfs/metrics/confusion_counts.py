"""Confusion counts by group: the per-group statistics from which all label metrics follow."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fairfs._kernels.jit import njit_cached, uint64
from fairfs._utils.sample_metadata import SampleMetadata


class GroupStatistics(NamedTuple):
    """Confusion counts [group, true class, predicted class, model], or a regressor's moments."""

    weighted: np.ndarray
    unweighted: np.ndarray  # the same array, unless a user's function may need the sample counts


def pool_statistics(by_fold: Sequence[GroupStatistics]) -> GroupStatistics:
    """Return the sum over the folds."""
    if len(by_fold) == 1:
        return by_fold[0]
    weighted = np.add.reduce([fold.weighted for fold in by_fold])
    if by_fold[0].unweighted is by_fold[0].weighted:
        return GroupStatistics(weighted, weighted)
    unweighted = np.add.reduce([fold.unweighted for fold in by_fold])
    return GroupStatistics(weighted, unweighted)


def count_confusion(
    y_true: np.ndarray,
    y_pred: np.ndarray,
    group_indices: np.ndarray,
    *,
    n_groups: int,
    n_classes: int,
    sample_weight: np.ndarray | None = None,
) -> np.ndarray:
    """Return the counts [group, true class, predicted class] of class indices.

    `y_pred` and `sample_weight` may have a leading axis, over which the counts are summed.
    """
    shape = (n_groups, n_classes, n_classes)
    cells = (group_indices * n_classes + y_true) * n_classes + y_pred
    weights = None if sample_weight is None else sample_weight.ravel()
    return np.bincount(cells.ravel(), weights, np.prod(shape)).reshape(shape).astype(float)


class ConfusionCounter:
    """The compiled equivalent of `count_confusion`, for many models on the same samples.

    Predictions must be in the order of `sample_indices`, which is sorted by stratum (group and true
    class). Counting is then a vectorised sum over contiguous bytes.
    """

    def __init__(self, samples: SampleMetadata, indices: np.ndarray) -> None:
        n_groups = samples.sensitive.n_groups
        n_strata = n_groups * samples.n_classes
        strata = samples.strata[indices]
        order = np.argsort(strata.astype(np.min_scalar_type(n_strata)), kind="stable")
        self.sample_indices = indices[order]
        self._starts = np.append(0, np.bincount(strata, minlength=n_strata).cumsum())
        self._sample_weight = samples.get_sample_weight(self.sample_indices)
        self._n_classes = samples.n_classes
        self._shape = (n_groups, samples.n_classes, samples.n_classes, -1)

    def count_predictions(self, y_pred: np.ndarray) -> GroupStatistics:
        """Return the counts of the uint8 class indices ``y_pred[model, sample]``."""
        counts = _count_labels(y_pred, self._starts, self._n_classes)
        unweighted = counts.reshape(self._shape)
        if self._sample_weight is None:
            return GroupStatistics(unweighted, unweighted)
        weighted = _sum_weights(y_pred, self._starts, self._sample_weight, counts)
        return GroupStatistics(weighted.reshape(self._shape), unweighted)


@njit_cached()
def _count_labels(y_pred: np.ndarray, starts: np.ndarray, n_classes: int) -> np.ndarray:
    """Return [stratum, predicted class, model]. The count of class 0 is the remainder."""
    n_strata = len(starts) - 1
    counts = np.zeros((n_strata, n_classes, len(y_pred)))
    for model in range(len(y_pred)):
        for stratum in range(n_strata):
            remainder = starts[stratum + 1] - starts[stratum]
            for predicted in range(n_classes - 1, 0, -1):
                if remainder == 0:
                    break
                label = np.uint8(predicted)
                count = np.uint32(0)  # narrow types fit more samples in a SIMD register
                for sample in range(uint64(starts[stratum]), uint64(starts[stratum + 1])):
                    count = np.uint32(count + (y_pred[model, sample] == label))
                counts[stratum, predicted, model] = count
                remainder -= count
            counts[stratum, 0, model] = remainder
    return counts


@njit_cached(fastmath={"reassoc"})
def _sum_weights(
    y_pred: np.ndarray, starts: np.ndarray, sample_weight: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """Return the total sample weight behind each of the `counts` of `_count_labels`."""
    n_strata, n_classes, n_models = counts.shape
    totals = np.zeros_like(counts)
    for model in range(n_models):
        for stratum in range(n_strata):
            for predicted in range(n_classes):
                if counts[stratum, predicted, model] == 0:
                    continue
                label = np.uint8(predicted)
                total = 0.0
                for sample in range(uint64(starts[stratum]), uint64(starts[stratum + 1])):
                    total += sample_weight[sample] * (y_pred[model, sample] == label)
                totals[stratum, predicted, model] = total
    return totals
