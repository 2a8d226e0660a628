"""The fitted model of one method, with the metadata that the report shows."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from fairfs._utils.types import Estimator

PREDICTION_BATCH_SIZE = 100_000  # rows; this bounds the memory that encoding uses


@dataclass(frozen=True, eq=False, kw_only=True)
class ReportModel:
    """A fitted estimator that predicts class names from a table.

    Attributes
    ----------
    estimator : estimator
        The fitted estimator. It predicts indices into `classes`.
    classes : list of str
        The class names.
    features : list of str
        The columns on which `estimator` was fitted.
    retained_fractions : dict of str to float
        For shrinkage, the fraction of each feature's effect that remains. Otherwise empty.
    reversed_features : list of str
        The features whose effect has the opposite sign to the unconstrained model's.
    evaluated_subset_count : int
        The number of subsets that the search evaluated, or 0 if there was no search.
    """

    estimator: Estimator
    classes: list[str]
    features: list[str]
    retained_fractions: dict[str, float] = field(default_factory=dict)
    reversed_features: list[str] = field(default_factory=list)
    evaluated_subset_count: int = 0

    @property
    def used_features(self) -> list[str]:
        """The features that affect the predictions."""
        return [
            name
            for name in self.features
            if self.retained_fractions.get(name, 1) != 0 or name in self.reversed_features
        ]

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        """Predict the class of each row. This method does not support fairlearn's models.

        Parameters
        ----------
        X : DataFrame
            A table that includes the columns in `used_features`.

        Returns
        -------
        ndarray of str
            The predicted class names.
        """
        X = X[self.used_features].reindex(columns=self.features)
        return np.array(self.classes, dtype=object)[self.estimator.predict(X)]
