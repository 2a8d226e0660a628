"""Compare shrinkage with forward selection and fairlearn, on datasets not used to tune it."""

from itertools import product

import numpy as np
import pandas as pd
from scipy.stats import gmean
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.measurement import get_peak_gigabytes, run_in_subprocess, time_call
from benchmarks.workloads import make_synthetic, read_uci_csv
from fairfs import FairFeatureSelector, FairShrinkageClassifier, unfairness
from fairfs.rivals import REDUCTION, Rival

METRICS = ("statistical_parity", "equalized_odds")
SPLITS_BY_TRAIN_SIZE = {1000: 4, 10_000: 2}
MAX_TEST_ROWS = 15_000


def _iter_datasets():
    """Yield a name, the features without the sensitive column, the labels and the groups."""
    X, outcome, _ = read_uci_csv("oulad")
    passed = outcome.isin(["Pass", "Distinction"])
    for column in ("gender", "disability"):
        yield f"OULAD by {column}", X.drop(columns=column), passed, X[column]
    yield "OULAD by age", X.drop(columns="age_band"), passed, X["age_band"] == "0-35"
    X, outcome, gender = read_uci_csv("dropout")
    graduated = outcome == "Graduate"
    yield "Dropout by gender", X.drop(columns="Gender"), graduated, gender
    is_older = X["Age at enrollment"] > 21
    yield "Dropout by age", X.drop(columns="Age at enrollment"), graduated, is_older
    synthetic = make_synthetic(25_000, 15, n_discrete=5)
    yield "Synthetic", pd.DataFrame(synthetic.X), synthetic.y, synthetic.group


def _make_methods(metric):
    baseline = make_pipeline(StandardScaler(), LogisticRegression(class_weight="balanced"))
    return {
        "selection": FairFeatureSelector(baseline, unfairness_metric=metric, progress=False),
        "signs kept": FairShrinkageClassifier(metric),
        "signs free": FairShrinkageClassifier(metric, keep_signs=False),
        "fairlearn": Rival(REDUCTION, unfairness_metric=metric),
    }


def _evaluate_methods(X, y, group, metric, n_train, seed):
    rows = np.random.default_rng(seed).permutation(len(y))
    train = rows[:n_train]
    test = rows[n_train : n_train + MAX_TEST_ROWS]
    objectives = {}
    seconds = {}
    for method, model in _make_methods(metric).items():
        seconds[method], _ = time_call(model.fit, X.iloc[train], y[train], group[train])
        y_pred = model.predict(X.iloc[test])
        disparity = unfairness(y[test], y_pred, sensitive_features=group[test], metric=metric)
        objectives[method] = balanced_accuracy_score(y[test], y_pred) - disparity
    return objectives | {"time relative to fairlearn": seconds["signs free"] / seconds["fairlearn"]}


def evaluate_shrinkage():
    """Compare the methods by held-out balanced accuracy minus unfairness, and by fit time."""
    cases = product(_iter_datasets(), SPLITS_BY_TRAIN_SIZE.items(), METRICS)
    for (name, X, y, group), (n_train, n_splits), metric in cases:
        if len(y) <= 2 * n_train:
            continue
        case = {"dataset": name, "rows": n_train, "metric": metric}
        y = np.asarray(y, int)
        for seed in range(n_splits):
            yield case | _evaluate_methods(X, y, np.asarray(group), metric, n_train, seed)


def summarize_objectives(results):
    """Return the mean objectives, their paired differences and the relative fit time."""
    results = results.assign(
        kept_minus_selection=results["signs kept"] - results["selection"],
        free_minus_fairlearn=results["signs free"] - results["fairlearn"],
    )
    overall = results.assign(rows=0, metric="All")
    grouped = pd.concat([results, overall]).groupby(["rows", "metric"])
    means = grouped[["selection", "signs kept", "signs free", "fairlearn"]].mean()
    differences = grouped[["kept_minus_selection", "free_minus_fairlearn"]].agg(["mean", "sem"])
    relative_time = grouped["time relative to fairlearn"].agg(gmean)
    return pd.concat([means, differences, relative_time], axis=1).round(3)


def _measure_fit(n_rows):
    X, y, group, _ = make_synthetic(n_rows, 22, n_discrete=11)
    FairShrinkageClassifier().fit(X[:200], y[:200], group[:200])  # Exclude the compilation time.
    seconds, _ = time_call(FairShrinkageClassifier().fit, X, y, group)
    return {"dataset": f"{n_rows:,} × 22", "seconds": seconds, "peak GB": get_peak_gigabytes()}


def measure_shrinkage_sizes():
    """Measure the time and the peak memory of one fit on long datasets."""
    for n_rows in (50_000, 500_000):
        yield run_in_subprocess(_measure_fit, n_rows)
