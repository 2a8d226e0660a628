"""The default folds, both from `split_stratified` and as an estimator receives them."""

import numpy as np
import pytest

from fairfs import evaluate_subsets
from fairfs._utils.splitters import split_stratified
from tests.samples import UncompiledNB

Y = np.repeat([0, 0, 1, 1], [160, 20, 12, 8])
SENSITIVE = np.repeat([0, 1, 0, 1], [160, 20, 12, 8])
STRATA = 2 * Y + SENSITIVE


def record_test_sets(**parameters):
    """Return the sample indices that an estimator is asked to predict in each fold."""
    test_sets = []

    class RecordingNB(UncompiledNB):
        def predict(self, X):
            test_sets.append(X[:, 0].astype(int))
            return super().predict(X)

    X = np.arange(len(Y))[:, np.newaxis]
    evaluate_subsets(RecordingNB(), X, Y, [[0]], sensitive_features=SENSITIVE, **parameters)
    return test_sets


@pytest.mark.parametrize("seed", range(3))
def test_folds_are_stratified_by_class_and_group(seed):
    test_sets = record_test_sets(random_state=seed)
    assert [np.bincount(STRATA[test]).tolist() for test in test_sets] == [[40, 5, 3, 2]] * 4


def test_entities_are_stratified_and_not_split():
    test_sets = record_test_sets(groups=np.arange(len(Y)) // 2, cv=2)
    assert [np.bincount(STRATA[test]).tolist() for test in test_sets] == [[80, 10, 6, 4]] * 2
    for test in test_sets:
        assert set(np.bincount(test // 2)) == {0, 2}


def test_random_state_determines_folds():
    first, repeated, other = (set(record_test_sets(random_state=seed)[0]) for seed in (1, 1, 2))
    assert first == repeated != other


def test_strata_of_any_size_are_balanced_across_folds():
    strata = np.repeat([0, 1, 2, 3], [50, 21, 2, 1])
    folds = split_stratified(strata, 4, seed=0)
    assert sorted(np.hstack([fold.test for fold in folds])) == list(range(74))
    counts_by_fold = [np.bincount(strata[fold.test], minlength=4) for fold in folds]
    assert np.ptp(counts_by_fold, axis=0).max() == 1


@pytest.mark.parametrize("seed", range(5))
def test_large_entities_are_distributed_across_folds(seed):
    entity_ids = np.repeat(np.arange(24), [20] * 4 + [1] * 20)
    folds = split_stratified(np.zeros(100, int), 4, seed, entity_ids)
    assert [len(fold.test) for fold in folds] == [25] * 4
