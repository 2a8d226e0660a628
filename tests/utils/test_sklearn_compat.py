"""The private scikit-learn API behind the adapter still behaves as fairfs expects."""

import pandas as pd
import polars as pl
import pytest
from sklearn import config_context
from sklearn.base import BaseEstimator, clone
from sklearn.naive_bayes import GaussianNB

from fairfs._utils.sklearn_compat import requests_sample_weight, take_columns, validate_parameters


def test_validate_parameters_raises_the_same_error_as_fit():
    estimator = GaussianNB(var_smoothing=-1)
    with pytest.raises(ValueError, match="var_smoothing") as expected:
        estimator.fit([[0], [1]], [0, 1])
    with pytest.raises(ValueError, match="var_smoothing") as actual:
        validate_parameters(estimator)
    assert str(actual.value) == str(expected.value)
    validate_parameters(BaseEstimator())  # an estimator without constraints is accepted


@pytest.mark.parametrize("is_requested", [True, False])
def test_requests_sample_weight_reads_explicit_request(is_requested):
    assert not requests_sample_weight(GaussianNB())
    with config_context(enable_metadata_routing=True):
        estimator = GaussianNB().set_fit_request(sample_weight=is_requested)
    assert requests_sample_weight(clone(estimator)) == is_requested


@pytest.mark.parametrize("frame_class", [pd.DataFrame, pl.DataFrame])
def test_take_columns_keeps_container_type(frame_class):
    frame = frame_class({"a": [1], "b": ["x"], "c": [2.5]})
    assert take_columns(frame, [0, 2]).equals(frame_class({"a": [1], "c": [2.5]}))
