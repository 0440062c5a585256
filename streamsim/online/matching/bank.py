"""Templates of one method, matched against any number of series in one kernel call."""

from collections.abc import Container, Iterator, Sequence
from typing import Any

import numpy as np

from streamsim.kernels.core import occurrences
from streamsim.kernels.core.jit import Floats, Ints, Records
from streamsim.kernels.core.ring import BEGIN, STOP, move_rings
from streamsim.online.arrays import Rows
from streamsim.online.matching.method import Method
from streamsim.online.matching.template import Template

# Batches that could raise more reports than this are cut to fit.
_MOST_REPORTS = 1 << 18
_FEWEST_SAMPLES = 256

_NO_REPORTS = np.empty(0, occurrences.REPORT)


class Bank:
    """Holds the templates once, and a row of state for each series.

    Matches come back as `occurrences.REPORT` records, for the method to `describe`. The next call
    may write over them.
    """

    def __init__(self, templates: Sequence[Template]) -> None:
        self.templates = sorted(templates, key=lambda template: template.length)
        self.method: Method = self.templates[0].method(self.templates)
        self.rows = Rows(
            cursor=((), occurrences.CURSOR),
            holds=((len(templates),), occurrences.HOLD),
            ring=((self.method.channels, self.method.context), np.float64),
            **self.method.row_layouts(),
        )
        fields = occurrences.TERMS.names or ()
        terms = [tuple(getattr(template, field) for field in fields) for template in self.templates]
        self._terms = np.array(terms, occurrences.TERMS)
        # The most reports for each sample of a long run. Windows in order must settle in turn.
        waits = self._terms["settle"] * self.method.windowed
        self._report_rate = float((1 / (waits + 1)).sum())
        self._reports = np.empty(len(templates), occurrences.REPORT)
        self._reported = np.zeros(1, np.int64)
        self.grow(0)

    @property
    def lookback(self) -> int:
        """How many samples before the newest a reported match can start."""
        longest_wait: int = max(template.settle for template in self.templates)
        return self.method.longest_match + longest_wait

    def grow(self, count: int) -> None:
        self.rows.grow(count)
        self.method.bind(self.rows)
        cursors, holds, self._rings = self.rows["cursor"], self.rows["holds"], self.rows["ring"]
        self._ledger = occurrences.Ledger(
            self._terms, cursors, holds, self._reports, self._reported
        )

    def step(self, runs: Ints, samples: Floats) -> Records:
        """Advance by no more samples than there is room to report on: one always fits."""
        waiting = self.method.scan(runs, samples, self._rings, self._ledger)
        return self._collect() if waiting else _NO_REPORTS

    def advance(self, runs: Ints, samples: Floats) -> Records:
        """Advance one series or more. Runs lie in the order of their samples."""
        count, templates = runs.item(-1), len(self.templates)
        if count * templates <= len(self._reports):
            return self.step(runs, samples)
        at_ends = 2 * len(runs) * templates  # what runs can raise however short they are
        by_rate = int((_MOST_REPORTS - at_ends) / self._report_rate)
        size = min(count, max(_FEWEST_SAMPLES, _MOST_REPORTS // templates, by_rate))
        room = min(size * templates, int(size * self._report_rate) + at_ends)
        if room > len(self._reports):
            self._reports = np.empty(room, occurrences.REPORT)
            self.grow(0)
        if size == count:
            return self.step(runs, samples)
        parts = [self.step(part, samples).tobytes() for part in self._cut(runs, count, size)]
        return np.frombuffer(b"".join(parts), occurrences.REPORT)

    def _cut(self, runs: Ints, count: int, size: int) -> Iterator[Ints]:
        for begin in range(0, count, size):
            stop = begin + size
            first = np.searchsorted(runs[:, STOP], begin, side="right")
            part = runs[first : np.searchsorted(runs[:, BEGIN], stop)].copy()
            part[:, BEGIN:] = np.minimum(np.maximum(part[:, BEGIN:], begin), stop)
            yield part

    def load_kernels(self) -> None:
        self.method.load_kernels(self._rings, self._ledger)

    def flush(self, row: int) -> Records:
        occurrences.flush(self._ledger, row)
        return self._collect()

    def holding(self) -> Ints:
        """Return the rows that hold a match."""
        return np.flatnonzero(self.rows["holds"]["due"][: self.rows.count].any(axis=1))

    def _collect(self) -> Records:
        reports = self._reports[: self._reported.item()]
        self._reported[0] = 0
        return reports

    def inherit(self, old: "Bank", kept: Container[str]) -> None:
        """Take over from a windowed bank. Templates not named in `kept` see only later samples."""
        count = old.rows.count
        self.grow(count)
        seen = old.rows["cursor"]["seen"][:count]
        self.rows["cursor"]["seen"][:count] = seen
        self.rows["holds"]["next_start"][:count] = seen[:, None]
        places = {template.name: place for place, template in enumerate(old.templates)}
        for place, template in enumerate(self.templates):
            if template.name in kept:
                self.rows["holds"][:count, place] = old.rows["holds"][:count, places[template.name]]
        move_rings(old.rows["ring"][:count], self.rows["ring"][:count], seen)

    def load(self, stored: dict[str, Any]) -> None:
        self.rows.load(self.method.fitted(stored))
        self.grow(0)

    def __getstate__(self) -> tuple[Any, ...]:
        return self.templates, self.rows.dump()

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.__init__(state[0])  # type: ignore[misc]
        self.load(state[1])
