"""The rule that pages when a series is unlike its own past."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any, Self

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from streamsim.monitor.events import Event
from streamsim.monitor.rules.base import Rule, Strictness
from streamsim.monitor.rules.novelty_marks import Mark, checked_marks, mark_of
from streamsim.monitor.rules.novelty_runner import NoveltyRunner
from streamsim.monitor.rules.novelty_text import describe_page
from streamsim.monitor.rules.runner import Runner
from streamsim.monitor.series_index import SeriesIndex
from streamsim.names import checked_channel_names
from streamsim.online.novelty.settings import Direction, checked_options
from streamsim.times import Length


class NoveltyRule(Rule):
    """Pages when an incident opens, gets much worse or comes back, and says when it has ended.

    Pages are events of kind "novelty", and the end is one of kind "resolved". With times, the rule
    learns what is usual at each time of the day and week.

    Args:
        name: What its events call it.
        window: Watch only the shapes of this one length. For a monitor with a `step`, this and
            `history` may be durations, such as "2m".
        sensitivity: 2 alerts on half the evidence, and 0.5 needs twice as much.
        history: How many samples to compare shapes with. By default 8,192, or 16 windows if that
            is more.
        shape: Whether to compare shapes, which takes most of the time and memory.
        direction: "up" or "down" to ignore changes the other way.
        min_change: Ignore changes smaller than this, in the series' units.
        sustain: Page only once a change has lasted this long: "10m", or a number of samples.
        channels: How many values each point has.
        channel_names: What events call the channels. It also says how many there are.
        unless: Behaviour that is normal for some series, as `mark_normal` describes it.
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
    revisable = ("unless",)

    def __init__(
        self,
        name: str,
        window: Length | None = None,
        *,
        sensitivity: float = 1.0,
        history: Length | None = None,
        shape: bool = True,
        direction: Direction = "both",
        min_change: float | None = None,
        sustain: int | str | timedelta | None = None,
        channels: int = 1,
        channel_names: Sequence[str] | None = None,
        series: str | Sequence[str] | None = None,
        transform: str | None = None,
        unless: Sequence[Mark | dict[str, Any]] = (),
    ) -> None:
        if self._awaits_step(locals(), "window", "history"):
            return
        self.channel_names = checked_channel_names(channel_names, channels)
        channels = len(self.channel_names) or channels
        self.options = options = checked_options(
            window, sensitivity, history, channels, shape, direction, min_change, sustain
        )
        self.window, self.sensitivity = options.window, options.sensitivity
        self.history, self.warm_up = options.history, options.warm_up
        self.unless = checked_marks(unless, options.channels)
        self.marks: dict[str, list[Mark]] = {}  # by series
        for mark in self.unless:
            self.marks.setdefault(mark.series, []).append(mark)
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
            "unless": msgspec.to_builtins(self.unless) or None,
        }
        super().__init__(name, settings, series=series, channels=channels, transform=transform)

    def mark_normal(
        self,
        event: Event,
        values: ArrayLike | None = None,
        start: int = 0,
        channel_names: Sequence[str] = (),
    ) -> Self:
        """Return this rule with a page's behaviour marked as normal for its series.

        The same behaviour on that series then stays quiet. It pages if it goes over a fifth
        further, lasts over twice as long, or is of another kind. Give the result to
        `Monitor.set_rules`, or to a Kafka group as any rule: nothing learnt is lost.

        Args:
            event: A page of this rule. Marking it again replaces its mark.
            values: The series' samples, as `(points,)` or `(points, channels)` and after any
                `transform`, from about 128 before the event to the end of the behaviour, or to
                now. All of it counts as normal. Without them only the first alert is known: a
                change that went on growing will page again, and one of any duration will not.
                A counter's values are not used.
            start: The position of `values[0]` in the series.
            channel_names: The input's, if the event names its channels and the rule does not.

        Raises:
            InputError: If the event is no page, or is of a shape whose values are not known.

        Example:
            >>> from streamsim import Monitor
            >>> values = np.random.default_rng(0).normal(20, 1, 9000)
            >>> values[1000:1050] += 30; values[4000:4060] += 32; values[7000:7050] += 90
            >>> monitor = Monitor([rule := NoveltyRule("odd")])
            >>> page, end = monitor.extend("db", values[:2000])
            >>> rule = rule.mark_normal(page, values[872 : end.end], start=872)
            >>> monitor.set_rules([rule])
            []
            >>> [event.onset for event in monitor.extend("db", values[2000:]) if event.is_trouble]
            [7000]
            >>> rule.unmark(page.id) == NoveltyRule("odd")
            True
        """
        mark = mark_of(
            event, self.channels, [*(self.channel_names or channel_names)], values, start
        )
        return self.replace(unless=[*self.unmark(event.id).unless, mark])

    def unmark(self, event_id: str) -> Self:
        """Return this rule without the mark that was made from an event, if it has one."""
        return self.replace(unless=[mark for mark in self.unless if mark.event != event_id])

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
