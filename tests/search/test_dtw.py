import math

import numpy as np
import pytest
from dtaidistance import dtw as peer
from hypothesis import given
from hypothesis import strategies as st

from streamsim.search import FTW, dtw
from tests.oracles import elastic as oracles
from tests.support.shared_data import shared

seeds = st.integers(0, 2**32)
bands = st.sampled_from([None, "itakura", 0, 1, 3, 10])


def walk(rng, longest, channels=1):
    return rng.standard_normal((rng.integers(1, longest + 1), channels)).cumsum(axis=0)


@given(seeds, bands, st.integers(1, 3))
def test_distance_and_path_equal_the_oracle(seed, band, channels):
    rng = np.random.default_rng(seed)
    a, b = walk(rng, 50, channels), walk(rng, 50, channels)
    distance, path = dtw(a, b, band, path=True)
    assert distance == dtw(a, b, band) == pytest.approx(oracles.dtw(a, b, band), rel=1e-12)
    assert distance == pytest.approx(dtw(b, a, band), rel=1e-12)
    assert path[[0, -1]].tolist() == [[0, 0], [len(a) - 1, len(b) - 1]]
    assert set(map(tuple, np.diff(path, axis=0))) <= {(0, 1), (1, 0), (1, 1)}
    assert all(oracles.in_scope(i, j, len(a), len(b), band) for i, j in path.tolist())
    assert np.linalg.norm(a[path[:, 0]] - b[path[:, 1]]) == pytest.approx(distance, rel=1e-12)


def test_the_parallelogram_holds_a_path_for_any_two_lengths():
    for n in range(1, 20):
        for m in range(1, 20):
            a, b = np.sin(np.arange(n)), np.cos(np.arange(m))
            assert math.inf > dtw(a, b, "itakura") == pytest.approx(oracles.dtw(a, b, "itakura"))


@given(seeds, st.sampled_from([None, 0, 5, 60]))
def test_agrees_with_dtaidistance(seed, band):
    rng = np.random.default_rng(seed)
    a, b = walk(rng, 500)[:, 0], walk(rng, 500)[:, 0]
    window = None if band is None else band + 1  # it counts the diagonal
    expected = peer.distance_fast(a, b, window=window, use_pruning=False)
    assert dtw(a, b, band) == pytest.approx(expected, rel=1e-12)


def test_pruning_keeps_a_distance_that_equals_its_bound():
    assert dtw([0, 0, 0], [1, 1, 1]) == math.sqrt(3)
    indexes, distances = FTW().fit([[1, 1, 1]] * 3).predict([0, 0, 0], k=2)
    assert (indexes.tolist(), distances.tolist()) == ([0, 1], [math.sqrt(3)] * 2)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (([1, 2, 3], [1, 2, 3, np.nan]), ValueError, r"b has a missing value \(NaN.* position 3"),
        (([1, np.inf], [1]), ValueError, "a has a missing value.* position 1"),
        (([], [1]), ValueError, "a must have 1 to"),
        (([[1, 2]], [1]), ValueError, "a has 2 channel"),
        (([1], [1], 0.1), TypeError, r"band \(in samples\) must be a whole number, not 0.1"),
        (([1], [1], -1), ValueError, "band"),
        (([1], [1], "wide"), ValueError, "'wide'"),
    ],
)
def test_bad_input_is_named(arguments, error, message):
    with pytest.raises(error, match=message):
        dtw(*arguments)


def test_a_long_path_needs_a_band():
    a = np.arange(50_000)
    with pytest.raises(ValueError, match="narrower band"):
        dtw(a, a, path=True)
    assert len(dtw(a, a, 5, path=True)[1]) == len(a)


@given(seeds, bands, st.sampled_from([2, 4, 8, 32]), st.integers(1, 2))
def test_lbs_equals_the_oracle(seed, band, size, channels):
    rng = np.random.default_rng(seed)
    query, *sequences = (walk(rng, 40, channels) for _ in range(3))
    expected = [oracles.lbs(query, sequence, size, band) for sequence in sequences]
    assert FTW(band).fit(sequences).lower_bounds(query, size) == pytest.approx(expected, rel=1e-12)


@given(seeds, bands, st.sampled_from([2, 8, 32, 128]), st.booleans())
def test_lbs_never_exceeds_the_distance(seed, band, size, stepped):
    rng = np.random.default_rng(seed)
    sequences = [walk(rng, 300) for _ in range(40)]
    if stepped:  # constant within each segment, where the bound is at its tightest
        sequences = [x[np.arange(len(x)) // size] for x in sequences]
    distances = np.array([dtw(sequences[0], x, band) for x in sequences])
    bounds = FTW(band).fit(sequences).lower_bounds(sequences[0], size)
    assert (bounds <= distances * (1 + 1e-12)).all()
    assert bounds.max() > 0


@given(seeds, bands, st.integers(1, 12), st.sampled_from([5, 60, 700]), st.integers(1, 2))
def test_ftw_equals_a_full_scan(seed, band, k, longest, channels):
    rng = np.random.default_rng(seed)
    query, *sequences = (walk(rng, longest, channels).round() for _ in range(50))
    sequences += sequences[:10]
    search = FTW(band).fit(sequences[:7])
    assert len(search.predict(query, k)[0]) == min(k, 7)
    indexes, distances = search.add(sequences[7:]).predict(query, k)
    scan = np.array([dtw(query, x, band) for x in sequences])
    assert indexes.tolist() == np.argsort(scan, kind="stable")[:k].tolist()
    assert distances.tolist() == scan[indexes].tolist()


def test_every_level_removes_candidates():
    walks = np.random.default_rng(0).standard_normal((401, 2048)).cumsum(axis=1)
    search = FTW().fit(walks[1:])
    search.predict(walks[0], k=5)
    assert list(search.removed_) == [128, 32, 8, 2, 1]
    assert min(search.removed_.values()) > 0
    assert 370 < sum(search.removed_.values()) <= 395


def test_a_refused_addition_changes_nothing():
    search = FTW()
    with pytest.raises(ValueError, match="call fit first"):
        search.predict([1])
    search.fit([[1, 2]])
    with pytest.raises(ValueError, match=r"sequence 2 has a missing value.* position 1"):
        search.add([[1], [1, None]])
    with pytest.raises(TypeError, match="single value"):
        search.fit([1, 2, 3])
    with pytest.raises(ValueError, match="the query has 2 channel"):
        search.predict([[1, 2]])
    assert len(search) == 1


@pytest.mark.parametrize("name", ["GunPoint", "ArrowHead"])
def test_one_nearest_neighbour_gives_the_published_accuracy(name):
    folder = shared("ucr_classification")
    train, test = (np.loadtxt(folder / f"{name}_{part}.tsv") for part in ("TRAIN", "TEST"))
    table = np.genfromtxt(folder / "published_accuracy.csv", None, delimiter=",", names=True)
    search = FTW().fit(train[:, 1:])
    right = [train[search.predict(row[1:])[0][0], 0] == row[0] for row in test]
    assert round(np.mean(right), 4) == table["DTW_R1_1NN"][table["dataset"] == name].item()
