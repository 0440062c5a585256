"""Where each timed series got to, and which points of a new input lie before that."""

from collections import deque
from collections.abc import Container

import numpy as np
from numpy.typing import NDArray

from streamsim.formats.chunk import Chunk, Codes, SeriesNumbering, group_by, grown, kept_rows
from streamsim.kernels.time.jumps import FEWEST_TO_BELIEVE, WAIT_POINTS
from streamsim.kernels.time.units import EARLIEST_DATE
from streamsim_connectors.files.state import ReadHistory
from streamsim_connectors.files.wild_points import WILD_REMEMBERED, WildPoints

WATERMARK = np.dtype(
    [
        ("time", "<f8"),  # the series' latest
        ("ties", "<i8"),  # how many points had that time
        ("first", "<u8"),  # the hash of the first of those
        ("since", "<f8"),  # the earliest time in the input that brought it there
        ("total", "<u8"),  # the sum of that input's hashes after `since`
    ]
)
_NO_WATERMARK = np.array((-np.inf, 0, 0, np.inf, 0), WATERMARK)
# How a series' last input opened and ended, which tells a replay of it from a restarted clock.
_OPENING = np.dtype(
    [
        ("first", "<u8"),  # the hash of its first point; 0 if unknown
        ("behind", "<i8"),  # how many points before the watermark it ended with
    ]
)
# What the present input has shown of a series.
_SEEN = np.dtype(
    [
        ("old", "<i8"),  # points before the watermark, not proven to have been read
        ("fresh", "?"),  # new points
        ("disordered", "?"),  # old points after it had caught up
        ("at", "?"),  # a point at the watermark's time
        ("met", "?"),  # and it was the watermark's own
        ("ties", "<i8"),  # how many points had the watermark's time
        ("new_ties", "<i8"),  # how many of those were new
        ("total", "<u8"),  # the sum of the old points' hashes after the watermark's `since`
        ("top", "<i8"),  # scratch: the chunk's last row at the series' latest time, or -1
    ]
)
Flags = NDArray[np.bool_]


def ends_of(history: ReadHistory) -> dict[str, float]:
    times = np.frombuffer(history.watermarks, WATERMARK)["time"].clip(0)
    return dict(zip(history.names, times.tolist(), strict=True))


