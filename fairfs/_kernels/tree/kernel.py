"""The kernel for `DecisionTreeClassifier`, and the parameters and weights that it supports."""

from copy import deepcopy
from functools import cache

import numpy as np
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import check_random_state
from sklearn.utils.class_weight import compute_sample_weight

from fairfs._kernels.base import FoldData, Kernel, SubsetBatch
from fairfs._kernels.parameters import (
    EstimatorParams,
    describe_unsupported_param,
    is_in_range,
    is_one_of,
)
from fairfs._kernels.tree.binning import bin_fold
from fairfs._kernels.tree.bit_packing import MAX_NARROW_FIELD_BITS
from fairfs._kernels.tree.grower import grow_trees
from fairfs._kernels.tree.weights import convert_weights, is_integral, round_to_fixed_point
from fairfs._kernels.tree.workspace import TreeParams
from fairfs._utils.types import Estimator

# scikit-learn does not split between two values that differ by at most this amount.
FEATURE_THRESHOLD = np.float32(1e-7)


class TreeKernel(Kernel):
    """A kernel that reproduces `DecisionTreeClassifier`. See `Kernel` for the interface.

    The subsets need the fallback only if `convert_weights` cannot represent the fold's weights.
    """

    supported_parameters = frozenset(
        {"class_weight", "max_depth", "min_samples_leaf", "min_samples_split", "random_state"}
    )
    cells_per_second = 3e8

    def __init__(self, estimator: Estimator, fold: FoldData) -> None:
        self.params = _resolve_params(estimator, n_rows=len(fold.y))
        self.n_test = len(fold.test)
        weight = fold.weight
        if estimator.class_weight == "balanced":
            weight = weight * compute_sample_weight("balanced", fold.y)
        # `min_samples_split` is at least twice `min_samples_leaf`, so it reflects both parameters.
        needs_row_counts = self.params.min_samples_split > 2
        weights = convert_weights(weight, fold.n_classes, needs_row_counts=needs_row_counts)
        self.data = None if weights is None else bin_fold(fold, weights, FEATURE_THRESHOLD)

    @staticmethod
    def get_fallback_reason(params: EstimatorParams, sample_weight: np.ndarray) -> str | None:
        max_depth = params.get("max_depth")
        min_samples_leaf = params.get("min_samples_leaf")
        min_samples_split = params.get("min_samples_split")
        random_state = params.get("random_state")
        if reason := describe_unsupported_param(
            params,
            class_weight=is_one_of(params.get("class_weight"), None, "balanced"),
            max_depth=max_depth is None or is_in_range(max_depth, 1, np.inf),
            min_samples_leaf=is_in_range(min_samples_leaf, 0, np.inf),
            min_samples_split=is_in_range(min_samples_split, 0, np.inf),
            random_state=isinstance(random_state, int | np.integer | np.random.RandomState | None),
        ):
            return reason
        if is_integral(sample_weight):
            # Integer weights must reproduce scikit-learn's ties, which requires exact squares.
            max_total = 2**MAX_NARROW_FIELD_BITS
            if sample_weight.sum() >= max_total:
                return f"the number of rows or the total weight is {max_total:,} or more"
        elif round_to_fixed_point(sample_weight) is None:
            return "the range of sample_weight is too large for fixed-point numbers"
        if not _matches_installed_sklearn():
            return "scikit-learn and the kernel grow different trees on a test dataset"
        return None

    def predict(self, batch: SubsetBatch) -> tuple[np.ndarray, np.ndarray]:
        if self.data is None:
            return self._request_fallback(batch, np.uint8)
        predictions = grow_trees(self.data, self.params, batch.subsets)
        return predictions.y_pred, np.zeros(len(batch.subsets), bool)

    def predict_proba(self, batch: SubsetBatch, class_index: int) -> tuple[np.ndarray, np.ndarray]:
        if self.data is None:
            return self._request_fallback(batch, np.float64)
        predictions = grow_trees(
            self.data, self.params, batch.subsets, class_index=int(class_index)
        )
        return predictions.probabilities, np.zeros(len(batch.subsets), bool)

    def _request_fallback(self, batch: SubsetBatch, dtype: type) -> tuple[np.ndarray, np.ndarray]:
        n_subsets = len(batch.subsets)
        return np.zeros((n_subsets, self.n_test), dtype), np.ones(n_subsets, bool)


def _resolve_params(estimator: Estimator, n_rows: int) -> TreeParams:
    def resolve_row_count(size: float) -> int:
        is_fraction = isinstance(size, float)
        return int(np.ceil(size * n_rows)) if is_fraction else int(size)

    min_samples_leaf = resolve_row_count(estimator.min_samples_leaf)
    random_state = check_random_state(deepcopy(estimator.random_state))
    return TreeParams(
        max_depth=int(estimator.max_depth or n_rows),
        min_samples_split=max(resolve_row_count(estimator.min_samples_split), 2 * min_samples_leaf),
        min_samples_leaf=min_samples_leaf,
        seed=int(random_state.randint(0, 2**31 - 1)) or 1,  # 0 is a fixed point of xorshift.
    )


@cache
def _matches_installed_sklearn() -> bool:
    """Compare the kernel with scikit-learn on data with many ties and nearly equal values.

    The kernel reproduces implementation details of scikit-learn, which a later version may change.
    """
    rng = np.random.RandomState(0)
    n_values = np.c_[[2, 2, 1, 3, 5, 9, 60]]
    spacing = np.c_[[1, 1, 1, 1, 1, 6e-8, 0.1]]
    columns = rng.randint(0, n_values, (len(n_values), 900)) * spacing
    fold = FoldData(
        columns=columns,
        train=np.arange(300),
        test=np.arange(300, 900),
        y=rng.randint(0, 3, 300),
        weight=np.ones(300),
        n_classes=3,
    )
    estimator = DecisionTreeClassifier(random_state=1)
    all_columns = SubsetBatch.from_subsets(np.ones((1, len(columns)), bool))
    y_pred, _ = TreeKernel(estimator, fold).predict(all_columns)
    expected = estimator.fit(columns.T[fold.train], fold.y).predict(columns.T[fold.test])
    return np.array_equal(y_pred[0], expected)
