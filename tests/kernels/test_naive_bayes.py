"""The naive Bayes kernel, against scikit-learn."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.naive_bayes import GaussianNB

from fairfs._kernels.base import SubsetBatch
from fairfs._kernels.naive_bayes import NaiveBayesKernel
from tests.kernels.helpers import (
    assert_same_labels,
    deterministic,
    generate_data,
    iter_probabilities,
    make_fold,
    sample_lognormal_weights,
)

pytestmark = pytest.mark.kernels


@deterministic
@given(generate_data(), st.sampled_from([1e-9, 1e-9, 0.01]), st.booleans())
def test_labels_match_sklearn(data, var_smoothing, is_weighted):
    weight = sample_lognormal_weights(data) if is_weighted else None
    assert_same_labels(GaussianNB(var_smoothing=var_smoothing), data, weight)


@deterministic
@given(
    generate_data(class_counts=(2,)),
    st.sampled_from([1e-9, 0.01]),
    st.integers(0, 1),
    st.booleans(),
)
def test_probabilities_match_sklearn(data, var_smoothing, class_index, is_weighted):
    estimator = GaussianNB(var_smoothing=var_smoothing)
    weight = sample_lognormal_weights(data) if is_weighted else None
    for y_score, reference, X_test in iter_probabilities(estimator, data, class_index, weight):
        rounding_error = 1e-14 * np.abs(reference.predict_joint_log_proba(X_test).max(axis=1))
        error = np.abs(y_score - reference.predict_proba(X_test)[:, class_index])
        assert (error < 1e-7 + np.minimum(rounding_error, 1e-4)).all()


@pytest.mark.parametrize("class_index", [0, 1])
def test_probabilities_saturate_on_same_rows_as_sklearn(class_index):
    y = np.arange(2200) % 2
    X = np.r_[np.random.default_rng(0).normal(10 * y[:200]), np.linspace(-100, 100, 2000)][:, None]
    kernel = NaiveBayesKernel(GaussianNB(), make_fold(X, y, n_test=2000))
    batch = SubsetBatch.from_subsets(np.ones((1, 1), bool))
    probabilities, needs_fallback = kernel.predict_proba(batch, class_index)
    expected = GaussianNB().fit(X[:200], y[:200]).predict_proba(X[200:])[:, class_index]
    assert not needs_fallback.any()
    for bound in (0, 1):
        assert (expected == bound).any()
        np.testing.assert_array_equal(probabilities[0] == bound, expected == bound)
