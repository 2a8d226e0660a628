"""Build the DataFrame that `sweep` returns from the tasks' held-out predictions."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from fairfs._backends.base import Predictions
from fairfs._utils.sample_metadata import SampleMetadata
from fairfs.metrics.evaluator import BatchMetrics, StatisticsCounter
from fairfs.sweeps.tasks import SweepPlan, TaskResult

type ResultColumns = dict[str, np.ndarray]  # each column is [objective] or [objective, fold]


def evaluate_repeat(
    plan: SweepPlan, repeat: int, results: list[TaskResult], *, return_predictions: bool
) -> ResultColumns:
    """Return one estimator's columns for one repeat, given the result of each outer fold."""
    problem = plan.problem
    folds = plan.get_outer_folds(repeat)
    counters = [problem.metric_evaluator.make_counter(fold.test) for fold in folds]
    columns_by_fold = []
    for counter, result in zip(counters, results, strict=True):
        metrics = _evaluate_pooled(plan, [result], [counter])
        columns = _make_fold_columns(plan, result, metrics, counter.sample_indices)
        if return_predictions:
            columns |= _make_prediction_columns(problem.samples, result, counter.sample_indices)
        columns_by_fold.append(columns)

    columns = {
        name: np.stack([fold[name] for fold in columns_by_fold], axis=1)
        for name in columns_by_fold[0]
    }
    pooled = _evaluate_pooled(plan, results, counters)
    fold_ones = np.ones(plan.n_folds)
    return {
        "score": columns.pop("score"),
        "unfairness": columns.pop("unfairness"),
        "pooled_score": np.outer(pooled.score, fold_ones),
        "pooled_unfairness": np.outer(_get_objective_unfairness(plan, pooled), fold_ones),
        **columns,
    }


def _evaluate_pooled(
    plan: SweepPlan, results: list[TaskResult], counters: list[StatisticsCounter]
) -> BatchMetrics:
    """Evaluate each objective's models on the test samples of some folds together."""
    evaluator = replace(plan.problem.metric_evaluator, protocol="pooled")
    predictions = [
        Predictions(result.predictions[result.model_indices], result.y_score[result.model_indices])
        for result in results
    ]
    statistics = [
        counter.count_predictions(np.asarray(fold.y_pred))
        for counter, fold in zip(counters, predictions, strict=True)
    ]
    score = None
    if not evaluator.has_pooled_score:
        scores = np.ma.masked_invalid([result.scores[result.model_indices] for result in results])
        score = scores.mean(axis=0).filled(np.nan)
    sample_values = evaluator.compute_sample_metrics(
        predictions, [counter.sample_indices for counter in counters]
    )
    return evaluator.evaluate_folds(statistics, score=score, sample_values=sample_values)


def _get_objective_unfairness(plan: SweepPlan, metrics: BatchMetrics) -> np.ndarray:
    """Return the unfairness of each objective's model, in that objective's metric."""
    return np.array(
        [metrics.unfairness[each.metric][index] for index, each in enumerate(plan.objectives)]
    )


def _make_fold_columns(
    plan: SweepPlan, result: TaskResult, metrics: BatchMetrics, test: np.ndarray
) -> ResultColumns:
    problem = plan.problem
    unfairness = _get_objective_unfairness(plan, metrics)
    is_constant = (np.ptp(result.predictions, axis=1) == 0)[result.model_indices]
    if problem.protocol != "paper":
        undefined = problem.metric_evaluator.find_undefined_metrics(test)
        unfairness[[objective.metric in undefined for objective in plan.objectives]] = np.nan
        is_constant |= result.is_constant
    features = _make_object_array(problem.space.get_column_names(result.support))
    columns = {
        "score": metrics.score,
        "unfairness": unfairness,
        "features": features[result.model_indices],
        "constant": is_constant,
    }
    if problem.metric_evaluator.threshold_rule:
        columns["threshold"] = result.thresholds[result.model_indices]
    if plan.objectives[0].limit is not None:
        columns["within_limit"] = result.is_within_limit
    if plan.objectives[0].confidence is not None:
        columns["limit_confirmed"] = result.is_confirmed
    return columns


def _make_prediction_columns(
    samples: SampleMetadata, result: TaskResult, sample_indices: np.ndarray
) -> ResultColumns:
    order = np.argsort(sample_indices)
    y_pred = result.predictions[:, order]
    labels = y_pred if samples.is_regression else samples.classes[y_pred]
    return {
        "test_rows": _make_object_array([sample_indices[order]] * len(result.model_indices)),
        "predictions": _make_object_array(labels)[result.model_indices],
    }


def _make_object_array(items: Iterable[object]) -> np.ndarray:
    """Return a one-dimensional array, even if the items are tuples or arrays."""
    return np.fromiter(items, object)


def make_result_table(
    plan: SweepPlan, results: dict[tuple[str, int], ResultColumns]
) -> pd.DataFrame:
    """Return one row for each estimator, objective, repeat and fold.

    `results` has the columns of `evaluate_repeat`, by estimator name and repeat.
    """
    objectives = plan.objectives
    shape = (len(plan.estimators), len(objectives), len(plan.repeats), plan.n_folds)
    model, objective, repeat, fold = np.indices(shape).reshape(4, -1)
    columns = {
        "model": _make_object_array(plan.estimators)[model],
        "unfairness_metric": _make_object_array(each.metric for each in objectives)[objective],
        "unfairness_weight": np.array([each.weight for each in objectives], float)[objective],
    }
    if objectives[0].limit is not None:
        columns["max_unfairness"] = np.array([each.limit for each in objectives])[objective]
    columns["repeat"] = np.array(plan.repeats)[repeat]
    columns["fold"] = fold
    for column in next(iter(results.values())):
        values = [
            [results[name, number][column] for number in plan.repeats] for name in plan.estimators
        ]
        columns[column] = np.array(values)[model, repeat, objective, fold]
    return pd.DataFrame(columns)
