"""Count duplicate rows, and test whether independent rows would give as many."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from fairfs._utils.diagnostics import Diagnostic, Severity

# The tolerated multiple of the count after shuffling. Correlated columns give more than 1.
MAX_DUPLICATE_RATIO = 2


def check_duplicate_rows(table: pd.DataFrame, diagnostics: list[Diagnostic]) -> None:
    """Report the number of duplicate rows.

    If the columns have few distinct values, different entities can have equal rows. Shuffling each
    column independently estimates how many such rows to expect.
    """
    duplicate_count = _count_duplicates((column for _, column in table.items()), len(table))
    if not duplicate_count:
        return
    rng = np.random.default_rng(0)
    shuffled_columns = (column.sample(frac=1, random_state=rng) for _, column in table.items())
    if duplicate_count <= MAX_DUPLICATE_RATIO * _count_duplicates(shuffled_columns, len(table)):
        message = (
            "Rows that equal another row, as expected when columns have few distinct values: "
            f"{duplicate_count:,}. They were kept."
        )
        diagnostics.append(Diagnostic("coincidental_duplicates", message, severity=Severity.INFO))
    else:
        diagnostics.append(
            Diagnostic(
                "duplicate_rows",
                f"Rows that repeat an earlier row in every column: {duplicate_count:,}. "
                "They were kept.",
                "If they are copies, delete them, because copies understate the uncertainty.",
                severity=Severity.CRITICAL,
            )
        )


def _count_duplicates(columns: Iterable[pd.Series], row_count: int) -> int:
    """Count the rows that equal an earlier row. Stop reading columns once all rows differ."""
    candidates = np.arange(row_count)
    prefix_codes = np.zeros(row_count, dtype=np.int64)  # equal if the columns so far are equal
    for column in columns:
        codes, values = pd.factorize(column.iloc[candidates], use_na_sentinel=False)
        prefix_codes, _ = pd.factorize(prefix_codes * len(values) + codes)
        is_repeated = np.bincount(prefix_codes)[prefix_codes] > 1
        candidates = candidates[is_repeated]
        prefix_codes = prefix_codes[is_repeated]
        if not len(candidates):
            break
    return len(prefix_codes) - len(np.unique(prefix_codes))
