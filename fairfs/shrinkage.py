"""Logistic regression with coefficients shrunk for fairness. This extends the paper's method."""

from itertools import compress
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from fairfs._search.model_choice import warn_if_unconfirmed
from fairfs._search.objective import Objective, make_objective
from fairfs._search.shrinkage_search import ShrinkageSearch
from fairfs._search.shrinkage_solver import LinearModel
from fairfs._utils.parameter_validation import resolve_seed, validate_bool
from fairfs._utils.pickling import StoredAttribute, VersionedStateMixin
from fairfs._utils.sample_metadata import SampleMetadata, validate_training_data
from fairfs._utils.splitters import make_folds
from fairfs._utils.tables import get_feature_names, validate_table
from fairfs._utils.types import (
    CrossValidation,
    Label,
    MetricFunction,
    Seed,
    SensitiveFeatures,
    TableLike,
)
from fairfs._utils.warning_filters import warn_caller
from fairfs.encoding import InputSchema, TableEncoder
from fairfs.encoding._input_schema import convert_new_rows
from fairfs.exceptions import ConstantModelWarning
from fairfs.metrics.custom_metrics import get_metric_name
from fairfs.metrics.evaluator import MetricEvaluator
from fairfs.metrics.thresholds import make_threshold_rule
from fairfs.metrics.validation import make_metric_evaluator

MAX_SHRINKAGE_GROUPS = 250  # the cost of the finite differences grows with the square of this


