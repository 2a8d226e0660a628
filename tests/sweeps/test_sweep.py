"""The results of `sweep`, compared with a loop of selectors and with the published results."""

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import demographic_parity_difference
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.model_selection import GroupKFold, KFold
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from fairfs import load_dataset, unfairness
from fairfs.downloads import SOURCES, fetch
from tests.helpers import (
    PARITY_ONLY,
    SHUFFLED_CV,
    convert_to_sweep_parameters,
    fail_on_fairfs_warning,
    fit_selector,
    get_selected_features,
    ignore_constant_warning,
    ignore_unconfirmed_warning,
    run_sweep,
)
from tests.samples import (
    make_fair_dataset,
    make_mixed_dataset,
    make_proxy_dataset,
    make_repeated_entity_dataset,
)


def make_mixed_dataset_without_dates():
    X, y, sensitive = make_mixed_dataset()
    return X.drop(columns="joined"), y, sensitive


def standardize_numeric_columns(X, train):
    names = list(X.select_dtypes(["number", "boolean"]))
    X_scaled = X.astype(dict.fromkeys(names, float))
    X_scaled[names] = StandardScaler().fit(X_scaled[names].iloc[train]).transform(X_scaled[names])
    return X_scaled


@ignore_constant_warning
@pytest.mark.parametrize(
    "estimator", [GaussianNB(), LogisticRegression(tol=1e-10), DecisionTreeClassifier()], ids=repr
)
@pytest.mark.parametrize(
    ("make_dataset", "parameters"),
    [
        (make_proxy_dataset, {"protocol": "paper", "unfairness_weight": 2}),
        (
            make_proxy_dataset,
            {
                "max_unfairness": 0.25,
                "direction": "backward",
                "floating": True,
                "fixed_features": [0],
            },
        ),
        (make_mixed_dataset_without_dates, {"unfairness_weight": 0.5, "tol": 0.001}),
    ],
    ids=["paper", "limit", "mixed_dtypes"],
)
@ignore_unconfirmed_warning
def test_results_match_selector_on_each_outer_fold(estimator, make_dataset, parameters):
    X, y, sensitive = make_dataset()
    weight = 1.0 + np.arange(len(y)) % 2
    outer_cv = KFold(4, shuffle=True, random_state=7)  # the paper protocol's default for repeat 7
    results = run_sweep(
        X,
        y,
        sensitive,
        estimators=[estimator],
        repeats=[7],
        outer_cv=4 if parameters.get("protocol") == "paper" else outer_cv,
        sample_weight=weight,
        **PARITY_ONLY,
        **convert_to_sweep_parameters(parameters),
    )
    y_pred = np.empty_like(y)
    for result, (train, test) in zip(results.itertuples(), outer_cv.split(X), strict=True):
        X_scaled = standardize_numeric_columns(X, train)
        selector = fit_selector(
            X_scaled.iloc[train],
            y[train],
            sensitive[train],
            estimator,
            fit_params={"sample_weight": weight[train]},
            random_state=7,
            **parameters,
        )
        y_pred[test] = selector.estimator_.predict(selector.transform(X_scaled.iloc[test]))
        score = balanced_accuracy_score(y[test], y_pred[test], sample_weight=weight[test])
        disparity = demographic_parity_difference(
            y[test], y_pred[test], sensitive_features=sensitive[test], sample_weight=weight[test]
        )
        assert result.features == get_selected_features(selector)
        assert result.constant == (len(set(y_pred[test])) == 1)
        assert (result.score, result.unfairness) == pytest.approx((score, disparity))

    pooled_score = balanced_accuracy_score(y, y_pred, sample_weight=weight)
    pooled_disparity = unfairness(y, y_pred, sensitive_features=sensitive, sample_weight=weight)
    assert results.pooled_score.tolist() == pytest.approx([pooled_score] * 4)
    assert results.pooled_unfairness.tolist() == pytest.approx([pooled_disparity] * 4)


