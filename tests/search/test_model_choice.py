"""The choice of the final model under a limit or a weight, and nearly constant models."""

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import demographic_parity_difference
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from fairfs import FairFeatureSelector, FairShrinkageClassifier, LimitNotMetError, unfairness
from fairfs.exceptions import ConstantModelWarning, LimitNotConfirmedWarning
from tests.helpers import (
    PARITY_ONLY,
    SHUFFLED_CV,
    fail_on_fairfs_warning,
    fit_selector,
    get_selected_features,
    ignore_unconfirmed_warning,
    parametrize_fair_estimators,
    run_sweep,
)
from tests.samples import make_fair_dataset, make_proxy_dataset


@pytest.mark.parametrize("direction", ["forward", "ranked"])
def test_runner_up_of_a_step_below_tol_is_not_selected(direction):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 4))
    selector = fit_selector(
        X, X.sum(axis=1) > 0, rng.integers(0, 2, 600), tol=1.0, direction=direction
    )
    assert selector.get_support().sum() == 1


@pytest.mark.parametrize("limit", [0.06, 0.1, 0.3, 1])
def test_most_accurate_subset_within_limit_is_selected(limit):
    selector = fit_selector(
        *make_proxy_dataset(n=600), max_unfairness=limit, confidence=None, cv=SHUFFLED_CV
    )
    within_limit = selector.frontier_.query("unfairness <= @limit and not constant")
    selected = get_selected_features(selector)
    assert selected == within_limit.features[within_limit.score.idxmax()]
    assert selected in selector.path_.features.tolist()


def test_limit_applies_to_worst_sensitive_column_by_default():
    X, y, sensitive = make_proxy_dataset(n=4000)
    X = X[["proxy"]]
    two_columns = np.c_[sensitive, np.arange(len(y)) % 2]  # the second is independent of X and y
    expected = fit_selector(X, y, sensitive, cv=KFold(4)).path_.unfairness[0]
    assert fit_selector(X, y, two_columns, cv=KFold(4)).path_.unfairness[0] == expected
    with pytest.raises(LimitNotMetError):
        fit_selector(X, y, two_columns, max_unfairness=0.6)
    assert fit_selector(X, y, two_columns, max_unfairness=0.6, combine="average").support_.all()
    assert not run_sweep(X, y, two_columns, max_unfairness=0.6, **PARITY_ONLY).within_limit.any()
    for metric in ("statistical_parity", demographic_parity_difference):
        assert unfairness(y, sensitive, sensitive_features=two_columns, metric=metric) == 1


@ignore_unconfirmed_warning
@pytest.mark.parametrize("seed", range(10))
def test_small_fair_dataset_meets_limit(seed):
    """In one fold of 75 samples, sampling error alone gives a disparity of about 0.09."""
    X, y, _ = make_proxy_dataset(seed, n=300)
    sensitive = np.random.default_rng([seed, 1]).integers(0, 2, 300)
    selector = fit_selector(X, y, sensitive, LogisticRegression(), max_unfairness=0.05)
    assert {"fair", "proxy"} & set(get_selected_features(selector))
    assert not selector.constant_


@fail_on_fairfs_warning
@parametrize_fair_estimators
def test_limit_is_confirmed_only_with_enough_samples(estimator):
    model = clone(estimator).set_params(max_unfairness=0.1)
    assert model.fit(*make_fair_dataset(8_000)).limit_confirmed_ is True
    with pytest.warns(LimitNotConfirmedWarning, match=r"bound .* is 0\.\d+.* about [\d,]+ rows"):
        model.fit(*make_fair_dataset(400))
    assert model.limit_confirmed_ is False
    model.set_params(confidence=None)
    assert model.fit(*make_fair_dataset(400)).limit_confirmed_ is None


@fail_on_fairfs_warning
def test_confirmed_choice_is_fairer_than_point_estimate_choice():
    X, y, sensitive = make_fair_dataset(6_000, n_features=5)
    X += np.outer(sensitive == "F", [0, 0.02, 0.05, 0.1, 0.2])

    def find_selected_trial(confidence):
        selector = fit_selector(X, y, sensitive, max_unfairness=0.06, confidence=confidence)
        return selector.tried_.set_index("features").loc[[get_selected_features(selector)]]

    bounded = find_selected_trial(confidence=0.95)
    unbounded = find_selected_trial(confidence=None)
    assert bounded["unfairness_bound"].item() <= 0.06
    assert bounded["unfairness"].item() < unbounded["unfairness"].item() <= 0.06


