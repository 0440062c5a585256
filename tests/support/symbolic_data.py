import functools

import numpy as np
import pandas as pd

from tests.support.shared_data import shared

RECORDS = (106, 116, 119, 208, 221)


@functools.cache
def ecg(record):
    return pd.read_csv(shared(f"ecg/mitdb_{record}.csv.gz"))["value"].to_numpy()


def ecg_excerpts(each=8, length=10_800):
    """Half-minute excerpts from all over each record, and their records."""
    starts = np.linspace(0, len(ecg(106)) - length, each).astype(int)
    return [ecg(n)[at : at + length] for n in RECORDS for at in starts], np.repeat(RECORDS, each)


def ucr(name, part):
    table = np.loadtxt(next(shared("ucr_classification").glob(f"{name}_{part}.tsv*")))
    return table[:, 1:], table[:, 0]


WAVES = {
    "sine": lambda phase: np.sin(2 * np.pi * phase),
    "triangle": lambda phase: 4 * np.abs(phase % 1 - 0.5) - 1,
    "square": lambda phase: np.where(phase % 1 < 0.5, 1.0, -1.0),
    "saw": lambda phase: 2 * (phase % 1) - 1,
}


def waves(seed, each, kinds=("sine", "square", "saw")):
    """Noisy waves of any length, phase, size and level, and their kinds."""
    rng = np.random.default_rng(seed)
    labels = [kind for kind in kinds for _ in range(each)]
    series = []
    for kind in labels:
        phase = np.arange(rng.integers(300, 700)) / 40 + rng.random()
        wave = WAVES[kind](phase) + 0.03 * rng.standard_normal(len(phase))
        series.append(wave * rng.uniform(0.1, 50) + rng.uniform(-1e3, 1e3))
    return series, labels


def two_channels(seed, each):
    """Return `(cases, 2, 150)` and labels of four classes, of which each channel shows only two."""
    rng, steps = np.random.default_rng(seed), np.arange(150)
    shapes = {"saw": steps % 15 / 7, "sine": np.sin(steps / 4)}
    kinds = [(x, y) for x in shapes for y in shapes] * each
    cases = np.array([[np.roll(shapes[name], rng.integers(30)) for name in kind] for kind in kinds])
    return cases + rng.normal(0, 0.05, cases.shape), ["-".join(kind) for kind in kinds]
