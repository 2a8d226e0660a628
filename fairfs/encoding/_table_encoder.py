"""Encode a table with strings and missing values for a classifier that requires numbers."""

from collections import Counter
from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from fairfs._utils.categories import Category, count_categories
from fairfs._utils.limits import MAX_CATEGORIES, MAX_ENCODED_CELLS
from fairfs._utils.numeric_columns import impute_column
from fairfs._utils.pickling import StoredAttribute, VersionedStateMixin
from fairfs._utils.tables import convert_to_frame
from fairfs._utils.types import Table, TableLike
from fairfs.encoding._input_schema import InputSchema, convert_new_rows


class TableEncoder(VersionedStateMixin, TransformerMixin, BaseEstimator):
    """Encode each column of a table as floats.

    Missing numbers are imputed with the median, and dates and durations become days. Any other
    column is one-hot encoded, with an output column for each of its 64 most frequent categories,
    or a single output column if it has two. A missing value is a category. A category without an
    output column, such as an unseen one, is encoded as all zeros.

    New rows are first converted and checked by `InputSchema.convert_table`.

    Parameters
    ----------
    keep_missing : bool, default=False
        Whether missing numbers remain NaN, for an estimator that supports them.
    max_categories : int, optional
        If this parameter is given, a categorical column is not one-hot encoded. The column instead
        gets the pandas ``category`` dtype, with at most this many of its most frequent categories,
        and any other category becomes a missing value. The output is then a DataFrame, if the table
        has a categorical column. Use this parameter for an estimator that supports categories.

    Attributes
    ----------
    input_schema_ : InputSchema
        The type and the statistics of each column.
    output_categories_ : dict of int to list
        For the index of each categorical column, the categories that the output distinguishes.
    output_counts_ : list of int
        The number of output columns for each input column.

    Examples
    --------
    >>> import pandas as pd
    >>> from fairfs.encoding import TableEncoder
    >>> X = pd.DataFrame({"age": [30, None, 50], "region": ["north", "south", "north"]})
    >>> TableEncoder().fit_transform(X).tolist()
    [[30.0, 0.0], [40.0, 1.0], [50.0, 0.0]]
    """

    __module__ = "fairfs.encoding"  # pickles and checkpoint keys name the public import path
    _stored_type = "encoder"
    _stored_attributes = {
        "input_schema": StoredAttribute(
            "input_schema_", InputSchema.to_state, InputSchema.from_state
        ),
        "output_categories": StoredAttribute("output_categories_"),
        "output_column_counts": StoredAttribute("output_counts_"),
    }

    def __init__(self, *, keep_missing: bool = False, max_categories: int | None = None) -> None:
        self.keep_missing = keep_missing
        self.max_categories = max_categories

    def fit(self, X: TableLike, y: object = None) -> Self:
        """Learn the type of each column, and its median or its categories.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            The training data.
        y : None
            Ignored.

        Returns
        -------
        self : TableEncoder
            The fitted encoder.
        """
        validate_data(self, X, skip_check_array=True)
        table = X if isinstance(X, np.ndarray) else convert_to_frame(X)
        self.input_schema_ = InputSchema.from_table(table, exact_median=True)
        self.output_categories_ = {}
        self.output_counts_ = [1] * table.shape[1]
        for feature in self.input_schema_.features:
            if feature.type == "categorical":
                column = convert_to_frame(table).iloc[:, feature.index]
                categories = self._select_output_categories(count_categories(column))
                self.output_categories_[feature.index] = categories
                self.output_counts_[feature.index] = 1 if self.max_categories else len(categories)
        return self

    def _select_output_categories(self, counts: Counter[Category]) -> list[Category]:
        """Return the categories that the output distinguishes, sorted with None last."""
        categories = sorted(counts, key=lambda category: (category is None, category))
        if self.max_categories:
            categories = [category for category in categories if category is not None]
        elif len(categories) == 2:
            return categories[1:]
        by_frequency = sorted(categories, key=lambda category: -counts[category])
        most_frequent = set(by_frequency[: self.max_categories or MAX_CATEGORIES])
        return [category for category in categories if category in most_frequent]

    def fit_transform(self, X: TableLike, y: object = None) -> Table:
        """Fit the encoder, and encode the training data.

        Parameters
        ----------
        X, y
            As for `fit`.

        Returns
        -------
        ndarray or DataFrame of shape (n_samples, n_output_columns)
            The encoded table.
        """
        return self.fit(X).encode_frame(convert_to_frame(X))

    def transform(self, X: TableLike) -> Table:
        """Encode new rows.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            A table with the columns seen in `fit`.

        Returns
        -------
        ndarray or DataFrame of shape (n_samples, n_output_columns)
            The encoded table.
        """
        check_is_fitted(self)
        return self.encode_frame(convert_new_rows(self, convert_to_frame(X)))

    def encode_frame(self, frame: pd.DataFrame) -> Table:
        """Encode a frame that has the training columns in order, without distribution checks."""
        if sum(self.output_counts_) * len(frame) > MAX_ENCODED_CELLS:
            raise ValueError(
                f"After encoding, X would have over {MAX_ENCODED_CELLS:,} cells. "
                "Drop columns with many categories."
            )
        encoded = np.empty((sum(self.output_counts_), len(frame)))
        blocks = np.split(encoded, np.cumsum(self.output_counts_)[:-1])
        categorical_columns = {}
        for feature, block in zip(self.input_schema_.features, blocks, strict=True):
            column = frame.iloc[:, feature.index]
            if feature.type != "categorical":
                fill_value = None if self.keep_missing else feature.median
                block[:] = impute_column(feature.convert_column(column), fill_value)
                continue
            codes, categories = feature.match_categories(column)
            output_categories = self.output_categories_[feature.index]
            output_codes = {category: code for code, category in enumerate(output_categories)}
            codes = np.array([output_codes.get(category, -1) for category in categories])[codes]
            if self.max_categories:
                # Some libraries reject certain characters, so names and categories are numbered.
                categorical = pd.Categorical.from_codes(codes, range(len(output_categories)))
                categorical_columns[f"x{feature.index}"] = categorical
            else:
                block[:] = codes == np.arange(len(output_categories))[:, np.newaxis]
        if categorical_columns:
            return pd.DataFrame(encoded.T).add_prefix("x").assign(**categorical_columns)
        return encoded.T

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> np.ndarray:
        """Return the names of the output columns, such as ``region=north``.

        Parameters
        ----------
        input_features : sequence of str, optional
            The names of the input columns. By default, the names seen in `fit`.

        Returns
        -------
        ndarray of str
            The name of each output column.
        """
        if input_features is None:
            default_names = [f"x{index}" for index in range(self.n_features_in_)]
            input_features = getattr(self, "feature_names_in_", default_names)
        names = []
        for index, name in zip(range(self.n_features_in_), input_features, strict=True):
            if self.max_categories or index not in self.output_categories_:
                names.append(name)
                continue
            for category in self.output_categories_[index]:
                names.append(f"{name}={'(missing)' if category is None else category}")
        return np.array(names, dtype=object)
