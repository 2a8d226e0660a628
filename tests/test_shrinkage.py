"""FairShrinkageClassifier on data with a known optimum, and as a scikit-learn estimator."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from fairfs import FairShrinkageClassifier, LimitNotMetError, unfairness
from fairfs.exceptions import ConstantModelWarning
from fairfs.metrics import METRICS
from tests.helpers import AlternatingGroupsMixin, get_expected_failed_checks
from tests.samples import make_mixed_dataset, make_probit_dataset


def fit_shrinkage(X, y, sensitive, *, fit_params=None, **parameters):
    model = FairShrinkageClassifier(**parameters)
    return model.fit(X, y, sensitive_features=sensitive, **(fit_params or {}))


def compute_population_disparity(model, mean_shifts):
    """Return the exact statistical parity difference on `make_probit_dataset`'s distribution."""
    coefficients = model.coef_[0]
    half_shift = coefficients @ mean_shifts / 2
    rates = norm.cdf((model.intercept_ + [-half_shift, half_shift]) / np.linalg.norm(coefficients))
    return abs(rates[1] - rates[0])


class AlternatingGroupsShrinkage(AlternatingGroupsMixin, FairShrinkageClassifier):
    pass


@parametrize_with_checks(
    [AlternatingGroupsShrinkage()], expected_failed_checks=get_expected_failed_checks
)
@pytest.mark.filterwarnings("ignore")
def test_sklearn_estimator_checks(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # the array API check is skipped without it
    check(estimator)


def test_coefficient_shrinks_until_mean_shifts_cancel():
    """The baseline's coefficients are equal, and parity requires that b's is half of a's."""
    mean_shifts = [0.5, -1, 0]
    model = fit_shrinkage(*make_probit_dataset(mean_shifts, [1, 1, 1], 40_000), unfairness_weight=2)
    assert model.shares_["b"] / model.shares_["a"] == pytest.approx(0.5, abs=0.04)
    assert model.reversed_ == []
    assert model.shares_.between(0, 1).all()

    X, y, sensitive = make_probit_dataset(mean_shifts, [1, 1, 1], 100_000, seed=1)
    y_optimal = X @ [1.2, 0.6, 1] > 0  # the true coefficients, projected on the parity constraint
    assert unfairness(y, model.predict(X), sensitive_features=sensitive) < 0.02
    assert model.score(X, y) > np.mean(y_optimal == y) - 0.005


def test_proxy_coefficient_is_zero_unless_sign_may_change():
    """Parity requires a negative coefficient for b: minus a quarter of the coefficient of a."""
    dataset = make_probit_dataset([0.5, 2], [1, 0.2], 20_000)
    constrained = fit_shrinkage(*dataset)
    assert constrained.shares_["b"] == 0
    assert constrained.reversed_ == []
    unconstrained = fit_shrinkage(*dataset, keep_signs=False)
    assert unconstrained.shares_["b"] < 0
    assert unconstrained.reversed_ == ["b"]
    assert unconstrained.coef_[0, 1] / unconstrained.coef_[0, 0] == pytest.approx(-0.25, abs=0.03)


def test_zero_weight_gives_balanced_logistic_regression():
    X, y, sensitive = make_probit_dataset([1, 0], [1, 1], 500)
    y[:100] = 0
    baseline = make_pipeline(StandardScaler(), LogisticRegression(class_weight="balanced"))
    expected = baseline.fit(X, y).predict_proba(X)
    X_rescaled = X * 100 + 7
    model = fit_shrinkage(X_rescaled, y, sensitive, unfairness_weight=0)
    np.testing.assert_allclose(model.predict_proba(X_rescaled), expected, atol=1e-6)
    assert model.shares_.tolist() == [1, 1]


def make_asymmetric_dataset(n, seed):
    """Return a probit dataset in which the target is always 0 where the feature c is low."""
    X, y, sensitive = make_probit_dataset([0, 1.5, 0.5], [1.5, 0.7, 0.5], n, seed)
    return X, y * (X.c > -1), sensitive


@pytest.mark.parametrize("metric", METRICS)
def test_held_out_objective_improves_for_every_metric(metric):
    training_set = make_asymmetric_dataset(8000, seed=0)
    X, y, sensitive = make_asymmetric_dataset(40_000, seed=1)

    def compute_objective(model):
        y_pred = model.predict(X)
        disparity = unfairness(y, y_pred, sensitive_features=sensitive, metric=metric, pos_label=1)
        return balanced_accuracy_score(y, y_pred) - 2 * disparity

    parameters = {"unfairness_metric": metric, "pos_label": 1}
    baseline = fit_shrinkage(*training_set, unfairness_weight=0, **parameters)
    shrunk = fit_shrinkage(*training_set, unfairness_weight=2, **parameters)
    assert compute_objective(shrunk) > compute_objective(baseline) + 0.005
    assert not shrunk.constant_


@pytest.mark.parametrize("limit", [0.03, 0.1])
def test_population_disparity_approaches_limit_from_below(limit):
    model = fit_shrinkage(*make_probit_dataset([0, 1], [1, 1], 20_000), max_unfairness=limit)
    assert limit / 2 - 0.01 < compute_population_disparity(model, [0, 1]) < limit + 0.01


def test_cv_none_targets_limit():
    dataset = make_probit_dataset([0, 1], [1, 1], 20_000)
    model = fit_shrinkage(*dataset, max_unfairness=0.1, cv=None)
    assert compute_population_disparity(model, [0, 1]) == pytest.approx(0.1, abs=0.02)


def test_baseline_within_limit_is_not_shrunk():
    model = fit_shrinkage(*make_probit_dataset([0, 1], [1, 1], 2000), max_unfairness=0.5)
    assert model.shares_.tolist() == [1, 1]


def test_limit_applies_to_each_sensitive_column():
    X, y, sensitive = make_probit_dataset([0, 1, 0], [1, 1, 1], 10_000)
    two_columns = np.c_[sensitive, X.c + np.random.default_rng(1).normal(size=len(y)) > 0]
    y_pred = fit_shrinkage(X, y, two_columns, max_unfairness=0.05).predict(X)
    for column in two_columns.T:
        assert unfairness(y, y_pred, sensitive_features=column) <= 0.05


def test_pure_proxy_fails_limit_and_stays_nonconstant_with_weight():
    X, y, _ = make_probit_dataset([0, 1, 0], [1, 1, 1], 10_000)
    with pytest.raises(LimitNotMetError):
        fit_shrinkage(X[["c"]], y, X.c > 0, max_unfairness=0.02)
    assert not fit_shrinkage(X[["c"]], y, X.c > 0, unfairness_weight=4).constant_


def test_uninformative_feature_gives_constant_model_warning():
    X, y, sensitive = make_probit_dataset([0, 1, 0], [1, 1, 1], 10_000)
    X_shuffled = X[["c"]].sample(frac=1, random_state=0, ignore_index=True)
    with pytest.warns(ConstantModelWarning, match="constant"):
        assert fit_shrinkage(X_shuffled, y, sensitive).constant_


@pytest.mark.parametrize("pos_label", ["granted", "rejected"])
def test_selection_rate_combines_with_four_fifths_rule(pos_label):
    X, y, sensitive = make_probit_dataset([0, 1], [1, 1], 6000)
    model = fit_shrinkage(
        X,
        np.where(y, "granted", "rejected"),
        sensitive,
        selection_rate=0.3,
        unfairness_metric="disparate_impact",
        max_unfairness=0.2,
        pos_label=pos_label,
    )
    is_selected = model.predict(X) == pos_label
    rates = pd.Series(is_selected).groupby(sensitive).mean()
    assert is_selected.mean() == pytest.approx(0.3, abs=0.001)
    assert 0.8 <= rates.min() / rates.max() < 0.9


def test_mixed_dtype_columns_are_matched_by_name():
    X, y, sensitive = make_mixed_dataset()
    model = fit_shrinkage(X, y, sensitive)
    assert list(model.shares_.index) == list(X)
    assert model.shares_["area"] < model.shares_["grade"]
    X_reordered = X[X.columns[::-1]].assign(other=1, area=X.area.str.upper())
    np.testing.assert_array_equal(model.predict(X_reordered), model.predict(X))


def test_fit_is_deterministic():
    first, second = (fit_shrinkage(*make_mixed_dataset()) for _ in range(2))
    assert (first.coef_ == second.coef_).all()


def test_zero_weight_samples_are_ignored():
    X, y, sensitive = make_probit_dataset([0, 1], [1, 1], 2000)
    has_weight = np.arange(2000) < 1000
    y_corrupted = np.where(has_weight, y, 1 - y)
    weighted = fit_shrinkage(X, y_corrupted, sensitive, fit_params={"sample_weight": has_weight})
    expected = fit_shrinkage(X[:1000], y[:1000], sensitive[:1000])
    np.testing.assert_allclose(weighted.coef_, expected.coef_, atol=1e-3)


def test_groups_prevent_leakage_between_folds():
    """The only feature is the entity ID, which predicts the label only through leakage."""
    entity_ids = np.repeat(np.arange(60), 20)
    X = pd.DataFrame({"name": entity_ids.astype(str)})
    y = entity_ids % 2
    sensitive = entity_ids // 2 % 2
    assert fit_shrinkage(X, y, sensitive, max_unfairness=0.5).score(X, y) == 1
    with pytest.raises(LimitNotMetError, match="nearly constant"):
        fit_shrinkage(X, y, sensitive, fit_params={"groups": entity_ids}, max_unfairness=0.5)


@pytest.mark.filterwarnings("ignore::fairfs.exceptions.SmallGroupWarning")
@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"y": np.arange(600) % 3}, "Only binary"),
        ({"sensitive": None}, "sensitive_features is required"),
        ({"sensitive": (np.arange(600) % 251).astype(str)}, "limit is 250"),
        ({"keep_signs": "no"}, "True or False"),
        ({"unfairness_metric": lambda *_, **__: 0}, "built-in"),
        (
            {"unfairness_metric": "disparate_impact", "max_unfairness": 0.8, "pos_label": 1},
            "four-fifths",
        ),
    ],
)
def test_invalid_arguments_are_rejected(overrides, message):
    X, y, sensitive = make_probit_dataset([0, 1], [1, 1], 600)
    with pytest.raises(ValueError, match=message):
        fit_shrinkage(**{"X": X, "y": y, "sensitive": sensitive} | overrides)
