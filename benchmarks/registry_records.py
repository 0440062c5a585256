"""Records behind a schema's id, a point each, and what each bare library does to read one."""

import json
from collections.abc import Callable, Iterator
from io import BytesIO
from typing import NamedTuple

import fastavro
import msgspec
from google.protobuf.message_factory import GetMessageClass

from benchmarks.metric_bodies import START
from streamsim.formats.codec import FormatSpec, make_codec
from streamsim.formats.registry import proto_files
from streamsim.formats.registry.framed import Schema, SchemaText

FRAME = b"\0\0\0\0\1"
PATHS = {"registry": "http://127.0.0.1:1", "series": "sensor", "time": "at", "value": "level"}
AVRO_TYPES = {"sensor": "string", "at": "long", "level": "double", "unit": "string"}
PROTO = """syntax = "proto3";
message Point { string sensor = 1; int64 at = 2; double level = 3; string unit = 4; }"""


class Case(NamedTuple):
    work: str
    form: FormatSpec
    values: list[bytes]
    library: str
    read: Callable[[bytes], object]
    schemas: dict[int, Schema]


def _format(name: str, text: str) -> tuple[FormatSpec, dict[int, Schema]]:
    codec = make_codec(form := PATHS | {"name": name})
    return form, {1: codec.compile(codec.schema_type, [SchemaText("point.proto", text)])}


def registry_cases(levels: list[float]) -> Iterator[Case]:
    points = [
        {"sensor": f"plant-{n % 50}/pump-{n}", "at": 1000 * START + n, "level": v, "unit": "bar"}
        for n, v in enumerate(levels)
    ]
    fields = [{"name": name, "type": kind} for name, kind in AVRO_TYPES.items()]
    avro = {"type": "record", "name": "Point", "fields": fields}
    parsed = fastavro.parse_schema(avro)

    def write_avro(point: dict[str, object]) -> bytes:
        fastavro.schemaless_writer(stream := BytesIO(), parsed, point)
        return FRAME + stream.getvalue()

    def read_avro(raw: bytes) -> object:
        point = fastavro.schemaless_reader(BytesIO(raw[5:]), parsed)
        return point["sensor"], point["at"], point["level"]

    form, schemas = _format("avro", json.dumps(avro))
    yield Case("Avro", form, list(map(write_avro, points)), "fastavro", read_avro, schemas)

    form, schemas = _format("protobuf", PROTO)
    kind = GetMessageClass(proto_files.load(schemas[1].definition).message_types_by_name["Point"])
    parse = kind.FromString

    def read_protobuf(raw: bytes) -> object:
        point = parse(raw[6:])
        return point.sensor, point.at, point.level

    values = [FRAME + b"\0" + kind(**point).SerializeToString() for point in points]
    yield Case("Protobuf", form, values, "protobuf", read_protobuf, schemas)

    decode = msgspec.json.Decoder().decode

    def read_json(raw: bytes) -> object:
        point = decode(raw[5:])
        return point["sensor"], point["at"], point["level"]

    form, schemas = _format("json_schema", "{}")
    values = [FRAME + json.dumps(point).encode() for point in points]
    yield Case("JSON with a schema's id", form, values, "msgspec", read_json, schemas)
