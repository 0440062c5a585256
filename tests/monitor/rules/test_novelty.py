from datetime import timedelta

import numpy as np
import pytest

import streamsim as ss
from streamsim.monitor.rules.registry import rule_from_dict
from tests.support.streams import eventful, noise, sine

TIME = np.arange(20_000)


def events(values, times=None, **options):
    """Return the pages."""
    monitor = ss.Monitor([ss.NoveltyRule("odd", **options)], shapes=True)
    return [event for event in monitor.extend("s", values, times) if event.kind == "novelty"]


@pytest.mark.parametrize("window", [None, 4, 32, 200])
@pytest.mark.parametrize("seed", range(3))
def test_noise_and_a_noisy_sine_are_quiet(seed, window):
    assert len(events(noise(20_000, seed), window=window)) <= 1
    assert len(events(sine(20_000, 37 + 40 * seed, seed=seed), window=window)) <= 1


@pytest.mark.parametrize(
    ("values", "window"),
    [
        (0.3 + 0.1 * TIME[:300], 5),
        (0.3 + 0.1 * TIME, 5),
        (0.3 + 0.1 * TIME, None),
        (50 + 0.01 * noise(2000), None),
        (np.where(TIME == 5000, 0.1 + 0.2, 0.3), None),
        (np.random.default_rng(0).poisson(5, 20_000).cumsum(), None),
        (np.round(0.3 * noise(20_000)), None),
        (sine(20_000, spread=0), None),
    ],
    ids=[
        "ramp",
        "long ramp",
        "ramp by default",
        "offset",
        "rounding",
        "counter",
        "flicker",
        "clean",
    ],
)
def test_plain_series_raise_nothing(values, window):
    assert events(values, window=window) == []


@pytest.mark.parametrize("window", [None, 5, 32])
@pytest.mark.parametrize("seed", range(3))
def test_a_lasting_shift_is_one_event(seed, window):
    [event] = events(noise(2300, seed) + np.repeat([0, 20], [300, 2000]), window=window)
    assert event.change == "level"
    # A window of 32 is searched at every other sample.
    assert 300 <= event.onset < event.end <= (302 if window == 32 else 301)
    assert event.window == event.end - event.start == (window or 1)


@pytest.mark.parametrize("length", [30, 100, 3000])
def test_a_new_rhythm_is_one_change_of_shape(length):
    values = sine(6000)
    values[3000 : 3000 + length] = sine(length, period=17, seed=1)
    [event] = events(values)
    assert event.change == "shape"
    assert 3000 < event.end < 3030


def correlated(length, seed):
    return np.convolve(noise(length + 199, seed), 0.9 ** np.arange(200), "valid")


def test_correlated_and_skewed_noise_are_nearly_quiet():
    assert sum(len(events(correlated(20_000, seed))) for seed in range(10)) <= 5
    draws = np.random.default_rng(0).exponential(size=(10, 20_000))
    assert sum(len(events(values)) for values in draws) <= 30


@pytest.mark.parametrize("start", range(2000, 2064, 9))
@pytest.mark.parametrize(
    "series",
    [noise(5000), correlated(5000, 1), np.round(2 * noise(5000))],
    ids=["white", "correlated", "coarse"],
)
def test_a_sensor_that_sticks_at_its_mean_is_one_event(series, start):
    values = series.copy()
    values[start:] = 0
    [event] = events(values)
    assert (event.change, event.window) == ("shape", 32)
    assert start + 16 < event.end <= start + 64
    assert ss.Novelty().extend(values)[start + 300 :].max() < 1


def test_a_machine_that_often_rests_raises_nothing():
    running = np.random.default_rng(0).uniform(-1, 1, 20_000)
    assert events(running * (TIME % 200 < 100)) == []


@pytest.mark.parametrize("slope", [-0.1, 0.1])
def test_a_steady_series_that_starts_to_drift_fast_is_one_event(slope):
    [event] = events(noise(9000) + slope * np.maximum(TIME[:9000] - 5000, 0))
    assert event.change == "shape"  # its windows are new before two blocks have shown the drift
    assert 5000 < event.end < 5200


def test_a_second_spike_still_alerts():
    values = noise(6000)
    values[[3000, 5000]] = 15
    assert [event.start for event in events(values)] == [3000, 5000]


