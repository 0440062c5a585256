"""Finds the series that broke together."""

from bisect import bisect
from typing import NamedTuple

from streamsim.monitor.events import Event
from streamsim_connectors.web.samples import Place

MOST_MEMBERS = 50_000  # after which the groups so far take no more
_STEPS, _LEAST_SECONDS = 2, 10.0
_SECONDS_FOR_ONE_POINT = 60.0  # whose event does not show the series' spacing


class _Group(NamedTuple):
    onset: float
    name: str
    incidents: dict[str, str]  # by series


class Groups:
    """A group has events of one rule that began at about the same time, in different series."""

    def __init__(self) -> None:
        self._by_rule: dict[str, list[_Group]] = {}  # in order of onset
        self._members = 0

    def join(self, event: Event) -> str:
        """Return the name of the event's group: the incident, or the id, of its first event."""
        own = event.incident or event.id
        if event.start_time is None or not event.is_trouble:
            return own
        self._members += 1
        if self._members > MOST_MEMBERS:
            self._by_rule, self._members = {}, 1
        place, steps = Place.of(event), event.end - event.start - 1
        reach = _SECONDS_FOR_ONE_POINT
        if steps > 0:
            reach = max(_STEPS * (place.last - place.first) / steps, _LEAST_SECONDS)
        groups = self._by_rule.setdefault(event.rule, [])
        at = bisect(groups, place.onset, key=lambda group: group.onset)
        for group in groups[max(at - 1, 0) : at + 1]:
            is_near = abs(group.onset - place.onset) <= reach
            if is_near and group.incidents.setdefault(event.series, own) == own:
                return group.name
        groups.insert(at, _Group(place.onset, own, {event.series: own}))
        return own
