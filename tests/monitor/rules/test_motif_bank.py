"""A motif rule lets samples wait, and keeps its series packed. Neither may show in its events."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import streamsim as ss
from tests.oracles import euclidean as oracle
from tests.support.streams import cuts, faults, planted, seeds, sine, stream


def repeats(squares, m, history, limit, settle):
    """Return (start, sample count when due) for the best window of each run of repeats."""
    nearest = [
        np.nanmin(row[max(start + m - history, 0) : start], initial=math.inf)
        for start, row in enumerate(squares)
    ]
    found, held, armed = [], None, True
    for start, square in enumerate(nearest):
        if square > limit:
            armed = True
        elif held is not None:
            held, armed = (start, False) if square < nearest[held] else (held, armed)
        elif armed and (not found or start > found[-1][0] + m):
            held, armed = start, False
        if held is not None and start == held + settle:
            found.append((held, start + m))
            held = None
    return found


@pytest.mark.filterwarnings("ignore:All-NaN")
@pytest.mark.parametrize(
    ("faults", "history", "settle", "channels", "normalize"),
    [
        (("offset", "gap"), 1600, 40, 1, True),
        (("spike", "step", "fade"), 300, 0, 1, True),
        (("offset", "gap"), 1600, 16, 1, False),
        (("spike", "gap"), 200, 7, 2, True),
    ],
)
def test_each_repeat_comes_at_its_sample_as_by_brute_force(
    faults, history, settle, channels, normalize
):
    x, m = stream(np.random.default_rng(4), 2000, faults, channels), 8
    squares, tolerances = oracle.self_join(x, m, normalize)
    closest = np.sort(np.nanmin(squares, axis=1))
    limit = (closest[closest > 1e-6][[200, 202]]).mean()
    options = {"max_distance": limit**0.5, "normalize": normalize, "channels": channels}
    rule = ss.MotifRule("m", m, history=history, settle=settle, every_repeat=True, **options)
    monitor, got = ss.Monitor([rule]), []
    for count, point in enumerate(x, 1):
        monitor.update("other", x[-count])
        for event in monitor.update("s", point):
            got.append((event.start, count))
            row = squares[event.start].copy()
            row[event.start :] = row[: max(event.start + m - history, 0)] = np.nan
            oracle.assert_nearest(
                event.distance, event.neighbor.start, row, tolerances[event.start]
            )
    assert len(got) > 5
    assert got == repeats(squares, m, history, limit, settle)


@given(seed=seeds, faults=faults, m=st.sampled_from([6, 40, 300]), normalize=st.booleans())
def test_batches_and_other_series_change_neither_events_nor_state(seed, faults, m, normalize):
    rng = np.random.default_rng(seed)
    channels = int(rng.choice([1, 1, 2]))
    x = stream(rng, 4000, faults, channels)
    x[2500:3200] = x[1700:2400]
    options = {"min_correlation": 0.9} if normalize else {"max_distance": 1, "normalize": False}
    options |= {"settle": rng.choice([None, 0, 5, 900]), "history": rng.choice([1000, 1800])}
    rule = ss.MotifRule("m", m, channels=channels, **options)
    whole, pieces = ss.Monitor([rule]), ss.Monitor([rule])
    expected, got = whole.extend("s", x), []
    for part in cuts(rng, len(x)):
        got += pieces.extend("s", x[part])
        pieces.extend("other", x[::-1][part])
        if (choice := rng.integers(12)) == 0:
            pieces = ss.Monitor.restore(pieces.snapshot())
        elif choice == 1:
            pieces.forget("other")
    assert got == expected
    assert ("s" in pieces.holding()) == ("s" in whole.holding())
    for monitor in (whole, pieces):
        [runner] = monitor._engine.runners
        row = runner.row_of(runner.index.slots["s"])
        monitor.state = {name: each[row].tobytes() for name, each in runner.dump_state().items()}
    assert pieces.state == whole.state
    assert pieces.flush("s") == whole.flush("s")


def test_a_repeat_among_the_samples_that_wait_is_held_and_flushed():
    shape = np.random.default_rng(0).standard_normal(64)
    x = planted(np.random.default_rng(1), 564, 9 * shape, [100, 500], noise=1)
    x[436:500] *= 30  # so that no window repeats but the last few
    monitor = ss.Monitor([ss.MotifRule("m", 64)])
    assert not [event for point in x for event in monitor.update("s", point)]
    assert monitor.holding() == ["s"]
    assert [(event.start, event.neighbor.start) for event in monitor.flush()] == [(500, 100)]


def test_a_new_series_inherits_nothing_from_the_one_whose_row_it_takes():
    x, rule = sine(900), ss.MotifRule("m", 40)
    monitor = ss.Monitor([rule])
    monitor.extend([f"idle-{number}" for number in range(30)], np.zeros(30))
    expected = [(event.start, event.distance) for event in monitor.extend("old", x)]
    monitor.forget("old")
    assert [(event.start, event.distance) for event in monitor.extend("new", x)] == expected != []
