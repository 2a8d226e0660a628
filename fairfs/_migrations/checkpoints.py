"""Find and convert the checkpoints that dd337b7 and e580fb7 wrote under ``protocol="paper"``.

Their directory names are fingerprints of internal objects. This module rebuilds the content of
those objects from a sweep's plain inputs (see `sweeps.checkpoints.get_key_inputs`). Field order and
every string are part of the fingerprint. Pooled results have changed, and are not reused.
"""

from math import nan
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from fairfs._migrations.metric_records import BUILT_IN_METRICS, make_instance, make_metric
from fairfs._utils.fingerprint import compute_fingerprint

type Inputs = dict[str, Any]


def get_legacy_keys(
    inputs: Inputs, estimator: BaseEstimator, *, compiled_model: BaseEstimator | None
) -> list[str]:
    """Return the earlier directory names whose checkpoints are valid for this sweep.

    `compiled_model` is the last step of `estimator` if a kernel fits it, and None otherwise.
    """
    if inputs["protocol"] != "paper" or _rounds_weights(inputs, compiled_model):
        return []
    keys = [_compute_e580fb7_key(inputs, restore_encoder_parameters(estimator))]
    if compiled_model is not None and _matches_dd337b7_results(inputs, estimator):
        keys.append(_compute_dd337b7_key(inputs, estimator))
    return keys


def _rounds_weights(inputs: Inputs, model: BaseEstimator | None) -> bool:
    """Return whether this is a tree that may now break ties differently, because of its weights."""
    weight = inputs["sample_weight"]
    is_fractional = weight is not None and bool((weight % 1).any())
    return isinstance(model, DecisionTreeClassifier) and (is_fractional or bool(model.class_weight))


def restore_encoder_parameters(estimator: BaseEstimator) -> BaseEstimator:
    """Return an object to hash, in which each ``TableEncoder`` has its earlier parameter names."""

    def find_encoders(model: BaseEstimator) -> list[BaseEstimator]:
        steps = model.get_params().values()
        return [step for step in steps if type(step).__module__ == "fairfs.encoding"]

    if not find_encoders(estimator):
        return estimator
    estimator = clone(estimator)
    for encoder in find_encoders(estimator):
        encoder.__dict__ = {"keep_gaps": vars(encoder).pop("keep_missing"), **vars(encoder)}
    return estimator


