"""A worker learns each series where its records arrive, and stays exact through crashes."""

import json
import threading
import time

import numpy as np

import streamsim as ss
from streamsim.formats.tables import ReadOptions
from streamsim_connectors.history.reading import History, StoredHistory
from tests.connectors.cli.test_watch import ECG
from tests.support.kafka import MATCH, by_series, run_once, start_command, until
from tests.support.prometheus import backfilled

RULES = MATCH, ss.NoveltyRule("odd")
TIMES, SPLIT = 1.7e9 + 10.0 * np.arange(1500), 1000
VALUES = {
    f"s{n}": (np.sin(np.arange(1500) / 6) + np.random.default_rng(n).normal(0, 0.2, 1500)).round(3)
    for n in range(6)
}
for number, values in enumerate(VALUES.values()):
    values[SPLIT - 10 : SPLIT + (40 if number % 2 else -9)] += 50  # the odd ones go on


def history(folder):
    rows = (f"{n},{TIMES[at]},{v[at]}\n" for at in range(SPLIT) for n, v in VALUES.items())
    (path := folder / "past.csv").write_text("series,time,value\n" + "".join(rows))
    return StoredHistory(History(str(path), ReadOptions()))


async def send(group, names, start, end):
    """The partitions are not those of the keys' hashes."""
    for name in names:
        points = {"values": VALUES[name][start:end].tolist(), "times": TIMES[start:end].tolist()}
        record = b"key", json.dumps({"series": name, **points}).encode()
        await group.produce_to(int(name[1]) // 3, [record])


async def assert_exact(group):
    def facts(events):  # an id also depends on when its series came to the monitor
        return by_series(
            ss.Event.from_json(json.dumps(json.loads(e.to_json()) | {"id": "", "incident": None}))
            for e in events
        )

    await group.caught_up()
    offline, expected = ss.Monitor(RULES, shapes=True), []
    for name, values in VALUES.items():
        offline.learn(name, values[:SPLIT], TIMES[:SPLIT])
        expected += offline.extend(name, values[SPLIT:], TIMES[SPLIT:])
    events = await group.events()
    assert facts(events) == facts(expected)
    pages = {event.id: event.series for event in events if event.stage == "opened"}
    assert sorted(pages.values()) == ["s1", "s3", "s5"]
    assert {event.incident for event in events if event.kind == "resolved"} == set(pages)
    assert await group.dead_letters() == []


async def test_series_are_learnt_where_they_arrive_and_replay_needs_no_history(group, tmp_path):
    await group.create(2)
    early, late = ["s0", "s1", "s3"], ["s2", "s4", "s5"]
    async with group.serving(RULES, crash=True, history=history(tmp_path)):
        await send(group, early, 0, 500)
        await group.caught_up()
        await send(group, early, 500, 1020)
        await group.caught_up()
    async with group.serving(RULES, crash=True, history=history(tmp_path)):
        await send(group, late, 900, 1020)
        await group.caught_up()
    absent = history(tmp_path)
    (tmp_path / "past.csv").unlink()
    async with group.serving(RULES, history=absent):
        await send(group, VALUES, 1020, 1500)
        await assert_exact(group)


async def test_a_stop_or_a_crash_in_the_middle_of_learning_loses_nothing(group, tmp_path):
    await group.create(2)
    await send(group, VALUES, 990, 1500)
    for crash in (False, True):
        slow, begun = history(tmp_path), threading.Event()

        def teach(monitor, names, begun=begun):
            for name in names:
                yield monitor.learn(name, VALUES[name][:100], TIMES[:100])
            while True:
                begun.set()
                time.sleep(0.01)
                yield []

        slow.teach = teach
        async with group.serving(RULES, crash=crash, history=slow):
            await until(begun.is_set)
    async with group.serving(RULES, history=history(tmp_path)):
        await assert_exact(group)


async def test_a_group_that_started_cold_reads_no_history(group, tmp_path):
    await group.create()
    await send(group, ["s0"], 0, 10)
    await run_once(group)
    await send(group, ["s1"], 0, 10)
    await run_once(group, history=StoredHistory(History(str(tmp_path / "absent"), ReadOptions())))
    assert (await group.checkpoint())[1].points == 20


async def test_the_command_learns_from_prometheus_and_survives_a_kill(group, tmp_path):
    seconds, volts = np.loadtxt(ECG, delimiter=",", skiprows=1).T
    times, name = np.round(1000 * (time.time() // 1 - 7200 + seconds)) / 1000, 'ecg{bed="7"}'
    rule = ss.MatchRule("pvc", volts[5658:5730], min_correlation=0.95)

    async def send_ecg(part):
        points = {"series": name, "values": volts[part].tolist(), "times": times[part].tolist()}
        await group.produce([(None, json.dumps(points).encode())])
        await group.caught_up()

    def start(arguments, log):
        return start_command([*arguments, "--learn", address, "--query", "ecg"], log)

    await group.create()
    with backfilled(tmp_path, {name: (volts[:18000], times[:18000])}, {}) as address:
        first = group.spawn([rule], start)
        await send_ecg(slice(10000, 27000))
        assert [entry["points"] for entry in first.logged("history learnt")] == [18000]
        first.kill()
    group.spawn([rule], start)
    await send_ecg(slice(27000, None))
    every = ss.Monitor([rule], shapes=True).extend(name, volts, times)
    assert len(every) == 84
    assert by_series(await group.events()) == by_series(e for e in every if e.end > 18000)