class FairShrinkageClassifier(VersionedStateMixin, ClassifierMixin, BaseEstimator):
    """Logistic regression whose coefficients are shrunk to reduce unfairness.

    Feature selection either keeps or removes a feature, whereas this classifier can also keep a
    fraction of a feature's effect. The classifier first fits the *baseline*, a logistic regression
    with balanced class weights. It then changes the coefficients to maximise ``balanced accuracy -
    unfairness_weight * unfairness``. This method is an extension by fairfs, and is not in the
    paper.

    The target must have two classes. The features may contain strings and missing values. The fit
    is deterministic, and only `fit` needs the sensitive features.

    Parameters
    ----------
    unfairness_metric : str, default="statistical_parity"
        The name of a metric in `~fairfs.metrics.METRICS`. Metrics of scores and custom functions
        are not supported.
    unfairness_weight : float, default=1.0
        The weight of the unfairness in the objective. With a weight of 0, the model is the
        baseline. If the weight gives a nearly constant model, the classifier fits several models
        with weaker penalties, and uses the best one that is not nearly constant.
    max_unfairness : float, optional
        A limit on the unfairness, which replaces `unfairness_weight`. Starting from the baseline,
        the classifier penalises the unfairness above smaller and smaller fractions of the limit,
        until a model meets the limit by the rules of `~fairfs.FairFeatureSelector`. If no model
        meets the limit, `fit` raises `~fairfs.LimitNotMetError`.
    confidence : float or None, default=0.95
        The confidence level of the one-sided upper bound on the unfairness that must be within
        `max_unfairness`. If no model's bound is within the limit, the classifier uses the most
        strongly shrunk model whose estimate is within the limit, and issues a
        `~fairfs.exceptions.LimitNotConfirmedWarning`. With None, the limit applies to the estimate
        itself.
    keep_signs : bool, default=True
        Whether each coefficient must stay between 0 and its baseline value. With False, a
        coefficient may also grow or change its sign.
    selection_rate : float, optional
        The fraction of the samples for which to predict the positive class.
    pos_label, combine, small_groups
        As for `~fairfs.FairFeatureSelector`.
    cv : int, splitter, iterable of (train, test) or None, default=4
        The folds on which `max_unfairness` is checked. With None, the classifier aims for the limit
        in a single fit and does not check the result, so you must evaluate the model on other
        samples.
    random_state : int, RandomState or None, default=0
        The seed of the folds.

    Attributes
    ----------
    shares_ : Series
        The fraction of each feature's baseline effect that remains, indexed by feature name. A
        value of 1 is the whole effect, 0 is no effect, and a negative value is a reversed effect.
        The predictions depend on the ratios between these fractions.
    reversed_ : list of str
        The features whose coefficient has the opposite sign to the baseline's. For example, a
        higher test score could then count against an applicant. A categorical feature is listed if
        any of its categories is reversed.
    coef_ : ndarray of shape (1, n_encoded_features)
        The coefficients, which apply to the unscaled output of `encoder_`.
    intercept_ : ndarray of shape (1,)
        The intercept.
    encoder_ : TableEncoder
        The fitted `~fairfs.encoding.TableEncoder`.
    input_schema_ : InputSchema
        The types and statistics of the features that have an effect, with which `predict` converts
        and checks new samples.
    classes_ : ndarray of shape (2,)
        The class labels.
    constant_ : bool
        Whether the model is nearly constant, with a balanced accuracy below 0.55 on its training
        samples. If this attribute is True, `fit` issues a
        `~fairfs.exceptions.ConstantModelWarning`.
    limit_confirmed_ : bool or None
        Whether the upper bound on the unfairness is within `max_unfairness`, or None if no bound
        was computed, as with ``cv=None``.
    excluded_groups_, n_features_in_, feature_names_in_
        As for `~fairfs.FairFeatureSelector`.

    See Also
    --------
    fairfs.plots.plot_shares : Plot the fraction of each feature's effect that remains.

    Examples
    --------
    >>> from fairfs import FairShrinkageClassifier, load_dataset, unfairness
    >>> data = load_dataset("diabetes")
    >>> X = data.X.drop(columns="sex")
    >>> model = FairShrinkageClassifier().fit(X, data.y, sensitive_features=data.sensitive)
    >>> unfairness(data.y, model.predict(X), sensitive_features=data.sensitive) < 0.05
    True
    """

    __metadata_request__fit = {"sensitive_features": True, "groups": True, "sample_weight": True}
    _stored_type = "shrinkage"
    _stored_attributes = {
        "retained_fractions": StoredAttribute(
            "shares_", pd.Series.to_dict, lambda fractions: pd.Series(fractions, name="share")
        ),
    }

    def __init__(
        self,
        unfairness_metric: str | MetricFunction = "statistical_parity",
        *,
        unfairness_weight: float = 1.0,
        max_unfairness: float | None = None,
        confidence: float | None = 0.95,
        keep_signs: bool = True,
        selection_rate: float | None = None,
        pos_label: Label | None = None,
        combine: str = "worst",
        small_groups: str = "exclude",
        cv: CrossValidation | None = 4,
        random_state: Seed = 0,
    ) -> None:
        self.unfairness_metric = unfairness_metric
        self.unfairness_weight = unfairness_weight
        self.max_unfairness = max_unfairness
        self.confidence = confidence
        self.keep_signs = keep_signs
        self.selection_rate = selection_rate
        self.pos_label = pos_label
        self.combine = combine
        self.small_groups = small_groups
        self.cv = cv
        self.random_state = random_state

    def fit(
        self,
        X: TableLike,
        y: ArrayLike,
        sensitive_features: SensitiveFeatures | None = None,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Fit the baseline, and shrink its coefficients.

        Parameters
        ----------
        X, y, sensitive_features, groups, sample_weight
            As for `fairfs.FairFeatureSelector.fit`. `y` must have two classes, and
            `sensitive_features` may define at most 250 groups.

        Returns
        -------
        self : FairShrinkageClassifier
            The fitted classifier.

        Raises
        ------
        LimitNotMetError
            If no model meets `max_unfairness`.
        """
        objective = make_objective(
            get_metric_name(self.unfairness_metric),
            weight=self.unfairness_weight,
            limit=self.max_unfairness,
            confidence=self.confidence,
            protocol="pooled",
        )
        keep_signs = validate_bool("keep_signs", self.keep_signs)
        table, samples = validate_training_data(
            X,
            y,
            sensitive_features=sensitive_features,
            groups=groups,
            sample_weight=sample_weight,
            pos_label=self.pos_label,
            combine=self.combine,
            small_groups=self.small_groups,
        )
        metric_evaluator = self._make_metric_evaluator(samples, objective)
        feature_names = get_feature_names(table, is_indexed=False)
        encoder = TableEncoder().set_output(transform="default")
        search = ShrinkageSearch(
            encoder.fit_transform(table), metric_evaluator, objective, keep_signs=keep_signs
        )

        choice = None
        if objective.limit is None:
            model = search.fit_with_weight()
        elif self.cv is None:
            model = search.fit_without_validation()
        else:
            seed = resolve_seed(self.random_state)
            indices = np.arange(len(table))
            folds = make_folds(self.cv, table, samples, indices, protocol="pooled", seed=seed)
            model, choice = search.fit_within_limit(folds)
            warn_if_unconfirmed(objective, choice, len(table))

        validate_data(self, table, skip_check_array=True)
        self.encoder_ = encoder
        self.classes_ = samples.classes
        self.limit_confirmed_ = choice.is_confirmed if choice else None
        self.excluded_groups_ = samples.sensitive.excluded
        self._store_model(model, search, pd.Index(feature_names).repeat(encoder.output_counts_))
        if self.constant_:
            warn_caller(
                "The model is a nearly constant classifier, which is hardly more useful than one "
                "prediction for all samples.",
                ConstantModelWarning,
            )
        return self

    def _make_metric_evaluator(
        self, samples: SampleMetadata, objective: Objective
    ) -> MetricEvaluator:
        if samples.n_classes > 2:
            raise ValueError(
                f"Only binary classification is supported, but y has {samples.n_classes} classes. "
                "Set one against the rest, or use FairFeatureSelector, with a regressor if y is a "
                "quantity."
            )
        if samples.sensitive.n_groups > MAX_SHRINKAGE_GROUPS:
            raise ValueError(
                f"sensitive_features makes {samples.sensitive.n_groups} groups; "
                f"the limit is {MAX_SHRINKAGE_GROUPS}."
            )
        rule = make_threshold_rule(None, self.selection_rate, samples)
        metrics = {objective.metric: self.unfairness_metric}
        evaluator = make_metric_evaluator(samples, metrics, protocol="pooled", threshold_rule=rule)
        metric = evaluator.metrics[objective.metric]
        if metric.function or metric.needs_sample_values:
            raise ValueError(
                f"Shrinkage needs a built-in metric of labels, not {objective.metric}. "
                "FairFeatureSelector accepts functions and metrics of scores."
            )
        objective.check_limit(evaluator)
        return evaluator

    def _store_model(self, model: LinearModel, search: ShrinkageSearch, sources: pd.Index) -> None:
        """`sources` has the name of the user's column for each encoded column."""
        self.coef_ = model.coefficients[np.newaxis]
        self.intercept_ = np.array([model.intercept])
        self.constant_ = search.evaluate_in_sample(model).is_constant

        # A column's retained fraction is the projection of its coefficients on the baseline's.
        baseline, shrunk = search.standardize_coefficients(model)
        products = pd.Series(baseline * shrunk, sources).groupby(level=0, sort=False).sum()
        squares = pd.Series(baseline**2, sources).groupby(level=0, sort=False).sum()
        self.shares_ = (products / squares).fillna(0).round(12).rename("share")
        self.reversed_ = sources[baseline * shrunk < 0].unique().tolist()

    @property
    def input_schema_(self) -> InputSchema:
        check_is_fitted(self)
        schema = self.encoder_.input_schema_
        has_effect = (self.shares_ != 0) | self.shares_.index.isin(self.reversed_)
        return schema.select_features(compress(schema.feature_names, has_effect))

    def decision_function(self, X: TableLike) -> np.ndarray:
        """Compute the decision value of each sample.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            The samples. A DataFrame needs only the features that have an effect, which are matched
            by name.

        Returns
        -------
        ndarray of shape (n_samples,)
            The decision values. A positive value predicts ``classes_[1]``.
        """
        check_is_fitted(self)
        frame = pd.DataFrame(convert_new_rows(self, validate_table(X)))
        frame.columns = self.input_schema_.feature_names
        # The other columns have zero coefficients, so they are encoded as missing.
        all_names = self.encoder_.input_schema_.feature_names
        encoded = self.encoder_.encode_frame(frame.reindex(columns=all_names))
        return encoded @ self.coef_[0] + self.intercept_[0]

    def predict(self, X: TableLike) -> np.ndarray:
        """Predict class labels.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            As for `decision_function`.

        Returns
        -------
        ndarray of shape (n_samples,)
            The class labels.
        """
        is_second_class = self.decision_function(X) > 0
        return self.classes_[is_second_class.astype(int)]

    def predict_proba(self, X: TableLike) -> np.ndarray:
        """Predict class probabilities, which rank the samples but are not calibrated.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            As for `decision_function`.

        Returns
        -------
        ndarray of shape (n_samples, 2)
            The probability of each class, in the order of `classes_`.
        """
        probability = expit(self.decision_function(X))
        return np.column_stack([1 - probability, probability])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        tags.input_tags.sparse = True
        return tags
