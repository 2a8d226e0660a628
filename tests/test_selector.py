"""FairFeatureSelector on different kinds of input, and as a scikit-learn estimator."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    cross_val_predict,
    cross_validate,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from fairfs import FairFeatureSelector, unfairness
from fairfs.exceptions import IncompleteSearchWarning
from tests.helpers import (
    COMPILED_CLASSIFIERS,
    SHUFFLED_CV,
    AlternatingGroupsMixin,
    fit_selector,
    get_expected_failed_checks,
    get_selected_features,
    ignore_constant_warning,
)
from tests.samples import (
    UncompiledNB,
    make_mixed_dataset,
    make_proxy_dataset,
    make_repeated_entity_dataset,
)

pytestmark = ignore_constant_warning


class AlternatingGroupsSelector(AlternatingGroupsMixin, FairFeatureSelector):
    pass


@parametrize_with_checks(
    [AlternatingGroupsSelector(GaussianNB(), cv=2), AlternatingGroupsSelector(Ridge(), cv=2)],
    expected_failed_checks=get_expected_failed_checks,
)
@pytest.mark.filterwarnings("ignore")
def test_sklearn_estimator_checks(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # the array API check is skipped without it
    check(estimator)


@pytest.mark.parametrize(
    "estimator",
    [GaussianNB(), LogisticRegression(tol=1e-10), DecisionTreeClassifier(random_state=1)],
    ids=repr,
)
@pytest.mark.parametrize("combine", ["average", "intersect"])
def test_path_matches_cross_val_predict(estimator, combine):
    """The data has three classes, two sensitive columns and sample weights."""
    X, y, sensitive = make_proxy_dataset()
    y = np.array(["low", "mid", "high"])[y + (X.fair > 0.7)]
    sensitive = pd.DataFrame({"a": sensitive, "b": np.arange(len(y)) % 3})
    fit_params = {"sample_weight": 1 + np.arange(len(y)) % 3}
    metric = "total_average_equality"
    selector = fit_selector(
        X,
        y,
        sensitive,
        estimator,
        fit_params=fit_params,
        unfairness_metric=metric,
        unfairness_weight=0.5,
        combine=combine,
        cv=SHUFFLED_CV,
    )
    assert selector.compiled_
    for step in selector.path_.itertuples():
        X_subset = X[list(step.features)]
        y_pred = cross_val_predict(estimator, X_subset, y, cv=SHUFFLED_CV, params=fit_params)
        score = balanced_accuracy_score(y, y_pred, **fit_params)
        disparity = unfairness(
            y, y_pred, sensitive_features=sensitive, metric=metric, combine=combine, **fit_params
        )
        expected = (score, disparity, score - disparity / 2)
        assert (step.score, step.unfairness, step.objective) == pytest.approx(expected)


@pytest.mark.parametrize(
    "estimator",
    [
        GaussianNB(),
        make_pipeline(StandardScaler(), LogisticRegression()),
        DecisionTreeClassifier(max_depth=3),
    ],
    ids=repr,
)
def test_mixed_dtypes_need_no_preprocessing(estimator):
    X, y, sensitive = make_mixed_dataset()
    X_original = X.copy()
    selector = fit_selector(X, y, sensitive, estimator, unfairness_weight=0)
    pd.testing.assert_frame_equal(X, X_original)
    assert not hasattr(estimator, "classes_")
    assert selector.compiled_
    assert {"grade", "area"} <= set(get_selected_features(selector))
    assert selector.estimator_.score(selector.transform(X), y) > 0.75

    X_unseen = X[:10].assign(area="west", grade=None, noise=np.nan)
    restored = pickle.loads(pickle.dumps(selector))
    assert set(restored.estimator_.predict(selector.transform(X_unseen))) <= {0, 1}


def test_list_of_mixed_type_rows_keeps_missing_values():
    _, y, sensitive = make_proxy_dataset()
    X = [[True, np.nan if label else "known"] for label in y]
    selector = fit_selector(
        X, y, sensitive, DecisionTreeClassifier(), unfairness_weight=0, n_features_to_select=2
    )
    assert selector.estimator_.score(selector.transform(X), y) == 1


def test_float32_input_is_refitted_in_float64_as_in_search():
    X, y, sensitive = make_proxy_dataset()
    selector = fit_selector(X.to_numpy(np.float32), y, sensitive)
    assert selector.estimator_[-1].theta_.dtype == np.float64


def test_pipeline_estimator_receives_raw_columns():
    X, y, sensitive = make_mixed_dataset()
    X = X[["grade", "area", "noise"]]
    preprocessor = make_column_transformer(
        (SimpleImputer(), make_column_selector(pattern="noise")),
        (OneHotEncoder(sparse_output=False), make_column_selector(pattern="area|grade")),
    )
    pipeline = make_pipeline(preprocessor, LogisticRegression())
    selector = fit_selector(X, y, sensitive, pipeline, cv=SHUFFLED_CV)
    expected = balanced_accuracy_score(y, cross_val_predict(pipeline, X, y, cv=SHUFFLED_CV))
    assert selector.path_.score.iloc[-1] == pytest.approx(expected)


def test_nested_grid_search_receives_seed_and_sample_weight():
    X, y, sensitive = make_proxy_dataset(n_noise=0)
    pipeline = make_pipeline(StandardScaler(), GaussianNB())
    grid_search = GridSearchCV(pipeline, {}, cv=KFold(2, shuffle=True))
    selector = fit_selector(
        X[["fair"]], y, sensitive, grid_search, fit_params={"sample_weight": 1 + y}, random_state=3
    )
    assert grid_search.cv.random_state is None
    assert selector.estimator_.cv.random_state == 3
    assert selector.estimator_.best_estimator_[-1].class_count_.sum() == (1 + y).sum()


def test_random_state_seeds_unseeded_estimator_and_splitter():
    X, y, sensitive = make_proxy_dataset()
    X = X.round()
    selector = fit_selector(
        X, y, sensitive, DecisionTreeClassifier(), cv=KFold(3, shuffle=True), random_state=0
    )
    assert selector.estimator_.random_state == 0
    for cv in (SHUFFLED_CV, SHUFFLED_CV.split(X), list(SHUFFLED_CV.split(X))):
        seeded = fit_selector(X, y, sensitive, DecisionTreeClassifier(random_state=0), cv=cv)
        assert selector.path_.equals(seeded.path_)


@pytest.mark.parametrize("estimator", COMPILED_CLASSIFIERS, ids=repr)
def test_group_or_class_may_be_absent_from_fold(estimator):
    X, y, sensitive = make_proxy_dataset()
    sensitive[:5] = 2
    y = 2 - y
    y[0] = 0
    with warnings.catch_warnings(action="ignore"):
        y_pred = cross_val_predict(estimator, X, y, cv=KFold(4))
    selector = fit_selector(X, y, sensitive, estimator, cv=KFold(4), small_groups="include")
    expected = unfairness(y, y_pred, sensitive_features=sensitive)
    assert selector.path_.unfairness.iloc[-1] == pytest.approx(expected)


@pytest.mark.parametrize("parameters", [{}, {"cv": GroupKFold(3)}, {"protocol": "paper"}], ids=repr)
def test_groups_prevent_leakage_between_folds(parameters):
    *dataset, entity_ids = make_repeated_entity_dataset()
    tree = DecisionTreeClassifier()
    assert fit_selector(*dataset, tree).path_.score.min() > 0.9
    grouped = fit_selector(*dataset, tree, fit_params={"groups": entity_ids}, **parameters)
    assert grouped.path_.score.max() < 0.7


@pytest.mark.parametrize(
    ("enable_routing", "parameter_name"),
    [(False, "select__sensitive_features"), (True, "sensitive_features")],
)
def test_selector_works_in_pipeline_and_grid_search(enable_routing, parameter_name):
    X, y, sensitive = make_proxy_dataset()
    pipeline = Pipeline([("select", FairFeatureSelector(GaussianNB())), ("classify", GaussianNB())])
    expected_scores = [
        clone(pipeline)
        .fit(X.iloc[train], y[train], select__sensitive_features=sensitive[train])
        .score(X.iloc[test], y[test])
        for train, test in SHUFFLED_CV.split(X)
    ]
    fit_params = {parameter_name: sensitive}
    grid_search = GridSearchCV(pipeline, {"select__unfairness_weight": [0, 1]}, cv=SHUFFLED_CV)
    with config_context(enable_metadata_routing=enable_routing):
        results = cross_validate(
            pipeline, X, y, cv=SHUFFLED_CV, params=fit_params, error_score="raise"
        )
        grid_search.fit(X, y, **fit_params)
    assert results["test_score"].tolist() == expected_scores
    assert grid_search.best_params_ == {"select__unfairness_weight": 0}


def test_set_output_returns_dataframe():
    X, y, sensitive = make_proxy_dataset()
    selector = FairFeatureSelector(GaussianNB()).set_output(transform="pandas")
    assert "x4" in selector.fit_transform(X.to_numpy(), y, sensitive_features=sensitive).columns


def test_global_transform_output_does_not_change_path():
    pipeline = make_pipeline(StandardScaler(), GaussianNB())
    array_pipeline = clone(pipeline).set_output(transform="default")
    with config_context(transform_output="pandas"):
        actual = fit_selector(*make_mixed_dataset(), pipeline)
        expected = fit_selector(*make_mixed_dataset(), array_pipeline)
    assert actual.path_.equals(expected.path_)


class InterruptingNB(UncompiledNB):
    """Simulates Ctrl-C during the third step of a forward search."""

    def fit(self, X, y):
        if X.shape[1] == 3:
            raise KeyboardInterrupt
        return super().fit(X, y)


def test_keyboard_interrupt_keeps_finished_steps():
    X, y, sensitive = make_proxy_dataset()
    with pytest.warns(IncompleteSearchWarning, match="Interrupted"):
        selector = fit_selector(X, y, sensitive, InterruptingNB())
    assert selector.interrupted_
    pd.testing.assert_frame_equal(selector.path_, fit_selector(X, y, sensitive).path_[:2])
    assert selector.estimator_.score(selector.transform(X), y) > 0.6


def test_keyboard_interrupt_propagates_from_pipeline():
    X, y, sensitive = make_proxy_dataset()
    selector = FairFeatureSelector(InterruptingNB())
    pipeline = Pipeline([("select", selector), ("classify", GaussianNB())])
    with (
        pytest.raises(KeyboardInterrupt),
        pytest.warns(IncompleteSearchWarning, match="Interrupted"),
    ):
        pipeline.fit(X, y, select__sensitive_features=sensitive)
