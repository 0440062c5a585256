"""An event's values, dropped or drawn small. No shape may fail here: it would block all others."""

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from streamsim.monitor.events import Event, Shape


def without_shapes(event: Event) -> Event:
    neighbor = event.neighbor and replace(event.neighbor, values=None)
    return replace(event, values=None, neighbor=neighbor)


def as_array(shape: Shape | None) -> NDArray[np.float64]:
    """Return `(points, channels)`, with no points for a shape that is absent or ragged."""
    try:
        values = np.array(shape or [], float)
    except ValueError:
        values = np.empty(0)
    return values.reshape(len(values), -1) if values.size else np.empty((0, 1))


def sketch(shape: Shape | None, width: int, top: int) -> list[int]:
    """Return the first channel as at most `width` heights, from 0 to `top`."""
    values = as_array(shape)[:, 0]
    values = values[np.isfinite(values)]
    if len(values) < 2:
        return []
    values = values / (np.abs(values).max() or 1)  # so that no sum overflows
    edges = np.unique(np.arange(width) * len(values) // width)
    means = np.add.reduceat(values, edges) / np.diff(edges, append=len(values))
    return [round(height) for height in (means - means.min()) / (np.ptp(means) or 1) * top]
