import asyncio
import json
import os
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest

from streamsim_connectors.alerts.outbox import Outbox, default_folder
from streamsim_connectors.alerts.queue import DeadLetter
from tests.support.command_line import run
from tests.support.kafka import BUMP, MATCH, rules_toml, until
from tests.support.live import SECRET, URL_SECRET, alert_toml, event, noise
from tests.support.shared_data import ROOT

PULSE = np.concatenate([np.linspace(0, 0.01, 20), BUMP, np.linspace(0, 0.01, 20)])


def rules_file(folder, *alerts):
    path = folder / "rules.toml"
    path.write_text(rules_toml([MATCH.replace(min_correlation=0.99)]) + "".join(alerts))
    return path


def points_file(folder, series):
    lines = [f"pump-{number},{value}" for value in PULSE for number in range(series)]
    (path := folder / "points.csv").write_text("\n".join(["series,value", *lines, ""]))
    return path


async def test_a_killed_watch_loses_no_alert_and_a_stuck_receiver_stops_no_match(
    tmp_path, receiver, commands
):
    rules = rules_file(tmp_path, alert_toml(receiver.url, timeout=0.5))
    receiver.script, receiver.usual = [200, 422, 500, (429, {"Retry-After": "1"})], "hang"
    first = commands("watch", "-", "--rules", rules)
    for number in range(40):
        await first.send(f"pump-{number}", PULSE)
        if number < 3:
            await until(lambda sent=number: len(receiver.requests) > sent)
    await until(lambda: len(first.events) == 40 and receiver.requests[-1].answer == "hang")
    first.kill()

    receiver.script, receiver.usual = ["drop"], 200
    second = commands("watch", "-", "--rules", rules)
    await second.send("other", noise(50))
    assert await second.status() == 0
    [letters] = (tmp_path / "home").rglob("dead-letters.jsonl")
    given_up = [json.loads(line)["event"]["id"] for line in letters.read_text().splitlines()]
    assert len(given_up) == 1
    assert sorted(receiver.ids + given_up) == sorted(each["id"] for each in first.events)
    kept = b"".join(path.read_bytes() for path in letters.parent.iterdir())
    assert URL_SECRET not in first.errors + second.errors + kept.decode("latin-1")


async def test_a_storm_from_a_file_is_one_slack_message(tmp_path, receiver, commands):
    rules = rules_file(tmp_path, alert_toml(receiver.url, "slack", group_wait="1m"))
    report = tmp_path / "out.html"
    watch = commands("watch", points_file(tmp_path, 2000), "--rules", rules, "--report", report)
    assert await watch.status() == 0
    assert [message["text"] for message in receiver.accepted] == [
        "bump: 2,000 events in 2,000 series"
    ]
    assert "Alert slack: 2,000 events delivered in 1 message" in watch.errors
    assert "values" not in watch.events[0]


async def test_what_is_not_delivered_is_said_and_sets_the_status(tmp_path, receiver, capsys):
    rules = rules_file(tmp_path, alert_toml(receiver.url))
    arguments = ["watch", points_file(tmp_path, 3), "--rules", rules, "--quiet"]
    arguments += ["--outbox", tmp_path / "box", "--alert-wait", "300ms"]
    assert (await asyncio.to_thread(run, capsys, *arguments, "--no-alerts")).status == 0
    assert not receiver.requests
    receiver.usual = 503
    result = await asyncio.to_thread(run, capsys, *arguments)
    assert result.status == 1
    assert "3 events not delivered, and kept for the next run" in result.err
    receiver.usual = 400
    result = await asyncio.to_thread(run, capsys, *arguments)
    assert result.status == 1
    assert f"3 dead letters written to {tmp_path / 'box'}" in result.err


async def test_a_run_that_fails_still_says_what_is_not_delivered(tmp_path, receiver, capsys):
    receiver.usual = 503
    rules, points = rules_file(tmp_path, alert_toml(receiver.url)), points_file(tmp_path, 1)
    arguments = ["watch", points, "--rules", rules, "--outbox", tmp_path / "box"]
    arguments += ["--alert-wait", "0s"]
    assert (await asyncio.to_thread(run, capsys, *arguments)).err.count("not delivered") == 1
    points.unlink()
    result = await asyncio.to_thread(run, capsys, *arguments)
    assert result.status == 2
    assert "1 event not delivered" in result.err


async def test_a_signal_ends_the_wait_for_a_receiver_and_says_what_is_left(
    tmp_path, receiver, commands
):
    receiver.usual = 503
    rules = rules_file(tmp_path, alert_toml(receiver.url, group_wait="1m"))
    watch = commands("watch", points_file(tmp_path, 1), "--rules", rules)
    await watch.says("HTTP 503")  # only the input's end cuts the group's wait short
    watch.process.terminate()
    assert await watch.status() == 143
    assert "1 event not delivered, and kept for the next run" in watch.errors


