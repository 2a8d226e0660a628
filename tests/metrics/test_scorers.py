"""The parameter `scoring`, compared with scikit-learn's scorers."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import (
    brier_score_loss,
    cohen_kappa_score,
    f1_score,
    get_scorer,
    make_scorer,
    mean_squared_error,
    recall_score,
)
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB

from fairfs.metrics.scorers import ScorerArguments, get_scorer_arguments
from tests.helpers import SHUFFLED_CV, fit_selector, ignore_constant_warning
from tests.samples import make_fair_dataset, make_proxy_dataset

pytestmark = ignore_constant_warning


def test_get_scorer_arguments_inverts_make_scorer():
    """If this test fails, scikit-learn has changed the private fields of its scorers."""
    scorer = make_scorer(
        brier_score_loss, greater_is_better=False, response_method="predict_proba", pos_label="yes"
    )
    assert get_scorer_arguments(scorer) == ScorerArguments(
        brier_score_loss, kwargs={"pos_label": "yes"}, sign=-1, response_method="predict_proba"
    )
    assert get_scorer_arguments(make_scorer(f1_score)) == ScorerArguments(
        f1_score, kwargs={}, sign=1, response_method="predict"
    )
    assert get_scorer_arguments("f1") is None
    assert get_scorer_arguments(lambda estimator, X, y: 0) is None


@pytest.mark.parametrize(
    ("scoring", "is_compiled"),
    [
        ("roc_auc", True),
        ("jaccard", True),
        ("neg_log_loss", False),
        ("f1", True),
        ("matthews_corrcoef", True),
        (make_scorer(cohen_kappa_score), True),
    ],
)
def test_score_matches_cross_val_score(scoring, is_compiled):
    X, y, sensitive = make_proxy_dataset()
    selector = fit_selector(X, y, sensitive, scoring=scoring, cv=SHUFFLED_CV, protocol="paper")
    expected = cross_val_score(GaussianNB(), X, y, scoring=scoring, cv=SHUFFLED_CV).mean()
    assert selector.compiled_ == is_compiled
    assert selector.path_.score.iloc[-1] == pytest.approx(expected)


@pytest.mark.parametrize("scoring", ["neg_log_loss", "roc_auc", "jaccard"])
def test_scorer_receives_sample_weight(scoring):
    X, y, sensitive = make_proxy_dataset(n_noise=0)
    weight = np.random.default_rng(0).lognormal(size=len(y))
    scorer = get_scorer(scoring)
    fold_scores = []
    for train, test in SHUFFLED_CV.split(X):
        model = GaussianNB().fit(X.iloc[train], y[train], weight[train])
        fold_scores.append(scorer(model, X.iloc[test], y[test], sample_weight=weight[test]))
    selector = fit_selector(
        X, y, sensitive, fit_params={"sample_weight": weight}, scoring=scoring, cv=SHUFFLED_CV
    )
    assert selector.path_.score.iloc[-1] == pytest.approx(np.mean(fold_scores))


@pytest.mark.parametrize("scoring", ["f1", "average_precision"])
def test_named_scorer_uses_pos_label(scoring):
    X, y, sensitive = make_proxy_dataset(n_noise=0)
    y_strings = np.where(y, "approved", "denied")
    parameters = {"scoring": scoring, "cv": SHUFFLED_CV}
    actual = fit_selector(X, y_strings, sensitive, pos_label="approved", **parameters)
    expected = fit_selector(X, y, sensitive, **parameters)
    pd.testing.assert_frame_equal(actual.path_, expected.path_)


@pytest.mark.parametrize(
    ("name", "scorer"),
    [
        *(
            (name, get_scorer(name))
            for name in ("f1", "precision", "f1_macro", "accuracy", "average_precision")
        ),
        ("f1", make_scorer(f1_score)),
        ("f1_weighted", make_scorer(f1_score, average="weighted")),
        ("recall", make_scorer(recall_score, pos_label="granted", zero_division=0)),
    ],
)
def test_scorer_object_is_equivalent_to_its_name(name, scorer):
    X, y, sensitive = make_proxy_dataset(n=90, n_noise=1)
    y = np.where(y, "granted", "rejected")
    actual = fit_selector(X, y, sensitive, scoring=scorer, pos_label="granted")
    expected = fit_selector(X, y, sensitive, scoring=name, pos_label="granted")
    pd.testing.assert_frame_equal(actual.path_, expected.path_)


def test_scorer_keeps_pos_label_that_differs_from_default():
    dataset = make_proxy_dataset(n=90, n_noise=1)
    scorer = make_scorer(recall_score, pos_label=0)
    actual = fit_selector(*dataset, scoring=scorer, protocol="paper")
    expected = fit_selector(*dataset, scoring="recall", pos_label=0, protocol="paper")
    pd.testing.assert_frame_equal(actual.path_, expected.path_)


@pytest.mark.parametrize("scoring", ["r2", make_scorer(mean_squared_error)])
def test_regression_scorer_is_rejected(scoring):
    with pytest.raises(ValueError, match="regression metric"):
        fit_selector(*make_fair_dataset(200), scoring=scoring)
