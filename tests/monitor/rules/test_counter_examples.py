import numpy as np
import pytest

import streamsim as ss
from streamsim.limits import MAX_COUNTER_EXAMPLES
from streamsim.monitor.config import load_config
from tests.oracles import elastic, euclidean, symbolic
from tests.support.streams import monitored, spans

LENGTH = 48


def shapes(channels=1):
    """A template, and two shapes that are close enough to match it."""
    at = np.linspace(0, 1, LENGTH)[:, None]
    template = np.sin(5 * at + np.arange(channels)) + 2 * at
    bumps = [0.7 * np.exp(-(((at - middle) / 0.07) ** 2)) for middle in (0.3, 0.7)]
    return [each[:, 0] if channels == 1 else each for each in (template, *(template + bumps))]


def blends(rng, channels=1, count=40):
    """Copies of the template that lean towards a counter-example by any amount."""
    template, *others = shapes(channels)
    parts = []
    for _ in range(count):
        parts.append(rng.normal(0, 1, (int(rng.integers(30, 60)), *template.shape[1:])))
        blend = template + rng.uniform(-0.2, 1.2) * (others[rng.integers(2)] - template)
        parts.append(blend + rng.normal(0, 0.02, template.shape))
    return np.concatenate(parts)


def straight(window, example, normalize=True):
    stacks = (euclidean.windows(each, LENGTH) for each in (window, example))
    return euclidean.squared_distances(*stacks, normalize).item()


def warped(window, example):
    return elastic.window_costs(window, example, 3, True)[0].item()


def stretched(window, example):
    """The cheapest alignment of the example with any stretch of the window."""
    row = np.zeros(len(window) + 1)
    for point in elastic.columns(example):
        above, row = row, np.full(len(window) + 1, np.inf)
        for at, sample in enumerate(elastic.columns(window)):
            before = min(above[at], above[at + 1], row[at])
            row[at + 1] = before + np.square(np.subtract(sample, point)).sum()
    return row.min()


def worded(window, example):
    bags = (symbolic.bag(symbolic.sax_words(each, 12, 4, 4)) for each in (window, example))
    return 2 * (1 - symbolic.cosine(*bags))


ORACLES = {
    "euclidean": ({}, straight),
    "raw": ({"normalize": False, "max_distance": 4}, lambda a, b: straight(a, b, False)),
    "dtw": ({"method": "dtw", "band": 3, "min_correlation": 0.9}, warped),
    "spring": ({"method": "spring", "max_distance": 3}, stretched),
    "bop": ({"method": "bop", "window": 12, "word_length": 4, "min_correlation": 0.6}, worded),
    "abba": ({"method": "abba", "max_edits": LENGTH, "min_correlation": 0.9}, straight),
}


@pytest.mark.parametrize(
    ("name", "channels"),
    [*((name, 1) for name in ORACLES), ("euclidean", 3), ("dtw", 2), ("spring", 2)],
)
def test_just_the_matches_that_are_closer_to_a_counter_example_are_dropped(name, channels):
    rng, (options, cost) = np.random.default_rng(channels), ORACLES[name]
    (template, *others), x = shapes(channels), blends(rng, channels, 20)
    rule = ss.MatchRule("r", template, **options)
    every = monitored(rng, rule, x)
    expected = [
        event
        for event in every
        if min(cost(x[event.start : event.end], other) for other in others)
        > event.distance**2 - 1e-7
    ]
    assert 3 <= len(expected) <= len(every) - 3
    assert monitored(rng, rule.replace(unless=others), x) == expected


def test_an_envelope_match_is_dropped_for_its_own_window_of_any_length():
    rng = np.random.default_rng(0)
    template = np.cumsum(rng.normal(size=128))
    damaged = template.copy()
    damaged[50:62] += 30
    x = np.concatenate([part for each in (template, damaged) * 2 for part in (each, [np.nan] * 99)])
    rule = ss.MatchRule("r", template, method="envelope")
    whole, false, *_ = every = monitored(rng, rule, x)
    assert len(every) == 4
    assert false.score < whole.score
    assert monitored(rng, rule.replace(unless=[damaged[3:]]), x) == every[::2]


@pytest.mark.parametrize("noise", [0, 0.02])
def test_a_tie_with_the_template_drops_nothing(noise):
    rng, template = np.random.default_rng(0), shapes()[0]
    x = np.concatenate([[*template * scale, *[0] * 30] for scale in np.linspace(1, 9, 30)])
    x += rng.normal(0, noise, len(x))
    assert len(monitored(rng, ss.MatchRule("r", template, unless=[3 * template + 0.1]), x)) == 30


def test_counter_examples_are_in_the_units_of_the_transform():
    rng, (template, *others) = np.random.default_rng(0), shapes()
    x, rule = blends(rng), ss.MatchRule("r", template, unless=others)
    found = monitored(rng, rule.replace(transform="diff"), x.cumsum())
    assert spans(found) == spans(monitored(rng, rule, x))


