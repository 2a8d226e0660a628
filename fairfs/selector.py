"""The feature selector, a scikit-learn meta-estimator."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from math import isnan
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, MetaEstimatorMixin, is_regressor
from sklearn.feature_selection import SelectorMixin
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from fairfs._backends.final_model import fit_final_model, predict_new_rows, set_meta_estimator_tags
from fairfs._search.evaluator import SubsetEvaluator
from fairfs._search.model_choice import Choice, make_limit_error, warn_if_unconfirmed
from fairfs._search.objective import make_objective
from fairfs._search.options import SearchOptions
from fairfs._search.problem import (
    SelectionProblem,
    is_regression_task,
    make_problem,
    open_validated_evaluator,
)
from fairfs._search.runner import SearchRunner
from fairfs._search.search import MAX_RECORDED_TRIALS
from fairfs._search.trial import Trial
from fairfs._utils.parameter_validation import validate_bool
from fairfs._utils.pickling import StoredAttribute, VersionedStateMixin
from fairfs._utils.progress import make_progress_bar
from fairfs._utils.sample_metadata import SampleMetadata
from fairfs._utils.sklearn_compat import take_columns
from fairfs._utils.types import (
    ColumnKey,
    CrossValidation,
    Estimator,
    FeatureGroups,
    Label,
    MetricFunction,
    Scorer,
    Seed,
    SensitiveFeatures,
    SubsetSize,
    Table,
    TableLike,
)
from fairfs._utils.warning_filters import warn_caller
from fairfs.encoding import InputSchema
from fairfs.exceptions import (
    ConstantModelWarning,
    IncompleteSearchWarning,
    SelectionRateWarning,
)
from fairfs.metrics.classification_scores import is_nearly_constant
from fairfs.metrics.confusion_counts import count_confusion
from fairfs.metrics.custom_metrics import get_metric_name

CONSTANT_CHECK_SAMPLES = 1000  # per class


class FairFeatureSelector(VersionedStateMixin, SelectorMixin, MetaEstimatorMixin, BaseEstimator):
    """Select the features that maximise ``score - unfairness_weight * unfairness``.

    The *score* measures how well a model predicts the target. The *unfairness* measures how much
    the model's predictions differ between the groups of a sensitive feature, such as sex. The
    selector cross-validates many subsets of the features, selects the subset with the best value of
    the expression above (the *objective*), and refits the estimator on that subset. The fitted
    selector is both a transformer and a predictor.

    Parameters
    ----------
    estimator : estimator
        A classifier or a regressor. If the estimator is alone or follows a ``StandardScaler``, the
        selector encodes strings and missing values for it with `~fairfs.encoding.TableEncoder`. Any
        other ``Pipeline`` receives the unencoded columns of each subset. The selector does not
        scale the features.
    unfairness_metric : str or callable, default="statistical_parity"
        The definition of unfairness. The default is the largest difference between two groups in
        the rate of positive predictions or, for a regressor, in the mean prediction.
        `fairfs.metrics` lists the built-in metrics, and specifies how a custom function is called.
    unfairness_weight : float, default=1.0
        The weight of the unfairness in the objective. With a weight of 2, the selector gives up at
        most 0.02 of score to reduce the unfairness by 0.01. With a weight of 0, the selector
        ignores the unfairness.
    max_unfairness : float, optional
        A limit on the unfairness, which replaces `unfairness_weight`. The selector searches with
        several weights, and selects the highest-scoring subset that is within the limit, both in
        cross-validation and after the refit. A nearly constant model (see `constant_`) never meets
        a limit. If no subset meets the limit, `fit` raises `~fairfs.LimitNotMetError`.
    confidence : float or None, default=0.95
        The confidence level, from 0.5 to below 1, of the one-sided upper bound on the unfairness
        that must be within `max_unfairness`. If no subset's bound is within the limit, the selector
        takes the subsets whose estimate is within the limit, selects the one that maximises
        ``score - 4 * unfairness``, and issues a `~fairfs.exceptions.LimitNotConfirmedWarning`. With
        None, the limit applies to the estimate itself. The bound is computed from the samples that
        guided the search, and is not corrected for the number of subsets evaluated.
    scoring : str or scorer, optional
        The score: any scikit-learn scorer for the task, or "cohen_kappa". The default is
        "balanced_accuracy" (which the paper calls AUC) for a classifier, and "r2" for a regressor.
        A regression scorer with a classifier raises a ``ValueError``.
    protocol : {"pooled", "paper"}, default="pooled"
        How the results of the folds are combined. "pooled" stratifies the folds by class and group,
        and computes each metric once, from the test predictions of all folds together. "paper"
        reproduces Belitz, Jiang and Bosch (2021): it averages the metrics of unstratified folds,
        and ignores `confidence` and `small_groups`.
    cv : int, splitter or iterable of (train, test), default=4
        The number of folds, a scikit-learn splitter, or the indices of each fold. The samples are
        split once, so all subsets are evaluated on the same folds.
    direction : {"forward", "backward", "exhaustive", "ranked", "surrogate"}, default="forward"
        The search strategy.

        - "forward" starts without features, and adds the best feature at each step.
        - "backward" starts with all features, and removes the least useful feature at each step.
        - "exhaustive" evaluates every subset, up to a limit of 262,144 subsets (18 features).
        - "ranked" evaluates each feature alone, and then tries the features in the order of those
          objectives. This strategy needs far fewer fits if there are many features.
        - "surrogate" is for slow estimators. A small, fast boosting model runs the forward search,
          and `estimator` evaluates only the best steps. If the scores of the two models disagree,
          the search continues with `estimator` itself.
    floating : bool, default=False
        Whether a forward or backward search may undo earlier steps. After each step, the search
        undoes earlier steps for as long as the result is better than both the current subset and
        every earlier subset of the same size.
    n_features_to_select : "best", int, float or (int, int), default="best"
        The size of the selected subset. "best" allows any size, an integer is an exact size, a
        float is a fraction of the features, and a pair is a minimum and a maximum size. Fixed
        features count towards the size, and a feature group counts as one feature.
    tol : float, optional
        The smallest improvement of the objective that counts as progress. The search stops after
        `n_iter_no_change` consecutive steps without progress, and discards those steps. In a
        backward search, a negative value accepts that much loss in each step.
    n_iter_no_change : int, default=1
        The number of consecutive steps without progress after which the search stops. This
        parameter has an effect only together with `tol`.
    fixed_features : list of str or int, optional
        The names or indices of the features that are always selected.
    feature_groups : list or dict of lists of str or int, optional
        Lists of features that are selected or rejected together, such as the one-hot columns of one
        variable. A feature that is in no list is selected on its own.
    pos_label : label, optional
        The positive class. This parameter is required if the score, the unfairness metric or the
        decision threshold depends on the positive class, unless the labels are 0/1, -1/1 or
        booleans. "disparate_impact" always requires it.
    combine : {"worst", "average", "intersect"}, default="worst"
        How several sensitive features give one unfairness. "worst" takes the largest unfairness of
        any sensitive feature. "average" takes the mean, as the paper proposes. "intersect" treats
        each combination of the features' values as one group.
    small_groups : {"exclude", "include"}, default="exclude"
        Whether small groups count for the unfairness. They always count for the fit and the score.
        A group is small if it has fewer than 30 samples, or if it has fewer than 100 samples and is
        less than a tenth of the size of the second largest group. The two largest groups are never
        small. If `fit` receives `groups`, distinct IDs are counted instead of samples.
    threshold : float or "best", optional
        A decision threshold for two classes, which is the same for all groups. With a float, the
        model predicts the positive class if its probability is at least that value. With "best",
        the selector evaluates 39 thresholds for each subset, and uses the threshold with the best
        objective. See the notes on decision thresholds below.
    selection_rate : float, optional
        The fraction of the samples for which to predict the positive class. The selector learns the
        decision threshold that gives this fraction. Pass at most one of `threshold` and
        `selection_rate`.
    refit : bool, default=True
        Whether to refit the estimator on all samples. False requires a `cv` with a single split.
        The final model is then the model that was evaluated, which is fitted on the training
        samples of that split.
    random_state : int, RandomState or None, default=0
        The seed of the folds, and of any estimator or splitter that has no seed of its own.
    n_jobs : int, optional
        The number of parallel workers; -1 uses all cores. The workers are threads if the search is
        compiled (see `compiled_`), and processes otherwise.
    progress : bool, default=True
        Whether to show a progress bar once the fit has taken two seconds. The environment variable
        ``TQDM_DISABLE=1`` disables all progress bars.

    Attributes
    ----------
    support_ : ndarray of bool of shape (n_features,)
        The mask of the selected features.
    estimator_ : estimator
        The final model, which is fitted on the selected features. If those features need encoding,
        the model is a ``Pipeline`` with the steps "encoder" and "classifier" (or "regressor").
        Otherwise it is a clone of `estimator`, which neither encodes nor imputes its input. If
        there is a decision threshold, the model is wrapped in a ``FixedThresholdClassifier``.
    input_schema_ : InputSchema
        The types and statistics of the selected features, with which `predict` converts and checks
        new samples. See `~fairfs.encoding.InputSchema`.
    tried_ : DataFrame
        One row for each evaluated subset, with the columns below. These values guided the search,
        so they are optimistically biased: use `~fairfs.sweep` to estimate the performance on new
        samples.

        ``features``
            The names of the subset's features, as a tuple.
        ``score``, ``unfairness``
            The cross-validated values. With several sensitive features, ``unfairness_<column>`` has
            the unfairness for each.
        ``refit_unfairness``
            The estimated unfairness of the model that is refitted on all samples. The value is NaN
            unless the selector needed it to choose a subset.
        ``unfairness_bound``
            The upper bound at the level `confidence`, or NaN if the selector did not need it. The
            column is absent if no bound was computed.
        ``constant``
            Whether the subset's model is nearly constant.
        ``threshold``
            The decision threshold, if there is one.
        ``keeps_rate``
            Whether a threshold can give `selection_rate`. The column is absent if that holds for
            every subset.

        If one search evaluates over 50,000 subsets, the worst subsets are dropped. Reading the
        attribute then issues a warning, and ``tried_.attrs["complete"]`` is False.
    path_ : DataFrame
        One row for each step of the search. The table has the columns of `tried_`, the step's
        ``added`` and ``removed`` features, its ``objective``, and the ``score_change`` and
        ``unfairness_change`` from the previous step. If the selected subset is not a step of the
        search, the table has the steps that led to that subset, followed by the subset itself.
    frontier_ : DataFrame
        The Pareto front: the rows of `tried_` with an allowed size that no other such row beats in
        both ``score`` and ``unfairness``.
    threshold_ : float or None
        The decision threshold of the final model, or None if the estimator's own ``predict`` is
        used.
    classes_ : ndarray of shape (n_classes,)
        The class labels. A regressor does not have this attribute.
    compiled_ : bool
        Whether the search used a fast, compiled implementation of the estimator, instead of calling
        the estimator's ``fit`` for each subset.
    constant_ : bool
        Whether the final model is *nearly constant*, which means that it is hardly more useful than
        one prediction for all samples. With two classes, such a model has a balanced accuracy below
        0.55. If this attribute is True, `fit` issues a `~fairfs.exceptions.ConstantModelWarning`.
    limit_confirmed_ : bool or None
        Whether the upper bound on the unfairness is within `max_unfairness`, or None if no bound
        was computed. If this attribute is False, `fit` issues a warning.
    excluded_groups_ : list
        The small groups that did not count for the unfairness. With several sensitive features,
        each item is a pair (column, value), or a tuple of values if ``combine="intersect"``.
    interrupted_ : bool
        Whether Ctrl-C ended the search. In that case, `fit` selects a subset from the finished
        steps, and issues an `~fairfs.exceptions.IncompleteSearchWarning`.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of str
        The names of the features seen in `fit`, if all names are strings.

    See Also
    --------
    fairfs.sweep : Evaluate the selection on held-out samples, for several weights or limits.
    fairfs.FairShrinkageClassifier : Reduce the effect of features instead of removing them.

    Notes
    -----
    **Final choice.** With a weight and the pooled protocol, the candidates are the best and the
    second-best subset of each step. The selector ranks the candidates by the objective, computed
    with the larger of ``unfairness`` and ``refit_unfairness``, and selects a nearly constant model
    only if there is no other candidate. With ``protocol="paper"``, the step with the best
    cross-validated objective is selected.

    **Ties.** Objectives that differ by at most 1e-12 are tied. Within a step, the feature with the
    lowest index wins a tie. Between steps, the smallest subset wins.

    **Pooled scores.** The pooled protocol computes these scores once, from the predictions of all
    folds: "accuracy", "balanced_accuracy", "precision", "recall", "f1", "f1_micro", "f1_macro",
    "f1_weighted", "cohen_kappa", "matthews_corrcoef", "r2", "neg_mean_squared_error" and
    "neg_root_mean_squared_error". A scorer object that equals one of them is treated in the same
    way. Any other score, including "roc_auc", is averaged over the folds.

    **Decision thresholds.** If there is a threshold, the unfairness is measured on the predictions
    at that threshold, and the final model applies it. A threshold that is not given as a number is
    learned from the test predictions of the folds.

    - If `scoring` does not depend on the threshold, as with "roc_auc", ``threshold="best"`` uses
      balanced accuracy as the score with which it compares thresholds.
    - With such a score and neither `threshold` nor `selection_rate`, the selection rate is the
      frequency of the positive class. An estimator that sets its own threshold, such as
      ``TunedThresholdClassifierCV``, keeps that threshold.
    - A subset can give so many samples the same probability that no threshold gives
      `selection_rate`. The tolerance in each fold is a tenth of the rate (or of 1 minus the rate,
      if that is smaller), plus three standard errors. Such a subset never meets a limit, and is
      selected only if there is no other candidate.
    - For an estimator without ``predict_proba``, the threshold applies to the output of
      ``decision_function``, and `threshold` cannot be a float.

    Examples
    --------
    The simulated dataset has one feature that is equally informative in both groups, and one
    feature that is not. The selector keeps only the first.

    >>> from sklearn.naive_bayes import GaussianNB
    >>> from fairfs import FairFeatureSelector, load_dataset
    >>> data = load_dataset("simulated")
    >>> X = data.X.drop(columns="group")
    >>> selector = FairFeatureSelector(
    ...     GaussianNB(),
    ...     unfairness_metric="overall_accuracy_equality",
    ...     unfairness_weight=2,
    ... ).fit(X, data.y, sensitive_features=data.sensitive)
    >>> selector.get_feature_names_out().tolist()
    ['fair_feature']
    >>> selector.predict(X).shape
    (1000,)
    """

    __metadata_request__fit = {"sensitive_features": True, "groups": True, "sample_weight": True}
    _stored_type = "selector"
    _stored_attributes = {
        "history": StoredAttribute("_history", to_state=dict),
        "input_schema": StoredAttribute(
            "input_schema_", InputSchema.to_state, InputSchema.from_state
        ),
        "needs_imputation": StoredAttribute("_needs_imputation"),
    }

    def __init__(
        self,
        estimator: Estimator,
        *,
        unfairness_metric: str | MetricFunction = "statistical_parity",
        unfairness_weight: float = 1.0,
        max_unfairness: float | None = None,
        confidence: float | None = SearchOptions.confidence,
        scoring: str | Scorer | None = SearchOptions.scoring,
        protocol: str = SearchOptions.protocol,
        cv: CrossValidation = SearchOptions.cv,
        direction: str = SearchOptions.direction,
        floating: bool = SearchOptions.floating,
        n_features_to_select: SubsetSize = SearchOptions.n_features_to_select,
        tol: float | None = None,
        n_iter_no_change: int = SearchOptions.n_iter_no_change,
        fixed_features: Sequence[ColumnKey] | None = None,
        feature_groups: FeatureGroups | None = None,
        pos_label: Label | None = None,
        combine: str = SearchOptions.combine,
        small_groups: str = SearchOptions.small_groups,
        threshold: float | str | None = None,
        selection_rate: float | None = None,
        refit: bool = True,
        random_state: Seed = 0,
        n_jobs: int | None = None,
        progress: bool = True,
    ) -> None:
        self.estimator = estimator
        self.unfairness_metric = unfairness_metric
        self.unfairness_weight = unfairness_weight
        self.max_unfairness = max_unfairness
        self.confidence = confidence
        self.scoring = scoring
        self.protocol = protocol
        self.cv = cv
        self.direction = direction
        self.floating = floating
        self.n_features_to_select = n_features_to_select
        self.tol = tol
        self.n_iter_no_change = n_iter_no_change
        self.fixed_features = fixed_features
        self.feature_groups = feature_groups
        self.pos_label = pos_label
        self.combine = combine
        self.small_groups = small_groups
        self.threshold = threshold
        self.selection_rate = selection_rate
        self.refit = refit
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.progress = progress

    def fit(
        self,
        X: TableLike,
        y: ArrayLike,
        sensitive_features: SensitiveFeatures | None = None,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Search for the best subset of the features, and refit the estimator on it.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            The candidate features, which may contain strings and missing values. A sensitive
            feature that is a column of `X` can be selected, so drop that column if the model must
            not use it.
        y : array-like of shape (n_samples,)
            The target.
        sensitive_features : array-like of shape (n_samples,) or (n_samples, n_columns)
            The protected attributes, such as sex, whose values define the groups that the
            unfairness compares. This parameter is required. A sample whose value is the string
            ``"(not compared)"`` counts for the score, but not for the unfairness of that attribute.
        groups : array-like of shape (n_samples,), optional
            An entity ID for each sample, such as a patient number, as in scikit-learn's
            ``GroupKFold``. Samples with the same ID stay in one fold, and are resampled together in
            a bootstrap. These IDs are unrelated to the groups of `sensitive_features`.
        sample_weight : array-like of shape (n_samples,), optional
            The weight of each sample, in both the fits and the metrics.

        Returns
        -------
        self : FairFeatureSelector
            The fitted selector.

        Raises
        ------
        LimitNotMetError
            If no subset meets `max_unfairness`.
        """
        objective = make_objective(
            get_metric_name(self.unfairness_metric),
            weight=self.unfairness_weight,
            limit=self.max_unfairness,
            confidence=self.confidence,
            protocol=self.protocol,
        )
        options = {field.name: getattr(self, field.name) for field in fields(SearchOptions)}
        problem = make_problem(
            X,
            y,
            sensitive_features=sensitive_features,
            groups=groups,
            sample_weight=sample_weight,
            metrics={objective.metric: self.unfairness_metric},
            options=SearchOptions(**options),
            is_regression=is_regression_task([self.estimator]),
        )
        objective.check_limit(problem.metric_evaluator)
        with open_validated_evaluator(
            problem,
            self.estimator,
            self.random_state,
            self.n_jobs,
            refit=validate_bool("refit", self.refit),
        ) as evaluator:
            runner = SearchRunner(problem, evaluator, [objective], record_trials=True)
            is_interrupted = self._run_searches(runner)
            choice = runner.choose_trial(objective)
        history = runner.make_history(objective, choice)
        if not choice.is_within_limit:
            error = make_limit_error(
                objective,
                choice.trial.conservative_unfairness,
                candidate_name="subset",
                is_interrupted=is_interrupted,
            )
            (error.closest,) = problem.space.get_subset_names([choice.trial.subset])
            error.tried = _make_tried_table(history)
            raise error

        self._fit_final_model(X, problem, evaluator, choice)
        self._history: Mapping[str, Any] = history
        self.interrupted_ = is_interrupted
        self._warn_about_choice(choice.trial)
        warn_if_unconfirmed(objective, choice, len(problem.table))
        return self

    def _run_searches(self, runner: SearchRunner) -> bool:
        """Return whether Ctrl-C ended the search. Before the first step, Ctrl-C propagates."""
        try:
            total = runner.count_candidates()
            with make_progress_bar(total, "subsets", enabled=self.progress) as bar:
                runner.run_searches(on_progress=bar.update)
        except KeyboardInterrupt:
            if not runner.has_first_step:
                raise
            return True
        return False

    def _fit_final_model(
        self, X: TableLike, problem: SelectionProblem, evaluator: SubsetEvaluator, choice: Choice
    ) -> None:
        trial = choice.trial
        (support,) = problem.space.make_masks([trial.subset])
        self.estimator_, self.input_schema_, self._needs_imputation = fit_final_model(
            evaluator.prepared,
            problem.table,
            support,
            train=None if self.refit else evaluator.train_indices,
            threshold=trial.threshold,
            was_sparse=issparse(X),
            ignore_convergence=evaluator.is_underconverged,  # a PerformanceWarning was issued
        )
        validate_data(self, X if hasattr(X, "columns") else problem.table, skip_check_array=True)
        self.support_ = support
        if not problem.samples.is_regression:
            self.classes_ = problem.samples.classes
        self.threshold_ = trial.threshold
        self.compiled_ = evaluator.is_compiled
        self.constant_ = trial.is_constant or (
            isnan(trial.refit_unfairness)  # no refit was evaluated, as under the paper's protocol
            and not problem.samples.is_regression
            and _is_constant_in_sample(self.estimator_, problem.table, support, problem.samples)
        )
        self.limit_confirmed_ = choice.is_confirmed
        self.excluded_groups_ = problem.samples.sensitive.excluded

    def _warn_about_choice(self, trial: Trial) -> None:
        if self.interrupted_:
            warn_caller(
                "Interrupted: the features are the best of the steps that were completed.",
                IncompleteSearchWarning,
            )
        if self.constant_:
            kind = "regressor" if is_regressor(self) else "classifier"
            class_weight_hint = "" if is_regressor(self) else 'class_weight="balanced", '
            warn_caller(
                f"The selected features give a nearly constant {kind}, which is hardly more useful "
                f"than one prediction for all samples. Try {class_weight_hint}a lower "
                "unfairness_weight or other features.",
                ConstantModelWarning,
            )
        if not trial.meets_selection_rate:
            warn_caller(
                "The selected features give so many samples the same score that no threshold "
                f"selects about {self.selection_rate:.0%} of them. Add columns with more distinct "
                "values.",
                SelectionRateWarning,
            )

    def fit_transform(self, X: TableLike, y: ArrayLike, **fit_params: TableLike) -> Table:
        """Fit the selector, and return the selected features of `X`.

        After Ctrl-C, the selector is fitted from the finished steps, as in `fit`. This method then
        raises ``KeyboardInterrupt`` again, so that an enclosing ``Pipeline`` or grid search stops.

        Parameters
        ----------
        X, y, **fit_params
            As for `fit`.

        Returns
        -------
        DataFrame or ndarray of shape (n_samples, n_selected_features)
            As from `transform`.
        """
        if self.fit(X, y, **fit_params).interrupted_:
            raise KeyboardInterrupt
        return self.transform(X)

    def transform(self, X: TableLike) -> Table:
        """Return the selected features of `X`, without encoding them.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            A table with the columns seen in `fit`.

        Returns
        -------
        DataFrame or ndarray of shape (n_samples, n_selected_features)
            The selected columns. A pandas DataFrame, a polars DataFrame or a sparse matrix keeps
            its type.
        """
        check_is_fitted(self)
        if hasattr(X, "columns"):
            validate_data(self, X, skip_check_array=True, reset=False)
            X = self.input_schema_.reorder_columns(X)
            return take_columns(X, self.get_support(indices=True).tolist())
        # NumPy would convert the numbers and missing values to strings if the list has any string.
        has_strings = isinstance(X, list) and np.asarray(X).dtype.kind == "U"
        return super().transform(np.array(X, dtype=object) if has_strings else X)

    def predict(self, X: TableLike) -> np.ndarray:
        """Predict the target with the final model.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            The samples. A DataFrame needs only the selected features, which are matched by name.
            Its other columns are ignored.

        Returns
        -------
        ndarray of shape (n_samples,)
            The class labels, or a regressor's predicted values.
        """
        check_is_fitted(self)
        return predict_new_rows(self, "predict", X, impute=self._needs_imputation)

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: TableLike) -> np.ndarray:
        """Predict class probabilities with the final model, if `estimator` supports them.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            As for `predict`.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The probability of each class, in the order of `classes_`.
        """
        check_is_fitted(self)
        return predict_new_rows(self, "predict_proba", X, impute=self._needs_imputation)

    def score(self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the accuracy of `predict` for a classifier, and its R² for a regressor.

        The result depends on neither `scoring` nor the unfairness.

        Parameters
        ----------
        X, y, sample_weight
            The test samples, their targets and their weights, in the same form as for `fit`.

        Returns
        -------
        float
            The accuracy or R².
        """
        metric = r2_score if is_regressor(self) else accuracy_score
        return metric(y, self.predict(X), sample_weight=sample_weight)

    @property
    def path_(self) -> pd.DataFrame:
        check_is_fitted(self)
        return pd.DataFrame(self._history["path"]).rename_axis("step")

    @property
    def frontier_(self) -> pd.DataFrame:
        check_is_fitted(self)
        return pd.DataFrame(self._history["frontier"])

    @property
    def tried_(self) -> pd.DataFrame:
        check_is_fitted(self)
        if not self._history["is_complete"]:
            warn_caller(
                f"tried_ is incomplete: a search tried over {MAX_RECORDED_TRIALS:,} subsets and "
                "kept only its frontier and the best objectives, or an earlier release did not "
                "store tried_.",
                IncompleteSearchWarning,
            )
        return _make_tried_table(self._history)

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Tags:
        tags = set_meta_estimator_tags(super().__sklearn_tags__(), self.estimator)
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _make_tried_table(history: Mapping[str, Any]) -> pd.DataFrame:
    table = pd.DataFrame(history["tried"])
    table.attrs["complete"] = history["is_complete"]
    return table


def _is_constant_in_sample(
    model: Estimator, table: Table, support: np.ndarray, samples: SampleMetadata
) -> bool:
    """Return whether a fitted model is nearly constant on a subsample of its training data."""
    by_class = [np.flatnonzero(samples.y == label) for label in range(samples.n_classes)]
    indices = np.concatenate(
        [each[:: len(each) // CONSTANT_CHECK_SAMPLES + 1] for each in by_class]
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        labels = np.ravel(
            model.predict(table.take(indices, axis=0).take(np.flatnonzero(support), axis=1))
        )
    (confusion,) = count_confusion(
        samples.y[indices],
        np.searchsorted(samples.classes, labels),
        np.zeros_like(indices),
        n_groups=1,
        n_classes=samples.n_classes,
        sample_weight=samples.sample_weight[indices],
    )
    return bool(is_nearly_constant(confusion))
