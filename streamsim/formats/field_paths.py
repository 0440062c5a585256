"""Finds points in JSON of any shape."""

import zlib
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import Any

import msgspec
from msgspec import UNSET

from streamsim.errors import InputError
from streamsim.formats.codec import Codec, FormatSpec, RawRecord, Reading, Time, Value
from streamsim.formats.decoder import key_as_series
from streamsim.formats.json_records import parse_json
from streamsim.formats.origins import LabelledReading
from streamsim.limits import MAX_NAME_LENGTH
from streamsim.times import to_seconds

# `msgspec.convert` would analyse the type on every call, which takes microseconds.
_NUMBER, _VALUE, _TIME, _NAME = (
    msgspec.json.Decoder(kind, strict=False).decode
    for kind in (float | None, Value, Time, str | int | dict[str, str | int])
)


class FieldPaths(Codec):
    """Where points lie in a record. A path is keys or indexes joined by dots."""

    series: str | tuple[str, ...] = ()
    time: str | None = None
    value: str | None = None
    fields: str | tuple[str, ...] = ()
    channels: tuple[str, ...] = ()
    each: str | None = None
    label_keys: bool = False  # as in stored formats that lack it; see `resolve_format`

    def __post_init__(self) -> None:
        if sum(map(bool, (self.value, self.fields, self.channels))) != 1:
            raise InputError("a format needs exactly one of `value`, `fields` and `channels`")

    def channel_names(self) -> tuple[str, ...]:
        return self.channels

    def document(self, raw: bytes) -> Any:
        """Return the dicts, lists and plain values that the paths lead through."""
        return parse_json(raw)

    def origin(self, keys: list[list[str] | None], parts: list[str]) -> int:
        """Sum up what a name leaves out: the labels' keys, and where each part ends."""
        return zlib.crc32(msgspec.json.encode((keys, parts)))

    def decode(self, record: RawRecord) -> list[Reading]:
        document = self.document(record.value)
        if self.each and (inner := _find(document, self.each)) is not UNSET:
            document = inner
        items = document if type(document) is list else [document]
        return [reading for item in items for reading in self._read(item, record)]

    def _read(self, item: Any, record: RawRecord) -> list[Reading]:
        series, origin = self._name(item) if self.series else (key_as_series(record), 0)
        time = _typed(item, self.time, _TIME) if self.time else UNSET
        if self.value:
            return [LabelledReading(series, time, _typed(item, self.value, _VALUE), origin=origin)]
        found = [(path, _find(item, path)) for path in self.channels or listed(self.fields)]
        if all(node is UNSET for _, node in found):
            raise InputError(f"the record has none of {', '.join(path for path, _ in found)}")
        if self.channels:
            row = [None if node is UNSET else _typed(item, path, _NUMBER) for path, node in found]
            return [LabelledReading(series, time, row, origin=origin)]
        if len(series) > MAX_NAME_LENGTH:  # before the fields repeat it thousands of times
            raise InputError(f"the series name has over {MAX_NAME_LENGTH:,} characters")
        time = to_seconds(time) if type(time) is str else time
        return [
            LabelledReading(f"{series}.{name}", time, value, origin=origin)
            for name, value in _fields(item, found)
        ]

    def _name(self, item: Any) -> tuple[str, int]:
        parts: list[str] = []
        keys: list[list[str] | None] = []
        for path in listed(self.series):
            if type(found := _typed(item, path, _NAME)) is not dict:
                keys.append(None)
                parts.append(str(found))
                continue
            keys.append(ordered := sorted(found))
            if self.label_keys:
                parts += [_label(key, found[key]) for key in ordered]
            else:
                parts += [str(found[key]) for key in ordered]
        return ".".join(parts), self.origin(keys, parts)


class Telegraf(FieldPaths):
    series: str | tuple[str, ...] = ("name", "tags")
    time: str | None = "timestamp"
    fields: str | tuple[str, ...] = "fields"
    each: str | None = "metrics"


def resolve_format(given: FormatSpec, stored: FormatSpec = None) -> FormatSpec:
    """Turn `label_keys` on for field paths, unless that would rename the series of a state."""
    if not isinstance(given, dict) or given.get("name", "paths") != "paths":
        return given
    return {"label_keys": not isinstance(stored, dict) or stored.get("label_keys", False)} | given


def _label(key: str, value: str | int) -> str:
    """Escape whatever could make two sets of labels read alike."""
    key = key.replace("%", "%25").replace("=", "%3D").replace(".", "%2E")
    return f"{key}={str(value).replace('%', '%25').replace('=', '%3D')}"


def _fields(item: Any, found: list[tuple[str, Any]]) -> Iterator[tuple[str, float | None]]:
    leaves = [path.rpartition(".")[2] for path, _ in found]
    for (path, node), leaf in zip(found, leaves, strict=True):
        if type(node) is dict:
            prefix = f"{path}." if len(found) > 1 else ""
            for key, value in node.items():
                if type(value) is float or value is None:
                    yield prefix + key, value
                elif type(value) is int:
                    yield prefix + key, msgspec.convert(value, float)
                elif type(value) is Decimal:
                    yield prefix + key, float(value)
        elif node is not UNSET:
            yield leaf if leaves.count(leaf) == 1 else path, _typed(item, path, _NUMBER)


def listed(paths: str | tuple[str, ...]) -> tuple[str, ...]:
    return (paths,) if isinstance(paths, str) else paths


def _typed(item: Any, path: str, parse: Callable[[bytes], Any]) -> Any:
    if (found := _find(item, path)) is UNSET:
        raise InputError(f"the record has no `{path}`")
    try:
        return parse(msgspec.json.encode(found))
    except msgspec.ValidationError as error:
        raise InputError(f"`{path}`: {error}") from None


def _find(node: Any, path: str) -> Any:
    if type(node) is dict and path in node:  # a key may itself hold dots
        return node[path]
    step, _, rest = path.partition(".")
    if type(node) is dict:
        node = node.get(step, UNSET)
    elif type(node) is list and step.isdecimal() and int(step) < len(node):
        node = node[int(step)]
    else:
        return UNSET
    return _find(node, rest) if rest else node
