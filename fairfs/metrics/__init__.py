"""Unfairness metrics, which measure how much a model's predictions differ between groups.

The parameter ``unfairness_metric`` accepts the name of a built-in metric, or a function. Every
metric is 0 if the groups are treated equally.

.. rubric:: Metrics of predicted labels

Unless its entry says otherwise, a metric is the highest rate of any group minus the lowest rate.
TP, FP, FN and TN are a group's numbers of true positives, false positives, false negatives and true
negatives, and n is their sum.

``statistical_parity`` (or ``demographic_parity``)
    The selection rate, (TP + FP) / n.
``conditional_procedure`` (or ``equal_opportunity``)
    The recall, TP / (TP + FN). A group without positive samples is omitted. With
    ``protocol="paper"``, such a group has a recall of 0.
``conditional_use_accuracy_equality`` (or ``predictive_parity``)
    The precision, TP / (TP + FP). A group without positive predictions has a precision of 0.
``overall_accuracy_equality``
    The accuracy, (TP + TN) / n.
``treatment_equality``
    The fraction of the errors that are false positives, FP / (FP + FN). With ``protocol="paper"``,
    the rate is a sigmoid of the larger of FP / FN and FN / FP.
``total_average_equality``
    The mean of the five metrics above.
``equalized_odds``
    The recall and the false positive rate, FP / (FP + TN). The larger difference counts.
``disparate_impact``
    The selection rate, compared as ``1 - lowest / highest``. The four-fifths rule is thus a limit
    of 0.2. This metric requires ``pos_label``, which must be the favourable outcome.

.. rubric:: Metrics of scores

These metrics compare a binary classifier's probabilities or decision values (its *scores*), so they
do not depend on a decision threshold.

``auc_difference``
    The highest ROC AUC of any group, minus the lowest.
``abroca``
    The largest absolute area between the ROC curves of two groups.
``calibration_difference``
    The highest expected calibration error of any group, minus the lowest.

.. rubric:: Metrics for regressors

Each metric subtracts the lowest value of any group from the highest value, and divides the
difference by the standard deviation of the target.

``statistical_parity``
    The mean prediction.
``rmse_difference``
    The root mean squared error.
``residual_difference``
    The mean of the prediction minus the target.

.. rubric:: Custom functions

A function is called like a fairlearn metric, as ``function(y_true, y_pred,
sensitive_features=...)``, once for each sensitive feature. If there are sample weights, the
function also receives ``sample_weight``. The unfairness is the absolute value of the result. During
a search, a result of NaN or a failed fit raises an error that names the subset's features.

- ``y_pred`` contains predicted labels, or a regressor's predicted values. To receive scores
  instead, wrap the function in `make_unfairness_metric`.
- If there is a positive class, the function receives 1 for that class and 0 for every other class,
  whatever the original labels are. With more than two classes and no ``pos_label``, your own
  function receives the original labels, and a fairlearn function is called for each class against
  the rest.
- The function must return 0 for identical groups, so return ``1 - ratio`` instead of a ratio. A
  function of labels is first called on a few synthetic samples, and raises a ``ValueError`` if it
  fails this check. fairlearn's ratio metrics are converted automatically.
- A function that evidently expects scores raises a ``ValueError`` unless it is wrapped. Such a
  function has a second parameter with a name like ``y_score``, or calls a scikit-learn metric like
  ``roc_auc_score``. Other functions of scores cannot be detected, and give wrong values if they are
  not wrapped.
"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fairfs._utils.label_encoding import (
    EncodedColumn,
    check_alignment,
    encode_classes,
    validate_real_values,
)
from fairfs._utils.sample_metadata import make_sample_metadata
from fairfs._utils.types import Label, MetricFunction, SensitiveFeatures
from fairfs.metrics.custom_metrics import EncodedPredictions, call_on_labels, make_unfairness_metric
from fairfs.metrics.definitions import (
    BUILT_IN_METRICS,
    PAPER_METRIC_DEFINITIONS,
    REGRESSION_METRIC_DEFINITIONS,
    SCORE_METRIC_DEFINITIONS,
    Metric,
    find_metric,
)
from fairfs.metrics.sample_metrics import SampleMetricEvaluator
from fairfs.metrics.validation import make_metric_evaluator

__all__ = [
    "METRICS",
    "PAPER_METRICS",
    "REGRESSION_METRICS",
    "SCORE_METRICS",
    "Metric",
    "find_metric",
    "make_unfairness_metric",
    "unfairness",
]

#: The names of the metrics of predicted labels.
METRICS = tuple(metric.name for metric in BUILT_IN_METRICS)
#: The names of the six metrics in the paper, which are a subset of `METRICS`.
PAPER_METRICS = tuple(metric.name for metric in PAPER_METRIC_DEFINITIONS)
#: The names of the metrics of probabilities or decision values.
SCORE_METRICS = tuple(metric.name for metric in SCORE_METRIC_DEFINITIONS)
#: The names of the metrics for regressors.
REGRESSION_METRICS = tuple(metric.name for metric in REGRESSION_METRIC_DEFINITIONS)


def unfairness(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sensitive_features: SensitiveFeatures,
    metric: str | MetricFunction = "statistical_parity",
    pos_label: Label | None = None,
    sample_weight: ArrayLike | None = None,
    protocol: str = "pooled",
    combine: str = "worst",
    small_groups: str = "include",
) -> float:
    """Compute how much a set of predictions differs between groups.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        The true class labels, or the true values of a regression target.
    y_pred : array-like of shape (n_samples,)
        The predicted class labels or values. For a metric of scores, such as "abroca", pass the
        probability or decision value of the positive class.
    sensitive_features : array-like of shape (n_samples,) or (n_samples, n_columns)
        The group of each sample, with one column for each sensitive feature.
    metric : str or callable, default="statistical_parity"
        The name of a metric that `fairfs.metrics` lists, or a function with fairlearn's signature.
        "statistical_parity" and functions apply to both classification and regression. They treat
        the task as regression if `y_true` has more than two distinct values and either array
        contains a number that is not an integer.
    pos_label : label, optional
        The positive class, as for `~fairfs.FairFeatureSelector`. With more than two classes, this
        class is compared with all other classes together. With more than two classes and no
        `pos_label`, each class is compared in that way, and the largest unfairness is returned.
    sample_weight : array-like of shape (n_samples,), optional
        The weight of each sample.
    protocol : {"pooled", "paper"}, default="pooled"
        "paper" selects the paper's definitions of "conditional_procedure" and "treatment_equality",
        which are also parts of "total_average_equality".
    combine : {"worst", "average", "intersect"}, default="worst"
        How several sensitive features give one value, as for `~fairfs.FairFeatureSelector`.
    small_groups : {"include", "exclude"}, default="include"
        By default, all groups count. "exclude" omits the groups that `~fairfs.FairFeatureSelector`
        would consider small among these samples.

    Returns
    -------
    float
        The unfairness, which is 0 if the groups are treated equally. A built-in metric is at most 1
        for a classifier, and is in standard deviations of `y_true` for a regressor.

    Examples
    --------
    The model predicts the positive class for all of group "a" and for half of group "b".

    >>> from fairfs import unfairness
    >>> unfairness([1, 0, 1, 0], [1, 1, 1, 0], sensitive_features=["a", "a", "b", "b"])
    0.5
    """
    check_alignment(
        y_true=y_true,
        y_pred=y_pred,
        sensitive_features=sensitive_features,
        sample_weight=sample_weight,
    )
    response = _infer_response(metric, y_true, y_pred)
    target: EncodedColumn | np.ndarray
    if response == "labels":
        target, values = _encode_labels(y_true, y_pred)
    else:
        is_regression = response == "values"
        target = (
            validate_real_values("y_true", y_true)
            if is_regression
            else encode_classes("y_true", y_true)
        )
        values = validate_real_values("y_pred", y_pred)
    samples = make_sample_metadata(
        target,
        sensitive_features=sensitive_features,
        sample_weight=sample_weight,
        groups=None,
        pos_label=pos_label,
        combine=combine,
        small_groups=small_groups,
    )
    evaluator = make_metric_evaluator(samples, {"metric": metric}, protocol=protocol)
    definition = evaluator.metrics["metric"]
    sensitive = samples.sensitive
    indices = np.arange(samples.n_samples)
    if definition.needs_sample_values:
        if (
            definition.response_method == "predict_proba"
            and not 0 <= values.min() <= values.max() <= 1
        ):
            raise ValueError(
                f"{definition.name} needs probabilities, but y_pred is not from 0 to 1."
            )
        sample_evaluator = SampleMetricEvaluator(samples, indices)
        by_column = sample_evaluator.compute_by_column(definition, values[np.newaxis])
        return sensitive.combine_columns(by_column).item()
    if definition.function:  # it gets the actual samples, and not synthetic ones with their counts
        function_values = []
        for codes, categories in sensitive.columns:
            group_indices = codes[sensitive.group_indices]
            compared = indices[group_indices >= 0]
            predictions = EncodedPredictions(
                group_indices[compared],
                samples.y[compared],
                values[compared],
                samples.get_sample_weight(compared),
            )
            function_values.append(
                call_on_labels(definition.function, samples, predictions, categories)
            )
        return float(sensitive.combine_columns(function_values))
    counter = evaluator.make_counter(indices)
    statistics = counter.count_predictions(values[np.newaxis, counter.sample_indices])
    return evaluator.evaluate_folds([statistics]).unfairness["metric"].item()


def _infer_response(metric: str | MetricFunction, y_true: ArrayLike, y_pred: ArrayLike) -> str:
    """Return whether `y_pred` has "labels", "scores" or regression "values"."""
    if callable(metric):
        if getattr(metric, "response_method", "predict") != "predict":
            return "scores"
    elif (response := find_metric(metric).response) != "labels":
        return response
    elif find_metric(metric, is_regression=True).response != "values":
        return "labels"
    arrays = [np.asarray(y_true), np.asarray(y_pred)]
    has_fractions = any(each.dtype.kind == "f" and (each % 1 > 0).any() for each in arrays)
    return "values" if has_fractions and len(pd.unique(arrays[0].ravel())) > 2 else "labels"


def _encode_labels(y_true: ArrayLike, y_pred: ArrayLike) -> tuple[EncodedColumn, np.ndarray]:
    """Encode both arrays as indices into the union of their classes."""
    true = encode_classes("y_true", y_true)
    predicted = encode_classes("y_pred", y_pred)
    classes = _merge_classes(true.categories.tolist(), predicted.categories.tolist())
    true_indices = np.searchsorted(classes, true.categories)[true.codes]
    predicted_indices = np.searchsorted(classes, predicted.categories)[predicted.codes]
    return EncodedColumn(true_indices, classes), predicted_indices.astype(np.uint8)


def _merge_classes(true: list[Label], predicted: list[Label]) -> np.ndarray:
    """Return the union of the labels, unless y_true and y_pred seem to use different encodings."""
    union = {*true, *predicted}
    are_different_pairs = len(true) == len(predicted) == 2 < len(union)
    mixes_strings_and_numbers = len({isinstance(label, str) for label in union}) > 1
    are_disjoint = len(union) == len(true) + len(predicted) > 3
    look_like_scores = len(union) > 2 * len(true) > 2
    if are_different_pairs or mixes_strings_and_numbers or are_disjoint or look_like_scores:
        raise ValueError(
            f"y_true has the labels {true}, but y_pred has {predicted}. If y_pred has scores, "
            'apply a threshold, or use a metric of scores such as "auc_difference".'
        )
    if union in ({0}, {-1}):
        return np.unique([*union, 1])
    if union == {1}:
        return np.unique([*union, 0])
    if len(union) < 2:
        raise ValueError(f"y_true and y_pred have only one class, {true[0]!r}.")
    return np.unique([*true, *predicted])
