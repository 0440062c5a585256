"""After each kind of failure, the output equals an offline run, byte for byte."""

import asyncio
import signal

import streamsim as ss
from streamsim_connectors.kafka.control import add_rules, remove_rule
from streamsim_connectors.kafka.reader import open_reader
from streamsim_connectors.kafka.store import CHUNK_BYTES
from tests.support.kafka import BUMP, EVERY_KIND, MATCH, WAVE, until


async def test_a_second_worker_joins_and_leaves(group):
    await group.create(4)
    async with group.flowing():
        first = group.spawn()
        await first.logs("partition running", 4)
        second = group.spawn()
        await second.logs("partition running", 2)
        await group.caught_up()
        await second.terminate()
        await first.logs("partition running", 6)
    await group.assert_exact()
    assert [run["replayed"] for run in first.logged("partition running")[-2:]] == [0, 0]


async def test_a_worker_stopped_past_its_session_is_fenced_when_it_resumes(group):
    await group.create(2)
    async with group.flowing():
        zombie = group.spawn()
        await zombie.logs("partition running", 2)
        await group.caught_up()
        zombie.process.send_signal(signal.SIGSTOP)
        successor = group.spawn()
        await successor.logs("partition running", 2)
        await group.caught_up()
        zombie.process.send_signal(signal.SIGCONT)
        await zombie.logs("partition running", 3)
    await group.assert_exact()
    assert zombie.logged("retrying")


async def test_a_broker_restart(group, broker):
    await group.create(2)
    await group.send_noise()
    worker = group.spawn()
    await group.caught_up()
    worker.process.send_signal(signal.SIGSTOP)
    await group.send_noise(records=400)
    worker.process.send_signal(signal.SIGCONT)
    await asyncio.sleep(0.05)
    broker.stop()
    await asyncio.to_thread(broker.start)
    await group.send_noise()
    await group.assert_exact()
    assert worker.process.poll() is None


async def test_a_kill_in_the_middle_of_a_snapshot_of_over_20_mib(group):
    rules = (MATCH, ss.MotifRule("repeat", window=24, history=1024))
    wide = {"series": 1500, "records": 1}
    await group.create(snapshot_interval=1000)
    worker = group.spawn(rules)
    await group.send_noise(**wide, points=1100)
    await group.caught_up()
    await worker.terminate()
    size = worker.logged("snapshot started")[-1]["bytes"]
    assert size > 20 << 20

    worker = group.spawn(rules)
    await group.send_noise(**wide, points=30)
    await group.caught_up()
    _, before = await group.checkpoint()
    async with open_reader(group.settings, group.settings.state) as state:
        assert await state.start() == before.snapshot.first  # older snapshots are gone
        worker.process.terminate()
        async with asyncio.timeout(60):
            while await state.end() < before.snapshot.last + 3:
                pass
        worker.kill()
        assert await state.end() - before.snapshot.last < size // CHUNK_BYTES
    assert (await group.checkpoint())[1].snapshot == before.snapshot

    await group.send_noise(**wide, points=30)
    group.spawn(rules)
    await group.assert_exact(rules)


async def test_rule_changes_between_kills(group):
    wave = ss.MatchRule("wave", WAVE, min_correlation=0.8)
    strict = ss.MatchRule("bump", BUMP, min_correlation=0.9)
    motif = EVERY_KIND[-1]
    await group.create(2, snapshot_interval=1000)  # so that every recovery replays the changes
    changes = {}

    async def note(worker, rules, count, control=0):
        await worker.logs("rules changed", count)
        await group.caught_up(control)
        for entry in worker.logged("rules changed")[-2:]:
            changes[entry["partition"], entry["offset"]] = rules
        await asyncio.sleep(0.3)

    async with group.flowing():
        worker = group.spawn([MATCH, motif])
        await group.caught_up()
        await note(worker, [MATCH, motif, wave], 2, await add_rules(group.settings, wave))
        worker.kill()
        worker = group.spawn([MATCH, motif])
        await worker.logs("partition running", 2)
        await note(worker, [MATCH, wave], 2, await remove_rule(group.settings, "repeat"))
        worker.kill()
        worker = group.spawn([strict, motif])  # an edited file
        await note(worker, [strict, wave], 2)
        worker.kill()
        worker = group.spawn([strict, motif])
        await until(lambda: worker.logged("partition running"))
    events = await group.assert_exact([MATCH, motif], changes)
    assert {event.rule for event in events} == {"bump", "repeat", "wave"}
    assert not worker.logged("rules changed")
