"""Makes a producer say which topic refused its records, and what the broker gave as the reason."""

from typing import Any

from aiokafka import AIOKafkaProducer, errors
from aiokafka.protocol.produce import ProduceRequest, ProduceRequest_v8

# The errors that are about the records themselves. aiokafka has no name for the last.
_TOO_LARGE = {10: "MESSAGE_TOO_LARGE", 18: "RECORD_LIST_TOO_LARGE"}
_REFUSALS = _TOO_LARGE | {
    2: "CORRUPT_MESSAGE",
    17: "INVALID_TOPIC_EXCEPTION",
    32: "INVALID_TIMESTAMP",
    44: "POLICY_VIOLATION",
    87: "INVALID_RECORD",
}


class RefusedError(errors.KafkaError):  # type: ignore[misc]
    """A topic refused a batch of `size` bytes."""

    def __init__(self, topic: str, size: int, explanation: str) -> None:
        super().__init__(topic, size, explanation)  # aiokafka copies errors by their arguments
        self.topic, self.size, self.explanation = topic, size, explanation

    def __str__(self) -> str:
        return f"topic {self.topic} refused {self.size:,} bytes ({self.explanation})"


class TooLargeError(RefusedError):
    def __str__(self) -> str:
        return f"{super().__str__()}; raise its max.message.bytes"


def explain_refusals(producer: AIOKafkaProducer) -> None:
    """aiokafka reads the version of the reply that has explanations, but never asks for it."""
    send = producer.client.send

    async def send_and_check(node: int, request: Any, **options: Any) -> Any:
        if not isinstance(request, ProduceRequest):
            return await send(node, request, **options)
        request._CLASSES = (*ProduceRequest._CLASSES, ProduceRequest_v8)
        response = await send(node, request, **options)
        for topic, partitions in response.topics:
            for partition, code, *details in partitions:
                if code in _REFUSALS:
                    size = len(dict(dict(request._topics)[topic])[partition])
                    by_record, whole = details[-2:] if response.API_VERSION >= 8 else ([], None)
                    said = by_record[0][1] if by_record else whole
                    explanation = f"{_REFUSALS[code]}: {said}" if said else _REFUSALS[code]
                    kind = TooLargeError if code in _TOO_LARGE else RefusedError
                    raise kind(topic, size, explanation)
        return response

    producer.client.send = send_and_check
