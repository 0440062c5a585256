"""The rule that pages when a series is unlike its own past."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any, Self

import numpy as np

from streamsim.errors import InputError, InputTypeError
from streamsim.monitor.events import Event
from streamsim.monitor.rules.base import Rule, Strictness
from streamsim.monitor.rules.novelty_runner import NoveltyRunner
from streamsim.monitor.rules.novelty_text import describe_page
from streamsim.monitor.rules.runner import Runner
from streamsim.monitor.series_index import SeriesIndex
from streamsim.names import checked_name
from streamsim.online.novelty.settings import Direction, checked_options


class NoveltyRule(Rule):
    """Pages when an incident opens, gets much worse or comes back, and says when it has ended.

    Pages are events of kind "novelty", and the end is one of kind "resolved". With times, the rule
    learns what is usual at each time of the day and week.

    Args:
        name: What its events call it.
        window: Watch only the shapes of this one length.
        sensitivity: 2 alerts on half the evidence, and 0.5 needs twice as much.
        history: How many samples to compare shapes with. By default 8,192, or 16 windows if that
            is more.
        shape: Whether to compare shapes, which takes most of the time and memory.
        direction: "up" or "down" to ignore changes the other way.
        min_change: Ignore changes smaller than this, in the series' units.
        sustain: Page only once a change has lasted this long: "10m", or a number of samples.
        channels: How many values each point has.
        channel_names: What events call the channels. It also says how many there are.
        series: A name, a pattern such as `"bed-*"`, a selector or a list. By default, all.
        transform: Watch the "diff", "rate" or "log" of the values in their place.

    Example:
        >>> from streamsim import Monitor
        >>> values = np.random.default_rng(0).normal(0, 1, 2300) + np.repeat([0, 20], [300, 2000])
        >>> page, end = Monitor([NoveltyRule("odd")]).extend("pump-1", values)
        >>> page.kind, page.onset, page.change
        ('novelty', 300, 'level')
        >>> end.kind, end.change, end.incident == page.incident
        ('resolved', 'settled', True)
    """

    kind = "novelty"

    def __init__(
        self,
        name: str,
        window: int | None = None,
        *,
        sensitivity: float = 1.0,
        history: int | None = None,
        shape: bool = True,
        direction: Direction = "both",
        min_change: float | None = None,
        sustain: int | str | timedelta | None = None,
        channels: int = 1,
        channel_names: Sequence[str] | None = None,
        series: str | Sequence[str] | None = None,
        transform: str | None = None,
    ) -> None:
        self.channel_names = _checked_names(channel_names, channels)
        channels = len(self.channel_names) or channels
        self.options = options = checked_options(
            window, sensitivity, history, channels, shape, direction, min_change, sustain
        )
        self.window, self.sensitivity = options.window, options.sensitivity
        self.history, self.warm_up = options.history, options.warm_up
        seconds = np.format_float_positional(options.sustain_seconds, trim="-")
        settings = {
            "window": self.window,
            "sensitivity": self.sensitivity,
            "history": history,
            "shape": options.shape,
            "direction": direction,
            "min_change": options.min_change,
            "sustain": f"{seconds}s"
            if options.sustain_seconds
            else options.sustain_samples or None,
            "channel_names": self.channel_names or None,
        }
        super().__init__(name, settings, series=series, channels=channels, transform=transform)

    def resolved_defaults(self) -> dict[str, Any]:
        return {"history": self.history}

    def strictness(self) -> Strictness:
        return Strictness("sensitivity", self.sensitivity, False, bounds=(1e-3, 1e3))

    @classmethod
    def describe(cls, event: Event) -> str:
        """Say what went wrong, as in `rose to 90.2, expected 12.1 to 28, since row 3000`."""
        return describe_page(event) or super().describe(event)

    def runner(self, rules: Sequence[Self], index: SeriesIndex) -> Runner[Any]:
        return NoveltyRunner(self, index, self.options, self.channel_names)


def _checked_names(names: Any, channels: Any) -> list[str]:
    if names is None:
        return []
    if isinstance(names, str) or not np.iterable(names):
        raise InputTypeError(f"channel_names must be a list of names, not {names!r:.80}")
    checked = [str(checked_name(name, "a channel's name")) for name in names]
    if not checked or channels not in (1, len(checked)):
        raise InputError(f"there are {len(checked)} channel_names for {channels!r:.80} channel(s)")
    return checked
