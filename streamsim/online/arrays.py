"""Allocation for kernel state: aligned arrays, and tables with a row for each series."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from streamsim.errors import InputError

_CACHE_LINE = 64


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """Return zeros that start on a cache line, which halves the cost of a vector load."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + _CACHE_LINE, np.uint8)
    skip = -raw.ctypes.data % _CACHE_LINE
    return raw[skip : skip + size].view(dtype).reshape(shape)


def round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def _check_layout(stored: NDArray[Any], shape: tuple[int, ...], dtype: DTypeLike) -> None:
    """Kernels check no bounds, so stored state of any other shape is refused."""
    if stored.shape != shape or stored.dtype != dtype:
        raise InputError(f"stored state has the shape {stored.shape}, not {shape}")


def load_into(target: NDArray[Any], stored: NDArray[Any]) -> None:
    _check_layout(stored, target.shape, target.dtype)
    target[...] = stored


class Rows:
    """Named arrays whose first axis is the series. A fresh row is all zeros."""

    def __init__(self, **row_layouts: tuple[tuple[int, ...], DTypeLike]) -> None:
        self.count = 0
        self.arrays = {
            name: np.zeros((0, *shape), dtype) for name, (shape, dtype) in row_layouts.items()
        }
        # Assigning a plain 0 to a record converts it for each field.
        self._zeros = {name: np.zeros((), dtype) for name, (_, dtype) in row_layouts.items()}

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self.arrays[name]

    @property
    def row_bytes(self) -> int:
        """The memory to allow for a row: twice its size, since growing copies every row."""
        return 2 * sum(math.prod(each.shape[1:]) * each.itemsize for each in self.arrays.values())

    def grow(self, count: int) -> None:
        """Make sure that there are `count` rows. The arrays may move."""
        for name, array in self.arrays.items():
            if count > len(array):
                larger = np.zeros((max(count, 2 * len(array)), *array.shape[1:]), array.dtype)
                larger[: self.count] = array[: self.count]
                self.arrays[name] = larger
        self.count = max(self.count, count)

    def keep(self, rows: Sequence[int]) -> None:
        """Move these rows to the front, and give the memory of the others back."""
        for name, array in self.arrays.items():
            self.arrays[name] = array.take(np.array(rows, np.intp), axis=0)
        self.count = len(rows)

    def clear(self, row: int | slice) -> None:
        for name, array in self.arrays.items():
            array[row] = self._zeros[name]

    @contextmanager
    def borrowing(self, owner: "Rows", bind: Callable[[], None] = lambda: None) -> Iterator[None]:
        """Stand for another table of the same layout. `bind` is told when the arrays change."""
        own = self.arrays, self.count
        self.arrays, self.count = owner.arrays, owner.count
        try:
            bind()
            yield
        finally:
            self.arrays, self.count = own
            bind()

    def dump(self) -> dict[str, NDArray[Any]]:
        return {name: array[: self.count] for name, array in self.arrays.items()}

    def load(self, stored: Mapping[str, NDArray[Any]]) -> None:
        """Take over arrays that own their memory, and copy others. One may be most of the state."""
        self.count = len(next(iter(stored.values())))
        for name, array in self.arrays.items():
            _check_layout(stored[name], (self.count, *array.shape[1:]), array.dtype)
            self.arrays[name] = np.require(stored[name], requirements=["C", "A", "W", "O"])
