"""Refit the evaluated estimator on all samples, as the model that the selector returns."""

from typing import NamedTuple

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, is_regressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils import ClassifierTags, RegressorTags, Tags

from fairfs._backends import capabilities, fitting
from fairfs._backends.prepared_estimator import PreparedEstimator, make_encoder
from fairfs._utils.numeric_columns import get_dtypes
from fairfs._utils.tables import validate_table
from fairfs._utils.types import Estimator, Label, Table, TableLike
from fairfs._utils.warning_filters import ignore_warnings
from fairfs.encoding import InputSchema
from fairfs.encoding._input_schema import convert_new_rows
from fairfs.exceptions import FairfsWarning


class FinalModel(NamedTuple):
    """A fitted estimator, and what is needed to prepare new rows for it."""

    estimator: Estimator
    input_schema: InputSchema  # of the selected columns
    needs_imputation: bool  # whether the estimator neither imputes nor supports missing values


def fit_final_model(
    prepared: PreparedEstimator,
    table: Table,
    support: np.ndarray,
    *,
    was_sparse: bool,
    train: np.ndarray | None = None,
    threshold: float | None = None,
    ignore_convergence: bool = False,
) -> FinalModel:
    """Fit on the columns `support` of the user's table, with an encoder and a threshold if needed.

    `train` has the indices of the training samples, which are by default all samples.
    """
    samples = prepared.samples
    column_indices = np.flatnonzero(support)
    X_selected = table.take(column_indices, axis=1)
    if train is not None:
        X_selected = X_selected.take(train, axis=0)
    model = prepared.clone_estimator(support[prepared.source_indices])
    has_encoder = _needs_encoder(prepared, X_selected, was_sparse=was_sparse)
    if has_encoder:
        model = Pipeline(
            [
                ("encoder", make_encoder(prepared.estimator)),
                ("regressor" if samples.is_regression else "classifier", model),
            ]
        )
    indices = slice(None) if train is None else train
    y = samples.get_target(indices)
    sample_weight = samples.get_sample_weight(indices)
    ignored_categories = [ConvergenceWarning] if ignore_convergence else []
    # The search has already validated the parameters.
    with ignore_warnings(*ignored_categories), config_context(skip_parameter_validation=True):
        model = fitting.fit_estimator(model, X_selected, y, sample_weight)
    if has_encoder:
        schema = model["encoder"].input_schema_
    else:
        schema = InputSchema.from_table(X_selected, raw=prepared.has_raw_input)
    schema = schema.map_to_table(table, column_indices.tolist())
    if threshold is not None:
        pos_label = samples.classes.tolist()[samples.binary_pos_index]
        model = _apply_threshold(model, threshold, pos_label)
    handles_missing_values = (
        has_encoder
        or prepared.has_raw_input
        or capabilities.supports_missing_values(prepared.estimator)
    )
    return FinalModel(model, schema, needs_imputation=not handles_missing_values)


def _apply_threshold(model: Estimator, threshold: float, pos_label: Label) -> Estimator:
    """Return a fitted FixedThresholdClassifier for `model`. Calling its ``fit`` would refit."""
    classifier = FixedThresholdClassifier(
        model,
        threshold=threshold,
        pos_label=pos_label,
        response_method=fitting.get_score_method(model),
    )
    classifier.estimator_ = model
    for name in ("n_features_in_", "feature_names_in_"):
        if hasattr(model, name):
            setattr(classifier, name, getattr(model, name))
    return classifier


def predict_new_rows(owner: Estimator, method: str, X: TableLike, *, impute: bool) -> np.ndarray:
    """Call a method of ``owner.estimator_``, on `X` as converted by ``owner.input_schema_``."""
    X_selected = convert_new_rows(owner, validate_table(X), impute=impute)
    with ignore_warnings(FairfsWarning):  # an encoder in estimator_ would repeat the warnings
        return getattr(owner.estimator_, method)(X_selected)


def set_meta_estimator_tags(tags: Tags, estimator: Estimator) -> Tags:
    """Set the tags of a meta-estimator that accepts raw tables, and predicts with `estimator`."""
    if isinstance(estimator, BaseEstimator) and is_regressor(estimator):
        tags.estimator_type = "regressor"
        tags.regressor_tags = RegressorTags()
    else:
        tags.estimator_type = "classifier"
        tags.classifier_tags = ClassifierTags()
    tags.target_tags.required = True
    tags.input_tags.allow_nan = True
    tags.input_tags.string = True
    tags.input_tags.sparse = True
    return tags


def _needs_encoder(prepared: PreparedEstimator, X_selected: Table, *, was_sparse: bool) -> bool:
    """Return whether the estimator's input during the search differed from the user's columns."""
    if prepared.encoder is not None or was_sparse:
        return True
    if prepared.has_raw_input:
        return False
    # The search computed in float64, whereas scikit-learn would keep a lower precision.
    if any(dtype in (np.float16, np.float32) for dtype in get_dtypes(X_selected)):
        return True
    if all(str(name).isidentifier() for name in getattr(X_selected, "columns", [])):
        return False
    return not capabilities.supports_any_column_name(prepared.estimator)
