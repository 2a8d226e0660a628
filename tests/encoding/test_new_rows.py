"""Estimators convert new rows to the form of the training data."""

import io

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import OneHotEncoder

from fairfs import FairFeatureSelector
from fairfs.encoding import TableEncoder
from tests.backends.samples import (
    TABLE,
    Y,
    fit_selector,
    get_class_name,
    make_column_pipeline,
    make_lightgbm,
)


def test_predict_requires_only_selected_columns_in_any_order():
    selector = fit_selector(GaussianNB(), TABLE, fixed_features=[1, 2], n_features_to_select=2)
    expected = GaussianNB().fit(TABLE.iloc[:, 1:], Y).predict(TABLE.iloc[:, 1:])
    assert (selector.predict(TABLE[["falling", "rising"]].assign(other="x")) == expected).all()
    with pytest.warns(UserWarning, match="feature names"):
        assert (selector.predict(TABLE.to_numpy()) == expected).all()
    with pytest.raises(ValueError, match="lacks the column 'rising'.*'Rising'"):
        selector.predict(TABLE.rename(columns={"rising": "Rising"}))


@pytest.mark.parametrize(
    "model",
    [
        LogisticRegression(),
        make_lightgbm(),
        make_column_pipeline((OneHotEncoder(handle_unknown="ignore"), [0, 1])),
    ],
    ids=get_class_name,
)
def test_categories_are_matched_after_normalization(model):
    code = np.array(["00", "01", "02", "03", "04", "5X"])[TABLE.code]
    X = pd.DataFrame({"code": code, "owner": np.where(TABLE.rising > 0.5, "own home", "rents")})
    selector = fit_selector(model, X, n_features_to_select=2)
    X = X[X.code != "5X"]
    X_new = pd.read_csv(io.StringIO(X.to_csv(index=False)))
    X_new["owner"] = " " + X_new.owner.str.upper().str.replace(" ", "  ")
    assert X_new.code.dtype == int
    np.testing.assert_array_equal(selector.predict_proba(X_new), selector.predict_proba(X))
    assert len(selector.predict(X[:3].assign(owner="lodger"))) == 3
    with pytest.raises(ValueError, match="'owner'.*never seen.*'Y'"):
        selector.predict(X.assign(owner="Y"))


def test_training_categories_stay_distinct_and_unique_strings_may_be_unseen():
    encoder = TableEncoder().fit(pd.DataFrame({"a": ["01", "1", "1", "x"]}))
    encoded = encoder.transform(pd.DataFrame({"a": ["01", "1", "001"]}))
    assert encoded.argmax(axis=1).tolist() == [0, 1, 1]
    names = pd.DataFrame({"name": [f"n{i}" for i in range(100)]})
    assert not TableEncoder().fit(names[:50]).transform(names[50:]).any()


@pytest.mark.parametrize(
    "convert_table",
    [pd.DataFrame, np.asarray, lambda X: X.convert_dtypes(), lambda X: X.astype(object)],
)
def test_missing_value_is_imputed_after_fit_on_complete_data(convert_table):
    X = pd.DataFrame({"a": np.arange(600) % 7 + 3 * Y, "b": np.sqrt(np.arange(600))})
    selector = FairFeatureSelector(GaussianNB(), fixed_features=[0, 1])
    selector.fit(
        X.to_numpy() if convert_table is np.asarray else X, Y, sensitive_features=np.arange(600) % 2
    )
    X_new = X.head(20).mask(np.eye(20, 2, dtype=bool))
    expected = GaussianNB().fit(X, Y).predict_proba(X_new.fillna(X.median()))
    np.testing.assert_allclose(selector.predict_proba(convert_table(X_new)), expected)


@pytest.mark.parametrize(
    "model", [LogisticRegression(), HistGradientBoostingClassifier(max_iter=5)]
)
@pytest.mark.parametrize("new_value", ["x", 3.5])
def test_column_without_training_values_accepts_any_value(model, new_value):
    X = pd.DataFrame(
        {"a": np.arange(600) % 7 + 3 * Y, "box": pd.Series([np.nan] * 600, dtype=object)}
    )
    selector = FairFeatureSelector(model, fixed_features=[0, 1])
    selector.fit(X, Y, sensitive_features=np.arange(600) % 2)
    np.testing.assert_array_equal(selector.predict(X.assign(box=new_value)), selector.predict(X))
