"""Reads lines that are records of a format, as a Kafka worker reads them."""

import re
from contextlib import suppress
from dataclasses import replace
from types import SimpleNamespace

import numpy as np

from streamsim.errors import InputError
from streamsim.formats.codec import FormatSpec, Reading
from streamsim.formats.decoder import Decoder
from streamsim.formats.field_paths import resolve_format
from streamsim.formats.json_records import parse_json
from streamsim.formats.signatures import likely_format
from streamsim.formats.tables.blocks import Block
from streamsim.formats.tables.errors import BadLine
from streamsim.formats.tables.options import NO_COLUMN, ReadOptions
from streamsim.formats.tables.roles import DEFAULT_SERIES
from streamsim.formats.tables.table import ParsedBlock

_BATCH = re.compile(rb'"values"\s*:\s*\[')
LABELS = re.compile(rb'"labels"\s*:\s*\{')
_KEY = DEFAULT_SERIES.encode()


def recognise(line: bytes, likely: FormatSpec) -> FormatSpec:
    """Return the format that a line is a record of, if any."""
    if likely not in (None, "json") and Decoder(likely).decode([_record(line, 1)])[0]:
        return likely
    if (known := likely_format(line)) in ("influx", "otlp_json"):
        return known
    with suppress(InputError):
        found = parse_json(line)
        items = found.get("metrics", [found]) if type(found) is dict else found
        match items:
            case [{"name": _, "tags": {}, "fields": {}, "timestamp": _}, *_]:
                return "telegraf"
        if all(map(_is_standard, found if type(found) is list and found else [found])):
            return "json"
    return likely if likely != "json" and line.startswith(b"{") else None


def _is_standard(item: object) -> bool:
    """Without `series`, another key may name the series, as in any table."""
    if not isinstance(item, dict) or not item.keys() & {"value", "values"}:
        return False
    plain_keys = set(Reading.__struct_fields__) - {"labels"}
    return item.get("series") is not None or item.keys() <= plain_keys


def holds_batches(data: bytes) -> bool:
    """Tell whether a standard record here has several points, and so is no row of a table."""
    return b"[" in data and (b"\n[" in b"\n" + data or _BATCH.search(data) is not None)


def _record(line: bytes, number: int) -> SimpleNamespace:
    return SimpleNamespace(value=line, key=_KEY, timestamp=0, headers=(), offset=number)


class RecordLines:
    def __init__(self, form: FormatSpec, options: ReadOptions) -> None:
        self._decoder, self._timed = Decoder(resolve_format(form)), options.time != NO_COLUMN
        self.channel_names = self._decoder.channel_names
        self._decoder.remedy = "pass --input-format {}".format
        if self._decoder.is_binary:
            raise BadLine(None, "that format is binary, so its records cannot be a file's lines")
        if option := options.first_for_tables():
            cause = f"{option} is for tables, and these lines are records of a format"
            raise BadLine(None, f"{cause}; leave it out, or pass --input-format table")

    def parse(self, block: Block) -> list[ParsedBlock]:
        lines = enumerate(block.data.split(b"\n"), block.line)
        runs, rejected = self._decoder.decode(_record(line, n) for n, line in lines if line.strip())
        if rejected:
            raise BadLine(rejected[0].record.offset, rejected[0].reason)
        parsed = []
        for run in runs:
            chunk = run.chunk()
            numbers = run.for_each_point(np.array([record.offset for record in run.records]))
            if not self._timed or np.isnan(run.times).all():
                chunk = replace(chunk, times=None)
            elif (untimed := ~(np.abs(run.times) < 1e20)).any():
                raise BadLine(
                    int(numbers[untimed.argmax()]),
                    "a point has no usable time; give each one, or pass --time none, "
                    "or --input-format table if `values` are the channels of one point",
                )
            parsed.append(ParsedBlock(chunk, block, numbers))
        return parsed
