"""Novelty scores and incidents that need no tuning."""

from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from streamsim.kernels.core.jit import Floats, Pinned
from streamsim.kernels.novelty import scoring
from streamsim.kernels.novelty.baseline import NORMALIZED, RISE
from streamsim.kernels.novelty.nearest import closest_earlier
from streamsim.kernels.novelty.scoring import CAUSES, RAISED, SCORES
from streamsim.limits import DEFAULT_HISTORY, MAX_CHANNELS, MAX_HISTORY
from streamsim.locking import locked
from streamsim.online.novelty.channel import SLACK, Channel
from streamsim.validation import as_count, as_point, as_real, as_samples

_TAKE, _EXTEND = Pinned(scoring.take), Pinned(scoring.extend)

_LEAST_HISTORY = 2048
_WINDOWS_IN_HISTORY = 16

# An incident closes after this many samples with no raised score. A level that leaves its range
# opens a new one sooner.
_USUAL_CALM = 128
_LEAST_CALM = 32


class Incident(NamedTuple):
    """The window that opened an incident, and the closest earlier window that it does not overlap.

    `normalized` says whether `distance` is z-normalised or raw. Where gaps have left no whole
    earlier window, `neighbor` and `distance` are None.
    """

    start: int
    end: int
    score: float
    change: Literal["level", "shape"]
    neighbor: int | None
    distance: float | None
    normalized: bool


def load_search() -> None:
    """Compile or load the search that explains incidents, so that the first need not wait."""
    closest_earlier(np.zeros((1, 2)), 1, False, np.empty((2, 1, 4)))


