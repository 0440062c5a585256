import io
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamsim import workers
from streamsim.search import StompMotif
from streamsim.search.join import MAX_JOIN_POINTS
from tests.oracles import search as oracle
from tests.support.shared_data import shared

Q = np.array([1.0, 3, 2, 7, 4, 6, 0, 5])

settings = st.fixed_dictionaries(
    {
        "allow_trivial_matches": st.booleans(),
        "exclusion_factor": st.sampled_from([0, 0.5, 1.3]),
        "is_self_computation": st.booleans(),
    }
)


class Case:
    """Two series with every distance between their windows, and brute-force searches in them."""

    def __init__(self, seed, channels, normalize, options, troubles=(), points=90):
        self.length, self.options = 6 + seed % 9, dict(options)
        self.itself = options["is_self_computation"]
        a = oracle.troubled(seed, channels, points, troubles)
        self.b = a if self.itself else oracle.troubled(seed + 2, channels, points - 21, troubles)
        self.squares, self.tolerance = oracle.squared(a, self.b, self.length, normalize)
        self.normalize, zone = normalize, int(self.length * options["exclusion_factor"])
        self.apart = 0 if options["allow_trivial_matches"] else zone
        if self.itself:
            self.squares = oracle.blank_diagonal(self.squares, zone)
        self.search = StompMotif(self.length, normalize, n_jobs=1).fit(a)

    def limit(self, quantile):
        if quantile is None:
            return np.inf
        self.options["dist_threshold"] = np.nanquantile(self.squares, quantile) * (1 + 1e-6)
        return self.options["dist_threshold"]

    def take(self, squares, members):
        for member in members if self.itself else members[:1]:
            zone = slice(max(member - self.apart, 0), member + self.apart + 1)
            squares[zone] = np.nan
            if self.itself:
                squares[:, zone] = np.nan

    def neighborhoods(self, squares, size, limit):
        return [
            oracle.greedy(np.where(row <= limit, row, np.nan), size, self.apart) for row in squares
        ]

    def check(self, expected, **options):
        positions, squares = self.search.predict(self.b, **self.options, **options)
        assert [[pairs[0, 0], *pairs[:, 1]] for pairs in positions] == expected
        for pairs, found in zip(positions, squares, strict=True):
            cells = tuple(pairs.T)
            oracle.assert_within(found, self.squares[cells], self.tolerance[cells])


cases = st.builds(Case, oracle.seeds, st.integers(1, 3), st.booleans(), settings, st.just(["gap"]))
quantiles = st.sampled_from([None, 0.03, 0.3])


@pytest.mark.parametrize(("points", "size"), [(80, 1), (620, 1), (80, 3), (300, 2), (60, np.inf)])
@given(
    oracle.seeds,
    st.integers(1, 2),
    st.booleans(),
    settings,
    oracle.troubles,
    st.booleans(),
    quantiles,
)
def test_matrix_profile(points, size, seed, channels, normalize, options, troubles, far, quantile):
    case = Case(seed, channels, normalize, options, troubles, points)
    sign, limit = 1 - 2 * far, case.limit(quantile)
    limit = sign * limit if quantile else np.inf
    profile = case.search.compute_matrix_profile(
        case.b, motif_size=size, inverse_distance=far, **case.options
    )
    assert len(profile[0]) == len(case.squares)
    for row, (squares, pairs) in enumerate(zip(*profile, strict=True)):
        left, tolerance = sign * case.squares[row], case.tolerance[row]
        assert (pairs[:, 0] == row).all()
        for square, column in zip(sign * squares, pairs[:, 1], strict=True):
            assert abs(square - left[column]) <= tolerance[column]
            assert square - tolerance[column] <= min(np.nanmin(left + tolerance), limit)
            left[max(column - case.apart, 0) : column + case.apart + 1] = np.nan
        assert len(squares) == size or not (left + tolerance < limit).any()


@given(cases, st.sampled_from([1, 3, np.inf]), quantiles)
def test_pairs(case, k, quantile):
    nearest = case.neighborhoods(case.squares, 1, case.limit(quantile))
    pairs = [[row, *found] for row, found in enumerate(nearest) if found]
    expected, used = [], []
    for pair in sorted(pairs, key=lambda pair: case.squares[tuple(pair)]):
        members = pair if case.itself else pair[:1]
        if len(expected) < k and all(abs(m - u) > case.apart for m in members for u in used):
            expected.append(sorted(pair) if case.itself else pair)
            used += members
    case.check(expected, k=k)


