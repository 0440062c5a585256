"""Wild times, and clocks that are set back."""

import random
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from streamsim.formats.tables import blocks
from streamsim.formats.tables.templates import read_sampled
from streamsim_connectors.files import PointSource, ReadOptions, load_series, read_points, spool
from tests.connectors.files.test_resume import Runs, stream, values
from tests.connectors.files.test_source import pipe, rows_of, write

WILD = 99999


def with_wild(rows, *places):
    return [(n, WILD if at in places else t, v) for at, (n, t, v) in enumerate(rows)]


@pytest.mark.parametrize("places", [(0,), (1,), (10,), (19,), (5, 12), (5, 6, 7)])
def test_a_pipe_goes_on_after_a_wild_time(tmp_path, places):
    rows = with_wild(stream(0, 20), *places)
    text = write(tmp_path / "in.csv", rows).read_text()
    assert rows_of(read_points(pipe(tmp_path, text))) == rows


@pytest.mark.parametrize(
    "times", [[1, 2, 3, 5, 4], [1, 2, 3, WILD, 2], [1, 2, WILD, WILD + 2, WILD + 1]]
)
def test_any_other_step_back_on_a_pipe_is_refused(tmp_path, times):
    text = "time,value\n" + "".join(f"{time},0.5\n" for time in times)
    with pytest.raises(ValueError, match="line 6: time runs backwards"):
        list(read_points(pipe(tmp_path, text)))


@pytest.mark.parametrize("piece", [1, 1000])
@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize("start", [0, 5, 20], ids=["grown", "overlapping", "next"])
@pytest.mark.parametrize("place", [10, 19])
def test_a_wild_time_does_not_make_later_input_old(tmp_path, place, start, live, piece):
    rows, runs = with_wild(stream(0, 60), place), Runs(tmp_path)
    for part in (rows[:20], rows[:20], rows[start:40], rows[start:]):
        runs.run(part, live=live, piece=piece)
    if not live and place == 10:  # a file shows the row to be out of place
        del rows[place]
    assert runs.passed == values(rows)


def test_a_wild_time_in_a_shuffled_file(tmp_path):
    rows, runs = with_wild(stream(0, 20), 10), Runs(tmp_path)
    runs.run(random.Random(0).sample(rows, 20))
    runs.run(stream(20, 30))
    assert sorted(runs.passed) == values(stream(0, 30))


def test_a_wild_time_among_runs_of_one_row(tmp_path):
    rows, runs = with_wild(stream(0, 8), 4), Runs(tmp_path)
    for row in rows:
        runs.run([row])
    assert runs.passed == values(rows)


@pytest.mark.parametrize("piece", [1, 1000])
@pytest.mark.parametrize("cut", [0, 1])
@pytest.mark.parametrize("start", [0, 5, 10, 11])
def test_a_real_pause_at_the_end_of_a_run_loses_and_repeats_nothing(tmp_path, start, cut, piece):
    rows, runs = stream(0, 10) + stream(5000, 5010), Runs(tmp_path)
    runs.run(rows[:11], piece=piece, cut=cut)
    runs.run(rows[start:15], piece=piece)
    runs.run(rows, piece=piece)
    assert runs.passed == values(rows)
    with pytest.raises(ValueError, match="--skip-old"):
        runs.run(stream(100, 110))


def test_only_the_wild_row_is_dropped(tmp_path):
    rows, runs = with_wild(stream(0, 10) + stream(5000, 5001), 4), Runs(tmp_path)
    runs.run(rows)
    assert runs.passed == values(rows[:4] + rows[5:])


CHANGES = {
    "Europe/Berlin": datetime(2024, 10, 27, 1, tzinfo=UTC),
    "America/New_York": datetime(2023, 11, 5, 6, tzinfo=UTC),
    "America/Santiago": datetime(2024, 4, 7, 3, tzinfo=UTC),
    "Australia/Sydney": datetime(2024, 4, 6, 16, tzinfo=UTC),
}


def local_rows(zone, step, shown_in=None, names="a"):
    change, clock = int(CHANGES[zone].timestamp()), ZoneInfo(shown_in or zone)
    times = range(change - 9000, change + 9000, step)
    return [(n, f"{datetime.fromtimestamp(t, clock):%F %T}", t) for t in times for n in names]


@pytest.mark.parametrize("zone", CHANGES)
@pytest.mark.parametrize("step", [10, 1800])
@pytest.mark.parametrize("order", ["oldest first", "newest first", "shuffled"])
def test_a_repeated_hour_is_not_interleaved(tmp_path, zone, step, order):
    rows = local_rows(zone, step, names="ab")
    if order == "shuffled":
        random.Random(0).shuffle(rows)
    path = write(tmp_path / "in.csv", rows[::-1] if order == "newest first" else rows)
    with pytest.raises(ValueError, match=r"two runs.*daylight saving.*--timezone"):
        load_series(path)


