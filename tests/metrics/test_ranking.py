"""ROC AUC and the threshold for a selection rate, compared with scikit-learn and brute force."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from fairfs._utils.sample_metadata import validate_training_data
from fairfs.metrics.ranking import ScoreRanking
from fairfs.metrics.thresholds import ThresholdRule


@pytest.mark.kernels
@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    seed=st.integers(0, 2**31),
    n_distinct_scores=st.sampled_from([1, 2, 7, 1000]),
    target_rate=st.floats(0.01, 0.99),
)
def test_ranking_matches_brute_force(seed, n_distinct_scores, target_rate):
    rng = np.random.default_rng(seed)
    y = np.arange(60) % 2
    weight = rng.integers(1, 5, 60) / 2
    _, samples = validate_training_data(
        y[:, np.newaxis], y, sensitive_features=y, sample_weight=weight
    )
    y_scores = (rng.integers(0, n_distinct_scores, (3, 60)) + (n_distinct_scores > 1) * y) / 1001
    test_sets = np.split(np.arange(60), [10, 35])
    ranking = ScoreRanking(samples, test_sets, [y_scores[:, test] for test in test_sets])
    thresholds = ThresholdRule("selection rate", target_rate).find_thresholds(ranking)[:, 0]

    def compute_rate_error(y_score, threshold):
        return abs(np.average(y_score >= threshold, weights=weight) - target_rate)

    aucs = ranking.compute_roc_auc()
    for y_score, auc, threshold in zip(y_scores, aucs, thresholds, strict=True):
        fold_aucs = [
            roc_auc_score(y[test], y_score[test], sample_weight=weight[test]) for test in test_sets
        ]
        assert auc == pytest.approx(np.mean(fold_aucs))
        # A threshold selects all samples only if all scores are equal.
        errors = [compute_rate_error(y_score, candidate) for candidate in np.unique(y_score)[1:]]
        min_error = min(errors, default=1 - target_rate)
        assert compute_rate_error(y_score, threshold) == pytest.approx(min_error)
