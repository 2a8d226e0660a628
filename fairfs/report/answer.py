"""Derive the statements of the page's first screen from a result. The templates only word them."""

from dataclasses import dataclass
from typing import Literal

from fairfs.report.findings import ReportResult
from fairfs.report.methods import ALL_COLUMNS, RECOMMENDABLE_METHODS, SELECTION
from fairfs.report.study import Candidate
from fairfs.report.verdict import INCONCLUSIVE, MET, NEAR_CONSTANT, NOT_MET, select_candidate

MIN_NOTABLE_SCORE_GAIN = 0.02  # an unconfirmed candidate is mentioned if it gains this much
MIN_DISPLAYED_DIFFERENCE = 0.001  # the page rounds scores and differences to this precision

type Cost = Literal["already_met", "unconstrained", "free", "no_loss", "loss"]


@dataclass(frozen=True, kw_only=True)
class Answer:
    """The statements of the first screen and of the summary's sentence.

    Every comparison covers all candidates, because the page's table lists all of them. A candidate
    is informative if it is not nearly constant.

    Attributes
    ----------
    cost : str
        If the recommended model is the unconstrained one, "already_met" if it meets the limit, and
        otherwise "unconstrained". If another model loses no balanced accuracy, "free" if it meets
        the limit, and otherwise "no_loss". In all other cases, "loss".
    is_closest : bool
        Whether the recommended model misses the limit, and no candidate comes closer.
    confirmed : Candidate or None
        The first of `ReportResult.better_candidates`.
    unconfirmed : Candidate or None
        An informative candidate with an inconclusive verdict, which is notably more accurate than
        `confirmed`, and than the recommended model unless that model misses the limit.
    fairer : Candidate or None
        If all informative candidates miss the limit, the one with the lowest unfairness, provided
        that this is lower than the recommended model's.
    near_constant : Candidate or None
        If the recommended model and all informative candidates miss the limit, a nearly constant
        candidate that does not.
    baseline_column : str
        The sensitive column that determines whether the baseline meets the limit.
    recommended_column : str
        The sensitive column in which the recommended model's unfairness is highest.
    is_method_overridden : bool
        Whether the ``method`` parameter replaced the candidate that the report would recommend.
    """

    cost: Cost
    is_closest: bool
    confirmed: Candidate | None
    unconfirmed: Candidate | None
    fairer: Candidate | None
    near_constant: Candidate | None
    baseline_column: str
    recommended_column: str
    is_method_overridden: bool


def derive_answer(result: ReportResult) -> Answer:
    """Return the statements that are true of `result`."""
    recommended = result.recommended
    confirmed = next(iter(result.better_candidates), None)
    informative = [entry for entry in result.candidates if not entry.evaluation.is_nearly_constant]
    not_rejected = [entry for entry in result.candidates if result.get_verdict(entry) != NOT_MET]
    max_fairer_unfairness = _get_unfairness(recommended) - MIN_DISPLAYED_DIFFERENCE
    fairer = near_constant = None
    if result.verdict == NOT_MET and set(informative).isdisjoint(not_rejected):
        fairer = min(
            (entry for entry in informative if _get_unfairness(entry) <= max_fairer_unfairness),
            key=_get_unfairness,
            default=None,
        )
        near_constant = max(
            not_rejected,
            key=lambda entry: (result.get_verdict(entry) == NEAR_CONSTANT, _get_score(entry)),
            default=None,
        )
    lowest_unfairness = min(map(_get_unfairness, result.candidates))
    intervals = recommended.evaluation.unfairness_by_column
    default_candidate = select_candidate(result.candidates, result.config.max_unfairness)
    return Answer(
        cost=_classify_cost(result),
        is_closest=not not_rejected and _get_unfairness(recommended) == lowest_unfairness,
        confirmed=confirmed,
        unconfirmed=_find_unconfirmed_candidate(result, informative, confirmed),
        fairer=fairer,
        near_constant=near_constant,
        baseline_column=_find_baseline_column(result),
        recommended_column=max(intervals, key=lambda column: intervals[column].value),
        is_method_overridden=default_candidate is not recommended,
    )


def _classify_cost(result: ReportResult) -> Cost:
    recommended = result.recommended
    is_met = result.verdict == MET
    if result.score_loss >= MIN_DISPLAYED_DIFFERENCE:
        return "loss"
    uses_all_features = len(recommended.model.used_features) == len(result.config.features)
    if recommended.method in (ALL_COLUMNS, SELECTION) and uses_all_features:
        return "already_met" if is_met else "unconstrained"
    return "free" if is_met else "no_loss"


def _find_unconfirmed_candidate(
    result: ReportResult, informative: list[Candidate], confirmed: Candidate | None
) -> Candidate | None:
    """Prefer a candidate of a recommendable method, and then the highest score."""
    reference_scores = [_get_score(confirmed)] if confirmed else []
    if result.verdict != NOT_MET:
        reference_scores.append(_get_score(result.recommended))
    min_score = max(reference_scores, default=0) + MIN_NOTABLE_SCORE_GAIN
    return max(
        (
            entry
            for entry in informative
            if result.get_verdict(entry) == INCONCLUSIVE and _get_score(entry) >= min_score
        ),
        key=lambda entry: (entry.method in RECOMMENDABLE_METHODS, _get_score(entry)),
        default=None,
    )


def _find_baseline_column(result: ReportResult) -> str:
    intervals = result.baseline.evaluation.unfairness_by_column

    def get_sort_key(column: str) -> tuple[bool, bool, float]:
        comparison = result.compare_with_limit(intervals[column])
        return comparison == "above", comparison == "overlapping", intervals[column].value

    return max(intervals, key=get_sort_key)


def _get_score(candidate: Candidate) -> float:
    return candidate.evaluation.score.value


def _get_unfairness(candidate: Candidate) -> float:
    return candidate.evaluation.unfairness.value
