"""The unfairness metrics of scores, against scikit-learn and numerical integration."""

import pickle
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.calibration import calibration_curve
from sklearn.metrics import roc_auc_score, roc_curve
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from fairfs import FairFeatureSelector, FairShrinkageClassifier, evaluate_subsets, sweep, unfairness
from fairfs.exceptions import LimitNotConfirmedWarning
from fairfs.metrics import SCORE_METRICS, make_unfairness_metric

pytestmark = pytest.mark.kernels
CV = KFold(3, shuffle=True, random_state=0)


def iter_groups(y_true, y_score, sensitive_features, sample_weight, *, needs_both_classes):
    weight = np.ones(len(y_true), int) if sample_weight is None else sample_weight
    for group in np.unique(sensitive_features):
        rows = sensitive_features == group
        if np.ptp(y_true[rows]) or not needs_both_classes:
            yield y_true[rows], y_score[rows], weight[rows]


def compute_auc_difference(y_true, y_score, *, sensitive_features, sample_weight=None):
    groups = iter_groups(
        y_true, y_score, sensitive_features, sample_weight, needs_both_classes=True
    )
    return np.ptp([roc_auc_score(y, score, sample_weight=weight) for y, score, weight in groups])


def compute_abroca(y_true, y_score, *, sensitive_features, sample_weight=None):
    grid = (np.arange(50_000) + 0.5) / 50_000
    groups = iter_groups(
        y_true, y_score, sensitive_features, sample_weight, needs_both_classes=True
    )
    curves = [
        np.interp(grid, *roc_curve(y, score, sample_weight=weight)[:2])
        for y, score, weight in groups
    ]
    return max(np.abs(first - second).mean() for first, second in combinations(curves, 2))


def compute_calibration_difference(y_true, y_score, *, sensitive_features, sample_weight=None):
    errors = []
    for y, score, weight in iter_groups(
        y_true, y_score, sensitive_features, sample_weight, needs_both_classes=False
    ):
        y, score = y.repeat(weight), score.repeat(weight)
        observed, predicted = calibration_curve(y, score, n_bins=10, pos_label=1)
        _, sizes = np.unique(
            np.searchsorted(np.linspace(0, 1, 11)[1:-1], score), return_counts=True
        )
        errors.append(np.average(np.abs(observed - predicted), weights=sizes))
    return np.ptp(errors)


REFERENCES = dict(
    zip(
        SCORE_METRICS,
        (compute_auc_difference, compute_abroca, compute_calibration_difference),
        strict=True,
    )
)


def make_table(n_rows, *, noise_in_group=0.0, seed=0):
    """The first column is noisier for group 1, by `noise_in_group`. The second is not."""
    rng = np.random.default_rng(seed)
    group = rng.integers(0, 2, n_rows)
    y = rng.integers(0, 2, n_rows)
    X = rng.normal(size=(n_rows, 2)) + np.outer(y, [2, 1])
    X[:, 0] += noise_in_group * group * rng.normal(size=n_rows)
    return X, y, group


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 10**6), n_groups=st.integers(2, 4), n_values=st.sampled_from([2, 8, 1024])
)
@pytest.mark.parametrize("metric", SCORE_METRICS)
def test_metric_equals_reference_with_ties_weights_and_one_class_group(
    metric, seed, n_groups, n_values
):
    rng = np.random.default_rng(seed)
    group = np.append(np.arange(120) % n_groups, [9] * 10)
    y = np.append(rng.integers(0, 2, 120), [1] * 10)
    y_score = np.round((0.7 * rng.random(130) + 0.3 * y) * n_values) / n_values
    options = {"sensitive_features": group, "sample_weight": rng.integers(1, 4, 130)}
    expected = REFERENCES[metric](y, y_score, **options)
    assert unfairness(y, y_score, metric=metric, **options) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("metric", SCORE_METRICS)
@pytest.mark.parametrize(
    "estimator", [GaussianNB(), DecisionTreeClassifier(max_depth=3, random_state=0)], ids=repr
)
def test_search_uses_pooled_scores_and_the_estimators_labels(metric, estimator):
    X, y, group = make_table(600, noise_in_group=2)
    options = {"sensitive_features": group, "cv": CV, "scoring": "accuracy"}
    result = evaluate_subsets(estimator, X, y, [[0, 1]], unfairness_metric=metric, **options)
    y_score = cross_val_predict(estimator, X, y, cv=CV, method="predict_proba")[:, 1]
    expected = REFERENCES[metric](y, y_score, sensitive_features=group)
    assert result["unfairness"].item() == pytest.approx(expected, abs=1e-4)
    assert result["score"].item() == pytest.approx(
        (cross_val_predict(estimator, X, y, cv=CV) == y).mean()
    )


