"""Encode tables as numbers, and convert new rows to the form of the training data.

The estimators of fairfs use these classes internally, so you do not need to encode a table before
you pass it to ``fit``.
"""

from fairfs.encoding._feature_schema import FeatureSchema
from fairfs.encoding._input_schema import ConvertedTable, InputSchema
from fairfs.encoding._table_encoder import TableEncoder

__all__ = ["ConvertedTable", "FeatureSchema", "InputSchema", "TableEncoder"]
