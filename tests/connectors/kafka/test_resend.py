"""Dead letters go back to the input once each."""

import asyncio
import json

import pytest
from aiokafka import TopicPartition
from aiokafka.admin import RecordsToDelete

from streamsim.formats.decoder import Rejected
from streamsim_connectors.kafka import resend
from streamsim_connectors.kafka.clients import open_admin
from streamsim_connectors.kafka.feed import open_feed
from streamsim_connectors.kafka.topics import Topic, ensure_topics
from streamsim_connectors.mqtt.source import Message
from tests.connectors.kafka.test_commands import run
from tests.support.kafka import ONE_BUMP, run_once

WRONG = {"value": "wrong"}


async def refused(group, records, partitions=1):
    await group.create(partitions, format=WRONG)
    await ensure_topics(
        group.settings, Topic(group.settings.dead_letters, 1, {"max.message.bytes": "50000"})
    )
    await group.produce(records)
    await run_once(group)
    del group.table["format"]
    await asyncio.sleep(0.2)


def contents(records):
    return [(record.key, record.value, record.timestamp) for record in records]


async def test_the_command_resends_whole_records_with_their_times(group):
    large = json.dumps({"values": ONE_BUMP, "note": "x" * 100_000}).encode()
    await refused(group, [*((b"a", str(value).encode()) for value in ONE_BUMP), (b"b", large)])
    own = group.settings
    command = ["resend", "records", "--bootstrap", own.bootstrap, "--group", own.group]
    command += ["--input", own.input]
    lines = run(*command, "--dry-run").stderr.splitlines()
    assert lines == [
        f"Would resend 65 records to {own.input}",
        "       65  the record has no `wrong`",
    ]
    assert "Resent 65 records" in run(*command).stderr
    assert (await resend.resend_records(own)).records == 0
    written = contents(await group.records(own.input))
    assert written[:65] == written[65:]


async def test_an_interrupted_resend_goes_on_with_no_repeat(group, monkeypatch):
    await refused(group, [(b"a", b"%d" % number) for number in range(1200)])
    destination, calls = resend._Resender._destination, iter(range(800))

    def failing(self, record):
        if next(calls, None) is None:
            raise RuntimeError
        return destination(self, record)

    with monkeypatch.context() as patch:
        patch.setattr(resend._Resender, "_destination", failing)
        with pytest.raises(RuntimeError):
            await resend.resend_records(group.settings)
    assert 0 < (await resend.resend_records(group.settings)).records < 1200
    await asyncio.sleep(0.2)
    written = contents(await group.records(group.settings.input))
    assert written[:1200] == written[1200:]


async def test_letters_stand_in_for_records_that_are_gone_unless_they_were_cut(group):
    await refused(group, [(b"a", b"1"), (b"a", b"2".ljust(100_000)), (b"a", b"3")])
    before = contents(await group.records(group.settings.input))
    async with open_admin(group.settings) as admin:
        await admin.delete_records({TopicPartition(group.settings.input, 0): RecordsToDelete(-1)})
    resent = await resend.resend_records(group.settings)
    assert (resent.records, resent.lost) == (2, 1)
    await asyncio.sleep(0.2)
    assert contents(await group.records(group.settings.input)) == before[::2]


async def test_a_record_without_a_key_is_given_its_series(group):
    await refused(group, [(None, json.dumps({"series": "a", "values": ONE_BUMP}).encode())], 2)
    await resend.resend_records(group.settings)
    await run_once(group)
    assert [event.series for event in await group.events()] == ["a"]


async def test_feeds_letters_are_kept_until_they_can_be_read_and_then_split_by_series(group):
    await group.create(2)
    own = group.settings
    # An MQTT topic may have the input's name.
    message = Message(own.input, b"hall", b"air heat=21.5,damp=40", 1_700_000_000_000.25, 0, 0)
    async with open_feed(own) as feed:
        await feed.send_dead_letters([Rejected(message, "malformed")])
    counts = []
    for form in (None, "influx", "influx"):
        resent = await resend.resend_records(own, feed_format=form)
        counts.append((resent.records, resent.unreadable))
        await asyncio.sleep(0.2)
    assert counts == [(0, 1), (1, 0), (0, 0)]
    records = [record for number in range(2) for record in await group.records(own.input, number)]
    assert {record.key: json.loads(record.value) for record in records} == {
        name.encode(): {"series": name, "time": 1.7e9, "value": value}
        for name, value in (("air.heat", 21.5), ("air.damp", 40))
    }
