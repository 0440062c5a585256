"""A file's series as the commands that search all of it need it."""

import math
from collections.abc import Mapping

import numpy as np
from msgspec.structs import asdict

from streamsim.frames.recording import Recording
from streamsim.kernels.time.arrival import POSITION, TIME
from streamsim.monitor.events import Event, Span
from streamsim.monitor.whole_series import has_holes, samples_of
from streamsim.online.matching.template import correlation_of
from streamsim.validation import as_samples
from streamsim_connectors.files.loading import Series, end_to_end
from streamsim_connectors.runtime.text import counted


class SearchedSeries:
    """Some series as `x[channel]`, in the samples that the monitor's clock would make of them.

    They lie end to end with a missing value between, so one search serves all, and no window
    spans two.
    """

    def __init__(self, history: Mapping[str, Series], normalize: bool) -> None:
        points = end_to_end(history)
        self.names, self.normalize, self.pauses = points.names, normalize, 0
        x, owners, times, positions = as_samples(points.values), points.codes, points.times, None
        self.missing = int(np.count_nonzero(~np.isfinite(x).all(axis=0)))
        if times is not None and has_holes(owners, times):
            owners, samples = samples_of(owners, x, times)
            x, times, positions = samples[:TIME], samples[TIME], samples[POSITION]
            self.pauses = int(np.count_nonzero(np.diff(np.isnan(times))) // 2)
        self._times, self._positions = times, positions
        self.lengths = np.bincount(owners, minlength=len(self.names))
        self._begins = np.cumsum(self.lengths + 1) - self.lengths - 1
        edges = np.cumsum(self.lengths[:-1])
        self.x = np.insert(x, edges, np.nan, axis=1) if len(edges) else x

    def owner(self, index: int) -> int:
        """Return the number of the series that `x[:, index]` belongs to."""
        return int(self._begins.searchsorted(index, "right")) - 1

    def part(self, owner: int) -> slice:
        return slice(begin := self._begins.item(owner), begin + self.lengths.item(owner))

    def recording(self, owner: int, channels: tuple[str, ...]) -> Recording:
        """Return one series with its times, for a figure."""
        part, times = self.part(owner), self._times
        if times is not None:
            times = times[part.start - owner : part.stop - owner]
            known = np.flatnonzero(~np.isnan(times))  # a pause is a sample with no time
            times = np.interp(np.arange(len(times)), known, times[known])
        return Recording(self.x[:, part].T, times, channels)

    def span(self, index: int, length: int) -> Span:
        """Describe the window at `x[:, index]` by its series' own positions."""
        owner, ends = self.owner(index), np.array([index, index + length - 1])
        positions, begin = self._positions, self._begins[owner]
        first, last = ends - begin if positions is None else positions[ends - owner]
        span = Span(start=int(first), end=int(last) + 1)
        if self._times is not None:
            span.start_time, span.end_time = self._times[ends - owner].tolist()
        return span

    def event(
        self,
        kind: str,
        rule: str,
        rank: int,
        index: int,
        length: int,
        square: float,
        channels: int | None = None,
    ) -> Event:
        """Describe a window and its squared distance over some channels, by default all."""
        span, size = self.span(index, length), length * (channels or len(self.x))
        name = self.names[self.owner(index)]
        return Event(
            id=f"{rule}/{name}/{span.start}",
            kind=kind,
            rule=rule,
            series=name,
            **asdict(span),
            distance=math.sqrt(square),
            correlation=correlation_of(float(square), size) if self.normalize else None,
            rank=rank,
        )

    def left_out(self) -> str:
        """Return the end of a summary, which says why some windows took no part."""
        counts = {"missing value": self.missing, "pause": self.pauses}
        causes = " and ".join(counted(count, noun) for noun, count in counts.items() if count)
        return causes and f", skipping the windows around {causes}"
