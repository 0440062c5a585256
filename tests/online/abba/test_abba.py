import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import streamsim as ss
from tests.oracles import symbolic as oracles
from tests.support.shared_data import EXAMPLES, shared
from tests.support.streams import awkward, batches, seeds
from tests.support.symbolic_data import WAVES, ecg

tols = st.sampled_from([0.001, 0.02, 0.1, 0.5])
REAL = {
    "ecg": lambda: ecg(119)[:20_000],
    "demo": lambda: pd.read_csv(EXAMPLES / "ecg.csv")["value"].to_numpy(),
    "steam": lambda: pd.read_csv(shared("motif/steamgen.csv"))["steam flow"].to_numpy(),
}


def walk(seed, length=400):
    return np.random.default_rng(seed).standard_normal(length).cumsum()


@given(seeds, tols, st.sampled_from([0, 1e9]), st.none() | st.integers(1, 30), st.floats(0.05, 2))
def test_pieces_groups_and_centres_equal_brute_force(seed, tol, offset, longest, alpha):
    x = walk(seed) + offset
    model = ss.FABBA(tol, alpha, max_length=longest).fit(x)
    pieces = oracles.pieces(x, tol * x.var(), longest)
    assert np.array_equal(model.pieces_, pieces)
    assert oracles.same_partition(model.string_, oracles.fabba_groups(pieces, alpha))
    for letter, centre in zip(model.alphabet_, model.centers_, strict=True):
        assert centre == pytest.approx(pieces[[s == letter for s in model.string_]].mean(axis=0))


@pytest.mark.parametrize("tol", [0.1, 0.5])
@pytest.mark.parametrize("name", REAL)
def test_pieces_and_groups_equal_the_fabba_packages(name, tol):
    peer = pytest.importorskip("fABBA").fABBA(tol=tol, alpha=0.5, verbose=0)
    x = REAL[name]()
    x = (x - x.mean()) / x.std()
    theirs, model = peer.fit_transform(x.copy()), ss.FABBA(tol).fit(x)
    assert np.array_equal(model.pieces_, peer.pieces_[:, :2])
    assert oracles.same_partition(model.string_, theirs)
    rebuilt = peer.inverse_transform(theirs, x[0])
    assert model.inverse_transform(model.string_)[-1] == pytest.approx(rebuilt[-1])


@pytest.mark.parametrize("form", [ss.ABBA, ss.FABBA])
@pytest.mark.parametrize("x", [WAVES["triangle"](np.arange(200) / 20), walk(0), walk(1).round()])
def test_symbols_do_not_depend_on_units(form, x):
    string = form().fit_transform(x)
    assert len(set(string)) > 1
    assert form().fit_transform(x * 1e-3) == form().fit_transform(x * 1e9 + 273) == string
    assert form(normalize=False).fit_transform(x * 1e-3) == "a"


@given(seeds, tols, st.sampled_from([ss.ABBA, ss.FABBA]))
def test_a_round_trip_keeps_the_length_and_both_ends(seed, tol, form):
    x, model = walk(seed), form(tol)
    string = model.fit_transform(x)
    model = pickle.loads(pickle.dumps(model))
    assert model.transform(x) == string
    assert set(model.transform(5 * walk(seed + 1))) <= set(model.alphabet_)
    rebuilt = model.inverse_transform(string)
    assert len(rebuilt) == len(x)
    assert rebuilt[[0, -1]] == pytest.approx(x[[0, -1]])


@given(seeds, tols, st.sampled_from([ss.ABBA, ss.FABBA]), st.sampled_from([1e-9, 1, 1e60]))
def test_every_stretch_is_rebuilt_within_the_tolerance_of_its_pieces(seed, tol, form, unit):
    x = walk(seed, 1500) * unit
    model = form(tol).fit(x)
    meanings = dict(zip(model.alphabet_, model.centers_, strict=True))
    for series in (x, 3 * walk(seed + 1) * unit, np.diff(x)):
        string = pickle.loads(pickle.dumps(model.transform(series)))
        rebuilt = model.inverse_transform(string)
        assert rebuilt / unit == pytest.approx(
            oracles.drawn(string, meanings, string.anchors) / unit, abs=1e-9
        )
        assert len(rebuilt) == len(series)
        knots = np.cumsum([0, *oracles.pieces(series, tol * x.var(), None)[:, 0]]).astype(int)
        lines = np.interp(range(len(series)), knots, series[knots])
        for errors in np.split((rebuilt - lines)[1:], string.anchors[1:-1, 1].astype(int)):
            assert np.mean(errors**2) <= tol * x.var()


def test_a_string_stored_as_text_is_rebuilt_with_its_anchors():
    x = REAL["demo"]()
    model = ss.FABBA().fit(x[:20_000])
    fitted, later = model.string_, model.transform(x[20_000:])
    assert len(fitted.anchors) < len(fitted) / 3
    assert np.array_equal(model.inverse_transform(str(fitted)), model.inverse_transform(fitted))
    rebuilt = model.inverse_transform(str(later), anchors=later.anchors.tolist())
    assert np.array_equal(rebuilt, model.inverse_transform(later))
    assert model.inverse_transform(later, start=x[20_000] + 5) == pytest.approx(rebuilt + 5)
    assert model.inverse_transform("").tolist() == [x[0]]
    wrong = [later.anchors, [1, 2], [[0, 0, 0], [2, 1, 0]], [[0, 0, 0], [2, 9.5, 0]]]
    for anchors in [*wrong, [[0, -4, 0], [2, 9, 0]], [[0, 0, 0], [3, 9, 0], [2, 20, 0]]]:
        with pytest.raises(ValueError, match="anchors"):
            model.inverse_transform("ab", anchors=anchors)


