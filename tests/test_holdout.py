"""Holdout experiments agree with scikit-learn and SciPy."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.naive_bayes import GaussianNB

from fairfs import holdout, load_dataset, results
from fairfs._batch.parameter_files import read_parameter_file

ROOT = Path(__file__).parents[1]
SCALE_TABLES = {
    "10_scores": "beyond_scoring_scale",
    "11_tuning": "beyond_tuning_scale",
    "12_healthcare": "beyond_diabetes_scale",
    "13_proxies": "beyond_proxies_scale",
    "16_regression_and_scores": "beyond_regression_scale",
}


@pytest.fixture
def runs():
    index = pd.MultiIndex.from_product(
        [[holdout.THIS_RUN, holdout.FULL_SCALE_RUN], ["tree", "naive_bayes"], [0, 0.25, 4]],
        names=["run", "model", "unfairness_weight"],
    )
    scores = np.arange(12) / 20
    return pd.DataFrame({"score": scores, "score ±": scores / 10, "constant": 0.0}, index=index)


def test_sample_split_aligns_rows_and_scales_with_training_statistics():
    data = load_dataset("diabetes")
    split = holdout.sample_split(data, 0, train_size=100, test_size=200)
    assert len(set(split.X.index)) == 300
    np.testing.assert_array_equal(split.y, data.y[split.X.index])
    np.testing.assert_array_equal(split.sensitive_features, data.sensitive[split.X.index])
    np.testing.assert_allclose(split.X.iloc[:100].mean(), 0, atol=1e-12)


def test_only_proxies_and_group_correlate_with_sensitive_feature():
    split = holdout.make_proxy_split(0, train_size=500, test_size=500, n_features=15)
    correlated = split.X.columns[split.X.corrwith(pd.Series(split.sensitive_features)) > 0.3]
    assert sorted(name.split("_")[0] for name in correlated) == ["group"] + ["proxy"] * 5


def test_make_proxy_split_rejects_too_few_features():
    with pytest.raises(ValueError, match="n_features must be at least 11"):
        holdout.make_proxy_split(0, train_size=50, test_size=50, n_features=10)


def test_run_sweep_evaluates_on_test_set():
    split = holdout.make_proxy_split(0, train_size=200, test_size=300, n_features=12)
    result = split.run_sweep(
        drop_column="group_10",
        estimators=[GaussianNB()],
        unfairness_metrics=["statistical_parity"],
        unfairness_weights=[0],
    ).iloc[0]
    assert "group_10" not in result["features"]
    X = split.X[list(result["features"])]
    y_pred = GaussianNB().fit(X[:200], split.y[:200]).predict(X[200:])
    expected = dict(result[["score", "unfairness", "constant"]])
    assert split.evaluate_predictions(y_pred) == pytest.approx(expected)


def test_summarize_repeats_treats_each_repeat_as_one_observation():
    folds = pd.DataFrame({"model": "a", "repeat": [0, 0, 1, 2], "score": [0, 2, 2, 6]})
    summary = holdout.summarize_repeats(folds, ["model"], ["score"])
    expected_margin = stats.t.ppf(0.975, 2) * stats.sem([1, 2, 6])
    assert summary.iloc[0].tolist() == pytest.approx([3, expected_margin])
    with pytest.raises(ValueError, match="two repeats"):
        holdout.summarize_repeats(folds[:2], ["model"], ["score"])


@pytest.mark.parametrize(("notebook", "table_name"), SCALE_TABLES.items())
def test_committed_scale_matches_parameter_file(notebook, table_name):
    entries = read_parameter_file(ROOT / "params/beyond.yml").entries
    expected = next(entry.parameters for entry in entries if entry.name == notebook)
    scale = holdout.load_full_scale_table(table_name, []).iloc[0]
    assert scale[list(expected)].to_dict() == expected, "run make beyond"


def test_append_full_scale_table_restores_index_of_saved_table(runs, tmp_path, monkeypatch):
    results.save_table(runs.loc[holdout.FULL_SCALE_RUN], "example", tmp_path)
    (tmp_path / "results/tables").rename(tmp_path / "results/beyond")
    monkeypatch.setattr(holdout, "get_bundled_directory", lambda name: tmp_path / name)
    actual = holdout.append_full_scale_table(runs.loc[holdout.THIS_RUN], "example")
    pd.testing.assert_frame_equal(actual, runs)


def test_append_full_scale_table_indexes_single_rows_by_run():
    scales = holdout.append_full_scale_table(
        pd.DataFrame({"repeats": [2]}), "beyond_diabetes_scale"
    )
    assert list(scales.index) == [holdout.THIS_RUN, holdout.FULL_SCALE_RUN]
    assert scales.loc[holdout.THIS_RUN, "repeats"] == 2


@pytest.mark.parametrize(("score", "expected"), [(0.3, True), (0.36, False), (0.7, False)])
def test_is_clearly_lower_requires_disjoint_intervals(score, expected):
    result = pd.Series({"score": score, "score ±": 0.05})
    reference = pd.Series({"score": 0.5, "score ±": 0.1})
    assert holdout.is_clearly_lower(result, reference, "score") is expected


def test_format_runs_aligns_runs_side_by_side(runs):
    table = holdout.format_runs(runs, {"score": "Score", "constant": "Constant"})
    assert table.index.names == ["Model", "Unfairness weight"]
    assert table.loc[("Naive bayes", "0.25")].to_dict() == {
        (holdout.THIS_RUN, "Score"): "0.200 ± 0.020",
        (holdout.THIS_RUN, "Constant"): "0.000",
        (holdout.FULL_SCALE_RUN, "Score"): "0.500 ± 0.050",
        (holdout.FULL_SCALE_RUN, "Constant"): "0.000",
    }


def test_plot_weight_panels_plots_each_mean_and_interval_at_its_weight(runs):
    figure = holdout.plot_weight_panels(runs, {"score": "Score"}, "Title")
    for ax, run in zip(figure.axes, [holdout.THIS_RUN, holdout.FULL_SCALE_RUN], strict=True):
        assert ax.get_title(loc="left") == run
        assert [label.get_text() for label in ax.get_xticklabels()] == ["0", "0.25", "4"]
        for container, model in zip(ax.containers, ["tree", "naive_bayes"], strict=True):
            expected = runs.loc[run].loc[model]
            line, _, (error_bars,) = container
            upper_bounds = [segment[1, 1] for segment in error_bars.get_segments()]
            assert list(line.get_xdata()) == pytest.approx([0, 1, 2], abs=0.2)
            assert list(line.get_ydata()) == list(expected["score"])
            np.testing.assert_allclose(upper_bounds, expected["score"] + expected["score ±"])
    assert [text.get_text() for text in figure.legends[0].texts] == ["Tree", "Naive bayes"]
