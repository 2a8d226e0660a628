"""Store the results of evaluated subsets, and rank a step's candidates from them."""

from collections.abc import Iterable, Sequence
from math import inf

import numpy as np

from fairfs._search.trial import Trial
from fairfs._utils.pareto import TIE_TOLERANCE
from fairfs.metrics.evaluator import BatchMetrics


class EvaluationCache:
    """The results of all evaluated subsets. They do not depend on a weight, so searches share them.

    The results are in parallel lists, from which Python reads scalars much faster than from arrays.
    Each subset has `n_thresholds` consecutive entries, from the index ``first_entry[subset]``.
    """

    def __init__(self, metric_keys: Iterable[str]) -> None:
        self.first_entry: dict[int, int] = {}
        self.n_thresholds = 1
        self.has_selection_rate = False
        self.score: list[float] = []
        self.threshold_score: list[float] = []  # filled only if there are several thresholds
        self.unfairness: dict[str, list[float]] = {key: [] for key in metric_keys}
        self.unfairness_by_column: dict[str, list[tuple[float, ...]]] = {
            key: [] for key in self.unfairness
        }
        self.is_constant: list[bool] = []
        self.threshold: list[float | None] = []
        self.meets_selection_rate: list[bool] = []

    def add_batch(self, subsets: list[int], metrics: BatchMetrics) -> None:
        n_entries = len(metrics.score)
        self.n_thresholds = n_entries // len(subsets)
        entries = range(len(self.score), len(self.score) + n_entries, self.n_thresholds)
        self.first_entry.update(zip(subsets, entries, strict=True))
        self.score += metrics.score.tolist()
        self.is_constant += metrics.is_constant.tolist()
        self.threshold += _convert_to_list(metrics.threshold) or [None] * n_entries
        self.meets_selection_rate += (
            _convert_to_list(metrics.meets_selection_rate) or [True] * n_entries
        )
        self.has_selection_rate = metrics.meets_selection_rate is not None
        for key, values in self.unfairness.items():
            values += metrics.unfairness[key].tolist()
            if metrics.unfairness_by_column:
                self.unfairness_by_column[key] += zip(
                    *metrics.unfairness_by_column[key].tolist(), strict=True
                )
        if self.n_thresholds > 1:
            self.threshold_score += (
                _convert_to_list(metrics.threshold_score) or metrics.score.tolist()
            )

    def find_best_entry(self, first_entry: int, metric: str, weight: float) -> int:
        """Return the entry of a subset's best threshold, avoiding nearly constant models."""
        entries = range(first_entry, first_entry + self.n_thresholds)
        usable = [entry for entry in entries if not self.is_constant[entry]]
        if not usable:
            return max(entries, key=self.threshold_score.__getitem__)
        unfairness = self.unfairness[metric]
        return max(
            usable, key=lambda entry: self.threshold_score[entry] - weight * unfairness[entry]
        )


def _convert_to_list(values: np.ndarray | None) -> list:
    return [] if values is None else values.tolist()


class RankedCandidates:
    """The candidates of one step, each at its best threshold, for one metric and weight."""

    def __init__(
        self, subsets: list[int], cache: EvaluationCache, metric: str, weight: float, step: int
    ) -> None:
        entries = list(map(cache.first_entry.__getitem__, subsets))
        if cache.n_thresholds > 1:
            entries = [cache.find_best_entry(entry, metric, weight) for entry in entries]
        score = cache.score
        unfairness = cache.unfairness[metric]
        self.subsets = subsets
        self.entries = entries  # indices into the cache's lists
        self.objectives = [score[entry] - weight * unfairness[entry] for entry in entries]
        self._cache = cache
        self._unfairness = unfairness
        self._unfairness_by_column = cache.unfairness_by_column[metric]
        self._step = step

    @classmethod
    def from_batch(
        cls, subsets: list[int], metrics: BatchMetrics, metric: str, weight: float
    ) -> RankedCandidates:
        """Rank one batch outside a search. `entries` are then indices into `metrics`."""
        cache = EvaluationCache([metric])
        cache.add_batch(subsets, metrics)
        return cls(subsets, cache, metric, weight, step=0)

    def get_trial(self, index: int) -> Trial:
        cache = self._cache
        entry = self.entries[index]
        return Trial(  # positional arguments, because this is called for every candidate
            self.subsets[index],
            cache.score[entry],
            self._unfairness[entry],
            self.objectives[index],
            self._step,
            cache.is_constant[entry],
            cache.threshold[entry],
            cache.meets_selection_rate[entry],
            self._unfairness_by_column[entry] if self._unfairness_by_column else (),
        )

    def get_trials(self) -> list[Trial]:
        return list(map(self.get_trial, range(len(self.subsets))))

    def find_best(self) -> Trial:
        """Return the trial with the best objective, preferring one that meets selection_rate."""
        return self.get_trial(_find_first_maximum(self._get_eligible_objectives()))

    def find_runner_up(self) -> Trial | None:
        """Return the best trial besides `find_best` that is not nearly constant, if any."""
        eligible = self._get_eligible_objectives()
        is_constant = self._cache.is_constant
        objectives = [
            -inf if is_constant[entry] else objective
            for entry, objective in zip(self.entries, eligible, strict=True)
        ]
        objectives[_find_first_maximum(eligible)] = -inf
        index = _find_first_maximum(objectives)
        return None if objectives[index] == -inf else self.get_trial(index)

    def _get_eligible_objectives(self) -> list[float]:
        """Return the objectives, with -inf where a candidate misses a rate that another meets."""
        if self._cache.has_selection_rate:
            meets_rate = [self._cache.meets_selection_rate[entry] for entry in self.entries]
            if any(meets_rate):
                return np.where(meets_rate, self.objectives, -inf).tolist()
        return self.objectives


def _find_first_maximum(values: Sequence[float]) -> int:
    """Return the index of the first value that is within `TIE_TOLERANCE` of the maximum."""
    cutoff = max(values) - TIE_TOLERANCE
    for index, value in enumerate(values):
        if value >= cutoff:
            return index
    raise AssertionError("The evaluator rejects NaN, so some value equals the maximum.")
