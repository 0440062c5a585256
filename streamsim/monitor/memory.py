"""Amounts of memory: how much this process may use, and how much an object takes."""

import gc
import re
import sys
from functools import cache
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import numpy as np
import proclimits

from streamsim.errors import InputError
from streamsim.validation import as_count

UNLIMITED = 1 << 60

_PROGRAM_BYTES = 256 << 20  # Python, numba and the kernels
_UNKNOWN_MACHINE_BYTES = 4 << 30
_UNIT_BYTES = {"b": 1} | {
    prefix + suffix: base**power
    for power, prefix in enumerate("kmgt", 1)
    for suffix, base in (("b", 1000), ("ib", 1024), ("i", 1024))
}


@cache
def default_budget() -> int:
    """Return half of what the machine or the container leaves beside the program itself."""
    container = proclimits.get_memory_budget()
    limit = container.limit if container else proclimits.get_machine_memory_bytes()
    limit = limit or _UNKNOWN_MACHINE_BYTES
    free = limit - _PROGRAM_BYTES
    if sys.platform == "linux":
        import resource

        if (addresses := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
            mapped = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
            free = min(free, addresses - mapped - _PROGRAM_BYTES)
    return max(free // 2, _PROGRAM_BYTES // 16)


def to_bytes(value: Any, label: str) -> int:
    """Read a number of bytes, or text such as "500MB" or "2GiB"."""
    if isinstance(value, str):
        parts = re.fullmatch(r"\s*(\d+\.?\d*)\s*([a-z]+)\s*", value[:80].lower())
        if not parts or parts[2] not in _UNIT_BYTES:
            raise InputError(f'{label} must be a size such as "500MB" or "2GiB", not {value!r:.80}')
        value = int(float(parts[1]) * _UNIT_BYTES[parts[2]])
    return as_count(value, label, 1, UNLIMITED)


def size_text(size: int) -> str:
    for unit in ("TiB", "GiB", "MiB", "KiB"):
        if size >= (scale := _UNIT_BYTES[unit.lower()]):
            return f"{size / scale:,.1f} {unit}"
    return f"{size} bytes"


def bytes_beyond(root: object, other: object) -> int:
    """Measure all that `root` refers to and `other` does not."""
    seen: dict[int, object] = {}
    _unseen_bytes(other, seen)
    return _unseen_bytes(root, seen)


def _unseen_bytes(root: object, seen: dict[int, object]) -> int:
    total, waiting = 0, [root]
    while waiting:
        item = waiting.pop()
        if id(item) not in seen and not isinstance(item, type | ModuleType | FunctionType):
            seen[id(item)] = item
            total += sys.getsizeof(item)
            waiting += [item.base] if isinstance(item, np.ndarray) else gc.get_referents(item)
    return total
