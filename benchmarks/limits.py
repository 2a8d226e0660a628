"""How often a model fitted with ``max_unfairness=0.05`` exceeds that limit on new rows.

Run it with ``python -m benchmarks limits``, or with ``python -m benchmarks.limits`` for options.
Each fit is on a different synthetic population, and is evaluated on 100,000 new rows from it.
"""

import argparse
import itertools
import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fairfs import FairFeatureSelector, FairShrinkageClassifier, LimitNotMetError, unfairness
from fairfs.exceptions import FairfsWarning

LIMIT = 0.05
TOLERANCE = 0.005
N_FEATURES = 8
N_POPULATIONS = 200
ROW_COUNTS = (500, 2_000, 10_000)
N_TEST_ROWS = 100_000
ESTIMATORS = {
    "selector": FairFeatureSelector(
        make_pipeline(StandardScaler(), LogisticRegression()), max_unfairness=LIMIT, progress=False
    ),
    "shrinkage": FairShrinkageClassifier(max_unfairness=LIMIT),
}
SCENARIOS = [("statistical_parity", 2), ("statistical_parity", 3), ("equalized_odds", 2)]


def sample_population(population_seed, n_groups, n_rows, rng):
    """Return X, y and the groups. About 70% of the features have a mean that depends on group."""
    parameter_rng = np.random.default_rng(population_seed)
    shifts = parameter_rng.uniform(0, 0.6, N_FEATURES) * (parameter_rng.random(N_FEATURES) < 0.7)
    coefficients = parameter_rng.uniform(0.2, 0.9, N_FEATURES)
    group = rng.integers(0, n_groups, n_rows)
    X = rng.normal(size=(n_rows, N_FEATURES)) + np.outer(group / (n_groups - 1) - 0.5, shifts)
    y = (X @ coefficients + rng.logistic(size=n_rows) > 0).astype(int)
    return X, y, group


def evaluate_fit(name, metric, n_groups, n_rows, seed):
    """Fit with the bound and with the point estimate, and return their results on new rows."""
    rng = np.random.default_rng([seed, n_groups, n_rows])
    X, y, group = sample_population(seed, n_groups, n_rows, rng)
    X_test, y_test, group_test = sample_population(seed, n_groups, N_TEST_ROWS, rng)
    result = {"estimator": name, "metric": metric, "groups": n_groups, "rows": n_rows}
    for rule, confidence in {"bound": 0.95, "point": None}.items():
        model = clone(ESTIMATORS[name]).set_params(unfairness_metric=metric, confidence=confidence)
        try:
            with warnings.catch_warnings(action="ignore", category=FairfsWarning):
                model.fit(X, y, sensitive_features=group)
        except LimitNotMetError:
            return result
        y_pred = model.predict(X_test)
        value = unfairness(y_test, y_pred, sensitive_features=group_test, metric=metric)
        result[f"{rule}_exceeds"] = float(value > LIMIT + TOLERANCE)
        result[f"{rule}_score"] = balanced_accuracy_score(y_test, y_pred)
        result[f"{rule}_confirmed"] = float(bool(model.limit_confirmed_))
    return result


def summarize_fits(fits):
    """Return the rates among the fits that returned a model."""
    confirmed = fits[fits["bound_confirmed"] == 1]
    return pd.Series(
        {
            "returned": fits["bound_score"].count(),
            "exceed with point estimate": fits["point_exceeds"].mean(),
            "exceed": fits["bound_exceeds"].mean(),
            "confirmed": len(confirmed),
            "exceed if confirmed": confirmed["bound_exceeds"].mean(),
            "accuracy lost": (fits["point_score"] - fits["bound_score"]).mean(),
        }
    )


def compute_rates(seeds, row_counts, estimator_names, n_jobs):
    """Return the rates for each estimator, scenario and number of rows."""
    cases = itertools.product(estimator_names, SCENARIOS, row_counts, seeds)
    fits = Parallel(n_jobs)(
        delayed(evaluate_fit)(name, *scenario, n_rows, seed)
        for name, scenario, n_rows, seed in cases
    )
    by_case = pd.DataFrame(fits).groupby(["estimator", "metric", "groups", "rows"], sort=False)
    return by_case.apply(summarize_fits)


def evaluate_limits():
    """Return the rates with the default options, as one dict for each case."""
    rates = compute_rates(range(N_POPULATIONS), ROW_COUNTS, ESTIMATORS, n_jobs=-1)
    return rates.reset_index().to_dict("records")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--populations", type=int, default=N_POPULATIONS)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--rows", type=int, nargs="+", default=ROW_COUNTS)
    parser.add_argument("--estimators", nargs="+", choices=ESTIMATORS, default=list(ESTIMATORS))
    parser.add_argument("--jobs", type=int, default=-1)
    args = parser.parse_args()
    seeds = range(args.first_seed, args.first_seed + args.populations)
    print(compute_rates(seeds, args.rows, args.estimators, args.jobs).round(3).to_string())


if __name__ == "__main__":
    main()
