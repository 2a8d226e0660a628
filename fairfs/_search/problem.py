"""The validated inputs of a selection, from which an evaluator is built for each estimator."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import is_regressor

from fairfs._backends.capabilities import has_decision_threshold
from fairfs._backends.dispatch import open_backend
from fairfs._backends.fitting import clone_with_seed, get_score_method, validate_estimator
from fairfs._backends.parameter_remapping import has_column_parameters
from fairfs._backends.prepared_estimator import PreparedEstimator, prepare_estimator
from fairfs._search.evaluator import SubsetEvaluator
from fairfs._search.options import SearchOptions
from fairfs._search.space import SearchSpace, make_search_space
from fairfs._search.strategies import STRATEGIES, Strategy
from fairfs._utils.parameter_validation import (
    is_integer,
    resolve_seed,
    validate_choice,
    validate_n_jobs,
)
from fairfs._utils.sample_metadata import SampleMetadata, validate_training_data
from fairfs._utils.splitters import Fold, make_folds
from fairfs._utils.tables import get_feature_names
from fairfs._utils.types import (
    CrossValidation,
    Estimator,
    MetricFunction,
    Seed,
    SensitiveFeatures,
    Table,
    TableLike,
)
from fairfs._utils.warning_filters import warn_caller
from fairfs.exceptions import PerformanceWarning
from fairfs.metrics.evaluator import MetricEvaluator
from fairfs.metrics.scorers import ROC_AUC
from fairfs.metrics.thresholds import make_threshold_rule
from fairfs.metrics.validation import make_metric_evaluator


@dataclass(frozen=True, eq=False, kw_only=True)
class SelectionProblem:
    """Everything that does not depend on the estimator, the training samples or the objective."""

    table: Table
    samples: SampleMetadata
    metric_evaluator: MetricEvaluator
    space: SearchSpace
    direction: str
    protocol: str
    cv: CrossValidation

    @property
    def strategy(self) -> Strategy:
        return STRATEGIES[self.direction]

    @property
    def all_indices(self) -> np.ndarray:
        return np.arange(len(self.table))

    def split_samples(self, cv: CrossValidation, indices: np.ndarray, seed: int) -> list[Fold]:
        return make_folds(cv, self.table, self.samples, indices, protocol=self.protocol, seed=seed)

    def make_search_folds(self, indices: np.ndarray, seed: int) -> list[Fold]:
        """Split `indices` by the parameter ``cv``, and check that all metrics are defined."""
        folds = self.split_samples(self.cv, indices, seed)
        tested = indices if is_integer(self.cv) else np.concatenate([fold.test for fold in folds])
        self.metric_evaluator.check_metrics_defined(tested)
        is_auc = self.metric_evaluator.scoring == ROC_AUC
        if is_auc and not any(np.ptp(self.samples.y[fold.test]) for fold in folds):
            raise ValueError("roc_auc needs a fold whose test rows have both classes. Change cv.")
        return folds

    def check_estimator(self, estimator: Estimator) -> None:
        """Raise the errors about `estimator` that `open_evaluator` would, with minimal work."""
        self._get_metric_evaluator(estimator)
        if has_column_parameters(estimator):
            self._prepare_estimator(estimator, self.all_indices, standardize=False)

    @contextmanager
    def open_evaluator(
        self,
        estimator: Estimator,
        train_indices: np.ndarray,
        *,
        seed: int,
        n_jobs: int | None,
        standardize: bool = False,
        refit: bool = True,
        keep_predictions: bool = False,
    ) -> Iterator[SubsetEvaluator]:
        """Yield an evaluator that cross-validates `estimator` on `train_indices`.

        `seed` applies to the folds and to an unseeded estimator. The workers stop on exit. Without
        `refit`, the final model is that of the only fold. `keep_predictions` is required for
        `SubsetEvaluator.get_test_predictions`.
        """
        folds = self.make_search_folds(train_indices, seed)
        if not refit:
            if len(folds) != 1:
                raise ValueError(
                    f"refit=False needs a single split, but cv has {len(folds)} folds. "
                    "Pass cv=[(train, validation)], or a PredefinedSplit."
                )
            train_indices = folds[0].train
        counters = [self.metric_evaluator.make_counter(fold.test) for fold in folds]
        folds = [  # a counter needs the predictions in its own order
            Fold(fold.train, counter.sample_indices)
            for fold, counter in zip(folds, counters, strict=True)
        ]
        metric_evaluator = self._get_metric_evaluator(estimator)
        prepared = replace(
            self._prepare_estimator(
                clone_with_seed(estimator, seed), train_indices, standardize=standardize
            ),
            needs_labels=metric_evaluator.threshold_rule is None,
            needs_scores=metric_evaluator.needs_scores,
            scorer=metric_evaluator.model_scorer,
        )
        accepts_moments = metric_evaluator.needs_only_statistics and not keep_predictions
        with open_backend(prepared, folds, n_jobs, accepts_moments=accepts_moments) as backend:
            yield SubsetEvaluator(
                space=self.space,
                prepared=prepared,
                backend=backend,
                metric_evaluator=metric_evaluator,
                train_indices=train_indices,
                folds=folds,
                counters=counters,
                refit=refit,
            )

    def _prepare_estimator(
        self, estimator: Estimator, train_indices: np.ndarray, *, standardize: bool
    ) -> PreparedEstimator:
        return prepare_estimator(
            estimator,
            self.table,
            self.samples,
            feature_names=self.space.column_names,
            train=train_indices,
            standardize=standardize,
        )

    def _get_metric_evaluator(self, estimator: Estimator) -> MetricEvaluator:
        """An estimator with its own decision threshold keeps it, unless the user sets one."""
        for metric in self.metric_evaluator.metrics.values():
            if metric.response_method == "predict_proba" and not hasattr(
                estimator, "predict_proba"
            ):
                raise ValueError(
                    f"unfairness_metric={metric.name} needs probabilities, but "
                    f"{type(estimator).__name__} has no predict_proba."
                )
        rule = self.metric_evaluator.threshold_rule
        if rule is None:
            return self.metric_evaluator
        if rule.kind == "base rate" and has_decision_threshold(estimator):
            return replace(self.metric_evaluator, threshold_rule=None)
        if get_score_method(estimator) != "predict_proba" and rule.kind == "threshold":
            raise ValueError(
                f"threshold is a probability, but {type(estimator).__name__} has no predict_proba. "
                'Use threshold="best" or selection_rate.'
            )
        return self.metric_evaluator


def is_regression_task(estimators: Iterable[Estimator]) -> bool:
    """Return whether the estimators are regressors. They must not be mixed with classifiers."""
    are_regressors = {
        not isinstance(each, type) and hasattr(each, "__sklearn_tags__") and is_regressor(each)
        for each in estimators
    }
    if len(are_regressors) > 1:
        raise ValueError("The estimators must be all classifiers or all regressors.")
    return True in are_regressors


def make_problem(
    X: TableLike,
    y: ArrayLike | None,
    *,
    sensitive_features: SensitiveFeatures | None,
    groups: ArrayLike | None,
    sample_weight: ArrayLike | None,
    metrics: Mapping[str, str | MetricFunction],
    options: SearchOptions,
    is_regression: bool,
    refers_to_columns: bool = False,
) -> SelectionProblem:
    """Validate the inputs. `refers_to_columns` says that another parameter names columns of X."""
    table, samples = validate_training_data(
        X,
        y,
        sensitive_features=sensitive_features,
        groups=groups,
        sample_weight=sample_weight,
        pos_label=options.pos_label,
        combine=options.combine,
        small_groups="include" if options.protocol == "paper" else options.small_groups,
        is_regression=is_regression,
    )
    metric_evaluator = make_metric_evaluator(
        samples,
        metrics,
        protocol=options.protocol,
        scoring=options.scoring,
        threshold_rule=make_threshold_rule(options.threshold, options.selection_rate, samples),
    )
    strategy = STRATEGIES[validate_choice("direction", options.direction, STRATEGIES)]
    refers_to_columns |= options.fixed_features is not None or options.feature_groups is not None
    space = make_search_space(options, get_feature_names(table, is_indexed=refers_to_columns))
    if space.floating and not strategy.supports_floating:
        raise ValueError(f'floating=True has no meaning with direction="{options.direction}".')
    if strategy.check_space:
        strategy.check_space(space)
    return SelectionProblem(
        table=table,
        samples=samples,
        metric_evaluator=metric_evaluator,
        space=space,
        direction=options.direction,
        protocol=options.protocol,
        cv=options.cv,
    )


@contextmanager
def open_validated_evaluator(
    problem: SelectionProblem,
    estimator: Estimator,
    random_state: Seed,
    n_jobs: int | None,
    *,
    refit: bool = True,
    keep_predictions: bool = False,
) -> Iterator[SubsetEvaluator]:
    """Validate a public function's arguments, and yield an evaluator on all samples."""
    validate_n_jobs(n_jobs)
    validate_estimator(estimator, weighted=problem.samples.is_weighted)
    seed = resolve_seed(random_state)
    with problem.open_evaluator(
        estimator,
        problem.all_indices,
        seed=seed,
        n_jobs=n_jobs,
        refit=refit,
        keep_predictions=keep_predictions,
    ) as evaluator:
        if evaluator.is_underconverged:
            warn_caller(
                "On columns with these scales, the logistic regression stops far from its optimum, "
                "so scikit-learn fits every subset, which is slow. make_pipeline(StandardScaler(), "
                "LogisticRegression()) fixes both the model and the speed.",
                PerformanceWarning,
            )
        yield evaluator
