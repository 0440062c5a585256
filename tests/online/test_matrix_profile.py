import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import streamsim as ss
from streamsim.online.left_profile import LeftProfile
from tests.oracles import euclidean as oracle
from tests.support.shared_data import shared
from tests.support.streams import Q, cuts, faults, planted, seeds, stream

settings = {
    "seed": seeds,
    "faults": faults,
    "m": st.integers(3, 40),
    "normalize": st.booleans(),
    "channels": st.sampled_from([1, 1, 3]),
}


def check_left(x, m, history, normalize, channels=1):
    profile = ss.MatrixProfile(m, history, normalize, channels=channels)
    distances, neighbors = profile.extend_with_neighbors(x)
    squares, tolerances = oracle.self_join(x, m, normalize)
    assert np.isnan(distances[: m - 1]).all()
    for window, row in enumerate(squares):
        row[window:] = row[: max(window + m - history, 0)] = np.nan
        at = window + m - 1
        oracle.assert_nearest(distances[at], neighbors[at], row, tolerances[window])


@given(**settings)
def test_each_update_finds_the_nearest_earlier_window(seed, faults, m, normalize, channels):
    rng = np.random.default_rng(seed)
    check_left(
        stream(rng, 450, faults, channels), m, int(rng.integers(2 * m, 90)), normalize, channels
    )


@pytest.mark.parametrize("normalize", [True, False])
def test_a_history_of_several_bands(normalize):
    x = stream(np.random.default_rng(5), 2600, {"spike", "gap", "flat", "step"})
    check_left(x, 6, 1200, normalize)


def test_errors_do_not_build_up_over_a_long_stream():
    x = stream(np.random.default_rng(1), 1_000_000, {"spike", "offset", "gap"})
    old = ss.MatrixProfile(16, 200).extend_with_neighbors(x)[1][-2000:]
    fresh = ss.MatrixProfile(16, 200).extend_with_neighbors(x[-2200:])[1][-2000:]
    np.testing.assert_array_equal(old, fresh + len(x) - 2200)


@given(**settings, side=st.sampled_from(["both", "both", "left", "right"]))
def test_profile_equals_a_fresh_computation(seed, faults, m, normalize, channels, side):
    rng = np.random.default_rng(seed)
    history = int(rng.integers(2 * m, 130))
    x = stream(rng, 500, faults, channels)
    profile = ss.MatrixProfile(m, history, normalize, channels=channels)
    done = 0
    for stop in [*sorted(rng.integers(1, 497, 4)), 498, 499, 500]:
        profile.extend(x[done:stop])
        done = stop
        squares, tolerances = oracle.self_join(x[max(stop - history, 0) : stop], m, normalize)
        distances, neighbors = profile.profile(side)
        assert len(distances) == len(squares)
        if len(squares):
            wrong = np.abs(profile.row() ** 2 - squares[-1]) > tolerances[-1]
            assert not wrong.any()
            np.testing.assert_array_equal(np.isnan(profile.row()), np.isnan(squares[-1]))
        for window, row in enumerate(squares):
            if side != "both":
                row[slice(window, None) if side == "left" else slice(window)] = np.nan
            neighbor = neighbors[window] - profile.start
            oracle.assert_nearest(distances[window], neighbor, row, tolerances[window])


@given(**settings, kind=st.sampled_from([ss.MatrixProfile, LeftProfile]))
def test_batches_peeks_and_pickles_change_no_bit(seed, faults, m, normalize, channels, kind):
    rng = np.random.default_rng(seed)
    x = stream(rng, 1500, faults, channels)
    whole, pieces = (kind(m, 150, normalize, channels=channels) for _ in range(2))
    expected, got = whole.extend(x), []
    for cut in cuts(rng, len(x)):
        if cut.stop - cut.start > 9:
            pieces = pickle.loads(pickle.dumps(pieces))
            got.extend(pieces.extend(x[cut]))
            continue
        for point in x[cut]:
            pieces.peek(point * rng.choice([1e-9, 1e15, np.nan]))
            peeked = pieces.peek(point) if rng.random() < 0.7 else None
            got.append(pieces.update(point))
            np.testing.assert_equal(got[-1] if peeked is None else peeked, got[-1])
    np.testing.assert_array_equal(got, expected)
    if kind is ss.MatrixProfile:
        np.testing.assert_array_equal(pieces.profile(), whole.profile())


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize("seed", range(4))
def test_the_earliest_exact_repeat_wins(normalize, seed):
    rng = np.random.default_rng(seed)
    cycle = rng.integers(0, 9, 23) if seed % 2 else rng.standard_normal(23)
    x = np.concatenate([np.tile(cycle, 40), rng.integers(0, 9, 9)])
    distances, neighbors = ss.MatrixProfile(12, 1000, normalize).extend_with_neighbors(x)
    assert (distances[34:920] == 0).all()
    assert ((neighbors[34:] < 23) | (neighbors[34:] > 920 - 12)).all()


