"""A regime rule beside claspy's streaming ClaSS, on a steady series that keeps the history full."""

from collections.abc import Iterator

import numpy as np

import streamsim as ss
from benchmarks import isolated_peers
from benchmarks.harness import Row, compare, ecg, median_seconds

HISTORY, POINTS = 10_000, 40_000


def run() -> Iterator[Row]:
    # Eight beats over and over, with fresh noise.
    beats = np.resize(ecg(2000)[1000:1520], POINTS + HISTORY)
    series = beats + np.random.default_rng(0).normal(0, 0.02, len(beats))
    peer = isolated_peers.run("regimes", series=series[: HISTORY + 2500], history=HISTORY)
    first, rest = series[:HISTORY], series[HISTORY:]

    def in_a_batch(history: int = HISTORY) -> None:
        monitor = ss.Monitor([ss.RegimeRule("regime", history=history)])
        assert not monitor.extend("s", first) + monitor.extend("s", rest)

    def point_by_point() -> None:
        (detector := ss.Regimes(HISTORY)).extend(first)
        for value in rest.tolist():
            detector.update(value)

    jobs = {
        "`RegimeRule`, a point in a batch": in_a_batch,
        "`Regimes.update`": point_by_point,
        "`RegimeRule` with twice the history": lambda: in_a_batch(2 * HISTORY),
    }
    for work, seconds, target in zip(
        jobs, median_seconds(*jobs.values(), repeats=3), (25, 25, None), strict=True
    ):
        yield compare(work, seconds / POINTS, "claspy", float(peer["seconds"]), target)
