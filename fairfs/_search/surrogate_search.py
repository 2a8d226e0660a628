"""``direction="surrogate"``: a compiled model searches, and the estimator evaluates a shortlist.

Only the estimator's results become trials. The surrogate's results decide which subsets are
evaluated, and whether the surrogate is reliable.
"""

from collections.abc import Callable, Iterable
from functools import partial
from statistics import fmean

from fairfs._backends.capabilities import is_tree_ensemble
from fairfs._search.evaluator import SubsetEvaluator
from fairfs._search.search import Search, run_searches
from fairfs._search.space import SearchSpace
from fairfs._search.strategies import Request, RequestGenerator, Strategy, search_forward
from fairfs._search.trial import Trial

MAX_STEPS_WITHOUT_GAIN = 12
MIN_BEST_STEPS = 3
FEATURES_PER_BEST_STEP = 4  # the shortlist grows with the number of features
MAX_BEST_STEPS = 12
# The largest mean absolute difference between the scores of the estimator and of the surrogate.
# The surrogate is a tree ensemble, so its subsets suit other tree ensembles despite a difference.
MAX_ENSEMBLE_DISAGREEMENT = 0.08
MAX_DISAGREEMENT = 0.005

type SearchKey = tuple[str, float]  # the unfairness metric and weight

search_until_no_gain = partial(search_forward, max_steps_without_gain=MAX_STEPS_WITHOUT_GAIN)


def make_shortlist_strategies(
    surrogate: SubsetEvaluator,
    space: SearchSpace,
    keys: Iterable[SearchKey],
    on_progress: Callable[[int], object] | None,
) -> dict[SearchKey, Strategy]:
    """Run the surrogate's forward searches, and return the estimator's strategy for each key."""
    strategy = Strategy(search_until_no_gain)
    searches = {key: Search(space, strategy, *key, record_trials=False) for key in keys}
    run_searches(list(searches.values()), surrogate.evaluate_requests, on_progress)
    is_ensemble = is_tree_ensemble(surrogate.prepared.estimator)
    max_disagreement = MAX_ENSEMBLE_DISAGREEMENT if is_ensemble else MAX_DISAGREEMENT
    return {
        key: Strategy(
            partial(
                search_shortlist,
                shortlist=_make_shortlist(search.path, space),
                max_disagreement=max_disagreement,
            )
        )
        for key, search in searches.items()
    }


def search_shortlist(
    space: SearchSpace, path: list[Trial], *, shortlist: list[Trial], max_disagreement: float
) -> RequestGenerator:
    """Evaluate the surrogate's steps, and search with the estimator if their scores disagree."""
    trials = []
    for step in shortlist:
        candidates = yield Request(0, [step.subset])
        trials.append(candidates.find_best())
    if _measure_disagreement(shortlist, trials) <= max_disagreement:
        path += [trial._replace(step=step) for step, trial in enumerate(trials)]
    else:
        yield from search_until_no_gain(space, path)


def _measure_disagreement(shortlist: list[Trial], trials: list[Trial]) -> float:
    """Return the mean absolute difference in score, which is relative for scores beyond ±1."""
    return fmean(
        abs(trial.score - step.score) / max(abs(step.score), 1)
        for step, trial in zip(shortlist, trials, strict=True)
    )


def _make_shortlist(path: list[Trial], space: SearchSpace) -> list[Trial]:
    """Return the best steps, and the last one, since the estimator may exploit more features."""
    n_best = len(space.free_bits) // FEATURES_PER_BEST_STEP - 1
    best = _rank_trials(path, space)[: min(max(n_best, MIN_BEST_STEPS), MAX_BEST_STEPS)]
    return [step for step in path if step in best or step is path[-1]]


def _rank_trials(trials: list[Trial], space: SearchSpace) -> list[Trial]:
    """Return the trials of an allowed size by descending objective; if possible, usable ones."""
    allowed = [trial for trial in trials if space.has_allowed_size(trial.subset)]
    usable = [trial for trial in allowed if trial.is_usable] or allowed
    return sorted(usable, key=lambda trial: -round(trial.objective, 12))
