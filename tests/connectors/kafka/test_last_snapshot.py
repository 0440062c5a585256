"""A worker that is told to stop stores its snapshots, or says that it did not."""

import asyncio

import pytest
from aiokafka import errors

from streamsim_connectors.kafka import service
from streamsim_connectors.kafka.store import Store
from tests.support.kafka import MATCH


async def stop_after_some_input(group, monkeypatch, write_snapshot):
    await group.create(snapshot_interval=1000)
    async with group.serving():
        await group.send_noise()
        await group.caught_up()
        monkeypatch.setattr(service, "DRAIN_SECONDS", 3)
        monkeypatch.setattr(Store, "write_snapshot", write_snapshot)


async def test_a_slow_snapshot_is_waited_for(group, monkeypatch):
    write = Store.write_snapshot

    async def slowly(self, chunks):
        async def paced():
            async for chunk in chunks:
                await asyncio.sleep(0.5)
                yield chunk

        return await write(self, paced())

    monkeypatch.setattr("streamsim_connectors.kafka.store.CHUNK_BYTES", 1500)
    await stop_after_some_input(group, monkeypatch, slowly)
    pointer = (await group.checkpoint())[1].snapshot
    assert 0.5 * (pointer.last - pointer.first) > service.DRAIN_SECONDS


async def stuck(self, chunks):
    await asyncio.Event().wait()


async def failing(self, chunks):
    raise errors.KafkaConnectionError


@pytest.mark.parametrize("write_snapshot", [stuck, failing])
async def test_giving_up_is_an_error_and_loses_nothing(group, monkeypatch, write_snapshot):
    with pytest.raises(ConnectionError, match="without a last snapshot of partition 0"):
        await stop_after_some_input(group, monkeypatch, write_snapshot)
    monkeypatch.undo()
    await group.send_noise()
    async with group.serving():
        await group.assert_exact([MATCH])
