"""The fitted schema of a training table, with which new rows are converted and checked."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import validate_data

from fairfs._utils.diagnostics import Diagnostic, InputError, Severity
from fairfs._utils.numeric_columns import convert_to_floats, extract_numeric_matrix, impute_column
from fairfs._utils.tables import convert_to_frame, has_feature_names, select_named_columns
from fairfs._utils.types import Estimator, Table, TableLike
from fairfs._utils.warning_filters import warn_caller
from fairfs.encoding._distribution_checks import (
    check_missing_rate,
    check_scale,
    check_unseen_categories,
)
from fairfs.encoding._feature_schema import FeatureSchema, fit_feature, fit_numeric_feature
from fairfs.exceptions import FairfsWarning


@dataclass(eq=False)
class ConvertedTable:
    """The result of `InputSchema.convert_table`.

    Attributes
    ----------
    X : DataFrame
        The schema's features, with the types and the categories of the training data.
    is_empty_row : ndarray of bool
        The mask of the rows in which every feature is missing. A row is marked only if some feature
        was never missing in the training data.
    missing_counts : dict
        The number of missing values, for each feature that has any. The model imputes these
        values, unless its estimator supports missing values.
    unseen_counts : dict
        The number of values in unseen categories, for each feature that has any.
    diagnostics : list of str
        Messages with the attributes ``code`` and ``severity``. The counts have the severity "info"
        and the codes "missing_values" and "unseen_categories". The warnings have the codes
        "blank_column", "new_codes", "scale_mismatch" and "empty_rows".
    """

    X: pd.DataFrame
    is_empty_row: np.ndarray
    missing_counts: dict[Hashable, int] = field(default_factory=dict)
    unseen_counts: dict[Hashable, int] = field(default_factory=dict)
    diagnostics: list[Diagnostic] = field(default_factory=list)


@dataclass(frozen=True)
class InputSchema:
    """The features that a fitted model requires, and what they contained in the training data.

    Each fitted estimator of fairfs has a schema in its attribute ``input_schema_``, and its
    ``predict`` method passes new rows through `convert_table`.

    Attributes
    ----------
    features : tuple of FeatureSchema
        The name, type, categories, range and missing rate of each required feature.
    column_count : int
        The number of columns of the training table, which a table without names must also have.
    unnamed_labels : tuple or None
        The column labels of the training table, if it had labels that are not strings.

    Examples
    --------
    >>> import pandas as pd
    >>> from fairfs.encoding import InputSchema
    >>> training = pd.DataFrame({"age": [31, 45, 52], "owner": [True, False, True]})
    >>> schema = InputSchema.from_table(training)
    >>> result = schema.convert_table(pd.DataFrame({"owner": [0, 1], "age": ["40", ""]}))
    >>> result.X
        age  owner
    0  40.0  False
    1   NaN   True
    >>> result.missing_counts
    {'age': 1}
    """

    features: tuple[FeatureSchema, ...]
    column_count: int
    unnamed_labels: tuple[Hashable, ...] | None = None

    @classmethod
    def from_table(cls, X: Table, *, raw: bool = False, exact_median: bool = False) -> Self:
        """Fit a schema to the training data.

        Parameters
        ----------
        X : DataFrame or ndarray of shape (n_samples, n_features)
            The training data.
        raw : bool, default=False
            Whether the estimator was fitted on these columns without encoding. Categories are then
            converted to their original values and dtype, and strings are never parsed as numbers.
        exact_median : bool, default=False
            Whether to compute medians from all rows, instead of from at most 2,000.

        Returns
        -------
        InputSchema
            The schema of all columns of `X`.
        """
        matrix = extract_numeric_matrix(X)
        if matrix is None:
            features = [
                fit_feature(column, index, raw=raw, exact_median=exact_median)
                for index, (_, column) in enumerate(pd.DataFrame(X).items())
            ]
        else:  # this avoids creating a Series for each column, which would slow down a small fit
            dtypes = X.dtypes.tolist() if isinstance(X, pd.DataFrame) else [X.dtype] * len(matrix)
            features = [
                fit_numeric_feature(
                    matrix[index],
                    name,
                    index,
                    "boolean" if dtypes[index].kind == "b" else "numeric",
                    exact_median=exact_median,
                )
                for index, name in enumerate(_get_labels(X))
            ]
        return cls(tuple(features), X.shape[1], _get_unnamed_labels(X))

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """Create an instance from the result of `to_state`."""
        features = tuple(map(FeatureSchema.from_state, state["features"]))
        return cls(features, state["column_count"], state["unnamed_labels"])

    def to_state(self) -> dict[str, Any]:
        """Return the schema as plain values, for pickling."""
        return {
            "features": [feature.to_state() for feature in self.features],
            "column_count": self.column_count,
            "unnamed_labels": self.unnamed_labels,
        }

    @property
    def feature_names(self) -> list[Any]:
        """The labels of the required columns."""
        return [feature.name for feature in self.features]

    def select_features(self, names: Iterable[Hashable]) -> Self:
        """Return a schema that requires only the features `names`, in their training order."""
        required_names = set(names)
        features = (feature for feature in self.features if feature.name in required_names)
        return replace(self, features=tuple(features))

    def map_to_table(self, table: Table, column_indices: list[int]) -> Self:
        """Return this schema for `table`, given that it was fitted on those columns of `table`."""
        labels = _get_labels(table)
        features = tuple(
            replace(feature, name=labels[index], index=index)
            for feature, index in zip(self.features, column_indices, strict=True)
        )
        return type(self)(features, len(labels), _get_unnamed_labels(table))

    def matches_by_name(self, X: TableLike) -> bool:
        """Return whether both the training data and `X` have string column labels."""
        return has_feature_names(X) and all(isinstance(name, str) for name in self.feature_names)

    def reorder_columns(self, X: TableLike) -> TableLike:
        """Restore the training order, if `X` has a permutation of `unnamed_labels`."""
        if self.unnamed_labels is None or not isinstance(X, pd.DataFrame):
            return X
        is_permutation = set(X.columns) == set(self.unnamed_labels) and X.columns.is_unique
        return X.loc[:, list(self.unnamed_labels)] if is_permutation else X

    def convert_table(self, X: TableLike) -> ConvertedTable:
        """Convert new rows to the form of the training data, and check them against it.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_columns)
            A table with column names needs only the required features, in any order. Any other
            table needs all columns of the training data. Pass all new rows at once, because the
            checks of the distribution are weaker for a small batch.

        Returns
        -------
        ConvertedTable
            The converted features, the counts of missing and unseen values, and the warnings.

        Raises
        ------
        ValueError
            If a column is absent, cannot be converted unambiguously, or is clearly blank, recoded
            or on another scale. The message names the column and the difference.
        """
        frame = self._select_columns(convert_to_frame(X))
        has_complete_feature = any(feature.missing_rate == 0 for feature in self.features)
        result = ConvertedTable(frame.copy(deep=False), np.full(len(frame), has_complete_feature))
        for index, (_, column) in enumerate(frame.items()):
            converted_column = self.features[index].convert_column(column)
            if converted_column is not column:
                result.X.isetitem(index, converted_column)
            _check_column(self.features[index], converted_column, result)
        if empty_count := np.count_nonzero(result.is_empty_row):
            message = f"Rows in which every feature of the model is missing: {empty_count:,}."
            result.diagnostics.append(Diagnostic("empty_rows", message))
        return result

    def _select_columns(self, frame: pd.DataFrame) -> pd.DataFrame:
        if self.matches_by_name(frame):
            return select_named_columns(frame, self.feature_names)
        if frame.shape[1] != self.column_count:
            raise InputError(
                "column_count_mismatch",
                f"X has {frame.shape[1]} columns, but the training data had {self.column_count}.",
            )
        indices = [feature.index for feature in self.features]
        selected = pd.DataFrame(self.reorder_columns(frame)).take(indices, axis=1)
        return selected.set_axis(self.feature_names, axis=1)


def _get_labels(table: Table) -> list[Hashable]:
    if isinstance(table, pd.DataFrame):
        return table.columns.tolist()
    return list(range(table.shape[1]))


def _get_unnamed_labels(table: Table) -> tuple[Hashable, ...] | None:
    is_unnamed = isinstance(table, pd.DataFrame) and not has_feature_names(table)
    return tuple(_get_labels(table)) if is_unnamed else None


def _check_column(feature: FeatureSchema, column: pd.Series, result: ConvertedTable) -> None:
    """Check a converted column, and add its counts and diagnostics to `result`."""
    is_missing = column.isna().to_numpy()
    missing_count = int(np.count_nonzero(is_missing))
    unseen_counts = feature.count_unseen_categories(column)
    warnings = [
        check_missing_rate(feature, missing_count, len(column)),
        check_unseen_categories(feature, unseen_counts, len(column) - missing_count),
    ]
    if feature.type == "numeric":
        values = convert_to_floats(column)
        warnings.append(check_scale(feature, values[~np.isnan(values)]))
    result.diagnostics += filter(None, warnings)
    result.is_empty_row &= is_missing
    if missing_count:
        result.missing_counts[feature.name] = missing_count
        message = f"Rows whose {feature.name!r} is missing: {missing_count:,}."
        result.diagnostics.append(Diagnostic("missing_values", message, severity=Severity.INFO))
    if unseen_count := unseen_counts.total():
        result.unseen_counts[feature.name] = unseen_count
        message = f"Rows whose {feature.name!r} is not a known category: {unseen_count:,}."
        result.diagnostics.append(Diagnostic("unseen_categories", message, severity=Severity.INFO))


def convert_new_rows(estimator: Estimator, table: Table, *, impute: bool = False) -> Table:
    """Convert `table` with the ``input_schema_`` of a fitted estimator, and issue the warnings.

    With `impute`, all features must be numeric, and their missing values become the median. An
    array remains an array, unless the training data had column names.
    """
    schema: InputSchema = estimator.input_schema_
    if not schema.matches_by_name(table):  # raise and warn as any scikit-learn estimator does
        validate_data(estimator, table, skip_check_array=True, reset=False)
    result = schema.convert_table(table)
    for diagnostic in result.diagnostics:
        if diagnostic.severity != Severity.INFO:
            warn_caller(str(diagnostic), FairfsWarning)
    frame = result.X
    for index, feature in enumerate(schema.features):
        if impute and feature.name in result.missing_counts:
            frame.isetitem(index, impute_column(frame.iloc[:, index], feature.median))
    is_array = isinstance(table, np.ndarray) and not has_feature_names(frame)
    return frame.to_numpy() if is_array else frame
