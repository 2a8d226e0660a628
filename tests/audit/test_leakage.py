"""`predictive_power` estimates the ROC AUC, and `leaks` reports each leaking column."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from fairfs import audit
from fairfs._utils.diagnostics import Severity


def test_predictive_power_approximates_roc_auc():
    rng = np.random.default_rng(1)
    y = pd.Series(rng.integers(2, size=5000))
    X = pd.DataFrame(
        {"signal": y + rng.normal(size=5000), "noise": rng.integers(90, size=5000).astype(str)}
    )
    aucs = audit.predictive_power(X, y)
    assert aucs["signal"] == pytest.approx(roc_auc_score(y, X.signal), abs=0.01)
    assert aucs["noise"] < 0.53


def test_sample_of_large_table_keeps_rare_label():
    y = pd.Series(np.arange(400_000) < 40)
    X = pd.DataFrame({"signal": y + np.random.default_rng(1).normal(size=len(y))})
    aucs = audit.predictive_power(X, y)
    assert aucs["signal"] == pytest.approx(roc_auc_score(y, X.signal), abs=0.01)


def test_leaking_column_is_reported(table):
    X = table.drop(columns="y")
    y = table.y
    assert audit.leaks(X, y) == []
    for leak in [y.map({"yes": "paid", "no": "unpaid"}), table.skill.where(y == "yes")]:
        (warning,) = audit.leaks(X.assign(later=leak), y)
        assert "'later' predicts the target 'y' almost perfectly" in warning
        assert (warning.code, warning.severity) == ("target_leakage", Severity.CRITICAL)
    noisy_leak = 1.5 * (y == "yes") + np.random.default_rng(1).normal(size=len(y))
    (warning,) = audit.leaks(X.assign(days=noisy_leak), y)
    assert "'days' may leak" in warning
    assert (warning.code, warning.severity) == ("suspected_target_leakage", Severity.CRITICAL)


@pytest.mark.parametrize("n_leaks", [0, 1, 2, 3])
def test_leaks_of_equal_strength_are_all_reported(n_leaks):
    rng = np.random.default_rng(0)
    y = pd.Series(rng.integers(0, 2, 2000), name="y")
    strengths = [2.0] * n_leaks + [0.6, 0.4, 0]
    X = pd.DataFrame(np.outer(y, strengths) + rng.normal(size=(2000, len(strengths))))
    reported_names = sorted(warning.split()[1] for warning in audit.leaks(X.add_prefix("c"), y))
    assert reported_names == [f"'c{i}'" for i in range(n_leaks)]
