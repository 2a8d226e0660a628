"""Holdout experiments, which select features on a small sample and evaluate on a large sample."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.metrics import balanced_accuracy_score

from fairfs import plots
from fairfs._utils.bundled_files import get_bundled_directory
from fairfs.analysis import compute_repeat_interval
from fairfs.datasets import Dataset
from fairfs.metrics import unfairness
from fairfs.sweeps import sweep

INFORMATIVE_FEATURE_TYPES = ["signal"] * 5 + ["proxy"] * 5 + ["group"]
THIS_RUN = "This run"
FULL_SCALE_RUN = "Full-scale run"


@dataclass(frozen=True)
class HoldoutSplit:
    """A dataset whose first rows are the training set, and whose other rows are the test set.

    Attributes
    ----------
    X : DataFrame
        The features.
    y : ndarray
        The target.
    sensitive_features : ndarray
        The sensitive group of each sample.
    train_size : int
        The number of training samples.
    """

    X: pd.DataFrame
    y: np.ndarray
    sensitive_features: np.ndarray
    train_size: int

    @property
    def train(self) -> slice:
        """The positions of the training samples."""
        return slice(self.train_size)

    @property
    def test(self) -> slice:
        """The positions of the test samples."""
        return slice(self.train_size, None)

    def run_sweep(self, *, drop_column: str | None = None, **sweep_params: Any) -> pd.DataFrame:
        """Run :func:`fairfs.sweep` with this split as the only outer fold.

        Parameters
        ----------
        drop_column : str, optional
            A column to remove from `X`.
        **sweep_params
            Passed to :func:`fairfs.sweep`.

        Returns
        -------
        DataFrame
            The sweep results.
        """
        indices = np.arange(len(self.X))
        return sweep(
            self.X.drop(columns=drop_column or []),
            self.y,
            sensitive_features=self.sensitive_features,
            outer_cv=[(indices[self.train], indices[self.test])],
            repeats=1,
            n_jobs=1,
            progress=False,
            **sweep_params,
        )

    def evaluate_predictions(self, y_pred: np.ndarray) -> dict[str, float]:
        """Evaluate predicted labels on the test set.

        Parameters
        ----------
        y_pred : ndarray
            The predicted label of each test sample.

        Returns
        -------
        dict
            ``score`` is the balanced accuracy, ``unfairness`` is the statistical parity
            difference, and ``constant`` is True if all predictions are equal.
        """
        y_true = self.y[self.test]
        sensitive_features = self.sensitive_features[self.test]
        return {
            "score": balanced_accuracy_score(y_true, y_pred),
            "unfairness": unfairness(y_true, y_pred, sensitive_features=sensitive_features),
            "constant": np.ptp(y_pred) == 0,
        }


def _standardize_features(X: pd.DataFrame, train_size: int) -> pd.DataFrame:
    X_train = X.iloc[:train_size]
    return (X - X_train.mean()) / X_train.std().replace(0, 1)


def sample_split(data: Dataset, seed: int, *, train_size: int, test_size: int) -> HoldoutSplit:
    """Sample a training set and a test set from a dataset, without replacement.

    Parameters
    ----------
    data : Dataset
        A dataset with numeric features.
    seed : int
        The random seed.
    train_size, test_size : int
        The number of samples in each set.

    Returns
    -------
    HoldoutSplit
        The split. Its features are standardized with the statistics of the training set.

    Examples
    --------
    >>> from fairfs import load_dataset
    >>> split = sample_split(load_dataset("diabetes"), 0, train_size=100, test_size=200)
    >>> len(split.y[split.train]), len(split.y[split.test])
    (100, 200)
    """
    indices = np.random.default_rng(seed).permutation(len(data.X))[: train_size + test_size]
    X = _standardize_features(data.X.iloc[indices], train_size)
    y = np.asarray(data.y)[indices]
    return HoldoutSplit(X, y, np.asarray(data.sensitive)[indices], train_size)


def make_proxy_split(
    seed: int, *, train_size: int, test_size: int, n_features: int
) -> HoldoutSplit:
    """Generate a split with five signals, five noisy proxies, the sensitive feature and noise.

    The target depends on the signals and on the sensitive feature, which is named ``group_10``.
    The name of every other feature starts with ``signal``, ``proxy`` or ``noise``.

    Parameters
    ----------
    seed : int
        The random seed.
    train_size, test_size : int
        The number of samples in each set.
    n_features : int
        The total number of features, which must be at least 11.

    Returns
    -------
    HoldoutSplit
        The split. Its features are shuffled, and standardized with the statistics of the training
        set.
    """
    n_informative = len(INFORMATIVE_FEATURE_TYPES)
    if n_features < n_informative:
        raise ValueError(f"n_features must be at least {n_informative}, but is {n_features}.")
    rng = np.random.default_rng(seed)
    n_samples = train_size + test_size
    group = rng.integers(2, size=n_samples)
    values = rng.normal(size=(n_samples, n_features))
    logits = 0.7 * values[:, :5].sum(axis=1) + 1.5 * (group - 0.5)
    y = (logits + rng.logistic(size=n_samples) > 0).astype(int)
    values[:, 5:10] += 1.5 * group[:, None]
    values[:, 10] = group
    feature_types = INFORMATIVE_FEATURE_TYPES + ["noise"] * (n_features - n_informative)
    feature_names = [f"{feature_type}_{i}" for i, feature_type in enumerate(feature_types)]
    X = pd.DataFrame(values, columns=feature_names).iloc[:, rng.permutation(n_features)]
    return HoldoutSplit(_standardize_features(X, train_size), y, group, train_size)


def summarize_repeats(results: pd.DataFrame, by: list[str], values: list[str]) -> pd.DataFrame:
    """Compute means with 95% t intervals, with each repeat as one observation.

    Parameters
    ----------
    results : DataFrame
        A table whose ``repeat`` column identifies the split. It must have at least two repeats.
    by : list of str
        The columns to group by.
    values : list of str
        The columns to average.

    Returns
    -------
    DataFrame
        Indexed by `by`, with the mean of each column in `values`. Each mean except ``constant``
        is followed by the half-width of its interval, in a column with the suffix " ±".
    """
    if (n_repeats := results["repeat"].nunique()) < 2:
        raise ValueError(
            f"An interval needs at least two repeats, but results has {n_repeats}. "
            "Increase the number of random splits or repeats."
        )
    intervals = [
        compute_repeat_interval(results, by, value).set_axis([value, f"{value} ±"], axis=1)
        for value in values
    ]
    return pd.concat(intervals, axis=1).drop(columns="constant ±", errors="ignore")


def load_full_scale_table(name: str, index: list[str]) -> pd.DataFrame:
    """Load a table that ``fairfs run beyond`` computed, and that is distributed with fairfs.

    Parameters
    ----------
    name : str
        The name under which a notebook passes the table to :func:`fairfs.results.save_table`.
    index : list of str
        The columns that form the index.

    Returns
    -------
    DataFrame
        The content of ``results/beyond/<name>.csv``.
    """
    return pd.read_csv(get_bundled_directory("results") / f"beyond/{name}.csv", index_col=index)


def append_full_scale_table(table: pd.DataFrame, name: str) -> pd.DataFrame:
    """Concatenate a notebook's table with the same table from the full-scale run.

    Parameters
    ----------
    table : DataFrame
        A table with a named index, or a single row with an unnamed index.
    name : str
        As in :func:`load_full_scale_table`.

    Returns
    -------
    DataFrame
        Both tables. The first index level is ``run``, with the values `THIS_RUN` and
        `FULL_SCALE_RUN`. The named index levels of `table` follow.
    """
    index = [level for level in table.index.names if level is not None]
    tables = {THIS_RUN: table, FULL_SCALE_RUN: load_full_scale_table(name, index)}
    runs = pd.concat(tables, names=["run"])
    return runs if index else runs.droplevel(1)


def is_clearly_lower(result: pd.Series, reference: pd.Series, column: str) -> bool:
    """Return whether the 95% interval of `result` lies entirely below that of `reference`.

    Parameters
    ----------
    result, reference : Series
        Rows of the output of :func:`summarize_repeats`.
    column : str
        The column to compare.

    Returns
    -------
    bool
        False if the intervals overlap, or if `result` is higher.
    """
    margin = f"{column} ±"
    return bool(result[column] + result[margin] < reference[column] - reference[margin])


def format_change(values: pd.Series, weight: float, format_spec: str = ".3f") -> str:
    """Describe the change in a value between weight 0 and `weight`.

    Parameters
    ----------
    values : Series
        Indexed by unfairness weight.
    weight : float
        The weight to compare with weight 0.
    format_spec : str, default=".3f"
        The format of both values.

    Returns
    -------
    str
        A phrase to include in a sentence.

    Examples
    --------
    >>> format_change(pd.Series({0: 0.2, 1: 0.05}), 1)
    'from 0.200 to 0.050'
    """
    return f"from {values.loc[0]:{format_spec}} to {values.loc[weight]:{format_spec}}"


def format_runs(runs: pd.DataFrame, labels: Mapping[str, str], decimals: int = 3) -> pd.DataFrame:
    """Format the results of several runs side by side, for display.

    Parameters
    ----------
    runs : DataFrame
        The output of :func:`append_full_scale_table`.
    labels : mapping of str to str
        The header of each column to show.
    decimals : int, default=3
        The number of decimals.

    Returns
    -------
    DataFrame
        Strings, with one group of columns per run. A mean that has an interval is formatted as
        "mean ± half-width".
    """
    format_number = f"{{:z.{decimals}f}}".format
    table = pd.DataFrame(index=runs.index)
    for column, label in labels.items():
        table[label] = runs[column].map(format_number)
        if f"{column} ±" in runs:
            table[label] += " ± " + runs[f"{column} ±"].map(format_number)
    table = pd.concat({run: table.loc[run] for run in runs.index.unique("run")}, axis=1)
    return table.rename(index=_format_index_value).rename_axis(index=plots.label)


def _format_index_value(value: str | float) -> str:
    return plots.label(value) if isinstance(value, str) else f"{value:g}"


def plot_weight_panels(
    summary: pd.DataFrame,
    labels: Mapping[str, str],
    title: str,
    *,
    sharey: str = "col",
    legend: bool = True,
) -> Figure:
    """Plot means and their intervals against the unfairness weight, in a grid of panels.

    The weights are evenly spaced. Each line has a small horizontal offset, so that the intervals
    of different lines do not overlap.

    Parameters
    ----------
    summary : DataFrame
        Means and intervals as from :func:`summarize_repeats`, with three index levels: the row of
        panels, the line, and the unfairness weight.
    labels : mapping of str to str
        The axis label of each column to plot. Each entry becomes one column of panels.
    title : str
        The title.
    sharey : {"col", "row"}, default="col"
        Which panels have the same vertical axis.
    legend : bool, default=True
        Whether to add the legend. Pass False to add more artists first.

    Returns
    -------
    Figure
        The figure, whose ``axes`` are in row-major order.
    """
    rows, lines, weights = (summary.index.unique(level) for level in range(3))
    weights = weights.sort_values()
    size = (max(8.6, 2.8 * len(labels)), 1.2 + 2.4 * len(rows))
    figure, axes = plots.subplots(
        len(rows), len(labels), size=size, title=title, sharey=sharey, squeeze=False
    )
    offsets = 0.07 * (np.arange(len(lines)) - (len(lines) - 1) / 2)
    for row, row_axes in zip(rows, axes, strict=True):
        row_axes[0].set_title(plots.label(row), loc="left", fontsize=11, fontweight="bold")
        for ax, (column, label) in zip(row_axes, labels.items(), strict=True):
            for line, offset, marker in zip(lines, offsets, cycle("osD^")):
                points = summary.loc[row].loc[line]
                ax.errorbar(
                    weights.get_indexer(points.index) + offset,
                    points[column],
                    points[f"{column} ±"],
                    label=plots.label(line),
                    marker=marker,
                    markersize=5,
                    elinewidth=0.8,
                )
            ax.set_xticks(range(len(weights)), [f"{weight:g}" for weight in weights])
            ax.locator_params(axis="y", nbins=6, steps=[1, 2, 5, 10])
            ax.set_ylabel(label)
    for ax in axes[-1]:
        ax.set_xlabel("Unfairness weight")
    if legend:
        plots.legend_below(figure, columns=4)
    return figure
