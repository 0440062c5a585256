import pytest

from streamsim.formats.tables import TableError
from tests.support.tables import values_of


def column(cells, delimiter=";"):
    rows = (f'{row}{delimiter}"{cell}"\n' for row, cell in enumerate(cells))
    return f"time{delimiter}value\n" + "".join(rows)


@pytest.mark.parametrize("delimiter", ";,\t")
@pytest.mark.parametrize(
    "cells",
    [
        ["1234.5", "-0.25", "1000"],
        ["1,234.5", "-.25", "1,000"],
        ["1.234,5", "-0,25", "1.000"],
        ["1 234,5", "\N{MINUS SIGN}0,25", "1\N{NO-BREAK SPACE}000"],
        ["1'234.5", "-0.25", "+1'000"],
        ["1,2345E+03", "-2,5e-1", "1e3"],
        ["1234.5%", "-0.25 %", "$1000"],
    ],
)
def test_spellings(cells, delimiter):
    assert values_of(column(cells, delimiter)) == [1234.5, -0.25, 1000]


@pytest.mark.parametrize(("cell", "delimiter"), [("1,234", ";"), ("1.234", ";"), ("1,234", ",")])
def test_a_number_with_two_readings_is_refused(cell, delimiter):
    with pytest.raises(TableError, match=f"line 3: '{cell}' may be.*--decimal"):
        values_of(column(["7", cell], delimiter))


def test_the_option_settles_it():
    assert values_of(column(["1,234"]), decimal=",") == [1.234]
    assert values_of(column(["1,234"]), decimal=".") == [1234]


def test_a_much_later_row_settles_it():
    assert values_of(column(["1.234"] * 3000 + ["0,5"]), piece=4096)[0] == 1234
    assert values_of(column(["1.234"] * 3000 + ["0.5"]), piece=4096)[0] == 1.234


@pytest.mark.parametrize("piece", [1, 7])
@pytest.mark.slow
def test_a_fault_met_while_looking_ahead_is_reported(piece):
    with pytest.raises(TableError, match="line 1004: the row has 3 cells"):
        values_of(column(["1"] * 1001 + ["1.234"]) + "5;6;7\n", piece=piece)


@pytest.mark.parametrize("cells", [["0.5", "1,5"], ["0,5", "1.5"]])
def test_two_decimal_marks_are_refused(cells):
    with pytest.raises(TableError, match=r"line 3: .*decimal mark"):
        values_of(column(cells))


@pytest.mark.parametrize(
    ("cell", "value"),
    [("NA", None), ('""', None), (" ", None), (" 2.5 ", 2.5), ('"1,234.5"', 1234.5), ("5%", 5)],
)
def test_an_untidy_number_after_many_tidy_ones(cell, value):
    text = "time,value\n" + "1,0.5\n" * 1500 + f"2,{cell}\n3,0.25\n"
    assert values_of(text, piece=512)[-3:] == [0.5, value, 0.25]


@pytest.mark.parametrize(
    "unit", [" °C", "°C", "\N{NO-BREAK SPACE}kWh", "V", " m/s²", " m3", " µg/m3", " deg C", "km/h"]
)
@pytest.mark.parametrize("cells", [["12.5", "-3", "1e3"], ["12,5", "-3", "1 000"]])
def test_a_unit_after_each_number(unit, cells):
    cells = [cell + unit for cell in cells]
    assert values_of(column([*cells, "0", "", "n/a"])) == [12.5, -3, 1000, 0, None, None]
    assert values_of("\n".join(["Level", *cells])) == [12.5, -3, 1000]


@pytest.mark.parametrize("cells", [["950 W", "1.2 kW"], ["950", "1.2 K"], ["1.5", "12x"]])
def test_a_unit_that_changes_is_refused(cells):
    with pytest.raises(TableError, match=f"line 5: '{cells[1]}' is not"):
        values_of(column([cells[0]] * 3 + [cells[1]]))


def test_each_series_has_its_own_unit():
    assert values_of("time,sensor,value\n0,a,5 °C\n0,b,40 %\n1,a,6 °C\n") == [5, 40, 6]


def test_codes_are_no_quantities():
    text = "time,{},level\n0,1A,5\n0,{},6\n"
    assert values_of(text.format("bed", "2A")) == values_of(text.format("bay", "1C")) == [5, 6]
