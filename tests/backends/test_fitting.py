"""Sample weights reach the steps of a composite estimator."""

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, get_scorer
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    TunedThresholdClassifierCV,
    cross_val_predict,
)
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tests.backends.samples import FOLDS, TABLE, Y, fit_selector


@pytest.mark.parametrize("wrapper_class", [FixedThresholdClassifier, OneVsRestClassifier])
def test_sample_weight_reaches_wrapped_classifier(wrapper_class):
    weights = np.where(Y, 4.0, 1.0)
    inner = make_pipeline(StandardScaler(), LogisticRegression(tol=1e-10))
    wrapped, bare = (
        fit_selector(model, TABLE, sample_weight=weights) for model in (wrapper_class(inner), inner)
    )
    pd.testing.assert_frame_equal(wrapped.path_, bare.path_)
    assert (wrapped.predict(TABLE) == bare.predict(TABLE)).all()


SAMPLE_WEIGHT = np.where(TABLE.rising > 1, 10.0, 1.0)


def make_weighted_pipeline():
    """The strong penalty makes the predictions depend on the scaler's weights."""
    with config_context(enable_metadata_routing=True):
        return make_pipeline(
            StandardScaler().set_fit_request(sample_weight=True),
            LogisticRegression(alpha=2000).set_fit_request(sample_weight=True),
        )


def test_scaler_that_requests_weights_receives_them_in_search_and_refit():
    pipeline = make_weighted_pipeline()
    X = TABLE.mask(np.eye(600, 3, dtype=bool))  # the pipeline still receives imputed columns
    selector = fit_selector(pipeline, X, sample_weight=SAMPLE_WEIGHT, fixed_features=[0, 1, 2])
    imputed = X.fillna(X.median())
    with config_context(enable_metadata_routing=True):
        params = {"sample_weight": SAMPLE_WEIGHT}
        y_pred = cross_val_predict(pipeline, imputed, Y, cv=FOLDS, params=params)
        expected = clone(pipeline).fit(imputed, Y, **params).predict_proba(imputed)
    expected_score = balanced_accuracy_score(Y, y_pred, sample_weight=SAMPLE_WEIGHT)
    assert selector.path_.score[0] == pytest.approx(expected_score)
    np.testing.assert_allclose(selector.predict_proba(X), expected)


def test_search_over_pipeline_with_weight_requests_is_weighted():
    search = GridSearchCV(make_weighted_pipeline(), {}, cv=2, error_score="raise")
    selector = fit_selector(search, TABLE[["rising"]], sample_weight=SAMPLE_WEIGHT)
    expected_mean = np.average(TABLE.rising, weights=SAMPLE_WEIGHT)
    assert selector.estimator_.best_estimator_[0].mean_.item() == pytest.approx(expected_mean)


def test_tuned_threshold_uses_weights_for_fit_and_score():
    X = TABLE[["rising"]]
    model = TunedThresholdClassifierCV(LogisticRegression(), cv=2)
    selector = fit_selector(model, X, sample_weight=SAMPLE_WEIGHT)
    with config_context(enable_metadata_routing=True):
        model.estimator.set_fit_request(sample_weight=True)
        model.scoring = get_scorer("balanced_accuracy").set_score_request(sample_weight=True)
        model.fit(X, Y, sample_weight=SAMPLE_WEIGHT)
    assert selector.estimator_.best_threshold_ == pytest.approx(model.best_threshold_)
