"""Suggest a motif length from the rhythm of a series."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.fft import irfft, next_fast_len, rfft
from scipy.ndimage import uniform_filter1d

from streamsim.frames.cases import as_case
from streamsim.kernels.core.jit import Floats
from streamsim.kernels.core.windows import LARGEST_VALUE

SHORTEST = 8

_MOST_POINTS = 1 << 18
_FEWEST_CYCLES = 4
_NEARLY_AS_STRONG = 0.6


def suggest_length(X: ArrayLike) -> int | None:
    """Return the shortest strong period of `(n_channels, n_timepoints)`, or None if it has none.

    Each octave of periods is judged by the autocorrelation of the series less its slower drift
    and its faster noise. A long series is judged by its first 262,144 points.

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
            peaks.append((int(lags[best]), here[best] * np.abs(band).mean()))
        low *= 2
    strongest = max((strength for _, strength in peaks), default=0)
    return next((lag for lag, strength in peaks if strength >= _NEARLY_AS_STRONG * strongest), None)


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
