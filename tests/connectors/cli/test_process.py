"""Pipes, signals and a full disk, which need a process of their own."""

import json
import os
import pty
import resource
import select
import signal
import subprocess

import pytest

from tests.connectors.cli.test_state import HEADER, JUST_AFTER_A_MATCH, ROWS
from tests.connectors.cli.test_watch import ECG, RULE
from tests.support.command_line import PATIENCE, run, spawn


@pytest.fixture
def expected(capfd):
    return run(capfd, "watch", ECG, *RULE).events


def send(process, rows):
    process.stdin.write("".join(rows).encode())
    process.stdin.flush()


def events_in(output):
    return [json.loads(line) for line in output.splitlines()]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.slow
def test_events_appear_live_and_a_signal_saves_the_state(capfd, tmp_path, expected, number):
    state = ("--state", tmp_path / "state")
    with spawn("watch", "-", *RULE, *state) as process:
        send(process, [HEADER, *ROWS[: expected[0]["end"] + 20]])
        assert select.select([process.stdout], [], [], PATIENCE)[0], (
            "no event while the pipe is open"
        )
        process.send_signal(number)
        assert process.wait(PATIENCE) == 128 + number
        events = events_in(process.stdout.read())
        assert process.stderr.read().startswith(b"Stopped after")
    assert events + run(capfd, "watch", ECG, *state, "--flush").events == expected


def test_a_bad_line_in_a_pipe_is_refused_and_loses_nothing(expected):
    with spawn("watch", "-", *RULE) as process:
        text = "".join([HEADER, *ROWS[:JUST_AFTER_A_MATCH], "900,high\n"])
        out, err = process.communicate(text.encode(), PATIENCE)
    assert process.returncode == 2
    assert f"standard input, line {JUST_AFTER_A_MATCH + 2}: " in err.decode()
    assert events_in(out) == [event for event in expected if event["end"] <= JUST_AFTER_A_MATCH]


def test_a_closed_pipe_is_quiet_and_saves_nothing_unsent(tmp_path, expected):
    reading, writing = os.pipe()
    os.close(reading)
    with spawn("watch", ECG, *RULE, "--state", tmp_path / "state", stdout=writing) as process:
        os.close(writing)
        assert process.communicate(timeout=PATIENCE)[1] == b""
    assert process.returncode == 128 + signal.SIGPIPE
    assert not (tmp_path / "state").exists()


def test_a_write_that_runs_out_of_room_keeps_the_old_state(capfd, tmp_path, expected):
    (tmp_path / "first.csv").write_text(HEADER + "".join(ROWS[:9000]))
    state = ("--state", tmp_path / "state")
    events = run(capfd, "watch", tmp_path / "first.csv", *RULE, *state).events
    before = {path.name: path.read_bytes() for path in tmp_path.iterdir()}

    def shrink_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))

    with spawn("watch", ECG, *state, preexec_fn=shrink_the_disk) as process:
        err = process.communicate(timeout=PATIENCE)[1].decode()
    assert (process.returncode, err.count("\n")) == (2, 1)
    assert "cannot save" in err
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == before
    assert events + run(capfd, "watch", ECG, *state, "--flush").events == expected


def test_a_terminal_gets_a_table_and_a_progress_bar(expected):
    ours, theirs = pty.openpty()
    shown = b""
    with spawn("watch", ECG, *RULE, stdin=subprocess.DEVNULL, stdout=theirs, stderr=theirs):
        os.close(theirs)
        while b"Columns:" not in shown:
            shown += os.read(ours, 1 << 16)
    os.close(ours)
    assert shown.count(b"match, correlation") == len(expected)
    assert b"Watching" in shown
