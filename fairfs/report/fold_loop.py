"""Fit each method's final model and fold models, and weight their predictions for evaluation.

On most tables, the final model is fitted on all rows. The method is run again on the training rows
of each fold, and the fold models estimate the optimistic bias of the final model's in-sample
predictions. On a large table there are no folds: the final model is fitted on a subsample, and
evaluated on the remaining rows.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from fairfs._utils.fold_loop import run_fold_loop
from fairfs._utils.splitters import Fold, split_stratified
from fairfs.metrics.bootstrap import WeightedPredictions
from fairfs.metrics.optimism import compute_correction_weights
from fairfs.report.fitted_model import ReportModel
from fairfs.report.methods import FAIRFS_METHODS, SELECTION
from fairfs.report.training import ModelTrainer
from fairfs.rivals import REDUCTION

MAX_CROSS_VALIDATED_ROWS = 100_000
SUBSAMPLE_SIZE = 50_000  # the training rows of a larger table
MIN_PARALLEL_CELLS = 100_000  # on a smaller table, starting workers takes longer than the kernels
SLOW_METHODS = (SELECTION, REDUCTION)


class ModelFit(NamedTuple):
    """A fitted model, and the class index that it predicts for every row of the table."""

    model: ReportModel
    y_pred: np.ndarray


class FoldLoop:
    """Splits the table's rows, and fits models on each split in parallel.

    Parameters
    ----------
    trainer : ModelTrainer
        Fits one model.
    n_folds : int
        The number of folds, if the table is cross-validated.
    seed : int
        The seed of the fold assignment.
    n_jobs : int or None
        The maximum number of workers.
    n_training_rows : int or None
        The approximate size of the training subsample. If None, only a table of more than
        `MAX_CROSS_VALIDATED_ROWS` is subsampled.

    Attributes
    ----------
    training_indices : ndarray of int
        The rows on which the final models are fitted.
    folds : list of Fold
        The folds. The list is empty if the final models are fitted on a subsample.
    """

    def __init__(
        self,
        trainer: ModelTrainer,
        *,
        n_folds: int,
        seed: int,
        n_jobs: int | None,
        n_training_rows: int | None,
    ) -> None:
        self._trainer = trainer
        is_slow = trainer.X.size >= MIN_PARALLEL_CELLS or not trainer.has_kernel
        self._n_jobs = n_jobs if is_slow else 1
        n_rows = len(trainer.y)
        self._all_indices = np.arange(n_rows)
        if n_training_rows is None and n_rows > MAX_CROSS_VALIDATED_ROWS:
            n_training_rows = SUBSAMPLE_SIZE
        self.training_indices = trainer.sample_rows(self._all_indices, n_training_rows or n_rows)
        self.folds: list[Fold] = []
        if len(self.training_indices) == n_rows:
            sensitive = trainer.sensitive_features
            strata = sensitive.groupby([trainer.y, *sensitive]).ngroup().to_numpy()
            self.folds = split_stratified(strata, n_folds, seed, entity_ids=trainer.entity_ids)

    def fit_methods(
        self, unfairness_targets: Mapping[str, float | None], *, progress: bool
    ) -> dict[str, list[ModelFit]]:
        """Return each method's final fit, followed by its fit for each fold.

        The result omits a fairlearn method if any of its fits fails.
        """
        training_sets = [self.training_indices, *(fold.train for fold in self.folds)]
        # The slowest methods start first, so that no worker finishes much later than the others.
        methods = sorted(unfairness_targets, key=lambda method: method not in SLOW_METHODS)
        fit_functions = {
            method: partial(_fit_method, self._trainer, method, unfairness_targets[method])
            for method in methods
        }
        fits = run_fold_loop(fit_functions, training_sets, n_jobs=self._n_jobs, progress=progress)
        return {
            method: list(filter(None, fits[method]))
            for method in unfairness_targets
            if all(fits[method])
        }

    def fit_features(self, features: list[str]) -> list[ModelFit]:
        """Return a fit of the classifier on fixed `features` for each fold."""
        methods = {"features": partial(_fit_features, self._trainer, features)}
        training_sets = [fold.train for fold in self.folds]
        return run_fold_loop(methods, training_sets, n_jobs=self._n_jobs, progress=False)[
            "features"
        ]

    def combine_predictions(
        self, final_fit: ModelFit, fold_fits: Sequence[ModelFit]
    ) -> WeightedPredictions:
        """Weight the predictions so that they estimate the final model's out-of-sample counts."""
        if not self.folds:
            test_indices = np.setdiff1d(self._all_indices, self.training_indices)
            y_pred = final_fit.y_pred[np.newaxis, test_indices]
            return WeightedPredictions(test_indices, y_pred, np.ones(y_pred.shape))
        y = self._trainer.y
        weights = compute_correction_weights(self._all_indices, self.folds, y, np.ones(len(y)))
        y_pred = np.array([fit.y_pred for fit in (final_fit, *fold_fits)])
        return WeightedPredictions(self._all_indices, y_pred, weights)


def _fit_method(
    trainer: ModelTrainer, method: str, unfairness_target: float | None, row_indices: np.ndarray
) -> ModelFit | None:
    """Return None if fairlearn rejects the data."""
    try:
        model = trainer.fit_method(method, row_indices, max_unfairness=unfairness_target or 0)
        return ModelFit(model, trainer.predict_all_rows(model))
    except ValueError:
        if method in FAIRFS_METHODS:
            raise
        return None  # fairlearn's message is discarded, because it may quote the data


def _fit_features(trainer: ModelTrainer, features: list[str], row_indices: np.ndarray) -> ModelFit:
    model = trainer.fit_features(features, row_indices)
    return ModelFit(model, trainer.predict_all_rows(model))
