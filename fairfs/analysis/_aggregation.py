"""Means and confidence intervals of sweep results."""

from collections.abc import Mapping, Sequence

import pandas as pd
from scipy import stats

from fairfs.results import Provenance

SERIES = ["dataset", "model", "unfairness_metric"]  # the key of one line in a plot
CELL = [*SERIES, "unfairness_weight"]  # the key of one experiment of the paper


def is_pooled(provenance: Provenance) -> bool:
    """Return whether a sweep used ``protocol="pooled"``.

    Parameters
    ----------
    provenance : dict
        The provenance record of the sweep.

    Returns
    -------
    bool
        False for any other protocol, and if the record names no protocol.
    """
    return provenance["parameters"].get("protocol") == "pooled"


def by_protocol(results: pd.DataFrame, provenance: Mapping[str, Provenance]) -> pd.DataFrame:
    """Set ``score`` and ``unfairness`` to the values that each dataset's protocol defines.

    Parameters
    ----------
    results : DataFrame
        Sweep results with a ``dataset`` column.
    provenance : mapping of str to dict
        The provenance record of each dataset.

    Returns
    -------
    DataFrame
        A copy of `results`. For datasets with the pooled protocol, ``score`` and ``unfairness``
        are replaced by ``pooled_score`` and ``pooled_unfairness``.
    """
    pooled_datasets = [name for name, record in provenance.items() if is_pooled(record)]
    pooled_mask = results["dataset"].isin(pooled_datasets)
    return results.assign(
        score=results["score"].mask(pooled_mask, results["pooled_score"]),
        unfairness=results["unfairness"].mask(pooled_mask, results["pooled_unfairness"]),
    )


def per_repeat(results: pd.DataFrame, by: Sequence[str] = ()) -> pd.DataFrame:
    """Average the outer folds of each repeat, as the paper does.

    Parameters
    ----------
    results : DataFrame
        Sweep results, with one row per outer fold.
    by : sequence of str, default=()
        Columns to group by, in addition to ``repeat`` and the available columns of ``CELL``.

    Returns
    -------
    DataFrame
        One row per experiment and repeat, with the mean of each numeric column. The mean of a
        boolean column is the fraction of folds in which the column is True.

    Examples
    --------
    >>> import pandas as pd
    >>> results = pd.DataFrame({"repeat": 0, "fold": [0, 1], "score": [0.6, 0.8]})
    >>> per_repeat(results)
       repeat  score
    0       0    0.7
    """
    keys = [*by, *(key for key in CELL if key in results), "repeat"]
    by_repeat = results.drop(columns="fold").groupby(keys, sort=False, dropna=False)
    return by_repeat.mean(numeric_only=True).reset_index()


def mean_interval(repeats: pd.DataFrame, by: Sequence[str], value: str) -> pd.DataFrame:
    """Compute the mean of a column in each group, with a 95% Student's t interval.

    Parameters
    ----------
    repeats : DataFrame
        One row per observation.
    by : sequence of str
        The columns to group by.
    value : str
        The column to average.

    Returns
    -------
    DataFrame
        Indexed by `by`, with the columns ``mean`` and ``margin``, the half-width of the interval.

    Examples
    --------
    >>> import pandas as pd
    >>> repeats = pd.DataFrame({"model": "tree", "score": [0.70, 0.72, 0.74]})
    >>> mean_interval(repeats, ["model"], "score").loc["tree"].round(2).to_dict()
    {'mean': 0.72, 'margin': 0.05}
    """
    moments = repeats.groupby(list(by), sort=False)[value].agg(["mean", "sem", "count"])
    margin = moments["sem"] * stats.t.ppf(0.975, moments["count"] - 1)
    return moments[["mean"]].assign(margin=margin)


def compute_repeat_interval(results: pd.DataFrame, by: Sequence[str], value: str) -> pd.DataFrame:
    """Compute :func:`mean_interval` with the mean of each repeat as one observation.

    Parameters
    ----------
    results : DataFrame
        A table with a ``repeat`` column, and any number of rows per group and repeat.
    by : sequence of str
        The columns to group by.
    value : str
        The column to average.

    Returns
    -------
    DataFrame
        Indexed by `by`, with the columns ``mean`` and ``margin``.
    """
    repeat_means = results.groupby([*by, "repeat"], sort=False)[value].mean().reset_index()
    return mean_interval(repeat_means, by, value)


def rounded(table: pd.DataFrame, digits: int = 3) -> pd.DataFrame:
    """Round a numeric table for display, and replace negative zeros with zeros.

    Parameters
    ----------
    table : DataFrame
        A table with only numeric columns.
    digits : int, default=3
        The number of decimals.

    Returns
    -------
    DataFrame
        The rounded table.
    """
    return table.round(digits) + 0
