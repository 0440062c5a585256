import numpy as np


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
