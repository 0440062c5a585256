"""The rule that looks for repeats of any shape."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from streamsim.errors import InputError
from streamsim.kernels.core import occurrences
from streamsim.kernels.core.jit import Floats, Pinned
from streamsim.kernels.core.windows import measure
from streamsim.kernels.euclidean.sliding import Query
from streamsim.kernels.profile import motif
from streamsim.kernels.profile.stampi import ROWS_AT_ONCE
from streamsim.limits import DEFAULT_HISTORY, MAX_CHANNELS, MAX_HISTORY
from streamsim.monitor.events import Event
from streamsim.monitor.migrations import profiles
from streamsim.monitor.rules.base import Strictness
from streamsim.monitor.rules.detector import Detector, DetectorRule
from streamsim.monitor.rules.runner import Finding
from streamsim.monitor.rules.thresholds import quiet_correlation, window_strictness
from streamsim.online.arrays import load_into
from streamsim.online.left_profile import LeftProfile, checked_sizes, dump_profile, load_profile
from streamsim.online.matching.template import Threshold, cooldown_for, correlation_of
from streamsim.validation import as_count, as_flag, as_template, by_point

_SCAN = Pinned(motif.scan)


class MotifRule(DetectorRule):
    """Fires when a shape first repeats, and then not until it has been absent for a whole history.

    Args:
        window: The shape's length. It defaults to the template's.
        template: If given, only shapes that resemble it count.
        every_repeat: Report later repeats as well.

    Example:
        >>> MotifRule("repeat", window=72, min_correlation=0.95).window
        72
    """

    kind = "motif"

    def __init__(
        self,
        name: str,
        window: int | None = None,
        *,
        history: int = DEFAULT_HISTORY,
        min_correlation: float | None = None,
        max_distance: float | None = None,
        normalize: bool = True,
        every_repeat: bool = False,
        template: ArrayLike | None = None,
        settle: int | None = None,
        cooldown: int | None = None,
        channels: int = 1,
        series: str | Sequence[str] | None = None,
        transform: str | None = None,
    ) -> None:
        self.values = np.zeros((as_count(channels, "channels", 1, MAX_CHANNELS), 0))
        if template is not None:
            self.values = as_template(template)
            if window not in (None, self.values.shape[1]):
                raise InputError(
                    f"window is {window}, but the template has {self.values.shape[1]} points"
                )
            if channels not in (1, len(self.values)):
                raise InputError(f"channels is {channels}, but the template has {len(self.values)}")
            channels, window = self.values.shape
        if window is None:
            raise InputError("a motif rule needs a window or a template")
        threshold = Threshold.checked(min_correlation, max_distance, normalize)
        self.normalize = threshold.normalize
        self.every_repeat = as_flag(every_repeat, "every_repeat")
        self.window, self.history, _ = checked_sizes(window, history, self.normalize)
        self.frames = np.zeros((channels, 4))
        if template is not None:
            measure(self.values, 0, self.window, self.frames)
        if threshold == Threshold(None, None, True):
            threshold = Threshold(
                quiet_correlation(self.window, channels, self.history), None, True
            )
        self.threshold, limit = threshold, threshold.squared_limit(self.window * channels)
        # A shape's edges repeat before and after the whole does, so both waits exceed a match's.
        self.settle = (
            self.window // 2 if settle is None else as_count(settle, "settle", 0, MAX_HISTORY)
        )
        self.cooldown = cooldown_for(self.window, cooldown)
        self.lookback = self.history + self.settle
        terms = limit, 0, math.inf, self.settle, self.cooldown, True
        self.terms = np.array([terms], occurrences.TERMS)
        settings = {
            "window": window,
            "history": history,
            "min_correlation": min_correlation,
            "max_distance": max_distance,
            "normalize": normalize,
            "every_repeat": every_repeat,
            "template": None if template is None else by_point(self.values),
            "settle": settle,
            "cooldown": cooldown,
        }
        super().__init__(name, settings, channels=channels, series=series, transform=transform)

    def resolved_defaults(self) -> dict[str, Any]:
        correlation = self.threshold.min_correlation
        return {"min_correlation": correlation, "settle": self.settle, "cooldown": self.cooldown}

    def strictness(self) -> Strictness:
        option = "min_correlation" if self.threshold.max_distance is None else "max_distance"
        return window_strictness(option, self.settings()[option], option in self.defaulted)

    @classmethod
    def describe(cls, event: Event) -> str:
        earlier = f" of {event.neighbor.start}:{event.neighbor.end}" if event.neighbor else ""
        what, comma, fit = super().describe(event).partition(",")
        return what + earlier + comma + fit

    def detector(self) -> Detector:
        return MotifDetector(self)


class MotifDetector(Detector):
    migrations = (profiles.motif_without_slack,)

    def __init__(self, rule: MotifRule) -> None:
        self._rule = rule
        self._profile = LeftProfile(
            rule.window, rule.history, rule.normalize, channels=rule.channels
        )
        self._known_since = np.zeros((2, rule.history), np.int64)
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
        self._template = Query(rule.values, rule.frames, np.zeros((1, 4)), rule.normalize)
        self._row = np.empty(ROWS_AT_ONCE), np.empty(ROWS_AT_ONCE, np.int64)

    def scan(self, values: Floats, times: Floats, seen: int) -> list[Finding]:
        found, samples, stop = [], np.ascontiguousarray(values.T), len(values)
        state = self._profile.state, self._ledger, self._known_since, self._template
        for first in range(0, stop, ROWS_AT_ONCE):
            run = first, min(first + ROWS_AT_ONCE, stop)
            if _SCAN.call(*state, self._rule.every_repeat, samples, *run, *self._row):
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
            "profile": dump_profile(self._profile.state),
            "cursor": self._cursor,
            "hold": self._hold,
            "known_since": self._known_since[:, : self._profile.count],
        }

    def load(self, stored: dict[str, Any]) -> None:
        load_profile(self._profile.state, stored["profile"])
        for name in ("cursor", "hold", "known_since"):
            load_into(self.dump()[name], stored[name])
