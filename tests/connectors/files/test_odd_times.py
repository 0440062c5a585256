"""Wild times, and the hour that repeats when daylight saving ends."""

import random
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from streamsim.formats.tables import blocks, read_template
from streamsim_connectors.files import ReadOptions, load_series, read_points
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
@pytest.mark.parametrize("order", ["oldest first", "newest first", "shuffled", "pipe"])
def test_a_repeated_hour_is_not_interleaved(tmp_path, zone, step, order):
    rows = local_rows(zone, step, names="ab")
    if order == "shuffled":
        random.Random(0).shuffle(rows)
    path = write(tmp_path / "in.csv", rows[::-1] if order == "newest first" else rows)
    with pytest.raises(ValueError, match=r"comes twice.*daylight saving.*--timezone"):
        load_series(pipe(tmp_path, path.read_text()) if order == "pipe" else path)


def test_the_message_names_the_line_and_its_option_settles_it(tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "PIECE_BYTES", 256)
    rows = local_rows("Europe/Berlin", 600)
    path = write(tmp_path / "in.csv", rows)
    with pytest.raises(ValueError, match="line 17: the hour from 2024-10-27 02:00 comes twice"):
        load_series(path)
    with pytest.raises(ValueError, match="comes twice"):
        read_template(path)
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
