"""Arrow reads nested JSON Lines as the line-by-line parser does."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamsim.formats.tables import TableError
from streamsim.formats.tables.jsonlines import JsonTable
from tests.support.tables import read

USUAL = {"time": 1, "tags": {"host": "a{["}, "value": [1.5, 2]}
ODD = [
    *({"tags": tags} for tags in (None, {}, {"host": "b"}, {"host": 7}, {"host": "a", "x": 1})),
    *({"value": value} for value in (None, [], [1], [1, 2, 3], [None, 1], [[1], 2], ["1", 2], 3)),
    {"tags.host": "c"},
    {"value[0]": 9},
]
ODD_LINES = ["null", "[1]", "", "{}", '{"time":1} null', '{"time":1}{"time":2}']


def outcome(text, piece):
    try:
        return repr(read(text, piece, live=True))
    except TableError as error:
        return str(error)


@settings(max_examples=300)
@given(
    st.lists(st.sampled_from([json.dumps(USUAL | odd) for odd in ODD] + ODD_LINES), max_size=3),
    st.sampled_from([60, 130, 1000]),
)
def test_both_parsers_agree(lines, piece):
    text = "\n".join([json.dumps(USUAL)] * 3 + lines) + "\n"
    fast = outcome(text, piece)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(JsonTable, "parse_fast", lambda *_: None)
        assert fast == outcome(text, piece)


def test_nested_keys_and_arrays_need_no_python_call_for_each_row(monkeypatch):
    monkeypatch.delattr(JsonTable, "parse_carefully")
    assert read(f"{json.dumps(USUAL)}\n" * 3) == [("a{[", 1, [1.5, 2])] * 3


@pytest.mark.parametrize("key", ["value", "tags", "other"])
@pytest.mark.parametrize(("opening", "closing"), [("[", "]"), ('{"host":', "}")])
def test_endless_nesting_late_in_a_file_is_refused(key, opening, closing):
    deep = f'{{"{key}":{opening * 300_000}1{closing * 300_000}}}\n'
    with pytest.raises(TableError, match="line 2001"):
        read(f"{json.dumps(USUAL)}\n" * 2000 + deep, 1 << 16)
