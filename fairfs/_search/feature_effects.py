"""Estimate the effect of each feature from the neighbours of one subset, or of many.

A *neighbour* of a subset has one feature added or removed. A subset and its neighbours give one
effect for every feature. If the subset's size is uniform from 0 to the number of features, and the
subset is uniform given its size, the expectation of that effect is the feature's Shapley value.
"""

from math import comb
from typing import NamedTuple

import numpy as np

from fairfs._search.cache import RankedCandidates
from fairfs._search.evaluator import SubsetEvaluator
from fairfs._search.strategies import Request
from fairfs._utils.progress import make_progress_bar
from fairfs._utils.sample_metadata import SampleMetadata
from fairfs.metrics.bootstrap import WeightedPredictions
from fairfs.metrics.intervals import MetricDraws, MetricResampler, compute_change_columns

NORMAL_QUANTILE = 1.96


class ShapleySample(NamedTuple):
    """Subsets with weights that sum to 1. Sampled subsets are in pairs of complements."""

    subsets: list[int]
    weights: np.ndarray
    is_exact: bool


def sample_shapley_subsets(n_features: int, n_subsets: int, seed: int) -> ShapleySample:
    """Sample about `n_subsets`, with every size equally often, or list all if that is cheaper."""
    n_sizes = n_features + 1
    if 2**n_features <= n_subsets * n_sizes:
        subsets = list(range(2**n_features))
        weights = [1 / (n_sizes * comb(n_features, subset.bit_count())) for subset in subsets]
        return ShapleySample(subsets, np.array(weights), is_exact=True)
    rng = np.random.default_rng(seed)
    n_pairs = (
        n_sizes * max(round(n_subsets / 2 / n_sizes), 1) if n_sizes <= n_subsets else n_subsets // 2
    )
    # Systematic sampling of the size. A complement has the mirrored size.
    sizes = ((np.arange(n_pairs) + rng.random()) * n_sizes / n_pairs).astype(int)
    subsets = []
    for size in sizes:
        subset = sum(1 << feature for feature in rng.permutation(n_features)[:size].tolist())
        subsets += [subset, subset ^ (2**n_features - 1)]
    return ShapleySample(subsets, np.full(len(subsets), 1 / len(subsets)), is_exact=False)


def estimate_feature_effects(
    evaluator: SubsetEvaluator,
    resampler: MetricResampler,
    base: int | ShapleySample,
    *,
    n_features: int,
    metric: str,
    weight: float,
    progress: bool,
) -> list[dict[str, float]]:
    """Return each feature's columns: its effect on the subset `base`, or its Shapley value.

    `weight` is used only to choose each subset's threshold for ``threshold="best"``.
    """
    bits = [1 << feature for feature in range(n_features)]
    subsets = [base] if isinstance(base, int) else base.subsets
    draws = _resample_neighborhoods(
        evaluator, resampler, subsets, bits, metric=metric, weight=weight, progress=progress
    )
    if isinstance(base, int):
        return [compute_change_columns(draws[base | bit], draws[base & ~bit]) for bit in bits]
    return [
        _summarize_shapley_effects(
            np.array(
                [np.subtract(draws[subset | bit], draws[subset & ~bit]) for subset in subsets]
            ),
            base,
        )
        for bit in bits
    ]


def _resample_neighborhoods(
    evaluator: SubsetEvaluator,
    resampler: MetricResampler,
    subsets: list[int],
    bits: list[int],
    *,
    metric: str,
    weight: float,
    progress: bool,
) -> dict[int, MetricDraws]:
    """Return the bootstrap draws of `subsets` and of all their neighbours."""
    constant_score = resampler.resample_score(
        _make_constant_predictions(evaluator.prepared.samples)
    )
    draws = {0: MetricDraws(constant_score, np.zeros_like(constant_score))}
    requested = {0}
    requests = []
    for subset in subsets:
        for candidates in ([subset], [subset ^ bit for bit in bits]):
            if new_candidates := [each for each in candidates if each not in requested]:
                requests.append(Request(subset, new_candidates))
                requested.update(new_candidates)

    with make_progress_bar(len(requested) - 1, "subsets", enabled=progress) as bar:
        for batch_subsets, metrics in evaluator.evaluate_requests(requests):
            ranked = RankedCandidates.from_batch(batch_subsets, metrics, metric, weight)
            for trial, entry in zip(ranked.get_trials(), ranked.entries, strict=True):
                predictions = evaluator.get_test_predictions(metrics, entry)
                draws[trial.subset] = resampler.resample_metrics(
                    predictions, trial.score, trial.unfairness
                )
                bar.update()
    return draws


def _make_constant_predictions(samples: SampleMetadata) -> WeightedPredictions:
    """Return the predictions of the empty subset: the mean, or the most frequent class."""
    shape = (1, samples.n_samples)
    indices = np.arange(samples.n_samples)
    weight = samples.sample_weight[np.newaxis]
    if samples.is_regression:
        return WeightedPredictions(indices, np.full(shape, samples.target_mean), weight)
    frequencies = np.bincount(samples.y, samples.sample_weight) / samples.sample_weight.sum()
    y_score = np.full(shape, frequencies[samples.binary_pos_index])
    return WeightedPredictions(indices, np.full(shape, frequencies.argmax()), weight, y_score)


def _summarize_shapley_effects(effects: np.ndarray, sample: ShapleySample) -> dict[str, float]:
    """Return one feature's columns, from its `effects` [subset, score or unfairness, draw]."""
    columns: dict[str, float] = {}
    for name, by_subset in zip(
        ("score_change", "unfairness_change"), effects.swapaxes(0, 1), strict=True
    ):
        estimate, *draws = sample.weights @ by_subset
        standard_error = 0.0
        if not sample.is_exact:  # this ignores the stratification by size, so it is conservative
            by_pair = by_subset[:, 0].reshape(-1, 2).mean(axis=1)
            standard_error = by_pair.std(ddof=1) / np.sqrt(len(by_pair))
        bootstrap_variance = np.nanmean((np.array(draws) - estimate) ** 2)
        margin = NORMAL_QUANTILE * np.sqrt(bootstrap_variance + standard_error**2)
        columns |= {
            name: estimate,
            f"{name}_low": estimate - margin,
            f"{name}_high": estimate + margin,
            f"{name}_se": standard_error,
        }
    return columns
