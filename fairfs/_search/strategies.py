"""Search strategies, which choose the subsets to evaluate. They know no estimator and no metric.

A strategy is a generator function. It yields a `Request`, receives the `RankedCandidates`, and
appends each accepted step to `path`. To add a strategy, write such a function and list it in
`STRATEGIES`.
"""

from collections.abc import Callable, Generator
from itertools import combinations
from math import comb, inf
from typing import NamedTuple

from fairfs._search.cache import RankedCandidates
from fairfs._search.space import SearchSpace
from fairfs._search.trial import Trial
from fairfs._utils.pareto import TIE_TOLERANCE

UNFAIRNESS_WEIGHT_GRID = (0, 0.25, 0.5, 1, 2, 4, 8)  # max_unfairness runs one search for each
MAX_EXHAUSTIVE_SUBSETS = 2**18
# Each round of a ranked search tries this many new features, and retries this many rejected ones.
RANKED_NEW_FEATURES = 4
RANKED_RETRIES = 2
RANKED_N_ITER_NO_CHANGE = 6  # without tol, it ends after this many consecutive steps without gain


class Request(NamedTuple):
    """The subsets that a strategy needs evaluated."""

    parent: int  # a subset that resembles the candidates, for the kernels' warm start; or 0
    candidates: list[int]


type RequestGenerator = Generator[Request, RankedCandidates]
type NeighborFunction = Callable[[int], list[int]]


def search_forward(
    space: SearchSpace, path: list[Trial], *, max_steps_without_gain: int | None = None
) -> RequestGenerator:
    """Add the best feature at each step. `max_steps_without_gain` applies only without `tol`."""
    return _search_stepwise(
        space,
        path,
        start=space.fixed_subset,
        final_size=space.sizes[-1],
        list_neighbors=space.list_additions,
        list_reverse_neighbors=space.list_removals,
        max_steps_without_gain=max_steps_without_gain,
    )


def search_backward(space: SearchSpace, path: list[Trial]) -> RequestGenerator:
    """Remove the least useful feature at each step."""
    return _search_stepwise(
        space,
        path,
        start=space.full_subset,
        final_size=space.sizes[0],
        list_neighbors=space.list_removals,
        list_reverse_neighbors=space.list_additions,
    )


def _search_stepwise(
    space: SearchSpace,
    path: list[Trial],
    *,
    start: int,
    final_size: int,
    list_neighbors: NeighborFunction,
    list_reverse_neighbors: NeighborFunction,
    max_steps_without_gain: int | None = None,
) -> RequestGenerator:
    if start:
        candidates = yield Request(0, [start])
        path.append(candidates.find_best())
    current = start
    while current.bit_count() != final_size:
        candidates = yield Request(current, list_neighbors(current))
        path.append(candidates.find_best())
        if space.floating:
            yield from _search_floating(
                path, list_reverse_neighbors, last_bit=path[-1].subset ^ current
            )
        current = path[-1].subset
        # A nearly constant model may need many features before it changes.
        if _should_stop(space, path, max_steps_without_gain if path[-1].is_usable else None):
            return


def _search_floating(
    path: list[Trial], list_reverse_neighbors: NeighborFunction, *, last_bit: int
) -> RequestGenerator:
    """Undo earlier steps while that beats the current subset and all steps of the new size."""
    while True:
        current = path[-1]
        subsets = [
            each
            for each in list_reverse_neighbors(current.subset)
            if each ^ current.subset != last_bit
        ]
        if len(subsets) < 2:
            return
        candidates = yield Request(current.subset, subsets)
        best = candidates.find_best()
        size = best.subset.bit_count()
        competitors = [current, *(step for step in path if step.subset.bit_count() == size)]
        if best.objective <= max(trial.objective for trial in competitors) + TIE_TOLERANCE:
            return
        path.append(best)


def search_exhaustive(space: SearchSpace, path: list[Trial]) -> RequestGenerator:
    """Evaluate every subset. The path has the best subset of each size."""
    fixed = space.fixed_subset
    for size in space.sizes:
        additions = combinations(space.free_bits, size - fixed.bit_count())
        candidates = yield Request(fixed, [fixed + sum(bits) for bits in additions])
        path.append(candidates.find_best())
        if apply_early_stopping(space, path):
            return


