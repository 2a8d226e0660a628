"""The parameters `threshold` and `selection_rate`, compared with scikit-learn and fairlearn."""

import pickle

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import demographic_parity_difference, demographic_parity_ratio
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import balanced_accuracy_score, jaccard_score, roc_auc_score
from sklearn.model_selection import FixedThresholdClassifier, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from fairfs import LimitNotMetError, evaluate_subsets
from fairfs.exceptions import SelectionRateWarning
from tests.helpers import SHUFFLED_CV, fit_selector, get_selected_features, ignore_constant_warning
from tests.samples import UncompiledNB, make_proxy_dataset

pytestmark = ignore_constant_warning


def make_imbalanced_dataset(n=2000):
    """Return `X`, a target whose positive class is rare, and the sensitive feature."""
    rng = np.random.default_rng(0)
    sensitive = rng.integers(0, 2, n)
    X = pd.DataFrame({"fair": rng.normal(size=n), "proxy": rng.normal(size=n) + sensitive})
    return X, (X.fair + 0.7 * X.proxy + rng.logistic(size=n) > 3.5).astype(int), sensitive


@pytest.mark.parametrize(
    "estimator",
    [
        GaussianNB(),
        LogisticRegression(tol=1e-10),
        DecisionTreeClassifier(min_samples_leaf=8, random_state=0),
        UncompiledNB(),
    ],
    ids=repr,
)
@pytest.mark.parametrize(
    "parameters", [{"threshold": 0.3}, {"threshold": "best"}, {"selection_rate": 0.6}, {}], ids=repr
)
@pytest.mark.parametrize("pos_label", ["no", "yes"])
def test_metrics_and_predictions_use_decision_threshold(estimator, parameters, pos_label):
    X, y, sensitive = make_proxy_dataset(n_noise=1)
    y = np.where(y, "yes", "no")
    is_positive = y == pos_label
    pos_index = int(pos_label == "yes")
    selector = fit_selector(
        X,
        y,
        sensitive,
        estimator,
        scoring="roc_auc",
        pos_label=pos_label,
        cv=SHUFFLED_CV,
        **parameters,
    )
    assert selector.compiled_ == (type(estimator) is not UncompiledNB)
    for step in selector.path_.itertuples():
        y_score = cross_val_predict(
            estimator, X[list(step.features)], y, cv=SHUFFLED_CV, method="predict_proba"
        )[:, pos_index]
        y_pred = y_score >= step.threshold
        aucs = [roc_auc_score(is_positive[test], y_score[test]) for _, test in SHUFFLED_CV.split(X)]
        disparity = demographic_parity_difference(is_positive, y_pred, sensitive_features=sensitive)
        assert (step.score, step.unfairness) == pytest.approx((np.mean(aucs), disparity))
        if "threshold" not in parameters:
            expected_rate = parameters.get("selection_rate", is_positive.mean())
            assert y_pred.mean() == pytest.approx(expected_rate, abs=0.05)

    X_selected = X.loc[:, selector.support_]
    probabilities = clone(estimator).fit(X_selected, y).predict_proba(X_selected)
    restored = pickle.loads(pickle.dumps(selector))
    y_pred = restored.predict(X)
    np.testing.assert_allclose(restored.predict_proba(X), probabilities)
    assert ((y_pred == pos_label) == (probabilities[:, pos_index] >= restored.threshold_)).all()
    assert (restored.estimator_.predict(restored.transform(X)) == y_pred).all()


@pytest.mark.parametrize("scoring", ["roc_auc", "average_precision", "neg_log_loss"])
def test_threshold_independent_scoring_selects_base_rate(scoring):
    """Otherwise a model could appear fair by rarely predicting the positive class."""
    X, y, sensitive = make_imbalanced_dataset()
    assert LogisticRegression().fit(X, y).predict(X).mean() < y.mean() / 3
    selector = fit_selector(
        X, y, sensitive, LogisticRegression(), scoring=scoring, unfairness_weight=2, cv=SHUFFLED_CV
    )
    assert selector.predict(X).mean() == pytest.approx(y.mean(), abs=0.01)
    assert get_selected_features(selector) == ("fair",)


def test_fixed_threshold_classifier_keeps_its_threshold():
    X, y, sensitive = make_imbalanced_dataset()
    X = X[["fair"]]
    estimator = FixedThresholdClassifier(LogisticRegression(), threshold=0.05)
    selector = fit_selector(X, y, sensitive, estimator, scoring="roc_auc", cv=SHUFFLED_CV)
    assert selector.threshold_ is None
    assert (selector.predict(X) == estimator.fit(X, y).predict(X)).all()


