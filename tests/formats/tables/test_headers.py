"""Several header rows, and numbers above the data."""

import pytest

from streamsim.formats.tables import TableError
from tests.support.tables import read, values_of

ROWS = "2024-05-01 00:00,1.5,20\n2024-05-01 00:10,2.5,21\n2024-05-01 00:20,1,19\n"


def names_of(text, **options):
    return list(dict.fromkeys(name for name, _, _ in read(text, **options)))


@pytest.mark.parametrize(
    "top",
    [
        "Stamp,Flow,Head\n,l/s,m\n",
        "Stamp,Flow,Head\nlocal,litres,metres\n",
        "Timestamp,Flow,Head\nTS,litres,metres\n,Avg,Smp\n",
        "Logger,north,4711\nTimestamp,Flow,Head\nTS,l/s,m\n,Avg,Max\n",
        "Time,Flow,Head\n\n[UTC],[l/s],[m]\nfloat,float,int\n,inlet,outlet\n",
        "Time,Flow,Head\ns,1,m\n",
        "Time,Flow,Head\nHeight,80,60\nmean,1.5,20\n",
        ",pump,pump\n,Flow,Head\ntime,,\n",
        "Device,Bench,North\ntime,Flow,Head\n",
        "Plant,Owner,Kind\n\nStamp,Flow,Head\n",
    ],
)
@pytest.mark.parametrize("delimiter", ",;\t")
def test_the_names_are_found_among_units_and_statistics(top, delimiter):
    assert read((top + ROWS).replace(",", delimiter)) == read("time,Flow,Head\n" + ROWS)


@pytest.mark.parametrize(
    ("top", "names"),
    [
        ("Wind,Temp\nm/s,°C\n", ["Wind", "Temp"]),
        ("Values,\nA,B\n", ["A", "B"]),
        ("Operator,Kim\nA,B\n", ["A", "B"]),
        ("10 m,20 m\n", ["10 m", "20 m"]),
        ("Time,Force\nsec,Newtons\n", ["Force"]),
    ],
)
def test_two_columns(top, names):
    assert names_of(top + "1.5,7\n2.5,3\n3,4\n") == names


def test_names_may_be_symbols_of_units():
    assert names_of("Plant,Owner,Kind\ntime,V,A\n" + ROWS) == ["V", "A"]


def test_dashes_for_units_do_not_hide_numbered_series():
    assert names_of("time,sensor,flow\n-,-,-\n0,7,1.5\n0,8,2.5\n") == ["7", "8"]


def test_joined_files_repeat_their_units():
    top = "time,Flow,Head\nUTC,l/s,m\n"
    assert read(top + ROWS + top + ROWS) == read(top + ROWS + ROWS)


def test_one_column_with_its_unit():
    assert read("Force\nkN\n1\n2\n") == [("Force", None, 1), ("Force", None, 2)]


def test_a_loggers_own_columns_are_neither_names_nor_values():
    top = "Time,Record,Site,UnitID,Flow\nTS,RN,,,l/s\n,,Smp,Smp,Avg\n"
    rows = [f"{row},{row},north,12,{row % 3}.5\n" for row in range(6)]
    assert names_of(top + "".join(rows)) == ["Flow"]
    south = [f"{row},{row + 6},south,12,1\n" for row in range(6)]
    assert names_of(top + "".join(rows + south)) == ["north", "south"]


def test_a_state_keeps_the_names_that_it_holds():
    text = "Timestamp,Record,Flow,anomaly\nTS,RN,l/s,flag2\n0,0,1.5,0\n1,1,2.5,1\n"
    assert names_of(text) == ["Flow"]
    for held in (["Record", "Flow", "anomaly"], ["RN", "l/s", "flag2"]):
        assert names_of(text, known_series=held) == held


SAMPLES = [(row * 7 % 11 - 5) / 4 for row in range(40)]


@pytest.mark.parametrize("top", ["1712000000.0\n32.0\n", "1712000000000\n", "250\n"])
def test_numbers_above_the_data_are_not_samples(top):
    text = top + "".join(f"{value}\n" for value in SAMPLES)
    with pytest.raises(TableError, match=r"line 1: .*--skip-rows.*--rate"):
        read(text)
    assert values_of(text, skip_rows=top.count("\n")) == SAMPLES
    assert values_of(text, skip_rows=0)[-41:] == [float(top.split()[-1]), *SAMPLES]


def test_shorter_rows_above_the_data():
    text = "3\n2\n" + "".join(f"{value},{value},1\n" for value in SAMPLES)
    with pytest.raises(TableError, match="--skip-rows"):
        read(text, time=("none",))
    assert values_of(text, time=("none",), skip_rows=2)[::3] == SAMPLES


def test_rows_between_the_header_and_the_data_can_be_skipped():
    text = "time,a,b\nheight,10,20\nserial,7,8\n0,1,2\n1,3,4\n"
    assert read(text, header_line=1, skip_rows=3) == read("time,a,b\n0,1,2\n1,3,4\n")


@pytest.mark.parametrize("rows", ["t,a\n0,1\n", '{"t":0,"a":1}\n'])
def test_any_number_of_lines_can_be_skipped(rows):
    assert read("5,5\n" * 1500 + rows, 999, skip_rows=1500) == [("a", 0, 1)]
    assert read("5,5\n", skip_rows=3) == []
