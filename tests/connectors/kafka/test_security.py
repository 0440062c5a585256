"""TLS, SASL and the documented ACLs, against a broker that enforces them."""

import asyncio
import base64
import json
import logging
import time
from functools import partial

import numpy as np
import pytest
from aiohttp import web
from aiokafka.protocol.admin import CreateAclsRequest
from msgspec.structs import replace

from streamsim.formats.chunk import Chunk
from streamsim_connectors.kafka.clients import check_connection, open_admin
from streamsim_connectors.kafka.control import control_topic
from streamsim_connectors.kafka.feed import open_feed
from streamsim_connectors.kafka.homes import homes_topic
from streamsim_connectors.kafka.service import serve
from streamsim_connectors.kafka.settings import KafkaSettings
from streamsim_connectors.kafka.topics import KEEP_FOR_EVER, Topic, ensure_topics
from streamsim_connectors.runtime.http import bind, serving
from tests.support.kafka import MATCH, Group, until
from tools.broker import Broker, free_port

PASSWORD = "correct-horse-battery"
MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")
TOPIC, GROUP, TRANSACTIONAL_ID = 2, 3, 5
READ, WRITE, DELETE = 3, 4, 6
PREFIXED, ALLOW = 4, 3


@pytest.fixture(scope="module")
def guarded(kafka_installed, certificate):
    security = "org.apache.kafka.common.security"
    listener = "listener.name.sasl_ssl"
    scram = f"{security}.scram.ScramLoginModule required;"
    properties = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": certificate / "both.pem",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": certificate / "cert.pem",
        "listener.name.ssl.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": ",".join([*MECHANISMS, "OAUTHBEARER"]),
        # The broker's own validator of unsigned tokens, which checks their expiry and scope.
        f"{listener}.oauthbearer.sasl.jaas.config": (
            f"{security}.oauthbearer.OAuthBearerLoginModule required "
            'unsecuredLoginStringClaim_sub="broker" unsecuredValidatorRequiredScope="kafka";'
        ),
        f"{listener}.oauthbearer.connections.max.reauth.ms": 3_600_000,  # or when a token expires
        f"{listener}.plain.sasl.jaas.config": (
            f'{security}.plain.PlainLoginModule required user_ann="{PASSWORD}" '
            f'user_bob="{PASSWORD}";'
        ),
        f"{listener}.scram-sha-256.sasl.jaas.config": scram,
        f"{listener}.scram-sha-512.sasl.jaas.config": scram,
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS;User:ann;User:CN=ann",
    }
    users = [f"--add-scram={name}=[name=ann,password={PASSWORD}]" for name in MECHANISMS[1:]]
    with Broker(
        protocols=["SSL", "SASL_SSL"], properties=properties, format_options=users
    ) as broker:
        yield broker


@pytest.fixture
def signed_in(guarded, certificate, monkeypatch):
    monkeypatch.setenv("STREAMSIM_KAFKA_PASSWORD", PASSWORD)
    address = guarded.addresses["SASL_SSL"]
    return {"bootstrap": address, "ca_file": str(certificate / "cert.pem"), "username": "ann"}


@pytest.mark.parametrize("mechanism", [*MECHANISMS, "certificate"])
async def test_it_serves_and_logs_no_secret(
    guarded, certificate, signed_in, mechanism, unique, tmp_path, caplog
):
    caplog.set_level(logging.DEBUG)
    group = Group(guarded.address, unique, tmp_path)
    if mechanism == "certificate":
        files = {"cert_file": signed_in["ca_file"], "key_file": str(certificate / "key.pem")}
        await group.create(
            **signed_in | files | {"bootstrap": guarded.addresses["SSL"], "username": None}
        )
    else:
        await group.create(**signed_in, mechanism=mechanism)
    await group.send_noise()
    async with group.serving():
        await group.assert_exact([MATCH])
    assert "Request to" in caplog.text
    assert PASSWORD not in caplog.text


async def test_mistakes_get_a_clear_line_within_seconds(guarded, signed_in, monkeypatch):
    async def refusal(**changes):
        began = time.monotonic()
        with pytest.raises(ConnectionError) as caught:
            await check_connection(KafkaSettings(**signed_in | changes))
        assert time.monotonic() - began < 8
        return str(caught.value)

    assert "nothing is listening" in await refusal(bootstrap=f"127.0.0.1:{free_port()}")
    assert "certificate is not trusted" in await refusal(ca_file=None)
    assert "`tls` (now false)" in await refusal(tls=False)
    assert "`tls` (now true)" in await refusal(bootstrap=guarded.address)
    assert "`username`" in await refusal(username=None)
    assert "`cert_file`" in await refusal(bootstrap=guarded.addresses["SSL"], username=None)
    assert "takes no password" in await refusal(bootstrap=guarded.address, tls=False)
    monkeypatch.setenv("STREAMSIM_KAFKA_PASSWORD", "wrong")
    for mechanism in MECHANISMS:
        assert f"refused the {mechanism} password of 'ann'" in await refusal(mechanism=mechanism)


def token(seconds, scope="kafka"):
    claims = {"sub": "ann", "scope": scope, "iat": time.time() - 1, "exp": time.time() + seconds}
    parts = (json.dumps(part).encode() for part in ({"alg": "none"}, claims))
    return "".join(base64.urlsafe_b64encode(part).decode().rstrip("=") + "." for part in parts)


