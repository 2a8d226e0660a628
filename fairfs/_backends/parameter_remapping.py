"""Remap an estimator's column parameters from the full table to a subset of its columns.

A column parameter refers to columns by name or by index, as ``monotonic_cst`` does. Users specify
it for the full table. Without remapping, an index would refer to another column in each subset.
A parameter that cannot be remapped raises an error.
"""

import ast
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import OneToOneFeatureMixin, clone
from sklearn.compose import ColumnTransformer
from sklearn.dummy import DummyClassifier
from sklearn.feature_selection import SelectorMixin
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder

from fairfs._backends.capabilities import is_lightgbm
from fairfs._utils.parameter_validation import is_integer
from fairfs._utils.tables import get_column_indices
from fairfs._utils.types import Estimator, Table

# The column parameters of scikit-learn, LightGBM and XGBoost, grouped by the form of their value.
MONOTONIC_PARAMETERS = {"monotonic_cst", "monotone_constraints", "monotone_constraint", "mc"}
PER_COLUMN_PARAMETERS = {
    "categories",
    "cegb_penalty_feature_coupled",
    "cegb_penalty_feature_lazy",
    "drop",
    "fc",
    "feature_contri",
    "feature_contrib",
    "feature_penalty",
    "feature_types",
    "feature_weights",
    "fp",
    "max_bin_by_feature",
    "min_categories",
    "n_bins",
}
CATEGORICAL_PARAMETERS = {
    "cat_column",
    "cat_feature",
    "cat_features",
    "categorical_column",
    "categorical_feature",
    "categorical_features",
}
INTERACTION_PARAMETERS = {"interaction_cst", "interaction_constraints"}
FILE_PARAMETERS = {
    "forced_splits",
    "forced_splits_file",
    "forced_splits_filename",
    "forcedbins_filename",
    "forcedsplits_filename",
    "fs",
}
COLUMN_PARAMETERS = (
    MONOTONIC_PARAMETERS
    | PER_COLUMN_PARAMETERS
    | CATEGORICAL_PARAMETERS
    | INTERACTION_PARAMETERS
    | FILE_PARAMETERS
)
GRID_PARAMETERS = {"param_grid", "param_distributions"}
# Other estimators may use these short names, and OneHotEncoder's "drop", for something else.
LIGHTGBM_ABBREVIATIONS = {"fc", "fp", "fs", "mc"}
# These values of a column parameter do not refer to any column.
KEYWORD_VALUES = ("", "auto", "first", "from_dtype", "if_binary", "pairwise", "no_interactions")
CHANGED_COLUMNS_REASON = "an earlier step changes the columns"


class ColumnMapping(NamedTuple):
    """Maps the input columns of one step of an estimator to its source columns.

    The source columns are those that the step would receive from the user's full table.
    """

    source_names: list[str]
    source_indices: np.ndarray  # for each input column, the index of its source column
    encoded_sources: frozenset[int] = frozenset()  # the categorical sources that fairfs encoded
    raw_table: Table | None = None  # the user's table, if the step would receive it unchanged

    def find_input_indices(self, sources: Sequence[int]) -> list[int]:
        """Return the input columns of `sources`, in that order. An absent source has none."""
        return [
            index
            for source in sources
            for index in np.flatnonzero(self.source_indices == source).tolist()
        ]

    def select_sources(self, sources: list[int]) -> ColumnMapping:
        """Return the mapping for a nested step that receives only the columns `sources`."""
        present = [index for index, source in enumerate(sources) if source in self.source_indices]
        names = [self.source_names[source] for source in sources]
        return ColumnMapping(names, np.array(present, int))


def has_column_parameters(estimator: Estimator) -> bool:
    """Return whether `estimator`, or any estimator inside it, refers to specific columns."""
    return any(
        isinstance(value, ColumnTransformer) or _is_column_parameter(estimator, name, value)
        for name, value in estimator.get_params().items()
    )


