"""Turns one record's JSON into points. The result depends on nothing but the record."""

import re
import struct
from collections.abc import Callable, Sequence
from itertools import accumulate
from math import nan
from typing import Any, NamedTuple

import msgspec
import numpy as np
from aiokafka import ConsumerRecord
from msgspec import UNSET, UnsetType

from streamsim.errors import InputError
from streamsim.limits import MAX_CHANNELS, MAX_NAME_LENGTH
from streamsim.monitor.times import to_seconds

MAX_RECORD_BYTES = 1 << 20
MAX_NESTING = 64

_STRING = rb'"(?:[^"\\]|\\.)*+"?'
_NOT_A_BRACKET = re.compile(_STRING + rb'|[^"\[\]{}]+', re.DOTALL)
_NOT_FINITE = re.compile(b"(" + _STRING + rb")|[-+]?(?:nan|inf(?:inity)?)", re.DOTALL | re.I)

Time = float | str | None
Sample = float | list[float | None] | None


class Message(msgspec.Struct, gc=False):
    """The standard record. A null value is a missing sample, and a null time is no time."""

    series: str | int | None = None
    time: Time | UnsetType = UNSET
    timestamp: Time | UnsetType = UNSET
    value: Sample | UnsetType = UNSET
    values: list[Sample] | None = None
    times: list[Time] | None = None
    interval: float | None = None


class Points(NamedTuple):
    """Consecutive points of one series, as packed float64."""

    series: str
    channels: int
    values: bytes
    times: bytes


pack_number = struct.Struct("d").pack
decode_standard = msgspec.json.Decoder(Message | list[Message] | float | None, strict=False).decode


def check_size(raw: bytes) -> None:
    if len(raw) > MAX_RECORD_BYTES:
        raise InputError(f"the record has {len(raw):,} bytes; the limit is {MAX_RECORD_BYTES:,}")
    check_nesting(raw)


def check_nesting(raw: bytes) -> None:
    # The parser's own limit moves with the call stack, and a replay must decide the same way.
    # Deleting one byte value runs at memchr's speed; `count` is ten times slower.
    if len(raw) - len(raw.replace(b"[", b"").replace(b"{", b"")) > MAX_NESTING:
        steps = (1 if bracket in b"[{" else -1 for bracket in _NOT_A_BRACKET.sub(b"", raw))
        if any(depth > MAX_NESTING for depth in accumulate(steps)):
            raise InputError(f"the record nests more than {MAX_NESTING} levels deep")


def decode_loosely(decode: Callable[[bytes], Any], raw: bytes) -> Any:
    """Read NaN and Infinity, which Python's `json` writes though JSON has neither, as null."""
    return decode(_NOT_FINITE.sub(lambda found: found[1] or b"null", raw))


def series_name(given: str | int | None, record: ConsumerRecord) -> str:
    if given is not None:
        return str(given)
    if not record.key:
        raise InputError("the record names no series: give it a `series` or a key")
    try:
        return short_enough(str(record.key, "utf-8"))
    except UnicodeDecodeError:
        raise InputError("the record's key names its series, and is not UTF-8") from None


def short_enough(name: str) -> str:
    """Refuse a long name before one record can repeat it thousands of times."""
    if len(name) > MAX_NAME_LENGTH:
        raise InputError(f"the series name has over {MAX_NAME_LENGTH:,} characters")
    return name


def point_time(message: Message, record: ConsumerRecord) -> float:
    time = message.timestamp if message.time is UNSET else message.time
    if time is UNSET:
        return float(record.timestamp / 1000) if record.timestamp > 0 else nan
    return nan if time is None else to_seconds(time) if isinstance(time, str) else time


def standard_points(document: Any, record: ConsumerRecord) -> list[Points]:
    if type(document) is list:
        return [message_points(message, record) for message in document]
    message = document if type(document) is Message else Message(value=document)
    return [message_points(message, record)]


def message_points(message: Message, record: ConsumerRecord) -> Points:
    if (message.value is UNSET) == (message.values is None):
        raise InputError("a record needs either `value` or `values`; for other JSON set `format`")
    series = series_name(message.series, record)
    if message.values is None:
        times = pack_number(point_time(message, record))
        return Points(series, *_pack_samples([message.value]), times)
    times = _batch_times(message, len(message.values))
    return Points(series, *_pack_samples(message.values), times)


def _batch_times(message: Message, count: int) -> bytes:
    if message.times is not None:
        if len(message.times) != count:
            raise InputError(f"the record has {count} values but {len(message.times)} times")
        return _pack_times(message.times)
    given = message.timestamp if message.time is UNSET else message.time
    first = None if given is UNSET else given
    if message.interval is not None:
        if first is None or not 0 < message.interval < 1e11:
            raise InputError("`interval` must be a positive number of seconds, and needs `time`")
        return (to_seconds(first) + message.interval * np.arange(count)).tobytes()
    return (_pack_times([first]) + pack_number(nan) * count)[: 8 * count]


def _pack_times(times: Sequence[Time]) -> bytes:
    layout = f"{len(times)}d"
    try:
        return struct.pack(layout, *times)
    except struct.error:
        return struct.pack(layout, *(nan if time is None else to_seconds(time) for time in times))


def _pack_samples(samples: Sequence[Any]) -> tuple[int, bytes]:
    try:
        return 1, struct.pack(f"{len(samples)}d", *samples)
    except struct.error:
        rows = [sample for sample in samples if type(sample) is list]
    channels = len(rows[0]) if rows else 1
    if not 1 <= channels <= MAX_CHANNELS:
        raise InputError(f"a sample has {channels} channels; 1 to {MAX_CHANNELS} are allowed")
    try:
        return channels, np.array(samples, dtype=np.float64).tobytes()
    except ValueError:
        raise InputError(f"some samples have {channels} channels and others do not") from None
