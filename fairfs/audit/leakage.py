"""Detect columns that may leak the target."""

import numpy as np
import pandas as pd

from fairfs._utils.diagnostics import Diagnostic, Parameter, Severity
from fairfs._utils.parameter_validation import validate_choice
from fairfs._utils.predictive_power import predictive_power
from fairfs._utils.types import TaskType

MIN_LEAK_AUC = 0.95
MIN_SUSPECTED_LEAK_AUC = 0.78
MIN_SUSPECTED_LEAK_MARGIN = 0.08  # over the ROC AUC of the next best column


def leaks(X: pd.DataFrame, y: pd.Series, *, task: TaskType = "classification") -> list[Diagnostic]:
    """Find the features that may leak the target.

    A feature *leaks* the target if its value is known only after the outcome. Such a feature makes
    a model look better than it will be in use. This function reports a feature whose ROC AUC, as
    measured by `predictive_power`, is at least 0.95. It also reports a feature whose ROC AUC is at
    least 0.78 and exceeds that of the remaining features by at least 0.08. A reported feature may
    also be a legitimate, strong predictor.

    Parameters
    ----------
    X : DataFrame
        The features.
    y : Series
        The target.
    task : {"classification", "regression"}, default="classification"
        With "regression", the features are evaluated on two classes, which result from splitting
        `y` at its median.

    Returns
    -------
    list of str
        One warning for each reported feature. Each warning also has the attributes ``code`` and
        ``severity``.

    Examples
    --------
    >>> import pandas as pd
    >>> from fairfs.audit import leaks
    >>> y = pd.Series(["yes", "no"] * 50, name="repaid")
    >>> [warning.code for warning in leaks(pd.DataFrame({"status": y.str.upper()}), y)]
    ['target_leakage']
    """
    validate_choice("task", task, ("classification", "regression"))
    aucs = predictive_power(X, _split_at_median(y) if task == "regression" else y)
    condition = "as the only feature"
    if task == "regression":
        condition += ", for the target split at its median"
    other_aucs = aucs[aucs < MIN_LEAK_AUC]
    # Leaks of similar strength have no margin over each other, so every column above the last
    # large margin is suspected.
    margins = other_aucs - other_aucs.shift(-1)
    is_outlier = (other_aucs >= MIN_SUSPECTED_LEAK_AUC) & (margins >= MIN_SUSPECTED_LEAK_MARGIN)
    suspect_count = max(np.flatnonzero(is_outlier) + 1, default=0)
    warnings = []
    for name in [*aucs.index.difference(other_aucs.index), *other_aucs.index[:suspect_count]]:
        if aucs[name] >= MIN_LEAK_AUC:
            code = "target_leakage"
            description = f"predicts the target {y.name!r} almost perfectly"
        else:
            code = "suspected_target_leakage"
            description = f"may leak the target {y.name!r}: it predicts far better than the others"
        warnings.append(
            Diagnostic(
                code,
                f"Column {name!r} {description} (ROC AUC {aucs[name]:.2f} {condition}).",
                t"If the column is known only after the outcome, a model that uses it will do "
                t"worse in real use than these results suggest: pass "
                t"{Parameter('drop', [str(name)])} and run again.",
                severity=Severity.CRITICAL,
            )
        )
    return warnings


def _split_at_median(y: pd.Series) -> pd.Series:
    """Return whether each value is in the upper half. Ties at the median join the smaller half."""
    median = y.median()
    return y >= median if (y > median).sum() < (y < median).sum() else y > median
