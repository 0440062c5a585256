"""A worker's memory budget, against a real broker."""

import json
import logging

import aiohttp
import numpy as np
import pytest

import streamsim as ss
from streamsim.monitor import settings as monitor_settings
from streamsim.monitor.engine import Engine
from streamsim.monitor.rules.runner import Runner
from streamsim_connectors.kafka.clients import open_producer
from streamsim_connectors.kafka.control import add_rules, list_rules
from streamsim_connectors.kafka.service import serve
from tests.support.kafka import MATCH, ONE_BUMP, run_once, until
from tools.broker import free_port

FIRST, SECOND = ONE_BUMP[:16], ONE_BUMP[16:]


def named(prefix, count):
    return [f"{prefix}{number}" for number in range(count)]


async def send(group, names, values, partition=0):
    record = json.dumps([{"series": name, "values": values} for name in names]).encode()
    async with open_producer(group.settings) as producer:
        await producer.send_and_wait(group.settings.input, record, b"key", partition)


async def found(group):
    return sorted(event.series for event in await group.events())


async def page(group, path):
    url = f"http://127.0.0.1:{group.table['metrics']}{path}"
    async with aiohttp.ClientSession() as client, client.get(url) as response:
        return await response.text()


async def metric(group, name):
    return float((await page(group, "/metrics")).split(f"\nstreamsim_{name} ")[1].split()[0])


async def test_a_flood_is_refused_and_reported_and_every_partition_goes_on(group, caplog):
    await group.create(2, metrics=free_port())
    async with group.serving(max_memory="1MB"):
        await send(group, ["old-0"], FIRST)
        await send(group, ["old-1"], FIRST, partition=1)
        await send(group, named("request-", 5000), [0.0])
        await group.caught_up()
        await send(group, ["new-0"], [0.0, *ONE_BUMP])
        await send(group, ["new-1"], ONE_BUMP, partition=1)
        await send(group, ["old-0"], SECOND)
        await send(group, ["old-1"], SECOND, partition=1)
        await send(group, named("other-", 5000), [0.0], partition=1)
        await group.caught_up()
        assert await found(group) == ["new-0", "new-1", "old-0", "old-1"]
        assert 0.8e6 < await metric(group, "memory_bytes") <= 1e6
        assert await metric(group, 'dropped_points_total{reason="refused"}') > 9500
        assert "new series are refused" in await page(group, "/health")
    [warning, *_] = [each for each in caplog.records if each.message == "new series refused"]
    assert warning.example.startswith("request-")


async def test_a_replay_refuses_the_same_series_on_another_machine_and_release(group, monkeypatch):
    await group.create(snapshot_interval=3600)
    names = named("s", 100)
    monkeypatch.setattr(monitor_settings, "default_budget", lambda: 100_000)
    await send(group, names, FIRST)
    await run_once(group, crash=True)
    offline = ss.Monitor([MATCH])
    offline.extend(np.repeat(names, len(FIRST)), FIRST * 100)
    assert 5 < len(held := sorted(offline.positions())) < 50

    monkeypatch.setattr(Runner, "series_bytes", 100)
    await run_once(group, crash=True)
    monkeypatch.setattr(monitor_settings, "default_budget", lambda: 5000)
    await run_once(group, crash=True)  # too small for them, but they are established
    monkeypatch.setattr(monitor_settings, "default_budget", lambda: 10**9)
    await send(group, names, SECOND)
    await run_once(group)
    assert await found(group) == held


@pytest.mark.parametrize("limit", [{"max_series": 3}, {"max_memory": "25kB"}])
async def test_a_limit_may_be_lowered(group, limit):
    await group.create()
    await send(group, named("s", 20), FIRST)
    await send(group, ["s0", "s1", "s2"], SECOND[:1])
    await run_once(group)
    await send(group, ["s0", "s1", "s2"], SECOND[1:])
    await send(group, ["s3"], SECOND)
    await run_once(group, crash=True, **limit)
    await run_once(group)
    assert await found(group) == ["s0", "s1", "s2"]


async def test_a_lower_budget_mends_a_lack_of_memory(group, monkeypatch):
    admit = Engine.admit

    def room_for_five(self, newcomers, channels):
        if len(self.index.slots) + len(newcomers) > 5:
            raise MemoryError
        return admit(self, newcomers, channels)

    monkeypatch.setattr(Engine, "admit", room_for_five)
    await group.create()
    await send(group, named("s", 9), ONE_BUMP)
    with pytest.raises(ss.InputError, match=r"^out of memory: lower `max_memory`"):
        await serve([MATCH], group.settings)
    await run_once(group, max_memory=4 * ss.Monitor().memory_needed([MATCH]) + 100)
    assert await found(group) == named("s", 4)


async def test_a_quiet_partition_gives_up_its_idle_series_for_another(group):
    await group.create(2, metrics=free_port())
    async with group.serving(max_memory="100kB"):
        for turn in range(6):
            await send(group, named(f"dead-{turn}-", 20), FIRST)
            await group.caught_up()
        assert await metric(group, "memory_bytes") > 80_000
    async with group.serving(max_memory="100kB", max_idle=1):

        async def admitted():
            await send(group, named("new", 8), ONE_BUMP, partition=1)
            return set(await found(group)) == set(named("new", 8))

        await until(admitted)


@pytest.mark.parametrize("history", [163_840, 4_000_000], ids=["for all series", "for one"])
async def test_a_published_rule_that_cannot_fit_is_refused(group, caplog, history):
    caplog.set_level(logging.INFO, "streamsim_connectors")
    await group.create()
    await send(group, named("s", 20), FIRST)
    async with group.serving(max_memory="100MB"):
        modest = ss.MotifRule("repeat", 24, history=256)
        await group.caught_up()
        await group.caught_up(await add_rules(group.settings, modest, wait=0))
        with pytest.raises(ss.InputError, match=r"refused it: with rule 'repeat'.*95\.4 MiB"):
            await add_rules(group.settings, modest.replace(history=history), wait=60)
        assert [each.rule for each in await list_rules(group.settings)] == [None, modest]
    await send(group, named("s", 20), SECOND)
    await run_once(group, max_memory="100MB")
    assert await found(group) == sorted(named("s", 20))
    assert caplog.messages.count("rule refused") == 1


async def test_a_rule_of_the_file_that_cannot_fit_fails_health_and_the_rest_go_on(group):
    await group.create(metrics=free_port())
    await send(group, named("s", 20), FIRST)
    await run_once(group)
    await send(group, named("s", 20), SECOND)
    async with group.serving(
        [MATCH, ss.MotifRule("repeat", 24, history=16_384)], max_memory="10MB"
    ):
        await group.caught_up()
        assert "with rule 'repeat'" in await page(group, "/health")
    assert await found(group) == sorted(named("s", 20))
