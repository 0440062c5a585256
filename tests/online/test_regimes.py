"""Changes of regime in one series: the evidence against its definition, and what is reported."""

import pickle

import numpy as np
import pytest

import streamsim as ss
from streamsim.online.regimes.neighbors import Neighbors, detrended
from tests.oracles import regimes as oracle
from tests.support.regime_data import LENGTH, regimes, told
from tests.support.shared_data import shared

STEPS = np.arange(12_000)


def changes_in(values, **options):
    detector = ss.Regimes(**options)
    return detector.extend(values) + detector.flush()


def awkward(seed):
    rng = np.random.default_rng(seed)
    values = np.sin(np.arange(700) / np.repeat([5, 2], 350)) + rng.normal(0, 0.2, 700)
    if seed % 2:
        values[rng.integers(700, size=12)] = np.nan
        values[200:260], values[500] = np.nan, np.inf
    if seed > 1:
        values[100] = 1e4
    return values


@pytest.mark.parametrize("seed", range(4))
def test_the_evidence_is_that_of_its_definition_however_the_stretch_grew(seed):
    values = awkward(seed)
    x = detrended(values[None])
    np.testing.assert_allclose(x[0], oracle.detrended(values), atol=1e-9)
    neighbors = Neighbors(1, 800)
    for stop in (3, 41, 300, 301):
        neighbors.evidence(x[:, :stop])
    np.testing.assert_allclose(neighbors.evidence(x)[0], oracle.evidence(x[0]), atol=1e-9)
    neighbors.restart()
    np.testing.assert_allclose(
        neighbors.evidence(x[:, 433:])[0], oracle.evidence(x[0, 433:]), atol=1e-9
    )


@pytest.mark.parametrize(
    ("letters", "noise", "numbers"),
    [("ABACB", 0.1, [1, 0, 2, 1]), ("ABAB", 0, [1, 0, 1]), ("A_A_", 0.1, [1, 0, 1])],
)
def test_a_regime_that_returns_keeps_its_number(letters, noise, numbers):
    changes = changes_in(regimes(letters, noise))
    assert told(changes) == list(range(1, len(letters)))
    assert [change.regime for change in changes] == numbers
    assert [c.seen_before for c in changes] == [
        n in [0, *numbers[:i]] for i, n in enumerate(numbers)
    ]
    assert all(512 <= change.reported - change.start < 800 for change in changes)


def test_a_short_flat_spell_does_not_hide_a_long_one():
    values = regimes("AA_")
    values[700:800] = 1
    assert told(changes_in(values)) == [2]


def test_a_change_is_found_after_the_history_has_been_full():
    assert told(changes_in(regimes("AAAAB"), history=2048)) == [4]


def test_a_trend_and_an_offset_hide_nothing():
    assert told(changes_in(regimes("AB") + STEPS[: 2 * LENGTH] + 1e9)) == [1]


def test_missing_values_hide_nothing():
    values = regimes("ABA")
    values[np.random.default_rng(1).random(len(values)) < 0.05] = np.nan
    assert [(change.regime, change.seen_before) for change in changes_in(values)] == [
        (1, False),
        (0, True),
    ]


def test_a_gap_is_no_change_and_a_regime_begins_after_one():
    [change] = changes_in(regimes("A?A?B"))
    assert 0 <= change.start - 4 * LENGTH <= 16


def test_a_change_in_one_channel_is_named():
    values = np.column_stack([regimes("CC"), regimes("??"), regimes("AB", seed=1), regimes("__")])
    changes = changes_in(values, channels=4)
    assert (told(changes), changes[0].channels) == ([1], (2,))


