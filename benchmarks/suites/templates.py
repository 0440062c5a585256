"""Template matching, beside SciPy and plain numpy."""

import itertools
from collections.abc import Iterator

import numpy as np
from scipy.signal import oaconvolve

import streamsim as ss
from benchmarks.harness import Row, compare, ecg, median_seconds, random_walk


def templates(kind: str, count: int, length: int) -> dict[str, np.ndarray]:
    """Other walks, other noise, or stretches of the same ECG, which then match again and again."""
    rng = np.random.default_rng(1)
    if kind == "ECG":
        beats = ecg(36_000)
        starts = rng.integers(len(beats) - length, size=count)
        return {str(n): beats[start : start + length] for n, start in enumerate(starts)}
    steps = rng.standard_normal((count, length))
    return {str(n): row if kind == "white noise" else row.cumsum() for n, row in enumerate(steps)}


def matcher_extend(kind: str, x: np.ndarray, count: int, target: float) -> Row:
    """The peer only takes dot products: it neither normalises them nor finds matches."""
    wanted = templates(kind, count, 256)
    matcher = ss.TemplateMatcher(wanted, min_correlation=0.95)
    mine, peer = median_seconds(
        lambda: matcher.extend(x),
        lambda: [oaconvolve(x, template[::-1], "valid")[0] for template in wanted.values()],
        repeats=3 if count > 1 else 15,
    )
    work = f"`TemplateMatcher.extend`, {count} of 256, {kind}, a point"
    return compare(work, mine / len(x), "`oaconvolve`", peer / len(x), target)


def numpy_loop(windows: Iterator[np.ndarray], wanted: dict[str, np.ndarray]) -> None:
    matrix = np.array(list(wanted.values()))
    for window in windows:
        matrix @ window / window.std()


def matcher_update(kind: str, x: np.ndarray) -> Row:
    wanted, points = templates(kind, 100, 256), x[:20_000].tolist()
    matcher = ss.TemplateMatcher(wanted, min_correlation=0.95)

    def ours():
        for point in points:
            matcher.update(point)

    mine, peer = median_seconds(
        ours, lambda: numpy_loop((x[at : at + 256] for at in range(len(points))), wanted)
    )
    work = f"`TemplateMatcher.update`, 100 of 256, {kind}"
    return compare(work, mine / len(points), "numpy loop", peer / len(points), 3)


def monitor_extend(kind: str, x: np.ndarray) -> Row:
    """Each batch holds one point for each of half the series."""
    wanted, by_series = templates(kind, 10, 128), x[:1_000_000].reshape(2000, 500)
    monitor = ss.Monitor(ss.MatchRule(name, values, 0.95) for name, values in wanted.items())
    names = [f"sensor-{number}" for number in range(2000)]
    halves = names[:1000], names[1000:]
    batches = enumerate(np.ascontiguousarray(by_series.T).reshape(-1, 1000))

    def ours(count=100):
        for number, values in itertools.islice(batches, count):
            monitor.extend(halves[number % 2], values)

    ours(300)
    mine, peer = median_seconds(
        ours,
        lambda: numpy_loop((row[at : at + 128] for at in range(10) for row in by_series), wanted),
    )
    work = f"`Monitor.extend`, 2,000 series, 10 of 128, {kind}, a point"
    return compare(work, mine / 100_000, "numpy loop", peer / 20_000, 8)


def run() -> Iterator[Row]:
    long = {"random walk": random_walk(1_000_000), "ECG": ecg(1_000_000)}
    for (count, target), kind in itertools.product(((100, 10), (1, 2)), long):
        yield matcher_extend(kind, long[kind], count, target)
    for count in (100, 1):
        noise = np.random.default_rng(0).standard_normal(1_000_000)
        yield matcher_extend("white noise", noise, count, 0.7)
    for benchmark in (matcher_update, monitor_extend):
        for kind, x in long.items():
            yield benchmark(kind, x)
