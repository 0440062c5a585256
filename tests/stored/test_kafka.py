import asyncio
import base64
import json
from collections import defaultdict

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, NewTopic, RecordsToDelete

from tests.stored import each_stored, stored_events, unpacked
from tests.support.kafka import until

KEEP = {"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"}


async def load_records(address, admin, records):
    """Put each record at the offset that it had, after deleted ones where there were any."""
    partitions = defaultdict(list)
    for record in records:
        partitions[TopicPartition(record["topic"], record["partition"])].append(record)
    counts = {topic: number + 1 for topic, number in sorted(partitions)}
    await admin.create_topics([NewTopic(name, n, 1, None, KEEP) for name, n in counts.items()])
    async with AIOKafkaProducer(bootstrap_servers=address, enable_idempotence=True) as producer:
        for place, held in partitions.items():
            for _ in range(start := held[0]["offset"]):
                await producer.send(place.topic, b"deleted", partition=place.partition)
            sends = [
                await producer.send(
                    place.topic,
                    base64.b64decode(record["value"]),
                    record["key"] and record["key"].encode(),
                    place.partition,
                    record["timestamp"],
                )
                for record in held
            ]
            written = await asyncio.gather(*sends)
            assert [each.offset for each in written] == [record["offset"] for record in held]
            await admin.delete_records({place: RecordsToDelete(start)})
    return {place: held[-1]["offset"] + 1 for place, held in partitions.items()}


def in_order_by_series(lines):
    return sorted(lines, key=lambda line: json.loads(line)["series"])


@each_stored("folder", "kafka/*")
async def test_a_worker_goes_on_where_the_stored_group_was_killed(folder, broker, commands):
    stored = json.loads(unpacked(folder / "group.json"))
    records = map(json.loads, unpacked(folder / "records.jsonl.gz").splitlines())
    group, where = stored["group"], {"bootstrap_servers": broker.address}
    offsets = {
        TopicPartition(stored["input"], number): tuple(committed)
        for number, committed in enumerate(stored["committed"])
    }
    admin = AIOKafkaAdminClient(**where)
    await admin.start()
    try:
        ends = await load_records(broker.address, admin, records)
        async with AIOKafkaConsumer(group_id=group, enable_auto_commit=False, **where) as consumer:
            consumer.assign(list(offsets))
            await consumer.commit(offsets)

        worker = commands("serve", folder / "rules.toml", "--bootstrap", broker.address)

        async def caught_up():
            assert worker.process.poll() is None, worker.errors
            committed = await admin.list_consumer_group_offsets(group)
            return all(at in committed and committed[at].offset == ends[at] for at in offsets)

        await until(caught_up)
    finally:
        await admin.close()
    worker.process.terminate()
    assert await worker.status() == 0, worker.errors

    reach = ["--bootstrap", broker.address, "--group", group]
    tail, rules = commands("tail", "--no-follow", *reach), commands("rules", "list", *reach)
    assert (await tail.status(), await rules.status()) == (0, 0)
    assert in_order_by_series(tail.lines) == in_order_by_series(stored_events(folder))
    assert rules.lines == unpacked(folder / "rules-listed.txt").splitlines()
