"""An incident's events in plain words."""

from streamsim.monitor.events import Event
from streamsim.time_text import format_time

_STAGES: dict[str | None, str] = {"worse": "much worse: ", "returned": "back again: "}
_ENDINGS: dict[str | None, str] = {
    "recovered": "recovered",
    "settled": "settled at a new level",
    "unwatched": "no longer watched",
}
_NAMED_CHANNELS = 4


def describe_page(event: Event) -> str | None:
    """Return None for an event that has no value and range, as those of 0.1.0 do not."""
    if event.value is None or event.expected is None:
        return None
    (value, low, high), channels = figures(event.value, *event.expected), _channels(event)
    subject = " ".join([*channels[:1], *["rate"] * bool(event.counter), ""])
    if event.change == "level":
        verb = "rose" if 2 * event.value > sum(event.expected) else "fell"
        found = f"{subject}{verb} to {value}, expected {low} to {high}"
    elif event.change == "routine":
        found = f"{subject}averages {value}, expected {low} to {high} at this time"
    else:
        what = "unusual shape"
        if event.change == "relation":
            what, channels = f"{_listed(channels)} out of step", []
        found = f"{what}: {subject}at {value}, expected {low} to {high}"
    others = f"; also {_listed(channels[1:])}" if channels[1:] else ""
    return f"{_STAGES.get(event.stage, '')}{found}{_since(event, ', since')}{others}"


def describe_end(event: Event) -> str:
    """Describe an event of kind "resolved", from a rule of any kind."""
    words = " ".join([*_channels(event)[:1], _ENDINGS.get(event.change, "ended")])
    if event.value is not None and event.expected is not None:
        value, low, high = figures(event.value, *event.expected)
        words += f": {'rate ' if event.counter else ''}now {value}, expected {low} to {high}"
    return words + _since(event, "; it began at")


def _since(event: Event, lead: str) -> str:
    if event.onset_time is not None:
        return f"{lead} {format_time(event.onset_time, event.time_style)}"
    return "" if event.onset is None else f"{lead} row {event.onset}"


def _channels(event: Event) -> list[str]:
    return [one if isinstance(one, str) else f"channel {one}" for one in event.channels or ()]


def _listed(names: list[str]) -> str:
    if len(names) > _NAMED_CHANNELS:
        names = [*names[: _NAMED_CHANNELS - 1], f"{len(names) - _NAMED_CHANNELS + 1} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def figures(*numbers: float) -> list[str]:
    """Round to three digits, or to as many as it takes to tell the numbers apart."""
    for digits in range(3, 16):
        rounded = [float(f"{number:.{digits}g}") for number in numbers]
        if len(set(rounded)) == len(set(numbers)):
            break
    return [f"{number + 0.0:,.15g}" for number in rounded]
