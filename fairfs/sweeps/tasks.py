"""A sweep's plan and its unit of work: all selections of one estimator on one outer fold."""

import time
from typing import NamedTuple

import numpy as np

from fairfs._search.objective import Objective
from fairfs._search.problem import SelectionProblem
from fairfs._search.runner import SearchRunner
from fairfs._utils.parameter_validation import is_integer
from fairfs._utils.splitters import Fold
from fairfs._utils.types import CrossValidation, Estimator


class Task(NamedTuple):
    model: str  # a key of `SweepPlan.estimators`
    repeat: int
    fold: int


class TaskResult(NamedTuple):
    """The content of a checkpoint. Objectives often choose the same model, which is stored once."""

    support: np.ndarray  # bool [model, column]
    thresholds: np.ndarray  # [model]; NaN where the estimator's own labels are used
    predictions: np.ndarray  # y_pred [model, test sample], in the order of the fold's counter
    y_score: np.ndarray  # [model, test sample] for a metric of scores, and otherwise [model, 0]
    scores: np.ndarray  # [model]; used only for a score that does not follow from the statistics
    model_indices: np.ndarray  # [objective]
    is_within_limit: np.ndarray  # [objective]
    is_confirmed: np.ndarray  # [objective]
    is_constant: np.ndarray  # [objective], as the selection found on the training samples
    cpu_seconds: np.ndarray  # a scalar


class SweepPlan:
    """Everything that a worker needs. The constructor rejects invalid inputs before any fit."""

    def __init__(
        self,
        problem: SelectionProblem,
        estimators: dict[str, Estimator],
        objectives: list[Objective],
        *,
        outer_cv: CrossValidation,
        repeats: list[int],
    ) -> None:
        self.problem = problem
        self.estimators = estimators
        self.objectives = objectives
        self.repeats = repeats
        self.custom_folds = self._make_custom_folds(outer_cv)
        first_folds = self.custom_folds.get(repeats[0]) or self._split_outer(outer_cv, repeats[0])
        self.n_folds = len(first_folds)
        if self.custom_folds and any(np.isin(test, train).any() for train, test in first_folds):
            raise ValueError(
                "outer_cv has rows on both sides of a fold, so they would not be held out."
            )
        smallest_training_set = min((fold.train for fold in first_folds), key=len)
        problem.make_search_folds(smallest_training_set, repeats[0])
        for objective in objectives:
            objective.check_limit(problem.metric_evaluator)
        for estimator in estimators.values():
            problem.check_estimator(estimator)

    def _make_custom_folds(self, outer_cv: CrossValidation) -> dict[int, list[Fold]]:
        """Return each repeat's folds. For an integer, workers recompute them instead."""
        if is_integer(outer_cv):
            return {}
        if hasattr(outer_cv, "split"):
            return {repeat: self._split_outer(outer_cv, repeat) for repeat in self.repeats}
        return dict.fromkeys(self.repeats, self._split_outer(outer_cv, 0))

    def _split_outer(self, outer_cv: CrossValidation, repeat: int) -> list[Fold]:
        return self.problem.split_samples(outer_cv, self.problem.all_indices, seed=repeat)

    def get_outer_folds(self, repeat: int) -> list[Fold]:
        return self.custom_folds.get(repeat) or self._split_outer(self.n_folds, repeat)

    def list_tasks(self) -> list[Task]:
        """The estimators alternate, so that the progress bar's rate is soon representative."""
        return [
            Task(model, repeat, fold)
            for repeat in self.repeats
            for fold in range(self.n_folds)
            for model in reversed(self.estimators)
        ]

    def run_task(self, task: Task) -> TaskResult:
        """Select on the fold's training samples for every objective, and predict its test set."""
        start = time.thread_time()
        train, test = self.get_outer_folds(task.repeat)[task.fold]
        with self.problem.open_evaluator(
            self.estimators[task.model], train, seed=task.repeat, n_jobs=1, standardize=True
        ) as evaluator:
            runner = SearchRunner(self.problem, evaluator, self.objectives, record_trials=False)
            runner.run_searches()
            choices = [runner.choose_trial(objective) for objective in self.objectives]
            keys = list(dict.fromkeys(choice.trial.key for choice in choices))
            metrics = evaluator.evaluate_on_test_set(keys, test)
        (predictions,) = metrics.predictions_by_fold
        has_score_metric = self.problem.metric_evaluator.has_score_metric
        return TaskResult(
            support=self.problem.space.make_masks([subset for subset, _ in keys]),
            thresholds=np.array([threshold for _, threshold in keys], float),
            predictions=np.asarray(predictions.y_pred),
            y_score=np.asarray(predictions.y_score)
            if has_score_metric
            else np.empty((len(keys), 0)),
            scores=metrics.score,
            model_indices=np.array([keys.index(choice.trial.key) for choice in choices]),
            is_within_limit=np.array([choice.is_within_limit for choice in choices]),
            is_confirmed=np.array([bool(choice.is_confirmed) for choice in choices]),
            is_constant=np.array([choice.trial.is_constant for choice in choices]),
            cpu_seconds=np.array(time.thread_time() - start),
        )
