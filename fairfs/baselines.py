"""Standard methods of reducing unfairness, with which to compare fair feature selection."""

from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone, is_regressor
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from fairfs._backends.final_model import fit_final_model, predict_new_rows, set_meta_estimator_tags
from fairfs._backends.fitting import validate_estimator
from fairfs._backends.method_fitting import find_parameter_names
from fairfs._backends.prepared_estimator import prepare_estimator
from fairfs._utils.pickling import StoredAttribute, VersionedStateMixin
from fairfs._utils.predictive_power import MIN_PROXY_AUC, predictive_power
from fairfs._utils.sample_metadata import SampleMetadata, validate_training_data
from fairfs._utils.tables import get_feature_names
from fairfs._utils.types import (
    Estimator,
    Label,
    MetricFunction,
    SensitiveFeatures,
    Table,
    TableLike,
)
from fairfs._utils.warning_filters import warn_caller
from fairfs.encoding import InputSchema
from fairfs.exceptions import ComparisonWarning
from fairfs.metrics import METRICS, find_metric
from fairfs.rivals import REDUCTION, THRESHOLDS, Rival, why_not
from fairfs.selector import FairFeatureSelector
from fairfs.shrinkage import FairShrinkageClassifier


class _PreprocessingMethod(VersionedStateMixin, MetaEstimatorMixin, BaseEstimator):
    """Fits `estimator` on a raw table, after a subclass has chosen columns or sample weights."""

    __metadata_request__fit = {"sensitive_features": True, "sample_weight": True}
    _stored_type = "preprocessing_method"
    _stored_attributes = {
        "input_schema": StoredAttribute(
            "input_schema_", InputSchema.to_state, InputSchema.from_state
        ),
        "needs_imputation": StoredAttribute("_needs_imputation"),
    }

    def __init__(self, estimator: Estimator) -> None:
        self.estimator = estimator

    def _preprocess(
        self, table: Table, samples: SampleMetadata
    ) -> tuple[np.ndarray, SampleMetadata]:
        """Return the mask of the columns to use, and the samples with their weights."""
        raise NotImplementedError

    def fit(
        self,
        X: TableLike,
        y: ArrayLike,
        sensitive_features: SensitiveFeatures | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Preprocess the training data, and fit the estimator.

        Parameters
        ----------
        X, y, sensitive_features, sample_weight
            As for `fairfs.FairFeatureSelector.fit`.

        Returns
        -------
        self : estimator
            The fitted instance.
        """
        table, samples = validate_training_data(
            X,
            y,
            sensitive_features=sensitive_features,
            sample_weight=sample_weight,
            is_regression=is_regressor(self.estimator),
        )
        self.support_, samples = self._preprocess(table, samples)
        validate_estimator(self.estimator, weighted=samples.is_weighted)
        prepared = prepare_estimator(
            self.estimator,
            table,
            samples,
            feature_names=get_feature_names(table, is_indexed=False),
            train=np.arange(len(table)),
            standardize=False,
        )
        self.estimator_, self.input_schema_, self._needs_imputation = fit_final_model(
            prepared, table, self.support_, was_sparse=issparse(X)
        )
        validate_data(self, table, skip_check_array=True)
        if not samples.is_regression:
            self.classes_ = samples.classes
        return self

    def predict(self, X: TableLike) -> np.ndarray:
        """Predict with the fitted estimator.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples,)
            The class labels, or a regressor's predicted values.
        """
        check_is_fitted(self)
        return predict_new_rows(self, "predict", X, impute=self._needs_imputation)

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: TableLike) -> np.ndarray:
        """Predict class probabilities with the fitted estimator.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The probability of each class, in the order of ``classes_``.
        """
        check_is_fitted(self)
        return predict_new_rows(self, "predict_proba", X, impute=self._needs_imputation)

    def __sklearn_tags__(self) -> Tags:
        return set_meta_estimator_tags(super().__sklearn_tags__(), self.estimator)


class ProxyRemoval(_PreprocessingMethod):
    """Fit an estimator without the features that are proxies for a sensitive feature.

    A feature is a *proxy* if it alone predicts the membership of some group with a ROC AUC of at
    least 0.65, as measured by `fairfs.audit.predictive_power`. If all features are proxies, the
    weakest proxy is kept.

    Parameters
    ----------
    estimator : estimator
        A classifier or a regressor. Its input is encoded as in `~fairfs.FairFeatureSelector`.

    Attributes
    ----------
    support_ : ndarray of bool of shape (n_features,)
        The mask of the features that the estimator uses.
    estimator_ : estimator
        The fitted estimator.

    Examples
    --------
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from fairfs import load_dataset
    >>> from fairfs.baselines import ProxyRemoval
    >>> data = load_dataset("diabetes")
    >>> X = data.X.drop(columns="sex")
    >>> model = ProxyRemoval(GaussianNB()).fit(X, data.y, sensitive_features=data.sensitive)
    >>> X.columns[~model.support_].tolist()
    ['bp', 's3', 's4']
    """

    def _preprocess(
        self, table: Table, samples: SampleMetadata
    ) -> tuple[np.ndarray, SampleMetadata]:
        frame = pd.DataFrame(table).set_axis(range(table.shape[1]), axis=1)
        sensitive = samples.sensitive
        by_column = [
            predictive_power(frame, pd.Series(codes[sensitive.group_indices])).sort_index()
            for codes, _ in sensitive.columns
        ]
        auc = np.max(by_column, axis=0)
        return (auc < MIN_PROXY_AUC) | (np.arange(len(auc)) == auc.argmin()), samples


class Reweighing(_PreprocessingMethod):
    """Fit a classifier with sample weights that make the class independent of the group.

    Each sample's weight is ``P(group) * P(class) / P(group, class)`` (Kamiran and Calders, 2012),
    multiplied by any ``sample_weight`` that is passed to `fit`. With several sensitive features,
    each combination of their values is one group.

    Parameters
    ----------
    estimator : classifier
        A classifier whose ``fit`` accepts ``sample_weight``. Its input is encoded as in
        `~fairfs.FairFeatureSelector`.

    Attributes
    ----------
    estimator_ : classifier
        The fitted classifier.

    Examples
    --------
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from fairfs import load_dataset
    >>> from fairfs.baselines import Reweighing
    >>> data = load_dataset("diabetes")
    >>> X = data.X.drop(columns="sex")
    >>> model = Reweighing(GaussianNB()).fit(X, data.y, sensitive_features=data.sensitive)
    >>> model.predict(X).shape
    (442,)
    """

    def _preprocess(
        self, table: Table, samples: SampleMetadata
    ) -> tuple[np.ndarray, SampleMetadata]:
        if samples.is_regression:
            raise ValueError("Reweighing needs a classifier, but the estimator is a regressor.")
        n_strata = samples.sensitive.n_groups * samples.n_classes
        observed = np.bincount(samples.strata, samples.sample_weight, n_strata).reshape(
            -1, samples.n_classes
        )
        expected = np.outer(observed.sum(axis=1), observed.sum(axis=0)) / observed.sum()
        ratios = expected / np.where(observed > 0, observed, 1)
        weights = samples.sample_weight * ratios.ravel()[samples.strata]
        return np.ones(table.shape[1], bool), replace(
            samples, sample_weight=weights, is_weighted=True
        )


def make_baselines(
    estimator: Estimator,
    *,
    unfairness_metric: str | MetricFunction = "statistical_parity",
    unfairness_weight: float = 1.0,
    max_unfairness: float | None = None,
    confidence: float | None = None,
    pos_label: Label | None = None,
    combine: str = "worst",
    **options: object,
) -> dict[str, Estimator]:
    """Create the standard methods for `compare_methods`, all based on one estimator.

    Shrinkage and fairlearn's methods maximise balanced accuracy. Give `estimator` balanced class
    weights, so that the other methods have the same goal.

    Parameters
    ----------
    estimator : estimator
        A classifier or a regressor. Shrinkage ignores this estimator, and uses its own logistic
        regression.
    unfairness_metric, pos_label, combine
        As for `~fairfs.FairFeatureSelector`. Pass the same values to `~fairfs.compare_methods`.
    unfairness_weight : float, default=1.0
        The weight of the unfairness for selection and shrinkage. fairlearn's methods have no
        weight, and use their default bounds unless `max_unfairness` is given.
    max_unfairness : float, optional
        One limit on the unfairness for selection, shrinkage and fairlearn's methods.
    confidence : float, optional
        As for `~fairfs.FairFeatureSelector`. The default is None here, because fairlearn's methods
        apply a limit to the estimate and not to an upper bound.
    **options
        Other parameters of `~fairfs.FairFeatureSelector`, such as ``direction``. They apply only to
        "selection".

    Returns
    -------
    dict of str to estimator
        The unfitted methods. A regressor gets only "all_features", "drop_proxies" and "selection".

        - "all_features" is a clone of `estimator`.
        - "drop_proxies" is a `~fairfs.baselines.ProxyRemoval`.
        - "reweighing" is a `~fairfs.baselines.Reweighing`.
        - "selection" is a `~fairfs.FairFeatureSelector`.
        - "shrinkage" is a `~fairfs.FairShrinkageClassifier`.
        - "threshold_optimizer" and "exponentiated_gradient" are fairlearn's methods, each wrapped
          in a `~fairfs.rivals.Rival`.

    Warns
    -----
    ComparisonWarning
        If a method for classifiers is omitted, because it does not support the metric or the
        estimator, or because fairlearn is not installed.

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> from fairfs import make_baselines
    >>> list(make_baselines(Ridge()))
    ['all_features', 'drop_proxies', 'selection']
    """
    validate_estimator(estimator, weighted=False)
    common = {
        "unfairness_metric": unfairness_metric,
        "max_unfairness": max_unfairness,
        "pos_label": pos_label,
    }
    ours = common | {
        "unfairness_weight": unfairness_weight,
        "confidence": confidence,
        "combine": combine,
    }
    methods = {
        "all_features": clone(estimator),
        "drop_proxies": ProxyRemoval(clone(estimator)),
        "reweighing": Reweighing(clone(estimator)),
        "selection": FairFeatureSelector(clone(estimator), progress=False).set_params(
            **ours, **options
        ),
        "shrinkage": FairShrinkageClassifier().set_params(**ours),
        "threshold_optimizer": Rival(THRESHOLDS, estimator=clone(estimator)).set_params(**common),
        "exponentiated_gradient": Rival(REDUCTION, estimator=clone(estimator)).set_params(**common),
    }
    if is_regressor(estimator):
        return {name: methods[name] for name in ("all_features", "drop_proxies", "selection")}
    reasons = _find_unsupported_methods(estimator, unfairness_metric)
    if reasons:
        details = " ".join(f"{name}: {reason}" for name, reason in reasons.items())
        warn_caller(f"Some baselines are omitted. {details}", ComparisonWarning)
    return {name: method for name, method in methods.items() if name not in reasons}


def _find_unsupported_methods(estimator: Estimator, metric: str | MetricFunction) -> dict[str, str]:
    fairlearn_methods = {"threshold_optimizer": THRESHOLDS, "exponentiated_gradient": REDUCTION}
    if isinstance(metric, str) and find_metric(metric).name in METRICS:
        reasons = {
            name: why_not(method, metric, n_classes=2) for name, method in fairlearn_methods.items()
        }
    else:
        reasons = dict.fromkeys(
            ["shrinkage", *fairlearn_methods], "It needs a built-in metric of labels."
        )
    if not find_parameter_names(estimator, "fit", "sample_weight"):
        reasons |= dict.fromkeys(
            ["reweighing", "exponentiated_gradient"], "The estimator does not accept sample_weight."
        )
    return {name: reason for name, reason in reasons.items() if reason}
