"""`watch --learn FILE`."""

import numpy as np
import pytest

from tests.support.command_line import run
from tests.support.kafka import until
from tests.support.live import alert_toml
from tools.broker import free_port

ODD = '[[rule]]\nname = "odd"\nkind = "novelty"\n'
VALUES = np.random.default_rng(0).normal(20, 1, 3000)
VALUES[[1000, 1990, 2100]] += 40  # the second's incident is open when the history ends


def table(path, start, end, extra=""):
    rows = (f"{1_700_000_000 + 10 * at},{VALUES[at]}\n" for at in range(start, end))
    path.write_text("time,value\n" + "".join(rows) + extra)
    return path


def story(events):
    return [(event["kind"], event["onset"]) for event in events]


async def test_only_live_trouble_reaches_a_receiver(tmp_path, receiver, commands):
    (rules := tmp_path / "rules.toml").write_text(ODD + alert_toml(receiver.url))
    past = table(tmp_path / "past.csv", 0, 2000)
    watch = commands("watch", "-", "--rules", rules, "--learn", past)
    await watch.says("Learnt 2,000 points of 1 series")
    watch.process.stdin.write(table(tmp_path / "live.csv", 1900, 3000).read_bytes())
    assert await watch.status() == 0
    assert story(watch.events) == [("novelty", 2100), ("resolved", 2100)]
    await until(lambda: receiver.ids == [event["id"] for event in watch.events])


async def test_table_options_are_for_the_history_when_the_input_is_no_table(tmp_path, commands):
    past = table(tmp_path / "past.csv", 0, 2000)
    watch = commands("watch", "--receive", free_port(), "--novelty", "--learn", past, "--time", "1")
    await watch.says("Learnt 2,000 points of 1 series")


def test_a_restart_with_the_same_options_goes_on_from_its_state(capfd, tmp_path):
    past = table(tmp_path / "past.csv", 0, 2000)
    options = "--novelty", "--learn", past, "--state", tmp_path / "state"
    assert run(capfd, "watch", table(tmp_path / "a.csv", 1900, 1950), *options).events == []
    past.unlink()
    result = run(capfd, "watch", table(tmp_path / "b.csv", 1950, 3000), *options)
    assert story(result.events) == [("novelty", 2100), ("resolved", 2100)]
    assert "The history was not read" in result.err


def test_a_wild_date_in_the_history_does_not_silence_its_series(capfd, tmp_path):
    past = table(tmp_path / "past.csv", 0, 2000, "4000000000,20\n")
    result = run(
        capfd, "watch", table(tmp_path / "a.csv", 2000, 3000), "--novelty", "--learn", past
    )
    assert story(result.events) == [("novelty", 2100), ("resolved", 2100)]
    assert "1 point of the history: dropped for a wild time" in result.err


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--learn", "absent.csv"], "absent.csv"),
        (["--learn", "-"], "not standard input"),
        (["--since", "7d"], "--since is for a history like"),
    ],
)
def test_a_history_that_cannot_be_read_leaves_no_state(capfd, tmp_path, options, cause):
    state = tmp_path / "state"
    live = table(tmp_path / "a.csv", 0, 9)
    result = run(capfd, "watch", live, "--novelty", "--state", state, *options)
    assert (result.status, cause in result.err, state.exists()) == (2, True, False)
