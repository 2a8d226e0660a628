"""Intervals and null distributions, checked on simulated predictions."""

import numpy as np
import pytest
from scipy.stats import norm
from sklearn.metrics import balanced_accuracy_score

from fairfs import unfairness
from fairfs.metrics import METRICS
from fairfs.report.verdict import INCONCLUSIVE, MET, compute_verdict
from tests.report.simulation import (
    MAX_UNFAIRNESS,
    evaluate_predictions,
    make_evaluation,
    make_evaluator,
    simulate_predictions,
)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_intervals_cover_population_unfairness(metric, n_classes):
    rng = np.random.default_rng(1)
    groups = rng.integers(3, size=100_000)
    y_true = rng.integers(n_classes, size=100_000)
    is_copied = rng.random(100_000) < 0.6 + 0.07 * groups
    y_pred = np.where(is_copied, y_true, rng.random(100_000) < 0.3)

    def compute_unfairness(indices):
        """With three classes, disparate impact is the maximum over each class against the rest."""
        labels = y_true[indices], y_pred[indices]
        params = {"sensitive_features": groups[indices], "metric": metric}
        if metric != "disparate_impact":
            return unfairness(*labels, **params)
        pos_labels = range(n_classes) if n_classes > 2 else [1]
        return max(unfairness(*labels, pos_label=label, **params) for label in pos_labels)

    true_unfairness = compute_unfairness(slice(None))
    covered_count = 0
    for indices in rng.integers(100_000, size=(30, 900)):
        evaluation = evaluate_predictions(
            y_true[indices], y_pred[indices], groups[indices], metric=metric
        )
        covered_count += evaluation.unfairness.low <= true_unfairness <= evaluation.unfairness.high
    assert covered_count >= 27
    expected_score = balanced_accuracy_score(y_true[indices], y_pred[indices])
    assert evaluation.score.value == pytest.approx(expected_score)
    assert evaluation.unfairness.value == pytest.approx(compute_unfairness(indices))


def test_null_unfairness_matches_normal_approximation():
    y_true, y_pred, groups = simulate_predictions(np.random.default_rng(0), [700, 300], [0.5, 0.5])
    counts = evaluate_predictions(y_true, y_pred, groups).confusion_counts
    evaluator = make_evaluator(y_true, groups)
    standard_error = np.sqrt(0.25 / 700 + 0.25 / 300)
    null = evaluator.simulate_null_unfairness(counts)
    assert null == pytest.approx(standard_error * norm.ppf([0.75, 0.975]), rel=0.08)
    null = evaluator.simulate_null_unfairness(counts, row_fraction=0.25)
    assert null.high == pytest.approx(2 * standard_error * norm.ppf(0.975), rel=0.08)

    standard_error = np.sqrt(0.8 * 0.2 * (1 / np.bincount(groups[y_true == 1])).sum())
    null = make_evaluator(y_true, groups, "conditional_procedure").simulate_null_unfairness(counts)
    assert null.high == pytest.approx(standard_error * norm.ppf(0.975), rel=0.1)


def test_repeating_entities_does_not_narrow_intervals():
    y_true, y_pred, groups = simulate_predictions(np.random.default_rng(0), [200, 200], [0.4, 0.4])
    original = evaluate_predictions(y_true, y_pred, groups)
    original_null = make_evaluator(y_true, groups).simulate_null_unfairness(
        original.confusion_counts
    )
    entity_ids = np.repeat(np.arange(400), 25)
    y_true, y_pred, groups = y_true[entity_ids], y_pred[entity_ids], groups[entity_ids]
    repeated = evaluate_predictions(y_true, y_pred, groups, entity_ids=entity_ids)
    repeated_null = make_evaluator(y_true, groups, entity_ids=entity_ids).simulate_null_unfairness(
        repeated.confusion_counts
    )
    assert repeated.unfairness.high == pytest.approx(original.unfairness.high, abs=0.01)
    assert repeated_null.high == pytest.approx(original_null.high, abs=0.01)


def test_resampling_blocks_of_entities_gives_same_interval(monkeypatch):
    predictions = simulate_predictions(np.random.default_rng(0), [6000, 6000], [0.4, 0.45])
    entity_ids = np.random.default_rng(0).integers(0, 1500, 12_000)
    by_block = evaluate_predictions(*predictions, entity_ids=entity_ids)
    monkeypatch.setattr("fairfs.metrics.bootstrap.MAX_RESAMPLING_UNITS", 10_000)
    by_entity = evaluate_predictions(*predictions, entity_ids=entity_ids)
    assert by_block.unfairness != by_entity.unfairness
    assert by_block.unfairness == pytest.approx(by_entity.unfairness, abs=0.003)


def test_conservative_merge_has_worse_estimates_and_contains_both_intervals():
    better = make_evaluation(0.8, 0.01)
    merged = better.merge_conservatively(make_evaluation(0.7, 0.04))
    assert merged.score == pytest.approx((0.7, 0.69, 0.81))
    assert merged.unfairness == pytest.approx((0.04, 0, 0.06))
    assert compute_verdict(better, MAX_UNFAIRNESS) == MET
    assert compute_verdict(merged, MAX_UNFAIRNESS) == INCONCLUSIVE
