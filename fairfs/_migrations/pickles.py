"""Convert the unversioned pickles of dd337b7 and e580fb7 to the current plain state.

Each function in `UPGRADES` takes an earlier ``__dict__``, and returns the state of format 1.
"""

from collections.abc import Iterable
from math import isnan, nan
from typing import Any, NamedTuple

import numpy as np

type State = dict[str, Any]

TOLERANCE = 1e-12  # the difference up to which e580fb7 treated two values as equal


def upgrade_state(state: State, object_type: str) -> State:
    """Return `state` in format 1. `object_type` is a key of `UPGRADES`."""
    return UPGRADES[object_type](dict(state)) | {"format_version": 1}


def _rename_keys(state: State, new_keys: dict[str, str]) -> State:
    return {new_keys.get(key, key): value for key, value in state.items()}


def _upgrade_categories(record: object) -> State:
    """Convert a ``KnownLevels``. It kept only the most frequent of equivalent categories."""
    fields = vars(record)
    preferred = list(fields["commonest_with_gist"].values())
    return {
        "type": "categorical",
        "categories": (*preferred, *sorted(fields["known"].difference(preferred))),
        "allows_unseen": bool(fields["expects_new"]),
    }


def _make_schema(state: State, features: dict[int, State]) -> State:
    """Return an input schema, from what was recorded for the features at these column indices.

    Neither commit recorded ranges or missing rates, or distinguished numbers from dates.
    """
    names = state.get("feature_names_in_", range(state["n_features_in_"]))
    return {
        "features": [
            {"name": names[index], "index": index, "type": "unchecked"} | feature
            for index, feature in features.items()
        ],
        "column_count": state["n_features_in_"],
        "unnamed_labels": None,
    }


def _upgrade_encoder(state: State) -> State:
    if "codings_" in state:
        records = state.pop("known_", {})
        features: dict[int, State] = {}
        state["output_categories"] = {}
        for index, encoding in enumerate(state.pop("codings_")):
            if not isinstance(encoding, list):
                features[index] = {"median": None if isnan(encoding) else encoding}
                continue
            state["output_categories"][index] = encoding
            if index in records:
                features[index] = _upgrade_categories(records[index])
            else:  # dd337b7 stored only the categories that have an output column
                features[index] = {
                    "type": "categorical",
                    "categories": tuple(each for each in encoding if each is not None),
                    "allows_unseen": True,
                }
        state["input_schema"] = _make_schema(state, features)
    new_keys = {"keep_gaps": "keep_missing", "widths_": "output_column_counts"}
    return {"keep_missing": False, "max_categories": None} | _rename_keys(state, new_keys)


def _add_limit_defaults(state: State) -> State:
    """Both commits applied ``max_unfairness`` to a point estimate over all groups."""
    state = {"confidence": None, "small_groups": "include"} | state
    if "n_features_in_" in state:
        state |= {"limit_confirmed_": None, "excluded_groups_": []}
    return state


def _upgrade_shrinkage(state: State) -> State:
    if "shares_" in state:
        state["retained_fractions"] = state.pop("shares_").to_dict()
    return _add_limit_defaults(state)


def _upgrade_rival(state: State) -> State:
    if "encoder_" in state:
        state["input_schema"] = state["encoder_"][0].input_schema_.to_state()
        state |= {"largest_group_name": None, "excluded_group_names": set()}
    state["small_groups"] = "include"
    new_keys = {
        "encoder_": "preprocessor",
        "model_": "mitigator",
        "by_outcome_": "negative_and_positive_labels",
        "groups_": "group_names",
    }
    return _rename_keys(state, new_keys)


def _upgrade_selector(state: State) -> State:
    if "_history" in state:
        state["history"] = _upgrade_history(state.pop("_history"))
    elif "_path" in state:  # dd337b7
        state["history"] = _upgrade_first_history(state.pop("_path"), state.pop("_frontier"))
        state["classes_"] = state["estimator_"].classes_
        state["threshold_"] = None
    if "support_" in state:
        _upgrade_selector_inputs(state)
    if state.get("threshold_") is not None:  # mark the FixedThresholdClassifier as fitted
        state["estimator_"].estimator_ = state["estimator_"].estimator
    defaults = {"threshold": None, "selection_rate": None, "refit": True, "progress": True}
    return _add_limit_defaults(defaults | state)


