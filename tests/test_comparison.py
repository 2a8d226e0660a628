"""compare_methods and make_baselines, against plain cross-validation and fairlearn."""

import pickle

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import demographic_parity_difference
from fairlearn.postprocessing import ThresholdOptimizer
from fairlearn.reductions import DemographicParity, ExponentiatedGradient
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import balanced_accuracy_score, r2_score
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline

from fairfs import FairFeatureSelector, compare_methods, make_baselines, rivals
from fairfs.baselines import ProxyRemoval, Reweighing
from fairfs.exceptions import ComparisonWarning, SmallGroupWarning

pytestmark = pytest.mark.filterwarnings("error::fairfs.exceptions.FairfsWarning")
CV = KFold(3, shuffle=True, random_state=0)


def make_table(n_rows=900, seed=0):
    """`signal` predicts y. `proxy` predicts y only through the group."""
    rng = np.random.default_rng(seed)
    group = rng.integers(0, 2, n_rows)
    X = pd.DataFrame(rng.normal(size=(n_rows, 3)), columns=["signal", "proxy", "noise"])
    y = (1.5 * X["signal"] + 1.5 * group - 0.75 + rng.logistic(size=n_rows) > 0).astype(int)
    return X.assign(proxy=X["proxy"] + 2 * group), y, group


def test_estimates_equal_cross_val_predict():
    X, y, group = make_table()
    weight = np.random.default_rng(1).uniform(0.5, 2, len(y))
    methods = {"bayes": GaussianNB(), "logistic": LogisticRegression()}
    result = compare_methods(methods, X, y, sensitive_features=group, cv=CV, sample_weight=weight)
    for name, estimator in methods.items():
        y_pred = cross_val_predict(estimator, X, y, cv=CV, params={"sample_weight": weight})
        score = balanced_accuracy_score(y, y_pred, sample_weight=weight)
        disparity = demographic_parity_difference(
            y, y_pred, sensitive_features=group, sample_weight=weight
        )
        assert result.loc[name, ["score", "unfairness"]].tolist() == pytest.approx(
            [score, disparity]
        )
    assert result["score_change"].tolist() == pytest.approx(
        result["score"] - result["score"].iloc[0]
    )
    assert (result["fit_time"] > 0).all()


def test_interval_width_matches_binomial_standard_error():
    X, y, group = make_table(4_000)
    result = compare_methods(
        {"bayes": GaussianNB()}, X, y, sensitive_features=group, scoring="accuracy"
    )
    score, low, high = result.iloc[0][["score", "score_low", "score_high"]]
    assert high - low == pytest.approx(2 * 1.96 * np.sqrt(score * (1 - score) / len(y)), rel=0.12)


def test_changes_are_paired():
    X, y, group = make_table()
    methods = {"first": GaussianNB(), "same": GaussianNB(), "similar": LogisticRegression()}
    result = compare_methods(methods, X, y, sensitive_features=group)
    assert (result.loc["same"].filter(like="change") == 0).all()
    similar = result.loc["similar"]
    change_width = similar["score_change_high"] - similar["score_change_low"]
    assert 0 < change_width < (similar["score_high"] - similar["score_low"]) / 1.5


def test_entities_are_resampled_together():
    X, y, group = make_table()
    copies = np.arange(len(y)).repeat(4)

    def get_width(indices, **options):
        table = X.iloc[indices].to_numpy()
        result = compare_methods(
            {"bayes": GaussianNB()},
            table,
            y.to_numpy()[indices],
            sensitive_features=group[indices],
            **options,
        )
        return (result["unfairness_high"] - result["unfairness_low"]).item()

    expected = get_width(np.arange(len(y)))
    assert get_width(copies, groups=copies) == pytest.approx(expected, rel=0.15)
    assert get_width(copies) == pytest.approx(expected / 2, rel=0.15)


def test_every_baseline_is_fairer_than_all_features_on_a_raw_table():
    X, y, group = make_table()
    X = X.assign(noise=X["noise"].mask(X.index % 9 == 0), region=np.resize(list("abc"), len(y)))
    labels = y.map({0: "no", 1: "yes"})
    methods = make_baselines(LogisticRegression(class_weight="balanced"), pos_label="yes")
    result = compare_methods(
        methods, X, labels, sensitive_features=group, cv=2, return_estimator=True
    )
    assert list(result.index) == [
        *("all_features", "drop_proxies", "reweighing", "selection", "shrinkage"),
        *("threshold_optimizer", "exponentiated_gradient"),
    ]
    assert (result["unfairness_change_high"].iloc[1:] < 0).all()
    assert (result["score"] > 0.68).all()
    dropper = pickle.loads(pickle.dumps(result.loc["drop_proxies", "estimators"][0]))
    assert X.columns[~dropper.support_].tolist() == ["proxy"]
    assert set(dropper.predict(X.drop(columns="proxy"))) == {"no", "yes"}


def test_sensitive_features_reach_nested_and_fairlearn_estimators():
    X, y, group = make_table(600)
    selector = FairFeatureSelector(GaussianNB(), cv=2)
    methods = {
        "plain": GaussianNB(),
        "pipeline": Pipeline([("select", selector), ("model", GaussianNB())]),
        "search": GridSearchCV(selector, {"unfairness_weight": [1, 2]}, cv=2),
        "thresholds": ThresholdOptimizer(estimator=GaussianNB(), grid_size=50),
        "reduction": ExponentiatedGradient(GaussianNB(), DemographicParity(), max_iter=5),
    }
    result = compare_methods(methods, X, y, sensitive_features=pd.Series(group), cv=2)
    assert (result["unfairness_change"].iloc[1:] < -0.05).all()


