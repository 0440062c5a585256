"""However a stream is cut into files, resuming passes each of its points on exactly once."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamsim import Monitor
from streamsim_connectors.files import PointSource, ReadOptions
from streamsim_connectors.files.resume import Resumption
from streamsim_connectors.files.state import ReadHistory, WatchState, load_state, save_state
from tests.connectors.files.test_source import pipe


class Runs:
    """Runs that share a state file. `passed` is all that they handed to the monitor."""

    def __init__(self, folder, timed=True):
        self.folder, self.passed = folder, []
        self.options = ReadOptions(time=() if timed else ("none",))

    def run(self, rows, *, cut=0, live=False, skip_old=False, last_run=False, piece=1 << 20):
        text = "series,time,value\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)
        path = self.folder / "in.csv"
        path.write_text(text[: len(text) - cut])
        path = pipe(self.folder, text) if live else path
        state = load_state(self.folder / "state")
        try:
            with PointSource(path, self.options, allow_late=True) as source:
                history = state.history if state else ReadHistory()
                resumption = Resumption(history, source, skip_old=skip_old, last_run=last_run)
                parts = [c[i : i + piece] for c in source for i in range(0, len(c), piece)]
                chunks = [fresh for part in parts for fresh in resumption.admit(part)]
                chunks += resumption.finish()
        finally:
            path.unlink()
        save_state(self.folder / "state", WatchState(Monitor(), resumption.history()))
        self.passed += [value for chunk in chunks for value in chunk.values.tolist()]
        return resumption


def stream(start, stop, name="a"):
    return [(name, time, 1000 + time) for time in range(start, stop)]


def values(rows):
    return [value for _, _, value in rows]


@settings(max_examples=100)
@given(st.data(), st.booleans())
@pytest.mark.slow
def test_any_sequence_of_exports(tmp_path_factory, data, timed):
    steps = data.draw(st.lists(st.tuples(st.sampled_from("ab"), st.integers(0, 1)), max_size=30))
    rows, time = [], 0
    for name, step in [("a", 0), ("b", 0), *steps]:
        time += step
        rows.append((name, time, 1000 + len(rows)))
    runs, start, stop, earlier = Runs(tmp_path_factory.mktemp("resume"), timed), 0, 2, []
    piece = data.draw(st.sampled_from([1, 3, 1000]))
    while True:
        runs.run(rows[start:stop], piece=piece)
        earlier.append((start, stop))
        if data.draw(st.booleans()):
            runs.run(rows[slice(*data.draw(st.sampled_from(earlier)))], piece=piece)
        if stop == len(rows):
            break
        whole_times = [i for i in range(1, stop) if rows[i - 1][1] < rows[i][1]]
        overlapping = [0, *whole_times] if timed else [start]
        start = data.draw(st.sampled_from([stop, *overlapping]))
        stop = data.draw(st.integers(stop + 1, len(rows)))
    assert runs.passed == values(rows)


@pytest.mark.parametrize("timed", [True, False])
@pytest.mark.parametrize("cut", [1, 3])
def test_a_file_caught_in_mid_line(tmp_path, timed, cut):
    runs = Runs(tmp_path, timed)
    for stop in (5, 5, 8):
        assert runs.run(stream(0, stop), cut=cut).last_line
    runs.run(stream(0, 10))
    assert runs.passed == values(stream(0, 10))


@pytest.mark.parametrize("timed", [True, False])
def test_files_that_never_end_their_last_line(tmp_path, timed):
    runs = Runs(tmp_path, timed)
    for start in (0, 5, 0, 5, 10):
        runs.run(stream(start, start + 5), cut=1)
    runs.run(stream(10, 15), cut=1, last_run=True)
    assert runs.passed == values(stream(0, 15))


def test_a_replayed_pipe(tmp_path):
    runs = Runs(tmp_path)
    runs.run(stream(0, 5), live=True)
    assert runs.run(stream(2, 9), live=True, piece=2).skipped == 3
    assert runs.passed == values(stream(0, 9))


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize(
    "rows",
    [
        pytest.param([("a", time, 7) for time in range(10, 25)], id="the clock restarts"),
        pytest.param(
            [*stream(10, 12), ("a", 12, 7), *stream(13, 25)], id="an old value was edited"
        ),
        pytest.param([*stream(10, 13), ("a", 12.5, 7), *stream(13, 25)], id="a late row"),
        pytest.param([("a", 9.6, 7), ("a", 9.8, 7)], id="from before it began"),
    ],
)
def test_old_points_that_were_never_read_are_refused(tmp_path, rows, live):
    runs = Runs(tmp_path)
    runs.run(stream(10, 20))
    with pytest.raises(ValueError, match=r"series 'a' has points from before.*--skip-old"):
        runs.run(rows, live=live)
    assert runs.run(rows, live=live, skip_old=True).forced
    assert runs.passed == values(stream(10, 20) + [row for row in rows if row[1] >= 20])


def test_an_earlier_days_file_is_refused(tmp_path):
    runs = Runs(tmp_path)
    runs.run(stream(10, 20))
    with pytest.raises(ValueError, match="has points from before"):
        runs.run(stream(0, 10))


@pytest.mark.parametrize("origin", [0, 1_700_000_000])
@pytest.mark.parametrize("cut", [100, 110, 170])
@pytest.mark.parametrize("piece", [1, 1000])
def test_a_pipe_whose_clock_restarts_between_runs_or_in_one(tmp_path, origin, cut, piece):
    runs, times = Runs(tmp_path), [*range(origin, origin + 100), *range(150)]
    rows = [("a", time, 1000 + number) for number, time in enumerate(times)]
    for part in (rows[:cut], rows[cut:180], rows[180:]):
        runs.run(part, live=True, piece=piece)
    assert runs.run(rows[180:], live=True, piece=piece).skipped == 70
    assert runs.passed == values(rows)


def test_a_new_series_may_start_in_the_past(tmp_path):
    runs = Runs(tmp_path)
    runs.run(stream(10, 20))
    runs.run(stream(0, 5, "b"))
    assert runs.passed == values(stream(10, 20) + stream(0, 5))


def test_times_cannot_come_or_go(tmp_path):
    Runs(tmp_path, timed=False).run(stream(0, 5))
    with pytest.raises(ValueError, match="--time none"):
        Runs(tmp_path).run(stream(5, 9))


def test_any_damage_to_the_state_is_refused(tmp_path):
    Runs(tmp_path).run(stream(0, 5))
    path = tmp_path / "state"
    good = path.read_bytes()
    for at in range(len(good)):
        for bad in (good[:at], good[:at] + bytes([good[at] ^ 1]) + good[at + 1 :]):
            path.write_bytes(bad)
            with pytest.raises(ValueError, match=r"damaged|not a streamsim state"):
                load_state(path)
    path.write_bytes(good[:16] + b"\x03" + good[17:])
    with pytest.raises(ValueError, match="newer streamsim"):
        load_state(path)


@pytest.mark.parametrize("piece", [1, 1000])
def test_a_disordered_pipe_can_be_replayed_and_followed(tmp_path, piece):
    rows, runs = stream(0, 40), Runs(tmp_path)
    first = [*rows[:8], *rows[9:20], rows[8], *rows[15:18]]
    more = [*rows[20:30], *rows[:3]]
    runs.run(first, live=True, piece=piece)
    assert runs.run(first + more, live=True, piece=piece).skipped == 19
    assert runs.run(rows[25:28] + rows[30:], live=True, piece=piece).skipped == 3
    assert runs.passed == values(first + first[19:] + more + rows[30:])