def checked_settings(
    window: int | None, sensitivity: float, history: int | None
) -> tuple[int | None, float, int]:
    """Return the window, the sensitivity and the history, with its default filled in."""
    if window is not None:
        window = as_count(window, "window", 3, MAX_HISTORY // _WINDOWS_IN_HISTORY)
    least = max(_LEAST_HISTORY, _WINDOWS_IN_HISTORY * (window or 0))
    history = as_count(
        max(DEFAULT_HISTORY, least) if history is None else history, "history", least, MAX_HISTORY
    )
    return window, as_real(sensitivity, "sensitivity", 0.001, 1000), history


@locked
class Novelty:
    """Score each point by how unlike the series' own past it is. 1 or more is an alert.

    Left matrix profiles at several window lengths, and the range of the series' level, are each
    measured against their own recent values, so neither units nor offset matter. The score is NaN
    during the warm-up, the first 256 samples by default, and for a missing sample.

    Args:
        window: Watch this one window length, in place of several from 1 to 128.
        sensitivity: Multiplies every score: 2 alerts on half the evidence.
        history: How many samples to compare with. By default 8,192, or 16 windows if that is more.
        channels: Values in a point. Each is judged alone, and the highest score counts.

    Example:
        >>> values = np.sin(np.arange(3000) / 8) + np.random.default_rng(0).normal(0, 0.05, 3000)
        >>> values[2500:2540] = 0
        >>> detector = Novelty()
        >>> bool(np.nanmax(detector.extend(values[:2000])) < 1)
        True
        >>> [(found.end, found.change) for found in detector.detect(values[2000:])]
        [(2502, 'shape')]

    References:
        Lu et al. (2022), Matrix Profile XXIV: scaling time series anomaly detection to trillions
        of datapoints and ultra-fast arriving data streams. KDD.
    """

    def __init__(
        self,
        window: int | None = None,
        *,
        sensitivity: float = 1.0,
        history: int | None = None,
        channels: int = 1,
    ) -> None:
        self.window, self.sensitivity, self.history = checked_settings(window, sensitivity, history)
        self.channels = as_count(channels, "channels", 1, MAX_CHANNELS)
        self._channels = [
            Channel(self.window, self.history, self.sensitivity) for _ in range(channels)
        ]
        self._state = self._channels[0].state
        self._tried: tuple[float, float] | None = None
        self._verdicts = np.empty((self.channels, 2, SLACK))
        self._last_raised = -MAX_HISTORY  # where the last incident last had a raised score
        # A distance can rise again for as long as the longest window holds the incident.
        self._calm = max(_USUAL_CALM, self.window or 0)

    @property
    def count(self) -> int:
        """How many samples have arrived."""
        return self._channels[0].count

    @property
    def warm_up(self) -> int:
        """How many samples come before the first score."""
        return self._channels[0].warm_up

    def update(self, x: Any) -> float:
        """Take one point and return its score. After `peek(x)` it reuses that work."""
        if not (isinstance(x, float) and self.channels == 1):
            return float(self.extend(as_point(x, self.channels).T)[0])
        tried, self._tried = self._tried, None
        if tried is not None and x == tried[0]:
            _TAKE.call(self._state, x, False, True)
            return tried[1]
        score: float = _TAKE.call(self._state, x, True, True)
        return score

    def peek(self, x: Any) -> float:
        """Return what `update(x)` would, and change nothing."""
        if isinstance(x, float) and self.channels == 1:
            if self._tried is None or x != self._tried[0]:
                self._tried = x, _TAKE.call(self._state, x, True, False)
            return self._tried[1]
        point, self._tried = as_point(x, self.channels)[:, 0], None
        pairs = zip(self._channels, point.tolist(), strict=True)
        return float(
            np.fmax.reduce([_TAKE.call(one.state, value, True, False) for one, value in pairs])
        )

    def extend(self, xs: ArrayLike) -> Floats:
        """Take many points, and return what `update` would have for each."""
        samples = as_samples(xs, self.channels)
        verdicts = np.empty((self.channels, 2, count := samples.shape[1]))
        self._advance(samples, 0, count, verdicts)
        return np.asarray(np.fmax.reduce(verdicts[:, SCORES]))

    def detect(self, xs: ArrayLike) -> list[Incident]:
        """Take many points, and return the incidents that they open.

        An incident opens at its first score of 1 or more, and takes in the alerts that follow
        closely. Points given to `update` or `extend` play no part in that.
        """
        samples = as_samples(xs, self.channels)
        return self.scan(samples, 0, samples.shape[1])

    def scan(self, samples: Floats, begin: int, stop: int) -> list[Incident]:
        """As `detect`, for `samples[channel, begin:stop]`, a float64 array."""
        incidents = []
        for first in range(begin, stop, SLACK):
            count = min(stop - first, SLACK)
            if self._advance(samples, first, count, self._verdicts):
                incidents += self._open_incidents(self._verdicts[:, :, :count])
        return incidents

    def _advance(self, samples: Floats, begin: int, count: int, verdicts: Floats) -> int:
        """Fill in `verdicts[channel, SCORES or CAUSES]`, and return how many scores are raised."""
        self._tried, raised, samples = None, 0, np.ascontiguousarray(samples)
        for index, channel in enumerate(self._channels):
            raised += _EXTEND.call(channel.state, samples, index, begin, count, verdicts)
        return raised

    def _open_incidents(self, verdicts: Floats) -> list[Incident]:
        scores, incidents = np.fmax.reduce(verdicts[:, SCORES]), []
        first = self.count - len(scores)
        raised = np.flatnonzero(scores >= RAISED)
        for at, score in zip(raised.tolist(), scores[raised].tolist(), strict=True):
            end = first + at + 1
            calm = end - self._last_raised
            is_open = calm <= self._calm
            if score >= 1 and calm > _LEAST_CALM:
                index = int(np.nanargmax(verdicts[:, SCORES, at]))
                track = self._channels[index].tracks[int(verdicts[index, CAUSES, at])]
                if not is_open or (track["kind"] >= RISE and self.window is None):
                    incidents.append(self._explain(index, track, end, score))
            if score >= 1 or is_open:
                self._last_raised = end
        return incidents

    def _explain(self, index: int, track: Any, end: int, score: float) -> Incident:
        span, normalized = self.window or int(track["span"]), bool(track["kind"] == NORMALIZED)
        channel, oldest = self._channels[index], max(end - self.history, 0)
        samples = channel.state.ring[channel.history_until(end)][None]
        start, distance = closest_earlier(samples, span, normalized, np.empty((2, 1, 4)))
        neighbor, gap = (oldest + start, distance) if start >= 0 else (None, None)
        change: Literal["level", "shape"] = "level" if track["kind"] >= RISE else "shape"
        return Incident(end - span, end, score, change, neighbor, gap, normalized)

    def dump(self) -> dict[str, Any]:
        """Return the state as arrays and plain values."""
        return {"raised": self._last_raised, "channels": [each.dump() for each in self._channels]}

    def load(self, stored: dict[str, Any]) -> None:
        """Take on what a detector of the same settings dumped."""
        self._last_raised, self._tried = int(stored["raised"]), None
        for channel, its_state in zip(self._channels, stored["channels"], strict=True):
            channel.load(its_state)

    def __getstate__(self) -> tuple[Any, ...]:
        return self.window, self.sensitivity, self.history, self.channels, self.dump()

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        window, sensitivity, history, channels, stored = state
        Novelty.__init__(self, window, sensitivity=sensitivity, history=history, channels=channels)
        self.load(stored)
