"""What a selection optimises: an unfairness weight, or a limit on the unfairness."""

from typing import NamedTuple

from fairfs._utils.parameter_validation import validate_number
from fairfs.metrics.evaluator import MetricEvaluator


class Objective(NamedTuple):
    """An unfairness metric with either a weight or a limit."""

    metric: str  # a key of `MetricEvaluator.metrics`
    weight: float | None = None
    limit: float | None = None
    confidence: float | None = None  # of the upper bound to which the limit applies

    def check_limit(self, metric_evaluator: MetricEvaluator) -> None:
        """Raise an error if the limit is implausible for the metric."""
        if self.limit is not None:
            metric_evaluator.metrics[self.metric].check_limit(self.limit)


def make_objective(
    metric: str, *, weight: object, limit: object, confidence: object, protocol: str
) -> Objective:
    """Validate an estimator's parameters. A limit replaces the weight."""
    valid_weight = validate_number("unfairness_weight", weight)
    valid_confidence = validate_confidence(confidence, protocol)
    if limit is None:
        return Objective(metric, weight=valid_weight)
    valid_limit = validate_number("max_unfairness", limit)
    return Objective(metric, limit=valid_limit, confidence=valid_confidence)


def validate_confidence(confidence: object, protocol: str) -> float | None:
    """Return the confidence level of a limit. The paper's protocol uses the point estimate."""
    if confidence is None:
        return None
    if not (isinstance(confidence, float) and 0.5 <= confidence < 1):
        raise ValueError(
            f"confidence is {confidence!r}, but must be None or a probability from 0.5 to below 1, "
            "such as 0.95."
        )
    return None if protocol == "paper" else confidence
