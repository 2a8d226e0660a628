"""Scores that follow from a confusion matrix [true class, predicted class, ...]."""

from collections.abc import Callable

import numpy as np

from fairfs._kernels.jit import njit_cached

MIN_INFORMEDNESS = 0.1  # with two classes, this is a balanced accuracy of .55


class ClassTotals:
    """The diagonal and the margins of a confusion matrix."""

    def __init__(self, confusion: np.ndarray, pos_index: int | None = None) -> None:
        self.correct = np.einsum("kk...->k...", confusion)
        self.true = np.add.reduce(confusion, axis=1)
        self.predicted = np.add.reduce(confusion, axis=0)
        self.total = np.add.reduce(self.true)
        self.recalls = _divide_or_zero(self.correct, self.true)
        self.pos_index = pos_index


def _divide_or_zero(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """Divide, with 0 / 0 defined as 0."""
    return numerator / (denominator + (denominator == 0))


def compute_accuracy(totals: ClassTotals) -> np.ndarray:
    return _divide_or_zero(totals.correct.sum(axis=0), totals.total)


def compute_balanced_accuracy(totals: ClassTotals) -> np.ndarray:
    n_classes_present = np.add.reduce(totals.true > 0)
    return np.add.reduce(totals.recalls) / np.maximum(n_classes_present, 1)


def compute_precision(totals: ClassTotals) -> np.ndarray:
    return _divide_or_zero(totals.correct, totals.predicted)[totals.pos_index]


def get_recall(totals: ClassTotals) -> np.ndarray:
    return totals.recalls[totals.pos_index]


def _compute_f1_by_class(totals: ClassTotals) -> np.ndarray:
    return _divide_or_zero(2 * totals.correct, totals.true + totals.predicted)


def compute_f1(totals: ClassTotals) -> np.ndarray:
    return _compute_f1_by_class(totals)[totals.pos_index]


def compute_f1_macro(totals: ClassTotals) -> np.ndarray:
    n_classes_present = (totals.true + totals.predicted > 0).sum(axis=0)
    return _divide_or_zero(_compute_f1_by_class(totals).sum(axis=0), n_classes_present)


def compute_f1_weighted(totals: ClassTotals) -> np.ndarray:
    return _divide_or_zero((totals.true * _compute_f1_by_class(totals)).sum(axis=0), totals.total)


def _compute_excess_agreement(totals: ClassTotals, n_correct: np.ndarray) -> np.ndarray:
    """Return `n_correct` minus its expectation under independence, times the sample count."""
    return totals.total * n_correct - (totals.true * totals.predicted).sum(axis=0)


def compute_cohen_kappa(totals: ClassTotals) -> np.ndarray:
    observed = _compute_excess_agreement(totals, totals.correct.sum(axis=0))
    maximum = _compute_excess_agreement(totals, totals.total)
    return _divide_or_zero(observed, maximum)


def compute_matthews_corrcoef(totals: ClassTotals) -> np.ndarray:
    def compute_variance(sizes: np.ndarray) -> np.ndarray:
        return sizes.sum(axis=0) ** 2 - (sizes**2).sum(axis=0)

    covariance = _compute_excess_agreement(totals, totals.correct.sum(axis=0))
    variances = np.maximum(compute_variance(totals.true) * compute_variance(totals.predicted), 0)
    return _divide_or_zero(covariance * (variances > 0), np.sqrt(variances))


COUNT_SCORES: dict[str, Callable[[ClassTotals], np.ndarray]] = {
    "accuracy": compute_accuracy,
    "balanced_accuracy": compute_balanced_accuracy,
    "precision": compute_precision,
    "recall": get_recall,
    "f1": compute_f1,
    "f1_micro": compute_accuracy,
    "f1_macro": compute_f1_macro,
    "f1_weighted": compute_f1_weighted,
    "cohen_kappa": compute_cohen_kappa,
    "matthews_corrcoef": compute_matthews_corrcoef,
}
POSITIVE_CLASS_SCORES = ("precision", "recall", "f1")


def compute_informedness(confusion: np.ndarray) -> np.ndarray:
    """Return recall minus false positive rate (Youden's J), for the class where it is largest.

    The result is 0 for any constant classifier, and 2 × balanced accuracy - 1 for two classes.
    """
    n_classes = len(confusion)
    stacked = np.ascontiguousarray(confusion, np.float64).reshape(n_classes, n_classes, -1)
    return _compute_informedness(stacked).reshape(confusion.shape[2:])


@njit_cached()
def _compute_informedness(confusion: np.ndarray) -> np.ndarray:
    """Compiled, because every search step calls it on arrays too small to amortise NumPy calls."""
    n_classes, _, n_models = confusion.shape
    maxima = np.empty(n_models)
    for model in range(n_models):
        maxima[model] = -np.inf
        total = 0.0
        for label in range(n_classes):
            total += _sum_row(confusion, label, model)
        for label in range(n_classes):
            true_positives = confusion[label, label, model]
            positives = _sum_row(confusion, label, model)
            predicted_positives = 0.0
            for true_label in range(n_classes):
                predicted_positives += confusion[true_label, label, model]
            false_positives = predicted_positives - true_positives
            recall = true_positives / positives if positives > 0 else 0.0
            value = recall - false_positives / (total - positives) if positives < total else 0.0
            maxima[model] = max(maxima[model], value)
    return maxima


@njit_cached()
def _sum_row(confusion: np.ndarray, label: int, model: int) -> float:
    """Return ``confusion[label, :, model].sum()``. numba compiles this loop faster than `sum`."""
    total = 0.0
    for predicted in range(confusion.shape[1]):
        total += confusion[label, predicted, model]
    return total


def is_nearly_constant(confusion: np.ndarray) -> np.ndarray:
    """Return whether a classifier is hardly more informative than one prediction for all."""
    return compute_informedness(confusion) < MIN_INFORMEDNESS - 1e-12
