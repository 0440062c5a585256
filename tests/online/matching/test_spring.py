import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamsim import MatchRule, TemplateMatcher
from tests.oracles import elastic as oracles
from tests.support.streams import at_once, in_pieces, monitored, seeds, spans


def spring(template, max_distance, **options):
    return TemplateMatcher({"t": template}, max_distance=max_distance, method="spring", **options)


@settings(max_examples=100)
@given(seeds, st.integers(1, 2), st.integers(0, 4), st.integers(0, 5))
def test_matches_equal_the_oracle_in_any_batches(seed, channels, settle, cooldown):
    rng = np.random.default_rng(seed)
    x = rng.integers(5, size=(120, channels)).astype(float)  # whole numbers, so ties are common
    x[rng.integers(120, size=2), 0] = [np.nan, np.inf]
    template = rng.integers(5, size=(rng.integers(2, 9), channels))
    limit = int(rng.integers(template.size * channels + 1))
    found = in_pieces(rng, spring(template, limit**0.5, settle=settle, cooldown=cooldown), x)
    expected = oracles.spring(x, template, limit, settle, cooldown)
    assert [(f.start, f.end, round(f.distance**2, 9)) for f in found] == expected
    for match in found:
        assert match.distance >= oracles.dtw(x[match.start : match.end], template)
    if found:
        first = found[0]
        assert first.distance == oracles.dtw(x[first.start : first.end], template)


@given(seeds)
def test_the_best_of_all_stretches_is_reported(seed):
    rng = np.random.default_rng(seed)
    x, template = rng.standard_normal(30), rng.standard_normal(5)
    stretches = [(a, b) for b in range(31) for a in range(b)]
    distance, span = min((oracles.dtw(x[a:b], template), (a, b)) for a, b in stretches)
    (match,) = at_once(spring(template, distance * (1 + 1e-12)), x)
    assert (match.start, match.end) == span


def test_the_papers_example():
    matcher = spring([11, 6, 9, 4], 15**0.5)
    found = [matcher.update(x) for x in (5, 12, 6, 10, 6, 5, 13)]
    assert found[:6] == [[]] * 6
    assert (spans(found[6]), found[6][0].distance) == ([(1, 5)], 6**0.5)


def test_occurrences_of_any_pace_keep_their_true_span():
    rng = np.random.default_rng(0)
    template, rest = np.array([1, 4, 9, 2, 7, 7, 3, 8, 0, 5.0]), np.full(50, -9.0)
    slow = np.r_[1, np.repeat(template[1:-1], 60), 5]
    x = np.r_[rest, template, rest, slow, rest, np.delete(template, 4), rest]
    expected = [(50, 60), (110, 592), (642, 651)]
    assert spans(at_once(spring(template, 0.5), x)) == expected
    assert spans(at_once(spring(template, 0.5, max_length=100), x)) == expected[::2]
    events = monitored(rng, MatchRule("t", template, max_distance=0.5, method="spring"), x)
    assert spans(events) == expected
    assert events[0].values == template.tolist()


def test_a_rival_that_never_ends_does_not_hold_a_match_for_ever():
    matcher = spring([0, 5, 6], 1.5, max_length=40)
    assert spans(matcher.extend([0] + [5] * 39)) == [(0, 2)]


def test_a_flushed_match_is_not_reported_again():
    matcher = spring([0, 5, 9], 2, cooldown=0)
    assert spans(at_once(matcher, [0, 5, 8])) == [(0, 3)]
    assert at_once(matcher, [9, 9, 9]) == []


def test_a_constant_template_in_a_constant_series_is_one_match():
    assert len(at_once(spring([2, 2, 2], 0.1), np.full(5000, 2))) == 1


def test_templates_do_not_affect_one_another():
    x = np.random.default_rng(0).standard_normal(3000).cumsum()
    templates = {"a": x[100:130], "b": x[900:1000]}
    both = at_once(TemplateMatcher(templates, max_distance=6, method="spring"), x)
    for name, values in templates.items():
        assert spans(m for m in both if m.template == name) == spans(at_once(spring(values, 6), x))


@pytest.mark.parametrize("options", [{}, {"min_correlation": 0.9}])
def test_it_asks_for_a_distance(options):
    with pytest.raises(ValueError, match="needs max_distance"):
        TemplateMatcher({"t": [1, 2]}, method="spring", **options)
