"""Not this: from an event to an entry for its rule's `unless`."""

import time
from collections.abc import Sequence

import msgspec

from streamsim import Event, InputError, MatchRule, Monitor, NoveltyRule, Rule
from streamsim.monitor.rules.novelty_marks import Mark
from streamsim.monitor.rules.novelty_text import figures
from streamsim_connectors.runtime.dismissals import Dismissal, basis_of, unless_of
from streamsim_connectors.runtime.text import counted
from streamsim_connectors.web.event_store import EventStore
from streamsim_connectors.web.samples import MARGIN, Place
from streamsim_connectors.web.watched import Watched, own_values

KINDS = "match", "nearest", "novelty"  # of events that can be dismissed
_MOST_TRIED = 100  # of a rule's other events
_MOVES = {"up": "rises as far as", "down": "falls as far as"}
_DEEDS = {"stuck": "sticks", "relation": "has these channels out of step"}


def dismissal_of(
    rule: Rule, incident: Sequence[Event], watched: Watched, channel_names: Sequence[str]
) -> Dismissal:
    """`incident` has the event to dismiss, and then any later ones of its incident."""
    event, *later = incident
    (x, values), place = watched.samples, Place.of(event)
    rows = watched.samples.rows(place.first, place.last)
    if isinstance(rule, MatchRule):
        if rule.template.length == 2:
            raise InputError("This rule waits for a level. Remove it, and add it with another.")
        revised: Rule = rule.replace(unless=[*rule.unless, values[rows]])
    elif isinstance(rule, NoveltyRule):
        # A later page tells of something worse, which nobody has called normal.
        stop = len(x) if not later else int(x.searchsorted(_start_of(later[0])))
        first = max(min(rows.start, int(x.searchsorted(place.onset))) - MARGIN, 0)
        around = values[first : max(stop, rows.stop)] if watched.is_whole else None
        if around is None and event.change == "shape":
            raise InputError("To mark a shape, the page needs the points around it. It has none.")
        if watched.is_whole and not event.transform:  # a counter's samples are its rates already
            event = msgspec.structs.replace(event, counter=None)
        revised = rule.mark_normal(event, around, event.end - rows.stop + first, channel_names)
    else:
        raise InputError(f"A {rule.kind} rule takes no counter-examples.")
    entry = unless_of(revised)[-1]
    return Dismissal(event.id, rule.name, basis_of(rule), event.series, time.time(), entry)


def _start_of(event: Event) -> float:
    place = Place.of(event)
    return place.onset if event.is_trouble else place.last


def effect(dismissal: Dismissal) -> str:
    """Say what a dismissal quiets."""
    if not isinstance(dismissal.entry, dict):
        closer = "matches that are closer to this than to its template"
        return f"{dismissal.rule} now drops {closer}, in all its series."
    try:
        mark = msgspec.convert(dismissal.entry, Mark)
        _, *limits = mark.ranges[0]
    except (msgspec.ValidationError, IndexError):  # anyone may have written to the control topic
        return "This mark is damaged."
    bounds = dict(zip(("down", "up"), figures(*limits), strict=True))
    moves = [f"{_MOVES[kind]} {bounds[kind]}" for kind in mark.kinds if kind in _MOVES]
    lasting = f"up to {counted(mark.samples, 'point')}" if mark.samples else "any length of time"
    deeds = [f"{' or '.join(moves)} for {lasting}"] if moves else []
    deeds += [_DEEDS[kind] for kind in mark.kinds if kind in _DEEDS]
    deeds += ["takes this shape"] * bool(mark.shape)
    return (
        f"Marked as normal. This series no longer pages when it {', or '.join(deeds)}, "
        "even if that is a real fault."
    )


def reach(rule: Rule, dismissal: Dismissal, event: Event, store: EventStore) -> str:
    """Say how a dismissal of `event` bears on the rule's other events, which may have been true."""
    is_match = isinstance(rule, MatchRule)
    latest = store.latest(rule.name, _MOST_TRIED, "" if is_match else event.series)
    others = [each for each in latest if each.id != event.id and each.is_trouble]
    if is_match:
        dropped, tried = _also_dropped(rule, dismissal, others)
        words = f"That would also have dropped {dropped or 'none'} of its last"
        return f"{words} {counted(tried, 'event')}." if tried else ""
    mark = msgspec.convert(dismissal.entry, Mark)
    within = sum(_is_within(mark, event, each) for each in others)
    words = f"{within} of its last {counted(len(others), 'alert')} began within these limits."
    return words if within else ""


def _is_within(mark: Mark, marked: Event, page: Event) -> bool:
    """Only a page's first value is judged, so it may have gone on to page all the same."""
    if page.value is None or page.expected is None or page.change not in ("level", "routine"):
        return False
    return (
        (page.channels or [])[:1] == (marked.channels or [])[:1]
        and mark.covers(mark.channels[0], page.value)
        and mark.allows_move(page.value, sum(page.expected) / 2)
    )


def _also_dropped(rule: Rule, dismissal: Dismissal, others: Sequence[Event]) -> tuple[int, int]:
    """Count the other matches that a counter-example would have dropped, and those tried."""
    windows = [values for values in map(own_values, others) if values.shape[1] == rule.channels]

    def matched(**changes: object) -> set[str]:
        monitor = Monitor([rule.replace(series=None, transform=None, **changes)])
        found = [event for n, each in enumerate(windows) for event in monitor.extend(str(n), each)]
        return {event.series for event in found + monitor.flush()}

    before = matched()
    return len(before - matched(unless=[*unless_of(rule), dismissal.entry])), len(before)
