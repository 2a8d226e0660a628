"""Check estimator parameters without assuming their names or types.

A later version of scikit-learn may remove a parameter or give it a value of a new type. The checks
in this module then report the parameter as unsupported, and do not raise an exception.
"""

import numpy as np
from sklearn.base import BaseEstimator

type EstimatorParams = dict[str, object]


def get_active_params(estimator: BaseEstimator) -> EstimatorParams:
    """Return the parameters of `estimator`, except those with the sentinel value "deprecated"."""
    return {
        name: value
        for name, value in estimator.get_params(deep=False).items()
        if not (isinstance(value, str) and value == "deprecated")
    }


def is_in_range(value: object, low: float, high: float) -> bool:
    """Return whether `value` is a number in the closed interval from `low` to `high`."""
    return isinstance(value, int | float | np.integer | np.floating) and bool(low <= value <= high)


def is_one_of(value: object, *choices: str | None) -> bool:
    """Return whether `value`, which may have any type, is one of `choices`."""
    return isinstance(value, str | None) and value in choices


def describe_unsupported_param(params: EstimatorParams, **is_supported: bool) -> str | None:
    """Describe the first parameter in `is_supported` that is absent from `params` or maps to False.

    Return None if there is no such parameter.
    """
    for name, has_supported_value in is_supported.items():
        if name not in params:
            return f"the estimator has no parameter {name!r}"
        if not has_supported_value:
            return f"the kernel does not support {name}={params[name]!r}"
    return None
