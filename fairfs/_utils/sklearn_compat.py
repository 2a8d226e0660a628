"""The only uses of scikit-learn's estimator utilities whose names start with an underscore."""

from sklearn.utils import _safe_indexing

from fairfs._utils.types import Estimator, TableLike


def validate_parameters(estimator: Estimator) -> None:
    """Raise the error that ``estimator.fit`` would raise for an invalid parameter value."""
    if hasattr(estimator, "_parameter_constraints"):
        estimator._validate_params()


def requests_sample_weight(estimator: Estimator) -> bool:
    """Return whether ``set_fit_request(sample_weight=True)`` was called on `estimator`."""
    # The private attribute exists only after a request. The public method alone takes 0.3 ms.
    if not hasattr(estimator, "_metadata_request"):
        return False
    return bool(estimator.get_metadata_routing().consumes("fit", ["sample_weight"]))


def take_columns(X: TableLike, column_indices: list[int]) -> TableLike:
    """Return columns of `X` in the same container type, such as a polars DataFrame."""
    return _safe_indexing(X, column_indices, axis=1)
