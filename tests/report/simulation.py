"""Simulated predictions whose true unfairness is known, and their evaluation."""

import numpy as np

from fairfs.metrics import find_metric
from fairfs.metrics.bootstrap import WeightedPredictions
from fairfs.report.model_evaluation import (
    EncodedGroups,
    Interval,
    ModelEvaluation,
    PredictionEvaluator,
)

MAX_UNFAIRNESS = 0.05


def simulate_predictions(rng, group_sizes, selection_rates, accuracy=0.8):
    """Return the true labels, the predicted labels and the group indices."""
    groups = np.repeat(np.arange(len(group_sizes)), group_sizes)
    y_pred = (rng.random(len(groups)) < np.take(selection_rates, groups)).astype(int)
    y_true = np.where(rng.random(len(groups)) < accuracy, y_pred, 1 - y_pred)
    return y_true, y_pred, groups


def make_evaluator(y_true, groups, metric="statistical_parity", entity_ids=None, small_groups=()):
    is_small = np.isin(np.arange(groups.max() + 1), small_groups)
    return PredictionEvaluator(
        y_true=y_true,
        n_classes=y_true.max() + 1,
        entity_ids=np.arange(len(y_true)) if entity_ids is None else entity_ids,
        positive_index=1 if y_true.max() == 1 else None,
        groups_by_column={"group": EncodedGroups(groups, is_compared=~is_small, is_small=is_small)},
        metric=find_metric(metric),
        seed=0,
    )


def evaluate_predictions(y_true, y_pred, groups, **params):
    n_rows = len(y_true)
    predictions = WeightedPredictions(np.arange(n_rows), y_pred[np.newaxis], np.ones((1, n_rows)))
    return make_evaluator(y_true, groups, **params).evaluate_predictions(predictions)


def make_evaluation(score, unfairness):
    """The intervals are ±0.01 for the score, and ±0.02 for the unfairness."""
    interval = Interval(unfairness, max(unfairness - 0.02, 0), unfairness + 0.02)
    return ModelEvaluation(
        score=Interval(score, score - 0.01, score + 0.01),
        unfairness_by_column={"group": interval},
        unfairness_low_with_small_groups=0,
        is_nearly_constant=score < 0.55,
        is_confirmed_nearly_constant=score < 0.54,
        confusion_counts={"group": np.ones((2, 2, 2))},
    )