@given(cases, st.integers(2, 4), quantiles)
def test_sets_rank_by_their_largest_pairwise_distance(case, size, quantile):
    limit, left, expected = case.limit(quantile), case.squares.copy(), []
    among = oracle.squared(case.b, case.b, case.length, case.normalize)[0]
    for _ in range(3):
        sets = [
            (max(left[row, found].max(), among[np.ix_(found, found)].max()), [row, *found])
            for row, found in enumerate(case.neighborhoods(left, size, limit))
            if len(found) == size
        ]
        if sets:
            expected.append(min(sets)[1])
            case.take(left, expected[-1])
    case.check(expected, k=3, motif_size=size)


@given(cases, st.sampled_from([3, np.inf]), st.sampled_from([0.01, 0.1]))
def test_range_motifs_rank_by_their_count(case, size, quantile):
    limit, left, expected = case.limit(quantile), case.squares.copy(), []
    for _ in range(3):
        count, _, members = min(
            (-len(found), left[row, found].sum(), [row, *found])
            for row, found in enumerate(case.neighborhoods(left, size, limit))
        )
        if count:
            expected.append(members)
            case.take(left, members)
    case.check(expected, k=3, motif_size=size, motif_extraction_method="r_motifs")


@given(cases, st.integers(1, 3), quantiles)
def test_discords(case, size, quantile):
    floor = case.limit(quantile) if quantile else 0
    sets = case.neighborhoods(case.squares, size, np.inf)
    reach = np.array(
        [case.squares[row, s].max() if len(s) == size else np.nan for row, s in enumerate(sets)]
    )
    rows = oracle.greedy(np.where(reach >= floor, -reach, np.nan), 3, case.apart)
    case.check([[row, *sets[row]] for row in rows], k=3, motif_size=size, inverse_distance=True)


@pytest.mark.parametrize("offset", [0, 1e6])
def test_arrow_head(arrow_heads, offset):
    search = StompMotif(length=50, normalize=True)
    positions, squares = search.fit_predict(arrow_heads[2] + offset, k=2)
    assert np.array(positions).tolist() == [[[40, 192]], [[8, 158]]]
    np.testing.assert_allclose(np.ravel(squares), [0.21749257, 0.23961497], atol=1e-8, rtol=0)
    positions, squares = search.predict(arrow_heads[3] + offset, k=3)
    assert np.array(positions).tolist() == [[[149, 4]], [[62, 201]], [[3, 5]]]
    expected = [0.15686187, 0.27831027, 0.29831867]
    np.testing.assert_allclose(np.ravel(squares), expected, atol=1e-8, rtol=0)


def test_steam_generator():
    flow = np.loadtxt(shared("motif/steamgen.csv"), delimiter=",", skiprows=1)[:, 3]
    search = StompMotif(640, normalize=True)
    (pair,), (square,) = search.fit_predict(flow)
    assert (pair.tolist(), round(square[0] ** 0.5, 4)) == ([[643, 8724]], 5.4916)
    (pair,), (square,) = search.fit_predict(flow, inverse_distance=True, exclusion_factor=0.25)
    assert (pair[0, 0], round(square[0] ** 0.5, 3)) == (3864, 23.476)


def test_nine_real_channels(gait):
    x = gait[:, 3000:3500]
    squares = oracle.blank_diagonal(oracle.squared(x, x, 32, True)[0], 16)
    _, pairs = StompMotif(32, True).fit(x).compute_matrix_profile(x, is_self_computation=True)
    assert np.array(pairs)[:, 0, 1].tolist() == np.nanargmin(squares, axis=1).tolist()


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize("size", [1, 2])
def test_a_join_longer_than_the_anchor_period(normalize, size):
    a = oracle.troubled(3, 1, 9000, ["spike", "reset", "gap"])
    b = oracle.troubled(1, 1, 50)
    for fitted, other in ((a, b), (b, a)):
        expected, tolerance = oracle.squared(fitted, other, 8, normalize)
        squares, _ = StompMotif(8, normalize).fit(fitted).compute_matrix_profile(other, size)
        nearest = np.array([found[0] if len(found) else np.nan for found in squares])
        best = np.nan_to_num(expected, nan=np.inf).argmin(axis=1)
        cells = np.arange(len(best)), best
        oracle.assert_within(nearest, expected[cells], 2 * tolerance[cells])


