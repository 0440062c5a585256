"""What a watch says when it ends."""

from collections.abc import Iterator

from streamsim.monitor.memory import size_text
from streamsim_connectors.runtime.text import counted, listed
from streamsim_connectors.runtime.watch import Watch

# The monitor's counters: what each counts, and what became of it.
_NOTED = {
    "missing": ("missing value", "windows that hold one raise no event"),
    "pauses": ("long pause", "no window spans one"),
    "interpolated": ("absent sample", "filled by interpolation"),
    "repeated": ("repeated point", "dropped"),
    "backward": ("backward step in time", "put in order where that was still possible"),
    "restarts": ("clock restart", "the series went on from there"),
}
_DROPPED = {
    "late": ("point", "dropped as too late; see --lateness"),
    "wild": ("point", "dropped for a time far from the rest"),
    "overlapping": ("point", "dropped, as no later than the end of the history"),
    "evicted": ("series", "forgotten to make room; see max_memory and max_series"),
}
_PLURALS = {"series": "series", "backward step in time": "backward steps in time"}


def summarise(watch: Watch, seconds: float) -> Iterator[str]:
    source, events = watch.source, watch.events
    by_rule = listed(f"{rule} {count:,}" for rule, count in events.most_common())
    yield (
        f"{'Stopped after ' * bool(watch.signal)}{counted(watch.points, 'point')}, "
        f"{counted(len(source.names), 'series', 'series')}, {counted(events.total(), 'event')}"
        f"{f' ({by_rule})' if events else ''} in {seconds:.1f} s"
    )
    yield from source.notes()
    yield from _counters(watch, _NOTED)
    yield from watch.keeper.notes(watch.points) if watch.keeper else ()
    for sink in watch.sinks:
        yield from sink.summary()


def losses(watch: Watch) -> Iterator[str]:
    """Say what has been dropped so far."""
    yield from _counters(watch, _DROPPED)
    yield from _refusals(watch)
    if watch.source.dropped:
        yield f"{counted(watch.source.dropped, 'point')}: {_DROPPED['wild'][1]}"


def warnings(watch: Watch) -> Iterator[str]:
    """Yield what is said even when quiet: data dropped, or rules that saw none."""
    yield from losses(watch)
    if (held := watch.monitor.stats.waiting) and not watch.monitor.holding():
        fate = "the next run decides" if watch.keeper else "dropped, as repeats or as too late"
        yield f"{counted(held, 'point')} ended the input behind their series: {fate}"
    yield from watch.keeper.warnings() if watch.keeper else ()
    if not (names := watch.source.names):
        yield f"{watch.source.name} has no rows of numbers"
        return
    for rule in watch.monitor.rules:
        if not any(map(rule.pattern.matches, names)):
            yield f"Rule {rule.name} watches {rule.series}, which is none of {listed(names)}"
        elif rule.channels != (channels := watch.source.channels()):
            takes = counted(rule.channels, "channel")
            yield f"Rule {rule.name} saw nothing: it takes {takes}, and the series have {channels}"


def _refusals(watch: Watch) -> Iterator[str]:
    monitor, stats = watch.monitor, watch.monitor.stats
    if count := stats.refused - watch.stats_before.refused:
        limit = f"max_memory is {size_text(monitor.limits.memory)}"
        if stats.series >= monitor.limits.max_series:
            limit = f"max_series is {monitor.limits.max_series:,}"
        yield (
            f"{counted(count, 'point')}: dropped, with no room for new series such as "
            f"{listed([monitor.last_refused or ''])}; {limit} under [monitor]"
        )


def _counters(watch: Watch, wording: dict[str, tuple[str, str]]) -> Iterator[str]:
    stats = watch.monitor.stats
    for counter, (noun, fate) in wording.items():
        if count := getattr(stats, counter) - getattr(watch.stats_before, counter):
            yield f"{counted(count, noun, _PLURALS.get(noun))}: {fate}"
