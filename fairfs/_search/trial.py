"""An evaluated subset, and the orderings of such subsets."""

from collections.abc import Iterable, Sequence
from math import isnan, nan
from typing import NamedTuple

from fairfs._utils.pareto import find_pareto_front

type TrialKey = tuple[int, float | None]  # the subset and the decision threshold


class Trial(NamedTuple):
    """A subset's cross-validated results, for one unfairness metric and weight."""

    subset: int  # a bitmask of feature indices
    score: float
    unfairness: float
    objective: float  # score - weight × unfairness
    step: int  # the length of the search's path when the subset was evaluated
    is_constant: bool  # whether the model is nearly constant
    threshold: float | None = None
    meets_selection_rate: bool = True
    unfairness_by_column: tuple[float, ...] = ()  # if there are several sensitive columns
    refit_unfairness: float = nan  # of the model refitted on all samples, where it was evaluated
    unfairness_bound: float = nan  # the upper confidence bound, where it was computed

    @property
    def conservative_unfairness(self) -> float:
        """The larger of the cross-validated and the refitted model's unfairness."""
        if isnan(self.refit_unfairness):
            return self.unfairness
        return max(self.unfairness, self.refit_unfairness)

    @property
    def is_usable(self) -> bool:
        return self.meets_selection_rate and not self.is_constant

    @property
    def key(self) -> TrialKey:
        """Trials with equal keys describe the same model."""
        return self.subset, self.threshold


def sort_by_score(trials: Iterable[Trial]) -> list[Trial]:
    """Sort by descending score, then by ascending unfairness, then by ascending size."""

    def get_sort_key(trial: Trial) -> tuple[float, float, int]:
        return -round(trial.score, 12), round(trial.unfairness, 12), trial.subset.bit_count()

    return sorted(trials, key=get_sort_key)


def select_pareto_front(trials: Sequence[Trial]) -> list[Trial]:
    """Return the non-dominated trials, by descending score. Of equal trials, the smallest."""
    by_size = sorted(trials, key=lambda trial: trial.subset.bit_count())
    scores = [trial.score for trial in by_size]
    unfairness = [trial.unfairness for trial in by_size]
    return [by_size[index] for index in find_pareto_front(scores, unfairness)]
