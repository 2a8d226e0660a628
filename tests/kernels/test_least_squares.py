"""The Gram matrix kernel, against scikit-learn's LinearRegression and Ridge."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fairfs import FairFeatureSelector, evaluate_subsets
from fairfs._backends import gram_backend
from fairfs._kernels.least_squares import LeastSquaresKernel

pytestmark = [pytest.mark.kernels, pytest.mark.filterwarnings("ignore")]


class UncompiledLinearRegression(LinearRegression):
    """A subclass, which therefore uses the scikit-learn backend."""


class UncompiledRidge(Ridge):
    """A subclass, which therefore uses the scikit-learn backend."""


def make_table(seed, defect=None, n_rows=90):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 5)) @ rng.normal(size=(5, 5))
    y = X @ rng.normal(size=5) + rng.normal(size=n_rows) + 50
    X = X * 10.0 ** rng.integers(-1, 2, 5) + rng.integers(0, 1000, 5)
    match defect:
        case "one-hot":
            X[:, :3] = np.eye(3)[np.arange(n_rows) % 3]
        case "rare category":  # the columns are dependent in one training fold only
            X[:, :3] = np.eye(4)[np.where(np.arange(n_rows) == 0, 3, np.arange(n_rows) % 3), :3]
            X[:, 0] *= 20
        case "constant":
            X[:, 0] = 0.1
        case "duplicate":
            X[:, 0] = X[:, 1] + 1e-7 * rng.normal(size=n_rows)
        case "scale":
            X[:, 0] *= 1e8
        case "rare":
            X[:, 0] = np.arange(n_rows) == 0
    return X, y, np.arange(n_rows) % 2, rng.uniform(0.2, 3, n_rows)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 10**6),
    defect=st.sampled_from(
        [None, "one-hot", "rare category", "constant", "duplicate", "scale", "rare"]
    ),
    alpha=st.sampled_from([None, 0.1, 30.0]),
    is_scaled=st.booleans(),
    is_weighted=st.booleans(),
    direction=st.sampled_from(["forward", "backward", "exhaustive"]),
)
def test_every_tried_subset_agrees_with_scikit_learn(
    seed, defect, alpha, is_scaled, is_weighted, direction
):
    X, y, group, weight = make_table(seed, defect)
    estimators = [LinearRegression(), UncompiledLinearRegression()]
    if alpha:
        estimators = [Ridge(alpha), UncompiledRidge(alpha)]
    compiled, reference = (
        make_pipeline(StandardScaler(), each) if is_scaled else each for each in estimators
    )
    inputs = {"sensitive_features": group, "sample_weight": weight if is_weighted else None}
    options = {"unfairness_metric": "rmse_difference", "cv": 2}
    selector = FairFeatureSelector(compiled, direction=direction, **options).fit(X, y, **inputs)
    expected = evaluate_subsets(reference, X, y, selector.tried_["features"], **inputs, **options)
    assert selector.compiled_
    columns = ["score", "unfairness"]
    np.testing.assert_allclose(selector.tried_[columns], expected[columns], rtol=0, atol=1e-8)


def test_only_ill_conditioned_subsets_use_scikit_learn(monkeypatch):
    subsets = []
    predict_fold = gram_backend.predict_fold

    def record_subsets(prepared, fold, masks):
        subsets.extend(masks.tolist())
        return predict_fold(prepared, fold, masks)

    monkeypatch.setattr(gram_backend, "predict_fold", record_subsets)
    for defect, expected in [("one-hot", []), ("scale", [[True, True, True, False, False]] * 4)]:
        X, y, group, _ = make_table(0, defect)
        evaluate_subsets(LinearRegression(), X, y, [[0, 1, 2], [3, 4]], sensitive_features=group)
        assert subsets == expected


@pytest.mark.parametrize("defect", ["one-hot", "rare category", "duplicate"])
def test_dependent_columns_get_the_minimum_norm_solution(defect):
    X, y, group, _ = make_table(1, defect)
    actual, expected = (
        evaluate_subsets(estimator, X, y, [[0, 1, 2], [0, 1, 2, 3, 4]], sensitive_features=group)
        for estimator in (LinearRegression(), UncompiledLinearRegression())
    )
    np.testing.assert_allclose(actual["score"], expected["score"], rtol=0, atol=1e-8)


def test_search_steps_do_not_access_the_samples(monkeypatch):
    monkeypatch.delattr(LeastSquaresKernel, "predict_test_samples")
    X, y, group, _ = make_table(0)
    assert len(FairFeatureSelector(Ridge(), protocol="paper").fit(X, y, group).tried_) == 15


@pytest.mark.parametrize(
    "estimator",
    [Ridge(fit_intercept=False), Ridge(solver="lsqr"), LinearRegression(positive=True)],
    ids=repr,
)
def test_unsupported_parameters_use_scikit_learn(estimator):
    X, y, group, _ = make_table(0)
    assert not FairFeatureSelector(estimator, cv=2).fit(X[:, :2], y, group).compiled_
