"""Compiles each helper once for its argument types, and only as far as linking it needs.

numba's `register_jitable` compiles a helper again for each kind of caller, and makes machine code
for it that nothing runs. Together those are about a third of the time to compile.
"""

from collections.abc import Callable
from functools import cache
from types import SimpleNamespace
from typing import Any

import numba
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.typing.templates import AbstractTemplate, infer_global


class _UnrunLibrary(JITCodeLibrary):  # type: ignore[misc]
    """Optimised code that kernels link in. It never reaches the execution engine."""

    def _finalize_final_module(self) -> None:
        self._finalized = True

    @property
    def codegen(self) -> Any:
        return SimpleNamespace(set_env=lambda name, environment: None)


class _HelperCompiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = _UnrunLibrary(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


def make_linkable(function: Callable[..., Any], **options: Any) -> None:
    """Let compiled code call a function, which stays plain Python for everyone else."""

    @cache
    def compiled() -> Any:  # not before it is needed, which with a warm cache is never
        unwrapped = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
        return numba.njit(pipeline_class=_HelperCompiler, **unwrapped, **options)(function)

    class Call(AbstractTemplate):  # type: ignore[misc]
        key = staticmethod(function)

        def generic(self, arguments: Any, keywords: Any) -> Any:
            return numba.typeof(compiled()).get_call_type(self.context, arguments, keywords)

        def get_impl_key(self, signature: Any) -> Any:
            return compiled().get_overload(signature)

    infer_global(function, numba.types.Function(Call))
