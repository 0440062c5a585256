import pickle
from datetime import timedelta

import pytest

import streamsim as ss
from streamsim.monitor.rules.registry import rule_from_dict


@pytest.mark.parametrize("kind", [ss.MotifRule, ss.NoveltyRule])
def test_durations_become_points_of_the_step(kind):
    rule = kind("it", "2m", history=timedelta(hours=3), series="pump-*", transform="diff")
    monitor = ss.Monitor([pickle.loads(pickle.dumps(rule)).replace(channels=2)], step="5s")
    expected = kind("it", 24, history=2160, series="pump-*", transform="diff", channels=2)
    assert monitor.rules == ss.Monitor.restore(monitor.snapshot()).rules == (expected,)
    running = monitor.rules[0]
    monitor.set_rules([rule.replace(channels=2)])
    assert monitor.rules[0] is running
    assert running.to_dict() == expected.to_dict()


def test_a_duration_needs_a_step_and_a_unit():
    with pytest.raises(ss.InputError, match="needs the monitor's step"):
        ss.Monitor([ss.MotifRule("it", "2m")])
    with pytest.raises(ss.InputError, match="rule 'it': window is the duration '2m'"):
        rule_from_dict({"name": "it", "kind": "motif", "window": "2m"})
    with pytest.raises(ss.InputError, match="needs a unit"):
        ss.MotifRule("it", "72")
    with pytest.raises(ss.InputError, match="under 2 points"):
        ss.Monitor([ss.MotifRule("it", "2m")], step="1h")
