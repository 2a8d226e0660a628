"""The parameters ``threshold`` and ``selection_rate``: one decision threshold for all groups.

``y_score`` is the probability of the positive class, or the decision value of an estimator without
probabilities. A sample is predicted positive if its ``y_score`` is at least the threshold.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from fairfs._utils.parameter_validation import validate_number
from fairfs._utils.sample_metadata import SampleMetadata
from fairfs.metrics.confusion_counts import GroupStatistics
from fairfs.metrics.ranking import ScoreRanking

# threshold="best" tries the thresholds that give these selection rates, with balanced classes.
CANDIDATE_RATES = np.linspace(0.025, 0.975, 39)


@dataclass(frozen=True)
class ThresholdRule:
    """How the decision threshold of each subset is determined."""

    kind: Literal["threshold", "best", "selection rate", "base rate"]
    value: float = np.nan  # the threshold, or the selection rate

    @property
    def n_thresholds(self) -> int:
        """The number of thresholds that are evaluated for each subset."""
        return len(CANDIDATE_RATES) if self.kind == "best" else 1

    def find_thresholds(self, ranking: ScoreRanking) -> np.ndarray:
        """Return the thresholds to evaluate, as [subset, threshold]."""
        if self.kind == "threshold":
            return np.full((ranking.n_models, 1), self.value)
        if self.kind == "best":
            return ranking.find_thresholds(CANDIDATE_RATES, balance_classes=True)
        rate = ranking.base_rate if self.kind == "base rate" else self.value
        return ranking.find_thresholds(np.array([rate]), balance_classes=False)


def make_threshold_rule(
    threshold: object, selection_rate: object, samples: SampleMetadata
) -> ThresholdRule | None:
    """Validate the two parameters. Returns None if the estimator's own labels are used."""
    if threshold is None and selection_rate is None:
        return None
    if threshold is not None and selection_rate is not None:
        raise ValueError(
            "threshold and selection_rate each set the decision threshold. Pass only one of them."
        )
    name = "selection_rate" if threshold is None else "threshold"
    if samples.is_regression:
        raise ValueError(f"{name} applies only to classifiers, but the estimator is a regressor.")
    if samples.n_classes != 2:
        raise ValueError(
            f"{name} needs two classes, but y has {samples.n_classes}. "
            "Set one class against the rest, as in y == 'approved'."
        )
    samples.require_pos_label(name)
    if threshold is None:
        rate = _validate_fraction(name, selection_rate, "a fraction, such as 0.6,")
        return ThresholdRule("selection rate", rate)
    if isinstance(threshold, str) and threshold == "best":
        return ThresholdRule("best")
    return ThresholdRule(
        "threshold", _validate_fraction(name, threshold, '"best" or a probability')
    )


def _validate_fraction(name: str, value: object, description: str) -> float:
    if isinstance(value, str) or not 0 < (fraction := validate_number(name, value)) < 1:
        raise ValueError(f"{name} is {value!r}, but must be {description} between 0 and 1.")
    return fraction


def apply_thresholds(y_score: np.ndarray, thresholds: np.ndarray, pos_index: int) -> np.ndarray:
    """Return uint8 labels [subset × threshold, sample].

    `y_score` is [subset, sample], and `thresholds` is [subset, threshold].
    """
    is_positive = y_score[:, np.newaxis, :] >= thresholds[:, :, np.newaxis]
    is_second_class = is_positive if pos_index == 1 else ~is_positive
    return is_second_class.reshape(-1, y_score.shape[1]).view(np.uint8)


def meets_selection_rate(
    rate: float, counts_by_fold: Sequence[GroupStatistics], n_entities: np.ndarray, pos_index: int
) -> np.ndarray:
    """Return, for each subset, whether every fold's model selects about `rate` of its samples.

    A model with many tied scores cannot, because a threshold selects all or none of a tie.
    `n_entities` has the number of test entities in each fold.
    """
    predicted = np.array([counts.weighted.sum(axis=(0, 1)) for counts in counts_by_fold])
    total = predicted.sum(axis=1)  # `predicted` is [fold, class, subset]
    standard_error = np.sqrt(rate * (1 - rate) / n_entities)[:, np.newaxis]
    tolerance = 0.1 * min(rate, 1 - rate) + 3 * standard_error
    return (np.abs(predicted[:, pos_index] - rate * total) <= tolerance * total).all(axis=0)
