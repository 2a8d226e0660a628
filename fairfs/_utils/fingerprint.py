"""Compute a hash of data, parameters and user-defined code that is the same in every process.

Checkpoint directories are named by this hash, so the hashed representation must never change.
"""

import inspect
import logging
import pickle
import sys
import sysconfig
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType

import joblib
import numpy as np
import pandas as pd

# Instances of these types are identified by their string representation.
STRING_IDENTIFIED_TYPES = (np.dtype, pd.api.extensions.ExtensionDtype, logging.Logger)


def compute_fingerprint(value: object) -> str:
    """Return a SHA-1 hash of the content of `value`, including the code that it refers to."""
    return joblib.hash(_convert_to_builtins(value, ancestor_ids=()), "sha1")


def _convert_to_builtins(value: object, ancestor_ids: tuple[int, ...]) -> object:
    """Return `value` as nested lists of scalars. `ancestor_ids` detects reference cycles."""
    if value is None or isinstance(value, str | bytes | int | float):
        return value
    if id(value) in ancestor_ids:
        return ancestor_ids.index(id(value))
    if isinstance(value, np.ndarray):
        has_objects = value.dtype == object
        return joblib.hash(repr(value.tolist()) if has_objects else np.ascontiguousarray(value))
    if (components := _get_components(value)) is not None:
        return [_convert_to_builtins(item, (*ancestor_ids, id(value))) for item in components]
    if isinstance(value, STRING_IDENTIFIED_TYPES):
        return str(value)
    try:
        return joblib.hash(value)
    except pickle.PicklingError, TypeError:  # for example, a lock or an open file
        return type(value).__name__


def _get_components(value: object) -> list[object] | None:
    """Return the objects that `value` consists of, or None if it is hashed as one unit."""
    match value:
        case pd.DataFrame():
            return [(name, column.dtype, column.to_numpy()) for name, column in value.items()]
        case pd.CategoricalDtype():
            return [value.categories.to_numpy(), value.ordered]
        case set() | frozenset():
            return sorted(value, key=repr)
        case dict():
            return list(value.items())
        case list() | tuple():
            return list(value)
        case FunctionType() | type():
            return [_get_definition(value)]
        case CodeType():
            return [value.co_code, value.co_names, value.co_consts]
        case ModuleType():
            return [value.__name__, _get_version_and_source(value.__name__)]
        case MethodType():
            return [value.__func__, value.__self__]
        case partial():
            return [value.func, value.args, value.keywords]
        case property():
            return [value.fget]
        case classmethod() | staticmethod():
            return [value.__func__]
    if isinstance(value, (pd.Series, *STRING_IDENTIFIED_TYPES)):
        return None
    return [type(value), vars(value)] if getattr(value, "__dict__", None) else None


def _get_definition(value: FunctionType | type) -> tuple[object, ...]:
    """Return what determines the behavior of `value`. For user code, this includes the bytecode."""
    module = value.__module__ or "__main__"
    identity = (value.__qualname__, _get_version_and_source(module))
    is_dynamic = module == "__main__" or "<" in value.__qualname__  # no source file identifies it
    if _is_library(module) and not is_dynamic:
        return module, identity
    # A module's class attributes and global containers are omitted: its source already defines
    # them, or they are logs and caches.
    if isinstance(value, type):
        members = {
            name: member
            for name, member in vars(value).items()
            if callable(member) or (is_dynamic and not name.startswith(("__", "_abc_")))
        }
        return identity, value.__bases__, members
    namespace = value.__globals__
    used_globals = {
        name: namespace[name]
        for name in _list_referenced_names(value.__code__)
        if name in namespace and (is_dynamic or not isinstance(namespace[name], list | dict | set))
    }
    closure = [cell.cell_contents for cell in value.__closure__ or ()]
    return identity, value.__code__, value.__defaults__, value.__kwdefaults__, closure, used_globals


def _list_referenced_names(code: CodeType) -> list[str]:
    names = list(code.co_names)
    for nested_code in filter(inspect.iscode, code.co_consts):
        names += _list_referenced_names(nested_code)
    return names


def _get_module_path(module: str) -> Path:
    return Path(getattr(sys.modules.get(module), "__file__", None) or "")


def _get_version_and_source(module: str) -> tuple[object, ...]:
    """Return what changes when `module` is edited. For fairfs, the algorithm number does that."""
    package, _, _ = module.partition(".")
    if package in ("fairfs", "__main__"):
        return ()
    path = _get_module_path(module)
    source = path.read_bytes() if path.is_file() else None
    return getattr(sys.modules.get(package), "__version__", None), source


def _is_library(module: str) -> bool:
    package, _, _ = module.partition(".")
    path = _get_module_path(module)
    if package in ("fairfs", *sys.builtin_module_names) or "site-packages" in path.parts:
        return True
    directories = map(sysconfig.get_path, ("stdlib", "purelib", "platlib"))
    return any(map(path.is_relative_to, directories))
