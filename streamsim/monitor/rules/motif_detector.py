"""A motif rule's view of one series."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from streamsim.kernels.core import occurrences
from streamsim.kernels.core.jit import Floats
from streamsim.kernels.profile import motif
from streamsim.kernels.profile.stampi import ROWS_AT_ONCE
from streamsim.monitor.rules.runner import Finding
from streamsim.online.arrays import load_into
from streamsim.online.left_profile import LeftProfile
from streamsim.online.matching.template import correlation_of

if TYPE_CHECKING:
    from streamsim.monitor.rules.motif import MotifRule


class MotifDetector:
    def __init__(self, rule: "MotifRule") -> None:
        self._rule = rule
        self._profile = LeftProfile(
            rule.window, rule.history, rule.normalize, channels=rule.channels
        )
        self._marks = np.zeros((2, rule.history), np.int64)
        self._cursor = np.zeros(1, occurrences.CURSOR)
        self._hold = np.zeros((1, 1), occurrences.HOLD)
        # A report can fall due at most once in each cooldown, plus one that was held.
        self._reports = np.empty(
            ROWS_AT_ONCE // (rule.terms["cooldown"][0] + 1) + 2, occurrences.REPORT
        )
        self._reported = np.zeros(1, np.int64)
        self._ledger = occurrences.Ledger(
            rule.terms, self._cursor, self._hold, self._reports, self._reported
        )
        self._likeness = (rule.values, rule.frames, np.zeros((1, 4)))
        self._row = np.empty(ROWS_AT_ONCE), np.empty(ROWS_AT_ONCE, np.int64)

    def scan(self, values: Floats, begin: int, stop: int) -> list[Finding]:
        found = []
        state = self._profile.arrays, self._ledger, self._marks, self._likeness
        for first in range(begin, stop, ROWS_AT_ONCE):
            run = first, min(first + ROWS_AT_ONCE, stop)
            if motif.scan(*state, self._rule.every_repeat, values, run, *self._row):
                found += self._collect()
        return found

    def release(self) -> list[Finding]:
        occurrences.flush(self._ledger, 0)
        return self._collect()

    def is_holding(self) -> bool:
        return bool(self._hold["due"].any())

    def _collect(self) -> list[Finding]:
        reports = self._reports[: self._reported[0]][["due", "start", "end", "offset", "detail"]]
        self._reported[0] = 0
        rule, found = self._rule, []
        for due, start, end, cost, neighbor in reports.tolist():
            correlation = (
                correlation_of(cost, rule.window * rule.channels) if rule.normalize else None
            )
            fields = {"distance": math.sqrt(cost), "correlation": correlation}
            found.append(Finding(due, start, end, fields, neighbor))
        return found

    def dump(self) -> dict[str, Any]:
        return {
            "profile": self._profile.dump(),
            "cursor": self._cursor,
            "hold": self._hold,
            "marks": self._marks[:, : self._profile.count],
        }

    def load(self, stored: dict[str, Any]) -> None:
        self._profile.load(stored["profile"])
        for name in ("cursor", "hold", "marks"):
            load_into(self.dump()[name], stored[name])
