"""Validate the parameters ``unfairness_metric`` and ``scoring`` against the target."""

from collections.abc import Mapping

from fairfs._utils.parameter_validation import validate_choice
from fairfs._utils.sample_metadata import SampleMetadata
from fairfs._utils.types import MetricFunction, Scorer
from fairfs.metrics.custom_metrics import make_custom_metric
from fairfs.metrics.definitions import REGRESSION_METRIC_DEFINITIONS, Metric, find_metric
from fairfs.metrics.evaluator import MetricEvaluator
from fairfs.metrics.scorers import uses_labels, uses_scores, validate_scoring
from fairfs.metrics.thresholds import ThresholdRule


def make_metric_evaluator(
    samples: SampleMetadata,
    metrics: Mapping[str, str | MetricFunction],
    *,
    protocol: str,
    scoring: str | Scorer | None = None,
    threshold_rule: ThresholdRule | None = None,
) -> MetricEvaluator:
    """Validate that the metrics and the score are defined for `samples`."""
    validate_choice("protocol", protocol, ("pooled", "paper"))
    definitions = {
        key: _resolve_metric(metric, samples, protocol) for key, metric in metrics.items()
    }
    scoring = validate_scoring(scoring, samples)
    if threshold_rule and callable(scoring) and not (uses_labels(scoring) or uses_scores(scoring)):
        raise ValueError(
            "scoring is a plain function, which would see the estimator's own labels and not those "
            "at the threshold. Make it with sklearn.metrics.make_scorer."
        )
    if threshold_rule is None and uses_scores(scoring) and samples.n_classes == 2:
        # Such a score would not penalise a model that is fair by always predicting one class.
        threshold_rule = ThresholdRule("base rate")
    evaluator = MetricEvaluator(
        samples=samples,
        scoring=scoring,
        metrics=definitions,
        protocol=protocol,
        threshold_rule=threshold_rule,
    )
    evaluator.check_metrics_defined(slice(None))
    return evaluator


def _resolve_metric(metric: str | MetricFunction, samples: SampleMetadata, protocol: str) -> Metric:
    if callable(metric):
        definition = make_custom_metric(metric, samples)
    else:
        definition = find_metric(metric, is_regression=samples.is_regression)
    if samples.is_regression and definition.response != "values":
        names = ", ".join(each.name for each in REGRESSION_METRIC_DEFINITIONS)
        raise ValueError(
            f"unfairness_metric={definition.name} is for classifiers. For a regressor, use one of "
            f"{names}, or a function of predicted values."
        )
    if not samples.is_regression and definition.response == "values":
        raise ValueError(
            f"unfairness_metric={definition.name} is for regressors, but the estimator is a "
            "classifier."
        )
    if definition.response == "scores" and samples.n_classes > 2:
        raise ValueError(
            f"unfairness_metric={definition.name} needs two classes, but y has "
            f"{samples.n_classes}. Set one class against the rest, as in y == 'approved'."
        )
    if callable(metric):
        return definition
    definition.check_pos_label(samples)
    return definition.to_paper_definition() if protocol == "paper" else definition
