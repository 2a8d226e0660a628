"""Issue and suppress warnings without changing the caller's warning filters."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import cast

_PACKAGE_DIRECTORY = os.path.dirname(os.path.dirname(__file__)) + os.sep
_ignored_categories: ContextVar[tuple[type[Warning], ...]] = ContextVar("ignored", default=())


class _ContextLocalCategory(type):
    def __subclasscheck__(cls, category: type) -> bool:
        return issubclass(category, _ignored_categories.get())


class _IgnoredWarning(Warning, metaclass=_ContextLocalCategory):
    """Matches the categories that the current thread ignores, and nothing in other threads."""


_FILTER = ("ignore", None, _IgnoredWarning, None, 0)


@contextmanager
def ignore_warnings(*categories: type[Warning]) -> Iterator[None]:
    """Ignore warnings of `categories` in the current thread only.

    `warnings.catch_warnings` swaps the process-wide filter list, so concurrent threads can leave
    each other's filters installed permanently. This filter matches nothing outside the block.
    """
    filters = cast(list, warnings.filters)
    token = _ignored_categories.set(_ignored_categories.get() + categories)
    filters.insert(0, _FILTER)
    try:
        yield
    finally:
        with suppress(ValueError):  # the block may have called warnings.resetwarnings
            filters.remove(_FILTER)
        _ignored_categories.reset(token)


def warn_caller(message: str, category: type[Warning]) -> None:
    """Issue a warning that points at the first frame outside the package."""
    warnings.warn(message, category, stacklevel=2, skip_file_prefixes=(_PACKAGE_DIRECTORY,))
