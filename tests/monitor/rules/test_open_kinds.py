"""What the engine does for a kind of rule that it has never heard of."""

import numpy as np
import pytest

import streamsim as ss
from examples.plugins.stuck import StuckDetector, StuckRule
from streamsim.monitor.rules.registry import rule_from_dict


class Overdue(ss.Detector):
    def __init__(self, seconds):
        self.seconds, self.seen, self.latest = seconds, 0, None

    def scan(self, values, times, seen):
        self.seen, self.latest = seen + len(values), times[-1]
        return []

    def advance_to(self, time):
        if self.latest is None or time < self.latest + self.seconds:
            return []
        self.latest = None
        return [ss.Finding(self.seen, self.seen - 1, self.seen, {"score": np.float32(1)})]

    def dump(self):
        return self.seen, self.latest

    def load(self, stored):
        self.seen, self.latest = stored


@ss.register_rule
class OverdueRule(ss.DetectorRule):
    kind, uses_time = "overdue", True

    def __init__(self, name, seconds=5, **common):
        self.seconds = seconds
        super().__init__(name, {"seconds": seconds}, **common)

    def detector(self):
        return Overdue(self.seconds)


def test_a_kind_is_warmed_up_restored_and_keeps_its_own_fields():
    monitor = ss.Monitor([rule_from_dict({"name": "s", "kind": "stuck", "repeats": 4})])
    monitor.warm_up()
    assert monitor.extend("a", [1, 2, 7, 7], [0, 1, 2, 3]) == []
    [event] = ss.Monitor.restore(monitor.snapshot()).extend("a", [7, 7, 7], [4, 5, 6])
    assert (event.kind, event.start, event.end, event.start_time) == ("stuck", 2, 6, 2)
    assert ss.Event.from_json(event.to_json()).details == {"value": 7}


def test_a_kind_hears_time_pass():
    monitor = ss.Monitor([OverdueRule("late")])
    monitor.extend(["a", "b"], [1, 1], [100, 103])
    assert monitor.advance_to(104) == []
    monitor = ss.Monitor.restore(monitor.snapshot())
    [event] = monitor.advance_to(106)
    assert (event.series, event.end_time) == ("a", 100)
    assert b'"score":1.0' in event.to_json()
    assert [event.series for event in monitor.advance_to(200)] == ["b"]


@pytest.mark.parametrize("seconds", [np.inf, -np.inf])
def test_an_infinite_setting_is_restored(seconds):
    monitor = ss.Monitor([OverdueRule("late", seconds)])
    [rule] = ss.Monitor.restore(monitor.snapshot()).rules
    assert rule == monitor.rules[0]
    assert rule.seconds == np.nextafter(seconds, 0)


def test_mistakes_in_a_kind_or_its_settings_are_named():
    class Unregistered(StuckRule):
        kind = "unregistered"

    class Forgetful(StuckRule):
        def detector(self):
            return StuckDetector(self.repeats + 5)

    with pytest.raises(ss.InputError, match="register_rule"):
        ss.Monitor([Unregistered("a")])
    with pytest.raises(ss.InputError, match="'match' is built in"):
        ss.register_rule(type("Mine", (StuckRule,), {"kind": "match"}))
    with pytest.raises(ss.InputError, match="rule 'a': unknown option 'repets'"):
        rule_from_dict({"name": "a", "kind": "stuck", "repets": 4})
    with pytest.raises(ss.InputError, match="rule 'a': cannot convert"):
        rule_from_dict({"name": "a", "kind": "stuck", "repeats": np.inf})
    with pytest.raises(RuntimeError, match="lookback"):
        ss.Monitor([Forgetful("a", 2)]).extend("a", np.zeros(10))