def test_several_sensitive_columns_and_workers():
    X, y, group = make_table()
    sensitive = {"sex": group, "site": np.arange(len(y)) % 3}
    options = {"sensitive_features": sensitive, "cv": CV}
    result = compare_methods({"bayes": GaussianNB()}, X, y, **options)
    y_pred = cross_val_predict(GaussianNB(), X, y, cv=CV)
    for name, column in sensitive.items():
        expected = demographic_parity_difference(y, y_pred, sensitive_features=column)
        assert result[f"unfairness_{name}"].item() == pytest.approx(expected)
    parallel = compare_methods({"bayes": GaussianNB()}, X, y, n_jobs=2, **options)
    pd.testing.assert_frame_equal(
        parallel.drop(columns="fit_time"), result.drop(columns="fit_time")
    )


@pytest.mark.parametrize("scoring", ["roc_auc", "average_precision", "jaccard"])
def test_scores_that_are_fold_means(scoring):
    X, y, group = make_table(300)
    result = compare_methods(
        {"bayes": GaussianNB()},
        X,
        y,
        sensitive_features=group,
        cv=CV,
        scoring=scoring,
        n_bootstrap=40,
    )
    score, low, high = result.iloc[0][["score", "score_low", "score_high"]]
    assert score == pytest.approx(
        cross_val_score(GaussianNB(), X, y, cv=CV, scoring=scoring).mean()
    )
    assert score - 0.12 < low < score < high < score + 0.12


def test_regression_baselines():
    X, _, group = make_table()
    y = X["signal"] + group + np.random.default_rng(2).normal(size=len(X))
    result = compare_methods(make_baselines(Ridge()), X, y, sensitive_features=group, cv=CV)
    expected = r2_score(y, cross_val_predict(Ridge(), X, y, cv=CV))
    assert result.loc["all_features", "score"] == pytest.approx(expected)
    assert (result["unfairness_change_high"].iloc[1:] < 0).all()


def test_unmet_limit_evaluates_closest_model():
    X, y, group = make_table()
    methods = {"strict": FairFeatureSelector(GaussianNB(), max_unfairness=0.01)}
    with pytest.warns(ComparisonWarning, match=r"\['strict'\] could not meet"):
        result = compare_methods(methods, X[["proxy"]], y, sensitive_features=group)
    assert result["unfairness"].item() > 0.3


def test_omitted_methods_are_named(monkeypatch):
    X, y, group = make_table(300)
    with pytest.warns(ComparisonWarning, match="reweighing: The estimator does not accept"):
        assert "reweighing" not in make_baselines(KNeighborsClassifier())
    with pytest.warns(
        ComparisonWarning, match="'shrinkage', 'threshold_optimizer'.* need two classes"
    ):
        result = compare_methods(
            make_baselines(GaussianNB()), X, y + (X["signal"] > 1), sensitive_features=group
        )
    assert len(result) == 4
    with pytest.warns(ComparisonWarning, match=r"\['neighbors'\] do not accept sample_weight"):
        compare_methods(
            {"neighbors": KNeighborsClassifier()},
            X,
            y,
            sensitive_features=group,
            sample_weight=y + 1,
        )
    monkeypatch.setattr(rivals, "find_spec", lambda name: None)
    with pytest.warns(ComparisonWarning, match="Install fairlearn"):
        assert len(make_baselines(GaussianNB())) == 5


@pytest.mark.parametrize(
    ("methods", "options", "message"),
    [
        ([GaussianNB()], {}, "must be a dict"),
        ({"a": "GaussianNB"}, {}, r"methods\['a'\]"),
        ({"a": GaussianNB(), "b": Ridge()}, {}, "all classifiers or all regressors"),
        ({"a": GaussianNB(var_smoothing=-1)}, {}, "method 'a' failed"),
        ({"a": GaussianNB()}, {"n_bootstrap": 5}, "n_bootstrap is 5"),
        ({"a": GaussianNB()}, {"scoring": lambda model, X, y: 0}, "make_scorer"),
    ],
)
def test_invalid_arguments_are_rejected(methods, options, message):
    X, y, group = make_table(100)
    with pytest.raises(ValueError, match=message):
        compare_methods(methods, X, y, sensitive_features=group, **options)


def test_reweighing_equals_fit_with_kamiran_calders_weights():
    X, y, group = make_table()
    joint = pd.crosstab(group, y, normalize=True).to_numpy()
    weight = (np.outer(joint.sum(axis=1), joint.sum(axis=0)) / joint)[group, y]
    expected = LogisticRegression().fit(X, y, sample_weight=weight).predict_proba(X)
    actual = Reweighing(LogisticRegression()).fit(X, y, group).predict_proba(X)
    np.testing.assert_allclose(actual, expected)


def test_proxy_removal_keeps_weakest_column_if_all_are_proxies():
    X, y, group = make_table()
    X = pd.DataFrame({"strong": X["proxy"] + 5 * group, "weak": X["proxy"]})
    assert ProxyRemoval(GaussianNB()).fit(X, y, group).support_.tolist() == [False, True]


def test_three_row_group_does_not_break_fairlearns_thresholds():
    X, y, group = make_table()
    group[:3] = 2
    methods = {"thresholds": rivals.Rival(rivals.THRESHOLDS)}
    with pytest.warns(SmallGroupWarning):
        result = compare_methods(methods, X, y, sensitive_features=group, cv=KFold(2))
    assert result["unfairness"].item() < 0.08
