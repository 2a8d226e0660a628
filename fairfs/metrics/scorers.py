"""Validate the parameter ``scoring``, which is a name or a scikit-learn scorer."""

from collections.abc import Callable
from inspect import signature
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import cohen_kappa_score, get_scorer, get_scorer_names, make_scorer, r2_score

from fairfs._utils.parameter_validation import validate_choice
from fairfs._utils.sample_metadata import SampleMetadata
from fairfs._utils.types import Scorer
from fairfs.metrics.classification_scores import COUNT_SCORES, POSITIVE_CLASS_SCORES
from fairfs.metrics.confusion_counts import GroupStatistics
from fairfs.metrics.custom_metrics import expand_counts, get_metric_name
from fairfs.metrics.ranking import ScoreRanking
from fairfs.metrics.regression import MOMENT_SCORES

ROC_AUC = "roc_auc"


class ScorerArguments(NamedTuple):
    """The arguments from which ``make_scorer`` built a scorer."""

    function: Callable[..., float]
    kwargs: dict[str, Any]
    sign: int
    response_method: str | tuple[str, ...]


def get_scorer_arguments(scoring: str | Scorer) -> ScorerArguments | None:
    """Return None unless `scoring` is from ``make_scorer``. scikit-learn has no public accessor."""
    if not hasattr(scoring, "_score_func"):
        return None
    fields = vars(scoring)
    return ScorerArguments(
        fields["_score_func"], fields["_kwargs"], fields["_sign"], fields["_response_method"]
    )


def get_scorer_name(scoring: str | Scorer) -> str:
    arguments = get_scorer_arguments(scoring)
    return get_metric_name(arguments.function if arguments else scoring)


def uses_labels(scoring: str | Scorer) -> bool:
    """Return whether `scoring` is a scikit-learn scorer that needs only predicted labels."""
    arguments = get_scorer_arguments(scoring)
    return arguments is not None and arguments.response_method == "predict"


def uses_scores(scoring: str | Scorer) -> bool:
    """Return whether `scoring` is known to use only probabilities or decision values."""
    arguments = get_scorer_arguments(scoring)
    return scoring == ROC_AUC or (arguments is not None and arguments.response_method != "predict")


def validate_scoring(scoring: str | Scorer | None, samples: SampleMetadata) -> str | Scorer:
    """Return the name of a score that fairfs computes itself, or else a scorer."""
    if scoring is None:
        return "r2" if samples.is_regression else "balanced_accuracy"
    if callable(scoring):
        if _is_sklearn_metric(scoring) and hasattr(scoring, "__name__"):
            raise ValueError(
                f"scoring is the metric {scoring.__name__}. Wrap it in sklearn.metrics.make_scorer."
            )
        _check_scorer_task(scoring, samples)
        name = _find_scorer_name(scoring, samples)
        return scoring if name is None else validate_scoring(name, samples)
    validate_choice("scoring", scoring, sorted({*COUNT_SCORES, *get_scorer_names()}))
    if samples.is_regression and scoring in MOMENT_SCORES:
        return scoring
    if samples.is_regression or scoring not in COUNT_SCORES:
        _check_scorer_task(_get_named_scorer(scoring), samples)
    if scoring == ROC_AUC:
        if samples.n_classes > 2:
            raise ValueError(
                f"roc_auc needs two classes. For {samples.n_classes}, use roc_auc_ovr."
            )
        return scoring
    if scoring not in COUNT_SCORES:
        return _make_named_scorer(scoring, samples)
    if scoring in POSITIVE_CLASS_SCORES:
        samples.require_pos_label(scoring)
        if samples.pos_index is None:
            raise ValueError(
                f"{scoring} scores one class of {samples.n_classes}. "
                "Set pos_label, or use f1_macro."
            )
    return scoring


def score_counts(scorer: Scorer, samples: SampleMetadata, counts: GroupStatistics) -> np.ndarray:
    """Return each model's score, for a scorer that `uses_labels`."""
    arguments = get_scorer_arguments(scorer)
    assert arguments is not None
    scores = []
    for _, y_true, y_pred, weights in expand_counts(counts, is_weighted=samples.is_weighted):
        kwargs = arguments.kwargs | ({} if weights is None else {"sample_weight": weights})
        scores.append(
            arguments.function(samples.classes[y_true], samples.classes[y_pred], **kwargs)
        )
    return arguments.sign * np.array(scores)


