"""The final model accepts the user's columns, and equals the evaluated model."""

import numpy as np
import polars as pl
import pytest
from scipy.sparse import csr_array, issparse
from sklearn.naive_bayes import GaussianNB
from sklearn.utils.validation import check_is_fitted

from tests.backends.samples import TABLE, fit_selector, get_class_name, make_lightgbm, make_xgboost
from tests.samples import make_mixed_dataset


@pytest.mark.parametrize("model", [make_lightgbm(), make_xgboost()], ids=get_class_name)
@pytest.mark.filterwarnings("error::UserWarning")
def test_special_characters_in_column_names_are_accepted(model):
    X = TABLE.set_axis(["a [b]", "Q1: c", "d<e"], axis=1)
    assert (fit_selector(model, X).predict(X) == fit_selector(model, TABLE).predict(TABLE)).all()


def test_sparse_and_polars_input_keep_their_container_type():
    dense = TABLE.clip(lower=0).to_numpy()
    selector = fit_selector(make_xgboost(), csr_array(dense))
    assert issparse(selector.transform(csr_array(dense)))
    # XGBoost itself would treat a sparse 0 as a missing value.
    expected = fit_selector(make_xgboost(), dense).predict(dense)
    assert (selector.estimator_.predict(selector.transform(csr_array(dense))) == expected).all()
    assert (selector.predict(csr_array(dense)) == expected).all()

    X, y, _ = make_mixed_dataset()
    frame = pl.from_pandas(X)
    selector = fit_selector(GaussianNB(), frame, y, n_features_to_select=5)
    assert selector.transform(frame).equals(frame.select(list(selector.get_feature_names_out())))
    expected = fit_selector(GaussianNB(), X, y, n_features_to_select=5).predict_proba(X)
    np.testing.assert_allclose(selector.predict_proba(frame), expected)
    np.testing.assert_allclose(
        selector.estimator_.predict_proba(selector.transform(frame)), expected
    )


def test_thresholded_estimator_is_fitted():
    selector = fit_selector(GaussianNB(), TABLE, threshold=0.4)
    check_is_fitted(selector.estimator_)
    assert list(selector.estimator_.feature_names_in_) == list(selector.get_feature_names_out())
