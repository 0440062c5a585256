"""Topics that take only small records, and what a broker says when it refuses one."""

import asyncio
import random

import numpy as np
import pytest

import streamsim as ss
from streamsim_connectors.kafka import size_limits
from streamsim_connectors.kafka.control import add_rules, list_rules
from streamsim_connectors.kafka.topics import KEEP_FOR_EVER, Topic, ensure_topics
from tests.support.kafka import MATCH, ONE_BUMP, batch, run_once, until
from tools.broker import free_port


@pytest.fixture(params=["read", "learnt"])
def limited(request, group, monkeypatch):
    """Create topics with a limit, which the worker can read or has to learn."""

    async def denied(*_):
        return {}

    if request.param == "learnt":
        monkeypatch.setattr(size_limits, "read_configs", denied)

    async def create(limit, *names):
        small = {"max.message.bytes": str(limit)}
        topics = [Topic(name, group.partitions, KEEP_FOR_EVER, small) for name in names]
        await ensure_topics(group.settings, *topics)

    return create


async def test_a_large_bad_record_is_cut_to_fit(group, limited):
    await group.create()
    await limited(262_144, group.settings.dead_letters)
    await group.produce([(b"a", b"?" * 400_000), batch(ONE_BUMP)])
    await run_once(group)
    (letter,) = await group.dead_letters()
    assert letter["bytes"] == "400000"
    assert 131_072 < len(letter["value"]) < 262_144
    assert len(await group.events()) == 1


async def test_events_state_and_rules_fit_small_topics(group, limited):
    await group.create()
    own = group.settings
    await limited(8000, own.output, own.state, own.control)
    long = ss.MatchRule("long", np.random.default_rng(0).standard_normal(1500))
    await add_rules(own, long)
    assert [each.rule for each in await list_rules(own)] == [long]
    await group.send_noise(records=40)
    await run_once(group)
    await group.send_noise()
    async with group.serving():
        await group.assert_exact([MATCH, long])
    assert len(await group.records(own.state)) > 10


async def test_a_refused_record_comes_with_the_brokers_words(group):
    await group.create()
    await ensure_topics(group.settings, Topic("by-key", 1, {"cleanup.policy": "compact"}))
    with pytest.raises(Exception, match=r"topic by-key refused .*INVALID_RECORD: .*without key"):
        await group.produce([(None, b"1")], "by-key")


async def test_a_refused_topic_comes_with_the_brokers_words(group):
    with pytest.raises(ValueError, match=r"INVALID_CONFIG: .*retention\.ms.*kafka-topics"):
        await ensure_topics(group.settings, Topic(group.settings.state, 1, {"retention.ms": "x"}))
    optional = Topic(group.settings.state, 1, KEEP_FOR_EVER, {"segment.bytes": "x"})
    assert (await ensure_topics(group.settings, optional))[optional.name] == 1


async def test_health_fails_while_every_record_is_dead_lettered(group):
    await group.create(metrics=free_port())
    async with group.serving():
        await group.produce([batch(ONE_BUMP), (b"a", b"?")])
        await group.caught_up()
        await until(group.healthy)
        for _ in range(4):
            await group.produce([(b"a", random.randbytes(9))])
            await asyncio.sleep(0.05)
        await group.caught_up()
        status, problems = await group.health()
        assert (status, [*problems]) == (503, ["records of partition 0"])
        await group.produce([batch(ONE_BUMP)])
        await group.caught_up()
        assert await group.healthy()
