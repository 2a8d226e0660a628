"""Run searches on synthetic metrics, so that a test can derive every step exactly."""

from string import ascii_letters

import numpy as np

from fairfs._search.options import SearchOptions
from fairfs._search.search import Search, run_searches
from fairfs._search.space import make_search_space
from fairfs._search.strategies import STRATEGIES
from fairfs.metrics.evaluator import BatchMetrics


def make_space(n_features, **options):
    """Return the search space of the features a, b, c, ..., where a is the lowest bit."""
    return make_search_space(SearchOptions(**options), list(ascii_letters[:n_features]))


def run_synthetic_searches(
    get_score, n_features, *, weights, get_unfairness=lambda subset: 0, **options
):
    """Return a finished search for each weight, and the subsets in the order of evaluation.

    `get_score` and `get_unfairness` take a subset's bit mask. A negative score marks the subset's
    model as nearly constant.
    """
    evaluated_subsets = []

    def evaluate_requests(requests):
        for _, subsets in requests:
            evaluated_subsets.extend(subsets)
            scores = np.array([get_score(subset) for subset in subsets], float)
            unfairness = {"metric": np.array([get_unfairness(subset) for subset in subsets], float)}
            yield subsets, BatchMetrics(score=scores, unfairness=unfairness, is_constant=scores < 0)

    space = make_space(n_features, **options)
    strategy = STRATEGIES[SearchOptions(**options).direction]
    searches = [Search(space, strategy, "metric", weight, record_trials=True) for weight in weights]
    run_searches(searches, evaluate_requests)
    return searches, evaluated_subsets


def run_synthetic_search(get_score, n_features, *, weight=0, **options):
    """Return one finished search, and the subsets in the order of evaluation."""
    (search,), evaluated_subsets = run_synthetic_searches(
        get_score, n_features, weights=[weight], **options
    )
    return search, evaluated_subsets
