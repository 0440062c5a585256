"""What the page and the report say of the watch behind them."""

import signal
from collections.abc import Callable, Iterable, Sequence
from typing import Literal, TypedDict

from streamsim import Event
from streamsim_connectors.runtime.watch import Watch


class Ending(TypedDict):
    how: Literal["finished", "stopped", "failed"]
    why: str


class WatchFacts:
    """It has nothing to say until `follow`."""

    def __init__(self) -> None:
        self._watch: Watch | None = None

    def follow(self, watch: Watch, losses: Callable[[Watch], Iterable[str]]) -> None:
        self._losses = losses
        self._watch = watch

    @property
    def channel_names(self) -> Sequence[str]:
        return self._watch.source.channel_names if self._watch else ()

    @property
    def time_style(self) -> str | None:
        return self._watch.source.time_style if self._watch else None

    @property
    def problem(self) -> str | None:
        return self._watch.source.problem if self._watch else None

    @property
    def released(self) -> list[Event]:
        """The events that were held by rules which have been edited since the last run."""
        return self._watch.keeper.released if self._watch and self._watch.keeper else []

    def losses(self) -> list[str]:
        """Say what has been dropped or refused so far."""
        if not (watch := self._watch):
            return []
        with watch.lock:
            refused = watch.source.notes() if watch.source.networked else ()
            return [f"{line}." for line in (*self._losses(watch), *refused)]

    def ending(self) -> Ending | None:
        """Call it once the watch has ended."""
        if not (watch := self._watch):
            return None
        if watch.failure:
            return {"how": "failed", "why": f"The watch stopped on an error: {watch.failure}"}
        if watch.signal:
            name = signal.Signals(watch.signal).name
            return {"how": "stopped", "why": f"The watch was stopped by {name}."}
        return {"how": "finished", "why": "The input has ended."}
