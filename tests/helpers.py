"""Shortcuts and markers for the tests of the selector, the shrinkage classifier and the sweep."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from fairfs import FairFeatureSelector, FairShrinkageClassifier, sweep

SHUFFLED_CV = KFold(3, shuffle=True, random_state=0)
# One classifier for each kernel. With this tol, scikit-learn also reaches the logistic optimum.
COMPILED_CLASSIFIERS = [
    GaussianNB(),
    LogisticRegression(tol=1e-10),
    DecisionTreeClassifier(random_state=0),
]
PARITY_ONLY = {"unfairness_metrics": ["statistical_parity"]}  # parameters of `sweep`

ignore_constant_warning = pytest.mark.filterwarnings(
    "ignore::fairfs.exceptions.ConstantModelWarning"
)
ignore_unconfirmed_warning = pytest.mark.filterwarnings(
    "ignore::fairfs.exceptions.LimitNotConfirmedWarning"
)
fail_on_fairfs_warning = pytest.mark.filterwarnings("error::fairfs.exceptions.FairfsWarning")
parametrize_fair_estimators = pytest.mark.parametrize(
    "estimator",
    [FairFeatureSelector(GaussianNB()), FairShrinkageClassifier()],
    ids=["selector", "shrinkage"],
)


def fit_selector(X, y, sensitive, estimator=None, *, fit_params=None, **parameters):
    """Return a fitted FairFeatureSelector. `estimator` defaults to GaussianNB."""
    selector = FairFeatureSelector(GaussianNB() if estimator is None else estimator, **parameters)
    return selector.fit(X, y, sensitive_features=sensitive, **(fit_params or {}))


def get_selected_features(selector):
    return tuple(selector.get_feature_names_out())


def run_sweep(X, y, sensitive, **parameters):
    """Call `sweep`, by default with one repeat of GaussianNB in this thread."""
    defaults = {"estimators": [GaussianNB()], "repeats": 1, "n_jobs": 1, "progress": False}
    return sweep(X, y, sensitive_features=sensitive, **defaults | parameters)


def convert_to_sweep_parameters(selector_parameters):
    """Rename the selector's `unfairness_weight` to the sweep's `unfairness_weights`."""
    return {
        "unfairness_weights" if name == "unfairness_weight" else name: value
        for name, value in selector_parameters.items()
    }


class AlternatingGroupsMixin:
    """Supplies `sensitive_features`, which scikit-learn's estimator checks do not pass."""

    def fit(self, X, y, sample_weight=None):
        n_samples = X.shape[0] if hasattr(X, "shape") else len(np.asarray(X))
        return super().fit(X, y, np.arange(n_samples) % 2, sample_weight=sample_weight)


def get_expected_failed_checks(estimator):
    """Return the estimator checks that fail for an estimator with `AlternatingGroupsMixin`."""
    reason = "Unlike a weight, repeating a sample changes the groups, folds and sample count."
    return {
        "check_sample_weight_equivalence_on_dense_data": reason,
        "check_sample_weight_equivalence_on_sparse_data": reason,
    }
