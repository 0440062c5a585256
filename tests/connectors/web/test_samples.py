import numpy as np
import pytest

from streamsim.formats.chunk import Chunk
from streamsim_connectors.web import series_tails
from streamsim_connectors.web.arrivals import Arrivals
from streamsim_connectors.web.sample_recorder import SampleRecorder
from streamsim_connectors.web.samples import Samples
from tests.support.live import event


@pytest.mark.parametrize("seed", range(6))
def test_an_event_gets_its_series_own_points_for_any_chunks_as_the_fleet_grows(monkeypatch, seed):
    monkeypatch.setattr(series_tails, "SHARED_BYTES", 60_000)
    random, names, timed = np.random.default_rng(seed), [f"s{n}" for n in range(9)], seed % 2
    codes = (random.random(30_000) * np.linspace(1, 9, 30_000)).astype(np.int32)
    times = 1.7e9 + np.arange(len(codes))
    whole = Chunk(
        names, codes, random.normal(size=(len(codes), 2)), 1000 * times if timed else None
    )
    recorder, events, kept = SampleRecorder(lambda: {"s0": 70}), {}, {}
    for rows in np.split(
        np.arange(len(codes)), np.unique(random.integers(1, len(codes), 10 * 4 ** (seed // 2)))
    ):
        chunk = whole[rows]
        seen, chunk_codes = np.unique(chunk.codes, return_inverse=True)
        part = Chunk(
            [names[n] for n in seen], chunk_codes.astype(np.int32), chunk.values, chunk.times
        )
        kept |= {key: kept[key].extended(cut) for key, cut in recorder.add(part).items()}
        at = random.choice(rows)
        own = np.flatnonzero(codes == codes[at])
        x = times[own] if timed else np.arange(len(own)) + 70 * (codes[at] == 0)
        index = int(own.searchsorted(at))
        stamps = {"start_time": x[index], "end_time": x[index]} if timed else {}
        start = int(x[index])
        raised = event(at, series=names[codes[at]], start=start, end=start + 1, **stamps)
        kept |= recorder.follow([raised])
        if len(events) == 5:
            recorder.keep(names)
        events[raised.id] = x, whole.values[own], index
    kept |= {key: kept[key].extended(cut) for key, cut in recorder.finish().items()}
    assert len(kept) == len(events)
    for key, samples in kept.items():
        x, values, index = events[key]
        rows = slice(first := max(index - 128, 0), first + len(samples.x))
        assert min(index + 65, len(x)) <= rows.stop <= index + 129
        np.testing.assert_array_equal(samples.x, x[rows])
        np.testing.assert_array_equal(samples.values, values[rows])


def test_a_counter_is_drawn_as_its_rate_with_pauses_blank_and_wild_times_left_out():
    x = np.array([-1e9, *range(0, 200, 10), *range(1000, 1100, 10)], float)
    counter = event(1, start_time=190.0, end_time=190.0, counter=True)
    drawn = Samples(x, 3 * x[:, None]).drawn(counter)
    assert drawn.x.tolist() == [*range(0, 200, 10), 595, *range(1000, 1100, 10)]
    np.testing.assert_array_equal(drawn.values[:, 0], [np.nan, *[3] * 19, np.nan, *[3] * 10])
    assert Samples(x[-5:], x[-5:, None]).drawn(counter) is None


def test_samples_that_do_not_meet_are_not_joined():
    def part(first, stop):
        return Samples(x := np.arange(first, stop, dtype=float), x[:, None])

    joined = part(10, 20).with_all([part(40, 50), part(25, 30), part(19, 26), None, part(5, 12)])
    assert joined.x.tolist() == list(range(5, 30))


def test_an_input_is_quiet_after_a_minute_unless_it_pauses_as_a_habit():
    arrivals = Arrivals()
    for at in (1000, 1001, 1601):
        arrivals.note(at)
    assert [arrivals.facts(1601 + wait)["quiet"] for wait in (59, 61)] == [False, True]
    arrivals.note(2201)
    assert [arrivals.facts(2201 + wait)["quiet"] for wait in (1700, 1900)] == [False, True]
