"""Verdicts and recommendations, checked on simulated predictions."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from fairfs.report.fitted_model import ReportModel
from fairfs.report.model_evaluation import Interval
from fairfs.report.study import Candidate
from fairfs.report.verdict import (
    INCONCLUSIVE,
    MET,
    NEAR_CONSTANT,
    NOT_MET,
    compute_verdict,
    estimate_required_rows,
    select_candidate,
)
from tests.report.simulation import (
    MAX_UNFAIRNESS,
    evaluate_predictions,
    make_evaluation,
    simulate_predictions,
)


def count_verdicts(group_sizes, selection_rates, n_runs=100, accuracy=0.8):
    rng = np.random.default_rng(0)
    evaluations = (
        evaluate_predictions(*simulate_predictions(rng, group_sizes, selection_rates, accuracy))
        for _ in range(n_runs)
    )
    return Counter(compute_verdict(evaluation, MAX_UNFAIRNESS) for evaluation in evaluations)


def make_candidate(method, n_features, score, unfairness):
    return Candidate(
        method=method,
        unfairness_target=0,
        model=ReportModel(estimator=None, classes=[], features=list("abcde"[:n_features])),
        evaluation=make_evaluation(score, unfairness),
        fold_features=[],
    )


@pytest.mark.parametrize(
    ("group_sizes", "selection_rates"),
    [
        ([1500, 1500], [0.4, 0.451]),
        ([4000, 400], [0.151, 0.1]),
        ([3000, 3000, 12], [0.02, 0.02, 0.071]),
        ([1500] * 4, [0.3, 0.32, 0.33, 0.351]),
    ],
)
def test_met_is_rare_if_true_unfairness_is_just_above_limit(group_sizes, selection_rates):
    counts = count_verdicts(group_sizes, selection_rates, n_runs=200)
    # The nominal error rate is 2.5%, at which 11 errors in 200 runs would have p < .02.
    assert counts[MET] + counts[NEAR_CONSTANT] <= 10


@pytest.mark.parametrize(
    ("group_sizes", "selection_rates"), [([500, 500], [0.4, 0.449]), ([60] * 8, [0.4, 0.449] * 4)]
)
def test_not_met_is_rare_if_true_unfairness_is_just_below_limit(group_sizes, selection_rates):
    assert count_verdicts(group_sizes, selection_rates)[NOT_MET] <= 6


@pytest.mark.parametrize(
    ("group_sizes", "selection_rates", "accuracy", "expected"),
    [
        ([5000, 5000], [0.4, 0.4], 0.8, MET),
        ([1000, 1000, 5], [0.3, 0.5, 0.4], 0.8, NOT_MET),
        ([150, 150], [0.4, 0.4], 0.8, INCONCLUSIVE),
        ([2000, 2000], [0.005, 0.005], 0.7, NEAR_CONSTANT),
        ([2000, 2000], [0.5, 0.51], 0.5, NEAR_CONSTANT),
        ([5000, 5000], [0.5, 0.5], 0.5, NEAR_CONSTANT),
    ],
)
def test_unambiguous_case_gets_expected_verdict(group_sizes, selection_rates, accuracy, expected):
    counts = count_verdicts(group_sizes, selection_rates, n_runs=20, accuracy=accuracy)
    assert counts[expected] >= 19


def test_zero_recall_on_few_positives_is_inconclusive():
    y_true = np.array([1] * 6 + [0] * 294)
    evaluation = evaluate_predictions(
        y_true, np.zeros(300, int), np.arange(300) % 2, metric="conditional_procedure"
    )
    assert evaluation.score.high > 0.6
    assert compute_verdict(evaluation, MAX_UNFAIRNESS) == INCONCLUSIVE


@pytest.mark.parametrize(("small_group_rate", "expected"), [(0.6, MET), (0, NOT_MET)])
def test_small_group_changes_verdict_only_by_confirmed_violation(small_group_rate, expected):
    predictions = simulate_predictions(
        np.random.default_rng(0), [8000, 8000, 25], [0.6, 0.6, small_group_rate]
    )
    evaluation = evaluate_predictions(*predictions, small_groups=[2])
    assert evaluation.unfairness.high < MAX_UNFAIRNESS
    assert compute_verdict(evaluation, MAX_UNFAIRNESS) == expected


@pytest.mark.parametrize(
    ("all_columns", "selection", "shrinkage", "expected"),
    [
        ((0.8, 0.2), (0.7, 0.01), (0.75, 0.02), "shrinkage"),
        ((0.8, 0.2), (0.7, 0.01), (0.75, 0.04), "selection"),  # only selection is confirmed
        ((0.8, 0.2), (0.747, 0.01), (0.75, 0.02), "selection"),  # the scores are tied
        ((0.8, 0.02), (0.7, 0.01), (0.802, 0.01), "all_columns"),
        ((0.8, 0.02), (0.798, 0.01), (0.8, 0.01), "selection"),
        ((0.8, 0.2), (0.7, 0.04), (0.75, 0.045), "shrinkage"),  # neither is confirmed
        ((0.8, 0.2), (0.7, 0.1), (0.51, 0.0), "selection"),  # shrinkage is nearly constant
    ],
)
def test_select_candidate(all_columns, selection, shrinkage, expected):
    candidates = [
        make_candidate("all_columns", 5, *all_columns),
        make_candidate("selection", 3, *selection),
        make_candidate("shrinkage", 2, *shrinkage),
        make_candidate("free_shrinkage", 5, 0.9, 0.0),
    ]
    assert select_candidate(candidates, MAX_UNFAIRNESS).method == expected


def test_required_row_count_usually_gives_conclusive_verdict():
    predictions = simulate_predictions(np.random.default_rng(0), [200, 200], [0.4, 0.4])
    evaluation = evaluate_predictions(*predictions)
    row_count = estimate_required_rows(evaluation, MAX_UNFAIRNESS, 400)
    assert compute_verdict(evaluation, MAX_UNFAIRNESS) == INCONCLUSIVE
    assert 1500 < row_count < 20_000
    assert count_verdicts([row_count // 2] * 2, [0.4, 0.4], n_runs=20)[MET] >= 14
    less_certain = replace(evaluation, unfairness_by_column={"group": Interval(0.01, 0, 0.21)})
    assert estimate_required_rows(less_certain, MAX_UNFAIRNESS, 400) > row_count
