"""Describes what the search functions found in a file as events."""

from collections.abc import Iterator, Mapping, Sequence

from streamsim.monitor.events import Event
from streamsim.search.results import Chain, Consensus, Discord, Motif, Shape, Snippet
from streamsim_connectors.files.searched_series import SearchedSeries


def events_of(
    found: Mapping[str, Sequence[Shape]], history: SearchedSeries, most_repeats: int | None
) -> list[Event]:
    """Give an event for each repeat of a motif, closest first, and for each other window found."""
    return [
        event
        for kind, shapes in found.items()
        for rank, shape in enumerate(shapes, 1)
        for event in _events(shape, kind, rank, history, most_repeats)
    ]


def _events(
    shape: Shape, kind: str, rank: int, history: SearchedSeries, most_repeats: int | None
) -> Iterator[Event]:
    def event_at(start: int, distance: float, neighbor: int | None = None) -> Event:
        window, count = shape.window, len(shape.channels)
        event = history.event(kind, f"{kind}-{rank}", rank, start, window, distance**2, count)
        event.neighbor = None if neighbor is None else history.span(neighbor, window)
        event.channels = list(shape.channels) if count < len(history.x) else None
        return event

    if isinstance(shape, Chain):
        yield from map(event_at, shape.starts, shape.distances)
    elif isinstance(shape, Motif):
        repeats = [
            each
            for each in zip(shape.distances, shape.starts, strict=True)
            if each[1] != shape.start
        ]
        for distance, start in sorted(repeats)[:most_repeats]:
            yield event_at(start, distance, shape.start)
    elif isinstance(shape, Discord):
        yield event_at(shape.start, shape.distance, shape.neighbor)
    elif isinstance(shape, Consensus):
        for owner, name in enumerate(history.names):
            yield event_at(history.part(owner).start + shape.starts[name], shape.distances[name])
    elif isinstance(shape, Snippet):
        event = event_at(shape.start, 0.0)
        event.distance, event.correlation, event.details = None, None, {"share": shape.share}
        yield event