def test_streamed_pieces_are_drawn_where_they_lay():
    abba, x = ss.StreamingABBA(), [np.nan, 0, 2, 4, 6, 0, np.nan, np.nan, 5, 6, 7]
    rebuilt = abba.inverse_transform(abba.extend(x) + abba.flush())
    assert np.array_equal(rebuilt, x[1:], equal_nan=True)


def test_a_symbol_for_each_piece_rebuilds_the_series():
    x = walk(0, 3000)
    model = ss.FABBA(tol=0, alpha=0)
    string = model.fit_transform(x)
    assert len(set(string)) == len(x) - 1
    assert string.isprintable()
    assert model.inverse_transform(string) == pytest.approx(x)


@given(seeds, st.sampled_from([0.01, 0.05, 0.2]))
def test_abba_stops_at_the_first_k_that_meets_the_tolerance(seed, tol):
    x = walk(seed)

    def meets(model):
        n, scaled = len(model.pieces_), pd.DataFrame(model.pieces_)
        scaled /= scaled.std(ddof=0).replace(0, 1)
        worst = scaled.groupby(np.array(list(model.string_))).var(ddof=0).max(axis=None)
        return worst <= tol * min(6 * (len(x) - n) / (len(x) * n) / 0.2**2, 1)

    k = len((model := ss.ABBA(tol, max_k=400).fit(x)).alphabet_)
    assert meets(model)
    assert k == 1 or not meets(ss.ABBA(tol, max_k=k - 1).fit(x))


def test_abba_caps_the_alphabet_of_a_long_series():
    model = ss.ABBA(max_k=9).fit(np.diff(walk(0, 9000)))
    assert model.alphabet_ == "abcdefghi"


@pytest.mark.parametrize("form", [ss.ABBA, ss.FABBA])
def test_lines_are_one_piece_and_gaps_are_bridged(form):
    for line in ([0.3, 0.1 + 0.2] * 9, 0.3 + 0.1 * np.arange(5000), [1, 2]):
        assert form(tol=0).fit_transform(line) == "a"
    assert form().fit([0, 1, None, 3, np.inf, 1, 0]).pieces_.tolist() == [[3, 3], [3, -3]]


def test_misuse_is_explained():
    with pytest.raises(ValueError, match="at least 2 values"):
        ss.FABBA().fit([1, None])
    with pytest.raises(ValueError, match="call fit"):
        ss.ABBA().transform([1, 2])
    with pytest.raises(ValueError, match="'z' is not one of"):
        ss.FABBA().fit([0, 1, 0]).inverse_transform("az")
    with pytest.raises(ValueError, match="tol"):
        ss.FABBA(tol=-1)


@given(seeds, tols, st.none() | st.floats(0.5, 9), st.integers(1, 60))
def test_streamed_pieces_equal_brute_force(seed, tol, scale, longest):
    x = walk(seed) + 1e6

    def tolerance(at):
        return tol * (scale**2 if scale else x[max(at // 50 - 1, 0) * 50 : at + 1].var())

    abba = ss.StreamingABBA(tol, scale=scale, history=100, max_length=longest)
    pieces, knots = abba.extend(x) + abba.flush(), oracles.knots(x, tolerance, longest)
    spans = itertools.pairwise(knots)
    assert [piece[1:] for piece in pieces] == [(a, b - a, x[a], x[b] - x[a]) for a, b in spans]


@given(seeds, st.sampled_from([3, 256]))
def test_streamed_symbols_keep_their_meaning_for_any_batches(seed, most):
    x = awkward(seed, 900)
    single, batched = (ss.StreamingABBA(history=200, max_symbols=most) for _ in range(2))
    pieces = []
    for batch in batches(seed, x):
        before = batched.alphabet
        pieces += batched.extend(batch)
        assert before.items() <= batched.alphabet.items()
        batched = pickle.loads(pickle.dumps(batched))
    assert pieces == [piece for value in x for piece in single.update(value)]
    assert len(batched.alphabet) <= most
    covered = [at for p in pieces + batched.flush() for at in range(p.start, p.start + p.length)]
    assert covered == np.flatnonzero(np.isfinite(x[:-1]) & np.isfinite(x[1:])).tolist()


@given(seeds)
def test_a_streamed_piece_takes_the_closest_symbol_within_alpha(seed):
    abba, known = ss.StreamingABBA(alpha=0.3, scale=2), {}
    for symbol, _, length, _, increment in abba.extend(walk(seed)):
        gaps = {s: oracles.gap(meaning, (length, increment), 4, 2) for s, meaning in known.items()}
        if min(gaps.values(), default=1) <= 0.3:
            assert symbol == min(gaps, key=gaps.get)
        else:
            assert symbol not in known
            known[symbol] = length, increment
    assert abba.alphabet == known


def test_a_stream_is_unit_free_and_recovers_from_a_spike():
    x = WAVES["triangle"](np.arange(4000) / 40)

    def symbols(values):
        return [(p.symbol, p.length) for p in ss.StreamingABBA(history=400).extend(values)]

    assert symbols(x * 1e-6) == symbols(x)
    spiked = symbols(np.where(np.arange(4000) == 500, 1e12, x))
    assert [length for _, length in spiked[-100:]] == [20] * 100


def test_a_stuck_stream_is_cut_only_by_max_length():
    abba = ss.StreamingABBA(max_length=100)
    assert [p.length for p in abba.extend([0.3, 0.1 + 0.2] * 151)] == [100] * 3
    assert len(abba.inverse_transform("aa")) == 201
