import itertools
from datetime import UTC, date, datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import streamsim as ss
from streamsim.times import to_seconds, to_seconds_array
from tests.support.streams import Q, seeds


def run(values, times, **options):
    monitor = ss.Monitor([ss.MatchRule("q", Q, 0.999)], **options)
    return monitor.extend("s", values, times) + monitor.flush(), monitor.stats


def samples(values, times, **options):
    """Return (time, value) for each sample that has a neighbour in time, by matching any pair."""
    rule = ss.NearestRule(
        "any", [0, 0], 10**6, max_distance=np.inf, normalize=False, settle=0, cooldown=0
    )
    monitor = ss.Monitor([rule], shapes=True, **options)
    events = monitor.extend("s", values, times) + monitor.flush()
    pairs = (zip((e.start_time, e.end_time), e.values, strict=True) for e in events)
    return {time: value for pair in pairs for time, value in pair}, monitor.stats


MOMENT = 1_700_000_000.25


@pytest.mark.parametrize(
    "time",
    [
        MOMENT,
        1_700_000_000_250,
        1_700_000_000_250_000,
        "2023-11-14T22:13:20.25Z",
        "2023-11-14 23:13:20.250+01:00",
        datetime(2023, 11, 14, 22, 13, 20, 250_000),
        np.datetime64("2023-11-14T22:13:20.250"),
        pd.Timestamp("2023-11-14 17:13:20.25", tz="America/New_York"),
    ],
)
def test_spellings_of_one_moment(time):
    assert to_seconds(time) == MOMENT
    for column in ([time], pd.Series([time]), pl.Series([time])):
        assert to_seconds_array(column).tolist() == [MOMENT]


def test_other_times():
    assert to_seconds(1_700_000_000_250_000_000) == pytest.approx(MOMENT, abs=1e-6, rel=0)
    assert to_seconds(date(1970, 1, 2)) == to_seconds(datetime(1970, 1, 2, tzinfo=UTC)) == 86400
    assert np.isnan(
        [to_seconds(None), to_seconds(pd.NaT), to_seconds(np.datetime64("NaT", "s"))]
    ).all()


@given(st.one_of(st.text(), st.floats(), st.integers(), st.datetimes(), st.binary()))
def test_any_time_is_read_or_refused(time):
    try:
        seconds = to_seconds(time)
    except (TypeError, ValueError):
        return
    assert np.isnan(seconds) or abs(seconds) < 3e11


def test_backward_steps_are_counted_and_kept():
    events, stats = run(Q, [0, 1, 2, 1.5, 4, 4, 5, 7])
    assert (len(events), stats.backward, stats.pauses) == (1, 1, 0)


@pytest.mark.parametrize(("pause", "starts"), [(1, [0, 8, 16]), (7, [0, 16]), (101, [0, 16])])
def test_a_long_pause_breaks_the_window_and_takes_no_position(pause, starts):
    times = np.arange(24.0) + (pause - 1) * (np.arange(24) >= 12)
    events, stats = run(np.tile(Q, 3), times)
    assert [event.start for event in events] == starts
    assert stats.pauses == 3 - len(starts)


