"""Regression metrics and regressors in the search, against scikit-learn and pandas."""

import pickle

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from sklearn.base import is_regressor
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold, cross_val_predict, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeRegressor
from xgboost import XGBRegressor

from fairfs import FairFeatureSelector, FairShrinkageClassifier, evaluate_subsets, sweep, unfairness
from fairfs.exceptions import ConstantModelWarning, SmallGroupWarning
from fairfs.metrics import REGRESSION_METRICS

pytestmark = pytest.mark.filterwarnings("error::fairfs.exceptions.FairfsWarning")
CV = KFold(3, shuffle=True, random_state=0)


def make_table(n_rows=600, seed=0):
    """`signal` predicts the grade. `proxy` predicts it only through the group."""
    rng = np.random.default_rng(seed)
    group = rng.integers(0, 2, n_rows)
    X = pd.DataFrame(rng.normal(size=(n_rows, 3)), columns=["signal", "proxy", "noise"])
    y = 10 + 2 * X["signal"] + 3 * group + (1 + group) * rng.normal(size=n_rows)
    return X.assign(proxy=X["proxy"] + 3 * group), y, group


def compute_reference(metric, y, y_pred, group, weight=None):
    weight = np.ones(len(y)) if weight is None else weight
    residual = np.asarray(y_pred - y)
    values = {
        "statistical_parity": y_pred,
        "residual_difference": residual,
        "rmse_difference": residual**2,
    }[metric]
    means = np.array(
        [np.average(values[group == each], weights=weight[group == each]) for each in set(group)]
    )
    scale = np.sqrt(np.cov(y, aweights=weight, ddof=0))
    return np.ptp(np.sqrt(means) if metric == "rmse_difference" else means) / scale


@pytest.mark.parametrize("metric", REGRESSION_METRICS)
@pytest.mark.parametrize(
    "estimator", [Ridge(), DecisionTreeRegressor(max_depth=3, random_state=0)], ids=repr
)
def test_pooled_results_equal_cross_val_predict(metric, estimator):
    X, y, group = make_table()
    group = group + (X.index % 5 == 0)
    weight = np.random.default_rng(1).uniform(0.5, 2, len(y))
    options = {"sensitive_features": group, "sample_weight": weight}
    result = evaluate_subsets(
        estimator, X, y, [list(X)], unfairness_metric=metric, cv=CV, **options
    )
    y_pred = cross_val_predict(estimator, X, y, cv=CV, params={"sample_weight": weight})
    expected = compute_reference(metric, y, y_pred, group, weight)
    assert result["score"].item() == pytest.approx(
        r2_score(y, y_pred, sample_weight=weight), abs=1e-8
    )
    assert result["unfairness"].item() == pytest.approx(expected, abs=1e-8)
    assert unfairness(y, y_pred, metric=metric, **options) == pytest.approx(expected)


@pytest.mark.parametrize(
    "scoring", ["r2", "neg_root_mean_squared_error", "neg_mean_absolute_error"]
)
def test_scores_equal_fold_means_under_the_paper_protocol(scoring):
    X, y, group = make_table()
    options = {"sensitive_features": group, "cv": CV, "scoring": scoring, "protocol": "paper"}
    expected = cross_val_score(Ridge(), X, y, cv=CV, scoring=scoring).mean()
    assert evaluate_subsets(Ridge(), X, y, [list(X)], **options)["score"].item() == pytest.approx(
        expected
    )


