"""A whole series as symbols, with what they save and what they lose."""

from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from streamsim.errors import InputError
from streamsim.kernels.core.jit import Floats
from streamsim.kernels.core.windows import LARGEST_VALUE
from streamsim.online.abba.anchoring import Symbols
from streamsim.online.abba.batch import Symbolizer
from streamsim.online.abba.pieces import complete
from streamsim.online.sax.spelling import Spelling

_NO_WORD = "-"


class Transcript(NamedTuple):
    """`labels[i]` stands for the part of `x` around `middles[i]`.

    `stored` counts the letters, and the numbers that it takes to turn them into `rebuilt`.
    """

    x: Floats
    labels: list[str]
    middles: Floats
    rebuilt: Floats
    stored: int
    details: dict[str, Any]

    def summary(self) -> dict[str, Any]:
        known = self.x[~np.isnan(self.x)]
        return {
            "points": len(self.x),
            "missing": len(self.x) - len(known),
            "count": len(self.labels),
            "distinct": len(set(self.labels) - {_NO_WORD}),
            "compression_ratio": len(self.x) / self.stored,
            "rmse": _rms(self.rebuilt - self.x),
            "std": float(known.std()),
            **self.details,
        }


def abba_transcript(x: Floats, model: Symbolizer, string: Symbols) -> Transcript:
    """Describe the string that a fitted model made of a series."""
    x, bridged = _cleaned(x), complete(x)
    knots = np.cumsum([0, *model.pieces(bridged)[:, 0].astype(np.int64)])
    lines = np.interp(np.arange(len(x)), knots, bridged[knots])
    details = {
        "piece_rmse": _rms(lines - x),
        "symbols": str(string),
        "alphabet": dict(zip(model.alphabet_, model.centers_.tolist(), strict=True)),
        "anchors": [[int(place), int(at), value] for place, at, value in string.anchors.tolist()],
    }
    # The first anchor is only a value, and the last follows from the symbols' means.
    stored = len(string) + model.centers_.size + 1 + string.anchors[1:-1].size
    middles, rebuilt = (knots[:-1] + knots[1:]) / 2, model.inverse_transform(string)
    return Transcript(x, list(string), middles, rebuilt, stored, details)


def sax_transcript(x: Floats, spelling: Spelling) -> Transcript:
    """Spell back-to-back windows. The last is moved back to end with the series."""
    x, window = _cleaned(x), spelling.window
    if len(x) < window:
        raise InputError(f"it has {len(x):,} points, but the window is {window:,}")
    starts = np.minimum(np.arange(0, len(x), window), len(x) - window)
    codes = spelling.codes(x[None], np.zeros((1, window)), 0)[starts + window - 1]
    if codes.max() < 0:
        raise InputError(f"it has a missing value in every window of {window:,}")
    places = starts[:, None] + np.arange(window)
    segments = (2 * np.arange(window) + 1) * spelling.word_length // (2 * window)
    heights = _letter_heights(spelling.alphabet)[spelling.letters(codes)[:, segments]]
    rebuilt, tiles = np.empty(len(x)), x[places]
    rebuilt[places] = tiles.mean(axis=1)[:, None] + tiles.std(axis=1)[:, None] * heights
    words = [word or _NO_WORD for word in spelling.words(codes)]
    stored = len(words) * (spelling.word_length + 2)  # each window's mean and spread too
    details = {"window": window, "symbols": " ".join(words)}
    return Transcript(x, words, starts + window / 2, rebuilt, stored, details)


def _letter_heights(alphabet: int) -> Floats:
    """Return the mean of the normal distribution between each pair of breakpoints."""
    normal = NormalDist()
    inner = [normal.pdf(normal.inv_cdf(letter / alphabet)) for letter in range(1, alphabet)]
    heights: Floats = -alphabet * np.diff([0, *inner, 0])
    return heights


def _cleaned(x: Floats) -> Floats:
    return np.where(np.abs(x) <= LARGEST_VALUE, x, np.nan)


def _rms(errors: Floats) -> float:
    return float(np.sqrt(np.nanmean(errors**2)))
