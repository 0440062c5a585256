"""Keeps a group to one input topic. Workers on two would fence each other and mix their state."""

from contextlib import suppress

from aiokafka import errors

from streamsim.errors import InputError
from streamsim_connectors.kafka.clients import open_admin
from streamsim_connectors.kafka.control import Claim, publish, read_control_log
from streamsim_connectors.kafka.settings import KafkaSettings


async def claim_input(settings: KafkaSettings) -> None:
    """Raise InputError unless the group serves this input, or has served none."""
    # Checkpoints also give away workers that have another control topic.
    with suppress(errors.GroupCoordinatorNotAvailableError):  # a new cluster has none
        async with open_admin(settings) as admin:
            offsets = await admin.list_consumer_group_offsets(settings.group)
        for partition, committed in offsets.items():
            if (committed.metadata or "").startswith('{"streamsim":'):
                _check(settings, partition.topic)
    # The control topic decides between workers that start together.
    while settings.group not in (inputs := (await read_control_log(settings)).inputs):
        await publish(settings, Claim(settings.group, settings.input))
    _check(settings, inputs[settings.group])


def _check(settings: KafkaSettings, served: str) -> None:
    if served != settings.input:
        raise InputError(f"group {settings.group} already serves {served}; choose another --group")
