"""Behaviour that someone has marked as normal for a series: a novelty rule's `unless`."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray

from streamsim.errors import InputError
from streamsim.kernels.core.jit import Floats
from streamsim.kernels.novelty.level import RECENT
from streamsim.limits import MAX_COUNTER_EXAMPLES, MAX_WINDOW
from streamsim.monitor.events import Event
from streamsim.validation import as_count, as_samples

_FARTHER = 1.2  # times the marked change is still the same behaviour
_LONGER = 2  # likewise, for how long it lasts
_BEYOND_NORMAL = 1.5  # times as far as the samples before it went, is a move to that side
_SPARE_SAMPLES = 2
_AWAY = 1 / 3  # of the marked change; a series that is nearer to its old level is back
_STILLER = 8
_SHAPE_MARGIN = 64  # samples kept on each side of the window that fired

Kind = Literal["up", "down", "stuck", "relation"]
Channel = Annotated[int, msgspec.Meta(ge=0)]

_SIDES: dict[Kind, int] = {"up": 1, "down": -1}


class Mark(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """What one series may do without a page. `NoveltyRule.mark_normal` makes it from an event.

    Args:
        series: The series' whole name.
        event: The id of the event that was marked.
        channels: Those that fired, by number. `change` and `shape` are about the first.
        ranges: A channel, and the lowest and highest value that it may reach, for each known one.
        change: How far the marked behaviour went from its expected level.
        margin: How far from that level the series counts as away.
        kinds: What it did, beside having a `shape`.
        samples: For how long it may stay away from that level, if the marked behaviour ended.
        shape: The samples around the page.
    """

    series: str
    event: str
    channels: Annotated[tuple[Channel, ...], msgspec.Meta(min_length=1)]
    ranges: tuple[tuple[Channel, float, float], ...]
    change: Annotated[float, msgspec.Meta(ge=0)]
    margin: Annotated[float, msgspec.Meta(ge=0)]
    kinds: tuple[Kind, ...] = ()
    samples: Annotated[int, msgspec.Meta(ge=1)] | None = None
    shape: Annotated[tuple[float, ...], msgspec.Meta(max_length=MAX_WINDOW)] = ()

    def covers(self, channel: int, *values: float) -> bool:
        return any(
            own == channel and low <= min(values) and max(values) <= high
            for own, low, high in self.ranges
        )

    def allows_move(self, value: float, usual: float) -> bool:
        """Say whether the first channel may go this way and this far from its expected level."""
        return abs(value - usual) <= _FARTHER * self.change and side_of(value, usual) in self.kinds


def side_of(value: float, usual: float) -> Kind:
    return "up" if value > usual else "down"


def checked_marks(marks: Any, channels: int) -> list[Mark]:
    """Take marks, or the tables that a rules file has for them."""
    try:
        checked = msgspec.convert(msgspec.to_builtins(marks), list[Mark])
    except (TypeError, msgspec.ValidationError) as error:
        raise InputError(f"unless must list marks, as mark_normal makes them: {error}") from None
    as_count(len(checked), "the number of marks in unless", 0, MAX_COUNTER_EXAMPLES)
    for mark in checked:
        as_count(max(mark.channels), "a marked channel", 0, channels - 1)
        if not np.isfinite([mark.change, mark.margin, *mark.shape, *np.ravel(mark.ranges)]).all():
            raise InputError(f"the mark for series {mark.series!r:.200} has a missing value")
    return checked


def mark_of(
    page: Event, channels: int, names: Sequence[str], values: ArrayLike | None, start: int
) -> Mark:
    """Describe what a page was about. See `NoveltyRule.mark_normal`."""
    if page.stage is None or page.value is None or page.expected is None:
        raise InputError("only a novelty rule's page, with a value and a range, can be marked")
    fired = tuple(_number_of(channel, names) for channel in page.channels or [0])
    as_count(max(fired), "the event's channel", 0, channels - 1)
    first, usual = fired[0], sum(page.expected) / 2
    samples, end = _samples(page, channels, values, start)
    own = samples[first]
    onset = max(end - (page.end - min(page.start, page.onset or page.start)), 0)
    reached = np.append(own[onset:][np.isfinite(own[onset:])], page.value) - usual
    change = float(np.abs(reached).max())
    before = own[:onset][np.isfinite(own[:onset])]
    # With no values from before it, half the expected range stands for its usual values.
    normal = before if len(before) else (np.array(page.expected) + usual) / 2
    kinds: list[Kind] = ["relation"] if page.change == "relation" else []
    for kind, side in _SIDES.items():
        is_paged = page.change in ("level", "routine") and side * (page.value - usual) > 0
        least = max(_BEYOND_NORMAL * (side * (normal - usual)).max(), change / 2)
        if is_paged or (side * reached).max() > least:
            kinds.append(kind)
    if _has_standstill(own[onset:]) or _is_stiller(own[:onset], own[max(end - RECENT, 0) : end]):
        kinds.append("stuck")
    ranges = [_range(first, np.concatenate([own, normal, [page.value]]), usual)]
    ranges += [
        _range(channel, other, np.nanmedian(other[:end]))
        for channel, other in enumerate(samples)
        if channel != first and np.isfinite(other[:end]).any()
    ]
    # A jump is told by its size. What came on gradually may show as a shape next time.
    is_jump = page.change == "level" and page.window == 1
    shape = () if is_jump else _whole_around(own, end - (page.end - page.start), end)
    if not (kinds or shape):
        raise InputError("to mark an unusual shape, give the series' values around the event")
    swing = np.ptp(np.quantile(before, (0.05, 0.95))) if len(before) else 0.0
    margin = max(_AWAY * change, float(swing))
    has_end = len(own) > end and _SIDES.keys() & kinds
    lasts = _allowed_samples(np.abs(own[onset:] - usual), margin) if has_end else None
    return Mark(
        page.series, page.id, fired, tuple(ranges), change, margin, tuple(kinds), lasts, shape
    )


def _number_of(channel: int | str, names: Sequence[str]) -> int:
    if isinstance(channel, str) and channel not in names:
        raise InputError(f"the event names the channel {channel!r:.80}: give the channel_names")
    return names.index(channel) if isinstance(channel, str) else channel


def _samples(
    page: Event, channels: int, values: ArrayLike | None, start: int
) -> tuple[Floats, int]:
    """Return what is known of the series by channel, and where the page's window ends in it."""
    length = page.end - page.start
    if values is None and page.values and len(page.values) == length:
        values, start = np.array(page.values, float), page.start
    if values is None or page.counter:  # a counter's values are not the rates that were judged
        return np.empty((channels, 0)), 0
    samples = as_samples(values, channels)
    samples, end = np.where(np.isfinite(samples), samples, np.nan), page.end - start
    if not 0 < end <= samples.shape[1]:
        raise InputError(
            f"the event ends at position {page.end - 1:,}, which is not among the "
            f"{samples.shape[1]:,} values from position {start:,}"
        )
    return samples, end


