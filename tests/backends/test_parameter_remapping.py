"""Parameters that refer to columns are remapped to each subset, or rejected."""

import numpy as np
import pytest
from lightgbm.basic import _ConfigAliases
from sklearn.base import BaseEstimator, clone
from sklearn.compose import make_column_selector
from sklearn.decomposition import PCA
from sklearn.ensemble import BaggingClassifier, VotingClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import (
    GridSearchCV,
    cross_val_predict,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from fairfs import evaluate_subsets, sweep
from fairfs._backends.numba_backend import NumbaBackend
from fairfs._backends.parameter_remapping import COLUMN_PARAMETERS, has_column_parameters
from fairfs._backends.sklearn_backend import SklearnBackend
from fairfs.rivals import REDUCTION, THRESHOLDS, Rival
from tests.backends.samples import (
    FOLDS,
    SENSITIVE,
    STRING_TABLE,
    SWEEP_OPTIONS,
    TABLE,
    Y,
    fit_selector,
    make_boosting,
    make_column_pipeline,
    make_lightgbm,
    make_xgboost,
)


@pytest.mark.parametrize(
    ("table_estimator", "subset", "subset_estimator"),
    [
        (make_boosting(monotonic_cst=[0, -1, 1]), [0, 2], make_boosting(monotonic_cst=[0, 1])),
        (make_boosting(monotonic_cst={"rising": -1}), [1, 2], make_boosting(monotonic_cst=[-1, 0])),
        (make_boosting(categorical_features=[0]), [1, 2], make_boosting()),
        (make_lightgbm(cat_column=[0]), [1, 2], make_lightgbm()),
        (make_lightgbm(fc=[1, 0, 1]), [1, 2], make_lightgbm(feature_contri=[0, 1])),
        (
            make_column_pipeline((OneHotEncoder(drop=[0.5, 3]), ["rising", "code"])),
            [0],
            make_column_pipeline((OneHotEncoder(drop=[3]), [0])),
        ),
        (
            make_boosting(categorical_features=["code"]),
            [0, 2],
            make_boosting(categorical_features=[0]),
        ),
        (make_boosting(categorical_features=[True, False, False]), [1], make_boosting()),
        (
            make_boosting(interaction_cst=[[0, 1], [2]]),
            [1, 2],
            make_boosting(interaction_cst=[[0], [1]]),
        ),
        (
            make_xgboost(monotone_constraints="(0,-1)"),
            [1, 2],
            make_xgboost(monotone_constraints=(-1, 0)),
        ),
        (
            make_xgboost(interaction_constraints=[["code", "rising"], ["falling"]]),
            [1, 2],
            make_xgboost(interaction_constraints="[[0], [1]]"),
        ),
        (
            make_lightgbm(monotone_constraints=[0, 0, 1]),
            [1, 2],
            make_lightgbm(monotone_constraints=[0, 1]),
        ),
        (
            make_pipeline(
                SimpleImputer(), DecisionTreeClassifier(monotonic_cst=[0, -1, 0], max_depth=3)
            ),
            [1, 2],
            DecisionTreeClassifier(monotonic_cst=[-1, 0], max_depth=3),
        ),
        (
            VotingClassifier([("only", make_boosting(monotonic_cst=[0, -1, 0]))]),
            [1, 2],
            make_boosting(monotonic_cst=[-1, 0]),
        ),
        (
            make_column_pipeline((OneHotEncoder(), [0]), remainder="passthrough"),
            [1, 2],
            LogisticRegression(),
        ),
        (
            make_column_pipeline(
                (OneHotEncoder(), ["code"]), (StandardScaler(), slice("rising", "falling"))
            ),
            [0, 2],
            make_column_pipeline((OneHotEncoder(), [0]), (StandardScaler(), [1])),
        ),
        (
            make_column_pipeline(("passthrough", [-1]), ("drop", [1])),
            [1, 2],
            make_column_pipeline(("passthrough", [1])),
        ),
    ],
    ids=lambda value: " ".join(repr(value).split())[:40],
)
def test_column_parameters_are_remapped_to_subset(table_estimator, subset, subset_estimator):
    original_repr = repr(table_estimator)
    X = TABLE.iloc[:, subset].to_numpy()
    selector = fit_selector(
        table_estimator, TABLE, fixed_features=subset, n_features_to_select=len(subset)
    )
    y_pred = cross_val_predict(subset_estimator, X, Y, cv=FOLDS)
    assert selector.path_.score[0] == pytest.approx(balanced_accuracy_score(Y, y_pred))
    assert (selector.predict(TABLE) == clone(subset_estimator).fit(X, Y).predict(X)).all()
    assert repr(table_estimator) == original_repr


def test_constraint_is_remapped_after_one_hot_columns():
    X = STRING_TABLE
    model = DecisionTreeClassifier(monotonic_cst=[0, -1, 0], max_depth=2)
    results = evaluate_subsets(model, X, Y, [[0], [1], [2]], sensitive_features=SENSITIVE)
    assert results.constant.tolist() == [False, True, False]


def test_column_that_pipeline_drops_is_not_selected():
    X = TABLE.assign(note=np.where(Y, "paid on time", "paid late"))
    model = make_column_pipeline(
        (CountVectorizer(), "note"), (StandardScaler(), make_column_selector("fall"))
    )
    assert list(fit_selector(model, X).get_feature_names_out()) == ["note"]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (make_pipeline(PCA(2), make_boosting(monotonic_cst=[1, 0])), "remapped.*earlier step"),
        (BaggingClassifier(make_boosting(monotonic_cst=[1, 0, 0]), max_features=0.5), "remapped"),
        (GridSearchCV(make_boosting(), {"monotonic_cst": [None, [1, 0, 0]]}), "remapped.*grid"),
        (make_boosting(monotonic_cst=[1, 0, 0, 0]), "4 values"),
        (make_lightgbm(fs="splits.json"), "remapped.*file"),
        (make_boosting(monotonic_cst={"risng": 1}), "Did you mean 'rising'"),
        (make_boosting(monotonic_cst={"code": 1}), "'code' is categorical"),
    ],
)
def test_unmappable_parameter_is_rejected_before_search(model, message, monkeypatch):
    for backend in (NumbaBackend, SklearnBackend):
        monkeypatch.setattr(backend, "predict", lambda *_: pytest.fail("the search started"))
    X = STRING_TABLE
    with pytest.raises(ValueError, match=message):
        fit_selector(model, X)
    with pytest.raises(ValueError, match=message):
        Rival(THRESHOLDS, estimator=model).fit(X, Y, SENSITIVE)
    with pytest.raises(ValueError, match=message):
        sweep(X, Y, sensitive_features=SENSITIVE, estimators=[model, GaussianNB()], **SWEEP_OPTIONS)


