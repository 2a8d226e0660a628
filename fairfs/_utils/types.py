"""Type aliases for the arguments of the public API."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
lazy from sklearn.base import BaseEstimator
lazy from sklearn.model_selection import BaseCrossValidator

type Estimator = BaseEstimator
type Table = pd.DataFrame | np.ndarray
type TableLike = pd.DataFrame | ArrayLike  # also polars frames and sparse matrices
type SensitiveFeatures = TableLike | Mapping[str, ArrayLike]
type Label = str | int | float | bool
type ColumnKey = str | int  # a column's name or index
type FeatureGroups = Sequence[Sequence[ColumnKey]] | Mapping[str, Sequence[ColumnKey]]
type SubsetSize = str | int | float | Sequence[int]
type CrossValidation = int | BaseCrossValidator | Iterable[tuple[ArrayLike, ArrayLike]]
type Scorer = Callable[..., float]  # scorer(estimator, X, y)
type MetricFunction = Callable[..., float]  # function(y_true, y_pred, sensitive_features=...)
type TaskType = Literal["classification", "regression"]
type Seed = int | np.random.RandomState | None
