"""The real Mosquitto, on loopback, saving every change."""

import getpass
import socket
import subprocess
from contextlib import suppress

from paho.mqtt import publish

from tests.support.kafka import until
from tests.support.live import program
from tools.broker import free_port


class Mosquitto:
    def __init__(self, folder):
        self._path = program("mosquitto", "mosquitto", "/usr/sbin/mosquitto")
        self._folder, self._process, self.port = folder, None, free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"

    async def start(self, *settings):
        lines = [
            f"user {getpass.getuser()}",
            "persistence true",
            f"persistence_location {self._folder}/",
            "autosave_on_changes true",
            "autosave_interval 1",
            f"listener {self.port} 127.0.0.1",
            *(settings or ["allow_anonymous true"]),
        ]
        (config := self._folder / "mosquitto.conf").write_text("\n".join(lines) + "\n")
        self._process = subprocess.Popen([self._path, "-c", config], stderr=subprocess.DEVNULL)

        def listens():
            assert self._process.poll() is None
            with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
                return True
            return False

        await until(listens)

    def kill(self):
        if self._process:
            self._process.kill()
            self._process.wait()

    def publish(self, topic, payloads, retain=False, **options):
        """Return once the broker has acknowledged every one, and saved it."""
        messages = [(topic, payload, 1, retain) for payload in payloads]
        publish.multiple(messages, "127.0.0.1", self.port, **options)
        self._wait_for_save()

    def _wait_for_save(self):
        """It saves after acknowledging, at the end of each turn of its loop. This takes two."""
        with socket.create_connection(("127.0.0.1", self.port)) as visit:
            visit.shutdown(socket.SHUT_WR)
            with suppress(ConnectionError):
                visit.recv(1)
