"""Series that go through known regimes."""

import numpy as np

LENGTH = 1500  # of a regime

_SHAPES = {
    "A": lambda steps: np.sin(steps / 8),
    "B": lambda steps: np.sin(steps / 3),
    "C": lambda steps: steps % 40 / 20,
}


def regimes(letters, noise=0.1, seed=0):
    """Return a regime for each letter. `_` is flat, and `?` is missing."""
    steps = np.arange(len(letters) * LENGTH)
    values = np.random.default_rng(seed).normal(0, noise, len(steps))
    for letter, part in zip(letters, steps.reshape(-1, LENGTH), strict=True):
        flat = {"_": 1.0, "?": np.nan}.get(letter)
        values[part] = flat or values[part] + _SHAPES[letter](part)
    return values


def told(changes):
    """Return the part in which each change is, if it is within 64 samples of its start."""
    found = [(round(change.start / LENGTH), change.start) for change in changes]
    assert all(abs(part * LENGTH - start) <= 64 for part, start in found), found
    return [part for part, _ in found]