def test_a_slower_rate_or_coarse_stamps_do_not_silence_a_series():
    events, _ = run(np.tile(Q, 10), np.cumsum([0.001] * 44 + [60] * 36))
    assert len(events) == 9
    events, _ = run(np.tile(Q, 100), np.arange(800) // 300)
    assert len(events) == 100


@pytest.mark.parametrize("options", [{}, {"step": 1}, {"step": 1, "lateness": 5}])
@pytest.mark.parametrize("wild", [0, 4e9])
@pytest.mark.parametrize("at", [[0], [1], [20], [20, 21]])
def test_wild_timestamps_do_not_silence_a_series(options, wild, at):
    times = 1.7e9 + np.arange(80)
    times[at] = wild
    events, _ = run(np.tile(Q, 10), times, **options)
    assert {event.start_time - 1.7e9 for event in events} >= {32, 40, 48, 56, 64, 72}


@given(
    seed=seeds,
    step=st.sampled_from([0.1, 1, 60]),
    gap=st.integers(0, 4),
    lateness=st.integers(0, 5),
)
def test_the_grid_equals_resampling_the_sorted_points(seed, step, gap, lateness):
    rng = np.random.default_rng(seed)
    ticks = rng.choice([0, 1, 4, 4, 4, 9, 18, 200], 300).cumsum() + 17_000_000
    values = rng.standard_normal(len(ticks))
    arrival = np.argsort(ticks + rng.uniform(0, 4 * lateness, len(ticks)), kind="stable")
    got, stats = samples(
        values[arrival],
        ticks[arrival] * step / 4,
        step=step,
        max_gap=gap * step,
        lateness=lateness * step,
    )
    cells = sorted(set(ticks // 4))
    means = [values[ticks // 4 == cell].mean() for cell in cells]
    expected = {}
    for before, after in itertools.pairwise(cells):
        for cell in range(before, after + 1) if after - before - 1 <= gap else ():
            expected[cell] = np.interp(cell, cells, means)
    assert {round(time / step): value for time, value in got.items()} == pytest.approx(expected)
    assert stats.late == stats.wild == 0


def test_points_later_than_lateness_are_dropped_and_counted():
    got, stats = samples(
        [0, 2, 3, 1, 4, 5, 99, 6],
        [0, 2, 3, 1, 4, 5, 1.5, 6],
        step="1s",
        lateness=timedelta(seconds=2),
    )
    assert got == {time: time for time in range(7)}
    assert (stats.late, stats.backward) == (1, 2)


def test_a_missing_value_takes_its_cell():
    got, stats = samples([0, 1, None, 3, 4], range(5), step=1)
    assert (got, stats.missing, stats.interpolated) == ({0: 0, 1: 1, 3: 3, 4: 4}, 1, 0)


def test_a_grid_needs_times_and_sane_settings():
    with pytest.raises(ValueError, match="every point needs a time"):
        ss.Monitor(step=1).update("s", 1.0)
    for options, message in [
        ({"max_gap": 5}, "give step as well"),
        ({"step": "5 weeks"}, "must be a duration"),
        ({"step": 0}, "step must be from"),
        ({"step": 1, "max_gap": 10_001}, "at most 10,000 steps"),
    ]:
        with pytest.raises(ValueError, match=message):
            ss.Monitor(**options)


def test_a_time_only_somewhat_ahead_does_not_silence_a_grid():
    times = np.arange(400.0)
    times[0] = 390
    assert len(run(np.tile(Q, 50), times, step=1)[0]) == 49

    monitor = ss.Monitor([ss.MatchRule("q", Q, 0.999)], step=1)
    monitor.extend("s", [*Q, *Q, 0], [*range(16), 400])
    monitor.flush()
    assert len(monitor.extend("s", np.tile(Q, 10), range(16, 96)) + monitor.flush()) == 10


def test_a_wild_first_time_does_not_hide_a_later_pause():
    times = 1.7e9 + np.arange(800) + 3600 * (np.arange(800) > 403)
    times[0] = 0
    assert run(np.tile(Q, 100), times)[1].pauses == 1


@pytest.mark.parametrize(("time", "closed"), [(-1e9, 2), (6.9, 4), (7, 5), (4e9, 5)])
def test_time_passing_closes_the_cells_that_a_point_would(time, closed):
    monitor = ss.Monitor(step=1, lateness=2)
    monitor.extend("s", range(5), range(5))
    monitor.advance_to(time)
    assert monitor.positions() == {"s": closed}
    monitor.extend("s", range(5), range(5, 10))
    monitor.flush()
    assert (monitor.positions(), monitor.stats.late) == ({"s": 10}, 0)


def test_time_passing_confirms_a_jump_only_once_it_gets_there():
    monitor = ss.Monitor(step=1)
    monitor.extend("s", range(4), [0, 1, 2, 500])
    monitor.advance_to(400)
    assert monitor.positions() == {"s": 3}
    monitor.advance_to(501)
    assert monitor.positions() == {"s": 4}
