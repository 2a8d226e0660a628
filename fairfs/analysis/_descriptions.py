"""Sentences that summarize the results of one dataset in a notebook."""

from itertools import count

import pandas as pd

from fairfs._utils.display_labels import BUILT_IN_TASK_LABELS, join_names
from fairfs._utils.predictive_power import MIN_PROXY_AUC
from fairfs.analysis._aggregation import is_pooled
from fairfs.analysis._selection_rates import feature_kinds, proxies
from fairfs.analysis._significance_tests import ALPHA, compare_extreme_weights, smallest_p
from fairfs.analysis._task_terms import get_task_terms
from fairfs.results import Provenance

FREQUENT_CONSTANT_RATE = 0.25  # a conclusion mentions constant models from this fraction of folds


def describe_task(provenance: Provenance) -> str:
    """Name the target and the sensitive features of a sweep.

    Parameters
    ----------
    provenance : dict
        The provenance record of the sweep.

    Returns
    -------
    str
        A short description for a title, without a final period.

    Examples
    --------
    >>> describe_task({"dataset": "adult", "data": {"sensitive": "sex_Female"}})
    'Target: income of at most 50K. Sensitive feature: sex'
    """
    data_record = provenance["data"]
    if "proxy_power" not in data_record and provenance["dataset"] in BUILT_IN_TASK_LABELS:
        target, sensitive = BUILT_IN_TASK_LABELS[provenance["dataset"]]
    else:
        # The results of fairfs 0.2.0 name the target only among the parameters.
        target = data_record.get("target") or provenance["parameters"].get("target", "not recorded")
        sensitive = data_record["sensitive"]
    plural = "s" if len(data_record.get("proxy_power", ())) > 1 else ""
    return f"Target: {target}. Sensitive feature{plural}: {sensitive}"


def describe_proxies(provenance: Provenance) -> str:
    """Name the strongest proxies of the sensitive features, with their strengths.

    Parameters
    ----------
    provenance : dict
        The provenance record of a dataset.

    Returns
    -------
    str
        One sentence about the "proxies" of :func:`feature_kinds`. A second sentence follows if no
        feature of a user's table reaches a ROC AUC of 0.65.
    """
    names = feature_kinds(provenance).get("proxies")
    if names is None:
        return "There are no proxies, because every feature is a sensitive feature."
    strengths = proxies(provenance).loc[names]
    listing = join_names(f"{name!r} ({strength:z.2f})" for name, strength in strengths.items())
    subject = "proxies are" if len(names) > 1 else "proxy is"
    description = f"By {strengths.name}, the strongest {subject} {listing}."
    if "proxy_power" in provenance["data"] and strengths.max() < MIN_PROXY_AUC:
        return (
            f"{description} No feature reaches {MIN_PROXY_AUC}, so the table has no strong proxy."
        )
    return description


def describe_weight_effect(repeats: pd.DataFrame, provenance: Provenance) -> str:
    """State whether the weight reduces the unfairness on one dataset.

    Parameters
    ----------
    repeats : DataFrame
        The output of :func:`per_repeat` for one dataset, with a ``dataset`` column.
    provenance : dict
        The provenance record of the dataset.

    Returns
    -------
    str
        One sentence, which words the result of :func:`compare_extreme_weights` for the mean over
        all models and metrics.
    """
    before, after, result = compare_extreme_weights(repeats, "unfairness").iloc[0]
    if result == "untested":
        return "This run cannot show whether the weight helps, because it has only one weight."
    terms = get_task_terms(provenance)
    means = repeats.groupby("unfairness_weight")[["score", "constant"]].mean()
    first = means.iloc[0]
    last = means.iloc[-1]
    subject = f"raising the weight from {first.name:g} to {last.name:g}"
    if result == "none" or after > before:
        by_metric = compare_extreme_weights(repeats, "unfairness", ["unfairness_metric"])
        scope = "on average" if (by_metric["result"] == "decrease").any() else "on this dataset"
        effect = "barely changes" if result == "none" else "increases"
        return f"The weight does not help {scope}: {subject} {effect} the mean unfairness."
    reduction = f"{subject} reduces the mean unfairness by {1 - after / before:.0%}"
    if result == "inconclusive":
        return (
            f"This run cannot show whether the weight helps: {reduction}, but the repeats are too "
            "few or too variable for that change to be significant."
        )
    if last.constant >= FREQUENT_CONSTANT_RATE:
        return (
            f"The weight helps only in part: {reduction}, but the selected {terms.model} then "
            f"ignores its features in {last.constant:.0%} of the folds."
        )
    return (
        f"The weight makes the {terms.model}s fairer: {reduction}, while the {terms.score} goes "
        f"from {first.score:z.3f} to {last.score:z.3f}."
    )


def describe_steps(tests: pd.DataFrame, n_repeats: int) -> str:
    """Describe the significant steps of one dataset.

    Parameters
    ----------
    tests : DataFrame
        The output of :func:`step_tests` for one dataset.
    n_repeats : int
        The number of repeats at each weight.

    Returns
    -------
    str
        The counts of significant decreases and increases, with a warning if `n_repeats` is too
        small for a test to be significant.
    """
    if tests.empty:
        return "With one weight there is no step to test."
    min_repeats = next(n for n in count(1) if smallest_p(n, tied=False) < ALPHA)
    if smallest_p(n_repeats) >= ALPHA:
        return (
            f"With {n_repeats} repeat{'' if n_repeats == 1 else 's'}, no step can be significant, "
            f"however large the change is. Run at least {min_repeats} repeats."
        )
    summary = (
        f"Significant decreases: {(tests['result'] == 'decrease').sum()} of {len(tests)} steps. "
        f"Significant increases: {(tests['result'] == 'increase').sum()}."
    )
    if n_repeats < min_repeats:
        return (
            f"With {n_repeats} repeats, a step can be significant only if repeats tie exactly. "
            f"Run at least {min_repeats} repeats. {summary}"
        )
    if smallest_p(n_repeats) * len(tests) >= ALPHA:
        summary += f" With {n_repeats} repeats, no step can be significant after Holm's correction."
    return summary


def describe_weights(repeats: pd.DataFrame, provenance: Provenance) -> str:
    """Describe the effect of the weight on one dataset, averaged over models and metrics.

    Parameters
    ----------
    repeats : DataFrame
        The output of :func:`per_repeat` for one dataset.
    provenance : dict
        The provenance record of the dataset.

    Returns
    -------
    str
        The mean unfairness and score at the lowest and the highest weight, and the fraction of
        constant models at the highest weight.
    """
    means = repeats.groupby("unfairness_weight")[["unfairness", "score", "constant"]].mean()
    first = means.iloc[0]
    last = means.iloc[-1]
    terms = get_task_terms(provenance)
    adjective = "constant or nearly constant" if is_pooled(provenance) else "constant"
    constant_summary = (
        f"At weight {last.name:g}, {last.constant:.0%} of the folds have a {adjective} "
        f"{terms.model}."
    )
    if len(means) == 1:
        return (
            f"The unfairness is {last.unfairness:.3f}{terms.unfairness_unit}, and the "
            f"{terms.score} is {last.score:.3f}. {constant_summary}"
        )
    return (
        f"From weight {first.name:g} to {last.name:g}, the unfairness goes from "
        f"{first.unfairness:.3f} to {last.unfairness:.3f}{terms.unfairness_unit}, and the "
        f"{terms.score} goes from {first.score:z.3f} to {last.score:z.3f}. {constant_summary}"
    )
