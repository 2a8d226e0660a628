"""Choose the final model among a search's trials, for an unfairness weight or a limit."""

from collections.abc import Iterable, Sequence
from math import hypot, inf, isnan
from typing import NamedTuple

from fairfs._search.objective import Objective
from fairfs._search.refit import RefitEvaluator
from fairfs._search.trial import Trial, TrialKey, sort_by_score
from fairfs._utils.pareto import TIE_TOLERANCE
from fairfs._utils.warning_filters import warn_caller
from fairfs.exceptions import LimitNotConfirmedWarning, LimitNotMetError
from fairfs.metrics.bootstrap import estimate_required_samples

# With a weight, a refit whose unfairness exceeds the cross-validated value by less than this is
# accepted: the difference is sampling error, and evaluating more refits would only add cost.
REFIT_TOLERANCE = 0.02
# Where no bound is within the limit, the choice maximises score - this weight × unfairness.
FALLBACK_UNFAIRNESS_WEIGHT = 4


class Choice(NamedTuple):
    """The chosen trial, and how it relates to the limit."""

    trial: Trial
    is_within_limit: bool = True  # if False, the trial is the closest to the limit
    is_confirmed: bool | None = None  # None if no confidence bound was requested


class ModelChooser:
    """Chooses for one objective. `refitted_trials` keeps every trial whose refit was evaluated."""

    def __init__(self, objective: Objective, refit_evaluator: RefitEvaluator) -> None:
        self.objective = objective
        self.refit_evaluator = refit_evaluator
        self.refitted_trials: dict[TrialKey, Trial] = {}

    def evaluate_refit(self, trial: Trial) -> Trial:
        """Return `trial` with the refitted model's unfairness."""
        if trial.key not in self.refitted_trials:
            refitted = self.refit_evaluator.with_refit_unfairness(trial, self.objective.metric)
            self.refitted_trials[trial.key] = refitted
        return self.refitted_trials[trial.key]

    def maximize_objective(
        self, trials: Iterable[Trial], weight: float, *, limit: float = inf, tolerance: float = 0
    ) -> Trial | None:
        """Return the best trial whose refit is within `limit` and not nearly constant, if any.

        The objective uses the larger of the cross-validated and the refitted model's unfairness.
        Iteration stops when no other trial could gain more than ``weight * tolerance``. Of tied
        trials, the one with the fewest features is preferred.
        """

        def get_sort_key(trial: Trial) -> tuple[float, int]:
            return -round(trial.score - weight * trial.unfairness, 12), trial.subset.bit_count()

        best_trial = None
        best_value = -inf
        for trial in sorted(trials, key=get_sort_key):
            if (
                trial.score - weight * trial.unfairness
                <= best_value + weight * tolerance + TIE_TOLERANCE
            ):
                break
            refitted = self.evaluate_refit(trial)
            value = refitted.score - weight * refitted.conservative_unfairness
            if _meets_limit(refitted, limit) and value > best_value + TIE_TOLERANCE:
                best_trial = refitted
                best_value = value
        return best_trial

    def choose_within_limit(self, trials: Iterable[Trial]) -> Choice | None:
        """Return the highest-scoring trial that meets the limit, or else the closest one.

        Returns None if every trial is nearly constant or misses the selection rate.
        """
        limit = self.objective.limit
        assert limit is not None
        usable = sort_by_score({trial.key: trial for trial in trials if trial.is_usable}.values())
        if not usable:
            return None
        # E[estimate²] ≈ true value² + null_bias², where null_bias is 0 for most metrics.
        null_bias = self.refit_evaluator.estimate_null_bias(usable[0], self.objective.metric)
        bias_adjusted_limit = hypot(limit, null_bias)
        within_limit = [trial for trial in usable if _meets_limit(trial, bias_adjusted_limit)]
        if self.objective.confidence is None:
            for trial in map(self.evaluate_refit, within_limit):
                if _meets_limit(trial, bias_adjusted_limit):
                    return Choice(trial)
        elif confirmed := self._find_confirmed(within_limit, limit):
            return Choice(confirmed, is_confirmed=True)
        elif conservative := self.maximize_objective(
            within_limit, FALLBACK_UNFAIRNESS_WEIGHT, limit=bias_adjusted_limit
        ):
            bounded = self._add_bound(conservative)
            return Choice(bounded, is_confirmed=bounded.unfairness_bound <= limit)
        closest = self._find_closest(usable)
        return closest and Choice(closest, is_within_limit=False)

    def _find_confirmed(self, trials: Sequence[Trial], limit: float) -> Trial | None:
        """Return the first trial whose upper bound is within `limit`.

        The margin between estimate and bound varies little between subsets. A trial that would
        fail even with the smallest margin so far is therefore skipped without a refit.
        """
        margins: list[float] = []
        for trial in trials:
            if trial.unfairness + min(margins, default=0) > limit + TIE_TOLERANCE:
                continue
            refitted = self.evaluate_refit(trial)
            if not _meets_limit(refitted, limit - min(margins, default=0)):
                continue
            bounded = self._add_bound(refitted)
            if bounded.unfairness_bound <= limit:
                return bounded
            margins.append(bounded.unfairness_bound - bounded.conservative_unfairness)
        return None

    def _add_bound(self, trial: Trial) -> Trial:
        assert self.objective.confidence is not None
        if not isnan(trial.unfairness_bound):
            return trial
        bounded = self.refit_evaluator.with_unfairness_bound(
            trial, self.objective.metric, self.objective.confidence
        )
        self.refitted_trials[trial.key] = bounded
        return bounded

    def _find_closest(self, trials: Sequence[Trial]) -> Trial | None:
        """Return the trial with the lowest unfairness whose refit is not nearly constant."""
        closest = None
        for trial in sorted(trials, key=lambda trial: round(trial.unfairness, 13)):
            lowest = inf if closest is None else closest.conservative_unfairness
            if trial.unfairness >= lowest:
                break
            refitted = self.evaluate_refit(trial)
            if not refitted.is_constant and refitted.conservative_unfairness < lowest:
                closest = refitted
        return closest