@pytest.mark.parametrize(
    "estimator",
    [
        LinearRegression(),
        HistGradientBoostingRegressor(max_iter=8, learning_rate=0.4, max_leaf_nodes=4),
        LGBMRegressor(n_estimators=8, learning_rate=0.4, num_leaves=4, n_jobs=1, verbose=-1),
        XGBRegressor(n_estimators=8, max_depth=2, n_jobs=1),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_selector_drops_proxy_from_raw_table(estimator):
    X, y, group = make_table()
    X = X.assign(noise=pd.Series(np.resize(list("abc"), len(y))).mask(X.index % 7 == 0))
    selector = pickle.loads(pickle.dumps(FairFeatureSelector(estimator, cv=2).fit(X, y, group)))
    assert selector.support_[:2].tolist() == [True, False]
    assert is_regressor(selector) and not hasattr(selector, "classes_")
    assert selector.score(X, y) == pytest.approx(r2_score(y, selector.predict(X)))


def test_results_do_not_depend_on_the_targets_unit():
    X, y, group = make_table()
    first, second = (
        FairFeatureSelector(LinearRegression()).fit(X, target, group).path_
        for target in (y, 1e6 + 1e3 * y)
    )
    pd.testing.assert_frame_equal(first, second)


def compute_mean_difference(y_true, y_pred, *, sensitive_features):
    return y_pred[sensitive_features == 1].mean() - y_pred[sensitive_features == 0].mean()


def test_bound_matches_normal_approximation_for_names_and_functions():
    X, y, group = make_table(4_000)
    y = y / y.std()
    margins = []
    for metric in ("statistical_parity", compute_mean_difference):
        selector = FairFeatureSelector(Ridge(), unfairness_metric=metric, max_unfairness=2)
        (step,) = selector.fit(X[["proxy"]], y, group).path_.itertuples()
        assert step.refit_unfairness == pytest.approx(step.unfairness, abs=0.01)
        margins.append(step.unfairness_bound - max(step.unfairness, step.refit_unfairness))
    standard_error = np.sqrt((pd.Series(selector.predict(X)).groupby(group).var() / 2_000).sum())
    assert margins == pytest.approx([1.645 * standard_error] * 2, rel=0.25)


def test_limit_small_groups_and_constant_rule():
    X, y, group = make_table(6_000)
    group[:3] = 2
    with pytest.warns(SmallGroupWarning):
        selector = FairFeatureSelector(Ridge(), max_unfairness=0.1).fit(X, y, group)
    assert selector.limit_confirmed_ and selector.excluded_groups_ == [2]
    assert not selector.support_[1]
    group[:3] = 0
    selector = FairFeatureSelector(Ridge(), unfairness_weight=5).fit(
        X[["proxy", "noise"]], y, group
    )
    assert selector.support_[0] and not selector.constant_
    with pytest.warns(ConstantModelWarning, match="constant regressor"):
        FairFeatureSelector(Ridge()).fit(X[["noise"]], y, group)


def test_sweep_equals_metrics_of_its_predictions(tmp_path):
    X, y, group = make_table()
    options = {
        "estimators": [Ridge()],
        "repeats": 1,
        "checkpoint_dir": tmp_path,
        "return_predictions": True,
    }
    sweep(X, y, sensitive_features=group, **options)
    results = sweep(X, y, sensitive_features=group, **options)  # from the checkpoints
    assert set(results["unfairness_metric"]) == set(REGRESSION_METRICS)
    for (metric, _), folds in results.groupby(["unfairness_metric", "unfairness_weight"]):
        y_pred = np.empty(len(y))
        y_pred[np.concatenate(folds["test_rows"].tolist())] = np.concatenate(
            folds["predictions"].tolist()
        )
        assert folds["pooled_score"].iloc[0] == pytest.approx(r2_score(y, y_pred))
        assert folds["pooled_unfairness"].iloc[0] == pytest.approx(
            compute_reference(metric, y, y_pred, group)
        )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"threshold": 0.5}, "threshold applies only to classifiers"),
        ({"selection_rate": 0.5}, "selection_rate applies only to classifiers"),
        ({"pos_label": 1}, "pos_label applies only to classifiers"),
        (
            {"unfairness_metric": "equalized_odds"},
            "unfairness_metric=equalized_odds is for classifiers",
        ),
        ({"unfairness_metric": "abroca"}, "unfairness_metric=abroca is for classifiers"),
        (
            {"scoring": "balanced_accuracy"},
            "scoring uses balanced_accuracy_score, a classification",
        ),
        ({"scoring": "roc_auc"}, "scoring uses roc_auc_score"),
    ],
)
def test_classification_parameters_are_rejected(options, message):
    with pytest.raises(ValueError, match=message):
        FairFeatureSelector(Ridge(), **options).fit(*make_table(100))


def test_targets_of_the_wrong_kind_are_rejected():
    X, y, group = make_table(100)
    with pytest.raises(ValueError, match="rmse_difference is for regressors"):
        FairFeatureSelector(GaussianNB(), unfairness_metric="rmse_difference").fit(X, y > 10, group)
    for target in (y, y.round()):
        with pytest.raises(ValueError, match="with a regressor"):
            FairShrinkageClassifier().fit(X, target, group)
    for target, message in (
        (y.mask(y > 14), "NaN or infinity"),
        (0 * y, "only one value"),
        (np.resize(["low", "high"], 100), "column of numbers"),
    ):
        with pytest.raises(ValueError, match=message):
            FairFeatureSelector(Ridge()).fit(X, target, group)
