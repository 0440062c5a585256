import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import streamsim as ss
from tests.oracles import search as oracle


@given(oracle.seeds, st.integers(1, 3), st.integers(1, 70), oracle.troubles)
def test_agrees_with_two_passes(seed, channels, window, troubles):
    x = oracle.troubled(seed, channels, 1500, troubles)
    moments = ss.RollingStats(window, channels=channels).extend(x.T)
    means, stds = (figures.reshape(1500, channels) for figures in moments)
    assert np.isnan([means[: window - 1], stds[: window - 1]]).all()
    windows = oracle.windows(x, window)
    mean, std = windows.mean(axis=-1), oracle.spreads(windows)[..., 0]
    oracle.assert_within(stds[window - 1 :], std, 1e-12 * std)
    oracle.assert_within(means[window - 1 :], mean, 1e-12 * std + 1e-15 * np.abs(mean))


@given(oracle.seeds, st.integers(1, 20), oracle.troubles, st.integers(0, 99))
def test_batches_points_and_pickles_give_the_same_bits(seed, window, troubles, cut):
    x = oracle.troubled(seed, 1, 100, troubles)[0]
    whole = np.array(ss.RollingStats(window).extend(x))
    stats = ss.RollingStats(window)
    stats.extend(x[:cut])
    stats = pickle.loads(pickle.dumps(stats))
    np.testing.assert_array_equal(np.array([stats.update(v) for v in x[cut:]]).T, whole[:, cut:])
    np.testing.assert_array_equal([stats.mean, stats.std], whole[:, -1])


def test_variance_after_a_gap():
    stats = ss.RollingStats(4)
    stats.extend([None, *[1, 2, 3, 4] * 50])
    assert stats.std**2 == pytest.approx(1.25, rel=1e-15)


def test_a_constant_has_no_spread_after_a_spike():
    stats = ss.RollingStats(7)
    stats.extend([1e12, 3.0, *[0.1] * 7])
    assert (stats.mean, stats.std) == (0.1, 0)


def test_bad_input_changes_nothing():
    stats = ss.RollingStats(2, channels=2)
    stats.update([1, 10])
    with pytest.raises(TypeError, match="number"):
        stats.extend([[1, "x"]])
    with pytest.raises(ValueError, match="expected 2 channel"):
        stats.update(1.0)
    np.testing.assert_array_equal(stats.update([3, 20]), [[2, 15], [1, 5]])
