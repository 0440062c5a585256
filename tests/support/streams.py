"""Streams with the faults of real sensors, and ways to cut them into batches."""

import numpy as np
from hypothesis import strategies as st

Q = np.array([1, 3, 2, 7, 4, 6, 0, 5], float)
FAULTS = ("offset", "spike", "step", "flat", "gap", "fade", "scale")

seeds = st.integers(0, 2**32 - 1)
faults = st.sets(st.sampled_from(FAULTS))


def stream(rng, length, faults=(), channels=1):
    shape = (length, channels)
    x = rng.standard_normal(shape)
    kind = rng.integers(3)
    if kind == 1:
        x = x.cumsum(axis=0)
    elif kind == 2:
        x = 0.1 * x + np.sin(np.arange(length) / rng.uniform(1, 6))[:, None]

    def stretches(longest):
        for start in rng.integers(length, size=3):
            yield slice(start, start + rng.integers(1, longest + 1)), rng.integers(channels)

    if "fade" in faults:
        x *= np.logspace(0, -20, length)[:, None]
    if "scale" in faults:
        x *= 10.0 ** rng.integers(-12, 12)
    if "step" in faults:
        x[: rng.integers(length)] += 1e9 * np.abs(x).max()
    elif "offset" in faults:
        x += 1e9 * np.abs(x).max()
    for fault, longest in (("spike", 1), ("flat", length // 6 + 1), ("gap", 3)):
        for where in stretches(longest) if fault in faults else ():
            spike, level = 1e12 * np.nanmedian(np.abs(x)), x[where][0]
            x[where] = {"spike": spike, "flat": level, "gap": rng.choice([np.nan, np.inf])}[fault]
    return x[:, 0] if channels == 1 else x


def cuts(rng, length):
    """Yield slices of mixed sizes, single points and empty ones among them."""
    start = 0
    while start < length:
        stop = start + rng.choice([0, 1, 1, 2, 7, 9, 64, 300, 2000])
        yield slice(start, min(stop, length))
        start = stop


def planted(rng, length, shape, starts, noise=0.01):
    x = noise * rng.standard_normal(length)
    for start in starts:
        x[start : start + len(shape)] += shape
    return x
