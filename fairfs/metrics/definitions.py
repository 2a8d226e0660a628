"""The definitions of the unfairness metrics. To add one, list a `Metric` in `BUILT_IN_METRICS`.

A metric compares a *rate* between groups. A rate is a function of a group's true and false
positives and negatives or, for a regressor, of its residual moments. A group
whose rate is NaN, as 0 / 0 is, is left out of the comparison.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from fairfs._utils.parameter_validation import validate_choice
from fairfs._utils.sample_metadata import SampleMetadata
from fairfs._utils.types import MetricFunction
from fairfs.metrics import regression, score_disparities


class Outcomes(NamedTuple):
    """Counts [group, class, ...], for the positive class or for each class against the rest."""

    true_positives: np.ndarray
    false_positives: np.ndarray
    false_negatives: np.ndarray
    true_negatives: np.ndarray

    @property
    def positives(self) -> np.ndarray:
        return self.true_positives + self.false_negatives

    @property
    def negatives(self) -> np.ndarray:
        return self.false_positives + self.true_negatives

    @property
    def selected(self) -> np.ndarray:
        return self.true_positives + self.false_positives

    @property
    def correct(self) -> np.ndarray:
        return self.true_positives + self.true_negatives

    @property
    def errors(self) -> np.ndarray:
        return self.false_positives + self.false_negatives

    @property
    def total(self) -> np.ndarray:
        return self.selected + self.false_negatives + self.true_negatives


@dataclass(frozen=True)
class Rate:
    """A per-group quantity that a metric compares."""

    name: str
    function: Callable[[Any], np.ndarray]  # of Outcomes, or of a regressor's Moments
    denominator: str = "rows"  # the samples without which a group's rate is undefined
    zero_if_undefined: bool = False  # otherwise the group is left out of the comparison

    def __call__(self, statistics: Outcomes | regression.Moments) -> np.ndarray:
        values = self.function(statistics)
        return np.fmax(values, 0) if self.zero_if_undefined else values


def compute_difference(lowest: np.ndarray, highest: np.ndarray) -> np.ndarray:
    return highest - lowest


def compute_ratio_disparity(lowest: np.ndarray, highest: np.ndarray) -> np.ndarray:
    """Return 1 - ratio, which like a difference is 0 for equal rates."""
    return 1 - lowest / highest


@dataclass(frozen=True, kw_only=True)
class Metric:
    """The definition of an unfairness metric.

    `find_metric` returns the definition of a built-in metric. Exactly one of the attributes
    `rates`, `mean_of`, `score_disparity` and `function` specifies how the metric is computed.

    Attributes
    ----------
    name : str
        The value of ``unfairness_metric`` that selects this metric.
    description : str
        What the metric requires, in one sentence for non-specialists.
    rates : tuple of Rate
        The per-group rates to compare. With several, the largest disparity counts.
    paper_rates : tuple of Rate
        The rates under ``protocol="paper"``, if they differ.
    mean_of : tuple of Metric
        The metrics whose mean is this metric.
    score_disparity : callable or None
        A built-in function of ranked scores.
    response : {"labels", "scores", "values"}
        What the metric needs from the model: class labels, scores, or a regressor's predictions.
    response_method : str or None
        The method that must give the scores, if it matters.
    is_biased_under_null : bool
        Whether sampling error makes the metric clearly positive even for identical groups.
    function : callable or None
        A custom function, which was passed as ``unfairness_metric``.
    compare : callable
        The function that computes the unfairness from the lowest and the highest rate.
    needs_positive : bool
        Whether the value depends on which of two classes is positive.
    requires_pos_label : bool
        Whether ``pos_label`` must be passed even for 0/1 labels, to name the favourable class.
    conditional_on : {"truth", "prediction"} or None
        The label that selects the samples in a rate's denominator.
    aliases : tuple of str
        Other accepted names.
    """

    name: str
    description: str
    rates: tuple[Rate, ...] = ()
    paper_rates: tuple[Rate, ...] = ()
    mean_of: tuple[Metric, ...] = ()
    score_disparity: Callable[..., float] | None = None
    response: Literal["labels", "scores", "values"] = "labels"
    response_method: str | None = None
    is_biased_under_null: bool = False
    function: MetricFunction | None = None
    compare: Callable[[np.ndarray, np.ndarray], np.ndarray] = compute_difference
    needs_positive: bool = True
    requires_pos_label: bool = False
    conditional_on: Literal["truth", "prediction"] | None = None
    aliases: tuple[str, ...] = ()

    @property
    def needs_sample_values(self) -> bool:
        """Whether the metric needs each sample's prediction, and not only per-group statistics."""
        return self.response == "scores" or (
            self.response == "values" and self.function is not None
        )

    def check_limit(self, limit: float) -> None:
        """Raise an error if `limit` looks like a ratio, where 1 - ratio is expected."""
        if self.compare is compute_ratio_disparity and 0.7 <= limit < 1:
            raise ValueError(
                f"{self.name} is measured as 1 - ratio, so max_unfairness={limit:g} would let one "
                f"group's rate be {1 - limit:.0%} of another's. For a ratio of at least {limit:g}, "
                f"set max_unfairness={1 - limit:.3g}. The four-fifths rule is 0.2."
            )

    def check_pos_label(self, samples: SampleMetadata) -> None:
        """Raise an error if the metric depends on a positive class that `samples` does not give."""
        if self.requires_pos_label and not samples.has_pos_label:
            raise ValueError(
                f"{self.name} depends on which of the labels {samples.classes.tolist()} is the "
                "favourable outcome. Set pos_label to that label."
            )
        if self.needs_positive:
            samples.require_pos_label(self.name)

    def to_paper_definition(self) -> Metric:
        parts = tuple(part.to_paper_definition() for part in self.mean_of)
        return replace(self, rates=self.paper_rates or self.rates, mean_of=parts)


