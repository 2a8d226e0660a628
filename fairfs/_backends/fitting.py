"""Validate, seed and fit a user's estimator, and compute its scores."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from sklearn import config_context
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import get_scorer
from sklearn.model_selection import TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import has_fit_parameter

from fairfs._utils.sklearn_compat import requests_sample_weight, validate_parameters
from fairfs._utils.types import Estimator, Table


class ScalerAndEstimator(NamedTuple):
    """The result of `split_scaler`."""

    scaler: StandardScaler | None
    estimator: Estimator


def split_scaler(estimator: Estimator, *, allow_weighted: bool = False) -> ScalerAndEstimator:
    """Split a Pipeline of a StandardScaler and a model. Any other estimator is not split.

    Callers fit the scaler without weights, so one that requests them needs `allow_weighted`.
    """
    if type(estimator) is Pipeline:
        *transformers, final_step = (step for _, step in estimator.steps)
        is_scaler = [type(step) for step in transformers] == [StandardScaler]
        if is_scaler and (allow_weighted or not requests_sample_weight(transformers[0])):
            return ScalerAndEstimator(scaler=transformers[0], estimator=final_step)
    return ScalerAndEstimator(scaler=None, estimator=estimator)


def is_search_cv(estimator: Estimator) -> bool:
    """Return whether `estimator` tunes and refits an inner estimator, as GridSearchCV does."""
    return all(hasattr(estimator, name) for name in ("estimator", "refit", "error_score"))


def _get_weight_parameter(estimator: Estimator) -> str | None:
    """Return the keyword of ``fit`` for sample weights, or None if they need metadata routing."""
    if isinstance(estimator, Pipeline):
        step_name, classifier = estimator.steps[-1]
        parameter = _get_weight_parameter(classifier)
        transformers = Pipeline(estimator.steps[:-1]).get_params().values()
        if parameter is None or any(map(requests_sample_weight, transformers)):
            return None
        return f"{step_name}__{parameter}"
    if is_search_cv(estimator) and not isinstance(estimator, TunedThresholdClassifierCV):
        return _get_weight_parameter(estimator.estimator)
    if has_fit_parameter(estimator, "sample_weight"):
        return "sample_weight"
    if not any(has_fit_parameter(estimator, name) for name in ("params", "fit_params")):
        raise ValueError(
            f"sample_weight was passed, but {type(estimator).__name__} cannot be fitted with "
            "weights. Omit sample_weight, or use another estimator."
        )
    if (inner_estimator := getattr(estimator, "estimator", None)) is not None:
        _get_weight_parameter(inner_estimator)  # raises if it does not support weights
    return None


def _request_weights(estimator: Estimator) -> None:
    """Route sample weights to nested classifiers and scorers, and to steps that request them."""
    for step in [estimator, *estimator.get_params().values()]:
        if hasattr(step, "set_fit_request") and has_fit_parameter(step, "sample_weight"):
            if not requests_sample_weight(step):
                step.set_fit_request(sample_weight=is_classifier(step) or is_regressor(step))
            if hasattr(step, "set_score_request"):  # a search without `scoring` calls score
                step.set_score_request(sample_weight=True)
        if is_search_cv(step) and hasattr(step, "scoring"):
            scorer = get_scorer(step.scoring) if isinstance(step.scoring, str) else step.scoring
            if hasattr(scorer, "set_score_request"):
                step.scoring = scorer.set_score_request(sample_weight=True)


def validate_estimator(estimator: Estimator, *, weighted: bool) -> None:
    """Raise unless `estimator` is a valid predictor that, if `weighted`, supports weights."""
    is_instance = not isinstance(estimator, type) and hasattr(estimator, "__sklearn_tags__")
    if not (is_instance and (is_classifier(estimator) or is_regressor(estimator))):
        raise ValueError(
            f"The estimator is {estimator!r}, but must be a scikit-learn classifier or "
            "regressor, such as GaussianNB() or Ridge()."
        )
    if any(
        isinstance(part, FrozenEstimator) and hasattr(part, "predict")
        for part in (estimator, *estimator.get_params().values())
    ):
        raise ValueError(
            "A FrozenEstimator cannot be refitted on subsets of its features. To search for "
            "alternatives to an existing model, pass the model itself with its fixed validation "
            "set: FairFeatureSelector(model, cv=[(train, validation)], refit=False), or "
            "evaluate_subsets(model, X, y, subsets, cv=[(train, validation)], n_bootstrap=1000)."
        )
    for step in split_scaler(estimator, allow_weighted=True):
        if step is not None:
            validate_parameters(step)
    if weighted:
        _get_weight_parameter(estimator)


def clone_with_seed(estimator: Estimator, seed: int) -> Estimator:
    """Return a deterministic clone, so that the final model equals the evaluated model."""
    estimator = clone(estimator)
    seeds = {}
    for name, value in estimator.get_params().items():
        if name.endswith("random_state") and value is None:
            seeds[name] = seed
        elif hasattr(value, "split") and getattr(value, "random_state", 0) is None:
            value.random_state = seed  # set_params cannot reach the parameters of a splitter
    return estimator.set_params(**seeds) if seeds else estimator


@contextmanager
def route_sample_weight(estimator: Estimator) -> Iterator[str]:
    """Yield the keyword for sample weights, with which `estimator` can be fitted in this context.

    `estimator` must be a clone, because its metadata requests may change.
    """
    parameter = _get_weight_parameter(estimator)
    with config_context(enable_metadata_routing=parameter is None):
        if parameter is None:
            _request_weights(estimator)
        yield parameter or "sample_weight"


def fit_estimator(
    estimator: Estimator, X: Table, y: np.ndarray, sample_weight: np.ndarray | None
) -> Estimator:
    """Fit `estimator`, which must be a clone, in place."""
    # Naive Bayes divides by zero on constant columns, and then predicts the first class.
    with config_context(enable_metadata_routing=False), np.errstate(all="ignore"):
        if sample_weight is None:
            return estimator.fit(X, y)
        with route_sample_weight(estimator) as parameter:
            return estimator.fit(X, y, **{parameter: sample_weight})


def get_score_method(estimator: Estimator) -> str:
    """Return the name of the method of `estimator` that computes ``y_score``."""
    for method in ("predict_proba", "decision_function"):
        if hasattr(estimator, method):
            return method
    raise ValueError(
        f"{type(estimator).__name__} has neither predict_proba nor decision_function, so it has "
        "no scores to rank or to compare with a decision threshold."
    )


def predict_scores(model: Estimator, X: Table, pos_index: int) -> np.ndarray:
    """Return a fitted binary classifier's ``y_score`` for the class ``classes_[pos_index]``."""
    if get_score_method(model) == "predict_proba":
        return model.predict_proba(X)[:, pos_index]
    return model.decision_function(X) * (1 if pos_index else -1)
