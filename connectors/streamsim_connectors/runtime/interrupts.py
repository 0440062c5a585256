"""Lets Ctrl-C and SIGTERM end a run between batches, never inside one."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self


class Stopped(BaseException):
    """A signal came while it was safe to stop."""


class Interrupts:
    """Raises Stopped only inside `allowed()`. A second signal ends the run at once."""

    def __init__(self) -> None:
        self.received: int | None = None
        self._allowed = False

    def __enter__(self) -> Self:
        in_main_thread = threading.current_thread() is threading.main_thread()
        numbers = (signal.SIGINT, signal.SIGTERM) if in_main_thread else ()
        self._previous = {number: signal.signal(number, self._handle) for number in numbers}
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._previous.items():
            signal.signal(number, handler)

    @contextmanager
    def allowed(self) -> Iterator[None]:
        self._allowed = True
        try:
            if self.received:
                raise Stopped
            yield
        finally:
            self._allowed = False

    def _handle(self, number: int, _: object) -> None:
        if self.received:
            raise KeyboardInterrupt
        self.received = number
        if self._allowed:
            raise Stopped
