"""Compare complete methods on the same folds, with paired bootstrap intervals."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, is_regressor
from sklearn.utils import get_tags

from fairfs._backends.base import concatenate_predictions
from fairfs._backends.method_fitting import MethodFit, MethodInputs, find_parameter_names
from fairfs._search.options import SearchOptions
from fairfs._search.problem import make_problem
from fairfs._utils.fold_loop import run_fold_loop
from fairfs._utils.parameter_validation import resolve_seed, validate_count, validate_n_jobs
from fairfs._utils.sample_metadata import SampleMetadata
from fairfs._utils.splitters import Fold
from fairfs._utils.types import (
    CrossValidation,
    Estimator,
    Label,
    MetricFunction,
    Scorer,
    Seed,
    SensitiveFeatures,
    TableLike,
)
from fairfs._utils.warning_filters import warn_caller
from fairfs.exceptions import ComparisonWarning
from fairfs.metrics.custom_metrics import get_metric_name
from fairfs.metrics.evaluator import MetricEvaluator, StatisticsCounter
from fairfs.metrics.intervals import (
    MIN_INTERVAL_DRAWS,
    IntervalTable,
    MetricResampler,
    describe_metrics,
    pool_test_predictions,
)
from fairfs.metrics.scorers import compute_weighted_score, uses_scores


def compare_methods(
    methods: Mapping[str, Estimator],
    X: TableLike,
    y: ArrayLike,
    *,
    sensitive_features: SensitiveFeatures,
    unfairness_metric: str | MetricFunction = "statistical_parity",
    scoring: str | Scorer | None = None,
    cv: CrossValidation = 4,
    groups: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    pos_label: Label | None = None,
    combine: str = SearchOptions.combine,
    small_groups: str = SearchOptions.small_groups,
    n_bootstrap: int = 1000,
    random_state: Seed = 0,
    n_jobs: int | None = None,
    progress: bool = True,
    return_estimator: bool = False,
) -> pd.DataFrame:
    """Cross-validate several methods on the same folds, and compare each with the first.

    A *method* is an estimator together with any feature selection or tuning that its ``fit``
    performs. Each method is fitted from scratch in every fold, and its metrics are computed from
    the test predictions of all folds together. The result estimates how the folds' models perform,
    on average, on new samples from the same population.

    Parameters
    ----------
    methods : dict of str to estimator
        The methods by name, such as the result of `~fairfs.make_baselines`. They must be all
        classifiers or all regressors. `sensitive_features`, `groups` and `sample_weight` are passed
        to each ``fit`` and ``predict`` that accepts them. Strings and missing values are encoded
        for an estimator that has no preprocessing of its own.
    X, y, sensitive_features, groups, sample_weight
        As for `fairfs.FairFeatureSelector.fit`.
    unfairness_metric, scoring, pos_label, combine, small_groups
        As for `~fairfs.FairFeatureSelector`. These parameters define how the methods are evaluated,
        and do not change how the methods are fitted.
    cv : int, splitter or iterable of (train, test), default=4
        The folds on which the methods are evaluated.
    n_bootstrap : int, default=1000
        The number of bootstrap samples for the 95% confidence intervals, as for
        `~fairfs.evaluate_subsets`. All methods are evaluated on the same bootstrap samples, so the
        differences between methods are paired.
    random_state : int, RandomState or None, default=0
        The seed of the folds, of the bootstrap, and of any estimator that has no seed of its own.
    n_jobs : int, optional
        The number of processes, each of which fits one method on one fold at a time.
    progress : bool, default=True
        Whether to show a progress bar once the comparison has taken two seconds.
    return_estimator : bool, default=False
        Whether to add the column ``estimators`` to the result.

    Returns
    -------
    DataFrame
        One row for each method, indexed by name, with these columns:

        ``score``, ``unfairness``
            The values on the test samples of all folds. With several sensitive features,
            ``unfairness_<column>`` has the unfairness for each.
        ``score_change``, ``unfairness_change``
            The paired differences from the first method.
        ``<name>_low``, ``<name>_high``
            The 95% intervals of the score, the unfairness and both differences.
        ``constant``
            Whether the method's predictions are nearly constant.
        ``fit_time``
            The mean duration of one fold's fit, in seconds.
        ``estimators``
            With `return_estimator` only: a list with the fitted model of each fold.

    Warns
    -----
    ComparisonWarning
        If a method is omitted because it needs two classes, if a method does not accept
        `sample_weight`, or if a method cannot meet its ``max_unfairness`` in some fold. In the last
        case, the model that is closest to the limit is evaluated.

    See Also
    --------
    fairfs.plots.plot_comparison : Plot the result.

    Examples
    --------
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from fairfs import FairFeatureSelector, compare_methods, load_dataset
    >>> data = load_dataset("simulated")
    >>> metric = "overall_accuracy_equality"
    >>> methods = {
    ...     "all_features": GaussianNB(),
    ...     "selection": FairFeatureSelector(GaussianNB(), unfairness_metric=metric),
    ... }
    >>> result = compare_methods(
    ...     methods,
    ...     data.X.drop(columns="group"),
    ...     data.y,
    ...     sensitive_features=data.sensitive,
    ...     unfairness_metric=metric,
    ... )
    >>> bool(result.loc["selection", "unfairness_change"] < 0)
    True
    """
    _validate_methods(methods)
    validate_n_jobs(n_jobs)
    n_draws = validate_count("n_bootstrap", n_bootstrap, minimum=MIN_INTERVAL_DRAWS)
    seed = resolve_seed(random_state)
    metric = get_metric_name(unfairness_metric)
    problem = make_problem(
        X,
        y,
        sensitive_features=sensitive_features,
        groups=groups,
        sample_weight=sample_weight,
        metrics={metric: unfairness_metric},
        options=SearchOptions(
            scoring=scoring, cv=cv, pos_label=pos_label, combine=combine, small_groups=small_groups
        ),
        is_regression=any(map(is_regressor, methods.values())),
    )
    samples = problem.samples
    evaluator = replace(problem.metric_evaluator, threshold_rule=None)  # each method decides itself
    resampler = MetricResampler(evaluator, metric, n_draws=n_draws, seed=seed)
    folds = problem.make_search_folds(problem.all_indices, seed)
    counters = [evaluator.make_counter(fold.test) for fold in folds]
    folds = [
        Fold(fold.train, counter.sample_indices)
        for fold, counter in zip(folds, counters, strict=True)
    ]

    evaluate_method = partial(
        MethodInputs.from_arguments(problem.table, samples, sensitive_features).evaluate_method,
        seed=seed,
        needs_scores=evaluator.needs_scores or uses_scores(evaluator.scoring),
        return_estimator=return_estimator,
    )
    tasks = {
        name: partial(evaluate_method, name, estimator)
        for name, estimator in _select_applicable_methods(methods, samples).items()
    }
    fits = run_fold_loop(tasks, folds, n_jobs=n_jobs, progress=progress)
    if missed := [name for name in fits if not all(fit.is_within_limit for fit in fits[name])]:
        warn_caller(
            f"In some folds, the methods {missed} could not meet their max_unfairness. Their "
            "closest model was evaluated.",
            ComparisonWarning,
        )

    table = _make_result_table(fits, evaluator, resampler, counters)
    if return_estimator:
        table["estimators"] = [[fit.estimator for fit in each] for each in fits.values()]
    table.attrs.update(describe_metrics(evaluator, unfairness_metric))
    return table


def _validate_methods(methods: Mapping[str, Estimator]) -> None:
    if not isinstance(methods, Mapping) or not methods:
        raise ValueError(f"methods is {methods!r}, but must be a dict of estimators by name.")
    for name, estimator in methods.items():
        if not (isinstance(estimator, BaseEstimator) and hasattr(estimator, "predict")):
            raise ValueError(
                f"methods[{name!r}] is {estimator!r}, but must be a scikit-learn estimator with a "
                "predict method."
            )
    if len(set(map(is_regressor, methods.values()))) > 1:
        raise ValueError("The methods must be all classifiers or all regressors.")


def _select_applicable_methods(
    methods: Mapping[str, Estimator], samples: SampleMetadata
) -> dict[str, Estimator]:
    """Omit the methods that need two classes if y has more, and warn of ignored weights."""
    applicable = dict(methods)
    if samples.n_classes > 2:
        tags = {name: get_tags(estimator).classifier_tags for name, estimator in methods.items()}
        binary_only = [name for name in methods if tags[name] and not tags[name].multi_class]
        if 0 < len(binary_only) < len(methods):
            warn_caller(
                f"The methods {binary_only} need two classes, but y has {samples.n_classes}. They "
                "are not in the result.",
                ComparisonWarning,
            )
            applicable = {name: methods[name] for name in methods if name not in binary_only}
    unweighted = [
        name
        for name in applicable
        if not find_parameter_names(methods[name], "fit", "sample_weight")
    ]
    if samples.is_weighted and unweighted:
        warn_caller(
            f"The methods {unweighted} do not accept sample_weight. They are fitted without it, "
            "and evaluated with it.",
            ComparisonWarning,
        )
    return applicable


def _make_result_table(
    fits: dict[str, list[MethodFit]],
    evaluator: MetricEvaluator,
    resampler: MetricResampler,
    counters: list[StatisticsCounter],
) -> pd.DataFrame:
    samples = evaluator.samples
    predictions = []
    for counter, *fold_fits in zip(counters, *fits.values(), strict=True):
        fold = concatenate_predictions([fit.predictions for fit in fold_fits])
        if evaluator.model_scorer:
            test = counter.sample_indices
            scores = [
                compute_weighted_score(
                    evaluator.scoring,
                    samples,
                    test,
                    y_pred,
                    y_score,
                    samples.get_sample_weight(test),
                )
                for y_pred, y_score in zip(
                    np.asarray(fold.y_pred),
                    [None] * len(fits) if fold.y_score is None else fold.y_score,
                    strict=True,
                )
            ]
            fold = fold._replace(scorer_values=np.array(scores))
        predictions.append(fold)
    metrics = evaluator.evaluate_predictions(predictions, counters)
    ((key, unfairness),) = metrics.unfairness.items()

    intervals = IntervalTable(resampler)
    for index, estimates in enumerate(zip(metrics.score, unfairness, strict=True)):
        intervals.add_model(pool_test_predictions(metrics, index, counters, samples), *estimates)
    table = pd.DataFrame(intervals.rows, index=pd.Index(list(fits), name="method"))
    table.insert(0, "score", metrics.score)
    table.insert(3, "unfairness", unfairness)
    for index, name in enumerate(samples.sensitive.names):
        table[f"unfairness_{name}"] = metrics.unfairness_by_column[key][index]
    table["constant"] = metrics.is_constant
    table["fit_time"] = [np.mean([fit.fit_seconds for fit in each]) for each in fits.values()]
    return table
