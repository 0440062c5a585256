"""Gives a monitor the rows of a frame."""

from collections.abc import Callable, Sequence
from typing import Any

from streamsim.errors import ChannelError, InputError
from streamsim.frames.columns import Columns
from streamsim.frames.points import read_points
from streamsim.frames.roles import assign_roles
from streamsim.frames.style import Style, StyledList
from streamsim.monitor.events import Event
from streamsim.monitor.rules.base import Rule
from streamsim.names import checked_name
from streamsim.validation import as_flag


def take_frame(
    take: Callable[..., list[Event]],
    rules: Sequence[Rule],
    frame: Any,
    on_grid: bool,
    time: Any,
    series: Any,
    values: Any,
    channels: bool,
    name: str | None,
) -> list[Event]:
    """Pass a frame's points to `take`. The arguments from `time` on are those of `extend_frame`."""
    columns, channels = Columns(frame), as_flag(channels, "channels")
    roles = assign_roles(columns, time, series, values)
    name = None if name is None else checked_name(name, "name")
    if channels:
        roles = roles._replace(values=_in_rules_order(roles.values, rules))
        for rule in rules:
            if rule.fitted(None, roles.values) is not rule:
                raise InputError(
                    f"rule {rule.name!r} has these channels in another order than an earlier "
                    "rule: give it that order with `rule.fitted(None, names)`"
                )
    events = []
    try:
        for points in read_points(columns, roles, channels, name, on_grid):
            events += take(points.series, points.values, points.times)
    except ChannelError as error:
        if channels or len(roles.values) == 1:
            raise
        raise ChannelError(f"{error}; pass channels=True to take the columns together") from None
    style = Style.of(columns, roles)._replace(channel_names=tuple(roles.values) * channels)
    for event in events:
        event.name_channels(style.channel_names)
    return StyledList(events, style)


def _in_rules_order(columns: list[str], rules: Sequence[Rule]) -> list[str]:
    """Put the channels in the order in which a rule names them, if one does."""
    named = (list(getattr(rule, "channel_names", ())) for rule in rules)
    return next((names for names in named if sorted(names) == sorted(columns)), columns)
