"""Nearest neighbours as *keys*: costs whose lowest bits hold the diagonal.

The smallest key is the nearest window and, among equals, the earliest.
"""

import numpy as np

from streamsim.kernels.core.jit import inline
from streamsim.kernels.core.simd import TAG_BITS, TAG_MASK
from streamsim.kernels.profile.table import MISSING

NO_KEY = 2 * MISSING


@inline
def diagonal_of(key: float) -> int:
    """Return the diagonal in a row's key. A column's key holds `TAG_MASK` less the diagonal."""
    return int(np.float64(key).view(np.int64) & TAG_MASK)


@inline
def has_neighbor(key: float) -> bool:
    return key < 0.5 * MISSING


@inline
def column_key_wins(row_key: float, column_key: float) -> bool:
    column_cost = np.float64(column_key).view(np.int64) >> TAG_BITS
    return bool(column_cost < np.float64(row_key).view(np.int64) >> TAG_BITS)


@inline
def neighbor_of(window: int, shift: int, row_key: float, column_key: float) -> int:
    """Return the nearest window that a window met as a row or as a column, or -1."""
    if column_key_wins(row_key, column_key):
        later = window - shift - (TAG_MASK - diagonal_of(column_key))
        return later if has_neighbor(column_key) else -1
    return window + shift + diagonal_of(row_key) if has_neighbor(row_key) else -1
