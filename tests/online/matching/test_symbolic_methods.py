import pickle
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import streamsim as ss
from tests.oracles import symbolic as oracles
from tests.support.streams import awkward, batches, seeds
from tests.support.symbolic_data import WAVES, ecg


def matches(templates, x, seed=0, **options):
    matcher, found = ss.TemplateMatcher(templates, **options), []
    for batch in batches(seed, x):
        found += matcher.extend(batch)
    return found + pickle.loads(pickle.dumps(matcher)).flush()


def templates_from(x, lengths):
    finite = np.nan_to_num(x, nan=0, posinf=0, neginf=0)
    return {f"t{n}": finite[90 * n :][:length] for n, length in enumerate(lengths)}


@given(seeds, st.sampled_from([1, 2]), st.sampled_from([0.3, 0.6, 0.8]), st.sampled_from([3, 9]))
def test_bop_matches_equal_brute_force(seed, channels, floor, alphabet):
    x = np.column_stack([awkward(seed + channel, 500) for channel in range(channels)])
    templates, spelling = templates_from(x, [60, 33, 60]), (10, 4, alphabet)

    def spell(values):
        return [oracles.sax_words(column, *spelling) for column in values.T]

    def bag(words):
        tag = "{}:{}" if channels > 1 else "{1}"
        counts = [oracles.bag(own) for own in words]
        return Counter(
            {tag.format(c, w): n for c, own in enumerate(counts) for w, n in own.items()}
        )

    options = dict(zip(("window", "word_length", "alphabet"), spelling, strict=True))
    found = matches(templates, x, seed, min_correlation=floor, method="bop", settle=4, **options)
    words = spell(x)
    for name, template in templates.items():
        m, wanted = len(template), bag(spell(template))
        bags = [bag([own[at : at + m - 9] for own in words]) for at in range(len(x) - m + 1)]
        cosines = [
            oracles.cosine(live, wanted) if np.isfinite(x[at : at + m]).all() else -1
            for at, live in enumerate(bags)
        ]
        costs = [-cosine if cosine >= floor - 1e-15 else None for cosine in cosines]
        own = [match for match in found if match.template == name]
        assert [match.start for match in own] == oracles.occurrences(costs, 4, m // 2)
        for match in own:
            assert match.correlation == pytest.approx(cosines[match.start], abs=1e-12)
            shares = {word: count * bags[match.start][word] for word, count in wanted.items()}
            named = [shares[word] for word in match.words]
            assert named == sorted(shares.values(), reverse=True)[: len(named)]
            assert 2 * sum(named[:-1]) <= sum(shares.values())
            assert 2 * sum(named) > sum(shares.values()) or len(named) == 8


def test_bop_finds_a_rhythm_whatever_its_phase_and_size():
    templates = {"119": ecg(119)[:3600], "116": ecg(116)[:3600]}
    noise = np.random.default_rng(0).standard_normal(20_000)
    x = np.concatenate([noise, 7 * ecg(116)[50_000:54_000] + 100, noise.cumsum()])
    (match,) = matches(templates, x, method="bop")
    assert match.template == "116"
    assert 19_000 < match.start < 21_000


@settings(max_examples=25)
@given(seeds, st.integers(0, 3), st.booleans())
@pytest.mark.slow
def test_abba_matches_equal_brute_force(seed, edits, normalize):
    rng = np.random.default_rng(seed)
    x = np.sin(np.cumsum(rng.uniform(0.1, 0.9, 200))) + 0.1 * rng.standard_normal(200)
    templates = templates_from(x, [30, 17])
    x[rng.integers(200)] = np.nan
    limit = {"min_correlation": -1} if normalize else {"max_distance": 1e3, "normalize": False}
    found = matches(
        templates, x + 1e6 * normalize, method="abba", max_edits=edits, settle=2, **limit
    )
    for name, template in templates.items():
        pieces, meanings = oracles.pieces(template / template.std(), 0.1), []
        span = pieces[:, 0].mean()
        for piece in pieces:
            closest = min(meanings, key=lambda s: oracles.gap(s, piece, span, 1), default=piece)
            meanings.append(closest if oracles.gap(closest, piece, span, 1) <= 0.5 else piece)

        def same(symbol, piece, span=span):
            return oracles.gap(symbol, piece, span, 1) <= 0.5

        costs, needed = [], []
        for window in np.lib.stride_tricks.sliding_window_view(x, len(template)):
            spelt = oracles.pieces(window / (window if normalize else template).std(), 0.1)
            needed.append(oracles.edit_distance(meanings, spelt, same))
            cost = (
                -np.corrcoef(window, template)[0, 1] if normalize else sum((window - template) ** 2)
            )
            costs.append(cost if needed[-1] <= edits and np.isfinite(cost) else None)
        own = [match for match in found if match.template == name]
        assert [m.start for m in own] == oracles.occurrences(costs, 2, len(template) // 2)
        assert [m.score for m in own] == [max(1 - needed[m.start] / len(pieces), 0) for m in own]


@pytest.mark.parametrize("kind", WAVES)
def test_abba_finds_a_copy_at_its_start_and_nothing_in_noise(kind):
    template = WAVES[kind](np.arange(120) / 40)
    x = 0.01 * np.random.default_rng(0).standard_normal(20_000)
    x[5000:5120], x[9000:] = 3 * template + 2, 4.0
    (match,) = matches({"wave": template}, x, method="abba")
    assert (match.start, match.score, match.scale) == (5000, 1, pytest.approx(3))
    assert len(match.words[0]) >= 5
    assert not matches({"wave": template}, x, method="abba", max_scale=2)


@pytest.mark.parametrize("method", ["bop", "abba"])
def test_rules_give_the_same_events_across_batches_and_snapshots(method):
    x = ecg(119)[:30_000:3]
    rules = [
        ss.MatchRule("match", x[500:700], 0.6, method=method),
        ss.NearestRule("nearest", x[900:1000], k=2, min_correlation=0.5, method=method),
    ]
    names = np.tile(["a", "b"], 5000)
    values = np.column_stack([x[:5000], x[5000:]]).ravel()
    whole, cut, events = ss.Monitor(rules), ss.Monitor(rules), []
    expected = whole.extend(names.tolist(), values) + whole.flush()
    for part in batches(1, np.arange(len(values))):
        events += cut.extend(names[part].tolist(), values[part])
        cut = ss.Monitor.restore(cut.snapshot()) if len(part) > 100 else cut
    assert events + cut.flush() == expected
    assert {(event.kind, event.series) for event in expected} == {
        (kind, name) for kind in ("match", "nearest") for name in "ab"
    }
    assert all(event.words for event in expected)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"method": "bop", "window": 41}, "window, for a template of 40"),
        ({"method": "bop", "windw": 4}, "windw"),
        ({"method": "bop", "min_scale": 1}, "min_scale"),
        ({"method": "bop", "normalize": False, "max_distance": 1}, "normalize"),
        ({"method": "abba", "tol": -1}, "tol"),
        ({"method": "abba", "max_edits": "two"}, "max_edits"),
    ],
)
def test_bad_options_are_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        ss.MatchRule("rule", range(40), **options)
