"""`watch` and `feed` on a real Mosquitto."""

import asyncio
import json
import subprocess

import pytest

from streamsim_connectors.mqtt.settings import PASSWORD_VARIABLE, parse_address
from streamsim_connectors.mqtt.source import MqttSource
from streamsim_connectors.runtime.source import SeenNames
from tests.support.command_line import run
from tests.support.ecg_stream import PVC_OPTIONS, PVC_RULE, assert_pvcs, ecg_batches
from tests.support.kafka import rules_toml, until
from tests.support.live import program
from tools.broker import free_port

TOPIC = "ward/7/ecg"


async def stop(command):
    command.process.terminate()
    assert await command.status() == 143, command.errors


def next_points(chunks, source):
    for _ in range(60):
        if len(chunk := next(chunks)):
            return chunk
        source.acknowledge()
    raise AssertionError("no points came")


async def test_watch_finds_the_pvcs_across_its_restart_and_the_brokers(
    mosquitto, commands, tmp_path
):
    await mosquitto.start()
    batches = ecg_batches()
    mosquitto.publish(TOPIC, [b"99"], retain=True)
    arguments = "watch", f"{mosquitto.url}/ward/#", *PVC_OPTIONS, "--state", tmp_path / "state"
    await (first := commands(*arguments)).says("Reading")
    mosquitto.publish(TOPIC, [*batches[:100], b"on", b'{"value": [1, 2]}', *batches[100:150]])
    await until(lambda: len(first.events) > 5)
    await stop(first)
    assert f"refused a record: {TOPIC}" in first.errors
    mosquitto.publish(TOPIC, batches[150:250])
    await (second := commands(*arguments)).says("Reading")
    mosquitto.kill()
    await second.says("reconnecting")
    await mosquitto.start()
    mosquitto.publish(TOPIC, batches[250:])
    await until(lambda: len(first.events + second.events) >= 84)
    await stop(second)
    assert_pvcs(first.events + second.events, TOPIC)


async def test_killing_feed_or_the_broker_loses_no_point(mosquitto, commands, group, tmp_path):
    await mosquitto.start()
    await group.create()
    (config := tmp_path / "kafka.toml").write_text(rules_toml([PVC_RULE], kafka=group.table))
    batches, arguments = ecg_batches(), ("feed", f"{mosquitto.url}/ward/+/ecg", "--config", config)
    await (feed := commands(*arguments)).says("Reading")
    mosquitto.publish(TOPIC, batches[:120])
    feed.kill()
    mosquitto.publish(TOPIC, batches[120:200])
    await (feed := commands(*arguments)).says("Reading")
    mosquitto.publish(TOPIC, batches[200:300])
    mosquitto.kill()
    await mosquitto.start()
    mosquitto.publish(TOPIC, [b'{"value": [1, 2]}', *batches[300:]])

    async def has_the_last():
        records = await group.records(group.settings.input)
        last = json.loads(batches[-1])["times"][-1]
        return records and json.loads(records[-1].value)["times"][-1] == last

    await until(has_the_last)
    await stop(feed)
    async with group.serving([PVC_RULE]):
        await group.caught_up()
    assert_pvcs(await group.events(), TOPIC)
    [letter] = await group.dead_letters()
    assert (letter["key"], letter["value"]) == (TOPIC.encode(), b'{"value": [1, 2]}')
    assert "2 channel(s)" in letter["reason"]


@pytest.mark.parametrize("version", ["5", "3.1.1"])
async def test_a_bare_number_comes_until_it_is_acknowledged_and_once_a_run(mosquitto, version):
    await mosquitto.start()
    settings = parse_address(f"{mosquitto.url}/#", version=version)
    with MqttSource(settings, client_id="ours") as source:
        mosquitto.publish("a", [b"1.5\n"])
        chunk = next_points(iter(source), source)
        assert (chunk.names, chunk.values.tolist()) == (["a"], [1.5])
    with MqttSource(settings, client_id="ours") as source:
        assert next_points(chunks := iter(source), source).values.tolist() == [1.5]
        mosquitto.kill()
        await until(lambda: source.problem)
        source.acknowledge()  # which the broker never hears
        await mosquitto.start()
        mosquitto.publish("a", [b"2"])
        assert next_points(chunks, source).values.tolist() == [2]
        source.acknowledge()
        assert not len(next(chunks))
        assert source.problem is None
    with MqttSource(settings, client_id="ours") as source:
        mosquitto.publish("a", [b"3"])
        assert next_points(iter(source), source).values.tolist() == [3]


async def test_login_and_tls(mosquitto, certificate, tmp_path, monkeypatch):
    users, cert, key = tmp_path / "users", certificate / "cert.pem", certificate / "key.pem"
    make = [program("mosquitto", "mosquitto_passwd"), "-c", "-b", users, "ann@plant", "horse"]
    await asyncio.to_thread(subprocess.run, make, check=True)
    files = f"cafile {cert}", f"certfile {cert}", f"keyfile {key}", f"password_file {users}"
    await mosquitto.start(*files, "require_certificate true")
    address = f"mqtts://ann%40plant@127.0.0.1:{mosquitto.port}/#"
    right = {"ca_file": cert, "cert_file": cert, "key_file": key}
    for password, settings, cause in [
        ("mule", parse_address(address, **right), "refused the connection"),
        ("horse", parse_address(address), "certificate is not trusted"),
        ("horse", parse_address(address, ca_file=cert), "hung up|certificate required"),
        ("horse", parse_address(f"{mosquitto.url}/#"), "hung up"),
    ]:
        monkeypatch.setenv(PASSWORD_VARIABLE, password)
        with pytest.raises(ConnectionError, match=cause), MqttSource(settings):
            pass
    with MqttSource(parse_address(address, **right)) as source:
        tls = {"ca_certs": str(cert), "certfile": str(cert), "keyfile": str(key)}
        mosquitto.publish("a", [b"4"], tls=tls, auth={"username": "ann@plant", "password": "horse"})
        assert next_points(iter(source), source).values.tolist() == [4]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["mqtt://ann:hush@{}/#"], "takes no password"),
        (["mqtt://ann:hu/sh@{}/#"], "looks like"),
        (["mqtt://{}"], "name a topic"),
        (["mqtt://{}/a/#/b"], "no MQTT topic filter"),
        (["mqtt://{}/#", "--mqtt-ca-file", "ca.pem"], "write mqtts://"),
        (["mqtt://{}/#", "--value", "x"], "--value is for tables"),
        (["mqtt://{}/#"], "nothing is listening there"),
        (["-", "--mqtt-topic", "a"], "--mqtt-topic is for"),
    ],
)
def test_a_mistake_is_named(capfd, arguments, cause):
    address = f"127.0.0.1:{free_port()}"
    result = run(capfd, "watch", *(each.format(address) for each in arguments), *PVC_OPTIONS)
    assert result.status == 2
    assert cause in result.err
    assert "hush" not in result.err


def test_a_flood_of_names_is_not_remembered():
    short, long = SeenNames(), SeenNames()
    short.add(map(str, range(200_000)))
    long.add(f"{number:1000}" for number in range(20_000))
    assert (len(list(short)), len(list(long))) == (100_000, 12_800)
