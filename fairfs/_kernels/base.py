"""The interface that every kernel implements, and its input types."""

from typing import NamedTuple

import numpy as np

from fairfs._kernels.parameters import EstimatorParams
from fairfs._utils.types import Estimator


class SubsetBatch(NamedTuple):
    """Column subsets, grouped into families whose members are similar to one parent subset.

    A kernel may reuse the computation for a parent. The parents do not affect the predictions,
    except that they can determine whether a subset falls back to scikit-learn.

    Attributes
    ----------
    subsets : bool ndarray of shape (n_subsets, n_columns)
        The column mask of each subset.
    parents : bool ndarray of shape (n_families, n_columns)
        The column mask of each family's parent.
    starts : int ndarray of shape (n_families + 1,)
        Family ``i`` consists of ``subsets[starts[i] : starts[i + 1]]``.

    Examples
    --------
    >>> batch = SubsetBatch.from_subsets(np.eye(3, dtype=bool))
    >>> batch.parents.tolist(), batch.starts.tolist()
    ([[False, False, False]], [0, 3])
    """

    subsets: np.ndarray
    parents: np.ndarray
    starts: np.ndarray

    @classmethod
    def from_subsets(cls, subsets: np.ndarray) -> SubsetBatch:
        """Return `subsets` as a single family whose parent is the empty subset."""
        empty_parent = np.zeros((1, subsets.shape[1]), bool)
        return cls(subsets, parents=empty_parent, starts=np.array([0, len(subsets)]))


class FoldData(NamedTuple):
    """One train-test split. Every class has a positive total weight in the training rows.

    Attributes
    ----------
    columns : float64 ndarray of shape (n_columns, n_rows)
        The transposed feature matrix, with all rows of the dataset.
    train, test : int ndarray
        The indices of the training rows and of the test rows.
    y : int ndarray of shape (n_train,)
        The class index of each training row, from 0 to ``n_classes - 1``.
    weight : float64 ndarray of shape (n_train,)
        The sample weight of each training row.
    n_classes : int
        The number of classes.
    """

    columns: np.ndarray
    train: np.ndarray
    test: np.ndarray
    y: np.ndarray
    weight: np.ndarray
    n_classes: int


class Kernel:
    """A compiled implementation of one scikit-learn classifier, bound to one fold.

    Parameters
    ----------
    estimator : estimator
        The unfitted classifier to reproduce. `registry.find_kernel` must have accepted it.
    fold : FoldData
        The training and test rows.

    Attributes
    ----------
    supported_parameters : frozenset of str
        The estimator parameters that the kernel implements, or that cannot affect a prediction.
        Every other parameter must have its default value.
    cells_per_second : float
        The approximate throughput, in subsets × rows × columns per second. Compiled code cannot
        be interrupted, so this value determines the latency of Ctrl-C for a given batch size.
    """

    supported_parameters: frozenset[str]
    cells_per_second: float

    def __init__(self, estimator: Estimator, fold: FoldData) -> None:
        raise NotImplementedError

    @staticmethod
    def get_fallback_reason(params: EstimatorParams, sample_weight: np.ndarray) -> str | None:
        """Explain why the kernel cannot reproduce an estimator.

        Parameters
        ----------
        params : dict
            The estimator's parameters. In a later version of scikit-learn, any parameter may be
            absent or have a value of a new type.
        sample_weight : ndarray of shape (n_rows,)
            The sample weights of the dataset.

        Returns
        -------
        str or None
            A clause for a warning message, or None if the kernel reproduces the estimator.
        """
        raise NotImplementedError

    def is_underconverged(self, estimator: Estimator, fold: FoldData) -> bool:
        """Return whether the solver of `estimator` stops far from the optimum on `fold`."""
        return False

    def predict(self, batch: SubsetBatch) -> tuple[np.ndarray, np.ndarray]:
        """Fit one model for each subset, and predict the classes of the test rows.

        Parameters
        ----------
        batch : SubsetBatch
            The column subsets.

        Returns
        -------
        y_pred : uint8 ndarray of shape (n_subsets, n_test)
            The predicted class indices.
        needs_fallback : bool ndarray of shape (n_subsets,)
            The subsets that the caller must fit with scikit-learn. Their rows of `y_pred` contain
            valid but arbitrary class indices.
        """
        raise NotImplementedError

    def predict_proba(self, batch: SubsetBatch, class_index: int) -> tuple[np.ndarray, np.ndarray]:
        """Fit one binary model for each subset, and predict the probabilities of the test rows.

        Parameters
        ----------
        batch : SubsetBatch
            The column subsets.
        class_index : {0, 1}
            The class whose probability is returned.

        Returns
        -------
        probabilities : float64 ndarray of shape (n_subsets, n_test)
            The predicted probabilities.
        needs_fallback : bool ndarray of shape (n_subsets,)
            The subsets that the caller must fit with scikit-learn.
        """
        raise NotImplementedError
