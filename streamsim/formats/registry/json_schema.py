"""JSON behind a schema's id. The payload is not validated: the paths say what it must hold."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import msgspec

from streamsim.formats.json_records import SHALLOW_BYTES, check_nesting, parse_json
from streamsim.formats.registry.columns import Column, dict_columns
from streamsim.formats.registry.framed import Framed, SchemaText, payloads

_decode = msgspec.json.Decoder().decode


class JsonSchemaRecords(Framed):
    schema_type: ClassVar[str] = "JSON"

    def define(self, texts: Sequence[SchemaText]) -> bytes:
        return b""

    def make_reader(self, definition: bytes, frame: bytes) -> None:
        return None

    def parse(self, reader: None, payload: bytes) -> Any:
        return parse_json(payload)

    def columns(self, readers: Mapping[bytes, Any], values: list[bytes], start: int) -> Column:
        for raw in values:
            if len(raw) > SHALLOW_BYTES:
                check_nesting(raw[start:])
        return dict_columns(self, map(_decode, payloads(values, start)))
