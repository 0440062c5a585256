"""Input, dead letters, rule changes and metrics, with a worker in-process."""

import asyncio
import json
import logging
import re
from pathlib import Path

import aiohttp
import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

import streamsim as ss
from streamsim_connectors.kafka.control import add_rules, list_rules, remove_rule
from streamsim_connectors.kafka.events import read_events
from streamsim_connectors.kafka.publisher import MAX_PENDING_BYTES, Publisher
from streamsim_connectors.kafka.service import serve
from streamsim_connectors.kafka.topics import Topic, ensure_topics
from streamsim_connectors.runtime.http import parse_listen
from streamsim_connectors.runtime.metrics import Health
from tests.support.kafka import (
    BUMP,
    MATCH,
    ONE_BUMP,
    PATIENCE,
    WAVE,
    batch,
    by_series,
    run_once,
    until,
)
from tools.broker import free_port


async def test_every_codec_and_aborted_input(group):
    await group.create(2)
    for codec in (None, "gzip", "snappy", "lz4", "zstd"):
        await group.send_noise(records=5, compression_type=codec)
        await group.produce_and_abort([batch(ONE_BUMP, b"s0")])
    await run_once(group, crash=True)
    await group.send_noise()
    async with group.serving():
        events = await group.assert_exact([MATCH])
    assert all(event.values for event in events)
    for record in await group.records(group.settings.output):
        assert record.key.decode() == json.loads(record.value)["series"]
    lasts = [
        each async for found in read_events(group.settings, last=3, follow=False) for each in found
    ]
    assert len(lasts) == 6
    assert all(
        tail == by_series(events)[name][-len(tail) :] for name, tail in by_series(lasts).items()
    )


async def test_bare_numbers_take_the_key_and_the_records_time(group):
    await group.create()
    places = await group.produce([(b"pump", str(value).encode()) for value in ONE_BUMP])
    await run_once(group)
    (event,) = await group.events()
    stamp = (await group.records(group.settings.input))[places[0].offset].timestamp
    assert (event.series, event.start, event.start_time) == ("pump", 0, stamp / 1000)


async def test_several_channels(group):
    await group.create()
    both = np.column_stack([BUMP, WAVE])
    rules = [MATCH, ss.MatchRule("both", both)]
    await group.produce([batch(np.vstack([both, -both]), b"arm"), batch(ONE_BUMP)])
    await run_once(group, rules=rules)
    found = [(event.rule, event.series, event.start) for event in await group.events()]
    assert found == [("both", "arm", 0), ("bump", "a", 0)]


async def test_telegraf_and_a_change_of_format_across_a_crash(group):
    metrics = [
        {"fields": {"up": value, "down": -value}, "name": "net", "tags": {"host": "h"}}
        for value in [*ONE_BUMP, *BUMP]
    ]
    records = [(b"h", json.dumps(m | {"timestamp": t}).encode()) for t, m in enumerate(metrics)]
    await group.create(format={"value": "wrong"})
    await group.produce(records[:1])
    await run_once(group, crash=True)
    group.table["format"] = "telegraf"
    await group.produce(records[:50])
    await run_once(group, crash=True)
    await group.produce(records[50:])
    await run_once(group)
    found = [(event.series, event.start) for event in await group.events()]
    assert found == [("net.h.up", 0), ("net.h.down", 32)]
    assert len(await group.records(group.settings.dead_letters)) == 1


async def test_bad_records_are_dead_lettered_once_and_the_stream_goes_on(group):
    await group.create(2)
    bad = {
        (b"s0", b"{oops"): "malformed",
        (None, b'{"series": "s0", "value": 1}'): "key records by series",
        (b"s0", b"1".ljust(2 << 20)): "the limit is",
        (b"s0", b'{"value": [1, 2]}'): "channel",
        (b"s" * 5000, b"1"): "name",
    }
    await group.send_noise()
    places = await group.produce(bad, compression_type="gzip", max_request_size=4 << 20)
    await group.send_noise()
    await run_once(group, crash=True)
    async with group.serving():
        await group.assert_exact([MATCH])
    letters = {}
    for letter in await group.records(group.settings.dead_letters):
        facts = {name.removeprefix("streamsim."): text.decode() for name, text in letter.headers}
        assert facts["topic"] == group.settings.input
        letters.setdefault((int(facts["partition"]), int(facts["offset"])), []).append(
            (letter, facts["reason"])
        )
    assert len(letters) == len(bad)
    for place, ((key, value), cause) in zip(places, bad.items(), strict=True):
        ((letter, reason),) = letters[place.partition, place.offset]
        assert cause in reason
        assert (letter.key, letter.value[:100]) == (key and key[:4096], value[:100])


async def test_slow_commits_hold_the_reader_back(group, monkeypatch):
    sizes, transact = [], Publisher._transact

    async def slowly(self, records, *progress):
        sizes.append(sum(len(record.value) for record in records))
        await asyncio.sleep(0.5 if records else 0)
        await transact(self, records, *progress)

    monkeypatch.setattr(Publisher, "_transact", slowly)
    await group.create()
    await group.produce([(b"a", b"?" * 100_000)] * 400)
    await run_once(group)
    assert sum(sizes) == 40_000_000
    assert max(sizes) < MAX_PENDING_BYTES + (2 << 20)


