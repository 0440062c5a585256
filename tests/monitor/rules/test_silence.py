"""Series that stop or send nulls, and feeds that stall or replay a backlog."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import streamsim as ss

EPOCH = 1_700_000_000.0


def points(series, rounds, spacing=60.0, by_series=False):
    """Return the owners and times of some rounds, each series at its own phase."""
    owners, rounds = np.meshgrid(series, rounds, indexing="ij" if by_series else "xy")
    return owners.ravel(), (EPOCH + (rounds + owners % 100 / 100) * spacing).ravel()


def send(monitor, owners, times, values=None):
    values = np.ones(len(times)) if values is None else values
    return monitor.extend([f"s{owner}" for owner in owners], values, times)


def live(monitor, series, rounds):
    """Send each round, and then say that its time has passed, as a worker does."""
    events = []
    for minute in rounds:
        events += send(monitor, *points(series, [minute])) if len(series) else []
        events += monitor.advance_to(EPOCH + 60 * (minute + 1))
    return events


def told(events):
    return [(event.series, event.change) for event in events]


def warmed(count, **settings):
    monitor = ss.Monitor([ss.SilenceRule("quiet", **settings)])
    assert send(monitor, *points(range(count), range(40))) == []
    return monitor


@pytest.mark.parametrize("count", [2, 3, 200])
@pytest.mark.parametrize(("after", "minutes"), [(None, 5), ("20m", 20)])
def test_a_series_that_stops_among_others(count, after, minutes):
    monitor = warmed(count, after=after)
    [page] = send(monitor, *points(range(1, count), range(40, 100)))
    assert (page.kind, page.series, page.change) == ("silence", "s0", "stopped")
    assert (page.start, page.onset_time) == (39, EPOCH + 39 * 60)
    assert minutes < page.details["seconds"] / 60 <= minutes + 3
    [end] = send(monitor, *points(range(count), range(100, 110)))
    assert (end.kind, end.change, end.start) == ("resolved", "recovered", 40)
    assert page.id == page.incident == end.incident != end.id
    assert end.details == {"seconds": 61 * 60}


def test_a_lone_series_stops_when_time_passes():
    monitor = warmed(1)
    assert monitor.advance_to(EPOCH + 43 * 60) == []
    [page] = monitor.advance_to(EPOCH + 45 * 60)
    assert ss.SilenceRule.describe(page) == "no points for 6 min, since 2023-11-14 22:52:20Z"
    assert monitor.advance_to(EPOCH + 500 * 60) == []
    assert told(monitor.remove("quiet")) == [("s0", "unwatched")]


def test_a_gap_in_a_recording_is_reported_when_it_ends():
    events = send(warmed(1), *points([0], range(100, 110)))
    assert told(events) == [("s0", "stopped"), ("s0", "recovered")]


@pytest.mark.parametrize("timed", [True, False])
def test_nulls(timed):
    values = np.where(np.random.default_rng(0).random(3000) < 0.1, np.nan, 1)
    values[1999:2300] = [1, *[np.nan] * 299, 1]
    monitor = ss.Monitor([ss.SilenceRule("quiet")])
    page, end = monitor.extend("a", values, EPOCH + 60 * np.arange(3000) if timed else None)
    assert (page.change, page.onset, end.change, end.start) == ("nulls", 1999, "recovered", 2299)


def test_a_stalled_feed_is_one_event_and_those_that_stay_away_are_named():
    monitor = warmed(500)
    [page] = live(monitor, [], range(40, 100))
    assert page.details["others"] == 499
    assert "499 more series" in ss.SilenceRule.describe(page)
    events = live(monitor, range(497), range(100, 130))
    assert told(events) == [(page.series, "recovered")] + [
        (f"s{n}", "stopped") for n in (497, 498, 499)
    ]


def test_most_of_a_fleet_that_stays_away_does_not_hide_the_next_to_stop():
    monitor = warmed(500)
    [page] = live(monitor, range(450, 500), range(40, 100))
    assert page.details["others"] == 449
    assert told(live(monitor, range(451, 500), range(100, 130))) == [("s450", "stopped")]
    # The series that stood for the rest comes back, so another must.
    back, again = live(monitor, [int(page.series[1:]), *range(451, 500)], range(130, 160))
    assert (back.change, again.change, again.details["others"]) == ("recovered", "stopped", 448)


@pytest.mark.parametrize("stall_seen", [True, False])
@pytest.mark.parametrize("together", [1, 20, 500])
def test_a_backlog_that_hosts_replay_in_turn(stall_seen, together):
    monitor = warmed(500)
    events = live(monitor, [], range(40, 400)) if stall_seen else []
    for first in range(0, 500, together):
        events += send(monitor, *points(range(first, first + together), range(40, 400)))
        events += monitor.advance_to(EPOCH + 400 * 60) if stall_seen else []
    events += live(monitor, range(500), range(400, 430))
    assert [event.change for event in events] == ["stopped", "recovered"] * stall_seen


def test_a_feed_that_lost_an_hour_is_one_incident():
    events = send(warmed(500), *points(range(500), range(100, 130)))
    assert [event.change for event in events] == ["stopped", "recovered"]


def test_old_history_is_not_silent_by_todays_date():
    monitor, events = ss.Monitor([ss.SilenceRule("quiet")]), []
    for hour in range(5):
        events += send(monitor, *points(range(100), range(60 * hour, 60 * hour + 60)))
        events += monitor.advance_to(EPOCH + 1e7 + hour)
    assert [event.change for event in events] == ["stopped", "recovered"]


@pytest.mark.parametrize("count", [2, 3, 50])
@pytest.mark.parametrize("after", [None, "10m"])
def test_a_day_of_each_series_in_turn(count, after):
    monitor = ss.Monitor([ss.SilenceRule("quiet", after)])

    def day(number, series):
        return send(monitor, *points(series, np.arange(144) + 144 * number, 600, by_series=True))

    assert [event for number in range(5) for event in day(number, range(count))] == []
    events = [event for number in range(5, 12) for event in day(number, range(1, count))]
    assert told(events) == [("s0", "stopped")]


@pytest.mark.parametrize("error", [-EPOCH, -7200, 7200, 3e7])
def test_a_wrong_clock_is_silent_only_when_it_stops(error):
    monitor, events = ss.Monitor([ss.SilenceRule("quiet")]), []
    for minute in range(60):
        owners, times = points(range(20), [minute])
        events += send(monitor, owners, times + error * (owners == 7))
        events += monitor.advance_to(EPOCH + 60 * (minute + 1))
    events += live(monitor, [n for n in range(20) if n != 7], range(60, 80))
    assert told(events) == [("s7", "stopped")]


def test_points_that_wait_at_a_hole_are_no_silence():
    monitor = warmed(5, after="5s", series="none")
    monitor.set_rules([ss.SilenceRule("quiet", after="5s")])
    owners, times = points(range(5, 10), range(200), 1.0)
    kept = (owners != 5) | (np.arange(1000) // 5 != 100)
    assert send(monitor, owners[kept], times[kept]) == []
    assert monitor.stats.interpolated == 1


def test_irregular_series_of_many_rates_are_quiet():
    random = np.random.default_rng(0)
    means = np.geomspace(30, 3000, 60)
    each = [np.cumsum(random.exponential(mean, int(6e5 / mean))) for mean in means]
    owners, times = np.repeat(np.arange(60), list(map(len, each))), np.concatenate(each)
    order = np.argsort(times)[: np.count_nonzero(times < min(one[-1] for one in each))]
    monitor = ss.Monitor([ss.SilenceRule("quiet")])
    events = send(monitor, owners[order], EPOCH + times[order])
    assert sum(event.is_trouble for event in events) <= 2


def test_a_new_rate_is_learnt_and_an_outage_is_not():
    minutes = np.r_[:40, 100:600, 660:1200, 1200:3000:30]
    events = send(ss.Monitor([ss.SilenceRule("quiet")]), *points([0], minutes))
    onsets = [(event.onset_time - EPOCH) / 60 for event in events if event.is_trouble]
    assert onsets == [39, 599, 1200, 1230]


@given(st.integers(0, 2**32), st.sampled_from([{}, {"step": 60}, {"max_series": 5}]))
def test_batches_and_snapshots_leave_no_trace(seed, settings):
    random = np.random.default_rng(seed)
    owners, times = points(range(6), range(150))
    kept, values = random.random(900) > 0.03, np.ones(900)
    for owner, begin in zip(random.integers(0, 6, 5), random.integers(150, 800, 5), strict=True):
        stretch = (owners == owner) & (np.arange(900) >= begin) & (np.arange(900) < begin + 150)
        kept &= ~stretch | (begin % 2 == 0)
        values[stretch] = np.nan
    owners, times, values = owners[kept], times[kept], values[kept]

    def run(cuts):
        rules = [ss.SilenceRule("a"), ss.SilenceRule("b", "4m", series=["s0", "s1", "s2"])]
        monitor, events = ss.Monitor(rules, **settings), []
        for part in np.split(np.arange(len(times)), cuts):
            events += send(monitor, owners[part], times[part], values[part])
            monitor = ss.Monitor.restore(monitor.snapshot())
        return events + monitor.advance_to(times[-1] + 1000)

    whole = run([])
    assert whole == run(np.sort(random.integers(0, len(times), 8))) != []
    pages = [event.id for event in whole if event.is_trouble]
    assert len(set(pages)) == len(pages)
    assert {event.incident for event in whole} == set(pages)


def test_series_that_ended_at_many_different_times():
    monitor = ss.Monitor([ss.SilenceRule("quiet", "1m")])
    for number in range(300):
        monitor.update(f"s{number}", 1.0, EPOCH + 1000 * number)
    events = monitor.advance_to(EPOCH + 1e6)
    assert sum(1 + event.details.get("others", 0) for event in events) == 300
    assert len(events) == 101


def test_a_backlog_of_half_the_fleet_does_not_make_the_other_half_silent():
    monitor = warmed(100)
    events = send(monitor, *points(range(50, 100), range(40, 100)))
    events += send(monitor, *points(range(50), range(40, 100)))
    events += send(monitor, *points(range(100), range(100, 130)))
    changes = ("stopped", "recovered")
    assert sorted(told(events)) == sorted((f"s{n}", each) for n in range(50) for each in changes)


@pytest.mark.parametrize("stall_seen", [True, False])
@pytest.mark.parametrize("backlog", [True, False])
def test_hosts_that_come_back_one_by_one_while_the_first_go_on(stall_seen, backlog):
    monitor = warmed(40)
    events = live(monitor, [], range(40, 100)) if stall_seen else []
    for back in range(40):
        events += send(monitor, *points([back], range(40, 100 + back))) if backlog else []
        events += send(monitor, *points(range(back + 1), [100 + back]))
        events += monitor.advance_to(EPOCH + 60 * (101 + back)) if stall_seen else []
    assert sum(event.is_trouble for event in events) == (stall_seen or not backlog)
    events = live(monitor, range(1, 40), range(140, 150))
    assert told(events) == [("s0", "stopped")]


def test_a_stall_does_not_delay_the_next_page():
    monitor = warmed(20)
    live(monitor, [], range(40, 400))
    for first in range(40, 400, 120):  # a worker's time follows the backlog
        send(monitor, *points(range(20), range(first, first + 120)))
        monitor.advance_to(monitor.time_reached(20))
    assert told(live(monitor, range(1, 20), range(400, 410))) == [("s0", "stopped")]
