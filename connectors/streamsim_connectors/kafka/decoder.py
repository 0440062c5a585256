"""Turns a batch of records into arrays for `Monitor.extend`."""

from array import array
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import msgspec
from aiokafka import ConsumerRecord

from streamsim.errors import InputError
from streamsim_connectors.kafka import messages
from streamsim_connectors.kafka.messages import Message, Points
from streamsim_connectors.kafka.paths import formatted_points
from streamsim_connectors.kafka.settings import Format

_ALWAYS_WITHIN_LIMITS = 2 * messages.MAX_NESTING  # bytes
_NO_KEY = (
    "the record has no key, so its series would be spread over this topic's partitions: "
    "key records by series or by device"
)


class Rejected(NamedTuple):
    record: ConsumerRecord
    reason: str


class Run:
    """The points of consecutive records that have equally many channels.

    `records` and `names` have an entry for each series of each record. An entry is one point
    unless `counts` says otherwise.
    """

    def __init__(self, channels: int = 1) -> None:
        self.channels = channels
        self.records: list[ConsumerRecord] = []
        self.names: list[str] = []
        self.counts: dict[int, int] = {}
        self.values = array("d")
        self.times = array("d")

    def add(self, record: ConsumerRecord, points: Points) -> None:
        series, _, values, times = points
        if (count := len(times) // 8) != 1:
            self.counts[len(self.names)] = count
        self.records.append(record)
        self.names.append(series)
        self.values.frombytes(values)
        self.times.frombytes(times)


class Decoder:
    def __init__(self, form: Format | None = None, *, needs_key: bool = False) -> None:
        self.form = form
        self.needs_key = needs_key
        self._parse = messages.decode_standard if form is None else msgspec.json.decode
        self._points = messages.standard_points if form is None else partial(formatted_points, form)

    def decode(self, records: Sequence[ConsumerRecord]) -> tuple[list[Run], list[Rejected]]:
        """Split records into runs of points and refusals. A record is taken whole or not at all."""
        run = Run()
        runs, rejected = [run], []
        parse, needs_key = self._parse, self.needs_key
        for record in records:
            raw = record.value
            try:
                if needs_key and not record.key:
                    raise InputError(_NO_KEY)
                if not raw:
                    raise InputError("the record is empty")
                if len(raw) > _ALWAYS_WITHIN_LIMITS:
                    messages.check_size(raw)
                try:
                    document = parse(raw)
                except msgspec.DecodeError:
                    document = messages.decode_loosely(parse, raw)

                # One number is the common record, and skips the general path.
                if type(document) is float and self.form is None:
                    document = Message(value=document)
                if (
                    type(document) is Message
                    and type(value := document.value) is float
                    and document.values is None
                    and run.channels == 1
                ):
                    if type(name := document.series) is not str:
                        name = messages.series_name(name, record)
                    if type(time := document.time) is not float:
                        time = messages.point_time(document, record)
                    run.records.append(record)
                    run.names.append(name)
                    run.values.append(value)
                    run.times.append(time)
                    continue

                pieces = [points for points in self._points(document, record) if points.times]
                if len(pieces) > 1 and len({points.channels for points in pieces}) > 1:
                    raise InputError("the series of one record must have equally many channels")
            except (ValueError, msgspec.DecodeError) as error:
                rejected.append(Rejected(record, str(error)))
                continue
            for points in pieces:
                if points.channels != run.channels:
                    runs.append(run := Run(points.channels))
                run.add(record, points)
        return [run for run in runs if run.names], rejected
