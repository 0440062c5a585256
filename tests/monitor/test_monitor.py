import pickle
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import streamsim as ss
from tests.support.shared_data import EXAMPLES, shared
from tests.support.streams import Q, cuts, faults, planted, seeds, stream

BUMP = np.hanning(24) * np.linspace(1, 2, 24)


def run(monitor, *arguments):
    return monitor.extend(*arguments) + monitor.flush()


def lines(events):
    return [event.to_json() for event in events]


def mixed_rules():
    wave = np.sin(np.arange(30) / 3)
    return [
        ss.MotifRule("repeat", 20, history=120, min_correlation=0.9, series=["s0", "s2"]),
        ss.MatchRule("wave", wave, 0.7),
        ss.NearestRule("near", wave[:18], k=2, history=200, min_correlation=-1),
        ss.MatchRule("bump", BUMP, 0.6, series="s[01]"),
        ss.MatchRule("raw", wave, max_distance=4, normalize=False),
    ]


def fleet(rng, faults, count=1500):
    names = np.array([f"s{n}" for n in range(4)])[np.repeat(rng.integers(4, size=count // 30), 30)]
    rng.shuffle(names[: count // 2])
    values, times = np.empty(count), np.empty(count)
    for name in sorted(set(names)):
        own = names == name
        values[own] = stream(rng, own.sum(), faults)
        steps = rng.choice([1, 0.4, 3, -2, 500], own.sum(), p=[0.9, 0.05, 0.025, 0.02, 0.005])
        times[own] = steps.cumsum() + rng.choice([0, 1e7, -1e7], own.sum(), p=[0.99, 0.005, 0.005])
    return names.tolist(), values, times


@given(
    seed=seeds,
    faults=faults,
    options=st.sampled_from(
        [{}, {"step": 1, "lateness": 2}, {"max_series": 3}, {"step": 2, "max_series": 3}]
    ),
)
def test_events_do_not_depend_on_batches_or_snapshots(seed, faults, options):
    rng = np.random.default_rng(seed)
    names, values, times = fleet(rng, faults)
    whole, pieces = (ss.Monitor(mixed_rules(), shapes=True, **options) for _ in range(2))
    expected, got = run(whole, names, values, times), []
    for cut in cuts(rng, len(values)):
        if rng.random() < 0.2:
            pieces = ss.Monitor.restore(pieces.snapshot())
        if rng.random() < 0.5:
            got += pieces.extend(names[cut], values[cut], times[cut])
        else:
            for point in zip(names[cut], values[cut].tolist(), times[cut].tolist(), strict=True):
                got += pieces.update(*point)
    assume(expected)
    assert lines(got + pieces.flush()) == lines(expected)
    assert pieces.stats == whole.stats
    assert len({event.id for event in expected}) == len(expected)


@given(seed=seeds, options=st.sampled_from([{}, {"step": 1, "lateness": 2}]))
def test_series_and_rules_do_not_affect_one_another(seed, options):
    names, values, times = fleet(np.random.default_rng(seed), {"gap"})
    together = run(ss.Monitor(mixed_rules(), **options), names, values, times)
    own = np.array(names) == "s0"
    for rule in mixed_rules():
        alone = run(ss.Monitor([rule], **options), "s0", values[own], times[own])
        assert alone == [e for e in together if (e.series, e.rule) == ("s0", rule.name)]


def test_the_demo_finds_only_labelled_pvcs():
    times, values = np.loadtxt(EXAMPLES / "ecg.csv", delimiter=",", skiprows=1).T
    template = np.loadtxt(EXAMPLES / "pvc.csv", delimiter=",", skiprows=1, usecols=1)
    events = run(ss.Monitor([ss.MatchRule("pvc", template, 0.95)]), "ecg", values, times)
    assert len(events) == 84
    rows, symbols = np.loadtxt(shared("ecg/demo_beats.csv"), str, delimiter=",", skiprows=1).T
    beats = [np.abs(rows.astype(int) - event.start - 24).argmin() for event in events]
    assert len(set(beats)) == 84
    assert set(symbols[beats]) == {"V"}


def test_an_event_carries_its_times_and_shape():
    monitor = ss.Monitor([ss.MatchRule("q", Q)], shapes=True)
    [event] = run(monitor, "a", [9, 9, *Q], 100 + np.arange(10) / 2)
    assert (event.start, event.end, event.start_time, event.end_time) == (2, 10, 101, 104.5)
    assert event.values == Q.tolist()
    assert ss.Event.from_json(event.to_json()) == event


def test_a_long_shape_is_thinned():
    ramp = np.arange(1024.0)
    [event] = run(ss.Monitor([ss.MatchRule("ramp", ramp)], shapes=True), "a", ramp)
    assert event.values == (4 * np.arange(256) + 1.5).tolist()


def test_a_masked_point_is_missing():
    both = np.ma.masked_equal(np.column_stack([Q, Q]), 7)
    monitor = ss.Monitor([ss.MatchRule("two", both.data)])
    assert [event for point in both for event in monitor.update("a", point)] + monitor.flush() == []
    assert monitor.stats.missing == 1


def test_names_can_be_coded():
    names, values, times = fleet(np.random.default_rng(0), ())
    coded = ss.Coded(["unused", "s0", "s1", "s2", "s3"], [int(name[1]) + 1 for name in names])
    monitor = ss.Monitor(mixed_rules())
    assert run(monitor, coded, values, times) == run(
        ss.Monitor(mixed_rules()), names, values, times
    )
    assert monitor.stats.series == 4


def test_changing_rules_leaves_the_others_alone():
    x = planted(np.random.default_rng(0), 700, BUMP, range(20, 660, 80))
    steady = ss.MatchRule("steady", BUMP)
    expected = run(ss.Monitor([steady]), "a", x, np.arange(700))
    monitor, events = ss.Monitor([steady]), []
    changes = {
        110: lambda: monitor.add(ss.MatchRule("late", BUMP)),
        205: lambda: monitor.add(ss.MatchRule("long", np.arange(200))),
        285: lambda: monitor.set_rules([rule.replace() for rule in reversed(monitor.rules)]),
        350: lambda: monitor.remove("long"),
        445: lambda: monitor.remove("late"),
    }
    for at, value in enumerate(x):
        changes.get(at, lambda: None)()
        events += monitor.update("a", value, at)
    assert [event for event in events if event.rule == "steady"] == expected
    assert [event.start for event in events if event.rule == "late"] == [180, 260, 340]


def test_the_series_updated_longest_ago_can_be_evicted():
    monitor = ss.Monitor([ss.MatchRule("q", Q)], max_series=2, when_full="evict")
    assert monitor.extend(["a"] * 4 + ["b"] * 8 + ["a"] * 4, [*Q[:4], *Q, *Q[4:]]) == []
    [held] = monitor.update("c", 1.0)
    assert (held.series, monitor.stats.evicted, monitor.holding()) == ("b", 1, ["a"])
    returned = run(monitor, "b", Q)[-1]
    assert (returned.series, returned.start) == ("b", held.start)
    assert returned.id != held.id


def test_series_of_several_channels_go_to_the_rules_that_fit():
    both = np.column_stack([Q, Q[::-1]])
    monitor = ss.Monitor([ss.MatchRule("one", Q), ss.MatchRule("two", both)], step=1, shapes=True)
    monitor.extend("a", Q, range(8))
    for time, point in enumerate(both):
        monitor.update("b", point, time)
    events = pickle.loads(pickle.dumps(monitor)).flush()
    assert [(e.rule, e.series, e.distance) for e in events] == [("one", "a", 0), ("two", "b", 0)]
    assert events[1].values == both.tolist()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((["new", "a"], [1, "x"]), "must be a number or None, not 'x'"),
        ((["new", 7], [1, 2]), "name must be text"),
        ((["new", "x" * 4097], [1, 2]), "1 to 4096 characters"),
        ((["new", "\ud800"], [1, 2]), "not valid Unicode"),
        ((["new"], [1, 2]), "2 values but 1 series"),
        (("new", [1, 2], [1]), "2 values but 1 times"),
        (("new", [[1], [2, 3]]), "rows of one length"),
        (("new", [1, 2], [1, [2, 3]]), "rows of one length"),
        (("new", [1], ["yesterday"]), "ISO 8601"),
        (("new", [1], [np.inf]), "too large"),
        (("a", [[1, 2]]), r"'a' has 1 channel\(s\), not 2"),
        (("new", [[1, 2]]), "rule 'q' takes 1"),
        ((ss.Coded(["new"], [0, 1]), [1, 2]), "codes must be"),
    ],
)
def test_a_refused_call_changes_nothing(arguments, message):
    monitor = ss.Monitor([ss.MatchRule("q", Q)])
    monitor.extend("a", Q[:4])
    before = monitor.snapshot()
    with pytest.raises(ss.InputError, match=message):
        monitor.extend(*arguments)
    with pytest.raises(ValueError, match="already a rule named 'q'"):
        monitor.add(ss.MotifRule("q", 8))
    with pytest.raises(ValueError, match="no rule named 'r'"):
        monitor.remove("r")
    assert monitor.snapshot() == before


@given(seed=seeds)
def test_a_damaged_snapshot_is_refused(seed):
    rng = np.random.default_rng(seed)
    monitor = ss.Monitor(mixed_rules())
    monitor.extend("s0", rng.standard_normal(50))
    good = monitor.snapshot()
    flipped = bytearray(good)
    flipped[rng.integers(rng.choice([24, len(good)]))] ^= 1 << rng.integers(8)
    for damaged in (bytes(flipped), good[: rng.integers(len(good))], good + b"\n"):
        with pytest.raises(ValueError, match="damaged"):
            ss.Monitor.restore(damaged)


@pytest.mark.slow
def test_no_batch_after_a_warm_up_needs_another_kernel():
    script = """
import numba, numpy as np, streamsim as ss
x = np.random.default_rng(0).normal(size=9000).cumsum()
rules = [ss.MatchRule(str(m), x[:m]) for m in range(32, 96, 4)]
rules += [ss.NoveltyRule("odd"), ss.MotifRule("again", 32), ss.SilenceRule("quiet")]
monitor = ss.Monitor(rules)
monitor.warm_up()
numba.core.dispatcher.Dispatcher.compile = None
for part in np.split(np.arange(9000), [8000, 8100, 8101]):
    monitor.extend("a", x[part], part)
assert monitor.advance_to(1e6) + monitor.flush()
"""
    subprocess.run([sys.executable, "-c", script], check=True)
