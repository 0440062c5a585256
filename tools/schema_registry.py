"""An Apicurio schema registry on loopback, with Confluent's API, for tests and examples.

It needs Java, and Maven on first use.
"""

import subprocess
import tempfile
from pathlib import Path

from tools.broker import CACHE, JAVA_OPTIONS, LocalServer, free_port, start_and_await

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


class SchemaRegistry(LocalServer):
    """A registry whose schemas last across `stop` and `start`, until the `with` block ends."""

    def __init__(self) -> None:
        self._port = free_port()
        self.url = f"http://127.0.0.1:{self._port}/apis/ccompat/v6"

    def _prepare(self) -> None:
        fetch_registry()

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
