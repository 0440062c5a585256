"""Turn symbols back into values, held to their series by anchors."""

import math
from collections.abc import Callable
from functools import cached_property, partial
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from streamsim.errors import InputError
from streamsim.kernels.abba import anchors as kernels
from streamsim.kernels.abba.anchors import PLACE, POSITION, VALUE
from streamsim.kernels.abba.compression import LENGTH
from streamsim.kernels.core.jit import Floats, Ints
from streamsim.online.abba.pieces import read, spell
from streamsim.validation import as_floats


class Symbols(str):
    """A series' string, which also knows the anchors that keep its reconstruction from drifting."""

    _place_anchors: Callable[[str], Floats]

    @classmethod
    def of(
        cls, x: Floats, pieces: Floats, labels: Ints, meanings: Floats, tol: float, per_unit: float
    ) -> Self:
        knots = np.zeros(len(pieces) + 1, np.int64)
        np.cumsum(pieces[:, LENGTH], dtype=np.int64, out=knots[1:])
        string = cls(spell(labels))
        string._place_anchors = partial(_anchors, knots, x[knots], meanings, tol, per_unit)
        return string

    @cached_property
    def anchors(self) -> Floats:
        """Rows of `(symbols before it, position, value)`, from the series' start to its end.

        Between any two, the symbols' mean squared error against the pieces is within `tol`.
        """
        return self._place_anchors(self)


def _anchors(
    knots: Ints, levels: Floats, meanings: Floats, tol: float, per_unit: float, text: str
) -> Floats:
    lines = np.interp(np.arange(knots[-1] + 1), knots, levels)
    labels, places, room = read(text, len(meanings)), np.empty_like(knots), np.empty_like(lines)
    places = places[: kernels.place(lines, knots, labels, meanings, tol, per_unit, room, places)]
    return np.column_stack([places, knots[places], levels[places]])


def join(text: str, meanings: Floats, anchors: ArrayLike | None = None) -> Floats:
    """Draw the pieces that a string stands for: through its anchors, or else from 0."""
    labels = read(text, len(meanings))
    if anchors is None:
        length, rise = meanings[labels].sum(axis=0)
        points = np.array([[0, 0, 0], [len(labels), math.floor(length + 0.5), rise]], float)
        points = points[: 1 + bool(text)]
    else:
        points = _checked(anchors, len(labels))
    values = np.empty(int(points[-1, POSITION]) + 1)
    kernels.draw(labels, meanings, points, values)
    return values


def _checked(anchors: ArrayLike, symbols: int) -> Floats:
    points = np.array(as_floats(anchors), order="C")
    if points.ndim != 2 or points.shape[1] != VALUE + 1 or len(points) < 2:
        raise InputError(f"anchors are 2 or more rows of 3 numbers, not the shape {points.shape}")
    whole, steps = points[:, :VALUE], np.diff(points, axis=0)
    if not (
        np.isfinite(points).all()
        and (whole == whole.round()).all()
        and not whole[0].any()
        and whole[-1, PLACE] == symbols
        and np.all((steps[:, PLACE] > 0) & (steps[:, POSITION] >= steps[:, PLACE]))
    ):
        raise InputError(f"these are not the anchors of a string of {symbols:,} symbols")
    return points
