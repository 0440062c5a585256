"""A file's series as the commands that search all of it need it."""

import math

import numpy as np
from msgspec.structs import asdict

from streamsim.kernels.core.jit import Floats
from streamsim.kernels.core.ring import STOP
from streamsim.kernels.time.arrival import POSITION, TIME, SlottedPoints
from streamsim.kernels.time.spacing import LONG
from streamsim.monitor.clock import Clock
from streamsim.monitor.events import Event, Span
from streamsim.online.matching.template import correlation_of
from streamsim.validation import as_samples
from streamsim_connectors.files.loading import Series
from streamsim_connectors.runtime.text import counted


class SearchedSeries:
    """One series as `x[channel]`, in the samples that the monitor's clock would make of it."""

    def __init__(self, name: str, series: Series, normalize: bool) -> None:
        self.name, self.normalize, self._times = name, normalize, series.times
        self.x, self._positions, self.pauses = as_samples(series.values), None, 0
        self.missing = int(np.count_nonzero(~np.isfinite(self.x).all(axis=0)))
        steps = np.diff(() if series.times is None else series.times)
        if series.times is not None and len(steps) and steps.max() >= LONG * steps.min():
            samples = _samples_of(self.x, series.times)
            self.x, self._times, self._positions = samples[:TIME], samples[TIME], samples[POSITION]
            self.pauses = int(np.count_nonzero(np.diff(np.isnan(samples[TIME]))) // 2)

    def span(self, index: int, length: int) -> Span:
        """Describe the window at `x[:, index]` by the series' own positions."""
        ends = [index, index + length - 1]
        first, last = ends if self._positions is None else self._positions[ends]
        span = Span(start=int(first), end=int(last) + 1)
        if self._times is not None:
            span.start_time, span.end_time = self._times[ends].tolist()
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


def _samples_of(values: Floats, times: Floats) -> Floats:
    clock, parts = Clock(), []
    clock.admit(0, len(values))
    for begin in range(0, len(times), size := clock.most_points):
        part = times[begin : begin + size].copy()
        slots = np.zeros(len(part), np.int64)
        runs, samples = clock.arrange(
            SlottedPoints(slots, values[:, begin:][:, :size].copy(), part)
        )
        parts.append(samples[:, : runs[0, STOP]].copy())
    runs, samples = clock.drain(0, len(values))
    return np.concatenate([*parts, samples[:, : runs[0, STOP]]], axis=1)


def left_out(histories: list[SearchedSeries]) -> str:
    """Return the end of a summary, which says why some windows took no part."""
    counts = {
        "missing value": sum(history.missing for history in histories),
        "pause": sum(history.pauses for history in histories),
    }
    causes = " and ".join(counted(count, noun) for noun, count in counts.items() if count)
    return causes and f", skipping the windows around {causes}"
