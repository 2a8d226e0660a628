"""Fit and evaluate one candidate model for each method."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fairfs.report.feature_effects import FeatureEffects, compute_feature_effects
from fairfs.report.fitted_model import ReportModel
from fairfs.report.fold_loop import FoldLoop, ModelFit
from fairfs.report.methods import ALL_COLUMNS, METHOD_TITLES, SELECTION
from fairfs.report.model_evaluation import (
    EncodedGroups,
    ModelEvaluation,
    NullUnfairness,
    PredictionEvaluator,
)
from fairfs.report.question import ReportConfig, check_metric_is_defined
from fairfs.report.training import ModelTrainer, find_unsupported_methods

# No sample can confirm a model whose unfairness equals the limit. A method's target is therefore
# below the limit, by this multiple of the 95th percentile of the null distribution.
MARGIN_FACTOR = 1.25


@dataclass(frozen=True, eq=False, kw_only=True)
class Candidate:
    """The final model of one method, and its evaluation.

    Attributes
    ----------
    method : str
        The identifier of the method.
    unfairness_target : float or None
        The ``max_unfairness`` that the method was fitted with. It is None for the baseline.
    model : ReportModel
        The final model.
    evaluation : ModelEvaluation
        The out-of-sample estimates for `model`.
    fold_features : list of list of str
        The features that each fold's model used.
    """

    method: str
    unfairness_target: float | None
    model: ReportModel
    evaluation: ModelEvaluation
    fold_features: list[list[str]]

    @property
    def title(self) -> str:
        """The display name of the method."""
        return METHOD_TITLES[self.method]


class Study:
    """Fit and evaluate the candidates of a report.

    The constructor splits the rows, and raises a ValueError if the metric is undefined on the
    training rows of a fold.

    Parameters
    ----------
    config : ReportConfig
        The result of `fairfs.report.question.ask`.
    n_jobs : int or None, default=-1
        The maximum number of workers.
    training_rows : int, optional
        If this parameter is given, the models are fitted on about this many rows and evaluated on
        the remaining rows, instead of being cross-validated.

    Attributes
    ----------
    training_indices : ndarray of int
        The rows on which the final models are fitted.
    folds : list of Fold
        The outer folds. The list is empty if the final models are fitted on a subsample.
    skipped_methods : dict of str to str
        The reason for each method that is unsupported, or whose fit failed.

    Examples
    --------
    >>> from fairfs import audit
    >>> from fairfs.report.question import ask
    >>> from fairfs.report.study import Study
    >>> study = Study(ask(audit.load(None, "progression", ["sex"])), n_jobs=1)
    >>> study.fit_baseline().title
    'All columns'
    """

    def __init__(
        self, config: ReportConfig, *, n_jobs: int | None = -1, training_rows: int | None = None
    ) -> None:
        self.config = config
        self.skipped_methods = find_unsupported_methods(config)
        self._trainer = ModelTrainer(config)
        self._evaluator = _make_evaluator(config, self._trainer)
        self._fold_loop = FoldLoop(
            self._trainer,
            n_folds=config.n_folds,
            seed=config.seed,
            n_jobs=n_jobs,
            n_training_rows=training_rows,
        )
        self.training_indices = self._fold_loop.training_indices
        self.folds = self._fold_loop.folds
        prefix = f"Too little data for {config.n_folds} folds. In the training rows of one fold, "
        for fold in self.folds:
            check_metric_is_defined(config, fold.train, message_prefix=prefix)

    def fit_baseline(self) -> Candidate:
        """Fit the classifier on all features, without a fairness constraint.

        Returns
        -------
        Candidate
            The baseline.
        """
        (baseline,) = self.fit_candidates({ALL_COLUMNS: None}, progress=False)
        return baseline

    def simulate_null_unfairness(self, baseline: Candidate) -> NullUnfairness:
        """Simulate the unfairness that sampling error gives a perfectly fair classifier.

        Parameters
        ----------
        baseline : Candidate
            The candidate whose overall accuracy the simulated classifier has.

        Returns
        -------
        NullUnfairness
            The median and the 95th percentile.
        """
        return self._evaluator.simulate_null_unfairness(baseline.evaluation.confusion_counts)

    def compute_unfairness_targets(self, baseline: Candidate) -> dict[str, float]:
        """Compute the ``max_unfairness`` to fit each method with: the limit minus a margin.

        The margin allows for sampling error, because no evaluation can confirm a model whose
        unfairness equals the limit.

        Parameters
        ----------
        baseline : Candidate
            The result of `fit_baseline`.

        Returns
        -------
        dict of str to float
            The target of each supported method other than the baseline.
        """
        limit = self.config.max_unfairness
        evaluation = baseline.evaluation
        n_evaluated_rows = evaluation.pooled_counts.sum()
        evaluation_null = self.simulate_null_unfairness(baseline)

        def simulate_training_null(row_indices: np.ndarray) -> NullUnfairness:
            return self._evaluator.simulate_null_unfairness(
                evaluation.confusion_counts, row_fraction=len(row_indices) / n_evaluated_rows
            )

        def compute_target(row_indices: np.ndarray) -> float:
            # A subsample adds its sampling error to that of the evaluation.
            is_subsample = len(row_indices) < len(self._trainer.y)
            training_error = simulate_training_null(row_indices).high if is_subsample else 0
            margin = MARGIN_FACTOR * np.hypot(evaluation_null.high, training_error)
            return max(limit - float(margin), 0)

        methods = [
            name for name in METHOD_TITLES if name not in (ALL_COLUMNS, *self.skipped_methods)
        ]
        targets = dict.fromkeys(methods, compute_target(self.training_indices))
        # With a target below the median of the null distribution, a search would fit noise.
        search_indices = self._trainer.sample_search_rows(self.training_indices)
        lowest_search_target = min(simulate_training_null(search_indices).median, limit)
        targets[SELECTION] = max(compute_target(search_indices), lowest_search_target)
        return targets

    def fit_candidates(
        self, unfairness_targets: Mapping[str, float | None], *, progress: bool = True
    ) -> list[Candidate]:
        """Fit and evaluate several methods.

        Parameters
        ----------
        unfairness_targets : mapping of str to float
            The target of each method to fit, usually from `compute_unfairness_targets`.
        progress : bool, default=True
            Whether to show a progress bar.

        Returns
        -------
        list of Candidate
            The candidates, in the order of `unfairness_targets`. A fairlearn method whose fit fails
            is added to `skipped_methods` instead.
        """
        fits = self._fold_loop.fit_methods(unfairness_targets, progress=progress)
        candidates = []
        for method, target in unfairness_targets.items():
            if method not in fits:
                self.skipped_methods[method] = (
                    f"{method} could not be fitted. It needs both classes in every group and fold."
                )
                continue
            final_fit, *fold_fits = fits[method]
            candidate = Candidate(
                method=method,
                unfairness_target=target,
                model=final_fit.model,
                evaluation=self._evaluate_fits(final_fit, fold_fits),
                fold_features=[fit.model.used_features for fit in fold_fits],
            )
            candidates.append(candidate)
        return candidates

    def explain_features(self, candidate: Candidate) -> FeatureEffects | None:
        """Estimate what each feature adds to the classifier of a candidate.

        Parameters
        ----------
        candidate : Candidate
            A candidate that is not a fairlearn model.

        Returns
        -------
        FeatureEffects or None
            The effects, or None if the table is too wide or the candidate uses no feature.
        """
        return compute_feature_effects(self._trainer, candidate.model)

    def _evaluate_fits(self, final_fit: ModelFit, fold_fits: list[ModelFit]) -> ModelEvaluation:
        predictions = self._fold_loop.combine_predictions(final_fit, fold_fits)
        evaluation = self._evaluator.evaluate_predictions(predictions)
        features = final_fit.model.features
        if all(fit.model.features == features for fit in fold_fits):
            return evaluation
        # The folds selected other features, so their models' optimism may differ from the final
        # model's. The final features are therefore cross-validated too.
        refits = self._fold_loop.fit_features(features)
        predictions = self._fold_loop.combine_predictions(final_fit, refits)
        return evaluation.merge_conservatively(self._evaluator.evaluate_predictions(predictions))


def _make_evaluator(config: ReportConfig, trainer: ModelTrainer) -> PredictionEvaluator:
    groups_by_column = {
        column: EncodedGroups(
            group_indices=sizes.index.get_indexer(config.data.sensitive[column]),
            is_compared=sizes.index.isin(config.compared_groups[column]),
            is_small=sizes.index.isin(config.small_groups[column]),
        )
        for column, sizes in config.group_sizes.items()
    }
    n_rows = len(trainer.y)
    entity_ids = np.arange(n_rows) if trainer.entity_ids is None else trainer.entity_ids
    return PredictionEvaluator(
        y_true=trainer.y,
        n_classes=len(trainer.classes),
        entity_ids=pd.factorize(entity_ids)[0],
        positive_index=trainer.positive_index,
        groups_by_column=groups_by_column,
        metric=config.metric,
        seed=config.seed,
    )