@pytest.mark.parametrize("rule", [{"threshold": "best"}, {"selection_rate": 0.3}], ids=repr)
@pytest.mark.parametrize("objective", [{"unfairness_weight": 1}, {"max_unfairness": 0.2}], ids=repr)
def test_threshold_is_fitted_within_each_outer_fold(rule, objective):
    X, y, sensitive = make_proxy_dataset(n=600, n_noise=1)
    parameters = {"scoring": "roc_auc", **rule, **objective}
    results = run_sweep(
        X,
        y,
        sensitive,
        outer_cv=SHUFFLED_CV,
        return_predictions=True,
        **PARITY_ONLY,
        **convert_to_sweep_parameters(parameters),
    )
    for result, (train, test) in zip(results.itertuples(), SHUFFLED_CV.split(X), strict=True):
        selector = fit_selector(X.iloc[train], y[train], sensitive[train], **parameters)
        assert result.threshold == pytest.approx(selector.threshold_)
        assert (result.predictions == selector.predict(X.iloc[test])).all()
        y_score = selector.predict_proba(X.iloc[test])[:, 1]
        assert result.score == pytest.approx(roc_auc_score(y[test], y_score))


def test_returned_predictions_come_from_selected_model():
    X, y, sensitive = make_proxy_dataset()
    y = np.where(y, "yes", "no")
    results = run_sweep(
        X,
        y,
        sensitive,
        unfairness_weights=[0, 1],
        outer_cv=SHUFFLED_CV,
        return_predictions=True,
        **PARITY_ONLY,
    )
    folds = list(SHUFFLED_CV.split(X))
    for result, (train, test) in zip(results.itertuples(), 2 * folds, strict=True):
        X_selected = X[list(result.features)]
        model = GaussianNB().fit(X_selected.iloc[train], y[train])
        assert result.test_rows.tolist() == test.tolist()
        assert result.predictions.tolist() == model.predict(X_selected.iloc[test]).tolist()


def test_roc_auc_is_computed_per_fold_and_averaged():
    X, y, sensitive = make_proxy_dataset(n_noise=0)
    results = run_sweep(
        X,
        y,
        sensitive,
        unfairness_metrics="statistical_parity",
        unfairness_weights=0,
        scoring="roc_auc",
        outer_cv=KFold(2),
    )
    y_score = GaussianNB().fit(X[120:], y[120:]).predict_proba(X[:120])[:, 1]
    assert results.score[0] == pytest.approx(roc_auc_score(y[:120], y_score))
    assert results.pooled_score[0] == pytest.approx(results.score.mean())


def test_held_out_samples_do_not_affect_encoding():
    X, y, sensitive = make_mixed_dataset()
    X_modified = X.copy()
    X_modified.loc[180:, ["noise", "area"]] = 1e6, "abroad"
    parameters = {
        "outer_cv": [(np.arange(180), np.arange(180, 240))],
        "estimators": [LogisticRegression()],
    }
    expected = run_sweep(X, y, sensitive, **parameters)
    assert run_sweep(X_modified, y, sensitive, **parameters).features.equals(expected.features)


@pytest.mark.parametrize("splitters", [{}, {"cv": GroupKFold(3), "outer_cv": GroupKFold(3)}])
def test_groups_prevent_leakage_between_folds(splitters):
    *dataset, entity_ids = make_repeated_entity_dataset()
    estimators = [DecisionTreeClassifier()]
    assert run_sweep(*dataset, estimators=estimators).pooled_score.min() > 0.9
    grouped = run_sweep(*dataset, estimators=estimators, groups=entity_ids, **splitters)
    assert grouped.pooled_score.max() < 0.7


def test_outer_cv_with_random_state_instance_gives_fixed_folds():
    actual, expected = (
        run_sweep(
            *make_proxy_dataset(),
            outer_cv=KFold(3, shuffle=True, random_state=random_state),
            unfairness_weights=[0],
        )
        for random_state in (np.random.RandomState(5), 5)
    )
    assert actual.equals(expected)


