"""explain_features, on planted data and against brute force."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from fairfs import FairFeatureSelector, FairShrinkageClassifier, evaluate_subsets, explain_features

pytestmark = pytest.mark.filterwarnings("error::fairfs.exceptions.FairfsWarning")


def make_table(n_rows=4_000, n_noise=1):
    """A signal, two near-identical proxies of the group, and noise."""
    rng = np.random.default_rng(0)
    group = rng.integers(0, 2, n_rows)
    X = pd.DataFrame(rng.normal(size=(n_rows, n_noise))).add_prefix("noise")
    X["signal"] = rng.normal(size=n_rows)
    X["proxy"] = group + rng.normal(0, 0.2, n_rows)
    X["twin"] = X["proxy"] + rng.normal(0, 0.01, n_rows)
    y = (1.5 * X["signal"] + 2 * group - 1 + rng.logistic(size=n_rows) > 0).astype(int)
    return X, y, group


def test_marginal_effects_equal_differences_of_subsets():
    X, y, group = make_table(1_000)
    selector = FairFeatureSelector(GaussianNB()).fit(X, y, group)
    effects = explain_features(
        selector, X[X.columns[::-1]], y, sensitive_features=group, n_resamples=0
    )
    selected = set(selector.get_feature_names_out())
    assert set(effects.index[effects["selected"]]) == selected
    for feature in set(X) - {"signal"}:
        subsets = [list(selected - {feature}), list(selected | {feature})]
        expected = evaluate_subsets(
            GaussianNB(), X, y, subsets, sensitive_features=group, n_bootstrap=1000
        )
        actual = effects.loc[feature].filter(like="change")
        assert actual.tolist() == pytest.approx(expected.loc[1, actual.index].tolist())


def test_selector_rejects_proxy_for_its_unfairness():
    X, y, group = make_table(n_noise=3)
    effects = explain_features(
        FairFeatureSelector(GaussianNB()), X, y, sensitive_features=group, n_resamples=10
    )
    assert effects.loc["signal", "score_change_low"] > 0.15
    assert not effects.loc["proxy", "selected"]
    assert (
        effects.loc["proxy", "unfairness_change_low"]
        > effects.loc["proxy", "score_change_high"]
        > 0
    )
    noise = effects.filter(like="noise", axis=0)
    assert noise["score_change"].abs().max() < 0.01
    assert effects.loc[["signal", "proxy", "twin"], "selection_frequency"].tolist() == [1, 0, 0]
    assert 0 < noise["selection_frequency"].mean() < 0.9


def test_shapley_values_show_redundant_proxies():
    X, y, group = make_table()
    model = DecisionTreeClassifier(max_depth=3)
    marginal = explain_features(model, X, y, sensitive_features=group)
    shapley = explain_features(model, X, y, sensitive_features=group, method="shapley")
    assert marginal.loc[["proxy", "twin"], "unfairness_change"].abs().max() < 0.05
    proxy, twin = shapley.loc[["proxy", "twin"], "unfairness_change"]
    assert proxy == pytest.approx(twin, abs=0.02) and proxy > 0.2
    assert abs(shapley.loc["noise0", "unfairness_change"]) < 0.02


def test_exact_shapley_values_equal_mean_over_permutations():
    X, y, group = make_table(600)
    orders = list(permutations(X.columns))
    prefixes = [order[:size] for order in orders for size in range(1, 5)]
    values = evaluate_subsets(GaussianNB(), X, y, prefixes, sensitive_features=group)
    effects = explain_features(GaussianNB(), X, y, sensitive_features=group, method="shapley")
    for name, empty_value in (("score", 0.5), ("unfairness", 0)):
        changes = np.diff(values[name].to_numpy().reshape(-1, 4), prepend=empty_value)
        expected = pd.Series(changes.ravel()).groupby(np.ravel(orders)).mean()
        assert effects[f"{name}_change"].to_dict() == pytest.approx(expected.to_dict())
        assert (effects[f"{name}_change_se"] == 0).all()


def test_sampled_shapley_values_are_within_their_standard_errors():
    X, y, group = make_table(600, n_noise=6)
    options = {"sensitive_features": group, "method": "shapley", "n_bootstrap": 40}
    exact = explain_features(GaussianNB(), X, y, **options)
    sampled = explain_features(GaussianNB(), X, y, n_subsets=40, **options)
    for name in ("score_change", "unfairness_change"):
        assert (sampled[f"{name}_se"] > 0).all()
        assert ((sampled[name] - exact[name]).abs() < 3 * sampled[f"{name}_se"] + 0.002).all()


def test_interaction_is_credited_to_both_features():
    X, _, group = make_table(2_000, n_noise=3)
    X = X.filter(like="noise") > 0
    y = X["noise0"] ^ X["noise1"]
    effects = explain_features(
        DecisionTreeClassifier(), X, y, sensitive_features=group, method="shapley"
    )
    assert effects["score_change"].tolist() == pytest.approx([0.25, 0.25, 0], abs=0.02)


def test_feature_that_is_less_reliable_for_one_group():
    X, _, group = make_table()
    y = (X["signal"] > 0).astype(int)
    X = pd.DataFrame({"unreliable": X["signal"] + 3 * group * X["noise0"]})
    X["even"] = y + np.random.default_rng(1).normal(size=len(y))
    options = {"sensitive_features": group, "unfairness_metric": "overall_accuracy_equality"}
    effects = explain_features(DecisionTreeClassifier(max_depth=3), X, y, **options)
    assert effects.loc["unreliable", "unfairness_change_low"] > 0.1
    assert effects.loc["even", "unfairness_change"] < 0.02


def test_raw_table_with_feature_groups_weights_entities_and_several_columns():
    X, y, group = make_table(800)
    X["region"] = pd.Series(np.resize(list("abc"), len(y))).mask(X.index % 7 == 0)
    effects = explain_features(
        FairFeatureSelector(GaussianNB(), feature_groups={"proxies": ["proxy", "twin"]}),
        X,
        y,
        sensitive_features={"sex": group, "site": X.index % 2},
        groups=X.index // 2,
        sample_weight=1 + X.index % 3,
        n_resamples=3,
    )
    assert list(effects.index) == ["noise0", "signal", "proxies", "region"]
    assert effects.loc["proxies", "unfairness_change_low"] > 0.1


@pytest.mark.parametrize(
    "options",
    [{"scoring": "roc_auc"}, {"threshold": "best"}, {"unfairness_metric": "abroca"}],
    ids=str,
)
def test_shapley_values_with_scores(options):
    X, y, group = make_table(400)
    effects = explain_features(
        GaussianNB(), X, y, sensitive_features=group, method="shapley", **options
    )
    assert effects["score_change"].idxmax() == "signal"
    assert effects.notna().all(axis=None)


def test_regressor():
    X, _, group = make_table(1_000)
    y = X["signal"] + 2 * group
    effects = explain_features(Ridge(), X, y, sensitive_features=group, method="shapley")
    full = evaluate_subsets(Ridge(), X, y, [list(X)], sensitive_features=group)
    assert effects["score_change"].sum() == pytest.approx(full["score"].item())
    assert effects["unfairness_change"].sum() == pytest.approx(full["unfairness"].item())


@pytest.mark.parametrize(
    ("estimator", "options", "message"),
    [
        (GaussianNB(), {"method": "shap"}, "marginal, shapley"),
        (GaussianNB(), {"n_resamples": -1}, "n_resamples is -1"),
        (GaussianNB(), {"metric": "abroca"}, "Invalid parameter 'metric'"),
        (FairShrinkageClassifier(), {}, "needs sensitive_features to fit"),
    ],
)
def test_invalid_arguments_are_rejected(estimator, options, message):
    X, y, group = make_table(100)
    with pytest.raises(ValueError, match=message):
        explain_features(estimator, X, y, sensitive_features=group, **options)
