from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from streamsim.formats.tables import TableError
from tests.support.tables import read, times_of

MOMENT = datetime(2024, 1, 13, 15, 4, 5, tzinfo=UTC).timestamp()
MIDNIGHT = datetime(2024, 1, 13, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    "cell",
    [
        "2024-01-13T15:04:05",
        "2024-01-13 15:04:05",
        "2024-01-13T15:04:05Z",
        "2024-01-13T15:04:05.000000000Z",
        "2024-01-13T16:04:05+01:00",
        "2024-01-13 09:34:05 -0530",
        "2024-01-13 15:04:05 UTC",
        "2024-01-13 15:04:05,000",
        "2024/1/13 15:04:05",
        "13/01/2024 15:04:05",
        "13.01.2024, 15:04:05",
        "1/13/2024 3:04:05 PM",
        "1/13/24 3:04:05 p.m.",
        "13-Jan-2024 15:04:05",
        "Sat, 13 Jan 2024 15:04:05 GMT",
        "January 13, 2024 3:04:05pm",
        "20240113150405",
        "20240113T150405Z",
        "1705158245",
    ],
)
def test_spellings_of_one_moment(cell):
    assert times_of([cell]) == [MOMENT]


@pytest.mark.parametrize("cell", ["2024-01-13", "20240113", "13 Jan 2024", "1/13/2024 12:00 AM"])
def test_spellings_of_one_day(cell):
    assert times_of([cell]) == [MIDNIGHT]


def test_date_and_clock_in_two_columns():
    assert read("Time,Date,value\n15:04:05,13/01/2024,1\n") == [("value", MOMENT, 1)]


def test_a_clock_alone_counts_from_midnight():
    assert times_of(["0:01:02.5", "25:00:00"]) == [62.5, 90000]


def test_spreadsheet_serial_dates():
    assert read("date,value\n45304.5,1\n")[0][1] == MIDNIGHT + 43200
    assert times_of(["45304.5"]) == [45304.5]
    assert times_of(["45304.5"], time_unit="excel") == [MIDNIGHT + 43200]


def test_options():
    assert times_of(["250"], time_unit="ms") == [0.25]
    assert times_of(["20240113"], time_unit="s") == [20240113]
    assert times_of(["2024.013 15h04m05"], time_format="%Y.%j %Hh%Mm%S") == [MOMENT]
    local = ["2024-01-13 16:04:05", "2024-01-13 15:04:05Z"]
    assert times_of(local, timezone="Europe/Berlin") == [MOMENT] * 2
    assert times_of(local, timezone="+01:00") == [MOMENT] * 2
    assert times_of(["13/01/24"], day_first=True) == [MIDNIGHT]


@pytest.mark.parametrize(("last", "month"), [("13/02/2024", 2), ("02/13/2024", 1)])
def test_a_much_later_row_settles_day_and_month(last, month):
    first = times_of(["01/02/2024"] * 3000 + [last], piece=4096)[0]
    assert datetime.fromtimestamp(first, UTC).month == month


@pytest.mark.parametrize("piece", [16, 1 << 20])
@pytest.mark.parametrize("step", [600, 3600])
def test_the_hour_that_repeats_when_clocks_go_back(step, piece):
    change = int(datetime(2024, 10, 27, 1, tzinfo=UTC).timestamp())
    expected = [(name, t, 1) for t in range(change - 9000, change + 9000, step) for name in "ab"]
    berlin = ZoneInfo("Europe/Berlin")
    rows = [f"{name},{datetime.fromtimestamp(t, berlin):%F %T},1\n" for name, t, _ in expected]
    assert read("id,time,value\n" + "".join(rows), piece, timezone=berlin.key) == expected
    with pytest.raises(TableError, match="happens twice"):
        read("id,time,value\n" + "".join(rows[::-1]), piece, timezone=berlin.key)


def test_a_pipe_cannot_look_ahead():
    with pytest.raises(TableError, match=r"line 2: .*--day-first"):
        times_of(["01/02/2024"] * 3000 + ["13/02/2024"], piece=4096, live=True)


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        (["01/01/2024", "01/02/2024"], {}, "line 3: '01/02/2024' may.*--day-first or --month"),
        (["24/01/13"], {}, "line 2: .*--day-first"),
        (["13/01/2024", "01/14/2024"], {}, "line 3: '01/14/2024' does not have its day first"),
        (["13/01/2024"], {"day_first": False}, "line 2: .* its month first"),
        (["2024-01-13", "2024-02-30"], {}, "line 3: '2024-02-30' is not a time.*--time-format"),
        (["2024-01-13 10:00", "10:01", "2024-01-13 10:02"], {}, "line 3: '10:01' is not a time"),
        (["2024-01-13 10:00 EST"], {}, "line 2: .* is not a time"),
        (["2024-01-13 13:00 PM"], {}, "line 2: .* is not a time"),
        (["2024-01-13 10:00", "2024-01-13 10:01Z"], {}, "line 3: some times.*--timezone"),
        (["2024-03-31 02:30"], {"timezone": "Europe/Berlin"}, "line 2: .* never"),
        (["2024-01-13"], {"time_format": "%d"}, "line 2: .* does not fit --time-format"),
    ],
)
def test_faults(cells, options, message):
    with pytest.raises(TableError, match=message):
        times_of(cells, **options)


@pytest.mark.parametrize("digits", [5, 6, 10])
@pytest.mark.parametrize("seconds", [1, 60, 600, 3600])
def test_serial_dates_under_another_name_are_not_taken_for_seconds(seconds, digits):
    cells = [f"{45304.5 + row * seconds / 86400:.{digits}f}" for row in range(300)]
    with pytest.raises(TableError, match=r"line 2: .*--time-unit excel or --time-unit s"):
        times_of(cells)
    assert times_of(cells, time_unit="excel")[0] == MIDNIGHT + 43200
    assert times_of(cells, time_unit="s")[0] == 45304.5
    assert read("Time (s),value\n" + "".join(f"{cell},1\n" for cell in cells))[0][1] == 45304.5


@pytest.mark.parametrize("digits", [3, 6])
@pytest.mark.parametrize("rate", [0.1, 1, 2, 10, 25, 30, 50, 60, 120, 128, 250, 256, 360, 1000])
def test_ordinary_seconds_of_that_size_are_read(rate, digits):
    cells = [f"{45304 + row / rate:.{digits}f}" for row in range(300)]
    assert times_of(cells) == [float(cell) for cell in cells]


def test_serial_dates_take_a_zone():
    assert times_of(["45304.5"], time_unit="excel", timezone="+01:00") == [MIDNIGHT + 39600]


def test_serial_dates_on_uneven_whole_minutes_are_not_taken_for_seconds():
    with pytest.raises(TableError, match="--time-unit excel"):
        times_of([f"{45304 + minute / 1440:.9f}" for minute in (0, 11, 24, 35, 52, 63)])
