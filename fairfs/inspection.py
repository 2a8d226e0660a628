"""Estimate the effect of each feature on the score and on the unfairness."""

from collections.abc import Mapping
from dataclasses import fields
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from fairfs._backends.method_fitting import MethodInputs
from fairfs._search.feature_effects import estimate_feature_effects, sample_shapley_subsets
from fairfs._search.options import SearchOptions
from fairfs._search.problem import is_regression_task, make_problem, open_validated_evaluator
from fairfs._search.space import SearchSpace
from fairfs._utils.fold_loop import run_fold_loop
from fairfs._utils.parameter_validation import (
    is_integer,
    resolve_seed,
    validate_choice,
    validate_count,
    validate_number,
)
from fairfs._utils.types import Estimator, SensitiveFeatures, TableLike
from fairfs.metrics.bootstrap import MIN_DRAWS
from fairfs.metrics.custom_metrics import get_metric_name
from fairfs.metrics.intervals import MIN_INTERVAL_DRAWS, MetricResampler, describe_metrics
from fairfs.selector import FairFeatureSelector

# Shapley values need draws for thousands of subsets, so a metric that is called per draw gets few.
MAX_SLOW_SHAPLEY_DRAWS = 20


def explain_features(
    estimator: Estimator,
    X: TableLike,
    y: ArrayLike,
    *,
    sensitive_features: SensitiveFeatures,
    method: str = "marginal",
    groups: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    n_bootstrap: int = 1000,
    n_subsets: int = 100,
    n_resamples: int = 20,
    **options: Any,
) -> pd.DataFrame:
    """Estimate what each feature adds to the cross-validated score and unfairness.

    A feature's *effect* is the value for a model with the feature, minus the value for the same
    model refitted without the feature. A positive ``unfairness_change`` therefore means that the
    feature makes the model less fair. The model without any feature predicts a constant, and has an
    unfairness of 0.

    Parameters
    ----------
    estimator : estimator or FairFeatureSelector
        The model to explain. For a plain estimator, the effects are relative to all features. For a
        selector, the effects are relative to the selected features, and are measured with the
        selector's metric, score and folds. If the selector is not fitted, a clone is fitted.
    X, y, sensitive_features, groups, sample_weight
        As for `fairfs.FairFeatureSelector.fit`.
    method : {"marginal", "shapley"}, default="marginal"
        "marginal" removes each selected feature from the selected subset, and adds each rejected
        feature to that subset. The result shows why a feature was rejected, but two redundant
        features hide each other's effect. "shapley" averages a feature's effect over subsets of all
        sizes, and therefore divides a shared effect evenly between redundant features.
    n_bootstrap : int, default=1000
        The number of bootstrap samples for the 95% confidence intervals, as for
        `~fairfs.evaluate_subsets`. "shapley" uses at most 200.
    n_subsets : int, default=100
        The approximate number of subsets that "shapley" samples. Each subset costs one
        cross-validation for each feature. If evaluating all subsets is cheaper, the function does
        that instead, and the Shapley values are exact.
    n_resamples : int, default=20
        The number of bootstrap samples on which a selector is refitted to compute
        ``selection_frequency``. With 0, that column is omitted.
    **options
        Parameters of `~fairfs.FairFeatureSelector`, such as ``unfairness_metric``, ``scoring``,
        ``cv``, ``feature_groups``, ``random_state``, ``n_jobs`` and ``progress``. If `estimator` is
        a selector, these values override its parameters.

    Returns
    -------
    DataFrame
        One row for each feature or feature group, indexed by name, with these columns:

        ``selected``
            Whether the selector selected the feature. For a plain estimator, the value is always
            True.
        ``score_change``, ``unfairness_change``
            The feature's effects.
        ``<name>_low``, ``<name>_high``
            The 95% intervals of both effects.
        ``score_change_se``, ``unfairness_change_se``
            For "shapley" only: the standard errors that result from sampling the subsets. The
            intervals include these errors.
        ``selection_frequency``
            For a selector only: the fraction of the bootstrap samples on which the feature was
            selected.

    See Also
    --------
    fairfs.plots.plot_feature_effects : Plot the result.

    Examples
    --------
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from fairfs import explain_features, load_dataset
    >>> data = load_dataset("simulated")
    >>> effects = explain_features(
    ...     GaussianNB(),
    ...     data.X.drop(columns="group"),
    ...     data.y,
    ...     sensitive_features=data.sensitive,
    ...     unfairness_metric="overall_accuracy_equality",
    ... )
    >>> effects["unfairness_change"].idxmax()
    'unfair_feature'
    """
    is_shapley = validate_choice("method", method, ("marginal", "shapley")) == "shapley"
    n_draws = validate_count("n_bootstrap", n_bootstrap, minimum=MIN_INTERVAL_DRAWS)
    n_subsets = validate_count("n_subsets", n_subsets, minimum=4)
    n_resamples = validate_count("n_resamples", n_resamples, minimum=0)
    is_selector = isinstance(estimator, FairFeatureSelector)
    if (
        not is_selector
        and hasattr(estimator, "fit")
        and has_fit_parameter(estimator, "sensitive_features")
    ):
        raise ValueError(
            f"{type(estimator).__name__} needs sensitive_features to fit. explain_features takes a "
            "plain estimator, or a FairFeatureSelector."
        )
    selector = (clone(estimator) if is_selector else FairFeatureSelector(estimator)).set_params(
        **options
    )
    seed = resolve_seed(selector.random_state)
    metric = get_metric_name(selector.unfairness_metric)
    problem = make_problem(
        X,
        y,
        sensitive_features=sensitive_features,
        groups=groups,
        sample_weight=sample_weight,
        metrics={metric: selector.unfairness_metric},
        options=SearchOptions(
            **{each.name: getattr(selector, each.name) for each in fields(SearchOptions)}
        ),
        is_regression=is_regression_task([selector.estimator]),
    )
    space = problem.space
    _, first_columns = np.unique(space.feature_of_column, return_index=True)
    is_selected = np.ones(len(first_columns), bool)
    if is_selector:
        if not hasattr(estimator, "support_"):
            estimator = clone(selector).fit(X, y, sensitive_features, groups, sample_weight)
        is_selected = _get_support(estimator, space.column_names)[first_columns]

    resampler = MetricResampler(
        problem.metric_evaluator,
        metric,
        n_draws=min(n_draws, MIN_DRAWS) if is_shapley else n_draws,
        seed=seed,
        max_slow_draws=MAX_SLOW_SHAPLEY_DRAWS if is_shapley else MIN_DRAWS,
    )
    selected_subset = sum(1 << feature for feature in np.flatnonzero(is_selected).tolist())
    with open_validated_evaluator(
        problem, selector.estimator, seed, selector.n_jobs, keep_predictions=True
    ) as evaluator:
        effects = estimate_feature_effects(
            evaluator,
            resampler,
            sample_shapley_subsets(len(is_selected), n_subsets, seed)
            if is_shapley
            else selected_subset,
            n_features=len(is_selected),
            metric=metric,
            weight=validate_number("unfairness_weight", selector.unfairness_weight),
            progress=selector.progress,
        )
    table = pd.DataFrame(effects, index=_get_feature_labels(space, selector.feature_groups))
    table.insert(0, "selected", is_selected)
    if is_selector and n_resamples:
        inputs = MethodInputs.from_arguments(problem.table, problem.samples, sensitive_features)
        supports = run_fold_loop(
            {"selector": partial(_select_on_resample, selector, inputs)},
            [(seed, index) for index in range(n_resamples)],
            n_jobs=selector.n_jobs,
            progress=selector.progress,
        )
        table["selection_frequency"] = np.mean(supports["selector"], axis=0)[first_columns]
    table.attrs.update(describe_metrics(problem.metric_evaluator, selector.unfairness_metric))
    table.attrs["method"] = method
    return table