class Watermarks:
    """Sorts one input's points into old and new. Unless it is `live`, they come in time order.

    With `restarts`, a series that opens on a restarted clock loses its watermark.
    """

    def __init__(self, history: ReadHistory, live: bool = False, restarts: bool = False) -> None:
        size, self._live, self._restarts = len(history.names), live, restarts
        self._index = SeriesNumbering()
        self._index.numbers = {name: number for number, name in enumerate(history.names)}
        self._saved = np.frombuffer(history.watermarks, WATERMARK, size).copy()
        self._saved_openings = grown(np.frombuffer(history.openings, _OPENING), size, 0)
        self._openings = np.zeros(size, _OPENING)
        self._reached = np.full(size, _NO_WATERMARK)
        self._seen = np.zeros(size, _SEEN)
        self._wild = WildPoints(history.wild_points, history.timings)
        self._aside: deque[tuple[str, float]] = deque(maxlen=WILD_REMEMBERED)

    def admit(self, chunk: Chunk, known: int = 0) -> Flags:
        """Flag the new points. The first `known` are already proven old."""
        assert chunk.times is not None
        codes, times = self._index.codes_of(chunk), chunk.times
        size = len(self._index)
        self._saved, self._reached = (
            grown(a, size, _NO_WATERMARK) for a in (self._saved, self._reached)
        )
        self._seen, self._openings, self._saved_openings = (
            grown(a, size, 0) for a in (self._seen, self._openings, self._saved_openings)
        )
        hashes = _hashes(times, chunk.values)
        self._open(codes, times, hashes)
        fresh = times > self._saved["time"][codes]
        confirmed, aside, repeated = self._wild.sift(codes, times, hashes, fresh)
        if self._live and not fresh.all():
            fresh |= self._stragglers(codes, times, ~aside)
        if len(rows := np.flatnonzero(~fresh & ~aside)):
            fresh[rows] = self._admit_early(codes[rows], times[rows], hashes[rows], rows < known)
        fresh[:known] = fresh[repeated] = False
        self._seen["fresh"][confirmed["code"]] = True
        self._advance(confirmed["code"], confirmed["time"], confirmed["hash"])
        usual = ~aside if aside.any() else slice(None)
        self._seen["fresh"][codes[fresh & ~aside]] = True
        self._advance(codes[usual], times[usual], hashes[usual])
        self._aside += ((chunk.names[chunk.codes[i]], times[i]) for i in np.flatnonzero(aside))
        if self._live:
            self._count_behind(codes, times)
        return fresh

    def keep(self, held: Container[str]) -> None:
        """Forget all other series."""
        kept = self._index.keep(held.__contains__)
        self._saved, self._reached, self._seen = (
            kept_rows(a, kept) for a in (self._saved, self._reached, self._seen)
        )
        self._openings = kept_rows(self._openings, kept)
        self._saved_openings = kept_rows(self._saved_openings, kept)
        self._wild.keep(kept)

    def conflict(self, ended: bool) -> str | None:
        """Name a series whose skipped points are not those read before, if there is one."""
        seen, saved, reached = (
            a[: len(self._index)] for a in (self._seen, self._saved, self._reached)
        )
        covered = reached["since"] <= saved["since"]
        agrees = seen["met"] & (~covered | seen["disordered"] | (seen["total"] == saved["total"]))
        if self._live:  # it may open with a retry or a few late points
            agrees |= seen["fresh"] & ~seen["at"] & (seen["old"] <= 2 * WAIT_POINTS)
        wrong = np.flatnonzero((seen["old"] > 0) & ~agrees & (seen["fresh"] | ended))
        return list(self._index.numbers)[wrong[0]] if len(wrong) else None

    def spans(self, name: str, time: float) -> bool:
        """Tell whether this input has points of a series on both sides of a time, or at it."""
        code = self._index.numbers.get(name)
        if code is None:
            return False
        reached = self._reached[code]
        return reached["since"] <= time <= reached["time"] or (name, time) in self._aside

    def export(self) -> ReadHistory:
        size = len(self._index)
        seen, saved = self._seen[:size], self._saved[:size]
        watermarks = np.where(seen["fresh"], self._reached[:size], saved)
        unmoved = watermarks["time"] == saved["time"]
        watermarks["first"][unmoved] = saved["first"][unmoved]
        watermarks["ties"][unmoved] = (saved["ties"] + seen["new_ties"])[unmoved]
        wild_points, timings = self._wild.export(watermarks["since"])
        openings = np.where(seen["fresh"], self._openings[:size], self._saved_openings[:size])
        return ReadHistory(
            names=list(self._index.numbers),
            watermarks=watermarks.tobytes(),
            wild_points=wild_points,
            timings=timings,
            openings=openings.tobytes(),
        )

    def _open(self, codes: Codes, times: NDArray[np.float64], hashes: NDArray[np.uint64]) -> None:
        """Note each series' first point, and whether it shows a restart.

        A counter since boot then reads under a tenth of what it did, and a date becomes no date.
        """
        rows = np.flatnonzero(self._openings["first"][codes] == 0)
        new, firsts = np.unique(codes[rows], return_index=True)
        time, first = times[rows[firsts]], hashes[rows[firsts]] | np.uint64(1)
        self._openings["first"][new] = first
        if self._restarts:
            before, watermark = self._saved_openings[new], self._saved["time"][new]
            low = np.where(watermark > EARLIEST_DATE, EARLIEST_DATE, watermark / 10)
            fell = time < np.minimum(low, watermark)
            is_replay = (before["first"] == first) | (before["first"] == 0)
            fell |= (time < watermark) & (before["behind"] >= FEWEST_TO_BELIEVE)
            self._saved[new[fell & ~is_replay]] = _NO_WATERMARK

    def _count_behind(self, codes: Codes, times: NDArray[np.float64]) -> None:
        top, behind = self._seen["top"], self._openings["behind"]
        rows = np.flatnonzero(times >= self._reached["time"][codes])
        top[codes] = -1
        top[codes[rows]], behind[codes[rows]] = rows, 0
        np.add.at(behind, codes[np.arange(len(codes)) > top[codes]], 1)

    def _stragglers(self, codes: Codes, times: NDArray[np.float64], usual: Flags) -> Flags:
        """Flag the points that are before one at or past the watermark, and yet come after it."""
        watermarks, rows = self._saved["time"][codes], np.arange(len(codes))
        caught_up = np.full((2, len(self._saved)), len(codes))  # the first row at, and past, it
        for first, passes in zip(caught_up, (np.greater_equal, np.greater), strict=True):
            there = passes(times, watermarks) & usual
            np.minimum.at(first, codes[there], rows[there])
            first[codes[passes(self._reached["time"][codes], watermarks)]] = -1
        late = (times < watermarks) & (rows > caught_up[0, codes])
        late |= (times == watermarks) & (rows > caught_up[1, codes])
        self._seen["disordered"][codes[late]] = True
        return np.asarray(late)

    def _admit_early(
        self, codes: Codes, times: NDArray[np.float64], hashes: NDArray[np.uint64], known: Flags
    ) -> Flags:
        """Take points at or before their watermark. Only some of those at it can be new."""
        saved, seen = self._saved, self._seen
        fresh = np.zeros(len(codes), bool)
        tied = times == saved["time"][codes]
        np.add.at(seen["old"], codes[~tied & ~known], 1)
        rows = np.flatnonzero(tied)
        order, starts = group_by(codes[rows])
        for group in np.split(rows[order], starts[1:]) if len(rows) else ():
            code = codes[group[0]]
            if not seen["at"][code]:
                seen["at"][code] = True
                seen["met"][code] = hashes[group[0]] == saved["first"][code]
            if seen["met"][code]:
                fresh[group[max(0, saved["ties"][code] - seen["ties"][code]) :]] = True
                seen["ties"][code] += len(group)
            else:  # the next file may start at the very time at which the last one ended
                fresh[group] = not seen["old"][code]
        fresh &= ~known
        np.add.at(seen["new_ties"], codes[fresh], 1)
        counted = ~fresh & (times > saved["since"][codes])
        np.add.at(seen["total"], codes[counted], hashes[counted])
        return fresh

    def _advance(
        self, codes: Codes, times: NDArray[np.float64], hashes: NDArray[np.uint64]
    ) -> None:
        reached = self._reached
        before = reached["time"][codes]
        np.maximum.at(reached["time"], codes, times)
        np.minimum.at(reached["since"], codes, times)
        np.add.at(reached["total"], codes, hashes * (times > reached["since"][codes]))
        latest = times == reached["time"][codes]
        moved = np.flatnonzero(latest & (times > before))
        owners, firsts = np.unique(codes[moved], return_index=True)
        reached["first"][owners], reached["ties"][owners] = hashes[moved[firsts]], 0
        np.add.at(reached["ties"], codes[latest], 1)


def _hashes(times: NDArray[np.float64], values: NDArray[np.float64]) -> NDArray[np.uint64]:
    """Hash each point. Sums of these are compared, so the mixing must not be linear."""
    hashes = np.zeros(len(times), np.uint64)
    for column in (times, *values.reshape(len(times), -1).T):
        hashes ^= column.view(np.uint64)
        for _ in range(2):
            hashes ^= hashes >> np.uint64(32)
            hashes *= np.uint64(0x9E3779B97F4A7C15)
    return hashes
