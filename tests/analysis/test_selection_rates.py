import numpy as np
import pandas as pd
import pytest

from fairfs import analysis


def test_selection_rates_exclude_constant_classifiers():
    results = pd.DataFrame(
        {"w": [0, 0, 4], "features": [("a",), ("b",), ("b",)], "constant": [False, True, True]}
    )
    rates = analysis.selection_rates(results, ["a", "b"], ["w"])
    np.testing.assert_array_equal(rates, [[1, 0], [np.nan, np.nan]])


@pytest.mark.parametrize(
    "n_nonconstant, n_constant, is_defined",
    [(9, 91, False), (10, 90, True), (2, 2, True), (1, 3, False)],
)
def test_selection_rates_require_enough_nonconstant_folds(n_nonconstant, n_constant, is_defined):
    constant = [False] * n_nonconstant + [True] * n_constant
    results = pd.DataFrame({"w": 1, "features": [("a",)] * len(constant), "constant": constant})
    assert analysis.selection_rates(results, ["a"], ["w"])["a"].notna().item() == is_defined
