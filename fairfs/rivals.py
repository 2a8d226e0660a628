"""An adapter that runs two of fairlearn's methods with the parameters of fairfs.

fairlearn is an optional dependency, which the extra ``peers`` installs.
"""

from collections.abc import Callable
from importlib.util import find_spec
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pandas.api.types import is_numeric_dtype
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import ClassifierTags, Tags
lazy from fairlearn import reductions
lazy from fairlearn.postprocessing import ThresholdOptimizer

from fairfs._backends.fitting import clone_with_seed, route_sample_weight, split_scaler
from fairfs._backends.prepared_estimator import make_encoder, prepare_estimator
from fairfs._utils.parameter_validation import validate_choice
from fairfs._utils.pickling import StoredAttribute, VersionedStateMixin
from fairfs._utils.sample_metadata import SampleMetadata, validate_training_data
from fairfs._utils.tables import get_feature_names, validate_table
from fairfs._utils.types import Estimator, Label, SensitiveFeatures, Table, TableLike
from fairfs.encoding import InputSchema
from fairfs.encoding._input_schema import convert_new_rows
from fairfs.metrics import Metric, find_metric
from fairfs.metrics.confusion_counts import count_confusion
from fairfs.metrics.definitions import compute_ratio_disparity
from fairfs.metrics.disparities import compute_disparity

#: The value of ``method`` that selects fairlearn's ``ThresholdOptimizer``.
THRESHOLDS = "fairlearn ThresholdOptimizer"
#: The value of ``method`` that selects fairlearn's ``ExponentiatedGradient``.
REDUCTION = "fairlearn ExponentiatedGradient"
# For each method, fairlearn's name of the constraint for each metric that the method supports.
CONSTRAINTS = {
    THRESHOLDS: {
        "statistical_parity": "demographic_parity",
        "conditional_procedure": "true_positive_rate_parity",
        "equalized_odds": "equalized_odds",
    },
    REDUCTION: {
        "statistical_parity": "DemographicParity",
        "disparate_impact": "DemographicParity",
        "conditional_procedure": "TruePositiveRateParity",
        "equalized_odds": "EqualizedOdds",
        "overall_accuracy_equality": "ErrorRateParity",
    },
}
DEFAULT_ESTIMATOR = make_pipeline(
    StandardScaler(), LogisticRegression(class_weight="balanced", max_iter=1000)
)
# fairlearn's bound is adjusted if the in-sample unfairness is outside these multiples of the limit.
MIN_LIMIT_RATIO = 0.8
MAX_LIMIT_RATIO = 1.05
MAX_UNSEEN_FRACTION = 0.05


def why_not(method: str, metric: str, n_classes: int) -> str | None:
    """Return the reason why a fairlearn method cannot be used, or None if it can be used.

    Parameters
    ----------
    method : str
        `THRESHOLDS` or `REDUCTION`.
    metric : str
        The name of an unfairness metric.
    n_classes : int
        The number of classes in the target.

    Returns
    -------
    str or None
        A sentence which says that fairlearn is not installed, that the target has more than two
        classes, or that the method does not support the metric.

    Examples
    --------
    >>> from fairfs.rivals import THRESHOLDS, why_not
    >>> why_not(THRESHOLDS, "treatment_equality", n_classes=2)
    'fairlearn ThresholdOptimizer does not apply to this metric.'
    """
    if find_spec("fairlearn") is None:
        return "Install fairlearn to see its methods too."
    if n_classes > 2:
        return "fairlearn's methods need two classes."
    if find_metric(metric).name not in CONSTRAINTS[validate_choice("method", method, CONSTRAINTS)]:
        return f"{method} does not apply to this metric."
    return None


class _MitigatorInput(NamedTuple):
    """The classifier and the training data in the form that fairlearn needs."""

    classifier: Estimator  # unfitted, with its column parameters remapped to `X`
    X: Table  # preprocessed
    y: np.ndarray  # 1 for the positive class, and otherwise 0
    group_names: np.ndarray


