"""The adapter of fairlearn's methods reaches `max_unfairness` without exceeding it."""

import numpy as np
import pandas as pd
import pytest

from fairfs import rivals, unfairness
from fairfs.rivals import REDUCTION, THRESHOLDS, Rival, why_not

pytestmark = pytest.mark.filterwarnings("ignore:Setting a value on a Series")  # from fairlearn


def make_loan_dataset(group_fractions, n=6000):
    """Return `X`, `y` and the sensitive feature. The column b is mostly a proxy."""
    rng = np.random.default_rng(0)
    sensitive = rng.choice(len(group_fractions), n, p=group_fractions)
    X = pd.DataFrame(rng.normal(size=(n, 2)) + np.outer(sensitive, [0.8, 2]), columns=["a", "b"])
    y = np.where(1.5 * X.a + 0.3 * X.b + rng.logistic(size=n) > 0.5, "granted", "rejected")
    return X, y, sensitive


@pytest.mark.parametrize(
    ("method", "metric", "group_fractions"),
    [
        (THRESHOLDS, "statistical_parity", (0.85, 0.15)),
        (REDUCTION, "statistical_parity", (0.85, 0.15)),
        (REDUCTION, "statistical_parity", (0.5, 0.3, 0.2)),
        (REDUCTION, "equalized_odds", (0.85, 0.15)),
        (REDUCTION, "disparate_impact", (0.85, 0.15)),
    ],
)
def test_in_sample_unfairness_is_close_to_limit(method, metric, group_fractions):
    X, y, sensitive = make_loan_dataset(group_fractions)
    model = Rival(method, unfairness_metric=metric, max_unfairness=0.1, pos_label="granted")
    y_pred = model.fit(X, y, sensitive).predict(X, sensitive)
    disparity = unfairness(
        y, y_pred, sensitive_features=sensitive, metric=metric, pos_label="granted"
    )
    assert 0.07 < disparity < 0.12
    assert np.mean(y_pred == y) > 0.65


def test_threshold_optimizer_relaxes_exact_parity_to_limit():
    X, y, sensitive = make_loan_dataset((0.85, 0.15))
    metric = "equal_opportunity"

    def compute_disparity(limit):
        model = Rival(
            THRESHOLDS, unfairness_metric=metric, max_unfairness=limit, pos_label="granted"
        )
        y_pred = model.fit(X, y, sensitive).predict(X, sensitive)
        return unfairness(
            y, y_pred, sensitive_features=sensitive, metric=metric, pos_label="granted"
        )

    assert compute_disparity(limit=None) < 0.02 < compute_disparity(limit=0.1) < 0.1


@pytest.mark.parametrize("method", [THRESHOLDS, REDUCTION])
def test_limit_applies_to_each_sensitive_column(method):
    rng = np.random.default_rng(0)
    sensitive = pd.DataFrame(rng.integers(0, 2, (4000, 2)), columns=["sex", "age"])
    X = pd.DataFrame(rng.normal(size=(4000, 3)) + sensitive.to_numpy() @ [[1, 0, 0], [0, 1, 0]])
    y = (X.sum(axis=1) + rng.logistic(size=4000) > 1).astype(int)
    y_pred = Rival(method, max_unfairness=0.1).fit(X, y, sensitive).predict(X, sensitive)
    assert 0.075 < unfairness(y, y_pred, sensitive_features=sensitive) < 0.12


def test_reduction_reverses_proxy_and_predicts_without_sensitive_features():
    X, y, sensitive = make_loan_dataset((0.5, 0.5), n=2000)
    model = Rival(REDUCTION).fit(X, y, sensitive)
    assert model.reversed_ == ["b"]
    assert set(model.predict(X)) == set(y)


def test_threshold_optimizer_requires_known_groups_of_any_numeric_dtype():
    X, y, sensitive = make_loan_dataset((0.5, 0.5), n=1000)
    model = Rival(THRESHOLDS).fit(X, y, sensitive)
    assert list(model.predict(X, sensitive.astype(float))) == list(model.predict(X, sensitive))
    with pytest.raises(ValueError, match=r"no threshold for the group \('2.0',\)"):
        model.predict(X, sensitive + 1)
    with pytest.raises(ValueError, match="needs sensitive_features"):
        model.predict(X)


def test_why_not_returns_reason_for_unsupported_method(monkeypatch):
    assert why_not(THRESHOLDS, "demographic_parity", 2) is None
    assert "two classes" in why_not(REDUCTION, "statistical_parity", 3)
    assert "this metric" in why_not(THRESHOLDS, "treatment_equality", 2)
    monkeypatch.setattr(rivals, "find_spec", lambda name: None)
    assert "Install fairlearn" in why_not(REDUCTION, "statistical_parity", 2)
