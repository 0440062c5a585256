import pytest

from streamsim.formats.tables import ReadOptions, TableError
from streamsim.formats.tables.blocks import MAX_ROW_BYTES
from tests.support.tables import read, values_of

CLEAN = [("value", 0.0, 1.5), ("value", 0.5, -2.25), ("value", 1.0, 3.0)]
ROWS = "0,1.5\n0.5,-2.25\n1,3\n"

SAME_AS_CLEAN = {
    "plain": "time,value\n" + ROWS,
    "no header": ROWS,
    "no last line end": "time,value\n" + ROWS.rstrip(),
    "bom": "\ufefftime,value\n" + ROWS,
    "crlf": ("time,value\n" + ROWS).replace("\n", "\r\n"),
    "cr": ("time,value\n" + ROWS).replace("\n", "\r"),
    "upper case": "TIME,VALUE\n" + ROWS,
    "units in names": "Time (s),Value [mV]\n" + ROWS,
    "dashes for units": "time,value\n,-\n" + ROWS,
    "units row": "time,value\ns,mV\n" + ROWS,
    "units and statistics": "time,value\ns,mV\n,Avg\ndouble,float\n" + ROWS,
    "unit in each cell": "time,value\n0,1.5 mV\n0.5,-2.25 mV\n1,3 mV\n",
    "a row without a time": "time,value\n0,1.5\n,9\n0.5,-2.25\nNaN,x\n1,3\n",
    "tabs": ("time,value\n" + ROWS).replace(",", "\t"),
    "bars": ("time,value\n" + ROWS).replace(",", "|"),
    "spaces": "time  value\n  0   1.5\n0.5 -2.25 \n  1     3\n",
    "spaces, no header": "0 1.5\n0.5 -2.25\n1 3\n",
    "semicolons": "time;value\n0;1,5\n0,5;-2,25\n1;3\n",
    "quoted decimal commas": 'time,value\n0,"1,5"\n"0,5","-2,25"\n1,3\n',
    "sep line": "sep=;\ntime;value\n0;1,5\n0,5;-2,25\n1;3\n",
    "padded": "time , value\n0 , 1.5\n0.5 , -2.25\n 1 , 3 \n",
    "all quoted": '"time","value"\n"0","1.5"\n"0.5","-2.25"\n"1","3"\n',
    "empty rows": "\ntime,value\n\n0,1.5\n,\n0.5,-2.25\n  \n1,3\n,\n\n",
    "title": "Pump 7, north hall\nExported 2024-01-02\n\ntime,value\n" + ROWS,
    "padded title": "Pump 7,\n,\ntime,value\n" + ROWS,
    "date as title": "2024-01-02,\ntime,value\n" + ROWS,
    "title, no header": "Pump 7 in the north hall\n" + ROWS,
    "metadata": "Rate,120\nGain,2.5\ntime,value\n" + ROWS,
    "comments": "# by hand, today\ntime,value\n0,1.5\n# a,b\n0.5,-2.25\n1,3\n",
    "numpy header": "# time,value\n" + ROWS,
    "joined files": "time,value\n0,1.5\n\ufeffTime,Value\n0.5,-2.25\n1,3\n",
    "trailing commas": "time,value,\n0,1.5,\n0.5,-2.25,\n1,3,\n",
    "trailing commas in rows": "time,value\n0,1.5,\n0.5,-2.25,\n1,3,\n",
    "pandas index": ",time,value\n0,0,1.5\n1,0.5,-2.25\n2,1,3\n",
    "database ids": "id,time,value\n7,0,1.5\n8,0.5,-2.25\n9,1,3\n",
    "value first": "value,time\n1.5,0\n-2.25,0.5\n3,1\n",
    "notes": 'time,value,note\n0,1.5,"two\nlines, ""quoted"""\n0.5,-2.25,5" pipe\n1,3\n',
    "labels": "time,value,label\n0,1.5,0\n0.5,-2.25,1\n1,3,0\n",
    "json": '{"time":0,"value":1.5}\n{"value":-2.25,"time":0.5}\n{"time":1,"value":3}\n',
    "json text": '{"Time":0,"Value":"1.5"}\n\n{"Time":0.5,"Value":-2.25}\n{"Time":1,"Value":3}',
}


@pytest.mark.parametrize("piece", [3, 1 << 20])
@pytest.mark.parametrize("form", SAME_AS_CLEAN)
def test_saved_forms_give_the_clean_points(form, piece):
    assert read(SAME_AS_CLEAN[form], piece) == CLEAN


