"""`extend_frame` on a million rows, beside `extend` on the same points as ready-made arrays.

`extend` gets its quickest form of input: seconds as floats, with a call for each column of a wide
frame, and with series as `Coded` integers for a long one. The rule is one template, which is the
cheapest, so that reading the frame weighs most.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

import streamsim as ss
from benchmarks.harness import Row, compare, ecg, median_seconds

ROWS, COLUMNS, SENSORS = 1_000_000, 4, 100
TARGET = 1 / 1.5
RULE = ss.MatchRule("pvc", ecg(6000)[5658:5730])


def recordings(count: int, length: int) -> tuple[list[str], np.ndarray, pd.DatetimeIndex]:
    dates = pd.date_range("2024-10-27", periods=length, freq="8ms", tz="Europe/Berlin", unit="us")
    return [f"bed-{at}" for at in range(count)], ecg(count * length).reshape(count, length), dates


def measure(layout: str, frame: pd.DataFrame, calls: list[tuple[Any, ...]]) -> Iterator[Row]:
    """`calls` has the arguments of each call of `extend`."""

    def plain() -> list[ss.Event]:
        monitor = ss.Monitor([RULE])
        return [event for call in calls for event in monitor.extend(*call)]

    in_polars = pl.from_pandas(frame)
    jobs = [plain] + [lambda f=f: ss.Monitor([RULE]).extend_frame(f) for f in (frame, in_polars)]
    assert len({tuple(sorted(event.start_time for event in job())) for job in jobs}) == 1
    peer, *ours = median_seconds(*jobs, repeats=9)
    for library, seconds in zip(("pandas", "polars"), ours, strict=True):
        yield compare(f"{layout}, {library}", seconds, "`extend`", peer, TARGET)


def run() -> Iterator[Row]:
    names, table, dates = recordings(COLUMNS, ROWS)
    columns, seconds = dict(zip(names, table, strict=True)), dates.asi8 / 1e6
    calls = [(name, values, seconds) for name, values in columns.items()]
    yield from measure(f"Wide, {COLUMNS} columns", pd.DataFrame({"time": dates} | columns), calls)

    names, table, dates = recordings(SENSORS, ROWS // SENSORS)
    codes, values = np.tile(np.arange(SENSORS), len(dates)), table.T.ravel()
    long = pd.DataFrame({"time": dates.repeat(SENSORS), "sensor": codes, "value": values})
    calls = [(ss.Coded(names, codes), values, dates.asi8.repeat(SENSORS) / 1e6)]
    yield from measure(f"Long, {SENSORS} integer ids", long, calls)
    yield from measure(
        f"Long, {SENSORS} text ids", long.assign(sensor=np.take(names, codes)), calls
    )
