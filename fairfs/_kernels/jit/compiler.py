"""Optimize each call tree once, and announce the first compilation of a process.

numba optimizes every function and generates its machine code, and then repeats both steps for the
copy that it links into each caller. A function at depth n of a call tree is thus compiled n times.
Here, a function has two dispatchers:

- Calls from Python use `EntryPointDispatcher`, which generates machine code and caches it on disk.
- Calls from compiled code use `_CalleeDispatcher`, which stops at LLVM IR. That IR is
  optimized as a part of each entry point that links it.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from numba.core import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, CompileResult
from numba.core.registry import CPUDispatcher

from fairfs._utils.compilation_notice import print_compilation_notice


class _EntryPointCompiler(Compiler):
    """numba's default pipeline, which runs only if the disk cache has no valid entry."""

    def compile_extra(self, func: Callable) -> CompileResult:
        print_compilation_notice()
        self.state.flags.no_cfunc_wrapper = True
        return super().compile_extra(func)


class _LinkOnlyLibrary(JITCodeLibrary):
    """LLVM IR that other libraries link. It has no module-level optimization or machine code."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _CalleeCompiler(Compiler):
    """A pipeline for functions that only compiled code calls."""

    def compile_extra(self, func: Callable) -> CompileResult:
        state = self.state
        state.flags.no_compile = True
        state.flags.no_cpython_wrapper = True
        state.flags.no_cfunc_wrapper = True
        state.library = _LinkOnlyLibrary(state.targetctx.codegen(), func.__qualname__)
        result = super().compile_extra(func)
        # A caller uses entry_point only as the key under which the target context has the library.
        key = result.fndesc
        result.target_context.insert_user_function(key, result.fndesc, [result.library])
        return result._replace(entry_point=key)


class _CalleeDispatcher(CPUDispatcher):
    """A dispatcher whose overloads are not registered for calls from Python."""

    def add_overload(self, cres: Any) -> None:
        self.overloads[tuple(cres.signature.args)] = cres


class EntryPointDispatcher(CPUDispatcher):
    """A dispatcher that redirects the calls from compiled code to a `_CalleeDispatcher`."""

    def __init__(self, function: Callable, options: dict[str, Any]) -> None:
        super().__init__(function, targetoptions=options, pipeline_class=_EntryPointCompiler)

    @cached_property
    def _callee_dispatcher(self) -> Any:
        return _CalleeDispatcher(
            self.py_func, targetoptions=self.targetoptions, pipeline_class=_CalleeCompiler
        )

    @property
    def _numba_type_(self) -> Any:
        return types.Dispatcher(self._callee_dispatcher)