@pytest.mark.parametrize(
    "text",
    [
        "1.5\n-2.25\n0.05\n",
        "value\n1.5\n\n-2.25\n  \n0.05\n\n",
        "Pump 7, north hall\nvalue\n1.5\n-2.25\n0.05\n",
        "value\n1,5\n-2,25\n0,05\n",
        "Pump 7\n\nvalue\n1,5\n-2,25\n0,05\n",
        "1,5\n-2,25\n0,05\n",
        ",0\n0,1.5\n1,-2.25\n2,0.05\n",
    ],
)
def test_one_column(text):
    assert read(text) == [("value", None, value) for value in (1.5, -2.25, 0.05)]


def test_a_named_column_with_decimal_commas_and_whole_numbers():
    assert read("Oil temperature\n1,5\n2\n3,5\n4,5\n")[1] == ("Oil temperature", None, 2.0)


def test_missing_values_take_a_position():
    assert values_of('value\n1\n""\nNaN\nn/a\n#N/A\n2\n') == [1, None, None, None, None, 2]
    assert values_of("a,b\nNaN,NaN\n1,2\n") == [None, None, 1, 2]
    assert values_of("sensor,value\na,\na,1\n") == [None, 1]
    assert values_of("time,value\n0,\n1,\n2,5\n3\n") == [None, None, 5, None]
    assert values_of('{"t":0,"value":null}\n{"t":1,"value":NaN}\n{"t":2}\n') == [None] * 3


@pytest.mark.parametrize(
    "text",
    [
        "time,series,value\n0,a,1\n0,b,2\n1,a,3\n1,b,4\n",
        "Sensor ID,Timestamp,Reading\na,0,1\nb,0,2\na ,1,3\nb,1,4\n",
        "time,boiler,reading\n0,a,1\n0,b,2\n1,a,3\n1,b,4\n",
        "0,a,1\n0,b,2\n1,a,3\n1,b,4\n",
        "time,a,b\n0,1,2\n1,3,4\n",
        "event_time,a,status,b\n0,1,ok,2\n1,3,bad,4\n",
        '{"time":0,"a":1,"b":2}\n{"time":1,"a":3,"b":4}\n',
    ],
)
def test_long_and_wide_forms(text):
    assert read(text) == [("a", 0, 1), ("b", 0, 2), ("a", 1, 3), ("b", 1, 4)]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("time,101,102\n0,1,2\n1,3,4\n", ["101", "102"]),
        ("time,sensor,value\n0,101,1\n0,102,2\n", ["101", "102"]),
        ('{"time":0,"id":101,"value":1}\n{"time":0,"id":102,"value":2}\n', ["101", "102"]),
        ("time,host,metric,value\n0,a,cpu,1\n0,a,ram,2\n", ["a/cpu", "a/ram"]),
        ("time,host,cpu,ram\n0,a,1,2\n", ["a/cpu", "a/ram"]),
        ("time,response_time\n0,7\n", ["response_time"]),
        ("time,T,signal\n0,1.5,2.5\n", ["T", "signal"]),
        ("time,series,value\n0,NA,1\n0,EU,2\n0,null,3\n", ["NA", "EU", "null"]),
        ("series,time,value\n#1,0,1\n#2,0,2\n", ["#1", "#2"]),
        ('{"time":0,"tags":{"host":"a"},"fields":{"cpu":1}}\n', ["a"]),
    ],
)
def test_series_names(text, names):
    assert list(dict.fromkeys(name for name, _, _ in read(text))) == names


def test_channels():
    text = "time,sensor,x,y,z\n0,a,1,2,3\n1,a,4,5,6\n"
    assert read(text, channels=True) == [("a", 0, [1, 2, 3]), ("a", 1, [4, 5, 6])]
    assert values_of(text, channels=True, values=("Z,x",)) == [[3, 1], [6, 4]]
    assert read('{"time":0,"value":[1,2]}\n') == [("value", 0, [1, 2])]


