"""A worker tells rules that time has passed, and a replay hears the same."""

import asyncio
import json

from tests.monitor.rules.test_open_kinds import OverdueRule
from tests.support.kafka import until


async def test_time_passes_once_across_a_crash(group):
    await group.create(idle_flush=0.4, snapshot_interval=1000)
    rules = [OverdueRule("late", seconds=0.5)]

    async def send(series, time):
        await group.produce([(series, json.dumps({"value": 1, "time": time}).encode())])

    async with group.serving(rules, crash=True):
        await send(b"first", 100)
        await until(group.events)
    async with group.serving(rules):
        await send(b"second", 101)

        async def second_is_late():
            return any(event.series == "second" for event in await group.events())

        await until(second_is_late)
        await asyncio.sleep(0.5)
    found = [(event.series, event.end_time) for event in await group.events()]
    assert found == [("first", 100), ("second", 101)]
