import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamsim import MatchRule, Monitor, NearestRule, TemplateMatcher
from streamsim.kernels.core.jit import kernel
from streamsim.kernels.dtw.screen import cost_range, refine, screen_windows, take_in
from streamsim.online.matching.methods.dtw import DTW
from streamsim.online.matching.template import Template
from tests.oracles import elastic as oracles
from tests.support.streams import (
    Q,
    at_once,
    faults,
    in_pieces,
    monitored,
    planted,
    seeds,
    spans,
    stream,
)


def case(rng, faults, channels, length=700):
    x = stream(rng, length, faults, channels)
    m = int(rng.choice([3, 5, 16, 23, 41, 66]))
    at = rng.integers(length - m)
    piece = np.nan_to_num(x[at : at + m], posinf=0.0)
    spread = np.ptp(piece) or np.abs(piece).max() or 1.0
    template = piece + 0.1 * spread * rng.standard_normal(piece.shape)
    return x, template, int(rng.choice([0, 1, 2, 5, 12, 100]))


@settings(max_examples=150)
@given(seeds, faults, st.booleans(), st.sampled_from([1, 1, 1, 2]))
def test_matches_equal_the_oracle_in_any_batches(seed, faults, normalize, channels):
    rng = np.random.default_rng(seed)
    x, template, band = case(rng, faults, channels)
    m = len(template)
    costs, scales = oracles.window_costs(x, template, band, normalize)
    limit = np.nanquantile([*costs, 1.0], rng.choice([0.02, 0.2, 0.7])) * 1.000123
    options = {"settle": int(rng.integers(m)), "cooldown": int(rng.integers(2 * m))}
    least = rng.choice([0, 0, 0, 0.8])
    passing = np.flatnonzero((costs <= limit) & (scales >= least))
    candidates = {at + m: (costs[at], at, 0) for at in passing}
    expected = oracles.occurrences(candidates, len(x), **options)
    options.update(max_distance=limit**0.5, normalize=normalize, band=band, min_scale=least)
    found = at_once(TemplateMatcher({"t": template}, method="dtw", **options), x)
    assert found == in_pieces(rng, TemplateMatcher({"t": template}, method="dtw", **options), x)
    assert [f.distance**2 for f in found] == pytest.approx(costs[[f.start for f in found]], 1e-9)
    # Among windows that differ by a rounding, any may win.
    ranked = np.sort(costs[passing])
    if not (np.diff(ranked) < 1e-12 * ranked[1:]).any():
        assert spans(found) == [match[:2] for match in expected]


@kernel
def bounds_after_each_stage(library, x, count, cutoff, screen, lows, highs):
    take_in(x, x.shape[1], screen)
    screen_windows(library, 0, cutoff, 0, count, screen)
    for first in range(0, count, 16):
        for at in range(first, min(first + 16, count)):
            lows[0, at] = cost_range(library.records[0], screen, at)[0]
        whole = refine(library, 0, cutoff, 0, first, count, screen)
        for at in range(first, min(first + 16, count)):
            lows[1, at], high = cost_range(library.records[0], screen, at)
            highs[at] = high if whole else np.inf


@settings(max_examples=100)
@given(seeds, faults, st.booleans(), st.sampled_from([1, 1, 2]))
def test_no_bound_is_on_the_wrong_side_of_the_distance(seed, faults, normalize, channels):
    rng = np.random.default_rng(seed)
    x, values, band = case(rng, faults, channels, 400)
    costs, _ = oracles.window_costs(x, values, band, normalize)
    cutoff = np.nanquantile([*costs, 1.0], rng.uniform(0, 1) ** 3)
    options = {"max_distance": cutoff**0.5, "normalize": normalize, "band": band}
    method = DTW([Template("t", values, method="dtw", **options)])
    lows, highs = np.zeros((2, len(costs))), np.zeros(len(costs))
    samples = np.where(np.isfinite(x), x, np.nan).reshape(len(x), -1).T.copy()
    bounds_after_each_stage(
        method.work.library, samples, len(costs), cutoff, method.extra, lows, highs
    )
    assert not (lows > costs).any()
    assert not (highs < costs).any()
    if not faults:
        assert lows.max() > 0


