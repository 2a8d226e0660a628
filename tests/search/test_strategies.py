"""The steps of each search strategy, on synthetic scores."""

import numpy as np
import pytest

from fairfs._search.strategies import STRATEGIES
from tests.search.synthetic_search import make_space, run_synthetic_search


def make_additive_score(*gains):
    """Return a score function to which each feature contributes its entry of `gains`."""
    return lambda subset: 0.5 + sum(gain for bit, gain in enumerate(gains) if subset >> bit & 1)


@pytest.mark.parametrize(("n_iter_no_change", "expected_size"), [(1, 1), (2, 3), (3, 6)])
def test_search_stops_after_n_iter_no_change_steps_without_gain(n_iter_no_change, expected_size):
    score_by_size = [None, 0.6, 0.6, 0.7, 0.7, 0.7, 0.8, 0.8, 0.8, 0.8, 0.9]
    search, evaluated_subsets = run_synthetic_search(
        lambda subset: score_by_size[subset.bit_count()],
        10,
        tol=0.01,
        n_iter_no_change=n_iter_no_change,
    )
    assert len(search.path) == search.find_best_step().subset.bit_count() == expected_size
    assert max(map(int.bit_count, evaluated_subsets)) == expected_size + n_iter_no_change


def test_floating_never_undoes_last_step_or_reduces_two_features():
    scores = {0b001: 0.6, 0b011: 0.7, 0b111: 0.5, 0b110: 0.65}
    search, _ = run_synthetic_search(lambda subset: scores.get(subset, 0.1), 3, floating=True)
    assert [step.subset for step in search.path] == [0b001, 0b011, 0b111]
    assert [trial.subset for trial in search.trials if trial.step == 3] == [0b110, 0b101]


def test_ranked_search_tries_features_in_rank_order():
    gains = [-0.001 * (1 + feature) for feature in range(30)]
    gains[20] = 0.1
    gains[10] = 0.05
    gains[25] = 0.02
    search, evaluated_subsets = run_synthetic_search(
        make_additive_score(*gains), 30, direction="ranked"
    )
    assert [step.subset.bit_length() - 1 for step in search.path[:3]] == [20, 20, 25]
    assert search.find_best_step().subset == 1 << 20 | 1 << 10 | 1 << 25
    assert evaluated_subsets[30:34] == [1 << 20 | 1 << feature for feature in (10, 25, 0, 1)]
    assert len(search.path) == 3 + 6  # three gains, and six steps without a gain
    assert len(evaluated_subsets) < 100  # a forward search evaluates 465


def test_ranked_search_finds_interaction_of_two_features():
    get_main_effects = make_additive_score(0.1, -0.01, -0.01, *[-0.02] * 7)

    def get_score(subset):
        return get_main_effects(subset) + 0.1 * (subset & 0b110 == 0b110)

    search, _ = run_synthetic_search(get_score, 10, direction="ranked")
    assert search.find_best_step().subset == 0b111


@pytest.mark.parametrize(
    ("options", "expected_subset"),
    [
        ({"n_features_to_select": 1}, 0b0010),
        ({"n_features_to_select": 3}, 0b1011),
        ({"n_features_to_select": (1, 4)}, 0b0011),
        ({"tol": 0.03}, 0b0010),
        ({"fixed_features": ["c"]}, 0b0111),
        ({"fixed_features": ["c"], "n_features_to_select": 1}, 0b0100),
    ],
)
def test_ranked_search_applies_options(options, expected_subset):
    get_score = make_additive_score(0.02, 0.1, -0.05, -0.01)
    search, _ = run_synthetic_search(get_score, 4, direction="ranked", **options)
    assert search.find_best_step().subset == expected_subset


def test_ranked_search_adds_features_while_model_is_constant():
    search, _ = run_synthetic_search(
        lambda subset: 0.7 if subset == 0b111 else -1, 4, direction="ranked"
    )
    assert search.find_best_step().subset == 0b111


@pytest.mark.parametrize("direction", ["forward", "backward", "exhaustive"])
@pytest.mark.parametrize("options", [{}, {"fixed_features": ["a"], "n_features_to_select": (2, 7)}])
def test_count_candidates_equals_trial_count(direction, options):
    search, _ = run_synthetic_search(np.sin, 7, direction=direction, **options)
    space = make_space(7, direction=direction, **options)
    assert STRATEGIES[direction].count_candidates(space) == len(search.trials)
