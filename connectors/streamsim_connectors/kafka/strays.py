"""Keeps each series to one partition. Its records in any other are strays."""

import copy
import math
import time
from collections import deque
from collections.abc import Awaitable, Callable, Container, Iterable, Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamsim import Event, Rule
from streamsim.formats.decoder import Run
from streamsim.limits import MAX_NAME_LENGTH
from streamsim.times import to_seconds_array
from streamsim_connectors.kafka.homes import (
    BURST_SECONDS,
    Homes,
    HomeTable,
    Release,
    Returned,
    Strayed,
    Strays,
    Take,
    digest,
    in_entries,
)
from streamsim_connectors.kafka.state import PartitionState

SPARE_NAMES = 50_000  # remembered, beyond twice the series that the monitor holds
MOVE_SECONDS = 60.0
MANY_RECORDS = 20  # chance does not send so many in a row to the wrong partition
SWEEP_SECONDS = 1.0
RECENT_POINTS = 30_000  # kept, in case a copy of one strays
RUN_COST = 10  # in points

# Stores and applies a change to the strays: a home for each new one, None for one that is no more.
RecordStrays = Callable[[dict[str, int | None]], Awaitable[None]]


class _Silence(NamedTuple):
    """Since when the home has had nothing after the record `last`, and the strays until then."""

    last: object
    since: float
    strays: int


