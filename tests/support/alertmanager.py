"""The real Alertmanager, on loopback and with no cluster, notifying a `Receiver`."""

import json
import socket
import subprocess

import aiohttp

from tests.support.kafka import until
from tests.support.live import program


class Alertmanager:
    def __init__(self, folder, pager):
        self._path = program("prometheus-alertmanager", "prometheus-alertmanager", "alertmanager")
        self._folder, self._pager, self._process = folder, pager, None
        with socket.create_server(("127.0.0.1", 0)) as spare:
            self._address = f"127.0.0.1:{spare.getsockname()[1]}"
        self.url = f"http://{self._address}"

    async def start(self, group_wait="1s"):
        """Start it afresh, which loses every alert."""
        self.kill()
        route = {"group_by": ["alertname"], "group_wait": group_wait, "group_interval": "1s"}
        config = {
            "route": route | {"receiver": "pager"},
            "receivers": [{"name": "pager", "webhook_configs": [{"url": self._pager.url}]}],
        }
        (self._folder / "alertmanager.yml").write_text(json.dumps(config))
        flags = [f"--web.listen-address={self._address}", "--cluster.listen-address="]
        flags += ["--config.file=alertmanager.yml", "--storage.path=alertmanager"]
        self._process = subprocess.Popen(
            [self._path, *flags], cwd=self._folder, stderr=subprocess.DEVNULL
        )

        async def answers():
            try:
                return await self.firing() is not None
            except aiohttp.ClientError:
                return False

        await until(answers)

    def kill(self):
        if self._process:
            self._process.kill()
            self._process.wait()

    async def firing(self):
        """The active alerts, by series."""
        async with aiohttp.request("GET", f"{self.url}/api/v2/alerts") as response:
            return {alert["labels"]["series"]: alert for alert in await response.json()}

    async def holds(self, *series):
        """Wait until just these are active."""

        async def exactly():
            return set(await self.firing()) == set(series)

        await until(exactly, 60)

    def told(self, status="firing", by="series"):
        """The series, or another label or annotation, that someone has been notified of."""
        alerts = (alert for message in self._pager.accepted for alert in message["alerts"])
        return {(a["labels"] | a["annotations"])[by] for a in alerts if a["status"] == status}
