"""Pickle public objects as versioned plain state that does not depend on internal names."""

from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

lazy from fairfs._migrations.pickles import upgrade_state

# Increase this when a key is added or changes its meaning, and convert the earlier version in
# `_migrations.pickles`. A new constructor parameter or fitted attribute is a new key.
FORMAT_VERSION = 1


def _return_unchanged(value: Any) -> Any:
    return value


class StoredAttribute(NamedTuple):
    """An attribute's name, and the functions that convert its value to and from plain state."""

    name: str
    to_state: Callable[[Any], Any] = _return_unchanged
    from_state: Callable[[Any], Any] = _return_unchanged


class VersionedStateMixin:
    """Pickle an object as a dict of plain values with a ``format_version``.

    `_stored_attributes` maps an explicit key to each attribute that the user docs do not name, or
    whose value is not plain. An attribute can be renamed, but its key cannot. Any other attribute
    is stored under its name: documented ones, and those that scikit-learn or a subclass adds.
    """

    _stored_type: ClassVar[str]  # selects the migration of an earlier format
    _stored_attributes: ClassVar[dict[str, StoredAttribute]]

    def __getstate__(self) -> dict[str, Any]:
        state = dict(vars(self))
        for key, attribute in self._stored_attributes.items():
            if attribute.name in state:
                state[key] = attribute.to_state(state.pop(attribute.name))
        return state | {"format_version": FORMAT_VERSION}

    def __setstate__(self, state: dict[str, Any]) -> None:
        version = state.get("format_version", 0)
        if version > FORMAT_VERSION:
            raise ValueError(
                f"This {type(self).__name__} was pickled with format_version={version}, but this "
                f"release of fairfs supports up to {FORMAT_VERSION}. Upgrade fairfs to open it."
            )
        if version < FORMAT_VERSION:
            state = upgrade_state(state, self._stored_type)
        for key, value in state.items():
            if key != "format_version":
                attribute = self._stored_attributes.get(key, StoredAttribute(key))
                vars(self)[attribute.name] = attribute.from_state(value)
