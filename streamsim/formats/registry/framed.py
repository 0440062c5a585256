"""What Avro, Protobuf and JSON Schema records share: a zero byte, a schema's id, and a payload."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from operator import itemgetter
from typing import Any, ClassVar, NamedTuple
from urllib.parse import urlsplit

import msgspec

from streamsim.errors import InputError
from streamsim.formats.codec import Points, RawRecord
from streamsim.formats.field_paths import FieldPaths
from streamsim.formats.registry.columns import plain_paths, points_of

FRAME_BYTES = 5
PASSWORD_VARIABLE = "STREAMSIM_REGISTRY_PASSWORD"
# Whatever was amiss, decoding each record alone will name it.
NOT_PLAIN = (LookupError, TypeError, ValueError, OverflowError, msgspec.DecodeError)
_FORMAT_OF = {"AVRO": "avro", "PROTOBUF": "protobuf", "JSON": "json_schema"}


class SchemaText(NamedTuple):
    """A schema as the registry has it, under the name by which others refer to it."""

    name: str
    text: str


class Schema(msgspec.Struct, omit_defaults=True):
    """All that decoding needs, so a stored one replays with no registry. Or else why it cannot."""

    definition: bytes = b""
    fault: str = ""


class Framed(FieldPaths, dict=True):
    """Reads records by the schemas that it has been given. It never asks the registry itself."""

    is_binary: ClassVar[bool] = True
    is_framed: ClassVar[bool] = True
    schema_type: ClassVar[str]

    label_keys: bool = True
    registry: str = ""
    username: str | None = None
    password_file: str | None = None
    ca_file: str | None = None
    cert_file: str | None = None
    key_file: str | None = None

    def __post_init__(self) -> None:
        try:
            url = urlsplit(self.registry)
            is_url = url.scheme in ("http", "https") and url.hostname and url.port != 0
        except ValueError:
            is_url = False
        if not is_url or "@" in self.registry or not self.registry.isascii():
            # Not quoted: it may hold a password.
            raise InputError(
                f'under [kafka.format], give name = "{_FORMAT_OF[self.schema_type]}", the paths, '
                'and registry = "http://HOST:PORT". A login goes in `username`, with '
                f"{PASSWORD_VARIABLE} or `password_file`"
            )
        super().__post_init__()

    @cached_property
    def schemas(self) -> dict[int, Schema]:
        return {}

    @cached_property
    def _readers(self) -> dict[bytes, Any]:
        return {}

    def unknown_ids(self, records: Iterable[RawRecord]) -> list[int]:
        """Return the ids that these records name, and that `schemas` lacks."""
        frames = _starts([record.value or b"" for record in records], FRAME_BYTES)
        ids = (int.from_bytes(frame) for frame in frames if len(frame) == FRAME_BYTES)
        return sorted(each for each in ids if each < 1 << 31 and each not in self.schemas)

    def compile(self, schema_type: str, texts: Sequence[SchemaText]) -> Schema:
        """Join a schema, which is the last text, with those that it refers to."""
        if schema_type != self.schema_type:
            other = _FORMAT_OF.get(schema_type)
            remedy = f': set `name = "{other}"` under [kafka.format]' if other else ""
            return Schema(fault=f"is of type {schema_type:.20}, not {self.schema_type}{remedy}")
        try:
            return Schema(self.define(texts))
        except InputError as error:
            return Schema(fault=f"cannot be used: {error!s:.500}")

    def define(self, texts: Sequence[SchemaText]) -> bytes:
        """Return what `make_reader` needs, or raise InputError."""
        raise NotImplementedError

    def frame_length(self, raw: bytes) -> int:
        return FRAME_BYTES

    def make_reader(self, definition: bytes, frame: bytes) -> Any:
        """Return what `parse` and `columns` need for the records that start with `frame`."""
        raise NotImplementedError

    def parse(self, reader: Any, payload: bytes) -> Any:
        """Return dicts, lists and plain values, as of JSON, or raise InputError."""
        raise NotImplementedError

    def columns(
        self, readers: Mapping[bytes, Any], values: list[bytes], start: int
    ) -> Callable[[str], list[Any]]:
        """Parse many records, and return what lists each one's value at a path, as `parse` would.

        Either may raise any of `NOT_PLAIN`.
        """
        raise NotImplementedError

    def _definition(self, raw: bytes) -> bytes:
        if len(raw) < FRAME_BYTES or raw[0]:
            raise InputError("the record does not start with a zero byte and a schema's id")
        number = int.from_bytes(raw[:FRAME_BYTES])
        if (schema := self.schemas.get(number)) is None:
            raise InputError(f"the registry has no schema with the id {number}")
        if schema.fault:
            raise InputError(f"schema {number} {schema.fault}")
        return schema.definition

    def _reader(self, raw: bytes) -> tuple[Any, int]:
        """Also return where the payload starts."""
        definition = self._definition(raw)
        frame = raw[: self.frame_length(raw)]
        if frame not in self._readers:
            self._readers[frame] = self.make_reader(definition, frame)
        return self._readers[frame], len(frame)

    def document(self, raw: bytes) -> Any:
        reader, start = self._reader(raw)
        try:
            return self.parse(reader, raw[start:])
        except InputError as error:
            number = int.from_bytes(raw[:FRAME_BYTES])
            raise InputError(f"the payload does not fit schema {number}: {error}") from None

    def origin(self, keys: list[list[str] | None], parts: list[str]) -> int:
        """Plain parts that join in only one way need no check, and `decode_many` makes none."""
        is_plain = keys.count(None) == len(keys) and (len(parts) == 1 or "." not in "".join(parts))
        return 0 if is_plain else super().origin(keys, parts)

    def decode_many(self, records: Sequence[RawRecord], values: list[bytes]) -> Points | None:
        if (paths := plain_paths(self)) is None:
            return None
        try:
            start, readers = self._reader(values[0])[1], {}
            for frame in _starts(values, start):
                readers[frame], length = self._reader(frame)
                if length != start:
                    return None
            return points_of(self, paths, records, self.columns(readers, values, start))
        except NOT_PLAIN:
            return None


def payloads(values: list[bytes], start: int) -> Iterator[bytes]:
    return map(itemgetter(slice(start, None)), values)


def _starts(values: list[bytes], length: int) -> set[bytes]:
    # Usually all start alike, which comparing shows in a third of the time that slicing does.
    if values and (first := min(values)[:length]) == max(values)[:length]:
        return {first}
    return {value[:length] for value in values}
