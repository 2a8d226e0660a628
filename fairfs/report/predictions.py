"""Apply a saved model to a new file, and compute its rates by group."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from fairfs import audit, metrics
from fairfs._utils.csv_output import escape_formulas
from fairfs._utils.warning_filters import ignore_warnings
from fairfs.audit import ReadingOptions
from fairfs.metrics.classification_scores import ClassTotals, compute_balanced_accuracy
from fairfs.metrics.confusion_counts import count_confusion
from fairfs.metrics.definitions import FALSE_POSITIVE_RATE, RECALL, SELECTION_RATE
from fairfs.metrics.disparities import get_outcomes
from fairfs.report.fitted_model import PREDICTION_BATCH_SIZE
from fairfs.report.group_rates import sort_groups
from fairfs.report.saved import SavedModel

OUTPUT_COLUMNS = ("row", "prediction")


@dataclass(frozen=True, eq=False)
class PredictionResult:
    """The predictions of a saved model for one file.

    Attributes
    ----------
    saved_model : SavedModel
        The model that made the predictions.
    data : NewRows
        The parsed file, and the warnings from parsing it.
    classes : Series of str
        The predicted class names, indexed by row number in the file. A row without any feature
        value has a missing prediction.
    """

    saved_model: SavedModel
    data: audit.NewRows
    classes: pd.Series

    @property
    def labels(self) -> pd.Series:
        """The predictions, converted to the type of the training file's target."""
        labels = self.saved_model.recipe.in_own_type(self.classes.dropna()).rename("prediction")
        # An object column keeps integers and booleans beside missing values.
        return labels.astype(object).reindex(self.classes.index) if self.classes.hasnans else labels

    @property
    def id_output_column(self) -> str | None:
        """The name of the identifier column in the output, if there is one."""
        if self.data.ids is None:
            return None
        name = str(self.data.ids.name)
        return f"input_{name}" if name.lower() in OUTPUT_COLUMNS else name

    def to_csv(self, path: Path) -> None:
        """Write ``row`` (the row number in the input file), ``prediction`` and the identifier."""
        table = self.labels.to_frame()
        if self.id_output_column:
            table[self.id_output_column] = self.data.ids
        escape_formulas(table).to_csv(path, index_label="row")

    def compute_score(self) -> float:
        """Compute the balanced accuracy, which is NaN unless the file has two true classes."""
        return _compute_score(self._count_confusion(pd.Series(0, self.classes.index))[0])

    def compute_unfairness(self, column: str) -> float:
        """Compute the report's unfairness metric between the groups that the report compared.

        Parameters
        ----------
        column : str
            A sensitive column that the file contains.

        Returns
        -------
        float
            The unfairness between the groups that are large enough to be named. It is NaN if there
            are fewer than two, or if the metric requires true classes that the file lacks.
        """
        model = self.saved_model
        metric = metrics.find_metric(model.unfairness_metric)
        y_true, y_pred = self._encode_classes()
        if metric.rates == (SELECTION_RATE,):  # the metric does not depend on the true classes
            y_true = y_pred
        groups = self.data.sensitive[column]
        is_usable = (y_true >= 0) & (y_pred >= 0) & groups.isin(model.compared_groups[column])
        sizes = groups.map(groups[is_usable].value_counts())
        is_usable &= sizes >= audit.MIN_DISCLOSED_GROUP_SIZE
        try:
            return metrics.unfairness(
                y_true[is_usable],
                y_pred[is_usable],
                sensitive_features=groups[is_usable],
                metric=metric.name,
                pos_label=model.model.classes.index(model.pos_label) if model.pos_label else None,
            )
        except ValueError:  # the metric is undefined for these rows
            return np.nan

    def compute_group_rates(self, column: str) -> pd.DataFrame:
        """Compute the selection rates of each group that is large enough to be named.

        Parameters
        ----------
        column : str
            A sensitive column that the file contains.

        Returns
        -------
        DataFrame
            One row for each group. If the file contains the target, the table also has the
            balanced accuracy and, if there is a positive class, the recall and the false positive
            rate.
        """
        pos_label = self.saved_model.pos_label
        groups = self.data.sensitive[column][self.classes.notna()]
        sizes = groups.value_counts()
        selection_rates = pd.crosstab(groups, self.classes.dropna(), normalize="index")
        displayed_classes = [pos_label] if pos_label else self.saved_model.model.classes
        table = selection_rates.reindex(columns=displayed_classes, fill_value=0)
        table = table.add_prefix("given ")
        table.insert(0, "rows", sizes)
        if self.data.y is not None:
            table = table.join(self._compute_error_rates(groups))
        displayed_groups = sort_groups(sizes.index[sizes >= audit.MIN_DISCLOSED_GROUP_SIZE])
        return table.loc[displayed_groups].rename_axis(index=column, columns=None)

    def _encode_classes(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the true and predicted class indices, with -1 for a missing or unseen class."""
        class_names = pd.Index(self.saved_model.model.classes)
        y_pred = class_names.get_indexer(self.classes)
        if self.data.y is None:
            return np.full_like(y_pred, -1), y_pred
        return class_names.get_indexer(self.data.y), y_pred

    def _count_confusion(self, groups: pd.Series) -> np.ndarray:
        """Return the counts [group, true class, predicted class], in order of `groups.unique`."""
        group_indices, group_names = pd.factorize(groups.reindex(self.classes.index))
        y_true, y_pred = self._encode_classes()
        is_known = (y_true >= 0) & (y_pred >= 0)
        return count_confusion(
            y_true[is_known],
            y_pred[is_known],
            group_indices[is_known],
            n_groups=len(group_names),
            n_classes=len(self.saved_model.model.classes),
        )

    def _compute_error_rates(self, groups: pd.Series) -> pd.DataFrame:
        pos_label = self.saved_model.pos_label
        counts = self._count_confusion(groups)
        table = pd.DataFrame({"balanced accuracy": map(_compute_score, counts)}, groups.unique())
        if pos_label:
            outcomes = get_outcomes(counts, self.saved_model.model.classes.index(pos_label))
            with np.errstate(invalid="ignore", divide="ignore"):
                for rate in (RECALL, FALSE_POSITIVE_RATE):
                    table[rate.name] = rate(outcomes)[:, 0]
        return table


def _compute_score(confusion: np.ndarray) -> float:
    totals = ClassTotals(confusion)
    return float(compute_balanced_accuracy(totals)) if np.count_nonzero(totals.true) > 1 else np.nan


def predict(
    saved: SavedModel,
    file: str | Path,
    *,
    id_column: str | None = None,
    reading: ReadingOptions | None = None,
) -> PredictionResult:
    """Parse a file in the same way as the model's training file, and predict each row.

    Parameters
    ----------
    saved : SavedModel
        The result of `fairfs.report.saved.load_model`.
    file : str or Path
        A table that contains the model's features. The target and the sensitive columns are
        optional.
    id_column : str, optional
        The column that `PredictionResult.to_csv` copies to the output. By default, it is detected.
    reading : dict, optional
        Options for parsing an ambiguous file, as in `fairfs.audit.load`.

    Returns
    -------
    PredictionResult
        The predictions.
    """
    model = saved.model
    data = audit.load_like(
        file, saved.recipe, features=model.used_features, id_column=id_column, reading=reading
    )
    row_indices = np.flatnonzero(~data.is_empty)
    classes = pd.Series(None, data.X.index, dtype=object)
    with ignore_warnings(Warning):  # `data.warnings` already lists them
        for batch in np.array_split(row_indices, len(row_indices) // PREDICTION_BATCH_SIZE + 1):
            classes.iloc[batch] = model.predict(data.X.iloc[batch])
    return PredictionResult(saved, data, classes)
