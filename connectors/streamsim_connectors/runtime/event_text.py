"""The words that describe an event, in the table, in alerts and on the page."""

import functools
from collections.abc import Callable

from msgspec.structs import replace

from streamsim.monitor.events import RESOLVED, Event
from streamsim.monitor.rules.novelty_text import describe_end, figures
from streamsim.time_text import format_duration
from streamsim_connectors.runtime.shapes import as_array
from streamsim_connectors.runtime.text import printable


def describe_finding(event: Event) -> str:
    """Say what was found and how well it fits, in the words of the rule's kind."""
    return printable(_describer(event.kind)(event))


def sentence(event: Event) -> str:
    """Say what happened, for someone who was woken by it. The caller says where and when."""
    words = printable(_SENTENCES.get(event.kind, describe_finding)(event))
    leads_with_name = any(words.startswith(str(channel)) for channel in event.channels or ())
    return f"{words if leads_with_name else words[:1].upper() + words[1:]}."


def _undated(event: Event) -> str:
    return describe_finding(replace(event, onset=None, onset_time=None))


def _fit(event: Event) -> str:
    if event.correlation is not None:
        return f" (correlation {event.correlation:.3f})"
    return "" if event.distance is None else f" (distance {event.distance:.4g})"


def _likeness(event: Event) -> str:
    what = "repeated an earlier stretch" if event.neighbor else "matched the template"
    return what + (f", the no. {event.rank} closest so far" if event.rank else "") + _fit(event)


def _match(event: Event) -> str:
    """A rule that waits for a level, a jump or a standstill has a distance that says nothing."""
    values = as_array(event.values)
    if event.correlation is None and len(values):
        if event.transform == "diff" and not values.any():
            return "stood still"
        if values.shape == (2, 1):  # such a rule has a template of two points
            [value] = figures(values.item(-1))
            if event.transform == "diff":
                return f"jumped by {value}"
            return f"{f'its {event.transform} ' if event.transform else ''}reached {value}"
    return _likeness(event)


def _novelty(event: Event) -> str:
    if event.change != "shape" or event.value is None or event.expected is None:
        return _undated(event)
    low, high = event.expected
    if not low <= event.value <= high:
        return _undated(replace(event, change="level")) + ", in an unusual shape"
    # The value and its range would only say that all is well.
    names = [one if isinstance(one, str) else f"channel {one}" for one in event.channels or ()]
    what = "behaved unlike anything in its recent past, though within its usual range"
    return " ".join([*names[:1], what])


def _silence(event: Event) -> str:
    details = event.details or {}
    words = "sent only nulls" if event.change == "nulls" else "sent no points"
    if isinstance(seconds := details.get("seconds"), int | float):
        words += f" for {format_duration(seconds)}"
    if isinstance(others := details.get("others"), int) and others:
        words += f", and {others:,} more series stopped with it"
    return words


def _end(event: Event) -> str:
    ending, colon, values = _undated(event).partition(": ")
    if event.onset_time is not None and event.end_time is not None:
        ending += f" after {format_duration(event.end_time - event.onset_time)}"
    return ending + colon + values


_SENTENCES = {
    "match": _match,
    "nearest": _likeness,
    "motif": _likeness,
    "novelty": _novelty,
    "silence": _silence,
    RESOLVED: _end,
}


@functools.lru_cache(256)
def _describer(kind: str) -> Callable[[Event], str]:
    """A reader of the events topic may lack the package that defines a kind."""
    from streamsim.monitor.rules.base import Rule
    from streamsim.monitor.rules.registry import KINDS

    if kind == RESOLVED:
        return describe_end
    return KINDS[kind].describe if kind in KINDS else Rule.describe
