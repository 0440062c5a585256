"""A regime rule in a monitor."""

import gc
import tracemalloc
from itertools import pairwise

import numpy as np
import pytest

import streamsim as ss
from tests.support.regime_data import LENGTH, regimes, told


def test_batches_and_snapshots_leave_no_trace():
    values = np.column_stack([regimes("ABBA"), regimes("CCAA", seed=1)]).ravel()
    names, times = ["a", "b"] * (len(values) // 2), np.arange(len(values)) // 2 * 10.0
    whole = ss.Monitor([ss.RegimeRule("mode", history=2048)], shapes=True)
    cut, events = ss.Monitor.restore(whole.snapshot()), []
    edges = [0, 1, 700, 3500, *range(3950, 4200, 2), 7001, 9999, len(values)]
    for first, stop in pairwise(edges):
        events += cut.extend(names[first:stop], values[first:stop], times[first:stop])
        cut = ss.Monitor.restore(cut.snapshot()) if stop - first != 2 else cut
    assert events == whole.extend(names, values, times)
    assert cut.snapshot() == whole.snapshot()
    assert told(events) == [1, 2, 3]
    assert [event.start_time for event in events] == [10 * event.start for event in events]
    assert [ss.RegimeRule.describe(event).partition(", score")[0] for event in events] == [
        "changed to new regime 1",
        "changed to new regime 1",
        "returned to regime 0",
    ]


def test_a_break_in_time_is_no_change_and_takes_no_position():
    steps = np.arange(3 * LENGTH)
    times = steps + 1e5 * (steps >= 700) + 1e5 * (steps >= 2 * LENGTH)
    [event] = ss.Monitor([ss.RegimeRule("mode")]).extend("s", regimes("AAB"), times)
    assert (told([event]), event.start_time) == ([2], times[event.start])


def test_a_held_change_waits_for_a_flush_and_names_its_channel():
    monitor = ss.Monitor([ss.RegimeRule("mode", channels=2)])
    assert monitor.extend("s", np.column_stack([regimes("CC"), regimes("AB")])[:1850]) == []
    assert monitor.holding() == ["s"]
    [event] = ss.Monitor.restore(monitor.snapshot()).flush()
    assert (told([event]), event.end, event.channels) == ([1], 1850, [1])
    assert "in channel 1" in ss.RegimeRule.describe(event)


def test_the_budget_allows_for_what_a_series_comes_to_hold():
    rule, values = ss.RegimeRule("mode"), regimes("ABB")
    rule.detector().scan(values[:, None], values, 0)
    tracemalloc.start()
    (detector := rule.detector()).scan(values[:, None], values, 0)
    gc.collect()
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert detector.dump()["earlier"]["numbers"] == [0]
    assert held == pytest.approx(rule.detector_bytes(), rel=0.1)
    monitor = ss.Monitor([rule], max_memory=20 * held)
    monitor.extend([f"s{at}" for at in range(40)], np.zeros(40))
    assert 20 <= monitor.stats.refused < 40
