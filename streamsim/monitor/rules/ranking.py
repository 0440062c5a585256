"""The occurrences of a nearest rule's template within its history, for each series."""

import heapq
from typing import TYPE_CHECKING, Any

import msgspec

from streamsim.monitor.events import Event
from streamsim.monitor.rules.runner import Finding

if TYPE_CHECKING:
    from streamsim.monitor.rules.match import NearestRule

# The engine's tolerance: an occurrence must be closer by more to outrank an earlier one.
_TIE = 1e-8

# An occurrence's start, its squared distance, and its event.
Entry = tuple[int, float, Event]


class Ranking:
    def __init__(self, rule: "NearestRule") -> None:
        self._rule = rule
        values = rule.template.values
        if not rule.template.threshold.normalize:
            self._typical_cost = float(values.var(axis=1).sum() * values.shape[1])
        else:
            # Only distances between windows grow with the template. An envelope's is at most 1.
            self._typical_cost = 2.0 * values.size if rule.template.method.windowed else 1.0
        self._occurrences: dict[int, list[Entry]] = {}  # by row, closest first

    def enter(self, row: int, finding: Finding, event: Event) -> Event | None:
        """Rank an occurrence, and return its event if it is among the k closest."""
        kept = self._occurrences[row] = self._contenders(self._within_history(row, finding.end))
        cost = (event.distance or 0.0) ** 2
        tied = cost + _TIE * (cost + self._typical_cost)
        place = next((at for at, other in enumerate(kept) if other[1] > tied), len(kept))
        kept.insert(place, (finding.start, cost, msgspec.structs.replace(event, values=None)))
        event.rank = place + 1
        return event if place < self._rule.k else None

    def closest(self, row: int, now: int) -> list[Event]:
        best = self._within_history(row, now)[: self._rule.k]
        return [msgspec.structs.replace(entry[2], rank=rank) for rank, entry in enumerate(best, 1)]

    def _contenders(self, entries: list[Entry]) -> list[Entry]:
        """Drop occurrences that k closer ones will outlast, and which can never rank again."""
        kept, k = [], self._rule.k
        latest: list[int] = []  # a heap of the k latest starts among closer occurrences
        for entry in entries:
            if len(latest) < k:
                heapq.heappush(latest, entry[0])
            elif heapq.heappushpop(latest, entry[0]) == entry[0]:
                continue
            kept.append(entry)
        return kept

    def _within_history(self, row: int, now: int) -> list[Entry]:
        oldest = now - self._rule.history
        return [entry for entry in self._occurrences.get(row, ()) if entry[0] >= oldest]

    def forget(self, row: int) -> None:
        self._occurrences.pop(row, None)

    def dump(self) -> Any:
        return self._occurrences

    def load(self, stored: Any) -> None:
        self._occurrences = msgspec.convert(stored, dict[int, list[Entry]])
