"""Line protocol, OTLP and remote write. No server is needed."""

import json
import os
import struct
import tracemalloc
from math import inf

import cramjam
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from influxdb_client import Point
from line_protocol_parser import LineFormatError, parse_line
from opentelemetry.exporter.otlp.proto.common.metrics_encoder import encode_metrics
from opentelemetry.proto.metrics.v1.metrics_pb2 import MetricsData
from opentelemetry.sdk import metrics
from opentelemetry.sdk.metrics.export import AggregationTemporality, InMemoryMetricReader
from opentelemetry.sdk.metrics.view import ExponentialBucketHistogramAggregation, View
from opentelemetry.sdk.resources import Resource

from streamsim.formats import name_cache
from streamsim.formats.decoder import Decoder
from streamsim.formats.remote_write import STALE, WriteRequest
from streamsim.labels import parse_series, series_name
from streamsim.limits import MAX_BODY_BYTES, MAX_RECORD_POINTS
from tests.connectors.kafka.test_decoder import STAMP, points, record
from tests.support import metric_senders as senders
from tests.support.command_line import run
from tests.support.ecg_stream import PVC_OPTIONS
from tests.support.metric_senders import as_json, as_lines, remote_write, time_series

FUZZ = settings(max_examples=int(os.environ.get("STREAMSIM_FUZZ", "200")))
[STALE_NAN] = struct.unpack("<d", STALE)
PAIRS = senders.ecg_parts(3)[0]


EXAMPLES = {
    "influx": as_lines(PAIRS),
    "otlp": senders.otlp_message(PAIRS).SerializeToString(),
    "otlp_json": as_json(senders.otlp_message(PAIRS)),
    "prometheus": remote_write(time_series({"__name__": "up", "job": "node"}, PAIRS)),
    "json": b'{"series": "a", "value": 1}',
    "telegraf": b'{"fields":{"idle":1},"name":"cpu","tags":{"host":"a"},"timestamp":1700000000}',
}


def reason(raw, form):
    runs, [rejected] = Decoder(form).decode([record(raw)])
    assert not runs
    return rejected.reason


@pytest.mark.parametrize(
    ("write", "series"),
    [
        (as_lines, senders.INFLUX_ECG),
        (lambda pairs: as_json(senders.otlp_message(pairs)), senders.OTLP_ECG),
    ],
)
@pytest.mark.slow
def test_the_ecg_in_a_file(write, series, capfd, tmp_path):
    (path := tmp_path / "ecg").write_bytes(b"\n".join(map(write, senders.ecg_parts())) + b"\n")
    senders.assert_pvcs_on_time(run(capfd, "watch", path, *PVC_OPTIONS).events, series)


def test_a_file_cannot_be_binary_and_is_told_its_format(capfd, tmp_path):
    (path := tmp_path / "in").write_bytes(EXAMPLES["influx"])
    for form, cause in (("otlp", "is binary"), ("json", "pass --input-format influx")):
        assert cause in run(capfd, "watch", path, "--novelty", "--input-format", form).err


@pytest.mark.parametrize("form", EXAMPLES)
def test_a_record_in_another_format_says_which_to_set(form):
    assert points(record(EXAMPLES[form]), form=form)
    for other in EXAMPLES.keys() - {form}:
        assert reason(EXAMPLES[other], form).endswith(f'set `format = "{other}"`')
    assert "looks like" not in reason(b"hello", form)


def test_line_protocol():
    odd = Point("a b").tag("k,= ", 'v "=').field("x.y%", 1).field("on", True).time(5)
    odd.field("note", 'two\nlines="x" y=1')
    text = f'# a comment="\n\n  cpu,b=2,a=1 idle=1.5,n=3u 7000\r\n{odd.to_line_protocol()}\nq v=-1i'
    assert sorted(points(record(text.encode()), form={"name": "influx", "precision": "ms"})) == [
        ('a b.on{"k,= "="v \\"="}', 0.005, 1.0),
        ('a b.x%2Ey%25{"k,= "="v \\"="}', 0.005, 1.0),
        ('cpu.idle{a="1",b="2"}', 7.0, 1.5),
        ('cpu.n{a="1",b="2"}', 7.0, 3.0),
        ("q.v", STAMP, -1.0),
    ]
    assert "'cpu idle=' is not line protocol" in reason(b"cpu idle=1\ncpu idle=", "influx")


WORD = st.text('ab\\ ,="#\t.', min_size=1, max_size=4)


@FUZZ
@given(st.lists(st.tuples(WORD, WORD, WORD, WORD, st.none() | WORD), min_size=1, max_size=3))
def test_splitting_lines_agrees_with_the_library_on_each(parts):
    lines, expected = [], []
    for name, key, tag, field, text in parts:
        point = Point(name.lstrip("#") or "m").tag(key, tag).field(field, 2.5)
        point.field("z", text and f"{text}\n{text}")
        try:
            found = parse_line(line := point.time(9).to_line_protocol())
        except LineFormatError:
            continue
        if found:
            lines.append(line)
            numbers = [key for key, value in found["fields"].items() if type(value) is not str]
            names = [f"{found['measurement']}.{key.replace('.', '%2E')}" for key in numbers]
            expected += [(series_name(name, found["tags"]), 9.0, 2.5) for name in names]
    assert points(record("\n".join([*lines, ""]).encode() + b"\n"), form="influx") == expected


