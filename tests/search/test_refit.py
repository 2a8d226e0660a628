"""The unfairness of the refitted model, and its upper confidence bound."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from sklearn.tree import DecisionTreeClassifier

from fairfs import LimitNotMetError, unfairness
from fairfs._backends.base import Predictions
from fairfs._search.refit import RefitEvaluator
from fairfs._search.trial import Trial
from fairfs._utils.sample_metadata import validate_training_data
from fairfs._utils.splitters import Fold
from fairfs.exceptions import ConstantModelWarning
from fairfs.metrics import METRICS
from fairfs.metrics.validation import make_metric_evaluator
from tests.helpers import (
    fail_on_fairfs_warning,
    fit_selector,
    get_selected_features,
    ignore_unconfirmed_warning,
)
from tests.samples import make_fair_dataset, make_proxy_dataset


def make_two_folds(fold_indices):
    return [
        (np.flatnonzero(fold_indices != fold), np.flatnonzero(fold_indices == fold))
        for fold in (0, 1)
    ]


def make_dataset_from_counts(counts):
    """Return `X`, `y`, the sensitive feature and two folds.

    `counts` maps (test fold, category, group, label) to a number of samples.
    """
    fold_indices, category, sensitive, y = np.repeat(list(counts), list(counts.values()), axis=0).T
    X = pd.DataFrame({"category": category.astype(str)})
    return X, y, sensitive, make_two_folds(fold_indices)


def make_cancelling_folds_dataset():
    """Category 1 contains half of group 0, and its majority label differs between the folds.

    Either prediction for that category gives a disparity of 0.25, in opposite directions.
    """
    counts = {}
    for fold in (0, 1):
        counts |= {
            (fold, 0, 0, 0): 100,
            (fold, 2, 0, 1): 100,
            (fold, 0, 1, 0): 200,
            (fold, 2, 1, 1): 200,
            (fold, 1, 0, 1): 105 - 8 * fold,
            (fold, 1, 0, 0): 95 + 8 * fold,
        }
    return make_dataset_from_counts(counts)


def compute_parity_difference(y_true, y_pred, sensitive_features):
    return np.ptp(pd.Series(y_pred).groupby(sensitive_features).mean())


@ignore_unconfirmed_warning
@pytest.mark.parametrize("metric", ["statistical_parity", compute_parity_difference])
@pytest.mark.parametrize(
    "estimator", [LogisticRegression(), DecisionTreeClassifier(criterion="entropy")], ids=repr
)
def test_refit_reveals_disparities_that_cancel_between_folds(estimator, metric):
    X, y, sensitive, folds = make_cancelling_folds_dataset()
    parameters = {"estimator": estimator, "cv": folds, "unfairness_metric": metric}
    weighted = fit_selector(X, y, sensitive, **parameters)
    assert weighted.path_.unfairness[0] == 0
    assert weighted.path_.refit_unfairness[0] == pytest.approx(0.25)
    assert unfairness(y, weighted.estimator_.predict(X), sensitive_features=sensitive) == 0.25

    with pytest.raises(LimitNotMetError) as exc_info:
        fit_selector(X, y, sensitive, max_unfairness=0.05, **parameters)
    error = exc_info.value
    assert error.lowest == pytest.approx(0.25) == error.tried.refit_unfairness.item()
    assert error.tried.unfairness.item() == 0
    assert error.closest == ("category",)
    assert fit_selector(X, y, sensitive, max_unfairness=error.lowest, **parameters).support_.all()


@ignore_unconfirmed_warning
def test_runner_up_replaces_subset_with_unfair_refit():
    X, y, sensitive, folds = make_cancelling_folds_dataset()
    X["weak"] = y ^ (np.arange(len(y)) % 4 == 0)
    parameters = {"estimator": LogisticRegression(), "cv": folds, "n_features_to_select": 1}
    limited = fit_selector(X, y, sensitive, max_unfairness=0.05, **parameters)
    assert get_selected_features(limited) == ("weak",)
    assert limited.tried_.refit_unfairness.max() == pytest.approx(0.25)
    weighted = fit_selector(X, y, sensitive, **parameters)
    assert get_selected_features(weighted) == ("weak",)


@fail_on_fairfs_warning
def test_refit_unfairness_is_reported_with_weight():
    """Category 1 occurs in one group only, and exactly half of its labels are positive."""
    rng = np.random.default_rng(0)
    indices = np.arange(2_000)
    sensitive = indices % 2
    is_borderline = (sensitive == 1) & (indices % 10 < 4)
    category = np.where(is_borderline, 1, 2 * rng.integers(0, 2, len(indices)))
    y = (rng.random(len(indices)) < np.array([0.1, 0.5, 0.9])[category]).astype(int)
    y[is_borderline] = rng.permutation(is_borderline.sum()) % 2
    X = pd.DataFrame({"category": category})
    # Each fold has only one label in category 1, so the trees of the two folds disagree there.
    folds = make_two_folds(np.where(is_borderline, y, indices // 2 % 2))
    tree = DecisionTreeClassifier(max_depth=2)
    selector = fit_selector(
        X, y, sensitive, tree, cv=folds, scoring="accuracy", direction="exhaustive"
    )
    in_sample_unfairness = unfairness(y, selector.predict(X), sensitive_features=sensitive)
    assert selector.tried_["unfairness"].item() < 0.05
    assert in_sample_unfairness > 0.15
    assert selector.tried_["refit_unfairness"].item() == pytest.approx(
        in_sample_unfairness, abs=0.05
    )


@ignore_unconfirmed_warning
def test_overfitted_model_estimate_is_bias_corrected():
    """In-sample, a deep tree has the disparity of the true labels and equal group accuracies."""
    X, y, sensitive = make_proxy_dataset(n=4000)
    parameters = {"estimator": DecisionTreeClassifier(), "max_unfairness": 0.05}
    assert unfairness(y, y, sensitive_features=sensitive) > 0.5
    assert fit_selector(X[["fair"]], y, sensitive, **parameters).support_.all()

    X_unequal = pd.DataFrame({"feature": np.where(sensitive, y + X.fair / 100, X.noise0)})
    with pytest.raises(LimitNotMetError):
        fit_selector(
            X_unequal, y, sensitive, unfairness_metric="overall_accuracy_equality", **parameters
        )


def test_constant_refit_is_detected_despite_informative_folds():
    """Category 1 has all positives. They are its majority in fold 0, but not in the full data."""
    counts = {(fold, 0, group, 0): 500 for fold in (0, 1) for group in (0, 1)}
    for group in (0, 1):
        counts |= {
            (0, 1, group, 1): 30,
            (0, 1, group, 0): 25,
            (1, 1, group, 1): 30,
            (1, 1, group, 0): 40,
        }
    X, y, sensitive, folds = make_dataset_from_counts(counts)
    with pytest.warns(ConstantModelWarning, match="constant"):
        selector = fit_selector(X, y, sensitive, DecisionTreeClassifier(), cv=folds)
    assert selector.path_.score[0] > 0.7
    assert not selector.estimator_.predict(X).any()
    with pytest.raises(LimitNotMetError, match="nearly constant"):
        fit_selector(X, y, sensitive, DecisionTreeClassifier(), cv=folds, max_unfairness=0.5)


def test_refit_that_is_constant_in_sample_stays_flagged_after_correction():
    indices = np.arange(40)
    y = indices % 2
    _, samples = validate_training_data(np.zeros((40, 1)), y, sensitive_features=indices // 20)
    metrics = make_metric_evaluator(samples, {"parity": "statistical_parity"}, protocol="pooled")
    folds = [Fold(train, test) for train, test in KFold(4).split(y)]
    fold_predictions = [y * np.isin(indices, fold.test) for fold in folds]

    def is_constant(refit_predictions):
        predictions = np.array([refit_predictions, *fold_predictions])
        evaluator = RefitEvaluator(metrics, indices, folds, lambda key: Predictions(predictions))
        trial = Trial(subset=1, score=1, unfairness=0, objective=1, step=0, is_constant=False)
        return evaluator.with_refit_unfairness(trial, "parity").is_constant

    assert is_constant(np.zeros(40, int))
    assert not is_constant(y)


def compute_margin(X, y, sensitive, *, metric="statistical_parity", confidence=0.95, **fit_params):
    """Return the upper bound minus the estimate, for the model on the first feature."""
    selector = fit_selector(
        X[:, :1],
        y,
        sensitive,
        fit_params=fit_params,
        unfairness_metric=metric,
        max_unfairness=1,
        confidence=confidence,
        pos_label=1,
    )
    (step,) = selector.path_.itertuples()
    return step.unfairness_bound - max(step.unfairness, step.refit_unfairness)


def make_unfair_dataset():
    X, y, sensitive = make_fair_dataset(4_000)
    X[:, 0] += 0.5 * (sensitive == "F")
    return X, y, sensitive


@fail_on_fairfs_warning
@pytest.mark.parametrize("confidence", [0.8, 0.95])
def test_margin_matches_normal_approximation(confidence):
    standard_error = np.sqrt(2 * 0.24 / 2_000)  # both selection rates are about 0.4 or 0.6
    margin = compute_margin(*make_unfair_dataset(), confidence=confidence)
    assert margin == pytest.approx(norm.ppf(confidence) * standard_error, rel=0.15)


@fail_on_fairfs_warning
def test_repeated_entities_do_not_reduce_margin():
    dataset = make_unfair_dataset()
    expected = compute_margin(*dataset)
    entity_ids = np.arange(4_000).repeat(4)
    repeated = [array[entity_ids] for array in dataset]
    assert compute_margin(*repeated, groups=entity_ids) == pytest.approx(expected, rel=0.15)
    assert compute_margin(*repeated) == pytest.approx(expected / 2, rel=0.15)


@fail_on_fairfs_warning
def test_margin_uses_effective_sample_size():
    dataset = make_unfair_dataset()
    expected = compute_margin(*dataset)
    uniform_weight = np.full(4_000, 1e-3)
    margin = compute_margin(*dataset, sample_weight=uniform_weight)
    assert margin == pytest.approx(expected, rel=0.1)
    concentrated_weight = np.where(np.arange(4_000) % 4 == 0, 1, 1e-3)
    margin = compute_margin(*dataset, sample_weight=concentrated_weight)
    assert margin == pytest.approx(2 * expected, rel=0.2)


@fail_on_fairfs_warning
def test_margin_of_custom_metric_matches_built_in_metric():
    def compute_signed_parity(y_true, y_pred, *, sensitive_features):
        is_first_group = sensitive_features == "F"
        return y_pred[is_first_group].mean() - y_pred[~is_first_group].mean()

    dataset = make_unfair_dataset()
    margin = compute_margin(*dataset, metric=compute_signed_parity)
    assert margin == pytest.approx(compute_margin(*dataset), rel=0.25)


@fail_on_fairfs_warning
@pytest.mark.parametrize("metric", METRICS)
def test_margin_of_every_metric_decreases_with_sample_size(metric):
    margins = {}
    for n_samples in (1_000, 16_000):
        X, y, _ = make_fair_dataset(n_samples)
        sensitive = np.column_stack([np.arange(n_samples) % 3, np.arange(n_samples) % 2])
        margins[n_samples] = compute_margin(X, y, sensitive, metric=metric)
    assert 0 < margins[16_000] < margins[1_000] / 2
