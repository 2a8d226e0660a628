"""The built-in unfairness metrics, compared with fairlearn and with worked examples."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics as fairlearn_metrics
from fairlearn.metrics import demographic_parity_difference, equalized_odds_difference
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.metrics import precision_score

from fairfs import unfairness
from fairfs.metrics import METRICS, PAPER_METRICS
from tests.helpers import fit_selector, ignore_constant_warning, parametrize_fair_estimators
from tests.metrics.random_predictions import PROPERTY_SETTINGS, SEEDS, make_random_predictions
from tests.samples import make_fair_dataset, make_proxy_dataset

AVERAGED_METRICS = PAPER_METRICS[:5]  # total_average_equality is their mean
TWO_GROUPS = ["a", "a", "b", "b"]
THREE_GROUPS = [*TWO_GROUPS, "c", "c"]
FAIRLEARN_REFERENCES = {
    "overall_accuracy_equality": fairlearn_metrics.accuracy_score_difference,
    "statistical_parity": demographic_parity_difference,
    "conditional_procedure": fairlearn_metrics.true_positive_rate_difference,
    "conditional_use_accuracy_equality": fairlearn_metrics.make_derived_metric(
        metric=precision_score, transform="difference"
    ),
    "equalized_odds": equalized_odds_difference,
}


@PROPERTY_SETTINGS
@given(SEEDS)
def test_metrics_match_fairlearn(seed):
    y_true, y_pred, sensitive, sample_weight = make_random_predictions(seed)
    arguments = {"sensitive_features": sensitive, "sample_weight": sample_weight}
    for metric, reference in FAIRLEARN_REFERENCES.items():
        expected = reference(y_true, y_pred, **arguments)
        assert unfairness(y_true, y_pred, metric=metric, **arguments) == pytest.approx(expected)


@PROPERTY_SETTINGS
@given(SEEDS, st.sampled_from(["pooled", "paper"]))
def test_multiclass_unfairness_is_largest_one_vs_rest_disparity(seed, protocol):
    y_true, y_pred, sensitive, sample_weight = make_random_predictions(seed, 4, n_samples=60)
    compute_unfairness = partial(
        unfairness, sensitive_features=sensitive, sample_weight=sample_weight, protocol=protocol
    )
    values = {
        metric: compute_unfairness(y_true, y_pred, metric=metric)
        for metric in METRICS
        if metric != "disparate_impact"
    }
    for metric in (*AVERAGED_METRICS, "equalized_odds"):
        by_class = [
            compute_unfairness(y_true == label, y_pred == label, metric=metric)
            for label in range(4)
        ]
        assert values[metric] == pytest.approx(max(by_class))
        single_class = compute_unfairness(y_true, y_pred, metric=metric, pos_label=2)
        assert single_class == pytest.approx(by_class[2])
    expected_mean = np.mean([values[metric] for metric in AVERAGED_METRICS])
    assert values["total_average_equality"] == pytest.approx(expected_mean)
    assert all(0 <= value <= 1 for value in values.values())


@ignore_constant_warning
@pytest.mark.parametrize(
    ("alias", "name"),
    [
        ("demographic_parity", "statistical_parity"),
        ("equal_opportunity", "conditional_procedure"),
        ("predictive_parity", "conditional_use_accuracy_equality"),
    ],
)
def test_metric_alias_gives_same_path(alias, name):
    dataset = make_proxy_dataset(n_noise=0)
    actual = fit_selector(*dataset, unfairness_metric=alias)
    expected = fit_selector(*dataset, unfairness_metric=name)
    pd.testing.assert_frame_equal(actual.path_, expected.path_)


@pytest.mark.parametrize(("no", "yes"), [("no", "yes"), (0, 2), (-1, 1), (False, True), (1.0, 0.0)])
def test_labels_may_have_any_type(no, yes):
    compute_unfairness = partial(unfairness, [yes, no, yes, no], sensitive_features=TWO_GROUPS)
    y_pred = [yes, yes, no, no]
    assert compute_unfairness(y_pred) == 1
    assert compute_unfairness(y_pred, metric=demographic_parity_difference, pos_label=yes) == 1
    y_pred = [yes, no, yes, yes]
    assert compute_unfairness(y_pred, metric="conditional_procedure", pos_label=no) == 1


@pytest.mark.parametrize(("no", "yes"), [(0, 1), (-1, 1), (False, True)])
def test_conventional_labels_imply_pos_label(no, yes):
    y_true = [yes, no, yes, no]
    arguments = {"sensitive_features": TWO_GROUPS, "metric": "conditional_procedure"}
    assert unfairness(y_true, [yes, no, no, no], **arguments) == 1
    assert unfairness(y_true, [yes, no, yes, yes], **arguments) == 0


@pytest.mark.parametrize("labels", [("no", "yes"), (1, 2)])
@pytest.mark.parametrize(
    "metric", ["conditional_procedure", "total_average_equality", equalized_odds_difference]
)
def test_other_labels_require_pos_label(labels, metric):
    with pytest.raises(ValueError, match="pos_label"):
        unfairness(labels * 2, labels * 2, sensitive_features=TWO_GROUPS, metric=metric)


def test_disparate_impact_depends_on_pos_label():
    y = ["granted"] * 9 + ["rejected"] + ["granted"] * 8 + ["rejected"] * 2
    arguments = {"sensitive_features": ["a"] * 10 + ["b"] * 10, "metric": "disparate_impact"}
    assert unfairness(y, y, pos_label="granted", **arguments) == pytest.approx(1 - 8 / 9)
    assert unfairness(y, y, pos_label="rejected", **arguments) == pytest.approx(1 - 1 / 2)
    with pytest.raises(ValueError, match="pos_label"):
        unfairness(y, y, **arguments)


@parametrize_fair_estimators
def test_disparate_impact_requires_pos_label_for_binary_labels(estimator):
    model = clone(estimator).set_params(unfairness_metric="disparate_impact")
    with pytest.raises(ValueError, match="favourable outcome. Set pos_label"):
        model.fit(*make_fair_dataset(200))


def test_recall_is_undefined_for_group_without_positives():
    y = [1, 0, 1, 0, 0, 0]
    arguments = {"sensitive_features": THREE_GROUPS, "metric": "conditional_procedure"}
    assert unfairness(y, y, **arguments) == 0
    assert unfairness(y, y, protocol="paper", **arguments) == 1
    with pytest.raises(ValueError, match="fewer than two groups have positive rows"):
        unfairness([1, 0, 0, 0, 0, 0], y, **arguments)


def test_precision_is_zero_for_group_without_predicted_positives():
    arguments = {"sensitive_features": TWO_GROUPS, "metric": "conditional_use_accuracy_equality"}
    assert unfairness([1, 0, 1, 0], [1, 0, 0, 0], **arguments) == 1


def test_precision_is_undefined_for_group_with_zero_weight():
    y = [1, 0] * 3
    arguments = {"sensitive_features": THREE_GROUPS, "metric": "conditional_use_accuracy_equality"}
    assert unfairness(y, y, sample_weight=[1, 1, 1, 1, 0, 0], **arguments) == 0


def test_treatment_equality_depends_on_error_direction_except_under_paper_protocol():
    y_true = np.array([0, 0, 0, 1, 0, 1, 1, 1])
    compute_unfairness = partial(
        unfairness, y_true, sensitive_features=list("aaaabbbb"), metric="treatment_equality"
    )
    assert compute_unfairness(1 - y_true) == 0.5
    assert compute_unfairness(1 - y_true, protocol="paper") == 0
    y_pred = np.r_[1 - y_true[:4], y_true[4:]]  # only group a has errors
    assert compute_unfairness(y_pred) == 0
    assert compute_unfairness(y_pred, protocol="paper") == pytest.approx(1 / (1 + np.exp(-2)) - 0.5)


def test_combine_reduces_several_sensitive_columns():
    sensitive = pd.DataFrame({"sex": list("ffmm"), "area": list("ruru")})
    y = [1, 0, 0, 1]
    assert unfairness(y, y, sensitive_features=sensitive) == 0
    assert unfairness(y, y, sensitive_features=sensitive, combine="intersect") == 1
    y_pred = [1, 1, 0, 0]
    assert unfairness(y, y_pred, sensitive_features=sensitive) == 1
    assert unfairness(y, y_pred, sensitive_features=sensitive, combine="average") == 0.5
    complementary_columns = np.c_[[0, 0, 1, 1], [1, 1, 0, 0]]
    assert unfairness(y, y_pred, sensitive_features=complementary_columns) == 1


@pytest.mark.parametrize("metric", ["statistical_parity", demographic_parity_difference])
def test_intersections_of_values_with_commas_stay_distinct(metric):
    sensitive = [("a,b", "c")] * 2 + [("a", "b,c")] * 2
    arguments = {"sensitive_features": sensitive, "combine": "intersect", "metric": metric}
    assert unfairness([1, 0, 0, 1], [1, 1, 0, 0], **arguments) == 1


@pytest.mark.parametrize("metric", ["statistical_parity", demographic_parity_difference])
def test_not_compared_samples_count_only_for_other_sensitive_columns(metric):
    y = [1, 0, 1, 0, 1, 1]
    first_column = [*TWO_GROUPS, "(not compared)", "(not compared)"]
    two_columns = pd.DataFrame({"first": first_column, "second": list("xxyyyy")})
    compute_unfairness = partial(unfairness, y, y, metric=metric)
    assert compute_unfairness(sensitive_features=first_column) == 0
    assert compute_unfairness(sensitive_features=two_columns) == 0.25
    assert compute_unfairness(sensitive_features=two_columns, combine="intersect") == 0


@pytest.mark.parametrize(
    ("y_pred", "message"),
    [
        ([0.2, 0.9, 0.4, 0.6], "continuous"),
        (list("nyny"), "y_true has the labels"),
        ([1, None, 0, 1], "1 missing"),
        ([1, -1, 1, -1], "y_true has the labels"),
    ],
)
def test_invalid_y_pred_is_rejected(y_pred, message):
    with pytest.raises(ValueError, match=message):
        unfairness([0, 1, 0, 1], y_pred, sensitive_features=TWO_GROUPS)


def test_too_many_classes_or_groups_are_rejected():
    indices = np.arange(8000)
    with pytest.raises(ValueError, match="101 distinct values; the limit is 100"):
        unfairness(indices % 101, indices % 101, sensitive_features=indices % 2)
    with pytest.raises(ValueError, match="2001 groups; the limit is 2000"):
        unfairness(indices % 2, indices % 2, sensitive_features=(indices % 2001).astype(str))