def _is_column_parameter(estimator: Estimator, path: str, value: Any) -> bool:
    """Return whether `value` refers to columns. `path` is a key of ``estimator.get_params()``."""
    step_path, _, name = path.rpartition("__")
    if value is None or not (name in COLUMN_PARAMETERS or name in GRID_PARAMETERS):
        return False
    step = estimator.get_params().get(step_path, estimator) if step_path else estimator
    if name in GRID_PARAMETERS:
        return any(
            _is_column_parameter(step.estimator, grid_path, candidate)
            for grid in (value if isinstance(value, list) else [value])
            for grid_path, candidates in grid.items()
            for candidate in (candidates if isinstance(candidates, Sequence) else [])
        )
    if name == "drop" and not isinstance(step, OneHotEncoder):
        return False
    if name in LIGHTGBM_ABBREVIATIONS and not is_lightgbm(step):
        return False
    if isinstance(value, str):
        return value not in KEYWORD_VALUES
    return isinstance(value, Mapping | Sequence | np.ndarray) or hasattr(value, "to_numpy")


def remap_parameters(estimator: Estimator, mapping: ColumnMapping) -> Estimator:
    """Return a clone for the input columns of `mapping`, or a DummyClassifier if it uses none."""
    estimator = clone(estimator)
    return estimator if _remap_step(estimator, mapping) else DummyClassifier()


def _remap_step(step: Estimator | str, mapping: ColumnMapping | None) -> bool:
    """Remap the parameters of `step` in place, and return whether it uses any input column.

    `mapping` is None if an earlier step has derived new columns from the user's columns.
    """
    if isinstance(step, str):
        return step != "drop"
    if isinstance(step, Pipeline):
        return _remap_pipeline(step, mapping)
    if isinstance(step, ColumnTransformer):
        return _remap_column_transformer(step, mapping)
    for name, value in step.get_params(deep=False).items():
        if _is_column_parameter(step, name, value):
            step.set_params(**{name: _remap_value(step, name, value, mapping)})
    uses_columns = [
        _remap_step(inner_estimator, mapping if has_same_input else None)
        for inner_estimator, has_same_input in _iter_inner_estimators(step)
    ]
    return any(uses_columns) or not uses_columns


def _iter_inner_estimators(step: Estimator) -> Iterator[tuple[Estimator, bool]]:
    """Yield each estimator directly inside `step`, and whether both receive the same columns."""
    selects_columns = isinstance(step, SelectorMixin) or hasattr(step, "bootstrap_features")
    for name, value in step.get_params(deep=False).items():
        is_named_list = isinstance(value, list) and all(isinstance(pair, tuple) for pair in value)
        for item in [pair[-1] for pair in value] if is_named_list else [value]:
            if hasattr(item, "fit") and hasattr(item, "get_params"):
                yield item, not selects_columns and name != "final_estimator"


def _remap_pipeline(pipeline: Pipeline, mapping: ColumnMapping | None) -> bool:
    uses_columns = True
    for _, step in pipeline.steps:
        if step is None or isinstance(step, str):  # "passthrough"
            continue
        uses_columns &= _remap_step(step, mapping)
        is_imputer = isinstance(step, SimpleImputer | KNNImputer) and not step.add_indicator
        keeps_columns = is_imputer or isinstance(step, OneToOneFeatureMixin)
        mapping = mapping._replace(raw_table=None) if mapping and keeps_columns else None
    return uses_columns


def _remap_column_transformer(step: ColumnTransformer, mapping: ColumnMapping | None) -> bool:
    transformers = []
    assigned_sources: set[int] = set()
    uses_columns = False
    for name, transformer, columns in step.transformers:
        if callable(columns) and mapping and mapping.raw_table is not None:
            columns = columns(mapping.raw_table)
        if callable(columns):  # the function selects from any input, and needs no remapping
            uses_columns |= _remap_step(transformer, None)
            transformers.append((name, transformer, columns))
            continue
        if mapping is None:
            raise _make_remapping_error(step, f"transformer {name!r}", CHANGED_COLUMNS_REASON)
        parameter = f"The ColumnTransformer's {name!r}"
        sources = _resolve_columns(parameter, columns, mapping.source_names)
        assigned_sources.update(sources)
        indices = mapping.find_input_indices(sources)
        if indices:
            uses_columns |= _remap_step(transformer, mapping.select_sources(sources))
        is_scalar = isinstance(columns, str) or is_integer(columns)  # selects a 1-D column
        transformers.append((name, transformer, indices[0] if indices and is_scalar else indices))
    step.transformers = transformers
    if mapping is None:
        return _remap_step(step.remainder, None) or uses_columns
    unassigned_sources = sorted(set(range(len(mapping.source_names))) - assigned_sources)
    remainder = mapping.select_sources(unassigned_sources)
    has_remainder = len(remainder.source_indices) > 0
    return (has_remainder and _remap_step(step.remainder, remainder)) or uses_columns


