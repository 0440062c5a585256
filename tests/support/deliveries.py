"""The example ECG, and ways in which its points may reach a monitor."""

import numpy as np

from tests.support.shared_data import EXAMPLES

TIMES, ECG = np.loadtxt(EXAMPLES / "ecg.csv", delimiter=",", skiprows=1).T
PVC = ECG[5658:5730]
ALL = np.arange(len(ECG))


def retried(rows, size, share, rng, delay=0):
    """Send some batches again, up to `delay` batches later."""
    batches = [(n, rows[at : at + size]) for n, at in enumerate(range(0, len(rows), size))]
    again = [(n + rng.integers(delay + 1), b) for n, b in batches if rng.random() < share]
    return np.concatenate([batch for _, batch in sorted(batches + again, key=lambda b: b[0])])


def delayed(rows, by, share, rng):
    delays = (by + 0.5) * (rng.random(len(rows)) < share)
    return rows[np.argsort(np.arange(len(rows)) + delays, kind="stable")]


def _rows(rows):
    return TIMES[rows], ECG[rows]


def _rng():
    return np.random.default_rng(0)


# Each gives times and values. All but the last have the 84 matches of the clean series.
DELIVERIES = {
    "the last 30 s resent": _rows(np.r_[ALL, ALL[-3600:]]),
    "30 s resent midway": _rows(np.r_[:24_000, 20_400:36_000]),
    "all of it resent": _rows(np.r_[ALL, ALL]),
    "batches retried": _rows(retried(ALL, 20, 0.05, _rng())),
    "batches retried much later": _rows(retried(ALL, 20, 0.05, _rng(), delay=50)),
    "every point twice": _rows(ALL.repeat(2)),
    "5% ten samples late": _rows(delayed(ALL, 10, 0.05, _rng())),
    "times of sending": (1.7e9 + ALL // 120 + ALL % 120 / 1000, ECG),
    "whole seconds": (1.7e9 + ALL // 120, ECG),
    "nanoseconds since boot": (np.round(ALL * (1e9 / 120)), ECG),
    "10% lost": _rows(ALL[_rng().random(len(ALL)) >= 0.1]),
}


def is_right(delivery, matches):
    return 82 <= matches <= 86 if delivery == "10% lost" else matches == 84
