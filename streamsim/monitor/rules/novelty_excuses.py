"""Runs a series that has marked behaviour, and keeps quiet about just that.

An excused alert opens no incident, so each alert after it is judged too. Scores fade as a level is
followed, so a series that has moved on an excuse is also looked at every `RECENT` samples.
"""

from collections.abc import Iterator, Sequence

import msgspec
import numpy as np

from streamsim.kernels.core.jit import Floats
from streamsim.kernels.novelty.level import RECENT
from streamsim.monitor.rules.novelty_marks import Mark, side_of
from streamsim.online.novelty.bank import NoveltyBank, closest_window
from streamsim.online.novelty.report import Report

_OF_NEIGHBOR = 0.8  # a shape is the marked one if it is this much closer to it than to its past
_LONGEST_LOOK = 2048  # samples for which a change that may last is looked at
_AFTERMATH = 256  # samples for which windows may still hold what was excused
_FEW_SAMPLES = 4


class Excuse(msgspec.Struct):
    """What a series is doing under a mark."""

    mark: str  # its event
    first: Report  # the alert that began it
    latest: int  # how many samples had arrived at the last alert that was like the mark
    since: int  # and when the series was last seen at its old level
    is_away: bool = True


class MarkedSeries:
    def __init__(self, marks: Sequence[Mark], excuse: Excuse | None = None) -> None:
        self.marks = {mark.event: mark for mark in marks}
        self.excuse = excuse if excuse and excuse.mark in self.marks else None

    def advance(
        self, bank: NoveltyBank, run: Sequence[int], samples: Floats, stamps: Floats
    ) -> Iterator[Report]:
        """Do what `bank.advance` does for one run, less the pages that are excused."""
        row, at, stop = run
        while at < stop:
            seen = bank.seen(row)
            until = min(stop, at + RECENT - seen % RECENT) if self.excuse else stop
            report = next(bank.advance(np.array([[row, at, until]]), samples, stamps), None)
            now = bank.seen(row)
            at += now - seen
            if report and report.is_page:
                report = self._judge(bank, report)
            elif not report and now % RECENT == 0 and bank.is_closed(row):
                report = self._escalation(bank, row)
            if report:
                yield report

    def _judge(self, bank: NoveltyBank, page: Report) -> Report | None:
        is_new = page.stage == "opened"
        if is_new and (escalation := self._escalation(bank, page.row)):
            return escalation
        channel, excuse = page.channels[0], self.excuse
        values = page.value, bank.recent(page.row, channel).item(-1)
        marks = [mark for mark in self.marks.values() if mark.covers(channel, *values)]
        like = [mark for mark in marks if _is_like(bank, page, mark)]
        if like and is_new:
            lasting = max(like, key=lambda mark: mark.samples or np.inf).event
            if excuse and (excuse.is_away or page.end - excuse.latest <= 2 * RECENT):
                excuse.latest = page.end
            else:
                self.excuse = Excuse(lasting, page, page.end, page.onset)
        elif not (like or any(self._is_part(bank, page, mark) for mark in marks)):
            self.excuse = None
            return page
        if is_new:
            bank.drop_incident(page.row)
        return None

    def _is_part(self, bank: NoveltyBank, page: Report, mark: Mark) -> bool:
        """Say whether an alert may be the first sign of marked behaviour, or its aftermath."""
        if (
            page.change == "shape"
            and page.window <= _FEW_SAMPLES
            and {"up", "down"} & {*mark.kinds}
        ):
            return True  # if it is something else, longer windows will say so
        if not (excuse := self.excuse) or (_is_stuck(bank, page) and not excuse.is_away):
            return False
        return page.end - excuse.latest <= _AFTERMATH

    def _escalation(self, bank: NoveltyBank, row: int) -> Report | None:
        """Open an incident if an excused change has gone too far or lasted too long."""
        if not (excuse := self.excuse):
            return None
        first, mark, now = excuse.first, self.marks[excuse.mark], bank.seen(row)
        channel, lasted = first.channels[0], now - excuse.since
        values = bank.recent(row, channel)[-lasted:]
        deviations = np.abs(values - _usual(first))
        excuse.is_away = bool(deviations.mean() > mark.margin)
        if not excuse.is_away or (mark.samples is None and lasted > _LONGEST_LOOK):
            excuse.since, excuse.is_away = now, False
            self.excuse = excuse if now - excuse.latest <= _AFTERMATH else None
            return None
        lasted -= int((deviations[::-1] > mark.margin).argmax())  # it may be back already
        level = float(values.mean())
        is_covered = any(each.covers(channel, level) for each in self.marks.values())
        is_too_far = not is_covered and side_of(level, _usual(first)) in mark.kinds
        if not (is_too_far or lasted > (mark.samples or lasted)):
            return None
        self.excuse = None
        page = first._replace(
            row=row, end=now, value=level, window=bank.options.window or len(values)
        )
        page = page._replace(change="level", normalized=False)
        bank.open_incident(page)
        return page


def _usual(page: Report) -> float:
    return (page.low + page.high) / 2


def _is_like(bank: NoveltyBank, page: Report, mark: Mark) -> bool:
    channel = page.channels[0]
    if page.change == "relation":
        return "relation" in mark.kinds and {*page.channels} <= {*mark.channels}
    if channel != mark.channels[0]:
        return channel in mark.channels and page.change != "shape"
    if page.change == "shape":
        return "stuck" in mark.kinds if _is_stuck(bank, page) else _has_shape(bank, page, mark)
    return mark.allows_move(page.value, _usual(page))


def _is_stuck(bank: NoveltyBank, page: Report) -> bool:
    return bank.paged_stillness(page.row) or bank.is_stuck(page.row, page.channels[0], _FEW_SAMPLES)


def _has_shape(bank: NoveltyBank, page: Report, mark: Mark) -> bool:
    if len(mark.shape) < page.window or not (neighbor := bank.neighbor(page)):
        return False
    window = bank.samples(page.row, page.end - page.window, page.end)[page.channels[0]]
    searched = np.concatenate([mark.shape, window])
    return (
        closest_window(searched, page.window, page.normalized)[1] < _OF_NEIGHBOR * neighbor.distance
    )