def upgrade_arrays(arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Convert a checkpoint from format 1 to format 2.

    dd337b7 had no thresholds, and did not test for nearly constant classifiers. The paper's
    protocol does not report that test, and computes no confidence bound.
    """
    return {
        "support": arrays["support"],
        "thresholds": arrays.get("thresholds", np.full(len(arrays["support"]), nan)),
        "predictions": arrays["predictions"],
        "y_score": np.empty((len(arrays["support"]), 0)),
        "scores": arrays["scores"],
        "model_indices": arrays["chosen"],
        "within_limit": arrays["met"],
        "limit_confirmed": np.zeros_like(arrays["met"]),
        "nearly_constant": arrays.get("nearly_constant", np.zeros_like(arrays["met"])),
        "cpu_seconds": arrays["seconds"],
    }


def _compute_e580fb7_key(inputs: Inputs, estimator: object) -> str:
    groups = make_instance(
        "fairfs._inputs.groups.Groups",
        of_row=inputs["sensitive_features"]["group_indices"],
        attributes=inputs["sensitive_features"]["columns"],
        combine=inputs["combine"],
    )
    labels = make_instance(
        "fairfs._inputs.labels.Labels",
        **_get_target_fields(inputs),
        groups=groups,
        **_get_weight_fields(inputs),
        people=inputs["groups"],
    )
    criteria = make_instance(
        "fairfs.metrics.measures.Criteria",
        labels=labels,
        scoring=inputs["scoring"],
        metrics={key: make_metric(metric) for key, metric in inputs["unfairness_metrics"].items()},
        protocol="paper",
        cut=_make_threshold_rule(inputs),
    )
    space = make_instance(
        "fairfs._search.space.Space",
        names=inputs["feature_names"],
        feature_of_column=inputs["feature_groups"],
        **_get_subset_fields(inputs),
        **_get_search_fields(inputs),
    )
    problem = make_instance(
        "fairfs._search.problem.Problem",
        table=inputs["X"],
        criteria=criteria,
        space=space,
        direction=inputs["direction"],
    )
    return compute_fingerprint(
        [compute_fingerprint([2, problem, inputs["objectives"], inputs["cv"]]), estimator]
    )


def _matches_dd337b7_results(inputs: Inputs, estimator: object) -> bool:
    """Return whether the sweep is of the kind that the paper ran. Others have changed since."""
    table = pd.DataFrame(inputs["X"])
    metrics = inputs["unfairness_metrics"].values()
    return (
        type(estimator) in (GaussianNB, LogisticRegression, DecisionTreeClassifier)
        and isinstance(inputs["scoring"], str)
        and inputs["scoring"] != "roc_auc"
        and _make_threshold_rule(inputs) is None
        and all(isinstance(metric, str) and metric in BUILT_IN_METRICS for metric in metrics)
        and all(limit is None for _, _, limit in inputs["objectives"])
        and len(inputs["sensitive_features"]["columns"]) == 1
        and all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in table.dtypes)
        and not table.isna().any(axis=None)
    )


def _compute_dd337b7_key(inputs: Inputs, estimator: object) -> str:
    labels = make_instance(
        "fairfs.inputs.Labels",
        **_get_target_fields(inputs),
        group=inputs["sensitive_features"]["group_indices"],
        attributes=inputs["sensitive_features"]["columns"],
        **_get_weight_fields(inputs),
        cv_groups=inputs["groups"],
    )
    space = make_instance(
        "fairfs.search.Space",
        **_get_subset_fields(inputs),
        direction=inputs["direction"],
        **_get_search_fields(inputs),
    )
    problem = make_instance(
        "fairfs.evaluation.Problem",
        table=inputs["X"],
        names=inputs["feature_names"],
        labels=labels,
        space=space,
        unit=inputs["feature_groups"],
        scoring=inputs["scoring"],
        metrics=list(inputs["unfairness_metrics"].values()),
        protocol="paper",
    )
    metric_keys = list(inputs["unfairness_metrics"])
    objectives = [(metric_keys.index(key), weight, None) for key, weight, _ in inputs["objectives"]]
    return compute_fingerprint([1, problem, objectives, inputs["cv"], estimator])


def _get_target_fields(inputs: Inputs) -> dict[str, object]:
    return {"y": inputs["y"], "classes": inputs["classes"], "positive": inputs["pos_label"]}


def _get_weight_fields(inputs: Inputs) -> dict[str, object]:
    if inputs["sample_weight"] is None:
        return {"weight": np.ones(len(inputs["y"])), "weighted": False}
    return {"weight": inputs["sample_weight"], "weighted": True}


def _get_subset_fields(inputs: Inputs) -> dict[str, object]:
    feature_count = int(inputs["feature_groups"].max()) + 1
    fixed_indices = set(inputs["feature_groups"][inputs["fixed_features"]].tolist())
    min_size, max_size = inputs["n_features_to_select"]
    return {
        "free": [1 << index for index in range(feature_count) if index not in fixed_indices],
        "fixed": sum(1 << index for index in fixed_indices),
        "sizes": range(min_size, max_size + 1),
    }


def _get_search_fields(inputs: Inputs) -> dict[str, object]:
    return {
        "floating": inputs["floating"],
        "tol": inputs["tol"],
        "patience": inputs["n_iter_no_change"],
    }


def _make_threshold_rule(inputs: Inputs) -> object:
    scoring = inputs["scoring"]
    uses_y_score = (
        scoring == "roc_auc" or getattr(scoring, "_response_method", "predict") != "predict"
    )
    if inputs["selection_rate"] is not None:
        rule, value = "selection rate", inputs["selection_rate"]
    elif inputs["threshold"] == "best":
        rule, value = "best", nan
    elif inputs["threshold"] is not None:
        rule, value = "threshold", inputs["threshold"]
    elif uses_y_score and len(inputs["classes"]) == 2:
        rule, value = "base rate", nan
    else:
        return None
    return make_instance("fairfs.metrics.cuts.Cut", rule=rule, value=value)
