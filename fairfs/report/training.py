"""Fit the model of one method on a subset of the table's rows."""

from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.utils.validation import has_fit_parameter

from fairfs._backends.capabilities import is_tree_ensemble
from fairfs._backends.fitting import split_scaler
from fairfs._backends.numba_backend import has_kernel
from fairfs._utils.sensitive_groups import NOT_COMPARED
from fairfs._utils.types import Estimator
from fairfs._utils.warning_filters import ignore_warnings
from fairfs.exceptions import LimitNotMetError
from fairfs.report.fitted_model import PREDICTION_BATCH_SIZE, ReportModel
from fairfs.report.methods import (
    ALL_COLUMNS,
    FAIRLEARN_METHODS,
    SELECTION,
    SHRINKAGE,
    SHRINKAGE_METHODS,
)
from fairfs.report.question import ReportConfig
from fairfs.rivals import REDUCTION, Rival, why_not
from fairfs.selector import FairFeatureSelector
from fairfs.shrinkage import FairShrinkageClassifier

MAX_FORWARD_SEARCH_FEATURES = 40  # with more, even a classifier with a kernel uses ranked search
MAX_ROWS_WITHOUT_KERNEL = 6_000  # for a search or a reduction, if the classifier has no kernel
MAX_REDUCTION_ROWS = 10_000  # ExponentiatedGradient fits dozens of models, so it gets a subsample
MIN_ENTITIES_PER_STRATUM = 10  # a subsample keeps this many entities of each group and class


def find_unsupported_methods(config: ReportConfig) -> dict[str, str]:
    """Return the reason for each method that does not support `config`. The page shows it."""
    n_classes = len(config.classes)
    reasons = {
        method: why_not(method, config.metric.name, n_classes) for method in FAIRLEARN_METHODS
    }
    if not has_fit_parameter(split_scaler(config.classifier).estimator, "sample_weight"):
        reasons[REDUCTION] = reasons[REDUCTION] or f"{REDUCTION} needs a model that takes weights."
    if config.selection_rate is not None:
        reasons = dict.fromkeys(reasons, "fairlearn's methods cannot be held to a selection rate.")
    if n_classes > 2:
        reasons |= dict.fromkeys(SHRINKAGE_METHODS, "Shrinkage needs two classes.")
    return {method: reason for method, reason in reasons.items() if reason}


