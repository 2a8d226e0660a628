"""The speed-up of fairfs over the faster peer, with one core for each."""

from functools import partial

import numpy as np
import pandas as pd
from fairlearn.metrics import equalized_odds_difference
from mlxtend.feature_selection import ExhaustiveFeatureSelector
from scipy.stats import gmean
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, get_scorer
from sklearn.model_selection import KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from benchmarks.measurement import time_call, time_fastest_call
from benchmarks.peers import PeerSelectors
from benchmarks.workloads import BINARY_LOADERS, Workload, load_uci, make_synthetic, read_uci_csv
from fairfs import FairFeatureSelector, sweep, unfairness
from fairfs._search.strategies import UNFAIRNESS_WEIGHT_GRID
from fairfs.metrics import PAPER_METRICS

MODELS = {
    "Naive Bayes": GaussianNB(),
    "Logistic regression": LogisticRegression(),
    "Decision tree": DecisionTreeClassifier(random_state=0),
}
N_TIMED_STEPS = 6  # The number of steps from which a peer's total time is extrapolated.


def fit_selector(workload, model, **params):
    """Fit a `FairFeatureSelector`, by default with the paper's protocol."""
    selector = FairFeatureSelector(model, **{"protocol": "paper", "progress": False} | params)
    return selector.fit(
        workload.X, workload.y, sensitive_features=workload.group, sample_weight=workload.weight
    )


def list_parents(selector):
    """Return the column indices that were selected before each step of a forward search."""
    subsets = [tuple(int(name[1:]) for name in names) for names in selector.path_.features]
    return [(), *subsets[:-1]]


def sample_steps(n_steps, n_samples=N_TIMED_STEPS):
    """Return `n_samples` evenly spaced indices below `n_steps`."""
    return ((np.arange(n_samples) + 0.5) / n_samples * n_steps).astype(int)


def count_candidates(workload):
    """Return the number of subsets that a complete forward search evaluates."""
    n_columns = workload.X.shape[1]
    return n_columns * (n_columns + 1) // 2


def compute_speedup(fairfs_seconds, candidate_seconds, n_candidates):
    """Return all total times, and the ratio of the faster peer's time to `fairfs_seconds`."""
    peer_seconds = {peer: seconds * n_candidates for peer, seconds in candidate_seconds.items()}
    ratio = min(peer_seconds.values()) / fairfs_seconds
    return {"fairfs": fairfs_seconds, **peer_seconds, "ratio": ratio}


def extrapolate_speedup(seconds, selector, peers, model):
    """Like `compute_speedup`, with the peers timed on three candidates in each of two steps."""
    parents = list_parents(selector)
    timed_parents = [parents[step] for step in sample_steps(len(parents), 2)]
    candidate_seconds = peers.time_candidates(model, timed_parents, max_candidates=3)
    return compute_speedup(seconds, candidate_seconds, count_candidates(peers.workload))


def estimate_peer_seconds(workload, model, n_steps, n_timed_steps=4):
    """Extrapolate the faster peer's time for `n_steps`, from two candidates in a few steps."""
    n_columns = workload.X.shape[1]
    order = np.random.default_rng(0).permutation(n_columns).tolist()
    parents = [order[:step] for step in sample_steps(n_steps, n_timed_steps)]
    candidate_seconds = PeerSelectors(workload).time_candidates(model, parents, max_candidates=2)
    return min(candidate_seconds.values()) * sum(n_columns - step for step in range(n_steps))


def score_on_test_set(selector, test):
    """Return the balanced accuracy minus the statistical parity difference."""
    y_pred = selector.predict(test.X)
    disparity = unfairness(test.y, y_pred, sensitive_features=test.group)
    return balanced_accuracy_score(test.y, y_pred) - disparity


def summarize_speedups(results):
    """Return the geometric means of the ratios for each task and model, and over all models."""
    keys = [key for key in ("task", "model") if key in results]
    grouped = pd.concat([results, results.assign(model="All")]).groupby(keys)
    ratio_columns = results.filter(like="ratio").columns
    return grouped[ratio_columns].agg(lambda ratios: gmean(ratios.dropna())).round(1)