def test_remote_write():
    up = {"job": "x", "__name__": "up"}
    bucket = {"__name__": "wait_bucket", "le": "+Inf"}
    histograms = [{"count_int": 4, "sum": 2.5, "timestamp": 1000}, {"sum": STALE_NAN}]
    single = remote_write(time_series(up, [(1000, 0)]), time_series(bucket, [(0, STALE_NAN)]))
    uneven = remote_write(time_series(up), time_series(bucket, [(2500, inf), (3000, np.nan)]))
    native = remote_write(time_series({"__name__": "rpc"}, histograms=histograms))
    assert points(*map(record, (single, uneven, native, remote_write())), form="prometheus") == [
        ('up{job="x"}', 1.0, 0.0),
        ('wait_bucket{le="+Inf"}', 2.5, inf),
        ('wait_bucket{le="+Inf"}', 3.0, None),
        ("rpc_count", 1.0, 4.0),
        ("rpc_sum", 1.0, 2.5),
    ]
    assert "no `__name__`" in reason(remote_write(time_series({"a": "b"}, PAIRS)), "prometheus")
    twice = {"labels": time_series(up)["labels"] * 2, "samples": [{}]}
    assert "twice" in reason(remote_write(twice), "prometheus")
    assert "would unpack to" in reason(b"\xff\xff\xff\xff\x07", "prometheus")


@FUZZ
@given(st.lists(st.lists(st.sampled_from([0.0, 1.5, STALE_NAN]), max_size=2), max_size=4))
def test_remote_write_keeps_each_sample_with_its_series(values):
    series = [time_series({"__name__": f"s{n}"}, enumerate(own)) for n, own in enumerate(values)]
    assert points(record(remote_write(*series)), form="prometheus") == [
        (f"s{n}", time / 1000, value)
        for n, own in enumerate(values)
        for time, value in enumerate(own)
        if value is not STALE_NAN
    ]


@pytest.mark.parametrize("form", ["otlp", "otlp_json"])
@pytest.mark.parametrize("delta", [False, True])
def test_every_instrument_of_the_sdk(form, delta):
    kinds = dict.fromkeys((metrics.Counter, metrics.Histogram), AggregationTemporality.DELTA)
    reader = InMemoryMetricReader(kinds if delta else None)
    views = [View(instrument_name="size", aggregation=ExponentialBucketHistogramAggregation())]
    resource = Resource({"host": "a", "ports": [1, 2], "telemetry.sdk.version": "1"})
    provider = metrics.MeterProvider([reader], resource, views=views, shutdown_on_exit=False)
    meter, own = provider.get_meter("app"), {"host": "b", "ok": True}
    meter.create_counter("hits").add(3, own)
    meter.create_up_down_counter("open").add(-2, own)
    meter.create_gauge("heat").set(0.5, own)
    meter.create_histogram("wait").record(7.5, own)
    meter.create_histogram("size").record(9, own)
    message = encode_metrics(reader.get_metrics_data())
    raw = as_json(message) if form == "otlp_json" else message.SerializeToString()
    found = {}
    for series, time, value in points(record(raw), form=form):
        name, labels = parse_series(series)
        found[name] = labels.pop("__type__"), value
        assert time > STAMP
        assert labels == {"host": "b", "exported_host": "a", "ok": "true", "ports": "[1,2]"} | {
            "otel_scope_name": "app"
        }
    summed = {"hits": 3, "wait_count": 1, "wait_sum": 7.5, "size_count": 1, "size_sum": 9}
    assert found == {"open": ("gauge", -2), "heat": ("gauge", 0.5)} | {
        name: ("gauge" if delta else "counter", value) for name, value in summed.items()
    }


def test_otlp_summaries_markers_and_infinity():
    gauge = [{"asDouble": "Infinity", "timeUnixNano": "2000000000"}, {"asInt": "1", "flags": 1}, {}]
    gauge.append({"asInt": 4, "exemplars": [{"traceId": "5b" * 16, "spanId": "e1" * 8}], "new": 1})
    summary = {"count": "2", "sum": 3, "quantileValues": [{"quantile": 0.99, "value": 8}]}
    listed = [{"name": "g", "gauge": {"dataPoints": gauge}}, {"name": "bare"}]
    listed.append({"name": "s", "summary": {"dataPoints": [summary]}})
    document = {"resourceMetrics": [{"scopeMetrics": [{"metrics": listed}]}]}
    assert points(record(document), record({}), form="otlp_json") == [
        ('g{__type__="gauge"}', 2.0, inf),
        ('g{__type__="gauge"}', STAMP, 4.0),
        ('s_count{__type__="counter"}', STAMP, 2.0),
        ('s_sum{__type__="counter"}', STAMP, 3.0),
        ('s{__type__="gauge",quantile="0.99"}', STAMP, 8.0),
    ]


