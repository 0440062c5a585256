"""Each format's records to points, over 20,000 series, beside its bare library.

The library's side parses the same records and reads out each point's labels, value and time, since
protobuf makes no Python object until it is asked for. It builds no names and keeps nothing.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from types import SimpleNamespace

import cramjam
from google.protobuf import json_format
from line_protocol_parser import parse_line
from opentelemetry.proto.metrics.v1.metrics_pb2 import MetricsData

from benchmarks import metric_bodies as bodies
from benchmarks.harness import Row, compare, median_seconds
from benchmarks.metric_bodies import SERIES
from benchmarks.receiving import remote_write_through_watch
from benchmarks.registry_records import registry_cases
from streamsim.formats.codec import FormatSpec
from streamsim.formats.decoder import Decoder, Rejected, Run
from streamsim.formats.registry.framed import Schema
from streamsim.formats.remote_write import WriteRequest

TARGET = 0.5


def decoding(
    work: str,
    form: FormatSpec,
    values: Iterable[bytes],
    library: str,
    read: Callable[[bytes], object],
    schemas: Mapping[int, Schema] | None = None,
) -> Row:
    """Time records that hold one point of each series. `read` is the library's work on one."""
    records = [SimpleNamespace(value=v, key=b"key", timestamp=0, headers=()) for v in values]
    decoder = Decoder(form)
    if schemas:
        decoder.codec.schemas.update(schemas)

    def decode() -> tuple[list[Run], list[Rejected]]:
        # As on each batch, whose schemas must be there first.
        assert not (schemas and decoder.codec.unknown_ids(records))
        return decoder.decode(records)

    runs, rejected = decode()
    assert not rejected
    assert len({name for run in runs for name in run.names}) == SERIES

    def bare() -> None:
        for record in records:
            read(record.value)

    ours, peer = median_seconds(decode, bare)
    return compare(f"{work}, a point", ours / SERIES, library, peer / SERIES, TARGET)


def read_lines(raw: bytes) -> None:
    for line in raw.split(b"\n"):
        parse_line(line)


def read_remote_write(raw: bytes) -> None:
    for series in WriteRequest.FromString(bytes(cramjam.snappy.decompress_raw(raw))).timeseries:
        _ = [(label.name, label.value) for label in series.labels]
        for sample in series.samples:
            _ = sample.value, sample.timestamp


def read_otlp(data: MetricsData) -> None:
    for group in data.resource_metrics:
        _ = [(each.key, each.value.string_value) for each in group.resource.attributes]
        for scoped in group.scope_metrics:
            for metric in scoped.metrics:
                _ = metric.name
                for point in metric.gauge.data_points:
                    _ = [(each.key, each.value.string_value) for each in point.attributes]
                    _ = point.as_double, point.time_unix_nano


def run() -> Iterator[Row]:
    values = bodies.round_values()
    for fields in (1, 10):
        lines = bodies.line_protocol(values, fields)
        work = f"Line protocol, {fields} to a line"
        yield decoding(work, "influx", lines, "line-protocol-parser", read_lines)
    requests = bodies.remote_write([values])
    yield decoding("Remote write", "prometheus", requests, "protobuf", read_remote_write)
    messages = list(bodies.otlp(values))
    yield decoding(
        "OTLP in protobuf",
        "otlp",
        map(MetricsData.SerializeToString, messages),
        "protobuf",
        lambda raw: read_otlp(MetricsData.FromString(raw)),
    )
    yield decoding(
        "OTLP in JSON",
        "otlp_json",
        (json_format.MessageToJson(data, indent=None).encode() for data in messages),
        "protobuf",
        lambda raw: read_otlp(json_format.Parse(raw, MetricsData())),
    )
    for case in registry_cases(values.ravel().tolist()):
        yield decoding(*case)
    yield from remote_write_through_watch()
