"""What the receiver answers, with the test in the place of `watch`."""

import asyncio
import gzip
import json

import aiohttp
import pytest
from google.rpc.status_pb2 import Status

from streamsim import InputError
from streamsim.formats.chunk import NO_POINTS
from streamsim.limits import MAX_BODY_BYTES
from streamsim_connectors.receiver import inbox, server
from streamsim_connectors.receiver.source import Receiver
from tests.support.command_line import run
from tests.support.ecg_stream import PVC_OPTIONS
from tests.support.metric_senders import remote_write, time_series

PROTOBUF = {"Content-Type": "application/x-protobuf"}
VERSION_2 = {"Content-Type": "application/x-protobuf;proto=io.prometheus.write.v2.Request"}
POINTS, INFLUX, OTLP, WRITE = "/v1/points", "/api/v2/write", "/v1/metrics", "/api/v1/write"


class Bench:
    def __init__(self, source):
        self.source, self.chunks, self.taken = source, iter(source), []

    def post(self, path, body, headers=None):
        async def send():
            url = self.source.name + path
            async with aiohttp.request("POST", url, data=body, headers=headers) as response:
                return response.status, await response.read(), response.headers

        return asyncio.create_task(send())

    async def next_chunk(self):
        while (chunk := await asyncio.to_thread(next, self.chunks)) is NO_POINTS:
            self.source.acknowledge()
        return chunk

    async def answers(self, *posts):
        """Take chunks, and refuse those with the series `bad`, until these are answered."""
        while (await asyncio.wait(posts, timeout=0.05))[1]:
            chunk = await asyncio.to_thread(next, self.chunks)
            if "bad" in chunk.names:
                self.source.refuse(InputError("no bad series"))
            else:
                names = [chunk.names[code] for code in chunk.codes]
                self.taken += zip(names, chunk.values.tolist(), strict=True)
                self.source.acknowledge()
        return [post.result() for post in posts]


@pytest.fixture
def bench(monkeypatch):
    monkeypatch.setattr(inbox, "WAIT_SECONDS", 180)
    with Receiver("0") as source:
        yield Bench(source)


def point(series, value=1):
    return json.dumps({"series": series, "value": value})


@pytest.mark.parametrize(
    ("path", "body", "headers", "status", "cause"),
    [
        (POINTS, b"{oops", {}, 400, "malformed"),
        (POINTS, b'{"value": 1}', {}, 400, "names no series"),
        (POINTS, b"a v=1 1700000000", {}, 400, "send it to /api/v2/write"),
        (POINTS, b"plain", {"Content-Encoding": "gzip"}, 400, "Content-Encoding"),
        (POINTS, b"1", {"Content-Encoding": "lz4"}, 415, "gzip"),
        (POINTS, b"1", {"Origin": "https://site.invalid"}, 403, "localhost"),
        (POINTS, b"1", {"X-Forwarded-For": "somewhere"}, 403, "localhost"),
        (INFLUX + "?precision=h", b"a v=1", {}, 400, '"code": "invalid"'),
        (OTLP, b"1", {"Content-Type": "text/plain"}, 415, "application/json"),
        (OTLP, b"[]", {"Content-Type": "application/json"}, 400, '{"message": "this is not'),
        (WRITE, b"junk", PROTOBUF, 400, "not remote write"),
        (WRITE, b"\xff\xff\xff\xff\x07", PROTOBUF, 400, "would unpack to"),
        (WRITE, remote_write(), VERSION_2, 415, "remote write 1.0"),
        ("/write", b"a v=1", {}, 404, "/api/v2/write"),
    ],
)
async def test_a_bad_request_is_told_the_cause(bench, path, body, headers, status, cause):
    [answer] = await bench.answers(bench.post(path, body, headers))
    assert answer[0] == status
    assert cause in answer[1].decode(errors="replace")
    assert not bench.taken


