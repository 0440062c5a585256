"""Template matching, beside SciPy, plain numpy and the first release.

The rows on real signals need `../shared/data`, and one of them the project's git history.
"""

import itertools
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow.csv
from scipy.signal import find_peaks, oaconvolve

import streamsim as ss
from benchmarks.harness import Row, compare, ecg, median_seconds, random_walk
from benchmarks.labelled_alerts import DATA

ROOT = Path(__file__).parents[2]
RELEASE = "a712b6a"
MONITOR_POINTS = 100_000  # of each signal, since events take most of its time

Templates = dict[str, np.ndarray]

# Run from the root of either version, which then imports its own package.
POINT_BY_POINT = """
import sys, time, numpy as np, streamsim as ss
arrays = dict(np.load(sys.argv[1]))
x = arrays.pop("x")
matcher, seconds = ss.TemplateMatcher(arrays), []
for points in x.reshape(6, -1).tolist():
    began = time.process_time()
    for point in points:
        matcher.update(point)
    seconds.append((time.process_time() - began) / len(points))
print(np.median(seconds[1:]))
"""


def real_signals() -> dict[str, list[np.ndarray]]:
    """Return every ECG record, and an even spread of the metrics by their names."""
    metrics = DATA / "operations"
    paths = {
        "ECG": sorted((DATA / "ecg").glob("mitdb_???.csv.gz")),
        "metrics": sorted(metrics.glob("aiops_*"))[::5] + sorted(metrics.glob("wsd_*"))[::35],
    }
    return {
        kind: [pyarrow.csv.read_csv(path)["value"].to_numpy().astype(float) for path in its_paths]
        for kind, its_paths in paths.items()
        if its_paths
    }


def cut_from(x: np.ndarray, count: int, shortest: int, longest: int) -> Templates:
    rng = np.random.default_rng(1)
    lengths = rng.integers(shortest, longest + 1, count)
    starts = rng.integers(len(x) - longest, size=count)
    return {str(n): x[starts[n] :][: lengths[n]] for n in range(count)}


def about(x: np.ndarray, count: int, length: int) -> Templates:
    return cut_from(x, count, length - length // 10, length + length // 10)


def others(kind: str, count: int, length: int) -> Templates:
    """Other walks, or stretches of the example ECG, which then match again and again."""
    if kind == "ECG":
        return cut_from(ecg(36_000), count, length, length)
    steps = np.random.default_rng(1).standard_normal((count, length))
    return {str(n): row.cumsum() for n, row in enumerate(steps)}


def scipy_matches(x: np.ndarray, wanted: Templates, correlation: float) -> list[np.ndarray]:
    """Return the peaks of each template's correlation. Templates of one length share spreads."""
    x = x - x.mean()
    sums, squares = (np.concatenate([[0], np.cumsum(terms)]) for terms in (x, x * x))
    found = []
    for m, same_length in itertools.groupby(sorted(wanted.values(), key=len), len):
        energies = squares[m:] - squares[:-m] - (sums[m:] - sums[:-m]) ** 2 / m
        norms = np.sqrt(np.maximum(energies, 1e-12))
        for template in same_length:
            centred = template - template.mean()
            dots = oaconvolve(x, centred[::-1] / (np.linalg.norm(centred) or 1), "valid")
            found.append(find_peaks(dots / norms, height=correlation, distance=m // 2)[0])
    return found


def worst(work: str, peer: str, times: list[list[float]], target: float | None) -> Row:
    """Make a row of the signal with the lowest ratio, from pairs of our time and the peer's."""
    times = sorted(times, key=lambda pair: pair[1] / pair[0])
    if len(times) > 1:
        work += f", worst of {len(times)} (best {times[-1][1] / times[-1][0]:.1f}x)"
    return compare(work, times[0][0], peer, times[0][1], target)


def extend(
    kind: str,
    signals: list[np.ndarray],
    count: int,
    length: int,
    target: float,
    correlation: float = 0.9,
) -> Iterator[Row]:
    """The monitor has no target: it also keeps time, and makes an event of every match."""
    times = []
    for x in signals:
        wanted = about(x, count, length)
        matcher = ss.TemplateMatcher(wanted, correlation)
        monitor = ss.Monitor(ss.MatchRule(*item, correlation) for item in wanted.items())
        start = x[:MONITOR_POINTS]
        seconds = median_seconds(
            partial(matcher.extend, x),
            partial(monitor.extend, "series", start),
            partial(scipy_matches, x, wanted, correlation),
            repeats=3 if count * len(x) > 2e6 else 9,
        )
        times.append(np.divide(seconds, [len(x), len(start), len(x)]).tolist())
    work = f"{count} of about {length:,}, {kind}"
    yield worst(work, "SciPy", [[ours, peer] for ours, _, peer in times], target)
    yield worst("The same by `Monitor.extend`", "SciPy", [each[1:] for each in times], None)


def released_checkout() -> Path | None:
    folder = ROOT / "build" / RELEASE
    if not folder.exists():
        archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True)
        if archive.returncode:
            return None
        folder.mkdir(parents=True)
        subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True)
    return folder


def mixed_lengths(kind: str, signals: list[np.ndarray], released: Path) -> Row:
    def seconds(root: Path, arrays: Path) -> float:
        command = [sys.executable, "-c", POINT_BY_POINT, arrays]
        return float(subprocess.check_output(command, cwd=root))

    times = []
    with tempfile.TemporaryDirectory() as folder:
        for x in signals:
            arrays = Path(folder, "arrays.npz")
            np.savez(arrays, x=x[:6000], **cut_from(x, 1000, 32, 511))
            times.append([seconds(root, arrays) for root in (ROOT, released)])
    return worst(f"`update`, 1,000 of 32 to 511, {kind}", RELEASE, times, 4)


def numpy_loop(windows: Iterator[np.ndarray], wanted: dict[str, np.ndarray]) -> None:
    matrix = np.array(list(wanted.values()))
    for window in windows:
        matrix @ window / window.std()


def matcher_update(kind: str, x: np.ndarray) -> Row:
    wanted, points = others(kind, 100, 256), x[:20_000].tolist()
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
    wanted, by_series = others(kind, 10, 128), x[:1_000_000].reshape(2000, 500)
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
    real, released = real_signals(), released_checkout()
    if not real:
        print(f"Skipping the rows on real signals, which need {DATA}", file=sys.stderr)
    if not released:
        print(f"Skipping the rows that need commit {RELEASE}", file=sys.stderr)
    for kind, signals in real.items() if released else ():
        yield mixed_lengths(kind, signals[::2], released)
    for count, length, target in ((1, 256, 3), (10, 32, 3), (10, 4096, 4), (100, 256, 6)):
        for kind, signals in real.items():
            yield from extend(kind, signals, count, length, target)
    yield from extend("random walk at 0.95", [random_walk(500_000)], 100, 256, 20, 0.95)
    noise = np.random.default_rng(0).standard_normal(200_000)
    yield from extend("white noise", [noise], 100, 256, 6)
    long = {"random walk": random_walk(1_000_000), "ECG": ecg(1_000_000)}
    for benchmark in (matcher_update, monitor_extend):
        for kind, x in long.items():
            yield benchmark(kind, x)
