"""Every entry point rejects invalid input with a specific error, before it fits a model."""

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import accuracy_score_group_min
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score
from sklearn.model_selection import KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler

from fairfs import FairFeatureSelector, sweep, unfairness
from fairfs._backends.numba_backend import NumbaBackend
from tests.samples import UncompiledNB, make_proxy_dataset

X, y, sensitive = make_proxy_dataset(n=80)
FIT_PARAMETER_NAMES = ("X", "y", "sensitive_features", "groups", "sample_weight")
VALID_ARGUMENTS = {
    "X": X,
    "y": y,
    "sensitive_features": sensitive,
    "estimator": GaussianNB(),
    "metric": "statistical_parity",
    "weight": 1,
}

# Each case has the arguments that override VALID_ARGUMENTS, and a pattern of the error message.
# The first list applies to `unfairness`, the selector and the sweep; the second to the last two.
INVALID_METRIC_ARGUMENTS = [
    ({"y": y[:-1]}, "same length"),
    ({"sensitive_features": sensitive[:-1]}, "same length"),
    ({"sample_weight": np.ones(3)}, "same length"),
    ({"sensitive_features": "proxy"}, "a value for each row"),
    ({"sensitive_features": None}, "sensitive_features is required"),
    ({"sensitive_features": np.zeros(80)}, "only one group"),
    ({"sensitive_features": np.c_[sensitive, np.zeros(80)]}, "only one group"),
    ({"sensitive_features": np.where(np.arange(80) < 3, np.nan, sensitive)}, "3 missing"),
    ({"sensitive_features": [np.nan] + ["a", "b"] * 39 + [None]}, "2 missing"),
    (
        {"sensitive_features": pd.Series([None] + ["a", "b"] * 39 + ["a"], dtype="category")},
        "1 missing",
    ),
    ({"sensitive_features": np.arange(80) % 40 + 18}, "Bin it"),
    ({"sensitive_features": [f"p{index}" for index in range(80)]}, "identifies rows"),
    ({"y": pd.Series(y), "sensitive_features": pd.Series(sensitive)[::-1]}, "different indexes"),
    ({"y": np.where(np.arange(80) < 2, np.nan, y)}, "2 missing"),
    ({"sample_weight": y - 0.5}, "negative"),
    ({"sample_weight": np.full(80, np.nan)}, "NaN"),
    ({"sample_weight": np.zeros(80)}, "zero for every row"),
    ({"sample_weight": sensitive}, "one group"),
    ({"metric": "parity"}, "'parity'.*statistical_parity"),
    (
        {"metric": "conditional_procedure", "y": y * sensitive},
        "fewer than two groups have positive",
    ),
    ({"metric": "conditional_procedure", "y": np.where(y, "yes", "no")}, "pos_label"),
    ({"metric": accuracy_score_group_min}, "not a disparity"),
    ({"pos_label": "yes"}, "not one of the labels"),
    ({"protocol": "Paper"}, "pooled, paper"),
    ({"combine": "sum"}, "average, intersect"),
]
INVALID_SEARCH_ARGUMENTS = [
    ({"X": X[:0], "y": y[:0], "sensitive_features": sensitive[:0]}, "empty"),
    ({"X": X[[]]}, "empty"),
    ({"X": X[::-1], "y": pd.Series(y)}, "different indexes"),
    ({"X": X.assign(fair=np.inf)}, "infinite.*fair"),
    ({"X": X.assign(fair=-1e300, category="a")}, "too large.*fair"),
    ({"X": X.set_axis(list("abcda"), axis=1)}, "repeated column names"),
    ({"X": np.broadcast_to(0.0, (80, 20_000))}, "limits"),
    ({"X": X.set_axis([1, 2, 3, 4, 5], axis=1), "fixed_features": [1]}, "taken for positions"),
    ({"X": X.set_axis([*"abcd", 1], axis=1)}, "taken for positions"),
    ({"y": np.ones(80)}, "one class"),
    ({"y": np.arange(80) == 0}, "only one class"),
    ({"sample_weight": y}, "zero for all"),
    ({"weight": -1}, "at least 0"),
    ({"weight": np.nan}, "finite"),
    ({"max_unfairness": -0.1}, "at least 0"),
    ({"cv": 81}, "more than the .* rows"),
    ({"cv": 81, "protocol": "paper"}, "more than the .* rows"),
    ({"cv": 1}, "2 or more"),
    ({"cv": [(np.arange(40), np.arange(40, 81))]}, "row positions|outer_cv"),
    ({"cv": KFold(4), "groups": np.arange(80) % 9}, "both sides"),
    ({"groups": np.arange(80) % 3}, "more than the 3 groups"),
    ({"scoring": "auc"}, "roc_auc"),
    ({"scoring": accuracy_score}, "make_scorer"),
    ({"scoring": "f1", "y": np.arange(80) % 3}, "f1_macro"),
    ({"direction": "up"}, "forward"),
    ({"direction": "exhaustive", "X": np.zeros((80, 30))}, "limit"),
    ({"n_features_to_select": 6}, "from 1 to 5"),
    ({"n_features_to_select": 1, "fixed_features": [0, 1]}, "from 2 to 5"),
    ({"fixed_features": ["prxy"]}, "Did you mean 'proxy'"),
    ({"feature_groups": [[0, 1], [1, 2]]}, "more than one group"),
    ({"tol": -1}, "tol"),
    ({"n_jobs": 0}, "n_jobs"),
    ({"y": X.fair}, "continuous"),
    ({"estimator": StandardScaler()}, "classifier or regressor"),
    ({"estimator": LogisticRegression(C=-1)}, "'C' parameter"),
    (
        {"estimator": KNeighborsClassifier(), "sample_weight": np.ones(80)},
        "cannot be fitted with weights",
    ),
]


