"""Run a strategy for one metric and weight. Concurrent searches share their evaluations."""

from collections.abc import Callable, Iterable, Sequence

from fairfs._search.cache import EvaluationCache, RankedCandidates
from fairfs._search.space import SearchSpace
from fairfs._search.strategies import Request, Strategy
from fairfs._search.trial import Trial, select_pareto_front
from fairfs._utils.pareto import TIE_TOLERANCE
from fairfs.metrics.evaluator import BatchMetrics

MAX_CACHE_ENTRIES = 200_000  # a larger cache is cleared
MAX_RECORDED_TRIALS = 50_000  # per search

# Evaluates the requests' candidates, and yields the subsets and the results of each batch.
type EvaluateFunction = Callable[[list[Request]], Iterable[tuple[list[int], BatchMetrics]]]


class Search:
    """The state of one strategy. `request` holds the subsets that it needs evaluated next.

    With `record_trials`, `trials` has every candidate. With `record_runners_up`, `runners_up` has
    each step's best alternative, which can replace a step that is nearly constant or fails the
    refit check.
    """

    def __init__(
        self,
        space: SearchSpace,
        strategy: Strategy,
        metric: str,
        weight: float,
        *,
        record_trials: bool,
        record_runners_up: bool = False,
    ) -> None:
        self.metric = metric
        self.path: list[Trial] = []
        self.trials: list[Trial] = []
        self.runners_up: list[Trial] = []
        self.is_truncated = False  # whether `trials` has exceeded MAX_RECORDED_TRIALS
        self._space = space
        self._weight = weight
        self._record_trials = record_trials
        self._record_runners_up = record_runners_up
        self._requests = strategy.search(space, self.path)
        self.request = next(self._requests)

    def run_step(self, cache: EvaluationCache) -> bool:
        """Answer the current request from `cache`. Returns False if the search has finished."""
        candidates = RankedCandidates(
            self.request.candidates, cache, self.metric, self._weight, step=len(self.path)
        )
        if self._record_trials:
            self._add_trials(candidates.get_trials())
        if self._record_runners_up and (runner_up := candidates.find_runner_up()):
            self.runners_up.append(runner_up)
        try:
            self.request = self._requests.send(candidates)
        except StopIteration:
            return False
        return True

    def get_eligible_trials(self) -> list[Trial]:
        """Return the trials that have an allowed size and derive from a step on the path."""
        return self._filter_eligible(self.trials)

    def find_best_step(self) -> Trial:
        """Return the best step of an allowed size; of tied steps, the smallest."""
        steps = self._filter_eligible(self.path)
        if not steps:  # the search was interrupted
            return self.path[-1]
        steps = [step for step in steps if step.meets_selection_rate] or steps
        if self._has_negative_tol:
            return steps[-1]
        cutoff = max(step.objective for step in steps) - TIE_TOLERANCE
        tied_steps = [step for step in steps if step.objective >= cutoff]
        return min(tied_steps, key=lambda step: step.subset.bit_count())

    def get_final_candidates(self) -> list[Trial]:
        """Return the steps and runners-up that a weight can choose. None is nearly constant."""
        best = self.find_best_step()
        if self._has_negative_tol and not best.is_constant:
            return [best]
        # A step that early stopping removed from the path takes its runner-up with it.
        runners_up = [trial for trial in self.runners_up if trial.step < len(self.path)]
        return [
            trial
            for trial in self._filter_eligible([*self.path, *runners_up])
            if trial.meets_selection_rate == best.meets_selection_rate and not trial.is_constant
        ]

    @property
    def _has_negative_tol(self) -> bool:
        """A negative `tol` means that each step on the path was worth its loss."""
        return self._space.tol is not None and self._space.tol < 0

    def _filter_eligible(self, trials: list[Trial]) -> list[Trial]:
        sizes = self._space.sizes
        n_steps = len(self.path)
        return [
            trial for trial in trials if trial.subset.bit_count() in sizes and trial.step <= n_steps
        ]

    def _add_trials(self, trials: list[Trial]) -> None:
        """Above `MAX_RECORDED_TRIALS`, keep only the Pareto fronts and the best objectives."""
        self.trials += trials
        if len(self.trials) <= MAX_RECORDED_TRIALS:
            return
        eligible = self.get_eligible_trials()
        usable = [trial for trial in eligible if trial.is_usable]
        best = sorted(self.trials, key=lambda trial: -trial.objective)[: MAX_RECORDED_TRIALS // 2]
        kept = {*select_pareto_front(eligible), *select_pareto_front(usable), *best}
        self.trials = [trial for trial in self.trials if trial in kept]
        self.is_truncated = True


def run_searches(
    searches: Sequence[Search],
    evaluate: EvaluateFunction,
    on_progress: Callable[[int], object] | None = None,
) -> None:
    """Run all searches to their end, in lockstep, and evaluate each distinct subset once.

    `on_progress` receives the number of candidates just resolved, by evaluation or from the cache.
    """
    metric_keys = {search.metric for search in searches}
    cache = EvaluationCache(metric_keys)
    while searches:
        if len(cache.score) > MAX_CACHE_ENTRIES:
            cache = EvaluationCache(metric_keys)
        requests = _collect_uncached_requests(searches, cache)
        for subsets, metrics in evaluate(requests):
            cache.add_batch(subsets, metrics)
            if on_progress:
                on_progress(len(subsets))
        if on_progress:
            n_requested = sum(len(search.request.candidates) for search in searches)
            on_progress(n_requested - sum(len(request.candidates) for request in requests))
        searches = [search for search in searches if search.run_step(cache)]


def _collect_uncached_requests(searches: Sequence[Search], cache: EvaluationCache) -> list[Request]:
    """Return the searches' requests, without cached subsets and without duplicates."""
    requests = []
    requested: set[int] = set()
    candidates_by_parent: dict[int, list[int]] = {}
    cached = cache.first_entry
    for search in searches:
        parent, candidates = search.request
        if candidates_by_parent.get(parent) == candidates:  # searches are often at the same subset
            continue
        candidates_by_parent[parent] = candidates
        subsets = [each for each in candidates if each not in requested and each not in cached]
        if subsets:
            requests.append(Request(parent, subsets))
            requested.update(subsets)
    return requests
