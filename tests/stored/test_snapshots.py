import json

import pytest

import streamsim as ss
from tests.stored import each_stored, stored_events, unpacked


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
    assert [event.to_json() for event in events + monitor.flush()] == stored_events(folder)
