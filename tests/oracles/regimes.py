"""The evidence for a change of regime, straight from its definition."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.spatial.distance import cdist

WINDOW, FACTORS, EXCLUSION, SPACING, REACH = 10, (1, 2, 4), 3, 8, 32


def detrended(x):
    out = np.full(len(x), np.nan)
    for at in range(len(x)):
        reaches = range(1, min(REACH, at, len(x) - 1 - at) + 1)
        pairs = [x[[at - k, at + k]] for k in reaches if np.isfinite(x[[at - k, at + k]]).all()]
        if pairs and np.isfinite(x[at]):
            out[at] = x[at] - np.append(pairs, x[at]).mean()
    return out


def arcs(x):
    """Return the starts of the complete windows, and the start of each one's nearest."""
    windows = sliding_window_view(x, WINDOW)
    starts = np.flatnonzero(np.isfinite(windows).all(axis=1))
    shapes = windows[starts] - windows[starts].mean(axis=1, keepdims=True)
    shapes /= shapes.std(axis=1, keepdims=True)
    distances = cdist(shapes, shapes)
    distances[np.abs(starts[:, None] - starts) <= EXCLUSION] = np.inf
    return starts, starts[distances.argmin(axis=1)]


def mean_run(lags):
    runs = [[lags[0]]]
    for lag in lags[1:]:
        if abs(lag - runs[-1][-1]) > 2 or len(runs[-1]) == 32:
            runs.append([])
        runs[-1].append(lag)
    return np.mean([len(run) for run in runs for _ in run])


def evidence(x):
    """Return the skill, the shortfall and the most that it could be, for each split."""
    out = np.zeros((3, len(x) // SPACING + 1))
    for factor in FACTORS:
        blocks = np.ma.masked_invalid(x[: len(x) // factor * factor]).reshape(-1, factor)
        starts, ends = arcs(blocks.mean(axis=1).filled(np.nan))
        count, run = len(starts), mean_run(ends - starts)
        lengths = np.abs(np.searchsorted(starts, ends) - np.arange(count))
        for column in range(out.shape[1]):
            is_left, ends_left = (
                (at + WINDOW / 2) * factor < column * SPACING for at in (starts, ends)
            )
            if 0 < (left := is_left.sum()) < count:
                firsts = np.arange(count)[:, None]
                fits = firsts + lengths < count
                crosses = fits & (firsts < left) & (firsts + lengths >= left)
                chance = (crosses.sum(axis=0) / fits.sum(axis=0)).sum()
                error = np.sqrt(chance * run * len(FACTORS))
                out[:, column] += (
                    (ends_left[is_left].mean() - ends_left[~is_left].mean()) / len(FACTORS),
                    (chance - (is_left != ends_left).sum()) / error,
                    chance / error,
                )
    return out
