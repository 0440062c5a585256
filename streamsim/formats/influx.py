"""InfluxDB's line protocol, which Telegraf writes by default."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from itertools import chain, repeat
from typing import Any, Literal

from line_protocol_parser import LineFormatError, parse_line

from streamsim.errors import InputError
from streamsim.formats.codec import Codec, Points, RawRecord, arrival_time, check_points
from streamsim.formats.name_cache import Key, NameCache
from streamsim.labels import series_name

PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}

_SPACE = re.compile(rb"(?<!\\) ")
_find_lines = re.compile(  # a field's text may hold line ends
    rb'(?m)^[ \t]*+(?:#[^\n]*+|(?:\\ |[^ \n])*+(?:\\=|="(?s:[^"\\]|\\.)*+"|[^\n])*+)'
).findall


class LineProtocol(Codec):
    """Each number or flag is a series, `measurement.field{tag="value"}`. Text is skipped."""

    precision: Literal["s", "ms", "us", "ns"] | None = None  # by default, by the times' size

    def decode(self, record: RawRecord) -> Points:
        raw, arrived = record.value.removeprefix(BOM_UTF8), arrival_time(record)
        _check_text(raw)
        has_text, per_second = b'="' in raw, PER_SECOND[self.precision or "s"]
        lines = list(
            filter(None, map(bytes.strip, _find_lines(raw) if has_text else raw.split(b"\n")))
        )
        if b"#" in raw:
            lines = [line for line in lines if not line.startswith(b"#")]
        check_points(len(lines))
        rows, times = _parse(lines)
        if has_text:
            rows = [{key: x for key, x in row.items() if type(x) is not str} for row in rows]
        if b"\\" in raw:
            heads = [_SPACE.split(line, 1)[0] for line in lines]
        else:
            heads = [line.partition(b" ")[0] for line in lines]
        names = _NAMES.names(list(zip(heads, map("\0".join, rows), strict=True)))
        check_points(len(names))
        times = [arrived if time is None else time / per_second for time in times]
        if has_text or len(names) > len(rows):
            times = list(chain.from_iterable(map(repeat, times, map(len, rows))))
        return Points(names, list(chain.from_iterable(map(dict.values, rows))), times)


def _check_text(raw: bytes) -> None:
    """The library crashes the process on a field's text that is not UTF-8."""
    try:
        raw.decode()
    except UnicodeDecodeError as error:
        near = raw[max(0, error.start - 40) : error.end]
        raise InputError(f"this is not line protocol, which is UTF-8: see {near!r}") from None


def _parse(lines: list[bytes]) -> tuple[list[dict[str, Any]], list[Any]]:
    """Return each line's fields, and its time."""
    rows, times = [], []
    try:
        for point in map(parse_line, lines):
            rows.append(point["fields"])
            times.append(point["time"])
    except LineFormatError as error:
        start = lines[len(rows)][:80].decode(errors="replace")
        raise InputError(f"{start!r} is not line protocol: {str(error).rstrip('.')}") from None
    return rows, times


def _names(key: Key) -> Iterator[str]:
    # The measurement and tags as written, and the fields' keys joined by NUL, which none has.
    head, fields = key
    point = parse_line(head + b" x=0")
    for field in filter(None, fields.split("\0")):
        # Or the field `b.c` of `a` would be mixed with the field `c` of `a.b`.
        last = field.replace("%", "%25").replace(".", "%2E")
        yield series_name(f"{point['measurement']}.{last}", point["tags"])


_NAMES = NameCache(_names)
