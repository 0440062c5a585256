"""Brute-force answers in extended precision. Nothing here is shared with streamsim."""

import numpy as np
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

TROUBLES = ["offset", "spike", "flat", "rounding", "gap", "reset", "tiny", "fade"]
seeds = st.integers(0, 2**31)
troubles = st.lists(st.sampled_from(TROUBLES), max_size=3)


def troubled(seed, channels, points, kinds=()):
    """Return a walk or noise as `(channels, points)`, with the named troubles in it."""
    random = np.random.default_rng(seed)
    x = random.standard_normal((channels, points))
    x = x.cumsum(axis=1) if seed % 2 else x
    for kind in kinds:
        line, at = x[random.integers(channels)], random.integers(points)
        run = slice(at, at + random.integers(1, points // 3 + 2))
        if kind == "offset":
            line += 1e9
        elif kind == "spike":
            line[at] = 1e12
        elif kind == "flat":
            line[run] = line[at]
        elif kind == "rounding":
            line[run] = random.choice([0.3, 0.1 + 0.2], len(line[run]))
        elif kind == "gap":
            line[at : at + 3] = random.choice([np.nan, np.inf, -np.inf])
        elif kind == "reset":
            line[:at] += 1e9
        elif kind == "tiny":
            line *= 1e-9
        elif kind == "fade":
            line *= np.logspace(0, -20, points)
    return x


def windows(x, length):
    """Return every window of `x[channel]` as `(window, channel, point)`."""
    x = np.where(np.isfinite(x), x, np.nan).astype(np.longdouble)
    return sliding_window_view(np.atleast_2d(x), length, axis=1).transpose(1, 0, 2)


def centred(w):
    w = w - w[..., :1]
    return w - w.mean(axis=-1, keepdims=True)


def spreads(w):
    return np.sqrt((centred(w) ** 2).mean(axis=-1, keepdims=True))


def flat(w):
    return spreads(w) <= 4 * 2.0**-52 * np.abs(w.mean(axis=-1, keepdims=True))


def shapes(w, normalize):
    return centred(w) / np.where(flat(w), np.inf, spreads(w)) if normalize else w


def squared(a, b, length, normalize):
    """Return the squared distance from each window of `a` to each of `b`, and its tolerance."""
    rows, columns = windows(a, length), windows(b, length)
    others = shapes(columns, normalize)
    squares = np.array([((others - row) ** 2).sum(axis=(1, 2)) for row in shapes(rows, normalize)])
    if normalize:
        scale = np.full(squares.shape, 2 * rows[0].size)
    else:
        energies = [(centred(w) ** 2).sum(axis=(1, 2)) for w in (rows, columns)]
        scale = squares + np.add.outer(*energies)
    return squares.astype(float), 1e-8 * scale.astype(float)


def assert_within(actual, expected, tolerance):
    np.testing.assert_array_equal(np.isnan(actual), np.isnan(expected))
    assert not (np.abs(actual - expected) > tolerance).any()


def greedy(costs, k, zone):
    """Take least costs in turn, earliest first, leaving out those within `zone` of one taken."""
    taken = []
    for at in np.argsort(costs, kind="stable"):
        if len(taken) < k and np.isfinite(costs[at]) and all(abs(at - t) > zone for t in taken):
            taken.append(int(at))
    return taken


def blank_diagonal(squares, zone):
    rows, columns = np.indices(squares.shape)
    return np.where(np.abs(rows - columns) <= zone, np.nan, squares)
