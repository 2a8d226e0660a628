"""Parse a column's cells as numbers or clean strings. Each distinct cell is parsed once."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Self

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_numeric_dtype

from fairfs._utils.categories import clean_text, format_category, normalize_text

STRING_DTYPE = "string[pyarrow]"  # its methods are vectorized, without a Python call per cell
MISSING_MARKERS = {"", "?", "na", "n/a", "nan", "null", "inf", "-inf", "infinity", "-infinity"}
MISSING_MARKERS |= {"#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
DECIMAL_SEPARATORS = (".", ",")
THOUSANDS_SEPARATORS = {".": ",", ",": "."}  # by decimal separator
NEEDS_CLEANING_PATTERN = "[^ -~]|^ | $|  "  # `clean_text` changes no other string
PRECHECK_CELL_COUNT = 100  # this many cells usually show that a column is not numeric


def _build_number_pattern(decimal: str) -> str:
    # More than 15 consecutive digits are a code, which a float would round.
    integer = rf"(?:\d{{1,15}}|[1-9]\d?\d?(?:[{THOUSANDS_SEPARATORS[decimal]} ']\d{{3}})+)"
    mantissa = rf"(?:{integer}(?:[{decimal}]\d*)?|[{decimal}]\d+)"
    prefix = "(?:[$€£] ?)?"
    suffix = "(?: ?[€%])?"
    exponent = r"(?:[eE](?:\+?\d\d?|-\d{1,3}))?"
    signed = rf"(?:[-+]?{prefix}|[$€£] ?-){mantissa}{exponent}{suffix}"
    # Accounting formats write a negative amount as (12.50) or 12.50-. A school grade such as 2- is
    # not negative, so a trailing minus requires decimals.
    parenthesized = rf"(?:\({prefix}|[$€£] ?\(){mantissa}{suffix}\)"
    trailing_minus = rf"{prefix}{integer}[{decimal}]\d+-{suffix}"
    return f"(?:{signed}|{parenthesized}|{trailing_minus})"


NUMBER_PATTERNS = {decimal: _build_number_pattern(decimal) for decimal in DECIMAL_SEPARATORS}


def is_number(cell: str) -> bool:
    """Return whether `cell` is a number with either decimal separator."""
    return any(re.fullmatch(pattern, cell) for pattern in NUMBER_PATTERNS.values())


def parse_numbers(strings: pd.Series, decimal: str) -> pd.Series:
    """Parse `strings` with the decimal separator `decimal`. Any other string becomes NaN."""
    strings = strings.astype(STRING_DTYPE)
    numbers = strings.where(strings.str.fullmatch(NUMBER_PATTERNS[decimal], na=False))
    digits = numbers.str.replace(f"[{THOUSANDS_SEPARATORS[decimal]} '$€£%+]", "", regex=True)
    digits = digits.str.replace(r"^\(?(.*)[-)]$", r"-\1", regex=True)
    return digits.str.replace(",", ".").astype("float64[pyarrow]").astype(float)


def parse_most_numbers(strings: pd.Series) -> pd.Series:
    """Apply `parse_numbers` with the decimal separator that parses the most strings."""
    results = (parse_numbers(strings, decimal) for decimal in DECIMAL_SEPARATORS)
    return max(results, key=pd.Series.count)


def has_percent_sign(cells: pd.Series) -> np.ndarray:
    """Return whether each cell is a string that ends with a percent sign."""
    if is_numeric_dtype(cells):
        return np.zeros(len(cells), dtype=bool)
    return cells.astype(STRING_DTYPE).str.contains(r"[%％]\s*$", na=False).to_numpy(dtype=bool)


def is_percent_column(cells: pd.Series) -> bool:
    """Return whether most of the distinct cells end with a percent sign."""
    if is_numeric_dtype(cells):
        return False
    sample = cells.dropna().drop_duplicates().head(PRECHECK_CELL_COUNT)
    return has_percent_sign(sample).sum() > len(sample) / 2


def convert_to_strings(column: pd.Series) -> pd.Series:
    """Convert a column's values to strings, and keep its missing values.

    Floats get 15 significant digits, and booleans become ``"0"`` and ``"1"``. Recipes store these
    strings as class names, so the format must not change.
    """
    codes, values = pd.factorize(column)
    strings = [
        f"{value:.15g}" if isinstance(value, float | bool) else str(value) for value in values
    ]
    cells = np.array([*strings, np.nan], dtype=object)[codes]
    return pd.Series(cells, index=column.index, name=column.name, dtype=object)


@dataclass(frozen=True)
class FactorizedColumn:
    """A column, represented by its distinct values and each row's index into them.

    Attributes
    ----------
    values : Series
        The distinct values, as numbers or clean strings. Missing-value markers are NA.
    codes : Series of int
        The index into `values` for each row. It has the column's name and index.
    missing_markers : sequence of str
        The values that mean a missing value, in addition to ``MISSING_MARKERS``.
    """

    values: pd.Series
    codes: pd.Series
    missing_markers: Sequence[str]

    @classmethod
    def from_series(cls, column: pd.Series, missing_markers: Sequence[str]) -> Self:
        """Factorize `column`. Unless the file stores it as numbers, its values become strings."""
        codes, distinct_values = pd.factorize(column, use_na_sentinel=False)
        values = pd.Series(distinct_values)
        if not is_numeric_dtype(values) or is_bool_dtype(values):
            values = _clean_values(values, missing_markers)
        codes = pd.Series(codes, index=column.index, name=column.name, dtype="int32")
        return cls(values, codes, missing_markers)

    @property
    def name(self) -> str:
        return str(self.codes.name)

    @property
    def is_numeric(self) -> bool:
        return is_numeric_dtype(self.values)

    def parse_values(self, decimals: Sequence[str]) -> dict[str, pd.Series]:
        """Return the values as numbers, for each of `decimals` that parses all of the values."""
        first_values = self.values.head(PRECHECK_CELL_COUNT)
        numbers_by_decimal = {}
        for decimal in decimals:
            if parse_numbers(first_values, decimal).count() < first_values.count():
                continue
            numbers = parse_numbers(self.values, decimal)
            if numbers.count() == self.values.count():
                numbers_by_decimal[decimal] = numbers
        return numbers_by_decimal

    def merge_equivalent_values(self) -> Self:
        """Replace strings such as ``Male``, ``male`` and ``MALE.`` by the most frequent of them."""
        counts = np.bincount(self.codes, minlength=len(self.values))
        by_frequency = self.values.iloc[np.argsort(-counts, kind="stable")].dropna()
        most_frequent: dict[str, str] = {}
        strings = [
            most_frequent.setdefault(normalize_text(value), value)
            for value in by_frequency.tolist()
        ]
        merged = pd.Series(strings, by_frequency.index, dtype=STRING_DTYPE)
        return replace(self, values=merged.reindex(self.values.index))

    def to_numbers(self) -> pd.Series:
        """Return a numeric column's rows. The dtype is int64 if every row holds an integer."""
        missing = [np.inf, -np.inf, *pd.to_numeric(list(self.missing_markers), errors="coerce")]
        values = self.values.mask(self.values.isin(missing))
        is_integer = values.notna().all() and (values % 1 == 0).all() and values.abs().max() < 2**63
        return self._expand_values(values.astype("int64" if is_integer else "float64").to_numpy())

    def to_strings(self) -> pd.Series:
        """Return a string column's rows, with NaN for missing values."""
        return self._expand_values(self.values.to_numpy(dtype=object, na_value=np.nan))

    def _expand_values(self, values: np.ndarray) -> pd.Series:
        cells = values[self.codes.to_numpy()]
        return pd.Series(cells, self.codes.index, name=self.codes.name, dtype=values.dtype)


def _clean_values(values: pd.Series, missing_markers: Sequence[str]) -> pd.Series:
    """Return clean strings, or floats if all values except the missing ones are number objects."""
    has_objects = not isinstance(values.dtype, pd.StringDtype)
    strings = values.astype(object).map(format_cell, na_action="ignore") if has_objects else values
    strings = strings.astype(STRING_DTYPE)
    needs_cleaning = strings.str.contains(NEEDS_CLEANING_PATTERN, na=False)
    if needs_cleaning.any():
        strings[needs_cleaning] = [clean_text(value) for value in strings[needs_cleaning]]
    markers = MISSING_MARKERS | {clean_text(marker).lower() for marker in missing_markers}
    strings = strings.mask(strings.str.lower().isin(markers))
    is_present = strings.notna()
    if has_objects and all(type(value) in (int, float, Decimal) for value in values[is_present]):
        return values.astype(object).where(is_present).astype(float)
    return strings


def format_cell(value: object) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else format_category(value)
