"""The form of a dead letter."""

from typing import NamedTuple

from aiokafka import ConsumerRecord

from streamsim.formats.decoder import STANDARD_HEADER, Rejected

MAX_REASON_BYTES = 1000
MAX_KEY_BYTES = 4096
HEADER_FRAMING_BYTES = 4
FEED_HEADER = ("streamsim.command", b"feed")  # its record never was in the input topic

Headers = list[tuple[str, bytes]]


class Letter(NamedTuple):
    value: bytes
    key: bytes | None
    headers: Headers


class Origin(NamedTuple):
    """Where a letter's record was. `whole` tells whether the letter holds all of it."""

    topic: str
    partition: int
    offset: int
    timestamp: int
    whole: bool


def letter_of(rejected: Rejected, room: int, *, by_feed: bool = False) -> Letter:
    """Wrap a refused record, cut so that the letter takes at most `room` bytes."""
    record = rejected.record
    value = record.value or b""
    facts = {
        "topic": record.topic,
        "partition": record.partition,
        "offset": record.offset,
        "timestamp": int(record.timestamp),
        "bytes": len(value),
        "key_bytes": len(record.key or b""),
    }
    headers = [(f"streamsim.{name}", str(fact).encode()) for name, fact in facts.items()]
    if STANDARD_HEADER in record.headers:
        headers.append(STANDARD_HEADER)
    if by_feed:
        headers.append(FEED_HEADER)
    return fitted(Letter(value, record.key, headers), rejected.reason, room)


def fitted(letter: Letter, reason: str, room: int) -> Letter:
    """Add the reason, then cut it, the key and the value to `room` bytes in all."""
    cut = reason.encode(errors="replace")[: min(MAX_REASON_BYTES, room // 2)]
    headers = [("streamsim.reason", cut.decode(errors="ignore").encode()), *letter.headers]
    room -= sum(len(name) + len(text) + HEADER_FRAMING_BYTES for name, text in headers)
    key = letter.key and letter.key[: max(0, min(MAX_KEY_BYTES, room // 2))]
    return Letter(letter.value[: max(0, room - len(key or b""))], key, headers)


def origin_of(letter: ConsumerRecord) -> Origin | None:
    """Return None unless the letter holds a record."""
    facts = {name.removeprefix("streamsim."): text or b"" for name, text in letter.headers}
    try:
        partition, offset, timestamp, size = (
            int(facts[name]) for name in ("partition", "offset", "timestamp", "bytes")
        )
        # Letters of release 0.1.0 do not give the key's size.
        key_size = int(facts.get("key_bytes", min(len(letter.key or b""), MAX_KEY_BYTES - 1)))
        whole = (size, key_size) == (len(letter.value or b""), len(letter.key or b""))
        return Origin(facts["topic"].decode(), partition, offset, timestamp, whole)
    except (KeyError, ValueError):
        return None


def reason_of(letter: ConsumerRecord) -> str:
    return str(dict(letter.headers).get("streamsim.reason") or b"", errors="replace")
