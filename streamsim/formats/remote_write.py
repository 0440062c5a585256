"""Prometheus remote write 1.0: a protobuf `WriteRequest`, compressed with Snappy.

A Python object for each label would cost more than all that follows. So the request is read through
several narrower schemas, with which the library gives whole columns.
"""

import struct
from collections.abc import Iterator
from itertools import compress
from typing import Any

import cramjam
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError

from streamsim.errors import InputError
from streamsim.formats.codec import Codec, Points, RawRecord, check_points
from streamsim.formats.name_cache import Key, NameCache
from streamsim.labels import series_name
from streamsim.limits import MAX_BODY_BYTES

STALE = struct.pack("<Q", 0x7FF0000000000002)  # the NaN which says that a series has ended

# Each field that we read, as its number and its type. A type in a list is repeated.
_SCHEMA: dict[str, dict[str, tuple[int, str | list[str]]]] = {
    "WriteRequest": {"timeseries": (1, ["TimeSeries"])},
    "TimeSeries": {
        "labels": (1, ["Label"]),
        "samples": (2, ["Sample"]),
        "histograms": (4, ["Histogram"]),
    },
    "Label": {"name": (1, "string"), "value": (2, "string")},
    "Sample": {"value": (1, "double"), "timestamp": (2, "int64")},
    "Histogram": {
        "count_int": (1, "uint64"),
        "count_float": (2, "double"),
        "sum": (3, "double"),
        "timestamp": (15, "int64"),
    },
    # A request whose series stay encoded, and those in which they have only labels or points.
    "Encoded": {"items": (1, ["bytes"])},
    "LabelsOnly": {"timeseries": (1, ["Encoded"])},
    "PointsOnly": {"timeseries": (1, ["EncodedPoints"])},
    "EncodedPoints": {"samples": (2, ["bytes"]), "histograms": (4, ["bytes"])},
}


def _message_classes() -> dict[str, Any]:
    """Prometheus publishes no Python package of its messages."""
    file = descriptor_pb2.FileDescriptorProto(name="remote_write.proto", syntax="proto3")
    for message, fields in _SCHEMA.items():
        add = file.message_type.add(name=message).field.add
        for name, (number, kinds) in fields.items():
            kind, label = (kinds, "OPTIONAL") if isinstance(kinds, str) else (kinds[0], "REPEATED")
            typed = (
                {"type_name": f".{kind}"} if kind in _SCHEMA else {"type": f"TYPE_{kind.upper()}"}
            )
            add(name=name, number=number, label=f"LABEL_{label}", **typed)
    (pool := descriptor_pool.DescriptorPool()).Add(file)
    return {n: message_factory.GetMessageClass(pool.FindMessageTypeByName(n)) for n in _SCHEMA}


_MESSAGES = _message_classes()
WriteRequest = _MESSAGES["WriteRequest"]


class RemoteWrite(Codec):
    """Series keep their names and labels. A native histogram gives its `_count` and `_sum`."""

    is_binary = True

    def decode(self, record: RawRecord) -> Points:
        try:
            return _points(_unpacked(record.value))
        except (cramjam.DecompressionError, DecodeError) as error:
            raise InputError(f"this is not remote write, protobuf in Snappy: {error}") from None


def _unpacked(raw: bytes) -> bytes:
    if (size := cramjam.snappy.decompress_raw_len(raw)) > MAX_BODY_BYTES:
        raise InputError(f"it would unpack to {size:,} bytes; the limit is {MAX_BODY_BYTES:,}")
    return bytes(cramjam.snappy.decompress_raw(raw))


def _points(raw: bytes) -> Points:
    labels, encoded = _each_series(raw, "LabelsOnly"), _each_series(raw, "PointsOnly")
    points = _MESSAGES["TimeSeries"].FromString(b"".join(encoded))  # joined messages merge
    check_points(len(points.samples) + 2 * len(points.histograms))
    samples = points.samples[:]
    if len(samples) == len(labels) and all(encoded) and not points.histograms:
        keys: list[Key] = list(zip(labels))  # one sample for each series, as Prometheus sends them
        histograms = []
    else:
        pairs = list(zip(labels, WriteRequest.FromString(raw).timeseries, strict=True))
        keys = [(own,) for own, series in pairs for _ in range(len(series.samples))]
        histograms = [(own, each) for own, series in pairs for each in series.histograms]
    values = [sample.value for sample in samples]
    times = [sample.timestamp / 1000 for sample in samples]
    for own, histogram in histograms:
        count = histogram.count_int or histogram.count_float
        keys += (own, "_count"), (own, "_sum")
        values += histogram.sum if _is_stale(histogram.sum) else count, histogram.sum
        times += [histogram.timestamp / 1000] * 2
    if STALE in raw:
        kept = [value == value or not _is_stale(value) for value in values]
        keys, values, times = (list(compress(each, kept)) for each in (keys, values, times))
    return Points(_NAMES.names(keys), values, times)


def _each_series(raw: bytes, schema: str) -> list[bytes]:
    """Return each series encoded, with only the fields that the schema has."""
    request = _MESSAGES[schema].FromString(raw)
    check_points(len(request.timeseries))
    request.DiscardUnknownFields()
    encoded: list[bytes] = _MESSAGES["Encoded"].FromString(request.SerializeToString()).items[:]
    return encoded


def _is_stale(value: float) -> bool:
    return struct.pack("<d", value) == STALE


def _name(key: Key) -> Iterator[str]:
    encoded, *suffix = key
    given = _MESSAGES["TimeSeries"].FromString(encoded).labels
    labels = {label.name: label.value for label in given}
    if len(labels) < len(given):
        raise InputError(f"a series has one label twice, among {labels!r:.200}")
    if not (name := labels.pop("__name__", "")):
        raise InputError(f"a series has no `__name__` among its labels {labels!r:.200}")
    yield series_name("".join([name, *suffix]), labels)


_NAMES = NameCache(_name)
