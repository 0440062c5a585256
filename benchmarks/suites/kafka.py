"""`streamsim serve` against a real broker: throughput, latency, recovery and memory."""

import asyncio
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

import aiohttp
import msgspec
import numpy as np

import streamsim as ss
from benchmarks.harness import Row, duration, random_walk
from streamsim_connectors.kafka.clients import open_producer
from streamsim_connectors.kafka.events import read_events
from streamsim_connectors.kafka.reader import open_reader
from tests.support.kafka import Group, WorkerProcess, until
from tools.broker import Broker, free_port

SERIES = 2000
LENGTH = 128
REPEATS = 3
RATE = 10_000  # messages a second, for latency
LATENCY_SECONDS = 15
REPLAYED = 4_000_000  # points
TEMPLATES = [random_walk(LENGTH, 100 + seed) for seed in range(10)]
RULES = [ss.MatchRule(f"shape-{number}", shape) for number, shape in enumerate(TEMPLATES)]
PEERS = Path(__file__).parents[1] / "kafka_peers.py"


def walks(series: int, length: int) -> np.ndarray:
    return np.random.default_rng(series).standard_normal((series, length)).cumsum(axis=1).round(3)


def messages(values: np.ndarray, points: int, first: int = 0) -> Iterator[tuple[bytes, bytes]]:
    """Interleave the series, `points` to a message, from their `first` on."""
    names = [f"sensor-{number}" for number in range(len(values))]
    for start in range(first, values.shape[1], points):
        times = [1.7e9 + step for step in range(start, start + points)]
        for name, row in zip(names, values[:, start : start + points].tolist(), strict=True):
            one = points == 1
            body = {"time": times[0], "value": row[0]} if one else {"times": times, "values": row}
            yield name.encode(), msgspec.json.encode({"series": name, **body})


class Bench(Group):
    def __init__(self, address: str, folder: Path, topic: str | None = None) -> None:
        super().__init__(address, uuid.uuid4().hex, folder)
        self.table |= {"metrics": free_port()} | ({"input": topic} if topic else {})

    async def metric(self, name: str) -> float:
        url = f"http://127.0.0.1:{self.table['metrics']}/metrics"
        async with aiohttp.request("GET", url) as response:
            lines = (await response.text()).splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith(name))

    @asynccontextmanager
    async def worker(self, rules: Sequence[ss.Rule] = RULES) -> AsyncIterator[WorkerProcess]:
        worker = self.spawn(rules)
        try:
            await worker.logs("partition running")
            yield worker
        finally:
            worker.kill()

    async def newest_snapshot_bytes(self) -> int:
        """Add up the state topic, from which a worker deletes all that is older."""
        size = 0
        async with open_reader(self.settings, self.settings.state) as reader:
            reader.seek(await reader.start())
            async for records in reader.read_to(await reader.end()):
                size += sum(len(record.value) for record in records)
        return size

    async def has_read(self, points: int) -> None:
        async def done() -> bool:
            await asyncio.sleep(0.2)
            return await self.metric("streamsim_points_total") >= points

        await until(done)


async def worker_seconds(bench: Bench, points: int, rules: Sequence[ss.Rule] = RULES) -> float:
    """CPU seconds for the whole topic, from the moment that the partition is running."""
    async with bench.worker(rules) as worker:
        await bench.has_read(points)
        (running,) = worker.logged("partition running")
        return await bench.metric("process_cpu_seconds_total") - running["cpu_seconds"]


