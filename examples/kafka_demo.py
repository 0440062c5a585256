"""Five minutes of ECG through a real Kafka, at 30 times real time. See `make kafka-demo`."""

import asyncio
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from streamsim_connectors.kafka.reader import open_reader
from streamsim_connectors.kafka.settings import load_settings
from streamsim_connectors.kafka.store import Store
from tools.broker import Broker

HERE = Path(os.path.relpath(Path(__file__).parent))


@contextmanager
def streamsim(*arguments: object) -> Iterator[subprocess.Popen[bytes]]:
    print("$ streamsim", *arguments, flush=True)
    command = [sys.executable, "-m", "streamsim_connectors.cli", *map(str, arguments)]
    with subprocess.Popen(command) as process:
        try:
            yield process
        finally:
            process.terminate()


def main() -> None:
    print("Starting Kafka. The first run downloads it.", flush=True)
    with Broker() as broker:
        os.environ["STREAMSIM_KAFKA_BOOTSTRAP"] = broker.address
        serve_the_ecg(speed=30)


def serve_the_ecg(speed: float) -> None:
    rules = HERE / "kafka.toml"
    with (
        streamsim("serve", rules) as service,
        streamsim("tail", "--config", rules),
        streamsim("feed", HERE / "data/ecg.csv", "--config", rules, "--speed", speed) as feed,
    ):
        if feed.wait():
            sys.exit(feed.returncode)
        wait_until_read(service, rules)


def wait_until_read(service: subprocess.Popen[bytes], rules: Path) -> None:
    """A first run compiles its kernels, and may still be at it when the feed ends."""
    settings = load_settings(rules)

    async def behind() -> bool:
        async with open_reader(settings, settings.input) as reader:
            return (await Store(settings, 0).committed())[0] < await reader.end()

    while asyncio.run(behind()):
        if service.poll() is not None:
            sys.exit(service.returncode)
        time.sleep(0.5)
    time.sleep(1)  # for `tail` to print the last events


if __name__ == "__main__":
    main()
