import asyncio

from streamsim_connectors.web import topic_health
from streamsim_connectors.web.arrivals import Arrivals
from tests.support.kafka import batch, run_once, until


async def test_points_that_no_worker_reads_are_warned_of_until_one_does(group, monkeypatch):
    monkeypatch.setattr(topic_health, "PERIOD", 0.1)
    monkeypatch.setattr(topic_health, "STALL_SECONDS", 0.3)
    await group.create()
    await group.produce([batch([0])])
    await run_once(group)
    health = topic_health.TopicHealth(group.settings, Arrivals())
    following = asyncio.create_task(health.follow(group.settings.input))
    try:
        await group.produce([batch([1]), batch([2])])
        [warning] = await until(health.warnings)
        assert warning.startswith("No worker has read 1 of the input's partitions for ")
        await run_once(group)
        await until(lambda: not health.warnings())
    finally:
        following.cancel()
        await asyncio.wait([following])
