"""Turns records of any format into chunks of points. The result depends on nothing else."""

import struct
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import count, islice
from math import nan
from typing import Any, NamedTuple

import msgspec
import numpy as np
from msgspec import UNSET

from streamsim.errors import InputError
from streamsim.formats.chunk import Chunk
from streamsim.formats.codec import (
    FORMATS,
    FormatSpec,
    Points,
    RawRecord,
    Reading,
    Time,
    arrival_time,
    make_codec,
)
from streamsim.formats.json_records import SHALLOW_BYTES, JsonRecords, parse_standard
from streamsim.formats.origins import Origins
from streamsim.formats.signatures import likely_format
from streamsim.labels import label_text, series_name
from streamsim.limits import MAX_CHANNELS, MAX_NAME_LENGTH
from streamsim.times import as_time, to_seconds

MAX_RECORD_BYTES = 1 << 20
BLOCK_RECORDS = 1024  # that a codec may decode at once; their objects still fit the cache
STANDARD_HEADER = ("streamsim.format", b"json")  # marks a standard record among others
_TOO_LARGE = "the record has {:,} bytes; the limit is {:,}"
_NO_KEY = (
    "the record has no key, so its series would be spread over this topic's partitions: "
    "key records by series or by device"
)


class Rejected(NamedTuple):
    record: Any
    reason: str


class Run:
    """The points of consecutive records that have equally many channels.

    `records` and `names` have an entry for each reading. An entry is one point unless `counts`
    says otherwise.
    """

    def __init__(self, channels: int = 1) -> None:
        self.channels = channels
        self.records: list[Any] = []
        self.names: list[str] = []
        self.counts: dict[int, int] = {}
        self.values, self.times = array("d"), array("d")

    def add(self, points: Points, record: Any) -> None:
        self.records += [record] * len(points.names)
        self.names += points.names
        pack = struct.Struct(f"{len(points.names)}d").pack  # several times quicker than `fromlist`
        self.values.frombytes(pack(*points.values))
        self.times.frombytes(pack(*points.times))

    def extend(self, other: "Run") -> None:
        self.counts |= {len(self.names) + entry: size for entry, size in other.counts.items()}
        self.records += other.records
        self.names += other.names
        self.values += other.values
        self.times += other.times

    def for_each_point(self, entries: np.ndarray) -> np.ndarray:
        if not self.counts:
            return entries
        counts = np.ones(len(entries), np.intp)
        counts[list(self.counts)] = list(self.counts.values())
        return entries.repeat(counts)

    def chunk(self, *, distinct: bool = True) -> Chunk:
        """Without `distinct`, names may repeat, which a monitor allows and is quicker."""
        names, codes = self.names, np.arange(len(self.names), dtype=np.int32)
        if distinct and len(set(names)) < len(names):
            numbers: dict[str, int] = defaultdict(count().__next__)
            codes, names = np.fromiter(map(numbers.__getitem__, names), np.int32), list(numbers)
        values = np.frombuffer(self.values, (float, self.channels) if self.channels > 1 else float)
        return Chunk(names, self.for_each_point(codes), values, np.frombuffer(self.times))


class Decoder:
    def __init__(
        self, form: FormatSpec = None, *, needs_key: bool = False, max_bytes: int = MAX_RECORD_BYTES
    ) -> None:
        self.form, self.needs_key, self._max_bytes = form, needs_key, max_bytes
        self.codec = make_codec(form)
        self.channel_names = self.codec.channel_names()
        self.is_binary = self.codec.is_binary
        # What to tell the sender of a record in another format.
        self.remedy: Callable[[str], str] = 'set `format = "{}"`'.format
        self.origins: Origins | None = Origins()

    def decode(
        self, records: Iterable[Any], *, check_origins: bool = True
    ) -> tuple[list[Run], list[Rejected]]:
        """Take each record whole or not at all. Records have the attributes of Kafka's.

        Without `check_origins` it remembers nothing, which suits records that it has seen before.
        """
        origins = self.origins if check_origins else None
        if not self.codec.is_framed:
            return self._decode_each(records, origins)
        runs, rejected, remaining = list[Run](), list[Rejected](), iter(records)
        while block := list(islice(remaining, BLOCK_RECORDS)):
            found, refused = self._decode_block(block) or self._decode_each(block, origins)
            rejected += refused
            for run in found:
                if runs and runs[-1].channels == run.channels:
                    runs[-1].extend(run)
                else:
                    runs.append(run)
        return runs, rejected

    def _decode_block(self, records: list[Any]) -> tuple[list[Run], list[Rejected]] | None:
        values = [
            record.value or b"" for record in records if STANDARD_HEADER not in record.headers
        ]
        if len(values) < len(records) or max(map(len, values)) > self._max_bytes:
            return None
        if self.needs_key and not all(record.key for record in records):
            return None
        if (points := self.codec.decode_many(records, values)) is None:
            return None
        run, width = Run(), len(points.names) // len(records)
        run.records = records if width == 1 else [r for r in records for _ in range(width)]
        run.names, pack = points.names, struct.Struct(f"{len(points.names)}d").pack
        run.values.frombytes(pack(*points.values))
        run.times.frombytes(pack(*points.times))
        return [run], []

    def _decode_each(
        self, records: Iterable[Any], origins: Origins | None
    ) -> tuple[list[Run], list[Rejected]]:
        run = Run()
        runs, rejected = [run], []
        decode, standard, needs_key = self.codec.decode, JsonRecords().decode, self.needs_key
        short = SHALLOW_BYTES if type(self.codec) is JsonRecords else 0
        for record in records:
            try:
                if needs_key and not record.key:
                    raise InputError(_NO_KEY)
                if not (raw := record.value):
                    raise InputError("the record is empty")
                try:  # a call to the codec would add a third to the cost of a short record
                    found = parse_standard(raw) if len(raw) <= short else None
                except (msgspec.DecodeError, UnicodeDecodeError):
                    found = None
                if found is None:
                    if len(raw) > self._max_bytes:
                        raise InputError(_TOO_LARGE.format(len(raw), self._max_bytes))
                    found = (standard if STANDARD_HEADER in record.headers else decode)(record)
                elif type(found) is float:
                    found = Reading(value=found)

                # One number is the common record, and skips the general path.
                if (
                    type(found) is Reading
                    and type(value := found.value) is float
                    and found.values is None
                    and found.labels is None
                    and run.channels == 1
                ):
                    if type(name := found.series) is not str:
                        name = key_as_series(record) if name is None else str(name)
                    if type(time := found.time) is not float:
                        time = _time_of(found, record)
                    run.records.append(record)
                    run.names.append(name)
                    run.values.append(value)
                    run.times.append(time)
                    continue

                if isinstance(found, Points):
                    if run.channels != 1:
                        runs.append(run := Run())
                    run.add(found, record)
                    continue

                readings = [found] if isinstance(found, Reading) else found
                packed = [entry for reading in readings if (entry := _pack(reading, record))[3]]
                if len(packed) > 1 and len({entry[1] for entry in packed}) > 1:
                    raise InputError("the series of one record must have equally many channels")
                if origins is not None:
                    origins.check(readings)
            except (InputError, msgspec.DecodeError) as error:
                rejected.append(Rejected(record, str(error) + self._advice(record)))
                continue
            for name, channels, values, times in packed:
                if channels != run.channels:
                    runs.append(run := Run(channels))
                if len(times) > 8:
                    run.counts[len(run.names)] = len(times) // 8
                run.records.append(record)
                run.names.append(name)
                run.values.frombytes(values)
                run.times.frombytes(times)
        return [run for run in runs if run.names], rejected

    def _advice(self, record: Any) -> str:
        other = likely_format(record.value or b"")
        if other is None or FORMATS[other] is type(self.codec):
            return ""
        if self.codec.is_framed and FORMATS[other].is_framed:  # the registry has the last word
            return ""
        return f"; it looks like {other}: {self.remedy(other)}"


