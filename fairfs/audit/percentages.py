"""Convert between percentages and plain numbers, if a new file and the training file differ.

The string ``45%`` is parsed as 45. The same quantity can be the plain number 45 or, as in a
spreadsheet, 0.45.
"""

import numpy as np
import pandas as pd

from fairfs._utils.diagnostics import Diagnostic, InputError, Severity
from fairfs.encoding import FeatureSchema

MAGNITUDE_MARGIN = 2  # the factor by which a plausible median may be outside the training values
MAX_FRACTION_MEDIAN = 5  # training values with a larger median are not fractions or ratios
MIN_VALUES_TO_COMPARE = 5


def match_percent_notation(
    numbers: pd.Series,
    has_percent_sign: np.ndarray,
    feature: FeatureSchema,
    diagnostics: list[Diagnostic],
    *,
    was_percent: bool,
) -> pd.Series:
    """Convert the numbers whose notation differs from the training file's to the training unit.

    Parameters
    ----------
    numbers : Series
        The parsed column of new rows.
    has_percent_sign : ndarray of bool
        Whether each cell had a percent sign.
    feature : FeatureSchema
        The column in the training data.
    diagnostics : list of Diagnostic
        A note is appended to this list if any number changes.
    was_percent : bool
        Whether the training column had percent signs.

    Returns
    -------
    Series
        The numbers in the training unit.
    """
    has_other_notation = (has_percent_sign != was_percent) & (numbers.fillna(0) != 0)
    if not has_other_notation.any() or feature.magnitudes is None or feature.value_range is None:
        return numbers
    values = numbers[has_other_notation]
    small_magnitude, median_magnitude = feature.magnitudes
    max_magnitude = max(map(abs, feature.value_range))

    def is_plausible(factor: float) -> bool:
        median = (values * factor).abs().round(12).quantile(0.5, interpolation="lower")
        is_typical = (
            small_magnitude / MAGNITUDE_MARGIN <= median <= max_magnitude * MAGNITUDE_MARGIN
        )
        return is_typical or (median % 1 == 0 and median <= max_magnitude)

    factors: list[float]
    if was_percent:
        factors = list(filter(is_plausible, [1, 100]))
    elif max_magnitude <= 1:
        factors = [0.01]
    elif median_magnitude > MAX_FRACTION_MEDIAN:
        factors = [1]
    elif len(values) >= MIN_VALUES_TO_COMPARE:
        factors = list(filter(is_plausible, [1, 0.01]))
    else:
        factors = []
    if len(factors) != 1:
        notation = "with" if was_percent else "without"
        raise InputError(
            "ambiguous_percentage",
            f"Column {feature.name!r} ranged from {feature.value_range[0]:g} to "
            f"{feature.value_range[1]:g} {notation} a percent sign in the training data, but row "
            f"{values.index[0]} contains {values.iloc[0]:g}{'' if was_percent else '%'}, whose "
            f"unit is ambiguous. Write the column {notation} a percent sign, as in the training "
            "data.",
        )
    if factors == [1]:
        return numbers
    conversion = "fractions to percentages" if was_percent else "percentages to fractions"
    message = f"Values of {feature.name!r} converted from {conversion}: {len(values):,}."
    diagnostics.append(Diagnostic("converted_percentages", message, severity=Severity.INFO))
    return numbers.astype(float).mask(has_other_notation, (numbers * factors[0]).round(12))
