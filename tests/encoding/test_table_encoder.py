"""The columns that TableEncoder produces."""

import numpy as np
import pandas as pd
import pyarrow
import pytest

from fairfs.encoding import TableEncoder


def test_encoder_imputes_numbers_and_one_hot_encodes_strings():
    X_train = pd.DataFrame(
        {"n": [1, None, 4, 9], "two": list("abab"), "more": ["x", "y", None, "x"]}
    )
    X_test = pd.DataFrame(
        {"n": [None, 2], "two": pd.Categorical(["b", "c"]), "more": [np.nan, "z"]}
    )
    encoder = TableEncoder().fit(X_train)
    expected_names = ["n", "two=b", "more=x", "more=y", "more=(missing)"]
    assert encoder.get_feature_names_out().tolist() == expected_names
    assert encoder.transform(X_test).tolist() == [[4, 1, 0, 0, 1], [2, 0, 0, 0, 0]]


def test_encoder_limits_columns_per_feature():
    X = pd.DataFrame({"id": [f"p{index}" for index in range(500)]})
    assert TableEncoder().fit_transform(X).shape == (500, 64)


def test_encoder_keeps_most_frequent_categories():
    X = pd.DataFrame({"a": [f"rare{index}" for index in range(70)] + ["typical"] * 30})
    assert "a=typical" in TableEncoder().fit(X).get_feature_names_out()


DATE_CONVERTERS = {
    "datetime": lambda dates: dates,
    "date": lambda dates: dates.dt.date,
    "period": lambda dates: dates.dt.to_period("D"),
    "arrow_timestamp": lambda dates: dates.astype("timestamp[s][pyarrow]"),
    "timedelta_object": lambda dates: (dates - pd.Timestamp(0)).astype(object),
    "arrow_decimal": lambda dates: (dates - pd.Timestamp(0)).dt.days.astype(
        pd.ArrowDtype(pyarrow.decimal128(22, 1))
    ),
}


@pytest.mark.parametrize("convert_dates", DATE_CONVERTERS.values(), ids=DATE_CONVERTERS)
def test_dates_and_decimals_are_encoded_as_numbers(convert_dates):
    dates = pd.Series(pd.to_datetime(["1970-01-02", None, "1970-01-06"]))
    X = convert_dates(dates).to_frame()
    assert TableEncoder().fit_transform(X).tolist() == [[1], [3], [5]]
