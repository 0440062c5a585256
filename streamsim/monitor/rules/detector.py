"""Rules whose state is one object for each series: the simplest way to write a kind."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Self

import msgspec

from streamsim.kernels.core.jit import Floats, Ints
from streamsim.kernels.time.arrival import TIME
from streamsim.monitor.memory import bytes_beyond
from streamsim.monitor.migrations import Versioned, migrated, versioned
from streamsim.monitor.rules.base import Rule
from streamsim.monitor.rules.runner import Finding, RowFinding, Runner
from streamsim.monitor.series_index import SeriesIndex
from streamsim.online.arrays import round_up


class Detector(Versioned, ABC):
    """One rule's view of one series. It must find the same, however samples are cut into calls.

    Example:
        >>> class Negatives(Detector):
        ...     def scan(self, values, times, seen):
        ...         ends = (seen + 1 + (values[:, 0] < 0).nonzero()[0]).tolist()
        ...         return [Finding(end, end - 1, end, {}) for end in ends]
        ...     def dump(self):
        ...         return None
        ...     def load(self, stored):
        ...         pass
        >>> import numpy as np
        >>> Negatives().scan(np.array([[3.0], [-1.0]]), np.array([0.0, 10.0]), seen=0)
        [Finding(due=2, start=1, end=2, fields={}, neighbor=None)]
    """

    @abstractmethod
    def scan(self, values: Floats, times: Floats, seen: int) -> list[Finding]:
        """Take the next samples, as `(samples, channels)`, after `seen` earlier ones.

        NaN is a missing value, a break in time or, among `times`, no time. The arrays are valid
        only during the call, and must not be changed.
        """

    def advance_to(self, time: float) -> list[Finding]:
        """Hear that time has passed with no samples. Called only if the rule `uses_time`."""
        return []

    def release(self) -> list[Finding]:
        """Give up the findings that are being held back."""
        return []

    def is_holding(self) -> bool:
        """Say whether `release` has anything to give."""
        return False

    @abstractmethod
    def dump(self) -> Any:
        """Return the state as arrays and plain values."""

    @abstractmethod
    def load(self, stored: Any) -> None:
        """Take on what `dump` returned."""


class DetectorRule(Rule):
    """The base of a rule of your own, which keeps a `Detector` for each series.

    Args:
        name: What its events call it.
        settings: The subclass's own arguments, already checked, by their names.
        series: A name, a pattern such as `"bed-*"`, a selector or a list. By default, all.
        transform: Watch the "diff", "rate" or "log" of the values in their place.
        channels: How many values each point has.
        **unknown: Any other option, which is refused by name.

    Example:
        `examples/plugins/stuck.py` is a whole rule, with its detector.

        >>> from examples.plugins.stuck import StuckRule
        >>> from streamsim import Monitor
        >>> [event] = Monitor([StuckRule("frozen", repeats=3)]).extend("boiler", [1, 7, 7, 7])
        >>> event.kind, event.start
        ('stuck', 1)
    """

    lookback = 1  # how many samples before it falls due a finding, or its neighbour, can start

    @abstractmethod
    def detector(self) -> Detector:
        """Make the detector for a series that has seen nothing."""

    def detector_bytes(self) -> int:
        """Return the most memory that a detector takes. By default, a new one is measured."""
        return round_up(bytes_beyond(self.detector(), self.detector()), 1024)

    def runner(self, rules: Sequence[Self], index: SeriesIndex) -> Runner[Any]:
        return DetectorRunner(self, index)


class DetectorRunner(Runner[DetectorRule]):
    def __init__(self, rule: DetectorRule, index: SeriesIndex) -> None:
        super().__init__([rule], index, rule.lookback)
        self._rule = rule
        self._detectors: list[Detector] = []
        self._row_bytes = 0

    def row_bytes(self) -> int:
        self._row_bytes = self._row_bytes or self._rule.detector_bytes()
        return self._row_bytes

    def keep_rows(self, rows: Sequence[int]) -> None:
        self._detectors = [self._detectors[row] for row in rows]

    def reset(self, row: int) -> None:
        self._detectors[row : row + 1] = [self._rule.detector()]

    def scan(self, runs: Ints, samples: Floats) -> list[RowFinding]:
        values, times, seen = samples[: self.channels].T, samples[TIME], self.recent.seen
        return [
            self._checked(row, finding)
            for row, begin, stop in runs.tolist()
            for finding in self._detectors[row].scan(
                values[begin:stop], times[begin:stop], seen(row)
            )
        ]

    def pass_time(self, time: float) -> list[RowFinding]:
        return [
            self._checked(row, finding)
            for row, detector in enumerate(self._detectors)
            if self.slots[row] >= 0
            for finding in detector.advance_to(time)
        ]

    def release(self, row: int) -> list[RowFinding]:
        return [self._checked(row, finding) for finding in self._detectors[row].release()]

    def _checked(self, row: int, finding: Finding) -> RowFinding:
        """Make numpy's numbers plain, and refuse a window whose times are no longer known."""
        found = Finding(*msgspec.to_builtins(finding, enc_hook=lambda value: value.tolist()))
        if not max(found.due - self._rule.lookback - 1, 0) <= found.start < found.end <= found.due:
            raise RuntimeError(f"{self._rule!r} gave a window outside its lookback: {found}")
        return RowFinding(row, self._rule, found)

    def holding_rows(self) -> list[int]:
        return [row for row, detector in enumerate(self._detectors) if detector.is_holding()]

    def dump_state(self) -> Any:
        return [versioned(detector, detector.dump()) for detector in self._detectors]

    def load_state(self, stored: Any) -> None:
        for row, state in enumerate(stored):
            self.reset(row)
            self._detectors[row].load(migrated(self._detectors[row], state))
