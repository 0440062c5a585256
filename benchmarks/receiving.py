"""Remote write through `streamsim watch`, over HTTP, in samples a CPU-second of that process."""

import http.client
import os
import subprocess
import sys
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


def remote_write_through_watch() -> Row:
    """Count from when it listens, so that making each series' name and state is included."""
    walks = np.cumsum([bodies.round_values(seed) - 100 for seed in range(ROUNDS)], axis=0)
    requests = list(bodies.remote_write(walks))
    command = [sys.executable, "-m", "streamsim_connectors.cli", "watch", "--receive", "0"]
    command += ["--template", str(TEMPLATE), "--min-correlation", "0.95"]
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as watch:
        try:
            connection = http.client.HTTPConnection(watch.stderr.readline().split("//")[1].strip())
            began = cpu_seconds(watch)
            for body in requests:
                connection.request("POST", "/api/v1/write", body, {"Content-Encoding": "snappy"})
                with connection.getresponse() as response:
                    assert response.status == 204, response.read()
            rate = walks.size / (cpu_seconds(watch) - began)
        finally:
            watch.terminate()
        assert f"{walks.size:,} points" in watch.stderr.read()
    work = "Remote write through `watch` with a match rule, samples a CPU-second"
    return Row(work, f"{rate:,.0f}", f"a goal of {TARGET:,}", rate / TARGET, 1.0)
