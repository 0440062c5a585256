"""Repeats, late and lost points, bursts and restarts, under the default clock and on a grid."""

import itertools
import tracemalloc

import numpy as np
import pytest

import streamsim as ss
from streamsim.kernels.time.arrival import SlottedPoints
from streamsim.kernels.time.fingerprints import fingerprint
from streamsim.monitor.clock import Clock
from tests.oracles import clock as oracle
from tests.support.deliveries import ALL, DELIVERIES, ECG, PVC, TIMES, delayed, is_right, retried

EPOCH = 1.7e9
SEEDS = pytest.mark.parametrize("seed", range(25))


def pvc_monitor(**options):
    return ss.Monitor([ss.MatchRule("pvc", PVC, min_correlation=0.95)], **options)


def matches(times, values, **options):
    monitor = pvc_monitor(**options)
    return monitor.extend("s", values, times) + monitor.flush(), monitor.stats


def through_clock(times, values, lateness=None):
    """Return the rows of value, time, position and cause, and the counters. A flush ends it."""
    clock, count = Clock(lateness), len(times)
    clock.admit(0, 1)
    points = SlottedPoints(np.zeros(count, int), np.array([values], float), np.array(times, float))
    runs, samples = clock.arrange(points)
    first = samples[:, : runs[0, 2]].T.copy()
    runs, samples = clock.drain(0, 1)
    samples[-1] = count
    tally = clock.tally.view(np.recarray)[0]
    return np.concatenate([first, samples[:, : runs[0, 2]].T]), tally


def noise(count, seed=0):
    return np.random.default_rng(seed).standard_normal(count)


@pytest.mark.parametrize("delivery", DELIVERIES)
def test_the_ecg_keeps_its_matches(delivery):
    events, stats = matches(*DELIVERIES[delivery])
    assert is_right(delivery, len(events))
    if delivery != "10% lost":
        assert [e.start for e in events] == [e.start for e in matches(None, ECG)[0]]
        assert (stats.points - stats.repeated - stats.waiting, stats.interpolated) == (len(ECG), 0)


@pytest.mark.parametrize("delivery", [d for d in DELIVERIES if "re" in d or "twice" in d])
@pytest.mark.parametrize("options", [{}, {"step": 1 / 120}])
def test_repeats_leave_even_the_ids(delivery, options):
    assert matches(*DELIVERIES[delivery], **options)[0] == matches(TIMES, ECG, **options)[0]


@pytest.mark.parametrize(
    "rows",
    [np.r_[:3000, 2980:4000], *(np.r_[:3000, 3000 + n : 4000] for n in (1, 2, 6, 20, 200))],
    ids=len,
)
@pytest.mark.parametrize("period", [25, 50, 200])
@pytest.mark.parametrize("spread", [0.001, 0.05])
def test_a_resent_batch_or_a_hole_in_a_sine_is_no_novelty(rows, period, spread):
    sine = np.sin(2 * np.pi * np.arange(4000) / period) + spread * noise(4000)
    monitor = ss.Monitor([ss.NoveltyRule("odd")])
    assert monitor.extend("s", sine[rows], EPOCH + rows) + monitor.flush() == []


def disturbed(rng, count, most_delay):
    """Lose, delay and repeat the points of a series, once it has shown its spacing."""
    kept = rng.random(count) >= rng.choice([0, 0.03])
    for start in rng.integers(count, size=2):
        kept[start : start + rng.integers(40)] = False
    kept[:40] = True
    rows = np.flatnonzero(kept)
    delays = rng.uniform(0, most_delay, len(rows)) * (rng.random(len(rows)) < rng.random())
    rows = rows[np.argsort(np.arange(len(rows)) + delays * (rows >= 40), kind="stable")]
    return np.r_[rows[:40], retried(rows[40:], int(rng.integers(1, 30)), 0.2, rng, delay=9)]


@SEEDS
@pytest.mark.parametrize("spacing", [0.001, 0.25, 1.0])
def test_samples_equal_the_oracle(seed, spacing):
    rng = np.random.default_rng(seed)
    rows = disturbed(rng, 1500, 30)
    times, values = EPOCH + rows * spacing, noise(1500, seed)[rows]
    expected = oracle.in_hindsight(zip(times, values, strict=True), spacing)
    samples, tally = through_clock(times, values)
    np.testing.assert_allclose(samples[:, :3], np.array(expected, float), rtol=0, atol=1e-6)
    assert tally.repeated + tally.late + tally.waiting == len(rows) - len(set(rows))


