"""Resolve a name that the user typed, such as the name of a column."""

from collections.abc import Iterable
from typing import Any

from fairfs._utils.categories import clean_text, normalize_text
from fairfs._utils.diagnostics import InputError
from fairfs._utils.suggestions import find_closest_name

MAX_LISTED_CHARACTERS = 400


def wrap_in_list(values: object) -> list[Any]:
    """Return `values` as a list. A string, or any value that is not iterable, is a single item."""
    if isinstance(values, Iterable) and not isinstance(values, str):
        return list(values)
    return [values]


def match_name(name: object, choices: Iterable[str], *, kind: str = "column") -> str:
    """Return the choice that equals `name`, ignoring case if there is no exact match.

    Parameters
    ----------
    name : object
        The name that the user passed.
    choices : iterable of str
        The valid names.
    kind : str, default="column"
        The noun for a choice in the error message.

    Returns
    -------
    str
        The matching item of `choices`.

    Raises
    ------
    InputError
        If no choice matches. The message suggests the most similar choice, or lists the choices.
    """
    choices = list(choices)
    for normalize in (clean_text, normalize_text):
        for choice in choices:
            if normalize(choice) == normalize(name):
                return choice
    by_normalized_name = {normalize_text(choice): choice for choice in choices}
    closest = find_closest_name(normalize_text(name), by_normalized_name, cutoff=0.5)
    if closest is None:
        hint = f"The choices are: {', '.join(map(repr, choices))[:MAX_LISTED_CHARACTERS]}."
    else:
        hint = f"Did you mean {by_normalized_name[closest]!r}?"
    raise InputError("unknown_name", f"There is no {kind} {name!r}. {hint}")
