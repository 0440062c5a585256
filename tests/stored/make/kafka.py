"""Kafka groups whose worker was killed: their topics, their offsets, and what comes next."""

import asyncio
import base64
import json
import tempfile
from pathlib import Path

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, NewTopic

import streamsim as ss
from tests.stored.make.inputs import EPOCH, FEW, SAW, SWING, build, rule, signal, signals, toml
from tests.stored.make.running import lines, started, store, streamsim, wait_for
from tools.broker import Broker

END = 1500


class Group:
    """Keeps a plain monitor in step with the group's workers, to know what they must publish."""

    def __init__(self, address, folder, name, partitions, rules, **tables):
        self.address, self.folder, self.name, self.partitions = address, folder, name, partitions
        self.input = f"{name}-points"
        self.monitor, self.events = ss.Monitor([build(each) for each in rules], shapes=True), []
        self.ends = {}
        table = {"group": name, "input": self.input, "session_timeout": 2, "idle_flush": 0}
        table |= {"snapshot_interval": 3600}
        store(folder / "rules.toml", toml(rules, kafka=table, **tables))
        topic = NewTopic(self.input, partitions, 1, topic_configs={"retention.ms": "-1"})
        self._admin(lambda admin: admin.create_topics([topic]))

    def _admin(self, call):
        async def run():
            admin = AIOKafkaAdminClient(bootstrap_servers=self.address)
            await admin.start()
            try:
                return await call(admin)
            finally:
                await admin.close()

        return asyncio.run(run())

    def worker(self, rules="rules.toml"):
        return started(self.folder, "serve", rules, "--bootstrap", self.address)

    def rules(self, *arguments):
        where = ["--bootstrap", self.address, "--group", self.name]
        return streamsim(self.folder, "rules", *arguments, *where)

    def logged(self, message):
        return (self.folder / "err").read_text().count(message)

    def send(self, records):
        """Each record is a key, a value, a timestamp, and the calls of `extend` that it means."""

        async def run():
            async with AIOKafkaProducer(bootstrap_servers=self.address) as producer:
                sends = [
                    await producer.send(self.input, value.encode(), key.encode(), None, stamp)
                    for key, value, stamp, _ in records
                ]
                return await asyncio.gather(*sends)

        self.ends |= {place.partition: place.offset + 1 for place in asyncio.run(run())}
        self.events += [e for *_, calls in records for c in calls for e in self.monitor.extend(*c)]

    def committed(self):
        found = self._admin(lambda admin: admin.list_consumer_group_offsets(self.name))
        return {where.partition: each for where, each in sorted(found.items())}

    def catch_up(self):
        wait_for(lambda: self.logged("partition running") >= self.partitions)
        wait_for(lambda: {n: each.offset for n, each in self.committed().items()} == self.ends)
        wait_for(lambda: len(self.read(f"{self.name}-events")) >= len(self.events))
        published = sorted(each.value for each in self.read(f"{self.name}-events"))
        assert published == sorted(event.to_json() for event in self.events)

    def read(self, topic):
        async def run():
            options = {"bootstrap_servers": self.address, "isolation_level": "read_committed"}
            count, records = 1 if topic.endswith("control") else self.partitions, []
            async with AIOKafkaConsumer(auto_offset_reset="earliest", **options) as consumer:
                consumer.assign(places := [TopicPartition(topic, n) for n in range(count)])
                for place, end in (await consumer.end_offsets(places)).items():
                    while await consumer.position(place) < end:
                        records += (await consumer.getmany(place, timeout_ms=200)).get(place, [])
            return records

        return asyncio.run(run())

    def keep(self, place, rest):
        """Store the group as it is, and see that a worker goes on from there with `rest`."""
        topics = [self.input, f"{self.name}-state", f"{self.name}-control"]
        records = [record for topic in topics for record in self.read(topic)]
        committed = [[each.offset, each.metadata] for each in self.committed().values()]
        before, ends, listed = len(self.events), dict(self.ends), self.rules("list")
        self.send(rest)
        with self.worker():
            self.catch_up()
        later = [each for each in self.read(self.input) if each.offset >= ends[each.partition]]
        group = {"group": self.name, "input": self.input, "committed": committed}
        store(place / "group.json", json.dumps(group) + "\n")
        store(place / "records.jsonl.gz", "".join(map(written, records + later)))
        store(place / "rules.toml", (self.folder / "rules.toml").read_bytes())
        store(place / "rules-listed.txt", listed)
        store(place / "events.jsonl", lines(self.events[before:]))


