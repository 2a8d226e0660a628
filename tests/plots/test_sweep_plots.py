import pytest

from fairfs import plots
from tests.analysis.synthetic_repeats import make_decreasing_repeats


@pytest.mark.parametrize(
    ("n_repeats", "title"),
    [(1, "T"), (2, "T\nMeans and ranges over random splits of the same samples")],
)
def test_plot_weights_shows_no_interval_for_fewer_than_three_repeats(n_repeats, title):
    figure = plots.plot_weights(make_decreasing_repeats(n_repeats), ["unfairness"], "T")
    assert figure.get_suptitle() == title
    assert figure.axes[0].get_ylim()[1] < 0.55


def test_regression_plot_has_its_units_and_does_not_clip_unfairness():
    repeats = make_decreasing_repeats(3, [0, 0.1, 4]).assign(unfairness=1.5, score=0.3)
    figure = plots.plot_weights(repeats, ["unfairness", "score"], "T", task="regression")
    unfairness_ax, score_ax = figure.axes
    assert "standard deviations of y" in unfairness_ax.get_ylabel()
    assert unfairness_ax.get_ylim()[1] > 1.5
    assert score_ax.get_ylabel() == "R²"
    assert [tick.get_text() for tick in score_ax.get_xticklabels()] == ["0", "0.1", "4"]
