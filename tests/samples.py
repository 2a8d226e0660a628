"""Small synthetic datasets, and an estimator that has no compiled kernel."""

import numpy as np
import pandas as pd
from sklearn.naive_bayes import GaussianNB


class UncompiledNB(GaussianNB):
    """GaussianNB on the scikit-learn backend, because kernels do not support subclasses."""


def make_proxy_dataset(seed=0, n=240, n_noise=3):
    """Return `X`, `y` and the binary sensitive feature of `n` samples.

    The column `fair` predicts `y` independently of the sensitive feature. The column `proxy`
    predicts `y` only through the sensitive feature. The other `n_noise` columns are noise.
    """
    rng = np.random.default_rng(seed)
    sensitive, latent = rng.integers(0, 2, n), rng.normal(size=n)
    X = pd.DataFrame(rng.normal(size=(n, n_noise)), columns=[f"noise{j}" for j in range(n_noise)])
    X = X.assign(proxy=sensitive + rng.normal(0, 0.3, n), fair=latent + rng.normal(0, 0.4, n))
    y = (latent + 2 * sensitive + rng.normal(0, 0.4, n) > 1).astype(int)
    return X, y, sensitive


def make_mixed_dataset(n=240):
    """Return the proxy dataset with non-numeric dtypes and missing values.

    `X` has categorical, string, float, nullable integer, nullable boolean and datetime columns.
    """
    X, y, sensitive = make_proxy_dataset(n=n, n_noise=1)
    is_missing = np.arange(n) % 11 == 0
    X = pd.DataFrame(
        {
            "grade": pd.cut(X.fair, [-9, -0.5, 0.5, 9], labels=["low", "mid", "high"]),
            "area": pd.Series(np.where(X.proxy > 0.5, "north", "south")).mask(is_missing),
            "noise": X.noise0.mask(np.roll(is_missing, 1)),
            "visits": pd.Series(np.arange(n) % 5, dtype="Int64").mask(np.roll(is_missing, 2)),
            "member": pd.Series(np.arange(n) % 3 == 0, dtype="boolean").mask(
                np.roll(is_missing, 3)
            ),
            "joined": pd.date_range("2020-01-01", periods=n, tz="UTC"),
        }
    )
    return X, y, sensitive


def make_fair_dataset(n, n_features=3):
    """Return `X`, `y` and a sensitive feature ("F" or "M") that is independent of both."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, n_features))
    y = (X.sum(axis=1) + rng.logistic(size=n) > 0).astype(int)
    return X, y, rng.choice(["F", "M"], n)


def make_probit_dataset(mean_shifts, coefficients, n, seed=0):
    """Return normal features, a probit target and a binary sensitive feature.

    `mean_shifts` has the difference between the two groups' means for each feature.
    """
    rng = np.random.default_rng(seed)
    sensitive = rng.integers(0, 2, n)
    values = rng.normal(size=(n, len(mean_shifts))) + np.outer(sensitive - 0.5, mean_shifts)
    y = (values @ coefficients + rng.normal(size=n) > 0).astype(int)
    return pd.DataFrame(values, columns=list("abcd")[: len(mean_shifts)]), y, sensitive


def make_repeated_entity_dataset():
    """Return `X`, `y`, the sensitive feature and the entity IDs.

    Each entity has four identical samples and a random label, which only leakage can predict.
    """
    X, _, sensitive = make_proxy_dataset(n=100)
    y = np.random.default_rng(1).integers(0, 2, 100)
    entity_ids = np.arange(400) // 4
    return X.iloc[entity_ids].to_numpy(), y[entity_ids], sensitive[entity_ids], entity_ids
