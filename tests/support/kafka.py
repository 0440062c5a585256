"""A group under test: its topics, its worker processes, and the offline run to compare with."""

import asyncio
import json
import subprocess
import time
from collections import defaultdict
from contextlib import asynccontextmanager
from pathlib import Path

import aiohttp
import numpy as np

import streamsim as ss
from streamsim_connectors.kafka.clients import open_producer
from streamsim_connectors.kafka.events import read_events
from streamsim_connectors.kafka.reader import open_reader
from streamsim_connectors.kafka.service import serve
from streamsim_connectors.kafka.settings import KafkaSettings
from streamsim_connectors.kafka.store import Store, parse_checkpoint
from streamsim_connectors.kafka.topics import Topic, ensure_topics
from tests.support.command_line import COMMAND, PATIENCE

PHASE = np.linspace(0, 1, 32)
BUMP = np.exp(-(((PHASE - 0.4) / 0.15) ** 2)).round(4)
WAVE = np.sin(2 * np.pi * PHASE).round(4)
ONE_BUMP = [*BUMP, *-BUMP]
MATCH = ss.MatchRule("bump", BUMP, min_correlation=0.8)
EVERY_KIND = (
    MATCH,
    ss.NearestRule("wave", WAVE, k=3, history=512),
    ss.MotifRule("repeat", window=24, history=256),
)


async def until(condition, seconds=PATIENCE):
    """Poll a function, plain or async, and return its first true result."""
    deadline = time.monotonic() + seconds
    while True:
        result = condition()
        if result := await result if asyncio.iscoroutine(result) else result:
            return result
        assert time.monotonic() < deadline, "timed out"
        await asyncio.sleep(0.1)


def batch(values, key=b"a"):
    return key, json.dumps({"values": np.asarray(values).tolist()}).encode()


async def run_once(group, **options):
    async with group.serving(**options):
        await group.caught_up()


def by_series(events):
    grouped = defaultdict(list)
    for event in events:
        grouped[event.series].append(event.to_json())
    return dict(grouped)


def rules_toml(rules, **tables):
    def table(header, entries):
        lines = [f"{key} = {json.dumps(v)}" for key, v in entries.items() if v is not None]
        return "\n".join([header, *lines, ""])

    parts = [table(f"[{name}]", entries) for name, entries in tables.items()]
    return "\n".join(parts + [table("[[rule]]", rule.to_dict()) for rule in rules])


def start_command(arguments, log):
    with log.open("wb") as output:
        return subprocess.Popen([*COMMAND, *arguments], stderr=output)


class WorkerProcess:
    def __init__(self, rules_file: Path, log: Path, start=start_command):
        self._log = log
        self.process = start(["serve", str(rules_file)], log)

    def logged(self, message):
        lines = self._log.read_text().split("\n")[:-1]
        entries = [json.loads(line) for line in lines if line.startswith("{")]
        return [entry for entry in entries if entry["message"] == message]

    async def logs(self, message, count=1):
        def seen():
            assert self.process.poll() is None, self._log.read_text()
            return len(self.logged(message)) >= count

        await until(seen)

    def kill(self):
        self.process.kill()
        self.process.wait()

    async def terminate(self):
        self.process.terminate()
        await until(lambda: self.process.poll() is not None)
        assert self.process.returncode == 0, self._log.read_text()


