"""Spread a long computation over threads, and show how far it has come."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import TypeVar

from streamsim.validation import as_count

Task = TypeVar("Task")
Result = TypeVar("Result")
OnProgress = Callable[[float], object]

_MOST_THREADS = 1024
_PATIENCE = 2.0  # seconds before a bar appears


def thread_count(n_jobs: int, label: str = "n_jobs") -> int:
    """Return the threads that `n_jobs` asks for: -1 is one for each core that we may use."""
    if n_jobs != -1:
        return as_count(n_jobs, f"{label}, unless -1,", 1, _MOST_THREADS)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_threads(
    work: Callable[[Task], Result], tasks: Sequence[Task], threads: int
) -> Iterator[Result]:
    """Yield each task's result in order. An interrupt waits only for the tasks under way."""
    if threads == 1 or len(tasks) <= 1:
        yield from map(work, tasks)
        return
    pool = ThreadPoolExecutor(threads, "streamsim")
    try:
        yield from pool.map(work, tasks)
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def reporting(progress: bool | OnProgress) -> Iterator[OnProgress]:
    """Give a function to call with the share done. True draws a bar on a terminal or notebook."""
    if not isinstance(progress, bool):
        yield progress
        return
    began = time.monotonic()
    with ExitStack() as stack:
        bar: OnProgress | None = None

        def report(share: float) -> None:
            nonlocal bar
            if progress and time.monotonic() - began > _PATIENCE:
                bar = bar or stack.enter_context(_bar())
                bar(share)

        yield report


@contextmanager
def _bar() -> Iterator[OnProgress]:
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    hidden = not (console.is_terminal or console.is_jupyter)
    with Progress(console=console, transient=True, redirect_stdout=False, disable=hidden) as bars:
        task = bars.add_task("Comparing windows", total=1)
        yield lambda share: bars.update(task, completed=share)
