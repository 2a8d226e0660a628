"""Detect and encode the column that identifies entities, such as patients with several rows."""

import numpy as np
import pandas as pd

from fairfs._utils.diagnostics import Diagnostic, InputError, Parameter, Severity

MIN_DISCLOSED_GROUP_SIZE = 10  # a group of fewer entities may identify one, so it is never named
MIN_ENTITY_COUNT = 30
# A column with more rows per value needs more values, or it is taken to be a categorical feature.
MANY_ROWS_PER_ENTITY = 50
MIN_ENTITY_COUNT_WITH_MANY_ROWS = 100
MIN_REPEATED_FRACTION = 0.05  # of the rows, which repeat the value of an earlier row
MIN_KAPPA = 0.9  # the agreement between the rows of one entity, corrected for random agreement
MIN_EXPECTED_DISAGREEMENTS = 10  # between random pairs; with fewer, agreement is no evidence
MAX_PAIRS = 20_000  # enough to estimate the agreement


def detect_entity_column(
    candidates: pd.DataFrame, attributes: pd.DataFrame, diagnostics: list[Diagnostic]
) -> str | None:
    """Return the name of the column whose repeated values seem to be repeated entities.

    Such a column has many distinct values. Rows with the same value agree in at least two other
    columns, at least one of which is in `attributes`. If several columns qualify, such as a
    customer's number and income, the one with the most values distinguishes the entities best.

    Parameters
    ----------
    candidates : DataFrame
        The columns that may identify entities.
    attributes : DataFrame
        The target and the sensitive columns.
    diagnostics : list of Diagnostic
        A message is appended to this list if a column is detected.

    Returns
    -------
    str or None
        The column's name, or None if no column qualifies.
    """
    entity_counts = {}
    for name, column in candidates.items():
        codes, values = pd.factorize(column)
        present_count = np.count_nonzero(codes >= 0)
        has_many_rows = present_count > MANY_ROWS_PER_ENTITY * len(values)
        if len(values) < (MIN_ENTITY_COUNT_WITH_MANY_ROWS if has_many_rows else MIN_ENTITY_COUNT):
            continue
        if present_count - len(values) < MIN_REPEATED_FRACTION * len(candidates):
            continue
        pairs = _sample_matching_pairs(codes)
        attribute_count = _count_agreeing_columns(attributes, pairs)
        if not attribute_count:
            continue
        if attribute_count + _count_agreeing_columns(candidates.drop(columns=name), pairs) > 1:
            entity_counts[str(name)] = len(values)
    entity_column = max(entity_counts, key=entity_counts.__getitem__, default=None)
    if entity_column:
        diagnostics.append(
            Diagnostic(
                "detected_entity_column",
                f"Rows with the same {entity_column!r} seem to belong to one individual, so they "
                "were kept in the same fold, and the column is not a feature.",
                severity=Severity.INFO,
            )
        )
    return entity_column


def encode_entities(column: pd.Series, diagnostics: list[Diagnostic]) -> pd.Series:
    """Return an integer entity ID for each row. Each missing value is a separate entity."""
    codes, _ = pd.factorize(column)
    is_missing = codes < 0
    unused_codes = len(codes) + np.arange(len(codes))
    entity_ids = pd.Series(np.where(is_missing, unused_codes, codes), column.index)
    if is_missing.any():
        message = (
            f"Rows without a value in {column.name!r}, each treated as a separate individual: "
            f"{is_missing.sum():,}."
        )
        diagnostics.append(Diagnostic("missing_entity_id", message))
    if entity_ids.nunique() < MIN_DISCLOSED_GROUP_SIZE:
        raise InputError(
            "too_few_entities",
            t"{Parameter('group', column.name)} has fewer than {MIN_DISCLOSED_GROUP_SIZE} distinct "
            t"values. The column must identify individuals.",
        )
    return entity_ids


def _sample_matching_pairs(codes: np.ndarray) -> np.ndarray:
    """Return random pairs of indices of rows with the same code, with shape (n_pairs, 2)."""
    rng = np.random.default_rng(0)
    shuffled_rows = rng.permutation(np.flatnonzero(codes >= 0))
    sorted_rows = shuffled_rows[np.argsort(codes[shuffled_rows], kind="stable")]
    adjacent_pairs = np.column_stack([sorted_rows[:-1], sorted_rows[1:]])
    pairs = adjacent_pairs[codes[adjacent_pairs[:, 0]] == codes[adjacent_pairs[:, 1]]]
    return pairs[rng.permutation(len(pairs))[:MAX_PAIRS]]


def _count_agreeing_columns(table: pd.DataFrame, pairs: np.ndarray) -> int:
    """Count the columns in which paired rows nearly always agree, although random rows do not."""
    column_count = 0
    for _, column in table.iloc[pairs.ravel()].items():
        codes, _ = pd.factorize(column, use_na_sentinel=False)
        random_agreement = np.sum((np.bincount(codes) / len(codes)) ** 2)
        random_disagreement = 1 - random_agreement
        if len(pairs) * random_disagreement < MIN_EXPECTED_DISAGREEMENTS:
            continue
        agreement = np.mean(codes[::2] == codes[1::2])
        if agreement - random_agreement >= MIN_KAPPA * random_disagreement:
            column_count += 1
    return column_count
