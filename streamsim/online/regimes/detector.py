"""Changes of regime in one series, with no window and no threshold."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from streamsim.kernels.core.jit import Floats
from streamsim.kernels.regimes.detrend import REACH
from streamsim.limits import DEFAULT_HISTORY, MAX_CHANNELS
from streamsim.locking import locked
from streamsim.online.arrays import load_into
from streamsim.online.regimes.dither import SAME_STEP, dither_size, fixed_noise
from streamsim.online.regimes.earlier import EarlierRegimes
from streamsim.online.regimes.neighbors import SPACING, Neighbors, detrended
from streamsim.validation import as_count, as_flag, as_point, as_real, as_samples

SHORTEST = 128  # samples on each side of a change
WAIT = 512  # samples for which a new regime must last: one odd cycle is not a change
SENSITIVITIES = 0.1, 10.0

# A change needs a shortfall of crossing arcs of this many standard errors. No real signal is quite
# steady, so a long stretch always has one: it also needs a skill that rises with the length.
_ERRORS, _LEAST_SKILL, _LONG_STRETCH = 3.3, 0.4, 8192
# Where a series drifts, arcs are short: every split has skill, and one of so many falls short by
# luck. So a split is blunt if the share of expected crossings that it stops is well under its
# skill squared, which a true change reaches. A blunt one needs more standard errors.
_BLUNT, _BLUNT_ERRORS = 0.85, 1.8

_LEAST_HISTORY, _MOST_HISTORY = 4 * WAIT, 1 << 20
_STRIDE, _TESTS = 64, 32  # a test follows every 64 samples, or fewer as each gets dearer


class RegimeChange(NamedTuple):
    """The beginning of a regime.

    Attributes:
        start: The position at which it began.
        end: One past the last position that is known to belong to it so far.
        reported: How many samples had arrived when it was reported.
        score: The evidence, as a multiple of what is needed.
        regime: Its number. A series starts in regime 0, and one that returns keeps its number.
        seen_before: Whether it resembles an earlier regime.
        channels: Those that show the change, the clearest first.

    Example:
        >>> steps = np.arange(3000)
        >>> [change] = Regimes().extend(np.where(steps < 2000, steps % 20, steps % 7))
        >>> change.regime, change.seen_before
        (1, False)
    """

    start: int
    end: int
    reported: int
    score: float
    regime: int
    seen_before: bool
    channels: tuple[int, ...]


class _Split(NamedTuple):
    at: int
    score: float
    channels: tuple[int, ...]


@locked
class Regimes:
    """Notice when a series starts to move in a different way, and say where that began.

    Each short window since the last change has a nearest neighbour. A change is a place that few
    windows look across to find theirs. Only shapes count, and not the level or the size.

    Args:
        history: The most samples to keep. When it is full, the older half is dropped.
        sensitivity: 2 reports a change on half the evidence.
        channels: Values in a point. A change in any one of them counts.

    Example:
        >>> steps, noise = np.arange(4000), np.random.default_rng(0).normal(0, 0.1, 4000)
        >>> values = np.sin(steps / np.where(steps < 2000, 8, 3)) + noise
        >>> [round(change.start, -2) for change in Regimes().extend(values)]
        [2000]

    References:
        Ermshaus, Schäfer and Leser (2024), Raising the ClaSS of streaming time series
        segmentation. PVLDB.
    """

    def __init__(
        self, history: int = DEFAULT_HISTORY, *, sensitivity: float = 1.0, channels: int = 1
    ) -> None:
        self.history, self.sensitivity = checked_options(history, sensitivity)
        self.channels = as_count(channels, "channels", 1, MAX_CHANNELS)
        self._samples = np.zeros((self.channels, self.history))
        self._neighbors = Neighbors(self.channels, self.history)
        self._earlier = EarlierRegimes(self.channels)
        self._dither = np.zeros(self.channels)
        self._dropped = self._used = 0
        self._next_test, self._holding = 2 * SHORTEST + REACH, False

    @property
    def count(self) -> int:
        """How many samples have arrived."""
        return self._dropped + self._used

    @property
    def regime(self) -> int:
        """The number of the last regime that was reported, or 0."""
        return self._earlier.current

    @property
    def holding(self) -> bool:
        """Whether a change is waiting to prove that it lasts."""
        return self._holding

    def update(self, x: Any) -> list[RegimeChange]:
        """Take one point, and return the changes that it confirms."""
        if isinstance(x, float) and self.channels == 1:
            self._samples[0, self._used] = x
        else:
            self._samples[:, self._used] = as_point(x, self.channels)[:, 0]
        self._used += 1
        return self._test() if self._used == self._next_test else []

    def extend(self, xs: ArrayLike) -> list[RegimeChange]:
        """Take many points, and return what `update` would have, in one list."""
        samples, changes = as_samples(xs, self.channels), []
        while samples.shape[1]:
            count = min(self._next_test - self._used, samples.shape[1])
            self._samples[:, self._used : self._used + count] = samples[:, :count]
            self._used, samples = self._used + count, samples[:, count:]
            if self._used == self._next_test:
                changes += self._test()
        return changes

    def flush(self) -> list[RegimeChange]:
        """Report a change that is being held, as at the end of a stream. The stream may go on."""
        if not self._holding:
            return []
        self._holding = False
        return self._begin(self._all_splits(0, self._used))

    def _test(self) -> list[RegimeChange]:
        split = self._best_split(self._shapes(0, self._used)[:, :-REACH])
        self._holding = split is not None
        if split and self._used - split.at >= WAIT:
            # While this one was the clearest, it may have hidden others before it.
            return self._begin([*self._all_splits(0, split.at), split])
        if self._used == self.history:
            self._drop(self.history // 2)
        self._plan_test()
        return []

    def _plan_test(self) -> None:
        stride = _STRIDE * (1 + self._used // (_STRIDE * _TESTS))
        self._next_test = min(self._used + stride, self.history)

    def _shapes(self, first: int, stop: int) -> Floats:
        """Return a stretch as neighbours see it: without slow movement or a coarse scale."""
        samples = self._samples[:, first:stop]
        sizes = np.array([dither_size(channel) for channel in samples])
        if (np.abs(sizes - self._dither) > SAME_STEP * sizes).any():
            self._dither = sizes
            self._neighbors.restart()
        if self._dither.any():
            samples = samples + np.outer(self._dither, fixed_noise(self.history)[: stop - first])
        return detrended(samples)

    def _best_split(self, x: Floats) -> _Split | None:
        """Return the clearest split of the stretch that the neighbours follow, if it is enough."""
        edge = SHORTEST // SPACING
        skill, shortfall, most = self._neighbors.evidence(x)[:, :, edge:-edge].swapaxes(0, 1)
        errors = _ERRORS / self.sensitivity
        least_skill = _LEAST_SKILL * min(x.shape[1] / _LONG_STRETCH, 1) / self.sensitivity
        scores = np.minimum(shortfall / errors, skill / least_skill)
        if not (scores >= 1).any():
            return None
        with np.errstate(divide="ignore"):
            margins = np.where(scores >= 1, (shortfall - errors) / most, -np.inf).max(axis=0)
        # The last of equals, so that a regime begins after a gap and not in it.
        place = len(margins) - 1 - int(margins[::-1].argmax())
        is_blunt = shortfall < _BLUNT * skill**2 * most
        scores[is_blunt & (shortfall < _BLUNT_ERRORS * errors)] = 0
        ranked = np.argsort(-scores[:, place], kind="stable").tolist()
        channels = tuple(channel for channel in ranked if scores[channel, place] >= 1)
        split = _Split((place + edge) * SPACING, float(scores[ranked[0], place]), channels)
        return split if channels else None

    def _all_splits(self, first: int, stop: int) -> list[_Split]:
        """Split a stretch that has ended, and then its parts, for as long as they differ."""
        self._neighbors.restart()
        split = self._best_split(self._shapes(first, stop))
        self._neighbors.restart()
        if split is None:
            return []
        at = first + split.at
        return [*self._all_splits(first, at), split._replace(at=at), *self._all_splits(at, stop)]

    def _begin(self, splits: list[_Split]) -> list[RegimeChange]:
        """Start a regime at each split, and keep the samples of the last alone."""
        changes, dropped, samples = [], self._dropped, self._samples
        spans = pairwise(pairwise([0, *(split.at for split in splits), self._used]))
        for ((before, at), (_, end)), (_, score, channels) in zip(spans, splits, strict=True):
            seen = self._earlier.change(samples[:, before:at], samples[:, at:end])
            where = dropped + at, dropped + end, self.count
            changes.append(RegimeChange(*where, score, self.regime, seen, channels))
        self._drop(splits[-1].at if splits else 0)
        self._holding = False
        self._plan_test()
        return changes

    def _drop(self, count: int) -> None:
        self._samples[:, : self._used - count] = self._samples[:, count : self._used]
        self._dropped, self._used = self._dropped + count, self._used - count
        self._neighbors.restart()

    def dump(self) -> dict[str, Any]:
        """Return the state as arrays and plain values."""
        return {
            "dropped": self._dropped,
            "samples": self._samples[:, : self._used],
            "next_test": self._next_test,
            "holding": self._holding,
            "dither": self._dither,
            "neighbors": self._neighbors.dump(),
            "earlier": self._earlier.dump(),
        }

    def load(self, stored: dict[str, Any]) -> None:
        """Take on what an object with the same settings dumped."""
        self._dropped, self._used = stored["dropped"], stored["samples"].shape[1]
        self._next_test, self._holding = stored["next_test"], as_flag(stored["holding"], "holding")
        load_into(self._samples[:, : self._used], stored["samples"])
        load_into(self._dither, stored["dither"])
        self._neighbors.load(stored["neighbors"])
        self._earlier.load(stored["earlier"])

    def __getstate__(self) -> tuple[Any, ...]:
        return self.history, self.sensitivity, self.channels, self.dump()

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        history, sensitivity, channels, stored = state
        Regimes.__init__(self, history, sensitivity=sensitivity, channels=channels)
        self.load(stored)


def checked_options(history: int, sensitivity: float) -> tuple[int, float]:
    history = as_count(history, "history", _LEAST_HISTORY, _MOST_HISTORY)
    return history, as_real(sensitivity, "sensitivity", *SENSITIVITIES)
