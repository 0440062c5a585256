"""How much memory rules take, and what to do when it runs out."""

import gc
from collections.abc import Callable, Sequence
from types import FunctionType, ModuleType

import numpy as np

from streamsim import Monitor, Rule


def out_of_memory(max_series: int) -> str:
    return (
        f"out of memory: lower `max_series` under [monitor] (now {max_series:,} for each "
        "partition), or give the worker more memory"
    )


def bytes_a_series(rules: Sequence[Rule], make_monitor: Callable[[Sequence[Rule]], Monitor]) -> int:
    """Measure the arrays that one more series adds, if every rule's pattern matches it."""
    sizes = [0]
    for channels in {rule.channels for rule in rules}:
        trial = make_monitor([r.replace(series=None) for r in rules if r.channels == channels])
        trial.extend("first", np.zeros((1, channels)), [0.0])
        before = _array_bytes(trial)
        trial.extend("second", np.zeros((1, channels)), [0.0])
        sizes.append(_array_bytes(trial) - before)
    return max(sizes)


def _array_bytes(root: object) -> int:
    total, seen, waiting = 0, set(), [root]
    while waiting:
        item = waiting.pop()
        if id(item) in seen or isinstance(item, type | ModuleType | FunctionType):
            continue
        seen.add(id(item))
        if not isinstance(item, np.ndarray):
            waiting += gc.get_referents(item)
        elif item.base is None:
            total += item.nbytes
        else:
            waiting.append(item.base)
    return total
