"""The interface between the search and an estimator."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from fairfs._kernels.base import SubsetBatch
from fairfs._utils.splitters import Fold

BATCH_SECONDS = 1.0  # the target duration of a batch, which Ctrl-C has to wait for


class Predictions(NamedTuple):
    """One fold's test predictions for a batch. A field is None unless the metrics need it."""

    y_pred: np.ndarray | None = None  # [subset, sample]: uint8 class indices, or regression values
    y_score: np.ndarray | None = None  # float64 [subset, sample], for the positive class
    scorer_values: np.ndarray | None = None  # [subset], from a scorer that needs a fitted model
    moments: np.ndarray | None = None  # [subset, group, moment], in place of a regressor's y_pred


def concatenate_predictions(parts: Sequence[Predictions]) -> Predictions:
    """Concatenate the parts along the subset axis."""
    fields = zip(*parts, strict=True)
    return Predictions._make(None if each[0] is None else np.concatenate(each) for each in fields)


class Backend(Protocol):
    """An estimator on a list of folds."""

    is_compiled: bool
    # Whether the estimator has a kernel, but its own solver stops far from the kernel's optimum.
    is_underconverged: bool
    batch_size: int  # the number of subsets that takes about BATCH_SECONDS

    def predict(self, batch: SubsetBatch) -> list[Predictions]:
        """For each fold, fit every subset on the training samples and predict the test samples."""

    def clone_with_folds(self, folds: Sequence[Fold]) -> Backend:
        """Return a backend for other folds, which shares this backend's workers."""
