"""A silence rule through a file, a pipe, a backtest and a Kafka worker."""

import json

import pytest

import streamsim as ss
from tests.support.kafka import until

EPOCH = 1_700_000_000


def lines(series, seconds):
    return [
        json.dumps({"series": name, "time": EPOCH + second, "value": 1})
        for second in seconds
        for name in series
    ]


@pytest.mark.parametrize("grouped", [False, True])
async def test_a_file(commands, tmp_path, grouped):
    rows = lines("abcd", range(0, 3000, 60)) + lines("bc", range(3000, 6000, 60))
    rows += lines("bcd", range(6000, 9000, 60))
    (file := tmp_path / "points.jsonl").write_text("\n".join(sorted(rows) if grouped else rows))
    watch = commands("watch", file, "--silence")
    backtest = commands("backtest", file, "--silence", "--format", "json")
    assert await watch.status() == await backtest.status() == 0
    assert sorted((event["series"], event["change"]) for event in watch.events) == [
        ("a", "stopped"),
        ("d", "recovered"),
        ("d", "stopped"),
    ]
    assert [outcome["events"] for outcome in backtest.events] == [2]


async def test_a_pipe_that_stalls(commands, tmp_path):
    (rules := tmp_path / "rules.toml").write_text('[[rule]]\nname="q"\nkind="silence"\nafter="2s"')
    watch = commands("watch", "-", "--rules", rules)
    watch.process.stdin.write(("\n".join(lines("abcde", range(20))) + "\n").encode())
    watch.process.stdin.flush()
    await until(lambda: watch.events)
    assert await watch.status() == 0
    [page] = watch.events
    assert (page["change"], page["details"]["others"]) == ("stopped", 4)


async def test_a_stalled_topic_pages_once_across_a_crash(group):
    await group.create(idle_flush=0.4, snapshot_interval=1000)
    rules = [ss.SilenceRule("quiet", "2s")]

    async def send(seconds):
        await group.produce([(b"host", line.encode()) for line in lines("abcde", seconds)])

    async def has_ended():
        return any(event.kind == "resolved" for event in await group.events())

    await send(range(20))
    async with group.serving(rules, crash=True):
        await until(group.events)
    async with group.serving(rules):
        await send(range(20, 1000))
        await until(has_ended)
    page, end, *_ = await group.events()
    assert (page.details["others"], end.change, end.incident) == (4, "recovered", page.id)
