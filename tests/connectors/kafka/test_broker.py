"""What the recovery protocol assumes of Kafka and of its client."""

import pytest
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.errors import KafkaError


async def test_a_new_producer_fences_the_old_and_aborts_its_records_and_offsets(broker, unique):
    source = TopicPartition(unique, 0)
    address = {"bootstrap_servers": broker.address}
    admin = AIOKafkaAdminClient(**address)
    await admin.start()
    await admin.create_topics([NewTopic(unique, 1, 1)])

    async def write(producer, value, offset):
        await producer.begin_transaction()
        await producer.send_and_wait(unique, value)
        await producer.send_offsets_to_transaction({source: (offset, value.decode())}, unique)

    async with AIOKafkaProducer(**address, transactional_id=unique) as old:
        await write(old, b"kept", 1)
        await old.commit_transaction()
        await write(old, b"aborted", 2)
        async with AIOKafkaProducer(**address, transactional_id=unique) as new:
            with pytest.raises(KafkaError):
                await old.commit_transaction()
            committed = await admin.list_consumer_group_offsets(unique, partitions=[source])
            assert committed[source] == (1, "kept")
            await write(new, b"new", 3)
            await new.commit_transaction()
    await admin.close()

    options = {"auto_offset_reset": "earliest", "isolation_level": "read_committed"}
    async with AIOKafkaConsumer(unique, **address, **options) as consumer:
        assert [(await consumer.getone()).value for _ in range(2)] == [b"kept", b"new"]
