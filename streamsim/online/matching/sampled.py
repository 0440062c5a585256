"""A template that knows its spacing and its channels' names, and so can be fitted to a series."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from streamsim.errors import InputError
from streamsim.kernels.core.jit import Floats
from streamsim.limits import MAX_WINDOW

_SAME_SPACING = 0.02  # estimates from rounded or shaky times differ by less
_FEWEST_POINTS = 12  # noise matches anything shorter
_MOST_STRETCH = 100  # more is likelier to be a mistake in the unit of time
_LEAST_VARIANCE = 0.5  # the share that must outlast averaging, or the shape is another


class Sampled(NamedTuple):
    """A window of a series.

    Attributes:
        values: `(points,)`, or `(points, channels)`.
        spacing: The seconds from one point to the next, if known.
        channel_names: The name of each channel, if there are several and they have names.
    """

    values: Floats
    spacing: float | None = None
    channel_names: tuple[str, ...] = ()

    def length_at(self, spacing: float | None) -> int:
        """Return how many points it has at another spacing."""
        length = len(self.values)
        if spacing is None or self.spacing is None:
            return length
        exact = min(length * self.spacing / spacing, 1e18)
        is_same = abs(self.spacing / spacing - 1) <= _SAME_SPACING or abs(exact - length) < 1
        return length if is_same else round(exact)

    def suits(self, spacing: float | None) -> bool:
        return self.length_at(spacing) == len(self.values)

    def at_spacing(self, spacing: float | None, label: str) -> Self:
        """Resample it, or refuse if the shape would not survive that."""
        if (length := self.length_at(spacing)) == len(self.values):
            return self
        change = f"{label} has a point every {self.spacing:.4g} s, and at {spacing:.4g} s"
        most = min(_MOST_STRETCH * len(self.values), MAX_WINDOW)
        if not min(_FEWEST_POINTS, len(self.values)) <= length <= most:
            raise InputError(
                f"{change} its {len(self.values):,} points would become {length:,}: cut it from "
                "data like the watched series, or leave its times out to match it point by point"
            )
        values = stretched(self.values, length)
        before, after = self.values.var(axis=0), values.var(axis=0)
        kept = np.divide(after, before, out=np.ones_like(before), where=before > 0)
        if length < len(self.values) and kept.mean() < _LEAST_VARIANCE:
            raise InputError(f"{change} most of its shape is averaged away: watch finer data")
        return self._replace(values=values, spacing=spacing)

    def in_order_of(self, names: Sequence[str], label: str) -> Self:
        """Put the channels in the order of some names. Names that are new go by position."""
        own, wanted = ([name.casefold() for name in each] for each in (self.channel_names, names))
        if own == wanted or not len(own) == len(wanted) == len({*own}):
            return self
        if {*own} == {*wanted}:
            order = list(map(own.index, wanted))
            return self._replace(values=self.values[:, order], channel_names=tuple(names))
        if any(name != other and name in wanted for name, other in zip(own, wanted, strict=True)):
            raise InputError(
                f"{label} has the channels {', '.join(self.channel_names):.200}, but the series "
                f"has {', '.join(names):.200}: give them the same names"
            )
        return self


def stretched(values: Floats, length: int) -> Floats:
    """Average `(points, ...)` into fewer cells, as a grid does, or interpolate it into more."""
    count, columns = len(values), values.reshape(len(values), -1).T
    edges = np.arange(length + 1) * count / length
    if length >= count:
        middles = (edges[:-1] + edges[1:] - 1) / 2
        rows = [np.interp(middles, np.arange(count), each) for each in columns]
    else:
        # Sums from the first value, so that a large offset costs no precision.
        sums = np.cumsum(np.pad(columns - columns[:, :1], ((0, 0), (1, 0))), axis=1)
        rows = [
            each[0] + np.diff(np.interp(edges, np.arange(count + 1), own)) * length / count
            for each, own in zip(columns, sums, strict=True)
        ]
    return np.column_stack(rows).reshape(length, *values.shape[1:])
