"""The evaluation cache that searches share, and the trials that a search records."""

import numpy as np
import pytest

from fairfs._backends import dispatch
from fairfs._search import evaluator
from fairfs._search import search as search_module
from fairfs._search.trial import select_pareto_front
from tests.helpers import COMPILED_CLASSIFIERS, SHUFFLED_CV, fit_selector
from tests.samples import make_proxy_dataset
from tests.search.synthetic_search import run_synthetic_search, run_synthetic_searches


def test_concurrent_searches_evaluate_each_subset_once():
    weights = [0, 1]
    options = {"get_unfairness": np.cos, "floating": True}
    searches, evaluated_subsets = run_synthetic_searches(np.sin, 6, weights=weights, **options)
    assert len(evaluated_subsets) == len(set(evaluated_subsets))
    for search, weight in zip(searches, weights, strict=True):
        single_search, _ = run_synthetic_search(np.sin, 6, weight=weight, **options)
        assert search.path == single_search.path
    assert searches[0].path != searches[1].path


def test_truncated_trials_keep_pareto_front(monkeypatch):
    monkeypatch.setattr(search_module, "MAX_RECORDED_TRIALS", 40)
    scores, disparities = np.random.default_rng(0).random((256, 2)).T
    search, _ = run_synthetic_search(
        scores.item, 8, get_unfairness=disparities.item, direction="exhaustive"
    )
    pareto_front = {
        subset
        for subset in range(1, 256)
        if not ((scores[1:] > scores[subset]) & (disparities[1:] < disparities[subset])).any()
    }
    assert search.is_truncated
    assert len(search.trials) <= 40
    assert pareto_front <= {trial.subset for trial in search.trials}


def test_trials_after_early_stopping_point_are_not_eligible():
    search, evaluated_subsets = run_synthetic_search(
        lambda subset: 0.6, 6, tol=0.01, n_iter_no_change=3
    )
    assert max(map(int.bit_count, evaluated_subsets)) == 4
    assert {trial.subset.bit_count() for trial in search.get_eligible_trials()} == {1, 2}


def test_pareto_front_keeps_smallest_of_tied_subsets():
    search, _ = run_synthetic_search(lambda subset: 0.6, 3, direction="backward")
    assert [trial.subset.bit_count() for trial in select_pareto_front(search.trials)] == [1]


@pytest.mark.parametrize("estimator", COMPILED_CLASSIFIERS, ids=repr)
def test_batch_size_threads_and_cache_limits_do_not_change_results(estimator, monkeypatch):
    dataset = make_proxy_dataset(n_noise=10)
    parameters = {"floating": True, "protocol": "paper", "cv": SHUFFLED_CV}
    expected = fit_selector(*dataset, estimator, **parameters)
    monkeypatch.setattr(evaluator, "MAX_BATCH_BYTES", 3000)
    monkeypatch.setattr(dispatch, "MIN_CELLS_FOR_THREADS", 1)
    monkeypatch.setattr(search_module, "MAX_CACHE_ENTRIES", 40)
    monkeypatch.setattr(search_module, "MAX_RECORDED_TRIALS", 10)
    actual = fit_selector(*dataset, estimator, n_jobs=2, **parameters)
    assert actual.frontier_.equals(expected.frontier_)
    assert actual.path_.equals(expected.path_)