async def test_a_failed_send_commits_nothing(group):
    await group.create()
    tiny = {"max.message.bytes": "100"}
    await ensure_topics(group.settings, Topic(group.settings.output, preferred=tiny))
    await group.produce([batch(ONE_BUMP)])
    with pytest.raises(ConnectionError, match=r"-events refused .*TOO_LARGE.*max.message.bytes"):
        await asyncio.wait_for(serve([MATCH], group.settings), 60)
    assert (await group.checkpoint())[0] == 0


async def test_the_manuals_example(group, capsys):
    page = Path("docs/guides/kafka.md").read_text()
    (code,) = re.findall("```python\n(.*?)```", page, re.DOTALL)
    await group.create(input="points")
    await group.produce([batch([3, 3, 1, 0, 1, 3, 3, 3])])
    code = code.replace("localhost:9092", group.settings.bootstrap)
    await asyncio.wait_for(asyncio.to_thread(exec, code, {}), PATIENCE)
    assert "rule='dip'" in capsys.readouterr().out


async def test_a_dead_sensors_match_is_reported_once(group):
    await group.create(idle_flush=0.4)
    await group.produce([batch(BUMP)])
    async with group.serving(crash=True):
        await group.caught_up()
        await until(group.events)
    group.table["idle_flush"] = 0
    await group.produce([batch([*-BUMP, *ONE_BUMP])])
    await run_once(group)
    assert [event.start for event in await group.events()] == [0, 64]


async def test_live_rules_and_bad_control_records(group, caplog, tmp_path):
    await group.create()
    secret = tmp_path / "template.csv"
    secret.write_text("\n".join(map(str, WAVE)))
    wave = ss.MatchRule("wave", WAVE, series="a*")
    from_file = {"op": "add", "rule": {"name": "x", "kind": "match", "template": str(secret)}}
    junk = [b"", b"[" * 10_000, b'{"op": "add", "rule": {}}', json.dumps(from_file).encode()]
    async with group.serving():
        await group.caught_up()
        await group.produce([(None, value) for value in junk], group.settings.control)
        await add_rules(group.settings, wave)
        listed = [(rule.name, rule.origin, rule.rule) for rule in await list_rules(group.settings)]
        assert listed == [("bump", "file", None), ("wave", "control", wave)]
        await group.caught_up(await remove_rule(group.settings, "bump"))
        with pytest.raises(ValueError, match="no rule 'bump'; its rules: wave"):
            await remove_rule(group.settings, "bump")
        await group.produce([batch([*WAVE, *-BUMP]), batch([*WAVE, *ONE_BUMP], b"b")])
        await group.caught_up()
    assert [(event.rule, event.series) for event in await group.events()] == [("wave", "a")]
    assert caplog.messages.count("bad control record") == len(junk)

    await run_once(group)  # the same file does not bring a removed rule back, but an edit does
    assert [rule.name for rule in await list_rules(group.settings)] == ["wave"]
    async with group.serving([ss.MatchRule("bump", BUMP, min_correlation=0.99)]):
        await group.caught_up((await group.checkpoint())[1].control + 1)
    assert [rule.name for rule in await list_rules(group.settings)] == ["bump", "wave"]


async def test_metrics_and_health_while_it_waits_for_its_topic_and_then_works(group, caplog):
    caplog.set_level(logging.INFO, "streamsim_connectors")
    group.table["metrics"] = port = free_port()
    async with group.serving(), aiohttp.ClientSession(f"http://127.0.0.1:{port}") as client:

        async def status():
            async with client.get("/health") as response:
                return response.status

        async def healthy():
            return await status() == 200

        await until(lambda: any("waiting for topic" in line for line in caplog.messages))
        assert await status() == 503
        await group.create(2)
        await group.produce([batch(ONE_BUMP), (b"a", b"?")])
        await group.caught_up()
        await until(healthy)
        async with client.get("/metrics") as response:
            families = text_string_to_metric_families(await response.text())
    totals = {}
    for sample in (sample for family in families for sample in family.samples):
        assert "series" not in sample.labels
        name = sample.name.removeprefix("streamsim_")
        totals[name] = totals.get(name, 0) + sample.value
    expected = {
        "points_total": 64,
        "events_total": 1,
        "dead_letters_total": 1,
        "stray_records_total": 0,
        "lag_records": 0,
        "latency_seconds_count": 1,
        "dropped_points_total": 0,
    }
    assert {name: totals[name] for name in expected} == expected
    assert 0 < totals["snapshot_age_seconds"] < 600


async def test_health_means_progress():
    health = Health(stall_seconds=0.05)
    health.progressed("partition 0")
    assert not health.problems()
    await asyncio.sleep(0.06)
    assert "no progress" in health.problems()["partition 0"]


def test_listeners_bind_to_loopback_unless_told():
    assert parse_listen("9464") == parse_listen(":9464") == ("127.0.0.1", 9464)
    assert parse_listen("[::1]:1") == ("::1", 1)
