"""Validate a report's parameters against the table, and choose the groups to compare."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fairfs._utils.categories import normalize_text
from fairfs._utils.diagnostics import InputError, Parameter
from fairfs._utils.name_matching import match_name, wrap_in_list
from fairfs._utils.numeric_columns import check_numeric_range
from fairfs._utils.sensitive_groups import NOT_COMPARED, find_large_groups
from fairfs._utils.types import Estimator
from fairfs.datasets import Dataset
from fairfs.metrics import Metric, find_metric, unfairness
from fairfs.metrics.definitions import BUILT_IN_METRICS, compute_ratio_disparity
from fairfs.report.classifiers import resolve_classifier
from fairfs.report.methods import FAIRFS_METHODS, SHRINKAGE_METHODS


@dataclass(frozen=True, eq=False, kw_only=True)
class ReportConfig:
    """The validated parameters of a report. `ask` creates it.

    Attributes
    ----------
    data : Dataset
        The table.
    features : list of str
        The columns that a model may use.
    metric : Metric
        The unfairness metric.
    max_unfairness : float
        The limit on the unfairness of each sensitive column.
    selection_rate : float or None
        The fraction of rows that must be predicted positive.
    model_name : str
        The display name of `classifier`.
    classifier : estimator
        The unfitted classifier.
    method : str or None
        The method to recommend regardless of its evaluation.
    group_sizes : dict of str to Series
        For each sensitive column, the number of entities in each group, in descending order.
    compared_groups : dict of str to list of str
        For each sensitive column, the groups between which unfairness is measured.
    explicitly_compared_columns : list of str
        The sensitive columns whose compared groups come from the ``compare`` parameter.
    n_folds : int
        The number of outer cross-validation folds.
    seed : int
        The seed of the folds, the subsamples and the bootstrap.
    """

    data: Dataset
    features: list[str]
    metric: Metric
    max_unfairness: float
    selection_rate: float | None
    model_name: str
    classifier: Estimator
    method: str | None
    group_sizes: dict[str, pd.Series]
    compared_groups: dict[str, list[str]]
    explicitly_compared_columns: list[str]
    n_folds: int
    seed: int

    @property
    def classes(self) -> list[str]:
        """The sorted class names."""
        return sorted(self.data.y.unique())

    @property
    def is_ratio(self) -> bool:
        """Whether unfairness is 1 - ratio, and not a difference."""
        return self.metric.compare is compute_ratio_disparity

    @property
    def excluded_groups(self) -> dict[str, list[str]]:
        """For each sensitive column, the groups that are not compared."""
        return {
            column: [group for group in sizes.index if group not in self.compared_groups[column]]
            for column, sizes in self.group_sizes.items()
        }

    @property
    def small_groups(self) -> dict[str, list[str]]:
        """For each sensitive column, the groups that are excluded because of their size."""
        return {
            column: [] if column in self.explicitly_compared_columns else groups
            for column, groups in self.excluded_groups.items()
        }

    def mask_excluded_groups(self) -> pd.DataFrame:
        """Return the sensitive columns, with "(not compared)" in place of each excluded group."""
        sensitive = self.data.sensitive.astype(object)
        return sensitive.where(sensitive.isin(self.compared_groups), NOT_COMPARED)


def ask(
    data: Dataset,
    *,
    metric: str = "statistical_parity",
    max_unfairness: float | None = None,
    positive: str | None = None,
    selection_rate: float | None = None,
    model: str | Estimator = "logistic_regression",
    method: str | None = None,
    keep: str | Sequence[str] = (),
    compare: str | Sequence[str] = (),
    n_folds: int = 4,
    seed: int = 0,
) -> ReportConfig:
    """Validate the parameters of a report.

    Parameters
    ----------
    data : Dataset
        A table from `fairfs.audit.load` or `fairfs.audit.prepare`.
    metric : str, default="statistical_parity"
        The name of a built-in unfairness metric.
    max_unfairness : float, optional
        The limit on unfairness. The default is 0.05, or 0.2 for "disparate_impact", which is the
        four-fifths rule.
    positive : str, optional
        The positive class, as it was passed to `fairfs.audit.load`.
    selection_rate : float, optional
        The fraction of rows that must be predicted positive.
    model : str or estimator, default="logistic_regression"
        "logistic_regression", "naive_bayes", "decision_tree", "boosting" or any classifier.
    method : {"all_columns", "selection", "shrinkage", "free_shrinkage"}, optional
        The method to recommend regardless of its evaluation. By default, the report chooses a
        method. "free_shrinkage" is shrinkage with ``keep_signs=False``.
    keep : str or sequence of str, default=()
        The value that was passed to `fairfs.audit.load`. A sensitive column is a feature only if
        `keep` names it.
    compare : str or sequence of str, default=()
        The groups to compare. By default, all groups that are large enough are compared.
    n_folds : int, default=4
        The number of outer cross-validation folds.
    seed : int, default=0
        The seed of the folds, the subsamples and the bootstrap.

    Returns
    -------
    ReportConfig
        The validated parameters.

    Examples
    --------
    >>> from fairfs import audit
    >>> from fairfs.report.question import ask
    >>> config = ask(audit.load(None, "progression", ["sex"]))
    >>> config.metric.name, config.max_unfairness
    ('statistical_parity', 0.05)
    """
    metric_names = [name for entry in BUILT_IN_METRICS for name in (entry.name, *entry.aliases)]
    resolved_metric = find_metric(match_name(metric, metric_names, kind="metric"))
    model_name, classifier = resolve_classifier(model)
    group_sizes = {column: _count_entities_by_group(data, column) for column in data.sensitive}
    requested_groups = _resolve_requested_groups(wrap_in_list(compare), group_sizes)
    large_groups = {
        column: sizes.index[find_large_groups(sizes.to_numpy())].tolist()
        for column, sizes in group_sizes.items()
    }
    config = ReportConfig(
        data=data,
        features=_list_features(data, wrap_in_list(keep)),
        metric=resolved_metric,
        max_unfairness=_resolve_max_unfairness(max_unfairness, resolved_metric),
        selection_rate=selection_rate,
        model_name=model_name,
        classifier=classifier,
        method=method and match_name(method, FAIRFS_METHODS, kind="method"),
        group_sizes=group_sizes,
        compared_groups=large_groups | requested_groups,
        explicitly_compared_columns=list(requested_groups),
        n_folds=n_folds,
        seed=seed,
    )
    _check_class_parameters(config, has_explicit_positive=positive is not None)
    check_numeric_range(data.X[config.features])
    check_metric_is_defined(config, np.arange(len(data.y)))
    return config


def check_metric_is_defined(
    config: ReportConfig, row_indices: np.ndarray, *, message_prefix: str = ""
) -> None:
    """Raise an error if the metric is undefined on `row_indices`, even for perfect predictions."""
    y = config.data.y.iloc[row_indices]
    try:
        unfairness(
            y,
            y,
            sensitive_features=config.mask_excluded_groups().iloc[row_indices],
            metric=config.metric.name,
            pos_label=config.data.positive,
        )
    except ValueError as error:
        raise InputError("undefined_metric", f"{message_prefix}{error}") from None


def _resolve_max_unfairness(max_unfairness: float | None, metric: Metric) -> float:
    if max_unfairness is None:
        return 0.2 if metric.compare is compute_ratio_disparity else 0.05
    if not 0 < max_unfairness <= 1:
        raise InputError(
            "invalid_max_unfairness",
            t"{Parameter('max_unfairness')} is {max_unfairness:g}, but it must be greater than 0 "
            t"and at most 1, such as 0.05.",
        )
    try:
        metric.check_limit(max_unfairness)
    except ValueError:
        complement = 1 - max_unfairness
        raise InputError(
            "max_unfairness_is_ratio",
            t"{metric.name} is measured as 1 - ratio, so "
            t"{Parameter('max_unfairness', max_unfairness)} would allow one group's rate to be "
            t"{complement:.0%} of another's. For a ratio of at least {max_unfairness:g}, pass "
            t"{Parameter('max_unfairness', round(complement, 3))}. The four-fifths rule is 0.2.",
        ) from None
    return max_unfairness


def _list_features(data: Dataset, keep: Sequence[str]) -> list[str]:
    kept_names = {normalize_text(name) for name in keep}
    features = [
        name for name in data.X if name not in data.sensitive or normalize_text(name) in kept_names
    ]
    if not features:
        raise InputError(
            "no_features",
            t"The table has no features other than the sensitive columns. Add a feature, or name "
            t"an excluded column in {Parameter('keep')}.",
        )
    return features


def _count_entities_by_group(data: Dataset, column: str) -> pd.Series:
    groups = data.sensitive[column].astype(object)
    if data.people is None:
        return groups.value_counts()
    return pd.Series(data.people).groupby(groups.to_numpy()).nunique().sort_values(ascending=False)


def _resolve_requested_groups(
    compare: Sequence[str], group_sizes: dict[str, pd.Series]
) -> dict[str, list[str]]:
    """Return the groups in `compare`, for each sensitive column that has two or more of them."""
    all_groups = [group for sizes in group_sizes.values() for group in sizes.index]
    requested = {match_name(group, all_groups, kind="group") for group in compare}
    matches = {
        column: [group for group in sizes.index if group in requested]
        for column, sizes in group_sizes.items()
    }
    groups_by_column = {column: groups for column, groups in matches.items() if len(groups) > 1}
    if unpaired := requested.difference(*groups_by_column.values()):
        raise InputError(
            "unpaired_compared_group",
            t"{Parameter('compare')} requires two or more groups of the same sensitive column, but "
            t"{min(unpaired)!r} is the only group that it names in that column.",
        )
    return groups_by_column


def _check_class_parameters(config: ReportConfig, *, has_explicit_positive: bool) -> None:
    classes = config.classes
    has_positive = config.data.positive is not None
    positive_hint = t"Set {Parameter('positive')} to one of {', '.join(map(repr, classes))}."
    if config.is_ratio and not has_explicit_positive:
        raise InputError(
            "positive_class_required",
            t"{config.metric.name} depends on which class is favourable. " + positive_hint,
        )
    if config.metric.needs_positive and len(classes) == 2 and not has_positive:
        raise InputError(
            "positive_class_required",
            t"{config.metric.name} depends on which class is positive. " + positive_hint,
        )
    rate = config.selection_rate
    if rate is not None and not 0 < rate < 1:
        raise InputError(
            "invalid_selection_rate",
            t"{Parameter('selection_rate')} is {rate:g}, but it must be a fraction between 0 and "
            t"1, such as 0.6.",
        )
    if rate is not None and not has_positive:
        raise InputError(
            "positive_class_required",
            t"{Parameter('selection_rate')} requires a positive class. " + positive_hint,
        )
    if config.method in SHRINKAGE_METHODS and len(classes) > 2:
        raise InputError(
            "binary_target_required",
            t"{Parameter('method', config.method)} requires two classes, but the target has "
            t"{len(classes)}. Set {Parameter('positive')} to compare one class with the rest.",
        )
