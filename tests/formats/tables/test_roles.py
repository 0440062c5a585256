"""Which columns are the time, the series' name and the values."""

import math
import random

import pytest

from streamsim.formats.tables import TableError
from tests.formats.tables.test_headers import names_of
from tests.support.tables import read


def table(header, rows):
    return "".join(",".join(map(str, row)) + "\n" for row in [[header], *rows])


def two_fields(count, hosts="h", slower=1, offset=7):
    """Return rows of `power` and then of `heat`, which comes at other times."""
    power = [(60 * t, host, "power", 2000 + t) for t in range(count) for host in hosts]
    times = range(0, count, slower)
    return power + [(60 * t + offset, host, "heat", 50 + t) for t in times for host in hosts]


@pytest.mark.parametrize("count", [12, 1500])
@pytest.mark.parametrize(("slower", "offset"), [(1, 0), (1, 7), (1, 30), (4, 7)])
@pytest.mark.parametrize("order", ["by field", "by time", "newest first"])
def test_a_text_column_that_tells_series_apart_is_in_the_name(count, slower, offset, order):
    rows = two_fields(count, "hk", slower, offset)
    rows = rows if order == "by field" else sorted(rows, reverse=order == "newest first")
    found = read(table("time,host,what,value", rows), piece=20_000)
    assert found == [(f"{host}/{what}", time, value) for time, host, what, value in rows]


def test_in_a_fleet_so_large_that_the_first_rows_have_one_field():
    rows = sorted(two_fields(5, [f"h{n}" for n in range(1100)]))
    assert len(names_of(table("time,host,what,value", rows), piece=30_000)) == 2200


def test_on_a_pipe_and_with_no_other_name():
    text = table("time,what,value", [(t, what, v) for t, _, what, v in two_fields(9)])
    assert names_of(text, live=True) == ["power", "heat"]


@pytest.mark.parametrize(
    "state",
    [
        lambda row: "north",
        lambda row: "on" if row // 25 % 2 else "off",
        lambda row: "high" if row in (5, 90, 97, 300, 1200) else "usual",
        lambda row: f"entry {row}",
        lambda row: ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"][row % 7],
    ],
)
def test_a_column_that_only_describes_one_series_is_not(state):
    rows = [(row, "h", state(row), row % 5) for row in range(1500)]
    assert names_of(table("time,host,what,value", rows)) == ["h"]


def test_a_column_that_changes_at_random_is_asked_about():
    draw = random.Random(0)
    text = table("time,host,what,value", [(t, "h", draw.choice("ab"), 1) for t in range(99)])
    with pytest.raises(TableError, match=r"--series 'host,what', or --series 'host'"):
        read(text)
    assert sorted(names_of(text, series=("host,what",))) == ["h/a", "h/b"]
    assert names_of(text, series=("host",)) == names_of(text, known_series=["h"]) == ["h"]


@pytest.mark.parametrize(
    "times",
    [
        [row / 100 for row in range(20)],
        [round(row / 120, 3) for row in range(50)],
        [100 * row + row % 3 for row in range(50)],
        [*range(30), *range(70, 99)],
        list(range(30, 0, -1)),
    ],
)
def test_an_evenly_spaced_first_column_is_the_time(times):
    text = table("X,Force", [(time, row % 7) for row, time in enumerate(times)])
    assert read(text) == [("Force", time, row % 7) for row, time in enumerate(times)]
    assert names_of(text, known_untimed=True) == ["X", "Force"]


@pytest.mark.parametrize(
    ("header", "first"),
    [
        ("meter,load", [round(9 * row + 30 * math.sin(row / 9), 1) for row in range(99)]),
        ("level,load", [round(math.sin(row / 20), 3) for row in range(25)]),
        ("level,load", [row // 3 for row in range(60)]),
        ("channel_1,channel_2", range(30)),
    ],
)
def test_other_rising_columns_are_series(header, first):
    assert names_of(table(header, [(x, 1.5) for x in first])) == header.split(",")


@pytest.mark.parametrize(
    "name", ["anomaly", "is_anomaly", "isOutlier", "Changepoint", "class_label"]
)
def test_labels_are_not_sensors_but_measurements_of_that_name_are(name):
    assert names_of(f"time,flow,{name}\n0,1.5,0.0\n1,2,1.0\n2,2,NaN\n") == ["flow"]
    assert names_of(f"time,flow,{name}\n0,1.5,0.3\n1,2,1.0\n") == ["flow", name]
    assert names_of(f"time,flow,{name}\n0,1.5,0\n1,2,1\n", values=(name,)) == [name]


def test_a_column_named_value_is_never_the_time():
    assert names_of(table("value,other", [(row, 1.5) for row in range(30)])) == ["value"]


def in_turns(header, names):
    return table(header, [(t, name, t % 7 + 0.5) for t in range(12) for name in names])


@pytest.mark.parametrize("header", ["time,where,value", "time,where,level", "time,sensor,level"])
@pytest.mark.parametrize("names", [["10 m", "20 m"], ["3.3V", "5V", "12V"], ["1 North", "2 South"]])
def test_names_may_look_like_numbers_with_units(header, names):
    assert names_of(in_turns(header, names)) == names


def test_readings_with_units_are_no_names_under_a_coarse_clock():
    rows = [(row // 4, f"2{row // 3 % 3} °C", row % 5) for row in range(60)]
    assert names_of(table("time,heat,load", rows)) == ["heat", "load"]


@pytest.mark.parametrize("note", ["label", "unit", "description"])
def test_a_note_that_tells_apart_rows_with_the_same_time_is_a_name(note):
    assert names_of(in_turns(f"time,{note},value", ["cpu", "ram"])) == ["cpu", "ram"]


def test_a_number_that_does_so_is_asked_about():
    text = in_turns("time,core,value", [0, 1])
    with pytest.raises(TableError, match="--series 'core', or --series none"):
        read(text)
    assert names_of(text, series=("core",)) == ["0", "1"]
    assert names_of(text, series=("none",)) == names_of(text, known_series=["value"]) == ["value"]


@pytest.mark.parametrize("count", [40, 1500])
def test_text_that_changes_where_time_steps_back_need_not_be_a_name(count):
    summer = [(t, "h", "CEST", 1) for t in range(count)]
    winter = [(t, "h", "CET", 2) for t in range(count - 6, 2 * count)]
    for rows in (summer + winter, winter[6:] + summer):  # also files joined in the wrong order
        assert names_of(table("time,host,zone,value", rows), piece=20_000) == ["h"]
