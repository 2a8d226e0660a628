"""Compute a built-in metric from per-group confusion counts or residual moments."""

from collections.abc import Collection

import numpy as np

from fairfs._utils.sample_metadata import SampleMetadata
from fairfs.metrics.definitions import Metric, Outcomes
from fairfs.metrics.regression import Moments


def get_outcomes(counts: np.ndarray, pos_index: int | None) -> Outcomes:
    """Return the outcomes of the positive class or, without one, of each class against the rest."""
    n_classes = counts.shape[1]
    if n_classes == 2:
        positive = 1 if pos_index is None else pos_index  # None only for symmetric metrics
        negative = 1 - positive
        return Outcomes(
            true_positives=counts[:, positive, positive, np.newaxis],
            false_positives=counts[:, negative, positive, np.newaxis],
            false_negatives=counts[:, positive, negative, np.newaxis],
            true_negatives=counts[:, negative, negative, np.newaxis],
        )
    classes = np.arange(n_classes) if pos_index is None else np.array([pos_index])
    true = counts.sum(axis=2)
    predicted = counts.sum(axis=1)
    true_positives = counts[:, classes, classes]
    false_positives = predicted[:, classes] - true_positives
    negatives = true.sum(axis=1, keepdims=True) - true[:, classes]
    return Outcomes(
        true_positives=true_positives,
        false_positives=false_positives,
        false_negatives=true[:, classes] - true_positives,
        true_negatives=negatives - false_positives,
    )


def compute_disparities(
    counts: np.ndarray, metrics: Collection[Metric], pos_index: int | None
) -> list[np.ndarray]:
    """Return each metric's largest disparity over its rates and the classes.

    Any trailing axes of `counts` are kept.
    """
    outcomes: Outcomes | Moments
    if any(metric.response == "values" for metric in metrics):
        outcomes = Moments.from_statistics(counts)
        has_samples = outcomes.weight > 0
    else:
        outcomes = get_outcomes(counts, pos_index)
        has_samples = np.add.reduce(counts, axis=(1, 2))[:, np.newaxis] > 0
    cache: dict[str, np.ndarray] = {}  # a mean of metrics reuses its parts

    def get_disparity(metric: Metric) -> np.ndarray:
        if metric.name not in cache:
            cache[metric.name] = compute_mean(metric) if metric.mean_of else compute_max(metric)
        return cache[metric.name]

    def compute_mean(metric: Metric) -> np.ndarray:
        first, *others = map(get_disparity, metric.mean_of)
        return sum(others, first) / len(metric.mean_of)

    def compute_max(metric: Metric) -> np.ndarray:
        largest = np.zeros(counts.shape[3:])
        for rate in metric.rates:
            values = np.where(has_samples, rate(outcomes), np.nan)
            by_class = metric.compare(np.fmin.reduce(values), np.fmax.reduce(values))
            largest = np.fmax(largest, np.fmax.reduce(by_class))
        return largest

    with np.errstate(divide="ignore", invalid="ignore"):
        return [get_disparity(metric) for metric in metrics]


def compute_disparity(counts: np.ndarray, metric: Metric, pos_index: int | None) -> np.ndarray:
    return compute_disparities(counts, [metric], pos_index)[0]


def find_undefined_metrics(
    metrics: dict[str, Metric], samples: SampleMetadata, indices: np.ndarray | slice
) -> dict[str, str]:
    """Return an error message for each metric that the true labels of `indices` leave undefined."""
    n_classes = samples.n_classes
    n_strata = samples.sensitive.n_groups * n_classes
    stratum_weights = np.bincount(samples.strata[indices], samples.sample_weight[indices], n_strata)
    messages = {}
    for sizes in samples.sensitive.sum_by_category(stratum_weights.reshape(-1, n_classes)):
        present = sizes[sizes.any(axis=1)]
        if len(present) < 2:
            message = (
                "Only one group has rows to evaluate. Unfairness compares at least two groups."
            )
            return dict.fromkeys(metrics, message)
        if present.all():  # every group has every class
            continue
        perfect_counts = present[:, :, np.newaxis] * np.eye(n_classes)
        outcomes = get_outcomes(perfect_counts, samples.pos_index)
        for key, metric in metrics.items():
            if reason := _describe_undefined_rate(metric, outcomes):
                messages[key] = f"{metric.name} {reason}."
    return messages


def _describe_undefined_rate(metric: Metric, outcomes: Outcomes) -> str | None:
    """Return None if, for some class, at least two groups have each of the metric's rates."""
    if metric.mean_of:
        reasons = (_describe_undefined_rate(part, outcomes) for part in metric.mean_of)
        return next(filter(None, reasons), None)
    if metric.conditional_on != "truth":
        return None
    if metric.score_disparity:
        has_curve = (outcomes.positives > 0) & (outcomes.negatives > 0)
        return (
            None
            if has_curve.sum() > 1
            else "compares ROC curves, but fewer than two groups have both classes"
        )
    is_comparable = np.ones(outcomes.total.shape[1:], bool)
    for rate in metric.rates:
        with np.errstate(invalid="ignore"):
            is_comparable &= np.isfinite(rate(outcomes)).sum(axis=0) > 1
        if not is_comparable.any():
            return f"compares {rate.name}, but fewer than two groups have {rate.denominator}"
    return None
