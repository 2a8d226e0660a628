"""Each estimator receives the form of the table that it supports."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier, StackingClassifier, VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    cross_val_predict,
)
from sklearn.multiclass import OneVsOneClassifier
from sklearn.naive_bayes import BernoulliNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from fairfs import FairFeatureSelector, sweep
from tests.backends.samples import (
    FOLDS,
    SENSITIVE,
    STRING_TABLE,
    SWEEP_OPTIONS,
    TABLE,
    Y,
    fit_selector,
    get_class_name,
    make_boosting,
    make_lightgbm,
    make_xgboost,
)


@pytest.mark.parametrize(
    "model",
    [
        make_lightgbm(),
        make_xgboost(),
        make_boosting(),
        DecisionTreeClassifier(),
        FixedThresholdClassifier(make_pipeline(StandardScaler(), make_boosting())),
        GridSearchCV(make_boosting(), {}, cv=2),
    ],
    ids=get_class_name,
)
def test_missing_values_reach_estimator_that_supports_them(model):
    X = TABLE[["rising"]].assign(test=np.where(Y, np.nan, np.arange(600) % 3))
    selector = fit_selector(model, X, n_features_to_select=1)
    assert selector.path_.score[0] == 1 and (selector.predict(X) == Y).all()


def test_tree_kernel_falls_back_for_subsets_with_missing_values():
    X = TABLE.assign(falling=TABLE.falling.mask(np.arange(600) % 7 == 0))
    model = DecisionTreeClassifier(random_state=0)
    selector = fit_selector(model, X, direction="exhaustive")
    assert selector.compiled_ and len(selector.tried_) == 7
    for row in selector.tried_.itertuples():
        y_pred = cross_val_predict(model, X[list(row.features)], Y, cv=FOLDS)
        assert row.score == pytest.approx(balanced_accuracy_score(Y, y_pred))


@pytest.mark.parametrize(
    "model",
    [
        make_lightgbm(min_data_per_group=1, min_child_samples=1, cat_smooth=0, learning_rate=1),
        make_xgboost(enable_categorical=True),
        make_boosting(min_samples_leaf=1, learning_rate=1),
    ],
    ids=get_class_name,
)
@pytest.mark.parametrize("dtype", ["category", object])
def test_categories_reach_estimator_that_supports_them(model, dtype):
    branch = np.arange(6000) % 150
    y = np.random.default_rng(0).integers(0, 2, 150)[branch]
    X = pd.DataFrame({"branch: [name]": [f"b{k}" for k in branch]}, dtype=dtype)
    selector = FairFeatureSelector(model, cv=FOLDS).fit(X, y, np.arange(6000) // 150 % 2)
    assert selector.path_.score[0] > 0.99
    assert (selector.predict(X[::-7].astype(str)) == y[::-7]).mean() > 0.99


@pytest.mark.parametrize(
    "model",
    [
        make_boosting(),
        DecisionTreeClassifier(categorical_features="from_dtype"),
        RandomForestClassifier(3, categorical_features="from_dtype"),
    ],
    ids=get_class_name,
)
def test_categories_above_estimator_limit_are_accepted(model):
    X = TABLE.assign(code=[f"c{index % 300}" for index in range(600)])
    assert fit_selector(model, X, n_features_to_select=3).predict(X).shape == (600,)


@pytest.mark.parametrize(
    "model",
    [
        OneVsOneClassifier(make_boosting(max_depth=1)),
        make_xgboost(tree_method="exact"),
        make_xgboost(booster="gblinear", updater="coord_descent"),
    ],
    ids=["one_vs_one", "exact", "gblinear"],
)
def test_estimator_without_category_support_receives_one_hot_columns(model):
    selector = fit_selector(model, STRING_TABLE[["code"]])
    y_pred = cross_val_predict(model, pd.get_dummies(TABLE.code).to_numpy(float), Y, cv=FOLDS)
    assert selector.path_.score[0] == pytest.approx(balanced_accuracy_score(Y, y_pred))


@pytest.mark.parametrize("is_nested", [False, True])
def test_stacking_with_passthrough_receives_imputed_values(is_nested):
    tree = DecisionTreeClassifier(max_depth=2, random_state=0)
    model = StackingClassifier([("tree", tree)], cv=2, passthrough=True)
    if is_nested:
        model = VotingClassifier([("stack", model)])
    X = TABLE[["rising"]].mask(TABLE.code == 0, axis=0)
    imputed = X.fillna(X.median())
    selector = fit_selector(model, X)
    np.testing.assert_array_equal(selector.predict(X), model.fit(imputed, Y).predict(imputed))


@pytest.mark.parametrize(
    "model",
    [
        BernoulliNB(),
        make_pipeline(StandardScaler(with_mean=False), BernoulliNB()),
        KNeighborsClassifier(metric="cosine"),
        LogisticRegression(fit_intercept=False, solver="liblinear"),
        make_xgboost(missing=0),
    ],
    ids=get_class_name,
)
def test_sweep_does_not_standardize_if_that_changes_the_model(model):
    X = TABLE.assign(code=TABLE.code**2 * Y, rising=TABLE.rising + 5)
    options = {"outer_cv": FOLDS, "fixed_features": [0, 1, 2], "return_predictions": True}
    results = sweep(
        X,
        Y,
        sensitive_features=SENSITIVE,
        estimators=[model],
        repeats=1,
        **options,
        **SWEEP_OPTIONS,
    )
    expected = cross_val_predict(model, X, Y, cv=FOLDS)
    for row in results.itertuples():
        assert (row.predictions == expected[row.test_rows]).all()
