"""The rule that looks for repeats of any shape."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar, Self, cast

import numpy as np
from numpy.typing import ArrayLike

from streamsim.errors import InputError
from streamsim.kernels.core import occurrences
from streamsim.kernels.core.jit import Floats, Ints, Records
from streamsim.limits import DEFAULT_HISTORY, MAX_CHANNELS, MAX_HISTORY
from streamsim.monitor.events import Event
from streamsim.monitor.migrations import motif_1
from streamsim.monitor.rules.base import Rule, Strictness
from streamsim.monitor.rules.fitting import as_sampled
from streamsim.monitor.rules.runner import Finding, RowFinding, Runner
from streamsim.monitor.rules.thresholds import quiet_correlation, window_strictness
from streamsim.monitor.series_index import SeriesIndex
from streamsim.online.left_profile import checked_sizes
from streamsim.online.matching.template import Threshold, cooldown_for, correlation_of
from streamsim.online.motif_bank import MotifBank
from streamsim.times import Length
from streamsim.validation import as_count, as_flag, as_template, by_point


class MotifRule(Rule):
    """Fires when a shape first repeats, and then not until it has been absent for a whole history.

    Args:
        name: What its events call it.
        window: The shape's length. It defaults to the template's. For a monitor with a `step`,
            this and `history` may be durations, such as "2m".
        history: How many samples back a repeat is looked for.
        min_correlation: How alike the two must be. By default 0.9, or more for a short window.
        max_distance: The threshold as a distance instead. Raw matching needs it.
        normalize: Whether to compare shapes, whatever their offset and scale, or raw values.
        every_repeat: Report later repeats as well.
        template: If given, only shapes that resemble it count.
        settle: How many more windows must bring no closer repeat. By default `window // 2`.
        cooldown: How many samples must lie between two events' starts. By default `window`.
        channels: How many values each point has.
        series: A name, a pattern such as `"bed-*"`, a selector or a list. By default, all.
        transform: Watch the "diff", "rate" or "log" of the values in their place.

    Example:
        >>> from streamsim import Monitor
        >>> values = np.random.default_rng(0).normal(0, 1, 1000)
        >>> values[700:750] = values[200:250]
        >>> [event] = Monitor([MotifRule("repeat", window=50)]).extend("pump-1", values)
        >>> event.start, event.neighbor.start
        (700, 200)
    """

    kind: ClassVar[str] = "motif"

    def __init__(
        self,
        name: str,
        window: Length | None = None,
        *,
        history: Length = DEFAULT_HISTORY,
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
        if self._awaits_step(locals(), "window", "history"):
            return
        self.values = np.zeros((as_count(channels, "channels", 1, MAX_CHANNELS), 0))
        if template is not None:
            self.values = as_template(as_sampled(template, "the template").values)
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
        self.window, self.history, _ = checked_sizes(
            cast(int, window), cast(int, history), self.normalize
        )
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

    def runner(self, rules: Sequence[Self], index: SeriesIndex) -> Runner[Any]:
        return MotifRunner(self, index)


class MotifRunner(Runner[MotifRule]):
    """Its bank keeps no samples, and reads the runner's recent ones."""

    migrations = (motif_1.into_bank,)
    uses_threads = True

    def __init__(self, rule: MotifRule, index: SeriesIndex) -> None:
        super().__init__([rule], index, rule.history + rule.settle)
        self._bank = MotifBank(
            rule.window, rule.history, rule.normalize, rule.values, rule.terms, rule.every_repeat
        )

    def reset(self, row: int) -> None:
        self._bank.reset(row)

    def row_bytes(self) -> int:
        return self._bank.rows.row_bytes

    def keep_rows(self, rows: Sequence[int]) -> None:
        self._bank.keep(rows)

    def scan(self, runs: Ints, samples: Floats) -> list[RowFinding]:
        return self._findings(self._bank.advance(runs, samples, self.recent.rows["ring"]))

    @contextmanager
    def borrowing(self, owner: Self) -> Iterator[None]:
        with self._bank.borrowing(owner._bank), self.recent.rows.borrowing(owner.recent.rows):
            yield

    def release(self, row: int) -> list[RowFinding]:
        return self._findings(self._bank.flush(row, self.recent.rows["ring"]))

    def holding_rows(self) -> list[int]:
        return self._bank.holding(self.recent.rows["ring"])

    def _findings(self, reports: Records) -> list[RowFinding]:
        if not len(reports):
            return []
        rule, found = self.rules[0], []
        columns = ["row", "due", "start", "end", "offset", "detail"]
        for row, due, start, end, cost, neighbor in reports[columns].tolist():
            correlation = (
                correlation_of(cost, rule.window * rule.channels) if rule.normalize else None
            )
            fields = {"distance": math.sqrt(cost), "correlation": correlation}
            found.append(RowFinding(row, rule, Finding(due, start, end, fields, neighbor)))
        return found

    def dump_state(self) -> Any:
        return self._bank.dump(self.recent.rows["ring"])

    def load_state(self, stored: Any) -> None:
        self._bank.load(stored)
