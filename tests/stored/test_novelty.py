"""Today's detector learns from the samples that the one of 0.1.0 retained."""

import json

import msgspec
import numpy as np
import pytest

import streamsim as ss
from streamsim_connectors.kafka.state import Change, PartitionState, Snapshot
from tests.stored import HERE, unpacked

FOLDER = HERE / "0.1.0" / "snapshots"
RULES = {
    "defaults": ss.NoveltyRule("odd"),
    "explicit": ss.NoveltyRule("odd", 16, history=2048, sensitivity=1.2, channels=2),
    "ecg": ss.NoveltyRule("novel", history=2048, sensitivity=2),
}


def snapshot(case):
    return unpacked(FOLDER / f"novelty-{case}" / "snapshot.gz")


def following(case, monitor):
    """Return the name, the values and the times of the points that came after the snapshot."""
    calls = json.loads(unpacked(FOLDER / f"novelty-{case}" / "rest.json.gz"))
    [name] = monitor.positions()
    times = None if calls[0][2] is None else np.concatenate([call[2] for call in calls])
    return name, np.concatenate([call[1] for call in calls]), times


@pytest.mark.parametrize("case", RULES)
@pytest.mark.parametrize("saved_again", [False, True], ids=["as stored", "saved again"])
def test_the_users_rule_keeps_the_state_and_pages_on_the_very_next_point(case, saved_again):
    monitor = ss.Monitor.restore(snapshot(case))
    if saved_again:
        monitor = ss.Monitor.restore(monitor.snapshot())
    assert monitor.set_rules([RULES[case]]) == []
    name, values, times = following(case, monitor)
    position, time = monitor.positions()[name], None if times is None else times[0]
    [page] = monitor.update(name, values[0] + 100, time) + monitor.flush()
    assert (page.kind, page.stage, page.change) == ("novelty", "opened", "level")
    assert (page.end, page.end_time) == (position + 1, time)
    assert page.neighbor.end <= position
    assert (page.neighbor.end_time is None) == (time is None)


@pytest.mark.parametrize("case", ["defaults", "explicit"])
def test_later_faults_page_and_only_they_are_resolved(case):
    monitor = ss.Monitor.restore(snapshot(case))
    events = monitor.extend(*following(case, monitor))
    pages = [event for event in events if event.kind == "novelty"]
    assert 2801 in [page.end for page in pages]
    assert {event.incident for event in events} <= {page.id for page in pages}


def test_a_kafka_replay_keeps_the_state_through_a_stored_change_of_rules():
    stored = Snapshot(0, 0.0, "json", {}, snapshot("defaults"))
    state = PartitionState.restore(stored, needs_key=False)
    rules = [{"kind": "novelty", "name": "odd"}]
    assert (
        state.apply(msgspec.convert({"offset": 0, "format": "json", "rules": rules}, Change)) == []
    )
    assert state.monitor.stats.points == 2420  # recovery compares this with its checkpoint
    assert [page.end for page in state.monitor.update("pump", 100.0, 1_700_002_420.0)] == [2421]