@SEEDS
@pytest.mark.parametrize("spacing", [0.25, 15.0, 3600.0])
def test_a_point_waits_only_as_long_as_the_oracle_says(seed, spacing):
    rows = np.flatnonzero((np.random.default_rng(seed).random(600) > 0.03) | (np.arange(600) < 9))
    points = list(zip(rows * spacing, noise(600)[rows], strict=True))
    samples, _ = through_clock(*zip(*points, strict=True))
    released = {(time, value): cause for value, time, _, cause in samples}
    expected = oracle.as_they_come(points, spacing)
    assert {point: released[point] for point in points} == expected


def busy_monitor(**options):
    rules = [ss.MatchRule("rise", [0, 1, 3, 2, 5, 4], 0.8), ss.MotifRule("again", 8, history=64)]
    return ss.Monitor(rules, shapes=True, **options)


@SEEDS
def test_repeats_and_bounded_reordering_never_change_the_events(seed):
    rng = np.random.default_rng(seed)
    rows, values, spacing = disturbed(rng, 1500, 30), noise(1500, seed), rng.choice([1 / 120, 1])
    back = int(rng.integers(len(rows)))
    found = []
    for order in (np.unique(rows), np.r_[rows, rows[back:]].repeat(rng.integers(1, 4))):
        monitor = busy_monitor()
        found.append(monitor.extend("s", values[order], EPOCH + order * spacing) + monitor.flush())
    assert found[0] == found[1] != []


def chaos(rng, count):
    """Return times with every kind of trouble, one after another."""
    steps = np.concatenate(
        [
            [
                np.ones(size),
                np.full(size, rng.choice([0.01, 3, 500])),
                rng.exponential(1, size),
                np.arange(size) % 7 == 0,
                rng.choice([1, 2, 9], size, p=[0.9, 0.08, 0.02]),
                np.r_[rng.choice([-3, -80, -1e4, 1e4]), np.ones(size)],
            ][rng.integers(6)]
            for size in rng.integers(1, 150, count)
        ]
    )[:count]
    times = steps.cumsum()
    times[rng.integers(count, size=4)] = rng.choice([-1e8, 1e8], 4)
    return times


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(
    "options", [{}, {"lateness": 5}, {"step": 0.2, "lateness": 1}, {"max_series": 2}], ids=str
)
@pytest.mark.slow
def test_batch_sizes_and_snapshots_leave_no_trace(seed, options):
    rng = np.random.default_rng(seed)
    names, times = rng.choice(["a", "b", "c"], 1800, p=[0.6, 0.397, 0.003]), np.empty(1800)
    for name in "abc":
        times[names == name] = chaos(rng, 1800)[: np.sum(names == name)]
    if "step" not in options:
        times[rng.integers(1800, size=3)] = np.nan
    rows = retried(delayed(np.arange(1800), 12, 0.01, rng), 40, 0.1, rng, delay=5)
    names, times, values = names[rows].tolist(), times[rows], noise(1800, seed).round(1)[rows]
    whole, parts = busy_monitor(**options), busy_monitor(**options)
    expected, events = whole.extend(names, values, times), []
    edges = np.cumsum([0, *rng.choice([1, 1, 1, 3, 70], len(rows))])
    for begin, end in itertools.pairwise(edges[: np.searchsorted(edges, len(rows)) + 1]):
        events += parts.extend(names[begin:end], values[begin:end], times[begin:end])
        if rng.random() < 0.1:
            parts = ss.Monitor.restore(parts.snapshot())
    assert (events, parts.stats) == (expected, whole.stats)
    assert parts.flush() == whole.flush()
    assert parts.holding() == []


@SEEDS
@pytest.mark.slow
def test_every_point_is_a_sample_or_counted(seed):
    rng = np.random.default_rng(seed)
    rows = retried(delayed(np.arange(3000), 50, 0.01, rng), 40, 0.1, rng, delay=5)
    monitor = ss.Monitor()
    monitor.extend("s", noise(3000).round()[rows], chaos(rng, 3000)[rows])
    stats = monitor.stats
    dropped = stats.repeated + stats.late + stats.wild
    assert monitor.positions()["s"] + stats.waiting + dropped == len(rows)


