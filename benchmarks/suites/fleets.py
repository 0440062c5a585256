"""Commands on a file of many series, beside the same points as one series."""

import statistics
import tempfile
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
