"""Made-up streams, with and without the faults of real sensors, and ways to feed them."""

import pickle

import numpy as np
from hypothesis import strategies as st

import streamsim as ss

Q = np.array([1, 3, 2, 7, 4, 6, 0, 5], float)
FAULTS = ("offset", "spike", "step", "flat", "gap", "fade", "scale")

seeds = st.integers(0, 2**32 - 1)
faults = st.sets(st.sampled_from(FAULTS))


def noise(length, seed=0):
    return np.random.default_rng(seed).standard_normal(length)


def sine(length, period=50, spread=0.1, seed=0):
    return np.sin(np.arange(length) * 2 * np.pi / period) + spread * noise(length, seed)


def eventful(length=4000, seed=0):
    """A noisy sine with a spike, a missing stretch, a flat stretch and a lasting shift."""
    values = sine(length, seed=seed)
    values[900] += 6
    values[1400:1410] = np.nan
    values[2100:2160] = 0.1 * noise(60, seed + 1)
    values[3000:] += 8
    return values


def planted(rng, length, shape, starts, noise=0.01):
    x = noise * rng.standard_normal(length)
    for start in starts:
        x[start : start + len(shape)] += shape
    return x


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


def cuts(rng, length):
    """Yield slices of mixed sizes, single points and empty ones among them."""
    start = 0
    while start < length:
        stop = start + rng.choice([0, 1, 1, 2, 7, 9, 64, 300, 2000])
        yield slice(start, min(stop, length))
        start = stop


def batches(seed, x):
    return [x[part] for part in cuts(np.random.default_rng(seed), len(x))]


def in_pieces(rng, matcher, x):
    found = []
    for part in cuts(rng, len(x)):
        found += matcher.extend(x[part])
        if rng.random() < 0.1:
            matcher = pickle.loads(pickle.dumps(matcher))
    return found + matcher.flush()


def at_once(matcher, x):
    return matcher.extend(x) + matcher.flush()


def monitored(rng, rule, x):
    """Return the events of one series that takes turns with another."""
    monitor, events = ss.Monitor([rule], shapes=True), []
    for part in cuts(rng, len(x)):
        events += monitor.extend("watched", x[part]) + monitor.extend("other", x[::-1][part])
        if rng.random() < 0.1:
            monitor = ss.Monitor.restore(monitor.snapshot())
    return [event for event in events + monitor.flush() if event.series == "watched"]


def spans(matches):
    return [(match.start, match.end) for match in matches]
