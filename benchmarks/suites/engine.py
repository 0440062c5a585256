"""Matrix profiles beside STUMPY and SCAMP, and motif rules beside the first release.

The rows on real signals need `../shared/data`, and those of motif rules the project's git history.
"""

import itertools
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyscamp
import stumpy

import streamsim as ss
from benchmarks.harness import Row, compare, ecg, median_seconds, random_walk
from benchmarks.suites.templates import DATA, RELEASE, ROOT, real_signals, released_checkout, worst

POINTS = 32_768
SERIES, FILLED, TURNS = 1000, 8300, 96  # the series are of each kind

# Run from the root of either version, which then imports its own package.
MOTIFS_IN_TURN = f"""
import json, sys, time, numpy as np, streamsim as ss
def resident():
    return int(open("/proc/self/statm").read().split()[1]) * 4096
def new_monitor():
    return ss.Monitor([ss.MotifRule("repeat", 72)])
signals = dict(np.load(sys.argv[1]))
new_monitor().extend("warm", np.arange(300.0))
names = {{kind: [f"{{kind}}-{{n}}" for n in range({SERIES})] for kind in signals}}
before, monitor, found = resident(), new_monitor(), 0
for kind, rows in signals.items():
    for name, row in zip(names[kind], rows):
        found += len(monitor.extend(name, row[:{FILLED}]))
seconds = dict.fromkeys(signals, 0.0)
for turn in range(2 * {TURNS}):
    for kind, rows in signals.items():
        began = time.process_time()
        found += len(monitor.extend(names[kind], rows[:, {FILLED} + turn]))
        seconds[kind] += (time.process_time() - began) * (turn >= {TURNS}) / {SERIES * TURNS}
print(json.dumps([seconds, (resident() - before) / monitor.stats.series, found]))
"""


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


def whole_profile(x: np.ndarray) -> None:
    ss.MatrixProfile(128, len(x)).extend(x)


def beside_stump(x: np.ndarray) -> Row:
    ours, peer = median_seconds(lambda: whole_profile(x), lambda: stumpy.stump(x, 128), repeats=3)
    return compare(f"`MatrixProfile.extend`, {len(x):,} points, ECG", ours, "`stump`", peer, 10)


def beside_scamp(kind: str, signals: list[np.ndarray]) -> Iterator[Row]:
    """All fill the same triangle of cells, on both sides. By default `StompMotif` is raw."""
    times = [
        median_seconds(
            lambda x=x: whole_profile(x),
            lambda x=x: ss.search.StompMotif(128, n_jobs=1).fit_predict(x),
            lambda x=x: pyscamp.selfjoin(x, 128, threads=1),
            repeats=3,
        )
        for x in (signal[:POINTS] for signal in signals if len(signal) >= POINTS)
    ]
    for at, name in enumerate(("MatrixProfile.extend", "StompMotif")):
        pairs = [[each[at], each[-1]] for each in times]
        yield worst(f"`{name}`, {POINTS:,} points, {kind}", "pyscamp", pairs, 4)


def motifs_in_turn(real: dict[str, list[np.ndarray]], released: Path) -> Iterator[Row]:
    """Each series is an excerpt, has a full history, and gets one point in each batch."""
    rng, length = np.random.default_rng(0), FILLED + 2 * TURNS

    def excerpts(signals: list[np.ndarray]) -> list[np.ndarray]:
        chosen = itertools.islice(itertools.cycle(x for x in signals if len(x) > length), SERIES)
        return [x[rng.integers(len(x) - length) :][:length] for x in chosen]

    with tempfile.TemporaryDirectory() as folder:
        np.savez(path := Path(folder, "signals.npz"), **{k: excerpts(v) for k, v in real.items()})
        command = [sys.executable, "-c", MOTIFS_IN_TURN, path]
        (ours, size, found), (peer, peer_size, expected) = (
            json.loads(subprocess.check_output(command, cwd=root)) for root in (ROOT, released)
        )
    assert found == expected, f"{found} events, but {RELEASE} has {expected}"
    work = f"`MotifRule` of 72, {SERIES * len(real):,} series in turn"
    for kind in real:
        yield compare(f"{work}, {kind}, a point", ours[kind], RELEASE, peer[kind], 3)
    sizes = f"{size / 1e3:,.0f} kB", f"{RELEASE} {peer_size / 1e3:,.0f} kB"
    yield Row(f"{work}, memory a series", *sizes, peer_size / size, 3)


def run() -> Iterator[Row]:
    examples = {"random walk": random_walk(36_000), "ECG": ecg(36_000)}
    for (history, target), kind in itertools.product(((1024, 60), (8192, 30)), examples):
        yield profile_update(kind, examples[kind], history, target)
    yield beside_stump(ecg(POINTS))
    if not (real := real_signals()):
        print(f"Skipping the rows on real signals, which need {DATA}", file=sys.stderr)
        return
    for kind, signals in real.items():
        yield from beside_scamp(kind, signals)
    if released := released_checkout():
        yield from motifs_in_turn(real, released)
    else:
        print(f"Skipping the rows that need commit {RELEASE}", file=sys.stderr)
