"""Records behind a schema's id, with the schemas handed to the codec."""

import base64
import json
import random
from datetime import UTC, datetime
from decimal import Decimal
from functools import cache
from io import BytesIO
from math import inf, nan
from types import SimpleNamespace

import fastavro
import numpy as np
import pytest
from google.protobuf.descriptor_pb2 import FileDescriptorProto

from streamsim import InputError
from streamsim.formats.codec import make_codec
from streamsim.formats.decoder import Decoder
from streamsim.formats.registry.framed import SchemaText
from tests.support.schemas import proto_classes

FRAME = b"\0\0\0\0\1"
WHEN = datetime(2024, 1, 1, 0, 0, 1, 500_000, UTC)
PLACE = 'syntax = "proto3"; message Place { string site = 1; int32 unit = 2; }'
POINT = """syntax = "proto3";
import "place.proto";
import "google/protobuf/timestamp.proto";
import "google/protobuf/wrappers.proto";
message Other { message Inner { double level = 7; } }
message Point {
  enum Side { LEFT = 0; RIGHT = 1; }
  Place place = 1; google.protobuf.Timestamp at = 2; int64 ms = 3; float level = 4;
  google.protobuf.DoubleValue flow = 5; Side side = 6; map<string, double> extra = 7;
  repeated double axes = 8;
}"""


def avro_record(name, **fields):
    return {
        "type": "record",
        "name": name,
        "fields": [{"name": k, "type": fields[k]} for k in fields],
    }


AVRO_PLACE = avro_record("Place", site="string", unit="int")
AVRO_POINT = avro_record(
    "Point",
    place="Place",
    at={"type": "long", "logicalType": "timestamp-millis"},
    ms="long",
    level=["null", "double"],
    flow=[
        "null",
        "double",
        {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2},
    ],
)
TEXTS = {
    "avro": [SchemaText("Place", json.dumps(AVRO_PLACE)), SchemaText("", json.dumps(AVRO_POINT))],
    "protobuf": [SchemaText("place.proto", PLACE), SchemaText("point.proto", POINT)],
    "json_schema": [SchemaText("", "{}")],
}


@cache
def compiled(name, texts):
    codec = make_codec({"name": name, "registry": "http://127.0.0.1:1", "value": "a"})
    return codec.compile(codec.schema_type, texts)


@cache
def classes():
    return proto_classes(place=PLACE, point=POINT)


def decoder_of(name, texts=None, **paths):
    decoder = Decoder(
        {"name": name, "registry": "http://127.0.0.1:1"} | (paths or {"value": "level"})
    )
    schema = compiled(name, tuple(texts or TEXTS[name]))
    decoder.codec.schemas.update({1: schema, 2: schema})
    return decoder


def write(name, **point):
    if name == "protobuf":
        point["flow"] = None if point.get("flow") is None else {"value": point["flow"]}
        return FRAME + b"\2\2" + classes()["Point"](**point).SerializeToString()
    if name == "json_schema":
        return FRAME + json.dumps(point, default=datetime.isoformat).encode()
    fastavro.parse_schema(AVRO_PLACE, named := {})
    fastavro.schemaless_writer(stream := BytesIO(), fastavro.parse_schema(AVRO_POINT, named), point)
    return FRAME + stream.getvalue()


def record(value, key=b"k"):
    return SimpleNamespace(value=value, key=key, timestamp=5000, headers=())


def points(runs):
    chunks = [run.chunk() for run in runs]
    return [
        (chunk.names[code], time, value)
        for chunk in chunks
        for code, time, value in zip(chunk.codes, chunk.times, chunk.values.tolist(), strict=True)
    ]


def outcome(decoder, value):
    runs, rejected = decoder.decode([record(value)])
    return rejected[0].reason if rejected else points(runs)


USUAL = {"place": {"site": "a", "unit": 7}, "at": WHEN, "ms": 12, "level": 0.0, "flow": 2.5}


@pytest.mark.parametrize("name", TEXTS)
def test_paths_lead_through_each_format(name):
    decoder = decoder_of(
        name, series=["place.site", "place.unit"], time="at", fields=["level", "flow"]
    )
    at = WHEN.timestamp()
    assert outcome(decoder, write(name, **USUAL)) == [("a.7.level", at, 0), ("a.7.flow", at, 2.5)]
    decoder = decoder_of(name, series="place", time="ms", channels=["level", "flow"])
    assert outcome(decoder, write(name, **USUAL)) == [("site=a.unit=7", 12, [0, 2.5])]


def test_each_formats_own_types():
    priced = write("avro", **USUAL | {"flow": Decimal("1.25")})
    assert outcome(decoder_of("avro", value="flow"), priced) == [("k", 5, 1.25)]
    full = write("protobuf", side="RIGHT", extra={"rpm": 9}, axes=[1, 2])
    decoder = decoder_of("protobuf", series="side", fields=["extra", "flow", "axes.1"])
    assert outcome(decoder, full) == [("RIGHT.extra.rpm", 5, 9), ("RIGHT.1", 5, 2)]
    inner = FRAME + b"\4\0\0" + classes()["Other"].Inner(level=3).SerializeToString()
    assert outcome(decoder_of("protobuf"), inner) == [("k", 5, 3)]
    rows = {"type": "array", "items": avro_record("Row", level="int")}
    decoder = decoder_of("avro", [SchemaText("", json.dumps(rows))])
    assert outcome(decoder, FRAME + b"\4\2\4\0") == [("k", 5, 1), ("k", 5, 2)]


