"""Measure how well single columns predict a label, such as the target or a sensitive column."""

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from fairfs._utils.sensitive_groups import MIN_GROUP_SIZE

MAX_BINS = 20  # a numeric column with more distinct values is binned
N_FOLDS = 5
ROWS_PER_BIN = 40
SAMPLE_SIZE = 100_000  # this many rows determine a ROC AUC to about two decimals
MIN_SAMPLE_SIZE_PER_LABEL = 1_000  # a rare label is oversampled to about this many rows

MIN_PROXY_AUC = 0.65


def predictive_power(X: pd.DataFrame, labels: pd.Series) -> pd.Series:
    """Measure how well each column alone predicts `labels`.

    Each column is target-encoded out of fold: a row's score is a label's frequency among the rows
    of the other folds that have the same value, or the same bin of a numeric column. The values of
    a numeric column are also evaluated as scores. A table of over 100,000 rows is sampled.

    Parameters
    ----------
    X : DataFrame
        The columns to evaluate. They may contain strings and missing values.
    labels : Series
        The target, or a sensitive column.

    Returns
    -------
    Series
        For each column, the highest one-vs-rest ROC AUC of any label, from 0.5 (uninformative) to
        1. The columns are in descending order.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"constant": [1] * 100, "title": ["Ms", "Mr"] * 50})
    >>> predictive_power(X, pd.Series(["f", "m"] * 50)).to_dict()
    {'title': 1.0, 'constant': 0.5}
    """
    label_codes, _ = pd.factorize(labels, sort=True)
    sampled_rows = _sample_rows(label_codes)
    label_codes = label_codes[sampled_rows]
    label_sizes = np.bincount(label_codes[label_codes >= 0])
    evaluated_codes = np.flatnonzero(label_sizes >= min(MIN_GROUP_SIZE, int(label_sizes.max())))
    if len(evaluated_codes) == 2:
        evaluated_codes = evaluated_codes[-1:]  # both labels have the same ROC AUC
    rows_by_label = [np.flatnonzero(label_codes == code) for code in evaluated_codes]
    folds = np.random.default_rng(0).permutation(len(sampled_rows)) % N_FOLDS
    aucs = {
        name: _compute_best_auc(column.iloc[sampled_rows], rows_by_label, folds)
        for name, column in X.items()
    }
    return pd.Series(aucs, dtype=float).sort_values(ascending=False, kind="stable")


def _sample_rows(label_codes: np.ndarray) -> np.ndarray:
    label_sizes = np.bincount(label_codes + 1)[label_codes + 1]  # a missing label has code -1
    rates = np.maximum(SAMPLE_SIZE / len(label_codes), MIN_SAMPLE_SIZE_PER_LABEL / label_sizes)
    return np.flatnonzero(np.random.default_rng(0).random(len(label_codes)) < rates)


def _compute_best_auc(
    column: pd.Series, rows_by_label: list[np.ndarray], folds: np.ndarray
) -> float:
    """Return the highest ROC AUC of `column` for any label, which is at least 0.5."""
    n_rows = len(column)
    best_auc = 0.5
    if is_numeric_dtype(column) and column.nunique() > MAX_BINS:
        quantiles = column.rank(pct=True)
        ranks = quantiles.fillna(0.5).rank().to_numpy()
        best_auc += max(abs(_compute_auc(ranks[rows], n_rows) - 0.5) for rows in rows_by_label)
        n_bins = np.clip(n_rows // ROWS_PER_BIN, 4, MAX_BINS)
        column = np.ceil(quantiles * n_bins)

    # Rows with the same category and fold have the same score, so scores are computed for the
    # cells of a table with shape (n_categories, N_FOLDS).
    codes, categories = pd.factorize(column, use_na_sentinel=False)
    cells = codes * N_FOLDS + folds
    n_cells = len(categories) * N_FOLDS
    cell_sizes = np.bincount(cells, minlength=n_cells).reshape(-1, N_FOLDS)
    training_sizes = cell_sizes.sum(axis=1, keepdims=True) - cell_sizes
    fold_sizes = np.maximum(cell_sizes.sum(axis=0), 1)
    for rows in rows_by_label:
        counts = np.bincount(cells[rows], minlength=n_cells).reshape(-1, N_FOLDS)
        residuals = counts - cell_sizes * counts.sum(axis=0) / fold_sizes
        scores = (residuals.sum(axis=1, keepdims=True) - residuals) / (training_sizes + 1)
        cell_ranks = _compute_mean_ranks(scores.ravel(), cell_sizes.ravel())
        best_auc = max(best_auc, _compute_auc(cell_ranks[cells[rows]], n_rows))
    return best_auc


def _compute_mean_ranks(scores: np.ndarray, row_counts: np.ndarray) -> np.ndarray:
    """Return each score's mean rank among all rows, if `row_counts` rows have each score."""
    _, inverse = np.unique(scores.round(12), return_inverse=True)
    tie_counts = np.bincount(inverse, weights=row_counts)
    return (tie_counts.cumsum() - (tie_counts - 1) / 2)[inverse]


def _compute_auc(positive_ranks: np.ndarray, n_rows: int) -> float:
    """Return the ROC AUC from the ranks of the positive rows (the Mann-Whitney U statistic)."""
    n_positive = len(positive_ranks)
    n_negative = n_rows - n_positive
    return float(positive_ranks.mean() - (n_positive + 1) / 2) / n_negative if n_negative else 0.5