def key_as_series(record: RawRecord) -> str:
    if not record.key:
        raise InputError("the record names no series: give it a `series` or a key")
    try:
        name = str(record.key, "utf-8")
    except UnicodeDecodeError:
        raise InputError("the record's key names its series, and is not UTF-8") from None
    if len(name) > MAX_NAME_LENGTH:  # before one record repeats it thousands of times
        raise InputError(f"the series name has over {MAX_NAME_LENGTH:,} characters")
    return name


_pack_number = struct.Struct("d").pack


def _pack(reading: Reading, record: Any) -> tuple[str, int, bytes, bytes]:
    """Return the series, its channels, and its values and times as float64."""
    value, values = reading.value, reading.values
    if (value is UNSET) == (values is None):
        raise InputError("a record needs either `value` or `values`; for other JSON set `format`")
    series = key_as_series(record) if reading.series is None else str(reading.series)
    if reading.labels and type(reading.labels) is dict:
        series = _labelled(series, reading.labels)
    if values is not None:
        times = _pack_times(reading, len(values))
        return series, *_pack_values(values), times
    times = _pack_number(_time_of(reading, record))
    if type(value) is float:
        return series, 1, _pack_number(value), times
    return series, *_pack_values([value]), times


def _labelled(name: str, labels: dict[str, Any]) -> str:
    for key, value in labels.items():
        if isinstance(value, dict | list):
            raise InputError(f"the label {key!r:.80} must be text, a number or a flag")
    texts = {key: label_text(value) for key, value in labels.items() if value is not None}
    return series_name(name, texts)


def _time_of(reading: Reading, record: Any) -> float:
    time = reading.timestamp if reading.time is UNSET else reading.time
    if time is UNSET:
        return arrival_time(record)
    return nan if time is None else time if type(time) is float else as_time(time)


def _pack_times(reading: Reading, length: int) -> bytes:
    first = reading.timestamp if reading.time is UNSET else reading.time
    first = None if first is UNSET else first
    times: Sequence[Time] | None = reading.times
    if times is None and reading.interval is not None:
        if first is None or not 0 < reading.interval < 1e11:
            raise InputError("`interval` must be a positive number of seconds, and needs `time`")
        return (to_seconds(first) + reading.interval * np.arange(length)).tobytes()
    if times is None:
        seconds = nan if first is None else first if type(first) is float else as_time(first)
        return (_pack_number(seconds) + _pack_number(nan) * length)[: 8 * length]
    if len(times) != length:
        raise InputError(f"the record has {length} values but {len(times)} times")
    try:
        return struct.pack(f"{length}d", *times)
    except struct.error:
        return struct.pack(f"{length}d", *(nan if t is None else as_time(t) for t in times))


def _pack_values(samples: Sequence[Any]) -> tuple[int, bytes]:
    try:
        return 1, struct.pack(f"{len(samples)}d", *samples)
    except struct.error:
        channels = next((len(sample) for sample in samples if type(sample) is list), 1)
    if not 1 <= channels <= MAX_CHANNELS:
        raise InputError(f"a sample has {channels} channels; 1 to {MAX_CHANNELS} are allowed")
    try:
        return channels, np.array(samples, dtype=np.float64).tobytes()
    except ValueError:
        raise InputError(f"some samples have {channels} channels and others do not") from None
