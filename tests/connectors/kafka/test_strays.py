"""A series stays in one partition, whoever writes it and whichever workers read it."""

import asyncio
import json
import zlib

import numpy as np
import pytest
from aiokafka.partitioner import DefaultPartitioner

import streamsim as ss
from streamsim.formats.chunk import Chunk
from streamsim.formats.tables.templates import read_sampled
from streamsim_connectors.files import load_series
from streamsim_connectors.kafka import homes, strays
from streamsim_connectors.kafka.control import add_rules
from streamsim_connectors.kafka.feed import open_feed
from streamsim_connectors.kafka.placement import Placement
from streamsim_connectors.kafka.resend import resend_records
from tests.support.kafka import BUMP, MATCH, ONE_BUMP, by_series, run_once, until
from tools.broker import free_port


def timed(name, values, times, key=b"host"):
    message = {"series": name, "values": list(values), "times": list(map(float, times))}
    return key, json.dumps(message).encode()


def bumps(name, first, count=1):
    """A record for each bump, which takes 64 seconds."""
    starts = range(64 * first, 64 * (first + count), 64)
    return [timed(name, ONE_BUMP, range(start, start + 64)) for start in starts]


def java(key, partitions):
    return DefaultPartitioner()(key, [*range(partitions)], [])


async def found(group):
    return [(event.series, event.start_time // 64) for event in await group.events()]


async def home_of(group, name):
    await (placement := Placement(group.settings, group.partitions)).read_homes()
    return placement.partition(name)


@pytest.fixture(scope="module")
def ecg():
    points = load_series("examples/data/ecg.csv")["value"]
    rule = ss.MatchRule("pvc", read_sampled("examples/data/pvc.csv").values, min_correlation=0.95)
    return rule, points.values, points.times


async def test_strays_are_refused_once_fail_health_and_can_be_resent(group, ecg):
    rule, values, times = ecg
    records = [timed("a", values[n : n + 500], times[n : n + 500]) for n in range(0, 36_000, 500)]
    await group.create(2, metrics=free_port())
    await group.produce_to(1, records[:30])
    async with group.serving([rule], crash=True):
        await group.caught_up()
        await until(group.healthy)
        await group.produce_to(0, records[30:50])
        await group.caught_up()
        status, problems = await group.health()
        assert status == 503
        assert "murmur2_random" in problems["series of partition 0"]
    await group.produce_to(0, records[50:])
    async with group.serving([rule]):  # its replay refuses the same records
        await group.caught_up()
        letters = await group.dead_letters()
        assert [(each["key"], each["value"]) for each in letters] == records[30:]
        assert all("'a' lives in partition 1: give" in each["reason"] for each in letters)
        assert (await resend_records(group.settings)).records == 42
        await group.caught_up()
    events = await group.events()
    assert len(events) == 84
    assert by_series(events) == by_series(
        ss.Monitor([rule], shapes=True).extend("a", values, times)
    )


async def test_two_workers_agree_on_series_that_reach_both_at_once(group):
    await group.create(2)
    first = group.spawn([MATCH])
    await first.logs("partition running", 2)
    await group.spawn([MATCH]).logs("partition running")
    names = [f"s{number}" for number in range(300)]
    records = [record for name in names for record in bumps(name, 0)]
    await asyncio.gather(group.produce_to(0, records), group.produce_to(1, records[::-1]))
    await group.caught_up()
    refused = [json.loads(each["value"])["series"] for each in await group.dead_letters()]
    assert sorted(refused) == sorted(names)
    assert sorted(event.series for event in await group.events()) == sorted(names)


async def test_the_home_reports_no_match_in_the_points_that_are_left(group):
    """Every other point of a slow bump is a bump, which the series does not have."""
    await group.create(2)
    slow = np.repeat([*np.zeros(32), *ONE_BUMP], 2).tolist()
    strict = MATCH.replace(min_correlation=0.99)
    assert not ss.Monitor([strict]).extend("a", slow)
    points = [timed("a", [value], [time]) for time, value in enumerate(slow)]
    async with group.serving([strict]):
        for partition, records in [(0, points[:64:2]), (1, points[1:64:2]), (0, points[64::2])]:
            await group.produce_to(partition, records)
            await group.caught_up()
    assert not await group.events()
    (withheld,) = [each for each in await group.dead_letters() if "offset" not in each]
    assert json.loads(withheld["value"])["rule"] == "bump"


async def test_one_stray_costs_only_the_window_that_it_was_in(group):
    await group.create(2)
    async with group.serving():
        steps = [(0, bumps("a", 0)), (1, [timed("a", [0], [140.5])]), (0, bumps("a", 1, 3))]
        for partition, records in steps:
            await group.produce_to(partition, records)
            await group.caught_up()
            await asyncio.sleep(2 * homes.POLL_SECONDS)
    assert await found(group) == [("a", 0), ("a", 1), ("a", 3)]


async def test_a_stray_copy_of_points_that_the_home_has_costs_no_event(group):
    await group.create(2)
    first, rest = timed("a", ONE_BUMP[:20], range(20)), timed("a", ONE_BUMP[20:], range(20, 64))
    async with group.serving():
        for partition, record in [(0, first), (1, first), (0, rest)]:
            await group.produce_to(partition, [record])
            await group.caught_up()
    assert await found(group) == [("a", 0)]


async def test_any_steady_placement_is_accepted_and_feed_follows_it(group):
    await group.create(3, metrics=free_port())
    places = {f"crc{n}": zlib.crc32(b"crc%d" % n) % 3 for n in range(6)}
    places |= {f"host{n}": java(b"host", 3) for n in range(6)}
    assert sum(place != java(name.encode(), 3) for name, place in places.items()) > 3

    async def feed(bump):
        codes = np.arange(len(places), dtype=np.int32).repeat(64)
        times = np.tile(np.arange(64.0) + 64 * bump, len(places))
        async with open_feed(group.settings) as writer:
            await writer.send(Chunk([*places], codes, np.tile(ONE_BUMP, len(places)), times))

    for name, place in places.items():
        await group.produce_to(place, bumps(name, 0))
    await feed(1)  # before any worker, it goes by the latest records
    async with group.serving():
        await group.caught_up()
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("streamsim_connectors.kafka.placement.RECENT_RECORDS", 0)
            await feed(2)
        await group.caught_up()
        await until(group.healthy)
    assert sorted(await found(group)) == [(name, bump) for name in places for bump in range(3)]
    assert not await group.dead_letters()


async def test_a_series_moves_once_it_arrives_only_elsewhere(group, monkeypatch):
    monkeypatch.setattr(strays, "MOVE_SECONDS", 0.5)
    await group.create(2)
    async with group.serving(crash=True):
        await group.produce_to(0, bumps("a", 0))
        await group.caught_up()
        await group.produce_to(1, bumps("a", 1, strays.MANY_RECORDS - 1))
        await group.caught_up()
        await asyncio.sleep(3)
        assert await home_of(group, "a") == 0
        await group.produce_to(1, bumps("a", 20))

        async def freed():
            return await home_of(group, "a") is None

        await until(freed)
        await group.produce_to(1, bumps("a", 21))
        await group.caught_up()
    await group.produce_to(0, bumps("a", 30))
    await group.produce_to(1, bumps("a", 22))
    await run_once(group)
    assert await found(group) in ([("a", n) for n in order] for order in ([0, 21, 22], [21, 22, 0]))
    assert len(await group.dead_letters()) == 21


async def test_a_series_needs_a_home_only_once_a_rule_watches_it(group):
    await group.create(2)
    async with group.serving([MATCH.replace(series="b")]):
        for partition in (0, 1):
            await group.produce_to(partition, bumps("a", partition))
        await group.caught_up(
            await add_rules(group.settings, ss.MatchRule("other", -BUMP, series="c"))
        )
        assert not await group.dead_letters()
        await group.caught_up(await add_rules(group.settings, MATCH))
        for partition in (0, 1):
            await group.produce_to(partition, bumps("a", 2 + partition))
            await group.caught_up()
    assert [each["partition"] for each in await group.dead_letters()] == ["1"]


async def test_a_flood_of_names_leaves_the_topic_and_the_table_small(group, monkeypatch):
    monkeypatch.setattr(strays, "SPARE_NAMES", 200)
    monkeypatch.setattr(homes, "SPARE_LOG_BYTES", 5000)
    await group.create(2)
    async with group.serving(max_series=300):
        for wave in range(30):
            flood = [{"series": f"id{wave}-{n}", "value": 1} for n in range(250)]
            await group.produce_to(0, [*bumps("a", wave), (b"host", json.dumps(flood).encode())])
            if wave % 3 == 2:
                await group.caught_up()
    stored = sum(len(record.value) for record in await group.records(group.settings.homes))
    assert stored < 7500 * homes.DIGEST_BYTES * 0.7
    await (placement := Placement(group.settings, 2)).read_homes()
    assert len(placement._table.homes) < 2500
    await group.produce_to(1, bumps("a", 30))
    await run_once(group, max_series=300)
    assert [each["partition"] for each in await group.dead_letters()] == ["1"]
    assert len(await group.events()) == 30


async def test_labels_that_give_one_name_are_never_mixed(group):
    def metrics(tags, values):
        each = [{"name": "queue", "tags": tags, "fields": {"n": value}} for value in values]
        return [(b"h", json.dumps(m | {"timestamp": t}).encode()) for t, m in enumerate(each)]

    source, target = metrics({"src": "eu"}, ONE_BUMP), metrics({"dst": "eu"}, ONE_BUMP)
    mixed = [record for pair in zip(source, target, strict=True) for record in pair]
    await group.create(format="telegraf")
    await group.produce(mixed[:21])
    await run_once(group)
    await group.produce(mixed[21:51])
    await run_once(group, crash=True)
    await group.produce(mixed[51:])
    await run_once(group)
    letters = await group.dead_letters()
    assert [(each["key"], each["value"]) for each in letters] == target
    assert "label_keys = true" in letters[0]["reason"]

    group.table["format"] = {"name": "telegraf", "label_keys": True}
    await resend_records(group.settings)
    await run_once(group)
    assert await found(group) == [("queue.eu.n", 0), ("queue.dst=eu.n", 0)]
