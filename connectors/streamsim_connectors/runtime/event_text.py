"""The words that describe an event, in the table, in alerts and on the page."""

import functools
from collections.abc import Callable
from datetime import UTC, datetime

from streamsim.monitor.events import Event
from streamsim_connectors.runtime.text import printable

_DATES = (1e8, 1e11)  # seconds; smaller times count from a recording's start, not from 1970


def describe_finding(event: Event) -> str:
    """Say what was found and how well it fits, in the words of the rule's kind."""
    return printable(_describer(event.kind)(event))


@functools.lru_cache(256)
def _describer(kind: str) -> Callable[[Event], str]:
    """A reader of the events topic may lack the package that defines a kind."""
    from streamsim.monitor.rules.base import Rule
    from streamsim.monitor.rules.registry import KINDS

    return KINDS[kind].describe if kind in KINDS else Rule.describe


def format_time(seconds: float) -> str:
    """Return a date in UTC, or plain seconds for a time too small to be a date."""
    if not _DATES[0] <= abs(seconds) < _DATES[1] or seconds < -6e10:
        return f"{seconds:.3f}".removesuffix(".000")
    moment = datetime.fromtimestamp(round(seconds, 3), UTC).replace(tzinfo=None)
    return moment.isoformat(" ", "milliseconds" if moment.microsecond else "seconds") + "Z"
