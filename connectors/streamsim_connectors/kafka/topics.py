"""Finds and creates topics."""

import asyncio
import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from aiokafka import errors
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from streamsim.errors import InputError
from streamsim_connectors.kafka.clients import open_admin
from streamsim_connectors.kafka.settings import KafkaSettings

log = logging.getLogger(__name__)

REPLICAS = 3
KEEP_FOR_EVER = {"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"}


@dataclass(frozen=True)
class Topic:
    """A topic to create. `required` is checked on one that exists already."""

    name: str
    partitions: int = 1
    required: Mapping[str, str] = field(default_factory=dict)
    preferred: Mapping[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        configs = "".join(f" --config {key}={value}" for key, value in self.configs.items())
        return f"--topic {self.name} --partitions {self.partitions}{configs}"

    @property
    def configs(self) -> dict[str, str]:
        return {**self.preferred, **self.required}


async def partition_counts(admin: AIOKafkaAdminClient) -> dict[str, int]:
    # Asking for a topic by name would make the broker create it with its own defaults.
    return {topic["topic"]: len(topic["partitions"]) for topic in await admin.describe_topics()}


async def wait_for_topic(settings: KafkaSettings, name: str, *, patient: bool = True) -> int:
    """Return a topic's partition count, once it exists. Unless `patient`, it must exist now."""
    warned = False
    while True:
        async with open_admin(settings) as admin:
            if count := (await partition_counts(admin)).get(name):
                return count
        if not patient:
            raise InputError(f"topic {name} is missing, or hidden by an ACL")
        if not warned:
            log.warning("waiting for topic %s, which is missing or hidden by an ACL", name)
            warned = True
        await asyncio.sleep(1)


async def ensure_topics(settings: KafkaSettings, *topics: Topic) -> dict[str, int]:
    """Create the missing topics, check the others, and return all partition counts."""
    async with open_admin(settings) as admin:
        counts = await partition_counts(admin)
        if missing := [topic for topic in topics if topic.name not in counts]:
            await _create(admin, missing)
        for topic in topics:
            if topic.name in counts and topic.required:
                await _check(admin, topic)
        while not all(counts.get(topic.name) for topic in topics):
            await asyncio.sleep(0.05)
            counts = await partition_counts(admin)
        return counts


async def _create(admin: AIOKafkaAdminClient, topics: list[Topic]) -> None:
    replicas = min(REPLICAS, len((await admin.describe_cluster())["brokers"]))
    response = await admin.create_topics(
        [NewTopic(each.name, each.partitions, replicas, None, each.configs) for each in topics]
    )
    failures = {
        name: ": ".join(filter(None, [errors.for_code(code).message, *explanation]))
        for name, code, *explanation in response.topic_errors
        if code not in (0, errors.TopicAlreadyExistsError.errno)
    }
    failed = [topic for topic in topics if topic.name in failures]
    if any(topic.preferred for topic in failed):  # managed services refuse some settings
        await _create(admin, [replace(topic, preferred={}) for topic in failed])
    elif failed:
        causes = "; ".join(sorted(set(failures.values())))
        wanted = "; ".join(map(str, failed))
        raise InputError(f"cannot create topics ({causes}); run kafka-topics --create {wanted}")


async def read_configs(
    admin: AIOKafkaAdminClient, topic: str, keys: Iterable[str]
) -> dict[str, str]:
    """Return some of a topic's settings, or none without the DescribeConfigs permission."""
    resource = ConfigResource(ConfigResourceType.TOPIC, topic, dict.fromkeys(keys))
    (response,) = await admin.describe_configs([resource])
    return {key: value for key, value, *_ in response.resources[0][-1] if value is not None}


async def _check(admin: AIOKafkaAdminClient, topic: Topic) -> None:
    for key, value in (await read_configs(admin, topic.name, topic.required)).items():
        if value != topic.required[key]:
            raise InputError(
                f"topic {topic.name} has {key}={value}, which would drop records that streamsim "
                f"needs; set {key}={topic.required[key]} with kafka-configs"
            )
