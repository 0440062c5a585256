import json

import pytest

import streamsim as ss
from streamsim_connectors.kafka.state import Change, PartitionState, Snapshot
from tests.stored import each_stored, stored_events, unpacked, without_novelty


@each_stored("folder", "snapshots/*")
@pytest.mark.parametrize("saved_again", [False, True], ids=["as stored", "saved again"])
def test_a_snapshot_goes_on_with_the_events_of_an_unbroken_run(folder, saved_again):
    monitor = ss.Monitor.restore(unpacked(folder / "snapshot.gz"))
    if saved_again:
        monitor = ss.Monitor.restore(monitor.snapshot())
    facts = json.loads(unpacked(folder / "facts.json"))
    assert facts == {
        "rules": [[rule.name, rule.kind] for rule in monitor.rules],
        "stats": {name: getattr(monitor.stats, name) for name in facts["stats"]},
        "positions": monitor.positions(),
        "holding": monitor.holding(),
    }
    rest = json.loads(unpacked(folder / "rest.json.gz"))
    events = [event for arguments in rest for event in monitor.extend(*arguments)]
    lines = [event.to_json() for event in events + monitor.flush()]
    assert without_novelty(lines) == without_novelty(stored_events(folder))


@each_stored("folder", "snapshots/untimed")
def test_kafka_replays_what_was_committed_by_the_limits_of_its_time(folder):
    """Then there was no budget, and a full monitor evicted the series updated longest ago."""
    snapshot = Snapshot(0, 0.0, None, {}, unpacked(folder / "snapshot.gz"))
    state = PartitionState.restore(snapshot, needs_key=False)
    assert state.monitor.limits.memory > 1 << 50
    held = state.monitor.stats.series
    state.apply(Change(0, None, max_series=held))
    state.monitor.extend(names := [f"new-{number}" for number in range(held + 1)], [0] * len(names))
    assert sorted(state.monitor.positions()) == names[1:]