def _meets_limit(trial: Trial, limit: float) -> bool:
    return not trial.is_constant and trial.conservative_unfairness <= limit + TIE_TOLERANCE


def make_limit_error(
    objective: Objective, lowest: float, *, candidate_name: str, is_interrupted: bool = False
) -> LimitNotMetError:
    """Return the error for a limit that no candidate meets; `lowest` is NaN if none is usable."""
    detail = f"The lowest unfairness reached is {lowest:.4g}."
    if isnan(lowest):
        detail = (
            f"Every {candidate_name} tried gives a nearly constant model "
            '(for a classifier, try class_weight="balanced"), '
            "or has too many tied scores to meet selection_rate."
        )
    error = LimitNotMetError(
        f"{'Before the interruption, no' if is_interrupted else 'No'} {candidate_name} with a "
        f"useful model has {objective.metric} within max_unfairness={objective.limit}. "
        f"{detail}"
    )
    error.lowest = lowest
    return error


def warn_if_unconfirmed(objective: Objective, choice: Choice, n_samples: int) -> None:
    """Warn if the chosen model's upper bound exceeds the limit."""
    if choice.is_confirmed is not False:
        return
    estimate = choice.trial.conservative_unfairness
    bound = choice.trial.unfairness_bound
    remedy = "No number of rows can confirm a limit of 0."
    if objective.limit:
        required = estimate_required_samples(estimate, bound - estimate, objective.limit, n_samples)
        remedy = f"Confirming the limit would take about {required:,} rows; X has {n_samples:,}."
    if estimate > (objective.limit or 0) + TIE_TOLERANCE:
        remedy = f"Sampling error alone explains the estimate's excess over the limit. {remedy}"
    warn_caller(
        f"max_unfairness={objective.limit:g} is not confirmed. The model's {objective.metric} is "
        f"estimated at {estimate:.3f}, but its upper bound at confidence={objective.confidence:g} "
        f"is {bound:.3f}. {remedy}",
        LimitNotConfirmedWarning,
    )
