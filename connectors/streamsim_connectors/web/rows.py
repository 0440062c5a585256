"""Events and rules, as the page receives them."""

from collections.abc import Sequence
from typing import Any

import msgspec

from streamsim import Event, Rule
from streamsim.monitor.recent_samples import thinned
from streamsim_connectors.runtime.event_text import sentence
from streamsim_connectors.runtime.shapes import as_array, sketch, without_shapes
from streamsim_connectors.runtime.text import counted
from streamsim_connectors.web.samples import Place, Samples

_SKETCH_POINTS = 40
_SHORTEST_SKETCH = 12


def has_normal_neighbor(event: Event) -> bool:
    """Whether the event is unlike its neighbour. Other kinds are reported for being like it."""
    return event.kind == "novelty"


def described(event: Event, shapes: bool = True) -> dict[str, Any]:
    """An event with all that depends on its kind, so that the page need know no kind."""
    words = {"sentence": sentence(event), "normal_neighbor": has_normal_neighbor(event)}
    fields = msgspec.to_builtins(event if shapes else without_shapes(event))
    return {**fields, **words, "place": Place.of(event)._asdict()}


def sketch_of(event: Event, samples: Samples | None) -> list[int]:
    """Return the first channel on a scale of 0 to 99. A fault is drawn with its margins."""
    is_whole = event.incident is None and len(event.values or ()) >= _SHORTEST_SKETCH
    shape = event.values if is_whole or samples is None else samples.values[:, 0].tolist()
    return sketch(shape, _SKETCH_POINTS, 99)


def channel_names(rule: Rule | None, of_input: Sequence[str]) -> Sequence[str]:
    return getattr(rule, "channel_names", None) or of_input


def template_of(rule: Rule) -> dict[str, Any] | None:
    """Return the template to draw under a rule's events, if it has one."""
    settings = rule.to_dict()
    if "template" not in settings:
        return None
    values = thinned(as_array(settings["template"]))
    return {"values": values, "normalize": settings.get("normalize", True)}


def listing(rule: Rule) -> dict[str, Any]:
    """A rule for the page's list, with its other settings as a line of text."""
    settings = rule.to_dict()
    if unless := settings.get("unless"):
        settings["unless"] = counted(len(unless), "example")
    terms = ", ".join(
        f"{key} {value:g}" if isinstance(value, float) else f"{key} {str(value).lower()}"
        for key, value in settings.items()
        if key not in ("name", "kind", "series", "template")
    )
    series = sorted(rule.pattern.patterns)
    return {"name": rule.name, "kind": rule.kind, "series": series, "terms": terms}
