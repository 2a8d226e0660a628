"""The parameters that `FairFeatureSelector` and `sweep` have in common."""

from collections.abc import Sequence
from dataclasses import dataclass

from fairfs._utils.types import ColumnKey, CrossValidation, FeatureGroups, Label, Scorer, SubsetSize


@dataclass(frozen=True, kw_only=True)
class SearchOptions:
    """The unvalidated values and their defaults. `FairFeatureSelector` documents each one."""

    scoring: str | Scorer | None = None
    protocol: str = "pooled"
    cv: CrossValidation = 4
    direction: str = "forward"
    floating: bool = False
    n_features_to_select: SubsetSize = "best"
    tol: float | None = None
    n_iter_no_change: int = 1
    fixed_features: Sequence[ColumnKey] | None = None
    feature_groups: FeatureGroups | None = None
    pos_label: Label | None = None
    combine: str = "worst"
    threshold: float | str | None = None
    selection_rate: float | None = None
    confidence: float | None = 0.95
    small_groups: str = "exclude"
