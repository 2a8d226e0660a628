"""The step tests agree with SciPy and with the counts that the paper reports."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from fairfs import analysis
from tests.analysis.synthetic_repeats import make_decreasing_repeats


def make_random_repeats(seed):
    """Return shuffled repeats whose unfairness increases for metric "a" and decreases for "b"."""
    rng = np.random.default_rng(seed)
    keys = [["one", "two"], ["model"], ["b", "a"], [2.0, 0.0, 1.0], range(12)]
    index = pd.MultiIndex.from_product(keys, names=[*analysis.CELL, "repeat"])
    repeats = index.to_frame(index=False)
    slope = np.where(repeats["unfairness_metric"] == "a", 1, -1)
    unfairness = slope * repeats["unfairness_weight"] + rng.normal(size=len(repeats))
    return repeats.assign(unfairness=unfairness.round(1)).sample(frac=1, random_state=seed)


@pytest.mark.parametrize("seed", range(5))
def test_step_tests_match_individual_scipy_tests(seed):
    repeats = make_random_repeats(seed)
    experiments = repeats.groupby(analysis.CELL)["unfairness"]
    tests = analysis.step_tests(repeats, "unfairness")
    assert len(tests) == 8
    for step in tests.itertuples():
        series = (step.dataset, step.model, step.unfairness_metric)
        before = experiments.get_group((*series, step.from_weight)).to_numpy()
        after = experiments.get_group((*series, step.to_weight)).to_numpy()
        assert step.to_weight == step.from_weight + 1
        assert step.p == pytest.approx(stats.mannwhitneyu(before, after).pvalue)
        assert step.effect == pytest.approx(np.sign(after[:, None] - before).mean())
        direction = {"a": "increase", "b": "decrease"}[step.unfairness_metric]
        assert step.result == ("none" if step.p >= 0.05 else direction)
        p_values = sorted(tests["p"][tests["dataset"] == step.dataset])
        p_holm = max((len(p_values) - rank) * p for rank, p in enumerate(p_values) if p <= step.p)
        assert step.p_holm == pytest.approx(min(p_holm, 1))


def test_constant_series_has_no_significant_step_and_no_correlation():
    repeats = make_random_repeats(0).assign(unfairness=0.0, score=0.5)
    assert set(analysis.step_tests(repeats, "unfairness")["result"]) == {"none"}
    assert analysis.correlations(repeats)["r"].isna().all()


@pytest.mark.needs_data(*analysis.PUBLISHED.values())
def test_published_results_reproduce_reported_fractions_of_significant_steps():
    counts = analysis.count_steps(analysis.step_tests(analysis.load_published(), "unfairness"))
    n_significant = counts["decreases"] + counts["increases"]
    expected = {"simulated": 0.72, "student_math": 0.58, "student_academics": 0.56, "adult": 0.82}
    assert (n_significant / 72).round(2).to_dict() == expected


def test_step_tests_omit_missing_values():
    repeats = make_decreasing_repeats(6)
    repeats.loc[11, "unfairness"] = np.nan
    (step,) = analysis.step_tests(repeats, "unfairness").itertuples()
    values = repeats["unfairness"]
    assert step.p == stats.mannwhitneyu(values[:6], values[6:11], method="asymptotic").pvalue
    assert step.effect == -1


def test_extreme_weights_are_inconclusive_if_highest_weight_has_only_missing_values():
    repeats = make_decreasing_repeats(6)
    repeats.loc[repeats["unfairness_weight"] == 1, "unfairness"] = np.nan
    comparison = analysis.compare_extreme_weights(repeats, "unfairness")
    assert comparison["result"].item() == "inconclusive"
