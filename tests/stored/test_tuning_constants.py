"""What rules store must not depend on how their buffers are tuned."""

import pickle

import numpy as np
import pytest

import streamsim as ss
from streamsim.online import left_profile, motif_bank
from streamsim.online.sax import collection

VALUES = np.sin(np.arange(6000) / 7) + np.random.default_rng(0).normal(0, 0.05, 6000)
VALUES[[700, 3100]] = np.nan
VALUES[3500:3540], VALUES[5000:5030] = 0, 4

TUNINGS = [
    {(left_profile, "_SLACK_SHARE"): 0, (left_profile, "_LEAST_SLACK"): 3},
    {(left_profile, "_SLACK_SHARE"): 2, (left_profile, "WIDTH"): 4 * left_profile.WIDTH},
    {(motif_bank, "ROWS_AT_ONCE"): 7},
]


def retune(monkeypatch, tuning):
    for (module, name), value in tuning.items():
        monkeypatch.setattr(module, name, value)


def monitor_after(count):
    repeats = ss.MotifRule("repeat", 30, history=400, every_repeat=True)
    monitor = ss.Monitor([repeats, ss.NoveltyRule("odd", history=2048)])
    monitor.extend("pump", VALUES[:count])
    return monitor


@pytest.mark.parametrize("tuning", TUNINGS)
@pytest.mark.parametrize("count", [5, 401, 3000])
def test_a_snapshot_goes_on_under_other_constants(monkeypatch, tuning, count):
    unbroken = monitor_after(count)
    snapshot = unbroken.snapshot()
    expected = unbroken.extend("pump", VALUES[count:])
    assert {event.rule for event in expected} == {"repeat", "odd"}
    retune(monkeypatch, tuning)
    assert monitor_after(count).snapshot() == snapshot
    assert ss.Monitor.restore(snapshot).extend("pump", VALUES[count:]) == expected


@pytest.mark.parametrize("tuning", TUNINGS[:2])
def test_a_pickled_profile_goes_on_under_other_constants(monkeypatch, tuning):
    def the_rest(profile):
        return *profile.profile(), profile.extend(VALUES[1000:1200]), *profile.profile()

    unbroken = ss.MatrixProfile(20, history=400)
    unbroken.extend(VALUES[:1000])
    pickled, expected = pickle.dumps(unbroken), the_rest(unbroken)
    retune(monkeypatch, tuning)
    np.testing.assert_equal(the_rest(pickle.loads(pickled)), expected)


def test_a_bag_of_patterns_rule_goes_on_in_a_larger_table(monkeypatch):
    unbroken = ss.Monitor([ss.MatchRule("bag", VALUES[:100], method="bop")])
    unbroken.extend("pump", VALUES[:3090])
    snapshot, expected = unbroken.snapshot(), unbroken.extend("pump", VALUES[3090:])
    monkeypatch.setattr(collection, "_SMALLEST_BAG", 2048)
    restored = ss.Monitor.restore(snapshot)
    assert len(restored.snapshot()) > len(snapshot)
    assert restored.extend("pump", VALUES[3090:]) == expected != []
