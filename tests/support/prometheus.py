"""The real Prometheus on loopback: scraping the example ECG and writing it on, or backfilled."""

import json
import subprocess
import time
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import cache
from urllib.request import urlopen

from aiohttp import web

from streamsim_connectors.runtime.http import bind, serving
from tests.support.command_line import PATIENCE
from tests.support.ecg_stream import ecg_points
from tests.support.live import program
from tools.broker import free_port

PROMETHEUS_ECG = 'ecg{bed="7",instance="ward",job="beds"}'


@asynccontextmanager
async def scraping_ecg(folder, url, token):
    """Each scrape gives the next minute of the ECG, with its own times.

    They start now, since Prometheus writes on nothing that is older than its own start. Another
    series leaves on the way, for which Prometheus sends a staleness marker.
    """
    path, points = program("prometheus", "prometheus"), ecg_points()
    shift = cache(lambda: round(1000 * time.time()) + 30_000 - points[0][0])
    left = [points[begin : begin + 7200] for begin in range(0, len(points), 7200)]

    async def metrics(_):
        lines = (f'ecg{{bed="7"}} {value} {at + shift()}\n' for at, value in (left or [[]]).pop(0))
        return web.Response(text="".join(lines) + "leaving 1\n" * (len(left) > 2))

    (app := web.Application()).router.add_get("/metrics", metrics)
    listener = bind("127.0.0.1", 0, "")
    target = {"targets": [f"127.0.0.1:{listener.getsockname()[1]}"], "labels": {"instance": "ward"}}
    onward = {"url": url, "authorization": {"credentials": token}}
    config = {
        "global": {"scrape_interval": "2s"},
        "scrape_configs": [{"job_name": "beds", "static_configs": [target]}],
        "remote_write": [onward | {"queue_config": {"batch_send_deadline": "1s"}}],
    }
    (folder / "prometheus.yml").write_text(json.dumps(config))
    flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=prometheus"]
    async with serving(app, listener):
        command = [path, *flags, "--web.listen-address=127.0.0.1:0"]
        with subprocess.Popen(command, cwd=folder) as process:
            try:
                yield
            finally:
                process.kill()


@contextmanager
def backfilled(folder, series, config, *flags):
    """Yield its address. `series` maps names, in Prometheus' notation, to values and times."""
    lines = [
        f"{name} {value} {moment:.4f}\n"
        for name, (values, times) in sorted(series.items())
        # promtool rounds down to milliseconds
        for value, moment in zip(values.tolist(), (times + 4e-4).tolist(), strict=True)
    ]
    (folder / "samples").write_text("".join(lines) + "# EOF\n")
    (folder / "config.yml").write_text(json.dumps(config))
    backfill = "tsdb create-blocks-from openmetrics --max-block-duration=1000h samples data"
    command = [program("prometheus", "promtool"), *backfill.split()]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    address = f"127.0.0.1:{free_port()}"
    command = [program("prometheus", "prometheus"), f"--web.listen-address={address}", *flags]
    command += ["--config.file=config.yml", "--storage.tsdb.path=data"]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL) as process:
        try:
            deadline = time.monotonic() + PATIENCE
            while not _is_ready(address):
                assert process.poll() is None
                assert time.monotonic() < deadline
                time.sleep(0.1)
            yield f"http://{address}"
        finally:
            process.kill()


def _is_ready(address):
    with suppress(OSError), urlopen(f"http://{address}/-/ready"):
        return True
    return False