def test_a_dropped_occurrence_takes_no_rank():
    template, other, _ = shapes()
    x = np.concatenate([other, [0] * 50, template + np.resize([0.3, -0.3], LENGTH), [0] * 50])
    rule = ss.NearestRule("r", template, min_correlation=0.8)
    assert [event.start for event in ss.Monitor([rule]).extend("a", x)] == [0]
    [event] = ss.Monitor([rule.replace(unless=[other])]).extend("a", x)
    assert event.start > LENGTH
    assert event.rank == 1


def test_threads_drop_the_same_matches(monkeypatch):
    monkeypatch.setattr("streamsim.monitor.rules.threaded_scan._SECONDS_A_THREAD", 1e-9)
    monkeypatch.setattr("streamsim.monitor.monitor.thread_count", lambda count, label: count)
    rng, (template, *others) = np.random.default_rng(0), shapes()
    rules = [ss.MatchRule("r", template, unless=others), ss.MatchRule("short", template[:40])]
    alone, threaded = ss.Monitor(rules), ss.Monitor(rules)
    threaded.use_threads(3)
    x = np.stack([blends(rng, count=80)[:6000] for _ in range(6)], axis=1)
    for part in np.split(x, [500, 1000, 1500, 2000]):
        batch = [*"abcdef"] * len(part), part.ravel()
        assert threaded.extend(*batch) == alone.extend(*batch) != []


@pytest.mark.parametrize("options", [{}, ORACLES["spring"][0], ORACLES["bop"][0]])
def test_changing_only_unless_loses_and_repeats_nothing(options):
    rng, (template, *others) = np.random.default_rng(0), shapes()
    x, plain = blends(rng), ss.MatchRule("r", template, **options)
    versions = [plain, plain.replace(unless=others), plain.replace(unless=others[:1])]
    steady = [ss.Monitor([rule]) for rule in versions]
    monitor, count = ss.Monitor([plain]), 0
    for turn, part in enumerate(np.array_split(x, 200)):
        # Other rules come and go in the same runner meanwhile.
        rules = [versions[turn % 3], *[ss.MatchRule("other", -template[:20])] * (turn % 2)]
        assert monitor.set_rules(rules) == []
        monitor = ss.Monitor.restore(monitor.snapshot()) if turn % 50 == 0 else monitor
        expected = [each.extend("a", part) for each in steady][turn % 3]
        assert [event for event in monitor.extend("a", part) if event.rule == "r"] == expected
        count += len(expected)
    assert count > 15


def test_a_nearest_rule_keeps_its_ranking_when_unless_changes():
    template, *others = shapes()
    monitor = ss.Monitor([rule := ss.NearestRule("r", template, k=3)])
    monitor.extend("a", blends(np.random.default_rng(0)))
    before = monitor.nearest("r", "a")
    monitor.set_rules([rule.replace(unless=others)])
    assert len(before) == 3
    assert monitor.nearest("r", "a") == before


def test_only_unless_may_differ_in_a_rule_that_continues():
    rule = ss.MatchRule("r", [0, 5, 1])
    revised = rule.replace(unless=[[0, 5, 2]])
    assert revised != rule
    assert revised.continues(rule)
    assert revised.replace(unless=[]) == rule
    assert not revised.replace(min_correlation=0.8).continues(rule)


@pytest.mark.parametrize(
    ("unless", "windows"),
    [('["a.csv", [0, 5, 3]]', [[0, 5, 2], [0, 5, 3]]), ('"a.csv"', [[0, 5, 2]])],
)
def test_a_rules_file_gives_them_inline_or_in_files(tmp_path, unless, windows):
    (tmp_path / "a.csv").write_text("value\n0\n5\n2\n")
    text = f'[[rule]]\nname = "r"\nkind = "match"\ntemplate = [0, 5, 1]\nunless = {unless}\n'
    (path := tmp_path / "rules.toml").write_text(text)
    assert load_config(path).rules == [ss.MatchRule("r", [0, 5, 1], unless=windows)]


@pytest.mark.parametrize(
    ("unless", "message"),
    [
        ([0, 5, 2], "even if there is only one"),
        ("a.csv", "list of windows"),
        (["a.csv"], "not the text"),
        ([[0, 5, 2], [0, 5, 2, 1]], "counter-example 2 has 4 points, but the template has 3"),
        ([[[0, 1], [5, 1], [2, 0]]], "2 channel"),
        ([[0, None, 2]], "counter-example 1 has a missing value"),
        ([[0, 5, 2]] * (MAX_COUNTER_EXAMPLES + 1), "number of counter-examples"),
    ],
)
def test_bad_counter_examples_are_refused(unless, message):
    with pytest.raises(ss.InputError, match=message):
        ss.MatchRule("r", [0, 5, 1], unless=unless)
