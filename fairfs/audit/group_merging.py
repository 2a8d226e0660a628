"""Merge the values of a sensitive column that name one group, such as M, male and Male."""

from collections.abc import Collection
from dataclasses import replace

import pandas as pd

from fairfs._io.cell_parsing import FactorizedColumn
from fairfs._utils.categories import normalize_text
from fairfs._utils.diagnostics import Diagnostic, Parameter, Severity

CONVENTIONAL_INITIALS = {"f": "female", "m": "male"}
MIN_NAME_LENGTH = 3  # a shorter value is a code, as the blood group AB is


def merge_equivalent_groups(column: pd.Series, diagnostics: list[Diagnostic]) -> pd.Series:
    """Merge the strings that differ only in case, and replace initials by the names of groups."""
    values = [value for value in column.value_counts().index if isinstance(value, str)]
    most_frequent = {normalize_text(value): value for value in reversed(values)}
    names = _match_initials(most_frequent.values())
    replacements = {}
    for value in values:
        name = most_frequent[normalize_text(value)]
        replacements[value] = names.get(name, name)
    replacements = {value: name for value, name in replacements.items() if value != name}
    hint = t"Pass {Parameter('categorical', [str(column.name)])} if they are different groups."
    # The messages do not quote the groups' names, because a rare name may identify an entity.
    for initial, candidates in _list_names_by_initial(most_frequent.values()).items():
        if candidates and initial not in names:
            diagnostics.append(
                Diagnostic(
                    "ambiguous_initial",
                    f"In column {column.name!r}, {initial!r} and the values that start with it "
                    "are compared as different groups.",
                    "If they are one group, use one value for it.",
                    hint,
                    severity=Severity.CRITICAL,
                )
            )
    if not replacements:
        return column
    message = (
        f"In column {column.name!r}, values that are another value's initial, or differ from it "
        "only in case, were merged with it."
    )
    diagnostics.append(Diagnostic("merged_groups", message, hint, severity=Severity.INFO))
    return column.astype(object).replace(replacements)


def expand_initials(column: FactorizedColumn, groups: Collection[str]) -> FactorizedColumn:
    """Replace the initials in new rows by the training `groups` that they abbreviate."""
    if column.is_numeric:
        return column
    group_keys = set(map(normalize_text, groups))
    unseen = [value for value in column.values.dropna() if normalize_text(value) not in group_keys]
    codes = [value for value in unseen if len(value) < MIN_NAME_LENGTH]
    matches = _match_initials([*groups, *codes])
    replacements = {value: matches[value] for value in codes if value in matches}
    return replace(column, values=column.values.replace(replacements))


def _match_initials(values: Collection[str]) -> dict[str, str]:
    """Return the value that each single letter in `values` abbreviates, where it is unambiguous.

    If some letter starts no value, the letters may be codes, as in A, B, O and Other. Then only
    the conventional initials match.
    """
    names_by_initial = _list_names_by_initial(values)
    matches = {}
    for initial, names in names_by_initial.items():
        conventional_name = CONVENTIONAL_INITIALS.get(normalize_text(initial))
        conventional = [name for name in names if normalize_text(name) == conventional_name]
        if conventional or (len(names) == 1 and all(names_by_initial.values())):
            matches[initial] = (conventional or names)[0]
    return matches


def _list_names_by_initial(values: Collection[str]) -> dict[str, list[str]]:
    keys = {value: normalize_text(value) for value in values}
    names = [value for value, key in keys.items() if len(key) >= MIN_NAME_LENGTH]
    return {
        value: [name for name in names if keys[name].startswith(key)]
        for value, key in keys.items()
        if len(key) == 1 and key.isalpha() and key != key.upper()  # the script has letter case
    }
