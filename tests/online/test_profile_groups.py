"""Long histories are swept in groups of rows, behind a screen. That must change no bit."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import streamsim as ss
from streamsim.kernels.profile.groups import pays
from streamsim.online import left_profile
from streamsim.search import join
from tests.oracles import euclidean as oracle
from tests.support.streams import awkward, cuts, faults, seeds, stream

POINTS = 2100


def hostile(rng, faults, length):
    kind = rng.integers(5)
    if kind == 0:
        return awkward(rng.integers(2**32), length)
    if kind == 1:  # mostly zeros, so that many cells tie
        return rng.integers(1, 4, length) * (rng.random(length) < 0.01) * 1.0
    x = stream(rng, length, faults)
    if kind == 2:  # exact repeats, and copies that differ by about the range of a key
        x = np.resize(x[: rng.integers(5, 700)], length)
        x += rng.choice([0, 0, 1e-5, 1e-4]) * np.nanmedian(abs(x)) * rng.standard_normal(length)
    return x


def by_each_sweep(module, job):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(module, "pays", lambda *_: True)
        in_groups = job()
        patch.setattr(module, "pays", lambda *_: False)
        return in_groups, job()


@given(
    seed=seeds, faults=faults, m=st.sampled_from([2, 3, 8, 21, 64, 300]), normalize=st.booleans()
)
@pytest.mark.slow
def test_a_stream_gets_the_same_bits(seed, faults, m, normalize):
    rng = np.random.default_rng(seed)
    x, history = hostile(rng, faults, 7000), int(rng.integers(600, 4000))
    parts = list(cuts(rng, len(x)))

    def job():
        profile = ss.MatrixProfile(m, history, normalize)
        found = [profile.extend_with_neighbors(x[part]) for part in parts]
        sides = [profile.profile(side) for side in ("right", "both")]
        return found, sides, left_profile.dump_profile(profile.state)["covariances"]

    np.testing.assert_equal(*by_each_sweep(left_profile, job))


@given(seed=seeds, faults=faults, m=st.sampled_from([3, 8, 21, 300]), normalize=st.booleans())
def test_a_join_gets_the_same_bits(seed, faults, m, normalize):
    rng = np.random.default_rng(seed)
    x, itself = hostile(rng, faults, 5000), bool(rng.integers(2))
    cut = rng.integers(400, 4600)
    fitted, other = (x, x) if itself else (x[:cut], x[cut:])

    def job():
        search = ss.search.StompMotif(m, normalize, n_jobs=int(rng.integers(1, 3))).fit(fitted)
        found = search.compute_matrix_profile(other, is_self_computation=itself)
        motifs = search.predict(other, k=5, is_self_computation=itself)
        return [np.concatenate(each).tolist() for each in (*found, *motifs) if each]

    in_groups, in_rows = by_each_sweep(join, job)
    assert in_groups == in_rows


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize("faults", [("offset", "spike", "gap"), ("step", "flat", "fade")])
def test_both_sides_are_those_of_brute_force(faults, normalize):
    assert pays(1, POINTS - 20)
    x = stream(np.random.default_rng(3), POINTS, faults)
    x[1500:1700] = x[200:400]
    squares, tolerances = oracle.self_join(x, 8, normalize)
    profile = ss.MatrixProfile(8, POINTS, normalize)
    profile.extend(x)
    search = ss.search.StompMotif(8, normalize).fit(x)
    joined = search.compute_matrix_profile(x, exclusion_factor=0.25, is_self_computation=True)
    for row, allowed, *streamed, square, pair in zip(
        squares, tolerances, *profile.profile(), *joined, strict=True
    ):
        oracle.assert_nearest(*streamed, row, allowed)
        found = (square[0] ** 0.5, pair[0, 1]) if len(square) else (np.nan, -1)
        oracle.assert_nearest(*found, row, allowed)


@pytest.mark.parametrize("normalize", [True, False])
def test_the_earliest_exact_repeat_wins_a_long_join(normalize):
    x = np.resize(np.random.default_rng(0).standard_normal(601), 30_000)
    search = ss.search.StompMotif(16, normalize).fit(x)
    _, pairs = search.compute_matrix_profile(x, is_self_computation=True)
    windows, neighbors = np.concatenate(pairs).T
    np.testing.assert_array_equal(neighbors, np.where(windows < 601, windows + 601, windows % 601))
