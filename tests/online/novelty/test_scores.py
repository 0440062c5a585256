import pickle
import tracemalloc

import numpy as np
import pytest

import streamsim as ss
from tests.oracles import novelty as oracle
from tests.support.streams import eventful, noise, sine


@pytest.mark.parametrize(("history", "length"), [(2048, 4500), (8192, 8400)])
def test_scores_equal_brute_force(history, length):
    values = sine(length) + 0.02 * noise(length, 1).cumsum()
    values[700::1300] += 30
    values[3000:3050] *= 0.3
    values[3510:3700] = values[3509] + 0.005 * noise(190, 2)
    # The finest step comes often, so that the oracle need not know when one is forgotten.
    values[101::500] = values[100::500] + 2.0**-30
    found = ss.Novelty(history=history).extend(values)
    np.testing.assert_allclose(found, oracle.scores(values, history), rtol=1e-6, atol=1e-7)


@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0), (1e9, 0), (1, 1e6), (-3, 50)])
def test_units_and_offset_do_not_matter(scale, offset):
    values = eventful()
    moved = ss.Novelty().extend(values * scale + offset)
    np.testing.assert_allclose(moved, ss.Novelty().extend(values), rtol=1e-5, atol=1e-6)


def test_a_counter_reset_is_forgotten():
    values = sine(9000)
    reset = values + 1e9 * (np.arange(9000) < 800)
    plain, after = (ss.Novelty(history=2048).extend(x)[7200:] for x in (values, reset))
    np.testing.assert_allclose(after, plain, rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("window", [None, 20])
def test_points_batches_peeks_and_pickles_agree(window):
    values = eventful()
    expected = ss.Novelty(window, history=2048).extend(values)
    detector, found = ss.Novelty(window, history=2048), []
    for at, value in enumerate(values.tolist()):
        if at % 3 == 0:
            detector.peek(value + 1e6)
        if at % 287 == 0:
            detector = pickle.loads(pickle.dumps(detector))
        peeked = detector.peek(value) if at % 2 else None
        found.append(detector.update(value) if at % 5 else detector.extend([value])[0])
        assert peeked is None or np.array_equal(peeked, found[-1], equal_nan=True)
    np.testing.assert_array_equal(found, expected)


def test_only_warm_up_and_missing_samples_have_no_score():
    values = sine(1000).tolist()
    values[500], values[600], values[700] = None, np.inf, np.nan
    detector = ss.Novelty()
    scores = [detector.update(value) for value in values]
    assert np.flatnonzero(np.isnan(scores)).tolist() == [*range(256), 500, 600, 700]


def test_sensitivity_multiplies_scores():
    values = eventful()
    np.testing.assert_array_equal(
        ss.Novelty(sensitivity=2).extend(values), 2 * ss.Novelty().extend(values)
    )


def test_a_change_in_a_constant_scores_high_but_finite():
    scores = ss.Novelty().extend([0] * 500 + [1e130])
    assert scores[256:].tolist() == [0] * 244 + [1e6]


def test_channels_are_judged_alone():
    values = np.column_stack([eventful(), 1e6 * noise(4000)])
    detector = ss.Novelty(channels=2)
    expected = np.fmax(*(ss.Novelty().extend(column) for column in values.T))
    np.testing.assert_array_equal(detector.extend(values[:-1]), expected[:-1])
    assert detector.peek(values[-1]) == detector.update(values[-1]) == expected[-1]


def test_state_stays_under_a_megabyte():
    values = noise(20_000)
    ss.Novelty().detect(eventful())
    tracemalloc.start()
    detector = ss.Novelty()
    detector.detect(values)
    size = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert 500_000 < size < 1_000_000


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"window": 2}, "window must be from 3"),
        ({"window": 2.5}, "whole number"),
        ({"sensitivity": 0}, "sensitivity must be from"),
        ({"sensitivity": np.nan}, "sensitivity must be from"),
        ({"history": 100}, "history must be from 2,048"),
        ({"window": 1000, "history": 8192}, "history must be from 16,000"),
    ],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        ss.Novelty(**options)


def test_a_bad_value_changes_nothing():
    detector = ss.Novelty()
    with pytest.raises(TypeError):
        detector.extend([1.0, None, "x"])
    assert detector.count == 0
    assert detector.extend([]).shape == (0,)
