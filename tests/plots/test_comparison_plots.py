from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

from fairfs import compare_methods, explain_features, plots

NAMES = ["cost $ in $", r"$\nonsense{$", "_hidden"]


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def make_result(n_rows):
    """Return a table without attrs, in which all rows but the first three are near the origin."""
    values = np.random.default_rng(0).normal(scale=0.001, size=(n_rows, 2))
    values[:3] = [[0.1, 0.01], [0.02, 0.2], [0.021, 0.2]]
    names = NAMES + [f"feature_number_{index}" for index in range(3, n_rows)]
    table = pd.DataFrame(values, index=names, columns=["score_change", "unfairness_change"])
    table["score"] = 0.7 + table["score_change"]
    table["unfairness"] = 0.1 + table["unfairness_change"]
    for column in list(table):
        table[f"{column}_low"] = table[column] - 0.004
        table[f"{column}_high"] = table[column] + 0.006
    return table.assign(selected=np.arange(n_rows) % 2 == 0)


def assert_no_overlap(figure, texts):
    figure.canvas.draw()  # rendering raises an error if a name is parsed as mathtext
    boxes = [text.get_window_extent() for text in texts]
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))


def test_plot_comparison_shows_estimates_intervals_and_names():
    result = make_result(7)
    figure = plots.plot_comparison(result)
    trade_off_ax, score_ax, unfairness_ax = figure.axes
    points = np.vstack([line.get_xydata() for line in trade_off_ax.lines])
    np.testing.assert_array_equal(points, result[["unfairness", "score"]])
    for ax, column in [(score_ax, "score_change"), (unfairness_ax, "unfairness_change")]:
        bounds = [lines.get_segments()[0][:, 0] for lines in ax.collections]
        np.testing.assert_array_equal(bounds, result[[f"{column}_low", f"{column}_high"]])
    labels = score_ax.get_yticklabels()
    assert [label.get_text().replace(r"\$", "$") for label in labels] == list(result.index)
    assert_no_overlap(figure, labels)


@pytest.mark.parametrize("n_features", [3, 30, 200])
def test_plot_feature_effects_labels_largest_effects_without_overlap(n_features):
    result = make_result(n_features)
    figure = plots.plot_feature_effects(result)
    (ax,) = figure.axes
    assert_no_overlap(figure, ax.texts)
    labeled_points = {text.get_text().replace(r"\$", "$"): text.xy for text in ax.texts}
    assert set(NAMES) <= set(labeled_points)
    for name, point in labeled_points.items():
        assert list(point) == list(result.loc[name, ["unfairness_change", "score_change"]])


def test_regression_plots_name_score_and_unit():
    X = np.random.default_rng(0).normal(size=(100, 3))
    arguments = {"X": X, "y": X.sum(axis=1), "sensitive_features": X[:, 0] > 0, "n_bootstrap": 100}
    for figure in (
        plots.plot_comparison(compare_methods({"ridge": Ridge()}, **arguments)),
        plots.plot_feature_effects(explain_features(Ridge(), **arguments)),
    ):
        assert "R²" in figure.axes[0].get_ylabel()
        assert "standard deviations of y" in figure.axes[0].get_xlabel()
