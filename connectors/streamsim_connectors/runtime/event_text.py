"""The words that describe an event, in the table, in alerts and on the page."""

import functools
from collections.abc import Callable

from streamsim.monitor.events import RESOLVED, Event
from streamsim_connectors.runtime.text import printable


def describe_finding(event: Event) -> str:
    """Say what was found and how well it fits, in the words of the rule's kind."""
    return printable(_describer(event.kind)(event))


@functools.lru_cache(256)
def _describer(kind: str) -> Callable[[Event], str]:
    """A reader of the events topic may lack the package that defines a kind."""
    from streamsim.monitor.rules.base import Rule
    from streamsim.monitor.rules.novelty_text import describe_end
    from streamsim.monitor.rules.registry import KINDS

    if kind == RESOLVED:
        return describe_end
    return KINDS[kind].describe if kind in KINDS else Rule.describe
