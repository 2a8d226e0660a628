"""Plot sweep results, comparisons and fitted estimators.

Each ``plot_`` function takes a tidy DataFrame and returns a Matplotlib figure. A notebook shows the
figure if the figure is the last value of a cell or is passed to ``display``.
"""

from fairfs._utils.display_labels import join_names, label
from fairfs.plots._comparison_plots import plot_comparison, plot_feature_effects
from fairfs.plots._estimator_plots import plot_frontier, plot_path, plot_shares
from fairfs.plots._style import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PALETTE,
    PURPLE,
    RED,
    SKY,
    legend_below,
    subplots,
)
from fairfs.plots._sweep_plots import (
    plot_overview,
    plot_repeats,
    plot_selection,
    plot_subsets,
    plot_weights,
)
from fairfs.plots._text_formatting import (
    caption,
    format_leakage_warnings,
    format_title,
    label_table,
    markdown_text,
)

__all__ = [
    "BLUE",
    "GREEN",
    "GREY",
    "ORANGE",
    "PALETTE",
    "PURPLE",
    "RED",
    "SKY",
    "caption",
    "format_leakage_warnings",
    "format_title",
    "join_names",
    "label",
    "label_table",
    "legend_below",
    "markdown_text",
    "plot_comparison",
    "plot_feature_effects",
    "plot_frontier",
    "plot_overview",
    "plot_path",
    "plot_repeats",
    "plot_selection",
    "plot_shares",
    "plot_subsets",
    "plot_weights",
    "subplots",
]
