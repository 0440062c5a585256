"""What an operator expects of default novelty alerts on everyday metrics."""

import numpy as np
import pytest

import streamsim as ss
from tests.support.streams import noise, sine

STEPS = np.arange(30_000)


def minutes(length):
    return 1_704_067_200 + 60.0 * STEPS[:length]


def pages(values, times=None, **options):
    monitor = ss.Monitor([ss.NoveltyRule("odd", **options)])
    events = monitor.extend("s", values, times) + monitor.flush()
    return [event for event in events if event.kind == "novelty"]


@pytest.mark.parametrize("start", [3000, 3012, 3031])
@pytest.mark.parametrize("length", [1, 3, 4, 5, 20])
@pytest.mark.parametrize("period", [20, 50, 200])
def test_a_hole_in_a_clean_sine_raises_nothing(period, length, start):
    values, hole = sine(4000, period, spread=0.001), range(start, start + length)
    monitor = ss.Monitor([ss.NoveltyRule("odd")])
    assert monitor.extend("s", np.delete(values, hole), np.delete(minutes(4000), hole)) == []
    assert monitor.stats.interpolated == (length if length <= 5 else 0)


def test_a_resent_batch_raises_nothing():
    order = np.r_[:3000, 2900:4000]
    monitor = ss.Monitor([ss.NoveltyRule("odd")])
    assert monitor.extend("s", sine(4000, spread=0.001)[order], minutes(4000)[order]) == []
    assert monitor.stats.repeated == 100


def test_a_counter_that_restarts_during_a_hole_is_still_watched():
    values = np.random.default_rng(0).poisson(np.repeat([600, 100], [3100, 100])).cumsum()
    values[3000:] -= values[3000]
    hole = range(2995, 3000)
    [page] = pages(np.delete(values, hole), np.delete(minutes(3200), hole))
    assert page.counter
    assert page.onset_time == minutes(3200)[3100]


@pytest.mark.parametrize(("usual", "other"), [(0, 1), (1, 0), (3, 0)])
def test_a_flag_pages_at_each_rare_change(usual, other):
    values, starts = np.full(30_000, usual), list(range(1000, 30_000, 3700))
    for start in starts:
        values[start : start + 10] = other
    assert [page.onset for page in pages(values, minutes(30_000))] == starts


@pytest.mark.parametrize("share", [0.01, 0.1, 0.5])
def test_a_flag_that_often_changes_is_learnt(share):
    values = np.random.default_rng(0).random(20_000) < share
    assert [page for page in pages(values.astype(float)) if page.onset > 1000] == []


def test_a_large_gauge_that_moves_by_a_few_pages_of_memory_raises_nothing():
    moves = np.random.default_rng(0).choice([-1, 0, 1], 10_000, p=[0.005, 0.99, 0.005])
    assert pages(8e9 + 4096 * moves.cumsum()) == []
    assert pages(8e9 + 4096 * np.maximum(STEPS[:10_000] - 3000, 0)) == []


@pytest.mark.parametrize("times", [None, minutes(4000)], ids=["no times", "times"])
@pytest.mark.parametrize(
    ("quiet", "shift"),
    [(np.round(1e6 + 10 * noise(4000)), 500), (np.full(4000, 293.0), 10), (noise(4000), 3)],
    ids=["whole numbers", "constant", "small"],
)
def test_a_shift_in_a_quiet_series_is_one_page(quiet, shift, times):
    [page] = pages(quiet + shift * (STEPS[:4000] >= 3000), times)
    assert 3000 < page.end < 3200


@pytest.mark.parametrize("shape", [True, False])
@pytest.mark.parametrize("slope", [-0.01, 0.001, 0.01])
def test_a_slow_drift_pages_before_it_has_gone_far(slope, shape):
    drift = slope * np.maximum(STEPS[:9000] - 5000, 0)
    page, *later = pages(noise(9000) + drift, shape=shape)
    assert page.change == "level"
    assert 0 < abs(drift[page.end]) < 4
    assert not page.expected[0] < page.value < page.expected[1]
    assert len(later) <= 1


def test_direction_and_min_change_apply_to_a_drift():
    values = noise(9000) + 0.005 * np.maximum(STEPS[:9000] - 5000, 0)
    assert pages(values, direction="down") == []
    [page] = pages(values, min_change=10)
    assert page.value > 10


def test_a_leak_in_a_still_gauge_is_not_taken_for_a_counter():
    [page] = pages(8e9 + 1e5 * np.maximum(STEPS[:6000] - 3000, 0))
    assert not page.counter
    assert 8.08e9 < page.value < 8.11e9


def test_a_burst_that_dwarfs_the_usual_ones_pages():
    random = np.random.default_rng(0)
    values = random.random(6000)
    for start in range(50, 6000, 130):
        values[start : start + 5] += random.uniform(30, 50)
    values[5030:5035] += 90
    assert [page.onset for page in pages(values, shape=False) if page.onset > 1000] == [5030]


@pytest.mark.parametrize(
    "draw",
    [lambda seed: np.exp(noise(20_000, seed)), lambda seed: noise(20_000, seed).cumsum()],
    ids=["log-normal", "walk"],
)
def test_long_tails_and_walks_average_at_most_a_page_in_20000_points(draw):
    assert sum(len(pages(draw(seed))) for seed in range(40)) <= 40


@pytest.mark.parametrize(
    ("step", "period"), [(10, 3600), (7, 3600), (30, 10_800), (60, 21_600), (240, 86_400)]
)
def test_a_job_is_learnt_whatever_the_number_of_samples_between_its_runs(step, period):
    seconds = np.arange(0, (12 if step < 30 else 30) * 86_400, step)
    height = 40 * (1 + 0.1 * noise(len(seconds), 1))
    values = 1.5 * noise(len(seconds)) + height * (seconds % period < max(60, step))
    found = pages(values, 1_704_067_200 + seconds, shape=False)
    assert [page.onset for page in found if seconds[page.onset] > 6 * 86_400] == []


def test_a_busy_core_pages_on_the_first_day_after_a_few_small_bursts():
    for seed in range(30):
        random, used = np.random.default_rng(seed), np.zeros(1700)
        for start in random.integers(0, 1400, random.integers(1, 8)):
            length = random.integers(5, 70)
            used[start : start + length] = random.exponential(random.uniform(0.01, 0.04), length)
        used[1550:1610] = 1
        found = pages(np.round(10 + used.cumsum(), 2), 1_704_067_200 + STEPS[:1700])
        assert any(1550 < page.end <= 1560 for page in found), seed


@pytest.mark.parametrize("shape", [True, False])
@pytest.mark.parametrize(("until", "ending"), [(3100, "recovered"), (4000, "settled")])
def test_a_sensor_that_is_still_stuck_has_not_recovered(until, ending, shape):
    values = 20 + noise(4000)
    values[3000:until] = 20
    events = ss.Monitor([ss.NoveltyRule("odd", shape=shape)]).extend("s", values)
    assert [event.change for event in events] == ["shape", ending]


def test_a_series_of_zeros_is_expected_to_be_zero():
    [page] = pages(0.5 * (STEPS[:1000] >= 900))
    assert ss.NoveltyRule.describe(page) == "rose to 0.5, expected 0 to 0, since row 900"
