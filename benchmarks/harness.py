"""Timing and reporting shared by the suites."""

import gc
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np


@dataclass
class Row:
    """One comparison. `ratio` is how many times better streamsim is; `target` is its goal."""

    work: str
    ours: str
    peer: str
    ratio: float | None = None
    target: float | None = None

    @property
    def short(self) -> bool:
        return self.ratio is not None and self.target is not None and self.ratio < self.target

    def __str__(self) -> str:
        ratio = "" if self.ratio is None else f"{self.ratio:,.{1 if self.ratio < 100 else 0}f}x"
        target = "" if self.target is None else f"{self.target:.3g}x{' (short)' * self.short}"
        return f"| {self.work} | {self.ours} | {self.peer} | {ratio} | {target} |"


def median_seconds(
    *jobs: Callable[[], object], repeats: int = 5, clock: Callable[[], float] = time.process_time
) -> list[float]:
    """Warm each job, then time them in turn so that all meet the same noise."""
    # Or a job that makes many objects would pay for scanning everything that the suite imported.
    gc.collect()
    gc.freeze()
    samples: list[list[float]] = [[] for _ in jobs]
    for _ in range(repeats + 1):
        for job, seconds in zip(jobs, samples, strict=True):
            began = clock()
            job()
            seconds.append(clock() - began)
    gc.unfreeze()
    return [statistics.median(seconds[1:]) for seconds in samples]


def duration(seconds: float) -> str:
    seconds = float(f"{seconds:.3g}")  # or 999.7 ns would be written as 1e+03 ns
    for unit, size in (("s", 1.0), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e9:.3g} ns"


def compare(
    work: str, ours: float, peer_name: str, peer: float, target: float | None = None
) -> Row:
    """Make a row from two times for the same work."""
    return Row(work, duration(ours), f"{peer_name} {duration(peer)}", peer / ours, target)


def random_walk(length: int, seed: int = 0) -> np.ndarray:
    return np.random.default_rng(seed).standard_normal(length).cumsum()


def ecg(length: int) -> np.ndarray:
    """Return the example ECG, repeated as far as needed."""
    path = Path(__file__).parents[1] / "examples" / "data" / "ecg.csv"
    return np.resize(np.loadtxt(path, delimiter=",", skiprows=1, usecols=1), length)
