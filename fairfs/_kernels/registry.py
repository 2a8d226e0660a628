"""Find the kernel that reproduces an estimator."""

from functools import cache

import numpy as np
import sklearn
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from fairfs._kernels.base import Kernel
from fairfs._kernels.logistic import LogisticKernel
from fairfs._kernels.naive_bayes import NaiveBayesKernel
from fairfs._kernels.parameters import EstimatorParams, get_active_params
from fairfs._kernels.tree import TreeKernel
from fairfs._utils.types import Estimator
from fairfs._utils.warning_filters import warn_caller
from fairfs.exceptions import PerformanceWarning

KERNELS: dict[type, type[Kernel]] = {
    GaussianNB: NaiveBayesKernel,
    LogisticRegression: LogisticKernel,
    DecisionTreeClassifier: TreeKernel,
}


def find_kernel(classifier: Estimator, sample_weight: np.ndarray) -> type[Kernel] | None:
    """Return the kernel class that reproduces a classifier.

    Parameters
    ----------
    classifier : estimator
        An unfitted classifier. Its exact type must be in `KERNELS`: a subclass has no kernel.
    sample_weight : ndarray of shape (n_rows,)
        The sample weights of the dataset.

    Returns
    -------
    type or None
        A subclass of `Kernel`, or None if no kernel supports the parameters and the weights.

    Warns
    -----
    PerformanceWarning
        Once for each reason, if a classifier in `KERNELS` is unsupported although it has default
        parameters and unit weights. Users expect such a classifier to be fast.

    Examples
    --------
    >>> find_kernel(GaussianNB(), np.ones(10)).__name__
    'NaiveBayesKernel'
    >>> find_kernel(GaussianNB(priors=[0.2, 0.8]), np.ones(10)) is None
    True
    """
    estimator_class: type = type(classifier)
    if estimator_class not in KERNELS:
        return None
    kernel_class = KERNELS[estimator_class]
    params = get_active_params(classifier)
    non_default_names = _find_non_default_params(params, estimator_class)
    if not non_default_names <= kernel_class.supported_parameters:
        return None
    reason = kernel_class.get_fallback_reason(params, sample_weight)
    if reason and non_default_names <= {"random_state"} and (sample_weight == 1).all():
        _warn_fallback_once(estimator_class, reason)
    return None if reason else kernel_class


@cache
def _get_default_params(estimator_class: type) -> EstimatorParams:
    return get_active_params(estimator_class())


def _is_default(value: object, default: object) -> bool:
    if np.isscalar(value) and np.isscalar(default) and value == default:
        return True
    return repr(value) == repr(default)  # Covers None, NaN, and containers that clone has copied.


def _find_non_default_params(params: EstimatorParams, estimator_class: type) -> set[str]:
    defaults = _get_default_params(estimator_class)
    default_names = {name for name in defaults if _is_default(params.get(name), defaults[name])}
    return params.keys() - default_names


@cache
def _warn_fallback_once(estimator_class: type, reason: str) -> None:
    warn_caller(
        f"fairfs cannot compile {estimator_class.__name__}() of scikit-learn "
        f"{sklearn.__version__}, because {reason}. scikit-learn fits every candidate subset "
        "instead, which is much slower.",
        PerformanceWarning,
    )