class Group:
    def __init__(self, address, name, folder):
        self.table = {
            "bootstrap": address,
            "group": name,
            "input": f"{name}-points",
            "session_timeout": 2,
            "idle_flush": 0,
        }
        self.folder = folder
        self.partitions = 1
        self.workers = []
        self.sent = []  # (partition, offset, series, values, times)
        self._random = np.random.default_rng(0)
        self._lengths = defaultdict(int)

    @property
    def settings(self):
        return KafkaSettings(**self.table)

    async def create(self, partitions=1, **settings):
        self.partitions = partitions
        self.table |= settings
        await ensure_topics(self.settings, Topic(self.settings.input, partitions))

    def spawn(self, rules=EVERY_KIND, start=start_command, **tables):
        path = self.folder / f"rules-{len(self.workers)}.toml"
        path.write_text(rules_toml(rules, kafka=self.table, **tables))
        self.workers.append(WorkerProcess(path, path.with_suffix(".log"), start))
        return self.workers[-1]

    @asynccontextmanager
    async def serving(self, rules=(MATCH,), *, crash=False, **options):
        """Run a worker in this process. With `crash`, it ends without a snapshot."""
        stop, body = asyncio.Event(), asyncio.current_task()
        task = asyncio.create_task(serve(rules, self.settings, stop=stop, **options))
        task.add_done_callback(lambda _: stop.is_set() or body.cancel())
        try:
            yield
        finally:
            stop.set()
            if crash:
                task.cancel()
            await asyncio.wait([task])
            if not task.cancelled():
                task.result()

    async def produce(self, records, topic=None, **options):
        """Write (key, value) pairs, and return where each went."""
        async with open_producer(self.settings, **options) as producer:
            topic = topic or self.settings.input
            sends = [await producer.send(topic, value, key) for key, value in records]
            return await asyncio.gather(*sends)

    async def produce_to(self, partition, records):
        async with open_producer(self.settings) as producer:
            topic = self.settings.input
            sends = [await producer.send(topic, value, key, partition) for key, value in records]
            return await asyncio.gather(*sends)

    async def produce_and_abort(self, records):
        async with open_producer(self.settings, transactional_id=self.settings.input) as producer:
            await producer.begin_transaction()
            for key, value in records:
                await producer.send_and_wait(self.settings.input, value, key)
            await producer.abort_transaction()

    async def send_noise(self, series=12, records=20, points=10, **options):
        """Write interleaved pieces of noisy series that are rich in events."""
        pieces = []
        for _ in range(records):
            for name in (f"s{number}" for number in range(series)):
                times = np.arange(self._lengths[name], self._lengths[name] + points, dtype=float)
                self._lengths[name] += points
                level = np.sin(times / 6 + 3 * np.sin(times / 97))
                values = (level + 0.2 * self._random.standard_normal(points)).round(3)
                pieces.append((name, values, times))
        encoded = [
            (name.encode(), json.dumps({"values": list(values), "times": list(times)}).encode())
            for name, values, times in pieces
        ]
        for place, piece in zip(await self.produce(encoded, **options), pieces, strict=True):
            self.sent.append((place.partition, place.offset, *piece))

    @asynccontextmanager
    async def flowing(self, pause=0.03):
        """Keep records arriving while the block runs."""
        done = asyncio.Event()

        async def flow():
            while not done.is_set():
                await self.send_noise(records=1)
                await asyncio.sleep(pause)

        task = asyncio.create_task(flow())
        try:
            yield
        finally:
            done.set()
            await task

    async def checkpoint(self, partition=0):
        offset, metadata = await Store(self.settings, partition).committed()
        return offset, parse_checkpoint(metadata) if metadata.endswith("}") else None

    async def caught_up(self, control=0, seconds=PATIENCE):
        """Wait until all that is in the input topic now, and the control topic, is committed."""
        for partition in range(self.partitions):
            async with open_reader(self.settings, self.settings.input, partition) as reader:
                end = await reader.end()

            async def reached(partition=partition, end=end):
                offset, checkpoint = await self.checkpoint(partition)
                stored = checkpoint and checkpoint.snapshot and checkpoint.control >= control
                return stored and offset >= end

            await until(reached, seconds)

    async def events(self):
        await asyncio.sleep(0.2)  # a commit's markers reach its partitions one by one
        return [
            event async for batch in read_events(self.settings, follow=False) for event in batch
        ]

    async def records(self, topic, partition=0):
        async with open_reader(self.settings, topic, partition) as reader:
            reader.seek(await reader.start())
            return [
                record async for batch in reader.read_to(await reader.end()) for record in batch
            ]

    async def dead_letters(self):
        """Return each letter's headers as a dictionary, with its `key` and `value`."""
        await asyncio.sleep(0.2)
        return [
            {name.removeprefix("streamsim."): text.decode() for name, text in letter.headers}
            | {"key": letter.key, "value": letter.value}
            for letter in await self.records(self.settings.dead_letters)
        ]

    async def health(self):
        """Return the status of /health and its problems."""
        address = f"http://127.0.0.1:{self.table['metrics']}/health"
        async with aiohttp.request("GET", address) as response:
            return response.status, (await response.json())["problems"]

    async def healthy(self):
        return (await self.health())[0] == 200

    def offline(self, rules, changes=None):
        """Run a plain monitor. `changes` maps (partition, offset) to the rules from there on."""
        events = []
        for partition in range(self.partitions):
            monitor = ss.Monitor(rules, shapes=True)
            pending = sorted(at for where, at in changes or () if where == partition)
            for where, offset, series, values, times in self.sent:
                if where == partition:
                    while pending and pending[0] <= offset:
                        monitor.set_rules(changes[partition, pending.pop(0)])
                    events += monitor.extend(series, values, times)
        return events

    async def assert_exact(self, rules=EVERY_KIND, changes=None):
        await self.caught_up()
        expected = self.offline(rules, changes)
        assert len(expected) >= 20
        assert by_series(await self.events()) == by_series(expected)
        return expected
