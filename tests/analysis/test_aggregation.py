import pandas as pd
import pytest
from scipy import stats

from fairfs import analysis


def test_mean_interval_matches_scipy_t_interval():
    scores = [0.1, 0.4, 0.2, 0.9]
    repeats = pd.DataFrame({"model": "a", "score": scores})
    mean, margin = analysis.mean_interval(repeats, ["model"], "score").iloc[0]
    expected = stats.ttest_1samp(scores, 0).confidence_interval()
    assert (mean - margin, mean + margin) == pytest.approx(tuple(expected))


def test_by_protocol_uses_pooled_values_only_for_pooled_datasets():
    results = pd.DataFrame({"dataset": ["paper", "pooled"], "score": 1.0, "unfairness": 2.0})
    provenance = {name: {"parameters": {"protocol": name}} for name in results["dataset"]}
    actual = analysis.by_protocol(
        results.assign(pooled_score=3.0, pooled_unfairness=4.0), provenance
    )
    assert actual[["score", "unfairness"]].to_numpy().tolist() == [[1, 2], [3, 4]]
