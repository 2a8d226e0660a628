"""Create a `Dataset` from a user's file or DataFrame, after checking its rows and columns."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypedDict, Unpack

import pandas as pd
from pandas.api.types import is_bool_dtype, is_numeric_dtype

from fairfs._io.cell_parsing import convert_to_strings, is_percent_column
from fairfs._io.decompression import get_table_name
from fairfs._io.file_format import FileFormat, ReadingOptions
from fairfs._io.table_parsing import parse_numeric_strings, read_table
from fairfs._utils.categories import normalize_text
from fairfs._utils.diagnostics import Diagnostic, InputError, Parameter, Severity
from fairfs._utils.name_matching import match_name, wrap_in_list
from fairfs._utils.numeric_columns import infer_column_type
from fairfs._utils.parameter_validation import validate_choice
from fairfs._utils.types import TaskType
from fairfs.audit.duplicate_rows import check_duplicate_rows
from fairfs.audit.entities import detect_entity_column, encode_entities
from fairfs.audit.feature_checks import (
    MAX_NUMERIC_CODES,
    check_mixed_column,
    select_usable_features,
)
from fairfs.audit.group_merging import merge_equivalent_groups
from fairfs.audit.identifiers import find_id_columns
from fairfs.audit.recipe import Recipe, TargetType
from fairfs.audit.sensitive_checks import (
    MISSING_GROUP,
    assign_groups,
    check_group_sizes,
    exclude_small_groups,
)
from fairfs.audit.sensitive_copies import find_sensitive_copies
from fairfs.audit.target_checks import prepare_numeric_target, prepare_target
from fairfs.datasets import Dataset, load_dataset
from fairfs.encoding import InputSchema


class PreparationOptions(TypedDict, total=False):
    """The keyword arguments of `prepare`."""

    task: TaskType
    positive: str | None
    drop: str | Sequence[str]
    keep: str | Sequence[str]
    categorical: str | Sequence[str]
    group: str | None
    cut: Mapping[str, float | Sequence[float]] | None
    min_group_size: int


def load(
    file: str | Path | None,
    target: str,
    sensitive: str | Sequence[str],
    *,
    reading: ReadingOptions | None = None,
    **options: Unpack[PreparationOptions],
) -> Dataset:
    """Read a file, and apply `prepare` to its table.

    Parameters
    ----------
    file : str, Path or None
        A delimited text, Excel, OpenDocument, Parquet, Stata, SPSS, SAS or ARFF file, which may be
        compressed as ``.gz`` or ``.zip``. None selects the built-in diabetes data, whose target is
        ``"progression"``.
    target : str
        The name of the column to predict.
    sensitive : str or sequence of str
        The names of the sensitive columns.
    reading : dict, optional
        Options that override the detection of the file's format. `ReadingOptions` lists the keys.
    **options
        The keyword arguments of `prepare`.

    Returns
    -------
    Dataset
        The result of `prepare`, whose ``recipe`` also records the file's format.

    Examples
    --------
    >>> from fairfs.audit import load
    >>> data = load(None, "progression", ["sex"], drop=["age"])
    >>> data.X.shape
    (442, 9)
    """
    if file is None:
        example = load_dataset("diabetes")
        is_regression = options.get("task") == "regression"
        table = example.X.assign(progression=example.numeric_target if is_regression else example.y)
        return replace(prepare(table, target, sensitive, **options), name=example.name)
    # The `group` column must be parsed even if it is also in `drop`.
    group_key = normalize_text(options.get("group"))
    drop = wrap_in_list(options.get("drop", ()))
    categorical = wrap_in_list(options.get("categorical", ()))
    binned_keys = set(map(normalize_text, options.get("cut") or ()))
    required_columns = [target, *wrap_in_list(sensitive)]
    diagnostics: list[Diagnostic] = []
    table, file_format = read_table(
        file,
        required_columns,
        reading or {},
        diagnostics,
        drop=[name for name in drop if normalize_text(name) != group_key],
        categorical=[name for name in categorical if normalize_text(name) not in binned_keys],
    )
    declared_names = [
        *required_columns,
        *drop,
        *categorical,
        *wrap_in_list(options.get("keep", ())),
    ]
    declared_keys = {group_key, *map(normalize_text, declared_names)}
    for name in file_format.index_columns:
        if normalize_text(name) not in declared_keys:
            drop.append(name)
            message = f"Column {name!r} was excluded because it is the file's pandas index."
            diagnostics.append(Diagnostic("index_column", message, severity=Severity.INFO))
    options["drop"] = drop
    data = prepare(table, target, sensitive, **options)
    return replace(
        data,
        name=get_table_name(Path(file)),
        warnings=data.warnings + diagnostics,
        recipe=replace(data.recipe, file_format=file_format),
    )


def prepare(
    table: pd.DataFrame,
    target: str,
    sensitive: str | Sequence[str],
    *,
    task: TaskType = "classification",
    positive: str | None = None,
    drop: str | Sequence[str] = (),
    keep: str | Sequence[str] = (),
    categorical: str | Sequence[str] = (),
    group: str | None = None,
    cut: Mapping[str, float | Sequence[float]] | None = None,
    min_group_size: int = 1,
) -> Dataset:
    """Split a table into features, a target and sensitive groups, and check its data.

    Identifiers, dates, free text, constant columns and recoded copies of a sensitive column are
    excluded from the features. Rows with a missing or rare class are excluded. A column of numeric
    strings is converted to numbers. A name that matches no column exactly is matched ignoring case.

    Parameters
    ----------
    table : DataFrame
        The data.
    target : str
        The name of the column to predict.
    sensitive : str or sequence of str
        The names of the sensitive columns.
    task : {"classification", "regression"}, default="classification"
        With "classification", the target's values become class names. With "regression", they
        remain numbers.
    positive : str, optional
        The positive class. With more than two classes, the other classes are merged into one.
    drop : str or sequence of str, default=()
        Columns to exclude from the features. A dropped sensitive column still defines groups.
    keep : str or sequence of str, default=()
        Columns to use as features even if the checks would exclude them.
    categorical : str or sequence of str, default=()
        Columns whose values are codes for categories. Different codes are never merged, and the
        columns are features however many codes they have.
    group : str, optional
        The column that identifies entities, such as patients with several rows each. The IDs are
        returned as ``people``, so that the rows of an entity can stay in one fold. By default, such
        a column is detected.
    cut : mapping of str to float or sequence of float, optional
        The bin edges for a numeric target or sensitive column, by column name. A value that equals
        an edge belongs to the upper bin. For example, ``{"age": 40}`` makes two groups.
    min_group_size : int, default=1
        The minimum size of a sensitive group. The rows of smaller groups are excluded.

    Returns
    -------
    Dataset
        A `~fairfs.datasets.Dataset`. Its ``warnings`` name each excluded column and count the
        excluded rows. Pass its ``recipe`` to `load_like` to read a second file.

    Raises
    ------
    ValueError
        If a name is unknown, or the table cannot be used. The message names the cause.

    Examples
    --------
    >>> import pandas as pd
    >>> from fairfs.audit import prepare
    >>> table = pd.DataFrame(
    ...     {"id": range(120), "sex": ["f", "m"] * 60, "repaid": [0, 1, 1] * 40}
    ... )
    >>> data = prepare(table, "repaid", ["sex"])
    >>> data.warnings
    ["Column 'id' was excluded because it looks like an identifier."]
    """
    is_regression = validate_choice("task", task, ("classification", "regression")) == "regression"
    target = match_name(target, table)
    sensitive = _match_columns(sensitive, table)
    group = match_name(group, table) if group else None
    attributes = [target, *sensitive]
    bin_edges = {
        match_name(name, attributes, kind="target or sensitive column"): edges
        for name, value in (cut or {}).items()
        if (edges := tuple(wrap_in_list(value)))
    }
    categorical_names = set(_match_columns(categorical, table))
    excluded_names = {*_match_columns(drop, table), target, group or target}
    kept_names = set(_match_columns(keep, table))
    _check_column_roles(target, sensitive, group, kept_names & excluded_names)

    numeric_attributes = {*bin_edges, target} if is_regression else set(bin_edges)
    diagnostics: list[Diagnostic] = []
    percent_columns = tuple(name for name in table if is_percent_column(table[name]))
    table = table.copy(deep=False)
    for name, column in table.select_dtypes(exclude=["number", "bool", "datetime"]).items():
        must_be_numeric = name in numeric_attributes
        if name in sensitive and not must_be_numeric and name not in categorical_names:
            table[name] = merge_equivalent_groups(column, diagnostics)
            if column.nunique() <= MAX_NUMERIC_CODES:
                continue  # a string among a few numeric codes is another group
        if not must_be_numeric and name in excluded_names | categorical_names:
            continue
        if must_be_numeric or column.dtype != "category":
            table[name] = parse_numeric_strings(table[name])
        if not is_numeric_dtype(table[name]) and (must_be_numeric or name not in kept_names):
            check_mixed_column(table[name], diagnostics, must_be_numeric=must_be_numeric)

    convert_target = prepare_numeric_target if is_regression else prepare_target
    y, positive, is_one_vs_rest = convert_target(
        table[target], bin_edges.get(target), positive, diagnostics
    )
    rows = _select_rows(table, y.index).copy(deep=False)
    for name in categorical_names:
        rows[name] = convert_to_strings(rows[name])

    entity_column = group or detect_entity_column(
        rows.drop(columns=[*attributes, *kept_names]), rows[attributes], diagnostics
    )
    entity_ids = encode_entities(rows[entity_column], diagnostics) if entity_column else None

    groups = pd.DataFrame(index=y.index)
    for name in sensitive:
        # Binning needs the numbers, even if the column is a categorical feature.
        column = table[name].loc[y.index] if name in bin_edges else rows[name]
        groups[name] = assign_groups(column, bin_edges.get(name), entity_ids, diagnostics)
    groups = exclude_small_groups(groups, min_group_size, diagnostics)
    for name in sensitive:
        check_group_sizes(groups[name], diagnostics)

    rows = _select_rows(rows, groups.index)
    y = y.loc[groups.index]
    entity_ids = None if entity_ids is None else entity_ids.loc[groups.index]
    check_duplicate_rows(rows, diagnostics)
    candidates = rows.drop(columns=list(excluded_names | {entity_column or target}))
    X = select_usable_features(
        candidates, sensitive, kept_names | categorical_names, entity_ids, diagnostics
    )
    copies = find_sensitive_copies(
        X.drop(columns=[*sensitive, *kept_names], errors="ignore"),
        groups.mask(groups == MISSING_GROUP),
        table.loc[groups.index, [name for name in sensitive if name in bin_edges]],
        diagnostics,
    )
    X = X.drop(columns=copies)
    if X.columns.empty:
        raise InputError(
            "no_features",
            t"No column can be used as a feature. Identifiers, dates, free text and copies of a "
            t"sensitive column are excluded unless they are passed as {Parameter('keep')}.",
        )

    classes = () if is_regression else tuple(sorted(y.unique()))
    labels = {
        name: table[name].loc[y.index]
        if name in numeric_attributes
        else convert_to_strings(rows[name])
        for name in attributes
    }
    used_names = list(dict.fromkeys([*X, *attributes]))
    recipe = Recipe(
        input_schema=_fit_schema(X),
        label_schema=_fit_schema(pd.DataFrame(labels)),
        numeric_columns=tuple(name for name in used_names if is_numeric_dtype(table[name])),
        id_columns=find_id_columns(rows.drop(columns=used_names), entity_column),
        target=target,
        sensitive=tuple(sensitive),
        bin_edges=bin_edges,
        classes=classes,
        one_vs_rest_class=positive if is_one_vs_rest else None,
        target_type=_infer_target_type(table[target], classes),
        file_format=FileFormat(percent_columns=percent_columns),
    )
    return Dataset(
        name="table",
        X=X.reset_index(drop=True),
        y=y.reset_index(drop=True),
        sensitive=groups.reset_index(drop=True),
        people=None if entity_ids is None else entity_ids.to_numpy(),
        positive=positive,
        rows_read=len(table),
        warnings=diagnostics,
        recipe=recipe,
        task=task,
    )


def _match_columns(names: str | Sequence[str], table: pd.DataFrame) -> list[str]:
    """Return the distinct columns of `table` that `names` refer to, in the order of `names`."""
    return list(dict.fromkeys(match_name(name, table) for name in wrap_in_list(names)))


def _check_column_roles(
    target: str, sensitive: Sequence[str], group: str | None, kept_and_excluded: set[str]
) -> None:
    if target in sensitive or group in (target, *sensitive):
        raise InputError(
            "conflicting_columns",
            t"{Parameter('target')}, {Parameter('sensitive')} and {Parameter('group')} must be "
            t"different columns.",
        )
    if kept_and_excluded:
        raise InputError(
            "conflicting_columns",
            t"{Parameter('keep')} contains {min(kept_and_excluded)!r}, which is also passed as "
            t"{Parameter('target')}, {Parameter('group')} or {Parameter('drop')}.",
        )


def _select_rows(table: pd.DataFrame, index: pd.Index) -> pd.DataFrame:
    """Return the rows in `index`, which is a subset of the table's. Avoid a copy if possible."""
    return table if len(index) == len(table) else table.loc[index]


def _fit_schema(table: pd.DataFrame) -> InputSchema:
    """Fit a schema in which string columns remain categorical, even if they contain numbers."""
    string_names = [name for name in table if infer_column_type(table[name]) == "categorical"]
    return InputSchema.from_table(table.astype(dict.fromkeys(string_names, "category")))


def _infer_target_type(column: pd.Series, classes: Sequence[str]) -> TargetType:
    if is_bool_dtype(column) or {name.lower() for name in classes} == {"true", "false"}:
        return "boolean"
    return "numeric" if is_numeric_dtype(column) else "string"
