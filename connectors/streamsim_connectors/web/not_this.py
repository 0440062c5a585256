"""Not this: from an event to an entry for its rule's `unless`."""

import time
from collections.abc import Sequence

from streamsim import Event, InputError, MatchRule, Monitor, NoveltyRule, Rule
from streamsim_connectors.runtime.dismissals import Dismissal, basis_of, unless_of
from streamsim_connectors.web.samples import MARGIN, Place
from streamsim_connectors.web.watched import Watched, own_values

KINDS = "match", "nearest", "novelty"  # of events that can be dismissed
MOST_TRIED = 100  # of a rule's other events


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
        revised = rule.mark_normal(event, around, event.end - rows.stop + first, channel_names)
    else:
        raise InputError(f"A {rule.kind} rule takes no counter-examples.")
    entry = unless_of(revised)[-1]
    return Dismissal(event.id, rule.name, basis_of(rule), event.series, time.time(), entry)


def _start_of(event: Event) -> float:
    place = Place.of(event)
    return place.onset if event.is_trouble else place.last


def effect(dismissal: Dismissal) -> str:
    """Say what a dismissal has changed."""
    if not isinstance(dismissal.entry, dict):
        closer = "matches that are closer to this than to its template"
        return f"{dismissal.rule} now drops {closer}, in all its series."
    unless = "goes much further or lasts much longer"
    if "samples" not in dismissal.entry:
        unless = "goes much further, but not for lasting longer"
    return f"Marked as normal for {dismissal.series}. It will page again if it {unless}."


def also_dropped(rule: Rule, dismissal: Dismissal, others: Sequence[Event]) -> list[int] | None:
    """Count the other matches that a counter-example would have dropped, and those tried."""
    if not isinstance(rule, MatchRule):
        return None
    windows = [values for values in map(own_values, others) if values.shape[1] == rule.channels]

    def matched(**changes: object) -> set[str]:
        monitor = Monitor([rule.replace(series=None, transform=None, **changes)])
        found = [event for n, each in enumerate(windows) for event in monitor.extend(str(n), each)]
        return {event.series for event in found + monitor.flush()}

    before = matched()
    return [len(before - matched(unless=[*rule.unless, dismissal.entry])), len(before)]
