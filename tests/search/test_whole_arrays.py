import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import streamsim as ss
from streamsim import search
from streamsim.errors import InputError
from tests.oracles import search as oracle
from tests.support.shared_data import shared

LENGTH = 10


@given(oracle.seeds, st.integers(1, 3), oracle.troubles, st.booleans())
@pytest.mark.parametrize("side", ["both", "left", "right", "join"])
def test_profiles_equal_brute_force(side, seed, channels, kinds, normalize):
    x = oracle.troubled(seed, channels, 90, kinds)
    other = oracle.troubled(seed + 2, channels, 70, kinds) if side == "join" else x
    squares, tolerance = oracle.squared(x, other, LENGTH, normalize)
    rows, columns = np.indices(squares.shape)
    lags = {"both": abs(rows - columns), "left": rows - columns, "right": columns - rows}
    if side in lags:
        squares[lags[side] <= 3] = np.nan
    options = {"other": other.T} if side == "join" else {"side": side}
    distances, neighbors = search.matrix_profile(x.T, LENGTH, normalize=normalize, **options)
    least, named = np.fmin.reduce(squares, axis=1), (rows[:, 0], neighbors)
    oracle.assert_within(distances**2, least, tolerance[named])
    oracle.assert_within(np.where(neighbors < 0, np.nan, squares[named]), least, tolerance[named])


@pytest.mark.parametrize("normalize", [True, False])
def test_motifs_discords_and_matches_equal_brute_force(normalize):
    x = oracle.troubled(4, 2, 300, ["gap"])
    everything = oracle.squared(x, x, LENGTH, normalize)[0]
    squares = oracle.blank_diagonal(everything, LENGTH - 1)
    [motif] = search.find_motifs(x.T, LENGTH, 1, normalize=normalize)
    assert squares[motif.starts] == pytest.approx(np.nanmin(squares))
    assert motif.distance**2 == pytest.approx(np.nanmin(squares))
    np.testing.assert_array_equal(motif.values, x.T[motif.start : motif.end])

    discords = search.find_discords(x.T, LENGTH, 4, normalize=normalize)
    least = np.fmin.reduce(squares, axis=1)
    assert [each.start for each in discords] == oracle.greedy(-least, 4, LENGTH - 1)
    assert [each.neighbor for each in discords] == [
        np.nanargmin(squares[d.start]) for d in discords
    ]

    matches = search.find_matches(x.T, motif.values, normalize=normalize)
    assert [each.start for each in matches] == oracle.greedy(everything[motif.start], 10, 5)
    profile = search.distance_profile(x.T, motif.values, normalize=normalize)
    np.testing.assert_allclose(profile**2, everything[motif.start], atol=1e-9)


def test_sets_thresholds_and_discords_against_another_series():
    x = oracle.troubled(2, 1, 600)[0]
    normal = x.copy()
    for start in (50, 200, 410):
        x[start : start + 30] += 20 * np.sin(np.arange(30) / 2)
    [motif] = search.find_motifs(x, 30, 5, occurrences=3, min_correlation=0.95)
    assert np.diff(motif.starts).tolist() == [150, 210]
    assert len(search.find_matches(x, motif.values, min_correlation=0.95)) == 3
    odd = search.find_discords(x, 30, other=normal, normalize=False)
    assert sorted(each.start for each in odd) == pytest.approx([50, 200, 410], abs=3)
    assert search.find_discords(x, 30, other=x) == []


def test_the_whole_steam_generator_recording_is_searched():
    steam = np.loadtxt(shared("motif/steamgen.csv"), delimiter=",", skiprows=1, usecols=3)
    motif, discord = search.find_motifs(steam, 640)[0], search.find_discords(steam, 640)[0]
    assert (motif.starts, round(motif.distance, 4)) == ((643, 8724), 5.4916)
    assert (discord.start, round(discord.distance, 3)) == (3864, 23.476)


def test_a_streaming_profile_can_be_warmed_up_with_more_than_its_history():
    x = oracle.troubled(1, 1, 8200)[0]
    warmed = ss.MatrixProfile(64)
    warmed.extend(x)
    expected = search.matrix_profile(x[warmed.start :], 64).distances
    np.testing.assert_allclose(warmed.profile().distances, expected)
    assert warmed.start == 8


def test_the_progress_of_several_sets_only_rises():
    x, shares = oracle.troubled(1, 1, 600)[0], []
    assert len(search.find_motifs(x, 20, 3, occurrences=3, progress=shares.append)) == 3
    assert (np.diff(shares) >= 0).all()
    assert shares[-1] == pytest.approx(1)
    assert 1 <= len(search.find_motifs(x[:130], 20, np.inf, occurrences=3)) <= 2


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: search.matrix_profile(x.T, 8), r"\(2, 40\) is read as \(points, channels\)"),
        (lambda x: search.matrix_profile(x, 8, x[:5]), "8 points, but the other series only 5"),
        (lambda x: search.matrix_profile(x, 8, x, side="left"), "a join has two"),
        (lambda x: search.matrix_profile(x, 8, side="up"), "side must be"),
        (lambda x: search.find_matches(x, x[:8, 0]), "expected 2 channel"),
        (lambda x: search.find_matches(x, x[:8] * np.nan), "the query has a missing value"),
        (lambda x: search.find_motifs(x, 8, occurrences=1), "must be from 2"),
        (lambda x: search.find_discords([], 8), "the series only 0"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call(oracle.troubled(2, 2, 40).T)
