"""Plots of the results of `compare_methods` and `explain_features`."""

import textwrap
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fairfs._utils.display_labels import label
from fairfs.plots._point_labels import annotate_points
from fairfs.plots._style import BLUE, METRIC_MARKERS, PALETTE, RED, legend_below, subplots
from fairfs.plots._text_formatting import escape_mathtext, format_feature_names

MAX_LABELED_FEATURES = 12
MIN_LABELED_DISTANCE = 0.05  # from the origin, as a fraction of the range of the effects
TITLE_CHARACTERS_PER_INCH = 10
INTERVAL_NOTE = "Lines are 95% intervals for the sampling error of the test samples."
AXIS_LABELS = {"r2": "R²", "roc_auc": "ROC AUC", "abroca": "ABROCA"}
AXIS_LABELS |= {"auc_difference": "AUC difference", "rmse_difference": "RMSE difference"}
EFFECT_TITLES = {
    "marginal": "The model with each feature, minus the model without it",
    "shapley": "Each feature's Shapley value, over refitted subsets",
}


def plot_comparison(result: pd.DataFrame, title: str = "") -> Figure:
    """Plot each method's score and unfairness, and its paired changes from the first method.

    Parameters
    ----------
    result : DataFrame
        The output of :func:`fairfs.compare_methods`.
    title : str, optional
        A first line for the title, such as the dataset, the target and the sensitive feature.

    Returns
    -------
    Figure
        Three axes: the score against the unfairness, and the change in each. The changes have one
        row per method, so methods at the same point remain distinguishable.
    """
    score_label, unfairness_label = _get_axis_labels(result)
    size = (11.5, max(4.8, 2 + 0.3 * len(result)))
    figure, (trade_off_ax, score_ax, unfairness_ax) = subplots(
        1, 3, size=size, title=_wrap_title([title, INTERVAL_NOTE], size[0]), width_ratios=[5, 3, 3]
    )
    names = [format_feature_names([name]) for name in result.index]
    change_axes = {"score_change": score_ax, "unfairness_change": unfairness_ax}
    for index, color, marker in zip(range(len(result)), cycle(PALETTE), cycle(METRIC_MARKERS)):
        row = result.iloc[[index]]
        style: dict[str, Any] = {"color": color, "marker": marker, "linestyle": "none"}
        _plot_intervals(trade_off_ax, row, "unfairness", "score", color=color, alpha=0.5)
        trade_off_ax.plot(row["unfairness"], row["score"], **style)
        for column, ax in change_axes.items():
            ax.hlines(index, row[f"{column}_low"], row[f"{column}_high"], color=color)
            ax.plot(row[column], [index], **style)
        if "constant" in row and row["constant"].item():
            names[index] += "\n(nearly constant)"
    trade_off_ax.set(title="Held-out results", xlabel=unfairness_label, ylabel=score_label)
    for ax in change_axes.values():
        ax.axvline(0, color="black", linewidth=0.8)
        ax.set(yticks=range(len(result)), yticklabels=[], ylim=(len(result) - 0.5, -0.5))
        ax.locator_params(axis="x", nbins=3)
    score_ax.set_yticklabels(names)
    score_ax.set(title="Change in score", xlabel=f"{score_label},\nminus the first method's")
    unfairness_ax.set(title="Change in unfairness", xlabel="Unfairness,\nminus the first method's")
    return figure


