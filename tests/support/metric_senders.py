"""Metrics as the formats' own libraries write them."""

import cramjam
import numpy as np
from google.protobuf import json_format
from influxdb_client import Point
from opentelemetry.exporter.otlp.proto.common.metrics_encoder import encode_metrics
from opentelemetry.sdk.metrics import export
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.util.instrumentation import InstrumentationScope

from streamsim.formats.remote_write import WriteRequest
from tests.support.ecg_stream import assert_pvcs, ecg_points


def assert_pvcs_on_time(events, series):
    assert_pvcs(events, series)
    sent = [ecg_points()[event["start"]][0] / 1000 for event in events]
    np.testing.assert_allclose([event["start_time"] for event in events], sent, rtol=0, atol=1e-5)


def ecg_parts(size=3000):
    return [ecg_points()[begin : begin + size] for begin in range(0, len(ecg_points()), size)]


def influx_points(pairs, precision="ns"):
    scale = {"ns": 10**6, "us": 10**3, "ms": 1}[precision]
    return [Point("ecg").tag("bed", 7).field("mv", v).time(t * scale, precision) for t, v in pairs]


def otel_data(pairs):
    points = [export.NumberDataPoint({"bed": 7}, 0, time * 10**6, value) for time, value in pairs]
    metric = export.Metric("ecg", "", "mV", export.Gauge(points))
    scoped = export.ScopeMetrics(InstrumentationScope("leads"), [metric], "")
    return export.MetricsData([export.ResourceMetrics(Resource({"ward": "b"}), [scoped], "")])


def otlp_message(pairs):
    return encode_metrics(otel_data(pairs))


def as_json(message):
    return json_format.MessageToJson(message, indent=None, use_integers_for_enums=True).encode()


def as_lines(pairs):
    return "\n".join(point.to_line_protocol() for point in influx_points(pairs)).encode()


def time_series(labels, pairs=(), **more):
    return {
        "labels": [{"name": key, "value": text} for key, text in labels.items()],
        "samples": [{"timestamp": time, "value": value} for time, value in pairs],
    } | more


def remote_write(*series):
    return bytes(cramjam.snappy.compress_raw(WriteRequest(timeseries=series).SerializeToString()))


INFLUX_ECG = 'ecg.mv{bed="7"}'
OTLP_ECG = 'ecg{__type__="gauge",bed="7",otel_scope_name="leads",ward="b"}'
