"""Validate the inputs that have one value per sample, and encode their values as integers."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.utils import check_array, column_or_1d

from fairfs._utils.limits import MAX_CLASSES
from fairfs._utils.types import SensitiveFeatures


class EncodedColumn(NamedTuple):
    """A column whose values are ``categories[codes]``. The categories are sorted."""

    codes: np.ndarray
    categories: np.ndarray


def get_shape(values: object) -> tuple[int, ...]:
    return values.shape if hasattr(values, "shape") else np.asarray(values).shape


def check_alignment(**inputs: SensitiveFeatures | None) -> None:
    """Raise an error if the inputs have different lengths or different pandas indexes."""
    arrays: dict[str, object] = {}
    for name, value in inputs.items():
        if isinstance(value, dict) and not issparse(value):
            arrays |= {f"{name}[{key!r}]": column for key, column in value.items()}
        elif value is not None:
            arrays[name] = value
    _check_lengths(arrays)
    _check_indexes(arrays)


def _check_lengths(arrays: dict[str, object]) -> None:
    lengths = {}
    for name, value in arrays.items():
        shape = get_shape(value)
        if not shape:
            raise ValueError(
                f"{name} is {value!r}, but must hold a value for each row, such as a column."
            )
        lengths[name] = shape[0]
    if len(set(lengths.values())) > 1:
        sizes = ", ".join(f"{name} has {length}" for name, length in lengths.items())
        raise ValueError(
            f"The inputs have inconsistent numbers of samples, but need the same length: {sizes}."
        )


def _check_indexes(arrays: dict[str, object]) -> None:
    indexes = {
        name: value.index
        for name, value in arrays.items()
        if isinstance(value, pd.Series | pd.DataFrame)
    }
    first_name = next(iter(indexes), "")
    for name, index in indexes.items():
        if not index.equals(indexes[first_name]):
            raise ValueError(
                f"{name} and {first_name} have different indexes, so their rows may be in "
                f"different orders. Align them with .loc, or pass {name}.to_numpy() to pair the "
                "rows by position."
            )


def encode_column(name: str, values: SensitiveFeatures) -> EncodedColumn:
    """Encode the parameter `name`, which must be one column without missing values."""
    codes, categories = pd.factorize(_convert_to_1d(values), sort=True)
    if not len(codes):
        raise ValueError(f"{name} is empty.")
    if codes.min() < 0:
        raise ValueError(
            f"{name} has {(codes < 0).sum()} missing values (NaN). "
            "Drop those rows, or replace NaN with a separate category."
        )
    if categories.dtype == object:
        categories = pd.Index(categories).infer_objects().to_numpy()
    return EncodedColumn(codes, categories)


def _convert_to_1d(values: SensitiveFeatures) -> np.ndarray:
    if isinstance(values, pd.Series):
        return values.to_numpy()
    if isinstance(values, list | tuple):  # NumPy would convert a NaN among strings to "nan"
        objects = column_or_1d(np.array(values, dtype=object))
        return pd.Series(objects).infer_objects().to_numpy()
    if len(get_shape(values)) != 1:
        return column_or_1d(values, warn=True)
    return np.asarray(values)


def encode_classes(name: str, values: ArrayLike) -> EncodedColumn:
    """Encode the parameter `name`, which must hold class labels."""
    column = encode_column(name, values)
    classes = column.categories
    if classes.dtype.kind == "f" and not np.isfinite(classes).all():
        raise ValueError(f"{name} contains infinity.")
    if classes.dtype.kind == "f" and (classes % 1 != 0).any():
        raise ValueError(
            f"Unknown label type: {name} has continuous values, but must hold class labels. "
            "To predict a number, use FairFeatureSelector with a regressor."
        )
    if classes.dtype == object and not all(isinstance(label, str) for label in classes):
        raise ValueError(
            f"Unknown label type: {name} must be all numbers or all strings, "
            f"but has {classes[:5].tolist()}."
        )
    if len(classes) > MAX_CLASSES:
        raise ValueError(
            f"{name} has {len(classes)} distinct values; the limit is {MAX_CLASSES} classes. "
            "Bin it first, or use FairFeatureSelector with a regressor."
        )
    return column


def validate_real_values(name: str, values: ArrayLike) -> np.ndarray:
    """Return the parameter `name`, which must be one column of finite numbers, as floats."""
    try:
        column = _convert_to_1d(values).astype(np.float64)
    except TypeError, ValueError:
        raise ValueError(
            f"{name} must be one column of numbers for a regressor or a metric of scores."
        ) from None
    if not np.isfinite(column).all():
        raise ValueError(f"{name} contains NaN or infinity in {(~np.isfinite(column)).sum()} rows.")
    return column


def validate_sample_weight(sample_weight: ArrayLike) -> np.ndarray:
    """Return a float copy of `sample_weight`, which must be non-negative and not all zero."""
    weights = check_array(
        sample_weight, ensure_2d=False, dtype=np.float64, copy=True, input_name="sample_weight"
    )
    if weights.ndim != 1:
        raise ValueError(
            f"sample_weight has shape {weights.shape}, but must hold one number for each row."
        )
    if (weights < 0).any():
        raise ValueError(f"sample_weight has {(weights < 0).sum()} negative values.")
    if not weights.any():
        raise ValueError(
            "sample_weight is zero for every row: at least one weight must be non-zero."
        )
    return weights
