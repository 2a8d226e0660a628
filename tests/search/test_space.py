"""The parameters `fixed_features`, `feature_groups` and `n_features_to_select`."""

import pytest

from tests.helpers import (
    COMPILED_CLASSIFIERS,
    SHUFFLED_CV,
    fit_selector,
    get_selected_features,
    ignore_constant_warning,
)
from tests.samples import make_proxy_dataset
from tests.search.synthetic_search import run_synthetic_search

pytestmark = ignore_constant_warning


@pytest.mark.parametrize(
    ("direction", "floating"),
    [
        ("forward", False),
        ("forward", True),
        ("backward", False),
        ("backward", True),
        ("exhaustive", False),
    ],
)
@pytest.mark.parametrize("estimator", COMPILED_CLASSIFIERS, ids=repr)
def test_subsets_keep_fixed_features_and_complete_feature_groups(estimator, direction, floating):
    selector = fit_selector(
        *make_proxy_dataset(n_noise=5),
        estimator,
        direction=direction,
        floating=floating,
        fixed_features=["noise1"],
        feature_groups=[["noise0", "fair"], [1, 3]],
        n_features_to_select=(2, 4),
        protocol="paper",
        cv=SHUFFLED_CV,
    )
    for features in [*selector.path_.features, *selector.frontier_.features]:
        assert {"noise1", "noise3"} <= set(features)
        assert ("noise0" in features) == ("fair" in features)
    assert {"noise0", "fair"} <= set(get_selected_features(selector))


@pytest.mark.parametrize("direction", ["forward", "backward", "exhaustive"])
@pytest.mark.parametrize(
    ("n_features_to_select", "allowed_sizes"),
    [(3, {3}), (5, {5}), (0.4, {2}), ((3, 4), {3, 4}), (range(3, 5), {3, 4})],
)
def test_best_step_of_allowed_size_is_selected(direction, n_features_to_select, allowed_sizes):
    selector = fit_selector(
        *make_proxy_dataset(),
        direction=direction,
        n_features_to_select=n_features_to_select,
        protocol="paper",
        cv=SHUFFLED_CV,
    )
    steps = selector.path_[selector.path_.features.map(len).isin(allowed_sizes)]
    assert get_selected_features(selector) == steps.features[steps.objective.idxmax()]


def test_small_fraction_selects_one_feature():
    search, _ = run_synthetic_search(lambda subset: subset / 10, 3, n_features_to_select=0.1)
    assert search.find_best_step().subset == 0b100
