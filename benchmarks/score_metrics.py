"""The unfairness metrics of scores: their speed-up, and their bias for identical groups."""

import itertools

import numpy as np
from scipy.special import expit

from benchmarks.measurement import time_fastest_call
from benchmarks.peers import PeerSelectors
from benchmarks.speedups import MODELS, extrapolate_speedup, fit_selector
from benchmarks.workloads import BINARY_LOADERS
from fairfs import unfairness

METRICS = ("auc_difference", "abroca", "calibration_difference")
GROUP_SIZES = (50, 200, 1_000, 5_000)
N_SIMULATIONS = 500


def make_roc_curve(y, y_score):
    """Return the false and true positive rates. Ignoring ties makes the peers faster."""
    y = y[np.argsort(-y_score)]
    return np.cumsum(1 - y) / (1 - y).sum(), np.cumsum(y) / y.sum()


class ScorePeerSelectors(PeerSelectors):
    """Peers whose scorer computes a metric of scores in NumPy, without input validation."""

    def __init__(self, workload, metric):
        super().__init__(workload)
        self.metric = metric

    def score_model(self, model, X, y):
        y_score = model.predict_proba(X)[:, 1]
        is_correct = (y_score > 0.5) == y
        balanced_accuracy = (np.bincount(y, is_correct) / np.bincount(y)).mean()
        group = self.get_test_groups(y)
        by_group = [(y[group == index], y_score[group == index]) for index in range(self.n_groups)]
        return balanced_accuracy - self.compute_disparity(by_group)

    def compute_disparity(self, by_group):
        """Return the metric from each group's labels and scores."""
        if self.metric == "calibration_difference":
            errors = [
                np.abs(np.bincount((y_score * 10).astype(int), y_score - y)).sum() / len(y)
                for y, y_score in by_group
            ]
            return np.ptp(errors)
        grid = np.linspace(0, 1, 200)
        curves = np.array([np.interp(grid, *make_roc_curve(*pair)) for pair in by_group])
        if self.metric == "auc_difference":
            return np.ptp(curves.mean(axis=1))
        return np.abs(curves[:, np.newaxis] - curves).mean(axis=2).max()


def time_score_metrics():
    """Time one forward search for each dataset, model and metric."""
    for name, load_workload in BINARY_LOADERS.items():
        workload = load_workload()
        for model_name, metric in itertools.product(list(MODELS)[:2], METRICS):
            model = MODELS[model_name]
            timed_fit = time_fastest_call(
                fit_selector, workload, model, protocol="pooled", unfairness_metric=metric
            )
            peers = ScorePeerSelectors(workload, metric)
            case = {"dataset": name, "model": model_name, "task": metric}
            yield case | extrapolate_speedup(*timed_fit, peers, model)


def measure_null_bias():
    """Yield each metric's mean and 95th percentile for two groups with the same distribution.

    The scores are calibrated, and their ROC AUC is about 0.8.
    """
    rng = np.random.default_rng(0)
    for metric, group_size in itertools.product(METRICS, GROUP_SIZES):
        group = np.repeat([0, 1], group_size)
        y_score = expit(1.5 * rng.normal(size=(N_SIMULATIONS, len(group))))
        y = (rng.random(y_score.shape) < y_score).astype(int)
        values = [
            unfairness(*pair, sensitive_features=group, metric=metric)
            for pair in zip(y, y_score, strict=True)
        ]
        case = {"metric": metric, "group size": group_size}
        yield case | {"mean": np.mean(values), "95th percentile": np.quantile(values, 0.95)}
