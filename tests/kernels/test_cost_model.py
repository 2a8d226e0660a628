"""The logistic kernel's fallback for large subsets, and the memory use of the kernels."""

import tracemalloc

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB

from fairfs._kernels.base import FoldData, SubsetBatch
from fairfs._kernels.logistic import LogisticKernel, cost_model
from fairfs._kernels.logistic.cost_model import select_solver_subsets
from tests.kernels.helpers import make_kernel

pytestmark = pytest.mark.kernels

N_CATEGORIES = 64


def make_one_hot_fold(n_features, n_classes, scale=1):
    rng = np.random.default_rng(0)
    identity = np.eye(N_CATEGORIES) * scale
    columns = np.vstack(
        [identity[:, rng.integers(0, N_CATEGORIES, 500)] for _ in range(n_features)]
    )
    y = np.arange(400) % n_classes
    return FoldData(columns, np.arange(400), np.arange(400, 500), y, np.ones(400), n_classes)


def make_forward_step(n_features, n_selected, columns_per_feature=1):
    """Return the candidates of a forward search that has selected the first features."""
    feature_masks = np.eye(n_features, dtype=bool).repeat(columns_per_feature, axis=1)
    parent = feature_masks[:n_selected].any(axis=0)
    subsets = feature_masks[n_selected:] | parent
    return SubsetBatch(subsets, parent[None], np.array([0, len(subsets)]))


def measure_peak_megabytes(function):
    tracemalloc.start()  # tracemalloc also traces numba's allocations.
    try:
        function()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("n_selected", [0, 1, 3])
def test_one_hot_features_with_many_classes_need_fallback(n_selected):
    kernel = LogisticKernel(LogisticRegression(), make_one_hot_fold(4, n_classes=10))
    _, needs_fallback = kernel.predict(make_forward_step(4, n_selected, N_CATEGORIES))
    assert needs_fallback.all()
    assert not kernel.solution_cache


@pytest.mark.parametrize("estimator", [LogisticRegression(), GaussianNB()], ids=repr)
def test_memory_use_is_bounded(estimator):
    fold = make_one_hot_fold(20, n_classes=10, scale=100)
    kernel = make_kernel(estimator, fold)
    # The first call compiles the kernel.
    kernel.predict(SubsetBatch.from_subsets(np.eye(1, 20 * N_CATEGORIES, dtype=bool)))
    batch = make_forward_step(20, 18, N_CATEGORIES)
    assert measure_peak_megabytes(lambda: kernel.predict(batch)) < 5
    assert measure_peak_megabytes(lambda: kernel.is_underconverged(estimator, fold)) < 30


@pytest.mark.parametrize("n_rows", [300, 50_000])
@pytest.mark.parametrize("n_outputs, n_selected", [(1, 0), (1, 250), (3, 60), (10, 20)])
def test_single_column_additions_use_solver(n_rows, n_outputs, n_selected):
    _, is_selected = select_solver_subsets(make_forward_step(300, n_selected), n_rows, n_outputs)
    assert is_selected.all()


def test_large_parent_must_be_amortized_over_its_family():
    _, small_family = select_solver_subsets(make_forward_step(501, 500), n_rows=3000, n_outputs=1)
    _, large_family = select_solver_subsets(make_forward_step(600, 500), n_rows=3000, n_outputs=1)
    assert not small_family.any()
    assert large_family.all()


def test_chunking_and_excluded_subsets_do_not_change_results(monkeypatch):
    fold = make_one_hot_fold(20, n_classes=2)
    subsets = np.random.default_rng(0).random((12, 20 * N_CATEGORIES)) < 0.02
    is_large = np.arange(12) % 5 == 0
    subsets[is_large] = True
    small_batch = SubsetBatch.from_subsets(subsets[~is_large])
    expected, _ = LogisticKernel(LogisticRegression(), fold).predict_proba(small_batch, 1)

    monkeypatch.setattr(cost_model, "MAX_CHUNK_ENTRIES", 2000)
    batch = SubsetBatch(subsets, parents=subsets[[1, 0, 7]], starts=np.array([0, 6, 6, 12]))
    selected_batch, _ = select_solver_subsets(batch, n_rows=400, n_outputs=1)
    assert len(selected_batch.parents) > 3
    kernel = LogisticKernel(LogisticRegression(), fold)
    probabilities, needs_fallback = kernel.predict_proba(batch, 1)
    np.testing.assert_array_equal(needs_fallback, is_large)
    np.testing.assert_allclose(probabilities[~is_large], expected, rtol=0, atol=1e-8)