N = np.arange(4000)
RNG = np.random.default_rng(1)
AS_THEY_COME = {
    "regular": EPOCH + N * 15.0,
    "rounded to milliseconds": TIMES[:4000],
    "360 Hz in milliseconds": (N / 360).round(3),
    **{f"jitter of {j}": N + RNG.uniform(-j, j, 4000) for j in (0.05, 0.2, 0.35, 0.49)},
    "normal jitter": N + RNG.normal(0, 0.08, 4000),
    "random arrivals": RNG.exponential(1, 4000).cumsum(),
    "random whole steps": RNG.integers(1, 6, 4000).cumsum(),
    **{f"{rate} a second, in seconds": EPOCH + N // rate for rate in (1.3, 2, 120, 1000)},
    "a faster rate": np.r_[N[:2000], 2000 + N[:2000] / 10],
    "no times": np.full(4000, np.nan),
    "a time for each tenth": np.where(N % 10, np.nan, N),
    "newest first": -N,
}


@pytest.mark.parametrize("kind", AS_THEY_COME)
def test_points_without_holes_are_samples_at_once(kind):
    times, values = AS_THEY_COME[kind], noise(4000)
    samples, _ = through_clock(times, values)
    np.testing.assert_array_equal(samples, np.c_[values, times, N, N])


KEPT = {
    **{f"a rate {k} times slower": np.r_[N[:2000], 1999 + k + N[:2000] * k] / 50 for k in (2, 10)},
    "a stall that catches up": np.where((N > 900) & (N < 905), 904.5 + N / 1e4, N),
    "a restart at 0": N % 1500,
    "restarts at other times": N % 1000 + np.array([5, 7.3, 2, 150])[N // 1000],
    "a restart of a coarse clock": N % 2400 // 120,
    "a restart from a date": np.where(N < 2000, EPOCH + N, N - 2000),
    **{f"a clock set back by {k}": N - k * (N >= 2000) for k in (1, 5, 40.5, 100, 1500)},
}


@pytest.mark.parametrize("kind", KEPT)
def test_new_rates_and_restarts_keep_every_point(kind):
    samples, _ = through_clock(KEPT[kind], noise(4000))
    np.testing.assert_array_equal(samples[:, :3], np.c_[noise(4000), KEPT[kind], N])


@pytest.mark.parametrize("spacing", [0.01, 60])
def test_a_flush_after_each_point_loses_none_to_a_restart(spacing):
    monitor = ss.Monitor()
    for time, value in zip(N[:600] % 300 * spacing + 3 * (N[:600] < 300), noise(600), strict=True):
        monitor.update("s", value, time)
        monitor.flush()
    assert monitor.positions() == {"s": 600}


@pytest.mark.parametrize(
    ("size", "apart", "cycle"), [(5, 0.001, 1), (120, 0.007, 1), (1000, 1e-4, 10), (10, 1, 60)]
)
def test_bursts_break_no_window_once_they_recur(size, apart, cycle):
    rows = np.arange(20 * size)
    samples, tally = through_clock(EPOCH + rows // size * cycle + rows % size * apart, rows)
    assert tally.pauses <= 2
    np.testing.assert_array_equal(samples[-9 * size :, [0, 3]], np.c_[rows, rows][-9 * size :])


def test_an_outage_between_bursts_is_a_break():
    times = N // 120 + N % 120 / 1000
    assert through_clock(times + 60 * (N >= 2400), noise(4000))[1].pauses == 2


SKIPPING = {
    "800 Hz in milliseconds": EPOCH + N * 5 // 4 / 1000,
    "the same, rounded to even": EPOCH + (N * 1.25).round() / 1000,
    "50 Hz on Windows": EPOCH + N * 64 // 50 / 64,
    "the same in milliseconds": EPOCH + (N * 64 // 50 / 64).round(3),
    "70 s in minutes": EPOCH + N * 7 // 6 * 60,
    "six days a week": EPOCH + N * 7 // 6 * 86_400,
}


@pytest.mark.parametrize("kind", SKIPPING)
def test_times_that_skip_a_tick_evenly_have_no_holes(kind):
    samples, tally = through_clock(SKIPPING[kind], noise(4000))
    assert tally.interpolated < 10
    np.testing.assert_array_equal(samples[-3900:, 3], N[-3900:])


def test_every_tenth_point_lost_is_filled():
    rows = N[N % 10 != 8]
    assert through_clock(rows / 120, rows)[1].interpolated == 400


@pytest.mark.parametrize("lost", [3, 10, 50, 2000])
@pytest.mark.parametrize("since", [24_000, 25_990])
@pytest.mark.parametrize("spacing", [1 / 120, 15])
def test_a_resend_across_an_old_hole_repeats_no_event(lost, since, spacing):
    once = np.r_[:26_000, 26_000 + lost : 34_000]
    found = [
        matches(EPOCH + rows * spacing, ECG[rows])[0]
        for rows in (np.r_[once, 34_000:36_000], np.r_[once, since:36_000])
    ]
    assert found[0] == found[1] != []


@pytest.mark.parametrize("overlap", [0, 1, 20])
def test_the_backlog_of_an_outage_is_matched(overlap):
    rows = np.r_[:5000, 6000:6100, 5000 - overlap : 6000, 6100:7000]
    samples, tally = through_clock(EPOCH + rows, rows)
    assert sorted(samples[np.isfinite(samples[:, 0]), 0]) == list(range(7000))
    assert (tally.repeated, tally.pauses) == (overlap, 3)


@pytest.mark.parametrize("before", [5000, 0], ids=["in a hole", "before the series began"])
@pytest.mark.parametrize("stop", [6001, 6050, 9000, 9500])
def test_a_backfill_that_runs_on_into_points_already_had(before, stop):
    rows = np.r_[:before, 6000:9000, 5000:stop, max(stop, 9000) : 10_000]
    samples, tally = through_clock(EPOCH + rows, rows)
    assert sorted(samples[np.isfinite(samples[:, 0]), 0]) == sorted(set(rows))
    assert tally.repeated == min(stop, 9000) - 6000


@pytest.mark.parametrize("origin", [0, EPOCH])
def test_a_clock_that_restarts_before_the_series_began_loses_nothing(origin):
    values = noise(5000)
    values[3000] = values[3000] if origin else values[0]  # the same time and value again
    samples, _ = through_clock(origin + np.r_[1000:3000, :3000], values)
    np.testing.assert_array_equal(samples[:, 0], values)


@pytest.mark.parametrize(("value", "other"), [(55_546_132, 3955.0), (6_375_573, 0.0)])
def test_a_fingerprint_that_agrees_by_chance_costs_no_point(value, other):
    times, values = np.r_[:4000, 2100:4100], np.r_[:4000, noise(2000)]
    values[4400] = value
    with np.errstate(over="ignore"):  # uncompiled, the hash warns as it wraps
        assert fingerprint(2500.0, values[4400:4401]) == fingerprint(other, np.array([other]))
    np.testing.assert_array_equal(through_clock(times, values)[0][:, 0], values)


def test_a_fleet_whose_clocks_are_set_back_takes_memory_in_proportion():
    monitor, names = ss.Monitor(), [f"s{n}" for n in range(300)]
    times, values = EPOCH + np.r_[:4000, 2050:4050], noise(6000)

    def send(rows):
        for some in rows.reshape(-1, 50):
            codes = np.tile(np.arange(300), 50)
            monitor.extend(
                ss.Coded(names, codes), values[some].repeat(300), times[some].repeat(300)
            )

    send(np.arange(4000))
    tracemalloc.start()
    send(np.arange(4000, 5000))
    held = monitor.stats.waiting
    send(np.arange(5000, 6000))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert held == 300_000
    assert peak < 300 * held
    assert set(monitor.positions().values()) == {6000}


@pytest.mark.parametrize("values", [np.zeros(4000), (N >= 3) * 1.0, noise(4000).round()])
def test_equal_values_at_a_coarse_time_are_no_repeats(values):
    assert through_clock(N // 120, values)[0][:, 0].tolist() == values.tolist()


@pytest.mark.parametrize("options", [{}, {"step": 1 / 120}])
def test_a_resend_with_coarse_times(options):
    times, rows = EPOCH + ALL // 120, np.r_[:24_050, 20_410:36_000]
    assert matches(times[rows], ECG[rows], **options)[0] == matches(times, ECG, **options)[0]


def test_a_resend_whose_times_were_worked_out_anew():
    times = np.concatenate([EPOCH + s + np.arange(120) / 120 for s in range(300)])
    again = times[-3607] + np.arange(3607) * (1 / 120)
    events, stats = matches(np.r_[times, again], np.r_[ECG, ECG[-3607:]])
    assert (len(events), stats.repeated) == (84, 3607)


def test_coarse_times_are_spread_over_a_finer_grid():
    events, stats = matches(EPOCH + ALL // 120, ECG, step=1 / 120)
    assert [event.start for event in events] == [e.start for e in matches(None, ECG)[0]]
    assert events[0].start_time == pytest.approx(EPOCH + 47.15, abs=1e-6, rel=0)
    assert stats.late == stats.pauses == 0


@pytest.mark.parametrize("wild", [[4e9], [4e9, 4e9], [3e9, 4e9, 4e9 + 1], [0], [0, 1]])
@pytest.mark.parametrize("spacing", [0.01, 3600])
@pytest.mark.parametrize("options", [{}, {"step": 1}])
def test_wild_times_are_dropped_and_counted(wild, spacing, options):
    monitor = ss.Monitor(**dict.fromkeys(options, spacing))
    if options and len(wild) == 3:
        wild = wild[1:]  # a grid believes the third
    monitor.extend("s", noise(200 + len(wild)), np.insert(EPOCH + N[:200] * spacing, 100, wild))
    monitor.flush()
    assert (monitor.positions(), monitor.stats.wild) == ({"s": 200}, len(wild))


def test_a_series_comes_back_from_many_wild_times():
    times = EPOCH + N + 1e8 * ((N >= 1000) & (N < 1100))
    samples, tally = through_clock(times, N)
    assert (samples[np.isfinite(samples[:, 0]), 0].tolist(), tally.pauses) == (N.tolist(), 2)


@pytest.mark.parametrize(
    ("times", "by"), [(N * 60.0, 10), (N / 120, 50), (RNG.exponential(1, 4000).cumsum(), 10)]
)
def test_a_series_learns_how_late_its_points_come(times, by):
    rows = delayed(N, by, 0.05, np.random.default_rng(0))
    samples, tally = through_clock(times[rows], rows)
    assert tally.late <= 5
    assert set(N[-3000:]) <= set(samples[:, 0])
    assert np.all(np.diff(samples[-3000:, 1]) > 0)


def test_lateness_sets_the_wait():
    rows = delayed(N, 200, 0.2, np.random.default_rng(0))
    assert through_clock(rows * 60.0, rows, lateness=201 * 60)[0][:, 0].tolist() == N.tolist()
    samples, tally = through_clock(np.r_[:50, 51, 50, 52], range(53), lateness=0)
    assert (samples[-3:, 3].tolist(), tally.late) == ([50, 50, 52], 1)


@pytest.mark.parametrize("end", ["flush", "time"])
def test_a_match_behind_a_hole_is_held_and_then_released(end):
    rows, monitor = np.r_[5000:5725, 5726:5750], pvc_monitor()
    assert monitor.extend("s", ECG[rows], TIMES[rows]) + monitor.advance_to(TIMES[5750]) == []
    assert (monitor.holding(), monitor.stats.waiting) == (["s"], 24)
    events = monitor.advance_to(TIMES[5800]) if end == "time" else []
    assert monitor.stats.waiting == 24 * (end == "flush")
    assert [(e.start, e.end) for e in events + monitor.flush()] == [(658, 729)]
    assert (monitor.holding(), monitor.stats.waiting) == ([], 0)


def test_channels_wait_and_are_filled_together():
    rule = ss.MatchRule(
        "ramp", np.c_[:8, 0:-16:-2], max_distance=1e-9, normalize=False, series="p*"
    )
    monitor, rows = ss.Monitor([rule]), np.r_[-20:2, 3, 2, 3, 6:10]
    monitor.extend("other", [0, 1], [0, 1])
    assert monitor.extend("pair", np.c_[rows, -2 * rows], rows) == []
    [event] = ss.Monitor.restore(monitor.snapshot()).flush()
    assert (event.start_time, event.end_time) == (0, 7)


@pytest.mark.parametrize(
    ("numbers", "seconds"),
    [
        ([0, 6e10, 12e10, 18e10, 6e11, 1e12, 15e11], [0, 6e10, 12e10, 18e10, 6e11, 1e12, 15e11]),
        ([9e13, 1e14, 11e13], [9e10, 1e11, 11e10]),
        ([EPOCH, (EPOCH + 1) * 1e3, EPOCH + 2, (EPOCH + 3) * 1e9], EPOCH + np.arange(4)),
        ([EPOCH * 1e3, EPOCH + 1], [EPOCH, EPOCH + 1]),
        ([0, EPOCH * 1e3, (EPOCH + 1) * 1e3], [0, EPOCH, EPOCH + 1]),
    ],
)
def test_a_series_keeps_its_unit_unless_it_names_a_date(numbers, seconds):
    samples, _ = through_clock(numbers, range(len(numbers)))
    np.testing.assert_allclose(samples[np.isfinite(samples[:, 0]), 1], seconds, rtol=1e-15)
