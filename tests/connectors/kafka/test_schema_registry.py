"""confluent-kafka's serializers and a real registry, with schemas that change in mid-stream."""

import asyncio
import json
from datetime import UTC, datetime

import httpx
import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import SerializationContext

from streamsim.formats.decoder import Decoder
from streamsim.formats.registry.framed import PASSWORD_VARIABLE
from streamsim_connectors.kafka.topics import Topic, ensure_topics
from streamsim_connectors.runtime.schema_registry import registry_of
from tests.formats.test_registry_formats import PLACE, avro_record, outcome, record
from tests.support.ecg_stream import PVC_RULE, assert_pvcs, ecg_points
from tests.support.kafka import rules_toml, until
from tests.support.live import program
from tests.support.schemas import proto_classes
from tools.broker import free_port
from tools.schema_registry import SchemaRegistry

PATHS = {"series": "place.site", "time": "at", "value": "mv"}
HALF = 18_000


@pytest.fixture(scope="module")
def registry(kafka_installed):
    program("maven", "mvn")
    with SchemaRegistry() as running:
        yield running


def avro_writer(client, new):
    place, extra = avro_record("Place", site="string"), {"lead": "string"} if new else {}
    at = {"type": "long", "logicalType": "timestamp-millis"} if new else "long"
    schema = avro_record("Beat", **extra, place=place, at=at, mv=["null", "double"])
    return AvroSerializer(client, json.dumps(schema))


def json_writer(client, new):
    properties = {"mv": {"type": "number"}} | ({"lead": {"type": "string"}} if new else {})
    draft = "http://json-schema.org/draft-07/schema#"
    schema = {"$schema": draft, "title": "Beat", "type": "object", "properties": properties}
    return JSONSerializer(json.dumps(schema), client, conf={"validate": False})


def protobuf_writer(client, new):
    fields = "Place place = 1; double mv = 2; string lead = 3;"
    fields += " google.protobuf.Timestamp at = 5;" if new else " int64 at = 4;"
    head = 'syntax = "proto3"; import "place.proto"; import "google/protobuf/timestamp.proto";'
    beat = f"{head} {'message Batch {}' * new} message Beat {{ {fields} }}"
    kind = proto_classes(place=PLACE, beat=beat)["Beat"]
    serialize = ProtobufSerializer(kind, client)

    def write(point, context):
        at = datetime.fromtimestamp(point["at"] / 1000, UTC) if new else point["at"]
        return serialize(kind(**point | {"at": at}), context)

    return write


WRITERS = {"avro": avro_writer, "protobuf": protobuf_writer, "json_schema": json_writer}


def halves(name, registry, topic):
    """The ECG's records, under one version of a schema and then another."""
    client = SchemaRegistryClient({"url": registry.url, "timeout": 120})
    context = SerializationContext(topic, "value")
    for new, points in enumerate((ecg_points()[:HALF], ecg_points()[HALF:])):
        write, same = WRITERS[name](client, new), {"place": {"site": "ecg"}, "lead": "II"}
        yield [(None, write(same | {"at": at, "mv": mv}, context)) for at, mv in points]


@pytest.mark.parametrize("name", ["protobuf", "json_schema"])
async def test_the_ecg_under_a_schema_that_changes(group, registry, name):
    await group.create(format=PATHS | {"name": name, "registry": registry.url})
    old, new = halves(name, registry, group.settings.input)
    assert old[0][1][:5] != new[0][1][:5]
    unknown = [(None, b"\0\0\1\0\0\0"), (None, b"\0\xff\0\0\0\0")]
    await group.produce([*old, *unknown, *new])
    async with group.serving([PVC_RULE]):
        await group.caught_up()
    assert_pvcs(await group.events(), "ecg")
    assert [letter["reason"] for letter in await group.dead_letters()] == [
        f"the registry has no schema with the id {number}" for number in (1 << 16, 255 << 24)
    ]