@pytest.mark.parametrize(
    "metric", ["abroca", make_unfairness_metric(compute_auc_difference)], ids=["name", "function"]
)
def test_selector_drops_feature_that_ranks_one_group_worse(metric):
    X, y, group = make_table(4_000, noise_in_group=4)
    selector = FairFeatureSelector(GaussianNB(), unfairness_metric=metric, max_unfairness=0.06)
    selector = pickle.loads(pickle.dumps(selector.fit(X, y, group)))
    assert selector.support_.tolist() == [False, True]
    assert selector.compiled_ and selector.limit_confirmed_


def test_user_function_is_pickled_by_its_public_name():
    content = pickle.dumps(make_unfairness_metric(compute_auc_difference), protocol=2)
    assert b"fairfs.metrics\nmake_unfairness_metric" in content
    assert b"custom_metrics" not in content


def test_sweep_evaluates_held_out_scores_and_resumes(tmp_path):
    X, y, group = make_table(600, noise_in_group=2)
    options = {"estimators": [GaussianNB()], "unfairness_weights": [0], "repeats": 1, "n_jobs": 1}
    options |= {"outer_cv": CV, "n_features_to_select": 2, "checkpoint_dir": tmp_path}
    y_score = cross_val_predict(GaussianNB(), X, y, cv=CV, method="predict_proba")[:, 1]
    for _ in range(2):
        results = sweep(X, y, sensitive_features=group, unfairness_metrics=SCORE_METRICS, **options)
        for metric, actual in (
            results.groupby("unfairness_metric")["pooled_unfairness"].first().items()
        ):
            expected = REFERENCES[metric](y, y_score, sensitive_features=group)
            assert actual == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("metric", ["abroca", "calibration_difference"])
def test_bias_does_not_make_identical_groups_look_unfair(metric):
    """With 50 of 1,000 rows in one group, the estimates average over .04, and the truth is 0."""
    estimates = []
    n_covered = 0
    for seed in range(20):
        X, y, _ = make_table(1_000, seed=seed)
        options = {"sensitive_features": np.arange(1_000) < 50, "unfairness_metric": metric}
        result = evaluate_subsets(GaussianNB(), X, y, [[1]], n_bootstrap=50, **options)
        estimates.append(result["unfairness"].item())
        n_covered += result["unfairness_low"].item() == 0
    assert np.mean(estimates) > 0.04
    assert n_covered >= 17


def test_limit_allows_for_bias_but_is_not_confirmed():
    X, y, _ = make_table(1_000, seed=2)
    selector = FairFeatureSelector(GaussianNB(), unfairness_metric="abroca", max_unfairness=0.02)
    with pytest.warns(LimitNotConfirmedWarning, match="Sampling error alone explains"):
        selector.fit(X[:, 1:], y, np.arange(1_000) < 50)
    assert selector.path_["unfairness"].item() > 0.02


def test_unsupported_uses_are_rejected():
    X, y, group = make_table(200)
    with pytest.raises(ValueError, match="needs probabilities, but LinearSVC"):
        FairFeatureSelector(LinearSVC(), unfairness_metric="calibration_difference").fit(
            X, y, group
        )
    with pytest.raises(ValueError, match="abroca needs two classes"):
        FairFeatureSelector(GaussianNB(), unfairness_metric="abroca").fit(
            X, y + (X[:, 0] > 2), group
        )
    with pytest.raises(ValueError, match="fewer than two groups have both classes"):
        unfairness(y * group, X[:, 0], sensitive_features=group, metric="auc_difference")
    with pytest.raises(ValueError, match="metric of labels, not abroca"):
        FairShrinkageClassifier("abroca").fit(X, y, group)
    with pytest.raises(ValueError, match="not from 0 to 1"):
        unfairness(y, X[:, 0], sensitive_features=group, metric="calibration_difference")
    with pytest.raises(ValueError, match="apply a threshold"):
        unfairness(y, np.arange(200) % 10 + 1, sensitive_features=group)
