"""Load a second file with the recipe of the training table, so that both are encoded alike."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from fairfs._io.cell_parsing import (
    THOUSANDS_SEPARATORS,
    FactorizedColumn,
    convert_to_strings,
    has_percent_sign,
    parse_most_numbers,
)
from fairfs._io.file_format import FileFormat, ReadingOptions
from fairfs._io.header_detection import ExpectedColumns
from fairfs._io.readers import make_no_rows_error, read_cells
from fairfs._io.table_parsing import parse_numeric_columns
from fairfs._utils.categories import clean_text, normalize_text
from fairfs._utils.diagnostics import Diagnostic, InputError
from fairfs._utils.name_matching import match_name, wrap_in_list
from fairfs.audit.column_binning import bin_column
from fairfs.audit.feature_checks import MAX_QUOTED_LENGTH, make_missing_parameter
from fairfs.audit.group_merging import expand_initials
from fairfs.audit.identifiers import choose_id_column, read_ids
from fairfs.audit.non_data_rows import (
    convert_cells,
    find_label_only_rows,
    find_summary_rows,
    format_row_numbers,
)
from fairfs.audit.percentages import match_percent_notation
from fairfs.audit.recipe import Recipe
from fairfs.audit.sensitive_checks import MISSING_GROUP
from fairfs.audit.target_checks import merge_negative_classes
from fairfs.encoding import FeatureSchema


@dataclass(frozen=True, eq=False, kw_only=True)
class NewRows:
    """The result of `load_like`, which has every data row of a file in the original order.

    The index of each table is the row's number in the file.

    Attributes
    ----------
    X : DataFrame
        The features.
    y : Series or None
        The class of each row or, for regression, its number, which may be missing. None if the
        file has no target column.
    sensitive : DataFrame
        The group of each row, for the sensitive columns that the file contains.
    ids : Series of str or None
        The identifier column as it is written in the file, if there is one.
    is_empty : Series of bool
        The rows that have no feature value, and must not get a prediction.
    missing_counts, unseen_counts : dict of str to int
        The number of missing values and of unseen categories, for each feature that has any.
    warnings : list of str
        The warnings about the file. Each also has the attributes ``code`` and ``severity``.
    """

    X: pd.DataFrame
    y: pd.Series | None
    sensitive: pd.DataFrame
    ids: pd.Series | None
    is_empty: pd.Series
    missing_counts: dict[Hashable, int]
    unseen_counts: dict[Hashable, int]
    warnings: list[Diagnostic]


def load_like(
    file: str | Path,
    recipe: Recipe,
    *,
    features: str | Sequence[str] | None = None,
    id_column: str | None = None,
    reading: ReadingOptions | None = None,
) -> NewRows:
    """Read a file with the column types and categories of the training table.

    The file's type, separator, encoding and column order may differ from those of the training
    file. Blank rows and rows of totals are skipped.

    Parameters
    ----------
    file : str or Path
        The file to read.
    recipe : Recipe
        The ``recipe`` of the `~fairfs.datasets.Dataset` that `load` or `prepare` returned.
    features : str or sequence of str, optional
        The features to read, which the file must contain. By default, all features of `recipe`.
    id_column : str, optional
        The column that identifies the rows. By default, it is detected.
    reading : dict, optional
        As for `load`.

    Returns
    -------
    NewRows
        The features and, if the file contains them, the classes and groups.

    Raises
    ------
    ValueError
        If a feature is absent or blank, has other categories or another scale than in the training
        table, or cannot be converted unambiguously.

    Examples
    --------
    >>> import tempfile
    >>> from fairfs import audit
    >>> data = audit.load(None, "progression", ["sex"])
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     data.X.head(3).to_csv(f"{directory}/new.csv", index=False)
    ...     new_rows = audit.load_like(f"{directory}/new.csv", data.recipe)
    >>> new_rows.X.shape
    (3, 10)
    """
    features = wrap_in_list(recipe.features if features is None else features)
    features = [match_name(name, recipe.features, kind="feature") for name in features]
    schema = recipe.input_schema.select_features(features)
    reading = reading or {}
    diagnostics: list[Diagnostic] = []
    expected = ExpectedColumns(
        names=list(dict.fromkeys([*features, *recipe.label_schema.feature_names])),
        header_rows=reading.get("header_rows") or 1,
        ignores_other_columns=True,
    )
    table, file_format = read_cells(file, expected, reading, recipe.file_format, diagnostics)
    table = _rename_columns(table, expected.names, required=features)
    table = _skip_extra_header_rows(table, expected.names, recipe.file_format)
    cells = convert_cells(table)
    all_features = [*recipe.label_schema.features, *recipe.input_schema.features]
    if len(table) and (is_summary := find_summary_rows(cells, all_features)).any():
        message = f"Rows of totals skipped: {format_row_numbers(table.index[is_summary])}."
        diagnostics.append(Diagnostic("summary_rows", message))
        table = table[~is_summary]
        cells = cells[~is_summary]
    if not len(table):
        raise make_no_rows_error(Path(file))
    used_table = table[[name for name in expected.names if name in table]]
    columns = _parse_columns(used_table, file_format, recipe, reading.get("decimal"))

    def read_column(feature: FeatureSchema) -> pd.Series:
        name = str(feature.name)
        return _convert_column(columns[name], table[name], feature, recipe, diagnostics)

    labels = {
        str(label.name): _convert_to_labels(read_column(label), label, recipe)
        for label in recipe.label_schema.features
        if label.name in columns
    }
    y = labels.pop(recipe.target, None)
    X = pd.DataFrame({each.name: read_column(each) for each in schema.features}, table.index)
    is_empty = find_label_only_rows(cells, X, schema.features)
    if not is_empty.all():
        result = schema.convert_table(X[~is_empty])
        is_empty[~is_empty] = result.is_empty_row
    if is_empty.all():
        message = f"Every row of {Path(file).name} is blank in the features {features}."
        raise InputError("no_feature_values", message)
    diagnostics += [each for each in result.diagnostics if each.code != "empty_rows"]
    if is_empty.any():
        message = f"Rows without any feature value: {format_row_numbers(X.index[is_empty])}."
        diagnostics.append(Diagnostic("empty_records", message))

    if id_column:
        id_column = match_name(id_column, table)
    else:
        used_names = [*recipe.features, *expected.names]
        id_column = choose_id_column(table, recipe.id_columns, used_names)
    X = result.X.reindex(X.index)[features]
    return NewRows(
        X=X.astype(dict.fromkeys(X.select_dtypes("category"), object)),
        y=y,
        sensitive=pd.DataFrame(labels, index=X.index).fillna(MISSING_GROUP),
        ids=read_ids(table[id_column], diagnostics) if id_column else None,
        is_empty=is_empty,
        missing_counts=result.missing_counts,
        unseen_counts=result.unseen_counts,
        warnings=list(dict.fromkeys(diagnostics)),
    )


def _rename_columns(
    table: pd.DataFrame, names: Sequence[str], *, required: Sequence[str]
) -> pd.DataFrame:
    """Rename the columns that match `names` to `names`. Only `required` must exist."""
    other_names = [name for name in table if name not in names]
    other_keys = set(map(normalize_text, other_names))
    result = table.copy(deep=False)
    for name in names:
        if name not in table and (name in required or normalize_text(name) in other_keys):
            result = result.rename(columns={match_name(name, other_names or table): name})
    for name in required:
        if name not in result:  # two features differ only in case, and the file has one of them
            raise InputError("unknown_name", f"There is no column {name!r}.")
    return result


def _skip_extra_header_rows(
    table: pd.DataFrame, names: Sequence[str], training_format: FileFormat
) -> pd.DataFrame:
    """Skip the training file's extra header rows, if the columns `names` start with them."""
    names = [name for name in names if name in table]
    cells = {name: training_format.extra_header_rows.get(name, ()) for name in names}
    for header_row in pd.DataFrame(cells).itertuples(index=False):
        if len(table) and tuple(map(clean_text, table[names].iloc[0])) == tuple(header_row):
            table = table.iloc[1:]
    return table


