"""The validated per-sample inputs of a fit, other than the features."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from fairfs._utils.label_encoding import (
    EncodedColumn,
    check_alignment,
    encode_classes,
    encode_column,
    validate_real_values,
    validate_sample_weight,
)
from fairfs._utils.parameter_validation import validate_choice
from fairfs._utils.sensitive_groups import (
    SensitiveGroups,
    exclude_small_groups,
    make_sensitive_groups,
)
from fairfs._utils.tables import validate_table
from fairfs._utils.types import Label, SensitiveFeatures, Table, TableLike


@dataclass(frozen=True, eq=False, kw_only=True)
class SampleMetadata:
    """The target, sensitive group, weight and entity of every sample."""

    y: np.ndarray  # indices into `classes`, or the values of a regression target
    classes: np.ndarray  # empty for regression
    pos_index: int | None  # the positive class: from pos_label, or implied by labels such as 0/1
    has_pos_label: bool  # whether the caller passed pos_label
    sensitive: SensitiveGroups
    sample_weight: np.ndarray  # all ones unless `is_weighted`
    is_weighted: bool
    entity_ids: np.ndarray | None  # the encoded parameter `groups`

    @property
    def n_samples(self) -> int:
        return len(self.y)

    @property
    def is_regression(self) -> bool:
        return not len(self.classes)

    @property
    def n_classes(self) -> int:
        """The number of classes. A regression target counts as one class, for stratification."""
        return len(self.classes) or 1

    @cached_property
    def class_indices(self) -> np.ndarray:
        return np.zeros(self.n_samples, int) if self.is_regression else self.y

    @cached_property
    def target_mean(self) -> float:
        return float(np.average(self.y, weights=self.sample_weight))

    @cached_property
    def target_scale(self) -> float:
        """The standard deviation of a regression target."""
        variance = np.average((self.y - self.target_mean) ** 2, weights=self.sample_weight)
        if not variance > 0:
            raise ValueError("y has only one value among the samples that have any weight.")
        return float(np.sqrt(variance))

    @property
    def binary_pos_index(self) -> int:
        """The positive class of two, for uses in which either class gives the same result."""
        return 1 if self.pos_index is None else self.pos_index

    @cached_property
    def strata(self) -> np.ndarray:
        """Each sample's flat index into [group, true class]."""
        return self.sensitive.group_indices * self.n_classes + self.class_indices

    def require_pos_label(self, required_by: str) -> None:
        """Raise an error if there are two classes and the positive one is unknown."""
        if self.pos_index is None and self.n_classes == 2:
            raise ValueError(
                f"{required_by} depends on which of the labels {self.classes.tolist()} is the "
                "positive one. Set pos_label."
            )

    def get_target(self, indices: np.ndarray | slice) -> np.ndarray:
        """Return the original values of y for some samples."""
        return self.y[indices] if self.is_regression else self.classes[self.y[indices]]

    def count_entities(self, indices: np.ndarray) -> int:
        if self.entity_ids is None:
            return len(indices)
        return int(np.count_nonzero(np.bincount(self.entity_ids[indices])))

    def get_sample_weight(self, indices: np.ndarray | slice) -> np.ndarray | None:
        """Return some samples' weights, or None if the caller passed none."""
        return self.sample_weight[indices] if self.is_weighted else None


def make_sample_metadata(
    y: EncodedColumn | np.ndarray,
    *,
    sensitive_features: SensitiveFeatures | None,
    sample_weight: ArrayLike | None,
    groups: ArrayLike | None,
    pos_label: Label | None,
    combine: str,
    small_groups: str,
) -> SampleMetadata:
    """Validate and encode the inputs, which must be aligned. An array `y` is for regression."""
    if isinstance(y, np.ndarray):
        if pos_label is not None:
            raise ValueError("pos_label applies only to classifiers, but the target is continuous.")
        y = EncodedColumn(y, categories=np.empty(0))
    pos_index = _find_pos_index(y.categories.tolist(), pos_label)
    sensitive = make_sensitive_groups(sensitive_features, combine)
    is_weighted = sample_weight is not None
    weights = (
        np.ones(len(y.codes)) if sample_weight is None else validate_sample_weight(sample_weight)
    )
    entity_ids = None if groups is None else encode_column("groups", groups).codes
    validate_choice("small_groups", small_groups, ("exclude", "include"))
    if small_groups == "exclude" and sensitive.n_groups > 2:
        sensitive = exclude_small_groups(sensitive, sensitive_features, entity_ids, weights)
    return SampleMetadata(
        y=y.codes,
        classes=y.categories,
        pos_index=pos_index,
        has_pos_label=pos_label is not None,
        sensitive=sensitive,
        sample_weight=weights,
        is_weighted=is_weighted,
        entity_ids=entity_ids,
    )


def _find_pos_index(classes: list[Label], pos_label: Label | None) -> int | None:
    if pos_label is None:
        return 1 if classes in ([0, 1], [-1, 1]) else None
    if pos_label not in classes:
        raise ValueError(f"pos_label is {pos_label!r}, which is not one of the labels {classes}.")
    return classes.index(pos_label)


def validate_training_data(
    X: TableLike,
    y: ArrayLike | None,
    *,
    sensitive_features: SensitiveFeatures | None,
    groups: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    pos_label: Label | None = None,
    combine: str = "worst",
    small_groups: str = "include",
    is_regression: bool = False,
) -> tuple[Table, SampleMetadata]:
    """Validate the arguments of a ``fit`` method."""
    table = validate_table(X)
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    check_alignment(
        X=X, y=y, sensitive_features=sensitive_features, sample_weight=sample_weight, groups=groups
    )
    target = validate_real_values("y", y) if is_regression else encode_classes("y", y)
    if isinstance(target, EncodedColumn) and len(target.categories) < 2:
        raise ValueError(
            f"y has only one class, {target.categories.tolist()[0]!r}. "
            "A classifier needs at least two."
        )
    if isinstance(target, np.ndarray) and not np.ptp(target):
        raise ValueError(
            f"y has only one value in {len(target)} sample(s), so nothing can be predicted."
        )
    samples = make_sample_metadata(
        target,
        sensitive_features=sensitive_features,
        sample_weight=sample_weight,
        groups=groups,
        pos_label=pos_label,
        combine=combine,
        small_groups=small_groups,
    )
    is_weighted_classification = samples.is_weighted and not is_regression
    if (
        is_weighted_classification
        and np.count_nonzero(np.bincount(samples.y, samples.sample_weight)) < 2
    ):
        raise ValueError("sample_weight is zero for all but one class. A classifier needs two.")
    return table, samples
