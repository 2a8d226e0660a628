import numpy as np
import pandas as pd
import pytest

from fairfs import analysis
from tests.analysis.synthetic_repeats import make_decreasing_repeats


@pytest.mark.parametrize(
    ("n_repeats", "weights", "expected"),
    [
        (1, [0, 1], "With 1 repeat, no step can be significant, "),
        (2, [0, 1], "With 2 repeats, no step can be significant, "),
        (3, [0, 1], "only if repeats tie"),
        (4, [0, 1], "decreases: 1 of 1 steps"),
        (4, [0, 1, 2, 3, 4, 5], "no step can be significant after Holm"),
        (9, [1], "no step to test"),
    ],
)
def test_describe_steps_reports_insufficient_repeats(n_repeats, weights, expected):
    tests = analysis.step_tests(make_decreasing_repeats(n_repeats, weights), "unfairness")
    assert expected in analysis.describe_steps(tests, np.int64(n_repeats))


def make_user_provenance(**data):
    proxy_power = {"sex": {"sex": 1.0, "height": 0.9, "age": 0.5}}
    data = {"sensitive": "sex", "proxy_power": proxy_power} | data
    return {"dataset": "diabetes", "parameters": {"target": "grade"}, "data": data}


@pytest.mark.parametrize(
    ("n_repeats", "weights", "formula", "expected"),
    [
        (4, [0, 1], "constant = 0", "makes the classifiers fairer: raising the weight from 0 to 1"),
        (4, [0, 1], "constant = unfairness_weight / 2", "only in part"),
        (4, [0, 1], "unfairness = 0.5 - unfairness_weight / 100", "does not help on this dataset"),
        (4, [0, 1], "unfairness = 0.0", "barely changes"),
        (4, [0, 1], "unfairness = 1 - unfairness", "increases the mean unfairness"),
        (2, [0, 1], "constant = 0", "repeats are too few"),
        (4, [1], "constant = 0", "only one weight"),
    ],
)
def test_weight_effect_sentence_follows_results(n_repeats, weights, formula, expected):
    repeats = make_decreasing_repeats(n_repeats, weights).assign(score=0.7, constant=0)
    assert expected in analysis.describe_weight_effect(
        repeats.eval(formula), make_user_provenance()
    )


def test_weight_effect_sentence_allows_for_improvement_of_one_metric():
    improved = make_decreasing_repeats(4).assign(score=0.7, constant=0)
    worsened = improved.assign(unfairness=1 - improved["unfairness"], unfairness_metric="other")
    sentence = analysis.describe_weight_effect(
        pd.concat([improved, worsened]), make_user_provenance()
    )
    assert sentence.startswith("The weight does not help on average")


def test_task_of_user_table_uses_recorded_target_or_target_parameter():
    assert analysis.describe_task(make_user_provenance()) == "Target: grade. Sensitive feature: sex"
    assert analysis.describe_task(make_user_provenance(target="Grade")).startswith("Target: Grade.")


@pytest.mark.parametrize(
    ("roc_aucs", "expected_ending"),
    [
        ({"age": 0.5, "height": 0.9}, "proxies are 'height' (0.90) and 'age' (0.50)."),
        ({"age": 0.55}, "the table has no strong proxy."),
        ({}, "every feature is a sensitive feature."),
    ],
)
def test_describe_proxies(roc_aucs, expected_ending):
    provenance = make_user_provenance(proxy_power={"sex": {"sex": 1.0, **roc_aucs}})
    assert analysis.describe_proxies(provenance).endswith(expected_ending)
