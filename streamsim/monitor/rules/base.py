"""What every rule is: a checked, immutable value. Its runner holds the state."""

import hashlib
import inspect
import math
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any, ClassVar, NamedTuple, Self

import msgspec

from streamsim.errors import InputError
from streamsim.limits import MAX_CHANNELS
from streamsim.monitor.events import Event
from streamsim.monitor.migrations import Versioned
from streamsim.monitor.rules.runner import Runner
from streamsim.monitor.series_index import SeriesIndex
from streamsim.monitor.transforms import checked_transform
from streamsim.names import Pattern, checked_name
from streamsim.times import is_duration, length_text, points_in
from streamsim.validation import as_count


class Strictness(NamedTuple):
    """The setting that makes a rule stricter or looser, for `streamsim backtest` to vary.

    Args:
        option: The setting's name.
        value: Its value in force.
        higher_is_stricter: Whether raising it gives fewer events.
        candidates: Other values to try. By default, from half of `value` to twice it.
        bounds: The least and the most that it may be.
        event_field: The field of an event that is compared with it, if that is a likeness whose
            best is 1 or a distance whose best is 0. A backtest can then suggest a value.

    Example:
        >>> from streamsim import NoveltyRule
        >>> strictness = NoveltyRule("odd").strictness()
        >>> strictness.option, strictness.higher_is_stricter
        ('sensitivity', False)
    """

    option: str
    value: float
    higher_is_stricter: bool = True
    candidates: tuple[float, ...] = ()
    bounds: tuple[float, float] = (-math.inf, math.inf)
    event_field: str | None = None


