"""Plots of the attributes of a fitted selector or shrinkage classifier."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fairfs.plots._style import BLUE, GREY, PALETTE, RED, legend_below, subplots
from fairfs.plots._text_formatting import escape_mathtext, format_feature_names

ROW_HEIGHT = 0.26  # inches per label on the y-axis
MAX_HEIGHT = 200 * ROW_HEIGHT


def plot_path(path: pd.DataFrame) -> Figure:
    """Plot the score, the unfairness and the objective after each step of a search.

    Parameters
    ----------
    path : DataFrame
        The ``path_`` attribute of a fitted :class:`~fairfs.FairFeatureSelector`.

    Returns
    -------
    Figure
        Three axes, with the steps on the y-axis. A cross marks a constant classifier.

    Examples
    --------
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from fairfs import FairFeatureSelector, load_dataset
    >>> data = load_dataset("simulated")
    >>> selector = FairFeatureSelector(GaussianNB())
    >>> selector = selector.fit(data.X, data.y, sensitive_features=data.sensitive)
    >>> figure = plot_path(selector.path_)
    >>> [ax.get_xlabel() for ax in figure.axes]
    ['Score', 'Unfairness', 'Objective']
    """
    size = (10, 1.5 + min(ROW_HEIGHT * len(path), MAX_HEIGHT))
    title = "The steps of the search, measured on its cross-validation folds"
    figure, axes = subplots(1, 3, size=size, title=title, sharey=True)
    step_indices = np.arange(len(path))
    is_constant = path["constant"].to_numpy(bool)
    for ax, column, color in zip(axes, ("score", "unfairness", "objective"), PALETTE, strict=False):
        ax.plot(path[column], step_indices, color=color, marker="o", markersize=4)
        ax.set_xlabel(column.capitalize())
        ax.locator_params(axis="x", nbins=3)  # more tick labels overlap if the range is narrow
        _mark_constant_classifiers(ax, path[column][is_constant], step_indices[is_constant])
    step_labels = [_format_step(step.added, step.removed) for step in path.itertuples()]
    axes[0].set_yticks(step_indices, step_labels)
    axes[0].set(ylabel="Step", ylim=(len(path) - 0.5, -0.5))
    if is_constant.any():
        legend_below(figure)
    return figure


def plot_frontier(frontier: pd.DataFrame, limit: float | None = None) -> Figure:
    """Plot the Pareto front of score and unfairness.

    Parameters
    ----------
    frontier : DataFrame
        The ``frontier_`` attribute of a fitted :class:`~fairfs.FairFeatureSelector`.
    limit : float, optional
        An unfairness limit, which is drawn as a vertical line.

    Returns
    -------
    Figure
        One point per subset, annotated with its number of features.
    """
    figure, ax = subplots(
        size=(7.5, 4.5), title="Pareto front: no other subset is both more accurate and fairer"
    )
    frontier = frontier.sort_values("unfairness")
    x = frontier["unfairness"]
    y = frontier["score"]
    is_constant = frontier["constant"].to_numpy(bool)
    line_label = "Subset, with its number of features"
    ax.plot(x, y, color=BLUE, marker="o", drawstyle="steps-post", label=line_label)
    for subset in frontier.itertuples():
        ax.annotate(
            str(len(subset.features)),
            (subset.unfairness, subset.score),
            xytext=(-4, 5),
            textcoords="offset points",
            ha="right",
            size=8,
        )
    _mark_constant_classifiers(ax, x[is_constant], y[is_constant])
    if limit is not None:
        ax.axvline(limit, color=RED, linestyle="--", label=f"Limit, {limit:g}")
    ax.set(xlabel="Unfairness on the search's cross-validation folds", ylabel="Score")
    ax.margins(0.07)
    legend_below(figure)
    return figure


def plot_shares(shares: pd.Series | pd.DataFrame, title: str = "") -> Figure:
    """Plot the fraction of each feature's baseline effect that remains after shrinkage.

    Parameters
    ----------
    shares : Series or DataFrame
        The ``shares_`` attribute of a fitted :class:`~fairfs.FairShrinkageClassifier`, or a
        DataFrame with one such column per model.
    title : str, optional
        A title that replaces the default title.

    Returns
    -------
    Figure
        One bar chart per model. The bar of a feature whose sign is reversed is hatched.
    """
    by_model = shares.to_frame("") if isinstance(shares, pd.Series) else shares
    n_features, n_models = by_model.shape
    size = (4 + 3 * n_models, 1.8 + min(ROW_HEIGHT * n_features, MAX_HEIGHT))
    title = title or "Each feature's effect, relative to the baseline model"
    figure, (axes,) = subplots(1, n_models, size=size, title=title, sharey=True, squeeze=False)
    y = np.arange(n_features)
    for ax, (model_name, fractions) in zip(axes, by_model.items(), strict=True):
        is_reversed = (fractions < 0).to_numpy()
        ax.barh(y[~is_reversed], fractions[~is_reversed], color=BLUE, label="Same sign")
        if is_reversed.any():
            ax.barh(
                y[is_reversed], fractions[is_reversed], color=RED, hatch="//", label="Reversed sign"
            )
        ax.axvline(0, color="black", linewidth=0.8)
        ax.axvline(1, color=GREY, linestyle=":", label="Baseline model")
        ax.set(title=escape_mathtext(model_name), xlabel="Fraction of the baseline effect")
    axes[0].set_yticks(y, [format_feature_names([name]) for name in by_model.index])
    axes[0].set_ylim(n_features - 0.5, -0.5)
    legend_below(figure)
    return figure


def _mark_constant_classifiers(ax: Axes, x: pd.Series, y: pd.Series | np.ndarray) -> None:
    if len(x):
        ax.plot(x, y, "x", color="black", markersize=9, label="Constant classifier")


def _format_step(added: Sequence[object], removed: Sequence[object]) -> str:
    changes = {"+": added, "−": removed}
    return "  ".join(
        f"{sign} {format_feature_names(features)}" for sign, features in changes.items() if features
    )
