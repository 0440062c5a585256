"""`streamsim watch` on large files, from process start to exit, beside pandas reading them."""

import gzip
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from benchmarks.harness import Row, duration, random_walk

ROWS = 10_000_000
SERIES = 100
WIDE_COLUMNS = 4
TIME_FORMAT = "%d/%m/%Y %Hh%M:%S"
SUFFIXES = {"gzip": ".csv.gz", "json": ".jsonl", "nested": ".jsonl"}
TEMPLATE = Path(__file__).parents[2] / "tests" / "support" / "pvc.csv"  # it has no times

# Only the read is timed: not Python's start, nor the import.
PANDAS = """
import sys, time, pandas
began = time.process_time()
if sys.argv[1].endswith(".jsonl"):
    frame = pandas.read_json(sys.argv[1], lines=True, convert_dates=["time"])
else:
    frame = pandas.read_csv(sys.argv[1], parse_dates=["time"], date_format=sys.argv[2])
assert frame["time"].dtype.kind == "M"
print(time.process_time() - began)
"""
# A child's peak memory starts at its parent's, so a small process must stand in between.
LAUNCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
"""


def write_table(path: Path, form: str, rows: int) -> None:
    ticks = np.arange(rows) // (SERIES if form == "long" else 1)
    times = pa.array(np.datetime64("2024-01-01T00:00:00") + ticks)
    if form == "formatted":
        columns = {"time": pc.strftime(times, TIME_FORMAT)}
    else:
        columns = {"time": pc.replace_substring(times.cast(pa.string()), " ", "T")}
    if form == "long":
        columns["sensor"] = pa.array([f"pump-{n}" for n in range(SERIES)]).take(
            np.arange(rows) % SERIES
        )
        columns["value"] = random_walk(rows).reshape(SERIES, -1).T.ravel().round(3)
    elif form == "wide":
        columns |= {f"pump-{n}": random_walk(rows, n).round(3) for n in range(WIDE_COLUMNS)}
    else:
        columns["value"] = random_walk(rows).round(3)
    table = pa.table(columns)
    if form == "shuffled":
        table = table.take(np.random.default_rng(0).permutation(rows))
    if path.suffix == ".parquet":
        typed = table.set_column(0, "time", table["time"].cast(pa.timestamp("us")))
        pyarrow.parquet.write_table(typed, path)
        return
    if path.suffix == ".jsonl":
        extra = {"tags": {"host": "web-1"}} if form == "nested" else {}
        records = (row | extra for row in table.to_pylist())
        path.write_bytes(msgspec.json.Encoder().encode_lines(records))
        return
    with gzip.open(path, "wb", compresslevel=1) if form == "gzip" else path.open("wb") as file:
        pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(quoting_style="none"))


def measure(*arguments: object) -> list[float]:
    """Return what a Python command printed, then its CPU seconds and its peak megabytes."""
    command = [sys.executable, "-c", LAUNCHER, sys.executable, *map(str, arguments)]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    output = subprocess.run(command, capture_output=True, check=True, env=environment).stdout
    lines = [line for line in output.splitlines() if not line.startswith(b"{")]
    return [float(word) for line in lines for word in line.split()]


def watch(path: Path, *options: str) -> list[float]:
    return measure(
        "-m", "streamsim_connectors.cli", "watch", path, "--template", TEMPLATE, *options
    )


def parquet_beside_csv(folder: Path) -> Iterator[Row]:
    for form, layout in (("single", "time and value"), ("long", f"long form, {SERIES} series")):
        paths = folder / "table.parquet", folder / "table.csv"
        for path in paths:
            write_table(path, form, ROWS)
        runs = [watch(paths[0]) + watch(paths[1]) for _ in range(3)]
        ours, memory, peer, peer_memory = map(statistics.median, zip(*runs, strict=True))
        yield Row(
            f"`watch`, 10^7 rows of Parquet, {layout}",
            f"{duration(ours)}, {memory:,.0f} MB",
            f"the same as CSV {duration(peer)}, {peer_memory:,.0f} MB",
            peer / ours,
            1.0,
        )


def run() -> Iterator[Row]:
    cases = [
        ("single", ROWS // 10, "10^6 rows of time and value", None),
        ("single", ROWS, "10^7 rows of time and value", 0.5),
        ("long", ROWS, f"10^7 rows, long form, {SERIES} series", 0.5),
        ("wide", ROWS, f"10^7 rows, wide form, {WIDE_COLUMNS} series", 0.5),
        ("shuffled", ROWS, "10^7 rows of time and value, shuffled", None),
        ("gzip", ROWS, "10^7 rows of time and value, gzipped", 0.5),
        ("formatted", ROWS // 10, "10^6 rows with `--time-format`", None),
        ("json", ROWS // 10, "10^6 JSON Lines", None),
        ("nested", ROWS // 10, "10^6 JSON Lines with a nested key", None),
    ]
    watch(TEMPLATE)  # compiles the kernels
    with tempfile.TemporaryDirectory() as folder:
        for form, rows, work, target in cases:
            path = Path(folder) / f"table{SUFFIXES.get(form, '.csv')}"
            write_table(path, form, rows)
            options = ("--time-format", TIME_FORMAT) if form == "formatted" else ()
            dates = TIME_FORMAT if options else "ISO8601"
            runs = [watch(path, *options) + measure("-c", PANDAS, path, dates) for _ in range(3)]
            ours, memory, peer, _, peer_memory = map(statistics.median, zip(*runs, strict=True))
            yield Row(
                f"`watch`, {work}",
                f"{duration(ours)}, {memory:,.0f} MB",
                f"pandas {duration(peer)}, {peer_memory:,.0f} MB",
                peer / ours,
                target,
            )
        yield from parquet_beside_csv(Path(folder))
