"""OpenTelemetry's metrics (OTLP), in protobuf and in JSON."""

import base64
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
from google.protobuf import json_format
from google.protobuf.message import DecodeError
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.metrics.v1 import metrics_pb2
from opentelemetry.proto.metrics.v1.metrics_pb2 import Metric, MetricsData

from streamsim.errors import InputError
from streamsim.formats.codec import Codec, Points, RawRecord, arrival_time, check_points
from streamsim.formats.json_records import parse_json
from streamsim.formats.name_cache import Key, NameCache
from streamsim.labels import COUNTER, GAUGE, TYPE_LABEL, add_labels, label_text, series_name

# These describe a resource without telling it from others, and are long or change at an upgrade.
_DESCRIPTIONS = (
    "telemetry.",
    "process.command",
    "process.executable.path",
    "process.runtime.",
    "os.description",
)
_CUMULATIVE = metrics_pb2.AGGREGATION_TEMPORALITY_CUMULATIVE
_NO_VALUE = metrics_pb2.DATA_POINT_FLAGS_NO_RECORDED_VALUE_MASK  # a staleness marker
_encode = KeyValue.SerializeToString


class OtlpProtobuf(Codec):
    """A series' labels are its attributes, its resource's, its scope and its type."""

    is_binary = True

    def decode(self, record: RawRecord) -> Points:
        try:
            data = MetricsData.FromString(record.value)  # the same bytes as an export request
        except DecodeError as error:
            raise InputError(f"this is not OTLP metrics in protobuf: {error}") from None
        if not data.resource_metrics:
            raise InputError("this is not OTLP metrics in protobuf: it has no resource")
        return _points(data, arrival_time(record))


class OtlpJson(Codec):
    def decode(self, record: RawRecord) -> Points:
        document = parse_json(record.value)
        if type(document) is not dict or (document and "resourceMetrics" not in document):
            raise InputError("this is not OTLP metrics in JSON: it has no `resourceMetrics`")
        try:
            data = json_format.ParseDict(document, MetricsData(), ignore_unknown_fields=True)
        except (json_format.ParseError, ArithmeticError) as error:
            raise InputError(f"this is not OTLP metrics in JSON: {str(error)[-200:]}") from None
        return _points(data, arrival_time(record))


def _points(data: MetricsData, arrived: float) -> Points:
    keys: list[Key] = []
    values: list[float] = []
    times: list[float] = []
    for origin, metric in _metrics(data):
        if not (kind := metric.WhichOneof("data")):
            continue
        body, is_number = getattr(metric, kind), kind in ("gauge", "sum")
        check_points(len(keys) + len(body.data_points))
        head = (*origin, metric.name)
        own = (*head, "", "", COUNTER if _counts(kind, body) else GAUGE)
        for point in body.data_points:
            if point.flags & _NO_VALUE:
                continue
            time = point.time_unix_nano / 10**9 or arrived
            attributes = tuple(map(_encode, point.attributes[:]))
            if is_number:
                if field := point.WhichOneof("value"):
                    keys.append(own + attributes)
                    values.append(getattr(point, field))
                    times.append(time)
                continue
            for part, value in _parts(kind, point, own[-1]):
                keys.append(head + part + attributes)
                check_points(len(keys))
                values.append(value)
                times.append(time)
    return Points(_NAMES.names(keys), values, times)


def _metrics(data: MetricsData) -> Iterator[tuple[Key, Metric]]:
    for group in data.resource_metrics:
        kept = (x for x in group.resource.attributes if not x.key.startswith(_DESCRIPTIONS))
        resource = msgspec.json.encode(_labels(kept))
        for scoped in group.scope_metrics:
            origin = resource, scoped.scope.name
            for metric in scoped.metrics:
                yield origin, metric


def _counts(kind: str, body: Any) -> bool:
    """A delta is already a change, and a sum that may fall is a level."""
    if kind in ("gauge", "summary"):
        return kind == "summary"
    return body.aggregation_temporality == _CUMULATIVE and (kind != "sum" or body.is_monotonic)


def _parts(kind: str, point: Any, series_type: str) -> Iterator[tuple[Key, float]]:
    """Yield the suffix, quantile and type of each series of a distribution, with its value."""
    yield ("_count", "", series_type), point.count
    if kind == "summary" or point.HasField("sum"):
        yield ("_sum", "", series_type), point.sum
    for each in point.quantile_values if kind == "summary" else ():
        yield ("", repr(each.quantile).removesuffix(".0"), GAUGE), each.value


def _name(key: Key) -> Iterator[str]:
    scope, name, suffix, quantile, series_type = key[1:6]
    if not name:
        raise InputError("a metric has no name")
    own = {TYPE_LABEL: series_type, "otel_scope_name": scope, "quantile": quantile}
    labels = {label: text for label, text in own.items() if text}
    add_labels(labels, _labels(map(KeyValue.FromString, key[6:])))
    add_labels(labels, msgspec.json.decode(key[0]))
    yield series_name(name + suffix, labels)


def _labels(attributes: Iterable[KeyValue]) -> dict[str, str]:
    return {each.key: _text(each.value) for each in attributes}


def _text(value: AnyValue) -> str:
    plain = _plain(value)
    if isinstance(plain, list | dict):
        return msgspec.json.encode(plain, order="sorted").decode()
    return label_text(plain)


def _plain(value: AnyValue) -> object:
    match value.WhichOneof("value"):
        case None:
            return ""
        case "array_value":
            return [_plain(each) for each in value.array_value.values]
        case "kvlist_value":
            return {each.key: _plain(each.value) for each in value.kvlist_value.values}
        case "bytes_value":
            return base64.b64encode(value.bytes_value).decode()
        case field:
            return getattr(value, field)


_NAMES = NameCache(_name)