def test_a_stretched_occurrence_is_found_only_with_warping():
    template = np.sin(np.linspace(0, 6 * np.pi, 120))
    x = planted(np.random.default_rng(0), 900, np.sin(np.linspace(0, 6 * np.pi, 150)), [400])
    assert at_once(TemplateMatcher({"t": template}), x) == []
    (match,) = at_once(TemplateMatcher({"t": template}, method="dtw"), x)
    assert 380 <= match.start <= 430


@pytest.mark.parametrize("length", [16, 32, 64])
def test_noise_and_wandering_are_quiet_by_default(length):
    template = np.sin(np.linspace(0, 6 * np.pi, length))
    noise = np.random.default_rng(length).standard_normal(100_000)
    x = np.r_[noise, noise.cumsum()]
    assert at_once(TemplateMatcher({"t": template}, method="dtw"), x) == []
    assert len(at_once(TemplateMatcher({"t": template}, 0.9, method="dtw"), x)) > 10


def test_a_band_of_zero_is_euclidean_for_templates_of_several_lengths():
    x = np.random.default_rng(1).standard_normal(20_000).cumsum()
    templates = {str(m): x[9 * m : 10 * m] for m in (17, 64, 300)}
    found = at_once(TemplateMatcher(templates, 0.85, method="dtw", band=0), x)
    expected = at_once(TemplateMatcher(templates, 0.85), x)
    assert len(found) > 40
    assert spans(found) == spans(expected)
    assert [(f.scale, f.offset) for f in found] == [(e.scale, e.offset) for e in expected]


def test_the_engines_edge_cases_hold():
    def found(template, x, **options):
        return at_once(TemplateMatcher({"t": template}, method="dtw", **options), x)

    assert found(Q + 1e9, np.r_[Q[::-1], Q] + 1e9, min_correlation=1)[0].start == 8
    assert found(Q * 1e-9, Q * 1e-9)[0].distance == 0
    assert len(found(np.arange(50), 0.1 * np.arange(5000))) == 1
    assert found([0, 1, 5, 1, 0], np.ones(100), min_correlation=0) == []
    assert found(np.ones(8), np.r_[np.full(8, 3), Q])[0].distance == 0
    (raw,) = found([0, 0, 0], [1, 1, 1], normalize=False, max_distance=3**0.5)
    assert raw.distance == 3**0.5
    with pytest.raises(ValueError, match="band"):
        found(Q, Q, band=0.1)


def test_rules_give_the_matchers_answers():
    rng = np.random.default_rng(2)
    x, template = rng.standard_normal(9000).cumsum(), rng.standard_normal(60).cumsum()
    expected = at_once(TemplateMatcher({"t": template}, 0.9, method="dtw", band=6), x)
    events = monitored(rng, MatchRule("t", template, 0.9, method="dtw", band=np.int64(6)), x)
    assert len(expected) > 5
    assert [(e.start, e.distance) for e in events] == [(m.start, m.distance) for m in expected]


@pytest.mark.parametrize("floor", [0.9, -1])
def test_a_nearest_rule_ends_on_the_closest_window(floor):
    rng = np.random.default_rng(3)
    x, template = rng.standard_normal(9000).cumsum(), rng.standard_normal(60).cumsum()
    rule = NearestRule("t", template, history=len(x), min_correlation=floor, method="dtw", band=6)
    monitor = Monitor([rule])
    last = (monitor.extend("s", x) + monitor.flush())[-1]
    costs, _ = oracles.window_costs(x, template, 6, True)
    assert (last.start, last.distance**2) == (costs.argmin(), pytest.approx(costs.min()))


@settings(max_examples=30)
@given(seeds, st.sampled_from([-1, 0.7, 0.9]))
def test_a_nearest_rule_ranks_each_of_the_oracles_occurrences(seed, floor):
    rng = np.random.default_rng(seed)
    x, template = rng.standard_normal(1500).cumsum(), rng.standard_normal(40).cumsum()
    costs, _ = oracles.window_costs(x, template, 4, True)
    candidates = {at + 40: (costs[at], at, 0) for at in np.flatnonzero(costs <= 80 * (1 - floor))}
    expected = oracles.occurrences(candidates, len(x), settle=20, cooldown=20, needs_failure=False)
    rule = NearestRule("t", template, k=len(x), min_correlation=floor, method="dtw")
    events = monitored(rng, rule, x)
    assert spans(events) == [match[:2] for match in expected]
    ranks = [sum(e[2] <= match[2] for e in expected[: at + 1]) for at, match in enumerate(expected)]
    assert [event.rank for event in events] == ranks
