"""The kernel for `GaussianNB`.

The joint log-likelihood is a sum over columns, so the value for a subset is the value for its
parent plus the terms of the added columns.

Invariants:

- The means and variances do not depend on the subset, and are computed once for each fold.
- The variance smoothing is the maximum over the subset's columns. The parent's sum is reused only
  if the subset contains the parent and has the same smoothing.
- The terms are not summed in scikit-learn's order. A subset falls back to scikit-learn if the
  rounding error could change a prediction.

In the loops, i indexes rows, j columns, k classes and s subsets.
"""

from typing import NamedTuple

import numpy as np

from fairfs._kernels.base import FoldData, Kernel, SubsetBatch
from fairfs._kernels.blocks import make_blocks
from fairfs._kernels.jit import njit_no_refcount, uint64
from fairfs._kernels.parameters import EstimatorParams, describe_unsupported_param, is_in_range
from fairfs._utils.types import Estimator

MAX_BLOCK_SIZE = 1024  # Rows. On long datasets, blocks are 1.15 times as fast as a single pass.
RELATIVE_ERROR = 4e-15  # A bound on the effect of the summation order on a log-likelihood.
TIE_TOLERANCE = 1e-9  # Log-likelihoods within this absolute difference always need the fallback.
MAX_LOG_ODDS_ERROR = 1e-4  # The largest acceptable rounding error in predict_proba.
SATURATION_LOG_ODDS = 746  # Above this value, the probabilities are exactly 0 and 1.


class GaussianModel(NamedTuple):
    """The model fitted on all columns. The model of a subset is a slice of it."""

    mean: np.ndarray  # [class, column]
    variance: np.ndarray  # [class, column]
    smoothing: np.ndarray  # [column]: the maximum over a subset is added to all of its variances
    log_prior: np.ndarray  # [class]


class LikelihoodBuffers(NamedTuple):
    """Buffers for the joint log-likelihoods of one block of test rows."""

    prior: np.ndarray  # [class, row]
    parent: np.ndarray  # [class, row]
    subset: np.ndarray  # [class, row]
    running_max: np.ndarray  # [row]: the maximum over the classes that have been compared
    empty_subset: np.ndarray  # bool [column]: the subset whose log-likelihood is `prior`


class NaiveBayesKernel(Kernel):
    """A kernel that reproduces the predictions of `GaussianNB`. See `Kernel` for the interface."""

    supported_parameters = frozenset({"var_smoothing"})
    cells_per_second = 1e10

    def __init__(self, estimator: Estimator, fold: FoldData) -> None:
        order = np.argsort(fold.y.astype(np.uint8), kind="stable")
        class_starts = np.searchsorted(fold.y[order], np.arange(fold.n_classes + 1))
        weight = fold.weight[order]
        shape = (fold.n_classes, len(fold.columns))
        self.model = GaussianModel(
            mean=np.empty(shape),
            variance=np.empty(shape),
            smoothing=np.empty(len(fold.columns)),
            log_prior=np.log(np.add.reduceat(weight, class_starts[:-1]) / weight.sum()),
        )
        _compute_moments(
            fold.columns,
            fold.train[order],
            weight,
            class_starts,
            var_smoothing=float(estimator.var_smoothing),
            x=np.empty(len(order)),
            out=self.model,
        )
        self.test_blocks = make_blocks(fold.columns, fold.test, max_block_size=MAX_BLOCK_SIZE)
        self.n_test = len(fold.test)

    @staticmethod
    def get_fallback_reason(params: EstimatorParams, sample_weight: np.ndarray) -> str | None:
        smoothing = params.get("var_smoothing")
        is_positive = is_in_range(smoothing, 0, np.inf) and smoothing != 0
        return describe_unsupported_param(params, var_smoothing=is_positive)

    def predict(self, batch: SubsetBatch) -> tuple[np.ndarray, np.ndarray]:
        y_pred = np.empty((len(batch.subsets), self.n_test), np.uint8)
        needs_fallback = self._write_predictions(batch, class_index=None, out=y_pred)
        return y_pred, needs_fallback

    def predict_proba(self, batch: SubsetBatch, class_index: int) -> tuple[np.ndarray, np.ndarray]:
        probabilities = np.empty((len(batch.subsets), self.n_test))
        needs_fallback = self._write_predictions(batch, int(class_index), out=probabilities)
        return probabilities, needs_fallback

    def _write_predictions(
        self, batch: SubsetBatch, class_index: int | None, out: np.ndarray
    ) -> np.ndarray:
        """Write classes, or probabilities if `class_index` is set. Return the fallback mask."""
        _, n_columns, block_size = self.test_blocks.shape
        shape = (len(self.model.log_prior), block_size)
        buffers = LikelihoodBuffers(
            prior=self.model.log_prior.repeat(block_size).reshape(shape),
            parent=np.empty(shape),
            subset=np.empty(shape),
            running_max=np.empty(block_size),
            empty_subset=np.zeros(n_columns, bool),
        )
        needs_fallback = np.zeros(len(out), bool)
        _predict_blocks(
            self.model, self.test_blocks, batch, buffers, class_index, out, needs_fallback
        )
        return needs_fallback


