"""Exclude the columns that cannot be features, such as identifiers, dates and free text."""

import re
from collections.abc import Collection, Sequence
from enum import StrEnum

import pandas as pd
from pandas.api.types import is_numeric_dtype

from fairfs._io.cell_parsing import STRING_DTYPE, convert_to_strings, parse_most_numbers
from fairfs._utils.diagnostics import Diagnostic, InputError, Parameter, Severity
from fairfs._utils.limits import MAX_CATEGORIES

MAX_NUMERIC_CODES = 20  # up to this many distinct numbers may be codes for categories
MIN_MATCH_FRACTION = 0.8  # a pattern describes a column if it matches a larger fraction of values
MIN_STRING_CATEGORY_FRACTION = 0.05  # among few distinct numbers, rarer strings are errors
MAX_QUOTED_LENGTH = 40  # of a cell in an error message

# These are compared with the first and last token of a column's name.
DATE_TOKENS = {"date", "dob", "timestamp"}
EVENT_TOKENS = {"at", "born", "closed", "created", "day", "enrolled", "hired", "joined", "opened"}
ID_TOKENS = {"id", "uuid", "guid", "ssn", "mrn", "unnamed"}
CONTACT_TOKENS = {"phone", "email", "surname"}  # also in names of quantities, as in phone_minutes

SERIAL_DATE_RANGE = (7_306, 55_153)  # 1920 to 2050, as spreadsheet day numbers
MIN_PHONE_NUMBER = 100_000
MONTH_PATTERN = (
    r"(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?"
    r"|oct(ober)?|nov(ember)?|dec(ember)?)"
)
DATE_PATTERNS = [
    r"\b\d{1,4}([-/.])(\d\d?|[a-z]{3})\1\d{1,4}",  # 31/01/2024, 31-Jan-24
    r"\b(19|20)\d\d-\d\d\b",  # 2024-01
    r"\b\d\d?/(19|20)\d\d\b",  # 1/2024
    rf"\b{MONTH_PATTERN}\b.* \d{{4}}\b",  # January 31, 2024
    r"^\d\d?\.? [^\W\d]{3,}\.? (19|20)\d\d$",  # 31. Januar 2024
    r"\d:\d\d",  # 9:30
]
DATE_REGEX = re.compile("|".join(DATE_PATTERNS), re.IGNORECASE)
REFERENCE_NUMBER_PATTERN = r"[A-Z][^a-z]*\d{3}[A-Z]*|[A-Za-z]+[-_/]?\d{3,}|\d{4,}[-/]?[A-Z]+\d*"


class ExclusionReason(StrEnum):
    """Why a column cannot be a feature. Each value completes the clause "because it ..."."""

    EMPTY = "is empty"
    CONSTANT = "has only one value"
    IDENTIFIER = "looks like an identifier"
    DATES = "contains dates or times"
    FREE_TEXT = "looks like free text"
    HIGH_CARDINALITY = f"has more than {MAX_CATEGORIES} distinct values"