async def test_otlp_is_refused_in_its_own_form_and_an_empty_request_is_fine(bench):
    bad, empty = await bench.answers(*(bench.post(OTLP, x, PROTOBUF) for x in (b"\xff", b"")))
    assert "not OTLP" in Status.FromString(bad[1]).message
    assert empty[:2] == (200, b"")


async def test_the_limit_is_on_the_unpacked_body(bench):
    bodies = (gzip.compress(point("a").encode().ljust(MAX_BODY_BYTES + n), 1) for n in (0, 1))
    posts = [bench.post(POINTS, body, {"Content-Encoding": "gzip"}) for body in bodies]
    assert [answer[0] for answer in await bench.answers(*posts)] == [204, 413]


async def test_one_senders_fault_costs_no_other(bench):
    posts = [bench.post(POINTS, point(name)) for name in ("a", "bad", "b")]
    posts += [bench.post(POINTS, point("c", [1, 2])), bench.post(INFLUX, "d v=1")]
    await asyncio.sleep(0.3)  # so that they are taken together
    assert [answer[0] for answer in await bench.answers(*posts)] == [204, 400, 204, 204, 204]
    assert sorted(bench.taken) == [("a", 1), ("b", 1), ("c", [1, 2]), ("d.v", 1)]


async def test_a_name_that_is_too_long_is_left_out_alone(bench):
    names = ["a", "x" * 5000, "b"]
    body = remote_write(*(time_series({"__name__": x}, [(1, n)]) for n, x in enumerate(names)))
    [(status, cause, _)] = await bench.answers(bench.post(WRITE, body))
    assert (status, bench.taken) == (400, [("a", 0), ("b", 2)])
    assert b"the other series were taken" in cause


async def test_no_answer_comes_early_and_those_behind_are_told_to_retry(bench, monkeypatch):
    first = bench.post(POINTS, point("a"))
    assert (await bench.next_chunk()).names == ["a"]
    monkeypatch.setattr(inbox, "WAIT_SECONDS", 0.2)
    status, _, headers = await bench.post(POINTS, point("late"))
    assert (status, headers["Retry-After"], first.done()) == (503, "1", False)
    monkeypatch.setattr(inbox, "WAIT_SECONDS", 180)
    bench.source.acknowledge()
    assert (await first)[0] == 204
    await bench.answers(bench.post(POINTS, point("b")))
    assert bench.taken == [("b", 1)]


async def test_waiting_bodies_are_bounded(bench, monkeypatch):
    monkeypatch.setattr(server, "HELD_BYTES", 1500)
    first = bench.post(POINTS, body := point("a").ljust(1000))
    await bench.next_chunk()
    assert (await bench.post(POINTS, body))[0] == 503
    bench.source.acknowledge()
    await first
    assert (await bench.answers(bench.post(POINTS, body)))[0][0] == 204


async def test_stopping_acknowledges_nothing():
    with Receiver("0") as source:
        post = (bench := Bench(source)).post(POINTS, point("a"))
        await bench.next_chunk()
    assert (await post)[0] == 503


async def test_a_token_is_needed_once_it_is_set(monkeypatch):
    monkeypatch.setenv(server.TOKEN_VARIABLE, token := "tests-only-not-a-secret")
    given = ["", token, "Bearer wröng", f"Bearer {token}", f"Token {token}"]
    with Receiver("0") as source:
        bench = Bench(source)
        posts = [bench.post(INFLUX, "", {"Authorization": each}) for each in given]
        assert [answer[0] for answer in await asyncio.gather(*posts)] == [401, 401, 401, 204, 204]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "give one input"),
        (["in.csv", "--receive", 0], "give one input"),
        (["--receive", 0, "--input-format", "influx"], "each path has its own format"),
    ],
)
def test_options_that_cannot_work(arguments, cause, capfd):
    assert cause in run(capfd, "watch", *PVC_OPTIONS, *arguments).err


def test_any_address_but_loopback_needs_a_token():
    with pytest.raises(InputError, match="set STREAMSIM_RECEIVE_TOKEN"):
        Receiver("0.0.0.0:0")
