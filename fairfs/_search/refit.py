"""Evaluate the model that a trial gives when it is refitted on all training samples."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np

from fairfs._backends.base import Predictions
from fairfs._search.trial import Trial, TrialKey
from fairfs._utils.splitters import Fold
from fairfs.metrics.bootstrap import N_DRAWS, WeightedPredictions
from fairfs.metrics.evaluator import MetricEvaluator
from fairfs.metrics.intervals import MetricResampler
from fairfs.metrics.optimism import compute_correction_weights

BOOTSTRAP_SEED = 0
MAX_CACHED_PREDICTIONS = 10_000_000


class RefitEvaluator:
    """Adds the refitted model's unfairness, and its upper confidence bound, to trials.

    `predict` takes a trial's key, and returns predictions [model, sample] for `sample_indices`:
    first the refitted model's, then those of the model of each of `folds`. Without folds, there is
    one model, and `sample_indices` are its test samples.
    """

    def __init__(
        self,
        metric_evaluator: MetricEvaluator,
        sample_indices: np.ndarray,
        folds: Sequence[Fold],
        predict: Callable[[TrialKey], Predictions],
    ) -> None:
        samples = metric_evaluator.samples
        self._metric_evaluator = metric_evaluator
        self._samples = samples
        self._sample_indices = sample_indices
        self._folds = folds
        self._correction_weights = compute_correction_weights(
            sample_indices, folds, samples.strata, samples.sample_weight
        )
        # Several objectives of a sweep often choose the same model.
        self._predict = lru_cache(
            maxsize=MAX_CACHED_PREDICTIONS // self._correction_weights.size + 1
        )(predict)
        self._resamplers: dict[tuple[str, int], MetricResampler] = {}
        self._is_constant: dict[TrialKey, bool] = {}

    def with_refit_unfairness(self, trial: Trial, metric: str) -> Trial:
        """Return `trial` with `refit_unfairness`, and flagged if the refit is nearly constant."""
        resampler = self._get_resampler(metric, n_draws=0)
        predictions = self._get_corrected_predictions(trial.key)
        if trial.key not in self._is_constant:
            # In-sample results are optimistic, so a model that is constant in-sample stays flagged.
            in_sample = self._select_predictions(trial.key, [(0, self._sample_indices)])
            totals = [resampler.resample_totals(each) for each in (predictions, in_sample)]
            is_constant = self._metric_evaluator.is_nearly_constant(np.concatenate(totals, axis=-1))
            self._is_constant[trial.key] = bool(is_constant.any())
        if self._metric_evaluator.metrics[metric].needs_sample_values:
            unfairness = self._correct_sample_metric(trial.key, resampler)
        else:
            unfairness = resampler.estimate_unfairness(predictions)
        return trial._replace(
            refit_unfairness=unfairness,
            is_constant=trial.is_constant or self._is_constant[trial.key],
        )

    def with_unfairness_bound(self, trial: Trial, metric: str, confidence: float) -> Trial:
        """Return `trial`, which must have `refit_unfairness`, with `unfairness_bound`.

        The bootstrap's margin is added to the larger of the trial's two estimates.
        """
        if self._metric_evaluator.metrics[metric].needs_sample_values:
            predictions = self._get_test_predictions(trial.key)
        else:
            predictions = self._get_corrected_predictions(trial.key)
        margin = self._get_resampler(metric, N_DRAWS).compute_unfairness_margin(
            predictions, confidence
        )
        return trial._replace(unfairness_bound=trial.conservative_unfairness + margin)

    def estimate_null_bias(self, trial: Trial, metric: str) -> float:
        """Return the root mean square of the metric for identical groups, if it is biased."""
        if not self._metric_evaluator.metrics[metric].is_biased_under_null:
            return 0.0
        null = self._get_resampler(metric, n_draws=0).simulate_null(
            self._get_test_predictions(trial.key)
        )
        return float(self._samples.sensitive.combine_columns(np.sqrt((null**2).mean(axis=1))))

    def _correct_sample_metric(self, key: TrialKey, resampler: MetricResampler) -> float:
        """Apply the optimism correction to the metric's values, as it is not a function of sums."""
        refit = resampler.estimate_unfairness(
            self._select_predictions(key, [(0, self._sample_indices)])
        )
        if not self._folds:
            return refit
        training_sets = [(model, fold.train) for model, fold in enumerate(self._folds, start=1)]
        train = resampler.estimate_unfairness(self._select_predictions(key, training_sets))
        test = resampler.estimate_unfairness(self._get_test_predictions(key))
        return max(refit + test - train, 0)

    def _get_corrected_predictions(self, key: TrialKey) -> WeightedPredictions:
        y_pred = self._predict(key).y_pred
        assert y_pred is not None
        return WeightedPredictions(self._sample_indices, y_pred, self._correction_weights)

    def _get_test_predictions(self, key: TrialKey) -> WeightedPredictions:
        test_sets = [(model, fold.test) for model, fold in enumerate(self._folds, start=1)]
        return self._select_predictions(key, test_sets or [(0, self._sample_indices)])

    def _select_predictions(
        self, key: TrialKey, parts: list[tuple[int, np.ndarray]]
    ) -> WeightedPredictions:
        """Concatenate the predictions of each pair of a model's index and sample indices."""
        position = np.empty(self._samples.n_samples, np.intp)
        position[self._sample_indices] = np.arange(len(self._sample_indices))

        def select_values(values: np.ndarray) -> np.ndarray:
            return np.concatenate([values[model, position[indices]] for model, indices in parts])[
                np.newaxis
            ]

        predictions = self._predict(key)
        assert predictions.y_pred is not None
        indices = np.concatenate([indices for _, indices in parts])
        return WeightedPredictions(
            indices,
            select_values(predictions.y_pred),
            self._samples.sample_weight[np.newaxis, indices],
            None if predictions.y_score is None else select_values(predictions.y_score),
        )

    def _get_resampler(self, metric: str, n_draws: int) -> MetricResampler:
        if (metric, n_draws) not in self._resamplers:
            self._resamplers[metric, n_draws] = MetricResampler(
                self._metric_evaluator,
                metric,
                n_draws=n_draws,
                seed=BOOTSTRAP_SEED,
                resamples_score=False,
            )
        return self._resamplers[metric, n_draws]
