import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamsim.online.sliding import Slider
from streamsim.search import BaseSearch, MassSNN
from tests.oracles import search as oracle

Q = np.array([1.0, 3, 2, 7, 4, 6, 0, 5])


def test_arrow_head(arrow_heads):
    search = MassSNN(length=50, normalize=False).fit(arrow_heads[2])
    starts, squares = search.predict(arrow_heads[3][:, 30:80], k=3, allow_trivial_matches=True)
    assert starts.tolist() == [177, 176, 31]
    np.testing.assert_allclose(squares, [2.5500086, 2.6262081, 2.7331649], atol=1e-7, rtol=0)


def check_greedy(starts, squares, costs, tolerance, k, zone, sign=1, limit=np.inf):
    """Each match must be the best that earlier ones leave. Near ties may go either way."""
    oracle.assert_within(squares, costs[starts], tolerance[starts])
    assert (sign * squares <= limit).all()
    left = sign * costs
    for start in starts:
        assert left[start] - tolerance[start] <= np.nanmin(left + tolerance)
        left[max(start - zone, 0) : start + zone + 1] = np.nan
    assert len(starts) == k or (len(starts) < k and not (left + tolerance < limit).any())


@pytest.mark.parametrize("points", [200, 8000])
@pytest.mark.parametrize("normalize", [True, False])
@given(
    oracle.seeds,
    st.integers(1, 3),
    oracle.troubles,
    st.fixed_dictionaries(
        {
            "k": st.sampled_from([1, 4, 30, np.inf]),
            "allow_trivial_matches": st.booleans(),
            "inverse_distance": st.booleans(),
            "exclusion_factor": st.sampled_from([0, 0.5, 2]),
            "X_index": st.none() | st.integers(0, 170),
        }
    ),
    st.sampled_from([None, 0.02, 0.5]),
)
def test_every_option(points, normalize, seed, channels, troubles, options, quantile):
    length = 4 + seed % 25
    x, query = (
        oracle.troubled(seed, channels, points, troubles),
        oracle.troubled(5, channels, length),
    )
    costs, tolerance = (rows[0] for rows in oracle.squared(query, x, length, normalize))
    search = MassSNN(length, normalize).fit(x)
    oracle.assert_within(search.compute_distance_profile(query), costs, tolerance)
    zone, sign = int(length * options["exclusion_factor"]), 1 - 2 * options["inverse_distance"]
    options, limit = (
        {**options, "k": options["k"] if points < 1000 else min(options["k"], 30)},
        np.inf,
    )
    if quantile:
        options["dist_threshold"] = np.nanquantile(costs, quantile)
        limit = sign * options["dist_threshold"]
    if (own := options["X_index"]) is not None:
        costs[max(own - zone, 0) : own + zone + 1] = np.nan
    apart = 0 if options["allow_trivial_matches"] else zone
    starts, squares = search.predict(query, **options)
    check_greedy(starts, squares, costs, tolerance, options["k"], apart, sign, limit)


@given(
    oracle.seeds,
    st.integers(1, 2),
    st.sampled_from([16, 23, 40, 270]),
    oracle.troubles,
    st.sampled_from(
        [
            {"k": 3},
            {"k": 3, "allow_trivial_matches": True},
            {"k": 2, "exclusion_factor": 3},
            {"k": 1, "X_index": 9000},
            {"k": 50, "dist_threshold": 60},
        ]
    ),
)
@pytest.mark.slow
def test_raw_search_in_a_long_series(seed, channels, length, troubles, options):
    x = oracle.troubled(seed | 1, channels, 17_000 + (length > 200) * 18_000 + seed % 16, troubles)
    at = [0, 9000, x.shape[1] - length][seed % 3]
    query = np.nan_to_num(x[:, at : at + length], posinf=0, neginf=0)
    costs, tolerance = (rows[0] for rows in oracle.squared(query, x, length, False))
    zone = int(length * options.get("exclusion_factor", 0.5))
    if "X_index" in options:
        costs[9000 - zone : 9001 + zone] = np.nan
    starts, squares = MassSNN(length).fit(x).predict(query, **options)
    apart = 0 if "allow_trivial_matches" in options else zone
    limit = options.get("dist_threshold", np.inf)
    check_greedy(starts, squares, costs, tolerance, options["k"], apart, limit=limit)


@pytest.mark.parametrize("length", [16, 23, 31, 270])
def test_the_screen_keeps_a_window_at_any_shift_that_is_exactly_at_the_limit(monkeypatch, length):
    monkeypatch.delattr(Slider, "squared_distances")
    x = oracle.troubled(7, 1, 40_003, ["offset"])[0]
    search = MassSNN(length).fit(x)
    for at in [*range(18), *range(len(x) - length - 17, len(x) - length + 1)]:
        for step in (0, 0.125):
            query = x[at : at + length] + step
            limit = ((query - x[at : at + length]) ** 2).sum()
            assert search.predict(query, dist_threshold=limit)[0].tolist() == [at]


@pytest.mark.parametrize("repeats", [5, 3000, 30_000])
def test_the_earliest_exact_repeat_wins(repeats):
    starts, _ = MassSNN(8, True).fit(np.tile(Q, repeats)).predict(Q**1.1, k=3)
    assert starts.tolist() == [0, 8, 16]


def test_a_reported_distance_passes_as_a_threshold():
    search = MassSNN(8).fit(Q / 3)
    _, (square,) = search.predict(Q / 7)
    assert search.predict(Q / 7, dist_threshold=square)[0].tolist() == [0]


def test_nine_real_channels(gait):
    query = gait[:, 3000:3064]
    costs = oracle.squared(query, gait, 64, True)[0][0]
    search = pickle.loads(pickle.dumps(MassSNN(64, True).fit(gait)))
    assert search.predict(query, k=5)[0].tolist() == oracle.greedy(costs, 5, 32)


def test_later_changes_to_the_array_do_not_count():
    x = np.r_[Q[::-1], Q]
    search = MassSNN(8).fit(x)
    x[:] = 0
    assert search.predict(Q)[0].tolist() == [8]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: MassSNN(16).fit(Q), "length is 16, but X has 8 points"),
        (lambda: MassSNN(4).fit(np.ones((8, 2))), r"\(8, 2\) is read as \(n_channels"),
        (lambda: MassSNN(4).fit(np.ones((3, 1, 8))), r"n_timepoints\), .* not \(3, 1, 8\)"),
        (lambda: MassSNN(4).fit(Q).predict(Q), "length is 4, but the query has 8"),
        (lambda: MassSNN(8).fit(Q).predict([Q, Q]), "2 channel.* fitted data has 1"),
        (lambda: MassSNN(8).fit(Q).predict(Q, X_index=1), "X_index must be from 0 to 0, not 1"),
        (lambda: MassSNN(8).fit(Q).predict(Q, k=0), "k must be from 1"),
        (lambda: MassSNN(2).fit(Q).predict([1, None]), "missing value"),
        (lambda: MassSNN(8).predict(Q), "call fit first"),
    ],
)
def test_errors_quote_both_sides(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_subclass_gets_checked_arrays():
    class Shapes(BaseSearch):
        collection = True

        def _predict(self, X, label):
            return X.shape, label

    search = Shapes().fit(np.ones((4, 2, 9), int))
    assert search.predict(np.ones((2, 5)), label="one case") == ((1, 2, 5), "one case")
    with pytest.raises(ValueError, match=r"1 channel.* has 2"):
        search.predict(Q, label="")