def test_a_counter_reset_leaves_no_trace():
    x = np.sin(np.arange(3000) / 5) + 0.1 * np.random.default_rng(0).standard_normal(3000)
    shifted = x + 1e9 * (np.arange(3000) < 800)
    scores = [ss.MatrixProfile(32, 500).extend(series)[1300:] for series in (x, shifted)]
    np.testing.assert_array_equal(*scores)


def test_flat_steps_have_a_profile_of_zero():
    profile = ss.MatrixProfile(3)
    profile.extend([0] * 8 + [1] * 8 + [2] * 8)
    np.testing.assert_allclose(profile.profile().distances, np.zeros(22), atol=1e-12)


def test_a_missing_value_takes_a_position():
    profile = ss.MatrixProfile(3)
    results = [profile.update(x) for x in (2, 5, 1, 7, 3, 2, 5, 1, None, 2, 5, 1)]
    np.testing.assert_array_equal(results[-4:], [np.nan, np.nan, np.nan, 0])


def test_integers_behave_as_floats():
    values = [2, 5, 1, 9, 2, 5, 1]
    results = ss.MatrixProfile(3).extend(values)
    np.testing.assert_array_equal(results, ss.MatrixProfile(3).extend(np.float32(values)))
    assert results[-1] == 0


def test_an_evicted_neighbour_is_never_named():
    profile = ss.MatrixProfile(8, history=19)
    profile.extend([*Q, 9, 2, 8, *Q, 8, 1, 1, 6, 9, 3, 3, 0])
    assert profile.profile().distances[11 - profile.start] == pytest.approx(3.270, abs=5e-4)


def test_point_by_point_names_the_same_neighbours_as_one_batch():
    single, batch = ss.MatrixProfile(5), ss.MatrixProfile(5)
    for x in [0, 1, 3, 2, 5] * 12:
        single.update(x)
    batch.extend([0, 1, 3, 2, 5] * 12)
    np.testing.assert_array_equal(single.profile().neighbors, batch.profile().neighbors)


def test_a_motif_pair_is_listed_once():
    profile = ss.MatrixProfile(40)
    profile.extend(planted(np.random.default_rng(0), 600, np.hanning(40), [100, 400]))
    first, second = profile.motifs(2)
    assert first.neighbor - first.start == 300
    assert abs(first.start - 100) < 20
    assert abs(second.neighbor - second.start - 300) > 10


def test_flat_windows_are_no_motif():
    profile = ss.MatrixProfile(8)
    profile.extend([*[3] * 30, np.nan, *Q, np.nan, *Q * 2])
    assert profile.motifs(3) == [(31, 40, 0)]


def test_a_short_stream_is_not_ready():
    profile = ss.MatrixProfile(9)
    assert np.isnan(profile.extend(Q)).all()
    assert len(profile.row()) == len(profile.profile().distances) == 0
    assert profile.motifs(1) == profile.discords(1) == []
    with pytest.raises(ValueError, match=r"history of 8 .* 9"):
        ss.MatrixProfile(9, history=8)


@pytest.mark.slow
def test_steam_generator():
    flow = np.loadtxt(shared("motif/steamgen.csv"), delimiter=",", skiprows=1, usecols=3)
    profile = ss.MatrixProfile(640, history=len(flow))
    profile.extend(flow)
    assert profile.motifs(1) == [(643, 8724, pytest.approx(5.4916, abs=5e-5))]
    [discord] = profile.discords(1)
    assert (discord.start, discord.distance) == (3864, pytest.approx(23.476, abs=5e-4))
