"""`feed` with a networked source of a program's own."""

import asyncio
import json

import numpy as np

import streamsim as ss
from streamsim.formats.chunk import NO_POINTS, Chunk
from streamsim_connectors.kafka import feed
from streamsim_connectors.kafka.relay import Relay
from streamsim_connectors.runtime.source import Source
from tests.support.kafka import MATCH


def points(values):
    return Chunk(["pump"], np.zeros(len(values), np.int32), np.array(values, float), None)


class Senders(Source):
    name, names, networked = "the senders", (), True

    def __init__(self, answers):
        self._answers = answers

    def __iter__(self):
        yield from (points([1, 2]), NO_POINTS, points([[1, 2, 3]]), points([3, 4]))

    def acknowledge(self):
        self._answers.append("acknowledged")

    def refuse(self, error):
        self._answers.append(type(error).__name__)


def test_points_are_acknowledged_only_once_kafka_has_them(group, monkeypatch):
    story, send = [], feed.Feed.send

    async def send_but_fail_once(writer, chunk):
        if 3 in chunk.values and "failed" not in story:
            story.append("failed")
            raise TimeoutError
        await send(writer, chunk)
        story.append(len(await group.records(group.settings.input)))

    monkeypatch.setattr(feed.Feed, "send", send_but_fail_once)
    (relay := Relay(Senders(story), group.settings, ss.Monitor([MATCH]))).run()
    done = "acknowledged"
    assert story == [1, done, 1, done, "ChannelError", "failed", 2, done]
    records = asyncio.run(group.records(group.settings.input))
    assert [json.loads(record.value)["values"] for record in records] == [[1, 2], [3, 4]]
    assert relay.points == 4
