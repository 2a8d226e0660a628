"""The record of how a table was loaded, with which a second file is loaded in the same way."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

import pandas as pd

from fairfs._io.file_format import FileFormat
from fairfs._utils.pickling import StoredAttribute, VersionedStateMixin
from fairfs.encoding import InputSchema

type TargetType = Literal["numeric", "boolean", "string"]  # pickles store these strings


@dataclass(frozen=True)
class Recipe(VersionedStateMixin):
    """The decisions of `load` or `prepare`, which `load_like` applies to a second file.

    A recipe can be pickled. It contains categories and ranges from the table, so it is as
    confidential as the table.

    Attributes
    ----------
    input_schema : InputSchema
        The type, categories, range and missing rate of each feature.
    label_schema : InputSchema
        The same for the target and the sensitive columns, which are categorical unless they are
        binned or a regression target.
    numeric_columns : tuple of str
        The columns that contained numbers, including the numbers that are category codes.
    id_columns : tuple of str
        The detected identifier columns, in descending order of preference.
    target : str
        The name of the target column.
    sensitive : tuple of str
        The names of the sensitive columns.
    bin_edges : dict of str to tuple of float
        The edges of each binned column.
    classes : tuple of str
        The class names, as in ``Dataset.y``. A regression target has none.
    one_vs_rest_class : str or None
        The positive class, if all other classes were merged into one.
    target_type : {"numeric", "boolean", "string"}
        The type of the target in the file.
    file_format : FileFormat
        The separator, encoding and other conventions of the file.
    """

    input_schema: InputSchema
    label_schema: InputSchema
    numeric_columns: tuple[str, ...]
    id_columns: tuple[str, ...]
    target: str
    sensitive: tuple[str, ...]
    bin_edges: dict[str, tuple[float, ...]]
    classes: tuple[str, ...]
    one_vs_rest_class: str | None
    target_type: TargetType
    file_format: FileFormat = field(default_factory=FileFormat)

    __module__ = "fairfs.audit"  # pickles name the public import path
    _stored_type = "recipe"
    _stored_attributes = {
        "input_schema": StoredAttribute(
            "input_schema", InputSchema.to_state, InputSchema.from_state
        ),
        "label_schema": StoredAttribute(
            "label_schema", InputSchema.to_state, InputSchema.from_state
        ),
        "numeric_columns": StoredAttribute("numeric_columns"),
        "id_columns": StoredAttribute("id_columns"),
        "target_column": StoredAttribute("target"),
        "sensitive_columns": StoredAttribute("sensitive"),
        "bin_edges": StoredAttribute("bin_edges"),
        "class_names": StoredAttribute("classes"),
        "one_vs_rest_class": StoredAttribute("one_vs_rest_class"),
        "target_type": StoredAttribute("target_type"),
        "file_format": StoredAttribute("file_format", FileFormat.to_state, FileFormat.from_state),
    }

    @property
    def features(self) -> tuple[str, ...]:
        """The names of the features."""
        return tuple(self.input_schema.feature_names)

    def in_own_type(self, labels: Iterable[str]) -> pd.Series:
        """Convert class names to the type that the target had in the file.

        Parameters
        ----------
        labels : iterable of str
            Class names, such as a model's predictions.

        Returns
        -------
        Series
            Numbers, booleans or strings. The classes of a binned or one-vs-rest target do not
            occur in the file, so they remain strings.
        """
        names = pd.Series(labels, dtype=object)
        if self.target_type == "string" or self.target in self.bin_edges or self.one_vs_rest_class:
            return names
        if self.target_type == "boolean":
            return names.str.lower().isin(["true", "1"])
        return names.map(pd.to_numeric(pd.Series(self.classes, index=self.classes)))
