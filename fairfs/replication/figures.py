"""Plots that compare the replicated results with the published results and the paper's text."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fairfs import plots
from fairfs._utils.display_labels import BUILT_IN_TASK_LABELS
from fairfs.analysis import SERIES, compute_repeat_interval
from fairfs.replication.claim_statistics import VALUE_COLUMNS, ClaimStatistics
from fairfs.replication.paper_constants import (
    MATH_UNFAIRNESS,
    MEAN_OTHER_CORRELATION,
    MEAN_SIGNIFICANT_CORRELATION,
    MODEL_LABELS,
    MODELS,
    NAIVE_BAYES,
    PARITY,
    WEIGHTS,
)

MODEL_COLORS = dict(zip(MODELS, plots.PALETTE, strict=False))
MODEL_MARKERS = dict(zip(MODELS, "os^", strict=True))
SOURCE_LINESTYLES = {"ours": "-", "authors": "--"}
SOURCE_MARKERS = {"ours": "o", "authors": "s"}
SOURCE_COLORS = {"ours": plots.BLUE, "authors": plots.RED}
REPORTED_STYLE: dict[str, Any] = {
    "marker": "*",
    "markersize": 10,
    "color": "black",
    "linestyle": "",
}


def _set_caption(ax: Axes, dataset: str, caption: str) -> None:
    target, sensitive = BUILT_IN_TASK_LABELS[dataset]
    lines = [*caption.split(", ", 1), f"Target: {target}", f"Sensitive feature: {sensitive}"]
    ax.set_title("\n".join(lines), fontsize=9)


def _set_weight_axis(ax: Axes) -> None:
    ax.set(xlabel="Unfairness weight", xticks=WEIGHTS)


def _plot_source_means(
    ax: Axes,
    means_by_source: Mapping[str, pd.DataFrame],
    dataset: str,
    column: str,
    models: Iterable[str] = MODELS,
    metric: str | slice = slice(None),
) -> None:
    """Plot the mean of `column` against the weight, with one line per model and source."""
    for model in models:
        for source, means in means_by_source.items():
            values = means.loc[(dataset, model, metric, slice(None)), column]
            ax.plot(
                values.groupby("unfairness_weight").mean(),
                linestyle=SOURCE_LINESTYLES[source],
                marker=MODEL_MARKERS[model],
                fillstyle="full" if source == "ours" else "none",
                color=MODEL_COLORS[model],
                label=f"{plots.label(model)}, {source}",
            )
    _set_weight_axis(ax)


def _plot_model_means(ax: Axes, results: pd.DataFrame, column: str, *, with_labels: bool) -> None:
    """Plot the mean of `column` against the weight, with one line per model."""
    means = results.groupby(["model", "unfairness_weight"])[column].mean()
    for model in MODELS:
        label = plots.label(model) if with_labels else None
        ax.plot(means[model], marker=MODEL_MARKERS[model], color=MODEL_COLORS[model], label=label)
    _set_weight_axis(ax)


def plot_paired_means(paired_means: pd.DataFrame, captions: Mapping[str, str]) -> Figure:
    """Plot the replicated mean of each experiment against the published mean.

    Parameters
    ----------
    paired_means : DataFrame
        One row per experiment, with the columns ``dataset``, ``model``, ``score``, ``unfairness``,
        ``score_authors`` and ``unfairness_authors``.
    captions : mapping of str to str
        The datasets to plot, and their captions.

    Returns
    -------
    Figure
        Two scatter plots per dataset.
    """
    title = (
        f"The means of our {len(paired_means)} experiments against the authors' published means, "
        "on the same repeats\nA point on the diagonal line has equal means"
    )
    figure, axes = plots.subplots(2, len(captions), size=(11, 7.2), title=title, squeeze=False)
    for row_axes, column in zip(axes, ["unfairness", "score"], strict=True):
        for ax, dataset in zip(row_axes, captions, strict=True):
            by_model = paired_means[paired_means["dataset"] == dataset].groupby("model", sort=False)
            for (model, points), marker in zip(by_model, "os^", strict=True):
                x = points[f"{column}_authors"]
                y = points[column]
                ax.plot(x, y, marker, markersize=5, fillstyle="none", label=plots.label(model))
            ax.axline((x.iloc[0], x.iloc[0]), slope=1, color=plots.GREY, linewidth=0.7)
            ax.set_xlabel(f"{plots.label(column)}, authors")
            if column == "unfairness":
                _set_caption(ax, dataset, captions[dataset])
        row_axes[0].set_ylabel(f"{plots.label(column)}, ours")
    plots.legend_below(figure)
    return figure


def plot_unfairness_increases(
    tests: pd.DataFrame, means_by_source: Mapping[str, pd.DataFrame], captions: Mapping[str, str]
) -> Figure:
    """Plot the change in unfairness of each step that increases the unfairness significantly.

    Parameters
    ----------
    tests : DataFrame
        The output of :func:`fairfs.analysis.step_tests` for the replicated unfairness.
    means_by_source : mapping of str to DataFrame
        The means of each experiment, under the key "ours" and optionally the key "authors".
    captions : mapping of str to str
        The caption of each dataset.

    Returns
    -------
    Figure
        A dot plot with one row per step.
    """
    increases = tests.query("result == 'increase'").reset_index(drop=True)
    title = f"The {len(increases)} of {len(tests)} steps that increase the unfairness significantly"
    figure, ax = plots.subplots(size=(11, 1.7 + 0.45 * len(increases)), title=title)
    from_index = pd.MultiIndex.from_frame(increases[[*SERIES, "from_weight"]])
    to_index = pd.MultiIndex.from_frame(increases[[*SERIES, "to_weight"]])
    for source, means in means_by_source.items():
        before = means["unfairness"].reindex(from_index).to_numpy()
        after = means["unfairness"].reindex(to_index).to_numpy()
        ax.plot(
            after - before,
            increases.index,
            SOURCE_MARKERS[source],
            color=SOURCE_COLORS[source],
            fillstyle="none",
            label=source.capitalize(),
        )
    step_labels = [
        f"{captions[step.dataset]}: {MODEL_LABELS[step.model]}, "
        f"{plots.label(step.unfairness_metric).lower()}\nweight "
        f"{step.from_weight:g} → {step.to_weight:g}, "
        f"effect size {step.effect:+.2f}, p = {step.p:.1g}, Holm-corrected p = {step.p_holm:.1g}"
        for step in increases.itertuples()
    ]
    ax.set_yticks(increases.index, step_labels, fontsize=9)
    ax.axvline(0, color="black", linewidth=0.7)
    ax.set(xlabel="Change in mean unfairness", ylim=(max(len(increases), 1) - 0.5, -0.5))
    plots.legend_below(figure)
    return figure


def plot_simulated_selection(
    results: pd.DataFrame, means_by_source: Mapping[str, pd.DataFrame], title: str
) -> Figure:
    """Plot the selection rates of the Simulated features, which claims 9 and 11 refer to.

    Parameters
    ----------
    results : DataFrame
        The replicated sweep results.
    means_by_source : mapping of str to DataFrame
        The means of each experiment, under the key "ours" and optionally the key "authors".
    title : str
        The title.

    Returns
    -------
    Figure
        The rates of the sensitive feature, the sensitive feature alone, and the unfair feature.
    """
    figure, (left, middle, right) = plots.subplots(1, 3, size=(11, 4.2), title=title, sharey=True)
    _plot_source_means(left, means_by_source, "simulated", "sensitive_chosen")
    left.set_title("The sensitive feature,\nover all metrics (claim 9)")
    left.set(ylabel="Fraction of folds that select it", ylim=(-0.03, 1.03))
    simulated = results[results["dataset"] == "simulated"]
    simulated["only_sensitive"] = [subset == ("group",) for subset in simulated["features"]]
    _plot_model_means(middle, simulated, "only_sensitive", with_labels=False)
    middle.set_title("The sensitive feature alone,\nover all metrics")
    _plot_source_means(right, means_by_source, "simulated", "unfair_chosen", [NAIVE_BAYES], PARITY)
    right.set_title("The unfair feature, with\nstatistical parity (claim 11)")
    plots.legend_below(figure)
    return figure


def plot_constant_classifiers(results: pd.DataFrame, captions: Mapping[str, str]) -> Figure:
    """Plot the unfairness with and without constant classifiers, and their frequency.

    Parameters
    ----------
    results : DataFrame
        The replicated sweep results.
    captions : mapping of str to str
        The datasets to plot, and their captions.

    Returns
    -------
    Figure
        Two axes per dataset.
    """
    title = "The effect of constant classifiers on the mean unfairness, over all metrics"
    figure, axes = plots.subplots(
        2, len(captions), size=(11, 6.5), title=title, sharex=True, sharey="row", squeeze=False
    )
    for (top, bottom), (dataset, caption) in zip(axes.T, captions.items(), strict=True):
        all_folds = results[results["dataset"] == dataset]
        for label, folds, linestyle in [
            ("All folds", all_folds, "-"),
            ("Without constant classifiers", all_folds[~all_folds["constant"]], ":"),
        ]:
            line = compute_repeat_interval(folds, ["unfairness_weight"], "unfairness").sort_index()
            top.errorbar(
                line.index,
                line["mean"],
                line["margin"],
                label=f"{label}, 95% interval over fold assignments",
                color="black",
                linestyle=linestyle,
                marker="o",
                markersize=3,
            )
        _set_caption(top, dataset, caption)
        _plot_model_means(bottom, all_folds, "constant", with_labels=True)
    axes[0, 0].set(ylabel="Mean unfairness", ylim=0)
    axes[1, 0].set_ylabel(plots.label("constant"))
    plots.legend_below(figure)
    return figure


def plot_trade_off_claims(
    statistics: ClaimStatistics,
    means_by_source: Mapping[str, pd.DataFrame],
    captions: Mapping[str, str],
    *,
    is_full_scale: bool,
) -> Figure:
    """Plot the statistics that claims 1, 6 and 8 refer to.

    Parameters
    ----------
    statistics : ClaimStatistics
        The statistics of the replicated results.
    means_by_source : mapping of str to DataFrame
        The means of each experiment, under the key "ours" and optionally the key "authors".
    captions : mapping of str to str
        The caption of each dataset.
    is_full_scale : bool
        Whether every dataset has the sample size and the number of repeats of the paper.

    Returns
    -------
    Figure
        One axes per claim. A star marks a value that the paper reports.
    """
    title = "The paper's claims 1 (left), 6 (middle) and 8 (right), compared with the results"
    figure, (left, middle, right) = plots.subplots(1, 3, size=(11, 5.4), title=title)
    if "student_math" in statistics.datasets:
        _plot_source_means(left, means_by_source, "student_math", "unfairness")
        reported = np.transpose(list(MATH_UNFAIRNESS.values())).ravel()
        left.plot(
            np.repeat([0, 4], len(MODELS)),
            reported,
            label="Reported in the paper",
            **REPORTED_STYLE,
        )
        left.set_ylabel("Mean unfairness over the six metrics")
        _set_caption(left, "student_math", captions["student_math"])

    correlations = statistics.correlations["r"].dropna()
    middle.hist(correlations, np.linspace(-1, 1, 21), color=plots.SKY, edgecolor="white")
    reported_means = [MEAN_SIGNIFICANT_CORRELATION, MEAN_OTHER_CORRELATION]
    middle.plot(reported_means, [0.5, 0.5], **REPORTED_STYLE)
    middle.set(xlabel="Correlation of accuracy and unfairness", ylabel="Number of series")
    middle.locator_params(axis="y", integer=True)

    means = statistics.means
    change = means.xs(4, level="unfairness_weight") - means.xs(0, level="unfairness_weight")
    is_fairer = statistics.endpoints["unfairness"] == "decrease"
    x = change["unfairness"]
    y = change["score"]
    right.scatter(x[is_fairer], y[is_fairer], s=14, color="#aaaaaa", label="Significantly fairer")
    right.scatter(x[~is_fairer], y[~is_fairer], marker="x", color=plots.RED, label="No fairer")
    right.axhline(0, color="black", linestyle="--", label="No change in accuracy")
    y_min = min(y.min(), 0)
    y_max = max(y.max(), 0)
    y_margin = max(0.1 * (y_max - y_min), 0.01)  # keeps the horizontal line inside the axes
    right.set_ylim(y_min - y_margin, y_max + y_margin)
    right.set_xlabel("Change in unfairness, weight 0 → 4")
    right.set_ylabel("Change in balanced accuracy, weight 0 → 4")

    scale_suffix = "" if is_full_scale else ", at small scale"
    for ax in (middle, right):
        ax.set_title(
            f"{len(statistics.endpoints)} series of all datasets{scale_suffix}", fontsize=9
        )
    plots.legend_below(figure, columns=4)
    return figure


def plot_seed_means(
    extra_seed_means: list[pd.DataFrame],
    replicated_means: pd.DataFrame,
    published_means: pd.DataFrame | None,
    n_repeats: int,
) -> Figure:
    """Plot the means at each weight, with one line per seed of the Simulated dataset.

    Parameters
    ----------
    extra_seed_means : list of DataFrame
        The means of each additional seed, indexed by weight.
    replicated_means : DataFrame
        The means of the main replication, indexed by weight.
    published_means : DataFrame or None
        The means of the published results, indexed by weight, if they are available.
    n_repeats : int
        The number of repeats in each mean.

    Returns
    -------
    Figure
        One axes each for the score, the unfairness and the two selection rates.
    """
    title = (
        f"Simulated data from different random seeds, {n_repeats} repeats each\n"
        "Means over classifiers and metrics. Target: simulated outcome. Sensitive feature: group"
    )
    figure, axes = plots.subplots(1, 4, size=(11, 3.9), title=title)
    extra_label = f"{len(extra_seed_means)} other seeds"
    for ax, column in zip(axes, VALUE_COLUMNS, strict=True):
        for means in extra_seed_means:
            ax.plot(means[column], color="#bbbbbb", linewidth=0.8, label=extra_label)
        ax.plot(replicated_means[column], "o-", color=plots.BLUE, label="Our main seed")
        if published_means is not None:
            ax.plot(published_means[column], "s--", color=plots.RED, label="The authors' dataset")
        ax.set_ylabel(plots.label(column))
        _set_weight_axis(ax)
    plots.legend_below(figure)
    return figure
