"""Run the searches that some objectives need, and choose a trial for each objective."""

from collections.abc import Callable, Sequence
from functools import cached_property
from math import nan

from fairfs._search.evaluator import SubsetEvaluator
from fairfs._search.history import SearchHistory
from fairfs._search.model_choice import REFIT_TOLERANCE, Choice, ModelChooser
from fairfs._search.objective import Objective
from fairfs._search.problem import SelectionProblem
from fairfs._search.refit import RefitEvaluator
from fairfs._search.search import Search, run_searches
from fairfs._search.surrogate_search import SearchKey, make_shortlist_strategies
from fairfs._search.trial import Trial, TrialKey


class SearchRunner:
    """Feature selection on one training set. Call `run_searches`, and then `choose_trial`.

    An objective with a weight needs one search, and one with a limit needs a search for each of
    the strategy's `weight_grid`. `record_trials` is required for `make_history`.
    """

    def __init__(
        self,
        problem: SelectionProblem,
        evaluator: SubsetEvaluator,
        objectives: Sequence[Objective],
        *,
        record_trials: bool,
    ) -> None:
        self._space = problem.space
        self._sensitive_names = problem.samples.sensitive.names
        self._strategy = problem.strategy
        self._is_paper_protocol = problem.protocol == "paper"
        self._evaluator = evaluator
        self._refitted_trials: dict[Objective, dict[TrialKey, Trial]] = {}
        self._table = problem.table
        self._record_trials = record_trials
        self._objective_by_key = {
            (objective.metric, weight): objective
            for objective in objectives
            for weight in self._get_weights(objective)
        }
        self._searches: dict[SearchKey, Search] = {}

    @property
    def has_first_step(self) -> bool:
        """Whether every search has a step, so that a choice is possible after an interruption."""
        return bool(self._searches) and all(search.path for search in self._searches.values())

    def count_candidates(self) -> int | None:
        """Return how many candidates the searches will request, if that is known in advance."""
        if (
            self._strategy.count_candidates is None
            or self._space.tol is not None
            or self._space.floating
        ):
            return None
        return len(self._objective_by_key) * self._strategy.count_candidates(self._space)

    def run_searches(self, on_progress: Callable[[int], object] | None = None) -> None:
        strategies = dict.fromkeys(self._objective_by_key, self._strategy)
        if self._strategy.uses_surrogate and self._evaluator.supports_surrogate:
            surrogate = self._evaluator.make_surrogate_evaluator(self._table)
            strategies = make_shortlist_strategies(surrogate, self._space, strategies, on_progress)
        self._searches = {
            key: Search(
                self._space,
                strategies[key],
                *key,
                record_trials=self._record_trials or objective.limit is not None,
                record_runners_up=objective.limit is None and not self._is_paper_protocol,
            )
            for key, objective in self._objective_by_key.items()
        }
        run_searches(list(self._searches.values()), self._evaluator.evaluate_requests, on_progress)

    def choose_trial(self, objective: Objective) -> Choice:
        searches = self._get_searches(objective)
        best_step = searches[0].find_best_step()
        if objective.weight is not None and self._is_paper_protocol:
            return Choice(best_step)

        chooser = ModelChooser(objective, self._refit_evaluator)
        self._refitted_trials[objective] = chooser.refitted_trials
        if objective.weight is not None:
            candidates = searches[0].get_final_candidates()
            best = chooser.maximize_objective(
                candidates, objective.weight, tolerance=REFIT_TOLERANCE
            )
            return Choice(best or chooser.evaluate_refit(best_step))

        eligible = [trial for search in searches for trial in search.get_eligible_trials()]
        if not eligible:  # the searches were interrupted before they reached an allowed size
            return Choice(best_step, is_within_limit=False)
        choice = chooser.choose_within_limit(eligible)
        return choice or Choice(best_step._replace(unfairness=nan), is_within_limit=False)

    def make_history(self, objective: Objective, choice: Choice) -> SearchHistory:
        searches = self._get_searches(objective)
        return SearchHistory(
            space=self._space,
            sensitive_names=self._sensitive_names,
            path=_find_path(choice.trial, searches),
            trials=[trial for search in searches for trial in search.trials],
            eligible_trials=[
                trial for search in searches for trial in search.get_eligible_trials()
            ],
            refitted_trials=self._refitted_trials.get(objective, {}),
            is_complete=not any(search.is_truncated for search in searches),
        )

    @cached_property
    def _refit_evaluator(self) -> RefitEvaluator:
        return self._evaluator.make_refit_evaluator()

    def _get_weights(self, objective: Objective) -> Sequence[float]:
        return self._strategy.weight_grid if objective.weight is None else [objective.weight]

    def _get_searches(self, objective: Objective) -> list[Search]:
        return [self._searches[objective.metric, weight] for weight in self._get_weights(objective)]


def _find_path(chosen: Trial, searches: list[Search]) -> list[Trial]:
    """Return the path of the first search that evaluated `chosen`.

    If `chosen` is not on that path, the result is the steps before it, followed by `chosen`.
    """
    for search in searches:
        if any(step.key == chosen.key for step in search.path):
            return search.path
        for trial in (*search.runners_up, *search.get_eligible_trials()):
            if trial.key == chosen.key:
                return [*search.path[: trial.step], trial]
    return searches[0].path