def test_options_override_detection():
    text = "a:b:c\n5:x:1\n4:y:2\n"
    options = {"delimiter": ":", "time": ("3",), "series": ("B",), "values": ("a",)}
    assert read(text, **options) == [("x", 1, 5), ("y", 2, 4)]
    assert read("time,value\n9,1\n", time=("none",)) == [("value", None, 1)]
    assert read("time,a\n9,1\n", time=("none",)) == [("a", None, 1)]
    assert read("junk\n1,2\n3,4\n", header_line=2, time=("none",))[0] == ("1", None, 3)
    assert read("time,é\n0,1\n".encode("utf-16"), encoding="utf-16") == [("é", 0, 1)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time,value\n0,1\n\n1,oops\n2,3\n3,4\n", "line 4: 'oops' is not a number"),
        ("time,value\n0,oops\n1,2\n2,3\n3,4\n", "line 2: 'oops' is not a number"),
        ("0,oops\n1,2.5\n2,3\n3,4\n", "line 1: 'oops' is not a number"),
        ("time,value\noops,1\n1,2\n2,3\n3,4\n", "line 2: 'oops'"),
        ("value\noops\n1\n2\n3\n", "line 2: 'oops'"),
        ("time,value\n" + "0,1\n,2\n" * 9, "line 1: many rows have no time.*--time none"),
        ("time,value\n0,1\n1,2\n2,3,4\n3,5\n4,5\n", "line 4: the row has 3 cells"),
        ("time,value\n0,1\n1,2\n2,3\n3", "line 5: the last row is cut short"),
        ("time,series,value\n0,a,1\n1,,2\n", "line 3: the row names no series"),
        ("time,a,a\n0,1,2\n", "line 1: 2 columns are named 'a'"),
        ("time,mode,value\n0,a,1\n1,b,2\n", "line 1: column 'mode' may name.*--series none"),
        ("time,timestamp,value\n0,1,2\n", "line 1: .* both look like the time.*--time"),
        ("3,1.5\n1,2.5\n2,3.5\n", "line 1: column '1' may be the time.*--time none"),
        ("3,5\n1,5\n2,5\n", "line 1: '3,5' may be one number or two.*--decimal"),
        ("one\ntwo\nthree\n", "found no rows of numbers"),
        ('{"value":1}\n{"value":\n', "line 2: expected one JSON object a line"),
        ('{"value":1}\n{"value":true}\n', "line 2: 'True' is not a number"),
        ('{"value":1}\n{"value":"\\ud800"}\n', "line 2: expected one JSON object"),
        ('{"value":' + "[" * 9999 + "\n", "line 1: expected one JSON object"),
        ('{"a":1}\n' * 1500 + '{"b":1}\n', "line 1501: the key 'b'.*--value"),
        ('[{"host":"a","value":1}]', "one JSON array"),
        ("time,value\n0,1\n1,°\n".encode("cp1252"), "line 3: this is not utf-8.*--encoding"),
        ("time,series,value\n0,a,1\n1," + "x" * 4097 + ",1\n", "line 3: .* longer than 4096"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_faults_name_the_file_the_line_and_the_cause(text, message):
    with pytest.raises(TableError, match=f"^in.csv.*{message}"):
        read(text)


def test_an_endless_line_is_refused():
    with pytest.raises(TableError, match="line 3: a row is longer"):
        read("value\n1\n" + "1" * (MAX_ROW_BYTES + 1))


def test_an_unclosed_quote_swallows_no_rows():
    with pytest.raises(TableError, match=r"line 3: .*quote"):
        read('time,value,note\n0,1,a\n1,2,"open\n2,3,b\n3,4,c\n')


@pytest.mark.parametrize("text", ["", "\n\n", "time,value\n"])
def test_an_empty_table_has_no_points(text):
    assert read(text) == []


@pytest.mark.parametrize(
    "options",
    [
        {"decimal": ";"},
        {"delimiter": "ab"},
        {"time_unit": "week"},
        {"timezone": "Mars/Olympus"},
        {"encoding": "hex"},
        {"header_line": -1},
        {"skip_rows": -1},
        {"rate": 0},
        {"rate": float("nan")},
        {"rate": 1, "time": ("t",)},
        {"header_line": 10**30},
    ],
)
def test_bad_options_are_named(options):
    with pytest.raises(ValueError, match="--" + next(iter(options)).replace("_", "-")):
        ReadOptions(**options)


def test_a_dash_under_the_header_may_be_a_unit():
    with pytest.raises(TableError, match=r"line 2: '-' may be a unit.*--header-line 1"):
        values_of("value\n-\n1\n2\n")
    with pytest.raises(TableError, match=r"line 2: '-' may be a unit"):
        values_of("pump,fan\n-,-\n1,2\n3,4\n")
    assert values_of("value\n-\n1\n2\n", header_line=1) == [None, 1, 2]
    assert values_of("value\n-\n1\n-\n") == [None, 1, None]
    assert values_of("value\nNaN\n1\n2\n") == [None, 1, 2]