def _upgrade_selector_inputs(state: State) -> None:
    """Replace ``Fillers`` and ``Spellings``, which dd337b7 did not have, by an input schema."""
    medians = vars(state.pop("_fillers"))["medians"] if "_fillers" in state else None
    categorical_columns = vars(state.pop("_spellings"))["columns"] if "_spellings" in state else {}
    column_indices = np.flatnonzero(state["support_"]).tolist()
    features: list[State] = [{} for _ in column_indices]
    if medians is not None:
        features = [{"median": median} for median in medians.tolist()]
    for index, (record, values, dtype) in categorical_columns.items():
        features[index] = _upgrade_categories(record) | {"original_values": values, "dtype": dtype}
    state["input_schema"] = _make_schema(state, dict(zip(column_indices, features, strict=True)))
    state["needs_imputation"] = medians is not None


class _Row(NamedTuple):
    """One evaluated subset. The fields are columns of ``path_``, ``frontier_`` and ``tried_``."""

    features: tuple[str, ...]
    score: float
    unfairness: float
    objective: float
    constant: bool
    threshold: float | None = None
    keeps_rate: bool = True
    refit_unfairness: float = nan


def _upgrade_first_history(path: list[tuple], frontier: list[tuple]) -> State:
    """dd337b7 stored only the path and the frontier, so ``tried_`` is their union."""
    path_rows = [_Row(*step) for step in path]
    frontier_rows = [
        _Row(features, score, unfairness, nan, is_constant)
        for features, score, unfairness, is_constant in frontier
    ]
    tried_rows = {row.features: row for row in path_rows + frontier_rows}
    return {
        "path": _make_path_table(path_rows),
        "frontier": _make_table(frontier_rows),
        "tried": _make_table(list(tried_rows.values())),
        "is_complete": False,
    }


def _upgrade_history(record: object) -> State:
    """Convert a ``History``, whose subsets are bit masks with one bit for each feature group."""
    history = vars(record)
    space = vars(history["space"])
    columns = list(zip(space["names"], space["feature_of_column"].tolist(), strict=True))

    def convert_trial(trial: tuple) -> _Row:
        subset, score, unfairness, objective, _, is_constant, threshold, keeps_rate = trial[:8]
        features = tuple(name for name, bit in columns if subset >> bit & 1)
        return _Row(features, score, unfairness, objective, is_constant, threshold, keeps_rate)

    def index_rows(trials: Iterable[tuple]) -> dict[tuple, _Row]:
        return {(row.features, row.threshold): row for row in map(convert_trial, trials)}

    tried = index_rows(history["tried"])
    eligible = index_rows(history["on_offer"])
    # A rejected trial has the larger of its cross-validated and its refit unfairness.
    for key, rejected in index_rows(history["rejected"]).items():
        unfairness = eligible[key].unfairness
        tried[key] = eligible[key] = rejected._replace(
            unfairness=unfairness,
            refit_unfairness=rejected.unfairness if rejected.unfairness > unfairness else nan,
        )
    path = [
        row._replace(
            refit_unfairness=tried.get((row.features, row.threshold), row).refit_unfairness
        )
        for row in map(convert_trial, history["path"])
    ]
    return {
        "path": _make_path_table(path),
        "frontier": _make_table(_find_frontier(list(eligible.values()), dict(columns))),
        "tried": _make_table(list(tried.values())),
        "is_complete": history["is_complete"],
    }


def _find_frontier(rows: list[_Row], feature_bits: dict[str, int]) -> list[_Row]:
    """Return the rows that ``frontier_`` had in e580fb7, in the same order."""

    def get_unfairness(row: _Row) -> float:
        return float(np.fmax(row.unfairness, row.refit_unfairness))

    def get_sort_key(row: _Row) -> tuple[float, float, int]:
        feature_count = len({feature_bits[name] for name in row.features})
        return -round(row.score, 12), round(get_unfairness(row), 12), feature_count

    frontier: list[_Row] = []
    for row in sorted([row for row in rows if row.keeps_rate] or rows, key=get_sort_key):
        if not frontier or get_unfairness(row) < get_unfairness(frontier[-1]) - TOLERANCE:
            frontier.append(row)
    return frontier[::-1]


