import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import streamsim as ss


class Echo(ss.Detector):
    def scan(self, values, times, seen):
        rows = enumerate(values.tolist(), seen + 1)
        return [ss.Finding(end, end - 1, end, {"details": {"row": row}}) for end, row in rows]

    def dump(self):
        return None

    def load(self, stored):
        pass


@ss.register_rule
class EchoRule(ss.DetectorRule):
    """Reports each sample as the rule sees it."""

    kind = "echo"

    def __init__(self, name, **common):
        super().__init__(name, {}, **common)

    def detector(self):
        return Echo()


def seen_through(transform, values, times=None, cut=0):
    channels = np.shape(values)[1] if np.ndim(values) > 1 else 1
    monitor = ss.Monitor([EchoRule("echo", transform=transform, channels=channels)])
    events = []
    for part in (slice(cut), slice(cut, None)):
        events += monitor.extend("a", values[part], None if times is None else times[part])
        monitor = ss.Monitor.restore(monitor.snapshot())
    events += monitor.flush()
    assert {event.transform for event in events} == {transform}
    return np.reshape([event.details["row"] for event in events], np.shape(values))


@given(st.integers(0, 1 << 30), st.integers(0, 60))
def test_differences_and_logarithms_are_numpys(seed, cut):
    chance = np.random.default_rng(seed)
    values = chance.normal(1, 1, (60, 2)) * 10.0 ** chance.integers(-300, 130, (60, 2))
    values[chance.random((60, 2)) < 0.1] = np.nan
    differences = np.diff(values, axis=0, prepend=np.nan)
    np.testing.assert_array_equal(seen_through("diff", values, cut=cut), differences)
    logarithms = np.log(np.where(values > 0, values, np.nan))
    np.testing.assert_allclose(seen_through("log", values, cut=cut), logarithms, rtol=1e-15)


@pytest.mark.parametrize("cut", range(8))
def test_a_rate_goes_on_through_a_reset_and_a_missing_value(cut):
    counter = np.array([100, 120, 150, 5, 45, math.nan, 65, 65])
    rates = seen_through("rate", counter, 10.0 * np.arange(8), cut)
    np.testing.assert_array_equal(rates, [math.nan, 2, 3, 3, 4, math.nan, 1, 0])


def test_without_times_a_rate_is_for_each_sample():
    np.testing.assert_array_equal(seen_through("rate", np.array([1.0, 3, 7])), [math.nan, 2, 4])


def test_rules_with_other_transforms_do_not_share_samples():
    surge = [0, 0, 1, 5, 1, 0, 0]
    rules = [
        ss.MatchRule("plain", surge, 0.99),
        ss.MatchRule("surge", surge, 0.99, transform="rate"),
    ]
    counter = np.cumsum([2, 2, 2, 2, 3, 7, 3, 2, 2, 2, 2])
    [event] = ss.Monitor(rules).extend("requests", counter)
    assert (event.rule, event.start, event.end, event.offset) == ("surge", 2, 9, pytest.approx(2))


def test_an_unknown_transform_is_refused():
    with pytest.raises(ss.InputError, match="one of diff, rate, log, not 'sqrt'"):
        ss.NoveltyRule("odd", transform="sqrt")
