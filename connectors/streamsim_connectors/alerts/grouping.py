"""Decides which events share a message, and when it is due."""

import time
from enum import IntEnum

from streamsim.monitor.events import Event
from streamsim_connectors.alerts.destinations import Destination
from streamsim_connectors.alerts.messages import SHOWN, is_end
from streamsim_connectors.alerts.queue import Queue
from streamsim_connectors.runtime.shapes import without_shapes

ROUND_EVENTS = 50_000


class _Turn(IntEnum):
    """The order of a round's messages. An incident's end never precedes its other events."""

    EARLIER_ENDS = 0
    TROUBLE = 1
    ENDS = 2


class Grouper:
    """A group is one rule's trouble, or the ends of its incidents. Each has a pause of its own."""

    def __init__(self, destination: Destination, prompt_ends: bool) -> None:
        self._destination, self._prompt_ends = destination, prompt_ends
        self.draining = False  # stop waiting for groups to fill
        self._quiet_until: dict[tuple[str, bool], float] = {}

    def sent(self, event: Event) -> None:
        """Start the pause of this event's group."""
        if not (self._prompt_ends and is_end(event)):
            pause = self._destination.group_interval
            self._quiet_until[event.rule, is_end(event)] = time.monotonic() + pause

    async def gather(self, queue: Queue) -> list[list[Event]]:
        """Collect events until the first group is due, and return all the groups."""
        groups: dict[tuple[_Turn, str], list[Event]] = {}
        ids: set[str] = set()
        incidents: set[str | None] = set()
        now, due = time.monotonic(), float("inf")
        self._quiet_until = {key: end for key, end in self._quiet_until.items() if end > now}
        while True:
            events = await queue.take()
            now = time.monotonic()
            for event in events or ():
                if event.id in ids:
                    continue
                ids.add(event.id)
                if is_end(event):
                    turn = _Turn.ENDS if event.incident in incidents else _Turn.EARLIER_ENDS
                else:
                    turn = _Turn.TROUBLE
                    incidents.add(event.incident)
                if not (group := groups.setdefault((turn, event.rule), [])):
                    quiet_until = self._quiet_until.get((event.rule, is_end(event)), now)
                    due = min(due, max(now + self._destination.group_wait, quiet_until))
                group.append(event if len(group) < SHOWN else without_shapes(event))
            drained = self.draining and events is None
            if not groups or drained or now >= due or len(ids) >= ROUND_EVENTS:
                return [groups[key] for key in sorted(groups, key=lambda key: key[0])]
