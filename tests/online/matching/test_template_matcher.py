import math
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import streamsim as ss
from tests.oracles import euclidean as oracle
from tests.support.screens import SCREENS, screened_by
from tests.support.streams import Q, cuts, faults, planted, seeds, stream


def matches(template, x, screen="sketches", **options):
    matcher = ss.TemplateMatcher({"q": template}, **options)
    with screened_by(screen):
        return matcher.extend(x) + matcher.flush()


def cut_from(rng, x, m):
    """Return a slightly disturbed piece of a stream, so that there is something to find."""
    piece = np.nan_to_num(x[rng.integers(len(x) - m) :][:m], nan=0.0, posinf=0.0)
    return piece + 0.05 * piece.std(axis=0) * rng.standard_normal(piece.shape)


@pytest.mark.parametrize("screen", SCREENS)
@settings(max_examples=60)
@given(seed=seeds, faults=faults, normalize=st.booleans(), channels=st.sampled_from([1, 1, 2]))
def test_matches_are_those_of_brute_force(screen, seed, faults, normalize, channels):
    rng = np.random.default_rng(seed)
    x = stream(rng, 2500, faults, channels)
    lengths = rng.choice([5, 8, 17, 31, 64, 150], size=rng.integers(1, 6))
    templates = {str(n): cut_from(rng, x, m) for n, m in enumerate(lengths)}
    settle, cooldown = int(rng.integers(12)), int(rng.integers(30))
    scales = (0.5, 2.0) if rng.random() < 0.3 else (0, math.inf)
    correlation = rng.choice([0.3, 0.8, 0.95])
    reach = rng.uniform(0.3, 2) * math.sqrt(
        oracle.energies(oracle.windows(templates["0"], lengths[0]))[0]
    )
    matcher = ss.TemplateMatcher(
        templates,
        **({"min_correlation": correlation} if normalize else {"max_distance": reach}),
        normalize=normalize,
        settle=settle,
        cooldown=cooldown,
        min_scale=scales[0],
        max_scale=scales[1],
    )
    with screened_by(screen):
        found = [match for cut in cuts(rng, len(x)) for match in matcher.extend(x[cut])]
    found += matcher.flush()
    for name, template in templates.items():
        size = template.size
        limit = 2 * size * (1 - correlation) if normalize else reach**2
        expected = oracle.occurrences(x, template, limit, normalize, settle, cooldown, scales)
        ours = [match for match in found if match.template == name]
        assert len(ours) == len(expected)
        for match, (start, squared, _) in zip(ours, expected, strict=True):
            tolerance = 2e-8 * size if normalize else 1e-8 * squared
            assert match.distance**2 == pytest.approx(squared, abs=tolerance, rel=0)
            if match.start != start:  # only a tie may differ
                pair = (
                    oracle.windows(template, len(template)),
                    oracle.windows(x[match.start : match.end], len(template)),
                )
                assert oracle.squared_distances(*pair, normalize).item() == pytest.approx(
                    squared, abs=tolerance, rel=0
                )


@pytest.mark.parametrize("screen", SCREENS)
@given(seed=seeds, faults=faults, normalize=st.booleans())
def test_the_screen_keeps_a_window_that_is_just_at_the_threshold(screen, seed, faults, normalize):
    rng = np.random.default_rng(seed)
    x, m = stream(rng, 3000, faults), int(rng.choice([4, 16, 32, 100, 700]))
    template = cut_from(rng, x, m)
    loose = {"normalize": normalize, "settle": len(x), "screen": screen}
    for best in matches(template, x, max_distance=math.inf, **loose):
        assert matches(template, x, max_distance=best.distance, **loose) == [best]
        if normalize:
            [again] = matches(template, x, min_correlation=max(best.correlation, -1), **loose)
            assert again == best


@given(seed=seeds, faults=faults)
def test_points_batches_and_pickles_agree(seed, faults):
    rng = np.random.default_rng(seed)
    x = stream(rng, 1500, faults)
    templates = {
        str(n): cut_from(rng, x, rng.choice([12, 40])) for n in range(rng.choice([2, 150]))
    }
    whole, pieces = (ss.TemplateMatcher(templates, 0.8) for _ in range(2))
    found = []
    for cut in cuts(rng, len(x)):
        if cut.stop - cut.start == 64:
            pieces = pickle.loads(pickle.dumps(pieces))
        found += [match for point in x[cut] for match in pieces.update(point)]
    assert found == whole.extend(x)
    assert pieces.flush() == whole.flush()


