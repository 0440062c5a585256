"""Commands on a file of many series, beside the same points as one series, and beside one core."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from benchmarks.harness import Row, compare
from benchmarks.labelled_alerts import DATA
from benchmarks.suites.watch import measure

POINTS, SERIES, LENGTH = 3_000_000, 100_000, 20
LONG_SERIES = 200


def joined_values(files: list[Path]) -> np.ndarray:
    columns = [pd.read_csv(file) for file in files]
    return np.concatenate([each["value"] for each in columns])[:POINTS]


def write_fleet(path: Path, values: np.ndarray, series: int) -> None:
    """Cut a signal into series, and write their points in order of time."""
    values = values[: len(values) // series * series].reshape(series, -1).T
    rounds, owners = np.indices(values.shape).reshape(2, -1)
    names = pa.array([f"sensor-{number}" for number in range(series)]).take(owners)
    table = pa.table(
        {"time": 1_700_000_000 + 60 * rounds, "series": names, "value": values.ravel()}
    )
    pyarrow.csv.write_csv(table, path, pyarrow.csv.WriteOptions(quoting_style="none"))


def cpu_seconds(*arguments: object) -> float:
    return measure("-m", "streamsim_connectors.cli", *arguments, "--format", "json")[0]


def on_cores(cores: int, *arguments: object) -> tuple[float, bytes]:
    """Return the seconds by the clock, from the process' start to its exit, and the output."""
    allowed = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
    command = ["taskset", "-c", allowed, sys.executable, "-m", "streamsim_connectors.cli"]
    began = time.perf_counter()
    done = subprocess.run([*command, *map(str, arguments)], capture_output=True, check=True)
    return time.perf_counter() - began, done.stdout


def two_cores(file: Path, template: Path, kind: str) -> Iterator[Row]:
    for command, rule, target in (
        ("watch", ("--novelty",), 1.6),
        ("backtest", ("--novelty",), 1.6),
        ("watch", ("--motif", 128), 1.6),
        ("watch", ("--template", template), None),  # reading the file is most of its time
    ):
        on_cores(2, command, template, *rule)
        runs = [[on_cores(cores, command, file, *rule) for cores in (2, 1)] for _ in range(3)]
        assert len({output for pair in runs for _, output in pair}) == 1
        ours, peer = (statistics.median(pair[side][0] for pair in runs) for side in (0, 1))
        work = f"`{command} {rule[0]}`, {kind} in {LONG_SERIES} series, two cores"
        yield compare(work, ours, "one core", peer, target)


def run() -> Iterator[Row]:
    if not DATA.is_dir():
        print(f"(skipped: {DATA} is missing)")
        return
    signals = {
        "ECG": sorted((DATA / "ecg").glob("*.csv.gz")),
        "metrics": sorted((DATA / "operations").glob("*.csv.gz")),
    }
    with tempfile.TemporaryDirectory() as folder:
        many, one, template = (Path(folder, f"{name}.csv") for name in ("many", "one", "template"))
        for kind, files in signals.items():
            values = joined_values(files)
            write_fleet(many, values, SERIES)
            write_fleet(one, values, 1)
            np.savetxt(template, values[5000 : 5000 + LENGTH])
            for command in ("backtest", "search"):
                cpu_seconds(command, template, "--template", template)  # compiles the kernels
                runs = [
                    [cpu_seconds(command, file, "--template", template) for file in (many, one)]
                    for _ in range(3)
                ]
                ours, peer = map(statistics.median, zip(*runs, strict=True))
                work = f"`{command}`, {len(values):,} points of {kind} in {SERIES:,} series"
                yield compare(work, ours, "in one series", peer, 1 / 3)
        write_fleet(many, values, LONG_SERIES)
        np.savetxt(template, values[5000:5256])
        yield from two_cores(many, template, kind)