def _range(channel: int, values: Floats, usual: float) -> tuple[int, float, float]:
    spread = np.array([min(np.nanmin(values) - usual, 0), max(np.nanmax(values) - usual, 0)])
    low, high = (usual + _FARTHER * spread).tolist()
    return channel, low, high


def _has_standstill(values: Floats) -> bool:
    return len(values) >= RECENT and not np.ptp(sliding_window_view(values, RECENT), axis=1).all()


def _is_stiller(before: Floats, latest: Floats) -> bool:
    """Say whether a sensor has stuck, though its last digits still move."""
    return len(before) >= RECENT and bool(_STILLER * np.ptp(latest) < np.ptp(before[:RECENT]))


def _whole_around(values: Floats, start: int, end: int) -> tuple[float, ...]:
    """Return a window and its margins as far as no value is missing."""
    gaps: NDArray[np.intp] = np.flatnonzero(np.isnan(values))
    first = max([start - _SHAPE_MARGIN, 0, *gaps[gaps < end] + 1])
    return tuple(values[first : min([end + _SHAPE_MARGIN, *gaps[gaps >= end]])].tolist())


def _allowed_samples(deviations: Floats, margin: float) -> int | None:
    """Return None unless the series came back."""
    deviations = np.nan_to_num(deviations)
    is_away = np.convolve(deviations, np.ones(RECENT) / RECENT)[: len(deviations)] > margin
    if is_away[-1] or deviations[-1] > margin:
        return None
    lasted = max(is_away.sum(), (deviations > margin).sum())
    return int(_LONGER * lasted + _SPARE_SAMPLES)
