"""`extend_frame` on a million rows, beside `extend` on the same points as ready-made arrays.

`extend` gets its quickest form of input: seconds as floats, and series as `Coded` integers.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

import streamsim as ss
from benchmarks.harness import Row, compare, ecg, median_seconds

ROWS = 1_000_000
COLUMNS, SENSORS = 4, 100
TARGET = 1 / 1.5
RULES = {
    "a template": ss.MatchRule("pvc", ecg(6000)[5658:5730]),
    "novelty": ss.NoveltyRule("odd"),
}


def cases() -> Iterator[tuple[str, pd.DataFrame, tuple[Any, ...]]]:
    """Yield a layout's name, its frame, and the arguments of `extend` for its points."""
    for layout, count, length in (("wide", COLUMNS, ROWS), ("long", SENSORS, ROWS // SENSORS)):
        names = [f"bed-{number}" for number in range(count)]
        table = ecg(count * length).reshape(count, length).T
        dates = pd.date_range("2024-10-27", periods=length, freq="8ms", tz="Europe/Berlin")
        codes, values = np.tile(np.arange(count), length), table.ravel()
        seconds = dates.as_unit("us").asi8.repeat(count) / 1e6
        points = ss.Coded(names, codes), values, seconds
        if layout == "wide":
            yield (
                "wide",
                pd.DataFrame({"time": dates} | dict(zip(names, table.T, strict=True))),
                points,
            )
            continue
        long = pd.DataFrame({"time": dates.repeat(count), "sensor": codes, "value": values})
        yield "long, integer ids", long, points
        yield "long, text ids", long.assign(sensor=np.array(names)[codes]), points


def measure(work: str, rule: ss.Rule, frame: pd.DataFrame, points: tuple[Any, ...]) -> list[Row]:
    in_polars = pl.from_pandas(frame)
    jobs = [
        lambda: ss.Monitor([rule]).extend(*points),
        lambda: ss.Monitor([rule]).extend_frame(frame),
        lambda: ss.Monitor([rule]).extend_frame(in_polars),
    ]
    assert len({tuple(event.start_time for event in job()) for job in jobs}) == 1
    plain, *ours = median_seconds(*jobs)
    return [
        compare(f"{library}, {work}", seconds, "`extend`", plain, TARGET)
        for library, seconds in zip(("pandas", "polars"), ours, strict=True)
    ]


def run() -> Iterator[Row]:
    for layout, frame, points in cases():
        for kind, rule in RULES.items():
            yield from measure(f"{layout}, {kind}", rule, frame, points)
