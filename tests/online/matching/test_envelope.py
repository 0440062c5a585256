import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter1d

from benchmarks import pvc_methods
from streamsim import MatchRule, NearestRule, TemplateMatcher
from streamsim.monitor.migrations import format_1
from streamsim.monitor.rules.registry import load_rule
from streamsim.search import EnvelopeSearch, envelope_match
from tests.oracles import elastic as oracles
from tests.support.shared_data import shared
from tests.support.streams import at_once, in_pieces, monitored, seeds, spans

settings_of_pieces = st.fixed_dictionaries(
    {
        "window": st.integers(4, 9),
        "epsilon": st.sampled_from([0.1, 0.3, 0.55]),
        "max_gap": st.integers(0, 6),
        "scale_tolerance": st.sampled_from([1.1, 1.5, 4]),
        "min_length": st.integers(1, 16),
        "stride": st.sampled_from([1, 1, 2, 3]),
    }
)


def smoothed(values, width=3):
    return gaussian_filter1d(values, width)


def damaged(rng, values, faults=2):
    x = values * rng.uniform(0.5, 3) + rng.uniform(-50, 50)
    x[rng.integers(len(x), size=faults)] = np.nan
    x[rng.integers(len(x), size=faults)] += 100
    return np.delete(x, rng.integers(len(x)) - np.arange(faults))


