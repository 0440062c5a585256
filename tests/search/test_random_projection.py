import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamsim.search import RandomProjectionIndexANN
from tests.oracles import search as oracle
from tests.support.shared_data import shared


def walks(seed, count, channels=1, length=40):
    return np.random.default_rng(seed).standard_normal((count, channels, length)).cumsum(axis=2)


def true_squares(cases, queries, normalize):
    cases, queries = oracle.shapes(cases, normalize), oracle.shapes(queries, normalize)
    return ((queries[:, None] - cases) ** 2).sum(axis=(2, 3))


def signs(index, cases, normalize):
    shapes, vectors = oracle.shapes(cases, normalize), index._vectors
    spans = np.array([shapes[..., start : start + vectors.shape[2]] for start in index._starts])
    return np.einsum("hnct,hct->nh", spans, vectors) >= index._zeros


@given(
    oracle.seeds,
    st.integers(1, 3),
    st.sampled_from([1, 63, 64, 130]),
    st.sampled_from([0.1, 0.25, 1]),
    st.tuples(st.booleans(), st.booleans(), st.booleans()),
    st.sampled_from([1, 7, 500]),
)
def test_ranks_by_hamming_distance(seed, channels, bits, coverage, flags, k):
    discrete, normalize, inverse = flags
    cases, queries = walks(seed, 90, channels), walks(seed + 1, 3, channels)
    index = RandomProjectionIndexANN(bits, coverage, discrete, seed, normalize)
    index.fit(cases[:50]).add(cases[50:60]).add(cases[60:])
    differing = signs(index, queries, normalize)[:, None] != signs(index, cases, normalize)
    results = index.predict(queries, k, inverse)
    for found, distances, counts in zip(*results, differing.sum(axis=2), strict=True):
        assert found.tolist() == oracle.greedy(-counts if inverse else counts, k, 0)
        assert distances.tolist() == counts[found].tolist()


@given(oracle.seeds, st.integers(1, 3), st.booleans(), st.booleans(), st.sampled_from([0, 1e6]))
def test_reranks_its_shortlist_by_true_distance(seed, channels, normalize, inverse, offset):
    cases, queries = walks(seed, 90, channels) + offset, walks(seed + 1, 3, channels) + offset
    index = RandomProjectionIndexANN(random_state=seed, normalize=normalize).fit(cases)
    shortlists, _ = index.predict(queries, 20, inverse)
    results = index.predict(queries, 5, inverse, rerank=20)
    truths = true_squares(cases, queries, normalize)
    for found, squares, shortlist, truth in zip(*results, shortlists, truths, strict=True):
        assert found.tolist() == sorted(shortlist, key=(-truth if inverse else truth).take)[:5]
        np.testing.assert_allclose(squares, truth[found], rtol=1e-9)


@pytest.mark.parametrize(("normalize", "offset"), [(True, 0), (False, 1e6)])
def test_reranking_recalls_the_true_neighbours(normalize, offset):
    cases, queries = walks(0, 8000) + offset, walks(1, 20) + offset
    index = RandomProjectionIndexANN(random_state=0, normalize=normalize, n_jobs=2).fit(cases)
    found, _ = index.predict(queries, k=10, rerank=True)
    truth = true_squares(cases, queries, normalize).argsort(axis=1)[:, :10]
    assert np.mean([np.isin(a, b) for a, b in zip(found, truth, strict=True)]) >= 0.9


def test_six_real_channels():
    table = np.loadtxt(shared("multichannel/basicmotions.csv"), str, delimiter=",", skiprows=1)
    cases = table[:, 4:].astype(float).reshape(80, 100, 6).transpose(0, 2, 1)
    index = RandomProjectionIndexANN(random_state=0).fit(cases[:40])
    found, _ = index.predict(cases[40:], rerank=True)
    assert np.ravel(found).tolist() == true_squares(cases[:40], cases[40:], True).argmin(1).tolist()
    assert index.predict(cases[3])[0][0].tolist() == [3]


def test_copies_come_once_each_and_survive_a_pickle():
    cases = walks(0, 30)[:, 0]
    index = RandomProjectionIndexANN().fit(cases).add(cases[4]).add(cases[4:6])
    (found,), (bits,) = pickle.loads(pickle.dumps(index)).predict(cases[4], k=np.inf)
    assert (found[:3].tolist(), bits[:3].tolist()) == ([4, 30, 31], [0, 0, 0])
    assert sorted(found) == list(range(33))


def test_refused_cases_leave_the_index_as_it_was():
    cases = walks(0, 30, 2)
    index, damaged = RandomProjectionIndexANN().fit(cases), cases[:5].copy()
    damaged[3, 1, 7] = np.inf
    for call in (index.add, index.fit, index.predict):
        with pytest.raises(ValueError, match="case 3 of X has a missing value"):
            call(damaged)
    with pytest.raises(ValueError, match="39 points a case, but the index has 40"):
        index.add(cases[..., 1:])
    with pytest.raises(ValueError, match=r"1 channel.* has 2"):
        index.predict(cases[:, :1])
    assert (index.n_cases_, index.predict(cases[29])[0][0].tolist()) == (30, [29])
