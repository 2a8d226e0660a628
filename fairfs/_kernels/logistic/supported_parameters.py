"""The parameters of `LogisticRegression` that the kernel supports.

The L2 strength is `alpha`, or ``1 / C`` if the deprecated parameter `C` is set. `C` is among the
active parameters only if the user has set it.
"""

from typing import cast

import numpy as np

from fairfs._kernels.parameters import (
    EstimatorParams,
    describe_unsupported_param,
    is_in_range,
    is_one_of,
)

SUPPORTED_PARAMETERS = frozenset(
    {"C", "alpha", "l1_ratio", "class_weight", "solver", "tol", "max_iter", "random_state"}
)
# With an L2 penalty, "auto" selects L-BFGS.
SUPPORTED_SOLVERS = ("auto", "lbfgs", "newton-cg", "newton-cholesky")
# With a weaker penalty, the solver cannot reach the optimum for linearly separable data.
MIN_L2_STRENGTH = 1e-4


def get_l2_strength(params: EstimatorParams) -> float:
    """Return the strength of the L2 penalty. `params` must pass `check_logistic_params`."""
    if "C" in params:
        return 1 / cast(float, params["C"])
    return cast(float, params["alpha"])


def check_logistic_params(params: EstimatorParams) -> str | None:
    """Return the reason why `params` may not lead to the kernel's optimum, or None if they do."""
    return _check_l2_strength(params) or describe_unsupported_param(
        params,
        l1_ratio=is_in_range(params.get("l1_ratio"), 0, 0),
        solver=is_one_of(params.get("solver"), *SUPPORTED_SOLVERS),
        class_weight=is_one_of(params.get("class_weight"), None, "balanced"),
        tol=is_in_range(params.get("tol"), 0, 1e-4),
        max_iter=is_in_range(params.get("max_iter"), 100, np.inf),
    )


def _check_l2_strength(params: EstimatorParams) -> str | None:
    alpha = params.get("alpha")
    if "C" not in params:
        return describe_unsupported_param(params, alpha=is_in_range(alpha, MIN_L2_STRENGTH, np.inf))
    return describe_unsupported_param(
        params,
        C=is_in_range(params["C"], 0, 1 / MIN_L2_STRENGTH) and params["C"] != 0,
        alpha=is_in_range(alpha, 1, 1),  # scikit-learn raises an error if both parameters are set.
    )