@pytest.mark.parametrize(
    "make",
    [
        lambda noise: noise,
        lambda noise: noise.cumsum(),
        lambda noise: noise > 2.3,
        lambda noise: np.sin(STEPS / 8) + 0.1 * noise,
        lambda noise: np.sin(STEPS * 2 * np.pi / 32.02) + 0.02 * noise,
        lambda noise: np.sin(STEPS * 2 * np.pi / 20.008) + 0.02 * noise,
        lambda noise: np.sin(STEPS * 2 * np.pi / 20.008) + 0.1 * noise,
        lambda noise: np.sin(STEPS / 230) + 0.02 * noise,
        lambda noise: np.round(10 * np.sin(STEPS / 230) + 0.2 * noise),
        lambda noise: np.where(noise > 2, np.inf, np.round(20 + np.sin(STEPS / 400), 1)),
        lambda noise: np.sin(STEPS / 8) + 0.1 * noise + 5 * (STEPS > 6000) + 1e12 * (STEPS == 3000),
        lambda noise: np.sin(STEPS / 8),
        lambda noise: np.sin(STEPS * 2 * np.pi / 100),
        lambda noise: STEPS * 0.1,
        lambda noise: STEPS * 0,
        lambda noise: STEPS * np.nan,
    ],
)
def test_a_steady_series_is_quiet(make):
    assert changes_in(make(np.random.default_rng(0).standard_normal(len(STEPS)))) == []


@pytest.mark.parametrize("cycle", [[0, 1, 2, 3, 4], [0, 0, 0, 3, 3, 3], [0] * 49 + [1]])
def test_exact_repeats_are_one_regime_even_once_they_have_ended(cycle):
    values = np.append(np.resize(cycle, LENGTH), regimes("A"))
    assert told(changes_in(values)) == [1]


@pytest.mark.parametrize(
    "values",
    [
        np.round(2 * regimes("AB")),
        STEPS[: 2 * LENGTH] % np.repeat([20, 50], LENGTH) < 10,
        np.round(3 * np.random.default_rng(0).normal(size=2 * LENGTH) * np.repeat([1, 0], LENGTH)),
        np.sin(STEPS[: 2 * LENGTH] * 2 * np.pi / np.repeat([20.008, 31], LENGTH))
        + np.random.default_rng(0).normal(0, 0.05, 2 * LENGTH),
    ],
    ids=["five levels", "a switch", "a stuck sensor", "a creeping wave"],
)
def test_what_keeps_it_quiet_hides_no_clear_change(values):
    assert told(changes_in(values)) == [1]


@pytest.mark.slow
def test_a_normal_heart_rhythm_is_quiet():
    values = np.loadtxt(shared("ecg/mitdb_116.csv.gz"), skiprows=1, max_rows=100_000)
    assert len(changes_in(values)) <= 1


def test_flush_reports_a_young_change_and_the_stream_goes_on():
    values, detector = regimes("ABA"), ss.Regimes()
    assert detector.extend(values[:1400]) == detector.flush() == []
    assert (detector.extend(values[1400:1850]), detector.holding) == ([], True)
    assert (told(detector.flush()), detector.holding, detector.regime) == ([1], False, 1)
    assert told(detector.extend(values[1850:])) == [2]


@pytest.mark.parametrize("digits", [15, 0])
def test_points_batches_and_pickles_give_the_same(digits):
    values = np.round(2 * regimes("ABBA"), digits)
    values[::97] = np.nan
    detector, found = ss.Regimes(2048), []
    for part in np.split(values, [1, 290, 1800, 2100, 2500, 3700, 4900]):
        detector = pickle.loads(pickle.dumps(detector))
        if len(part) % 200:
            found += detector.extend(part)
        else:
            found += [change for value in part.tolist() for change in detector.update(value)]
    assert found == ss.Regimes(2048).extend(values)
    assert (told(found), detector.count) == ([1, 3], len(values))


def test_sensitivity_scales_the_evidence_needed():
    [usual], [keen] = (changes_in(regimes("AB"), sensitivity=each) for each in (1, 1.25))
    assert keen.score == pytest.approx(1.25 * usual.score)
    assert changes_in(regimes("AB"), sensitivity=0.1) == []


@pytest.mark.parametrize(
    "call",
    [
        lambda: ss.Regimes(100),
        lambda: ss.Regimes(sensitivity=0),
        lambda: ss.Regimes().update("high"),
        lambda: ss.Regimes(channels=2).extend([1.0, 2.0]),
    ],
)
def test_bad_input_is_refused(call):
    with pytest.raises(ss.InputError):
        call()
