"""The memory that saving and restoring a monitor of 5 GiB takes. It needs Linux, and the disk."""

import multiprocessing
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import streamsim as ss
from benchmarks.harness import Row, random_walk

SIZE = 5 << 30
RULES = {
    "templates": lambda: ss.MatchRule("long", random_walk(8192, 1), 0.99),
    "motifs": lambda: ss.MotifRule("repeat", 64, min_correlation=0.999),
}


def resident(field: str) -> int:
    """Read VmRSS, the memory in use now, or VmHWM, its peak."""
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) << 10


def measured(work: str, job: Callable[[], object]) -> Row:
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    began, result = time.perf_counter(), job()
    seconds, held = time.perf_counter() - began, resident("VmRSS")
    extra = resident("VmHWM") / held - 1
    del result
    ours = f"{extra:.1%} over {held / 2**30:.1f} GiB, in {seconds:.0f} s"
    return Row(work, ours, "budget 20%", 1.2 / (1 + extra), 1)


def save(kind: str, path: Path) -> Row:
    monitor, values = ss.Monitor([RULES[kind]()]), random_walk(9300)
    monitor.warm_up()
    empty = resident("VmRSS")
    while resident("VmRSS") - empty < SIZE:
        monitor.extend(f"s{monitor.stats.series}", values)
    with path.open("wb") as file:
        work = f"Saving {kind} of {monitor.stats.series:,} series"
        return measured(work, lambda: monitor.save(file))


def restore(kind: str, path: Path) -> Row:
    with path.open("rb") as file:
        return measured(f"Restoring those {kind}", lambda: ss.Monitor.restore(file))


def run() -> Iterator[Row]:
    for kind in RULES:
        with tempfile.TemporaryDirectory() as folder:
            for step in (save, restore):
                with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                    yield pool.submit(step, kind, Path(folder, "snapshot")).result()
