"""Avro behind a schema's id. Each record is read by the schema that wrote it."""

from collections.abc import Mapping, Sequence
from io import BytesIO
from typing import Any, ClassVar

import fastavro
import msgspec

from streamsim.errors import InputError
from streamsim.formats.json_records import MAX_NESTING, parse_json
from streamsim.formats.registry.columns import Column, dict_columns
from streamsim.formats.registry.framed import Framed, SchemaText

MAX_VALUES = 100_000  # in a record, counting one item of each array
MAX_VALUES_A_BYTE = 1000  # in an array's item
_WRAPPER = "streamsim.Payload"


class AvroRecords(Framed):
    schema_type: ClassVar[str] = "AVRO"

    def define(self, texts: Sequence[SchemaText]) -> bytes:
        definition = msgspec.json.encode([parse_json(each.text.encode()) for each in texts])
        try:
            schema, named = _parsed(definition)
        except Exception as error:  # fastavro's errors have no common class
            raise InputError(f"{type(error).__name__}: {error}") from None
        _Measure(named).of(schema, 0)
        return definition

    def make_reader(self, definition: bytes, frame: bytes) -> Any:
        return _parsed(definition)[0]

    def parse(self, reader: Any, payload: bytes) -> Any:
        stream = BytesIO(payload)
        try:
            record: Any = fastavro.schemaless_reader(stream, reader, None)
        except EOFError:
            raise InputError("it ends too soon") from None
        except Exception as error:
            raise InputError(f"{type(error).__name__}: {error!s:.200}") from None
        if left := len(payload) - stream.tell():
            raise InputError(f"{left:,} bytes are left over")
        return record["payload"] if reader["name"] == _WRAPPER else record

    def columns(self, readers: Mapping[bytes, Any], values: list[bytes], start: int) -> Column:
        parse = self.parse
        return dict_columns(self, (parse(readers[raw[:start]], raw[start:]) for raw in values))


def _parsed(definition: bytes) -> tuple[Any, dict[str, Any]]:
    *referred, schema = msgspec.json.decode(definition)
    named: dict[str, Any] = {}
    for each in referred:
        fastavro.parse_schema(each, named)
    if not (isinstance(schema, dict) and schema.get("type") == "record"):
        # Only a record carries the named types with it.
        fields = [{"name": "payload", "type": schema}]
        schema = {"type": "record", "name": _WRAPPER, "fields": fields}
    return fastavro.parse_schema(schema, named), named


class _Measure:
    """Refuses a schema under which a small payload could exhaust the stack or the memory."""

    def __init__(self, named: dict[str, Any]) -> None:
        self._named, self._sizes = named, dict[tuple[str, int], tuple[int, int]]()

    def of(self, node: Any, depth: int) -> tuple[int, int]:
        """Return the fewest bytes that it takes, and the values that it then holds at most."""
        if depth > MAX_NESTING:
            raise InputError(f"it nests more than {MAX_NESTING} levels deep, or contains itself")
        if isinstance(node, list):
            branches = [self.of(branch, depth) for branch in node]
            return 1, max((values for _, values in branches), default=1)
        if isinstance(node, str):
            if node not in self._named:
                return int(node != "null"), 1
            if (key := (node, depth)) not in self._sizes:
                self._sizes[key] = self.of(self._named[node], depth)
            return self._sizes[key]
        kind = node["type"]
        if kind in ("record", "error"):
            fields = [self.of(field["type"], depth + 1) for field in node["fields"]]
            if (values := 1 + sum(values for _, values in fields)) > MAX_VALUES:
                raise InputError(f"a record has over {MAX_VALUES:,} values")
            return sum(size for size, _ in fields), values
        if kind in ("array", "map"):
            size, values = self.of(node["items" if kind == "array" else "values"], depth + 1)
            if values > MAX_VALUES_A_BYTE * (size + (kind == "map")):
                raise InputError("an array's items take no bytes, so there could be any number")
            return 1, values
        return (node["size"], 1) if kind == "fixed" else self.of(kind, depth)
