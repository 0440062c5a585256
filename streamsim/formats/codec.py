"""What a format must do, and the formats by name."""

from collections.abc import Sequence
from math import nan
from typing import Any, ClassVar, NamedTuple, Protocol

import msgspec
from msgspec import UNSET, UnsetType

from streamsim.errors import InputError
from streamsim.limits import MAX_RECORD_POINTS
from streamsim.registry import Registry

Time = float | str | None
Value = float | list[float | None] | None
FormatSpec = str | dict[str, Any] | None  # a name, or a table of settings; None is "json"


class RawRecord(Protocol):
    """A Kafka record, or a line of a file or a pipe.

    Attributes:
        value: Its payload.
        key: Its key, if it has one.
        timestamp: Its time in epoch milliseconds, or 0 or less if it has none.

    Example:
        >>> def series_of(record: RawRecord) -> str:
        ...     return (record.key or b"unknown").decode()
        >>> from types import SimpleNamespace
        >>> series_of(SimpleNamespace(value=b"3.5", key=b"pump-1", timestamp=0))
        'pump-1'
    """

    value: bytes
    key: bytes | None
    timestamp: int


def arrival_time(record: RawRecord) -> float:
    """Return the time for points that bring none of their own, or NaN."""
    return record.timestamp / 1000 if record.timestamp > 0 else nan


def check_points(count: int) -> None:
    """Call before making objects for them: a point may take two bytes, and its objects hundreds."""
    if count > MAX_RECORD_POINTS:
        raise InputError(f"the record has over {MAX_RECORD_POINTS:,} points; send less at once")


class Reading(msgspec.Struct, gc=False):
    """Points of one series. The fields are those of a standard record, and default alike.

    Args:
        series: The series' name. By default, the record's key.
        time: The time of the point, or of the first of `values`.
        value: One point: a number, or a number for each channel.
        values: Several points instead.
        times: A time for each of `values`.
        interval: The seconds between `values`, in place of `times`.
        timestamp: Another name for `time`.
        labels: The series' labels, as a dict.

    Example:
        >>> Reading("load", time=1700000000, value=0.4, labels={"host": "web-1"}).series
        'load'
    """

    series: str | int | None = None
    time: Time | UnsetType = UNSET
    value: Value | UnsetType = UNSET
    values: list[Value] | None = None
    times: list[Time] | None = None
    interval: float | None = None
    timestamp: Time | UnsetType = UNSET
    labels: Any = None  # a dict; anything else is ignored, as other fields are


class Points(NamedTuple):
    """Points of one channel, in columns: quicker than readings for a record of many series.

    Args:
        names: The series of each point.
        values: The value of each.
        times: The time of each, or NaN.

    Example:
        >>> Points(["pump", "fan"], [3.1, 900.0], [1700000000.0, 1700000000.0]).names
        ['pump', 'fan']
    """

    names: list[str]
    values: list[float]
    times: list[float]  # NaN for none


class Codec(msgspec.Struct, forbid_unknown_fields=True):
    """A format. The fields of a subclass are its settings under `[kafka.format]`.

    Example:
        >>> from types import SimpleNamespace
        >>> class Words(Codec):
        ...     def decode(self, record):
        ...         series, value = record.value.decode().split()
        ...         return Reading(series, value=float(value))
        >>> Words().decode(SimpleNamespace(value=b"pump-1 3.5")).value
        3.5
    """

    is_binary: ClassVar[bool] = False  # so its records cannot be the lines of a file
    is_framed: ClassVar[bool] = False  # with the id of a schema in a registry

    def channel_names(self) -> tuple[str, ...]:
        """Return what the format calls the channels of its points, if it names them."""
        return ()

    def decode(self, record: RawRecord) -> Reading | list[Reading] | Points:
        """Read a record, or raise InputError. A replay needs the same result every time."""
        raise NotImplementedError

    def decode_many(self, records: Sequence[RawRecord], values: list[bytes]) -> Points | None:
        """For a framed format: what `decode` would give, if it is equally many points each."""
        return None


FORMATS: Registry[type[Codec]] = Registry(
    "format",
    "streamsim.formats",
    json="streamsim.formats.json_records:JsonRecords",
    paths="streamsim.formats.field_paths:FieldPaths",
    telegraf="streamsim.formats.field_paths:Telegraf",
    influx="streamsim.formats.influx:LineProtocol",
    otlp="streamsim.formats.otlp:OtlpProtobuf",
    otlp_json="streamsim.formats.otlp:OtlpJson",
    prometheus="streamsim.formats.remote_write:RemoteWrite",
    avro="streamsim.formats.registry.avro:AvroRecords",
    protobuf="streamsim.formats.registry.protobuf:ProtobufRecords",
    json_schema="streamsim.formats.registry.json_schema:JsonSchemaRecords",
)


def register_format(name: str, entry: type[Codec]) -> None:
    """Make a format known to `--input-format`, and to `format` under `[kafka]`.

    Args:
        name: What they call it. A built-in format's name is refused.
        entry: Its subclass of `Codec`.

    Example:
        >>> from examples.plugins.statsd import StatsD
        >>> register_format("statsd", StatsD)
    """
    FORMATS.add(name, entry)


def make_codec(form: FormatSpec) -> Codec:
    settings = {"name": "paths"} | form if isinstance(form, dict) else {"name": form or "json"}
    try:
        kind = FORMATS[settings.pop("name")]
        return msgspec.convert(settings, kind, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"format: {error}") from None
