"""Plot the score and the unfairness of a report's candidates."""

import base64
import io

import matplotlib.pyplot as plt
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from fairfs import plots
from fairfs.report.findings import ReportResult
from fairfs.report.methods import METHOD_TITLES

METHOD_COLORS = dict(zip(METHOD_TITLES, plots.PALETTE, strict=False))
METHOD_MARKERS = dict(zip(METHOD_TITLES, "soDP^v", strict=True))


def plot_trade_off(result: ReportResult) -> Figure:
    """Plot each candidate's balanced accuracy against its unfairness, with 95% intervals.

    Parameters
    ----------
    result : ReportResult
        The result of a report.

    Returns
    -------
    Figure
        The plot, with the limit marked. The horizontal axis is a ratio for "disparate_impact", and
        otherwise a difference in percentage points.
    """
    config = result.config

    def to_axis_units(unfairness: float) -> float:
        return 1 - unfairness if config.is_ratio else 100 * unfairness

    figure, axes = plots.subplots(size=(5.2, 4.7))  # small, so that labels are legible on a phone
    limit = to_axis_units(config.max_unfairness)
    axes.axvspan(to_axis_units(0), limit, color=plots.GREEN, alpha=0.1, linewidth=0)
    axes.axvline(limit, color="black", linestyle="--", linewidth=1, label="The limit")
    for candidate in result.candidates:
        color = METHOD_COLORS[candidate.method]
        marker = METHOD_MARKERS[candidate.method]
        score = candidate.evaluation.score
        x, x_low, x_high = map(to_axis_units, candidate.evaluation.unfairness)
        axes.hlines(score.value, x_low, x_high, color=color, alpha=0.5)
        axes.vlines(x, score.low, score.high, color=color, alpha=0.5)
        axes.scatter(x, score.value, color=color, marker=marker, label=candidate.title, zorder=3)
        if candidate is result.recommended:
            ring_style = {"s": 220, "facecolors": "none", "edgecolors": "black", "zorder": 4}
            axes.scatter(x, score.value, label="This report's model", **ring_style)
    if config.is_ratio:
        axes.set_xlim(1, min(axes.get_xlim()))
        axes.set_xlabel("Ratio between groups (left is fairer)")
    else:
        axes.set_xlim(left=0)
        axes.set_xlabel("Gap in percentage points (left is fairer)")
    axes.yaxis.set_major_formatter(PercentFormatter(xmax=1))
    axes.set_ylabel("Balanced accuracy")
    plots.legend_below(figure, columns=2)
    return figure


def plot_column_effects(result: ReportResult) -> Figure | None:
    """Plot what each column adds to the recommended classifier, in percentage points.

    Parameters
    ----------
    result : ReportResult
        The result of a report.

    Returns
    -------
    Figure or None
        The plot, or None if `result` has no feature effects.
    """
    if result.feature_effects is None:
        return None
    table = result.feature_effects.table.copy()
    table[table.filter(like="_change").columns] *= 100
    figure = plots.plot_feature_effects(table, size=(5.2, 5.2))
    unfairness = "Fall in the ratio" if result.config.is_ratio else "Added gap"
    figure.axes[0].set(
        xlabel=f"{unfairness}, in points (left is fairer)",
        ylabel="Added balanced accuracy, in points",
    )
    figure.suptitle("The model with each column,\nminus the model without it")
    return figure


def to_data_url(figure: Figure) -> str:
    """Close `figure`, and return it as a PNG ``data:`` URL that a page can embed."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=180, metadata={"Software": None})
    plt.close(figure)
    return "data:image/png;base64," + base64.b64encode(buffer.getvalue()).decode()
