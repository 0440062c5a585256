"""Suggest a motif length from the rhythm of a series."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.fft import irfft, next_fast_len, rfft
from scipy.ndimage import uniform_filter1d

from streamsim.frames.cases import as_case
from streamsim.kernels.core.jit import Floats
from streamsim.kernels.core.windows import LARGEST_VALUE
from streamsim.search.matches import distance_profile
from streamsim.search.motifs import find_motifs

SHORTEST = 8

_MOST_POINTS = 1 << 18
_FEWEST_CYCLES = 4
_NEARLY_AS_STRONG = 0.6
_STEADY = 0.5  # an autocorrelation that needs no second opinion
_MOST_COMPARED = 1 << 14
# A rhythm has so many gaps, and such a share of all, within this share of their median.
_FEWEST_BEATS, _REGULAR, _UNEVEN = 6, 0.7, 0.3


def suggest_length(X: ArrayLike) -> int | None:
    """Return the shortest strong period of `(n_channels, n_timepoints)`, or None if it has none.

    Each octave of periods is judged by the autocorrelation of the series less its slower drift
    and its faster noise. Where that is weak, as in an uneven heartbeat, the period is the usual
    spacing of the top motif's occurrences. A long series is judged by its first 262,144 points.

    Args:
        X: The series.

    Returns:
        The period in samples, which makes a good window length, or None.

    Example:
        >>> steps = np.arange(2000)
        >>> suggest_length(steps % 48 + 0.5 * steps)
        48
    """
    x = _filled(as_case(X).values.T[:, :_MOST_POINTS])
    lag, likeness = _by_autocorrelation(x)
    return lag if likeness >= _STEADY else _by_repeats(x[:, :_MOST_COMPARED]) or lag


def _by_repeats(x: Floats) -> int | None:
    """Return the usual spacing of the top motif's occurrences, if they make a rhythm."""
    if not len(x):
        return None
    for motif in find_motifs(x.T, k=1, progress=False):
        gaps = np.diff(motif.starts)
        usual = float(np.median(gaps))
        regular = np.count_nonzero(abs(gaps - usual) <= _UNEVEN * usual)
        # A slope matches between its occurrences too. Past this, the correlation is under 0.5.
        between = distance_profile(x.T, motif)[motif.starts[:-1] + gaps // 2] ** 2
        if (
            regular >= max(_FEWEST_BEATS, _REGULAR * len(gaps))
            and np.median(between) > motif.values.size
        ):
            return round(usual)
    return None


def _by_autocorrelation(x: Floats) -> tuple[int | None, float]:
    """Return the shortest strong period and its autocorrelation."""
    longest, peaks, low = x.shape[1] // _FEWEST_CYCLES, [], SHORTEST
    while low <= longest and len(x):
        lags = np.arange(low, min(2 * low, longest + 1))
        band = uniform_filter1d(x, low // 8) - uniform_filter1d(x, 2 * low + 1)
        likeness = _autocorrelation(band, 8 * low)
        here = likeness[lags]
        # Drift alone reaches about this much by chance.
        chance = 0.08 + 1.2 * np.sqrt(lags / x.shape[1])
        is_peak = (here > likeness[lags - 1]) & (here >= likeness[lags + 1]) & (here > chance)
        if is_peak.any():
            best = np.argmax(np.where(is_peak, here, 0))
            # Weighted by size, or a faint hum would win on regularity alone.
            peaks.append((int(lags[best]), here[best], here[best] * np.abs(band).mean()))
        low *= 2
    strongest = max((strength for *_, strength in peaks), default=0)
    strong = (peak[:2] for peak in peaks if peak[2] >= _NEARLY_AS_STRONG * strongest)
    return next(strong, (None, 0.0))


def _filled(x: Floats) -> Floats:
    """Return the channels that vary, with their gaps bridged and their wildest values cut off."""
    lines, steps = [], np.arange(x.shape[1])
    for line in x:
        known = np.abs(line) <= LARGEST_VALUE
        if (count := int(known.sum())) > SHORTEST:
            wild = count // 1000 + 1
            low, high = np.sort(line[known])[[wild, -1 - wild]]
            if high > low:
                scaled = (np.clip(line[known], low, high) - low) / (high - low)
                lines.append(np.interp(steps, steps[known], scaled))
    return np.array(lines).reshape(len(lines), x.shape[1])


def _autocorrelation(x: Floats, span: int) -> Floats:
    # Levelled, so that one loud stretch does not speak for the whole series.
    x = x / (np.sqrt(np.abs(uniform_filter1d(x * x, span))) + 1e-6)
    x -= x.mean(axis=1, keepdims=True)
    size = 2 * next_fast_len(x.shape[1], real=True)
    products: Floats = irfft((np.abs(rfft(x, size)) ** 2).sum(axis=0))
    products /= max(products[0], 1e-6 * x.size)
    return products