def fit_selector(estimator, metric, weight, **arguments):
    """Like `run_sweep`, this takes the keys of VALID_ARGUMENTS."""
    fit_params = {name: arguments.pop(name) for name in FIT_PARAMETER_NAMES if name in arguments}
    selector = FairFeatureSelector(
        estimator, unfairness_metric=metric, unfairness_weight=weight, **arguments
    )
    return selector.fit(**fit_params)


def run_sweep(estimator, metric, weight, **arguments):
    return sweep(
        estimators=[estimator],
        unfairness_metrics=[metric],
        unfairness_weights=[weight],
        **{"n_jobs": 1, "repeats": 1} | arguments,
    )


def get_case_id(value):
    return value if isinstance(value, str) else ""


@pytest.mark.filterwarnings("ignore:The groups parameter is ignored by KFold")
@pytest.mark.parametrize("entry_point", [fit_selector, run_sweep])
@pytest.mark.parametrize(
    ("overrides", "message"), INVALID_METRIC_ARGUMENTS + INVALID_SEARCH_ARGUMENTS, ids=get_case_id
)
def test_search_rejects_invalid_arguments(entry_point, overrides, message, monkeypatch):
    monkeypatch.setattr(
        NumbaBackend, "__init__", lambda *_, **__: pytest.fail("A backend was created.")
    )
    with pytest.raises(ValueError, match=message):
        entry_point(**VALID_ARGUMENTS | overrides)


@pytest.mark.parametrize(("overrides", "message"), INVALID_METRIC_ARGUMENTS, ids=get_case_id)
def test_unfairness_rejects_invalid_arguments(overrides, message):
    arguments = {"y": y, "sensitive_features": sensitive} | overrides
    labels = arguments.pop("y")
    with pytest.raises(ValueError, match=message):
        unfairness(labels, labels, **arguments)


def test_classification_metric_rejects_continuous_labels():
    with pytest.raises(ValueError, match="continuous"):
        unfairness(X.fair, X.fair, sensitive_features=sensitive, metric="equalized_odds")


class SingleFeatureNB(UncompiledNB):
    """Fails to fit on more than one column."""

    def fit(self, X, y):
        return super().fit(X if X.shape[1] < 2 else None, y)


@pytest.mark.parametrize("entry_point", [fit_selector, run_sweep])
@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (
            {"estimator": SingleFeatureNB()},
            r"SingleFeatureNB failed on the columns \['\w+', '\w+'\]",
        ),
        ({"scoring": lambda *_: np.nan}, r"score is NaN for the columns \['noise0'\]"),
        ({"metric": lambda *_, **__: np.nan}, r"NaN for the columns \['noise0'\]"),
    ],
)
def test_failed_evaluation_raises_with_column_names(entry_point, overrides, message):
    with pytest.raises(ValueError, match=message):
        entry_point(**VALID_ARGUMENTS | overrides)


class UnknownLabelNB(UncompiledNB):
    """Predicts labels that are not in y."""

    def predict(self, X):
        return super().predict(X) + 0.5


def test_unknown_predicted_labels_are_rejected():
    with pytest.raises(ValueError, match="labels that are not in y"):
        fit_selector(**VALID_ARGUMENTS | {"estimator": UnknownLabelNB()})


def test_folds_that_test_only_one_group_are_rejected():
    test = np.flatnonzero(sensitive == 1)[:10]
    train = np.setdiff1d(np.arange(len(y)), test)
    with pytest.raises(ValueError, match="Only one group"):
        fit_selector(**VALID_ARGUMENTS, cv=[(train, test)])
