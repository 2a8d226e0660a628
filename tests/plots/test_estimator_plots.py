import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from sklearn.naive_bayes import GaussianNB

from fairfs import FairFeatureSelector, load_dataset, plots

FEATURE_NAMES = ["cost $ in $", r"$\nonsense{$", "_hidden"]


@pytest.fixture(params=["forward", "backward", "exhaustive"])
def selector(request):
    data = load_dataset("simulated")
    X = data.X.set_axis(FEATURE_NAMES, axis=1)
    selector = FairFeatureSelector(GaussianNB(), direction=request.param)
    yield selector.fit(X, data.y, sensitive_features=data.sensitive)
    plt.close("all")


def get_unescaped_labels(ax):
    return [label.get_text().replace(r"\$", "$") for label in ax.get_yticklabels()]


def test_plot_path_shows_each_step_and_escapes_feature_names(selector):
    figure = plots.plot_path(selector.path_)
    figure.canvas.draw()  # rendering raises an error if a name is parsed as mathtext
    for ax, column in zip(figure.axes, ["score", "unfairness", "objective"], strict=True):
        np.testing.assert_array_equal(ax.lines[0].get_xdata(), selector.path_[column])
    labels = get_unescaped_labels(figure.axes[0])
    assert len(labels) == len(selector.path_)
    assert all(name in "".join(labels) for name in FEATURE_NAMES)


def test_plot_frontier_shows_each_subset_and_limit(selector):
    (ax,) = plots.plot_frontier(selector.frontier_, limit=0.05).axes
    expected = selector.frontier_.sort_values("unfairness")[["unfairness", "score"]]
    np.testing.assert_array_equal(ax.lines[0].get_xydata(), expected)
    assert list(ax.lines[-1].get_xdata()) == [0.05, 0.05]


def test_plot_shares_labels_features_and_separates_reversed_signs():
    figure = plots.plot_shares(pd.Series([1, -0.5, 0], FEATURE_NAMES))
    figure.canvas.draw()
    (ax,) = figure.axes
    same_sign_bars, reversed_bars = ax.containers
    assert [bar.get_width() for bar in same_sign_bars] == [1, 0]
    assert [(bar.get_width(), bar.get_center()[1]) for bar in reversed_bars] == [(-0.5, 1)]
    assert get_unescaped_labels(ax) == FEATURE_NAMES
