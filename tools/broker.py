"""A one-node Apache Kafka on loopback, for tests, examples and benchmarks.

`python -m tools.broker [PORT]` runs one until Ctrl-C. It needs Java 17, and Maven on first use.
"""

import hashlib
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

POM = Path(__file__).with_name("broker.pom.xml")
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "streamsim"
JARS = CACHE / f"kafka-{hashlib.sha256(POM.read_bytes()).hexdigest()[:12]}"
JAVA_OPTIONS = (
    "-Xmx512m",
    "-XX:+UseSerialGC",
    "-XX:TieredStopAtLevel=1",
    "-XX:-UsePerfData",
    "-Djava.net.preferIPv4Stack=true",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
    "-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info",
)
SMALL_BROKER = {
    "process.roles": "broker,controller",
    "node.id": 1,
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "PLAINTEXT",
    "offsets.topic.replication.factor": 1,
    "offsets.topic.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "transaction.state.log.num.partitions": 1,
    "group.initial.rebalance.delay.ms": 0,
    "group.min.session.timeout.ms": 1000,
    "group.coordinator.threads": 1,
    "broker.heartbeat.interval.ms": 500,
    "broker.session.timeout.ms": 4000,
    "num.network.threads": 1,
    "num.io.threads": 2,
    "log.cleaner.dedupe.buffer.size": 4 << 20,
}


def missing_programs() -> list[str]:
    """Name what must be installed before a broker can start here."""
    needed = ["java"] if JARS.is_dir() else ["java", "mvn"]
    return [program for program in needed if shutil.which(program) is None]


def fetch_jars() -> None:
    if JARS.is_dir():
        return
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        shutil.copy(POM, Path(scratch, "pom.xml"))
        goal = ["dependency:copy-dependencies", "-DincludeScope=runtime", "-DoutputDirectory=jars"]
        subprocess.run(["mvn", "--quiet", "--batch-mode", *goal], cwd=scratch, check=True)
        if not JARS.is_dir():  # another process may have finished first
            Path(scratch, "jars").rename(JARS)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def start_and_await(command: Sequence[str], log: Path, ready: str) -> subprocess.Popen[bytes]:
    """Start a server, and return once it has logged the words `ready`."""
    with log.open("wb") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output)
    deadline = time.monotonic() + 180
    try:
        while ready not in log.read_text():
            if process.poll() is not None or time.monotonic() > deadline:
                raise OSError(f"{log.stem} did not start:\n{log.read_text()[-4000:]}")
            time.sleep(0.1)
    except BaseException:
        process.kill()
        process.wait()
        raise
    return process


class LocalServer(ABC):
    """A process with a folder of its own, which lasts until the `with` block ends."""

    _process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        self._folder = Path(tempfile.mkdtemp(prefix=f"streamsim-{type(self).__name__.lower()}-"))
        try:
            self._prepare()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        shutil.rmtree(self._folder)

    @abstractmethod
    def _prepare(self) -> None:
        """Fetch the program, and set up the folder."""

    @abstractmethod
    def start(self) -> None: ...

    def stop(self) -> None:
        """Kill the process, as a crash would."""
        if self._process is not None:
            self._process.kill()
            self._process.wait()


class Broker(LocalServer):
    """A broker whose data lasts across `stop` and `start`, until the `with` block ends.

    `protocols` adds listeners, such as "SASL_SSL", whose addresses appear in `addresses`.
    """

    def __init__(
        self,
        port: int | None = None,
        *,
        protocols: Sequence[str] = (),
        properties: Mapping[str, object] | None = None,
        format_options: Sequence[str] = (),
    ) -> None:
        self.addresses = {name: f"127.0.0.1:{free_port()}" for name in protocols}
        self.address = self.addresses["PLAINTEXT"] = f"127.0.0.1:{port or free_port()}"
        self._properties = properties or {}
        self._format_options = format_options

    def _prepare(self) -> None:
        if missing := missing_programs():
            raise OSError(f"a local Kafka needs Java 17 and Maven; not found: {', '.join(missing)}")
        fetch_jars()
        self._config = self._folder / "server.properties"
        self._format()

    def start(self) -> None:
        command = _java("kafka.Kafka", str(self._config))
        self._process = start_and_await(
            command, self._folder / "broker.log", "Kafka Server started"
        )

    def _format(self) -> None:
        controller = f"127.0.0.1:{free_port()}"
        listeners = ",".join(f"{name}://{address}" for name, address in self.addresses.items())
        protocols = ",".join(f"{name}:{name}" for name in self.addresses)
        properties = SMALL_BROKER | {
            "controller.quorum.voters": f"1@{controller}",
            "listeners": f"{listeners},CONTROLLER://{controller}",
            "advertised.listeners": listeners,
            "listener.security.protocol.map": f"{protocols},CONTROLLER:PLAINTEXT",
            "log.dirs": self._folder / "data",
            **self._properties,
        }
        self._config.write_text("".join(f"{key}={value}\n" for key, value in properties.items()))
        options = ["--cluster-id", "c3RyZWFtc2ltLWxvY2FsIQ", "--config", str(self._config)]
        command = _java("kafka.tools.StorageTool", "format", *options, *self._format_options)
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def _java(*arguments: str) -> list[str]:
    return ["java", *JAVA_OPTIONS, "-cp", f"{JARS}/*", *arguments]


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    port = int(sys.argv[1]) if sys.argv[1:] else 9092
    try:
        with suppress(KeyboardInterrupt), Broker(port) as broker:
            print(
                f"Kafka is on {broker.address}. Ctrl-C stops it and deletes its data.", flush=True
            )
            signal.pause()
    except OSError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
