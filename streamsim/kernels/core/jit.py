"""The decorators that compile kernels, and the array types that they take."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import update_wrapper
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numpy.typing import NDArray

from streamsim.kernels.core.linking import make_linkable

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.int64]
Records = NDArray[Any]
Record = Any

Function = TypeVar("Function", bound=Callable[..., Any])

intrinsic: Callable[[Any], Any] = numba.extending.intrinsic

# Without reference counting, slices and calls cost nothing; the price is that kernels cannot
# allocate. There is no fastmath, so a result has the same bits on every processor.
_OPTIONS = {"_nrt": False, "error_model": "numpy"}

# numba's cache watches only a kernel's own file, and would run stale copies of its helpers.
_SOURCES = sorted(Path(__file__).parents[1].rglob("*.py"))
_DIGEST = hashlib.sha256(b"".join(path.read_bytes() for path in _SOURCES)).hexdigest()[:12]


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and keep the machine code between runs."""
    return _compile(function, nogil=False)


def parallel_kernel(function: Function) -> Function:
    """Compile a long-running kernel that lets other threads work meanwhile."""
    return _compile(function, nogil=True)


def helper(function: Function) -> Function:
    """Mark a function that only kernels call."""
    make_linkable(function, forceinline=False, **_OPTIONS)
    return function


def inline(function: Function) -> Function:
    """Mark a helper that belongs inside its caller's hot loop."""
    make_linkable(function, forceinline=True, **_OPTIONS)
    return function


class Pinned:
    """A kernel whose `call` skips numba's check of argument types, about half the cost of a point.

    Every call must pass what the first did: the same types, and arrays in C order.
    """

    call: Callable[..., Any]

    def __init__(self, compiled: Any) -> None:
        def first_call(*arguments: Any) -> Any:
            self.call = compiled.compile(tuple(map(numba.typeof, arguments)))
            return self.call(*arguments)

        self.call = first_call


@intrinsic
def stay_out_of_line(typing: Any) -> Any:
    """Keep the calling function from being inlined, where its loop would run short of registers."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.function.attributes.add("noinline")

    return numba.types.void(), build


class _KernelCache(FunctionCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, context: Any) -> Any:
        """Load without first importing numba's whole compiler, which slows every start."""
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)

    def _save_overload(self, signature: Any, compiled: Any) -> None:
        """Two processes that save at once could give one file to two signatures' machine code."""
        from filelock import FileLock  # only a run that compiles needs it

        with FileLock(Path(self.cache_path, "kernels.lock"), mode=0o666):
            super()._save_overload(signature, compiled)


def _compile(original: Function, nogil: bool) -> Function:
    # A copy, since a kernel that closes over a helper is found in the cache by that helper's name.
    parts = original.__code__, original.__globals__, None, original.__defaults__
    function = update_wrapper(FunctionType(*parts, original.__closure__), original, updated=())
    function.__qualname__ += f"_{_DIGEST}"
    compiled = numba.njit(nogil=nogil, no_cfunc_wrapper=True, **_OPTIONS)(function)
    # numba raises where no cache folder is writable; each run then compiles afresh.
    with suppress(RuntimeError):
        compiled._cache = _KernelCache(function)
    return cast(Function, compiled)