def case(rng):
    a = rng.standard_normal(rng.integers(20, 90)).cumsum()
    a[5 : rng.integers(5, 5 + len(a) // 5)] = a[5]
    noise = [rng.standard_normal(rng.integers(30)).cumsum() for _ in range(3)]
    copies = [
        damaged(rng, a + rng.choice([0, 0.1]) * rng.standard_normal(len(a)), n) for n in (1, 2)
    ]
    return a, np.concatenate([noise[0], copies[0], noise[1], copies[1], noise[2]])


@settings(max_examples=60)
@given(seeds, settings_of_pieces)
def test_the_chain_is_the_oracles_longest(seed, options):
    rng = np.random.default_rng(seed)
    a, b = case(rng)
    a[rng.integers(len(a))] = np.nan
    pieces, fraction, similar = envelope_match(a, b, min_fraction=0.4, **options)
    possible = oracles.envelope_chains(a, b, 0, **options)
    longest = max((covered for covered, _ in possible.values()), default=0)
    assert fraction == 2 * longest / (len(a) + len(b))
    assert similar == (fraction >= 0.4)
    assert {piece[:5] for piece in pieces} <= set(possible)
    for one, following in itertools.pairwise(pieces):
        assert one.a_end <= following.a_start
        assert one.b_end <= following.b_start


@settings(max_examples=60)
@given(seeds, settings_of_pieces, st.sampled_from([0.5, 0.625, 0.75]))
def test_a_stream_equals_the_oracle_in_any_batches(seed, options, wanted):
    rng = np.random.default_rng(seed)
    a, b = case(rng)
    if seed % 2:
        a = smoothed(a[-20:], 2)
        b = np.r_[smoothed(np.nan_to_num(b[:10])), 2 * a + 1, a[:12], a, b[-5:]]
    candidates = {}
    chains = oracles.envelope_chains(a, b, wanted, **options)
    for (_, a_end, _, end, _), (covered, start) in chains.items():
        fraction, rest = 2 * covered / (len(a) + end - start), len(a) - a_end
        if fraction >= wanted and 1 - fraction < candidates.get(end, [1])[0]:
            candidates[end] = (1 - fraction, start, rest and rest + options["max_gap"])
    errors = {at: oracles.copy_error(a, b[at : at + len(a)]) for at in range(len(b))}
    copies = {at + len(a): (error - 1, at, 0) for at, error in errors.items() if error}

    def wait(held, now, earliest):
        starts = range(max(earliest, now - len(a) + 1), min(held[0] + 10, held[1]))
        begun = [at for at in starts if oracles.copy_error(a[: now - at], b[at:now])]
        return begun[0] + len(a) - now if begun and held[2] > 1e-9 - 1 else 0

    fresh = {end for end in copies if end - 1 not in copies}
    expected = oracles.occurrences(candidates | copies, len(b), 3, 9, fresh=fresh, wait=wait)
    matcher = TemplateMatcher(
        {"t": a}, method="envelope", min_fraction=wanted, settle=3, cooldown=9, **options
    )
    found = [(match.start, match.end, match.distance) for match in in_pieces(rng, matcher, b)]
    assert found == [(start, end, max(cost, 0)) for start, end, cost in expected]


SIGNALS = {
    "noise": lambda rng, n: rng.standard_normal(n),
    "walk": lambda rng, n: rng.standard_normal(n).cumsum(),
    "smooth": lambda rng, n: smoothed(rng.standard_normal(n).cumsum(), 10),
    "very smooth": lambda rng, n: smoothed(rng.standard_normal(n).cumsum(), 25),
    "counts": lambda rng, n: rng.poisson(3, n).astype(float),
    "noisy sine": lambda rng, n: np.sin(np.arange(n) / 9) + 0.02 * rng.standard_normal(n),
}


def any_settings(rng, length):
    window = int(rng.integers(3, min(length, 40) + 1))
    return {
        "window": window,
        "epsilon": rng.choice([0, 0.1, 0.5, 0.99]),
        "max_gap": rng.integers(20),
        "scale_tolerance": rng.choice([1, 1.2, 100]),
        "min_length": rng.integers(1, length + 1),
        "stride": rng.integers(1, window + 1),
        "min_fraction": rng.choice([0.7, 0.85, 1]),
    }


@pytest.mark.parametrize("kind", SIGNALS)
@pytest.mark.parametrize("length", [16, 33, 64, 200])
def test_every_copy_is_found_at_its_own_place(kind, length):
    rng = np.random.default_rng([length, len(kind)])
    for trial in range(30):
        x, options = SIGNALS[kind](rng, 5 * length), any_settings(rng, length) if trial % 2 else {}
        scale, offset = (1, 0) if trial % 3 else (10 ** rng.uniform(-3, 3), rng.normal(0, 100))
        template, x = x[3 * length : 4 * length], scale * x + offset
        matcher = TemplateMatcher({"t": template}, method="envelope", **options)
        found = {(m.start, m.end): m for m in in_pieces(rng, matcher, x)}
        match = found[3 * length, 4 * length]
        assert (match.score, match.distance, match.scale) == (1, 0, pytest.approx(scale))
        assert envelope_match(template, x, **options).fraction == 2 / 6


def test_copies_back_to_back_are_all_found_and_a_long_ramp_matches_once():
    wave = np.sin(np.linspace(0, np.pi, 64)) + np.linspace(0, 0.01, 64)
    loose = {"method": "envelope", "min_fraction": 0.1, "epsilon": 0.99, "scale_tolerance": 100}
    found = spans(at_once(TemplateMatcher({"t": wave}, **loose), np.tile(wave, 5)))
    assert {(at, at + 64) for at in range(0, 320, 64)} <= set(found)
    ramp = TemplateMatcher({"t": np.arange(64)}, method="envelope")
    assert spans(at_once(ramp, 0.1 * np.arange(1000))) == [(0, 64)]


def test_a_copy_keeps_to_the_bounds_on_scale_and_is_not_its_mirror_image():
    template = np.random.default_rng(0).standard_normal(50)
    matcher = TemplateMatcher({"t": template}, method="envelope", min_scale=0.5, max_scale=2)
    x = np.outer([0.1, 1.5, 3, -1], template).ravel()
    assert spans(at_once(matcher, x)) == [(50, 100)]


def test_a_damaged_occurrence_is_found_only_by_the_envelope():
    rng = np.random.default_rng(0)
    template = rng.standard_normal(200).cumsum()
    copy = 3 * template + 40
    copy[[40, 130]] += 500
    copy[80:83] = np.nan
    x = rng.standard_normal(3000).cumsum()
    x = np.r_[x[:1000], np.delete(copy, [160, 161]), x[1000:]]
    for method in ("euclidean", "dtw"):
        assert at_once(TemplateMatcher({"t": template}, 0.98, method=method), x) == []
    (every_window,) = at_once(TemplateMatcher({"t": template}, method="envelope", stride=1), x)
    assert every_window.score == pytest.approx(2 * 193 / 398)
    (match,) = at_once(TemplateMatcher({"t": template}, method="envelope"), x)
    assert (match.start, match.end) == (1000, 1198)
    assert (match.scale, match.offset) == pytest.approx((3, 40))
    (event,) = monitored(rng, MatchRule("t", template, method="envelope"), x)
    assert (event.start, event.end, event.score) == (1000, 1198, match.score)
    assert event.values[80] is None
    assert at_once(TemplateMatcher({"t": template}, method="envelope", max_scale=2), x) == []


def test_a_long_gap_or_a_new_scale_starts_a_new_piece():
    a = np.random.default_rng(1).standard_normal(100)
    options = {"window": 8, "max_gap": 5}

    def pieces(*parts):
        return [p[:4] for p in envelope_match(a, np.concatenate(parts), **options).pieces]

    assert pieces(a[:50], [np.nan] * 5, a[50:]) == [(0, 100, 0, 105)]
    assert pieces(a[:50], [np.nan] * 6, a[50:]) == [(0, 50, 0, 50), (50, 100, 56, 106)]
    assert pieces(a[:50], [np.nan], 2 * a[50:]) == [(0, 50, 0, 50), (50, 100, 51, 101)]
    assert pieces(a[60:], [np.nan], a[:60]) == [(0, 60, 41, 101)]


def test_long_sequences_outgrow_the_first_log():
    a = np.sin(np.arange(600) / 9)
    assert envelope_match(a, a * 1e-9 + 1e-3).fraction == 1


@pytest.mark.parametrize("length", [24, 63, 64, 256, 1024])
def test_noise_is_quiet_by_default(length):
    rng = np.random.default_rng(length)
    template, noise = rng.standard_normal(length).cumsum(), rng.standard_normal(50_000)
    for x in (noise, noise.cumsum(), np.ones(1000)):
        assert at_once(TemplateMatcher({"t": template}, method="envelope"), x) == []


def test_the_defaults_find_three_quarters_of_real_pvcs():
    records = pvc_methods.read_records(shared("ecg")).values()
    found, false = np.sum([pvc_methods.score(*each, {"method": "envelope"}) for each in records], 0)
    assert found >= 0.75 * sum(len(pvcs) for _, pvcs in records)
    assert false <= 0.25 * (found + false)


def test_a_stored_rule_keeps_the_defaults_of_format_1_at_any_length():
    rule = {"name": "t", "kind": "match", "method": "envelope"}
    template = np.random.default_rng(0).standard_normal(1000)
    template[:700] = 0  # too flat for today's defaults
    old = {"window": 16, "max_gap": 16, "min_length": 32, "stride": 4}
    old |= {"epsilon": 0.3, "scale_tolerance": 1.2, "min_fraction": 0.85}
    stored = load_rule(format_1.rule(rule | {"template": template.tolist()}))
    assert stored == MatchRule("t", template, method="envelope", **old)
    stored = load_rule(format_1.rule(rule | {"template": template.tolist(), "window": 8}))
    old |= {"window": 8, "max_gap": 8, "min_length": 16, "stride": 2}
    assert stored == MatchRule("t", template, method="envelope", **old)


def test_a_scale_cannot_drift_along_a_piece():
    t = np.linspace(0, 1, 300)
    # Each window of one is nearly a straight slope, as each of the other is.
    assert envelope_match(t, np.exp(6 * t), min_length=100).pieces == []
    assert at_once(TemplateMatcher({"t": t}, method="envelope"), np.exp(6 * t)) == []


def test_smooth_signals_are_told_apart():
    bump = np.exp(-(np.linspace(-2.5, 2.5, 256) ** 2))

    def found(pace, **options):
        x = np.r_[np.sin(np.arange(5000) / pace), 3 * bump + 7, np.zeros(100)]
        return spans(at_once(TemplateMatcher({"t": bump}, method="envelope", **options), x))

    assert found(15) == [(5000, 5256)]
    # Slower sines resemble the bump, the first with a correlation of 0.98.
    strict = {"epsilon": 0.3, "scale_tolerance": 1.2, "min_fraction": 0.85}
    assert found(30, **strict) == found(80, **strict) == [(5000, 5256)]


def test_a_whole_copy_outranks_one_with_a_dropout():
    rng = np.random.default_rng(4)
    template = rng.standard_normal(1000)
    x = np.r_[template, rng.standard_normal(900), template]
    x[500] = np.nan
    events = monitored(rng, NearestRule("t", template, method="envelope", stride=1), x)
    assert [(event.start, event.score) for event in events] == [(0, 0.999), (1900, 1)]


def test_templates_do_not_affect_one_another():
    x = np.random.default_rng(2).standard_normal(3000).cumsum()
    matcher = TemplateMatcher({"a": x[900:1100], "b": x[100:150]}, method="envelope")
    assert spans(at_once(matcher, x)) == [(100, 150), (900, 1100)]


def test_a_collection_gives_what_each_pair_does():
    rng = np.random.default_rng(3)
    query = rng.standard_normal(150).cumsum()
    sequences = [damaged(rng, query[: rng.integers(60, 150)], n % 3) for n in range(20)]
    sequences += [rng.standard_normal(n).cumsum() for n in (8, 150, 900)]
    search = EnvelopeSearch(window=8).fit(sequences[:5]).add(sequences[5:])
    pairs = {at: envelope_match(query, x, window=8) for at, x in enumerate(sequences)}
    expected = {at: match for at, match in pairs.items() if match.similar}
    assert 2 < len(expected) < 20
    assert search.matches(query) == expected
    indexes, fractions = search.predict(query, k=2)
    assert fractions.tolist() == sorted((m.fraction for m in expected.values()), reverse=True)[:2]
    assert [expected[at].fraction for at in indexes] == fractions.tolist()


@pytest.mark.parametrize(
    ("template", "options", "message"),
    [
        (range(30), {"min_correlation": 0.9}, "takes epsilon and min_fraction"),
        (range(30), {"epsilon": 2}, "epsilon must be from 0 to 0.99"),
        (range(30), {"window": 31}, "window is 31 points, but there are only 30"),
        (range(30), {"min_length": 31}, "min_length is 31"),
        (range(30), {"stride": 5}, "stride is 5, but the window is only 4"),
        (np.ones((30, 2)), {}, "one channel"),
        ([0] * 20 + [1, 5, 1] + [0] * 20, {}, "a constant series would match"),
    ],
)
def test_bad_settings_are_named(template, options, message):
    with pytest.raises(ValueError, match=message):
        TemplateMatcher({"t": template}, method="envelope", **options)
