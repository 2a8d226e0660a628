"""Resolve the internal classes that earlier pickles name.

`pickle.load` imports a class's module and reads the class as an attribute, before any
``__setstate__`` runs. ``import fairfs`` therefore installs an import hook. The hook creates a
listed module if it no longer exists, and gives every listed module a ``__getattr__`` that returns
the replacement class.

A current class with a listed name takes precedence, which applies to ``SavedModel``. Its migration
reads the instance only with `vars`, so that it works for both classes.
"""

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any, Self


class Record:
    """Holds the attributes of an instance of an earlier class."""


class TupleRecord(tuple):
    """Holds the fields of an earlier named tuple."""

    def __new__(cls, *fields: object) -> Self:
        return super().__new__(cls, fields)


# The replacement of each class, by module.
REPLACEMENTS: dict[str, dict[str, type]] = {
    "fairfs._inputs": {},
    "fairfs._inputs.levels": {"KnownLevels": Record},
    "fairfs._models": {},
    "fairfs._models.delivery": {"Fillers": Record, "Spellings": Record, "_Spelling": TupleRecord},
    "fairfs._search": {},
    "fairfs._search.history": {"History": Record},
    "fairfs._search.space": {"Space": Record},
    "fairfs._search.trials": {"Trial": TupleRecord},
    "fairfs.audit.recipe": {"Column": Record, "Layout": Record},
    "fairfs.report.methods": {"Model": Record},
    "fairfs.report.saved": {"SavedModel": Record},
}


class _LegacyLoader:
    """Adds ``__getattr__`` to a module, and delegates everything else to the module's loader."""

    def __init__(self, loader: Any) -> None:
        self._loader = loader  # None if the module no longer exists

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        def get_replacement(name: str) -> type:
            replacement = REPLACEMENTS[spec.name].get(name)
            if replacement is None:
                raise AttributeError(f"module {spec.name!r} has no attribute {name!r}")
            return replacement

        module = ModuleType(spec.name)
        vars(module)["__getattr__"] = get_replacement
        return module

    def exec_module(self, module: ModuleType) -> None:
        if self._loader is not None:
            self._loader.exec_module(module)


class _LegacyFinder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in REPLACEMENTS:
            return None
        spec = PathFinder.find_spec(name, path) or ModuleSpec(name, None, is_package=True)
        spec.loader = _LegacyLoader(spec.loader)  # type: ignore[assignment]
        return spec


def install_import_hook() -> None:
    """Make the classes in `REPLACEMENTS` importable. The hook ignores all other modules."""
    sys.meta_path.insert(0, _LegacyFinder())
