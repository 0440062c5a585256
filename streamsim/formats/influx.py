"""InfluxDB's line protocol, which Telegraf writes by default."""

import re
from collections.abc import Iterator
from typing import Literal

from line_protocol_parser import LineFormatError, parse_line

from streamsim.errors import InputError
from streamsim.formats.codec import Codec, Points, RawRecord, arrival_time
from streamsim.formats.name_cache import Key, NameCache
from streamsim.labels import series_name

PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}

_BACKSLASH = ord("\\")
_SPACE = re.compile(rb"(?<!\\) ")
_find_lines = re.compile(  # a field's text may hold line ends
    rb'(?m)^[ \t]*+(?:#[^\n]*+|(?:\\ |[^ \n])*+(?:\\=|="(?s:[^"\\]|\\.)*+"|[^\n])*+)'
).findall


class LineProtocol(Codec):
    """Each number or flag is a series, `measurement.field{tag="value"}`. Text is skipped."""

    precision: Literal["s", "ms", "us", "ns"] | None = None  # by default, by the times' size

    def decode(self, record: RawRecord) -> Points:
        raw, arrived = record.value, arrival_time(record)
        per_second = PER_SECOND[self.precision or "s"]
        has_text = b'="' in raw
        keys: list[Key] = []
        values: list[float] = []
        times: list[float] = []
        try:
            for line in map(bytes.strip, _find_lines(raw) if has_text else raw.split(b"\n")):
                if not line or not (point := parse_line(line)):  # or a comment
                    continue
                head, fields, time = line.partition(b" ")[0], point["fields"], point["time"]
                if head[-1] == _BACKSLASH:
                    head = _SPACE.split(line, 1)[0]
                if has_text:
                    fields = {key: value for key, value in fields.items() if type(value) is not str}
                keys.append((head, *fields))
                values += fields.values()
                times += [arrived if time is None else time / per_second] * len(fields)
            return Points(_NAMES.names(keys), values, times)
        except (LineFormatError, UnicodeDecodeError) as error:
            start = line[:80].decode(errors="replace")
            raise InputError(f"{start!r} is not line protocol: {str(error).rstrip('.')}") from None


def _names(key: Key) -> Iterator[str]:
    head, *fields = key  # the measurement and tags, as they were written
    point = parse_line(head + b" x=0")
    for field in fields:
        # Or the field `b.c` of `a` would be mixed with the field `c` of `a.b`.
        last = field.replace("%", "%25").replace(".", "%2E")
        yield series_name(f"{point['measurement']}.{last}", point["tags"])


_NAMES = NameCache(_names)