async def test_dead_letters_are_resent_once_the_receiver_is_mended(tmp_path, receiver, capsys):
    rules, box = rules_file(tmp_path, alert_toml(receiver.url)), tmp_path / "box"
    with closing(Outbox(box, [])) as outbox:
        outbox.dead_letters.write_text('{"alert": "cut short by a cra')
        names = ["webhook", "gone", "webhook"]
        outbox.add_dead_letters([DeadLetter(x, "why", event(n)) for n, x in enumerate(names)])
    for answer, status, ids in ((422, 1, []), (200, 0, ["e0", "e2"]), (200, 0, ["e0", "e2"])):
        receiver.usual = answer
        result = await asyncio.to_thread(run, capsys, "resend", "alerts", rules, "--outbox", box)
        assert (result.status, receiver.ids) == (status, ids)
    assert "2 lines left" in result.err
    damaged, other = outbox.dead_letters.read_text().splitlines()
    assert (damaged[-3:], json.loads(other)["alert"]) == ("cra", "gone")


async def test_each_rules_file_keeps_its_alerts_and_its_outbox(
    tmp_path, receiver, capsys, monkeypatch
):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "home"))
    first, second = rules_file(tmp_path, alert_toml(receiver.url)), tmp_path / "second.toml"
    with closing(Outbox(default_folder(first), ["webhook"])) as outbox:
        outbox.put([("webhook", event(1))])
    arguments = ["watch", points_file(tmp_path, 1), "--rules", first, "--rules", second]
    second.write_text(alert_toml(receiver.url))
    assert "also has an alert named 'webhook'" in run(capsys, *arguments).err
    second.write_text(alert_toml(receiver.url, name="other"))
    [found] = (await asyncio.to_thread(run, capsys, *arguments)).events
    assert sorted(receiver.ids) == sorted(["e1", found["id"], found["id"]])


def test_the_lock_file_of_a_killed_run_is_removed(tmp_path):
    (lock := tmp_path / f".{'a' * 32}.lock").touch()
    os.utime(lock, (0, 0))
    Outbox(tmp_path, []).close()
    assert not lock.exists()


def test_a_rules_file_has_one_outbox_from_any_folder(tmp_path):
    assert default_folder(tmp_path / "data/../rules.toml") == default_folder(
        tmp_path / "rules.toml"
    )
    assert default_folder(tmp_path / "data/rules.toml") != default_folder(tmp_path / "rules.toml")
    with pytest.raises(OSError, match="not a writable folder; see --outbox"):
        Outbox(rules_file(tmp_path), ["a"])


def test_runs_share_an_outbox_and_inherit_only_from_the_dead(tmp_path):
    first = Outbox(tmp_path, ["a", "b"])
    first.put([("a", event(1)), ("b", event(2))])
    with closing(Outbox(tmp_path, ["a", "b"])) as beside:
        assert beside.waiting() == {}
    first.close()
    with closing(Outbox(tmp_path, ["a"])) as heir:
        assert [each for _, each in heir.read("a", 0)] == [event(1)]
        assert json.loads(heir.dead_letters.read_text())["event"]["id"] == "e2"
    with closing(sqlite3.connect(tmp_path / "pending.db")) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(ValueError, match="newer streamsim"):
        Outbox(tmp_path, ["a"])


async def test_the_fleet_walk_through(tmp_path, commands):
    fleet, points, printed = ROOT / "examples/fleet", tmp_path / "fleet.csv", tmp_path / "printed"
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    variables = {"FLEET_SECRET": SECRET, "FLEET_WEBHOOK": f"http://127.0.0.1:{port}/alerts"}
    with points.open("wb") as file:
        subprocess.run([sys.executable, fleet / "feed.py", "--speed=inf"], stdout=file, check=True)
    listen = [sys.executable, fleet / "receiver.py", str(port)]
    with printed.open("wb") as file, subprocess.Popen(listen, stdout=file, env=variables) as server:
        try:
            watch = commands("watch", points, "--rules", fleet / "rules.toml", **variables)
            assert await watch.status() == 0
        finally:
            server.kill()
    assert "ALERT unusual: 1 event in south/pump-07" in printed.read_text()
    assert "ALERT water-hammer: " in printed.read_text()


@pytest.mark.parametrize(
    ("written", "told"),
    [("15:33:{:02}", "15:33:20"), ("1970-01-02 10:00:{:02}", "1970-01-02 10:00:20Z")],
)
async def test_alerts_and_the_table_give_times_as_the_file_did(
    tmp_path, receiver, capsys, written, told
):
    rules = rules_file(tmp_path, alert_toml(receiver.url))
    lines = [f"{written.format(second)},{value}" for second, value in enumerate(PULSE[:60])]
    (points := tmp_path / "points.csv").write_text("\n".join(["time,value", *lines, ""]))
    arguments = "watch", points, "--rules", rules, "--outbox", tmp_path / "out", "--format", "table"
    result = await asyncio.to_thread(run, capsys, *arguments)
    assert result.out.splitlines()[1].startswith(f"{told} ")
    assert f", {told}: Matched" in receiver.accepted[0]["descriptions"][0]
