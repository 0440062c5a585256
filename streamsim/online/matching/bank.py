"""Templates of one method, matched against any number of series in one kernel call."""

from collections.abc import Iterator, Sequence
from itertools import starmap
from typing import Any

import numpy as np

from streamsim.kernels.core import occurrences
from streamsim.kernels.core.jit import Floats, Ints
from streamsim.kernels.core.ring import BEGIN, STOP, move_rings
from streamsim.online.arrays import Rows
from streamsim.online.matching.method import Match, Method, Occurrence
from streamsim.online.matching.template import Template

# The series' row, its sample count when the match fell due, and the match.
Found = tuple[int, int, Match]

# Each pair of a sample and a template can raise a report. Longer batches are cut to fit.
_MOST_REPORTS = 1 << 18
_FEWEST_SAMPLES = 256


class Bank:
    """Holds the templates once, and a row of state for each series."""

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
        self._samples_at_once = max(_FEWEST_SAMPLES, _MOST_REPORTS // len(templates))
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

    def step(self, runs: Ints, samples: Floats) -> list[Found]:
        """Advance by no more samples than there is room to report on: one always fits."""
        return self._collect() if self.method.scan(runs, samples, self._rings, self._ledger) else []

    def advance(self, runs: Ints, samples: Floats) -> list[Found]:
        """Advance one series or more. Runs lie in the order of their samples."""
        count = runs.item(-1)
        room = min(count, self._samples_at_once) * len(self.templates)
        if room > len(self._reports):
            self._reports = np.empty(room, occurrences.REPORT)
            self.grow(0)
        if count <= self._samples_at_once:
            return self.step(runs, samples)
        return [found for part in self._cut(runs, count) for found in self.step(part, samples)]

    def _cut(self, runs: Ints, count: int) -> Iterator[Ints]:
        for begin in range(0, count, self._samples_at_once):
            stop = begin + self._samples_at_once
            first = np.searchsorted(runs[:, STOP], begin, side="right")
            part = runs[first : np.searchsorted(runs[:, BEGIN], stop)].copy()
            part[:, BEGIN:] = np.minimum(np.maximum(part[:, BEGIN:], begin), stop)
            yield part

    def flush(self, row: int) -> list[Found]:
        occurrences.flush(self._ledger, row)
        return self._collect()

    def holding(self) -> Ints:
        """Return the rows that hold a match."""
        return np.flatnonzero(self.rows["holds"]["due"][: self.rows.count].any(axis=1))

    def _collect(self) -> list[Found]:
        reports = starmap(Occurrence, self._reports[: self._reported[0]].tolist())
        self._reported[0] = 0
        describe, templates = self.method.describe, self.templates
        return [(each.row, each.due, describe(templates[each.template], each)) for each in reports]

    def inherit(self, old: "Bank") -> None:
        """Take over from a bank of a windowed method. New templates see only later samples."""
        count = old.rows.count
        self.grow(count)
        seen = old.rows["cursor"]["seen"][:count]
        self.rows["cursor"]["seen"][:count] = seen
        self.rows["holds"]["next_start"][:count] = seen[:, None]
        places = {id(template): place for place, template in enumerate(old.templates)}
        for place, template in enumerate(self.templates):
            if id(template) in places:
                self.rows["holds"][:count, place] = old.rows["holds"][:count, places[id(template)]]
        move_rings(old.rows["ring"][:count], self.rows["ring"][:count], seen)

    def load(self, stored: dict[str, Any]) -> None:
        self.rows.load(self.method.fitted(stored))
        self.grow(0)

    def __getstate__(self) -> tuple[Any, ...]:
        return self.templates, self.rows.dump()

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.__init__(state[0])  # type: ignore[misc]
        self.load(state[1])
