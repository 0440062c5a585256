"""Novelty alerts beside river's HalfSpaceTrees and a trailing min/max rule."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from river import anomaly, preprocessing

import streamsim as ss
from benchmarks import labelled_alerts
from benchmarks.harness import Row, compare, duration, median_seconds, random_walk
from benchmarks.labelled_alerts import Scorer, nab_score, spaced, ucr_accuracy
from streamsim.river import MatrixProfileDetector, NoveltyDetector

POINTS = 10_000
TREES = "`MinMaxScaler \\| HalfSpaceTrees`"


def trees() -> Any:
    return preprocessing.MinMaxScaler() | anomaly.HalfSpaceTrees(seed=0)


def score_then_learn(model: Any, values: np.ndarray) -> np.ndarray:
    scores = []
    for value in values.tolist():
        point = {"value": value}
        scores.append(model.score_one(point))
        model.learn_one(point)
    return np.array(scores)


def _beyond_range(values: np.ndarray) -> np.ndarray:
    """Return how far each value lies outside the range of the 8,192 before it, as a share of it."""
    past = pd.Series(values).shift().rolling(8192, min_periods=64)
    low, high = past.min(), past.max()
    return (np.maximum(values - high, low - values) / (high - low + 1e-300)).to_numpy()


def _per_point(values: np.ndarray, *jobs: Callable[[np.ndarray], object]) -> list[float]:
    """Time jobs on fresh stretches of one series. The warming run fills their history."""
    stretches = [iter(values.reshape(-1, POINTS)) for _ in jobs]
    runs = (
        lambda job=job, parts=parts: job(next(parts))
        for job, parts in zip(jobs, stretches, strict=True)
    )
    return [seconds / POINTS for seconds in median_seconds(*runs)]


def _speed(name: str, values: np.ndarray) -> Iterator[Row]:
    detector, forest, batch = NoveltyDetector(), trees(), ss.Novelty()
    monitor = ss.Monitor([ss.NoveltyRule("odd")])
    adapter, profile = MatrixProfileDetector(), ss.MatrixProfile(32)
    ours, peer, extend, update, adapted, bare = _per_point(
        values,
        lambda part: score_then_learn(detector, part),
        lambda part: score_then_learn(forest, part),
        batch.extend,
        lambda part: [monitor.update("s", value) for value in part.tolist()],
        lambda part: score_then_learn(adapter, part),
        lambda part: list(map(profile.update, part.tolist())),
    )
    yield compare(f"`NoveltyDetector`, score then learn, {name}", ours, TREES, peer, 2)
    yield compare(f"`Novelty.extend`, {name}", extend, TREES, peer)
    yield compare(f"`Monitor.update` with a `NoveltyRule`, {name}", update, TREES, peer)
    work, allowed = f"`MatrixProfileDetector`, score then learn, {name}", bare + 2e-6
    yield Row(
        work,
        duration(adapted),
        f"`MatrixProfile.update` {duration(bare)}, plus 2 µs",
        allowed / adapted,
        1,
    )


def _alerts(values: np.ndarray, start: int) -> list[int]:
    return [start + found.end - 1 for found in ss.Novelty().detect(values[start:])]


def _accuracy() -> Iterator[Row]:
    nab, ucr = labelled_alerts.load("nab"), labelled_alerts.load("ucr_anomaly")
    by_start = [
        nab_score(nab, [_alerts(x, start) for x in nab.series]) for start in range(0, 64, 8)
    ]
    ours = by_start[0]
    leader = nab_score(nab, [list(map(int, alerts.split())) for alerts in nab.artime_alerts])
    yield Row("NAB score", f"{ours:.1f}", f"65 wanted; ARTime {leader:.1f}", ours / 65, 1)
    spread = f"mean {np.mean(by_start):.1f}, from {min(by_start):.1f} to {max(by_start):.1f}"
    yield Row("NAB score, starting 0, 8, ... 56 samples in", spread, "")
    hits, offline = (
        ucr_accuracy(ucr, lambda x: ss.Novelty().extend(x)),
        float(ucr.offline_profile_hit.mean()),
    )
    peer = f"offline matrix profile {offline:.3f}, plus 0.1"
    yield Row("UCR accuracy", f"{hits:.3f}", peer, hits / (offline + 0.1), 1)
    peers: dict[str, tuple[Scorer, np.ndarray]] = {
        TREES: (lambda x: score_then_learn(trees(), x), 1 - np.geomspace(0.5, 1e-4, 40)),
        "trailing min/max": (_beyond_range, np.geomspace(1e-3, 1, 40)),
    }
    for name, (scorer, thresholds) in peers.items():
        scores = [scorer(x) for x in nab.series]
        best = max(
            nab_score(nab, [spaced(np.flatnonzero(s >= at)) for s in scores]) for at in thresholds
        )
        yield Row("NAB score", f"{ours:.1f}", f"{name} {best:.1f}")
        yield Row("UCR accuracy", f"{hits:.3f}", f"{name} {ucr_accuracy(ucr, scorer):.3f}")


def _false_alerts() -> Iterator[Row]:
    random, steps = np.random.default_rng(2), np.arange(20_000)

    def normal() -> np.ndarray:
        return random.standard_normal(len(steps))

    kinds = {
        "Gaussian noise": normal,
        "noisy sines": lambda: (
            np.sin(steps / random.uniform(3, 30)) + random.uniform(0, 0.5) * normal()
        ),
        "AR(1) noise, 0.9": lambda: pd.Series(normal()).ewm(alpha=0.1, adjust=False).mean()[100:],
        "exponential noise": lambda: random.exponential(size=len(steps)),
        "log-normal noise": lambda: np.exp(normal()),
        "random walks": lambda: normal().cumsum(),
    }
    for name, draw in kinds.items():
        counts = [len(ss.Novelty().detect(draw())) for _ in range(50)]
        yield Row(
            f"Events in 20,000 points, {name}",
            f"mean {np.mean(counts):.2f}, most {max(counts)}",
            "",
        )


def run() -> Iterator[Row]:
    walk = random_walk(6 * POINTS)
    yield from _speed("random walk", walk)
    yield from _speed(
        "noisy sine", np.sin(np.arange(len(walk)) / 9) + 0.1 * np.diff(walk, prepend=0)
    )
    yield from _false_alerts()
    if labelled_alerts.DATA.exists():
        yield from _accuracy()
