"""An event's series as its rule saw it, from which the page cuts templates."""

from typing import NamedTuple, Self

import numpy as np

from streamsim import Event
from streamsim.kernels.time.arrival import TIME, SlottedPoints
from streamsim.limits import MAX_WINDOW
from streamsim.monitor.engine import Engine
from streamsim.monitor.recent_samples import thinned
from streamsim.monitor.settings import Settings
from streamsim.online.matching.sampled import stretched
from streamsim_connectors.runtime.shapes import as_array
from streamsim_connectors.web.samples import Floats, Place, Samples

REACH = 4096  # points on each side of an event, on which a new rule is tried


class Watched(NamedTuple):
    """The samples that a rule with `transform` gets. A break in time is a missing value."""

    samples: Samples
    transform: str | None
    is_whole: bool  # or else they are only the event's own values

    @classmethod
    def of(cls, event: Event, points: Samples | None, settings: Settings) -> Self | None:
        """Points count only if they give the event's own values: `settings` may be a guess."""
        if not len(own := as_array(event.values)) or not len(whole := own_values(event)):
            return None
        place, is_whole = Place.of(event), False
        samples = Samples(np.empty(0), own[:0])
        if points is not None and points.values.shape[1] == own.shape[1]:
            samples = _sampled(event, points, settings).as_watched(event, rates=False)
            found = as_array(thinned(samples.values[samples.rows(place.first, place.last)]))
            is_whole = found.shape == own.shape and np.allclose(found, own, 1e-6, 0, True)
        if not is_whole:
            samples = Samples(np.linspace(place.first, place.last, len(whole)), whole)
        if event.counter and not event.transform:
            return cls(samples.as_watched(event), "rate", is_whole)
        return cls(samples, event.transform, is_whole)


def watched_alike(event: Event, points: Samples, settings: Settings) -> Floats:
    """Return another series' samples, as `Watched` has those of an event's own."""
    return _sampled(event, points, settings).as_watched(event, rates=not event.transform).values


def _sampled(event: Event, points: Samples, settings: Settings) -> Samples:
    """Pass points through a monitor's clock, which fills holes and keeps the grid."""
    if event.start_time is None:
        return points.with_gaps(1)
    clock, channels = Engine(settings).clock, points.values.shape[1]
    clock.admit(0, channels)
    parts = []

    def keep(runs: np.ndarray, table: Floats) -> None:
        parts.append(table[:, : runs[-1, -1] if len(runs) else 0].copy())

    for first in range(0, len(points.x), clock.most_points):
        x, values = points.pick(slice(first, first + clock.most_points))
        keep(*clock.arrange(SlottedPoints(np.zeros(len(x), np.int64), values.T.copy(), x.copy())))
    keep(*clock.drain(0, channels))
    table = np.concatenate(parts, axis=1)
    return Samples(np.fmax.accumulate(table[TIME]), table[:channels].T)


def own_values(event: Event) -> Floats:
    """Return an event's window at its full length, which may have been thinned, or no points."""
    values, length = as_array(event.values), event.end - event.start
    if 0 < len(values) < length <= MAX_WINDOW // values.shape[1]:
        return stretched(values, length)
    return values if len(values) == length else values[:0]
