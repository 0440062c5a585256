"""Awkward streams, and ways to cut them into batches."""

import numpy as np
from hypothesis import strategies as st

seeds = st.integers(0, 2**32 - 1)


def awkward(seed, length):
    """A walk or noise, with offsets, spikes, flat runs, whole numbers and gaps."""
    rng = np.random.default_rng(seed)
    x = rng.standard_normal(length)
    x = x.cumsum() if rng.random() < 0.6 else x
    x = np.round(x) if rng.random() < 0.4 else x
    for kind in rng.integers(0, 7, rng.integers(0, 8)):
        at = rng.integers(length)
        span = slice(at, at + rng.integers(1, length // 4 + 2))
        if kind == 0:
            x[span] += 1e9
        elif kind == 1:
            x[at] = 1e12
        elif kind == 2:
            x[span] = x[at]
        elif kind == 3:
            x[at : at + 3] = rng.choice([np.nan, np.inf, -np.inf])
        elif kind == 4:
            x[span] *= 1e-20
        elif kind == 5:
            x[span] = rng.choice([0.3, 0.1 + 0.2], len(x[span]))
    return x * rng.choice([1, 1, 1e-9, 1e9])


def batches(seed, x):
    rng = np.random.default_rng(seed)
    sizes = rng.choice([0, 1, 2, 5, 9, 60, 700], len(x))
    edges = np.cumsum(sizes)
    return np.split(x, edges[edges < len(x)])
