"""`ask` validates a report's parameters."""

import numpy as np
import pytest

from fairfs.report.advice import Advice
from fairfs.report.study import Study
from tests.report.samples import make_config, make_population


def test_sensitive_column_is_feature_only_with_keep():
    table = make_population(300)
    assert make_config(table).features == ["skill", "proxy"]
    assert make_config(table, keep=["Sex"]).features == ["skill", "proxy", "sex"]


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"metric": "disparate_impact"}, "favourable.*`positive`"),
        (
            {"metric": "disparate_impact", "positive": "1", "max_unfairness": 0.8},
            "`max_unfairness=0.2`",
        ),
        ({"max_unfairness": 5}, "`max_unfairness` is 5.*at most 1"),
        ({"selection_rate": 60}, "such as 0.6"),
        ({"compare": ["f"]}, "two or more"),
        ({"compare": ["f", "men"]}, "no group 'men'"),
        ({"method": "shrink"}, "Did you mean 'shrinkage'"),
        ({"metric": "statistical"}, "Did you mean 'statistical_parity'"),
        ({"model": "naive"}, "Did you mean 'naive_bayes'"),
    ],
)
def test_invalid_parameter_raises(params, message):
    with pytest.raises(ValueError, match=message):
        make_config(make_population(300), **params)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({}, "favourable.*`--positive`"),
        ({"positive": "1", "max_unfairness": 0.8}, "`--max-unfairness 0.2`"),
    ],
)
def test_error_names_flag_for_command(params, message):
    with pytest.raises(ValueError, match=message), Advice({}, as_flags=True).on_errors():
        make_config(make_population(300), metric="disparate_impact", **params)


@pytest.mark.parametrize(
    ("positive", "message"), [(None, "`positive`"), ("yes", "Too little data")]
)
def test_recall_disparity_requires_positive_class_in_two_groups(positive, message):
    table = make_population(200)
    is_positive = (table.sex == "f") | (table.index == table.sex.eq("m").idxmax())
    table["repaid"] = np.where(is_positive, "yes", "no")
    with pytest.raises(ValueError, match=message):
        Study(make_config(table, metric="conditional_procedure", positive=positive))
