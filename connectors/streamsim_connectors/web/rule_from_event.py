"""Watch for this: from a stretch around an event to a match rule, and what that would match."""

import glob
from collections.abc import Container, Sequence
from itertools import count
from typing import Annotated, Any

import msgspec
import numpy as np

from streamsim import Event, InputError, MatchRule, Monitor, Rule
from streamsim.limits import MAX_CHANNELS, MAX_NAME_LENGTH, MAX_WINDOW
from streamsim_connectors.runtime.shapes import as_array
from streamsim_connectors.web.fault import find_fault, find_standstill
from streamsim_connectors.web.rows import has_normal_neighbor
from streamsim_connectors.web.samples import MARGIN, Floats, Place
from streamsim_connectors.web.watched import Watched
from streamsim_connectors.web.ways import WAYS, Level, Way

Point = float | Annotated[list[float], msgspec.Meta(min_length=1, max_length=MAX_CHANNELS)]

_LONGEST_SUGGESTED = 64  # samples of a fault, so that a shorter repeat matches too
_MOST_EARLIER = 3
_DOUBT = 8  # samples before an onset that may belong to the fault


class NewRule(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    """All that the page may say of a new rule. With no field for one, it can name no file."""

    name: str
    values: Annotated[list[Point], msgspec.Meta(min_length=2, max_length=MAX_WINDOW)]
    series: str = "*"
    min_correlation: float | None = None
    max_distance: float | None = None  # between raw values
    cooldown: int | None = None
    transform: str | None = None  # that the values have been through
    ticket: Annotated[str, msgspec.Meta(max_length=64)] = ""  # by which the page can cancel it

    def rule(self) -> Rule:
        if not len(values := as_array(self.values)):  # type: ignore[arg-type]
            raise InputError("every point needs the same number of channels")
        return MatchRule(
            self.name.strip(),
            values[:, 0] if values.shape[1] == 1 else values,
            self.min_correlation,
            max_distance=self.max_distance,
            normalize=self.max_distance is None,
            cooldown=self.cooldown,
            series=None if self.series in ("", "*") else self.series,
            transform=self.transform,
        )


class Choice(msgspec.Struct, forbid_unknown_fields=True):
    """What the user has set in the form. The rest is suggested."""

    id: str  # the event's
    stretch: tuple[float, float] | None = None  # its first and last place
    by: str | None = None
    limit: float | None = None


def can_watch_for(event: Event) -> bool:
    """The shape of an incident's end is the return to normal."""
    return event.is_trouble and bool(np.isfinite(as_array(event.values)).any())


class Drafts:
    """Makes rules from the series around one event. What came before a novelty was normal.

    `others` has the samples of some other series, on which the rules are tried too.
    """

    def __init__(self, event: Event, watched: Watched, others: Sequence[Floats] = ()) -> None:
        self.event, self.watched, self._others = event, watched, others
        self._x, self._values = samples = watched.samples
        place = Place.of(event)
        own = range(len(self._x))[samples.rows(place.first, place.last)]
        self._normal, self._fault, self._suggested = self._values[:0], own, own
        if not has_normal_neighbor(event):
            return
        onset = min(int(self._x.searchsorted(place.onset)), own[-1])
        neighbor = as_array(event.neighbor.values if event.neighbor else None)
        if neighbor.shape != (len(own), self._values.shape[1]):
            neighbor = self._normal
        if not watched.is_whole:
            self._normal = neighbor
            return
        # The neighbour may lie further back than the samples at hand.
        before = self._values[: max(onset - _DOUBT, 0)]
        known = np.concatenate([neighbor, np.full_like(self._values[:1], np.nan), before])
        if self._locate(known, onset, own):
            return
        # A few earlier occurrences make a fault seem normal, and a short past may be free of them.
        if self._locate(before[-MARGIN:], onset, own):
            matches = self.draft(Choice(event.id))["matches"]
            if sum(last < place.onset for _, last in matches) <= _MOST_EARLIER:
                return
        self._locate(known, onset, own)
        # Normal running comes close to a short stretch by chance.
        longer = range(self._suggested.start, len(self._x))[:_LONGEST_SUGGESTED]
        self._suggested = self._unbroken(longer)

    def _locate(self, normal: Floats, onset: int, own: range) -> bool:
        """Choose a novelty's stretch, and say whether some way tells it from normal."""
        values, self._normal = self._values, normal
        if still := find_standstill(values, normal, own[-1]):
            self._fault = self._suggested = still
            self._normal = normal[: len(normal) - max(onset - still.start, 0)]
        else:
            guess = range(onset, min(max(onset + len(own), own.stop), len(values)))
            self._fault = find_fault(values, normal, onset, own[-1]) or guess
            self._suggested = self._unbroken(self._fault[:_LONGEST_SUGGESTED])
        return any(way.stands_out for way in self._ways(self._suggested).values())

    def _unbroken(self, rows: range) -> range:
        holes = np.flatnonzero(np.isnan(self._values[rows]).any(axis=1))
        return rows[: max(holes[0], 1)] if len(holes) else rows

    def _ways(self, rows: range) -> dict[str, Way]:
        values = self._values[rows]
        if not np.isfinite(values).all():
            return {}
        ways, normal_steps = {}, np.diff(self._normal, axis=0)
        for name, kind in WAYS.items():
            if not kind.on_steps:
                ways[name] = kind(values, self._normal)
            elif self.watched.is_whole and not self.watched.transform:  # a rule has only one
                # A jump is the step into the stretch, which a standstill must leave out.
                first = max(rows.start - (name == "jump"), 0)
                steps = np.diff(self._values[first : rows.stop], axis=0)
                ways[name] = kind(steps[np.isfinite(steps).all(axis=1)], normal_steps)
        # The rule that raised the event knows more of the range than the samples at hand do.
        low, high = self.event.expected or (np.inf, -np.inf)
        is_expected = values.shape[1] == 1 and low <= values.min() <= values.max() <= high
        if is_expected or not (self.watched.is_whole or self.event.change == "level"):
            del ways["level"]
        return {name: way for name, way in ways.items() if way.limit is not None}

    def form(self, taken: Container[str]) -> dict[str, Any]:
        """Return what the form shows whatever is chosen. No rule may have a name in `taken`."""
        stem = self.event.rule.partition("/again")[0][: MAX_NAME_LENGTH - 20]
        return {
            "name": next(name for n in count(1) if (name := f"{stem}/again-{n}") not in taken),
            "only": glob.escape(self.event.series),
            "samples": {"x": self._x.tolist(), "channels": self._values.T.tolist()},
            "is_whole": self.watched.is_whole,
            "transform": self.watched.transform,
        }

    def draft(self, choice: Choice) -> dict[str, Any]:
        """Return the rule for a choice, with the stretches of this series that it matches."""
        rows = self._suggested
        if choice.stretch:
            rows = range(len(self._x))[self.watched.samples.rows(*choice.stretch)]
        if not rows:
            raise InputError("This stretch has no points.")
        answer = {"stretch": self._places(rows.start, rows.stop), "points": len(rows)}
        if not (ways := self._ways(rows)):
            whole = np.isfinite(self._values[rows]).all()
            why = "is too short to match" if whole else "has a missing value or a pause"
            return answer | {"problem": f"This stretch {why}. Choose another."}
        by = choice.by if choice.by in ways else _best(ways)
        way = ways[by]
        limit = way.limit if choice.limit is None or by != choice.by else choice.limit
        assert limit is not None
        settings = way.settings(limit)
        values: Floats = settings["values"]
        settings["values"] = (values[:, 0] if values.shape[1] == 1 else values).tolist()
        settings["transform"] = "diff" if way.on_steps else None
        if has_normal_neighbor(self.event) and by != "standstill":
            # One fault is one event, though it may hold its template many times.
            is_part = rows.start in self._fault and not isinstance(way, Level)
            settings["cooldown"] = max(len(rows), len(self._fault) * is_part)
        trial = Monitor([NewRule(name="trial", **settings).rule()])
        found = trial.extend("trial", self._values) + trial.flush()
        elsewhere = [e for n, each in enumerate(self._others) for e in trial.extend(str(n), each)]
        elsewhere += trial.flush()
        return answer | {
            "by": by,
            "ways": {name: each.label for name, each in ways.items()},
            "limit": limit,
            "limit_label": way.limit_label,
            "stands_out": any(each.stands_out for each in ways.values()),
            "rule": settings | {"transform": settings["transform"] or self.watched.transform},
            "matches": [self._places(each.start, each.end) for each in found],
            "elsewhere": {
                "matches": len(elsewhere),
                "series": len({each.series for each in elsewhere}),
                "tried": len(self._others),
            },
        }

    def _places(self, start: int, stop: int) -> list[float]:
        return [self._x[start].item(), self._x[stop - 1].item()]


def _best(ways: dict[str, Way]) -> str:
    """A series that has left its range may do anything there, so then the level decides."""
    if isinstance(level := ways.get("level"), Level) and level.is_shift:
        return "level"
    return next((name for name, way in ways.items() if way.stands_out), list(ways)[-1])
