"""A kind of rule and a format, each in one file outside the package, through every command."""

import json
import os
import time

import pytest

import examples.plugins.statsd  # noqa: F401 (the settings check the format's name)
from examples.plugins.stuck import StuckRule
from streamsim_connectors.kafka.clients import open_producer
from tests.support.command_line import PATIENCE, Result, spawn
from tests.support.shared_data import ROOT

PLUGINS = [ROOT / "examples" / "plugins" / name for name in ("stuck.py", "statsd.py")]
VALUES = [1, 2, 3, *[7] * 6, 4, 5, *[9] * 12, 1]
LINES = [f"boiler.temp:{value}|g\n" for value in VALUES]
EXPECTED = [
    ("stuck", "boiler.temp", 3, 8, {"value": 7}),
    ("stuck", "boiler.temp", 11, 16, {"value": 9}),
]
FIELDS = ("kind", "series", "start", "end", "details")


@pytest.fixture
def command(tmp_path):
    """Each run is a process of its own, which knows only what `--plugin` tells it."""
    rules = tmp_path / "rules.toml"
    rules.write_text('[[rule]]\nname = "frozen"\nkind = "stuck"\nrepeats = 5\n')

    def run(name, lines, *options, plugins=PLUGINS):
        (data := tmp_path / "gauges.txt").write_text("".join(lines))
        loading = [word for plugin in plugins for word in ("--plugin", plugin)]
        process = spawn(*loading, name, data, "--input-format", "statsd", *options, cwd=tmp_path)
        out, err = process.communicate(timeout=PATIENCE)
        return Result(process.returncode, out.decode(), err.decode())

    return run


@pytest.mark.slow
def test_watch_resumes_and_words_the_events(command):
    state = "--state", "state"
    assert command("watch", LINES[:6], "--rules", "rules.toml", *state).events == []
    refused = command("watch", LINES[6:], *state, plugins=PLUGINS[1:])
    assert (refused.status, "kind 'stuck': load the plugin" in refused.err) == (2, True)
    events = command("watch", LINES[6:], *state).events
    assert [tuple(event[field] for field in FIELDS) for event in events] == EXPECTED
    table = command("watch", LINES, "--rules", "rules.toml", "--format", "table")
    assert table.out.splitlines()[1].split() == ["boiler.temp", "frozen", "3:8", "stuck", "at", "7"]


def test_backtest_varies_the_threshold(command):
    result = command("backtest", LINES, "--rules", "rules.toml", "--format", "json")
    rows = [json.loads(line) for line in result.out.splitlines()]
    assert {row["option"] for row in rows} == {"repeats"}
    counts = [(row["threshold"], row["events"]) for row in rows]
    assert counts == [(10, 1), (7, 1), (5, 2), (3.5, 2), (2.5, 2)]


async def test_serve_goes_on_after_a_stop_and_a_kill(group, monkeypatch):
    monkeypatch.setenv("STREAMSIM_PLUGINS", os.pathsep.join(map(str, PLUGINS)))
    await group.create(format="statsd")
    began = int(1000 * time.time())
    for start, stop, killed in ((0, 6, False), (6, 14, True), (14, len(LINES), False)):
        async with open_producer(group.settings) as producer:
            for at in range(start, stop):
                line, stamp = LINES[at].encode(), began + 1000 * at
                await producer.send_and_wait(group.settings.input, line, b"k", timestamp_ms=stamp)
        worker = group.spawn([StuckRule("frozen", 5)])
        await group.caught_up()
        worker.kill() if killed else await worker.terminate()
    events = await group.events()
    assert [tuple(getattr(event, field) for field in FIELDS) for event in events] == EXPECTED