def test_a_match_is_reported_once_it_has_settled():
    matcher = ss.TemplateMatcher({"bump": np.hanning(40)}, 0.99)
    x = planted(np.random.default_rng(0), 200, 3 * np.hanning(40), [50]) + 7
    [(at, [match])] = [
        (at, found) for at, point in enumerate(x) if (found := matcher.update(point))
    ]
    assert (match.start, match.end, at + 1) == (50, 90, 95)
    assert (match.scale, match.offset) == pytest.approx((3, 7), abs=0.02)


def test_scale_and_offset_do_not_matter():
    assert matches(Q * 1e-9, Q * 1e-9)[0].distance == 0
    x = np.concatenate([Q[::-1], Q]) + 1e9
    assert [(m.start, m.distance) for m in matches(Q + 1e9, x)] == [(8, 0)]
    assert matches(Q + 1e9, x[:8], min_correlation=-1)[0].distance == pytest.approx(4.364, abs=5e-4)


def test_flat_windows():
    nearly = [0.3] * 7 + [0.1 + 0.2]
    assert matches(nearly, nearly)[0].distance == 0
    assert [(m.start, m.distance) for m in matches([1] * 8, [*[3] * 8, *Q])] == [(0, 0)]
    assert matches([1] * 8, Q, min_correlation=0)[0].distance == pytest.approx(math.sqrt(8))
    assert matches(np.hanning(8), [5] * 100, min_correlation=0) == []


def test_a_reported_distance_passes_as_a_threshold():
    [first] = matches(Q / 3, Q / 7, normalize=False, max_distance=9)
    assert first.distance == pytest.approx(2.2537, abs=5e-5)
    assert matches(Q / 3, Q / 7, normalize=False, max_distance=first.distance) == [first]


@pytest.mark.parametrize("period", [10, 20, 33])
def test_a_burst_of_cycles_does_not_match_a_cycle_early(period):
    burst = np.sin(np.arange(6 * period) * 2 * np.pi / period)
    x = planted(np.random.default_rng(0), 1000, burst, [300])
    assert [m.start for m in matches(burst, x, min_correlation=0.8)] == [300]


def test_a_long_ramp_is_one_match():
    assert len(matches(np.arange(50), 0.3 + 0.1 * np.arange(5000))) == 1


def test_raw_templates_of_very_different_sizes_share_a_screen():
    templates = {"tiny": Q * 1e-20, "huge": np.full(8, 1e9)}
    matcher = ss.TemplateMatcher(templates, normalize=False, max_distance=1e-21)
    assert [match.start for match in matcher.extend(np.tile(Q * 1e-20, 3))] == [0, 8]


def test_raw_distance_between_constants():
    [match] = matches([0] * 8, [100] * 8, normalize=False, max_distance=1000)
    assert match.distance == pytest.approx(100 * math.sqrt(8))
    assert match.correlation is None


def test_a_stream_shorter_than_the_template_is_not_ready():
    assert matches(np.tile(Q, 2), Q, min_correlation=-1) == []


@pytest.mark.parametrize(
    "make",
    [
        list,
        tuple,
        pd.Series,
        pl.Series,
        lambda v: pd.Series(v, dtype="Int64"),
        lambda v: [x and Decimal(x) for x in v],
        lambda v: np.ma.masked_equal([-1 if x is None else x for x in v], -1),
    ],
)
def test_any_kind_of_array(make):
    values = [4, None, *map(int, Q), 1]
    assert [m.start for m in matches(Q, make(values))] == [2]


@pytest.mark.parametrize("bad", [["1.5"], [1, "x"], [1j], [[1, 2]], [object()], 3.0, "12"])
def test_a_refused_call_changes_nothing(bad):
    matcher = ss.TemplateMatcher({"q": Q})
    matcher.extend(Q[:4])
    with pytest.raises((TypeError, ValueError)):
        matcher.extend(bad)
    assert [m.start for m in matcher.extend(Q[4:]) + matcher.flush()] == [0]


@pytest.mark.parametrize(
    ("template", "options", "message"),
    [
        ([1], {}, "length of template 'q' must be from 2"),
        ([1, None, 3], {}, "missing value .* position 1"),
        (Q, {"normalize": False}, "need max_distance"),
        (Q, {"min_correlation": 95}, "from -1 to 1, not 95"),
        (Q, {"min_correlation": 0.9, "max_distance": 1}, "not both"),
        (Q, {"setle": 3}, "unknown option 'setle'"),
        (Q, {"method": "magic"}, "not 'magic'"),
    ],
)
def test_bad_settings_are_named(template, options, message):
    with pytest.raises(ValueError, match=message):
        ss.TemplateMatcher({"q": template}, **options)
