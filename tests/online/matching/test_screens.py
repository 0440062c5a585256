from types import SimpleNamespace

import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import streamsim as ss
from streamsim.kernels.euclidean import dots, fft, long_runs, many_lengths
from streamsim.online.matching import bank
from tests.oracles import euclidean as oracle
from tests.support.screens import SCREENS, screened_by
from tests.support.streams import at_once, awkward, noise, seeds, sine

CORRELATE = numba.njit(lambda *arguments: fft.correlate(*arguments))


def pieces_of(rng, x, lengths):
    starts = rng.integers(len(x) - max(lengths), size=len(lengths))
    x = np.nan_to_num(x, posinf=0.0, neginf=0.0)
    return {str(n): x[starts[n] :][:m] for n, m in enumerate(lengths)}


def built(matcher):
    return {name for name, build in SCREENS.items() if build in matcher._bank.method._screens}


@pytest.mark.parametrize("size", [64, 256, 4096, 65536])
def test_the_transform_correlates_within_its_bound(size):
    rng = np.random.default_rng(size)
    blocks, template = rng.standard_normal((2, size)).cumsum(axis=1), rng.standard_normal(20)
    blocks /= np.linalg.norm(blocks, axis=1, keepdims=True)
    template /= np.linalg.norm(template)
    twiddles, wanted = np.zeros((2, 2, 2 * size), np.float32)
    spectrum, found = blocks.astype(np.float32), np.zeros((2, size), np.float32)
    fft.fill_twiddles(twiddles, size)
    wanted[0, size : size + 20] = template / size
    fft.transform(spectrum, 0, size, twiddles)
    fft.transform(wanted, size, size, twiddles)
    CORRELATE(spectrum, wanted, size, size, twiddles, found)
    expected = [np.correlate(block, template) for block in blocks]
    error = np.abs(found[:, : size - 19] - expected).max()
    assert error < dots.transform_error(size, dots.SINGLE_EPSILON) / 10


@settings(max_examples=40)
@given(seed=seeds, channels=st.sampled_from([1, 1, 3]), normalize=st.booleans())
def test_every_screen_gives_the_same_bits(seed, channels, normalize):
    """Flat templates, exact repeats and loose thresholds are where bounds cannot decide."""
    rng = np.random.default_rng(seed)
    x = np.tile(np.stack([awkward(seed + n, 3000) for n in range(channels)], axis=1), (3, 1))
    lengths = rng.choice([2, 3, 20, 21, 22, 85, 86, 90, 341, 342, 1400], rng.choice([1, 5]))
    if rng.random() < 0.1:
        lengths = rng.integers(2, 40, 70)
    rules = []
    for name, template in pieces_of(rng, x, lengths).items():
        reach = rng.choice([0, 0.3, 2]) * np.linalg.norm(template - template.mean(axis=0))
        options = {"normalize": False, "max_distance": reach}
        if normalize:
            options = {"min_correlation": rng.choice([-1, 0, 0.5, 0.9, 0.9, 1])}
        if rng.random() < 0.2:
            options["max_scale"] = 1.5
        kind = ss.NearestRule if rng.random() < 0.2 else ss.MatchRule
        rules.append(kind(name, template, settle=int(rng.choice([3, 40, 5000])), **options))
    found = []
    for screen in SCREENS:
        with screened_by(screen):
            templates = bank.Bank([rule.template for rule in rules])
            templates.grow(1)
            reports = templates.advance(
                np.array([[0, 0, len(x)]]), np.ascontiguousarray(x.T)
            ).tolist()
            found.append(sorted(reports + templates.flush(0).tolist()))
    assert found[1] == found[0]
    assert found[2] == found[0]