def _compute_accuracy(outcomes: Outcomes) -> np.ndarray:
    return outcomes.correct / outcomes.total


def _compute_selection_rate(outcomes: Outcomes) -> np.ndarray:
    return outcomes.selected / outcomes.total


def _compute_recall(outcomes: Outcomes) -> np.ndarray:
    return outcomes.true_positives / outcomes.positives


def _compute_false_positive_rate(outcomes: Outcomes) -> np.ndarray:
    return outcomes.false_positives / outcomes.negatives


def _compute_precision(outcomes: Outcomes) -> np.ndarray:
    return outcomes.true_positives / outcomes.selected


def _compute_false_positive_fraction(outcomes: Outcomes) -> np.ndarray:
    return outcomes.false_positives / outcomes.errors


def _compute_error_ratio(outcomes: Outcomes) -> np.ndarray:
    """Return max(FP, FN) / min(FP, FN), mapped to the range from 0 to 1 as in the paper."""
    larger = np.maximum(outcomes.false_positives, outcomes.false_negatives)
    smaller = np.minimum(outcomes.false_positives, outcomes.false_negatives)
    scaled = 1 / (1 + np.exp(1 - larger / smaller)) - 0.5
    return np.where(larger == smaller, 0, np.where(smaller == 0, 1, scaled))


ACCURACY = Rate("accuracy", _compute_accuracy)
SELECTION_RATE = Rate("selection rate", _compute_selection_rate)
RECALL = Rate("recall", _compute_recall, denominator="positive rows")
FALSE_POSITIVE_RATE = Rate(
    "false positive rate", _compute_false_positive_rate, denominator="negative rows"
)
# Leaving out a group without predicted positives would reward a search for rejecting that group.
PRECISION = Rate("precision", _compute_precision, zero_if_undefined=True)
FALSE_POSITIVE_FRACTION = Rate(
    "share of errors that are false positives",
    _compute_false_positive_fraction,
    denominator="errors",
)
RECALL_OR_ZERO = replace(RECALL, zero_if_undefined=True)
FALSE_POSITIVE_RATE_OR_ZERO = replace(FALSE_POSITIVE_RATE, zero_if_undefined=True)

