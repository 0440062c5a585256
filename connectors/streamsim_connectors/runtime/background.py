"""Runs coroutines that have no end of their own: together, on a thread, or until a signal."""

import asyncio
import signal
import threading
from collections.abc import Callable, Coroutine, Iterable
from contextlib import suppress
from typing import Any

Job = Coroutine[Any, Any, None]


def first_error(error: BaseException) -> BaseException:
    return first_error(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


async def run_together(jobs: Iterable[Job]) -> None:
    """The first error cancels the other jobs, and is raised by itself."""
    try:
        async with asyncio.TaskGroup() as tasks:
            for job in jobs:
                tasks.create_task(job)
    except ExceptionGroup as group:
        raise first_error(group) from None


class Background:
    """A job on its own thread and event loop."""

    def __init__(self, job: Job) -> None:
        self._loop = asyncio.new_event_loop()
        self._task = self._loop.create_task(job)
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def check(self) -> None:
        """Raise the error that ended the job, if one has."""
        if self._task.done() and not self._task.cancelled():
            self._task.result()

    def call(self, function: Callable[..., None], *arguments: object) -> None:
        """Run a function on the job's thread. Waiting for it keeps calls from piling up."""

        async def run() -> None:
            function(*arguments)

        self.check()
        asyncio.run_coroutine_threadsafe(run(), self._loop).result()

    def stop(self) -> None:
        async def finish() -> None:
            self._task.cancel()
            await asyncio.gather(self._task, return_exceptions=True)

        asyncio.run_coroutine_threadsafe(finish(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()


def run_until_signal(job: Job, stop: asyncio.Event | None = None) -> None:
    """On Ctrl-C or SIGTERM, set `stop` or else cancel the job. Return once it has cleaned up."""

    async def run() -> None:
        task = asyncio.create_task(job)
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, stop.set if stop else task.cancel)
        with suppress(asyncio.CancelledError):
            await task

    asyncio.run(run())
