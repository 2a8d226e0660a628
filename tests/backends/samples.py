"""A small table, and factories for the estimators that the backend tests use."""

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from xgboost import XGBClassifier

from fairfs import FairFeatureSelector

FOLDS = KFold(2, shuffle=True, random_state=0)
SWEEP_OPTIONS = {
    "unfairness_metrics": ["statistical_parity"],
    "unfairness_weights": [0],
    "n_jobs": 1,
}
RNG = np.random.default_rng(0)
Y = RNG.integers(0, 2, 600)
SENSITIVE = RNG.integers(0, 2, 600)
# The first column is a category code. Its odd values predict the positive class.
TABLE = pd.DataFrame(
    {
        "code": 2 * RNG.integers(0, 3, 600) + (Y ^ (RNG.random(600) < 0.3)),
        "rising": Y + RNG.normal(size=600),
        "falling": RNG.normal(size=600) - Y,
    }
)
STRING_TABLE = TABLE.astype({"code": str})


def make_lightgbm(**params):
    return LGBMClassifier(n_estimators=5, n_jobs=1, verbose=-1, **params)


def make_xgboost(**params):
    return XGBClassifier(n_estimators=5, n_jobs=1, **params)


def make_boosting(**params):
    return HistGradientBoostingClassifier(max_iter=5, **params)


def make_column_pipeline(*transformers, **params):
    """Each of `transformers` is a pair of a transformer and its columns."""
    named_transformers = [(f"step{index}", *pair) for index, pair in enumerate(transformers)]
    return make_pipeline(ColumnTransformer(named_transformers, **params), LogisticRegression())


def fit_selector(estimator, X, y=Y, sample_weight=None, **options):
    selector = FairFeatureSelector(estimator, **{"unfairness_weight": 0, "cv": FOLDS} | options)
    return selector.fit(X, y, sensitive_features=SENSITIVE[: len(y)], sample_weight=sample_weight)


def get_class_name(estimator):
    return type(estimator).__name__
