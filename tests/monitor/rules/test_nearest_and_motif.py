import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import streamsim as ss
from tests.oracles import euclidean as oracle
from tests.support.streams import planted, seeds, stream

RNG = np.random.default_rng(7)
A, B = (np.convolve(RNG.standard_normal(66), [1, 1, 1], "valid") for _ in range(2))


def events(rule, x):
    monitor = ss.Monitor([rule])
    return monitor.extend("s", x) + monitor.flush()


@given(seed=seeds, k=st.integers(1, 4))
def test_nearest_ranks_as_brute_force_does(seed, k):
    rng = np.random.default_rng(seed)
    x, history = stream(rng, 2000, {"gap"}), 300
    template = np.sin(np.arange(12) / 2)
    found = oracle.occurrences(x, template, 2 * 12 * 0.4, True, settle=2, cooldown=6, nearest=True)
    ranks = [
        1 + sum(d <= squared for other, d, _ in found[:at] if other >= start + 12 - history)
        for at, (start, squared, _) in enumerate(found)
    ]
    monitor = ss.Monitor(
        [ss.NearestRule("n", template, k, history=history, min_correlation=0.6, settle=2)]
    )
    got = monitor.extend("s", x) + monitor.flush()
    assert [(e.start, e.rank) for e in got] == [
        (o[0], r) for o, r in zip(found, ranks, strict=True) if r <= k
    ]
    current = sorted((d, start) for start, d, _ in found if start >= len(x) - history)[:k]
    assert [e.start for e in monitor.nearest("n", "s")] == [start for _, start in current]


@given(seed=seeds, floor=st.sampled_from([-1, -0.5, 0]))
def test_the_closest_window_is_always_found(seed, floor):
    rng = np.random.default_rng(seed)
    x, template = stream(rng, 1000), rng.standard_normal(40).cumsum()
    monitor = ss.Monitor([ss.NearestRule("n", template, k=3, min_correlation=floor)])
    monitor.extend("s", x)
    monitor.flush()
    squares = oracle.squared_distances(oracle.windows(template, 40), oracle.windows(x, 40), True)
    closest = monitor.nearest("n", "s")
    assert (len(closest), closest[0].start) == (3, squares.argmin())


@pytest.mark.parametrize("window", [8, 16, 24, 72])
def test_white_noise_is_quiet(window):
    rng = np.random.default_rng(window)
    rules = [ss.NearestRule("n", np.hanning(window), k=3), ss.MotifRule("m", window)]
    assert ss.Monitor(rules).extend("s", rng.standard_normal(100_000)) == []


@pytest.mark.parametrize("noise", [0, 0.05, 0.2, 0.27])
@pytest.mark.parametrize("period", [20, 64, 300])
def test_a_periodic_signal_goes_quiet(noise, period):
    x = np.sin(np.arange(60_000) * 2 * np.pi / period)
    x += noise * np.random.default_rng(0).standard_normal(len(x))
    motifs = events(ss.MotifRule("m", 64), x)
    assert not [event for event in motifs if event.start > 20_000]
    if noise == 0:
        assert motifs
    nearest = events(ss.NearestRule("n", np.sin(np.arange(64) * 2 * np.pi / period), k=3), x)
    assert len([e for e in nearest if e.start > 20_000]) <= (0 if noise == 0 else 30)


@pytest.mark.parametrize("seed", range(10))
def test_each_shape_fires_on_its_first_repeat_and_again_after_a_whole_history(seed):
    rng = np.random.default_rng(seed)
    x = planted(rng, 9000, A, [100, 700, 1300, 2900, 4500, 7500, 8000], noise=0.2)
    x += planted(rng, 9000, B, [400, 1800, 2300], noise=0)
    found = events(ss.MotifRule("m", 64, history=2000), x)
    assert [event.start - event.neighbor.start for event in found] == [600, 1400, 500]
    assert [event.start for event in found] == pytest.approx([700, 1800, 8000], abs=32)


def test_a_repeated_fault_in_a_periodic_signal_fires():
    x = np.sin(np.arange(6000) / 5) + planted(
        np.random.default_rng(0), 6000, 3 * A / A.std(), [2000, 4000]
    )
    late = [event for event in events(ss.MotifRule("m", 64), x) if event.start > 500]
    assert [event.start - event.neighbor.start for event in late] == pytest.approx([2000], abs=2)


def test_every_repeat_and_template_options():
    rng = np.random.default_rng(0)
    x = planted(rng, 3000, A, [100, 700, 1300], 0.2) + planted(rng, 3000, B, [400, 1800], 0)
    every = events(ss.MotifRule("m", 64, every_repeat=True), x)
    assert [event.start for event in every] == pytest.approx([700, 1300, 1800], abs=32)
    [only] = events(ss.MotifRule("m", template=B), x)
    assert (only.start, only.neighbor.start) == pytest.approx((1800, 400), abs=8)
    pair = [oracle.windows(x[span.start : span.end], 64) for span in (only, only.neighbor)]
    assert only.distance**2 == pytest.approx(oracle.squared_distances(*pair, True).item(), abs=1e-8)


def test_a_constant_series_has_no_motif():
    assert (
        events(ss.MotifRule("m", 32, min_correlation=0.4), [0.3] * 500 + [0.1 + 0.2, 0.3] * 9) == []
    )


@pytest.mark.parametrize("noise", [0, 0.02])
def test_a_known_shape_does_not_hide_another_that_starts_alike(noise):
    u = np.linspace(0, np.pi, 64)
    x = planted(np.random.default_rng(1), 2400, np.sin(u), [200, 700], noise)
    x += planted(np.random.default_rng(1), 2400, np.sin(6 * u), [1400, 1900], 0)
    lags = [
        (round(e.start, -2), e.start - e.neighbor.start) for e in events(ss.MotifRule("m", 64), x)
    ]
    assert {(700, 500), (1900, 500)} <= set(lags)


def test_a_known_shape_does_not_hide_a_near_miss_that_repeats_closely():
    cousin = A + 0.65 * B * A.std() / B.std()
    assert 0.8 < np.corrcoef(A, cousin)[0, 1] < 0.9
    rng = np.random.default_rng(0)
    x = planted(rng, 3000, A, [100, 500]) + planted(rng, 3000, cousin, [1200, 1900, 2500], 0)
    late = [event for event in events(ss.MotifRule("m", 64), x) if event.start > 1500]
    assert [event.start - event.neighbor.start for event in late] == [700]


def test_flat_channels_do_not_make_noise_a_motif():
    x = np.zeros((20_000, 3))
    x[:, 0] = np.random.default_rng(0).standard_normal(len(x))
    assert events(ss.MotifRule("m", 40, channels=3), x) == []
    with pytest.raises(ValueError, match="noise fits a window of 3"):
        ss.MotifRule("m", 3)