@pytest.mark.parametrize("normalize", [True, False])
def test_long_templates_in_a_long_faulty_stream(normalize):
    rng = np.random.default_rng(0)
    shape = noise(400).cumsum()
    x = np.tile(shape, 12) + 0.5 * rng.standard_normal(12 * 400) + 1e9
    x[600], x[1400], x[2600:3050] = 1e15, np.nan, 1e9
    options = {"max_distance": 7.0 if normalize else 13.0, "settle": 100, "cooldown": 200}
    matcher = ss.TemplateMatcher({"q": shape + 1e9}, normalize=normalize, **options)
    found = at_once(matcher, x)
    limit = options["max_distance"] ** 2
    expected = oracle.occurrences(x, shape + 1e9, limit, normalize, 100, 200)
    assert built(matcher) == {"spectra"}
    assert [match.start for match in found] == [start for start, _, _ in expected]
    assert len(found) == 8
    assert [match.distance**2 for match in found] == pytest.approx([each[1] for each in expected])


def test_a_screen_is_built_only_for_the_batches_that_come():
    x = sine(5000)
    mixed = ss.TemplateMatcher(pieces_of(np.random.default_rng(0), x, range(20, 120)))
    alike = ss.TemplateMatcher({"a": x[:50], "b": x[10:60]})
    for matcher in (mixed, alike):
        matcher.update(1.0)
    assert (built(mixed), built(alike)) == ({"columns"}, {"sketches"})
    alike.extend(x[:500])
    assert built(alike) == {"sketches"}
    alike.extend(x)
    assert built(alike) == {"sketches", "spectra"}


def test_a_monitor_mixes_long_runs_and_short_ones():
    rng = np.random.default_rng(0)
    x, names = sine(20_000), np.array(["long"] * 20_000, object)
    names[rng.integers(len(x), size=400)] = rng.choice(["a", "b", "c"], 400)
    rules = [ss.MatchRule(*item, 0.7) for item in pieces_of(rng, x, [5, 30, 100]).items()]
    whole, pieces = ss.Monitor(rules), ss.Monitor(rules)
    parts = (slice(at, at + 100) for at in range(0, len(x), 100))
    expected = [event for part in parts for event in pieces.extend(list(names[part]), x[part])]
    assert {event.series for event in expected} == {"long", "a", "b", "c"}
    assert whole.extend(list(names), x) == expected


@pytest.mark.parametrize("settle", [0, 1, 7])
@pytest.mark.parametrize("series", [1, 30, 600])
def test_there_is_room_for_reports_as_dense_as_they_can_be(monkeypatch, settle, series):
    monkeypatch.setattr(bank, "_MOST_REPORTS", 1000)
    rule = ss.NearestRule("r", [1, 1, 1], min_correlation=-1, settle=settle, cooldown=0)
    templates, size = bank.Bank([rule.template] * 3), 6000 // series
    templates.grow(series)
    runs = np.array([[row, row * size, (row + 1) * size] for row in range(series)])
    step, counts = templates.step, []

    def checked_step(runs, samples):
        reports = step(runs, samples)
        assert len(reports) < len(templates._reports) or not settle
        return reports

    monkeypatch.setattr(templates, "step", checked_step)
    for _ in range(2):
        counts.append(len(templates.advance(runs, np.zeros((1, 6000)))))
    assert sum(counts) == 3 * series * len(range(3 + settle, 2 * size + 1, settle + 1))


def test_warming_up_loads_the_screens_that_later_batches_need(monkeypatch):
    called = []
    for module in (long_runs, many_lengths):

        def call(*arguments, module=module, pinned=module.scan):
            called.append(module)
            return pinned.call(*arguments)

        monkeypatch.setattr(module, "scan", SimpleNamespace(call=call))
    x = sine(3000)
    rules = [ss.MatchRule(str(length), x[:length]) for length in range(20, 120)]
    warmed = ss.Monitor(rules)
    warmed.warm_up(every_batch_size=False)
    assert called == []
    warmed.warm_up()
    assert called == [long_runs, many_lengths]
    assert warmed.extend("a", x) == ss.Monitor(rules).extend("a", x) != []
