"""Which series a monitor holds when not all of them fit."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

import streamsim as ss
from streamsim.monitor.refusals import Refusals
from tests.support.streams import Q, cuts, seeds

RULE = ss.MatchRule("q", Q, 0.99)
DATE = 1.7e9


def named(prefix, count):
    return [f"{prefix}{number}" for number in range(count)]


def in_turn(monitor, names, values, each=1, times=None):
    """Give every series `each` of the values before any has the next ones."""
    index = np.arange(len(values)).reshape(-1, 1, each).repeat(len(names), axis=1).ravel()
    codes = np.tile(np.arange(len(names)).repeat(each), len(values) // each)
    stamps = None if times is None else np.asarray(times)[index]
    return monitor.extend(ss.Coded(names, codes), np.asarray(values)[index], stamps)


def flood(monitor, count, prefix="request-", time=None):
    times = None if time is None else np.full(count, time)
    return monitor.extend(named(prefix, count), np.zeros(count), times)


def found(events):
    return sorted(event.series for event in events)


@pytest.mark.slow
def test_one_series_past_the_limit_costs_only_that_series():
    monitor = ss.Monitor([RULE], max_series=100_000)
    events = in_turn(monitor, named("s", 100_001), [*Q, 0, 0, 0, 0]) + monitor.flush()
    assert found(events) == sorted(named("s", 100_000))
    stats = monitor.stats
    assert (stats.evicted, stats.refused, stats.points) == (0, 12, 12 * 100_001)
    assert monitor.last_refused == "s100000"


@pytest.mark.parametrize("series", [11, 60])
@pytest.mark.parametrize(
    ("each", "start"), [(1, None), (100, None), (1, 0), (400, 0), (4, DATE), (400, DATE)]
)
def test_series_that_take_turns_never_displace_one_another(series, each, start):
    monitor = ss.Monitor([RULE], max_series=10)
    values = np.r_[np.zeros(396), Q, np.zeros(396)]
    times = None if start is None else start + 60.0 * np.arange(800)
    events = in_turn(monitor, named("s", series), values, each, times) + monitor.flush()
    assert found(events) == named("s", 10)
    assert monitor.stats.evicted == 0


@pytest.mark.parametrize("limit", [{"max_series": 3}, {"max_series": 50}, {"max_memory": "200kB"}])
def test_a_flood_evicts_no_established_series(limit):
    monitor, names = ss.Monitor([RULE], **limit), ["a", "b", "c"]
    in_turn(monitor, names, Q[:4], times=DATE + np.arange(4))
    flood(monitor, 20_000, time=DATE + 1e6)
    assert monitor.stats.refused > 19_800
    assert monitor.stats.memory <= monitor.limits.memory
    events = in_turn(monitor, names, Q[4:], times=DATE + np.arange(4, 8)) + monitor.flush()
    assert [(event.series, event.start) for event in events] == [(name, 0) for name in names]


def test_a_new_sensor_gets_in_during_a_flood_at_its_second_point():
    monitor, events = ss.Monitor([RULE], max_series=100), []
    for at, value in enumerate([0, *Q]):
        flood(monitor, 150, f"request-{at}-")
        events += monitor.update("sensor", value)
    assert [(event.series, event.start) for event in events + monitor.flush()] == [("sensor", 0)]
    assert monitor.stats.evicted == 1


def test_a_name_that_returns_is_recognised_among_many_more_than_are_remembered():
    refusals, sensors, recognised = Refusals(), named("sensor", 200), set()
    for turn in range(4):
        recognised |= {name for name in sensors if refusals.last(name) is not None}
        strangers = named(f"request-{turn}-", 60_000)
        assert sum(refusals.last(name) is not None for name in strangers[:5000]) <= 2
        for name in sensors + strangers:
            refusals.add(name, turn)
    assert len(recognised) >= 100


def test_series_that_no_rule_wants_are_cheap_and_give_way_at_once():
    rule = ss.MotifRule("repeat", 24, history=16_384, series="pump-*")
    monitor = ss.Monitor([rule], max_memory="5MB")
    monitor.update("pump-1", 1.0)
    watched = monitor.stats.memory
    flood(monitor, 100)
    assert monitor.stats.memory - watched < watched / 4
    flood(monitor, 10_000)
    monitor.extend(["pump-2", "pump-3"], [1, 1])
    assert {"pump-1": 1, "pump-2": 1, "pump-3": 1}.items() <= monitor.positions().items()
    assert (monitor.stats.refused, monitor.stats.evicted, monitor.stats.points) == (0, 0, 10_103)


def test_a_later_rule_counts_from_the_start_of_a_series_that_no_rule_wanted():
    monitor = ss.Monitor([RULE.replace(series="other")], max_series=5)
    monitor.extend("a", np.zeros(30))
    flood(monitor, 100)
    monitor.update("other", 0.0)
    monitor.add(RULE.replace(name="later"))
    [event] = monitor.extend("a", Q) + monitor.flush()
    assert (event.rule, event.start) == ("later", 30)


def test_series_that_are_idle_by_their_dates_give_way_and_report_what_they_held():
    monitor, live = ss.Monitor([RULE], max_series=20), named("live", 10)
    in_turn(monitor, named("dead", 10) + live, Q, times=DATE + np.arange(8))
    in_turn(monitor, live, np.zeros(100), times=DATE + 8 + 30 * np.arange(100))
    assert monitor.update("early", 0.0, DATE + 3000) == []
    in_turn(monitor, live, np.zeros(30), times=DATE + 3008 + 30 * np.arange(30))
    events = in_turn(monitor, named("new", 10), Q, times=DATE + 3900 + np.arange(8))
    assert found(events) == named("dead", 10)
    assert found(monitor.flush()) == named("new", 10)
    assert (monitor.stats.refused, monitor.stats.evicted) == (1, 10)


@pytest.mark.parametrize(("start", "most_lost"), [(DATE, 10), (None, 1150)])
def test_a_renamed_fleet_takes_the_place_of_the_old_one(start, most_lost):
    monitor = ss.Monitor([RULE], max_series=20)
    times = None if start is None else start + np.arange(1200)
    in_turn(monitor, named("old", 20), np.zeros(1200), times=times)
    in_turn(monitor, named("new", 20), np.zeros(1200), times=None if start is None else times + 1e5)
    assert sorted(monitor.positions()) == sorted(named("new", 20))
    assert min(monitor.positions().values()) >= 1200 - most_lost


def test_a_newcomer_with_a_wrong_clock_evicts_nobody_who_is_still_heard():
    monitor, names = ss.Monitor([RULE], max_series=20), named("s", 20)
    for at in range(50):
        in_turn(monitor, names, [0.0], times=[DATE + at])
        if at:
            monitor.extend("future", [0, 0, 0], 2 * DATE + 3 * at + np.arange(3))
    assert monitor.positions() == dict.fromkeys(names, 50)


def test_lower_limits_drop_the_least_established_first():
    monitor = ss.Monitor([RULE.replace(series="s*")])
    for name in ("s-old", "s-recent"):
        monitor.extend(name, Q)
    monitor.extend(["s-once", "unwatched", "unwatched"], [0, 0, 0])
    for most, gone in ((3, "unwatched"), (2, "s-once")):
        assert monitor.set_limits(max_series=most) == []
        assert gone not in monitor.positions()
    assert found(monitor.set_limits(max_memory=monitor.stats.memory - 1)) == ["s-old"]
    assert found(monitor.forget(["s-recent", "unknown"])) == ["s-recent"]
    assert (monitor.stats.memory, monitor.stats.evicted) == (0, 3)
    assert found(monitor.extend("s", Q) + monitor.flush()) == ["s"]


def crowd(rng, count=900):
    """Sensors that start and stop, among names that come once and names that no rule wants."""
    starts = rng.integers(-300, count, 30)
    names = []
    for at in range(count):
        live = np.flatnonzero((starts <= at) & (at < starts + 300))
        kind = rng.choice(["sensor", "once", "x"], p=[0.85, 0.1, 0.05]) if len(live) else "once"
        names.append(
            f"{'ab'[(n := rng.choice(live)) % 2]}{n}" if kind == "sensor" else f"{kind}{at}"
        )
    return names, rng.normal(size=count), DATE + np.arange(count)


def crowd_rules():
    return [
        ss.MatchRule("q", Q[:4], 0.7, series=["a*", "once*"], transform="diff"),
        ss.NearestRule("near", Q[:4], k=2, history=30, min_correlation=0.5, series="[ab]*"),
        ss.MotifRule("repeat", 5, history=40, min_correlation=0.8, series="b*"),
    ]


@given(
    seed=seeds,
    limit=st.sampled_from([{"max_series": 6}, {"max_series": 20}, {"max_memory": "150kB"}]),
    options=st.sampled_from([{}, {"step": 8}, {"when_full": "evict"}]),
)
def test_a_full_monitor_does_not_depend_on_batches_or_snapshots(seed, limit, options):
    rng = np.random.default_rng(seed)
    names, values, times = crowd(rng)
    whole, pieces = (ss.Monitor(crowd_rules(), max_idle=5, **limit, **options) for _ in range(2))
    distinct, codes = np.unique(names, return_inverse=True)
    expected, got = whole.extend(ss.Coded(distinct.tolist(), codes), values, times), []
    for cut in cuts(rng, len(values)):
        if rng.random() < 0.2:
            pieces = ss.Monitor.restore(pieces.snapshot())
        got += pieces.extend(names[cut], values[cut], times[cut])
        assert pieces.stats.memory <= pieces.limits.memory
    assert got + pieces.flush() == expected + whole.flush()
    assert (pieces.stats, pieces.positions()) == (whole.stats, whole.positions())
    assert whole.stats.evicted


@given(seed=seeds, options=st.sampled_from([{}, {"step": 8}]))
def test_forgetting_some_series_leaves_the_others_as_they_were(seed, options):
    rng = np.random.default_rng(seed)
    names, values, times = crowd(rng)
    plain, thinned = (ss.Monitor(crowd_rules(), **options) for _ in range(2))
    kept = {name for name in sorted(set(names)) if rng.random() < 0.5}
    expected, got = plain.extend(names, values, times) + plain.flush(), []
    for cut in cuts(rng, len(values)):
        got += thinned.extend(names[cut], values[cut], times[cut])
        got += thinned.forget(
            n for n in thinned.positions() if n not in kept and rng.random() < 0.5
        )

    def of_kept(events):
        return [replace(event, id="") for event in events if event.series in kept]

    assert of_kept(got + thinned.flush()) == of_kept(expected)
