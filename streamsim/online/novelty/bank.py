"""One novelty detector's state for any number of series, advanced in one kernel call."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamsim.kernels.core.jit import Floats, Ints, Pinned
from streamsim.kernels.core.ring import ROW
from streamsim.kernels.core.simd import SINGLE_WIDTH
from streamsim.kernels.novelty import counter, grain, incident, level, relation, shape, verdict
from streamsim.kernels.novelty.neighbor import closest_earlier
from streamsim.kernels.novelty.peaks import BLOCK
from streamsim.kernels.novelty.scan import CURSOR, scan
from streamsim.kernels.novelty.state import CHANNEL, HISTORY, SERIES, State
from streamsim.online.arrays import Rows
from streamsim.online.novelty.report import Change, Neighbor, Report, Stage
from streamsim.online.novelty.settings import Options, scales_for, settings_for

NO_STAMPS, NO_SCORES = np.empty((0, 0)), np.empty(0)

_SCAN = Pinned(scan)
_ZERO = 1e-140  # the kernels give a series of zeros a noise under this, to divide by

_STAGES: dict[int, Stage] = {
    incident.OPENED: "opened",
    incident.WORSE: "worse",
    incident.RETURNED: "returned",
    incident.RECOVERED: "recovered",
    incident.SETTLED: "settled",
}
_CHANGES: dict[int, Change] = {
    verdict.LEVEL: "level",
    verdict.DRIFT: "level",
    verdict.ROUTINE: "routine",
    verdict.SHAPE: "shape",
    verdict.STILLNESS: "shape",
    verdict.RELATION: "relation",
}


class NoveltyBank:
    """Holds the settings once, and a row of state for each series."""

    def __init__(self, options: Options) -> None:
        self.options = options
        self._settings, self._scales = settings_for(options), scales_for(options)
        channels, scales = options.channels, len(self._scales)
        self.retained = int(self._settings["ring_size"][0]) if scales else 0
        rings = int(self._scales["ring"].max(initial=-1)) + 1
        points = self.retained + int(self._scales["length"].max(initial=0)) + SINGLE_WIDTH
        has_relation = 1 < channels <= relation.MOST_CHANNELS and options.window is None
        views = relation.VIEWS if has_relation else 0
        blocks = self.retained // BLOCK + 2 if scales else 0
        self.rows = Rows(
            series=((), SERIES),
            channels=((channels,), CHANNEL),
            histories=((channels,), HISTORY),
            scale_states=((channels, scales), shape.SCALE_STATE),
            shape_peaks=((channels, scales, *shape.CODES_SHAPE), np.uint16),
            rings=((channels, rings, points), np.float32),
            block_times=((blocks,), np.float64),
            time_offsets=((self.retained,), np.float32),
            block_positions=((blocks,), np.int64),
            position_offsets=((self.retained,), np.uint8),
            relations=((views,), relation.RELATION_STATE),
            matrices=((views, 2, channels, channels), np.float64),
        )
        self._cursor = np.zeros(1, CURSOR)
        self._bind()

    def _bind(self) -> None:
        self._state = State(self._settings, self._scales, **self.rows.arrays)

    def reset(self, row: int) -> None:
        """Make a row, which may be one past the last, hold a series that has seen nothing."""
        if row < self.rows.count:
            self.rows.clear(row)
        else:
            self.rows.grow(row + 1)
            self._bind()

    def declare(self, row: int, is_counter: bool, *, is_certain: bool) -> None:
        """Say whether a new row is a counter. Its values may overrule what is not certain."""
        state = self._state.channels["counter"][row]
        state["is_counter"], state["is_declared"] = is_counter, is_certain
        state["evidence"] = counter.RISES_TO_ACCEPT * is_counter

    def keep(self, rows: Sequence[int]) -> None:
        self.rows.keep(rows)
        self._bind()

    def borrowing(self, owner: "NoveltyBank") -> AbstractContextManager[None]:
        return self.rows.borrowing(owner.rows, self._bind)

    def copy(self, source: int, target: int) -> None:
        """Copy one row over another, which may be one past the last."""
        if target == self.rows.count:
            self.reset(target)
        # As bytes, since numpy copies records one field at a time.
        for array in self.rows.arrays.values():
            if array.size:
                rows = array.reshape(len(array), -1).view(np.uint8)
                rows[target] = rows[source]

    def load(self, stored: Mapping[str, NDArray[Any]]) -> None:
        """Take on what `rows.dump` gave."""
        # A stored type lacks numpy's mark of alignment, and numba would compile again for it.
        types = {name: array.dtype for name, array in self.rows.arrays.items()}
        self.rows.load(stored)
        self.rows.arrays = {name: self.rows[name].view(dtype) for name, dtype in types.items()}
        self._bind()

    def seen(self, row: int) -> int:
        return int(self._state.series["seen"][row])

    def advance(
        self, runs: Ints, samples: Floats, stamps: Floats = NO_STAMPS, scores: Floats = NO_SCORES
    ) -> Iterator[Report]:
        """Advance each run's row. The work is done on the way, and stops where the caller does.

        While a report is being handled, its row stands just after the sample that caused it, so
        its neighbour can be found. The arrays are those of `scan`, and must be in C order.
        """
        self._cursor[0] = 0, 0, 0
        while _SCAN.call(self._state, runs, samples, stamps, scores, self._cursor):
            run, _, news = self._cursor.item(0)
            yield self._report(int(runs[run, ROW]), _STAGES[news])

    def is_open(self, row: int) -> bool:
        """Say whether a row has an incident that has been reported and has not ended."""
        return bool(self._state.series["incident"]["phase"][row] == incident.OPEN)

    def is_closed(self, row: int) -> bool:
        """Say whether a row has no incident, not even one that waits for `sustain`."""
        return bool(self._state.series["incident"]["phase"][row] == incident.CLOSED)

    def is_stuck(self, row: int, channel: int, count: int = level.RECENT) -> bool:
        """Say whether a channel that usually moves has repeated one value so many times."""
        return not (
            np.ptp(self.recent(row, channel)[-count:])
            or grain.is_mostly_still(self._state.channels["grain"][row].view(np.recarray)[channel])
        )

    def paged_stillness(self, row: int) -> bool:
        """Say whether a row's latest page is about steps that have become too small."""
        return bool(self._state.series["incident"]["cause"][row] == verdict.STILLNESS)

    def recent(self, row: int, channel: int) -> Floats:
        """Return a channel's last `level.RECENT` values that were not missing, oldest first."""
        local = self._state.channels[row, channel]["level"]
        return np.asarray(local["values"].take(local["age"] + np.arange(level.RECENT), mode="wrap"))

    def is_alerting(self, row: int, within: float = np.inf) -> bool:
        """Say whether the score is an alert that rests on the last so many samples alone."""
        verdicts = self._state.channels[row]["verdict"]
        # A shape's evidence comes from all windows, and from averages that reach further still.
        longest = 2 * self.options.longest_window
        reach = np.where(verdicts["cause"] == verdict.SHAPE, longest, verdicts["window"])
        return bool(((verdicts["score"] >= 1) & (reach <= within)).any())

    def is_away(self, row: int, fresh: int, window: int, low: float, high: float) -> bool:
        """Say whether the mean of a window within the last `fresh` samples is out of a range."""
        current, count = self._state.series["incident"][row], min(window, level.RECENT)
        mean = self.recent(row, current["channel"])[::-1][:count].mean()
        return bool(fresh >= count and not low <= mean <= high)

    def drop_incident(self, row: int) -> None:
        """Close a row's incident without a report."""
        self._state.series["incident"]["phase"][row] = incident.CLOSED

    def open_incident(self, page: Report) -> None:
        """Open an incident with a page about a level, which no alert has raised."""
        own, before = self._state.series["incident"][page.row], (page.low + page.high) / 2
        own["phase"], own["cause"], own["before"] = incident.OPEN, verdict.LEVEL, before
        own["channel"] = own["speaker"] = page.channels[0]
        own["paged_change"] = own["worst_change"] = abs(page.value - before)
        own["calm"] = own["since_page"] = 0
        own["score"], own["low"], own["high"] = page.score, page.low, page.high

    def neighbor(self, report: Report) -> Neighbor | None:
        """Find the neighbour of the page that is being handled, if a whole window is retained."""
        oldest, start = max(report.end - self.retained, 0), report.end - report.window
        before = min(start, report.onset) - oldest
        if before < report.window:
            return None
        samples = self.samples(report.row, oldest, report.end)[report.channels[0]]
        searched = np.concatenate([samples[:before], samples[start - oldest :]])
        first, distance = closest_window(searched, report.window, report.normalized)
        return Neighbor(oldest + first, distance) if first >= 0 else None

    def samples(self, row: int, start: int, end: int) -> Floats:
        """Return `[channel, sample]` of what was watched, among the last `retained` samples."""
        places = np.arange(start, end) % self.retained
        origins = self._state.channels["origin"][row]
        return np.asarray(self._state.rings[row, :, 0][:, places] + origins[:, None])

    def stamps(self, row: int, index: int) -> tuple[float, int]:
        """Return the time and the position of one of the last `retained` samples."""
        state, place = self._state, (row, index % self.retained)
        block = row, index // BLOCK % state.block_times.shape[1]
        return (
            state.block_times.item(block) + state.time_offsets.item(place),
            state.block_positions.item(block) + state.position_offsets.item(place),
        )

    def has_rates(self, row: int) -> bool:
        """Say whether any of a row's `samples` are a counter's rates."""
        return bool(self._state.channels["counter"]["is_counter"][row].any())

    def _report(self, row: int, stage: Stage) -> Report:
        series, channels = self._state.series[row], self._state.channels[row]
        page = series["incident"]
        speaker, cause = int(page["speaker"]), int(page["cause"])
        others = [one for one in np.flatnonzero(channels["fired"]).tolist() if one != speaker]
        if cause == verdict.RELATION and not others:  # its partner scored just under 1
            shares = channels["shares"].max(axis=1)
            shares[speaker] = -np.inf
            others = [int(shares.argmax())]
        # A fixed window fires on shape alone, also where the cause is a change of level.
        has_moved = self.options.window and not page["low"] <= page["value"] <= page["high"]
        report = Report(
            row=row,
            end=int(series["seen"]),
            stage=stage,
            onset=int(page["onset"]),
            onset_time=float(page["onset_time"]),
            onset_position=int(page["onset_position"]),
            score=float(page["score"]),
            change="level" if has_moved else _CHANGES[cause],
            window=self.options.window or int(page["window"]),
            channels=(speaker, *others),
            value=float(page["value"]),
            low=_bound(page["low"]),
            high=_bound(page["high"]),
            is_rate=bool(channels[speaker]["counter"]["is_counter"]),
            normalized=bool(cause == verdict.SHAPE and page["is_normalized"] and not has_moved),
        )
        if report.is_page:
            return report
        first = channels[page["channel"]]
        # A sensor that is still stuck is at its old level, but has not recovered.
        is_stuck = report.change == "shape" and self.is_stuck(row, page["channel"])
        # The level only ever nears a constant, and would read 1e-156 for a series of zeros.
        recent = first["level"]["values"]
        return report._replace(
            stage="settled" if is_stuck else stage,
            value=float(min(max(first["level"]["level"], recent.min()), recent.max())),
            is_rate=bool(first["counter"]["is_counter"]),
        )


def _bound(edge: float) -> float:
    return 0.0 if abs(edge) < _ZERO else float(edge)


def closest_window(samples: Floats, window: int, normalized: bool) -> tuple[int, float]:
    """Return the start and distance of the earlier window that is nearest the last one."""
    return closest_earlier(samples[None], window, normalized, np.empty((2, 1, 4)))


def load_search() -> None:
    """Compile or load the search for neighbours, so that the first incident need not wait."""
    closest_window(np.zeros(2), 1, False)
