"""Unfairness metrics that users pass as functions with fairlearn's signature."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from inspect import iscode, isfunction, signature
from types import CodeType
from typing import NamedTuple

import numpy as np

from fairfs._utils.parameter_validation import validate_choice
from fairfs._utils.sample_metadata import SampleMetadata
from fairfs._utils.types import MetricFunction
from fairfs.metrics.confusion_counts import GroupStatistics
from fairfs.metrics.definitions import (
    CONDITIONAL_PROCEDURE,
    EQUALIZED_ODDS,
    FALSE_POSITIVE_RATE_OR_ZERO,
    RECALL_OR_ZERO,
    STATISTICAL_PARITY,
    Metric,
    compute_difference,
    compute_ratio_disparity,
)

# The parameter names and scikit-learn functions that identify a metric of scores.
SCORE_IDENTIFIERS = frozenset(
    {
        *("y_score", "y_scores", "y_prob", "y_proba", "pred_decision"),
        *("roc_auc_score", "roc_curve", "average_precision_score", "precision_recall_curve"),
        *("brier_score_loss", "log_loss", "calibration_curve", "det_curve"),
    }
)

# These fairlearn functions take milliseconds per call, and the counts give the same values.
_EQUIVALENT_METRICS = {
    "demographic_parity": STATISTICAL_PARITY,
    "equal_opportunity": replace(CONDITIONAL_PROCEDURE, rates=(RECALL_OR_ZERO,)),
    "equalized_odds": replace(EQUALIZED_ODDS, rates=(RECALL_OR_ZERO, FALSE_POSITIVE_RATE_OR_ZERO)),
}
FAIRLEARN_METRICS = {
    f"{name}_{suffix}": replace(metric, compare=compare)
    for name, metric in _EQUIVALENT_METRICS.items()
    for suffix, compare in (("difference", compute_difference), ("ratio", compute_ratio_disparity))
}


class EncodedPredictions(NamedTuple):
    """Group and class indices, with an entry for each sample."""

    group_indices: np.ndarray
    y_true: np.ndarray
    y_pred: np.ndarray
    sample_weight: np.ndarray | None


@dataclass(frozen=True)
class UnfairnessFunction:
    """A user's function, with the method whose output it needs. See `make_unfairness_metric`."""

    func: MetricFunction
    response_method: str

    def __call__(self, *args: object, **kwargs: object) -> float:
        return self.func(*args, **kwargs)

    def __reduce__(self) -> tuple[object, tuple[MetricFunction, str]]:
        return make_unfairness_metric, (self.func, self.response_method)  # no internal name


def make_unfairness_metric(
    function: MetricFunction, response_method: str = "predict_proba"
) -> MetricFunction:
    """Make an unfairness metric from a function of probabilities or decision values.

    This function is the counterpart of scikit-learn's ``make_scorer``. An unfairness function that
    is not wrapped in this way receives predicted labels.

    Parameters
    ----------
    function : callable
        The function, which is called as ``function(y_true, y_score, sensitive_features=...)``, once
        for each sensitive feature. If there are sample weights, it also receives ``sample_weight``.
        ``y_true`` is 1 for the positive class and 0 otherwise. The function must return 0 for
        identical groups.
    response_method : {"predict_proba", "decision_function", "predict"}, default="predict_proba"
        The method of the estimator that computes ``y_score``. With "decision_function", an
        estimator that has probabilities supplies those instead, because they rank the samples in
        the same order.

    Returns
    -------
    callable
        A value for the parameter ``unfairness_metric``.

    Examples
    --------
    >>> from fairfs import unfairness
    >>> from fairfs.metrics import make_unfairness_metric
    >>> def compute_mean_score_difference(y_true, y_score, *, sensitive_features):
    ...     is_a = sensitive_features == "a"
    ...     return y_score[is_a].mean() - y_score[~is_a].mean()
    >>> metric = make_unfairness_metric(compute_mean_score_difference)
    >>> unfairness([1, 0, 1, 0], [1, 0.5, 0.5, 0], sensitive_features=list("aabb"), metric=metric)
    0.5
    """
    if not callable(function):
        raise ValueError(f"function is {function!r}, but must be callable.")
    validate_choice(
        "response_method", response_method, ("predict_proba", "decision_function", "predict")
    )
    return UnfairnessFunction(function, response_method)


make_unfairness_metric.__module__ = "fairfs.metrics"  # the path that pickles store


def _unwrap_partial(function: MetricFunction) -> MetricFunction:
    """Return the function inside a ``functools.partial`` or an `UnfairnessFunction`."""
    return _unwrap_partial(function.func) if hasattr(function, "func") else function


def get_metric_name(metric: str | MetricFunction) -> str:
    if isinstance(metric, str):
        return metric
    function = _unwrap_partial(metric)
    return getattr(function, "__name__", type(function).__name__)


class _FairlearnMetric(NamedTuple):
    """What a function from fairlearn computes. This is the one adapter for its private fields."""

    transform: str  # ends in how the groups are compared, such as "difference" or "ratio"
    base_metric: MetricFunction  # the per-group function of a derived metric, or the metric itself

    @classmethod
    def from_function(cls, function: MetricFunction) -> _FairlearnMetric | None:
        unwrapped = _unwrap_partial(function)
        if not str(getattr(unwrapped, "__module__", "")).startswith("fairlearn."):
            return None
        transform = getattr(unwrapped, "_transform", get_metric_name(function))
        return cls(transform, getattr(unwrapped, "_metric_fn", unwrapped))

    @property
    def is_ratio(self) -> bool:
        return self.transform.endswith("ratio")