class ModelTrainer:
    """Fits the models of a report.

    Parameters
    ----------
    config : ReportConfig
        The table and the parameters of the report.

    Attributes
    ----------
    X : DataFrame
        The features.
    y : ndarray of int
        The class indices, on which estimators fit much faster than on class names.
    positive_index : int or None
        The index of the positive class.
    sensitive_features : DataFrame
        The sensitive columns, with the excluded groups masked.
    entity_ids : ndarray or None
        The entity of each row, if an entity can have several rows.
    has_kernel : bool
        Whether the classifier has a compiled kernel.
    """

    def __init__(self, config: ReportConfig) -> None:
        data = config.data
        # The copy of `data` has no features, so that each worker receives them only once.
        self.config = replace(config, data=replace(data, X=data.X[[]]))
        self.X = data.X[config.features]
        self.classes = config.classes
        self.y = pd.Index(self.classes).get_indexer(data.y)
        self.positive_index = None if data.positive is None else self.classes.index(data.positive)
        self.sensitive_features = config.mask_excluded_groups()
        self.entity_ids = data.people
        self.has_kernel = has_kernel(config.classifier, np.ones(1))

    def sample_rows(self, row_indices: np.ndarray, size: int) -> np.ndarray:
        """Return about `size` of `row_indices`: complete entities, from every class and group."""
        if len(row_indices) <= size:
            return row_indices
        entity_ids = row_indices if self.entity_ids is None else self.entity_ids[row_indices]
        entities, _ = pd.factorize(entity_ids)
        random_keys = np.random.default_rng(self.config.seed).random(entities.max() + 1)[entities]
        is_sampled = random_keys < size / len(row_indices)
        for _, groups in self.sensitive_features.iloc[row_indices].items():
            strata = [groups.to_numpy(), self.y[row_indices]]
            ranks = pd.Series(random_keys).groupby(strata).rank(method="dense")
            is_sampled |= np.isin(entities, entities[ranks <= MIN_ENTITIES_PER_STRATUM])
        return row_indices[is_sampled]

    def sample_search_rows(self, row_indices: np.ndarray) -> np.ndarray:
        """Return the rows on which feature selection searches, of the training `row_indices`."""
        if self.has_kernel:
            return row_indices
        return self.sample_rows(row_indices, MAX_ROWS_WITHOUT_KERNEL)

    def fit_method(
        self, method: str, row_indices: np.ndarray, *, max_unfairness: float
    ) -> ReportModel:
        """Fit `method` on `row_indices`. The "all_columns" method ignores `max_unfairness`."""
        with ignore_warnings(Warning):  # the evaluation shows the problems that they describe
            if method == ALL_COLUMNS:
                return self.fit_features(list(self.X), row_indices)
            if method == SELECTION:
                return self._fit_selection(row_indices, max_unfairness)
            if method in SHRINKAGE_METHODS:
                keep_signs = method == SHRINKAGE
                return self._fit_shrinkage(row_indices, max_unfairness, keep_signs=keep_signs)
            return self._fit_fairlearn(method, row_indices, max_unfairness)

    def fit_features(self, features: list[str], row_indices: np.ndarray) -> ReportModel:
        """Fit the classifier on fixed `features`, without a fairness constraint.

        A selector wraps the classifier, so that the encoding and the decision threshold are the
        same as in a search.
        """
        n_folds = 2 if self.config.selection_rate is None else 4  # they only tune the threshold
        selector = self.make_selector(fixed_features=features, cv=n_folds)
        with ignore_warnings(Warning):
            self._fit_estimator(selector, features, row_indices)
        return ReportModel(estimator=selector, classes=self.classes, features=features)

    def predict_all_rows(self, model: ReportModel) -> np.ndarray:
        """Return the class index that `model` predicts for each row of the table."""
        X = self.X[model.features]
        batches = []
        for row_indices in np.array_split(np.arange(len(X)), len(X) // PREDICTION_BATCH_SIZE + 1):
            predict_params = {}
            if isinstance(model.estimator, Rival):
                predict_params["sensitive_features"] = self._impute_excluded_groups(row_indices)
            with ignore_warnings(Warning):
                batches.append(model.estimator.predict(X.iloc[row_indices], **predict_params))
        return np.concatenate(batches).astype(np.uint8)

    def _fit_estimator(
        self, estimator: Estimator, features: list[str], row_indices: np.ndarray
    ) -> None:
        estimator.fit(
            self.X[features].iloc[row_indices],
            self.y[row_indices],
            sensitive_features=self.sensitive_features.iloc[row_indices],
            groups=None if self.entity_ids is None else self.entity_ids[row_indices],
        )

    def make_selector(self, **params: object) -> FairFeatureSelector:
        """Return a selector with the report's classifier and metric, and then with `params`."""
        return FairFeatureSelector(
            self.config.classifier,
            unfairness_metric=self.config.metric.name,
            pos_label=self.positive_index,
            selection_rate=self.config.selection_rate,
            random_state=self.config.seed,
            confidence=None,  # the report computes its intervals on the outer folds
            small_groups="include",  # `self.sensitive_features` already masks them
            progress=False,
        ).set_params(**params)

    def _fit_selection(self, row_indices: np.ndarray, max_unfairness: float) -> ReportModel:
        features = list(self.X)
        direction = "ranked"
        if is_tree_ensemble(self.config.classifier):
            direction = "surrogate"
        elif self.has_kernel and len(features) <= MAX_FORWARD_SEARCH_FEATURES:
            direction = "forward"
        selector = self.make_selector(
            max_unfairness=max_unfairness,
            direction=direction,
            cv=4 if self.has_kernel else 3,
        )
        try:
            self._fit_estimator(selector, features, self.sample_search_rows(row_indices))
            selected_features = selector.get_feature_names_out().tolist()
            subset_count = len(selector.tried_)
        except LimitNotMetError as error:
            selected_features = list(error.closest)
            subset_count = len(error.tried)
        model = self.fit_features(selected_features, row_indices)
        return replace(model, evaluated_subset_count=subset_count)

    def _fit_shrinkage(
        self, row_indices: np.ndarray, max_unfairness: float, *, keep_signs: bool
    ) -> ReportModel:
        features = list(self.X)
        estimator = FairShrinkageClassifier(
            self.config.metric.name,
            max_unfairness=max_unfairness,
            cv=None,
            small_groups="include",
            keep_signs=keep_signs,
            selection_rate=self.config.selection_rate,
            pos_label=self.positive_index,
        )
        self._fit_estimator(estimator, features, row_indices)
        return ReportModel(
            estimator=estimator,
            classes=self.classes,
            features=features,
            retained_fractions=estimator.shares_.to_dict(),
            reversed_features=estimator.reversed_,
        )

    def _fit_fairlearn(
        self, method: str, row_indices: np.ndarray, max_unfairness: float
    ) -> ReportModel:
        features = [name for name in self.X if name not in self.sensitive_features]
        is_compared = self.sensitive_features.iloc[row_indices].ne(NOT_COMPARED).all(axis=1)
        row_indices = row_indices[is_compared]
        max_rows = MAX_REDUCTION_ROWS if self.has_kernel else MAX_ROWS_WITHOUT_KERNEL
        estimator = Rival(
            method,
            unfairness_metric=self.config.metric.name,
            max_unfairness=max_unfairness or None,
            pos_label=self.positive_index,
            small_groups="include",  # `row_indices` already omits them
            estimator=self.config.classifier,
            max_rows=max_rows if method == REDUCTION else None,
            random_state=self.config.seed,
        )
        estimator.fit(
            self.X[features].iloc[row_indices],
            self.y[row_indices],
            self.sensitive_features.iloc[row_indices],
        )
        return ReportModel(
            estimator=estimator,
            classes=self.classes,
            features=features,
            reversed_features=list(getattr(estimator, "reversed_", None) or []),
        )

    def _impute_excluded_groups(self, row_indices: np.ndarray) -> pd.DataFrame:
        """Assign excluded rows to the largest group, because fairlearn rejects an unseen group."""
        replacements = {
            column: {NOT_COMPARED: groups[0]}
            for column, groups in self.config.compared_groups.items()
        }
        return self.sensitive_features.iloc[row_indices].replace(replacements)