def written(record):
    fields = {name: getattr(record, name) for name in ("topic", "partition", "offset", "timestamp")}
    key = record.key and record.key.decode()
    return (
        json.dumps(fields | {"key": key, "value": base64.b64encode(record.value).decode()}) + "\n"
    )


def changes(address, folder, place):
    """After the snapshot come an idle flush, and rules that are added, replaced and removed."""
    series = signals(END, ["pump-1", "pump-2"]) | {"slow": signal(2, END, phase=110)}

    def records(start, stop):
        for at in range(start, stop, 20):
            for name, values in series.items():
                times = [float(EPOCH + each) for each in range(at, min(at + 20, stop))]
                points = values[at : at + len(times)].tolist()
                value = json.dumps({"series": name, "times": times, "values": points})
                # Long gaps between a series' records are remembered in the snapshot.
                stamp = 1000 * EPOCH + at * (1000 if name == "slow" else 1)
                yield name, value, stamp, [(name, points, times)]

    rules = [*FEW, rule("removed", template=SAW), rule("replaced", template=SWING[:30])]
    group = Group(address, folder, "changes", 1, rules)
    group.send(list(records(0, 500)))
    with group.worker() as worker:
        group.catch_up()
        worker.terminate()
        worker.wait()

    group.send(list(records(500, 642)))
    assert group.monitor.holding() == ["pump-1"], group.monitor.holding()
    group.events += group.monitor.flush()
    text = (folder / "rules.toml").read_text()
    store(folder / "idle.toml", text.replace("idle_flush = 0", "idle_flush = 1"))
    with group.worker("idle.toml"):
        group.catch_up()

    with group.worker():
        group.send(list(records(642, 810)))
        group.catch_up()
        published = [rule("replaced", template=SWING[8:]), rule("added", template=SAW[:50])]
        store(folder / "more.toml", toml(published))
        group.rules("add", "more.toml")
        wait_for(lambda: group.logged('"rules": 6') + group.logged('"rules":6'))
        seen = group.logged("rules changed")
        group.rules("remove", "removed")
        wait_for(lambda: group.logged("rules changed") > seen)
        group.monitor.set_rules([build(each) for each in FEW + published])
        group.send(list(records(810, 1042)))
        group.catch_up()
    group.keep(place, list(records(1042, END)))


def custom_format(address, folder, place):
    """Two partitions of records in another shape, with points to replay after the snapshot."""
    series = signals(END, ["1.flow", "1.rpm", "2.flow", "2.rpm"])

    def records(start, stop):
        for at in range(start, stop):
            for device in "12":
                data = {field: series[f"{device}.{field}"][at] for field in ("flow", "rpm")}
                value = json.dumps({"device": {"id": int(device)}, "at": EPOCH + at, "data": data})
                calls = [(f"{device}.{field}", [x], [EPOCH + at]) for field, x in data.items()]
                yield device, value, 1000 * EPOCH, calls

    paths = {"series": "device.id", "time": "at", "fields": ["data.flow", "data.rpm"]}
    group = Group(address, folder, "custom-format", 2, FEW, **{"kafka.format": paths})
    group.send(list(records(0, 442)))
    assert len(group.ends) == 2
    with group.worker() as worker:
        group.catch_up()
        worker.terminate()
        worker.wait()
    group.send(list(records(442, 642)))
    with group.worker():
        group.catch_up()
    group.keep(place, list(records(642, 900)))


def make(folder):
    with Broker() as broker:
        for case in (changes, custom_format):
            with tempfile.TemporaryDirectory() as scratch:
                case(broker.address, Path(scratch), folder / case.__name__.replace("_", "-"))
