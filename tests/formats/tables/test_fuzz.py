"""Seeded property tests: any way of saving a table reads back, and nothing else crashes."""

import csv
import io
import json
from datetime import UTC, datetime, timedelta, timezone

from hypothesis import given, settings
from hypothesis import strategies as st

from streamsim.formats.tables import TableError
from tests.formats.tables.test_layouts import SAME_AS_CLEAN
from tests.support.tables import read, times_of

numbers = st.none() | st.floats(allow_nan=False, allow_infinity=False)
names = st.text('abé;,"\t x', min_size=1, max_size=6).map(lambda text: f"s{text}s")
moments = st.datetimes(datetime(1972, 1, 1), datetime(2200, 1, 1), timezones=st.just(UTC))
points = st.lists(st.tuples(names, moments, numbers), min_size=1, max_size=20)
pieces = st.sampled_from([1, 7, 1 << 20])


def expected(rows):
    return [(name, moment.timestamp(), value) for name, moment, value in rows]


@settings(max_examples=150)
@given(
    points,
    st.sampled_from(",;\t|"),
    st.sampled_from(".,"),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["", "\ufeff", "Export of 2 May\n\n"]),
    st.permutations(range(3)),
    pieces,
)
def test_csv_reads_back(rows, delimiter, mark, newline, quoting, top, order, piece):
    rows = [("first", rows[0][1], 0.5), *rows]
    cells = [["series", "time", "value"]] + [
        [name, moment.isoformat(), "" if value is None else repr(value).replace(".", mark)]
        for name, moment, value in rows
    ]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator=newline, quoting=quoting)
    writer.writerows([row[index] for index in order] for row in cells)
    assert read(top + text.getvalue(), piece) == expected(rows)


@given(points, pieces)
def test_json_lines_read_back(rows, piece):
    records = ({"series": name, "time": at.isoformat(), "value": v} for name, at, v in rows)
    assert read("".join(json.dumps(record) + "\n" for record in records), piece) == expected(rows)


@settings(max_examples=150)
@given(
    st.lists(moments, min_size=1, max_size=8),
    st.sampled_from(["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y", "%B %d, %Y"]),
    st.sampled_from(["%H:%M:%S.%f%z", "%I:%M:%S.%f %p %z"]),
    st.integers(-48, 56),
)
def test_dates_are_right_or_refused(chosen, date, clock, quarters):
    local = [moment.astimezone(timezone(timedelta(minutes=15 * quarters))) for moment in chosen]
    doubtful = date[:5] in ("%d/%m", "%m/%d", "%d.%m") and all(at.day <= 12 for at in local)
    try:
        result = times_of([moment.strftime(f"{date} {clock}") for moment in local])
    except TableError as error:
        result = "--day-first" in str(error)
    refused = doubtful and any(at.day != at.month for at in local)
    assert result == (refused or [moment.timestamp() for moment in chosen])


SEEDS = [
    *SAME_AS_CLEAN.values(),
    "date,time,host,a,b\n13/01/2024,1:02:03 PM,x,1,2\n14/01/2024,01:02:03.5 +0100,y,3,4\n",
    "time,value\n2024-01-13T10:00:00Z,1\n2024-01-13T10:00:01Z,2\n",
    "time,value\n20240113,1\n20240114,2\n",
    '{"time":"2024-01-13","id":1,"value":[1,2]}\n{"time":"2024-01-14","id":1,"value":[3,4]}\n',
]
debris = st.text('\n\r,;\t "#{}[]:./-+e0139TZ\0\x1fé٣²', max_size=4).map(str.encode) | st.binary(
    max_size=2
)
edits = st.lists(st.tuples(st.integers(0, 120), st.integers(0, 6), debris), max_size=4)


@settings(max_examples=600)
@given(st.sampled_from(SEEDS), edits, pieces, st.booleans())
def test_damaged_tables_are_read_or_refused(seed, changes, piece, live):
    data = seed.encode()
    for position, length, inserted in changes:
        position %= len(data) + 1
        data = data[:position] + inserted + data[position + length :]
    try:
        rows, message = read(data, piece, live), "in.csv"
    except TableError as error:
        rows, message = [], str(error)
    assert message.startswith("in.csv")
    assert all(name and (time is None or abs(time) < float("inf")) for name, time, _ in rows)