def verify_path(selector, model, peers):
    """Assert that scikit-learn takes the same steps, except for ties. Return its total seconds."""
    total_seconds = 0
    for parent, step in zip(list_parents(selector), selector.path_.itertuples(), strict=True):
        seconds, (column, objective) = time_call(peers.run_sklearn_step, model, parent)
        total_seconds += seconds
        is_equivalent = step.added == (f"x{column}",) or abs(objective - step.objective) < 1e-12
        if not is_equivalent and isinstance(model, LogisticRegression):
            # With its default tol, scikit-learn's solver stops before the optimum.
            precise_model = clone(model).set_params(solver="newton-cholesky", tol=1e-10)
            _, objective = peers.run_sklearn_step(precise_model, parent)
            is_equivalent = abs(objective - step.objective) < 1e-12
        assert is_equivalent, (
            f"After {parent}, {model} adds {step.added} in fairfs but x{column} in scikit-learn."
        )
    return total_seconds


def time_selection(workload, model, *, verify=False, n_timed_steps=N_TIMED_STEPS):
    """Time one forward search. With `verify`, scikit-learn runs every step and must agree."""
    peers = PeerSelectors(workload)
    seconds, selector = time_fastest_call(fit_selector, workload, model)
    parents = list_parents(selector)
    timed_parents = [parents[step] for step in sample_steps(len(parents), n_timed_steps)]
    candidate_seconds = peers.time_candidates(model, timed_parents)
    n_candidates = count_candidates(workload)
    if verify:
        candidate_seconds["scikit-learn"] = verify_path(selector, model, peers) / n_candidates
    return compute_speedup(seconds, candidate_seconds, n_candidates)


def time_sweep(workload, model, n_outer_folds=4):
    """Time one repeat of the sweep over 30 combinations of a metric and a weight.

    The peers are timed on the first outer fold, on one step from each of six combinations.
    """
    outer_folds = list(KFold(4, shuffle=True, random_state=0).split(workload.X))[:n_outer_folds]
    seconds, results = time_fastest_call(
        sweep,
        workload.X,
        workload.y,
        sensitive_features=workload.group,
        estimators=[model],
        outer_cv=outer_folds,
        repeats=1,
        protocol="paper",
        n_jobs=1,
        progress=False,
    )
    train_rows, _ = outer_folds[0]
    train = workload.take_rows(train_rows)
    steps = sample_steps(workload.X.shape[1])
    timed_parents = []
    for step, metric, weight in zip(steps, PAPER_METRICS, (1, 4, 0, 2, 3, 1), strict=True):
        selector = fit_selector(
            train,
            model,
            unfairness_metric=metric,
            unfairness_weight=weight,
            n_features_to_select=int(step) + 1,
        )
        timed_parents.append(list_parents(selector)[-1])
    candidate_seconds = PeerSelectors(train).time_candidates(model, timed_parents)
    return compute_speedup(seconds, candidate_seconds, len(results) * count_candidates(workload))


def time_kernels():
    """Time a selection and a sweep for each binary dataset and each model that has a kernel."""
    for name, load_workload in BINARY_LOADERS.items():
        try:
            workload = load_workload()
        except FileNotFoundError as error:
            print(f"Skipped {name}: {error}")
            continue
        n_rows, n_columns = workload.X.shape
        for model_name, model in MODELS.items():
            case = {"dataset": f"{name}, {n_rows:,} × {n_columns}", "model": model_name}
            yield case | {"task": "selection"} | time_selection(workload, model, verify=True)
            yield case | {"task": "sweep"} | time_sweep(workload, model)


def time_sklearn_backend():
    """Time a selection and a sweep for models that have no kernel."""
    workload = make_synthetic(400, 10, n_discrete=5)
    for model in (
        RandomForestClassifier(10, random_state=0),
        HistGradientBoostingClassifier(max_iter=10),
    ):
        case = {"model": type(model).__name__}
        yield case | {"task": "selection"} | time_selection(workload, model, verify=True)
        speedup = time_sweep(workload, model, n_outer_folds=1)
        yield case | {"task": "sweep, one outer fold"} | speedup


def time_classes_and_weights():
    """Time a selection on multiclass datasets and on datasets with sample weights."""
    bank = load_uci("bank")
    workloads = {
        "Dropout, 3 classes": load_uci("dropout", binary=False),
        "OULAD, 4 classes": load_uci("oulad", binary=False),
        "Bank, reweighed": bank.apply_reweighing(),
        "Bank, integer weights": bank._replace(weight=1.0 + bank.group),
    }
    for name, workload in workloads.items():
        for model_name, model in MODELS.items():
            speedup = time_selection(workload, model, n_timed_steps=3)
            yield {"dataset": name, "model": model_name} | speedup