def test_a_descriptor_may_import_what_serializers_do_not_register():
    file = FileDescriptorProto(name="a.proto", dependency=["confluent/types/decimal.proto"])
    fields = file.message_type.add(name="A").field
    fields.add(name="price", number=1, label=1, type=11, type_name=".confluent.type.Decimal")
    fields.add(name="level", number=2, label=1, type=5)
    text = SchemaText("a.proto", base64.b64encode(file.SerializeToString()).decode())
    assert outcome(decoder_of("protobuf", [text]), FRAME + b"\0\x0a\0\x10\3") == [("k", 5, 3)]


@pytest.mark.parametrize("name", TEXTS)
@pytest.mark.parametrize(
    "paths",
    [
        {"series": "place.site", "time": "at", "value": "level"},
        {"series": ["place.site", "place.unit"], "time": "ms", "fields": ["level", "flow"]},
        {"fields": ["flow", "ms"]},
    ],
)
def test_blocks_give_what_single_records_do_even_when_damaged(name, paths, monkeypatch):
    chance, quick, slow = random.Random(0), decoder_of(name, **paths), decoder_of(name, **paths)
    monkeypatch.setattr(slow, "_decode_block", lambda _: None)

    def rarely(usual, *odd):
        return chance.choice(odd) if chance.random() < 0.04 else usual

    def make():
        place = {"site": rarely("a", "", "a.1", "é" * 1100), "unit": chance.randrange(3)}
        level, flow = (rarely(chance.random(), None, nan, inf, -0.0, 3) for _ in range(2))
        ms = rarely(chance.randrange(1 << 41), 0, (1 << 63) - 1)
        raw = bytearray(write(name, place=place, at=WHEN, ms=ms, level=level, flow=flow))
        raw[4] = rarely(chance.choice([1, 2]), 3)
        if chance.random() < 0.15:
            at = chance.randrange(len(raw))
            raw[at : at + chance.choice([0, 1, 1, 50])] = chance.randbytes(chance.randrange(3))
        return record(rarely(bytes(raw), None), rarely(b"k", None, b"", b"\xff"))

    shortcuts = refusals = 0
    for _ in range(400):
        records = [make() for _ in range(chance.randrange(1, 5))]
        (runs, rejected), (expected, refused) = quick.decode(records), slow.decode(records)
        np.testing.assert_equal(points(runs), points(expected))
        assert [r for run in runs for r in run.records] == [r for e in expected for r in e.records]
        assert (rejected, quick.origins) == (refused, slow.origins)
        shortcuts += quick._decode_block(records) is not None
        refusals += len(rejected)
    assert shortcuts > 100
    assert refusals > 50


def test_a_dead_letter_names_the_cause():
    avro, protobuf, framed_json = (write(name, **USUAL) for name in TEXTS)
    for name, value, cause in [
        ("avro", b"\0\0\0\0\x63" + avro[5:], "the registry has no schema with the id 99"),
        ("avro", avro[:-3], "does not fit schema 1: it ends too soon"),
        ("avro", avro + b"\0\0", "2 bytes are left over"),
        ("avro", b'{"series": "a", "value": 1}', 'set `format = "json"`'),
        ("protobuf", protobuf[:-3], "does not fit schema 1"),
        ("protobuf", FRAME + b"\2\x10", "no message type at [8]"),
        ("protobuf", FRAME + b"\x80\0", "index of a message type"),
        ("json_schema", framed_json[:-1], "does not fit schema 1"),
        ("json_schema", FRAME + b'{"level": 1, "a": ' + b"[" * 99 + b"]" * 99 + b"}", "nests"),
    ]:
        assert cause in outcome(decoder_of(name), value)
    first_type = FRAME + b"\0" + protobuf[7:]
    for name, value in zip(TEXTS, (avro, first_type, framed_json), strict=True):
        assert f'set `format = "{name}"`' in outcome(Decoder(), value)
    with pytest.raises(InputError, match='give name = "avro", the paths, and registry'):
        Decoder("avro")
    assert 'name = "protobuf"' in decoder_of("avro").codec.compile("PROTOBUF", []).fault


def doubling(levels):
    schema = avro_record("R0")
    for level in range(1, levels):
        schema = avro_record(f"R{level}", a=schema, b=f"R{level - 1}")
    return schema


@pytest.mark.parametrize(
    ("name", "schema", "cause"),
    [
        ("avro", avro_record("Node", next=["null", "Node"]), "contains itself"),
        ("avro", {"type": "array", "items": "null"}, "items take no bytes"),
        ("avro", doubling(19), "over 100,000 values"),
        ("avro", avro_record("A", b="Nowhere"), "Nowhere"),
        ("protobuf", "message", "registered.proto"),
    ],
)
def test_a_schema_that_cannot_be_used_costs_only_its_records(name, schema, cause):
    reason = outcome(decoder_of(name, [SchemaText("a", json.dumps(schema))]), FRAME + b"\0")
    assert reason.startswith("schema 1 cannot be used")
    assert cause in reason