def compute_weighted_score(
    scoring: str | Scorer,
    samples: SampleMetadata,
    indices: np.ndarray,
    y_pred: np.ndarray,
    y_score: np.ndarray | None,
    sample_weight: np.ndarray | None,
) -> float:
    """Return one model's score on the samples `indices`, for ROC AUC or a scikit-learn scorer."""
    if scoring == ROC_AUC:
        assert y_score is not None
        ranking = ScoreRanking(samples, [indices], [y_score[np.newaxis]], sample_weight)
        return ranking.compute_roc_auc().item()
    arguments = get_scorer_arguments(scoring)
    if arguments is None or (uses_scores(scoring) and y_score is None):
        raise ValueError(
            f"scoring={scoring!r} cannot be resampled. Intervals need a scorer from "
            "sklearn.metrics.make_scorer, and two classes if that scorer uses probabilities."
        )
    if uses_scores(scoring):
        response = y_score
    else:
        response = y_pred if samples.is_regression else samples.classes[y_pred]
    kwargs = arguments.kwargs | ({} if sample_weight is None else {"sample_weight": sample_weight})
    return arguments.sign * arguments.function(samples.get_target(indices), response, **kwargs)


def _get_named_scorer(name: str) -> Scorer:
    return make_scorer(cohen_kappa_score) if name == "cohen_kappa" else get_scorer(name)


def _is_sklearn_metric(function: object) -> bool:
    return getattr(function, "__module__", "").startswith("sklearn.metrics")


def _check_scorer_task(scorer: Scorer, samples: SampleMetadata) -> None:
    """Raise an error if a scikit-learn metric is for the other kind of estimator."""
    arguments = get_scorer_arguments(scorer)
    if arguments is None or not _is_sklearn_metric(arguments.function):
        return
    name = arguments.function.__name__
    is_regression_metric = arguments.function.__module__ == r2_score.__module__
    if samples.is_regression and not is_regression_metric:
        raise ValueError(
            f"scoring uses {name}, a classification metric, but the estimator is a regressor. "
            'Use a regression metric such as "r2".'
        )
    if not samples.is_regression and is_regression_metric and uses_labels(scorer):
        raise ValueError(
            f"scoring uses {name}, a regression metric, but the estimator is a classifier, which "
            "treats each value of y as an unordered class. Use a regressor, or a classification "
            'metric such as "balanced_accuracy".'
        )


def _make_named_scorer(name: str, samples: SampleMetadata) -> Scorer:
    """Return scikit-learn's scorer of that name, with ``pos_label`` set if it takes one."""
    scorer = get_scorer(name)  # this is a deep copy
    arguments = get_scorer_arguments(scorer)
    assert arguments is not None
    is_binary = samples.n_classes == 2 and arguments.kwargs.get("average", "binary") == "binary"
    if is_binary and "pos_label" in signature(arguments.function).parameters:
        samples.require_pos_label(name)
        arguments.kwargs["pos_label"] = samples.classes.tolist()[samples.binary_pos_index]
    return scorer


def _find_scorer_name(scorer: Scorer, samples: SampleMetadata) -> str | None:
    """Return the name of the scorer that is equivalent to `scorer`, if there is one."""
    arguments = get_scorer_arguments(scorer)
    if arguments is None or not _is_sklearn_metric(arguments.function):
        return None
    for name in (*get_scorer_names(), "cohen_kappa"):
        other = get_scorer_arguments(_get_named_scorer(name))
        if (
            other is not None
            and other.function is arguments.function
            and _normalize_arguments(other, samples) == _normalize_arguments(arguments, samples)
        ):
            return name
    return None


def _normalize_arguments(arguments: ScorerArguments, samples: SampleMetadata) -> str:
    """Return a string that is equal for equivalent scorers. A named scorer follows pos_label."""
    parameters = signature(arguments.function).parameters
    kwargs = {name: parameter.default for name, parameter in parameters.items()} | arguments.kwargs
    pos_label = None if samples.pos_index is None else samples.classes[samples.pos_index]
    is_binary = kwargs.get("average", "binary") == "binary"
    if not is_binary or arguments.kwargs.get("pos_label", pos_label) == pos_label:
        kwargs.pop("pos_label", None)
    if kwargs.get("zero_division") == "warn":
        kwargs["zero_division"] = 0
    return repr([arguments.sign, arguments.response_method, kwargs])
