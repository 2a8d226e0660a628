"""Detect a column of new rows that has the right type, but is encoded differently.

A check raises an error if the evidence is clear, and returns a warning if a real change in the
population could explain it. It is skipped if the schema lacks the statistic that it needs.
"""

import re
from collections import Counter

import numpy as np

from fairfs._utils.categories import normalize_text
from fairfs._utils.diagnostics import Diagnostic, InputError
from fairfs.encoding._feature_schema import FeatureSchema, get_distinct_magnitudes

MIN_BATCH_SIZE = 20  # in a smaller batch, every value may be missing or an unseen category
MAX_UNUSABLE_FRACTION = 0.9  # of missing values, or of unseen categories
# The training missing rates below which a blank column is an error, or a warning.
BLANK_ERROR_MISSING_RATE = 0.05
BLANK_WARNING_MISSING_RATE = 0.5
MIN_SCALE_RATIO = 30  # units usually differ by a factor of 60, 100 or 1,000
MIN_VALUES_FOR_SCALE_ERROR = 5


def check_missing_rate(
    feature: FeatureSchema, missing_count: int, row_count: int
) -> Diagnostic | None:
    """Check for a blank column that usually had values in the training data."""
    is_blank = row_count >= MIN_BATCH_SIZE and missing_count > MAX_UNUSABLE_FRACTION * row_count
    training_rate = feature.missing_rate
    if not is_blank or training_rate is None or training_rate >= BLANK_WARNING_MISSING_RATE:
        return None
    message = (
        f"In column {feature.name!r}, {missing_count:,} of {row_count:,} values are missing, "
        f"compared with {training_rate:.0%} in the training data."
    )
    if training_rate < BLANK_ERROR_MISSING_RATE:
        fix = "Fill in the column, or refit the model without it."
        raise InputError("blank_column", f"{message} {fix}")
    return Diagnostic("blank_column", message)


def check_unseen_categories(
    feature: FeatureSchema, unseen_counts: Counter[str], value_count: int
) -> Diagnostic | None:
    """Check for a column of almost only unseen categories.

    New codes in a known format, such as the next term's, are accepted with a warning.
    """
    unseen_count = unseen_counts.total()
    is_mostly_unseen = unseen_count > MAX_UNUSABLE_FRACTION * value_count
    if feature.allows_unseen or value_count < MIN_BATCH_SIZE or not is_mostly_unseen:
        return None
    ((example, _),) = unseen_counts.most_common(1)
    message = (
        f"In column {feature.name!r}, {unseen_count:,} of {value_count:,} values were never seen "
        f"during fit, such as {example!r}. The training categories include "
        f"{sorted(feature.categories)[:5]}."
    )
    code_formats = set(map(_get_code_format, feature.categories)) - {None}
    if not code_formats.issuperset(map(_get_code_format, unseen_counts)):
        fix = "Use those categories or, if the values are new, refit the model without the column."
        raise InputError("recoded_column", f"{message} {fix}")
    return Diagnostic("new_codes", f"{message} The model has learned nothing about the new codes.")


def _get_code_format(category: str) -> str | None:
    """Return a pattern such as ``9-a`` for ``2024-FA``, or None if `category` has no digit."""
    text = normalize_text(category)
    if text.isdecimal():
        return "9" * len(text)
    pattern = re.sub(r"[^\W\d]+", "a", re.sub(r"\d+", "9", text))
    return pattern if "9" in pattern else None


def check_scale(feature: FeatureSchema, values: np.ndarray) -> Diagnostic | None:
    """Check for numbers in another unit. `values` excludes missing values.

    The typical magnitude must differ by `MIN_SCALE_RATIO`, and must also be outside the usual
    training magnitudes, so that a subpopulation of a skewed feature is accepted.
    """
    if feature.magnitudes is None or feature.value_range is None or not len(values):
        return None
    magnitudes = get_distinct_magnitudes(values)
    if not len(magnitudes):
        return None
    small_magnitude, training_median = feature.magnitudes
    minimum, maximum = feature.value_range
    median = magnitudes[len(magnitudes) // 2]
    is_larger = median >= training_median * MIN_SCALE_RATIO and median > max(-minimum, maximum)
    is_smaller = (
        median <= training_median / MIN_SCALE_RATIO
        and magnitudes[len(magnitudes) * 9 // 10] < small_magnitude
    )
    if not (is_larger or is_smaller):
        return None
    message = (
        f"Column {feature.name!r} has another scale than in the training data: its values range "
        f"from {values.min():.6g} to {values.max():.6g}, but the training values range from "
        f"{minimum:.6g} to {maximum:.6g}."
    )
    is_within_range = minimum <= values.min() and values.max() <= maximum
    is_batch = len(values) >= MIN_VALUES_FOR_SCALE_ERROR and np.ptp(values) > 0
    if is_within_range and not is_batch:
        return None
    may_be_low_counts = is_within_range and np.all(values % 1 == 0)
    if is_batch and not may_be_low_counts:
        fix = "Convert the column to the unit of the training data, or refit the model."
        raise InputError("scale_mismatch", f"{message} {fix}")
    return Diagnostic("scale_mismatch", f"{message} Check its unit.")
