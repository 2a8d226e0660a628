"""Estimate out-of-sample counts for the model that is refitted on all samples.

Cross-validation describes the folds' models. Where they disagree, their disparities can cancel when
pooled, and the refitted model has a disparity that the pooled counts never showed. Its in-sample
predictions do show that disparity, but they are optimistically biased. The folds' models measure
the bias, because each has both training samples and test samples:

    out-of-sample = refitted model in-sample + (folds' test samples - folds' training samples)

For a model that interpolates its training data, the first and last terms cancel, which leaves the
cross-validated counts. For a low-variance model, the last two terms cancel.
"""

from collections.abc import Sequence

import numpy as np

from fairfs._utils.splitters import Fold


def compute_correction_weights(
    sample_indices: np.ndarray, folds: Sequence[Fold], strata: np.ndarray, sample_weight: np.ndarray
) -> np.ndarray:
    """Return the weights [model, sample] of the formula above; the refitted model comes first.

    `strata` and `sample_weight` cover the whole table. Within a stratum, each term is scaled to the
    weight of `sample_indices`, so the folds need not cover every sample equally often.
    """
    n_samples = len(strata)

    def count_occurrences(indices: np.ndarray) -> np.ndarray:
        return (np.bincount(indices, minlength=n_samples) * sample_weight)[sample_indices]

    def sum_by_stratum(weights: np.ndarray) -> np.ndarray:
        return np.bincount(strata[sample_indices], weights)[strata[sample_indices]]

    refit_weight = sample_weight[sample_indices]
    if not folds:
        return refit_weight[np.newaxis]
    test_weight = np.array([count_occurrences(fold.test) for fold in folds])
    train_weight = np.array([count_occurrences(fold.train) for fold in folds])
    test_total = sum_by_stratum(test_weight.sum(axis=0))
    train_total = sum_by_stratum(train_weight.sum(axis=0))
    is_comparable = (test_total > 0) & (train_total > 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        correction = test_weight / test_total - train_weight / train_total
    correction = np.where(is_comparable, correction, 0) * sum_by_stratum(refit_weight)
    return np.vstack([refit_weight, correction])
