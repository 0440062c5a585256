"""What a watch says when it ends."""

from collections.abc import Iterable, Iterator

from streamsim.formats.tables.roles import Roles
from streamsim_connectors.runtime.text import counted
from streamsim_connectors.runtime.watch import Watch

_NAMES_SHOWN = 6
# The monitor's counters: what each counts, and what became of it.
_NOTED = {
    "missing": ("missing value", "windows that hold one raise no event"),
    "pauses": ("long pause", "no window spans one"),
    "interpolated": ("empty grid step", "filled by interpolation"),
    "backward": ("backward step in time", "taken in the order of arrival"),
}
_DROPPED = {
    "late": ("point", "dropped as too late; see --lateness"),
    "wild": ("point", "dropped for a time far from the rest"),
    "evicted": ("series", "evicted at the limit; see max_series"),
}
_PLURALS = {"series": "series", "backward step in time": "backward steps in time"}


def summarise(watch: Watch, seconds: float) -> Iterator[str]:
    source, events = watch.source, watch.events
    by_rule = _listed(f"{rule} {count:,}" for rule, count in events.most_common())
    yield (
        f"{'Stopped after ' * bool(watch.signal)}{counted(watch.points, 'point')}, "
        f"{counted(len(source.names), 'series', 'series')}, {counted(events.total(), 'event')}"
        f"{f' ({by_rule})' if events else ''} in {seconds:.1f} s"
    )
    if source.reader.roles:
        yield from _columns(source.reader.roles)
    if source.reader.may_be_serial:
        yield "Times were read as seconds; for a spreadsheet's dates, pass --time-unit excel"
    if source.reader.blank_rows:
        yield f"{counted(source.reader.blank_rows, 'empty row')} skipped"
    if source.newest_first:
        yield "The file runs newest first, and was read from its end"
    elif source.reordered:
        yield f"The file was sorted by time: it stepped back {counted(source.reordered, 'time')}"
    yield from _counters(watch, _NOTED)
    yield from _state(watch)


def warnings(watch: Watch) -> Iterator[str]:
    """Yield what is said even when quiet: data dropped, or rules that saw none."""
    yield from _counters(watch, _DROPPED)
    if watch.source.dropped:
        yield f"{counted(watch.source.dropped, 'point')}: {_DROPPED['wild'][1]}"
    if watch.resumption and watch.resumption.forced:
        yield "--skip-old dropped points that differ from those read before"
    if not (names := watch.source.names):
        yield f"{watch.source.name} has no rows of numbers"
        return
    for rule in watch.monitor.rules:
        if not any(map(rule.pattern.matches, names)):
            yield f"Rule {rule.name} watches {rule.series}, which is none of {_listed(names)}"
        elif rule.channels != (channels := watch.source.channels()):
            takes = counted(rule.channels, "channel")
            yield f"Rule {rule.name} saw nothing: it takes {takes}, and the series have {channels}"


def _listed(names: Iterable[str]) -> str:
    names = list(names)
    more = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {more:,} more" if more > 0 else "")


def _columns(roles: Roles) -> Iterator[str]:
    groups = {
        "time": roles.time,
        "series": roles.series,
        "channels" if roles.channels else "values": roles.values,
        "not read": roles.ignored,
    }
    if len(roles.names) > 1:
        yield "Columns: " + "; ".join(
            f"{role} = {_listed(roles.names[index] for index in columns)}"
            for role, columns in groups.items()
            if columns
        )


def _counters(watch: Watch, wording: dict[str, tuple[str, str]]) -> Iterator[str]:
    stats = watch.monitor.stats
    for counter, (noun, fate) in wording.items():
        if count := getattr(stats, counter) - getattr(watch.stats_before, counter):
            yield f"{counted(count, noun, _PLURALS.get(noun))}: {fate}"


def _state(watch: Watch) -> Iterator[str]:
    if not (resumption := watch.resumption):
        return
    for change, names in watch.start.rule_changes.items():
        if names:
            yield f"Rules {change}: {_listed(names)}" + " (new points only)" * (change != "removed")
    if resumption.skipped:
        yield f"{counted(resumption.skipped, 'point')} skipped: the state is already past them"
    elif watch.start.resumed and watch.points:
        yield "All points were taken as new, following on from the last run"
    yield f"State saved to {watch.state}"
    if resumption.last_line:
        yield "The last line has no line end and may yet grow: it waits for the next run or --flush"
    if holding := watch.monitor.holding():
        yield f"Events not yet settled in {_listed(holding)} wait for the next run or --flush"