def search_ranked(space: SearchSpace, path: list[Trial]) -> RequestGenerator:
    """Rank the features by their individual objective, and add those that help, in that order.

    Each round tries the next few features, and retries the most promising rejected ones. Once all
    have been tried, a round's best feature is added even at a loss, because two features may help
    only together.
    """
    fixed = space.fixed_subset
    if fixed:
        candidates = yield Request(0, [fixed])
        path.append(candidates.find_best())
    if fixed.bit_count() == space.sizes[-1]:
        return
    singles = yield Request(fixed, space.list_additions(fixed))
    if not path:
        path.append(singles.find_best())
    ranking = sorted(singles.get_trials(), key=lambda trial: -round(trial.objective, 12))
    untried_bits = [trial.subset ^ fixed for trial in ranking if trial.subset != path[-1].subset]
    last_gain: dict[int, float] = {}  # by the bit of each rejected feature

    while path[-1].subset.bit_count() < space.sizes[-1]:
        current = path[-1]
        new_bits = untried_bits[:RANKED_NEW_FEATURES]
        del untried_bits[:RANKED_NEW_FEATURES]
        if not new_bits and _should_stop(space, path, RANKED_N_ITER_NO_CHANGE):
            return
        retry_bits = sorted(last_gain, key=lambda bit: -round(last_gain[bit], 12))
        bits = new_bits + retry_bits[: max(RANKED_NEW_FEATURES - len(new_bits), RANKED_RETRIES)]
        candidates = yield Request(current.subset, [current.subset | bit for bit in bits])
        for bit, objective in zip(bits, candidates.objectives, strict=True):
            last_gain[bit] = objective - current.objective
        best = candidates.find_best()
        if not new_bits or _is_improvement(best, current, space):
            path.append(best)
            del last_gain[best.subset ^ current.subset]


def _is_improvement(trial: Trial, current: Trial, space: SearchSpace) -> bool:
    if trial.meets_selection_rate != current.meets_selection_rate:
        return trial.meets_selection_rate
    # A constant model may need several features before it changes, so harmless ones are accepted.
    min_gain = -TIE_TOLERANCE if current.is_constant else space.tol or TIE_TOLERANCE
    return trial.objective - current.objective >= min_gain


def _should_stop(space: SearchSpace, path: list[Trial], max_steps_without_gain: int | None) -> bool:
    if space.tol is not None or max_steps_without_gain is None:
        return apply_early_stopping(space, path)
    return len(path) - _count_steps_to_last_gain(space, path) >= max_steps_without_gain


def apply_early_stopping(space: SearchSpace, path: list[Trial]) -> bool:
    """If the last `n_iter_no_change` steps gained less than `tol`, remove them and return True."""
    if space.tol is None:
        return False
    n_kept = _count_steps_to_last_gain(space, path)
    if len(path) - n_kept < space.n_iter_no_change:
        return False
    del path[n_kept:]
    return True


def _count_steps_to_last_gain(space: SearchSpace, path: list[Trial]) -> int:
    """Return the length of the path up to the last step that beat all earlier ones by `tol`."""
    best_objective = -inf
    n_steps = len(path)
    for length, step in enumerate(path, start=1):
        is_gain = step.objective >= best_objective + (space.tol or TIE_TOLERANCE)
        if is_gain and space.has_allowed_size(step.subset):
            best_objective = step.objective
            n_steps = length
    return n_steps


def _count_forward_candidates(space: SearchSpace) -> int:
    n_never_added = space.full_subset.bit_count() - space.sizes[-1]
    return sum(range(n_never_added + 1, len(space.free_bits) + 1)) + bool(space.fixed_subset)


def _count_backward_candidates(space: SearchSpace) -> int:
    n_never_removed = space.sizes[0] - space.fixed_subset.bit_count()
    return sum(range(n_never_removed + 1, len(space.free_bits) + 1)) + 1


def _count_all_subsets(space: SearchSpace) -> int:
    n_fixed = space.fixed_subset.bit_count()
    return sum(comb(len(space.free_bits), size - n_fixed) for size in space.sizes)


def _check_exhaustive_size(space: SearchSpace) -> None:
    if _count_all_subsets(space) > MAX_EXHAUSTIVE_SUBSETS:
        raise ValueError(
            f"An exhaustive search of {len(space.free_bits)} features would try more than the "
            f"limit of {MAX_EXHAUSTIVE_SUBSETS:,} subsets (all those of 18 features). "
            "Lower n_features_to_select, or search with floating=True."
        )


class Strategy(NamedTuple):
    """A value of the parameter ``direction``."""

    search: Callable[[SearchSpace, list[Trial]], RequestGenerator]
    count_candidates: Callable[[SearchSpace], int] | None = None  # the progress bar's total
    supports_floating: bool = False
    weight_grid: tuple[float, ...] = UNFAIRNESS_WEIGHT_GRID
    check_space: Callable[[SearchSpace], None] | None = None  # raises if the space is too large
    uses_surrogate: bool = False  # whether `surrogate_search` replaces `search` where it can


STRATEGIES = {
    "forward": Strategy(search_forward, _count_forward_candidates, supports_floating=True),
    "backward": Strategy(search_backward, _count_backward_candidates, supports_floating=True),
    "exhaustive": Strategy(
        search_exhaustive,
        _count_all_subsets,
        weight_grid=(0,),
        check_space=_check_exhaustive_size,
    ),
    "ranked": Strategy(search_ranked, weight_grid=(0, 0.5, 2)),
    "surrogate": Strategy(search_forward, uses_surrogate=True),
}