@pytest.fixture
async def provider(signed_in):
    """Settings for an OAuth provider whose tokens last six seconds, and those it has issued."""
    issued, login = [], base64.b64encode(f"ann:{PASSWORD}".encode()).decode()

    async def issue(request):
        form = await request.post()
        if request.headers["Authorization"] != f"Basic {login}":
            return web.json_response({"error": "invalid_client"}, status=401)
        assert form["grant_type"] == "client_credentials"
        issued.append(token(6, form["scope"]))
        return web.json_response({"access_token": issued[-1], "expires_in": 6})

    app = web.Application()
    app.router.add_post("/token", issue)
    async with serving(app, listener := bind("127.0.0.1", 0, "")):
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/token"
        yield signed_in | {"mechanism": "OAUTHBEARER", "token_url": url, "scope": "kafka"}, issued


async def test_events_stay_exact_while_tokens_expire(guarded, provider, unique, tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    settings, issued = provider
    group = Group(guarded.address, unique, tmp_path)
    await group.create()
    await group.send_noise()
    stop, worker = asyncio.Event(), KafkaSettings(**group.table | settings)
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(serve([MATCH], worker, stop=stop))
        await group.caught_up()
        running = len(issued)
        async with group.flowing(pause=0.2):
            await until(lambda: len(issued) >= running + 3)  # those it started with have expired
        await group.assert_exact([MATCH])
        stop.set()
    assert "Request to" in caplog.text
    assert not any(secret in caplog.text for secret in (PASSWORD, *issued))


async def test_a_bad_token_or_client_is_named(provider, signed_in, tmp_path, monkeypatch):
    path = tmp_path / "token"
    own = {"mechanism": "OAUTHBEARER", "token_file": str(path), "username": None}
    from_file = KafkaSettings(**signed_in | own, extensions={"logicalCluster": "a"})
    for bad in (token(-0.5), token(600, "other"), "nonsense"):
        path.write_text(bad)
        with pytest.raises(ConnectionError, match="refused the token"):
            await check_connection(from_file)
    path.write_text(token(600) + "\n")
    await check_connection(from_file)
    monkeypatch.setenv("STREAMSIM_KAFKA_PASSWORD", "wrong")
    with pytest.raises(ConnectionError, match="`token_url` answered HTTP 401; check `username`"):
        await check_connection(KafkaSettings(**provider[0]))


async def grant(settings, kind, name, *operations):
    async with open_admin(settings) as admin:
        for operation in operations:
            request = CreateAclsRequest(kind, name, PREFIXED, "User:bob", "*", operation, ALLOW)
            await admin._send_request(request)
    await asyncio.sleep(0.2)


async def test_feed_needs_only_to_write(guarded, signed_in, unique, tmp_path):
    group = Group(guarded.address, unique, tmp_path)
    await group.create(2)
    await group.send_noise(records=1)
    own = group.settings
    await ensure_topics(own, homes_topic(own))
    await grant(own, TOPIC, own.input, WRITE)
    async with open_feed(replace(own, **signed_in | {"username": "bob", "tls": True})) as feed:
        await feed.send(Chunk(["a"], np.zeros(1, np.int32), np.ones(1), None))
    keys = [record.key for number in (0, 1) for record in await group.records(own.input, number)]
    assert keys.count(b"a") == 1


async def test_the_documented_acls_suffice_and_a_missing_one_is_named(
    guarded, signed_in, unique, tmp_path
):
    group = Group(guarded.address, unique, tmp_path)
    await group.create(2)
    await group.send_noise()
    await group.produce([(b"bad", b"?" * 400_000)])
    own = group.settings
    bob = replace(own, **signed_in | {"username": "bob", "tls": True})

    allow = partial(grant, own)
    await allow(TOPIC, own.input, READ)
    with pytest.raises(ValueError, match=f"--create --topic {own.output} --partitions 2"):
        await asyncio.wait_for(serve([MATCH], bob), 60)

    small = {"max.message.bytes": "20000"}  # which these ACLs do not let it read
    topics = [Topic(name, 1, small) for name in (own.output, own.dead_letters)]
    topics += [Topic(own.state, 2, KEEP_FOR_EVER, small), control_topic(own), homes_topic(own)]
    await ensure_topics(own, *topics)
    await allow(TOPIC, own.homes, READ, WRITE, DELETE)
    await allow(TOPIC, own.output, WRITE)
    await allow(TOPIC, own.dead_letters, WRITE)
    await allow(TOPIC, own.state, READ, WRITE, DELETE)
    await allow(TOPIC, own.control, READ, WRITE)
    await allow(GROUP, own.group, READ)
    with pytest.raises(ConnectionError, match=r"denied access.*TransactionalId"):
        await asyncio.wait_for(serve([MATCH], bob), 60)

    await allow(TRANSACTIONAL_ID, own.group, WRITE)
    stop = asyncio.Event()
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(serve([MATCH], bob, stop=stop))
        await group.assert_exact([MATCH])
        stop.set()
    assert len({record.key for record in await group.records(own.state)}) == 1
    assert [letter["bytes"] for letter in await group.dead_letters()] == ["400000"]