def test_deep_nesting_is_refused():
    assert "nests more than" in reason(b'{"resourceMetrics":' + b"[" * 100_000, "otlp_json")
    data = MetricsData()
    value = data.resource_metrics.add().resource.attributes.add(key="deep").value
    for _ in range(300):
        value = value.array_value.values.add()
    assert "not OTLP" in reason(data.SerializeToString(), "otlp")


EDITS = st.lists(st.tuples(st.integers(0, 999), st.integers(0, 4), st.binary(max_size=4)))


@pytest.mark.parametrize("form", ["influx", "otlp", "otlp_json", "prometheus"])
@FUZZ
@given(edits=EDITS)
def test_a_damaged_record_is_taken_or_refused_and_nothing_else(form, edits):
    is_packed = form == "prometheus" and len(edits) % 3
    raw = bytearray(cramjam.snappy.decompress_raw(EXAMPLES[form]) if is_packed else EXAMPLES[form])
    for place, length, new in edits[:3]:
        raw[place % len(raw) : place % len(raw) + length] = new
    raw = bytes(cramjam.snappy.compress_raw(bytes(raw)) if is_packed else raw)
    runs, rejected = Decoder(form).decode([record(raw)])
    assert not (runs and rejected)
    assert all(len(run.names) == len(run.values) == len(run.times) for run in runs)


KEYS = "resource attributes scope name gauge sum dataPoints asInt asDouble value key flags"
NODES = st.recursive(
    st.sampled_from([None, True, 1, 1.5, 1e300, 10**400, "", "x", "1e999", "-1"]),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS.split()), inner)
    ),
    max_leaves=4,
)


@FUZZ
@given(st.data())
def test_otlp_json_of_any_shape_is_taken_or_refused(data):
    node = document = json.loads(EXAMPLES["otlp_json"])
    for _ in range(data.draw(st.integers(1, 12))):
        if node and isinstance(node, dict | list):
            parent, keys = node, list(node if isinstance(node, dict) else range(len(node)))
            node = node[key := data.draw(st.sampled_from(keys))]
    parent[key] = data.draw(NODES)
    runs, rejected = Decoder("otlp_json").decode([record(document)])
    assert not (runs and rejected)


def test_a_flood_of_names_is_bounded_and_changes_no_result(monkeypatch):
    monkeypatch.setattr(name_cache, "CACHE_BYTES", 1 << 18)
    made = []
    cache = name_cache.NameCache(lambda key: made.append(None) or [key[0] * 20, key[0]])
    tracemalloc.start()
    for number in range(20_000):
        assert cache.names([(text := str(number),)]) == [text * 20, text]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1 << 19
    for _ in range(10_000):  # it finds room again for what keeps coming
        cache.names([("steady",)])
    assert len(made) < 26_000


def test_long_labels_on_many_fields_are_refused():
    fields = ",".join(f"f{number}=1" for number in range(2000))
    assert "names have over" in reason(f"m,k={'v' * 60_000} {fields}".encode(), "influx")


def crowded(form, count):
    if form == "influx":
        return b"a v=1\n" * count
    if form == "otlp":
        data = MetricsData()
        metric = data.resource_metrics.add().scope_metrics.add().metrics.add(name="a")
        metric.histogram.MergeFromString(b"\x0a\x00" * count)
        return data.SerializeToString()
    series = time_series({"__name__": "a"}, [])
    request = WriteRequest(timeseries=[series])
    request.timeseries[0].MergeFromString(b"\x12\x00" * count)
    return bytes(cramjam.snappy.compress_raw(request.SerializeToString()))


@pytest.mark.parametrize("form", ["influx", "otlp", "prometheus"])
def test_a_record_of_too_many_tiny_points_is_refused(form):
    decoder = Decoder(form, max_bytes=MAX_BODY_BYTES)
    [taken], [rejected] = decoder.decode(
        [record(crowded(form, count)) for count in (MAX_RECORD_POINTS + 1, 3)]
    )
    assert (len(taken.names), "over 1,000,000 points" in rejected.reason) == (3, True)


def test_a_byte_order_mark_is_no_part_of_the_first_series():
    [found], _ = Decoder("influx").decode([record("a v=1\na v=2".encode("utf-8-sig"))])
    assert found.names == ["a.v", "a.v"]


@pytest.mark.parametrize("line", ['a v=1,note="café"', "a,room=café v=1", "a café=1", "café v=1"])
def test_line_protocol_in_another_encoding_is_refused(line):
    assert "which is UTF-8" in reason(line.encode("latin-1"), "influx")
