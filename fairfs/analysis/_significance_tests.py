"""Significance tests of the effect of the unfairness weight."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy import stats

from fairfs.analysis._aggregation import SERIES

ALPHA = 0.05  # the significance level
# A change between the extreme weights counts only if it reaches both of these sizes.
MIN_RELATIVE_CHANGE = 0.1
MIN_ABSOLUTE_CHANGE = 0.001


def step_tests(repeats: pd.DataFrame, value: str, alpha: float = ALPHA) -> pd.DataFrame:
    """Compare the repeats at consecutive weights with a two-sided Mann-Whitney U test.

    Parameters
    ----------
    repeats : DataFrame
        The output of :func:`per_repeat`.
    value : str
        The column to test. Missing values are omitted.
    alpha : float, default=0.05
        The significance level.

    Returns
    -------
    DataFrame
        One row per step, with the columns of ``SERIES`` and:

        - ``from_weight``, ``to_weight``: the lower and the higher weight.
        - ``change``: the mean change in `value`.
        - ``effect``: the rank-biserial correlation. It is -1 if every repeat at the higher weight
          has a lower `value` than every repeat at the lower weight, and +1 in the reverse case.
        - ``p``, ``p_holm``: the p-value, without and with Holm's correction over all steps of the
          dataset.
        - ``result``, ``result_holm``: "decrease", "increase" or "none".

    Examples
    --------
    >>> import pandas as pd
    >>> repeats = pd.DataFrame(
    ...     {
    ...         "unfairness_weight": [0] * 4 + [1] * 4,
    ...         "repeat": [0, 1, 2, 3] * 2,
    ...         "unfairness": [0.20, 0.21, 0.22, 0.23, 0.10, 0.11, 0.12, 0.13],
    ...     }
    ... ).assign(dataset="adult", model="GaussianNB", unfairness_metric="statistical_parity")
    >>> step_tests(repeats, "unfairness")[["change", "effect", "result"]]
       change  effect    result
    0    -0.1    -1.0  decrease
    """
    steps = []
    for _, dataset_repeats in repeats.groupby("dataset", sort=False):
        # Rounding prevents the order of summation from breaking ties between equal values.
        values = dataset_repeats.pivot(
            index=["unfairness_weight", *SERIES], columns="repeat", values=value
        ).round(12)
        weight_pairs = list(pairwise(sorted(values.index.unique("unfairness_weight"))))
        if weight_pairs:
            names = ["from_weight", "to_weight"]
            before = pd.concat({pair: values.loc[pair[0]] for pair in weight_pairs}, names=names)
            after = pd.concat({pair: values.loc[pair[1]] for pair in weight_pairs}, names=names)
            steps.append(_compare_samples(before, after).reset_index(names))
    if not steps:  # a single weight has no steps
        steps = [repeats.iloc[:0].set_index(SERIES)]
    tests = (
        pd.concat(steps)
        .reindex(columns=["from_weight", "to_weight", "change", "effect", "p"])
        .fillna({"p": 1.0})
        .reset_index()
        .sort_values([*SERIES, "from_weight"], ignore_index=True)
    )
    tests["p_holm"] = tests.groupby("dataset")["p"].transform(_apply_holm_correction)
    direction = np.where(tests["effect"] < 0, "decrease", "increase")
    for suffix in ("", "_holm"):
        tests[f"result{suffix}"] = np.where(tests[f"p{suffix}"] < alpha, direction, "none")
    return tests


def _compare_samples(before: pd.DataFrame, after: pd.DataFrame) -> pd.DataFrame:
    """Test each pair of rows. The statistics are NaN if either row has only missing values."""
    u_statistics, p_values = np.full((2, len(after)), np.nan)
    n_pairs = after.count(axis=1) * before.count(axis=1)
    is_testable = n_pairs.to_numpy() > 0
    if is_testable.any():
        u_statistics[is_testable], p_values[is_testable] = stats.mannwhitneyu(
            after[is_testable], before[is_testable], axis=1, method="asymptotic", nan_policy="omit"
        )
    change = (after - before).mean(axis=1)
    return pd.DataFrame({"change": change, "effect": 2 * u_statistics / n_pairs - 1, "p": p_values})


def _apply_holm_correction(p_values: pd.Series) -> pd.Series:
    n_remaining_tests = np.arange(len(p_values), 0, -1)
    adjusted = (p_values.sort_values() * n_remaining_tests).cummax().clip(upper=1)
    return adjusted.reindex(p_values.index)


def compare_extreme_weights(
    results: pd.DataFrame, value: str, by: Sequence[str] = ("dataset",)
) -> pd.DataFrame:
    """Compare the mean of a column at the highest weight with its mean at the lowest weight.

    Parameters
    ----------
    results : DataFrame
        A table with the columns ``unfairness_weight`` and ``repeat``. The rows of each weight and
        repeat are averaged, and form one observation of a two-sided Mann-Whitney U test.
    value : str
        The column to compare. Missing values are omitted.
    by : sequence of str, default=("dataset",)
        The columns to group by.

    Returns
    -------
    DataFrame
        Indexed by `by`, with the means ``before`` and ``after``, and the column ``result``:

        - "decrease" or "increase": the change is large and significant. A change is large if it is
          at least 10% of ``before``, and at least 0.001.
        - "inconclusive": the change is large but not significant, or a mean is missing.
        - "none": the change is not large.
        - "untested": there is only one weight.

    Examples
    --------
    >>> import pandas as pd
    >>> repeats = pd.DataFrame(
    ...     {
    ...         "dataset": "adult",
    ...         "unfairness_weight": [0] * 4 + [4] * 4,
    ...         "repeat": [0, 1, 2, 3] * 2,
    ...         "unfairness": [0.20, 0.21, 0.22, 0.23, 0.10, 0.11, 0.12, 0.13],
    ...     }
    ... )
    >>> compare_extreme_weights(repeats, "unfairness").loc["adult", "result"]
    'decrease'
    """
    groups = results.groupby(list(by), sort=False)[["unfairness_weight", "repeat", value]]
    return groups.apply(_compare_extreme_weights_of_group, value)


def _compare_extreme_weights_of_group(results: pd.DataFrame, value: str) -> pd.Series:
    means = results.groupby("unfairness_weight")[value].mean()
    before, after = means.iloc[[0, -1]]
    repeat_means = results.groupby(["unfairness_weight", "repeat"])[value].mean().round(12)
    samples = [repeat_means.loc[weight].dropna() for weight in means.index[[0, -1]]]
    if len(means) == 1:
        result = "untested"
    elif abs(after - before) < max(MIN_RELATIVE_CHANGE * abs(before), MIN_ABSOLUTE_CHANGE):
        result = "none"
    elif (
        all(map(len, samples)) and stats.mannwhitneyu(*samples, method="asymptotic").pvalue < ALPHA
    ):
        result = "decrease" if after < before else "increase"
    else:
        result = "inconclusive"
    return pd.Series({"before": before, "after": after, "result": result})


def count_steps(tests: pd.DataFrame) -> pd.DataFrame:
    """Count the significant steps of each dataset, by direction.

    Parameters
    ----------
    tests : DataFrame
        The output of :func:`step_tests`.

    Returns
    -------
    DataFrame
        Indexed by dataset, with the columns ``steps``, ``decreases``, ``increases``,
        ``decreases_holm``, ``increases_holm`` and ``median_effect``.
    """
    indicators = {
        f"{direction}s{suffix}": tests[f"result{suffix}"] == direction
        for suffix in ("", "_holm")
        for direction in ("decrease", "increase")
    }
    counts = pd.DataFrame({"steps": 1, **indicators}).groupby(tests["dataset"], sort=False).sum()
    return counts.assign(median_effect=tests.groupby("dataset")["effect"].median())


def smallest_p(n_repeats: int, *, tied: bool = True) -> float:
    """Return the lowest p-value that :func:`step_tests` can produce.

    Parameters
    ----------
    n_repeats : int
        The number of repeats at each weight.
    tied : bool, default=True
        Whether all repeats at the same weight have equal values, which minimizes the p-value.

    Returns
    -------
    float
        The p-value of two samples that do not overlap.
    """
    sample = np.zeros(n_repeats) if tied else np.arange(n_repeats)
    return float(stats.mannwhitneyu(sample + n_repeats, sample, method="asymptotic").pvalue)


def compute_correlation(repeats: pd.DataFrame) -> pd.Series:
    """Compute the Pearson correlation between ``score`` and ``unfairness``.

    Parameters
    ----------
    repeats : DataFrame
        The repeats of one series.

    Returns
    -------
    Series
        The coefficient ``r`` and the p-value ``p``. Both are NaN if either column is constant.
    """
    score, unfairness = repeats["score"], repeats["unfairness"]
    if score.nunique() <= 1 or unfairness.nunique() <= 1:
        return pd.Series({"r": np.nan, "p": np.nan})
    test = stats.pearsonr(score.to_numpy(), unfairness.to_numpy())
    return pd.Series({"r": test.statistic, "p": test.pvalue})


def correlations(repeats: pd.DataFrame) -> pd.DataFrame:
    """Apply :func:`compute_correlation` to each series, over all its weights and repeats.

    Parameters
    ----------
    repeats : DataFrame
        The output of :func:`per_repeat`.

    Returns
    -------
    DataFrame
        Indexed by ``SERIES``, with the columns ``r`` and ``p``.
    """
    return repeats.groupby(SERIES, sort=False)[["score", "unfairness"]].apply(compute_correlation)
