"""Plots of the sweep results of one dataset, with one column of axes per model."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fairfs._utils.display_labels import REGRESSION_LABELS, label
from fairfs._utils.types import TaskType
from fairfs.analysis import compute_correlation, is_pooled, is_regression, mean_interval
from fairfs.plots._style import GREY, METRIC_STYLES, PALETTE, legend_below, subplots
from fairfs.plots._text_formatting import escape_mathtext, format_feature_names, format_title
from fairfs.results import Provenance

MAX_HEATMAP_FEATURES = 60
MAX_LINEAR_STEPS = 12  # a linear axis has space for this many steps between tick labels


def plot_weights(
    repeats: pd.DataFrame,
    values: Sequence[str],
    title: str,
    *,
    n_classes: int = 2,
    task: TaskType = "classification",
) -> Figure:
    """Plot means against the unfairness weight, with one line per unfairness metric.

    The error bars are 95% intervals over the repeats. Each repeat assigns the same samples to new
    folds, so the bars omit the sampling error. With two repeats the error bars are ranges instead,
    because the 95% interval is then 13 times as wide as the range and obscures the means.

    Parameters
    ----------
    repeats : DataFrame
        The output of :func:`fairfs.analysis.per_repeat` for one dataset.
    values : sequence of str
        The columns to plot. Each column gets one row of axes.
    title : str
        The title. A description of the error bars is appended.
    n_classes : int, default=2
        The number of classes, which determines the score of a constant classifier.
    task : {"classification", "regression"}, default="classification"
        The task, which determines the axis labels and the score of a constant model.

    Returns
    -------
    Figure
        A grid with one column of axes per model.
    """
    models = repeats["model"].unique()
    keys = ["model", "unfairness_metric", "unfairness_weight"]
    experiments = repeats.groupby(keys)
    n_repeats = experiments.size().max()
    if n_repeats > 1:
        error_bars = "ranges" if n_repeats == 2 else "95% intervals"
        title += f"\nMeans and {error_bars} over random splits of the same samples"
    size = (10, 1.4 + 2.5 * len(values))
    figure, axes = subplots(
        len(values), len(models), size=size, title=title, sharex=True, sharey="row", squeeze=False
    )
    if task == "regression":
        axis_labels = REGRESSION_LABELS
        baseline_score = 0.0
        baseline_label = "R² of a constant regressor"
    else:
        axis_labels = {}
        baseline_score = 1 / n_classes
        baseline_label = "Score of a constant classifier"
    for row_axes, value in zip(axes, values, strict=True):
        means = mean_interval(repeats, keys, value)
        if n_repeats <= 2:
            means["margin"] = (experiments[value].max() - experiments[value].min()) / 2
        means = means.reset_index()
        for ax, model in zip(row_axes, models, strict=True):
            _plot_metric_lines(ax, means[means["model"] == model])
            if value == "score":
                ax.axhline(baseline_score, color=GREY, linestyle=":", label=baseline_label)
        row_axes[0].set_ylabel(axis_labels.get(value) or label(value))
        if value != "score":
            # Fractions and their disparities lie in [0, 1], even if an interval extends further.
            is_unbounded = task == "regression" and value == "unfairness"
            _, y_max = row_axes[0].get_ylim()
            if value in ("constant", "nearly_constant"):
                y_max = 1.03  # an automatic limit would magnify a negligible fraction
            row_axes[0].set_ylim(-0.02 * min(y_max, 1), y_max if is_unbounded else min(y_max, 1.03))
    for top_ax, bottom_ax, model in zip(axes[0], axes[-1], models, strict=True):
        top_ax.set_title(_format_label(model), fontsize=11)
        _set_weight_axis(bottom_ax, repeats["unfairness_weight"].unique())
    legend_below(figure)
    return figure


def plot_overview(repeats: pd.DataFrame, provenance: Provenance) -> Figure:
    """Plot the unfairness, the score and the rate of constant models against the weight.

    Parameters
    ----------
    repeats : DataFrame
        The output of :func:`fairfs.analysis.per_repeat` for one dataset.
    provenance : dict
        The provenance record of the dataset.

    Returns
    -------
    Figure
        The figure of :func:`plot_weights`, with three rows of axes.
    """
    constant_column = "nearly_constant" if is_pooled(provenance) else "constant"
    return plot_weights(
        repeats.rename(columns={"constant": constant_column}),
        ["unfairness", "score", constant_column],
        format_title(provenance),
        n_classes=provenance["data"].get("classes", 2),
        task="regression" if is_regression(provenance) else "classification",
    )


def plot_selection(rates: pd.DataFrame, proxies: pd.Series, title: str) -> Figure:
    """Plot heatmaps of the selection rate of each feature at each weight.

    Parameters
    ----------
    rates : DataFrame
        The output of :func:`fairfs.analysis.selection_rates`, indexed by model and weight.
    proxies : Series
        The output of :func:`fairfs.analysis.proxies`. Its first 60 features are shown, in order.
    title : str
        The title.

    Returns
    -------
    Figure
        One heatmap per model. Missing rates are grey.
    """
    models = rates.index.unique("model")
    top_proxies = proxies.head(MAX_HEATMAP_FEATURES)
    if len(top_proxies) < len(proxies):
        title += f"\nThe first {len(top_proxies)} of {len(proxies)} features"
    size = (10, max(4.5, 1.5 + 0.21 * len(top_proxies)))
    figure, (axes,) = subplots(1, len(models), size=size, title=title, sharey=True, squeeze=False)
    feature_labels = [
        f"{format_feature_names([name])} ({association:z.2f})"
        for name, association in top_proxies.items()
    ]
    for ax, model in zip(axes, models, strict=True):
        model_rates = rates.xs(model)[top_proxies.index].sort_index()
        ax.pcolormesh(
            model_rates.T, vmin=0, vmax=1, cmap="Blues", edgecolors="white", linewidth=0.5
        )
        ax.set_xticks(np.arange(len(model_rates)) + 0.5, model_rates.index.map("{:g}".format))
        ax.set_title(_format_label(model), fontsize=11)
        ax.set(xlabel="Unfairness weight", facecolor="#bbbbbb")
        ax.spines[:].set_visible(False)
        ax.grid(visible=False)
    axes[0].set_yticks(np.arange(len(feature_labels)) + 0.5, feature_labels)
    axes[0].invert_yaxis()
    axes[0].set_ylabel(f"Feature\n({proxies.name})")
    colorbar_label = "Fraction of folds that select the feature"
    if rates.isna().any(axis=None):
        colorbar_label += "\n(grey: too few folds)"
    figure.colorbar(axes[0].collections[0], ax=axes, label=colorbar_label, shrink=0.8)
    return figure


def plot_repeats(repeats: pd.DataFrame, metric_of_model: Mapping[str, str], title: str) -> Figure:
    """Plot the score against the unfairness, with one point per repeat and weight.

    Parameters
    ----------
    repeats : DataFrame
        The output of :func:`fairfs.analysis.per_repeat` for one dataset.
    metric_of_model : mapping of str to str
        The models to plot, and the unfairness metric to show for each model.
    title : str
        The title.

    Returns
    -------
    Figure
        One scatter plot per model, with the Pearson correlation in its title.
    """
    title = f"{title}\nEach point is one repeat at one weight, and r is the correlation"
    figure, (axes,) = subplots(
        1, len(metric_of_model), size=(10, 4.3), title=title, sharey=True, squeeze=False
    )
    for ax, (model, metric) in zip(axes, metric_of_model.items(), strict=True):
        series = repeats.groupby(["model", "unfairness_metric"]).get_group((model, metric))
        by_weight = series.groupby("unfairness_weight")
        colors = sns.color_palette("viridis", len(by_weight))
        for (weight, points), color in zip(by_weight, colors, strict=True):
            weight_label = f"Weight {weight:g}"
            ax.scatter("unfairness", "score", data=points, s=11, color=color, label=weight_label)
        correlation = compute_correlation(series)["r"]
        ax.set_title(f"{_format_label(model)}, r = {correlation:.2f}", fontsize=11)
        ax.set_xlabel(f"Unfairness: {_format_label(metric).lower()}")
    axes[0].set_ylabel(label("score"))
    legend_below(figure, columns=5)
    return figure


def plot_subsets(results: pd.DataFrame, title: str) -> Figure:
    """Plot stacked bars of the fraction of folds that selected each subset, at each weight.

    Parameters
    ----------
    results : DataFrame
        The sweep results of one dataset, with a ``subset`` column that names the selected subset.
    title : str
        The title.

    Returns
    -------
    Figure
        One bar chart per model.
    """
    models = results["model"].unique()
    keys = [results["model"], results["unfairness_weight"]]
    fractions = pd.crosstab(keys, results["subset"], normalize="index")
    title = f"{title}\nThe selected feature subsets, over all unfairness metrics"
    figure, (axes,) = subplots(
        1, len(models), size=(10, 4), title=title, sharey=True, squeeze=False
    )
    for ax, model in zip(axes, models, strict=True):
        model_fractions = fractions.loc[model].rename("{:g}".format)
        model_fractions.plot.bar(
            ax=ax, stacked=True, color=PALETTE, width=0.8, rot=0, legend=False, edgecolor="white"
        )
        ax.set(title=_format_label(model), xlabel="Unfairness weight", ylabel="Fraction of folds")
    legend_below(figure, columns=4)
    return figure


def _format_label(name: str) -> str:
    return escape_mathtext(label(name))


def _set_weight_axis(ax: Axes, weights: np.ndarray) -> None:
    """Put a tick at each weight. The scale is logarithmic if linear tick labels would overlap."""
    steps = np.diff(np.sort(weights))
    if len(steps) and np.ptp(weights) > MAX_LINEAR_STEPS * steps.min():
        ax.set_xscale("symlog", linthresh=weights[weights > 0].min(), linscale=0.4)
        ax.xaxis.set_major_formatter("{x:g}")
        ax.minorticks_off()
        ax.autoscale(axis="x")
    ax.set(xlabel="Unfairness weight", xticks=weights)


def _plot_metric_lines(ax: Axes, means: pd.DataFrame) -> None:
    for metric, line in means.groupby("unfairness_metric", sort=False):
        line = line.sort_values("unfairness_weight")
        ax.errorbar(
            line["unfairness_weight"].to_numpy(),
            line["mean"].to_numpy(),
            yerr=line["margin"].to_numpy(),
            label=_format_label(metric),
            markersize=4.5,
            linewidth=1.2,
            capsize=2 if line["margin"].any() else 0,
            **METRIC_STYLES.get(metric, {"marker": "."}),
        )
