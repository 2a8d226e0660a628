"""Aggregate the results of :func:`fairfs.sweep`, and test the effect of the unfairness weight.

The functions take one of two tables. ``results`` has one row per outer fold, as returned by
:func:`fairfs.results.load_results`. ``repeats`` has one row per repeat of the cross-validation, as
returned by :func:`per_repeat`.

A *series* is a combination of dataset, model and unfairness metric (the columns in ``SERIES``). An
*experiment* is a series at one unfairness weight (the columns in ``CELL``). A *step* is a pair of
consecutive weights in a series.
"""

from fairfs.analysis._aggregation import (
    CELL,
    SERIES,
    by_protocol,
    compute_repeat_interval,
    is_pooled,
    mean_interval,
    per_repeat,
    rounded,
)
from fairfs.analysis._descriptions import (
    FREQUENT_CONSTANT_RATE,
    describe_proxies,
    describe_steps,
    describe_task,
    describe_weight_effect,
    describe_weights,
)
from fairfs.analysis._published_results import PUBLISHED, load_published
from fairfs.analysis._selection_rates import (
    feature_kinds,
    features_chosen,
    mark_chosen,
    mark_kinds,
    proxies,
    selection_rates,
)
from fairfs.analysis._significance_tests import (
    ALPHA,
    compare_extreme_weights,
    compute_correlation,
    correlations,
    count_steps,
    smallest_p,
    step_tests,
)
from fairfs.analysis._task_terms import TaskTerms, get_task_terms, is_regression

__all__ = [
    "ALPHA",
    "CELL",
    "FREQUENT_CONSTANT_RATE",
    "PUBLISHED",
    "SERIES",
    "TaskTerms",
    "by_protocol",
    "compare_extreme_weights",
    "compute_correlation",
    "compute_repeat_interval",
    "correlations",
    "count_steps",
    "describe_proxies",
    "describe_steps",
    "describe_task",
    "describe_weight_effect",
    "describe_weights",
    "feature_kinds",
    "features_chosen",
    "get_task_terms",
    "is_pooled",
    "is_regression",
    "load_published",
    "mark_chosen",
    "mark_kinds",
    "mean_interval",
    "per_repeat",
    "proxies",
    "rounded",
    "selection_rates",
    "smallest_p",
    "step_tests",
]
