"""The same production metrics and rules through Python, `watch`, HTTP and Kafka.

The rules are novelty and silence, at their defaults. Points come in order of time, one of each
series in turn. The peer scores one of the series, and reads and sends nothing.
"""

import asyncio
import statistics
import tempfile
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

import cramjam
import numpy as np
import pandas as pd

import streamsim as ss
from benchmarks.harness import Row, compare, median_seconds
from benchmarks.labelled_alerts import DATA
from benchmarks.metric_bodies import A_REQUEST, START, host_labels
from benchmarks.receiving import seconds_to_receive
from benchmarks.suites.fleets import cpu_seconds
from benchmarks.suites.kafka import Bench, worker_seconds
from benchmarks.suites.novelty import TREES, score_then_learn, trees
from streamsim.formats.remote_write import WriteRequest
from streamsim.labels import series_name
from tools.broker import Broker

FLEETS = (20, 2000), (1000, 2000)  # series, and minutes of each
RULES = ss.NoveltyRule("novelty"), ss.SilenceRule("silence")
OPTIONS = "--novelty", "--silence"
METRIC = "requests"
REPEATS = 3


def excerpts(series: int, minutes: int) -> np.ndarray:
    """Return a column for each series."""
    signals = [pd.read_csv(path)["value"].dropna() for path in sorted(DATA.glob("operations/*"))]
    long_enough, rng = (x for x in signals if len(x) > minutes), np.random.default_rng(0)
    chosen = islice(cycle(long_enough), series)
    return np.array([x.to_numpy()[rng.integers(len(x) - minutes) :][:minutes] for x in chosen]).T


def remote_write(values: np.ndarray) -> Iterator[bytes]:
    for minute, row in enumerate(values.tolist()):
        for first in range(0, len(row), A_REQUEST):
            request, time = WriteRequest(), 1000 * (START + 60 * minute)
            for host, value in enumerate(row[first : first + A_REQUEST], first):
                pairs = {"__name__": METRIC, **host_labels(host)}.items()
                labels = [{"name": name, "value": text} for name, text in pairs]
                request.timeseries.add(labels=labels, samples=[{"value": value, "timestamp": time}])
            yield bytes(cramjam.snappy.compress_raw(request.SerializeToString()))


async def through_kafka(address: str, folder: Path, bodies: list[bytes], points: int) -> float:
    source = Bench(address, folder)
    await source.create()
    await source.produce((b"fleet", body) for body in bodies)
    readers = [Bench(address, folder, source.settings.input) for _ in range(REPEATS)]
    for reader in readers:
        reader.table["format"] = "prometheus"
    return statistics.median([await worker_seconds(each, points, RULES) for each in readers])


def fleet(values: np.ndarray, address: str, folder: Path) -> Iterator[Row]:
    names = [series_name(METRIC, host_labels(host)) for host in range(values.shape[1])]
    times = START + 60 * np.arange(len(values))
    frame = pd.DataFrame(values, pd.to_datetime(times, unit="s").rename("time"), names)
    frame.to_csv(file := folder / "fleet.csv")
    bodies = list(remote_write(values))

    def by_minute() -> None:
        monitor = ss.Monitor(RULES)
        for time, row in zip(times.tolist(), values, strict=True):
            monitor.extend(names, row, np.full(len(row), time))

    *in_python, peer = median_seconds(
        lambda: ss.Monitor(RULES).extend_frame(frame),
        by_minute,
        lambda: score_then_learn(trees(), values[:, 0]),
        repeats=REPEATS,
    )
    ways = ["`extend_frame`, all at once", "`extend`, a minute at a time"]
    seconds = dict(zip(ways, in_python, strict=True))
    seconds["`watch` on a CSV file, with its start"] = statistics.median(
        cpu_seconds("watch", file, *OPTIONS) for _ in range(REPEATS)
    )
    seconds["`watch --receive`, remote write"] = statistics.median(
        seconds_to_receive(bodies, values.size, 1, *OPTIONS) for _ in range(REPEATS)
    )
    seconds["`serve`, remote write in Kafka"] = asyncio.run(
        through_kafka(address, folder, bodies, values.size)
    )
    for way, spent in seconds.items():
        work = f"{way}, {len(names):,} series, a point"
        yield compare(work, spent / values.size, TREES, peer / len(values))


def run() -> Iterator[Row]:
    if not DATA.is_dir():
        print(f"(skipped: {DATA} is missing)")
        return
    with Broker() as broker, tempfile.TemporaryDirectory() as folder:
        for size in FLEETS:
            yield from fleet(excerpts(*size), broker.address, Path(folder))
