"""What the forms of ABBA share: cutting a series into pieces, and naming them."""

import functools
import math

import numpy as np
from numpy.typing import ArrayLike

from streamsim.errors import InputError, InputTypeError
from streamsim.kernels.abba import compression, symbols
from streamsim.kernels.core import windows
from streamsim.kernels.core.jit import Floats, Ints
from streamsim.validation import as_samples

# Latin letters, accented ones, and then whatever else Unicode has in long unbroken ranges.
_LETTERS = ((97, 123), (65, 91), (0x100, 0x250), (0x4E00, 0xA000), (0x20000, 0x110000))
MAX_SYMBOLS = 1_000_000


def complete(values: ArrayLike) -> Floats:
    """Return one whole series, with straight lines drawn through its missing values."""
    x: Floats = as_samples(values, 1)[0]
    if len(x) > 1 and x.min() >= -windows.LARGEST_VALUE and x.max() <= windows.LARGEST_VALUE:
        return x
    known = np.abs(x) <= windows.LARGEST_VALUE
    if (count := np.count_nonzero(known)) < 2:
        raise InputError(f"a series needs at least 2 values to have a piece, not {count}")
    bridged: Floats = np.interp(np.arange(len(x)), np.flatnonzero(known), x[known])
    return bridged


def per_spread(x: Floats) -> float:
    """Return one over the standard deviation, or 0 for a flat series."""
    frames = np.empty((1, 4))
    windows.measure(x[None], 0, len(x), frames)
    return float(frames[0, windows.WEIGHT] * math.sqrt(len(x)))


def cut(x: Floats, tol: float, per_unit: float, max_length: int | None = None) -> Floats:
    """Return each piece's length and increment. `tol` applies to `x * per_unit`."""
    knots = np.empty(len(x), np.int64)
    knots = knots[: compression.compress(x, tol, per_unit, max_length or len(x), knots)]
    return np.column_stack([np.diff(knots), np.diff(x[knots])])


def name_in_turn(pieces: Floats, span: float, unit: float, alpha: float) -> tuple[Ints, Floats]:
    """Return the pieces' symbols as a stream would name them, and each symbol's meaning."""
    labels, meanings = np.empty(len(pieces), np.int64), np.empty_like(pieces)
    return labels, meanings[: symbols.name_pieces(pieces, span, unit, alpha, meanings, labels)]


def spell(labels: Ints) -> str:
    size = 1 << int(labels.max(initial=0)).bit_length()
    return _code_points(size)[labels].tobytes().decode("utf-32-le")


def read(text: str, size: int) -> Ints:
    """Return the labels that `spell` would turn into a string, in an alphabet of this size."""
    if not isinstance(text, str):
        raise InputTypeError(f"symbols must be a string, not {text!r:.80}")
    numbers = {letter: number for number, letter in enumerate(spell(np.arange(size)))}
    for letter in sorted(set(text) - numbers.keys()):
        raise InputError(f"{letter!r} is not one of the {size:,} symbols of the alphabet")
    return np.fromiter(map(numbers.get, text), np.int64, len(text))


@functools.cache
def _code_points(count: int) -> Ints:
    ranges = [np.arange(first, min(stop, first + count)) for first, stop in _LETTERS]
    return np.concatenate(ranges).astype("<u4")
