"""Unfairness metrics that are passed as functions, from fairlearn or from the user."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics as fairlearn_metrics
from fairlearn.metrics import (
    MetricFrame,
    accuracy_score_ratio,
    demographic_parity_difference,
    demographic_parity_ratio,
    make_derived_metric,
)
from sklearn.metrics import accuracy_score, roc_auc_score
from sklearn.model_selection import cross_val_predict
from sklearn.naive_bayes import GaussianNB

from fairfs import sweep, unfairness
from fairfs.metrics.custom_metrics import FAIRLEARN_METRICS, _FairlearnMetric
from tests.helpers import SHUFFLED_CV, fit_selector, ignore_constant_warning
from tests.samples import make_fair_dataset, make_proxy_dataset

pytestmark = ignore_constant_warning


def test_fairlearn_adapter_reads_transform_and_base_metric():
    """If this test fails, fairlearn has changed the private fields of its derived metrics."""
    read_metric = _FairlearnMetric.from_function
    derived = make_derived_metric(metric=roc_auc_score, transform="group_min")
    assert read_metric(derived) == ("group_min", roc_auc_score)
    assert read_metric(accuracy_score_ratio) == ("ratio", accuracy_score)
    assert read_metric(partial(demographic_parity_ratio, method="to_overall")).is_ratio
    assert not read_metric(demographic_parity_difference).is_ratio
    assert read_metric(accuracy_score) is None


@pytest.mark.filterwarnings("ignore::fairfs.exceptions.SmallGroupWarning")
@pytest.mark.parametrize(
    ("protocol", "small_groups"),
    [("pooled", "include"), ("pooled", "exclude"), ("paper", "include")],
)
@pytest.mark.parametrize("name", FAIRLEARN_METRICS)
def test_count_based_equivalent_matches_fairlearn_function(name, protocol, small_groups):
    """fairfs computes these functions from counts, but calls them if they are in a partial."""
    X, y, sensitive = make_proxy_dataset(n_noise=0)
    sensitive[np.flatnonzero(y == 0)[:5]] = 2  # a group without positives
    sensitive[np.flatnonzero(y == 1)[:5]] = 3  # a group without negatives
    function = getattr(fairlearn_metrics, name)
    parameters = {
        "fit_params": {"sample_weight": 1.5 + y},
        "protocol": protocol,
        "small_groups": small_groups,
    }
    actual = fit_selector(X, y, sensitive, unfairness_metric=function, **parameters)
    expected = fit_selector(X, y, sensitive, unfairness_metric=partial(function), **parameters)
    assert actual.compiled_ and expected.compiled_
    pd.testing.assert_frame_equal(actual.path_, expected.path_)


@pytest.mark.parametrize(
    ("metric", "reference"),
    [
        ("disparate_impact", demographic_parity_ratio),
        (demographic_parity_ratio,) * 2,
        (fairlearn_metrics.equal_opportunity_ratio,) * 2,
        (fairlearn_metrics.equalized_odds_ratio,) * 2,
        (accuracy_score_ratio,) * 2,
        (partial(demographic_parity_ratio, method="to_overall"),) * 2,
    ],
)
def test_ratio_metric_gives_one_minus_ratio(metric, reference):
    y_true, y_pred, sensitive = np.random.default_rng(0).integers(0, [[2], [2], [3]], (3, 200))
    arguments = {"sensitive_features": sensitive, "metric": metric, "pos_label": 1}
    expected = 1 - reference(y_true, y_pred, sensitive_features=sensitive)
    assert unfairness(y_true, y_pred, **arguments) == pytest.approx(expected)
    if metric is not accuracy_score_ratio:
        assert unfairness(y_true, np.zeros_like(y_pred), **arguments) == 0


def test_custom_ratio_is_rejected_unless_subtracted_from_one():
    X, y, sensitive = make_proxy_dataset(n_noise=0)

    def compute_ratio(y_true, y_pred, sensitive_features):
        return demographic_parity_ratio(y_true, y_pred, sensitive_features=sensitive_features)

    def compute_disparity(y_true, y_pred, sensitive_features):
        return 1 - compute_ratio(y_true, y_pred, sensitive_features)

    message = "gives 1 for groups.*1 - ratio"
    with pytest.raises(ValueError, match=message):
        unfairness(y, y, sensitive_features=sensitive, metric=compute_ratio)
    with pytest.raises(ValueError, match=message):
        fit_selector(X, y, sensitive, unfairness_metric=compute_ratio)
    with pytest.raises(ValueError, match=message):
        sweep(X, y, sensitive_features=sensitive, unfairness_metrics=[compute_ratio])
    actual = unfairness(y, y, sensitive_features=sensitive, metric=compute_disparity)
    assert actual == pytest.approx(1 - y[sensitive == 0].mean() / y[sensitive == 1].mean())


def test_fairlearn_function_is_applied_one_vs_rest():
    y_true = pd.Series(list("abcabc"), index=range(1, 7))
    sensitive = {"sex": np.array(list("fffmmm"))}
    arguments = {"sensitive_features": sensitive, "metric": demographic_parity_difference}
    assert unfairness(y_true, list("aaabcb"), **arguments) == 1


def test_signed_function_gives_absolute_disparity():
    def compute_signed_parity(y_true, y_pred, sensitive_features):
        return y_pred[sensitive_features == "b"].mean() - y_pred[sensitive_features == "a"].mean()

    arguments = {"sensitive_features": list("aabb"), "metric": compute_signed_parity}
    assert unfairness([1, 0, 1, 0], [1, 1, 1, 0], **arguments) == 0.5


def test_function_that_ignores_sample_weight_receives_unweighted_counts():
    X, y, sensitive = make_proxy_dataset(n_noise=0)
    fit_params = {"sample_weight": np.random.default_rng(0).lognormal(size=len(y))}

    def compute_unweighted_parity(y_true, y_pred, sensitive_features, sample_weight):
        return unfairness(y_true, y_pred, sensitive_features=sensitive_features)

    selector = fit_selector(
        X,
        y,
        sensitive,
        fit_params=fit_params,
        unfairness_metric=compute_unweighted_parity,
        cv=SHUFFLED_CV,
    )
    y_pred = cross_val_predict(GaussianNB(), X, y, cv=SHUFFLED_CV, params=fit_params)
    expected = unfairness(y, y_pred, sensitive_features=sensitive)
    assert selector.path_.unfairness.iloc[-1] == pytest.approx(expected)


def compute_auc_difference(y_true, y_pred, *, sensitive_features):
    frame = MetricFrame(
        metrics=roc_auc_score, y_true=y_true, y_pred=y_pred, sensitive_features=sensitive_features
    )
    return frame.difference()


@pytest.mark.parametrize(
    "metric",
    [
        make_derived_metric(metric=roc_auc_score, transform="difference"),
        partial(compute_auc_difference),
        lambda y_true, y_score, sensitive_features: 0.0,
    ],
)
def test_metric_of_scores_is_rejected(metric):
    with pytest.raises(ValueError, match="expects scores"):
        fit_selector(*make_fair_dataset(200), unfairness_metric=metric)
