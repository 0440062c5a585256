"""The definitions, by brute force and in extended precision. Nothing here imports streamsim."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def windows(x, m):
    """Return (window, channel, sample)."""
    x = np.asarray(x, np.longdouble).reshape(len(x), -1)
    x = np.where(np.isfinite(x), x, np.nan)
    return sliding_window_view(x, m, axis=0) if len(x) >= m else np.empty((0, x.shape[1], m))


def centred(w):
    w = w - w[..., :1]
    return w - w.mean(axis=-1, keepdims=True)


def flat(w):
    return centred(w).std(axis=-1) <= 4 * 2.0**-52 * np.abs(w.mean(axis=-1))


def znormalised(w):
    return centred(w) / np.where(flat(w), np.inf, centred(w).std(axis=-1))[..., None]


def squared_distances(a, b, normalize):
    """Return the matrix between two stacks of windows."""
    if normalize:
        a, b = znormalised(a), znormalised(b)
    return np.array([((b - one) ** 2).sum(axis=(1, 2)) for one in a], float).reshape(len(a), len(b))


def energies(w):
    return (centred(w) ** 2).sum(axis=(1, 2)).astype(float)


def self_join(x, m, normalize):
    """Return squared distances, NaN where a pair is not allowed, and the tolerance of each."""
    w = windows(x, m)
    squares = squared_distances(w, w, normalize)
    index = np.arange(len(w))
    squares[np.abs(index[:, None] - index) <= math.ceil(m / 4)] = np.nan
    if normalize:
        return squares, np.full(squares.shape, 2e-8 * m * w.shape[1])
    return squares, 1e-8 * (squares + energies(w)[:, None] + energies(w))


def assert_nearest(distance, neighbor, squares, tolerances):
    """Check one answer against the row of candidates that it was chosen from."""
    if np.isnan(squares).all():
        assert math.isnan(distance)
        assert neighbor < 0
        return
    best = np.nanargmin(squares)
    assert neighbor >= 0
    assert abs(distance**2 - squares[neighbor]) <= tolerances[neighbor]
    assert squares[neighbor] - squares[best] <= max(tolerances[neighbor], tolerances[best])


def occurrences(
    x, template, limit, normalize, settle, cooldown, scales=(0, math.inf), nearest=False
):
    """Return (start, squared distance, sample count when reported) for each occurrence."""
    m = len(template)
    w, q = windows(x, m), windows(template, m)
    squares = squared_distances(q, w, normalize)[0]
    passes = squares <= limit
    if not flat(q).all():
        scale = np.sqrt(energies(w) / energies(q))
        passes &= (scales[0] <= scale) & (scale <= scales[1])
        if normalize:
            passes &= ~flat(w).all(axis=1)
    found, held, last = [], None, None
    for start in range(len(w)):
        if passes[start]:
            if held is not None:
                held = start if squares[start] < squares[held] else held
            elif last is None or (
                start - last > cooldown and (nearest or not passes[last:start].all())
            ):
                held = start
        if held is not None and start - held == settle:
            found.append((held, squares[held], start + m))
            held, last = None, held
    return found + ([(held, squares[held], held + m + settle)] if held is not None else [])
