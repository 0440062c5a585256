"""Tells of templates that meet a stream of another spacing."""

import logging

from streamsim import Monitor

log = logging.getLogger(__name__)


class MisfitLog:
    """Looks each time that the points have doubled, so that it costs nothing and seldom repeats."""

    def __init__(self) -> None:
        self._points, self._next_look = 0, 64
        self._told: set[str] = set()

    def count(self, monitor: Monitor, points: int) -> None:
        self._points += points
        if self._points >= self._next_look:
            self._next_look = 2 * self._points
            for misfit in sorted({*monitor.misfits()} - self._told):
                self._told.add(misfit)
                log.warning(misfit)