def select_usable_features(
    table: pd.DataFrame,
    sensitive: Sequence[str],
    keep: Collection[str],
    entity_ids: pd.Series | None,
    diagnostics: list[Diagnostic],
) -> pd.DataFrame:
    """Return the columns of `table` that can be features.

    Parameters
    ----------
    table : DataFrame
        The candidate columns.
    sensitive : sequence of str
        The names of the sensitive columns, which define groups even if they are not features.
    keep : collection of str
        The names of columns that are features unless they are empty.
    entity_ids : Series or None
        The entity of each row, if entities are known.
    diagnostics : list of Diagnostic
        Warnings about excluded columns and missing values are appended to this list.

    Returns
    -------
    DataFrame
        The features.
    """
    is_first_row = None if entity_ids is None else ~entity_ids.duplicated()
    features = {}
    missing_counts = {}
    for name, column in table.items():
        values = column.dropna()
        if len(values) < len(column) and values.nunique() == 1:
            # This is a checkbox. As a numeric column, median imputation would make it constant.
            features[name] = convert_to_strings(column)
            continue
        if is_first_row is not None and _is_entity_identifier(column, is_first_row):
            reason: ExclusionReason | None = ExclusionReason.IDENTIFIER
        else:
            reason = find_exclusion_reason(values)
        if reason is ExclusionReason.EMPTY or (reason and name not in keep):
            scope = " from the features" if name in sensitive else ""
            message = f"Column {name!r} was excluded{scope} because it {reason}."
            if reason is ExclusionReason.IDENTIFIER and entity_ids is None and not values.is_unique:
                diagnostics.append(_make_repeated_identifier_warning(name, message))
            else:
                diagnostics.append(Diagnostic("excluded_column", message))
            continue
        features[name] = column
        if reason and not is_numeric_dtype(values) and values.nunique() > MAX_CATEGORIES:
            message = (
                f"Column {name!r} was kept as a categorical feature. A model distinguishes only "
                f"its {MAX_CATEGORIES} most frequent values."
            )
            diagnostics.append(Diagnostic("high_cardinality_feature", message))
        if len(values) < len(column):
            missing_counts[name] = len(column) - len(values)
    if missing_counts:
        counts = ", ".join(f"{name!r} ({count:,})" for name, count in missing_counts.items())
        message = (
            "Missing values, which become the median in a numeric column and a separate category "
            f"in any other: {counts}."
        )
        diagnostics.append(Diagnostic("missing_values", message, severity=Severity.INFO))
    return pd.DataFrame(features, copy=False)


def _make_repeated_identifier_warning(name: object, message: str) -> Diagnostic:
    return Diagnostic(
        "repeated_identifier",
        message,
        t"Its values repeat. If they identify individuals, pass {Parameter('group', name)}.",
        severity=Severity.CRITICAL,
    )


def check_mixed_column(
    column: pd.Series, diagnostics: list[Diagnostic], *, must_be_numeric: bool
) -> None:
    """Raise an error if a string column contains mostly numbers, but also other values.

    Unless the column `must_be_numeric`, identifiers and reference numbers are accepted, as are a
    few numeric codes with other categories, such as 0, 1, 2 and "3+".
    """
    if not must_be_numeric and _has_identifier_name(column):
        return
    counts = column.value_counts(sort=False)
    strings = pd.Series(counts.index.astype(str), dtype=STRING_DTYPE)
    numbers = parse_most_numbers(strings)
    is_invalid = numbers.isna().to_numpy()
    is_mostly_numeric = 0 < counts[is_invalid].sum() < counts.sum() / 2
    if not is_mostly_numeric:
        return
    if not must_be_numeric and numbers.nunique() <= MAX_NUMERIC_CODES:
        has_no_digit = is_invalid & ~strings.str.contains(r"\d").to_numpy(dtype=bool)
        has_rare_strings = (
            0 < counts[has_no_digit].sum() < MIN_STRING_CATEGORY_FRACTION * counts.sum()
        )
        if numbers.nunique() <= 2:  # two numbers give the same model as two categories
            return
        if not has_rare_strings:
            note = f"Column {column.name!r} has both numbers and strings, so it is categorical."
            diagnostics.append(Diagnostic("mixed_categories", note, severity=Severity.INFO))
            return
    if not must_be_numeric and _is_reference_column(numbers.dropna(), strings[is_invalid]):
        return
    invalid_cells = column[column.isin(counts.index[is_invalid])]
    cell = str(invalid_cells.iloc[0])
    message = (
        t"Column {column.name!r} is numeric, but row {invalid_cells.index[0]} contains "
        t"{cell[:MAX_QUOTED_LENGTH]!r}. Fix the cell, or pass {make_missing_parameter(cell)} if it "
        t"means a missing value."
    )
    if not must_be_numeric:
        names = [str(column.name)]
        message += (
            t" Pass {Parameter('categorical', names)} if the column's values are codes, or "
            t"{Parameter('drop', names)} to exclude the column."
        )
    raise InputError("non_numeric_value", message)


def make_missing_parameter(cell: str) -> Parameter:
    """Return the parameter that declares `cell` as missing, with the value if it is short."""
    return Parameter("missing", [cell] if len(cell) <= MAX_QUOTED_LENGTH else None)