class Rival(VersionedStateMixin, BaseEstimator):
    """Run one of fairlearn's methods with the same input and limit as the estimators of fairfs.

    Both methods require two classes, maximise balanced accuracy, and make randomised predictions.
    The features may contain strings and missing values.

    Parameters
    ----------
    method : str
        `THRESHOLDS` selects fairlearn's ``ThresholdOptimizer``, which learns decision thresholds
        for each group. It needs both classes in every group, and needs the sensitive features in
        `predict`. `REDUCTION` selects ``ExponentiatedGradient``, which fits a mixture of
        classifiers on reweighted samples.
    unfairness_metric : str, default="statistical_parity"
        The metric to limit. Both methods support "statistical_parity", "conditional_procedure" and
        "equalized_odds". `REDUCTION` also supports "disparate_impact" and
        "overall_accuracy_equality".
    max_unfairness : float, optional
        The limit on the unfairness of the predictions for the training samples. By default,
        fairlearn's default bound applies.
    pos_label : label, optional
        As for `~fairfs.FairFeatureSelector`.
    small_groups : {"exclude", "include"}, default="exclude"
        With "exclude", the samples of the groups that `~fairfs.FairFeatureSelector` considers small
        are omitted from the fit. `THRESHOLDS` then applies the thresholds of the largest group to
        those groups.
    estimator : classifier, optional
        The underlying classifier, whose input is encoded as in `~fairfs.FairFeatureSelector`. The
        default is a logistic regression with balanced class weights, on standardised features.
    max_rows : int, optional
        The maximum number of training samples. A larger table is subsampled at random.
    random_state : int, default=0
        The seed of the subsample, of the estimator and of the randomised predictions.

    Attributes
    ----------
    input_schema_ : InputSchema
        The types and statistics of the features, with which `predict` converts and checks new
        samples.
    reversed_ : list of str
        For `REDUCTION` with a linear classifier, the features whose mean coefficient has the
        opposite sign to the coefficient of the unconstrained classifier. Otherwise the list is
        empty.

    Notes
    -----
    fairlearn's bounds are defined differently from `max_unfairness`, so the limit is converted:

    - ``ThresholdOptimizer`` receives the limit as ``tol``. For "equalized_odds" it accepts no
      tolerance, and always enforces equal rates.
    - ``ExponentiatedGradient`` bounds the distance of each group's rate from the overall rate, and
      not the distance between two groups. It receives the loosest bound that a model within the
      limit could need.
    - If the unfairness on the training samples then exceeds 1.05 times the limit, the method is
      fitted once more, with a proportionally smaller bound.
    - With several sensitive features, fairlearn compares all combinations of their values, which is
      stricter than limiting each feature separately. If the unfairness is below 0.8 times the
      limit, the bound is therefore loosened, by a factor of at most 2.

    Examples
    --------
    >>> from fairfs import load_dataset, unfairness
    >>> from fairfs.rivals import THRESHOLDS, Rival
    >>> data = load_dataset("diabetes")
    >>> X = data.X.drop(columns="sex")
    >>> model = Rival(THRESHOLDS).fit(X, data.y, sensitive_features=data.sensitive)
    >>> y_pred = model.predict(X, sensitive_features=data.sensitive)
    >>> unfairness(data.y, y_pred, sensitive_features=data.sensitive) < 0.05
    True
    """

    _stored_type = "rival"
    _stored_attributes = {
        "input_schema": StoredAttribute(
            "input_schema_", InputSchema.to_state, InputSchema.from_state
        ),
        "preprocessor": StoredAttribute("encoder_"),
        "mitigator": StoredAttribute("model_"),
        "negative_and_positive_labels": StoredAttribute("_binary_labels"),
        "group_names": StoredAttribute("groups_"),
        "largest_group_name": StoredAttribute("_largest_group"),
        "excluded_group_names": StoredAttribute("_excluded_groups"),
    }

    def __init__(
        self,
        method: str,
        *,
        unfairness_metric: str = "statistical_parity",
        max_unfairness: float | None = None,
        pos_label: Label | None = None,
        small_groups: str = "exclude",
        estimator: Estimator | None = None,
        max_rows: int | None = None,
        random_state: int = 0,
    ) -> None:
        self.method = method
        self.unfairness_metric = unfairness_metric
        self.max_unfairness = max_unfairness
        self.pos_label = pos_label
        self.small_groups = small_groups
        self.estimator = estimator
        self.max_rows = max_rows
        self.random_state = random_state

    def fit(self, X: TableLike, y: ArrayLike, sensitive_features: SensitiveFeatures) -> Self:
        """Fit fairlearn's method.

        Parameters
        ----------
        X, y, sensitive_features
            As for `fairfs.FairFeatureSelector.fit`.

        Returns
        -------
        self : Rival
            The fitted instance.

        Raises
        ------
        ValueError
            If `why_not` gives a reason why the method cannot be used.
        """
        table, samples = validate_training_data(
            X,
            y,
            sensitive_features=sensitive_features,
            pos_label=self.pos_label,
            small_groups=self.small_groups,
        )
        if reason := why_not(self.method, self.unfairness_metric, samples.n_classes):
            raise ValueError(reason)
        metric = find_metric(self.unfairness_metric)
        metric.check_pos_label(samples)
        rng = np.random.default_rng(self.random_state)
        sensitive = samples.sensitive
        is_compared = np.all([codes >= 0 for codes, _ in sensitive.columns], axis=0)
        compared_indices = np.flatnonzero(is_compared[sensitive.group_indices])
        indices = np.sort(rng.permutation(compared_indices)[: self.max_rows])
        classifier, X_train, sources = self._fit_preprocessing(table.take(indices, axis=0), samples)
        data = _MitigatorInput(
            classifier=classifier,
            X=X_train,
            y=(samples.y[indices] == samples.binary_pos_index).astype(int),
            group_names=_get_group_names(sensitive_features)[indices],
        )
        self._binary_labels = samples.classes[
            [1 - samples.binary_pos_index, samples.binary_pos_index]
        ]
        self.groups_ = set(data.group_names)
        self._largest_group = pd.Series(data.group_names).mode()[0]
        self._excluded_groups = set(_get_group_names(sensitive_features)) - self.groups_

        def fit_mitigator(bound: float | None) -> BaseEstimator:
            if self.method == THRESHOLDS:
                return self._fit_threshold_optimizer(data, metric, bound)
            return self._fit_reduction(data, metric, bound)

        def compute_unfairness(model: BaseEstimator) -> float:
            probability = self._predict_positive_probability(model, data)
            return _compute_expected_unfairness(probability, data.y, metric, samples, indices)

        limit = self.max_unfairness
        if limit:
            self.model_ = _tune_bound(
                limit,
                limit * self._get_bound_ratio(data, metric),
                fit_mitigator,
                compute_unfairness,
                may_loosen=pd.DataFrame(sensitive_features).shape[1] > 1,
            )
        else:
            self.model_ = fit_mitigator(limit)

        self.reversed_: list[str] = []
        if self.method == REDUCTION:
            self.reversed_ = sources[self._find_reversed_columns(data)].unique().tolist()
        return self

    def predict(
        self, X: TableLike, sensitive_features: SensitiveFeatures | None = None
    ) -> np.ndarray:
        """Predict class labels.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            The samples. A DataFrame needs the features seen in `fit`, in any order.
        sensitive_features : array-like of shape (n_samples,) or (n_samples, n_columns), optional
            The group of each sample. `THRESHOLDS` requires this parameter, and `REDUCTION` ignores
            it.

        Returns
        -------
        ndarray of shape (n_samples,)
            The class labels.
        """
        kwargs = {}
        if self.method == THRESHOLDS:
            if sensitive_features is None:
                raise ValueError(f"{THRESHOLDS} needs sensitive_features for every prediction.")
            kwargs["sensitive_features"] = self._assign_threshold_groups(sensitive_features)
        table = validate_table(X)
        has_raw_input = self.encoder_ is None
        X_encoded = (
            convert_new_rows(self, table) if has_raw_input else self.encoder_.transform(table)
        )
        is_positive = self.model_.predict(X_encoded, random_state=self.random_state, **kwargs)
        return self._binary_labels[np.asarray(is_positive, int)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "classifier"
        tags.classifier_tags = ClassifierTags(multi_class=False)
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags

    def _assign_threshold_groups(self, sensitive_features: SensitiveFeatures) -> np.ndarray:
        """Return each sample's group name, with the largest group in place of a small one."""
        names = _get_group_names(sensitive_features)
        if self.small_groups == "exclude":
            sizes = pd.Series(names).value_counts().drop(list(self.groups_), errors="ignore")
            # A group that was absent from the fit is small only if it is rare here too.
            is_small = sizes.index.isin(self._excluded_groups) | (
                sizes < MAX_UNSEEN_FRACTION * len(names)
            )
            names = np.where(
                np.isin(names, list(sizes.index[is_small])), self._largest_group, names
            )
        if unknown := set(names.tolist()) - self.groups_:
            raise ValueError(f"{THRESHOLDS} has no threshold for the group {min(unknown)}.")
        return names

    def _fit_preprocessing(
        self, table: Table, samples: SampleMetadata
    ) -> tuple[Estimator, Table, pd.Index]:
        """Return the classifier, its input, and the name of each input column's source column."""
        estimator = DEFAULT_ESTIMATOR if self.estimator is None else self.estimator
        names = get_feature_names(table, is_indexed=False)
        prepared = prepare_estimator(
            clone_with_seed(estimator, self.random_state),
            table,
            samples,
            feature_names=names,
            train=np.arange(len(table)),
            standardize=False,
        )
        sources = pd.Index(names)[prepared.source_indices]
        estimator = prepared.clone_estimator(np.ones(len(sources), bool))
        if prepared.has_raw_input:
            self.encoder_: Estimator = None
            self.input_schema_ = InputSchema.from_table(table, raw=True)
            return estimator, table, sources
        # The scaler is fitted once, instead of in each of the reduction's many fits.
        scaler, classifier = split_scaler(estimator)
        encoder = make_encoder(estimator)
        self.encoder_ = make_pipeline(encoder) if scaler is None else make_pipeline(encoder, scaler)
        X_encoded = self.encoder_.fit_transform(table)
        self.input_schema_ = encoder.input_schema_
        return classifier, X_encoded, sources

    def _get_bound_ratio(self, data: _MitigatorInput, metric: Metric) -> float:
        """A reduction bounds each group's distance from the overall rate, not the disparity."""
        if self.method == THRESHOLDS:
            return 1.0
        names = (
            data.group_names[data.y == 1] if metric.conditional_on == "truth" else data.group_names
        )
        return 1 - pd.Series(names).value_counts(normalize=True).min()

    def _fit_threshold_optimizer(
        self, data: _MitigatorInput, metric: Metric, bound: float | None
    ) -> BaseEstimator:
        # Without `tol` it enforces exact parity, and for equalized odds it accepts no `tol`.
        supports_bound = bound and metric.name != "equalized_odds"
        classifier = data.classifier
        if hasattr(classifier, "predict_proba"):
            # fairlearn fails on float32 probabilities, such as XGBoost's. The weighted average of
            # one classifier has the same values in float64.
            classifier = VotingClassifier(
                [("classifier", classifier)], voting="soft", weights=[1.0]
            )
        model = ThresholdOptimizer(
            estimator=classifier,
            constraints=CONSTRAINTS[THRESHOLDS][metric.name],
            objective="balanced_accuracy_score",
            **({"tol": bound} if supports_bound else {}),
        )
        return model.fit(data.X, data.y, sensitive_features=data.group_names)

    def _fit_reduction(
        self, data: _MitigatorInput, metric: Metric, bound: float | None
    ) -> BaseEstimator:
        classifier = clone(data.classifier)
        # The error costs balance the classes.
        names = [name for name in classifier.get_params() if name.endswith("class_weight")]
        classifier.set_params(**dict.fromkeys(names))
        moment_class = getattr(reductions, CONSTRAINTS[REDUCTION][metric.name])
        if metric.compare is compute_ratio_disparity and bound:
            constraint = moment_class(ratio_bound=1 - bound)
        else:
            constraint = moment_class(difference_bound=bound)
        objective = reductions.ErrorRate(costs={"fp": data.y.mean(), "fn": 1 - data.y.mean()})
        with route_sample_weight(classifier) as weight_parameter:
            model = reductions.ExponentiatedGradient(
                classifier, constraint, objective=objective, sample_weight_name=weight_parameter
            )
            return model.fit(data.X, data.y, sensitive_features=data.group_names)

    def _predict_positive_probability(
        self, model: BaseEstimator, data: _MitigatorInput
    ) -> np.ndarray:
        """Return each sample's probability of a positive prediction; for thresholds, one draw."""
        if self.method == THRESHOLDS:
            return model.predict(
                data.X, sensitive_features=data.group_names, random_state=self.random_state
            )
        mixture = zip(model.weights_, model.predictors_, strict=True)
        return np.sum([weight * each.predict(data.X) for weight, each in mixture if weight], axis=0)

    def _find_reversed_columns(self, data: _MitigatorInput) -> np.ndarray:
        """Return a mask of the encoded columns whose mean coefficient opposes the baseline's."""
        coefficients = [
            weight * model.coef_[0] / (np.std(data.X @ model.coef_[0]) or 1)
            for weight, model in zip(self.model_.weights_, self.model_.predictors_, strict=True)
            if hasattr(model, "coef_")
        ]
        if not coefficients:
            return np.zeros(data.X.shape[1], bool)
        baseline = clone(data.classifier).fit(data.X, data.y)
        return baseline.coef_[0] * np.sum(coefficients, axis=0) < 0


def _tune_bound(
    limit: float,
    bound: float,
    fit_mitigator: Callable[[float], BaseEstimator],
    compute_unfairness: Callable[[BaseEstimator], float],
    *,
    may_loosen: bool,
) -> BaseEstimator:
    """Fit with fairlearn's `bound`, and adjust it if the in-sample unfairness misses `limit`.

    With several sensitive columns fairlearn bounds their intersections, which is stricter than
    bounding each column. `may_loosen` then allows a larger bound.
    """
    model = fit_mitigator(bound)
    unfairness = compute_unfairness(model)
    if unfairness > MAX_LIMIT_RATIO * limit:
        return fit_mitigator(bound * limit / unfairness)
    if may_loosen and unfairness < MIN_LIMIT_RATIO * limit:
        max_factor = limit / max(unfairness, limit / 2)
        for factor in (max_factor, np.sqrt(max_factor)):
            looser_model = fit_mitigator(min(bound * factor, 0.99))
            if compute_unfairness(looser_model) <= MAX_LIMIT_RATIO * limit:
                return looser_model
    return model


def _get_group_names(sensitive_features: SensitiveFeatures) -> np.ndarray:
    """Return a string for each sample's group, which is the same for 1 and 1.0."""
    frame = pd.DataFrame(sensitive_features)
    frame = frame.apply(lambda column: column.astype(float) if is_numeric_dtype(column) else column)
    columns = [column.astype(str).to_numpy(object) for _, column in frame.items()]
    codes, combinations = pd.MultiIndex.from_arrays(columns).factorize()
    return np.array([repr(combination) for combination in combinations])[codes]


def _compute_expected_unfairness(
    probability: np.ndarray,
    y: np.ndarray,
    metric: Metric,
    samples: SampleMetadata,
    indices: np.ndarray,
) -> float:
    """Return the worst column's disparity, if each sample is positive with that probability."""
    sensitive = samples.sensitive
    counts = count_confusion(
        y,
        np.array([[0], [1]]),
        sensitive.group_indices[indices],
        n_groups=sensitive.n_groups,
        n_classes=2,
        sample_weight=np.array([1 - probability, probability]),
    )
    return max(
        float(compute_disparity(each, metric, 1)) for each in sensitive.sum_by_category(counts)
    )
