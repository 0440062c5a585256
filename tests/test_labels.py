"""Names with labels, and the patterns that pick them."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from prometheus_client.parser import text_string_to_metric_families

import streamsim as ss
from streamsim.formats.decoder import Decoder
from streamsim.labels import parse_series, series_name
from streamsim.names import Pattern
from tests.connectors.kafka.test_decoder import record
from tests.support.command_line import run

AWKWARD = st.text("ab_1{}\"\\n\n,= .é'~!", max_size=6)
SERIES = ["pump", "load", 'load{host="a"}', 'load{env="test",host="b"}', 'up{"k.8"="x\\"y"}']


@given(AWKWARD, st.dictionaries(AWKWARD, AWKWARD, max_size=3))
def test_a_name_gives_back_what_it_was_made_of(name, labels):
    text = series_name(name, labels)
    assert parse_series(text) == (name, labels)
    assert text == series_name(name, dict(reversed(labels.items())))
    assert Pattern(text).matches(text)


@given(st.lists(AWKWARD, max_size=5).map(lambda parts: "a{" + '="'.join(parts) + '"}'))
def test_any_other_text_has_no_labels_and_still_names_itself(text):
    name, labels = parse_series(text)
    assert series_name(name, labels) == text or (name, labels) == (text, {})


def test_prometheus_own_parser_reads_the_notation():
    labels = {"path": 'C:\\new "x"\n', "service.name": "a,b}", "le": "+Inf"}
    [family] = text_string_to_metric_families(series_name("load", labels) + " 1\n")
    assert (family.samples[0].name, family.samples[0].labels) == ("load", labels)


@pytest.mark.parametrize(
    ("pattern", "picked"),
    [
        ("load", [1, 2, 3]),
        ("*p", [0, 4]),
        ('load{host="a"}', [2]),
        ("load { host = 'b' , }", [3]),
        ("{host=b}", [3]),
        ('{env!="test"}', [0, 1, 2, 4]),
        ('l*{host=~"a|b", env=""}', [2]),
        ('load{host!~"[ab]"}', [1]),
        ('{env=~"tes"}', []),
        ('{__name__=~"load|up", host!="a"}', [1, 3, 4]),
        ('{__name__!="load"}', [0, 4]),
        ('{k.8="x\\"y"}', [4]),
        ('{"k.8"=~"x\\W."}', [4]),
        (['{host="a"}', "pump"], [0, 2]),
    ],
)
def test_selectors(pattern, picked):
    assert [at for at, name in enumerate(SERIES) if Pattern(pattern).matches(name)] == picked


def test_a_bad_expression_is_refused_and_a_costly_one_is_quick():
    with pytest.raises(ss.InputError, match="not a regular expression: missing"):
        ss.NoveltyRule("odd", series='{host=~"(a"}')
    assert not Pattern('{host=~"(a*)*b"}').matches(series_name("x", {"host": "a" * 4000}))


def test_events_carry_labels_across_a_snapshot_and_others_have_none():
    monitor = ss.Monitor([ss.NoveltyRule("odd", series=['{host="a"}', "pump"])])
    for name in SERIES:
        monitor.extend(name, [1.0] * 300)
    monitor = ss.Monitor.restore(monitor.snapshot())
    plain, labelled = (event for name in SERIES for event in monitor.extend(name, [9.0] * 5))
    assert b"labels" not in plain.to_json()
    assert json.loads(labelled.to_json())["labels"] == {"host": "a"}
    assert ss.Event.from_json(labelled.to_json()) == labelled


def test_standard_records_may_carry_labels():
    given = [{"b": 1, "a": True, "c": None}, {}, ["ignored"], None, {"a": {"deep": 1}}]
    records = [record({"series": "x", "labels": each, "value": 1.5}) for each in given]
    [found], [rejected] = Decoder().decode(records)
    assert found.names == ['x{a="true",b="1"}', "x", "x", "x"]
    assert "the label 'a' must be text" in rejected.reason


@pytest.mark.parametrize("plain_lines", [0, 30_000])
def test_a_file_of_labelled_records(plain_lines, capfd, tmp_path):
    records = [{"series": "x", "time": time, "value": 1.0} for time in range(plain_lines)]
    records += [
        {"series": "x", "labels": {"host": host}, "time": time, "value": 1 + 8 * (time > step)}
        for time in range(320)
        for host, step in (("a", 300), ("b", 999))
    ]
    (path := tmp_path / "in.jsonl").write_text("".join(json.dumps(x) + "\n" for x in records))
    assert [event["labels"] for event in run(capfd, "watch", path, "--novelty").events] == [
        {"host": "a"}
    ]


def pages(series, values):
    events = ss.Monitor([ss.NoveltyRule("odd")]).extend(series, values, 15 * np.arange(len(values)))
    return [event for event in events if event.is_trouble]


@pytest.mark.parametrize("series", ['x{__type__="counter"}', 'x_total{a="b"}'])
def test_a_counter_that_has_never_risen_is_still_watched_as_a_rate(series):
    values = np.r_[np.full(400, 5e6), 5e6 + 1500 * np.arange(1, 4), np.zeros(9)]
    [page] = pages(series, values)
    assert (page.counter, page.value) == (True, 100)
    assert not pages("x_total", values)[0].counter


def test_a_declared_gauge_is_no_counter_however_it_rises():
    values = np.r_[np.arange(400.0), 4000 + np.arange(5)]
    assert pages("x", values)[0].counter
    assert [page.counter for page in pages('x_total{__type__="gauge"}', values)] == [None]


def test_a_gauge_named_like_a_counter_is_found_out():
    values = np.random.default_rng(0).normal(100, 1, 405) - np.repeat([0, 40], [400, 5])
    assert [page.counter for page in pages('x_total{a="b"}', values)] == [None]