def _parse_columns(
    table: pd.DataFrame, file_format: FileFormat, recipe: Recipe, decimal: str | None
) -> dict[str, FactorizedColumn]:
    """Factorize all columns, and parse those that contained numbers in the training file."""
    columns = {
        name: FactorizedColumn.from_series(column, file_format.missing_markers)
        for name, column in table.items()
    }
    numeric = {name: columns[name] for name in columns if name in recipe.numeric_columns}
    defaults = _choose_default_decimals(numeric, file_format, recipe.file_format)
    parse_numeric_columns(
        numeric, decimal, separator=file_format.separator, default_decimals=defaults
    )
    return columns | numeric


def _choose_default_decimals(
    columns: dict[str, FactorizedColumn], file_format: FileFormat, training_format: FileFormat
) -> dict[str, str]:
    """Return the training file's decimal separators, unless this file may have another locale."""
    decimals = {
        name: decimal
        for name, decimal in training_format.decimal_separators.items()
        if name in columns
    }
    has_other_separator = any(
        columns[name].values.str.contains(THOUSANDS_SEPARATORS[decimal], regex=False).any()
        for name, decimal in decimals.items()
        if not columns[name].is_numeric
    )
    if has_other_separator and file_format.separator != training_format.separator:
        return {}
    return decimals


def _convert_column(
    column: FactorizedColumn,
    cells: pd.Series,
    feature: FeatureSchema,
    recipe: Recipe,
    diagnostics: list[Diagnostic],
) -> pd.Series:
    """Undo the file's notation, and return numbers or strings for `feature` to convert."""
    if not column.is_numeric:
        may_be_boolean = feature.value_range == (0, 1) and column.values.str.isalpha().all()
        if feature.type == "numeric" and not may_be_boolean:
            raise _make_non_numeric_error(column)
        if column.name in recipe.sensitive:
            column = expand_initials(column, feature.categories)
        return column.to_strings()
    if feature.type == "categorical":
        return convert_to_strings(column.to_numbers())
    return match_percent_notation(
        column.to_numbers(),
        has_percent_sign(cells),
        feature,
        diagnostics,
        was_percent=column.name in recipe.file_format.percent_columns,
    )


def _convert_to_labels(column: pd.Series, label: FeatureSchema, recipe: Recipe) -> pd.Series:
    """Return the names of the classes or groups in the target or a sensitive column."""
    column = label.convert_column(column)
    if label.name == recipe.target and not recipe.classes:
        return column.astype(float)  # a regression target
    edges = recipe.bin_edges.get(str(label.name))
    names = bin_column(column, edges) if edges else column.astype(object)
    if label.name == recipe.target and recipe.one_vs_rest_class:
        return merge_negative_classes(names, recipe.one_vs_rest_class)
    return names


def _make_non_numeric_error(column: FactorizedColumn) -> InputError:
    """Return an error that names the first non-numeric cell of a string column."""
    strings = column.to_strings().dropna()
    row_number = parse_most_numbers(strings).isna().idxmax()
    cell = strings[row_number]
    return InputError(
        "non_numeric_value",
        t"Column {column.name!r} was numeric in the training data, but row {row_number} contains "
        t"{cell[:MAX_QUOTED_LENGTH]!r}. Fix the cell, or pass {make_missing_parameter(cell)} if it "
        t"means a missing value.",
    )
