"""Matrix profiles, beside STUMPY and SCAMP."""

import itertools
from collections.abc import Iterator

import numpy as np
import pyscamp
import stumpy

import streamsim as ss
from benchmarks.harness import Row, compare, ecg, median_seconds, random_walk


def signals(length: int) -> dict[str, np.ndarray]:
    return {"random walk": random_walk(length), "ECG": ecg(length)}


def profile_update(kind: str, x: np.ndarray, history: int, target: float) -> Row:
    ours, theirs = ss.MatrixProfile(128, history), stumpy.stumpi(x[:history], 128)
    ours.extend(x[:history])
    our_points, their_points = (itertools.cycle(x[history:].tolist()) for _ in range(2))

    def feed(update, points, count):
        for point in itertools.islice(points, count):
            update(point)

    mine, peer = median_seconds(
        lambda: feed(ours.update, our_points, 20_000),
        lambda: feed(theirs.update, their_points, 500),
    )
    work = f"`MatrixProfile.update`, history {history:,}, {kind}"
    return compare(work, mine / 20_000, "`stumpi.update`", peer / 500, target)


def profile_extend(kind: str, x: np.ndarray) -> Iterator[Row]:
    """All three fill the same triangle of cells, on both sides."""
    mine, stump, scamp = median_seconds(
        lambda: ss.MatrixProfile(128, len(x)).extend(x),
        lambda: stumpy.stump(x, 128),
        lambda: pyscamp.selfjoin(x, 128, threads=1),
        repeats=3,
    )
    work = f"`MatrixProfile.extend`, {len(x):,} points, {kind}"
    yield compare(work, mine, "`stump`", stump, 10)
    yield compare(work, mine, "pyscamp", scamp, 2.5)


def run() -> Iterator[Row]:
    long = signals(1_000_000)
    for (history, target), kind in itertools.product(((1024, 60), (8192, 30)), long):
        yield profile_update(kind, long[kind][:36_000], history, target)
    for kind, x in signals(32_768).items():
        yield from profile_extend(kind, x)