def test_the_message_names_the_line_and_its_option_settles_it(tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "PIECE_BYTES", 256)
    rows = local_rows("Europe/Berlin", 600)
    path = write(tmp_path / "in.csv", rows)
    with pytest.raises(ValueError, match="line 17: the clock goes back"):
        load_series(path)
    with pytest.raises(ValueError, match="the clock goes back"):
        read_sampled(path)
    [series] = load_series(path, ReadOptions(timezone="Europe/Berlin")).values()
    assert series.times.tolist() == values(rows)


@pytest.mark.parametrize("order", ["newest first", "shuffled", "a late row"])
def test_utc_through_that_night_is_still_sorted(tmp_path, order):
    rows = local_rows("Europe/Berlin", 10, shown_in="UTC")
    mixed = {
        "newest first": rows[::-1],
        "shuffled": random.Random(0).sample(rows, len(rows)),
        "a late row": [*rows[:1400], rows[1401], rows[1400], *rows[1402:]],
    }[order]
    [series] = load_series(write(tmp_path / "in.csv", mixed)).values()
    assert series.times.tolist() == values(rows)


def timed(times, name="a"):
    return [(name, time, row) for row, time in enumerate(times)]


def jittered(times, seed=0):
    draw = random.Random(seed)
    return [round(time + draw.uniform(0, 0.8), 3) for time in times]


SET_BACK = {  # the times, and the row at which the second run starts
    "the same times": ([*range(50), *range(40, 90)], 50),
    "by two rows": ([*range(50), *range(48, 90)], 50),
    "off the beat": ([*range(50), *(time + 0.25 for time in range(40, 90))], 50),
    "jittered": (jittered([*range(50), *range(30, 90)]), 50),
    "at another rate": ([*range(100), *(time + 0.5 for time in range(0, 100, 4))], 100),
    "to the start, often": ([*range(30)] * 40, 30),
    "coarse": ([time // 4 for time in (*range(200), *range(100, 300))], 200),
}


@pytest.mark.parametrize("kind", SET_BACK)
def test_sorting_never_interleaves_two_runs(tmp_path, monkeypatch, kind):
    monkeypatch.setattr(spool, "RUN_BYTES", 1000)
    times, second = SET_BACK[kind]
    path = write(tmp_path / "in.csv", timed(times) + timed(range(200), "b"))
    with pytest.raises(ValueError, match=f"line {second + 2}: the clock goes back"):
        load_series(path)
    as_they_come = load_series(path, ReadOptions(time=("none",)))["a"]
    assert as_they_come.values.tolist() == list(range(len(times)))
    assert load_series(path, ReadOptions(sort=True))["a"].times.tolist() == sorted(times)


def delayed(count, share, most):
    draw = random.Random(1)
    return sorted(range(count), key=lambda t: t + (draw.random() < share) * draw.uniform(0, most))


DISORDERED = {
    "joined in the wrong order": [*range(100, 200), *range(100), *range(200, 300)],
    "exports that overlap": [*range(100), *range(50, 200), *range(70, 300)],
    "an outage sent later": [*range(50), *range(90, 200), *range(50, 90)],
    "retries at the end": sorted(range(1000), key=lambda time: time % 25 == 3),
    "a few late": delayed(20_000, 0.02, 50),
    "many late": delayed(20_000, 0.2, 20),
    "all a little late": delayed(20_000, 1, 3),
    "shuffled": random.Random(0).sample(range(20_000), 20_000),
}


@pytest.mark.parametrize("kind", DISORDERED)
@pytest.mark.parametrize("per_second", [1, 5])
def test_mere_disorder_is_sorted(tmp_path, kind, per_second):
    if per_second > 1 and kind in ("exports that overlap", "shuffled"):
        per_second = 0.2  # within a second, the order of these would be lost
    rows = [("a", row // per_second, row) for row in DISORDERED[kind]]
    series = load_series(write(tmp_path / "in.csv", rows))["a"]
    assert series.times.tolist() == sorted(time for _, time, _ in rows)


def test_a_watch_leaves_a_pipes_clock_to_the_monitor(tmp_path):
    rows = local_rows("Europe/Berlin", 600)
    path = pipe(tmp_path, write(tmp_path / "in.csv", rows).read_text())
    with PointSource(path, allow_late=True) as source:
        assert values(rows_of(source)) == values(rows)


@pytest.mark.parametrize("live", [False, True])
def test_rows_without_a_time_are_dropped_and_reported(tmp_path, caplog, live):
    path = write(tmp_path / "in.csv", timed([0, 1, "", 3, "NaT", 5, 6]))
    series = load_series(pipe(tmp_path, path.read_text()) if live else path)["a"]
    assert series.values.tolist() == series.times.tolist() == [0, 1, 3, 5, 6]
    assert caplog.messages[-1].endswith("line 4: the row has no time; dropped 2 such rows")


def test_a_rate_gives_each_series_its_times(tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "PIECE_BYTES", 16)
    path = write(tmp_path / "in.csv", [(name, 9, 1) for name in "aabab" * 3])
    series = load_series(path, ReadOptions(rate=4))
    assert series["a"].times.tolist() == [row / 4 for row in range(9)]
    assert series["b"].times.tolist() == [row / 4 for row in range(6)]