def time_option(name, workload, model, params, run_peer):
    """Time a selector that has the parameters `params`, and the equivalent search `run_peer`."""
    seconds, _ = time_fastest_call(fit_selector, workload, model, **params)
    peer_seconds, _ = time_call(run_peer)
    ratio = peer_seconds / seconds
    return {"option": name, "fairfs": seconds, "peer": peer_seconds, "ratio": ratio}


def compute_parity_difference(y, y_pred, sensitive_features):
    """Return the statistical parity difference, as an example of a user-defined metric."""
    return np.ptp(np.bincount(sensitive_features, y_pred) / np.bincount(sensitive_features))


def time_options():
    """Time each option with logistic regression on Heart failure. The peer runs a full search."""
    workload = load_uci("heart")
    model = LogisticRegression()
    scaled_model = make_pipeline(StandardScaler(), model)
    peers = PeerSelectors(workload)
    auc_scorer = get_scorer("roc_auc")

    def score_with_auc(model, X, y):
        return auc_scorer(model, X, y) + peers.score_model(model, X, y)

    def score_with_fairlearn(model, X, y):
        y_pred = model.predict(X)
        group = peers.get_test_groups(y)
        return np.mean(y_pred == y) - equalized_odds_difference(y, y_pred, sensitive_features=group)

    pairs = [[j, j + 1] for j in range(0, 12, 2)]
    # Each value contains the parameters of fairfs, and the equivalent parameters of mlxtend.
    equivalent_params = {
        "none": ({}, {}),
        "pooled protocol": ({"protocol": "pooled"}, {}),
        "backward": ({"direction": "backward"}, {"forward": False}),
        "floating": ({"floating": True}, {"floating": True}),
        "n_features_to_select=4": ({"n_features_to_select": 4}, {"k_features": 4}),
        "fixed_features": (
            {"fixed_features": [0, 1]},
            {"fixed_features": (0, 1), "k_features": (2, 12)},
        ),
        "feature_groups": ({"feature_groups": pairs}, {"feature_groups": pairs}),
        "Matthews": ({"scoring": "matthews_corrcoef"}, {}),
        "user-defined metric": ({"unfairness_metric": compute_parity_difference}, {}),
        "roc_auc": ({"scoring": "roc_auc"}, {"scoring": score_with_auc}),
        "fairlearn's function": (
            {"unfairness_metric": equalized_odds_difference},
            {"scoring": score_with_fairlearn},
        ),
    }
    for name, (params, mlxtend_params) in equivalent_params.items():
        run_peer = partial(peers.fit_mlxtend, model, **mlxtend_params)
        yield time_option(name, workload, model, params, run_peer)

    for name, variant in {
        "StandardScaler pipeline": scaled_model,
        "balanced classes": LogisticRegression(class_weight="balanced"),
    }.items():
        yield time_option(name, workload, variant, {}, partial(peers.fit_mlxtend, variant))

    run_peer = partial(peers.fit_sklearn_early_stopping, model, tol=0.001)
    yield time_option("tol", workload, model, {"tol": 0.001}, run_peer)

    def run_limit_searches():
        for _ in UNFAIRNESS_WEIGHT_GRID:
            peers.fit_mlxtend(model)

    params = {"max_unfairness": 0.1}
    yield time_option("max_unfairness", workload, model, params, run_limit_searches)

    narrow = workload._replace(X=workload.X[:, :8])
    exhaustive_selector = ExhaustiveFeatureSelector(
        model, max_features=8, scoring=peers.score_model, cv=peers.folds, print_progress=False
    )
    run_peer = partial(exhaustive_selector.fit, narrow.X, narrow.y)
    yield time_option("exhaustive, 8 columns", narrow, model, {"direction": "exhaustive"}, run_peer)

    yield time_categorical_columns(scaled_model)


def time_categorical_columns(model):
    """Time a selection on string columns. mlxtend receives them as groups of one-hot columns."""
    X, y, group = read_uci_csv("bank")
    one_hot = pd.get_dummies(X, prefix_sep="=")
    source_columns = one_hot.columns.str.split("=").str[0]
    feature_groups = [np.flatnonzero(source_columns == name).tolist() for name in X]
    peers = PeerSelectors(load_uci("bank")._replace(X=one_hot.to_numpy(float)))
    run_peer = partial(peers.fit_mlxtend, model, feature_groups=feature_groups)
    return time_option("string columns (Bank)", Workload(X, y, group), model, {}, run_peer)