def peer_seconds(peer: str, address: str, topic: str, count: int) -> float:
    command = [sys.executable, PEERS, peer, address, topic, str(count)]
    return float(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


async def throughput(address: str, folder: Path, points: int, length: int) -> list[Row]:
    source = Bench(address, folder)
    await source.create()
    await source.produce(messages(walks(SERIES, length), points))
    topic, count = source.settings.input, SERIES * length // points
    peers = {"bare": ("aiokafka and msgspec", count, 1 / 3)}
    if points == 1:
        peers["quix"] = ("Quix Streams sum", count // 4, 2.0)
    rates: dict[str, list[float]] = {name: [] for name in ("ours", *peers)}
    for _ in range(REPEATS):
        reader = Bench(address, folder, topic)
        rates["ours"].append(count / await worker_seconds(reader, count * points))
        for peer, (_, share, _) in peers.items():
            rates[peer].append(share / peer_seconds(peer, address, topic, share))
    rate = {name: statistics.median(samples) for name, samples in rates.items()}
    work, ours = f"Messages a CPU-second, {points} a message", rate["ours"]
    return [
        Row(work, f"{ours:,.0f}", f"{title} {rate[peer]:,.0f}", ours / rate[peer], target)
        for peer, (title, _, target) in peers.items()
    ]


async def latency(address: str, folder: Path) -> list[Row]:
    """Time each event from the send of the point that releases it to a consumer's receipt."""
    history = 3 * LENGTH
    values = walks(SERIES, history + LATENCY_SECONDS * RATE // SERIES)
    for number, row in enumerate(values):  # one occurrence each, ending at staggered times
        end = history + number % (len(row) - history - LENGTH // 8)
        row[end - LENGTH : end] = TEMPLATES[number % len(TEMPLATES)].round(3)
    monitor, releasing = ss.Monitor(RULES), {}
    for number, row in enumerate(values):
        monitor.extend(name := f"sensor-{number}", row[:history])
        for step, value in enumerate(row[history:]):
            for event in monitor.update(name, value):
                releasing[event.rule, name, event.start] = step * SERIES + number
    records = list(messages(values, 1))[history * SERIES :]
    sent, delays = np.zeros(len(records)), []

    async def listen() -> None:
        async for events in read_events(bench.settings, last=0):
            now = time.perf_counter()
            delays.extend(now - sent[releasing[e.rule, e.series, e.start]] for e in events)

    bench = Bench(address, folder)
    await bench.create()
    await bench.produce(messages(values[:, :history], LENGTH))
    async with bench.worker(), open_producer(bench.settings) as producer:
        await bench.caught_up()
        await asyncio.sleep(0.5)
        listening = asyncio.create_task(listen())
        await asyncio.sleep(1)
        cpu, began, done = await bench.metric("process_cpu_seconds_total"), time.perf_counter(), 0
        while done < len(records):
            await asyncio.sleep(0.002)
            due = min(len(records), int((time.perf_counter() - began) * RATE))
            sent[done:due] = time.perf_counter()
            for key, value in records[done:due]:
                await producer.send(bench.settings.input, value, key)
            done = due
        load = (await bench.metric("process_cpu_seconds_total") - cpu) / LATENCY_SECONDS
        await until(lambda: len(delays) >= len(releasing), 30)
        listening.cancel()
        await asyncio.wait([listening])
    median, p99 = np.percentile(delays, [50, 99]).tolist()
    work = f"Point to visible event at {RATE:,} messages a second, {len(delays):,} events"
    ours = f"median {duration(median)}, p99 {duration(p99)}, {load:.0%} of a core"
    return [Row(work, ours, "p99 of 100 ms", 0.1 / p99, 1.0)]


async def footprint(address: str, folder: Path, series: int) -> list[Row]:
    bench, values = Bench(address, folder), walks(series, 200 + REPLAYED // series)
    records = list(messages(values, 100))
    await bench.create()
    await bench.produce(records[: 2 * series])
    async with bench.worker() as worker:
        await bench.caught_up()
        steady = await bench.metric("process_resident_memory_bytes")
        await worker.terminate()
    size = worker.logged("snapshot started")[-1]["bytes"]
    async with bench.worker():
        await bench.produce(records[2 * series :])
        await bench.caught_up()
    began = time.perf_counter()
    async with bench.worker() as worker:
        total = time.perf_counter() - began
        (running,) = worker.logged("partition running")
        status = Path(f"/proc/{worker.process.pid}/status").read_text()
    peak = 1024 * int(status.partition("VmHWM:")[2].split()[0])
    memory = "{:.0f} MiB, {:.0f} at its peak in recovery; snapshot {:.0f} MiB".format(
        *(amount / 2**20 for amount in (steady, peak, size))
    )
    recovery = f"Recovery, {series:,} series, replaying {100 * running['replayed']:,} points"
    return [
        Row(f"Memory, {series:,} series", memory, ""),
        Row(recovery, f"{duration(running['seconds'])}; {duration(total)} from the kill", ""),
    ]


def run() -> Iterator[Row]:
    with Broker() as broker, tempfile.TemporaryDirectory() as scratch:
        place = broker.address, Path(scratch)
        yield from asyncio.run(throughput(*place, points=1, length=500))
        yield from asyncio.run(throughput(*place, points=100, length=5000))
        yield from asyncio.run(latency(*place))
        for series in (SERIES, 10 * SERIES):
            yield from asyncio.run(footprint(*place, series))
