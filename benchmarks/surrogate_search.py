"""The speed and the held-out objective of ``direction="surrogate"``.

The search was developed on Adult and on synthetic datasets other than these. Its speed is measured
with the libraries' default models. Its objective is measured with small models, for which the
complete forward searches are feasible.
"""

from itertools import product

from lightgbm import LGBMClassifier
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.svm import SVC
from xgboost import XGBClassifier

from benchmarks import ranked_search
from benchmarks.measurement import time_call
from benchmarks.peers import PeerSelectors
from benchmarks.speedups import estimate_peer_seconds, fit_selector, score_on_test_set
from benchmarks.workloads import make_interactions

DEFAULT_MODELS = {
    "Random forest": RandomForestClassifier(random_state=0),
    "Histogram boosting": HistGradientBoostingClassifier(),
    "LightGBM": LGBMClassifier(n_jobs=1, verbose=-1),
    "XGBoost": XGBClassifier(n_jobs=1),
}
SMALL_MODELS = ranked_search.MODELS | {
    "XGBoost": XGBClassifier(n_estimators=15, max_depth=3, n_jobs=1),
    "Support vector machine": SVC(),
}
LOADERS = ranked_search.LOADERS | {"Interactions": lambda: make_interactions(10_000, 20)}
TIMED_DATASETS = ("Synthetic, narrow", "Dropout", "Bank", "Synthetic, widest")
N_SPLITS = {"Synthetic, narrow": 3, "Interactions": 3, "Dropout": 2, "Bank": 2}
N_TRAIN_ROWS = 1000


def time_surrogate_search():
    """Compare the time with the peers' complete forward search and with their early stopping.

    Both are extrapolated. Early stopping takes as many steps as it does for a small LightGBM model.
    """
    for name in TIMED_DATASETS:
        train, _ = LOADERS[name]().split_rows(N_TRAIN_ROWS, seed=0)
        n_columns = train.X.shape[1]
        stopped = PeerSelectors(train).fit_sklearn_early_stopping(SMALL_MODELS["LightGBM"], 0.001)
        n_steps = stopped.n_features_to_select_ + 1
        for model_name, model in DEFAULT_MODELS.items():
            seconds, selector = time_call(
                fit_selector, train, model, direction="surrogate", protocol="pooled"
            )
            forward_seconds = estimate_peer_seconds(train, model, n_columns, n_timed_steps=3)
            stopping_seconds = estimate_peer_seconds(train, model, n_steps, n_timed_steps=1)
            yield {
                "task": f"{name}, {n_columns}",
                "model": model_name,
                "subsets": len(selector.tried_),
                "fairfs": seconds,
                "forward": forward_seconds,
                "ratio": forward_seconds / seconds,
                "ratio to early stopping": stopping_seconds / seconds,
            }


def evaluate_surrogate_search():
    """Compare the held-out objective and the time with those of our complete forward search."""
    for (model_name, model), (name, n_splits) in product(SMALL_MODELS.items(), N_SPLITS.items()):
        for seed in range(n_splits):
            train, test = LOADERS[name]().split_rows(N_TRAIN_ROWS, seed)
            forward_seconds, forward = time_call(fit_selector, train, model, protocol="pooled")
            seconds, selector = time_call(
                fit_selector, train, model, protocol="pooled", direction="surrogate"
            )
            yield {
                "dataset": name,
                "model": model_name,
                "seed": seed,
                "subsets": len(selector.tried_),
                "ratio": forward_seconds / seconds,
                "difference": score_on_test_set(selector, test) - score_on_test_set(forward, test),
            }
