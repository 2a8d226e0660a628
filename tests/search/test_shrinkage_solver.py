"""The gradient of the smoothed loss."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime

from fairfs._search.shrinkage_solver import ShrinkagePenalty, SmoothedLoss
from fairfs._utils.sample_metadata import validate_training_data
from fairfs.metrics import METRICS
from fairfs.metrics.thresholds import ThresholdRule
from fairfs.metrics.validation import make_metric_evaluator
from tests.samples import make_probit_dataset


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(
    "threshold_rule", [None, ThresholdRule("selection rate", 0.3)], ids=["none", "selection_rate"]
)
def test_gradient_matches_finite_differences(metric, threshold_rule):
    X, y, sensitive = make_probit_dataset([1, 0, -0.5], [1, 1, 1], 300)
    rng = np.random.default_rng(1)
    _, samples = validate_training_data(
        X,
        y,
        sensitive_features=np.c_[sensitive, rng.integers(0, 3, 300)],
        sample_weight=rng.lognormal(size=300),
        pos_label=1,
    )
    metric_evaluator = make_metric_evaluator(
        samples, {"metric": metric}, protocol="pooled", threshold_rule=threshold_rule
    )
    loss = SmoothedLoss(
        X.to_numpy(),
        np.arange(300),
        metric_evaluator,
        ShrinkagePenalty(weight=1.5, tolerance=0.01),
        initial_coefficients=np.full(3, 0.5),
    )
    parameters = rng.normal(size=4)
    _, gradient = loss(parameters, temperature=0.3)
    expected = approx_fprime(parameters, lambda point: loss(point, temperature=0.3)[0], 1e-7)
    np.testing.assert_allclose(gradient, expected, atol=1e-4)