OVERALL_ACCURACY_EQUALITY = Metric(
    name="overall_accuracy_equality",
    description="The model should be right as often in every group.",
    rates=(ACCURACY,),
    needs_positive=False,
)
STATISTICAL_PARITY = Metric(
    name="statistical_parity",
    description="The same share of every group should be given the outcome.",
    rates=(SELECTION_RATE,),
    needs_positive=False,
    aliases=("demographic_parity",),
)
CONDITIONAL_PROCEDURE = Metric(
    name="conditional_procedure",
    description="Those who truly have the outcome should be found as often in every group.",
    rates=(RECALL,),
    paper_rates=(RECALL_OR_ZERO,),
    aliases=("equal_opportunity",),
    conditional_on="truth",
)
CONDITIONAL_USE_ACCURACY_EQUALITY = Metric(
    name="conditional_use_accuracy_equality",
    description="A prediction of the outcome should come true as often in every group.",
    rates=(PRECISION,),
    conditional_on="prediction",
    aliases=("predictive_parity",),
)
TREATMENT_EQUALITY = Metric(
    name="treatment_equality",
    description="The model's errors should lean the same way in every group.",
    rates=(FALSE_POSITIVE_FRACTION,),
    paper_rates=(Rate("ratio of errors", _compute_error_ratio),),
    needs_positive=False,
)
EQUALIZED_ODDS = Metric(
    name="equalized_odds",
    description="Misses should be as common in every group, and so should false alarms.",
    rates=(RECALL, FALSE_POSITIVE_RATE),
    needs_positive=False,
    conditional_on="truth",
)
TOTAL_AVERAGE_EQUALITY = Metric(
    name="total_average_equality",
    description="The groups should be alike on average over five measures of fairness.",
    mean_of=(
        OVERALL_ACCURACY_EQUALITY,
        STATISTICAL_PARITY,
        CONDITIONAL_PROCEDURE,
        CONDITIONAL_USE_ACCURACY_EQUALITY,
        TREATMENT_EQUALITY,
    ),
)
DISPARATE_IMPACT = Metric(
    name="disparate_impact",
    description="Every group should get the favourable outcome nearly as often as the most "
    "favoured.",
    rates=(SELECTION_RATE,),
    compare=compute_ratio_disparity,
    requires_pos_label=True,
)

PAPER_METRIC_DEFINITIONS = (*TOTAL_AVERAGE_EQUALITY.mean_of, TOTAL_AVERAGE_EQUALITY)
BUILT_IN_METRICS = (
    OVERALL_ACCURACY_EQUALITY,
    STATISTICAL_PARITY,
    CONDITIONAL_PROCEDURE,
    CONDITIONAL_USE_ACCURACY_EQUALITY,
    TREATMENT_EQUALITY,
    EQUALIZED_ODDS,
    TOTAL_AVERAGE_EQUALITY,
    DISPARATE_IMPACT,
)


SCORE_METRIC_DEFINITIONS = (
    Metric(
        name="auc_difference",
        description="The scores should rank the people of every group equally well.",
        score_disparity=score_disparities.compute_auc_difference,
        response="scores",
        needs_positive=False,
        conditional_on="truth",
    ),
    Metric(
        name="abroca",
        description="Every group should have the same ROC curve.",
        score_disparity=score_disparities.compute_abroca,
        is_biased_under_null=True,
        response="scores",
        needs_positive=False,
        conditional_on="truth",
    ),
    Metric(
        name="calibration_difference",
        description="The probabilities should be equally accurate in every group.",
        score_disparity=score_disparities.compute_calibration_difference,
        is_biased_under_null=True,
        response="scores",
        response_method="predict_proba",
        needs_positive=False,
    ),
)
REGRESSION_METRIC_DEFINITIONS = (
    replace(
        STATISTICAL_PARITY,
        description="Every group should get the same prediction on average.",
        rates=(Rate("mean prediction", regression.compute_mean_prediction),),
        response="values",
    ),
    Metric(
        name="rmse_difference",
        description="The errors should be as large in every group.",
        rates=(Rate("root mean squared error", regression.compute_rmse),),
        response="values",
        needs_positive=False,
    ),
    Metric(
        name="residual_difference",
        description="No group should be overestimated or underestimated more than another.",
        rates=(Rate("mean residual", regression.compute_mean_residual),),
        response="values",
        needs_positive=False,
    ),
)


def find_metric(name: str, *, is_regression: bool = False) -> Metric:
    """Return the definition of a built-in unfairness metric.

    Parameters
    ----------
    name : str
        A name in `METRICS`, `SCORE_METRICS` or `REGRESSION_METRICS`, or an alias such as
        "demographic_parity".
    is_regression : bool, default=False
        Whether "statistical_parity" means the metric for regressors.

    Returns
    -------
    Metric
        The definition.

    Examples
    --------
    >>> from fairfs.metrics import find_metric
    >>> find_metric("equal_opportunity").name
    'conditional_procedure'
    """
    classification = (*BUILT_IN_METRICS, *SCORE_METRIC_DEFINITIONS)
    definitions = (*classification, *REGRESSION_METRIC_DEFINITIONS)
    if is_regression:
        definitions = (*REGRESSION_METRIC_DEFINITIONS, *classification)
    metrics: dict[str, Metric] = {}
    for metric in definitions:
        for key in (metric.name, *metric.aliases):
            metrics.setdefault(key, metric)
    return metrics[validate_choice("The unfairness metric", name, metrics)]
