"""Protobuf behind a schema's id and the indexes that pick a message type from that schema."""

from collections.abc import Mapping, Sequence
from operator import attrgetter, methodcaller
from typing import Any, ClassVar

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import DecodeError
from google.protobuf.message_factory import GetMessageClass

from streamsim.errors import InputError
from streamsim.formats.registry import proto_files
from streamsim.formats.registry.columns import Column
from streamsim.formats.registry.framed import FRAME_BYTES, Framed, SchemaText, payloads

MAX_INDEXES = 32
_unwrapped = attrgetter("value")


class ProtobufRecords(Framed):
    schema_type: ClassVar[str] = "PROTOBUF"

    def define(self, texts: Sequence[SchemaText]) -> bytes:
        return proto_files.link(texts)

    def frame_length(self, raw: bytes) -> int:
        return _indexes(raw)[1]

    def make_reader(self, definition: bytes, frame: bytes) -> Any:
        indexes, _ = _indexes(frame)
        file = proto_files.load(definition)
        try:
            kind = list(file.message_types_by_name.values())[indexes[0]]
            for index in indexes[1:]:
                kind = kind.nested_types[index]
        except IndexError:
            raise InputError(f"the record's schema has no message type at {indexes}") from None
        return GetMessageClass(kind)

    def parse(self, reader: Any, payload: bytes) -> Any:
        try:
            return _plain(reader.FromString(payload))
        except DecodeError as error:
            raise InputError(str(error)) from None

    def columns(self, readers: Mapping[bytes, Any], values: list[bytes], start: int) -> Column:
        parsers = {frame: kind.FromString for frame, kind in readers.items()}
        try:
            if len(parsers) == 1:
                [parse] = parsers.values()
                messages = list(map(parse, payloads(values, start)))
            else:
                messages = [parsers[raw[:start]](raw[start:]) for raw in values]
        except DecodeError:
            raise ValueError from None
        kinds = [kind.DESCRIPTOR for kind in readers.values()]
        return lambda path: _column(messages, kinds, path.split("."))


def _indexes(raw: bytes) -> tuple[list[int], int]:
    """Read a count and that many indexes, all zigzag varints. Also return where they end."""
    numbers, at = list[int](), FRAME_BYTES
    while not numbers or len(numbers) <= numbers[0]:
        low, high, *_ = *raw[at : at + 2], 0, 0
        number, at = (low, at + 1) if low < 128 else (low - 128 + 128 * high, at + 2)
        numbers.append(number // 2)
        # Padded numbers are refused too, or one type could have any number of frames.
        is_odd = number % 2 or (low >= 128 and not 0 < high < 128)
        if is_odd or at > len(raw) or numbers[0] > MAX_INDEXES:
            raise InputError("the index of a message type must follow the schema's id")
    return numbers[1:] or [0], at


def _seconds(timestamp: Any) -> float:
    return float(timestamp.seconds + timestamp.nanos / 1e9)


def _plain(message: Any) -> Any:
    """Unlike `MessageToDict`, keep zeros, the fields' own names, and numbers as numbers."""
    kind = message.DESCRIPTOR
    if special := _special(kind):
        return special(message)
    found: dict[str, Any] = {}
    for field in kind.fields:
        if field.has_presence and not message.HasField(field.name):
            continue
        held = getattr(message, field.name)
        if field.message_type and field.message_type.GetOptions().map_entry:
            inner = field.message_type.fields_by_name["value"]
            found[field.name] = {str(key): _value(inner, held[key]) for key in sorted(held)}
        elif field.is_repeated:
            found[field.name] = [_value(field, each) for each in held]
        else:
            found[field.name] = _value(field, held)
    return found


def _value(field: Any, held: Any) -> Any:
    if field.enum_type:
        known = field.enum_type.values_by_number.get(held)
        return known.name if known else held
    return _plain(held) if field.message_type else held


def _column(messages: list[Any], kinds: list[Any], steps: list[str]) -> list[Any]:
    """The messages are of the types `kinds`, which are versions of one another."""
    if {_special(kind) for kind in kinds} != {None}:
        raise TypeError
    name, *rest = steps
    fields = [kind.fields_by_name[name] for kind in kinds]
    if any(field.is_repeated or field.type == FieldDescriptor.TYPE_ENUM for field in fields):
        raise TypeError
    optional = any(field.has_presence for field in fields)
    if optional and not all(map(methodcaller("HasField", name), messages)):
        raise KeyError(name)
    cells, inner = list(map(attrgetter(name), messages)), [field.message_type for field in fields]
    if rest and all(inner):
        return _column(cells, inner, rest)
    if not rest and not any(inner):
        return cells
    if rest or not all(inner):
        raise TypeError
    [special] = {_special(kind) for kind in inner}
    return list(map(special, cells))


def _special(kind: Any) -> Any:
    """Return what turns a message of this type into one plain value, if anything does."""
    if kind.file.package != "google.protobuf":
        return None
    fields = list(kind.fields_by_name)
    if kind.name == "Timestamp" and fields == ["seconds", "nanos"]:
        return _seconds
    return _unwrapped if kind.name.endswith("Value") and fields == ["value"] else None
