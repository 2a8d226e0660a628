"""Decorators that compile a function with numba, and integer casts for compiled code.

This package is the only adapter for numba's private API. If a later version of numba removes a part
of that API, the kernels are slower or are compiled in every process, but they remain correct.
"""

from collections.abc import Callable
from contextlib import suppress
from pkgutil import resolve_name
from typing import Any

import numba
import numpy as np

from fairfs._kernels.jit.cache import KernelCache

# These casts are annotated as Any because numba, not mypy, checks the types in compiled code.
# numba tests every signed index for a negative value, which prevents vectorization. Inner loops
# therefore use unsigned indices.
uint64: Any = np.uint64
int64: Any = np.int64
uint32: Any = np.uint32


def njit_cached(**options: Any) -> Callable[[Callable], Any]:
    """Return a decorator that compiles a function and caches its machine code on disk.

    Parameters
    ----------
    **options
        Options of `numba.njit`. By default, the function releases the GIL, and division by zero
        follows NumPy's rules.

    Returns
    -------
    callable
        The decorator.
    """

    def compile_function(function: Callable) -> Any:
        njit_options = {"nogil": True, "error_model": "numpy", **options}
        dispatcher = _make_dispatcher(function, njit_options)
        # If no cache directory is writable, for example, every process compiles the function.
        with suppress(Exception):
            dispatcher._cache = KernelCache(function)
        return dispatcher

    return compile_function


def njit_no_refcount(**options: Any) -> Callable[[Callable], Any]:
    """Like `njit_cached`, without reference counting. The function must not allocate arrays."""
    return njit_cached(**_filter_supported_options(_nrt=False), **options)


def njit_inline(**options: Any) -> Callable[[Callable], Any]:
    """Like `njit_no_refcount`, and inline the function into every compiled caller."""
    return njit_no_refcount(**_filter_supported_options(forceinline=True), **options)


def _make_dispatcher(function: Callable, options: dict[str, Any]) -> Any:
    """Return an `EntryPointDispatcher`, or numba's default if its private API has changed."""
    if not numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        with suppress(ImportError, AttributeError, TypeError):
            from fairfs._kernels.jit.compiler import EntryPointDispatcher

            return EntryPointDispatcher(function, {"nopython": True, **options})
    return numba.njit(**options)(function)


def _filter_supported_options(**options: bool) -> dict[str, bool]:
    """Return the `options` that the installed numba accepts. They affect only the speed."""
    try:
        target_options = resolve_name("numba.core.cpu:CPUTargetOptions")
    except ImportError, AttributeError:
        return {}
    return {name: value for name, value in options.items() if hasattr(target_options, name)}
