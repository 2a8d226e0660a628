"""The colours, markers and figure layout that all plots use."""

from collections.abc import Iterable
from itertools import cycle
from typing import Any

import matplotlib.pyplot as plt
import seaborn as sns
from matplotlib.figure import Figure

from fairfs.metrics import METRICS, PAPER_METRICS, REGRESSION_METRICS, SCORE_METRICS
from fairfs.plots._text_formatting import escape_mathtext

# The Okabe-Ito palette is distinguishable with every common type of colour blindness.
BLUE = "#0072B2"
ORANGE = "#E69F00"
GREEN = "#009E73"
RED = "#D55E00"
PURPLE = "#CC79A7"
SKY = "#56B4E9"
GREY = "#555555"
PALETTE = (BLUE, ORANGE, GREEN, RED, PURPLE, SKY, GREY)
METRIC_COLORS = (BLUE, ORANGE, GREEN, RED, PURPLE, "black", SKY, GREY)
METRIC_MARKERS = "os^vDPX*<>p"


def assign_metric_styles(metrics: Iterable[str]) -> dict[str, dict[str, Any]]:
    """Map each metric name to a colour and a marker.

    The metrics of the paper are assigned first, so that a new metric never changes their styles.
    """
    ordered_metrics = dict.fromkeys([*PAPER_METRICS, *metrics])
    return {
        metric: {"color": color, "marker": marker}
        for metric, color, marker in zip(
            ordered_metrics, cycle(METRIC_COLORS), cycle(METRIC_MARKERS)
        )
    }


STYLED_METRICS = (*METRICS, *SCORE_METRICS, *REGRESSION_METRICS)
METRIC_STYLES = assign_metric_styles(STYLED_METRICS)


def subplots(
    rows: int = 1,
    columns: int = 1,
    *,
    size: tuple[float, float] = (7, 4),
    title: str = "",
    **options: Any,
) -> tuple[Figure, Any]:
    """Create a figure in the style of fairfs, without changing Matplotlib's global style.

    Parameters
    ----------
    rows, columns : int, default=1
        The shape of the grid of axes.
    size : tuple of float, default=(7, 4)
        The width and height in inches.
    title : str, default=""
        The title of the figure. It is not parsed as mathtext.
    **options
        Passed to :func:`matplotlib.pyplot.subplots`.

    Returns
    -------
    figure : Figure
        The new figure.
    axes : Axes or ndarray of Axes
        The axes, as :func:`matplotlib.pyplot.subplots` returns them.
    """
    with sns.color_palette(PALETTE):
        figure, axes = plt.subplots(rows, columns, figsize=size, layout="constrained", **options)
    for ax in figure.axes:
        ax.spines[["top", "right"]].set_visible(False)
        ax.grid(color="#e6e6e6")
        ax.set_axisbelow(True)
    if title:
        figure.suptitle(escape_mathtext(title))
    if "inline" in plt.get_backend():
        plt.close(figure)  # a notebook shows a returned figure twice if the figure is still open
    return figure, axes


def legend_below(figure: Figure, columns: int = 3) -> None:
    """Add one legend below a figure, with one entry per distinct label of all its axes.

    Parameters
    ----------
    figure : Figure
        A figure with constrained layout, such as one from :func:`subplots`.
    columns : int, default=3
        The number of columns in the legend.
    """
    handles = {
        label: handle
        for ax in figure.axes
        for handle, label in zip(*ax.get_legend_handles_labels(), strict=True)
    }
    figure.legend(
        handles.values(), handles.keys(), loc="outside lower center", ncols=columns, frameon=False
    )