@pytest.mark.parametrize("size", [1, 3])
def test_threads_change_nothing_and_progress_is_reported(size):
    x, shares = np.tile(oracle.troubled(1, 2, 700), 4), []
    alone = StompMotif(20, True, n_jobs=1).fit_predict(x, k=2, motif_size=size)
    together = StompMotif(20, True, n_jobs=3, progress=shares.append)
    np.testing.assert_equal(together.fit_predict(x, k=2, motif_size=size), alone)
    assert 0 < shares[0] < shares[1] < shares[-1] == 1


@pytest.mark.parametrize("terminal", [True, False])
def test_a_long_run_draws_a_bar_only_on_a_terminal(monkeypatch, terminal):
    screen = io.StringIO()
    screen.isatty = lambda: terminal
    for name in ("FORCE_COLOR", "TTY_COMPATIBLE", "TTY_INTERACTIVE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr("sys.stderr", screen)
    monkeypatch.setattr(workers, "_PATIENCE", 0)
    StompMotif(8).fit_predict(oracle.troubled(1, 1, 2000))
    assert "100%" in screen.getvalue() if terminal else not screen.getvalue()


@pytest.mark.parametrize("options", [{}, {"motif_size": 4}, {"inverse_distance": True}])
def test_memory_is_linear(options):
    search, x = StompMotif(16, n_jobs=1), oracle.troubled(1, 1, 8000)
    search.fit_predict(x[:, :99], **options)
    tracemalloc.start()
    search.fit_predict(x, **options)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 250 * 8000


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize("size", [1, 3])
def test_the_earliest_exact_repeat_wins(normalize, size):
    x = np.tile([0, 1, 3, 2, 5], 250)
    search = StompMotif(5, normalize).fit(x)
    _, positions = search.compute_matrix_profile(x, size, is_self_computation=True)
    for row, pairs in enumerate(positions):
        assert pairs[:, 1].tolist() == [at for at in range(row % 5, 25, 5) if at != row][:size]


def test_a_pair_is_listed_once():
    x = oracle.troubled(2, 1, 300)[0]
    x[40:60] = x[200:220] = 9 * np.hanning(20)
    positions, _ = StompMotif(20, True).fit_predict(x, k=2, dist_threshold=1e-9)
    assert np.array(positions).tolist() == [[[40, 200]]]


@pytest.mark.parametrize("size", [1, 2])
def test_flat_windows_are_at_zero_but_never_motifs(size):
    x = np.r_[np.zeros(30), Q, np.ones(30), Q, np.zeros(30), Q]
    search = StompMotif(8, True).fit(x)
    assert search.compute_matrix_profile(x, size, is_self_computation=True)[0][0].max() == 0
    for pairs in search.fit_predict(x, k=np.inf, motif_size=size)[0]:
        assert all(np.ptp(x[start : start + 8]) for start in pairs.ravel())


def test_one_profile_serves_motifs_and_discords_until_something_changes():
    x, shares = oracle.troubled(1, 1, 300), []
    search = StompMotif(20, True, progress=shares.append)
    search.fit_predict(x)
    search.compute_matrix_profile(x, is_self_computation=True)[0][0][:] = 99
    discords = search.predict(x, inverse_distance=True, is_self_computation=True)
    assert shares == [1]
    np.testing.assert_equal(discords, StompMotif(20, True).fit_predict(x, inverse_distance=True))
    search.predict(x, exclusion_factor=1, is_self_computation=True)
    search.fit_predict(x**2, exclusion_factor=1)
    assert shares == [1, 1, 1]


def test_a_series_too_short_for_a_neighbour_has_no_motif():
    for options in ({}, {"motif_size": 2}, {"motif_size": 10**9}, {"inverse_distance": True}):
        assert StompMotif(7).fit_predict(Q, **options) == ([], [])


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        (Q[:3], {}, "length is 4, but X has 3 points"),
        ([Q, Q], {}, "2 channel.* has 1"),
        (Q[:5], {"is_self_computation": True}, r"\(1, 5\) differs .* \(1, 8\)"),
        (Q, {"motif_extraction_method": "best"}, "not 'best'"),
        (Q, {"motif_extraction_method": "r_motifs"}, "needs a finite dist_threshold"),
        (Q, {"motif_size": np.inf}, "needs motif_extraction_method"),
        (Q, {"dist_threshold": -1}, "at least 0, not -1"),
        (np.broadcast_to(0.0, MAX_JOIN_POINTS), {}, "at most 4,000,000 points, not 4,000,008"),
    ],
)
def test_errors(x, options, message):
    with pytest.raises(ValueError, match=message):
        StompMotif(4).fit(Q).predict(x, **options)
