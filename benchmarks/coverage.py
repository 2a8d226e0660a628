"""How often the 95% intervals of `compare_methods` contain the true value.

Each comparison is on a different synthetic population. The true value is the result of the folds'
models on 40,000 new rows, each of which is predicted by one of those models.
"""

import itertools
import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import balanced_accuracy_score, r2_score

from benchmarks.limits import sample_population
from fairfs import FairFeatureSelector, compare_methods, unfairness
from fairfs.exceptions import FairfsWarning

N_POPULATIONS = 200
N_TEST_ROWS = 40_000
ROW_COUNTS = (500, 2_000)
SCORE_METRICS = ("abroca", "calibration_difference")
# The metric, the number of groups, and the number of identical rows of each entity.
SCENARIOS = {
    "parity": ("statistical_parity", 2, 1),
    "parity, 3 groups": ("statistical_parity", 3, 1),
    "parity, repeated rows": ("statistical_parity", 2, 4),
    "equalized odds": ("equalized_odds", 2, 1),
    "ABROCA": ("abroca", 2, 1),
    "calibration": ("calibration_difference", 2, 1),
    "regression": ("statistical_parity", 2, 1),
}


def sample_table(scenario, seed, n_rows, rng):
    """Return X, y and the groups. A regression target is the label plus a linear term and noise."""
    X, y, group = sample_population(seed, SCENARIOS[scenario][1], n_rows, rng)
    if scenario == "regression":
        y = y + X[:, :3].sum(axis=1) / 3 + rng.normal(size=n_rows) / 2
    return X, y, group


def compute_true_values(scenario, models, X, y, group):
    """Return the pooled score and unfairness of `models`, each of which predicts a block of X."""
    metric = SCENARIOS[scenario][0]
    blocks = list(zip(models, np.array_split(X, len(models)), strict=True))
    y_pred = np.concatenate([model.predict(block) for model, block in blocks])
    response = y_pred
    if metric in SCORE_METRICS:
        response = np.concatenate([model.predict_proba(block)[:, 1] for model, block in blocks])
    compute_score = r2_score if scenario == "regression" else balanced_accuracy_score
    return {
        "score": compute_score(y, y_pred),
        "unfairness": unfairness(y, response, sensitive_features=group, metric=metric),
    }


def evaluate_comparison(scenario, n_rows, seed):
    """Compare all features with selection, and return whether each interval contains the truth."""
    metric, _, n_repeats = SCENARIOS[scenario]
    rng = np.random.default_rng([seed, n_rows])
    entities = np.repeat(np.arange(n_rows // n_repeats), n_repeats)
    X, y, group = sample_table(scenario, seed, n_rows // n_repeats, rng)
    model = Ridge() if scenario == "regression" else LogisticRegression()
    selector = FairFeatureSelector(model, unfairness_metric=metric, progress=False)
    with warnings.catch_warnings(action="ignore", category=FairfsWarning):
        result = compare_methods(
            {"all": model, "selection": selector},
            X[entities],
            y[entities],
            sensitive_features=group[entities],
            unfairness_metric=metric,
            groups=entities if n_repeats > 1 else None,
            random_state=seed,
            progress=False,
            return_estimator=True,
        )
    test_table = sample_table(scenario, seed, N_TEST_ROWS, rng)
    reference, selection = (
        compute_true_values(scenario, models, *test_table) for models in result["estimators"]
    )
    changes = {f"{name}_change": selection[name] - reference[name] for name in selection}
    checks = [("all", reference), ("selection", selection | changes)]
    return {"scenario": scenario, "rows": n_rows} | {
        f"{method}: {name}": float(
            result.loc[method, f"{name}_low"] <= value <= result.loc[method, f"{name}_high"]
        )
        for method, true_values in checks
        for name, value in true_values.items()
    }


def evaluate_coverage(n_populations=N_POPULATIONS, n_jobs=-1):
    """Yield the coverage of each interval, for each scenario and number of rows."""
    seeds = itertools.count()  # no two cases share a population, so their rates are independent
    for scenario, n_rows in itertools.product(SCENARIOS, ROW_COUNTS):
        comparisons = Parallel(n_jobs)(
            delayed(evaluate_comparison)(scenario, n_rows, seed)
            for seed in itertools.islice(seeds, n_populations)
        )
        rates = pd.DataFrame(comparisons).filter(like=":").mean()
        yield {"scenario": scenario, "rows": n_rows, **rates}


def summarize_coverage(results):
    """Return the lowest and the mean coverage of each interval."""
    return results.filter(like=":").agg(["min", "mean"]).T.round(3)
