"""The occurrences of a nearest rule's template within its history, for each series."""

import heapq
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec

from streamsim.monitor.events import Event
from streamsim.online.matching.method import Match
from streamsim.online.matching.template import TIE, Template

_CONTENDER_BYTES = 600


class Contender(NamedTuple):
    start: int
    cost: float  # its squared distance
    event: Event


class Ranking:
    def __init__(self, template: Template, k: int, history: int) -> None:
        self._k, self._history, self._typical_cost = k, history, template.typical_cost
        self._occurrences: dict[int, list[Contender]] = {}  # by row, closest first
        # Of n occurrences in random order, about k(1 + ln(n/k)) may yet rank.
        most = history // (template.settle + 1) + 1
        self.row_bytes = _CONTENDER_BYTES * min(most, round(k * (2 + math.log1p(most / k))))

    def enter(self, row: int, match: Match, event: Event) -> bool:
        """Rank an occurrence, and say whether it is among the k closest."""
        kept = self._occurrences[row] = self._contenders(self._within_history(row, match.end))
        cost = (event.distance or 0.0) ** 2
        tied = cost + TIE * (cost + self._typical_cost)
        place = next((at for at, other in enumerate(kept) if other.cost > tied), len(kept))
        bare = msgspec.structs.replace(event, values=None)
        kept.insert(place, Contender(match.start, cost, bare))
        event.rank = place + 1
        return place < self._k

    def closest(self, row: int, now: int) -> list[Event]:
        best = self._within_history(row, now)[: self._k]
        return [
            msgspec.structs.replace(entry.event, rank=rank) for rank, entry in enumerate(best, 1)
        ]

    def _contenders(self, entries: list[Contender]) -> list[Contender]:
        """Drop occurrences that k closer ones will outlast, and which can never rank again."""
        kept, k = [], self._k
        latest: list[int] = []  # a heap of the k latest starts among closer occurrences
        for entry in entries:
            if len(latest) < k:
                heapq.heappush(latest, entry.start)
            elif heapq.heappushpop(latest, entry.start) == entry.start:
                continue
            kept.append(entry)
        return kept

    def _within_history(self, row: int, now: int) -> list[Contender]:
        oldest = now - self._history
        return [entry for entry in self._occurrences.get(row, ()) if entry.start >= oldest]

    def forget(self, row: int) -> None:
        self._occurrences.pop(row, None)

    def keep(self, rows: Sequence[int]) -> None:
        old = self._occurrences
        self._occurrences = {new: old[row] for new, row in enumerate(rows) if row in old}

    def dump(self) -> Any:
        return self._occurrences

    def load(self, stored: Any) -> None:
        self._occurrences = msgspec.convert(stored, dict[int, list[Contender]])
