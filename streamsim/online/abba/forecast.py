"""Continue a series by predicting its next ABBA symbols with a small Markov model."""

import itertools
from collections import Counter
from typing import NamedTuple

import numpy as np

from streamsim.kernels.abba.symbols import SHORT_SPAN
from streamsim.kernels.core.jit import Floats, Ints
from streamsim.online.abba.pieces import cut, name_in_turn, per_spread

_REACHES = (0, 1, 2, 4, 8, 16)
_TOLS = (0.1, 0.25)
_MOST_EXAMPLES = 32
_LONGEST_TRIAL = 512
_FEWEST_PIECES = 3


class ForecastSettings(NamedTuple):
    """The samples averaged on each side, and the pieces' tolerance.

    `wanders` says that a piece starts where the last one ended, not where its symbol used to.
    """

    reach: int = 0
    tol: float = _TOLS[0]
    wanders: bool = True


def best_settings(x: Floats, order: int, alpha: float, tol: float | None) -> ForecastSettings:
    """Return the settings that best foretell the end of a series from the rest."""
    trial = min(len(x) // 4, _LONGEST_TRIAL)
    tols = _TOLS if tol is None else (tol,)
    best, least = ForecastSettings(tol=tols[0]), np.inf
    for reach, tried in itertools.product(_REACHES, tols):
        if 2 * reach + 2 <= trial:
            pasts = x[:-trial], x[: -trial // 2]
            chains = [SymbolChain(past, order, alpha, reach, tried) for past in pasts]
            for wanders in (True, False):
                misses = (c.forecast(len(x) - c.count, wanders) - x[c.count :] for c in chains)
                error = sum(float(miss @ miss) for miss in misses)
                if error < 0.99 * least:
                    best, least = ForecastSettings(reach, tried, wanders), error
    return best


def _dominant_slope(x: Floats) -> float:
    """Return the slope of a trend that would otherwise swallow the shapes that ride on it."""
    times = np.arange(len(x)) - (len(x) - 1) / 2
    slope = float(times @ x / (times @ times))
    return slope if 2 * slope * slope * times.var() > x.var() else 0.0


class SymbolChain:
    """The symbols of a complete series, and which of them followed which.

    A predicted symbol is drawn as the mean of the stretches that it stood for in the same
    context, since straight lines would cut off every peak.
    """

    def __init__(self, x: Floats, order: int, alpha: float, reach: int, tol: float) -> None:
        self.count, self._order, self._reach = len(x), order, reach
        self._origin, self._slope = x[-1], _dominant_slope(x - x[-1])
        x = x - x[-1] - self._slope * np.arange(1 - len(x), 1)
        self._x = x[reach:]
        self._smooth = np.convolve(x, np.full(2 * reach + 1, 1 / (2 * reach + 1)), "valid")
        per_unit = per_spread(self._smooth + self._origin)
        pieces = cut(self._smooth, tol, per_unit) * [1, per_unit]
        self._lengths = pieces[:, 0].astype(np.int64)
        self._starts = self._lengths.cumsum() - self._lengths
        self._labels = name_in_turn(pieces[:-1], SHORT_SPAN, 1.0, alpha)[0]
        self._followers: dict[tuple[tuple[int, ...], int], tuple[int, Ints, float]] = {}
        self._patches: dict[tuple[bytes, int], tuple[Floats, float, float]] = {}

    def forecast(self, horizon: int, wanders: bool) -> Floats:
        trend = self._origin + self._slope * np.arange(1, horizon + 1)
        values: Floats = trend + self._departures(horizon, wanders)
        return values

    def _departures(self, horizon: int, wanders: bool) -> Floats:
        level, open_length = self._smooth[self._starts[-1]], int(self._lengths[-1])
        if len(self._labels) < _FEWEST_PIECES:
            return np.zeros(horizon)
        context = tuple(self._labels[-self._order :].tolist())
        known = open_length + self._reach
        parts, wanted, shortest, owed = [], known + horizon, open_length, 0.0
        while wanted > 0:
            symbol, examples, usual_length = self._follower(context, shortest)
            exact = max(usual_length, shortest) + owed
            length = max(round(exact), shortest, 1)
            patch, first, last = self._patch(examples, length)
            shift = level - first if wanders else 0.0
            parts.append(patch + shift)
            context, level = (*context, symbol)[-self._order :], last + shift
            wanted, shortest, owed = wanted - length, 0, exact - length
        path = np.concatenate(parts)
        # The latest samples are off the usual path by something, which takes a while to fade.
        recent = min(known, 2 * self._reach + 1)
        miss = np.mean(self._x[-recent:] - path[known - recent : known])
        fading = np.maximum(1 - np.arange(1, horizon + 1) * 2 / self._lengths.mean(), 0)
        values: Floats = path[known:][:horizon] + miss * fading
        return values

    def _follower(self, context: tuple[int, ...], shortest: int) -> tuple[int, Ints, float]:
        """Return the commonest symbol after a context, the pieces that bore it, and their length.

        A context that is too rare is shortened. The open piece is already `shortest` long.
        """
        if (context, shortest) not in self._followers:
            labels = self._labels
            # The first piece begins wherever the series does, so it is no example.
            places = np.arange(1, len(labels))
            for back, symbol in enumerate(reversed(context), 1):
                narrower = places[(places >= back) & (labels[places - back] == symbol)]
                if len(narrower) < min(back, 2):
                    break
                places = narrower
            lengths = self._lengths[places]
            places = places[lengths >= np.minimum(shortest, lengths.max())]
            symbol = Counter(labels[places[::-1]].tolist()).most_common(1)[0][0]
            examples = places[labels[places] == symbol][-_MOST_EXAMPLES:]
            usual_length = float(self._lengths[examples].mean())
            self._followers[context, shortest] = symbol, examples, usual_length
        return self._followers[context, shortest]

    def _patch(self, examples: Ints, length: int) -> tuple[Floats, float, float]:
        """Return the mean of some pieces at one length, and the levels of its two ends."""
        key = examples.tobytes(), length
        if key not in self._patches:
            starts, lengths = self._starts[examples], self._lengths[examples]
            times = starts[:, None] + np.outer(lengths, np.arange(1, length + 1)) / length
            patch = np.interp(times, np.arange(len(self._x)), self._x).mean(axis=0)
            first, last = self._smooth[[starts, starts + lengths]].mean(axis=1).tolist()
            self._patches[key] = patch, first, last
        return self._patches[key]
