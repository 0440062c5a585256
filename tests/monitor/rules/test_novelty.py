import numpy as np
import pytest

import streamsim as ss
from streamsim.monitor.rules.registry import rule_from_dict
from tests.oracles.novelty import standardised
from tests.support.streams import eventful, noise, sine

TIME = np.arange(20_000)


def events(values, **options):
    return ss.Monitor([ss.NoveltyRule("odd", **options)]).extend("s", values)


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
    assert (event.end, event.change) == (301, "level")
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
    assert start + 16 < event.end <= start + 32
    assert ss.Novelty().extend(values)[start + 300 :].max() < 1


def test_a_machine_that_often_rests_raises_nothing():
    running = np.random.default_rng(0).uniform(-1, 1, 20_000)
    assert events(running * (TIME % 200 < 100)) == []


@pytest.mark.parametrize("slope", [-0.02, 0.01, 0.1])
def test_a_steady_series_that_starts_to_drift_is_one_event(slope):
    [event] = events(noise(9000) + slope * np.maximum(TIME[:9000] - 5000, 0))
    assert event.change == "level"
    assert 0 < (event.end - 5000) * abs(slope) < 5


def test_a_second_spike_still_alerts():
    values = noise(6000)
    values[[3000, 5000]] = 9
    assert [event.start for event in events(values)] == [3000, 5000]


def test_a_nightly_spike_becomes_routine():
    found = events(noise(20_000) + 1e4 * (TIME % 1440 < 3))
    assert [event.start for event in found] == [1440, 2880]


@pytest.mark.parametrize("gap", [1, 50, 900, 9000])
@pytest.mark.parametrize("series", [sine(14_000), 0.1 * TIME[:14_000]], ids=["sine", "ramp"])
def test_gaps_are_silent_and_later_incidents_are_not(series, gap):
    values = series.copy()
    values[3000 : 3000 + gap] = np.nan
    values[13_000] -= 5000
    assert [event.end for event in events(values)] == [13_001]


def test_a_spike_is_seen_when_half_the_samples_are_missing():
    values = sine(3000)
    values[1::2], values[2500] = np.nan, 9
    assert [event.start for event in events(values)] == [2500]


def test_the_neighbour_is_the_closest_earlier_window():
    values = eventful()
    values[3600:3640] = 8 + 0.1 * noise(40)
    found = events(values, sensitivity=1.5) + events(values, window=40)
    assert {event.correlation is None for event in found} == {True, False}
    for event in found:
        kind = "raw" if event.correlation is None else "z"
        earlier = np.lib.stride_tricks.sliding_window_view(values[: event.start], event.window)
        gaps = standardised(earlier, kind) - standardised(values[event.start : event.end], kind)
        distances = np.linalg.norm(gaps, axis=1)
        assert event.neighbor.start == np.nanargmin(distances)
        assert event.distance == pytest.approx(np.nanmin(distances))


@pytest.mark.parametrize("size", [1, 77, 1500])
def test_batches_and_snapshots_change_no_byte(size):
    values = eventful()
    rules = [ss.NoveltyRule("odd", history=2048), ss.NoveltyRule("fixed", 30, history=2048)]
    expected = ss.Monitor(rules, shapes=True).extend("s", values, TIME[:4000])
    monitor, found = ss.Monitor(rules, shapes=True), []
    for begin in range(0, 4000, size):
        found += monitor.extend(
            "s", values[begin : begin + size], TIME[:4000][begin : begin + size]
        )
        found += monitor.extend("other", [1.0])
        if size > 1 or begin % 301 == 0:
            monitor = ss.Monitor.restore(monitor.snapshot())
    assert len(expected) >= 5
    assert [event.to_json() for event in found] == [event.to_json() for event in expected]


def test_an_incident_in_any_channel_is_one_event():
    values = np.column_stack([1e6 * noise(2000), noise(2000, 1), noise(2000, 2)])
    values[1500, 1] = values[1503, 2] = 20
    assert [event.start for event in events(values, channels=3)] == [1500]


def test_a_rule_survives_its_dictionary():
    rule = ss.NoveltyRule("odd", 50, sensitivity=2, series="pump-*")
    assert rule_from_dict(rule.to_dict()) == rule
    assert ss.NoveltyRule("odd").to_dict() == {"kind": "novelty", "name": "odd"}
