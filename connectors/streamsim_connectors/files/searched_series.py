"""A file's series as the commands that search all of it need it."""

import math

import numpy as np
from msgspec.structs import asdict

from streamsim.kernels.core.jit import Floats, Ints
from streamsim.kernels.core.ring import STOP
from streamsim.kernels.time.arrival import SlottedPoints
from streamsim.kernels.time.jumps import is_jump
from streamsim.monitor.clock import Clock
from streamsim.monitor.events import Event, Span
from streamsim.online.matching.template import correlation_of
from streamsim.validation import as_samples
from streamsim_connectors.files.loading import Series
from streamsim_connectors.runtime.text import counted


class SearchedSeries:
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
            **asdict(span),
            distance=math.sqrt(square),
            correlation=correlation_of(float(square), size) if self.normalize else None,
            rank=rank,
        )


def _pauses(times: Floats | None) -> Ints:
    """Return where the monitor's clock would put breaks among the samples."""
    steps = np.diff(() if times is None else times)
    steps = steps[steps > 0]
    if times is None or not len(steps) or not is_jump(steps.max(), steps.min()):
        return np.empty(0, np.int64)
    clock = Clock()
    clock.admit(0, 1)
    points = SlottedPoints(np.zeros(len(times), np.int64), np.zeros((1, len(times))), times)
    runs, samples = clock.arrange(points)
    return np.flatnonzero(np.isnan(samples[0, : runs[0, STOP]]))


def left_out(histories: list[SearchedSeries]) -> str:
    """Return the end of a summary, which says why some windows took no part."""
    counts = {
        "missing value": sum(history.missing for history in histories),
        "pause": sum(len(history.pauses) for history in histories),
    }
    causes = " and ".join(counted(count, noun) for noun, count in counts.items() if count)
    return causes and f", skipping the windows around {causes}"