async def test_avro_waits_for_a_dead_registry_and_replays_without_it(
    group, registry, commands, tmp_path
):
    form = PATHS | {"name": "avro", "registry": registry.url}
    await group.create(format=form, metrics=free_port())
    old, new = halves("avro", registry, group.settings.input)
    await group.produce(old[:9000])
    async with group.serving([PVC_RULE], crash=True):
        await group.caught_up()
    registry.stop()
    await group.produce(old[9000:])
    async with group.serving([PVC_RULE]):  # the schema comes from a stored change
        await group.caught_up()
    await group.produce(new)

    copy = f"{group.settings.group}-copy"
    await ensure_topics(group.settings, Topic(copy))
    config = tmp_path / "feed.toml"
    table = {key: value for key, value in group.table.items() if key != "format"}
    config.write_text(rules_toml([], kafka=table | {"input": copy}, **{"kafka.format": form}))
    feed = commands("feed", f"kafka:{group.settings.input}", "--config", config)

    async def waits():
        return "cannot use the schema registry" in str((await group.health())[1])

    async def copied():
        bodies = [json.loads(each.value) for each in await group.records(copy)]
        return sum(len(body.get("values", [0])) for body in bodies) == 2 * HALF

    async with group.serving([PVC_RULE]):
        await feed.says("records wait")
        await until(waits)
        assert (await group.checkpoint())[0] == HALF
        await asyncio.to_thread(registry.start)
        await group.caught_up()
        await until(group.healthy)
    await until(copied)
    assert_pvcs(await group.events(), "ecg")
    assert await group.dead_letters() == []


def test_protobuf_that_was_registered_as_text(registry, unique):
    def register(subject, schema, references=()):
        body = {"schemaType": "PROTOBUF", "schema": schema, "references": references}
        url = f"{registry.url}/subjects/{unique}-{subject}/versions"
        return httpx.post(url, json=body, timeout=120).json()["id"]

    beat = (
        'syntax = "proto3"; import "place.proto"; message Beat { Place place = 1; int32 mv = 2; }'
    )
    register("place", PLACE)
    place = {"name": "place.proto", "subject": f"{unique}-place", "version": 1}
    frame = register("beat", beat, [place]).to_bytes(5)
    message = proto_classes(place=PLACE, beat=beat)["Beat"](place={"site": "a"}, mv=3)
    value, form = (
        frame + b"\0" + message.SerializeToString(),
        {"series": "place.site", "value": "mv"},
    )
    found = {}
    for name in ("protobuf", "avro"):
        decoder = Decoder(form | {"name": name, "registry": registry.url})
        registry_of(decoder).learn([record(value)])
        found[name] = outcome(decoder, value)
    assert found["protobuf"] == [("a", 5, 3)]
    assert 'is of type PROTOBUF, not AVRO: set `name = "protobuf"`' in found["avro"]


async def test_only_the_registrys_own_word_makes_an_id_unknown(monkeypatch):
    answers = [
        (404, "Not found"),
        (401, ""),
        (503, ""),
        (200, "<html>"),
        (404, '{"error_code": 40403}'),
    ]
    logins = set()

    async def answer(request):
        logins.add(request.headers["Authorization"])
        status, text = answers.pop(0)
        return web.Response(status=status, text=text)

    monkeypatch.setenv(PASSWORD_VARIABLE, "horse")
    async with RawTestServer(answer) as server:
        form = {"name": "avro", "registry": str(server.make_url("/")), "username": "ann"}
        client = registry_of(Decoder(PATHS | form))
        for cause in ("404; check `registry`", "401; check `username`", "503$", "no schema"):
            with pytest.raises(ConnectionError, match=cause):
                await asyncio.to_thread(client.fetch, 1)
        assert await asyncio.to_thread(client.fetch, 1) is None
    assert logins == {"Basic YW5uOmhvcnNl"}
