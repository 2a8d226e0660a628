"""Decide whether a model meets the limit on unfairness, and choose the model to recommend."""

from collections.abc import Sequence

from fairfs.metrics.bootstrap import estimate_required_samples
from fairfs.report.methods import RECOMMENDABLE_METHODS, SHRINKAGE
from fairfs.report.model_evaluation import ModelEvaluation
from fairfs.report.study import Candidate

# These strings are stored in summary.json and in model files.
MET = "met"
NOT_MET = "not met"
NEAR_CONSTANT = "met only by a near-constant model"
INCONCLUSIVE = "too little data"

SCORE_TOLERANCE = 0.005  # balanced accuracies that differ by no more than this are tied


def compute_verdict(evaluation: ModelEvaluation, max_unfairness: float) -> str:
    """Return `MET`, `NOT_MET`, `NEAR_CONSTANT` or `INCONCLUSIVE` for one model."""
    unfairness = evaluation.unfairness
    if max(unfairness.low, evaluation.unfairness_low_with_small_groups) > max_unfairness:
        return NOT_MET
    if unfairness.high > max_unfairness:
        is_close = unfairness.value <= max_unfairness and unfairness.high <= 2 * max_unfairness
        if evaluation.is_confirmed_nearly_constant and is_close:
            return NEAR_CONSTANT
        return INCONCLUSIVE
    if evaluation.is_nearly_constant:
        return NEAR_CONSTANT
    constant_score = 1 / len(evaluation.pooled_counts)
    return MET if evaluation.score.low > constant_score else INCONCLUSIVE


def select_candidate(candidates: Sequence[Candidate], max_unfairness: float) -> Candidate:
    """Return the candidate to recommend.

    A nearly constant model is considered only if all models are nearly constant. The result is the
    most accurate candidate whose verdict is `MET`, or otherwise the most accurate candidate whose
    point estimate is within `max_unfairness`. The simplest model wins a tie. If no point estimate
    is within the limit, the result is the candidate with the lowest unfairness.
    """
    eligible = [entry for entry in candidates if entry.method in RECOMMENDABLE_METHODS]
    eligible = [entry for entry in eligible if not entry.evaluation.is_nearly_constant] or eligible
    verdicts = {entry: compute_verdict(entry.evaluation, max_unfairness) for entry in eligible}
    confirmed = [entry for entry in eligible if verdicts[entry] == MET]
    not_rejected = [entry for entry in eligible if verdicts[entry] != NOT_MET]
    feasible = confirmed or [
        entry for entry in not_rejected if entry.evaluation.unfairness.value <= max_unfairness
    ]
    if not feasible:
        return min(not_rejected or eligible, key=lambda entry: entry.evaluation.unfairness.value)
    min_score = max(entry.evaluation.score.value for entry in feasible) - SCORE_TOLERANCE
    tied = [entry for entry in feasible if entry.evaluation.score.value >= min_score]
    return min(tied, key=_get_complexity)


def get_rejection_reason(
    candidate: Candidate, recommended: Candidate, max_unfairness: float, *, is_method_fixed: bool
) -> str:
    """Return a code for the first criterion of `select_candidate` that `candidate` fails.

    `is_method_fixed` is true if the ``method`` parameter chose `recommended`. The template
    ``alternatives.html`` has a sentence for each code.
    """
    evaluation = candidate.evaluation
    reference = recommended.evaluation
    verdict = compute_verdict(evaluation, max_unfairness)
    if evaluation.is_nearly_constant:
        return "nearly_constant"
    if verdict == NOT_MET:
        return "exceeds_limit"
    if verdict != MET and compute_verdict(reference, max_unfairness) == MET:
        return "unconfirmed"
    if candidate.method not in RECOMMENDABLE_METHODS:
        return "comparison_only"
    if is_method_fixed:
        return "not_requested"
    is_less_fair = evaluation.unfairness.value > max(reference.unfairness.value, max_unfairness)
    if verdict != MET and is_less_fair:
        return "higher_unfairness"
    if evaluation.score.value < reference.score.value:
        return "lower_score"
    is_tied = evaluation.score.value <= reference.score.value + SCORE_TOLERANCE
    return "not_simpler" if is_tied else "unconfirmed"


def estimate_required_rows(evaluation: ModelEvaluation, max_unfairness: float, n_rows: int) -> int:
    """Return roughly how many rows would make the verdict conclusive for every sensitive column."""
    row_counts = []
    for value, low, high in evaluation.unfairness_by_column.values():
        margin = max(high - value, value - low) if high > max_unfairness else 0
        row_counts.append(
            estimate_required_samples(value, margin=margin, limit=max_unfairness, n_samples=n_rows)
        )
    return max(row_counts)


def _get_complexity(candidate: Candidate) -> tuple[bool, int]:
    """Order shrinkage after the other methods, and then order by the number of features."""
    return candidate.method == SHRINKAGE, len(candidate.model.used_features)
