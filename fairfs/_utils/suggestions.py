"""Suggest the intended name for a misspelt one."""

from collections.abc import Iterable
from difflib import get_close_matches


def find_closest_name(name: object, choices: Iterable[str], *, cutoff: float = 0.6) -> str | None:
    """Return the most similar of `choices`, or None if no similarity reaches `cutoff`."""
    return next(iter(get_close_matches(str(name), list(choices), n=1, cutoff=cutoff)), None)