@pytest.mark.parametrize("weight", [0, 1])
def test_best_threshold_is_close_to_grid_search_optimum(weight):
    X, y, sensitive = make_imbalanced_dataset()
    parameters = {"sensitive_features": sensitive, "cv": SHUFFLED_CV, "unfairness_weight": weight}

    def compute_objective(threshold):
        results = evaluate_subsets(GaussianNB(), X, y, [[0, 1]], threshold=threshold, **parameters)
        return (results.score - weight * results.unfairness).where(~results.constant, 0).item()

    grid_optimum = max(map(compute_objective, np.linspace(0.01, 0.6, 60)))
    assert compute_objective("best") > grid_optimum - 0.01


def test_returned_counts_use_best_threshold():
    X, y, sensitive = make_imbalanced_dataset()
    parameters = {"sensitive_features": sensitive, "threshold": "best", "return_counts": True}
    for result in evaluate_subsets(GaussianNB(), X, y, [[0], [0, 1]], **parameters).itertuples():
        confusion = result.counts.sum(axis=0)
        assert result.score == pytest.approx(np.mean(confusion.diagonal() / confusion.sum(axis=1)))


def test_label_scorer_receives_thresholded_predictions():
    X, y, sensitive = make_proxy_dataset(n_noise=0)
    selector = fit_selector(X, y, sensitive, scoring="jaccard", threshold=0.2, cv=SHUFFLED_CV)
    y_score = cross_val_predict(GaussianNB(), X, y, cv=SHUFFLED_CV, method="predict_proba")[:, 1]
    scores = [jaccard_score(y[test], y_score[test] >= 0.2) for _, test in SHUFFLED_CV.split(X)]
    assert selector.compiled_
    assert selector.path_.score.iloc[-1] == pytest.approx(np.mean(scores))


def test_selection_rate_uses_decision_function_without_predict_proba():
    X, y, sensitive = make_proxy_dataset(n=1000)
    selector = fit_selector(
        X, y, sensitive, RidgeClassifier(), selection_rate=0.25, pos_label=0, cv=SHUFFLED_CV
    )
    assert np.mean(selector.predict(X) == 0) == pytest.approx(0.25, abs=0.02)
    assert balanced_accuracy_score(y, selector.predict(X)) > 0.6
    assert not hasattr(selector, "predict_proba")


def test_feature_with_too_many_ties_for_selection_rate_is_avoided():
    X, y, sensitive = make_proxy_dataset(n=2000, n_noise=0)
    X = pd.DataFrame({"continuous": X.fair + 0.4 * sensitive, "flag": (X.fair > -1).astype(int)})
    parameters = {
        "selection_rate": 0.3,
        "n_features_to_select": 1,
        "unfairness_weight": 3,
        "cv": SHUFFLED_CV,
    }
    for direction in ("forward", "ranked"):
        selector = fit_selector(X, y, sensitive, direction=direction, **parameters)
        assert selector.predict(X).mean() == pytest.approx(0.3, abs=0.02)
    with pytest.raises(LimitNotMetError, match="selection_rate"):
        fit_selector(X[["flag"]], y, sensitive, max_unfairness=0.5, **parameters)
    with pytest.warns(SelectionRateWarning, match="no threshold selects about 30%"):
        fit_selector(X[["flag"]], y, sensitive, **parameters)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"threshold": 0.4, "selection_rate": 0.5}, "only one"),
        ({"threshold": 50}, "between 0 and 1"),
        ({"threshold": "auto"}, '"best" or a probability'),
        ({"selection_rate": 60}, "such as 0.6"),
        ({"selection_rate": 0.5, "y": np.arange(240) % 3}, "two classes"),
        ({"selection_rate": 0.5, "y": np.resize(["a", "b"], 240)}, "pos_label"),
        ({"threshold": 0.5, "estimator": RidgeClassifier()}, "has no predict_proba"),
        ({"threshold": 0.5, "scoring": lambda estimator, X, y: 0}, "make_scorer"),
        ({"scoring": "roc_auc", "cv": 240}, "both classes"),
        (
            {"unfairness_metric": "disparate_impact", "max_unfairness": 0.8, "pos_label": 1},
            "max_unfairness=0.2",
        ),
        (
            {"unfairness_metric": demographic_parity_ratio, "max_unfairness": 0.8, "pos_label": 1},
            "four-fifths",
        ),
    ],
)
def test_invalid_parameters_are_rejected(overrides, message):
    X, y, sensitive = make_proxy_dataset()
    with pytest.raises(ValueError, match=message):
        fit_selector(**{"X": X, "y": y, "sensitive": sensitive, "cv": SHUFFLED_CV} | overrides)