class StrayGuard:
    """Decides for one partition. Only `state.strays` affects matching, and that is recorded.

    Series that no rule watches need no home.
    """

    def __init__(
        self, homes: Homes, partition: int, state: PartitionState, record: RecordStrays
    ) -> None:
        self._homes, self._partition, self._state, self._record = homes, partition, state, record
        self._passed: dict[str, float] = {}  # names that may come here, and their first times
        self._rules: tuple[Rule, ...] = ()
        self._patterns: list[Callable[[str], bool]] = []
        self._version: tuple[HomeTable, int] | None = None
        self._silences: dict[str, _Silence] = {}
        self._swept = 0.0
        self._recent: deque[Run] = deque()
        self._recent_points = 0

    async def start(self) -> None:
        """Take the series of the stored state, which may be older than the homes topic."""
        await self._homes.write([])
        self._forget_outdated()
        await self._take(filter(self._watched, self._state.monitor.positions()))

    async def screen(self, runs: list[Run]) -> bool:
        """Bring `state.strays` up to date for these records. Return whether any strays."""
        self._remember(runs)
        if (table := self._homes.table).strays:
            returned = self._returned(runs, table.strays)
            if ours := [Returned(name) for name in returned if table.home(name) == self._partition]:
                await self._homes.write(ours)
        self._forget_outdated()
        passed = self._passed.__contains__
        if all(all(map(passed, run.names)) for run in runs):
            return False
        await self._trim()
        seen = _summarize(runs, self._passed, self._partition)
        homes = await self._take(filter(self._watched, seen))
        away = {name: home for name, home in homes.items() if home != self._partition}
        known = self._state.strays
        changes = {name: away.get(name) for name in seen if away.get(name) != known.get(name)}
        if len(known) > SPARE_NAMES:
            changes |= {name: None for name in known if name not in seen}
        if changes:
            await self._record(changes)
        if away:
            await self._homes.write(seen[name] for name in away)
        self._passed |= {name: each.first for name, each in seen.items() if name not in away}
        return bool(away)

    def is_partial(self, event: Event) -> bool:
        """Tell whether points of the event's window went to another partition."""
        strays = self._homes.table.strays.get(event.series)
        if strays is None or strays.partition == self._partition or event.kind == "resolved":
            return False
        # The other partition may not have read as far as this one, so a steady split goes on.
        steady = strays.burst >= MANY_RECORDS and time.time() - strays.at < BURST_SECONDS
        if event.start_time is None or event.end_time is None or not strays.spans:
            return steady
        began = self._passed.get(event.series, math.inf)
        overlaps = any(
            first < event.end_time and (last > event.start_time or (steady and last > began))
            for first, last in strays.spans
        )
        return overlaps and not self._returned(self._recent, {event.series: strays})

    async def release_moved(self) -> None:
        """Free the series that now arrive only elsewhere. Call it only when caught up."""
        now, table, idle = time.monotonic(), self._homes.table, self._state.idle
        if now - self._swept < SWEEP_SECONDS:
            return
        self._swept, before, self._silences, moved = now, self._silences, {}, []
        for name, strays in table.strays.items():
            if table.home(name) != self._partition:
                continue
            last = idle.last_record(name)
            silence = before.get(name) or _Silence(last, now, 0)
            if silence.last != last:
                silence = _Silence(last, now, strays.records)
            self._silences[name] = silence
            many = strays.records - silence.strays >= MANY_RECORDS
            if many and now - silence.since >= idle.patience(name, MOVE_SECONDS):
                moved.append(digest(name))
        if moved:
            await self._homes.write(in_entries(Release, self._partition, moved))

    def _remember(self, runs: list[Run]) -> None:
        while self._recent_points > RECENT_POINTS:
            self._recent_points -= len(self._recent.popleft().times) + RUN_COST
        for run in map(copy.copy, runs):
            run.records = []
            self._recent.append(run)
            self._recent_points += len(run.times) + RUN_COST

    def _returned(self, runs: Iterable[Run], split: Mapping[str, Strays]) -> set[str]:
        """Name those with a point at the very time of a stray: it was resent, or sent to both."""
        returned = set()
        for run in runs:
            if not any(map(split.__contains__, run.names)):
                continue
            times, starts = _times(run)
            bounds = pairwise([*starts.tolist(), len(times)])
            for name, (start, end) in zip(run.names, bounds, strict=True):
                if (strays := split.get(name)) and strays.partition != self._partition:
                    ends = {end for span in strays.spans for end in span}
                    if not ends.isdisjoint(times[start:end].tolist()):
                        returned.add(name)
        return returned

    def _watched(self, name: str) -> bool:
        return len(name) <= MAX_NAME_LENGTH and any(matches(name) for matches in self._patterns)

    async def _take(self, names: Iterable[str]) -> dict[str, int]:
        """Return each series' home, which is this partition if it had none."""
        digests = {name: digest(name) for name in names}
        while free := [each for each in digests.values() if each not in self._homes.table.homes]:
            await self._homes.write(in_entries(Take, self._partition, free))
        return {name: self._homes.table.homes[each] for name, each in digests.items()}

    def _forget_outdated(self) -> None:
        if (rules := self._state.monitor.rules) != self._rules:
            patterns = {frozenset(rule.pattern.patterns): rule.pattern for rule in rules}
            self._patterns = [pattern.matches for pattern in patterns.values()]
            self._rules, self._passed = rules, {}
        # Not only this guard releases: a fenced worker may do so before it finds out.
        table = self._homes.table
        if (version := (table, table.releases[self._partition])) != self._version:
            self._version = version
            self._passed = {
                name: first
                for name, first in self._passed.items()
                if table.home(name) == self._partition
            }

    async def _trim(self) -> None:
        """Under a flood of names, let go of those that the monitor does not hold."""
        monitor, table = self._state.monitor, self._homes.table
        most = 2 * monitor.stats.series + SPARE_NAMES
        if max(len(self._passed), table.counts[self._partition]) <= most:
            return
        held = monitor.positions()
        self._passed = {name: first for name, first in self._passed.items() if name in held}
        kept = set(map(digest, held))
        spare = [d for d, home in table.homes.items() if home == self._partition and d not in kept]
        await self._homes.write(in_entries(Release, self._partition, spare))


def _times(run: Run) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    """Return the points' times in seconds, and where those of each entry start."""
    entries = run.for_each_point(np.arange(len(run.names)))
    # A time too large to read is left for the monitor to refuse.
    times = to_seconds_array(np.where(np.abs(run.times) < 1e20, run.times, np.nan))
    return times, np.flatnonzero(np.diff(entries, prepend=-1))


def _summarize(runs: list[Run], passed: Container[str], partition: int) -> dict[str, Strayed]:
    """Count the records of each series that has not passed, and find the span of their times."""
    seen: dict[str, Strayed] = {}
    for run in runs:
        times, starts = _times(run)
        firsts, lasts = (f.reduceat(times, starts).tolist() for f in (np.fmin, np.fmax))
        for name, first, last in zip(run.names, firsts, lasts, strict=True):
            if name in passed:
                continue
            if (each := seen.get(name)) is None:
                seen[name] = Strayed(partition, name, 1, first, last)
            else:
                each.records += 1
                each.first, each.last = min(each.first, first), max(each.last, last)
    return seen