def test_count_features_are_not_standardized_and_mixed_column_is_accepted():
    _, y, sensitive = make_proxy_dataset()
    X = pd.DataFrame({"hits": 5 * y, "misses": 5 - 5 * y, "mixed": [*(y[1:] % 2).tolist(), "?"]})
    results = run_sweep(X, y, sensitive, estimators=[MultinomialNB()], unfairness_weights=[0])
    assert results.score.min() == 1


def test_within_limit_marks_unreachable_limit():
    X, y, sensitive = make_proxy_dataset()
    results = run_sweep(X[["proxy"]], y, sensitive, max_unfairness=[0.05, 1], **PARITY_ONLY)
    assert results.groupby("max_unfairness").within_limit.mean().to_dict() == {0.05: 0, 1: 1}


@fail_on_fairfs_warning
def test_limit_confirmed_marks_limits_above_upper_bound():
    results = run_sweep(*make_fair_dataset(2_000), max_unfairness=[0.03, 0.2], **PARITY_ONLY)
    assert results.groupby("max_unfairness").limit_confirmed.mean().tolist() == [0, 1]


def test_unfairness_is_nan_for_fold_with_undefined_metric():
    X, y, sensitive = make_proxy_dataset()
    y[sensitive == 0] = 0
    y[np.flatnonzero(sensitive == 0)[:2]] = 1
    results = run_sweep(
        X, y, sensitive, unfairness_metrics=["conditional_procedure"], unfairness_weights=[0]
    )
    assert results.unfairness.isna().sum() == 2
    assert results.pooled_unfairness.notna().all()


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"estimators": [GaussianNB(), GaussianNB()]}, "more than one GaussianNB"),
        ({"outer_cv": [(np.arange(200), np.arange(100))]}, "both sides"),
        ({"repeats": 0}, "repeats is empty"),
        ({"repeats": [1, 1]}, "different numbers"),
        ({"unfairness_weights": [1, 1.0]}, "twice"),
        ({"unfairness_weight": 1}, "takes unfairness_weights"),
        ({"flaoting": True}, "sweep has no parameter 'flaoting'"),
    ],
)
def test_invalid_parameters_are_rejected(parameters, message):
    with pytest.raises((ValueError, TypeError), match=message):
        run_sweep(*make_proxy_dataset(), **parameters)


@pytest.mark.needs_data
@pytest.mark.needs_data(*(name for name in SOURCES if name.startswith("fairfs_results")))
@pytest.mark.parametrize(
    ("dataset_name", "published_name", "estimator", "repeats", "tolerance", "min_fraction"),
    [
        ("student_academics", "student_academics", GaussianNB(), 20, 1e-9, 0.9),
        ("student_academics", "student_academics", LogisticRegression(), 10, 1e-9, 0.9),
        ("student_math", "student_performance_math", GaussianNB(), 100, 1e-9, 0.9),
        ("student_math", "student_performance_math", LogisticRegression(), 10, 1e-9, 0.9),
        ("adult", "adult", GaussianNB(), 1, 0.002, 0.95),
        ("adult", "adult", LogisticRegression(), 1, 0.002, 0.95),
    ],
)
def test_paper_protocol_reproduces_published_results(
    dataset_name, published_name, estimator, repeats, tolerance, min_fraction
):
    key_columns = ["model", "unfairness_metric", "unfairness_weight", "repeat"]
    published = pd.read_csv(fetch(f"fairfs_results_uci_{published_name}.csv"))
    published = (
        published.replace("all_equality", "total_average_equality")
        .assign(repeat=published.iteration - 1, score=published.auc)
        .astype({"unfairness_weight": float})
        .set_index(key_columns)
    )
    data = load_dataset(dataset_name)
    results = run_sweep(
        data.X,
        data.y,
        data.sensitive,
        estimators=[estimator],
        repeats=repeats,
        protocol="paper",
        n_jobs=-1,
    )
    means = results.groupby(key_columns)[["score", "unfairness"]].mean()
    errors = (means - published.loc[means.index, means.columns]).abs().max(axis=1)
    assert (errors < tolerance).mean() >= min_fraction
