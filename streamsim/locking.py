"""Lets threads share an object whose arrays kernels write to, with no check of their bounds."""

import _thread
import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar

Class = TypeVar("Class", bound=type)

_CREATING = _thread.allocate_lock()

# It has the method's own parameters. `*args`, or a `with` block, would each double its cost.
_WRAPPER = """
def wrapper{parameters}:
    try:
        _lock = self._lock
    except AttributeError:
        _lock = _first_lock(self)
    try:
        _lock.acquire()
        return _method({arguments})
    finally:
        try:
            _lock.release()
        except RuntimeError:  # the wait for it was interrupted
            pass
"""
_PASSED: dict[Any, str] = {
    inspect.Parameter.VAR_POSITIONAL: "*{0}",
    inspect.Parameter.VAR_KEYWORD: "**{0}",
    inspect.Parameter.KEYWORD_ONLY: "{0}={0}",
}


class _Lock(_thread.RLock):  # type: ignore[misc]
    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), ()


def locked(cls: Class) -> Class:
    """Make the public methods and properties that a class defines run one at a time.

    Each object has its own lock, and a pickled copy gets a new one. Threads that a method starts
    and waits for must use no public method or property of the object.
    """
    for name, member in list(vars(cls).items()):
        if name.startswith("_"):
            continue
        if inspect.isfunction(member):
            setattr(cls, name, _under_lock(member))
        elif isinstance(member, property) and member.fget:
            setattr(cls, name, member.getter(_under_lock(member.fget)))
    return cls


def _first_lock(owner: Any) -> Any:
    with _CREATING:
        if not hasattr(owner, "_lock"):
            owner._lock = _Lock()
        return owner._lock


def _under_lock(method: Callable[..., Any]) -> Callable[..., Any]:
    parameters = [
        inspect.Parameter(each.name, each.kind)
        for each in inspect.signature(method).parameters.values()
    ]
    arguments = ", ".join(_PASSED.get(each.kind, "{0}").format(each.name) for each in parameters)
    scope: dict[str, Any] = {"_method": method, "_first_lock": _first_lock}
    exec(_WRAPPER.format(parameters=inspect.Signature(parameters), arguments=arguments), scope)
    wrapper = scope["wrapper"]
    wrapper.__defaults__, wrapper.__kwdefaults__ = method.__defaults__, method.__kwdefaults__
    return functools.wraps(method)(wrapper)
