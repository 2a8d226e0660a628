"""The speed-up for linear regressors, and the cost of a step for each number of rows."""

import numpy as np
from sklearn.datasets import make_regression
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale

from benchmarks.measurement import time_fastest_call
from benchmarks.peers import PeerSelectors
from benchmarks.speedups import extrapolate_speedup, fit_selector
from benchmarks.workloads import Workload, load_paper_dataset, load_uci

MODELS = {
    "LinearRegression": LinearRegression(),
    "Ridge": Ridge(),
    "StandardScaler, Ridge": make_pipeline(StandardScaler(), Ridge()),
}


def make_linear_workload(n_rows, n_columns):
    """Generate correlated features, of which a third are informative."""
    X, y = make_regression(
        n_rows, n_columns, n_informative=n_columns // 3, effective_rank=n_columns, random_state=2
    )
    X = scale(X)
    rng = np.random.default_rng(2)
    group = (X[:, :5].sum(axis=1) + rng.normal(size=n_rows) > 0).astype(int)
    return Workload(X, scale(y) + rng.normal(size=n_rows), group)


def use_column_as_target(workload):
    """Return a regression task whose target is the feature with the most distinct values."""
    target = np.argmax([len(np.unique(column)) for column in workload.X.T])
    return workload._replace(X=np.delete(workload.X, target, axis=1), y=workload.X[:, target])


LOADERS = {
    "Math": lambda: use_column_as_target(load_paper_dataset("student_math")),
    "Dropout": lambda: use_column_as_target(load_uci("dropout")),
    "Bank": lambda: use_column_as_target(load_uci("bank")),
    "Bank, full": lambda: use_column_as_target(load_uci("bank_full")),
    "Synthetic, narrow": lambda: make_linear_workload(1_000, 20),
    "Synthetic, medium": lambda: make_linear_workload(5_000, 80),
    "Synthetic, wide": lambda: make_linear_workload(2_000, 200),
}


class RegressionPeerSelectors(PeerSelectors):
    """Peers whose objective is R² minus the difference in mean prediction."""

    def score_model(self, model, X, y):
        y_pred = model.predict(X)
        group = self.get_test_groups(y)
        means = np.bincount(group, y_pred) / np.bincount(group)
        return 1 - np.mean((y - y_pred) ** 2) / y.var() - np.ptp(means) / y.std()


def time_regression():
    """Time one forward search with the default protocol, for each dataset and model."""
    for name, load_workload in LOADERS.items():
        workload = load_workload()
        n_rows, n_columns = workload.X.shape
        for model_name, model in MODELS.items():
            timed_fit = time_fastest_call(fit_selector, workload, model, protocol="pooled")
            case = {"dataset": f"{name}, {n_rows:,} × {n_columns}", "model": model_name}
            yield case | extrapolate_speedup(*timed_fit, RegressionPeerSelectors(workload), model)


def time_steps_by_rows(n_columns=60):
    """Yield the mean time of a step: a search's time, minus that of a fit that needs no search."""
    n_steps = n_columns - 1
    params = {"protocol": "pooled", "n_features_to_select": n_steps}
    for n_rows in (1_000, 10_000, 100_000):
        workload = make_linear_workload(n_rows, n_columns)
        search_seconds, _ = time_fastest_call(fit_selector, workload, Ridge(), **params)
        fixed_seconds, _ = time_fastest_call(
            fit_selector, workload, Ridge(), fixed_features=list(range(n_steps)), **params
        )
        step_seconds = (search_seconds - fixed_seconds) / n_steps
        yield {"rows": n_rows, "without a search": fixed_seconds, "one step": step_seconds}
