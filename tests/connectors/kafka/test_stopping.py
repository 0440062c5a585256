"""What a worker refuses to resume, and the remedies."""

import asyncio
import logging

import pytest
from aiokafka import TopicPartition
from aiokafka.admin import NewPartitions, RecordsToDelete
from msgspec.structs import replace

import streamsim as ss
from streamsim_connectors.kafka.claim import claim_input
from streamsim_connectors.kafka.clients import open_admin, open_consumer
from streamsim_connectors.kafka.control import (
    add_rules,
    control_topic,
    list_rules,
    read_control_log,
    remove_rule,
)
from streamsim_connectors.kafka.service import serve
from streamsim_connectors.kafka.topics import Topic, ensure_topics
from tests.support.kafka import MATCH, ONE_BUMP, WAVE, batch, run_once


async def refuses(group, message, **options):
    with pytest.raises(ValueError, match=message):
        await asyncio.wait_for(serve([MATCH], group.settings, **options), 60)


async def delete_all(group, topic):
    async with open_admin(group.settings) as admin:
        await admin.delete_records({TopicPartition(topic, 0): RecordsToDelete(-1)})


async def commit(group, offset, metadata=""):
    async with open_consumer(group.settings, group_id=group.settings.group) as consumer:
        consumer.assign([source := TopicPartition(group.settings.input, 0)])
        await consumer.commit({source: (offset, metadata)})


async def add_partition(group):
    async with open_admin(group.settings) as admin:
        await admin.create_partitions({group.settings.input: NewPartitions(2)})
    await asyncio.sleep(0.3)
    group.partitions = 2


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda group: delete_all(group, group.settings.input), "retention"),
        (lambda group: delete_all(group, group.settings.state), "no longer in topic"),
        (lambda group: commit(group, 1), "checkpoint is gone"),
        (lambda group: commit(group, 1, "{"), "checkpoint is damaged"),
        (add_partition, "partition count"),
    ],
)
async def test_it_stops_with_the_cause_and_the_remedy_works(group, harm, message):
    await group.create()
    await group.produce([batch(ONE_BUMP)])
    await run_once(group, crash=True)
    await harm(group)
    await refuses(group, f"{message}.*--reset-state")
    group.table["reset_state"] = True
    await group.produce([batch(ONE_BUMP, b"b")])
    await run_once(group)
    assert sorted(event.series for event in await group.events()) == ["a", "b"]


async def test_it_will_not_mix_settings_or_discard_a_newer_releases_state(group):
    await group.create()
    await run_once(group)
    await refuses(group, "put the old settings back", step=5)
    await commit(group, 0, '{"streamsim": 3}')
    group.table["reset_state"] = True
    await refuses(group, "upgrade streamsim")


async def test_it_refuses_topics_that_would_lose_records(group):
    await group.create()
    await ensure_topics(group.settings, Topic(group.settings.state))
    await refuses(group, "retention.ms=-1")


async def test_a_new_group_may_be_given_its_first_offset(group):
    await group.create()
    await group.produce([batch(ONE_BUMP, b"skipped"), batch(ONE_BUMP)])
    await commit(group, 1)
    await run_once(group)
    assert [event.series for event in await group.events()] == ["a"]


async def test_a_worker_without_the_file_stops_and_changes_no_rule(group):
    await group.create()
    rules = [MATCH, ss.MatchRule("old", WAVE)]
    fileless = asyncio.create_task(serve(None, group.settings))
    await group.caught_up()
    async with group.serving(rules):
        with pytest.raises(ValueError, match=r"rules from a file \(bump, old\)"):
            await asyncio.wait_for(fileless, 60)

    await remove_rule(group.settings, "old")
    with pytest.raises(ValueError, match=r"rules from a file \(bump\)"):
        await asyncio.wait_for(serve(None, group.settings), 60)
    async with group.serving(rules):
        await group.caught_up((await read_control_log(group.settings)).offset)
    assert [rule.name for rule in await list_rules(group.settings)] == ["bump"]

    await add_rules(group.settings, MATCH)  # published, so it needs no file
    await group.produce([batch(ONE_BUMP)])
    await run_once(group, rules=None)
    assert [event.rule for event in await group.events()] == ["bump"]


async def test_a_second_input_is_refused_and_the_first_is_undisturbed(group, caplog):
    caplog.set_level(logging.INFO, "streamsim_connectors")
    await group.create()
    own = group.settings
    second = replace(own, input=f"{own.input}-2", reset_state=True)
    await ensure_topics(own, Topic(second.input, 2))
    message = f"^group {own.group} already serves {own.input}; choose another --group$"
    async with group.serving():
        await group.caught_up()
        for settings in (second, replace(second, control=f"{own.control}-2")):
            with pytest.raises(ValueError, match=message):
                await asyncio.wait_for(serve([], settings), 60)
        await group.send_noise(records=40)
        await group.assert_exact([MATCH])
    assert caplog.messages.count("partition running") == 1


async def test_one_of_two_inputs_wins_a_new_group(group):
    await ensure_topics(group.settings, control_topic(group.settings))
    claims = [claim_input(replace(group.settings, input=name)) for name in "ab"]
    outcomes = await asyncio.gather(*claims, return_exceptions=True)
    assert outcomes.count(None) == 1
    winner = outcomes.index(None)
    assert f"already serves {'ab'[winner]}" in str(outcomes[1 - winner])
