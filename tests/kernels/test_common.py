"""Properties that several kernels have in common, against scikit-learn."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from fairfs._kernels.base import SubsetBatch
from tests.kernels.helpers import (
    GeneratedData,
    assert_same_labels,
    assert_same_labels_except_ties,
    deterministic,
    generate_data,
    make_fold,
    make_kernel,
    sample_family,
)

pytestmark = pytest.mark.kernels

PARAMETRIC_ESTIMATORS = [
    GaussianNB(),
    LogisticRegression(solver="newton-cholesky", tol=1e-13, max_iter=1000),
]


@settings(deterministic, max_examples=15)
@given(generate_data(), st.booleans(), st.booleans())
def test_labels_match_sklearn_after_standard_scaler(data, with_mean, with_std):
    scaler = StandardScaler(with_mean=with_mean, with_std=with_std)
    assert_same_labels(make_pipeline(scaler, DecisionTreeClassifier(random_state=0)), data)
    logistic = LogisticRegression(solver="newton-cg", tol=1e-12)
    assert_same_labels_except_ties(make_pipeline(scaler, logistic), data)


@pytest.mark.parametrize("n_rows, n_columns, n_classes", [(70_000, 4, 3), (300, 140, 2)])
def test_labels_match_sklearn_on_long_and_wide_data(n_rows, n_columns, n_classes):
    rng = np.random.default_rng(0)
    shape = (n_rows, n_columns)
    X = np.where(np.arange(n_columns) % 4 == 0, rng.normal(size=shape), rng.integers(0, 2, shape))
    y = (X[:, 0] + X[:, 1] + rng.normal(size=n_rows)).round().clip(0, n_classes - 1).astype(int)
    data = GeneratedData(X, y, seed=1)
    assert_same_labels(make_pipeline(StandardScaler(), GaussianNB()), data)
    assert_same_labels(DecisionTreeClassifier(random_state=0), data)
    assert_same_labels_except_ties(LogisticRegression(solver="newton-cholesky", tol=1e-12), data)


@pytest.mark.parametrize("estimator", PARAMETRIC_ESTIMATORS, ids=type)
def test_roc_auc_matches_sklearn_on_long_data_with_ties(estimator):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(0, 3, (9000, 5)), rng.normal(size=9000)])
    y = (X @ [1, 0.5, 0.2, 0, 0, 1] + rng.logistic(size=9000) > 2).astype(int)
    batch = sample_family(X.shape[1], seed=1)
    kernel = make_kernel(estimator, make_fold(X, y, n_test=3000))
    probabilities, needs_fallback = kernel.predict_proba(batch, 1)
    assert not needs_fallback.any()
    for subset, y_score in zip(batch.subsets, probabilities, strict=True):
        reference = clone(estimator).fit(X[:6000, subset], y[:6000])
        expected = roc_auc_score(y[6000:], reference.predict_proba(X[6000:, subset])[:, 1])
        assert roc_auc_score(y[6000:], y_score) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("estimator", PARAMETRIC_ESTIMATORS, ids=type)
def test_subset_of_constant_columns_needs_fallback(estimator):
    y = np.arange(200) % 2
    X = np.column_stack([np.full(200, 0.3), np.random.default_rng(0).normal(y)])
    batch = SubsetBatch.from_subsets(np.array([[1, 0], [1, 1]], bool))
    _, needs_fallback = make_kernel(estimator, make_fold(X, y)).predict_proba(batch, 1)
    assert needs_fallback.tolist() == [True, False]
