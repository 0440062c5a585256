"""A receiver that misbehaves on request, and streamsim commands as processes."""

import asyncio
import json
import os
import re
import shutil
import subprocess
import time
from typing import NamedTuple

import numpy as np
import pytest
from aiohttp import web

from streamsim.monitor.events import Event
from streamsim_connectors.alerts.destinations import read_destinations
from tests.support.command_line import COMMAND, ENVIRONMENT
from tests.support.kafka import until

SECRET = "whsec_" + "dGVzdHMgb25seSwgbm90IGEgc2VjcmV0"
URL_SECRET = "hush-4f9a"
MARKUP = "<img src=x onerror=document.title='run'></script><!channel> & *b*"

in_browser = pytest.mark.asyncio(loop_scope="module")


def program(package, *names):
    """Return the first of some programs on PATH, or skip the test and say why."""
    if path := next(filter(None, map(shutil.which, names)), None):
        return path
    reason = f"needs {names[0]} on PATH, from Debian's {package} package"
    if os.environ.get("STREAMSIM_REQUIRE_PROGRAMS"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


def event(number, **fields):
    usual = {"id": f"e{number}", "kind": "match", "rule": "surge", "series": f"pump-{number}"}
    usual |= {"start": 10, "end": 14, "start_time": None, "end_time": None, "correlation": 0.97}
    return Event(**usual | {"values": [0.0, 1.0, 5.0, 2.0]} | fields)


def opened(number, **fields):
    return event(number, **{"kind": "novelty", "incident": f"i{number}"} | fields)


def resolved(number, **fields):
    usual = {"id": f"r{number}", "kind": "resolved", "change": "recovered"}
    return opened(number, **usual | fields)


def alert_table(url, kind="webhook", **entries):
    usual = {"kind": kind, "url": url, "group_wait": 0.05, "group_interval": 0.05, "timeout": 5}
    return usual | ({"secret": SECRET} if kind == "webhook" else {}) | entries


def alert_toml(*arguments, **entries):
    table = alert_table(*arguments, **entries)
    return "\n[[alert]]\n" + "".join(f"{key} = {json.dumps(v)}\n" for key, v in table.items())


def destination(*arguments, **entries):
    return read_destinations([alert_table(*arguments, **entries)])[0]


def noise(length, seed=0):
    return np.random.default_rng(seed).normal(0, 0.02, length)


class Request(NamedTuple):
    time: float
    headers: dict
    body: bytes
    answer: object
    path: str

    @property
    def json(self):
        return json.loads(self.body)


class Receiver:
    """Gives each of `script`'s answers once, and then `usual`, which may be a function of the body.

    An answer is a status, a status with headers, "hang" or "drop".
    """

    def __init__(self):
        self.script, self.usual, self.requests = [], 200, []

    async def __aenter__(self):
        app = web.Application(client_max_size=1 << 26)
        app.router.add_post("/{path:.*}", self._answer)
        self._runner = web.AppRunner(app, shutdown_timeout=0.1, access_log=None)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}/hook/{URL_SECRET}"
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    async def _answer(self, request):
        body = await request.read()
        answer = self.script.pop(0) if self.script else self.usual
        answer = answer(body) if callable(answer) else answer
        self.requests.append(
            Request(time.monotonic(), dict(request.headers), body, answer, request.raw_path)
        )
        if answer == "hang":
            await asyncio.sleep(60)
        if answer in ("hang", "drop"):
            request.protocol.force_close()
            return web.Response()
        status, headers = answer if isinstance(answer, tuple) else (answer, {})
        return web.Response(status=status, headers=headers, text=f"about {request.url}")

    @property
    def accepted(self):
        return [request.json for request in self.requests if request.answer == 200]

    @property
    def ids(self):
        return [each["id"] for message in self.accepted for each in message["events"]]


class Command:
    def __init__(self, arguments, environment, stem):
        self._out, self._err = stem.with_suffix(".out"), stem.with_suffix(".err")
        with self._out.open("wb") as out, self._err.open("wb") as err:
            self.process = subprocess.Popen(
                [*COMMAND, *map(str, arguments)],
                stdin=subprocess.PIPE,
                stdout=out,
                stderr=err,
                env=environment,
            )

    @property
    def errors(self):
        return self._err.read_text()

    @property
    def lines(self):
        return self._out.read_bytes().split(b"\n")[:-1]

    @property
    def events(self):
        return [json.loads(line) for line in self.lines]

    async def says(self, pattern):
        def found():
            running = self.process.poll() is None
            match = re.search(pattern, self.errors)
            assert match or running, self.errors
            return match

        return await until(found)

    async def address(self):
        return (await self.says(r"page is at (\S+)\n"))[1]

    async def send(self, series, values):
        """Write points to standard input as JSON Lines."""
        lines = (json.dumps({"series": series, "value": float(value)}) + "\n" for value in values)
        await asyncio.to_thread(self.process.stdin.write, "".join(lines).encode())
        await asyncio.to_thread(self.process.stdin.flush)

    async def status(self):
        """End the input, and wait for the exit status."""
        self.process.stdin.close()
        await until(lambda: self.process.poll() is not None)
        return self.process.returncode

    def kill(self):
        self.process.kill()
        self.process.wait()


class Commands:
    def __init__(self, folder):
        self._folder, self.all = folder, []

    def __call__(self, *arguments, **variables):
        own = {"XDG_STATE_HOME": str(self._folder / "home"), "no_proxy": "*"}
        environment = ENVIRONMENT | own | variables
        self.all.append(Command(arguments, environment, self._folder / f"command-{len(self.all)}"))
        return self.all[-1]
