"""Random labels and predictions for property tests."""

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st

SEEDS = st.integers(0, 2**31)
PROPERTY_SETTINGS = settings(max_examples=12, derandomize=True, deadline=None)


def make_random_predictions(seed, n_classes=2, n_samples=120):
    """Return `y_true`, `y_pred`, two to four groups, and sample weights if `seed` is odd."""
    rng = np.random.default_rng(seed)
    sample_weight = rng.lognormal(size=n_samples) if seed % 2 else None
    y_true, y_pred = rng.integers(0, n_classes, (2, n_samples))
    return y_true, y_pred, rng.integers(0, 2 + seed % 3, n_samples), sample_weight
