"""Statistics of ranked scores: the thresholds for given selection rates, and ROC AUC."""

from functools import cached_property

import numpy as np

from fairfs._kernels.jit import njit_cached, uint64
from fairfs._utils.sample_metadata import SampleMetadata


class ScoreRanking:
    """The scores of several models on the test samples of all folds, sorted on first use."""

    def __init__(
        self,
        samples: SampleMetadata,
        test_sets: list[np.ndarray],
        y_score: list[np.ndarray],
        sample_weight: np.ndarray | None = None,
    ) -> None:
        indices = np.concatenate(test_sets)
        self.n_models = len(y_score[0])
        self._fold_sizes = [len(test) for test in test_sets]
        self._y_score_by_fold = y_score
        self._sample_weight = (
            samples.sample_weight[indices] if sample_weight is None else sample_weight
        )
        self._is_positive = samples.y[indices] == samples.binary_pos_index

    @cached_property
    def _y_score(self) -> np.ndarray:
        return np.hstack(self._y_score_by_fold)

    @cached_property
    def _order(self) -> np.ndarray:
        return np.argsort(self._y_score, axis=1)

    @property
    def base_rate(self) -> float:
        return self._sample_weight[self._is_positive].sum() / self._sample_weight.sum()

    def find_thresholds(self, rates: np.ndarray, *, balance_classes: bool) -> np.ndarray:
        """Return [model, rate]: the thresholds that select the ascending `rates` of the samples."""
        weights = self._sample_weight
        if balance_classes:
            weights = weights * np.where(self._is_positive, 1 - self.base_rate, self.base_rate)
        return _find_thresholds(self._y_score, self._order, weights, rates)

    def compute_roc_auc(self) -> np.ndarray:
        """Return each model's mean over the folds that have both classes, or NaN if none has."""
        n_folds = len(self._fold_sizes)
        fold_indices = np.arange(n_folds, dtype=np.uint32).repeat(self._fold_sizes)
        positive_weight = self._sample_weight * self._is_positive
        negative_weight = self._sample_weight - positive_weight
        pairs = np.bincount(fold_indices, positive_weight) * np.bincount(
            fold_indices, negative_weight
        )
        if not pairs.any():
            return np.full(self.n_models, np.nan)
        concordant = _count_concordant_pairs(
            self._y_score, self._order, fold_indices, positive_weight, negative_weight, n_folds
        )
        return (concordant[pairs > 0] / pairs[pairs > 0, np.newaxis]).mean(axis=0)


@njit_cached()
def _find_thresholds(
    y_score: np.ndarray, order: np.ndarray, sample_weight: np.ndarray, rates: np.ndarray
) -> np.ndarray:
    """For each of the ascending `rates`, return the threshold with the nearest selection rate.

    A threshold is the midpoint of two adjacent scores, so that rounding changes no prediction. It
    selects all samples only if all scores are equal.
    """
    n_models, n_samples = y_score.shape
    targets = rates * sample_weight.sum()
    thresholds = np.empty((n_models, len(rates)))
    for model in range(n_models):
        scores = y_score[model]
        ascending = order[model]
        n_done = 0
        selected = 0.0
        previous_selected = -np.inf
        previous_threshold = scores[ascending[0]]
        for rank in range(n_samples - 1, 0, -1):
            selected += sample_weight[uint64(ascending[rank])]
            above = scores[uint64(ascending[rank])]
            below = scores[uint64(ascending[rank - 1])]
            if above == below:
                continue
            midpoint = (above + below) / 2
            threshold = midpoint if midpoint > below else above
            while n_done < len(targets) and selected >= targets[n_done]:
                is_nearer = selected - targets[n_done] <= targets[n_done] - previous_selected
                thresholds[model, n_done] = threshold if is_nearer else previous_threshold
                n_done += 1
            if n_done == len(targets):
                break
            previous_selected = selected
            previous_threshold = threshold
        thresholds[model, n_done:] = previous_threshold
    return thresholds


@njit_cached()
def _count_concordant_pairs(
    y_score: np.ndarray,
    order: np.ndarray,
    fold_indices: np.ndarray,
    positive_weight: np.ndarray,
    negative_weight: np.ndarray,
    n_folds: int,
) -> np.ndarray:
    """Return [fold, model]: the weight of the pairs in which the positive has the higher score.

    A tied pair counts half. Each pair is counted at its later sample in `order`, in one pass.
    """
    n_models, n_samples = y_score.shape
    pairs = np.zeros((n_folds, n_models))
    for model in range(n_models):
        # The state of each fold. The tied weights are those of the earlier samples at `last_score`.
        last_score = np.zeros(n_folds)
        tied_positives = np.zeros(n_folds)
        tied_negatives = np.zeros(n_folds)
        earlier_negatives = np.zeros(n_folds)
        for rank in range(n_samples):
            sample = uint64(order[model, rank])
            fold = fold_indices[sample]
            positive = positive_weight[sample]
            negative = negative_weight[sample]
            is_tied = y_score[model, sample] == last_score[fold]
            last_score[fold] = y_score[model, sample]
            positives = tied_positives[fold] * is_tied
            negatives = tied_negatives[fold] * is_tied
            tie_correction = (negative * positives - positive * negatives) / 2
            pairs[fold, model] += positive * earlier_negatives[fold] + tie_correction
            tied_positives[fold] = positives + positive
            tied_negatives[fold] = negatives + negative
            earlier_negatives[fold] += negative
    return pairs
