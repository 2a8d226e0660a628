"""Cross-validate feature subsets that the user names."""

import operator
from collections.abc import Iterable, Sequence
from functools import reduce

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fairfs._search.cache import RankedCandidates
from fairfs._search.history import make_trial_columns
from fairfs._search.options import SearchOptions
from fairfs._search.problem import is_regression_task, make_problem, open_validated_evaluator
from fairfs._search.strategies import Request
from fairfs._utils.parameter_validation import resolve_seed, validate_count, validate_number
from fairfs._utils.progress import make_progress_bar
from fairfs._utils.types import (
    ColumnKey,
    CrossValidation,
    Estimator,
    Label,
    MetricFunction,
    Scorer,
    Seed,
    SensitiveFeatures,
    TableLike,
)
from fairfs.metrics.confusion_counts import pool_statistics
from fairfs.metrics.custom_metrics import get_metric_name
from fairfs.metrics.intervals import MIN_INTERVAL_DRAWS, IntervalTable, MetricResampler


def evaluate_subsets(
    estimator: Estimator,
    X: TableLike,
    y: ArrayLike,
    subsets: Iterable[Sequence[ColumnKey]],
    *,
    sensitive_features: SensitiveFeatures,
    unfairness_metric: str | MetricFunction = "statistical_parity",
    unfairness_weight: float = 1.0,
    scoring: str | Scorer | None = SearchOptions.scoring,
    protocol: str = SearchOptions.protocol,
    cv: CrossValidation = SearchOptions.cv,
    pos_label: Label | None = None,
    combine: str = SearchOptions.combine,
    small_groups: str = SearchOptions.small_groups,
    threshold: float | str | None = None,
    selection_rate: float | None = None,
    groups: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    random_state: Seed = 0,
    n_jobs: int | None = None,
    n_bootstrap: int | None = None,
    return_counts: bool = False,
    progress: bool = True,
) -> pd.DataFrame:
    """Cross-validate the score and the unfairness of given feature subsets.

    This function does not search. It uses the same folds as a `~fairfs.FairFeatureSelector` with
    the same parameters, so its results are comparable with the selector's ``tried_``.

    Parameters
    ----------
    estimator : estimator
        As for `~fairfs.FairFeatureSelector`.
    X, y, sensitive_features, groups, sample_weight
        As for `fairfs.FairFeatureSelector.fit`.
    subsets : list of lists of str or int
        The subsets to evaluate, each as a list of feature names or indices.
    unfairness_weight : float, default=1.0
        The weight with which ``threshold="best"`` compares decision thresholds. The weight has no
        other effect here.
    unfairness_metric, scoring, protocol, cv, pos_label, combine, small_groups
        As for `~fairfs.FairFeatureSelector`.
    threshold, selection_rate, random_state, n_jobs, progress
        As for `~fairfs.FairFeatureSelector`.
    n_bootstrap : int, optional
        The number of bootstrap samples from which to compute 95% confidence intervals, such as
        1000. The minimum is 40. By default, no intervals are computed. The bootstrap reweights the
        test predictions (by entity, if `groups` is given), and does not refit the models. A metric
        or scorer that must be called for each bootstrap sample, such as a custom function, gets at
        most 200.
    return_counts : bool, default=False
        Whether to add the column ``counts`` to the result. This parameter requires a classifier.

    Returns
    -------
    DataFrame
        One row for each subset, with these columns:

        ``features``
            The names of the subset's features, as a tuple.
        ``score``, ``unfairness``
            The cross-validated values. With several sensitive features, ``unfairness_<column>`` has
            the unfairness for each.
        ``constant``
            Whether the subset's model is nearly constant.
        ``threshold``
            The decision threshold, if there is one.
        ``score_change``, ``unfairness_change``
            With `n_bootstrap` only: the paired differences from the first subset.
        ``<name>_low``, ``<name>_high``
            With `n_bootstrap` only: the 95% intervals of the score, the unfairness and both
            differences.
        ``counts``
            With `return_counts` only: each group's confusion matrix on the test samples of all
            folds, as an array of shape (n_groups, n_classes, n_classes). The axes are the group,
            the true class and the predicted class, each in sorted order.

    Examples
    --------
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from fairfs import evaluate_subsets, load_dataset
    >>> data = load_dataset("diabetes")
    >>> subsets = [["bmi"], ["bmi", "s3"]]
    >>> results = evaluate_subsets(
    ...     GaussianNB(), data.X, data.y, subsets, sensitive_features=data.sensitive
    ... )
    >>> results.loc[results["unfairness"].idxmin(), "features"]
    ('bmi',)
    """
    metric = get_metric_name(unfairness_metric)
    problem = make_problem(
        X,
        y,
        sensitive_features=sensitive_features,
        groups=groups,
        sample_weight=sample_weight,
        metrics={metric: unfairness_metric},
        options=SearchOptions(
            scoring=scoring,
            protocol=protocol,
            cv=cv,
            pos_label=pos_label,
            combine=combine,
            small_groups=small_groups,
            threshold=threshold,
            selection_rate=selection_rate,
        ),
        is_regression=is_regression_task([estimator]),
        refers_to_columns=True,
    )
    weight = validate_number("unfairness_weight", unfairness_weight)
    encoded_subsets = problem.space.encode_subsets(subsets)
    request = Request(parent=reduce(operator.and_, encoded_subsets), candidates=encoded_subsets)
    if return_counts and problem.samples.is_regression:
        raise ValueError("return_counts applies only to classifiers.")
    seed = resolve_seed(random_state)
    intervals = None
    if n_bootstrap is not None:
        n_draws = validate_count("n_bootstrap", n_bootstrap, minimum=MIN_INTERVAL_DRAWS)
        resampler = MetricResampler(problem.metric_evaluator, metric, n_draws=n_draws, seed=seed)
        intervals = IntervalTable(resampler)

    trials = []
    counts: list[np.ndarray] = []
    with (
        open_validated_evaluator(
            problem, estimator, seed, n_jobs, keep_predictions=bool(intervals)
        ) as evaluator,
        make_progress_bar(len(encoded_subsets), "subsets", enabled=progress) as bar,
    ):
        for batch_subsets, metrics in evaluator.evaluate_requests([request]):
            candidates = RankedCandidates.from_batch(batch_subsets, metrics, metric, weight)
            pooled = pool_statistics(metrics.statistics_by_fold).weighted
            for trial, entry in zip(candidates.get_trials(), candidates.entries, strict=True):
                trials.append(trial)
                if return_counts:
                    counts.append(pooled[..., entry])
                if intervals:
                    predictions = evaluator.get_test_predictions(metrics, entry)
                    intervals.add_model(predictions, trial.score, trial.unfairness)
                bar.update()

    columns = make_trial_columns(trials, problem.space, problem.samples.sensitive.names)
    table = pd.DataFrame(columns).drop(columns="refit_unfairness")
    if intervals:
        table = table.join(pd.DataFrame(intervals.rows))
    return table.assign(counts=counts) if return_counts else table