def test_a_nightly_job_becomes_routine_and_pages_when_it_fails_to_run():
    minutes = np.arange(20 * 1440)
    runs = (minutes % 1440 // 60 == 10) & (minutes // 1440 != 18)
    *learning, missed = events(20 + noise(len(minutes)) + 60 * runs, 1_704_067_200 + 60 * minutes)
    assert {event.onset // 1440 for event in learning} == {0, 1, 2, 3}
    assert missed.change == "routine"
    assert missed.value < missed.expected[0]
    assert 0 <= missed.end - (18 * 1440 + 600) <= 45


@pytest.mark.parametrize(
    ("before", "after", "count"),
    [(8e9, 8e9 + 4096, 0), (8e9, 8e9 - 4096, 0), (1, 2, 0), (1, 0, 1), (8e9, 4e9, 1), (0, 500, 1)],
)
def test_a_constant_pages_only_if_it_moves_far(before, after, count):
    assert len(events(np.repeat([before, after], 1000))) == count
    assert len(events(np.repeat([before, after], 1000), min_change=0)) == 1


def test_a_counter_is_watched_as_a_rate_across_resets():
    values = np.random.default_rng(0).poisson(np.repeat([600, 100], [3000, 200])).cumsum()
    values[1500:] -= values[1500]
    [page] = events(values, 60.0 * TIME[:3200])
    assert page.counter
    assert page.onset == 3000
    assert page.value == (values[3000] - values[2999]) / 60 < page.expected[0] < 10
    assert page.values == [values[3000]]
    assert page.neighbor.values is None


@pytest.mark.parametrize(
    ("options", "onsets", "wait"),
    [
        ({}, [1000, 2500, 4500], 0),
        ({"shape": False}, [1000, 2500, 4500], 0),
        ({"direction": "up"}, [1000, 4500], 0),
        ({"direction": "down"}, [2500], 0),
        ({"min_change": 20}, [1000, 2500], 0),
        ({"sustain": 10}, [2500, 4500], 9),
        ({"sustain": "10m"}, [2500, 4500], 10),
    ],
)
def test_direction_min_change_and_sustain(options, onsets, wait):
    values = noise(6000)
    values[1000:1003] += 30
    values[2500:2700] -= 30
    values[4500:4700] += 15
    found = events(values, 60.0 * TIME[:6000], **options)
    assert [(page.onset, page.onset_time, page.end) for page in found] == [
        (onset, 60 * onset, onset + wait + 1) for onset in onsets
    ]


@pytest.mark.parametrize("seed", range(5))
def test_a_flip_of_correlation_names_its_channels(seed):
    x = noise(3300, seed)
    y = np.where(TIME[:3300] < 3000, x, -x) + 0.05 * noise(3300, 10 + seed)
    values = np.column_stack([x, noise(3300, 20 + seed), y])
    [page], [named] = events(values, channels=3), events(values, channel_names=["x", "other", "y"])
    assert (page.change, sorted(page.channels)) == ("relation", [0, 2])
    assert 3000 < page.end < 3040
    assert sorted(named.channels) == ["x", "y"]


@pytest.mark.parametrize("sensitivity", [0.5, 1, 2])
def test_a_level_that_pages_is_outside_the_expected_range(sensitivity):
    values = noise(20_000)
    values[1000::1000] = np.linspace(4, 30, 19)
    found = events(values, sensitivity=sensitivity, shape=False)
    assert len(found) >= 3
    assert not any(page.expected[0] < page.value < page.expected[1] for page in found)


@pytest.mark.parametrize("gap", [1, 50, 900, 9000])
@pytest.mark.parametrize("series", [sine(14_000), 0.1 * TIME[:14_000]], ids=["sine", "ramp"])
def test_gaps_are_silent_and_later_incidents_are_not(series, gap):
    values = series.copy()
    values[3000 : 3000 + gap] = np.nan
    values[13_000] += 5000
    assert [event.end for event in events(values)] == [13_001]


def test_a_spike_is_seen_when_half_the_samples_are_missing():
    values = sine(3000)
    values[1::2], values[2500] = np.nan, 9
    assert [event.start for event in events(values)] == [2500]


def standardised(windows, normalize):
    if not normalize:
        return windows
    return (windows - windows.mean(-1, keepdims=True)) / windows.std(-1, keepdims=True)


def test_the_neighbour_is_the_closest_earlier_window():
    values = eventful()
    values[3600:3640] = 8 + 0.1 * noise(40)
    found = [(event, 2048) for event in events(values, sensitivity=1.5)]
    found += [(event, 8192) for event in events(values, window=40)]
    assert {event.correlation is None for event, _ in found} == {True, False}
    for event, retained in found:
        normalize, oldest = event.correlation is not None, max(event.end - retained, 0)
        past = values[oldest : min(event.start, event.onset)]
        earlier = np.lib.stride_tricks.sliding_window_view(past, event.window)
        own = values[event.start : event.end]
        gaps = standardised(earlier, normalize) - standardised(own, normalize)
        distances = np.linalg.norm(gaps, axis=1)
        assert event.neighbor.start == oldest + np.nanargmin(distances)
        assert event.distance == pytest.approx(np.nanmin(distances), abs=1e-5)


@pytest.mark.parametrize("sustain", [None, 200])
def test_positions_and_times_are_the_series_own_across_holes_and_pauses(sustain):
    steps = np.delete(TIME[:3600], [*range(400, 3500, 90), *range(1020, 1080)])
    values, times = sine(3600)[steps], 1.7e9 + 60.0 * steps
    values[2900:] += 9
    [page] = events(values, times, sustain=sustain)
    assert (page.onset, page.onset_time) == (2900, times[2900])
    for span in (page, page.neighbor):
        assert (span.start_time, span.end_time) == (times[span.start], times[span.end - 1])
        assert span.values == pytest.approx(values[span.start : span.end], abs=1e-5)


@pytest.mark.parametrize("size", [1, 77, 1500])
def test_batches_and_snapshots_change_no_byte(size):
    values, times = eventful(), 600.0 * TIME[:4000]
    times[1700:] += 1e6
    rules = [
        ss.NoveltyRule("odd", history=2048),
        ss.NoveltyRule("fixed", 30, history=2048),
        ss.NoveltyRule("lasting", shape=False, sustain="1h"),
    ]
    expected = ss.Monitor(rules, shapes=True).extend("s", values, times)
    monitor, found = ss.Monitor(rules, shapes=True), []
    for begin in range(0, 4000, size):
        found += monitor.extend("other", [1.0])
        found += monitor.extend("s", values[begin : begin + size], times[begin : begin + size])
        if size > 1 or begin % 301 == 0 or 3000 <= begin < 3010:
            monitor = ss.Monitor.restore(monitor.snapshot())
    assert len({(event.rule, event.kind) for event in expected}) == 6
    assert [event.to_json() for event in found] == [event.to_json() for event in expected]


def test_series_in_turn_get_the_events_that_they_would_alone():
    table = np.column_stack([eventful(seed=seed) for seed in range(3)])
    together = ss.Monitor([ss.NoveltyRule("odd")]).extend(list("abc") * 4000, table.ravel())
    for name, values in zip("abc", table.T, strict=True):
        alone = ss.Monitor([ss.NoveltyRule("odd")]).extend(name, values)
        assert [event for event in together if event.series == name] == alone != []


@pytest.mark.parametrize(("shape", "most"), [(True, 62_000), (False, 15_000)])
def test_a_series_state_is_small(shape, most):
    monitor = ss.Monitor([ss.NoveltyRule("odd", shape=shape)])
    monitor.extend([f"s{number}" for number in range(100)], np.zeros(100), np.zeros(100))
    assert len(monitor.snapshot()) / 100 < most


def test_an_incident_in_any_channel_is_one_event():
    values = np.column_stack([1e6 * noise(2000), noise(2000, 1), noise(2000, 2)])
    values[1500, 1] = values[1503, 2] = 20
    assert [event.start for event in events(values, channels=3)] == [1500]


@pytest.mark.parametrize(
    "options",
    [
        {"window": 50, "sensitivity": 2, "series": "pump-*"},
        {"shape": False, "direction": "up", "min_change": 0, "sustain": 5},
        {"sustain": timedelta(milliseconds=1500), "channel_names": ("a", "b")},
    ],
)
def test_a_rule_survives_its_dictionary(options):
    rule = ss.NoveltyRule("odd", **options)
    assert rule_from_dict(rule.to_dict()).options == rule.options
    assert rule_from_dict(rule.to_dict()) == rule != ss.NoveltyRule("odd")


def test_only_what_a_setting_means_makes_another_rule():
    assert ss.NoveltyRule("odd").to_dict() == {"kind": "novelty", "name": "odd"}
    assert ss.NoveltyRule("odd", sustain="10m") == ss.NoveltyRule("odd", sustain="600s")
    assert ss.NoveltyRule("odd", sustain="600s") != ss.NoveltyRule("odd", sustain=600)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sustain": "10"}, "needs a unit"),
        ({"sustain": "soon"}, "must be a duration"),
        ({"sustain": 1.5}, "whole number"),
        ({"channel_names": "ab"}, "must be a list"),
        ({"channel_names": ["a", "b"], "channels": 3}, "2 channel_names for 3"),
    ],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(ss.InputError, match=message):
        ss.NoveltyRule("odd", **options)
