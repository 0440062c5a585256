"""One motif rule's state for any number of series, advanced in one kernel call."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamsim.kernels.core import occurrences
from streamsim.kernels.core.jit import Floats, Ints, Pinned, Records
from streamsim.kernels.core.windows import measure
from streamsim.kernels.profile import motif_bank
from streamsim.kernels.profile.groups import pays
from streamsim.kernels.profile.motif import TEMPLATE, Wanted
from streamsim.kernels.profile.motif_bank import Packed, Unpacked
from streamsim.kernels.profile.screen import GROUP
from streamsim.kernels.profile.stampi import ROWS_AT_ONCE
from streamsim.online.arrays import Rows
from streamsim.online.left_profile import LeftProfile, checked_sizes

_ADVANCE, _ADVANCE_IN_GROUPS = Pinned(motif_bank.advance), Pinned(motif_bank.advance_in_groups)
_NO_SAMPLES = np.empty((0, 0))


class MotifBank:
    """Holds the settings once, and a row of state for each series, but not its samples.

    Methods that take `rings` read those there: `[row, sample, channel]`, with sample n at n modulo
    a size of at least `history + settle + 1`. The template is by channel, and may have no points.
    """

    def __init__(
        self,
        window: int,
        history: int,
        normalize: bool,
        template: Floats,
        terms: Records,
        every_repeat: bool,
    ) -> None:
        channels, (_, _, exclusion) = len(template), checked_sizes(window, history, normalize)
        self._sizes, self._terms = (window, history, normalize), terms
        self._wanted = Wanted(template, np.zeros((3, channels, 4)), every_repeat)
        if template.size:
            measure(template, 0, window, self._wanted.frames[TEMPLATE])
        period = min(int(terms["settle"][0]) + 1, ROWS_AT_ONCE)
        self._period = period // GROUP * GROUP or period
        self._spacing = int(terms["cooldown"][0]) + 1  # the least between two reports
        self._kernel = _ADVANCE_IN_GROUPS if pays(channels, history) else _ADVANCE
        self.rows = Rows(
            cursors=((), occurrences.CURSOR),
            holds=((1,), occurrences.HOLD),
            pending=((), np.int64),
            covariances=((channels, history - window - exclusion), np.float64),
            peaks=((channels,), np.float64),
            anchors=((history // 8 + 1,), np.uint8),
            waits=(((window.bit_length() + 7) // 8, 2, history), np.uint8),
        )
        self._unpacked_row, self._reports = np.full(1, -1), np.empty(1, occurrences.REPORT)
        self._bind()

    def _bind(self) -> None:
        rows, reported = self.rows, np.zeros(1, np.int64)
        self._packed = Packed(*(rows[name] for name in Packed._fields))
        self._ledger = occurrences.Ledger(
            self._terms, rows["cursors"], rows["holds"], self._reports, reported
        )

    @cached_property
    def _unpacked(self) -> Unpacked:
        """Made at the first sample, since a bank may be made just to learn what a row costs."""
        profile = LeftProfile(*self._sizes, channels=len(self._wanted.template))
        known_since = np.zeros((2, profile.history), np.int64)
        return Unpacked(self._unpacked_row, profile.state, known_since, np.empty(ROWS_AT_ONCE))

    def _pack(self) -> None:
        if self._unpacked_row[0] >= 0:
            motif_bank.pack(self._unpacked, self._packed)

    def reset(self, row: int) -> None:
        """Make a row, which may be one past the last, hold a series that has seen nothing."""
        if row == self._unpacked_row[0]:
            self._unpacked_row[0] = -1
        if row < self.rows.count:
            self.rows.clear(row)
        else:
            self.rows.grow(row + 1)
            self._bind()

    def keep(self, rows: Sequence[int]) -> None:
        self._put_back()
        self.rows.keep(rows)
        self._bind()

    def _put_back(self) -> None:
        self._pack()
        self._unpacked_row[0] = -1

    @contextmanager
    def borrowing(self, owner: "MotifBank") -> Iterator[None]:
        owner._put_back()
        with self.rows.borrowing(owner.rows, self._bind):
            try:
                yield
            finally:
                self._put_back()

    def advance(self, runs: Ints, samples: Floats, rings: Floats) -> Records:
        """Advance each run's row, before the rings are. The reports last until the next call."""
        if (most := len(runs) + samples.shape[1] // self._spacing) > len(self._reports):
            self._reports = np.empty(most, occurrences.REPORT)
            self._bind()
        return self._reports[: self._run(self._period, runs, samples, rings)]

    def _run(self, period: int, runs: Ints, samples: Floats, rings: Floats) -> int:
        state = self._unpacked, self._packed, self._wanted, self._ledger
        reported: int = self._kernel.call(*state, period, runs, samples, rings)
        return reported

    def _catch_up(self, rings: Floats, rows: slice = slice(None)) -> None:
        """Leave no sample of some rows pending. None of those can make a report due."""
        behind = np.flatnonzero(self.rows["pending"][rows]) + (rows.start or 0)
        if len(behind):
            self._run(1, behind[:, None] * np.array([1, 0, 0]), _NO_SAMPLES, rings)

    def flush(self, row: int, rings: Floats) -> Records:
        """Report what a row holds."""
        self._catch_up(rings, slice(row, row + 1))
        self._ledger.reported[0] = 0
        occurrences.flush(self._ledger, row)
        return self._reports[: self._ledger.reported[0]]

    def holding(self, rings: Floats) -> list[int]:
        """Return the rows for which `flush` has something."""
        self._catch_up(rings)
        rows: list[int] = np.flatnonzero(self.rows["holds"]["due"]).tolist()
        return rows

    def dump(self, rings: Floats) -> dict[str, NDArray[Any]]:
        """Return views of the state, which is the same however the samples came."""
        self._catch_up(rings)
        self._pack()
        return self.rows.dump()

    def load(self, stored: Mapping[str, NDArray[Any]]) -> None:
        self._unpacked_row[0] = -1
        self.rows.load(stored)
        self._bind()