def _make_table(rows: list[_Row]) -> dict[str, list]:
    names = ["features", "score", "unfairness", "refit_unfairness", "constant"]
    if any(row.threshold is not None for row in rows):
        names.append("threshold")
    if not all(row.keeps_rate for row in rows):
        names.append("keeps_rate")
    return {name: [getattr(row, name) for row in rows] for name in names}


def _make_path_table(rows: list[_Row]) -> dict[str, list]:
    table = _make_table(rows)
    subsets = table.pop("features")
    steps = list(zip([(), *subsets], subsets, strict=False))
    scores = table.pop("score")
    unfairness = table.pop("unfairness")
    return {
        "features": subsets,
        "added": [_subtract_features(current, previous) for previous, current in steps],
        "removed": [_subtract_features(previous, current) for previous, current in steps],
        "score": scores,
        "unfairness": unfairness,
        "refit_unfairness": table.pop("refit_unfairness"),
        "objective": [row.objective for row in rows],
        "score_change": np.diff(scores, prepend=nan).tolist(),
        "unfairness_change": np.diff(unfairness, prepend=nan).tolist(),
        **table,
    }


def _subtract_features(features: tuple[str, ...], excluded: tuple[str, ...]) -> tuple[str, ...]:
    excluded_names = set(excluded)
    return tuple(name for name in features if name not in excluded_names)


def _upgrade_recipe(state: State) -> State:
    """A recipe had no ranges or missing rates, and only the 200 most frequent categories."""
    types = {"number": "numeric", "text": "string", "boolean": "boolean"}
    layout = vars(state["layout"])
    columns = {name: vars(column) for name, column in state["columns"].items()}
    label_names = [state["target"], *state["sensitive"]]

    def make_schema(names: list[str], numeric_names: Iterable[str]) -> State:
        features = [
            {"name": name, "index": index, "type": "numeric"}
            if name in numeric_names
            else {
                "name": name,
                "index": index,
                "type": "categorical",
                "categories": columns[name]["levels"],
                "allows_unseen": True,
            }
            for index, name in enumerate(names)
        ]
        return {"features": features, "column_count": len(names), "unnamed_labels": None}

    numeric_names = [name for name in columns if columns[name]["kind"] == "number"]
    used_names = dict.fromkeys([*state["features"], *label_names])
    return {
        "input_schema": make_schema(state["features"], numeric_names),
        "label_schema": make_schema(label_names, state["cuts"]),
        "numeric_columns": tuple(name for name in used_names if columns[name]["kind"] != "text"),
        "id_columns": (),
        "target_column": state["target"],
        "sensitive_columns": state["sensitive"],
        "bin_edges": state["cuts"],
        "class_names": state["classes"],
        "one_vs_rest_class": state["against_the_rest"],
        "target_type": types[state["label_type"]],
        "file_format": {
            "delimiter": layout["separator"],
            "encoding": layout["encoding"],
            "sheet_name": layout["sheet"],
            "na_values": layout["missing"],
            "decimal_separators": layout["decimals"],
            "percent_columns": (),
            "extra_header_rows": layout["subheadings"],
        },
    }


UPGRADES = {
    "encoder": _upgrade_encoder,
    "recipe": _upgrade_recipe,
    "rival": _upgrade_rival,
    "selector": _upgrade_selector,
    "shrinkage": _upgrade_shrinkage,
}


def upgrade_saved_model(record: object) -> State:
    """Convert the ``SavedModel`` in a model file of format 1 to the dict of format 2."""
    saved = vars(record)
    model = vars(saved["model"])
    return {
        "estimator": model["estimator"],
        "class_names": model["classes"],
        "feature_columns": model["features"],
        "retained_fractions": model["shares"],
        "reversed_features": model["reversed"],
        "evaluated_subset_count": model["n_tried"],
        "recipe": saved["recipe"],
        "pos_label": saved["positive"],
        "unfairness_metric": saved["metric"],
        "max_unfairness": saved["limit"],
        "verdict": saved["verdict"],
        "compared_groups": saved["compared"],
    }
