import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import streamsim as ss
from streamsim.kernels.euclidean import sliding
from tests.oracles import search as oracle

Q = np.array([1.0, 3, 2, 7, 4, 6, 0, 5])


def check(template, x, normalize, distances):
    length = template.shape[1]
    expected, tolerance = oracle.squared(template, x, length, normalize)
    assert np.isnan(distances[: length - 1]).all()
    oracle.assert_within(distances[length - 1 :] ** 2, expected[0], tolerance[0])


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize("points", [300, 14_000], ids=["direct", "transform"])
@given(oracle.seeds, st.integers(1, 3), st.integers(2, 70), oracle.troubles)
def test_agrees_with_brute_force(normalize, points, seed, channels, length, troubles):
    x = oracle.troubled(seed, channels, points, troubles)
    at = seed % (points - length)
    template = np.nan_to_num(x[:, at : at + length], posinf=0, neginf=0)
    x[:, at : at + length] = template
    distances = ss.DistanceProfile(template.T, normalize).extend(x.T)
    check(template, x, normalize, distances)
    assert distances[at + length - 1] == 0


@pytest.mark.parametrize("normalize", [True, False])
def test_a_large_batch_comes_from_the_transform(monkeypatch, normalize):
    monkeypatch.delattr(sliding, "direct")
    x, template = oracle.troubled(1, 1, 40_000), oracle.troubled(3, 1, 200)
    distances = ss.DistanceProfile(template[0], normalize).extend(x[0])
    check(template, x, normalize, distances)
    last = ss.DistanceProfile(template[0], normalize)
    one_by_one = [last.update(value) for value in x[0, -400:]]
    assert (distances[-200:] != one_by_one[-200:]).any(), "every window fell back"


@given(oracle.seeds, st.integers(1, 2), st.booleans(), oracle.troubles, st.integers(0, 50))
def test_points_peeks_and_pickles(seed, channels, normalize, troubles, cut):
    x, template = oracle.troubled(seed, channels, 200, troubles), oracle.troubled(1, channels, 9)
    profile = ss.DistanceProfile(template.T, normalize)
    distances = list(profile.extend(x.T[:cut]))
    profile = pickle.loads(pickle.dumps(profile))
    for point in x.T[cut:] if channels > 1 else x[0, cut:]:
        peeked = profile.peek(point)
        profile.peek(point + 1)
        distances.append(profile.update(point))
        np.testing.assert_equal(peeked, distances[-1])
    check(template, x, normalize, np.array(distances))
    dot = (oracle.windows(x, 9)[-1] * template).sum()
    assert profile.dot == pytest.approx(float(dot), rel=1e-9, nan_ok=True)
    assert profile.count == 200


@pytest.mark.parametrize(
    ("template", "stream", "normalize", "expected"),
    [
        (Q * 1e-9, Q * 1e-9, True, {0: 0}),
        (Q + 1e9, np.r_[Q[::-1], Q] + 1e9, True, {0: 4.364, 8: 0}),
        ([0.3] * 7 + [0.1 + 0.2], [0.1 + 0.2] + [0.3] * 7, True, {0: 0}),
        ([1] * 8, [*[3] * 8, *Q], True, {0: 0, 8: 8**0.5}),
        ([0] * 8, [100] * 8, False, {0: 100 * 8**0.5}),
        ([2, 5, 1], [2, 5, 1, None, 2, 5, 1], True, {0: 0, 1: np.nan, 3: np.nan, 4: 0}),
    ],
)
def test_known_traps(template, stream, normalize, expected):
    distances = ss.DistanceProfile(template, normalize).extend(stream)[len(template) - 1 :]
    np.testing.assert_allclose(distances[list(expected)], list(expected.values()), rtol=1e-4)


def test_a_short_stream_is_not_ready():
    profile = ss.DistanceProfile(np.r_[Q, Q])
    assert np.isnan([*profile.extend(Q), profile.dot]).all()


def test_bad_input_changes_nothing():
    with pytest.raises(ValueError, match=r"missing value .* position 1"):
        ss.DistanceProfile([1, np.nan, 2])
    profile = ss.DistanceProfile(Q)
    profile.extend(Q[:-1])
    with pytest.raises(TypeError, match="number"):
        profile.update("5")
    with pytest.raises(ValueError, match=r"expected 1 channel.* got 2"):
        profile.extend([[1, 2]])
    assert profile.update(5) == 0