@pytest.mark.parametrize("confidence", [95, 1.0, 0.05, "high", True])
def test_invalid_confidence_is_rejected(confidence):
    with pytest.raises(ValueError, match="confidence is"):
        fit_selector(*make_fair_dataset(100), confidence=confidence)


def test_constant_model_does_not_meet_limit():
    X, y, sensitive = make_proxy_dataset()
    arguments = (X[["proxy"]].assign(zeros=0.0), y, sensitive, LogisticRegression())
    parameters = {"protocol": "paper", "cv": SHUFFLED_CV}
    with pytest.warns(ConstantModelWarning, match="constant classifier"):
        weighted = fit_selector(*arguments, unfairness_weight=4, **parameters)
    assert weighted.constant_
    message = f"lowest unfairness reached is {weighted.path_.unfairness[1]:.4g}"
    with pytest.raises(LimitNotMetError, match=message) as exc_info:
        fit_selector(*arguments, max_unfairness=0.05, **parameters)
    relaxed = fit_selector(*arguments, max_unfairness=exc_info.value.lowest, **parameters)
    assert not relaxed.constant_


def make_low_recall_dataset():
    """A tenth of the samples is positive, and the only feature identifies 1% of the positives."""
    indices = np.arange(8000)
    X = pd.DataFrame({"flag": indices % 1000 == 0})
    return X, (indices % 10 == 0).astype(int), indices // 10 % 2


def test_nearly_constant_model_is_flagged_and_meets_no_limit():
    X, y, sensitive = make_low_recall_dataset()
    with pytest.raises(LimitNotMetError, match="nearly constant"):
        fit_selector(X, y, sensitive, DecisionTreeClassifier(), max_unfairness=0.05)
    with pytest.warns(ConstantModelWarning, match="constant"):
        selector = fit_selector(X, y, sensitive, DecisionTreeClassifier())
    assert selector.constant_
    assert selector.estimator_.predict(X).sum() == 8


def test_sweep_flags_nearly_constant_model_except_under_paper_protocol():
    dataset = make_low_recall_dataset()
    parameters = {"estimators": [DecisionTreeClassifier()], "outer_cv": KFold(4), **PARITY_ONLY}
    assert not run_sweep(*dataset, max_unfairness=0.05, **parameters).within_limit.any()
    parameters["unfairness_weights"] = [1]
    assert run_sweep(*dataset, **parameters).constant.all()
    assert not run_sweep(*dataset, protocol="paper", **parameters).constant.any()


def test_model_that_detects_rare_class_is_not_nearly_constant():
    y = np.arange(4000) % 200 == 0
    sensitive = np.arange(4000) // 200 % 2
    tree = DecisionTreeClassifier()
    assert not fit_selector(y[:, np.newaxis], y, sensitive, tree, max_unfairness=0.05).constant_


def make_all_proxy_dataset(n=3_000):
    """The three informative features are strong proxies, so a constant model is optimal."""
    rng = np.random.default_rng(3)
    sensitive = rng.integers(0, 2, n)
    X = rng.normal(size=(n, 4))
    X[:, :3] += 1.2 * (sensitive[:, np.newaxis] - 0.5)
    y = (0.6 * X[:, :3].sum(axis=1) + rng.logistic(size=n) > 0).astype(int)
    return X, y, sensitive


@fail_on_fairfs_warning
@pytest.mark.parametrize(
    "estimator",
    [
        FairFeatureSelector(GaussianNB()),
        FairFeatureSelector(GaussianNB(), tol=0.01),
        FairShrinkageClassifier(),
    ],
    ids=repr,
)
def test_weight_prefers_nonconstant_model(estimator):
    X, y, sensitive = make_all_proxy_dataset()
    model = clone(estimator).set_params(unfairness_weight=2).fit(X, y, sensitive)
    assert not model.constant_
    assert (model.predict(X) == y).mean() > 0.55


@fail_on_fairfs_warning
def test_constant_model_is_returned_with_warning_if_no_alternative_exists():
    X, y, sensitive = make_all_proxy_dataset()
    with pytest.warns(ConstantModelWarning):
        assert fit_selector(X[:, 3:], y, sensitive).constant_
