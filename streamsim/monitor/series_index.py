"""Which series a monitor holds, and in which slot of its arrays."""

import heapq
from collections.abc import Sequence
from typing import Any

import numpy as np

from streamsim.monitor.migrations import Versioned
from streamsim.online.arrays import Rows

_NAME_COPIES = 3  # ours, a connector's, and that in a snapshot which is being written
_LISTS = "names", "channels", "generations"


def name_bytes(name: str) -> int:
    return _NAME_COPIES * len(name) * (1 if name.isascii() else 4)


class SeriesIndex(Versioned):
    """A free slot has an empty name and no channels."""

    def __init__(self) -> None:
        self.slots: dict[str, int] = {}
        self.names: list[str] = []
        self.channels: list[int] = []
        # How many evictions came before each series, which keeps its event ids unique on return.
        self.generations: list[int] = []
        self.rows = Rows(first_point=((), np.int64), name_bytes=((), np.int64))
        self.channel_counts: set[int] = set()
        self.evicted = 0
        self.name_bytes = 0
        self._free: list[int] = []  # a heap, so that its order survives a snapshot

    def add(self, first_points: dict[str, int], channels: int) -> list[int]:
        """Return the slots of some new series: the free ones first, and then more."""
        slots = [heapq.heappop(self._free) for _ in range(min(len(first_points), len(self._free)))]
        slots += range(len(self.names), len(self.names) + len(first_points) - len(slots))
        for slot, name in zip(slots, first_points, strict=True):
            self.slots[name] = slot
            self.names[slot : slot + 1] = [name]
            self.channels[slot : slot + 1] = [channels]
            self.generations[slot : slot + 1] = [self.evicted]
        self.rows.grow(len(self.names))
        self.rows["first_point"][slots] = list(first_points.values())
        self.rows["name_bytes"][slots] = sizes = list(map(name_bytes, first_points))
        self.name_bytes += sum(sizes)
        self.channel_counts.add(channels)
        return slots

    def remove(self, slot: int) -> None:
        del self.slots[name := self.names[slot]]
        self.names[slot], self.channels[slot] = "", 0
        self.rows["name_bytes"][slot] = 0
        self.name_bytes -= name_bytes(name)
        self.evicted += 1
        heapq.heappush(self._free, slot)

    def keep(self, slots: Sequence[int]) -> None:
        """Move these slots to the front, and drop the rest, which are free."""
        for key in _LISTS:
            setattr(self, key, list(map(getattr(self, key).__getitem__, slots)))
        self.rows.keep(slots)
        self._find_slots()

    def _find_slots(self) -> None:
        self.slots.clear()  # callers may hold on to it
        self.slots.update((name, slot) for slot, name in enumerate(self.names) if name)
        self._free = [slot for slot, name in enumerate(self.names) if not name]

    def dump(self) -> dict[str, Any]:
        stored = {key: getattr(self, key) for key in (*_LISTS, "evicted")}
        return stored | {"first_points": self.rows.dump()["first_point"]}

    def load(self, stored: dict[str, Any]) -> None:
        for key in (*_LISTS, "evicted"):
            setattr(self, key, stored[key])
        sizes = np.fromiter(map(name_bytes, self.names), np.int64)
        self.rows.load({"name_bytes": sizes, "first_point": stored["first_points"]})
        self.name_bytes = int(sizes.sum())
        self.channel_counts = set(self.channels) - {0}
        self._find_slots()
