"""Nested cross-validation of feature selection, over estimators, metrics and weights."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import closing
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from fairfs._backends.fitting import validate_estimator
from fairfs._search.options import SearchOptions
from fairfs._search.problem import is_regression_task, make_problem
from fairfs._utils.numeric_columns import check_numeric_range
from fairfs._utils.parameter_validation import validate_n_jobs
from fairfs._utils.progress import make_progress_bar
from fairfs._utils.types import (
    CrossValidation,
    Estimator,
    MetricFunction,
    SensitiveFeatures,
    TableLike,
)
from fairfs.metrics import PAPER_METRICS, REGRESSION_METRICS
from fairfs.metrics.custom_metrics import get_metric_name
from fairfs.sweeps.execution import iter_task_results
from fairfs.sweeps.parameters import (
    make_named_values,
    make_objectives,
    make_sweep_options,
    validate_repeats,
)
from fairfs.sweeps.result_table import evaluate_repeat, make_result_table
from fairfs.sweeps.tasks import SweepPlan, TaskResult

PAPER_SEED = 11798
PAPER_WEIGHTS = (0, 1, 2, 3, 4)
REGRESSION_WEIGHTS = (0, 0.1, 0.25, 0.5, 1, 2, 4)  # see benchmarks/regression_weights.py


def make_paper_classifiers() -> list[Estimator]:
    return [
        GaussianNB(),
        LogisticRegression(random_state=PAPER_SEED),
        DecisionTreeClassifier(random_state=PAPER_SEED),
    ]


def sweep(
    X: TableLike,
    y: ArrayLike,
    *,
    sensitive_features: SensitiveFeatures,
    estimators: Iterable[Estimator] | Mapping[str, Estimator] | None = None,
    unfairness_metrics: Iterable[str | MetricFunction]
    | Mapping[str, str | MetricFunction]
    | None = None,
    unfairness_weights: float | Iterable[float] | None = None,
    max_unfairness: float | Iterable[float] | None = None,
    repeats: int | Iterable[int] = 10,
    protocol: str = SearchOptions.protocol,
    outer_cv: CrossValidation = 4,
    groups: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    n_jobs: int | None = -1,
    checkpoint_dir: str | os.PathLike | None = None,
    progress: bool = True,
    return_predictions: bool = False,
    **options: Any,
) -> pd.DataFrame:
    """Evaluate fair feature selection on held-out samples, by nested cross-validation.

    A sweep runs the selection of `~fairfs.FairFeatureSelector` for every combination of an
    estimator, an unfairness metric, and a weight or a limit. In each outer fold, the encoding, the
    search and any decision threshold are fitted on the training samples, and the final model is
    evaluated on the test samples. All metrics and weights share their model fits, so one sweep is
    much faster than separate selectors.

    Parameters
    ----------
    X, y, sensitive_features, groups, sample_weight
        As for `fairfs.FairFeatureSelector.fit`.
    estimators : list or dict of estimators, optional
        The estimators, which must be all classifiers or all regressors. The keys of a dict name the
        estimators in the results; otherwise their class names are used. The default is the paper's
        three classifiers: Gaussian naive Bayes, logistic regression and a decision tree.
    unfairness_metrics : list or dict of str or callable, optional
        The unfairness metrics. The keys of a dict name the metrics in the results. The default is
        `~fairfs.metrics.PAPER_METRICS` for classifiers, and `~fairfs.metrics.REGRESSION_METRICS`
        for regressors.
    unfairness_weights : float or list of float, optional
        The weights of the unfairness. The default is ``(0, 1, 2, 3, 4)`` for classifiers, as in the
        paper. For regressors it is ``(0, 0.1, 0.25, 0.5, 1, 2, 4)``, because the useful weights
        vary more between datasets.
    max_unfairness : float or list of float, optional
        Limits on the unfairness, which replace the weights. If no subset meets a limit in some
        fold, the sweep raises no error, and evaluates the subset that is closest to the limit.
    repeats : int or list of int, default=10
        The number of times to repeat the nested cross-validation, or a list of repeat numbers. An
        integer ``n`` means the numbers from 0 to ``n - 1``. A repeat's number is the seed of its
        outer and inner folds.
    protocol : {"pooled", "paper"}, default="pooled"
        As for `~fairfs.FairFeatureSelector`.
    outer_cv : int, splitter or list of (train, test), default=4
        The outer folds, on whose test samples the final models are evaluated.
    n_jobs : int, default=-1
        The number of parallel workers, each of which processes one estimator on one outer fold at a
        time. -1 uses all cores or, with joblib's Dask backend, the whole cluster.
    checkpoint_dir : str or Path, optional
        A directory in which each finished outer fold is saved. After an interruption, the same call
        loads those folds and computes only the others.
    progress : bool, default=True
        Whether to show a progress bar, with an estimate of the remaining time, once the sweep has
        taken two seconds.
    return_predictions : bool, default=False
        Whether to add the columns ``test_rows`` and ``predictions`` to the results.
    **options
        Other parameters of `~fairfs.FairFeatureSelector`, such as ``scoring`` or ``direction``.
        Here ``cv`` splits each outer training set, and must be an integer or a splitter. ``refit``
        and ``random_state`` are not accepted.

    Returns
    -------
    DataFrame
        One row for each estimator, metric, weight or limit, repeat and outer fold, with these
        columns:

        ``model``, ``unfairness_metric``, ``unfairness_weight``, ``repeat``, ``fold``
            The combination that the row describes. With limits, the weight is NaN.
        ``score``, ``unfairness``
            The values on the fold's test samples, which the paper averages. With the pooled
            protocol, the unfairness is NaN if the metric is undefined for the fold's labels.
        ``pooled_score``, ``pooled_unfairness``
            The values on the test samples of all folds of the repeat together.
        ``features``
            The names of the selected features, as a tuple.
        ``constant``
            Whether all test samples received the same prediction. With the pooled protocol, the
            value is also True if the selection found the model to be nearly constant.
        ``threshold``
            The fold's decision threshold, if there is one.
        ``max_unfairness``, ``within_limit``
            With limits only: the limit, and whether any subset met the limit on the inner folds.
        ``limit_confirmed``
            With limits and a ``confidence`` only: whether the upper bound was within the limit on
            the outer training samples. Unlike the selector, a sweep issues no warning if the value
            is False.
        ``test_rows``, ``predictions``
            With `return_predictions` only: the indices of the fold's test samples, and the
            predictions for those samples.

        ``attrs["core_seconds"]`` is the CPU time of all folds, including the folds that were loaded
        from checkpoints. ``attrs["excluded_groups"]`` lists the small groups, in the same form as
        the selector's ``excluded_groups_``.

    See Also
    --------
    fairfs.compare_methods : Compare selection with other methods, with confidence intervals.
    fairfs.analysis.per_repeat : Aggregate the results to one row for each repeat.

    Notes
    -----
    **Standardisation.** A sweep standardises the numeric features on each outer training set for
    these estimators: linear models with an intercept, Gaussian naive Bayes, Gaussian processes,
    discriminant analysis, support vector machines, nearest neighbours with a Minkowski distance,
    neural networks and single decision trees. Any other estimator receives unscaled features,
    because it may treat a value as a count or a code. To scale the features for such an estimator,
    put a ``StandardScaler`` before it in a ``Pipeline``.

    **Reproducibility.** Each row has the result that a selector with the same parameters finds on
    that fold's training samples, after any standardisation. A row does not depend on the other
    combinations in the sweep, on `n_jobs` or on a restart. The one difference from a selector is
    that a sweep identifies the small groups once, from all samples, so that every fold compares the
    same groups.

    Examples
    --------
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from fairfs import load_dataset, sweep
    >>> data = load_dataset("simulated")
    >>> results = sweep(
    ...     data.X.drop(columns="group"),
    ...     data.y,
    ...     sensitive_features=data.sensitive,
    ...     estimators=[GaussianNB()],
    ...     unfairness_metrics=["overall_accuracy_equality"],
    ...     unfairness_weights=[0, 2],
    ...     repeats=2,
    ... )
    >>> len(results)  # 2 weights, 2 repeats and 4 outer folds
    16
    >>> results.groupby("unfairness_weight")["pooled_unfairness"].mean().is_monotonic_decreasing
    True
    """
    search_options = make_sweep_options(protocol=protocol, **options)
    validate_n_jobs(n_jobs)
    if estimators is None:
        estimators = make_paper_classifiers()
    models = make_named_values("estimators", estimators, lambda estimator: type(estimator).__name__)
    is_regression = is_regression_task(models.values())
    if unfairness_metrics is None:
        unfairness_metrics = REGRESSION_METRICS if is_regression else PAPER_METRICS
    if unfairness_weights is None:
        unfairness_weights = REGRESSION_WEIGHTS if is_regression else PAPER_WEIGHTS
    metrics = make_named_values("unfairness_metrics", unfairness_metrics, get_metric_name)
    objectives = make_objectives(
        metrics, search_options, weights=unfairness_weights, limits=max_unfairness
    )
    seeds = validate_repeats(repeats)
    for estimator in models.values():
        validate_estimator(estimator, weighted=sample_weight is not None)
    problem = make_problem(
        X,
        y,
        sensitive_features=sensitive_features,
        groups=groups,
        sample_weight=sample_weight,
        metrics=metrics,
        options=search_options,
        is_regression=is_regression,
    )
    check_numeric_range(problem.table)
    plan = SweepPlan(problem, models, objectives, outer_cv=outer_cv, repeats=seeds)

    tasks = plan.list_tasks()
    fold_results: defaultdict[tuple[str, int], dict[int, TaskResult]] = defaultdict(dict)
    repeat_columns = {}
    cpu_seconds = 0.0
    with (
        make_progress_bar(len(tasks), "folds", enabled=progress) as bar,
        closing(iter_task_results(plan, tasks, checkpoint_dir, n_jobs)) as task_results,
    ):
        for task, result in task_results:
            key = (task.model, task.repeat)
            fold_results[key][task.fold] = result
            if len(fold_results[key]) == plan.n_folds:  # evaluate now, to free the predictions
                results = [each for _, each in sorted(fold_results.pop(key).items())]
                repeat_columns[key] = evaluate_repeat(
                    plan, task.repeat, results, return_predictions=return_predictions
                )
            cpu_seconds += float(result.cpu_seconds)
            bar.update()

    table = make_result_table(plan, repeat_columns)
    table.attrs["core_seconds"] = round(cpu_seconds, 1)
    table.attrs["excluded_groups"] = problem.samples.sensitive.excluded
    return table
