"""Bags of patterns beside pyts, and fABBA beside its authors' package."""

import sys
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from fABBA import fABBA
from pyts.transformation import BagOfPatterns as PytsBag

import streamsim as ss
from benchmarks.harness import Row, compare, duration, ecg, median_seconds, random_walk
from benchmarks.suites.templates import DATA, real_signals, worst

MILLION = 1_000_000


def _beside_pyts(ours: Callable[[], object], rows: np.ndarray, window: int) -> list[float]:
    """Time a first call, which finds the caches full of the peer's data, a second, and pyts."""
    peer = partial(PytsBag(window_size=window, word_size=6, n_bins=4).fit_transform, rows)
    return median_seconds(ours, ours, peer)


def _bag(kind: str, signals: list[np.ndarray], points: int) -> Row:
    times = [
        _beside_pyts(lambda x=x: ss.BagOfPatterns(128).extend(x), x[None], 128)[::2]
        for x in (signal[:points] for signal in signals if len(signal) >= points)
    ]
    work = f"`BagOfPatterns.extend`, window 128, a first call, {points:,} points of {kind}"
    return worst(work, "pyts", times, 500)


def _matrix(name: str, rows: np.ndarray, window: int) -> Row:
    def count() -> object:
        return ss.search.PatternMatrix(rows, window).vocabulary

    work = f"`PatternMatrix`, window {window}, {len(rows):,} {name} of {rows.shape[1]:,}"
    first, second, theirs = _beside_pyts(count, rows, window)
    row = compare(work, second, "pyts", theirs, 300)
    row.ours += f" (first call {duration(first)})"
    return row


def _fabba(name: str, x: np.ndarray, tol: float) -> Row:
    x, model = (x - x.mean()) / x.std(), ss.FABBA(tol)
    theirs = fABBA(tol=tol, alpha=0.5, verbose=0)
    ours, peer, with_anchors = median_seconds(
        lambda: model.fit_transform(x),
        lambda: theirs.fit_transform(x),
        lambda: model.fit_transform(x).anchors,
    )
    each = len(x) / len(model.pieces_)
    work = f"`FABBA.fit_transform`, 10^6 points of {name}, {each:,.0f} a piece"
    row = compare(work, ours, "fABBA", peer, 10)
    row.ours += f" (with anchors {duration(with_anchors)})"
    return row


def _per_point(x: np.ndarray) -> Iterator[Row]:
    points, beats = x.tolist(), {"beats": x[:1000]}
    jobs = {
        "`BagOfPatterns.update`": lambda: list(map(ss.BagOfPatterns(128).update, points)),
        "`BagOfPatterns.extend` with a history": lambda: ss.BagOfPatterns(128, 6, 4, 8192).extend(
            x
        ),
        '`method="bop"`, a template of 1,000': lambda: ss.TemplateMatcher(
            beats, method="bop"
        ).extend(x),
        '`method="abba"`, a template of 72': lambda: ss.TemplateMatcher(
            {"pvc": x[5658:5730]}, method="abba"
        ).extend(x),
        "`StreamingABBA.update`": lambda: list(map(ss.StreamingABBA().update, points)),
        "`StreamingABBA.extend`": lambda: ss.StreamingABBA().extend(x),
    }
    for work, seconds in zip(jobs, median_seconds(*jobs.values()), strict=True):
        yield Row(f"{work}, ECG", f"{duration(seconds / len(x))} a point", "")


def run() -> Iterator[Row]:
    heart, walk = ecg(36_000), random_walk(MILLION)
    if not (real := real_signals()):
        print(f"Skipping the rows on real signals, which need {DATA}", file=sys.stderr)
    for points in (32_768, 200_000):
        for kind, signals in real.items():
            yield _bag(kind, signals[:3], points)
    yield _matrix("random walks", walk[:200_000].reshape(100, -1), 128)
    yield _matrix("random walks", walk[:256_000].reshape(1000, -1), 32)
    yield _matrix("ECG excerpts", heart.reshape(10, -1), 128)
    yield _fabba("noise", np.diff(walk), 0.5)
    yield _fabba("ECG", ecg(MILLION), 0.1)
    yield _fabba("a random walk", walk, 0.0005)
    yield from _per_point(heart)
