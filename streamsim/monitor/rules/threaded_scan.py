"""Divides a batch's series among threads. Each has scratch space of its own, and the same rows."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack
from typing import Any, Generic, Protocol, TypeVar

import numpy as np

from streamsim.kernels.core.jit import Floats, Ints
from streamsim.kernels.core.ring import BEGIN, STOP

FEWEST_SAMPLES = 1024
_SECONDS_A_THREAD = 2e-3  # less work than this does not repay starting one
MOST_SCAN_THREADS = 8  # each holds its own tables, and the rest of the work is not divided

Found = TypeVar("Found")


class Scanner(Protocol[Found]):
    def scan(self, runs: Ints, samples: Floats) -> list[Found]: ...
    def borrowing(self, owner: Any) -> AbstractContextManager[None]: ...


class ThreadedScan(Generic[Found]):
    """How many threads a batch gets depends on how long the last took. Its findings do not."""

    def __init__(self, new_scanner: Callable[[], Scanner[Found]], threads: int) -> None:
        self._new_scanner, self._threads = new_scanner, min(threads, MOST_SCAN_THREADS)
        self._scanners: list[Scanner[Found]] = []
        self._seconds_a_sample = 0.0

    def scan(self, owner: Scanner[Found], runs: Ints, samples: Floats) -> list[Found]:
        ends = np.cumsum(runs[:, STOP] - runs[:, BEGIN])
        total, began = ends.item(-1), time.process_time()
        threads = min(self._threads, int(total * self._seconds_a_sample / _SECONDS_A_THREAD))
        cuts = ends.searchsorted(np.arange(1, threads) * total / threads, "right")
        parts = [part for part in np.split(runs, cuts) if len(part)]
        found = self._split(owner, parts, samples) if parts[1:] else owner.scan(runs, samples)
        self._seconds_a_sample = (time.process_time() - began) / total
        return found

    def _split(self, owner: Scanner[Found], parts: list[Ints], samples: Floats) -> list[Found]:
        def scan(job: tuple[Scanner[Found], Ints]) -> list[Found]:
            scanner, runs = job
            begin, stop = runs.item(0, BEGIN), runs.item(-1, STOP)
            return scanner.scan(runs - (0, begin, begin), samples[:, begin:stop].copy())

        self._scanners += (self._new_scanner() for _ in parts[len(self._scanners) :])
        jobs = list(zip(self._scanners, parts, strict=False))
        with ExitStack() as stack:
            for scanner, _ in jobs:
                stack.enter_context(scanner.borrowing(owner))
            # This thread takes a part, or the system often starts two new ones on one core.
            others = stack.enter_context(ThreadPoolExecutor(len(jobs) - 1)).map(scan, jobs[1:])
            return [each for found in (scan(jobs[0]), *others) for each in found]
