"""Drives Debian's Firefox over WebDriver BiDi, which it speaks with no driver."""

import asyncio
import json
import os
import re
import signal
import subprocess
from contextlib import asynccontextmanager
from itertools import count

import aiohttp

from tests.support.kafka import until
from tests.support.live import program

# With no names resolved and no proxy, it reaches only addresses that a test gives it.
OFFLINE = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
}


class Tab:
    def __init__(self, socket):
        self._socket, self._ids, self.errors = socket, count(), []

    async def call(self, method, **params):
        number = next(self._ids)
        await self._socket.send_json({"id": number, "method": method, "params": params})
        while (answer := await self._socket.receive_json(timeout=120)).get("id") != number:
            if answer["params"]["level"] == "error":
                self.errors.append(answer["params"]["text"])
        assert answer["type"] == "success", answer
        return answer["result"]

    async def open(self):
        await self.call("session.new", capabilities={})
        await self.call("session.subscribe", events=["log.entryAdded"])
        self._context = (await self.call("browsingContext.create", type="tab"))["context"]

    async def goto(self, url):
        await self.call("browsingContext.navigate", context=self._context, url=url, wait="complete")

    async def evaluate(self, script):
        expression, target = f"(async () => JSON.stringify(await ({script})))()", self._context
        answer = await self.call(
            "script.evaluate", expression=expression, target={"context": target}, awaitPromise=True
        )
        assert answer["type"] == "success", answer["exceptionDetails"]["text"]
        return json.loads(answer["result"].get("value", "null"))


@asynccontextmanager
async def firefox(folder):
    """Yield a tab. A script error in it fails the test."""
    path, log = program("firefox-esr", "firefox-esr", "firefox"), folder / "firefox.log"
    (profile := folder / "profile").mkdir()
    lines = (f"user_pref({json.dumps(key)}, {json.dumps(v)});\n" for key, v in OFFLINE.items())
    (profile / "user.js").write_text("".join(lines))
    command = [path, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port=0"]
    with log.open("wb") as output:
        environment = os.environ | {"HOME": str(folder)}
        process = subprocess.Popen(
            command, stdout=output, stderr=output, env=environment, start_new_session=True
        )
    try:
        [address] = await until(lambda: re.findall(r"listening on (ws://\S+)\n", log.read_text()))
        async with aiohttp.ClientSession() as http, http.ws_connect(f"{address}/session") as socket:
            await (tab := Tab(socket)).open()
            yield tab
        assert tab.errors == []
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        await asyncio.to_thread(process.wait)
