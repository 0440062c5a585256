"""An Apicurio schema registry on loopback, with Confluent's API, for tests and examples.

It needs Java, and Maven on first use.
"""

import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Self

from tools.broker import CACHE, JAVA_OPTIONS, free_port, start_and_await

VERSION = "2.3.1.Final"
HOME = CACHE / f"apicurio-{VERSION}"


def fetch_registry() -> None:
    if HOME.is_dir():
        return
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        artifact = f"-Dartifact=io.apicurio:apicurio-registry-app:{VERSION}:tar.gz:all"
        goal = ["dependency:copy", artifact, "-DoutputDirectory=."]
        subprocess.run(["mvn", "--quiet", "--batch-mode", *goal], cwd=scratch, check=True)
        (unpacked := Path(scratch, "app")).mkdir()
        subprocess.run(["tar", "-xzf", *Path(scratch).glob("*.tar.gz")], cwd=unpacked, check=True)
        if not HOME.is_dir():  # another process may have finished first
            unpacked.rename(HOME)


class SchemaRegistry:
    """A registry whose schemas last across `stop` and `start`, until the `with` block ends."""

    def __init__(self) -> None:
        self._port = free_port()
        self.url = f"http://127.0.0.1:{self._port}/apis/ccompat/v6"
        self._process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        fetch_registry()
        self._folder = Path(tempfile.mkdtemp(prefix="streamsim-registry-"))
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        shutil.rmtree(self._folder)

    def start(self) -> None:
        properties = {
            "quarkus.http.host": "127.0.0.1",
            "quarkus.http.port": self._port,
            "quarkus.datasource.jdbc.url": f"jdbc:h2:file:{self._folder}/schemas;WRITE_DELAY=0",
        }
        options = [f"-D{key}={value}" for key, value in properties.items()]
        jar = HOME / f"apicurio-registry-app-{VERSION}-runner.jar"
        command = ["java", *JAVA_OPTIONS, *options, "-jar", str(jar)]
        self._process = start_and_await(command, self._folder / "registry.log", "Listening on")

    def stop(self) -> None:
        """Kill the registry, as a crash would."""
        if self._process is not None:
            self._process.kill()
            self._process.wait()