def _resolve_columns(parameter: str, columns: Any, names: list[str]) -> list[int]:
    """Convert column names, indices, a boolean mask or a slice to indices into `names`."""
    if isinstance(columns, slice):
        all_indices = list(range(len(names)))
        if not isinstance(columns.start, str) and not isinstance(columns.stop, str):
            return all_indices[columns]
        bounds = [columns.start or 0, columns.stop or all_indices[-1]]
        first, last = get_column_indices(parameter, bounds, names)
        return all_indices[first : last + 1]
    keys = [columns] if isinstance(columns, str) or is_integer(columns) else list(columns)
    if keys and all(isinstance(key, bool | np.bool_) for key in keys):
        return np.flatnonzero(_validate_length(parameter, keys, names)).tolist()
    keys = [key + len(names) if is_integer(key) and key < 0 else key for key in keys]
    return get_column_indices(parameter, keys, names)


def _validate_length(parameter: str, values: list[Any], names: list[str]) -> list[Any]:
    if len(values) != len(names):
        raise ValueError(
            f"{parameter} has {len(values)} values, but must have one for each of the "
            f"{len(names)} columns."
        )
    return values


def _remap_value(step: Estimator, name: str, value: Any, mapping: ColumnMapping | None) -> object:
    """Return the value of the parameter `name` for the input columns, in terms of indices."""
    if mapping is None:
        raise _make_remapping_error(step, name, CHANGED_COLUMNS_REASON)
    if name in FILE_PARAMETERS or name in GRID_PARAMETERS:
        raise _make_remapping_error(step, name, "its value is a file or a parameter grid")
    if isinstance(value, str):
        value = _parse_list(step, name, value)
    names = mapping.source_names
    if name in CATEGORICAL_PARAMETERS:
        sources = {*_resolve_columns(name, value, names), *mapping.encoded_sources}
        return mapping.find_input_indices(sorted(sources)) or None
    if name in INTERACTION_PARAMETERS:
        groups = [mapping.find_input_indices(_resolve_columns(name, keys, names)) for keys in value]
        groups = [group for group in groups if group]
        is_xgboost = hasattr(step, "get_xgb_params")  # XGBoost accepts indices only in a string
        return json.dumps(groups) if groups and is_xgboost else groups or None
    if name in PER_COLUMN_PARAMETERS:
        values = _validate_length(name, list(value), names)
        return [values[source] for source in mapping.source_indices]
    constraints = _expand_monotonic_constraints(name, value, names)
    for source in mapping.encoded_sources:
        if constraints[source]:
            reason = f"{names[source]!r} is categorical, and has no order"
            raise _make_remapping_error(step, name, reason)
    return tuple(constraints[source] for source in mapping.source_indices)


def _expand_monotonic_constraints(parameter: str, value: Any, names: list[str]) -> list[int]:
    """Return a constraint for each column. A column that `value` omits is unconstrained."""
    if isinstance(value, Mapping):
        indices = get_column_indices(parameter, list(value), names)
        constraints = dict(zip(indices, value.values(), strict=True))
        return [constraints.get(index, 0) for index in range(len(names))]
    return _validate_length(parameter, [*value, *[0] * (len(names) - len(value))], names)


def _parse_list(step: Estimator, name: str, string: str) -> Sequence[Any]:
    """Parse a list in the syntax of LightGBM or XGBoost: "(1,0)", "[0,1],[2]" or "name:a,b"."""
    if string.startswith("name:"):
        return string.removeprefix("name:").split(",")
    try:
        value = ast.literal_eval(string)
    except ValueError, SyntaxError:
        raise _make_remapping_error(step, name, f"{string!r} is not a list") from None
    value = value if isinstance(value, Sequence) else [value]
    is_single_group = name in INTERACTION_PARAMETERS and all(map(is_integer, value))
    return [value] if is_single_group else value


def _make_remapping_error(step: Estimator, parameter: str, reason: str) -> ValueError:
    return ValueError(
        f"{type(step).__name__}'s {parameter} refers to columns by name or index, and cannot be "
        f"remapped to each subset, because {reason}. Preprocess those columns before the search, "
        "or omit the parameter."
    )
