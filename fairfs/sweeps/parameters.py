"""Validate the parameters of `sweep` that accept one value or several."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields
from typing import Any, cast

from fairfs._search.objective import Objective, validate_confidence
from fairfs._search.options import SearchOptions
from fairfs._utils.parameter_validation import is_integer, validate_number

# Parameters of FairFeatureSelector, and the parameters of `sweep` that replace them.
REPLACED_PARAMETERS = {
    "estimator": "estimators",
    "unfairness_metric": "unfairness_metrics",
    "unfairness_weight": "unfairness_weights",
    "random_state": "repeats",
}


def make_sweep_options(**parameters: Any) -> SearchOptions:
    for name, replacement in REPLACED_PARAMETERS.items():
        if name in parameters:
            raise TypeError(f"sweep takes {replacement}, not {name}.")
    if unknown_names := sorted(parameters.keys() - {each.name for each in fields(SearchOptions)}):
        raise TypeError(f"sweep has no parameter {unknown_names[0]!r}.")
    options = SearchOptions(**parameters)
    if not is_integer(options.cv) and not hasattr(options.cv, "split"):
        raise ValueError(
            "In a sweep, cv splits each outer training set: give a number or a splitter, "
            "or use outer_cv."
        )
    return options


def make_named_values[Value](
    parameter: str, values: Iterable[Value] | Mapping[str, Value], get_name: Callable[[Value], str]
) -> dict[str, Value]:
    """Return `values` as a dict, naming them with `get_name` unless they are a mapping."""
    items = cast(list[Value], _convert_to_list(parameter, values))
    if isinstance(values, Mapping):
        return dict(values)
    for name, count in Counter(map(get_name, items)).items():
        if count > 1:
            raise ValueError(
                f"{parameter} has more than one {name}. Pass a dict, to give each a name."
            )
    return {get_name(item): item for item in items}


def make_objectives(
    metrics: Iterable[str],
    options: SearchOptions,
    *,
    weights: float | Iterable[float],
    limits: float | Iterable[float] | None,
) -> list[Objective]:
    """Return an objective for each metric and each limit or, without limits, each weight."""
    confidence = validate_confidence(options.confidence, options.protocol)
    if limits is None:
        weights = _validate_numbers("unfairness_weights", weights)
        return [Objective(metric, weight=weight) for metric in metrics for weight in weights]
    limits = _validate_numbers("max_unfairness", limits)
    return [
        Objective(metric, limit=limit, confidence=confidence)
        for metric in metrics
        for limit in limits
    ]


def validate_repeats(repeats: int | Iterable[int]) -> list[int]:
    """Return the repeats' numbers, which are also their seeds."""
    seeds = _convert_to_list("repeats", range(repeats) if is_integer(repeats) else repeats)
    are_valid = all(is_integer(seed) and 0 <= seed < 2**32 for seed in seeds)
    if not are_valid or len(set(seeds)) < len(seeds):
        raise ValueError(
            f"repeats is {repeats!r}, but must be a count, or a list of different numbers from 0."
        )
    return [int(seed) for seed in seeds]


def _convert_to_list[Value](parameter: str, values: Value | Iterable[Value]) -> list[Value]:
    is_single = isinstance(values, str) or hasattr(values, "fit")  # a Pipeline is iterable too
    items = (
        list(values) if isinstance(values, Iterable) and not is_single else [cast(Value, values)]
    )
    if not items:
        raise ValueError(f"{parameter} is empty, so there is nothing to evaluate.")
    return items


def _validate_numbers(parameter: str, values: float | Iterable[float]) -> list[float]:
    numbers = [
        validate_number(f"One of {parameter}", value)
        for value in _convert_to_list(parameter, values)
    ]
    if len(set(numbers)) < len(numbers):
        raise ValueError(f"{parameter} has a value twice: {numbers}.")
    return numbers
