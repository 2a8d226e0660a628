"""Fit a user's complete method, which may need ``sensitive_features``, on part of a table."""

import time
from dataclasses import dataclass
from inspect import signature
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from fairfs._backends.base import Predictions
from fairfs._backends.capabilities import has_preprocessing
from fairfs._backends.fitting import clone_with_seed, is_search_cv, predict_scores
from fairfs._backends.prepared_estimator import prepare_estimator
from fairfs._backends.sklearn_backend import encode_predictions
from fairfs._utils.label_encoding import get_shape
from fairfs._utils.numeric_columns import extract_numeric_matrix
from fairfs._utils.sample_metadata import SampleMetadata
from fairfs._utils.splitters import Fold
from fairfs._utils.tables import get_feature_names
from fairfs._utils.types import Estimator, SensitiveFeatures, Table
from fairfs._utils.warning_filters import ignore_warnings
from fairfs.exceptions import FairfsWarning, LimitNotMetError


class MethodFit(NamedTuple):
    """The result of one method on one fold."""

    predictions: Predictions
    fit_seconds: float
    is_within_limit: bool  # False if the method raised LimitNotMetError, and was refitted
    estimator: Estimator | None


def find_parameter_names(estimator: Estimator, method: str, parameter: str) -> list[str]:
    """Return the keywords by which `method` of `estimator` accepts `parameter`, if any."""
    if isinstance(estimator, Pipeline):
        if method != "fit":
            return find_parameter_names(estimator[-1], method, parameter)
        steps = estimator.steps[-1:] if parameter == "sample_weight" else estimator.steps
        return [
            f"{step_name}__{name}"
            for step_name, step in steps
            if hasattr(step, "fit")
            for name in find_parameter_names(step, method, parameter)
        ]
    if is_search_cv(estimator) and method == "fit":
        return find_parameter_names(estimator.estimator, method, parameter)
    # fairlearn's reductions take the sensitive features through **kwargs.
    is_implicit = (method, parameter) == ("fit", "sensitive_features") and type(
        estimator
    ).__module__.startswith("fairlearn.")
    accepts_parameter = is_implicit or parameter in signature(getattr(estimator, method)).parameters
    return [parameter] if accepts_parameter else []


@dataclass(frozen=True, eq=False)
class MethodInputs:
    """The arguments of a ``fit``, from which any samples can be taken."""

    table: Table
    samples: SampleMetadata
    sensitive_features: pd.Series | pd.DataFrame

    @classmethod
    def from_arguments(
        cls, table: Table, samples: SampleMetadata, sensitive_features: SensitiveFeatures
    ) -> MethodInputs:
        is_one_column = len(get_shape(sensitive_features)) == 1
        sensitive = (
            pd.Series(sensitive_features) if is_one_column else pd.DataFrame(sensitive_features)
        )
        index = table.index if isinstance(table, pd.DataFrame) else range(len(table))
        return cls(table, samples, sensitive.set_axis(index))

    def fit_method(
        self, estimator: Estimator, X: Table, indices: np.ndarray, entity_ids: np.ndarray | None
    ) -> bool:
        """Fit `estimator` in place on `X`, which has the samples `indices`.

        If a fairfs estimator cannot meet its limit, it is refitted with the lowest unfairness that
        it reached as the limit, as in `sweep`, and the result is False.
        """
        kwargs = _route_arguments(
            estimator,
            "fit",
            sensitive_features=self.sensitive_features.iloc[indices],
            groups=None if entity_ids is None else entity_ids[indices],
            sample_weight=self.samples.get_sample_weight(indices),
        )
        is_within_limit = True
        # The caller reports what these warnings would say for each fold.
        with ignore_warnings(FairfsWarning), config_context(enable_metadata_routing=False):
            while True:
                try:
                    estimator.fit(X, self.samples.get_target(indices), **kwargs)
                    return is_within_limit
                except LimitNotMetError as error:
                    if np.isnan(error.lowest) or not hasattr(estimator, "max_unfairness"):
                        raise
                    estimator.set_params(max_unfairness=error.lowest)
                    is_within_limit = False

    def evaluate_method(
        self,
        name: str,
        estimator: Estimator,
        fold: Fold,
        *,
        seed: int,
        needs_scores: bool,
        return_estimator: bool,
    ) -> MethodFit:
        """Fit a copy of `estimator` on the fold's training samples, and predict its test set."""
        try:
            model, X_train, X_test = self._prepare_fold(clone_with_seed(estimator, seed), fold)
            start = time.perf_counter()
            is_within_limit = self.fit_method(model, X_train, fold.train, self.samples.entity_ids)
            fit_seconds = time.perf_counter() - start
            sensitive = self.sensitive_features.iloc[fold.test]
            kwargs = _route_arguments(
                model, "predict", sensitive_features=sensitive, random_state=seed
            )
            with ignore_warnings(FairfsWarning), config_context(enable_metadata_routing=False):
                y_pred = encode_predictions(model.predict(X_test, **kwargs), self.samples)
                y_score = (
                    predict_scores(model, X_test, self.samples.binary_pos_index)
                    if needs_scores
                    else None
                )
        except Exception as error:
            raise ValueError(f"The method {name!r} failed: {error}") from error
        predictions = Predictions(
            y_pred[np.newaxis], None if y_score is None else y_score.astype(float)[np.newaxis]
        )
        return MethodFit(
            predictions, fit_seconds, is_within_limit, model if return_estimator else None
        )

    def _prepare_fold(self, estimator: Estimator, fold: Fold) -> tuple[Estimator, Table, Table]:
        """Encode strings and missing values, unless the estimator does that itself."""
        parts = [estimator, *estimator.get_params().values()]
        accepts_strings = any(
            get_tags(part).input_tags.string for part in parts if isinstance(part, BaseEstimator)
        )
        if (
            accepts_strings
            or has_preprocessing(estimator)
            or extract_numeric_matrix(self.table) is not None
        ):
            return (
                estimator,
                self.table.take(fold.train, axis=0),
                self.table.take(fold.test, axis=0),
            )
        prepared = prepare_estimator(
            estimator,
            self.table,
            self.samples,
            feature_names=get_feature_names(self.table, is_indexed=False),
            train=fold.train,
            standardize=False,
        )
        all_columns = np.ones(len(prepared.source_indices), bool)
        X_train, X_test = (prepared.take_table(indices, all_columns) for indices in fold)
        return prepared.clone_estimator(all_columns), X_train, X_test


def _route_arguments(estimator: Estimator, method: str, **arguments: Any) -> dict[str, Any]:
    """Return the keyword arguments for those `arguments` that are given and accepted."""
    return {
        name: value
        for parameter, value in arguments.items()
        if value is not None
        for name in find_parameter_names(estimator, method, parameter)
    }
