"""Novelty scores and incidents for one series, with no tuning."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from streamsim.kernels.core.jit import Floats
from streamsim.locking import locked
from streamsim.online.novelty.bank import NO_STAMPS, NoveltyBank
from streamsim.online.novelty.report import Change, Report
from streamsim.online.novelty.settings import Direction, Options, checked_options
from streamsim.validation import as_point, as_samples

# The bank's rows. `peek` advances the second, so that the first stays as it is.
_OWN, _TRIAL = range(2)


class Incident(NamedTuple):
    """The window that raised a page, and the closest earlier window that it does not overlap.

    `normalized` says whether `distance` is z-normalised or raw. With `shape=False`, or where gaps
    have left no whole earlier window, `neighbor` and `distance` are None.
    """

    start: int
    end: int
    score: float
    change: Change
    neighbor: int | None
    distance: float | None
    normalized: bool


@locked
class Novelty:
    """Score each point by how unlike the series' own past it is. 1 or more is an alert.

    The level, the shapes of several window lengths and the relation between channels are each
    measured against their own usual changes. The score is NaN during the warm-up, the first 256
    samples by default, and for a missing sample. To learn daily and weekly routines, which needs
    times, use a `NoveltyRule`.

    Args:
        window: Watch only the shapes of this one length.
        sensitivity: 2 alerts on half the evidence.
        history: How many samples to compare shapes with. By default 8,192, or 16 windows if that
            is more.
        channels: Values in a point. The highest score of any channel, or of their relation, counts.
        shape: Whether to compare shapes, which takes most of the time and memory.
        direction: "up" or "down" to ignore changes the other way.
        min_change: Ignore changes smaller than this, in the series' units.

    Example:
        >>> values = np.sin(np.arange(3000) / 8) + np.random.default_rng(0).normal(0, 0.05, 3000)
        >>> values[2500:2540] = 0
        >>> detector = Novelty()
        >>> bool(np.nanmax(detector.extend(values[:2000])) < 1)
        True
        >>> [(2500 < found.end < 2520, found.change) for found in detector.detect(values[2000:])]
        [(True, 'shape')]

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
        shape: bool = True,
        direction: Direction = "both",
        min_change: float | None = None,
    ) -> None:
        self._start(
            checked_options(window, sensitivity, history, channels, shape, direction, min_change)
        )

    def _start(self, options: Options) -> None:
        self.window, self.sensitivity = options.window, options.sensitivity
        self.history, self.channels = options.history, options.channels
        self._bank = NoveltyBank(options)
        self._bank.reset(_OWN)
        self._point, self._score = np.zeros((self.channels, 1)), np.zeros(1)
        self._runs = [np.array([[row, 0, 1]]) for row in (_OWN, _TRIAL)]
        # The point that the trial row has had beyond the own one, if any; None if out of date.
        self._ahead: bytes | None = None
        self._peeked = np.nan

    @property
    def count(self) -> int:
        """How many samples have arrived."""
        return self._bank.seen(_OWN)

    @property
    def warm_up(self) -> int:
        """How many samples come before the first score."""
        return self._bank.options.warm_up

    def update(self, x: Any) -> float:
        """Take one point and return its score."""
        self._ahead = b"" if self._place(x) == self._ahead else None
        return self._step(_OWN)

    def peek(self, x: Any) -> float:
        """Return what `update(x)` would, and change nothing."""
        if (point := self._place(x)) != self._ahead:
            # While each peek is followed by an update of the same point, no copy is needed.
            if self._ahead != b"":
                self._bank.copy(_OWN, _TRIAL)
            self._ahead, self._peeked = point, self._step(_TRIAL)
        return self._peeked

    def _place(self, x: Any) -> bytes:
        if isinstance(x, float) and self.channels == 1:
            self._point[0, 0] = x
        else:
            self._point[:] = as_point(x, self.channels)
        return self._point.tobytes()

    def _step(self, row: int) -> float:
        for _ in self._bank.advance(self._runs[row], self._point, NO_STAMPS, self._score):
            pass
        score: float = self._score.item()
        return score

    def extend(self, xs: ArrayLike) -> Floats:
        """Take many points, and return what `update` would have for each."""
        samples = as_samples(xs, self.channels)
        scores, self._ahead = np.empty(samples.shape[1]), None
        list(self._bank.advance(np.array([[_OWN, 0, len(scores)]]), samples, NO_STAMPS, scores))
        return scores

    def detect(self, xs: ArrayLike) -> list[Incident]:
        """Take many points, and return the pages that they raise.

        An incident pages at its first score of 1 or more, and again only if it gets much worse or
        comes back. That holds too for one that began in `update` or `extend`.
        """
        samples, self._ahead = as_samples(xs, self.channels), None
        reports = self._bank.advance(np.array([[_OWN, 0, samples.shape[1]]]), samples)
        return [self._incident(report) for report in reports if report.is_page]

    def _incident(self, page: Report) -> Incident:
        neighbor, distance = self._bank.neighbor(page) or (None, None)
        start = page.end - page.window
        return Incident(
            start, page.end, page.score, page.change, neighbor, distance, page.normalized
        )

    def __getstate__(self) -> tuple[Any, ...]:
        own = {name: array[:_TRIAL] for name, array in self._bank.rows.arrays.items()}
        return self._bank.options, own

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        options, own = state
        self._start(options)
        self._bank.load(own)
