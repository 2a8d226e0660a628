"""The exclusion of groups that are too small to estimate a rate."""

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import MetricFrame, selection_rate
from sklearn.base import clone

from fairfs import analysis, unfairness
from fairfs._utils.sensitive_groups import find_large_groups
from fairfs.exceptions import SmallGroupWarning
from tests.helpers import (
    fail_on_fairfs_warning,
    fit_selector,
    parametrize_fair_estimators,
    run_sweep,
)
from tests.samples import make_fair_dataset

pytestmark = fail_on_fairfs_warning


@pytest.mark.parametrize(
    ("sizes", "expected"),
    [
        ([500, 3], [True, True]),
        ([200, 29, 200, 30], [True, False, True, True]),
        ([900, 800, 80, 79], [True, True, True, False]),
        ([90_000, 80_000, 100, 99], [True, True, True, False]),
    ],
)
def test_find_large_groups(sizes, expected):
    assert find_large_groups(np.array(sizes)).tolist() == expected


@parametrize_fair_estimators
def test_small_group_is_excluded_and_named(estimator):
    X, y, sensitive = make_fair_dataset(6_000)
    sensitive[:3] = "X"
    with pytest.warns(SmallGroupWarning, match="'X'"):
        model = clone(estimator).set_params(max_unfairness=0.06).fit(X, y, sensitive)
    assert model.excluded_groups_ == ["X"]
    assert model.limit_confirmed_
    model = clone(estimator).set_params(small_groups="include").fit(X, y, sensitive)
    assert model.excluded_groups_ == []


@pytest.mark.parametrize(
    ("combine", "expected"), [("worst", [("sex", "X")]), ("intersect", [("X", 0)])]
)
def test_excluded_groups_of_several_columns(combine, expected):
    X, y, sex = make_fair_dataset(1_000)
    sex[[0, 2]] = "X"
    sensitive = pd.DataFrame({"sex": sex, "region": np.arange(len(y)) % 2})
    with pytest.warns(SmallGroupWarning):
        selector = fit_selector(X, y, sensitive, combine=combine)
    assert selector.excluded_groups_ == expected


def test_group_size_counts_entities():
    X, y, sensitive = make_fair_dataset(1_000)
    sensitive[:200] = "X"
    entity_ids = np.where(sensitive == "X", np.arange(len(y)) % 5, np.arange(len(y)))
    with pytest.warns(SmallGroupWarning):
        selector = fit_selector(X, y, sensitive, fit_params={"groups": entity_ids})
    assert selector.excluded_groups_ == ["X"]


def test_sweep_unfairness_matches_fairlearn_without_small_group():
    X, y, sensitive = make_fair_dataset(1_000)
    sensitive[:3] = "X"
    with pytest.warns(SmallGroupWarning):
        results = run_sweep(
            X,
            y,
            sensitive,
            unfairness_metrics=["statistical_parity"],
            unfairness_weights=[1],
            return_predictions=True,
        )
    y_pred = np.empty_like(y)
    y_pred[np.concatenate(results["test_rows"])] = np.concatenate(results["predictions"])
    rates = MetricFrame(
        metrics=selection_rate, y_true=y, y_pred=y_pred, sensitive_features=sensitive
    ).by_group
    expected = abs(rates["F"] - rates["M"])
    assert results["pooled_unfairness"].tolist() == pytest.approx([expected] * 4)
    assert results.attrs["excluded_groups"] == ["X"]
    assert len(analysis.per_repeat(results)) == 1
    with pytest.warns(SmallGroupWarning):
        actual = unfairness(y, y_pred, sensitive_features=sensitive, small_groups="exclude")
    assert actual == pytest.approx(expected)


def test_paper_protocol_ignores_small_groups_and_confidence():
    X, y, sensitive = make_fair_dataset(300)
    sensitive[:8] = "X"
    selector = fit_selector(X, y, sensitive, protocol="paper", max_unfairness=1)
    assert selector.excluded_groups_ == []
    assert selector.limit_confirmed_ is None
