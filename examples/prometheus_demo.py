"""A fault on this machine, from node exporter to Alertmanager. See `make prometheus-demo`.

The fault is a leak of sockets. Everything listens on loopback, and is stopped at the end.
"""

import json
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.request import ProxyHandler, build_opener

from tools.broker import free_port

PROGRAMS = ("prometheus", "prometheus-node-exporter", "prometheus-alertmanager")
WATCHED = "node_sockstat_sockets_used"
LEARNT_SCRAPES, LEAKED_SOCKETS, PATIENCE = 300, 800, 600

PROMETHEUS = """\
global: {{scrape_interval: 100ms}}
scrape_configs:
  - job_name: node
    static_configs: [{{targets: ["{exporter}"], labels: {{team: platform}}}}]
remote_write:
  - url: http://{streamsim}/api/v1/write
    queue_config: {{batch_send_deadline: 1s}}
"""
RULES = """\
[[rule]]
name = "odd"
kind = "novelty"
series = 'node_sockstat_*{{team="platform"}}'
min_change = 400

[[alert]]
kind = "alertmanager"
url = "http://{alertmanager}"
labels = {{ severity = "page" }}
"""
ALERTMANAGER = """\
route:
  receiver: everyone-else
  routes: [{matchers: ['team="platform"'], receiver: platform-on-call}]
receivers: [{name: everyone-else}, {name: platform-on-call}]
"""
WATCH = "watch --receive {streamsim} --rules rules.toml"
COMMANDS = {
    "exporter": "prometheus-node-exporter --collector.disable-defaults --collector.sockstat",
    "alertmanager": "prometheus-alertmanager --config.file=alertmanager.yml "
    "--storage.path=alerts --cluster.listen-address=",
    "prometheus": "prometheus --config.file=prometheus.yml --storage.tsdb.path=metrics",
}


def command(name: str, at: dict[str, str]) -> list[str]:
    return [*COMMANDS[name].split(), f"--web.listen-address={at[name]}"]


def get(address: str, path: str) -> bytes:
    with build_opener(ProxyHandler({})).open(f"http://{address}{path}", timeout=10) as response:
        return response.read()


class Programs(ExitStack):
    """Runs programs in a folder, each with a log there."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._folder, self._running = folder, {}

    def start(self, name: str, *command: str) -> None:
        with (self._folder / f"{name}.log").open("wb") as log:
            process = subprocess.Popen(command, cwd=self._folder, stdout=log, stderr=log)
        self._running[name] = self.enter_context(process)
        self.callback(process.kill)

    def wait_for(self, what: str, look: Callable[[], Any]) -> Any:
        print(f"Waiting for {what}.", flush=True)
        for _ in range(2 * PATIENCE):
            for name, process in self._running.items():
                if process.poll() is not None:
                    sys.exit(f"{name} stopped:\n{(self._folder / f'{name}.log').read_text()}")
            with suppress(OSError):
                if found := look():
                    return found
            time.sleep(0.5)
        sys.exit(f"Gave up waiting for {what}.")


@contextmanager
def leak() -> Iterator[None]:
    with ExitStack() as sockets:
        for _ in range(LEAKED_SOCKETS):
            sockets.enter_context(socket.socket())
        yield


def scrapes_taken(status: str) -> float:
    lines = get(status, "/metrics").decode().splitlines()
    figures = dict(line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
    points, series = (float(figures[f"streamsim_{name}"]) for name in ("points_total", "series"))
    return points / max(series, 1)


def alerts_about_sockets(alertmanager: str) -> list[dict[str, Any]]:
    alerts = json.loads(get(alertmanager, "/api/v2/alerts"))
    return [alert for alert in alerts if alert["labels"]["series"].startswith(WATCHED)]


def main() -> None:
    if missing := [name for name in PROGRAMS if not shutil.which(name)]:
        sys.exit(f"This needs {', '.join(missing)}: on Debian, the packages of those names.")
    names = "exporter", "prometheus", "streamsim", "status", "alertmanager"
    at = {name: f"127.0.0.1:{free_port()}" for name in names}
    with tempfile.TemporaryDirectory() as name, Programs(folder := Path(name)) as programs:
        (folder / "prometheus.yml").write_text(PROMETHEUS.format(**at))
        (folder / "rules.toml").write_text(RULES.format(**at))
        (folder / "alertmanager.yml").write_text(ALERTMANAGER)
        watch = WATCH.format(**at)
        print(f"{RULES.format(**at)}\n$ streamsim {watch}")
        watch += f" --metrics {at['status']} --outbox outbox"
        programs.start(
            "streamsim", sys.executable, "-m", "streamsim_connectors.cli", *watch.split()
        )
        for key in ("exporter", "alertmanager"):
            programs.start(key, *command(key, at))
        programs.wait_for(
            "streamsim, whose first run compiles", lambda: get(at["status"], "/health")
        )
        programs.start("prometheus", *command("prometheus", at))
        programs.wait_for(
            f"it to learn from {LEARNT_SCRAPES} scrapes, at ten a second",
            lambda: scrapes_taken(at["status"]) >= LEARNT_SCRAPES,
        )
        print(f"The fault: this process now leaks {LEAKED_SOCKETS} sockets.")
        with leak():
            [alert] = programs.wait_for(
                "the alert", lambda: alerts_about_sockets(at["alertmanager"])
            )
    print(f"\nAlertmanager routed this to {alert['receivers'][0]['name']}:")
    print(f"  {alert['annotations']['description']}")
    for label, text in alert["labels"].items():
        print(f"  {label} = {text}")


if __name__ == "__main__":
    main()
