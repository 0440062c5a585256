"""Novelty on many series: their memory and time in one process, and in a Kafka worker."""

import asyncio
import multiprocessing
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

import streamsim as ss
from benchmarks.harness import Row, compare, duration
from benchmarks.suites.kafka import Bench, messages
from benchmarks.suites.snapshots import resident
from benchmarks.suites.templates import RELEASE, released_checkout
from tests.support.kafka import until
from tools.broker import Broker

_START = 1.7e9
_ROUNDS = 45  # minutes, so that some begin a quarter of an hour
_POINTS_AT_ONCE = 1 << 15
_PATIENCE = 3600
_ROOM = "32GB"  # the budget charges twice what a series takes, for the moment when arrays grow

# The same work for the first release, from its own folder. Its series are 20 times as large.
_RELEASED = """
import time, numpy as np, streamsim as ss
monitor, random = ss.Monitor([ss.NoveltyRule("odd")]), np.random.default_rng(0)
names, minutes = [f"sensor-{number}" for number in range(1000)], np.arange(8192 + 20)
values = np.sin(minutes / random.uniform(3, 30, (1000, 1))) + random.normal(0, 0.1, (1000, 8212))
for name, row in zip(names, values):
    monitor.extend(name, row[:8192], 1.7e9 + 60 * minutes[:8192])
began = time.process_time()
for minute in minutes[8192:]:
    monitor.extend(names, values[:, minute], np.full(1000, 1.7e9 + 60 * minute))
print((time.process_time() - began) / 20_000)
"""


def _fleet(series: int, past: int, shape: bool) -> tuple[float, list[float]]:
    """Return the resident bytes a series, and the CPU seconds of rounds of one point each."""
    rule = ss.NoveltyRule("odd", shape=shape)
    monitor = ss.Monitor([rule], max_series=series, max_memory=_ROOM)
    random = np.random.default_rng(0)
    monitor.warm_up()
    names = [f"sensor-{number}" for number in range(series)]
    periods = random.uniform(3, 30, series)

    def values(which: slice, minutes: np.ndarray) -> np.ndarray:
        waves = np.sin(minutes / periods[which, None])
        return (waves + random.normal(0, 0.1, waves.shape)).ravel()

    empty, minutes, group = (
        resident("VmRSS"),
        np.arange(past),
        max(_POINTS_AT_ONCE // past, 1),
    )
    for first in range(0, series, group):
        some = names[which := slice(first, first + group)]
        owners = ss.Coded(some, np.repeat(np.arange(len(some)), past))
        monitor.extend(owners, values(which, minutes), np.tile(_START + 60 * minutes, len(some)))
    rounds = []
    for minute in range(past, past + _ROUNDS):
        point, times = values(slice(None), np.array(minute)), np.full(series, _START + 60 * minute)
        began = time.process_time()
        monitor.extend(names, point, times)
        rounds.append(time.process_time() - began)
    assert monitor.stats.series == series
    return (resident("VmRSS") - empty) / series, rounds


def _in_new_process(series: int, past: int, shape: bool) -> tuple[float, list[float]]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_fleet, series, past, shape).result()


def in_turn(series: int = 20_000, past: int = 8192) -> Iterator[Row]:
    """Noisy sines with full histories, which take turns to give one point."""
    released = released_checkout()
    old = released and float(
        subprocess.check_output([sys.executable, "-c", _RELEASED], cwd=released)
    )
    cases = (True, "", 64_000, 5), (False, ", `shape=False`", 16_000, 30)
    for shape, label, budget, target in cases:
        size, rounds = _in_new_process(series, past, shape)
        work, ours = f"Resident memory a series{label}", f"{size / 1000:.1f} kB"
        yield Row(work, ours, f"budget {budget // 1000} kB", budget / size, 1)
        work = f"A point, {series:,} series in turn{label}"
        seconds = statistics.mean(rounds) / series
        yield (
            compare(work, seconds, RELEASE, old, target)
            if old
            else Row(work, duration(seconds), "")
        )


def in_one_process(series: int = 1_000_000, past: int = 288) -> Iterator[Row]:
    """Series just past their warm-up. Their state is as large as it will ever be."""
    size, rounds = _in_new_process(series, past, False)
    ours = f"{duration(statistics.mean(rounds))} a minute, at most {duration(max(rounds))}"
    work = f"{series:,} series, `shape=False`, a point a minute each"
    yield Row(work, f"{ours}; {size * series / 1e9:.3g} GB", "60 s", 60 / max(rounds), 1)


async def _serve(address: str, folder: Path, series: int, shape: bool) -> list[Row]:
    """Stop a worker so that it takes a snapshot, and then kill the next one."""
    bench, rules = Bench(address, folder), [ss.NoveltyRule("odd", shape=shape)]
    bench.table["session_timeout"] = 10
    values = np.random.default_rng(0).normal(20, 1, (series, 320)).round(2)
    values[0, -1] = 100

    async def start() -> float:
        began, worker = time.perf_counter(), bench.spawn(rules, monitor={"max_memory": _ROOM})
        await until(lambda: worker.logged("partition running"), _PATIENCE)
        return time.perf_counter() - began

    async def send(start: int, stop: int) -> None:
        await bench.produce(messages(values[:, :stop], stop - start, start))
        await bench.caught_up(seconds=_PATIENCE)

    await bench.create()
    try:
        await start()
        await send(0, 300)
        memory, first = await bench.metric("process_resident_memory_bytes"), bench.workers[-1]
        began = time.perf_counter()
        first.process.terminate()
        await asyncio.to_thread(first.process.wait)
        saving, size = time.perf_counter() - began, first.logged("snapshot started")[-1]["bytes"]
        sent = await bench.newest_snapshot_bytes()
        await start()
        await send(300, 310)
        bench.workers[-1].kill()
        recovery = await start()
        await send(310, 320)
    finally:
        for worker in bench.workers:
            worker.kill()
    assert ("sensor-0", 320) in {(event.series, event.end) for event in await bench.events()}
    fleet = f"{series:,} series in `serve`{'' if shape else ', `shape=False`'}"
    snapshot = f"{size / 1e6:,.0f} MB, {sent / 1e6:,.0f} MB in Kafka, {duration(saving)}"
    return [
        Row(f"Memory, {fleet}", f"{memory / 1e6:,.0f} MB", ""),
        Row(f"Snapshot, {fleet}", snapshot, ""),
        Row(f"From a kill to running again, {fleet}", duration(recovery), ""),
    ]


def through_kafka(series: int = 100_000) -> Iterator[Row]:
    for shape in (False, True):
        with Broker() as broker, tempfile.TemporaryDirectory() as scratch:
            yield from asyncio.run(_serve(broker.address, Path(scratch), series, shape))


def run() -> Iterator[Row]:
    yield from in_turn()
    yield from in_one_process()
    yield from through_kafka()