def _is_reference_column(numbers: pd.Series, strings: pd.Series) -> bool:
    """Return True for values like 40017 and "KL 40024", but False for 40 and "about 40"."""
    has_only_natural_numbers = ((numbers >= 0) & (numbers % 1 == 0)).all()
    is_reference = strings.str.fullmatch(f"(?:{REFERENCE_NUMBER_PATTERN})")
    return bool(has_only_natural_numbers and is_reference.mean() > MIN_MATCH_FRACTION)


def _is_entity_identifier(column: pd.Series, is_first_row: pd.Series) -> bool:
    """Return whether a numeric column looks like an identifier in each entity's first row."""
    if not is_numeric_dtype(column):
        return False
    return find_exclusion_reason(column[is_first_row].dropna()) is ExclusionReason.IDENTIFIER


def find_exclusion_reason(values: pd.Series) -> ExclusionReason | None:
    """Return why a column with these non-missing `values` cannot be a feature, or None."""
    distinct = pd.Series(values.unique())
    if len(distinct) < 2:
        return ExclusionReason.CONSTANT if len(distinct) else ExclusionReason.EMPTY
    if is_numeric_dtype(values):
        return _find_numeric_exclusion_reason(values, distinct)
    return _find_string_exclusion_reason(values, distinct.astype(str).astype(STRING_DTYPE))


def _find_numeric_exclusion_reason(
    values: pd.Series, distinct: pd.Series
) -> ExclusionReason | None:
    if len(distinct) <= MAX_NUMERIC_CODES or (distinct % 1).any():
        return None
    days = distinct % 100
    is_yyyymmdd = distinct.between(19000101, 21001231).all() and days.between(1, 31).all()
    is_timestamp = has_name_token(values, DATE_TOKENS) and distinct.median() > 10_000
    is_serial_date = (
        has_name_token(values, EVENT_TOKENS) and distinct.between(*SERIAL_DATE_RANGE).all()
    )
    if is_yyyymmdd or is_timestamp or is_serial_date:
        return ExclusionReason.DATES
    minimum = float(distinct.min())
    maximum = float(distinct.max())
    is_dense = maximum - minimum < 2 * len(values)
    is_long_code = minimum >= 1e6 and maximum < 10 * minimum
    is_serial_number = (is_dense or is_long_code) and values.is_unique
    is_phone = has_name_token(values, CONTACT_TOKENS) and distinct.median() >= MIN_PHONE_NUMBER
    if is_serial_number or is_phone or has_name_token(values, ID_TOKENS):
        return ExclusionReason.IDENTIFIER
    return None


def _find_string_exclusion_reason(values: pd.Series, distinct: pd.Series) -> ExclusionReason | None:
    sample = distinct.head(200)
    if sum(bool(DATE_REGEX.search(cell)) for cell in sample) > MIN_MATCH_FRACTION * len(sample):
        return ExclusionReason.DATES
    has_identifier_name = _has_identifier_name(values)
    category_limit = MAX_NUMERIC_CODES if has_identifier_name else MAX_CATEGORIES
    learnable_category_count = max(10, len(values) / 3)
    if len(distinct) <= min(category_limit, learnable_category_count):
        return None
    if distinct.str.count(" ").mean() > 3:
        return ExclusionReason.FREE_TEXT
    if has_identifier_name or len(distinct) > len(values) / 10:
        return ExclusionReason.IDENTIFIER
    return ExclusionReason.HIGH_CARDINALITY


def _split_column_name(column: pd.Series) -> list[str]:
    """Return the lowercase tokens of the column's name, such as "patient" and "id"."""
    tokens = re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])", str(column.name))
    return [token.lower() for token in tokens]


def has_name_token(column: pd.Series, tokens: set[str]) -> bool:
    """Return whether the first or last token of the column's name is in `tokens`."""
    name_tokens = _split_column_name(column)
    return not tokens.isdisjoint(name_tokens[:1] + name_tokens[-1:])


def _has_identifier_name(column: pd.Series) -> bool:
    """Return whether a string column has a name such as ``patient_id`` or ``email address``."""
    generic_tokens = ("number", "no", "address")
    tokens = [token for token in _split_column_name(column) if token not in generic_tokens]
    return has_name_token(column, ID_TOKENS) or not CONTACT_TOKENS.isdisjoint(tokens[-1:])
