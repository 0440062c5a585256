"""Workers are killed at random moments, and each group's output equals an offline run.

A group spends most of its time waiting for a dead worker's session to end, so several run at once.
"""

import asyncio
import os
import random
import time

from tests.support.forked import Forked, load
from tests.support.kafka import Group

KILLS = int(os.environ.get("STREAMSIM_KILLS", "4"))
KILLS_A_GROUP = 25
GROUPS_AT_ONCE = 6


async def kill_repeatedly(group, kills, chance):
    await group.create(2, snapshot_interval=0.03)

    def replayed():
        runs = [run for each in group.workers for run in each.logged("partition running")]
        return any(run["replayed"] for run in runs)

    async with group.flowing(pause=0.15):
        # On a busy machine the first few may all come before anything is left to replay.
        while len(group.workers) < kills or not (replayed() or len(group.workers) > kills + 20):
            worker = group.spawn(start=Forked)
            await worker.logs("partitions assigned")
            await asyncio.sleep(chance.uniform(0, 0.4) if chance.random() < 0.3 else 0)
            if chance.random() < 0.8:  # otherwise it dies while recovering
                await worker.logs("partition running")
                await asyncio.sleep(chance.uniform(0, 1.5))
            worker.kill()
    group.spawn(start=Forked)
    events = await group.assert_exact()
    assert {event.kind for event in events} == {"match", "nearest", "motif"}
    assert replayed()
    assert not await group.dead_letters()
    return len(group.workers) - 1, len(group.sent), len(events)


async def test_random_kills(broker, unique, tmp_path):
    load()
    count = max(-(-KILLS // KILLS_A_GROUP), min(GROUPS_AT_ONCE, KILLS // 2), 1)
    turns, totals, began = asyncio.Semaphore(GROUPS_AT_ONCE), [], time.monotonic()

    async def run(number):
        (folder := tmp_path / str(number)).mkdir()
        group = Group(broker.address, f"{unique}-{number}", folder)
        async with turns:
            try:
                share = len(range(number, KILLS, count))
                totals.append(await kill_repeatedly(group, share, random.Random(KILLS + number)))
            finally:
                for worker in group.workers:
                    worker.kill()
        kills, records, events = map(sum, zip(*totals, strict=True))
        seconds = time.monotonic() - began
        print(f"{kills:,} kills, {records:,} records, {events:,} events, {seconds:.0f} s")

    async with asyncio.TaskGroup() as tasks:
        for number in range(count):
            tasks.create_task(run(number))
