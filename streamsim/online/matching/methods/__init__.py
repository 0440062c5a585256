"""Match methods. The module `name` in this package defines `METHOD`, for `method="name"`."""

import functools
import importlib
import pkgutil
from typing import TYPE_CHECKING

from streamsim.errors import InputError

if TYPE_CHECKING:
    from streamsim.online.matching.method import Method


@functools.cache
def method_names() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(__path__)]


def method_named(name: str) -> type["Method"]:
    if name not in method_names():
        raise InputError(f"method must be one of {', '.join(method_names())}, not {name!r:.80}")
    method: type[Method] = importlib.import_module(f"{__name__}.{name}").METHOD
    return method