@njit_no_refcount(fastmath={"reassoc"})
def _compute_moments(
    columns: np.ndarray,
    rows: np.ndarray,
    weight: np.ndarray,
    class_starts: np.ndarray,
    var_smoothing: float,
    x: np.ndarray,
    out: GaussianModel,
) -> None:
    """Write the weighted means and variances by class, and the smoothing, which is unweighted.

    The rows of class k are ``rows[class_starts[k] : class_starts[k + 1]]``. `x` is a buffer for the
    values of one column in `rows`.
    """
    n_classes = len(class_starts) - 1
    for j in range(len(columns)):
        # Subtracting one of the values makes the variance of a constant column exactly 0.
        offset = columns[j, rows[0]]
        for i in range(len(rows)):
            x[i] = columns[j, uint64(rows[i])] - offset
        x_mean = sum_squares = 0.0
        for i in range(len(x)):
            x_mean += x[i]
        x_mean /= len(x)
        for i in range(len(x)):
            sum_squares += (x[i] - x_mean) ** 2
        out.smoothing[j] = var_smoothing * (sum_squares / len(x))
        for k in range(n_classes):
            total_weight = x_mean = sum_squares = 0.0
            for i in range(uint64(class_starts[k]), uint64(class_starts[k + 1])):
                total_weight += weight[i]
                x_mean += weight[i] * x[i]
            x_mean /= total_weight
            for i in range(uint64(class_starts[k]), uint64(class_starts[k + 1])):
                sum_squares += weight[i] * (x[i] - x_mean) ** 2
            out.mean[k, j] = offset + x_mean
            out.variance[k, j] = sum_squares / total_weight


@njit_no_refcount()
def _compute_smoothing(model: GaussianModel, subset: np.ndarray) -> float:
    smoothing = 0.0
    for j in range(len(subset)):
        smoothing = max(smoothing, model.smoothing[j] * subset[j])
    return smoothing


@njit_no_refcount(fastmath={"contract"})
def _compute_log_likelihood(
    model: GaussianModel,
    block: np.ndarray,
    subset: np.ndarray,
    smoothing: float,
    base_subset: np.ndarray,
    base: np.ndarray,
    out: np.ndarray,
) -> None:
    """Write the joint log-likelihood of `subset` to `out`, given `base`, that of `base_subset`."""
    n_classes, n_rows = out.shape
    is_initialized = False
    for j in range(len(subset)):
        if subset[j] > base_subset[j]:
            for k in range(n_classes):
                mean = model.mean[k, j]
                variance = model.variance[k, j] + smoothing
                log_norm = -0.5 * np.log(2 * np.pi * variance)
                scale = 0.5 / variance
                # An in-place sum is vectorized only if it is written as one. The separate loops
                # are 1.2 to 1.7 times as fast as a single loop.
                if is_initialized:
                    for i in range(n_rows):
                        out[k, i] += log_norm - scale * (block[j, i] - mean) ** 2
                else:
                    for i in range(n_rows):
                        out[k, i] = base[k, i] + log_norm - scale * (block[j, i] - mean) ** 2
            is_initialized = True
    if not is_initialized:
        for k in range(n_classes):
            for i in range(n_rows):
                out[k, i] = base[k, i]


@njit_no_refcount()
def _is_distinguishable(first: float, second: float) -> bool:
    """Return whether two log-likelihoods differ by more than rounding error. NaN gives False."""
    return abs(first - second) > TIE_TOLERANCE + RELATIVE_ERROR * abs(second)


