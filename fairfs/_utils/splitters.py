"""Turn the parameter ``cv`` into a validated list of folds."""

from collections.abc import Iterable
from copy import deepcopy
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import KFold

from fairfs._utils.parameter_validation import is_integer
from fairfs._utils.sample_metadata import SampleMetadata
from fairfs._utils.types import CrossValidation, Table

# More than this many folds are accepted only if folds × samples is within the second limit, which
# allows leave-one-out on 5,000 samples.
MAX_UNRESTRICTED_FOLDS = 100
MAX_FOLD_INDICES = 25_000_000


class Fold(NamedTuple):
    """The indices of the training samples and of the test samples."""

    train: np.ndarray
    test: np.ndarray


def make_folds(
    cv: CrossValidation,
    table: Table,
    samples: SampleMetadata,
    indices: np.ndarray,
    *,
    protocol: str,
    seed: int,
) -> list[Fold]:
    """Split the samples `indices`. The folds hold indices into the whole table."""
    entity_ids = None if samples.entity_ids is None else samples.entity_ids[indices]
    if is_integer(cv) and cv <= len(indices):
        _check_fold_count(cv, len(indices))
    if not (is_integer(cv) and cv > 1):
        folds = _make_custom_folds(cv, table, samples, indices, seed)
    elif protocol != "paper":
        sensitive = samples.sensitive
        strata = (
            samples.class_indices[indices] * sensitive.n_groups + sensitive.group_indices[indices]
        )
        folds = split_stratified(strata, cv, seed, entity_ids)
    elif entity_ids is None and cv <= len(indices):
        splitter = KFold(cv, shuffle=True, random_state=seed)
        folds = [Fold(train, test) for train, test in splitter.split(indices)]
    else:
        folds = split_stratified(np.zeros(len(indices), int), cv, seed, entity_ids)
    if len(indices) < samples.n_samples:
        folds = [Fold(indices[train], indices[test]) for train, test in folds]
    if not samples.is_regression:
        for fold in folds:
            _check_training_classes(fold.train, samples)
    return folds


def split_stratified(
    strata: np.ndarray, n_folds: int, seed: int | None, entity_ids: np.ndarray | None = None
) -> list[Fold]:
    """Shuffle the samples, sort them by stratum, and assign them to the folds round-robin.

    Unlike scikit-learn's stratified splitters, this accepts a stratum of any size. The samples of
    one entity are assigned together, in the stratum of the entity's first sample.
    """
    if entity_ids is None:
        sort_keys = strata.astype(np.min_scalar_type(strata.max()))  # narrow types sort fastest
        fold_indices = _assign_round_robin(sort_keys, n_folds, seed, unit_name="rows")
    else:
        _, first_samples, entity_indices, sizes = np.unique(
            entity_ids, return_index=True, return_inverse=True, return_counts=True
        )
        sort_keys = strata[first_samples] * (sizes.max() + 1) - sizes  # large entities first
        entity_folds = _assign_round_robin(sort_keys, n_folds, seed, unit_name="groups")
        fold_indices = entity_folds[entity_indices]
    return [
        Fold(train=np.flatnonzero(fold_indices != fold), test=np.flatnonzero(fold_indices == fold))
        for fold in range(n_folds)
    ]


def _assign_round_robin(
    sort_keys: np.ndarray, n_folds: int, seed: int | None, *, unit_name: str
) -> np.ndarray:
    """Return each unit's fold. Units with equal sort keys are assigned in random order."""
    n_units = len(sort_keys)
    if n_units < n_folds:
        raise ValueError(f"{n_folds} folds are more than the {n_units} {unit_name}.")
    shuffled = np.random.default_rng(seed).permutation(n_units)
    order = shuffled[np.argsort(sort_keys[shuffled], kind="stable")]
    fold_indices = np.empty(n_units, np.intp)
    fold_indices[order] = np.arange(n_units) % n_folds
    return fold_indices


def _make_custom_folds(
    cv: CrossValidation, table: Table, samples: SampleMetadata, indices: np.ndarray, seed: int
) -> list[Fold]:
    """Return the folds of a splitter or an iterable, as positions in `indices`."""
    n_samples = len(indices)
    entity_ids = None if samples.entity_ids is None else samples.entity_ids[indices]
    if hasattr(cv, "split") and not isinstance(cv, str):
        n_assigned = len(getattr(cv, "test_fold", indices))  # an attribute of PredefinedSplit
        if n_assigned != n_samples:
            raise ValueError(
                f"cv assigns {n_assigned:,} rows to folds, but there are {n_samples:,} to split."
            )
        splitter = deepcopy(cv)  # splitting would advance the caller's RandomState
        if getattr(splitter, "random_state", 0) is None:
            splitter.random_state = seed  # type: ignore[union-attr]
        splits = splitter.split(
            table.take(indices, axis=0), samples.get_target(indices), entity_ids
        )
    elif isinstance(cv, Iterable) and not isinstance(cv, str):
        splits = cv
    else:
        raise ValueError(
            f"cv is {cv!r}, but must be a number of folds (2 or more), "
            "a splitter or a list of folds."
        )

    folds = []
    for train, test in splits:
        folds.append(Fold(_validate_indices(train, n_samples), _validate_indices(test, n_samples)))
        _check_fold_count(len(folds), n_samples)
    if not folds:
        raise ValueError(
            "cv gave no folds. A generator is exhausted after one use: pass list(...) of it, or "
            "the splitter."
        )
    if entity_ids is not None and any(
        np.isin(entity_ids[test], entity_ids[train]).any() for train, test in folds
    ):
        raise ValueError(
            "cv puts one of the groups on both sides of a fold. Use a number or GroupKFold."
        )
    return folds


def _check_fold_count(n_folds: int, n_samples: int) -> None:
    max_folds = max(MAX_UNRESTRICTED_FOLDS, MAX_FOLD_INDICES // n_samples)
    if n_folds > max_folds:
        raise ValueError(
            f"cv has more folds than the limit, which on {n_samples:,} rows is {max_folds:,}. "
            "Each fold costs one fit per subset, and ten pooled folds are about as precise."
        )


def _validate_indices(indices: ArrayLike, n_samples: int) -> np.ndarray:
    array = np.asarray(indices)
    if array.dtype == bool and array.shape == (n_samples,):
        array = np.flatnonzero(array)
    is_index_array = array.ndim == 1 and array.dtype.kind in "iu" and len(array) > 0
    if not is_index_array or array.min() < 0 or array.max() >= n_samples:
        raise ValueError(
            f"Each side of a fold must list row positions from 0 to {n_samples - 1}, "
            f"but one is {array!r}."
        )
    return array.astype(np.intp)


def _check_training_classes(train: np.ndarray, samples: SampleMetadata) -> None:
    y = samples.y[train]
    n_classes = np.count_nonzero(np.bincount(y))
    if n_classes < 2:
        raise ValueError(
            "A fold's training rows have only one class. Add rows of the rare class, or change cv."
        )
    weights = samples.get_sample_weight(train)
    if weights is not None and np.count_nonzero(np.bincount(y, weights)) < n_classes:
        raise ValueError(
            "sample_weight is zero for all of one class's training rows in a fold. Drop those rows."
        )