class Rule(Versioned, ABC):
    """A named question about some series: the base of every kind of rule.

    Args:
        name: What its events call it.
        settings: The subclass's own arguments, already checked, by their names.
        series: A name, a pattern such as `"bed-*"`, a selector such as `'load{job="node"}'`, or
            a list of these. By default, every series.
        channels: How many values each point of those series has.
        transform: Watch the "diff", "rate" or "log" of the values in their place.
        **unknown: Any other option, which is refused by name.

    Example:
        >>> from streamsim import NoveltyRule
        >>> NoveltyRule("odd", series="pump-*").replace(sensitivity=2).to_dict()
        {'kind': 'novelty', 'name': 'odd', 'sensitivity': 2.0, 'series': 'pump-*'}
    """

    kind: ClassVar[str]
    uses_time: ClassVar[bool] = False  # whether `Monitor.advance_to` concerns its runner
    # Settings on which no state depends, so that they can change while the rule runs.
    revisable: ClassVar[tuple[str, ...]] = ()
    durations: Mapping[str, str] = {}  # lengths that `at_step` has yet to turn into points
    warm_up = 0  # how many samples a series needs before it can raise an event

    def __init__(
        self,
        name: str,
        settings: dict[str, Any],
        /,
        *,
        series: str | Sequence[str] | None = None,
        channels: int = 1,
        transform: str | None = None,
        **unknown: Any,
    ) -> None:
        for key in unknown:
            raise InputError(f"unknown option {key!r:.80}")
        self.name = checked_name(name, "a rule's name")
        self.series, self.pattern = series, Pattern(series)
        self.channels = as_count(channels, "channels", 1, MAX_CHANNELS)
        self.transform = checked_transform(transform)
        common = {"name": self.name, "kind": self.kind, "series": series, "transform": transform}
        given = _plain(settings | common | {"channels": channels if channels > 1 else None})
        resolved = _plain({} if self.durations else self.resolved_defaults()) | given
        parameters = inspect.signature(type(self)).parameters
        self.defaulted = [
            key
            for key, value in resolved.items()
            if key not in given or (key in parameters and value == parameters[key].default)
        ]
        self._encoded = msgspec.json.encode(resolved, order="sorted")
        # Neither 2 against 2.0 nor "a" against ["a"] makes another rule.
        resolved = {key: float(v) if type(v) is int else v for key, v in resolved.items()}
        resolved["series"] = sorted(self.pattern.patterns)
        revisable = {key: resolved.pop(key, None) for key in self.revisable}
        self._identity = _digest(resolved), _digest(revisable)

    def _awaits_step(self, arguments: dict[str, Any], *lengths: str) -> bool:
        """If some lengths are durations, only note the constructor's arguments, and say so."""
        given = {key: arguments[key] for key in lengths if is_duration(arguments[key])}
        if given:
            self.durations = {key: length_text(value, key) for key, value in given.items()}
            own = {key: arguments[key] for key in inspect.signature(type(self)).parameters}
            common = {key: own.pop(key) for key in ("series", "channels", "transform")}
            Rule.__init__(self, own.pop("name"), own | dict(self.durations), **common)
        return bool(given)

    def at_step(self, step: float | None) -> Self:
        """Return the rule as it runs on a grid of `step` seconds, with its durations in points."""
        if not self.durations:
            return self
        if step is None:
            key, text = next(iter(self.durations.items()))
            raise InputError(
                f"{key} is the duration {text!r}, which needs the monitor's step: set that, as in "
                'step = "5s", or give a number of points'
            )
        points = {key: points_in(text, step, key) for key, text in self.durations.items()}
        return self.replace(**points)

    def fitted(self, spacing: float | None, channel_names: Sequence[str] = ()) -> Self:
        """Return the rule for series with this spacing and these channels, where they are known."""
        return self

    def resolved_defaults(self) -> dict[str, Any]:
        """Return the values in force of any settings that are worked out when left as None."""
        return {}

    def settings(self) -> dict[str, Any]:
        """Return every setting in force, with any template inline."""
        settings: dict[str, Any] = msgspec.json.decode(self._encoded)
        return settings

    def to_dict(self) -> dict[str, Any]:
        """Return the rule as its TOML table would give it: `settings`, less the defaults."""
        return {key: value for key, value in self.settings().items() if key not in self.defaulted}

    def replace(self, **changes: Any) -> Self:
        """Return a copy with other settings. None restores a default."""
        settings = {**self.to_dict(), **changes, "kind": None}
        make: Callable[..., Self] = type(self)
        return make(**{key: value for key, value in settings.items() if value is not None})

    def continues(self, earlier: "Rule | None") -> bool:
        """Say whether it can take over an earlier rule's state: at most its `unless` differs."""
        return earlier is not None and self._identity[0] == earlier._identity[0]

    def strictness(self) -> Strictness | None:
        """Name the rule's threshold, if it has one."""
        return None

    @classmethod
    def describe(cls, event: Event) -> str:
        """Say what an event found, as in `match, correlation 0.981`."""
        parts = [event.kind if event.rank is None else f"{event.kind} no. {event.rank}"]
        if event.score is not None:
            parts.append(f"score {event.score:.3g}")
        elif event.correlation is not None:
            parts.append(f"correlation {event.correlation:.3f}")
        elif event.distance is not None:
            parts.append(f"distance {event.distance:.4g}")
        parts += [event.change] if event.change else []
        for key, value in (event.details or {}).items():
            parts.append(f"{key} {value:.4g}" if isinstance(value, float) else f"{key} {value}")
        return ", ".join(parts)

    @property
    def sharing(self) -> Hashable:
        """Rules for which this is equal can run together."""
        return self

    @abstractmethod
    def runner(self, rules: Sequence[Self], index: SeriesIndex) -> Runner[Any]:
        """Make the runner for this rule and those that it shares with."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Rule) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r})"


def _digest(settings: dict[str, Any]) -> bytes:
    return hashlib.sha256(msgspec.json.encode(settings, order="sorted")).digest()


def _plain(settings: dict[str, Any]) -> dict[str, Any]:
    """Return the settings that are not None, as JSON can hold them."""
    plain = {}
    for key, value in settings.items():
        value = value.tolist() if hasattr(value, "tolist") else value
        if isinstance(value, float | Decimal | Fraction):
            value = max(min(float(value), sys.float_info.max), -sys.float_info.max)
        if value is not None:
            plain[key] = value
    return plain
