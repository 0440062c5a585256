"""A topic that spreads its series over its partitions, as the input of `feed` and `watch`."""

import json
import random
from types import SimpleNamespace

import pytest

from streamsim.formats.decoder import Decoder
from streamsim_connectors.kafka import merge
from streamsim_connectors.kafka.clients import open_producer
from streamsim_connectors.kafka.topics import Topic, ensure_topics
from tests.support.ecg_stream import PVC_RULE, assert_pvcs, ecg_points
from tests.support.kafka import rules_toml, until


@pytest.fixture
async def raw(group, tmp_path):
    """Writes parts of the ECG to a topic with no keys, a point a record."""
    topic, config = f"{group.settings.group}-raw", tmp_path / "kafka.toml"
    await ensure_topics(group.settings, Topic(topic, 3))
    config.write_text(rules_toml([PVC_RULE], kafka=group.table))

    async def write(start, stop):
        points = ({"series": "ecg", "time": t, "value": v} for t, v in ecg_points()[start:stop])
        await group.produce([(None, json.dumps(point).encode()) for point in points], topic)

    return SimpleNamespace(topic=topic, config=config, write=write)


async def test_feed_rekeys_each_point_once_however_it_is_killed(group, raw, commands):
    await group.create(2)
    arguments = "feed", f"kafka:{raw.topic}", "--config", raw.config

    async def copied():
        records = [r for p in range(2) for r in await group.records(group.settings.input, p)]
        assert {record.key for record in records} <= {b"ecg"}
        bodies = [json.loads(record.value) for record in records]
        return [time for body in bodies for time in body.get("times") or [body["time"]]]

    async def has(count):
        return len(await copied()) >= count

    await raw.write(0, 12_000)
    await group.produce([(None, b"1.5")], raw.topic)
    feed = commands(*arguments)
    await until(lambda: has(1))
    await raw.write(12_000, 24_000)
    feed.kill()
    # What a kill in mid-transaction leaves behind, whether or not that one did.
    name = f"{group.settings.group}-feed-{raw.topic}"
    async with open_producer(group.settings, transactional_id=name) as killed:
        await killed.begin_transaction()
        await killed.send_and_wait(group.settings.input, b'{"time": 1, "value": 1}', b"ecg")
    feed = commands(*arguments)
    await until(lambda: has(24_000))
    await raw.write(24_000, 36_000)
    await until(lambda: has(36_000))
    feed.process.terminate()
    assert await feed.status() == 143
    assert await copied() == [time for time, _ in ecg_points()]
    async with group.serving([PVC_RULE]):
        await group.caught_up()
    assert_pvcs(await group.events(), "ecg")
    [letter] = await group.dead_letters()
    assert (letter["topic"], letter["value"]) == (raw.topic, b"1.5")
    assert "names no series" in letter["reason"]


async def test_watch_starts_at_the_end_and_resumes_from_its_state(raw, commands, tmp_path):
    arguments = "watch", f"kafka:{raw.topic}", "--rules", raw.config, "--state", tmp_path / "state"
    await raw.write(5000, 7000)
    await (first := commands(*arguments)).says("Reading")
    await raw.write(0, 15_000)
    await until(lambda: first.events)
    first.process.terminate()
    assert await first.status() == 143
    await raw.write(15_000, 36_000)
    second = commands(*arguments)
    await until(lambda: len(first.events + second.events) >= 84)
    assert_pvcs(first.events + second.events, "ecg")


@pytest.mark.parametrize("seed", range(20))
def test_a_backlog_is_merged_in_order_however_it_is_fetched(seed, monkeypatch):
    monkeypatch.setattr(merge, "HELD_RECORDS", 200)
    chance, logs = random.Random(seed), [[], [], [], []]  # the last stays empty
    for number in range(1000):
        if number % chance.choice([1, 7, 100]) == 0:
            log = logs[partition := chance.randrange(3)]
        value = json.dumps({"time": number, "value": number}).encode()
        place = {"partition": partition, "offset": len(log), "timestamp": 1 + number // 20}
        log.append(SimpleNamespace(value=value, key=b"a", serialized_value_size=30, **place))
    positions, found = dict.fromkeys(range(4), 0), []
    merging = merge.PartitionMerge(positions)
    for turn in range(2000):
        for partition in merging.wanted():
            records = logs[partition][positions[partition] :][: chance.choice([0, 0, 3, 40])]
            positions[partition] += len(records)
            merging.add(partition, records, positions[partition], len(logs[partition]))
        for run in Decoder().decode(merging.release(turn / 10))[0]:
            found += merge.in_order(run).values.tolist()
        assert sum(merging.offsets.values()) == len(found)
    assert found == list(range(1000))
