"""Runs a rule whose state is one object for each series."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol

from streamsim.kernels.core.jit import Floats, Ints
from streamsim.monitor.rules.runner import Finding, Runner
from streamsim.monitor.series_index import Directory

if TYPE_CHECKING:
    from streamsim.monitor.rules.base import Rule


class Detector(Protocol):
    """One rule's view of one series."""

    def scan(self, values: Floats, begin: int, stop: int) -> list[Finding]:
        """Take the samples `values[:, begin:stop]`."""

    def release(self) -> list[Finding]:
        """Give up the findings that are being held back."""

    def is_holding(self) -> bool: ...

    def dump(self) -> Any:
        """Return the state as arrays and plain values."""

    def load(self, stored: Any) -> None: ...


class DetectorRunner(Runner):
    def __init__(
        self,
        rule: "Rule",
        directory: Directory,
        lookback: int,
        make_detector: Callable[[], Detector],
    ) -> None:
        super().__init__([rule], directory, lookback)
        self._make_detector = make_detector
        self._detectors: list[Detector] = []

    def reset(self, row: int) -> None:
        self._detectors[row : row + 1] = [self._make_detector()]

    def scan(self, runs: Ints, values: Floats) -> list[tuple[int, "Rule", Finding]]:
        return [
            (row, self.rules[0], finding)
            for row, begin, stop in runs.tolist()
            for finding in self._detectors[row].scan(values, begin, stop)
        ]

    def release(self, row: int) -> list[tuple[int, "Rule", Finding]]:
        return [(row, self.rules[0], finding) for finding in self._detectors[row].release()]

    def holding_rows(self) -> list[int]:
        return [row for row, detector in enumerate(self._detectors) if detector.is_holding()]

    def dump_state(self) -> Any:
        return [detector.dump() for detector in self._detectors]

    def load_state(self, stored: Any) -> None:
        for row, state in enumerate(stored):
            self.reset(row)
            self._detectors[row].load(state)