def _get_support(selector: FairFeatureSelector, column_names: list[str]) -> np.ndarray:
    """Return a fitted selector's mask for the columns of X, which may be in another order."""
    fitted_names = [f"x{index}" for index in range(selector.n_features_in_)]
    fitted_names = list(getattr(selector, "feature_names_in_", fitted_names))
    if set(fitted_names) != set(column_names):
        raise ValueError(
            f"X has the columns {column_names}, but the selector was fitted on {fitted_names}."
        )
    return np.isin(column_names, selector.get_feature_names_out())


def _get_feature_labels(space: SearchSpace, feature_groups: object) -> pd.Index:
    """Name a feature group by its key, or else by its columns."""
    n_features = space.feature_of_column.max() + 1
    labels = [
        " + ".join(names)
        for names in space.get_subset_names([1 << each for each in range(n_features)])
    ]
    if isinstance(feature_groups, Mapping):
        for key, subset in zip(
            feature_groups, space.encode_subsets(feature_groups.values()), strict=True
        ):
            labels[subset.bit_length() - 1] = key
    return pd.Index(labels, name="feature")


def _select_on_resample(
    selector: FairFeatureSelector, inputs: MethodInputs, seed: tuple[int, int]
) -> np.ndarray:
    """Return the selector's support on one bootstrap sample of the entities.

    The copies of an entity keep its ID, so they stay in one fold of the selector.
    """
    samples = inputs.samples
    entity_ids = np.arange(samples.n_samples) if samples.entity_ids is None else samples.entity_ids
    n_entities = entity_ids.max() + 1
    n_copies = np.random.default_rng(seed).multinomial(
        n_entities, np.full(n_entities, 1 / n_entities)
    )
    indices = np.repeat(np.arange(samples.n_samples), n_copies[entity_ids])
    model = clone(selector).set_params(n_jobs=1, progress=False, refit=True)
    if not is_integer(model.cv):  # given folds refer to other samples, and may separate the copies
        model.set_params(cv=SearchOptions.cv)
    inputs.fit_method(model, inputs.table.take(indices, axis=0), indices, entity_ids)
    return model.support_