@njit_no_refcount()
def _write_classes(log_likelihood: np.ndarray, running_max: np.ndarray, out: np.ndarray) -> bool:
    """Write each row's most probable class. Return False if rounding error could change one."""
    is_reliable = True
    for i in range(len(out)):
        is_reliable &= _is_distinguishable(log_likelihood[1, i], log_likelihood[0, i])
        out[i] = log_likelihood[1, i] > log_likelihood[0, i]
        running_max[i] = max(log_likelihood[1, i], log_likelihood[0, i])
    for k in range(2, len(log_likelihood)):
        for i in range(len(out)):
            current = log_likelihood[k, i]
            previous_max = running_max[i]
            is_reliable &= _is_distinguishable(current, previous_max)
            out[i] = max(out[i], np.uint8(k * (current > previous_max)))
            running_max[i] = max(current, previous_max)
    return is_reliable


@njit_no_refcount(fastmath=False)
def _write_probabilities(log_likelihood: np.ndarray, class_index: int, out: np.ndarray) -> bool:
    """Write each row's probability of `class_index`. Return False if rounding error is large."""
    is_reliable = True
    for i in range(len(out)):
        requested = log_likelihood[class_index, i]
        other = log_likelihood[1 - class_index, i]
        maximum = max(requested, other)
        log_odds = abs(requested - other)
        error = RELATIVE_ERROR * abs(maximum)
        # The first comparison is False for NaN.
        is_reliable &= (log_odds >= 0) & (
            (error < MAX_LOG_ODDS_ERROR) | (log_odds > SATURATION_LOG_ODDS + error)
        )
        odds = np.exp(-log_odds)
        smaller = odds / (1 + odds)
        # scikit-learn's logsumexp adds the smaller probability to the maximum log-likelihood, and
        # the normalization subtracts that maximum again. The resulting loss of precision
        # determines which rows tie at 1 and just below 1, so it is reproduced here.
        larger = 1 - ((maximum + smaller) - maximum)
        out[i] = larger if requested > other else smaller
    return is_reliable


@njit_no_refcount()
def _predict_block(
    model: GaussianModel,
    block: np.ndarray,
    batch: SubsetBatch,
    buffers: LikelihoodBuffers,
    class_index: int | None,
    rows: slice,
    out: np.ndarray,
    needs_fallback: np.ndarray,
) -> None:
    """Write the predictions for the test rows in `block` to ``out[:, rows]``."""
    for family in range(len(batch.parents)):
        parent = batch.parents[family]
        parent_smoothing = _compute_smoothing(model, parent)
        _compute_log_likelihood(
            model,
            block,
            parent,
            parent_smoothing,
            buffers.empty_subset,
            buffers.prior,
            buffers.parent,
        )
        for s in range(batch.starts[family], batch.starts[family + 1]):
            subset = batch.subsets[s]
            # A column with a larger variance than the parent's changes the smoothing of every term.
            smoothing = _compute_smoothing(model, subset)
            extends_parent = smoothing == parent_smoothing
            for j in range(len(parent)):
                extends_parent &= subset[j] >= parent[j]
            base_subset = parent if extends_parent else buffers.empty_subset
            base = buffers.parent if extends_parent else buffers.prior
            _compute_log_likelihood(
                model, block, subset, smoothing, base_subset, base, buffers.subset
            )
            if class_index is None:
                needs_fallback[s] |= not _write_classes(
                    buffers.subset, buffers.running_max, out[s, rows]
                )
            else:
                needs_fallback[s] |= not _write_probabilities(
                    buffers.subset, class_index, out[s, rows]
                )


@njit_no_refcount()
def _predict_blocks(
    model: GaussianModel,
    test_blocks: np.ndarray,
    batch: SubsetBatch,
    buffers: LikelihoodBuffers,
    class_index: int | None,
    out: np.ndarray,
    needs_fallback: np.ndarray,
) -> None:
    n_blocks, _, block_size = test_blocks.shape
    for block in range(n_blocks):
        rows = slice(block * block_size, (block + 1) * block_size)
        _predict_block(
            model, test_blocks[block], batch, buffers, class_index, rows, out, needs_fallback
        )
