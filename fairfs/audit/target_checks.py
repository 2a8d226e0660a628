"""Convert the target column to classes or numbers, and exclude the rows without a usable value."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from fairfs._io.cell_parsing import convert_to_strings
from fairfs._utils.diagnostics import Diagnostic, InputError, Parameter, Severity
from fairfs._utils.limits import MAX_AUDIT_CLASSES, MAX_CATEGORIES
from fairfs._utils.name_matching import match_name
from fairfs.audit.column_binning import bin_column, make_bin_names

MIN_CLASS_SIZE = 5  # nested cross-validation cannot learn a class with fewer rows
# In each of these pairs, the class that sorts last is the default positive class.
CONVENTIONAL_CLASSES = [{"0", "1"}, {"-1", "1"}, {"false", "true"}]


class PreparedTarget(NamedTuple):
    """The class or number of each usable row, and the positive class if it is known."""

    y: pd.Series
    positive: str | None
    is_one_vs_rest: bool = False


def prepare_target(
    column: pd.Series,
    edges: Sequence[float] | None,
    positive: str | None,
    diagnostics: list[Diagnostic],
) -> PreparedTarget:
    """Convert `column` to class names, after binning it if there are `edges`.

    Rows with a missing or rare class are excluded. If `positive` is one of more than two classes,
    the other classes are merged.
    """
    name = column.name
    if edges:
        column = bin_column(column, edges)
        if positive is None and len(set(edges)) == 1:
            positive = make_bin_names(edges)[-1]
    y = _drop_missing_values(convert_to_strings(column), diagnostics)
    class_sizes = y.value_counts()
    if len(class_sizes) > (MAX_AUDIT_CLASSES if positive is None else MAX_CATEGORIES):
        raise InputError(
            "too_many_classes",
            t"The target {name!r} has {len(class_sizes):,} distinct values, which exceeds the "
            t"limit of {MAX_AUDIT_CLASSES} classes. Convert it to classes, such as pass and fail. "
            t"{Parameter('cut')} bins a numeric target. To predict the number itself, use a "
            t"regressor in the notebook your_experiment or in FairFeatureSelector.",
        )
    classes = class_sizes.index[class_sizes >= MIN_CLASS_SIZE]
    if len(classes) < 2:
        raise InputError(
            "too_few_classes",
            f"The target {name!r} needs two classes of at least {MIN_CLASS_SIZE} rows each.",
        )
    if rare_count := (~y.isin(classes)).sum():
        message = (
            f"Rows excluded because their class in {name!r} has fewer than {MIN_CLASS_SIZE} rows: "
            f"{rare_count:,}."
        )
        diagnostics.append(Diagnostic("rare_classes", message))
        y = y[y.isin(classes)]
    if positive is None:
        is_conventional = set(classes.str.lower()) in CONVENTIONAL_CLASSES
        return PreparedTarget(y, max(classes, key=str.lower) if is_conventional else None)
    positive = re.sub(r"^(-?\d+)\.0+$", r"\1", str(positive))  # the class 1.0 is named "1"
    positive = match_name(positive, classes, kind=f"class in {name!r} named")
    if len(classes) == 2:
        return PreparedTarget(y, positive)
    message = (
        f"The {len(classes)} classes of {name!r} were merged into two: {positive!r} and the rest."
    )
    diagnostics.append(Diagnostic("one_vs_rest", message, severity=Severity.INFO))
    return PreparedTarget(merge_negative_classes(y, positive), positive, is_one_vs_rest=True)


def prepare_numeric_target(
    column: pd.Series,
    edges: Sequence[float] | None,
    positive: str | None,
    diagnostics: list[Diagnostic],
) -> PreparedTarget:
    """Convert `column` to floats for a regressor, and exclude the rows with a missing value."""
    name = column.name
    if edges or positive is not None:
        raise InputError(
            "classification_parameter",
            t"{Parameter('cut' if edges else 'positive')} defines classes of the target {name!r}, "
            t"but a regressor predicts numbers. Remove the parameter, or use a classifier.",
        )
    if not is_numeric_dtype(column):
        raise InputError(
            "target_not_numeric",
            f"A regressor needs a numeric target, but {name!r} is not numeric. Use a classifier.",
        )
    y = _drop_missing_values(column.astype(float).replace([-np.inf, np.inf], np.nan), diagnostics)
    if y.nunique() < 2:
        raise InputError("constant_target", f"The target {name!r} needs two distinct values.")
    return PreparedTarget(y, positive=None)


def _drop_missing_values(column: pd.Series, diagnostics: list[Diagnostic]) -> pd.Series:
    if missing_count := column.isna().sum():
        message = f"Rows excluded because the target {column.name!r} is missing: {missing_count:,}."
        diagnostics.append(Diagnostic("missing_target", message))
    return column.dropna()


def merge_negative_classes(y: pd.Series, positive: str) -> pd.Series:
    """Replace every class except `positive` by ``"not <positive>"``, and keep missing values."""
    return y.where((y == positive) | y.isna(), f"not {positive}")
