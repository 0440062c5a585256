"""Remote write through `streamsim watch`, over HTTP, in samples a CPU-second of that process."""

import http.client
import os
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import metric_bodies as bodies
from benchmarks.harness import Row

ROUNDS = 150  # so that the template of 72 has a whole window for most of the run
TARGET = 200_000
TEMPLATE = Path(__file__).parents[1] / "examples" / "data" / "pvc.csv"


def cpu_seconds(process: subprocess.Popen[str]) -> float:
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def send(address: str, requests: list[bytes]) -> None:
    """As one of Prometheus' shards does: each request once the last has been answered."""
    with closing(http.client.HTTPConnection(address)) as connection:
        for body in requests:
            connection.request("POST", "/api/v1/write", body, {"Content-Encoding": "snappy"})
            with connection.getresponse() as response:
                assert response.status == 204, response.read()


def seconds_to_receive(requests: list[bytes], points: int, shards: int, *rules: object) -> float:
    """Count from when it listens, so that making each series' name and state is included."""
    command = [sys.executable, "-m", "streamsim_connectors.cli", "watch", "--receive", "0"]
    command += map(str, rules)
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **pipes) as watch, ThreadPoolExecutor(shards) as pool:
        try:
            address, began = watch.stderr.readline().split("//")[1].strip(), cpu_seconds(watch)
            list(pool.map(partial(send, address), (requests[n::shards] for n in range(shards))))
            spent = cpu_seconds(watch) - began
        finally:
            watch.terminate()
        assert f"{points:,} points" in watch.stderr.read()
    return spent


def remote_write_through_watch() -> Iterator[Row]:
    walks = np.cumsum([bodies.round_values(seed) - 100 for seed in range(ROUNDS)], axis=0)
    requests = list(bodies.remote_write(walks))
    rule = "--template", TEMPLATE, "--min-correlation", 0.95
    for shards in (1, 4):
        rate = walks.size / seconds_to_receive(requests, walks.size, shards, *rule)
        work = f"Remote write through `watch` with a match rule, {shards} at a time, a CPU-second"
        yield Row(work, f"{rate:,.0f} samples", f"a goal of {TARGET:,}", rate / TARGET, 1.0)
