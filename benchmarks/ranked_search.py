"""The speed and the held-out objective of ``direction="ranked"``, for models without a kernel.

The ranked search was developed on Adult and on synthetic datasets other than these. The models are
small, so that the complete forward searches are feasible.
"""

from itertools import product

import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier

from benchmarks.measurement import time_call
from benchmarks.peers import PeerSelectors
from benchmarks.speedups import estimate_peer_seconds, fit_selector, score_on_test_set
from benchmarks.workloads import load_binary_digits, load_uci, make_synthetic

MODELS = {
    "Random forest": RandomForestClassifier(10, min_samples_leaf=5, random_state=0),
    "Histogram boosting": HistGradientBoostingClassifier(
        max_iter=10, learning_rate=0.3, max_leaf_nodes=8
    ),
    "LightGBM": LGBMClassifier(
        n_estimators=15, learning_rate=0.3, num_leaves=8, n_jobs=1, verbose=-1
    ),
    "Nearest neighbours": KNeighborsClassifier(15),
}
LOADERS = {
    "Synthetic, narrow": lambda: make_synthetic(5000, 20, n_discrete=10),
    "Dropout": lambda: load_uci("dropout"),
    "Bank": lambda: load_uci("bank_full").undersample_classes(),
    "Digits": load_binary_digits,
    "Synthetic, wide": lambda: make_synthetic(5000, 100, n_discrete=50),
    "Synthetic, widest": lambda: make_synthetic(5000, 200, n_discrete=100),
}
SEARCH_PARAMS = {
    "forward": {},
    "ranked": {"direction": "ranked"},
    "early stopping": {"tol": 0.001},
}
N_TRAIN_ROWS = 700
N_SPLITS = 2
MAX_FORWARD_COLUMNS = 45  # A complete forward search of 200 columns takes hours.


def time_ranked_search():
    """Compare the time with the peers' complete forward search and with early stopping."""
    for name, load_workload in LOADERS.items():
        train, _ = load_workload().split_rows(N_TRAIN_ROWS, seed=0)
        n_columns = train.X.shape[1]
        peers = PeerSelectors(train)
        for model_name, model in MODELS.items():
            seconds, selector = time_call(
                fit_selector, train, model, direction="ranked", protocol="pooled"
            )
            forward_seconds = estimate_peer_seconds(train, model, n_columns)
            result = {
                "dataset": f"{name}, {n_columns}",
                "model": model_name,
                "subsets": len(selector.tried_),
                "fairfs": seconds,
                "forward": forward_seconds,
                "ratio": forward_seconds / seconds,
            }
            if n_columns <= MAX_FORWARD_COLUMNS:
                stopping_seconds, _ = time_call(peers.fit_sklearn_early_stopping, model, tol=0.001)
                result["ratio to early stopping"] = stopping_seconds / seconds
            yield result


def evaluate_ranked_search():
    """Compare the searches by held-out balanced accuracy minus statistical parity difference."""
    for seed, (name, load_workload) in product(range(N_SPLITS), LOADERS.items()):
        train, test = load_workload().split_rows(N_TRAIN_ROWS, seed)
        if train.X.shape[1] > MAX_FORWARD_COLUMNS:
            continue
        for model_name, model in MODELS.items():
            result = {"dataset": name, "model": model_name, "seed": seed}
            for search, params in SEARCH_PARAMS.items():
                selector = fit_selector(train, model, protocol="pooled", **params)
                result[search] = score_on_test_set(selector, test)
            yield result | {"difference": result["ranked"] - result["forward"]}


def summarize_differences(results):
    """Return the mean difference and its standard error for each model, and over all models."""
    by_model = pd.concat([results, results.assign(model="All")]).groupby("model")
    return by_model["difference"].agg(["mean", "sem", "count"]).round(4)
