"""Watch for this: from an event's shape to a match rule."""

import glob
import math
from collections.abc import Container
from itertools import count
from typing import Annotated, Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from streamsim import Event, InputError, MatchRule, Rule
from streamsim.limits import MAX_CHANNELS, MAX_NAME_LENGTH, MAX_WINDOW
from streamsim.monitor.recent_samples import SHAPE_POINTS
from streamsim.monitor.rules.thresholds import quiet_correlation
from streamsim_connectors.runtime.shapes import as_array
from streamsim_connectors.web.rows import has_normal_neighbor

Floats = NDArray[np.float64]
Point = float | Annotated[list[float], msgspec.Meta(min_length=1, max_length=MAX_CHANNELS)]

_SHORTEST_SHAPE = 12  # noise correlates with anything shorter
_REACH = 0.7  # of the way from a novelty to the closest thing that was normal
_LEVER = 4
_LEAST_OF_CHANGE = 0.25  # of a change of level, that must also part it from its neighbour
_USUAL_DISTANCE = 0.45  # of the shape's own size, as a correlation of 0.9 allows


class NewRule(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    """All that the page may say of a new rule. With no field for one, it can name no file."""

    name: str
    values: Annotated[list[Point], msgspec.Meta(min_length=2, max_length=SHAPE_POINTS)]
    length: Annotated[int, msgspec.Meta(ge=2, le=MAX_WINDOW)]
    series: str = "*"
    min_correlation: float | None = None
    max_distance: float | None = None  # between raw values
    transform: str | None = None  # that the values have been through

    def rule(self) -> Rule:
        if len({len(point) if isinstance(point, list) else 0 for point in self.values}) > 1:
            raise InputError("every point needs the same number of channels")
        values = np.array(self.values).reshape(len(self.values), -1)
        if not len(values) <= self.length <= MAX_WINDOW // values.shape[1]:
            raise InputError(f"the shape cannot be stretched to {self.length:,} points")
        template = stretched(values, self.length)
        return MatchRule(
            self.name.strip(),
            template[:, 0] if template.shape[1] == 1 else template,
            self.min_correlation,
            max_distance=self.max_distance,
            normalize=self.max_distance is None,
            series=None if self.series in ("", "*") else self.series,
            transform=self.transform,
        )


def stretched(values: Floats, length: int) -> Floats:
    """Undo `thinned`: each value stands at the middle of the samples that it averages."""
    edges = np.arange(len(values) + 1) * length // len(values)
    middles = (edges[:-1] + edges[1:] - 1) / 2
    return np.column_stack([np.interp(np.arange(length), middles, each) for each in values.T])


def suggest(event: Event, taken: Container[str]) -> dict[str, Any] | None:
    """Fill in the form for an event: a threshold for each way of matching, and the way to prefer.

    What came before a novelty was normal, so its rule measures as the novelty was measured, and
    stops short of the neighbour.
    """
    values, length = as_array(event.values), event.end - event.start
    normal = as_array(
        event.neighbor.values if event.neighbor and has_normal_neighbor(event) else None
    )
    if not event.is_trouble:  # its shape is the return to normal
        return None
    if has_normal_neighbor(event) and not _stands_out(event, values, normal):
        return None
    if not values.size or not np.isfinite(values).all() or length < len(values):
        return None
    spread = values - values.mean(axis=0)
    correlation = quiet_correlation(max(length, _SHORTEST_SHAPE), values.shape[1], 1)
    by = "shape" if length >= _SHORTEST_SHAPE and spread.any() else "values"
    if normal.shape != values.shape or not np.isfinite(normal).all():
        if length == 1:
            return None
        distance = _USUAL_DISTANCE * _size(spread, length)
    elif length == 1:
        # A template needs two points, and the one before this is unknown. A wide circle around a
        # point far past this one acts as a threshold, whatever came before.
        by, distance = "level", (_LEVER + _REACH) * _size(values - normal, length)
        values, length = np.vstack([normal, values + _LEVER * (values - normal)]), 2
    else:
        distance = _REACH * _size(values - normal, length)
        correlation = max(correlation, 1 - _REACH**2 * (1 - _correlation(values, normal)))
        by = "values" if event.correlation is None else by
    stem = event.rule.partition("/again")[0][: MAX_NAME_LENGTH - 20]
    return {
        "name": next(name for n in count(1) if (name := f"{stem}/again-{n}") not in taken),
        "values": (values[:, 0] if values.shape[1] == 1 else values).tolist(),
        "length": length,
        "only": glob.escape(event.series),
        "by": by,
        "transform": event.transform,
        "min_correlation": min(math.ceil(correlation * 1e4 - 1e-6) / 1e4, 0.9999),
        "max_distance": float(f"{distance:.4g}"),
    }


def _stands_out(novelty: Event, values: Floats, normal: Floats) -> bool:
    """Say whether a novelty's values alone tell it from normal running, as a match rule must.

    They do not if it was odd for its time, in a rate, between channels, or just for what led up
    to it.
    """
    if novelty.change in ("routine", "relation") or novelty.counter or normal.shape != values.shape:
        return False
    if novelty.change != "level" or novelty.value is None or novelty.expected is None:
        return True
    change = abs(novelty.value - sum(novelty.expected) / 2)
    return bool(np.abs(values - normal).max(initial=0) >= _LEAST_OF_CHANGE * change)


def _size(differences: Floats, length: int) -> float:
    """Return the distance that these differences make once they are stretched to `length`."""
    return math.hypot(*differences.ravel()) * math.sqrt(length / len(differences))


def _correlation(one: Floats, other: Floats) -> float:
    with np.errstate(all="ignore"):
        one, other = ((each - each.mean(axis=0)) / each.std(axis=0) for each in (one, other))
        return float(np.nan_to_num(one * other).mean())
