"""The tables of a selector's search: ``path_``, ``frontier_`` and ``tried_``."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import isnan
from typing import Any

import numpy as np

from fairfs._search.space import SearchSpace
from fairfs._search.trial import Trial, TrialKey, select_pareto_front

type TableColumns = dict[str, list]


@dataclass(frozen=True, eq=False, kw_only=True)
class SearchHistory(Mapping[str, Any]):
    """A mapping that builds each table on access. It is pickled as a plain dict."""

    space: SearchSpace
    sensitive_names: list[str]  # empty unless there are several sensitive columns
    path: list[Trial]
    trials: list[Trial]  # of all searches, so a subset may occur more than once
    eligible_trials: list[Trial]
    refitted_trials: dict[TrialKey, Trial]
    is_complete: bool  # whether `trials` has every evaluated subset

    def __getitem__(self, key: str) -> Any:
        match key:
            case "path":
                return _make_path_columns(
                    self._add_refit_results(self.path), self.space, self.sensitive_names
                )
            case "tried":
                return make_trial_columns(
                    self._deduplicate_trials(self.trials), self.space, self.sensitive_names
                )
            case "frontier":
                trials = self._deduplicate_trials(self.eligible_trials)
                comparable = [trial for trial in trials if trial.meets_selection_rate] or trials
                return make_trial_columns(
                    select_pareto_front(comparable)[::-1], self.space, self.sensitive_names
                )
            case "is_complete":
                return self.is_complete
        raise KeyError(key)

    def __iter__(self) -> Iterator[str]:
        return iter(("path", "frontier", "tried", "is_complete"))

    def __len__(self) -> int:
        return len(list(iter(self)))

    def __reduce__(self) -> tuple[type[dict], tuple[dict[str, Any]]]:
        return dict, (dict(self),)

    def _deduplicate_trials(self, trials: list[Trial]) -> list[Trial]:
        return self._add_refit_results(list({trial.key: trial for trial in trials}.values()))

    def _add_refit_results(self, trials: list[Trial]) -> list[Trial]:
        refitted = self.refitted_trials
        return [
            refitted[trial.key]._replace(objective=trial.objective)
            if trial.key in refitted
            else trial
            for trial in trials
        ]


def make_trial_columns(
    trials: Sequence[Trial], space: SearchSpace, sensitive_names: list[str]
) -> TableColumns:
    """Return a row for each trial. Optional columns are omitted where they do not apply."""
    columns: TableColumns = {
        "features": space.get_subset_names([trial.subset for trial in trials]),
        "score": [trial.score for trial in trials],
        "unfairness": [trial.unfairness for trial in trials],
    }
    for index, name in enumerate(sensitive_names):
        columns[f"unfairness_{name}"] = [trial.unfairness_by_column[index] for trial in trials]
    columns["refit_unfairness"] = [trial.refit_unfairness for trial in trials]
    if not all(isnan(trial.unfairness_bound) for trial in trials):
        columns["unfairness_bound"] = [trial.unfairness_bound for trial in trials]
    columns["constant"] = [trial.is_constant for trial in trials]
    if any(trial.threshold is not None for trial in trials):
        columns["threshold"] = [trial.threshold for trial in trials]
    if not all(trial.meets_selection_rate for trial in trials):
        columns["keeps_rate"] = [trial.meets_selection_rate for trial in trials]
    return columns


def _make_path_columns(
    path: Sequence[Trial], space: SearchSpace, sensitive_names: list[str]
) -> TableColumns:
    after = [step.subset for step in path]
    before = [0, *after[:-1]]
    added = [new & ~old for old, new in zip(before, after, strict=True)]
    removed = [old & ~new for old, new in zip(before, after, strict=True)]
    columns = make_trial_columns(path, space, sensitive_names)
    flag_names = list(columns)[list(columns).index("constant") :]
    flags = {name: columns.pop(name) for name in flag_names}
    return {
        "features": columns.pop("features"),
        "added": space.get_subset_names(added),
        "removed": space.get_subset_names(removed),
        **columns,
        "objective": [step.objective for step in path],
        "score_change": np.diff(columns["score"], prepend=np.nan).tolist(),
        "unfairness_change": np.diff(columns["unfairness"], prepend=np.nan).tolist(),
        **flags,
    }
