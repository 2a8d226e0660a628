"""A small gradient boosting model, which is the surrogate of ``direction="surrogate"``.

It reproduces no library's model. Its trees are oblivious: all nodes of a level share one split,
so a leaf's index has one bit for each level. Features are binned, as ``bins[column, sample]``.
"""

import numpy as np

from fairfs._kernels.jit import njit_cached, uint64

N_BINS = 16
N_TREES = 12
DEPTH = 4
LEARNING_RATE = 0.45
L2_PENALTY = 3.0  # on the leaf values, for sample weights with a mean of 1


@njit_cached()
def predict_subsets(
    bins: np.ndarray, subsets: np.ndarray, y: np.ndarray, weight: np.ndarray, is_logistic: bool
) -> np.ndarray:
    """Fit on the first ``len(y)`` samples, and return raw predictions [subset, other sample].

    With `is_logistic`, y is 0 or 1 and the predictions are log-odds. Otherwise the loss is the
    squared error.
    """
    n_train = len(y)
    n_samples = bins.shape[1]
    predictions = np.zeros((len(subsets), n_samples))
    derivatives = np.empty((n_train, 2))  # the negative gradient and the Hessian
    leaves = np.empty(n_samples, np.uint8)
    histogram = np.empty((N_BINS << DEPTH, 2))
    for index in range(len(subsets)):
        raw = predictions[index]
        for _ in range(N_TREES):
            for sample in range(n_train):
                mean = 1 / (1 + np.exp(-raw[sample])) if is_logistic else raw[sample]
                derivatives[sample, 0] = weight[sample] * (y[sample] - mean)
                derivatives[sample, 1] = weight[sample] * (mean * (1 - mean) if is_logistic else 1)
            leaves.fill(0)
            for level in range(DEPTH):
                column, last_bin = _find_split(
                    bins, subsets[index], leaves, 1 << level, derivatives, histogram
                )
                for sample in range(n_samples):
                    leaves[sample] = 2 * leaves[sample] + (bins[column, sample] > last_bin)
            _add_leaf_values(raw, leaves, derivatives)
    return predictions[:, n_train:]


@njit_cached()
def _find_split(
    bins: np.ndarray,
    subset: np.ndarray,
    leaves: np.ndarray,
    n_leaves: int,
    derivatives: np.ndarray,
    histogram: np.ndarray,
) -> tuple[int, int]:
    """Return the column and the last left bin of the split with the highest gain."""
    best_gain = -1.0
    best_column = 0
    best_bin = N_BINS  # without any column, no sample is split off
    gains = np.empty(N_BINS)
    for column in range(len(subset)):
        if not subset[column]:
            continue
        histogram[: n_leaves * N_BINS].fill(0)
        column_bins = bins[column]
        for sample in range(len(derivatives)):
            cell = uint64(leaves[sample] * N_BINS + column_bins[sample])
            histogram[cell, 0] += derivatives[sample, 0]
            histogram[cell, 1] += derivatives[sample, 1]
        gains.fill(0)
        for start in range(0, n_leaves * N_BINS, N_BINS):
            _add_split_gains(histogram[start : start + N_BINS], gains)
        for last_bin in range(N_BINS):
            if gains[last_bin] > best_gain:
                best_gain = gains[last_bin]
                best_column = column
                best_bin = last_bin
    return best_column, best_bin


@njit_cached()
def _add_split_gains(sums: np.ndarray, gains: np.ndarray) -> None:
    """Add one leaf's gain for each split. Its histogram `sums` becomes cumulative."""
    for index in range(1, N_BINS):
        sums[index, 0] += sums[index - 1, 0]
        sums[index, 1] += sums[index - 1, 1]
    gradient = sums[N_BINS - 1, 0]
    hessian = sums[N_BINS - 1, 1]
    for index in range(N_BINS):
        left = sums[index, 0] ** 2 / (sums[index, 1] + L2_PENALTY)
        right = (gradient - sums[index, 0]) ** 2 / (hessian - sums[index, 1] + L2_PENALTY)
        gains[index] += left + right


@njit_cached()
def _add_leaf_values(raw: np.ndarray, leaves: np.ndarray, derivatives: np.ndarray) -> None:
    """Add one Newton step of each leaf to the predictions `raw`."""
    gradients = np.zeros(1 << DEPTH)
    hessians = np.zeros(1 << DEPTH)
    for sample in range(len(derivatives)):
        gradients[leaves[sample]] += derivatives[sample, 0]
        hessians[leaves[sample]] += derivatives[sample, 1]
    for leaf in range(1 << DEPTH):
        gradients[leaf] *= LEARNING_RATE / (hessians[leaf] + L2_PENALTY)
    for sample in range(len(raw)):
        raw[sample] += gradients[leaves[sample]]
