"""Determine whether sweep results are sufficient to evaluate the claims of the paper."""

from itertools import product

import pandas as pd

from fairfs.analysis import ALPHA, PUBLISHED, smallest_p
from fairfs.metrics import PAPER_METRICS
from fairfs.replication.paper_constants import MODELS, N_STEPS, WEIGHTS

# With three repeats per weight, the exact two-sided Mann-Whitney p-value is at least 0.1.
MIN_REPEATS = 4


def obstacle(name: str, results: pd.DataFrame, *, protocol: str) -> str | None:
    """Return the reason why the claims cannot be evaluated on the results of a dataset.

    Parameters
    ----------
    name : str
        The name of the dataset.
    results : DataFrame
        The sweep results of the dataset.
    protocol : str
        The ``protocol`` parameter of the sweep.

    Returns
    -------
    str or None
        The reason, or None if the claims can be evaluated.
    """
    if name not in PUBLISHED:
        return "the paper makes no claim about this dataset"
    if protocol != "paper":
        return f"the claims require protocol='paper', but the sweep used protocol={protocol!r}"
    experiments = results.groupby(["model", "unfairness_metric", "unfairness_weight"])
    n_repeats = experiments["repeat"].nunique()
    if set(n_repeats.index) != set(product(MODELS, PAPER_METRICS, WEIGHTS)):
        return (
            "the claims require exactly the paper's three classifiers, six metrics and five weights"
        )
    if n_repeats.min() < MIN_REPEATS:
        return f"the tests need at least {MIN_REPEATS} repeats, and there are {n_repeats.min()}"
    return None


def find_underpowered_datasets(repeats: pd.DataFrame) -> list[str]:
    """Return the datasets with too few repeats for any step to pass Holm's correction."""
    n_repeats = repeats.groupby("dataset")["repeat"].nunique()
    min_corrected_p = n_repeats.map(smallest_p) * N_STEPS
    return list(min_corrected_p.index[min_corrected_p >= ALPHA])
