"""An estimator together with the table, encoded in the form that the estimator needs."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.preprocessing import StandardScaler

from fairfs._backends import capabilities
from fairfs._backends.parameter_remapping import (
    ColumnMapping,
    has_column_parameters,
    remap_parameters,
)
from fairfs._utils.numeric_columns import (
    check_numeric_range,
    convert_to_floats,
    extract_numeric_matrix,
    is_numeric_column,
)
from fairfs._utils.sample_metadata import SampleMetadata
from fairfs._utils.types import Estimator, Scorer, Table
from fairfs.encoding import TableEncoder
from fairfs.encoding._type_conversion import parse_training_strings


@dataclass(frozen=True, eq=False, kw_only=True)
class PreparedEstimator:
    """The input of a backend. A `subset` argument is a boolean mask of the columns of `X`."""

    estimator: Estimator
    samples: SampleMetadata
    X: Table  # all samples, encoded
    mapping: ColumnMapping  # maps the columns of `X` to those of the user's table
    encoder: TableEncoder | None  # None if `X` needed no encoding
    has_column_parameters: bool  # whether a parameter of the estimator refers to columns
    # The fields of `Predictions` that a backend must fill.
    needs_labels: bool = True
    needs_scores: bool = False
    scorer: Scorer | None = None

    @property
    def source_indices(self) -> np.ndarray:
        """For each column of `X`, the index of the user's column that it encodes."""
        return self.mapping.source_indices

    @property
    def has_raw_input(self) -> bool:
        """Whether `X` is the user's table, because the estimator contains the preprocessing."""
        return self.mapping.raw_table is not None

    def get_feature_names(self, subset: np.ndarray) -> list[str]:
        """Return the names of the user's columns that `subset` encodes."""
        sources = np.unique(self.source_indices[subset])
        return [self.mapping.source_names[source] for source in sources]

    def clone_estimator(self, subset: np.ndarray) -> Estimator:
        """Return an unfitted copy, with its column parameters remapped to `subset`."""
        if not self.has_column_parameters:
            return clone(self.estimator)
        mapping = self.mapping._replace(source_indices=self.source_indices[subset])
        return remap_parameters(self.estimator, mapping)

    def take_table(self, sample_indices: np.ndarray, subset: np.ndarray) -> Table:
        """Return part of `X`, as the estimator receives it."""
        column_indices = np.flatnonzero(subset)
        if not isinstance(self.X, pd.DataFrame):
            # Column-major, like a DataFrame's values: the memory layout affects how sums round.
            return self.X.T[column_indices].take(sample_indices, axis=1).T
        frame = self.X.take(column_indices, axis=1).take(sample_indices)
        is_numeric = self.mapping.encoded_sources.isdisjoint(self.source_indices[subset])
        if self.encoder is not None and is_numeric:
            # Boosting libraries spend milliseconds on a DataFrame, which only categories need.
            return frame.to_numpy()
        return frame


def prepare_estimator(
    estimator: Estimator,
    table: Table,
    samples: SampleMetadata,
    *,
    feature_names: list[str],
    train: np.ndarray,
    standardize: bool,
) -> PreparedEstimator:
    """Encode all samples for `estimator`, with an encoding that is fitted on `train` only.

    Raises an error if a column parameter of the estimator cannot be remapped to subsets.
    """
    mapping = ColumnMapping(feature_names, source_indices=np.arange(len(feature_names)))
    encoder = None
    standardize = standardize and capabilities.supports_standardization(estimator)
    if capabilities.has_preprocessing(estimator):
        check_numeric_range(table)
        X = table
        mapping = mapping._replace(raw_table=table)
    elif (matrix := extract_numeric_matrix(table)) is not None:
        X = (scale_columns(matrix, train, StandardScaler()) if standardize else matrix).T
    else:
        frame = _convert_column_types(pd.DataFrame(table), train, standardize=standardize)
        encoder = make_encoder(estimator).fit(frame.take(train))
        X = encoder.encode_frame(frame)
        source_indices = mapping.source_indices.repeat(encoder.output_counts_)
        mapping = ColumnMapping(
            feature_names, source_indices, frozenset(encoder.output_categories_)
        )
    needs_remapping = has_column_parameters(estimator)
    if needs_remapping:
        remap_parameters(estimator, mapping)
    return PreparedEstimator(
        estimator=estimator,
        samples=samples,
        X=X,
        mapping=mapping,
        encoder=encoder,
        has_column_parameters=needs_remapping,
    )


def make_encoder(estimator: Estimator) -> TableEncoder:
    """Return an encoder that keeps missing values and categories if `estimator` supports them."""
    encoder = TableEncoder(
        keep_missing=capabilities.supports_missing_values(estimator),
        max_categories=capabilities.get_max_categories(estimator),
    )
    return encoder.set_output(transform="default")


def _convert_column_types(
    frame: pd.DataFrame, train: np.ndarray, *, standardize: bool
) -> pd.DataFrame:
    """Return a copy whose column types are inferred from all samples, not only from `train`."""
    frame = frame.copy()
    for name, column in frame.items():
        if (parsed_column := parse_training_strings(column)) is not column:
            frame[name] = parsed_column
    numeric_names = [name for name, column in frame.items() if is_numeric_column(column)]
    for name in frame.columns.difference(numeric_names, sort=False):
        frame[name] = frame[name].astype("category")
    if numeric_names and standardize:
        columns = np.array([convert_to_floats(frame[name]) for name in numeric_names])
        frame[numeric_names] = scale_columns(columns, train, StandardScaler()).T
    return frame


def scale_columns(columns: np.ndarray, train: np.ndarray, scaler: StandardScaler) -> np.ndarray:
    """Fit `scaler` on the samples `train` of ``columns[column, sample]``, and scale all samples."""
    with np.errstate(invalid="ignore", divide="ignore"):
        scaler.fit(columns.take(train, axis=1).T)
    scaled = columns - scaler.mean_[:, np.newaxis] if scaler.with_mean else columns.copy()
    if scaler.with_std:
        scaled /= scaler.scale_[:, np.newaxis]
    return scaled
