"""Events without the values of their windows, which are most of their size."""

from msgspec.structs import replace

from streamsim.monitor.events import Event


def without_shapes(event: Event) -> Event:
    neighbor = event.neighbor and replace(event.neighbor, values=None)
    return replace(event, values=None, neighbor=neighbor)
