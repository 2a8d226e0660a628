"""The scores that follow from a confusion matrix, compared with scikit-learn."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import (
    cohen_kappa_score,
    confusion_matrix,
    get_scorer,
    make_scorer,
    multilabel_confusion_matrix,
)

from fairfs.metrics.classification_scores import COUNT_SCORES, ClassTotals, compute_informedness
from fairfs.metrics.scorers import get_scorer_arguments
from tests.metrics.random_predictions import PROPERTY_SETTINGS, SEEDS, make_random_predictions


@PROPERTY_SETTINGS
@given(SEEDS, st.sampled_from([2, 3]), st.sampled_from([6, 80]))
@pytest.mark.filterwarnings("ignore")
def test_scores_match_sklearn(seed, n_classes, n_samples):
    y_true, y_pred, _, weight = make_random_predictions(seed, n_classes, n_samples)
    confusion = confusion_matrix(y_true, y_pred, labels=range(n_classes), sample_weight=weight)
    totals = ClassTotals(confusion.astype(float), pos_index=1)
    unsupported_names = {"f1", "precision", "recall"} if n_classes > 2 else set()
    for name in COUNT_SCORES.keys() - unsupported_names:
        scorer = make_scorer(cohen_kappa_score) if name == "cohen_kappa" else get_scorer(name)
        reference = get_scorer_arguments(scorer)
        expected = reference.function(y_true, y_pred, sample_weight=weight, **reference.kwargs)
        assert COUNT_SCORES[name](totals) == pytest.approx(expected, abs=1e-12), name


@pytest.mark.kernels
@pytest.mark.parametrize("n_classes", [2, 3, 7])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_informedness_is_largest_recall_minus_false_positive_rate(n_classes, is_weighted):
    rng = np.random.default_rng(n_classes)
    y_true = np.arange(200) % n_classes
    weight = rng.random(200) if is_weighted else None
    y_random = rng.integers(n_classes, size=200)
    y_noisy = np.where(rng.random(200) < 0.3, y_true, y_random)
    confusions = []
    expected = []
    for y_pred in (y_true, np.zeros_like(y_true), y_random, y_noisy):
        confusions.append(confusion_matrix(y_true, y_pred, sample_weight=weight))
        one_vs_rest = multilabel_confusion_matrix(y_true, y_pred, sample_weight=weight)
        false_positive_rates, recalls = (one_vs_rest[:, :, 1] / one_vs_rest.sum(axis=2)).T
        expected.append(np.max(recalls - false_positive_rates))
    actual = compute_informedness(np.stack(confusions, axis=-1))
    np.testing.assert_allclose(actual, expected, atol=1e-12)
