"""Costly rules and large records leave the event loop free, and change no event."""

import asyncio
import time
from types import SimpleNamespace

import numpy as np

import streamsim as ss
from streamsim.formats.decoder import Decoder
from streamsim_connectors.kafka.batch_size import LARGEST, BatchSize
from streamsim_connectors.kafka.state import PartitionState
from streamsim_connectors.kafka.time_slices import TimeSlicer
from tests.connectors.kafka.test_decoder import record
from tests.support.kafka import MATCH, ONE_BUMP, run_once, until


def slow_down(monkeypatch, seconds_a_point):
    """Return a list that gets the number of points of each call."""
    extend, sizes = ss.Monitor.extend, []

    def slowly(self, series, values, times=None):
        sizes.append(len(values))
        time.sleep(seconds_a_point * len(values))
        return extend(self, series, values, times)

    monkeypatch.setattr(ss.Monitor, "extend", slowly)
    return sizes


def test_a_batch_grows_on_cheap_work_and_shrinks_on_costly():
    batch = BatchSize(1)
    for _ in range(16):
        batch.fit(batch.size, batch.size * 1e-7)
    assert batch.size == LARGEST
    for _ in range(6):
        batch.fit(batch.size, batch.size * 2e-3)
    assert batch.size == 12


async def test_a_large_record_takes_many_slices_and_is_taken_whole_or_not_at_all(monkeypatch):
    values = ONE_BUMP * 30
    expected = ss.Monitor([MATCH]).extend("a", values)
    sizes, reader, pauses = slow_down(monkeypatch, 2e-4), SimpleNamespace(limit=500), []

    async def yield_to_loop():
        pauses.append(sum(sizes))

    slicer = TimeSlicer(reader, yield_to_loop, lambda: None)
    assert reader.limit == 1
    good = {"series": "a", "values": values}
    records = [record(good), record([good, {"series": "b" * 5000, "value": 1}], offset=1)]
    records.append(record(good | {"times": [*range(len(values) - 1), 1e300]}, offset=2))
    state = PartitionState(ss.Monitor([MATCH]), Decoder())
    events, rejected, _ = await slicer.process(state, records)
    assert (events, len(events)) == (expected, 30)
    assert [each.record.offset for each in rejected] == [1, 2]
    assert state.monitor.stats.points == len(values)
    assert np.diff([*pauses, len(values)]).max() <= 250


async def test_a_crash_within_a_record_resumes_from_the_commit_before_it(group, monkeypatch):
    await group.create()
    await run_once(group)
    with monkeypatch.context() as patch:
        sizes = slow_down(patch, 1e-3)
        async with group.serving(crash=True):
            await group.send_noise(series=1, records=1, points=20_000)
            await until(lambda: sum(sizes) > 100)
            await asyncio.sleep(2.5)  # past a commit, and the session's timeout
            offset, checkpoint = await group.checkpoint()
    assert 100 < sum(sizes) < 20_000
    assert (offset, checkpoint.points) == (0, 0)
    async with group.serving():
        await group.assert_exact([MATCH])