def plot_feature_effects(
    result: pd.DataFrame, title: str = "", *, size: tuple[float, float] = (7.5, 5.8)
) -> Figure:
    """Plot each feature's effect on the score against its effect on the unfairness.

    Parameters
    ----------
    result : DataFrame
        The output of :func:`fairfs.explain_features`.
    title : str, optional
        A first line for the title, such as the dataset, the target and the sensitive feature.
    size : tuple of float, default=(7.5, 5.8)
        The width and height in inches.

    Returns
    -------
    Figure
        One point per feature. Up to 12 features, the farthest from the origin, have intervals, and
        names where these fit without overlapping.
    """
    score_label, unfairness_label = _get_axis_labels(result)
    points = result[["unfairness_change", "score_change"]].to_numpy(float)
    axis_ranges = np.ptp(np.vstack([np.nan_to_num(points), [0, 0]]), axis=0)
    distances = np.linalg.norm(points / np.where(axis_ranges > 0, axis_ranges, 1), axis=1)
    order = np.argsort(-distances, kind="stable")
    order = order[np.isfinite(distances[order])]
    n_labeled = len(order)
    if n_labeled > MAX_LABELED_FEATURES:
        n_labeled = min(MAX_LABELED_FEATURES, int((distances >= MIN_LABELED_DISTANCE).sum()))
    labeled = result.iloc[order[:n_labeled]]

    note = INTERVAL_NOTE
    if "score_change_se" in result and result["score_change_se"].any():
        note = note.replace("samples.", "samples and subsets.")
    if len(labeled) < len(order):
        note += f" They are shown for the {len(labeled)} largest of {len(result)} effects."
    heading = EFFECT_TITLES.get(result.attrs.get("method", ""), "The effect of each feature")
    figure, ax = subplots(size=size, title=_wrap_title([title, heading], size[0]))
    ax.set_title(textwrap.fill(note, int(14 * size[0])), fontsize=8)
    ax.axhline(0, color="black", linewidth=0.8)
    ax.axvline(0, color="black", linewidth=0.8)
    for is_selected, name, color, marker in [
        (True, "Selected", BLUE, "o"),
        (False, "Not selected", RED, "X"),
    ]:
        rows = labeled[labeled["selected"] == is_selected]
        _plot_intervals(ax, rows, "unfairness_change", "score_change", color=color, alpha=0.35)
        if (mask := result["selected"].to_numpy() == is_selected).any():
            ax.scatter(*points[mask].T, s=28, color=color, marker=marker, label=name, zorder=3)
    ax.set(xlabel=f"Added {_lowercase_initial(unfairness_label)}")
    ax.set(ylabel=f"Added {_lowercase_initial(score_label)}")
    ax.margins(0.12)
    ax.locator_params(nbins=7)
    if not result["selected"].all():
        legend_below(figure)
    annotate_points(ax, points[order], [format_feature_names([name]) for name in labeled.index])
    return figure


def _plot_intervals(ax: Axes, rows: pd.DataFrame, x: str, y: str, **style: Any) -> None:
    ax.hlines(rows[y], rows[f"{x}_low"], rows[f"{x}_high"], linewidth=1, **style)
    ax.vlines(rows[x], rows[f"{y}_low"], rows[f"{y}_high"], linewidth=1, **style)


def _get_axis_labels(result: pd.DataFrame) -> tuple[str, str]:
    """Return the labels of the score and the unfairness, from ``result.attrs`` if it has them."""
    scoring = result.attrs.get("scoring")
    score_label = (AXIS_LABELS.get(scoring) or label(scoring)) if scoring else "Score"
    unfairness_label = "Unfairness"
    if metric := result.attrs.get("unfairness_metric"):
        unfairness_label += f": {_lowercase_initial(AXIS_LABELS.get(metric) or label(metric))}"
    if unit := result.attrs.get("unfairness_unit"):
        unfairness_label += f"\n({unit})"
    return escape_mathtext(score_label), escape_mathtext(unfairness_label)


def _lowercase_initial(text: str) -> str:
    """Convert the first letter to lower case, unless it starts an abbreviation."""
    return text[0].lower() + text[1:] if text[1:2].islower() else text


def _wrap_title(lines: list[str], width_inches: float) -> str:
    width = int(TITLE_CHARACTERS_PER_INCH * width_inches)
    return "\n".join(textwrap.fill(line, width) for line in lines if line)