def make_custom_metric(function: MetricFunction, samples: SampleMetadata) -> Metric:
    """Validate that `function` is a disparity, and return its definition."""
    name = get_metric_name(function)
    fairlearn = _FairlearnMetric.from_function(function)
    if fairlearn and not fairlearn.transform.endswith(("difference", "ratio")):
        raise ValueError(
            f"{name} is not a disparity, which is 0 for equal groups. "
            "Use its _difference or _ratio variant."
        )
    response_method = getattr(function, "response_method", None)
    metric = Metric(
        name=name,
        description=f"The groups should be alike by {name}.",
        function=function,
        compare=compute_ratio_disparity if fairlearn and fairlearn.is_ratio else compute_difference,
    )
    if response_method not in (None, "predict"):
        samples.require_pos_label(name)
        return replace(metric, response="scores", response_method=response_method)
    if samples.is_regression:
        return replace(
            metric, response="labels" if fairlearn and name in FAIRLEARN_METRICS else "values"
        )
    base_metric = fairlearn.base_metric if fairlearn else _unwrap_partial(function)
    if response_method is None and _is_score_metric(base_metric):
        raise ValueError(
            f"unfairness_metric={name} expects scores or probabilities, but it would receive "
            "predicted labels. Wrap it in fairfs.metrics.make_unfairness_metric."
        )
    samples.require_pos_label(name)
    if not fairlearn:
        _check_zero_for_equal_groups(function, samples)
    elif isfunction(function) and name in FAIRLEARN_METRICS:
        return replace(FAIRLEARN_METRICS[name], name=name)
    return metric


def _is_score_metric(function: MetricFunction) -> bool:
    """Return whether a function's parameters, or the functions that it calls, are for scores."""
    names = _collect_names(function.__code__) if isfunction(function) else set()
    with suppress(ValueError):  # a function written in C may have no signature
        names.update(list(signature(function).parameters)[1:2])
    return not names.isdisjoint(SCORE_IDENTIFIERS)


def _collect_names(code: CodeType) -> set[str]:
    """Return the global, enclosed and attribute names that `code` and its inner functions use."""
    inner_names = map(_collect_names, filter(iscode, code.co_consts))
    return {*code.co_names, *code.co_freevars}.union(*inner_names)


def _check_zero_for_equal_groups(function: MetricFunction, samples: SampleMetadata) -> None:
    identity = np.eye(samples.n_classes)
    confusion = 3 * identity + np.roll(identity, 1, axis=1)
    categories = samples.sensitive.columns[0].categories
    counts = np.array([confusion] * len(categories))[..., np.newaxis]
    (value,) = call_on_counts(function, samples, GroupStatistics(counts, counts), categories)
    if value > 1e-6:
        raise ValueError(
            f"{get_metric_name(function)} gives {value:.4g} for groups with identical predictions, "
            "but an unfairness metric must give 0. For a ratio, pass a function that returns "
            "1 - ratio."
        )


def expand_counts(counts: GroupStatistics, *, is_weighted: bool) -> Iterator[EncodedPredictions]:
    """Yield, for each model, synthetic samples that have exactly its confusion counts."""
    *shape, n_models = counts.unweighted.shape
    cell_indices = np.indices(shape).reshape(3, -1)
    sizes = counts.unweighted.reshape(-1, n_models).round().astype(int)
    mean_weights = counts.weighted.reshape(-1, n_models) / np.maximum(sizes, 1)
    for model in range(n_models):
        group_indices, y_true, y_pred = cell_indices.repeat(sizes[:, model], axis=1)
        sample_weight = mean_weights[:, model].repeat(sizes[:, model]) if is_weighted else None
        yield EncodedPredictions(group_indices, y_true, y_pred, sample_weight)


def call_on_counts(
    function: MetricFunction,
    samples: SampleMetadata,
    counts: GroupStatistics,
    categories: np.ndarray,
) -> np.ndarray:
    """Return the function's value for each model, from the counts of one column's `categories`."""
    by_model = expand_counts(counts, is_weighted=samples.is_weighted)
    return np.array([call_on_labels(function, samples, each, categories) for each in by_model])


def call_on_labels(
    function: MetricFunction,
    samples: SampleMetadata,
    predictions: EncodedPredictions,
    categories: np.ndarray,
) -> float:
    """Return the function's value on class indices. The group indices refer to `categories`."""
    group_indices, y_true, y_pred, sample_weight = predictions
    is_fairlearn = _FairlearnMetric.from_function(function) is not None
    values = [
        call_function(
            function, labels[y_true], labels[y_pred], categories[group_indices], sample_weight
        )
        for labels in _get_label_mappings(samples, is_fairlearn=is_fairlearn)
    ]
    return float(np.max(values))


def call_function(
    function: MetricFunction,
    y_true: np.ndarray,
    y_pred: np.ndarray,
    sensitive_features: np.ndarray,
    sample_weight: np.ndarray | None,
) -> float:
    """Call a user's function, and return its result as a non-negative disparity."""
    kwargs = {} if sample_weight is None else {"sample_weight": sample_weight}
    value = function(y_true, y_pred, sensitive_features=sensitive_features, **kwargs)
    fairlearn = _FairlearnMetric.from_function(function)
    if fairlearn and fairlearn.is_ratio:  # NaN means that all rates are 0, and thus equal
        value = 0 if np.isnan(value) else 1 - value
    return float(np.abs(value))


def _get_label_mappings(samples: SampleMetadata, *, is_fairlearn: bool) -> list[np.ndarray]:
    """Return, for each call of a function, the label that it receives for each class index."""
    one_vs_rest = np.eye(samples.n_classes, dtype=int)
    if samples.pos_index is not None:
        return [one_vs_rest[samples.pos_index]]
    if is_fairlearn:  # fairlearn treats label 1 as positive, so each class is 1 in one call
        return list(one_vs_rest)
    return [samples.classes]
