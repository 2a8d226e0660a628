"""Choose how far to shrink a logistic regression, for an unfairness weight or a limit."""

from math import nan

import numpy as np

from fairfs._backends.base import Predictions
from fairfs._search.cache import RankedCandidates
from fairfs._search.model_choice import Choice, ModelChooser, make_limit_error
from fairfs._search.objective import Objective
from fairfs._search.refit import RefitEvaluator
from fairfs._search.shrinkage_solver import LinearModel, ShrinkagePenalty, ShrinkageSolver
from fairfs._search.trial import Trial, TrialKey
from fairfs._utils.splitters import Fold
from fairfs.metrics.confusion_counts import ConfusionCounter, GroupStatistics
from fairfs.metrics.evaluator import MetricEvaluator

# For a limit, the unfairness above each of these fractions of the limit is penalised in turn.
LIMIT_FRACTIONS = (1, 0.8, 0.6, 0.4, 0.2, 0)
LIMIT_WEIGHT = 2
# If a weight gives a nearly constant model, these fractions of the baseline's unfairness are left
# unpenalised instead.
BASELINE_FRACTIONS = (0.2, 0.35, 0.5, 0.65, 0.8)


class ShrinkageSearch:
    """Fits shrunk models on the encoded table `X`. A trial's `subset` is a penalty's index."""

    def __init__(
        self,
        X: np.ndarray,
        metric_evaluator: MetricEvaluator,
        objective: Objective,
        *,
        keep_signs: bool,
    ) -> None:
        self._X = X
        self._metric_evaluator = metric_evaluator
        self._objective = objective
        self._keep_signs = keep_signs
        self._all_indices = np.arange(len(X))
        self._solver = self._make_solver(self._all_indices)

    def fit_with_weight(self) -> LinearModel:
        """Return the model with the best objective, preferring one that is not nearly constant."""
        weight = self._objective.weight
        assert weight is not None
        model = self._solver.solve(ShrinkagePenalty(weight))
        if not self.evaluate_in_sample(model).is_constant:
            return model
        baseline = self._solver.solve(ShrinkagePenalty(0))
        unfairness = self.evaluate_in_sample(baseline).unfairness
        penalties = [
            ShrinkagePenalty(weight, fraction * unfairness) for fraction in BASELINE_FRACTIONS
        ]
        alternatives = [*map(self._solver.solve, penalties), baseline]
        usable = [each for each in alternatives if not self.evaluate_in_sample(each).is_constant]
        return max(usable, key=lambda each: self.evaluate_in_sample(each).objective, default=model)

    def fit_without_validation(self) -> LinearModel:
        """Return the model that targets the limit on its training samples."""
        assert self._objective.limit is not None
        return self._solver.solve(ShrinkagePenalty(LIMIT_WEIGHT, tolerance=self._objective.limit))

    def fit_within_limit(self, folds: list[Fold]) -> tuple[LinearModel, Choice]:
        """Return the baseline if it meets the limit, or else the least shrunk model that does."""
        limit = self._objective.limit
        assert limit is not None
        self._metric_evaluator.check_metrics_defined(np.concatenate([fold.test for fold in folds]))
        solvers = [self._solver, *(self._make_solver(fold.train) for fold in folds)]
        penalties = [ShrinkagePenalty(0)]
        penalties += [
            ShrinkagePenalty(LIMIT_WEIGHT, limit * fraction) for fraction in LIMIT_FRACTIONS
        ]
        trials: list[Trial] = []
        models: list[list[LinearModel]] = []  # by penalty: the refitted model, then each fold's

        def predict_labels(key: TrialKey) -> Predictions:
            index, _ = key
            is_second_class = [model.decision_function(self._X) > 0 for model in models[index]]
            return Predictions(np.array(is_second_class, np.uint8))

        refit_evaluator = RefitEvaluator(
            self._metric_evaluator, self._all_indices, folds, predict_labels
        )
        chooser = ModelChooser(self._objective, refit_evaluator)
        for index, penalty in enumerate(penalties):
            models.append([solver.solve(penalty) for solver in solvers])
            fold_models = zip(models[index][1:], folds, strict=True)
            counts = [self._count_predictions(model, fold.test) for model, fold in fold_models]
            trials.append(self._make_trial(index, counts))
            choice = chooser.choose_within_limit(trials)
            if choice and choice.is_within_limit and choice.is_confirmed is not False:
                return models[choice.trial.subset][0], choice

        # No bound is within the limit. The estimates of these models differ mostly by sampling
        # error, so the conservative choice is the most shrunk model whose estimate is within it.
        for trial in reversed(trials):
            conservative = chooser.choose_within_limit([trial])
            if conservative and conservative.is_within_limit:
                return models[trial.subset][0], conservative
        lowest = choice.trial.conservative_unfairness if choice else nan
        raise make_limit_error(self._objective, lowest, candidate_name="shrinkage")

    def evaluate_in_sample(self, model: LinearModel) -> Trial:
        return self._make_trial(0, [self._count_predictions(model, self._all_indices)])

    def standardize_coefficients(self, model: LinearModel) -> tuple[np.ndarray, np.ndarray]:
        """Return the coefficients of the baseline and of `model`, for standardised features."""
        return self._solver.baseline.coefficients, model.coefficients * self._solver.feature_scales

    def _make_solver(self, indices: np.ndarray) -> ShrinkageSolver:
        return ShrinkageSolver(
            self._X, indices, self._metric_evaluator, keep_signs=self._keep_signs
        )

    def _count_predictions(self, model: LinearModel, indices: np.ndarray) -> GroupStatistics:
        counter = ConfusionCounter(self._metric_evaluator.samples, indices)
        is_second_class = model.decision_function(self._X)[counter.sample_indices] > 0
        return counter.count_predictions(is_second_class[np.newaxis].view(np.uint8))

    def _make_trial(self, index: int, counts_by_fold: list[GroupStatistics]) -> Trial:
        metrics = self._metric_evaluator.evaluate_folds(counts_by_fold)
        weight = self._objective.weight or 0
        return RankedCandidates.from_batch(
            [index], metrics, self._objective.metric, weight
        ).find_best()