def test_all_lightgbm_aliases_are_known():
    for aliases in _ConfigAliases._get_all_param_aliases().values():
        assert COLUMN_PARAMETERS.isdisjoint(aliases) or COLUMN_PARAMETERS.issuperset(aliases)


class SignalFilter(BaseEstimator):
    def __init__(self, drop=("noise",), fs=(8_000, 16_000)):
        self.drop = drop
        self.fs = fs


def test_short_parameter_names_of_other_estimators_are_not_remapped():
    pipeline = make_pipeline(SignalFilter(), OneHotEncoder(drop="first"), GaussianNB())
    assert not has_column_parameters(GridSearchCV(pipeline, {"signalfilter__drop": [["a"]]}))


@pytest.mark.filterwarnings("ignore:Setting a value on a Series")  # inside fairlearn
@pytest.mark.parametrize("method", [THRESHOLDS, REDUCTION])
@pytest.mark.parametrize(
    "model",
    [
        DecisionTreeClassifier(monotonic_cst=[0, -1, 0], max_depth=3),
        make_xgboost(monotone_constraints={"rising": -1}),
        make_column_pipeline((OneHotEncoder(), ["code"]), (StandardScaler(), ["falling"])),
    ],
    ids=["one_hot", "categories", "pipeline"],
)
def test_rival_applies_column_parameters(method, model):
    rival = Rival(method, estimator=model, max_unfairness=0.2).fit(STRING_TABLE, Y, SENSITIVE)
    low, high = (rival.predict(STRING_TABLE.assign(rising=value), SENSITIVE) for value in (-1, 2))
    assert (high <= low).all()
    assert np.mean(rival.predict(STRING_TABLE, SENSITIVE) == Y) > 0.65
