"""Tabulate a model's rates by group, and find the two groups that differ most."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from fairfs import audit
from fairfs.metrics.definitions import (
    ACCURACY,
    FALSE_POSITIVE_RATE,
    PRECISION,
    RECALL,
    SELECTION_RATE,
    Rate,
)
from fairfs.metrics.disparities import get_outcomes
from fairfs.report.question import ReportConfig
from fairfs.report.study import Candidate

STANDARD_RATES = (SELECTION_RATE, RECALL, FALSE_POSITIVE_RATE, PRECISION, ACCURACY)
BASE_RATE = "base rate"
BIN_LABEL = re.compile(r"(?P<is_upper_edge>under |<=? ?)?(>=? ?)?(?P<edge>-?\d+\.?\d*(e[+-]\d+)?)")


class GroupDisparity(NamedTuple):
    """The compared groups with the highest and the lowest value of one rate, for one class."""

    class_name: str
    rate_name: str
    highest_group: str
    highest_rate: float
    lowest_group: str
    lowest_rate: float
    disparity: float


@dataclass(frozen=True, eq=False)
class GroupRates:
    """Computes the per-group rates that the page shows.

    Attributes
    ----------
    config : ReportConfig
        The table and the parameters of the report.
    """

    config: ReportConfig

    @cached_property
    def displayed_classes(self) -> list[str]:
        """All classes; for a binary target, only the positive class or else the minority class."""
        data = self.config.data
        classes = self.config.classes
        return classes if len(classes) > 2 else [data.positive or data.y.value_counts().idxmin()]

    @property
    def metric_rate_names(self) -> list[str]:
        """The names of the rates that the unfairness metric compares."""
        return [rate.name for rate in self._metric_rates]

    def compute_table(self, candidate: Candidate, column: str) -> pd.DataFrame:
        """Compute a model's out-of-sample rates, for each class against the rest.

        Parameters
        ----------
        candidate : Candidate
            The model and its evaluation.
        column : str
            The sensitive column.

        Returns
        -------
        DataFrame
            The index levels are ``class`` and ``group``. The columns are ``entity_count``,
            ``is_compared``, ``base rate`` and the name of each rate. For privacy, the rates are NaN
            for a group that is too small to be named.
        """
        sizes = self.config.group_sizes[column]
        counts = candidate.evaluation.confusion_counts[column]
        rates = (*STANDARD_RATES, *self._metric_rates)
        classes = self.config.classes
        tables = {}
        for class_name in self.displayed_classes:
            outcomes = get_outcomes(counts, classes.index(class_name))
            with np.errstate(invalid="ignore", divide="ignore"):
                values = {rate.name: rate(outcomes)[:, 0] for rate in rates}
            table = pd.DataFrame(values, sizes.index)
            table.insert(0, BASE_RATE, self._base_rates[column][class_name])
            table = table.where(sizes >= audit.MIN_DISCLOSED_GROUP_SIZE, axis=0)
            table.insert(0, "entity_count", sizes)
            table.insert(1, "is_compared", sizes.index.isin(self.config.compared_groups[column]))
            tables[class_name] = table.loc[sort_groups(sizes.index)]
        return pd.concat(tables, names=["class", "group"])

    def compute_selection_rate(self, candidate: Candidate, class_name: str) -> float:
        """Return the fraction of all rows for which `candidate` predicts `class_name`."""
        counts = candidate.evaluation.pooled_counts
        return float(counts[:, self.config.classes.index(class_name)].sum() / counts.sum())

    def find_largest_disparity(
        self,
        candidate: Candidate,
        column: str,
        *,
        rate_names: Sequence[str] = (),
        class_names: Sequence[str] = (),
    ) -> GroupDisparity | None:
        """Find the class, the rate and the pair of compared groups with the largest disparity.

        Parameters
        ----------
        candidate : Candidate
            The model and its evaluation.
        column : str
            The sensitive column.
        rate_names : sequence of str, default=()
            The rates to consider. The default is `metric_rate_names`.
        class_names : sequence of str, default=()
            The classes to consider. The default is `displayed_classes`.

        Returns
        -------
        GroupDisparity or None
            None if fewer than two groups have a rate that can be shown.
        """
        table = self.compute_table(candidate, column)
        table = table[table.is_compared]
        compare_rates = self.config.metric.compare
        disparities = []
        for class_name in class_names or self.displayed_classes:
            for rate_name in rate_names or self.metric_rate_names:
                rates = table.loc[class_name][rate_name].dropna().sort_values()
                if len(rates) < 2:
                    continue
                lowest_rate = rates.iloc[0]
                highest_rate = rates.iloc[-1]
                disparity = compare_rates(lowest_rate, highest_rate) if highest_rate else 0
                disparities.append(
                    GroupDisparity(
                        class_name=class_name,
                        rate_name=rate_name,
                        highest_group=rates.index[-1],
                        highest_rate=highest_rate,
                        lowest_group=rates.index[0],
                        lowest_rate=lowest_rate,
                        disparity=float(disparity),
                    )
                )
        return max(disparities, key=lambda entry: entry.disparity, default=None)

    @cached_property
    def _base_rates(self) -> dict[str, pd.DataFrame]:
        data = self.config.data
        return {
            column: data.y.groupby(groups).value_counts(normalize=True).unstack(fill_value=0)
            for column, groups in data.sensitive.items()
        }

    @property
    def _metric_rates(self) -> list[Rate]:
        metric = self.config.metric
        return [rate for component in (metric, *metric.mean_of) for rate in component.rates]


def sort_groups(groups: Iterable[str]) -> list[str]:
    """Sort bins by value, then other names alphabetically, then placeholders like "(missing)"."""

    def get_sort_key(group: str) -> tuple[bool, float, bool, str]:
        bin_match = BIN_LABEL.match(group)
        edge = float(bin_match["edge"]) if bin_match else np.inf
        is_upper_edge = bool(bin_match and bin_match["is_upper_edge"])
        return group.startswith("("), edge, not is_upper_edge, group.casefold()

    return sorted(groups, key=get_sort_key)
