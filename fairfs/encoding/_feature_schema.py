"""The type and the summary statistics of one feature in the training data."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from pandas.api.types import pandas_dtype

from fairfs._utils.categories import (
    Category,
    KnownCategories,
    count_categories,
    factorize_categories,
    format_category,
    normalize_category,
)
from fairfs._utils.numeric_columns import (
    InferredType,
    compute_median,
    convert_to_floats,
    infer_column_type,
)
from fairfs.encoding._type_conversion import (
    BOOLEAN_VALUES,
    make_type_error,
    parse_booleans,
    parse_datetimes,
    parse_numbers,
    parse_training_strings,
)

type FeatureType = InferredType | Literal["unchecked"]

MAX_SAMPLE_SIZE = 2_000  # quantiles use a subsample, so that they do not slow down a fast fit
TYPE_DESCRIPTIONS = {"numeric": "numbers", "duration": "durations"}


@dataclass(frozen=True, kw_only=True)
class FeatureSchema:
    """What one column contained in the training data.

    A statistic is None if it does not apply to the type, or if the model was fitted by a release
    that did not record it. Pickles store these attributes by name.

    Attributes
    ----------
    name : str or int
        The column's label, or its index if the training data had no labels.
    index : int
        The column's index in the training data.
    type : {"numeric", "boolean", "datetime", "duration", "categorical", "unchecked"}
        The type. An "unchecked" column, such as free text for a ``Pipeline``, is never converted.
    missing_rate : float or None
        The fraction of missing values.
    value_range : (float, float) or None
        The minimum and the maximum. Dates and durations are in days.
    median : float or None
        The value that replaces a missing number.
    magnitudes : (float, float) or None
        The 5th and the 50th percentile of the distinct nonzero absolute values.
    categories : tuple of str
        The categories, in descending frequency.
    allows_unseen : bool
        Whether most values were unique, so that new rows may have only unseen categories.
    original_values : dict or None
        The training value for each category, if the estimator receives unencoded columns.
    dtype : dtype or None
        The dtype of `original_values` in the training data.
    """

    name: Hashable
    index: int
    type: FeatureType
    missing_rate: float | None = None
    value_range: tuple[float, float] | None = None
    median: float | None = None
    magnitudes: tuple[float, float] | None = None
    categories: tuple[str, ...] = ()
    allows_unseen: bool = False
    original_values: dict[Category, object] | None = None
    dtype: object = None

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """Create an instance from the result of `to_state`."""
        dtype = state.get("dtype")
        if isinstance(dtype, dict):
            dtype = pd.CategoricalDtype(dtype["categories"], ordered=dtype["ordered"])
        feature = cls(**state)
        return feature if dtype is None else replace(feature, dtype=pandas_dtype(dtype))

    def to_state(self) -> dict[str, Any]:
        """Return the attributes as plain values."""
        state = {field.name: getattr(self, field.name) for field in fields(self)}
        if isinstance(self.dtype, pd.CategoricalDtype):
            categories = self.dtype.categories.tolist()
            state["dtype"] = {"categories": categories, "ordered": self.dtype.ordered}
        elif isinstance(self.dtype, pd.StringDtype):
            state["dtype"] = self.dtype.name
        return state

    def convert_column(self, column: pd.Series) -> pd.Series:
        """Convert a column of new rows to this feature's type, without checking its distribution.

        Parameters
        ----------
        column : Series
            The new values.

        Returns
        -------
        Series
            The converted values, or `column` itself if it needs no conversion.

        Raises
        ------
        ValueError
            If a value has no unambiguous equivalent of this type.
        """
        if self.type == "unchecked":
            return column
        if self.type == "categorical":
            return self._convert_categories(column)
        column_type = infer_column_type(column)
        if column_type == self.type or column.isna().all():
            return column
        match self.type, column_type:
            case "numeric", "boolean":
                return column
            case "numeric", "categorical":
                return parse_numbers(column, allow_booleans=self.value_range == (0, 1))
            case "boolean", _:
                return parse_booleans(column)
            case "datetime", _:
                return parse_datetimes(column, self.value_range)
        raise make_type_error(self.name, TYPE_DESCRIPTIONS[self.type], column.dropna().iloc[0])

    def match_categories(self, column: pd.Series) -> tuple[np.ndarray, list[Category]]:
        """Factorize a column, and replace each category by its equivalent in the training data.

        Parameters
        ----------
        column : Series
            The new values of a categorical feature.

        Returns
        -------
        codes : ndarray of int
            The index into `categories` for each row.
        categories : list of str or None
            The categories, with None for missing values. An unseen category is unchanged.
        """
        codes, categories = factorize_categories(column)
        categories = self._known_categories.match_categories(categories)
        equivalents = self._match_booleans(categories) | self._match_missing_values(categories)
        return codes, [equivalents.get(category, category) for category in categories]

    def count_unseen_categories(self, column: pd.Series) -> Counter[str]:
        """Return the number of rows for each unseen category of a result of `convert_column`."""
        if self.type != "categorical":
            return Counter()
        return Counter(
            {
                category: count
                for category, count in count_categories(column).items()
                if category is not None and category not in self._known_categories
            }
        )

    @cached_property
    def _known_categories(self) -> KnownCategories:
        return KnownCategories(self.categories)

    def _match_booleans(self, categories: list[Category]) -> dict[Category, Category]:
        """If both the training data and `categories` are booleans, match them by truth value."""
        if len(self.categories) > 2:
            return {}
        by_truth_value = {_parse_boolean(category): category for category in self.categories}
        truth_values = {category: _parse_boolean(category) for category in categories if category}
        is_boolean = None not in by_truth_value and len(by_truth_value) == len(self.categories)
        if not is_boolean or None in truth_values.values():
            return {}
        return {
            category: by_truth_value.get(value, category)
            for category, value in truth_values.items()
        }

    def _match_missing_values(self, categories: list[Category]) -> dict[Category, Category]:
        """Match blank strings and missing values to whichever of them the training data had."""
        (blank_category,) = self._known_categories.match_categories([""])
        if blank_category in self._known_categories:
            return {None: blank_category} if self.missing_rate == 0 else {}
        if self.original_values is not None and not self.missing_rate:
            return {}  # the user's transformer, such as CountVectorizer, may reject NaN
        return {
            category: None
            for category in categories
            if category is not None and not category.strip()
        }

    def _convert_categories(self, column: pd.Series) -> pd.Series:
        codes, categories = self.match_categories(column)
        if self.original_values is None:
            values = pd.Categorical(np.array(categories, dtype=object)).take(codes)
            return pd.Series(values, column.index, name=column.name)
        lookup = self.original_values | {None: np.nan}
        values = np.array([lookup.get(category, category) for category in categories], dtype=object)
        result = pd.Series(values[codes], column.index, name=column.name)
        is_known = all(category in lookup for category in categories)
        return result.astype(self.dtype) if is_known else result


def _parse_boolean(category: str) -> bool | None:
    return BOOLEAN_VALUES.get(normalize_category(category))


def sample_values(values: np.ndarray) -> np.ndarray:
    """Return at most `MAX_SAMPLE_SIZE` evenly spaced `values`."""
    return values[:: len(values) // MAX_SAMPLE_SIZE + 1]


def get_distinct_magnitudes(values: np.ndarray) -> np.ndarray:
    """Return the sorted, distinct, nonzero absolute values of a sample of `values`.

    Duplicates are removed so that a frequent placeholder, such as 999, does not define the scale.
    """
    magnitudes = np.sort(np.abs(sample_values(values)))
    is_first = magnitudes[1:] > magnitudes[:-1]
    distinct = np.concatenate([magnitudes[:1], magnitudes[1:][is_first]])  # faster than np.unique
    return distinct[1:] if distinct[0] == 0 else distinct


def fit_feature(column: pd.Series, index: int, *, raw: bool, exact_median: bool) -> FeatureSchema:
    """Return the schema of a training column. `InputSchema.from_table` describes the options."""
    if not raw:
        column = parse_training_strings(column)
    column_type = infer_column_type(column)
    # An object column without values is categorical, so that it accepts any later value.
    if column_type == "categorical" or (column.dtype == object and column.isna().all()):
        return _fit_categorical_feature(column, index, raw=raw)
    if raw and column_type == "datetime" and not np.issubdtype(column.dtype.type, np.datetime64):
        # A conversion could not restore the time zone or the period that the estimator expects.
        return FeatureSchema(name=column.name, index=index, type="unchecked")
    values = convert_to_floats(column)
    return fit_numeric_feature(values, column.name, index, column_type, exact_median=exact_median)


def fit_numeric_feature(
    values: np.ndarray, name: Hashable, index: int, feature_type: FeatureType, *, exact_median: bool
) -> FeatureSchema:
    """Return the schema of a training column that is already converted to floats."""
    is_missing = np.isnan(values)
    missing_count = int(np.count_nonzero(is_missing))
    observed = values[~is_missing] if missing_count else values
    value_range = magnitudes = None
    if len(observed):
        value_range = (float(observed.min()), float(observed.max()))
        if feature_type == "numeric" and len(distinct := get_distinct_magnitudes(observed)):
            magnitudes = (float(distinct[len(distinct) // 20]), float(distinct[len(distinct) // 2]))
    return FeatureSchema(
        name=name,
        index=index,
        type=feature_type,
        missing_rate=missing_count / len(values),
        value_range=value_range,
        median=compute_median(observed if exact_median else sample_values(observed)),
        magnitudes=magnitudes,
    )


def _fit_categorical_feature(column: pd.Series, index: int, *, raw: bool) -> FeatureSchema:
    counts = count_categories(column)
    categories = tuple(category for category, _ in counts.most_common() if category is not None)
    unique_count = sum(counts[category] == 1 for category in categories)
    allows_unseen = not categories or unique_count > (len(column) - counts[None]) / 2
    if raw and allows_unseen:  # free text must not be normalized
        return FeatureSchema(name=column.name, index=index, type="unchecked")
    original_values: dict[Category, object] | None = None
    if raw:
        original_values = {format_category(value): value for value in column.dropna().unique()}
    return FeatureSchema(
        name=column.name,
        index=index,
        type="categorical",
        missing_rate=counts[None] / len(column),
        categories=categories,
        allows_unseen=allows_unseen,
        original_values=original_values,
        dtype=column.dtype if raw else None,
    )
