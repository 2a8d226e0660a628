"""The ``Metric`` objects of e580fb7 under ``protocol="paper"``, as its checkpoints hashed them."""

from collections.abc import Callable, Sequence
from typing import Any

MODULE = "fairfs.metrics.definitions"


def make_reference(qualified_name: str) -> list[object]:
    """Return a value with the fingerprint that this class or function of fairfs had."""
    module, _, name = qualified_name.rpartition(".")
    return [(module, (name, ()))]


def make_instance(class_name: str, /, **fields: object) -> list[object]:
    """Return a value with the fingerprint that an instance with these `fields` had."""
    return [make_reference(class_name), fields]


def _make_rate(name: str, function: str, rows: str = "rows", *, fill_zero: bool = False) -> object:
    return make_instance(
        f"{MODULE}.Rate",
        name=name,
        of=make_reference(f"{MODULE}.{function}"),
        among=rows,
        zero_if_undefined=fill_zero,
    )


def _make_record(
    name: str,
    *,
    sentence: str,
    rates: Sequence[object] = (),
    paper_rates: Sequence[object] = (),
    mean_of: Sequence[object] = (),
    function: Callable | None = None,
    compare: str = "difference",
    needs_positive: bool = True,
    conditional_on: str | None = None,
    other_names: Sequence[str] = (),
) -> object:
    return make_instance(
        f"{MODULE}.Metric",
        name=name,
        sentence=sentence,
        rates=rates or paper_rates,
        paper_rates=paper_rates,
        mean_of=mean_of,
        function=function,
        compare=make_reference(f"{MODULE}.{compare}"),
        needs_positive=needs_positive,
        conditional_on=conditional_on,
        other_names=other_names,
    )


_SELECTION_RATE = _make_rate("selection rate", "_selection_rate")
_RECALL = ("recall", "_recall", "positive rows")
_FALSE_POSITIVE_RATE = ("false positive rate", "_false_positive_rate", "negative rows")

BUILT_IN_METRICS: dict[str, dict[str, Any]] = {
    "overall_accuracy_equality": {
        "sentence": "The model should be right as often in every group.",
        "rates": [_make_rate("accuracy", "_accuracy")],
        "needs_positive": False,
    },
    "statistical_parity": {
        "sentence": "The same share of every group should be given the outcome.",
        "rates": [_SELECTION_RATE],
        "needs_positive": False,
        "other_names": ["demographic_parity"],
    },
    "conditional_procedure": {
        "sentence": "Those who truly have the outcome should be found as often in every group.",
        "paper_rates": [_make_rate(*_RECALL, fill_zero=True)],
        "conditional_on": "truth",
        "other_names": ["equal_opportunity"],
    },
    "conditional_use_accuracy_equality": {
        "sentence": "A prediction of the outcome should come true as often in every group.",
        "rates": [_make_rate("precision", "_precision", fill_zero=True)],
        "conditional_on": "prediction",
        "other_names": ["predictive_parity"],
    },
    "treatment_equality": {
        "sentence": "The model's errors should lean the same way in every group.",
        "paper_rates": [_make_rate("ratio of errors", "_error_ratio")],
        "needs_positive": False,
    },
}
BUILT_IN_METRICS |= {
    "total_average_equality": {
        "sentence": "The groups should be alike on average over five measures of fairness.",
        "mean_of": [_make_record(name, **fields) for name, fields in BUILT_IN_METRICS.items()],
    },
    "equalized_odds": {
        "sentence": "Misses should be as common in every group, and so should false alarms.",
        "rates": [_make_rate(*_RECALL), _make_rate(*_FALSE_POSITIVE_RATE)],
        "needs_positive": False,
        "conditional_on": "truth",
    },
    "disparate_impact": {
        "sentence": (
            "Every group should get the favourable outcome nearly as often as the most favoured."
        ),
        "rates": [_SELECTION_RATE],
        "compare": "ratio",
    },
}
# fairlearn's functions that were computed from counts, without the suffix _difference or _ratio.
_FAIRLEARN_METRICS = {
    "demographic_parity": BUILT_IN_METRICS["statistical_parity"],
    "equal_opportunity": BUILT_IN_METRICS["conditional_procedure"],
    "equalized_odds": BUILT_IN_METRICS["equalized_odds"]
    | {"rates": [_make_rate(*rate, fill_zero=True) for rate in (_RECALL, _FALSE_POSITIVE_RATE)]},
}


def make_metric(metric: str | Callable) -> object:
    """Return the record of a metric's name or function, or None for a name that was added later."""
    if callable(metric):
        function = getattr(metric, "func", metric)  # of a functools.partial
        name = getattr(function, "__name__", type(function).__name__)
        is_fairlearn = str(getattr(function, "__module__", "")).startswith("fairlearn.")
        is_ratio = is_fairlearn and getattr(function, "_transform", name).endswith("ratio")
        return _make_record(
            name,
            sentence=f"The groups should be alike by {name}.",
            function=metric,
            compare="ratio" if is_ratio else "difference",
        )
    if metric in BUILT_IN_METRICS:
        return _make_record(metric, **BUILT_IN_METRICS[metric])
    prefix, _, comparison = metric.rpartition("_")
    if prefix in _FAIRLEARN_METRICS:
        return _make_record(metric, **_FAIRLEARN_METRICS[prefix], compare=comparison)
    return None
