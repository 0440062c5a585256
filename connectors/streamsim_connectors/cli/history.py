"""What the commands that search a whole file share."""

import math
from collections.abc import Callable
from pathlib import Path
from types import ModuleType

import numpy as np

from streamsim.errors import InputError
from streamsim.kernels.core.jit import Floats, Ints
from streamsim.kernels.core.ring import STOP
from streamsim.kernels.time.arrival import PAUSE_FACTOR
from streamsim.monitor.clock import Clock
from streamsim.monitor.events import Event, Span
from streamsim.online.matching.template import Threshold, correlation_of
from streamsim.validation import as_samples
from streamsim_connectors.cli.app import leave_closed_pipe
from streamsim_connectors.cli.output import EventTable, JsonLines
from streamsim_connectors.files import Series
from streamsim_connectors.runtime.text import counted


class History:
    """One series as `x[channel]`. A pause is one more, missing, sample, so no window spans it."""

    def __init__(self, name: str, series: Series, normalize: bool) -> None:
        self.name, self.normalize, self._times = name, normalize, series.times
        self.x, self.pauses = as_samples(series.values), _pauses(series.times)
        self.missing = int(np.count_nonzero(~np.isfinite(self.x).all(axis=0)))
        if len(self.pauses):
            self.x = np.insert(self.x, self.pauses - np.arange(len(self.pauses)), np.nan, axis=1)

    def span(self, index: int, length: int) -> Span:
        """Describe the window at `x[:, index]` by the series' own positions."""
        start = int(index - np.searchsorted(self.pauses, index))
        span = Span(start=start, end=start + length)
        if self._times is not None:
            span.start_time, span.end_time = self._times[[start, span.end - 1]].tolist()
        return span

    def event(
        self, kind: str, rule: str, rank: int, index: int, length: int, square: float
    ) -> Event:
        span, size = self.span(index, length), length * len(self.x)
        return Event(
            id=f"{rule}/{self.name}/{span.start}",
            kind=kind,
            rule=rule,
            series=self.name,
            start=span.start,
            end=span.end,
            start_time=span.start_time,
            end_time=span.end_time,
            distance=math.sqrt(square),
            correlation=correlation_of(float(square), size) if self.normalize else None,
            rank=rank,
        )


def _pauses(times: Floats | None) -> Ints:
    """Return where the monitor's clock would put breaks among the samples."""
    steps = np.diff(() if times is None else times)
    steps = steps[steps > 0]
    if times is None or not len(steps) or steps.max() <= PAUSE_FACTOR * steps.min():
        return np.empty(0, np.int64)
    clock = Clock()
    clock.admit(0, 1)
    points = np.zeros(len(times), np.int64), np.zeros((1, len(times))), times
    runs, samples = clock.arrange(points)
    return np.flatnonzero(np.isnan(samples[0, : runs[0, STOP]]))


def left_out(histories: list[History]) -> str:
    """Return the end of a summary, which says why some windows took no part."""
    counts = {
        "missing value": sum(history.missing for history in histories),
        "pause": sum(len(history.pauses) for history in histories),
    }
    causes = " and ".join(counted(count, noun) for noun, count in counts.items() if count)
    return causes and f", skipping the windows around {causes}"


def squared_limit(
    min_correlation: float | None, max_distance: float | None, raw: bool
) -> Callable[[int], float]:
    """Check the threshold options. The result gives the limit for windows of so many values."""
    if min_correlation is None and max_distance is None:
        return lambda size: math.inf
    if min_correlation is not None and (raw or max_distance is not None):
        raise InputError("--min-correlation goes with neither --raw nor --max-distance")
    return Threshold.checked(min_correlation, max_distance, not raw).squared_limit


def show(events: list[Event], write: Callable[[str], None], as_table: bool) -> None:
    names, rules = {event.series for event in events}, {event.rule for event in events}
    try:
        if events:
            (EventTable(write, names, rules) if as_table else JsonLines(write)).events(events)
    except BrokenPipeError:
        leave_closed_pipe()


def plotting(path: Path) -> ModuleType:
    """Return `streamsim.plot`, or say before any long work why a figure cannot go to `path`."""
    try:
        from streamsim import plot
    except ModuleNotFoundError as error:
        raise InputError(str(error)) from None
    import matplotlib

    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"--plot writes .png, .svg or .pdf, not {path}")
    if not path.parent.is_dir():
        raise InputError(f"--plot: there is no folder {path.parent}")
    matplotlib.use("agg")
    return plot
