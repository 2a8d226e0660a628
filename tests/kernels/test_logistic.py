"""The logistic regression kernel, against scikit-learn with a small `tol`."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

from fairfs._kernels.base import SubsetBatch
from fairfs._kernels.logistic import LogisticKernel
from fairfs._kernels.logistic.row_merging import MIN_ROWS_TO_MERGE, RowMerger
from fairfs.exceptions import PerformanceWarning
from tests.helpers import fit_selector, ignore_constant_warning
from tests.kernels.helpers import (
    assert_same_labels_except_ties,
    deterministic,
    generate_data,
    iter_probabilities,
    make_fold,
    sample_family,
    sample_lognormal_weights,
)
from tests.samples import make_proxy_dataset

pytestmark = pytest.mark.kernels


@deterministic
@given(
    generate_data(),
    st.sampled_from([100, 1, 1, 0.01]),
    st.sampled_from([None, "balanced"]),
    st.booleans(),
)
def test_labels_match_sklearn(data, alpha, class_weight, is_weighted):
    estimator = LogisticRegression(
        alpha=alpha, class_weight=class_weight, solver="newton-cg", tol=1e-12, max_iter=1000
    )
    weight = sample_lognormal_weights(data) if is_weighted else None
    assert_same_labels_except_ties(estimator, data, weight)


@settings(deterministic, max_examples=10)
@given(generate_data(), st.sampled_from([0.01, 30]))
def test_labels_match_sklearn_with_deprecated_C(data, C):
    estimator = LogisticRegression(C=C, l1_ratio=0, solver="newton-cg", tol=1e-12)
    assert_same_labels_except_ties(estimator, data)


@deterministic
@given(
    generate_data(class_counts=(2,)),
    st.sampled_from([100, 1, 0.01]),
    st.sampled_from([None, "balanced"]),
    st.integers(0, 1),
    st.booleans(),
)
def test_probabilities_match_sklearn(data, alpha, class_weight, class_index, is_weighted):
    estimator = LogisticRegression(
        alpha=alpha, class_weight=class_weight, solver="newton-cholesky", tol=1e-13, max_iter=1000
    )
    weight = sample_lognormal_weights(data) if is_weighted else None
    for y_score, reference, X_test in iter_probabilities(estimator, data, class_index, weight):
        log_odds = reference.decision_function(X_test) * (1 if class_index else -1)
        assert (y_score >= expit(log_odds - 1e-7) - 1e-15).all()
        assert (y_score <= expit(log_odds + 1e-7) + 1e-15).all()


@deterministic
@given(generate_data(class_counts=(2,)))
def test_probabilities_do_not_depend_on_warm_start(data):
    fold = make_fold(data.X, data.y)
    batch = sample_family(data.X.shape[1], data.seed)
    warm_kernel = LogisticKernel(LogisticRegression(), fold)
    warm_kernel.predict(SubsetBatch.from_subsets(batch.parents))
    probabilities, needs_fallback = warm_kernel.predict_proba(batch, 1)
    for index, subset in enumerate(batch.subsets):
        cold_kernel = LogisticKernel(LogisticRegression(), fold)
        expected, expected_fallback = cold_kernel.predict_proba(
            SubsetBatch.from_subsets(subset[None]), 1
        )
        assert needs_fallback[index] == expected_fallback[0]
        if not needs_fallback[index]:
            np.testing.assert_allclose(probabilities[index], expected[0], rtol=0, atol=1e-8)


def test_symmetric_columns_tie_exactly_from_every_parent():
    # Each row contains two features and the label.
    distinct_rows = np.array([[0, 0, 0], [0, 0, 1], [0, 1, 0], [0, 1, 1], [1, 0, 0], [1, 0, 1]])
    train_rows = np.repeat(distinct_rows, [30, 10, 7, 20, 7, 20], axis=0)
    rows = np.vstack([train_rows, [[0, 1, 0], [1, 0, 0]]])
    fold = make_fold(rows[:, :2].astype(float), rows[:, 2], n_test=2)
    kernel = LogisticKernel(LogisticRegression(), fold)
    for parent in np.array([[[0, 0]], [[1, 0]], [[0, 1]]], bool):
        kernel.predict(SubsetBatch.from_subsets(parent))
        batch = SubsetBatch(np.ones((1, 2), bool), parent, np.arange(2))
        probabilities, needs_fallback = kernel.predict_proba(batch, 1)
        assert not needs_fallback[0]
        assert probabilities[0, 0] == probabilities[0, 1] > 0.5


def make_discrete_fold(n_classes):
    """Return a long fold with zero weights, whose last column is continuous."""
    rng = np.random.default_rng(0)
    n_rows = MIN_ROWS_TO_MERGE + 500
    X = rng.integers(0, [2, 2, 3, 5, 40, 100, 2], (n_rows, 7)).astype(float)
    X = scale(np.column_stack([X, rng.normal(size=n_rows)]))
    decision_values = X @ rng.normal(size=(8, n_classes)) + rng.gumbel(size=(n_rows, n_classes))
    weight = rng.lognormal(size=n_rows) * (X[:, 4] > X[:, 4].min())
    return make_fold(X, decision_values.argmax(axis=1), weight, n_test=300)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_merged_rows_give_same_predictions_as_all_rows(n_classes, monkeypatch):
    fold = make_discrete_fold(n_classes)
    families = [sample_family(8, seed) for seed in range(6)]
    batch = SubsetBatch(
        subsets=np.vstack([family.subsets for family in families]),
        parents=np.vstack([family.parents for family in families]),
        starts=np.cumsum([0, *(len(family.subsets) for family in families)]),
    )

    def predict_batch():
        kernel = LogisticKernel(LogisticRegression(), fold)
        values, needs_fallback = (
            kernel.predict_proba(batch, 1) if n_classes == 2 else kernel.predict(batch)
        )
        assert not needs_fallback.any()
        return values.astype(float)

    merged = predict_batch()
    monkeypatch.setattr("fairfs._kernels.logistic.kernel.MIN_ROWS_TO_MERGE", np.inf)
    np.testing.assert_allclose(merged, predict_batch(), rtol=0, atol=1e-8)


def test_only_subsets_of_discrete_columns_have_merged_rows():
    kernel = LogisticKernel(LogisticRegression(), make_discrete_fold(2))
    merger = RowMerger(kernel.problem, kernel.n_train)
    subsets = np.eye(8, dtype=bool)[[0, 1, 7]]
    merged, unmerged = merger.split_family(np.zeros(8, bool), subsets)
    assert merged.subset_indices == [0, 1]
    assert np.count_nonzero(merged.problem.weight) == 4
    assert unmerged.subset_indices == [2]
    assert unmerged.problem is kernel.problem


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("class_weight", [None, "balanced"])
@pytest.mark.parametrize(("max_iter", "expected"), [(1, True), (1000, False)])
def test_underconvergence_is_detected(n_classes, class_weight, max_iter, expected):
    fold = make_discrete_fold(n_classes)
    fold = fold._replace(columns=fold.columns + 4)
    # The strong penalty makes the result sensitive to an error in the penalty matrix.
    estimator = LogisticRegression(
        alpha=1000, class_weight=class_weight, solver="newton-cg", tol=1e-10, max_iter=max_iter
    )
    assert LogisticKernel(estimator, fold).is_underconverged(estimator, fold) == expected


@ignore_constant_warning
def test_underconverged_estimator_calls_no_compiled_logistic_code(monkeypatch):
    for name in ("make_logistic_problem", "solve_batch", "count_max_columns"):
        monkeypatch.delattr(f"fairfs._kernels.logistic.kernel.{name}")
    X, y, sensitive = make_proxy_dataset(n_noise=1)
    with pytest.warns(PerformanceWarning, match="StandardScaler"):
        selector = fit_selector(X * [1e7, 1e5, 1] + 1e3, y, sensitive, LogisticRegression())
    assert not selector.compiled_
