"""The checks that each claim of the paper implies.

The notebook 08_replication states the claims, under the numbers that `CLAIMS` assigns.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from fairfs._utils.display_labels import label
from fairfs.analysis import PUBLISHED, SERIES
from fairfs.replication.claim_statistics import ClaimStatistics
from fairfs.replication.paper_constants import (
    ACCURACY,
    LOGISTIC,
    MATH_UNFAIRNESS,
    MEAN_OTHER_CORRELATION,
    MEAN_SIGNIFICANT_CORRELATION,
    MODEL_LABELS,
    N_STEPS,
    NAIVE_BAYES,
    PARITY,
    TREATMENT,
    TREE,
    USE_ACCURACY,
)

MAX_WEAK_CORRELATION = 0.3
# The tolerances between a replicated value and the value that the paper reports.
MEAN_TOLERANCE = 0.02
FRACTION_TOLERANCE = 0.05
CORRELATION_TOLERANCE = 0.1


class Check(NamedTuple):
    """The result of one check of a claim."""

    description: str  # the measured values; empty for a second check on the same values
    passed: bool
    criterion: str  # what the check confirms if it passes, as a noun phrase
    case: str = ""  # the dataset or classifier, if the claim has one check for each


class Claim(NamedTuple):
    """A claim in one sentence, the function that checks it, and any dataset that it requires."""

    summary: str
    run_checks: Callable[[ClaimStatistics], Iterator[Check]]
    required_dataset: str | None = None


def _format_dataset_name(dataset: str) -> str:
    return dataset.removeprefix("student_").title()


def _get_endpoint_means(
    statistics: ClaimStatistics, dataset: str, model: str, column: str
) -> pd.Series:
    """Return the means of `column` over all metrics, at weights 0 and 4."""
    by_weight = statistics.means.loc[dataset, model][column].groupby("unfairness_weight")
    return by_weight.mean()[[0, 4]]


def _is_close(measured: Sequence[float], reported: Sequence[float]) -> bool:
    return np.allclose(measured, reported, atol=MEAN_TOLERANCE, rtol=0)


def _check_decrease_count(steps: pd.Series, reported_count: int, case: str = "") -> Check:
    n_decreases = (steps == "decrease").sum()
    n_increases = (steps == "increase").sum()
    min_decreases = reported_count - FRACTION_TOLERANCE * N_STEPS
    description = f"{case} {n_decreases} decreases and {n_increases} increases".strip()
    criterion = "the reported number of significant decreases"
    return Check(description, n_decreases >= min_decreases, criterion, case)


def _check_math_unfairness(statistics: ClaimStatistics) -> Iterator[Check]:
    for model, reported in MATH_UNFAIRNESS.items():
        start, end = _get_endpoint_means(statistics, "student_math", model, "unfairness")
        case = MODEL_LABELS[model]
        yield Check(f"{case} {start:.3f} → {end:.3f}", end < start, "a decrease", case)
        yield Check("", _is_close([start, end], reported), "the reported values", case)


def _check_unfairness_decreases(statistics: ClaimStatistics) -> Iterator[Check]:
    reported_counts = {"simulated": 52, "adult": 59, "student_math": 42, "student_academics": 40}
    for dataset, reported_count in reported_counts.items():
        if dataset in statistics.datasets:
            steps = statistics.steps["unfairness"][dataset]
            yield _check_decrease_count(steps, reported_count, _format_dataset_name(dataset))


def _check_adult_first_step(statistics: ClaimStatistics) -> Iterator[Check]:
    for column, column_label, reported in [
        ("unfairness", "unfairness", (0.183, 0.098)),
        ("score", "balanced accuracy", (0.759, 0.716)),
    ]:
        start, end = statistics.means.loc["adult", LOGISTIC, PARITY][column][[0, 1]]
        description = f"{column_label} {start:.3f} → {end:.3f}"
        yield Check(description, _is_close([start, end], reported), f"the reported {column_label}")


def _check_adult_parity_range(statistics: ClaimStatistics) -> Iterator[Check]:
    for model, model_label in MODEL_LABELS.items():
        unfairness = statistics.means.loc[("adult", model, PARITY, 1), "unfairness"]
        is_in_range = 0.05 <= unfairness <= 0.12
        yield Check(f"{model_label} {unfairness:.3f}", is_in_range, "this range", model_label)


def _check_academics_accuracy_equality(statistics: ClaimStatistics) -> Iterator[Check]:
    for model, model_label in MODEL_LABELS.items():
        steps = statistics.steps["unfairness"]["student_academics", model, ACCURACY]
        n_decreases = (steps == "decrease").sum()
        description = f"{model_label} {n_decreases} decreases in 4 steps"
        yield Check(description, n_decreases == 0, "the absence of a decrease", model_label)


def _check_correlations(statistics: ClaimStatistics) -> Iterator[Check]:
    r = statistics.correlations["r"]
    is_significant = (r > 0) & (statistics.correlations["p"] < 0.01)
    yield Check(
        f"{is_significant.sum()} of {len(r)} series",
        is_significant.mean() >= 0.8 - FRACTION_TOLERANCE,
        "the fraction of series that are correlated",
    )
    significant_mean = r[is_significant].mean()
    yield Check(
        f"mean r = {significant_mean:.3f}",
        abs(significant_mean - MEAN_SIGNIFICANT_CORRELATION) <= CORRELATION_TOLERANCE,
        "the reported strength of the correlation",
    )
    if not is_significant.all():
        other_mean = r[~is_significant].mean()
        yield Check(
            f"in the other series, mean r = {other_mean:.3f}",
            abs(other_mean - MEAN_OTHER_CORRELATION) <= CORRELATION_TOLERANCE,
            "the mean correlation of the other series",
        )


def _check_best_and_worst_metrics(statistics: ClaimStatistics) -> Iterator[Check]:
    for dataset, model, reported_best in [
        ("simulated", LOGISTIC, PARITY),
        ("student_academics", TREE, ACCURACY),
    ]:
        if dataset not in statistics.datasets:
            continue
        means = statistics.means.loc[dataset, model].xs(1, level="unfairness_weight")
        best = {means["unfairness"].idxmin(), means["score"].idxmax()}
        worst = {means["unfairness"].idxmax(), means["score"].idxmin()}
        for rank, metrics, reported in [("best", best, reported_best), ("worst", worst, TREATMENT)]:
            metric_label = label(min(metrics)).lower() if len(metrics) == 1 else "no single metric"
            case = _format_dataset_name(dataset)
            description = f"{case} {rank}: {metric_label}"
            yield Check(description, metrics == {reported}, f"the {rank} metric", case)


def _check_score_without_improvement(statistics: ClaimStatistics) -> Iterator[Check]:
    loses_score = statistics.endpoints.query("unfairness != 'decrease'")["score"] == "decrease"
    if len(loses_score):
        description = (
            f"{len(loses_score)} series are no fairer at weight 4 than at weight 0, "
            f"and {loses_score.sum()} of them lose accuracy"
        )
        yield Check(description, not loses_score.any(), "the claim in every such series")
        yield Check("", not loses_score.all(), "the claim in at least one series")


def _check_selection_decreases(
    statistics: ClaimStatistics, column: str, reported_count: int
) -> Iterator[Check]:
    yield _check_decrease_count(statistics.steps[column]["simulated"], reported_count)
    for model, model_label in MODEL_LABELS.items():
        start, end = _get_endpoint_means(statistics, "simulated", model, column)
        yield Check(
            f"{model_label} {start:.2f} → {end:.2f}", end < start, "a decrease", model_label
        )


def _check_sensitive_feature_decreases(statistics: ClaimStatistics) -> Iterator[Check]:
    return _check_selection_decreases(statistics, "sensitive_chosen", reported_count=51)


def _check_unfair_feature_decreases(statistics: ClaimStatistics) -> Iterator[Check]:
    return _check_selection_decreases(statistics, "unfair_chosen", reported_count=46)


def _check_unfair_feature_unchanged(statistics: ClaimStatistics) -> Iterator[Check]:
    series = ("simulated", NAIVE_BAYES, PARITY)
    rates = ", ".join(f"{rate:.2f}" for rate in statistics.means.loc[series]["unfair_chosen"])
    n_changes = (statistics.steps["unfair_chosen"][series] != "none").sum()
    description = f"selection rates {rates} at weights 0 to 4; {n_changes} significant steps"
    yield Check(description, n_changes == 0, "the absence of a change")


def _check_initial_unfairness_effect(statistics: ClaimStatistics) -> Iterator[Check]:
    initial_unfairness = statistics.means["unfairness"].xs(0, level="unfairness_weight")
    n_decreases = (statistics.steps["unfairness"] == "decrease").groupby(SERIES).sum()
    for dataset in PUBLISHED:
        if dataset in statistics.datasets and n_decreases[dataset].nunique() > 1:
            rho, p = stats.spearmanr(initial_unfairness[dataset], n_decreases[dataset])
            case = _format_dataset_name(dataset)
            description = f"{case} ρ = {rho:.2f} (p = {p:.2g})"
            yield Check(description, rho > 0 and p < 0.05, "this relation", case)


def _check_weak_parity_correlation(statistics: ClaimStatistics) -> Iterator[Check]:
    for model, model_label in MODEL_LABELS.items():
        r = statistics.correlations["r"]["simulated", model, PARITY]
        measurement = "does not vary" if np.isnan(r) else f"r = {r:.2f}"
        is_weak = np.isnan(r) or abs(r) < MAX_WEAK_CORRELATION
        yield Check(f"{model_label} {measurement}", is_weak, "a weak correlation", model_label)


def _check_unaffected_series(statistics: ClaimStatistics) -> Iterator[Check]:
    series = [
        ("simulated", model, metric)
        for model in (NAIVE_BAYES, LOGISTIC)
        for metric in (USE_ACCURACY, PARITY)
    ]
    for column, column_label in {"unfairness": "unfairness", "score": "balanced accuracy"}.items():
        is_changed = statistics.endpoints.loc[series, column] != "none"
        description = f"{column_label} changes in {is_changed.sum()} of 4 series"
        yield Check(
            description, not is_changed.any(), f"unchanged {column_label}", "all four series"
        )
        yield Check("", not is_changed.all(), f"unchanged {column_label}", "at least one series")


def _check_last_steps_unchanged(statistics: ClaimStatistics) -> Iterator[Check]:
    steps = statistics.steps["sensitive_chosen"]["simulated", NAIVE_BAYES, PARITY]
    for from_weight in (2, 3):
        result = steps.iloc[from_weight]
        result_label = "no significant change" if result == "none" else result
        case = f"weight {from_weight} → {from_weight + 1}"
        yield Check(f"{case}: {result_label}", result == "none", "the absence of a change", case)


def _check_every_metric_effective(statistics: ClaimStatistics) -> Iterator[Check]:
    is_changed = statistics.steps["sensitive_chosen"]["simulated"] != "none"
    is_effective = is_changed.groupby("unfairness_metric").any()
    description = f"some step is significant for {is_effective.sum()} of 6 metrics"
    yield Check(description, is_effective.all(), "an effect for every metric")
    yield Check("", is_effective.any(), "an effect for at least one metric")


CLAIMS = {
    1: Claim(
        "On Math, the weight reduces the unfairness by the reported amounts.",
        _check_math_unfairness,
        "student_math",
    ),
    2: Claim("Most steps reduce the unfairness significantly.", _check_unfairness_decreases),
    3: Claim(
        "On Adult, weight 1 removes much unfairness at a small cost in accuracy.",
        _check_adult_first_step,
        "adult",
    ),
    4: Claim(
        "On Adult, weight 1 brings statistical parity to between 0.05 and 0.12.",
        _check_adult_parity_range,
        "adult",
    ),
    5: Claim(
        "On Academics, the weight does not improve overall accuracy equality.",
        _check_academics_accuracy_equality,
        "student_academics",
    ),
    6: Claim("In most series, accuracy and unfairness decrease together.", _check_correlations),
    7: Claim(
        "At weight 1, statistical parity gives the best results on Simulated, overall accuracy "
        "equality gives the best on Academics, and treatment equality gives the worst on both.",
        _check_best_and_worst_metrics,
    ),
    8: Claim(
        "Where the weight does not reduce the unfairness, it costs no accuracy.",
        _check_score_without_improvement,
    ),
    9: Claim(
        "On Simulated, a higher weight selects the sensitive feature less often.",
        _check_sensitive_feature_decreases,
        "simulated",
    ),
    10: Claim(
        "On Simulated, a higher weight selects the unfair feature less often.",
        _check_unfair_feature_decreases,
        "simulated",
    ),
    11: Claim(
        "On Simulated, with naive Bayes and statistical parity, the weight does not affect the "
        "selection of the unfair feature.",
        _check_unfair_feature_unchanged,
        "simulated",
    ),
    12: Claim(
        "The metrics that the weight does not improve are those that start with low unfairness.",
        _check_initial_unfairness_effect,
    ),
    13: Claim(
        "On Simulated, accuracy is at most weakly correlated with statistical parity.",
        _check_weak_parity_correlation,
        "simulated",
    ),
    14: Claim(
        "On Simulated, with naive Bayes and logistic regression, the weight has no effect under "
        "statistical parity or conditional use accuracy equality.",
        _check_unaffected_series,
        "simulated",
    ),
    15: Claim(
        "On Simulated, with naive Bayes and statistical parity, weights above 2 do not affect the "
        "selection of the sensitive feature.",
        _check_last_steps_unchanged,
        "simulated",
    ),
    16: Claim(
        "On Simulated, the weight affects the selection of the sensitive feature under every "
        "metric.",
        _check_every_metric_effective,
        "simulated",
    ),
}
