"""The selected subsets, compared with scikit-learn, mlxtend and brute force."""

from functools import partial
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mlxtend.feature_selection import SequentialFeatureSelector as MlxtendSelector
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from tests.helpers import (
    COMPILED_CLASSIFIERS,
    SHUFFLED_CV,
    fit_selector,
    get_selected_features,
    ignore_constant_warning,
)
from tests.samples import UncompiledNB, make_proxy_dataset

pytestmark = ignore_constant_warning

# The reference libraries average over the folds, as the paper's protocol does.
fit_paper_selector = partial(fit_selector, protocol="paper", cv=SHUFFLED_CV)


def make_objective_scorer(X, sensitive, *, weight):
    """Return a scorer of balanced accuracy minus `weight` times the statistical parity difference.

    A scorer receives no sample indices, so it looks up each sample's group by a feature value.
    """
    group_by_value = {
        value: group for row, group in zip(X.to_numpy(), sensitive, strict=True) for value in row
    }

    def compute_objective(model, X_test, y_test):
        y_pred = model.predict(X_test)
        groups = np.array([group_by_value[value] for value in X_test[:, 0]])
        score = np.mean([np.mean(y_pred[y_test == label] == label) for label in (0, 1)])
        disparity = abs(y_pred[groups == 0].mean() - y_pred[groups == 1].mean())
        # Rounding makes the reference resolve ties by the lowest column index, as fairfs does.
        return round(score - weight * disparity, 11)

    return compute_objective


@settings(max_examples=12, derandomize=True, deadline=None)
@given(
    seed=st.integers(0, 999),
    estimator=st.sampled_from(COMPILED_CLASSIFIERS),
    weight=st.sampled_from([0, 0.5, 2]),
    direction=st.sampled_from(["forward", "backward"]),
)
def test_steps_match_sklearn(seed, estimator, weight, direction):
    X, y, sensitive = make_proxy_dataset(seed, n=150, n_noise=2)
    path = fit_paper_selector(
        X, y, sensitive, estimator, unfairness_weight=weight, direction=direction
    ).path_
    for features in path.features[path.features.map(len) < 4]:
        reference = SequentialFeatureSelector(
            estimator,
            n_features_to_select=len(features),
            direction=direction,
            scoring=make_objective_scorer(X, sensitive, weight=weight),
            cv=SHUFFLED_CV,
        ).fit(X.to_numpy(), y)
        assert features == tuple(X.columns[reference.get_support()])


@pytest.mark.parametrize(("direction", "tol"), [("forward", 0.01), ("backward", -0.02)])
def test_early_stopping_matches_sklearn(direction, tol):
    X, y, sensitive = make_proxy_dataset(n_noise=5)
    reference = SequentialFeatureSelector(
        GaussianNB(),
        tol=tol,
        direction=direction,
        scoring=make_objective_scorer(X, sensitive, weight=0),
        cv=SHUFFLED_CV,
    ).fit(X.to_numpy(), y)
    selector = fit_paper_selector(
        X, y, sensitive, unfairness_weight=0, tol=tol, direction=direction
    )
    assert selector.get_support().tolist() == reference.get_support().tolist()
    assert len(selector.path_) < 7


@pytest.mark.parametrize("direction", ["forward", "backward"])
def test_floating_search_matches_mlxtend(direction):
    path_lengths = []
    for seed in range(4):
        X, y, sensitive = make_proxy_dataset(seed, n=60, n_noise=5)
        path = fit_paper_selector(X, y, sensitive, floating=True, direction=direction).path_
        reference = MlxtendSelector(
            GaussianNB(),
            k_features="best",
            forward=direction == "forward",
            floating=True,
            scoring=make_objective_scorer(X, sensitive, weight=1),
            cv=SHUFFLED_CV,
        ).fit(X.to_numpy(), y)
        expected = {size: subset["avg_score"] for size, subset in reference.subsets_.items()}
        best_objective_by_size = path.groupby(path.features.map(len)).objective.max()
        assert best_objective_by_size.to_dict() == pytest.approx(expected)
        path_lengths.append(len(path))
    assert max(path_lengths) > 7  # some search took a floating step


def test_exhaustive_search_and_frontier_match_brute_force():
    X, y, sensitive = make_proxy_dataset(n_noise=2)

    def evaluate_subset(features):
        parameters = {"direction": "backward", "n_features_to_select": len(features)}
        selector = fit_paper_selector(X[list(features)], y, sensitive, UncompiledNB(), **parameters)
        return selector.path_.iloc[0]

    trials = [evaluate_subset(names) for size in range(1, 5) for names in combinations(X, size)]

    def is_dominated(trial):
        return any(
            (other.score >= trial.score and other.unfairness < trial.unfairness)
            or (other.score > trial.score and other.unfairness <= trial.unfairness)
            for other in trials
        )

    selector = fit_paper_selector(X, y, sensitive, direction="exhaustive")
    best = max(trials, key=lambda trial: trial.objective)
    assert get_selected_features(selector) == best.features
    pareto_front = {trial.features for trial in trials if not is_dominated(trial)}
    assert set(selector.frontier_.features) == pareto_front

    selector = fit_paper_selector(X, y, sensitive, direction="exhaustive", max_unfairness=0.2)
    within_limit = [trial for trial in trials if trial.unfairness <= 0.2]
    best = max(within_limit, key=lambda trial: trial.score)
    assert get_selected_features(selector) == best.features


@pytest.mark.parametrize(("weight", "expected"), [(0, {"fair", "proxy"}), (1, {"fair"})])
def test_unfairness_weight_drops_proxy(weight, expected):
    selector = fit_paper_selector(*make_proxy_dataset(n=1000), unfairness_weight=weight)
    assert set(get_selected_features(selector)) & {"fair", "proxy"} == expected


@pytest.mark.parametrize("objective", [{"unfairness_weight": 1}, {"max_unfairness": 0.1}], ids=repr)
def test_ranked_search_drops_proxy(objective):
    dataset = make_proxy_dataset(n=1000, n_noise=10)
    selector = fit_selector(*dataset, direction="ranked", cv=SHUFFLED_CV, **objective)
    assert set(get_selected_features(selector)) & {"fair", "proxy"} == {"fair"}
    assert set(selector.path_.added.map(len)) == {1}


def test_ties_resolve_to_lowest_column_index_and_smallest_subset():
    X, y, sensitive = make_proxy_dataset()
    X_duplicated = np.c_[np.zeros(len(y)), X.fair, X.fair]
    stump = DecisionTreeClassifier(max_depth=1)
    selector = fit_paper_selector(X_duplicated, y, sensitive, stump, unfairness_weight=0)
    assert selector.path_.added.tolist() == [("x1",), ("x0",), ("x2",)]
    assert selector.get_support().tolist() == [False, True, False]
