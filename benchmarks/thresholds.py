"""The speed-up with ROC AUC, a decision threshold or a selection rate, with one core for each."""

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.measurement import time_fastest_call
from benchmarks.peers import PeerSelectors
from benchmarks.speedups import MODELS, extrapolate_speedup, fit_selector
from benchmarks.workloads import BINARY_LOADERS

SELECTOR_PARAMS = {
    "roc_auc": {"scoring": "roc_auc"},
    "threshold": {"threshold": 0.3},
    "selection_rate": {"selection_rate": 0.6},
}


class ThresholdPeerSelectors(PeerSelectors):
    """Peers whose scorer applies a threshold. The fastest method is used: one for each fold."""

    def __init__(self, workload, task):
        super().__init__(workload)
        self.task = task

    def score_model(self, model, X, y):
        y_score = model.predict_proba(X)[:, 1]
        if self.task == "threshold":
            return self.compute_objective(y, y_score >= 0.3)
        if self.task == "selection_rate":
            return self.compute_objective(y, y_score >= np.quantile(y_score, 0.4))
        y_pred = y_score >= np.quantile(y_score, 1 - y.mean())
        return roc_auc_score(y, y_score) + self.compute_objective(y, y_pred)


def time_thresholds():
    """Time one forward search for each dataset, model and task."""
    for name, load_workload in BINARY_LOADERS.items():
        workload = load_workload()
        for model_name, model in MODELS.items():
            for task, params in SELECTOR_PARAMS.items():
                timed_fit = time_fastest_call(fit_selector, workload, model, **params)
                peers = ThresholdPeerSelectors(workload, task)
                case = {"dataset": name, "model": model_name, "task": task}
                yield case | extrapolate_speedup(*timed_fit, peers, model)
