"""Builds a watch's monitor, from its state file where there is one, and saves it there."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec

from streamsim import Event, InputError, Monitor, Rule
from streamsim.formats.tables import ReadOptions
from streamsim_connectors.files.added_rules import AddedRules
from streamsim_connectors.files.resume import Resumption
from streamsim_connectors.files.state import ReadHistory, WatchState, load_state, save_state
from streamsim_connectors.runtime.dismissals import with_dismissals
from streamsim_connectors.runtime.source import Source
from streamsim_connectors.runtime.text import counted, listed


@dataclass
class StartingState:
    monitor: Monitor
    added: AddedRules
    history: ReadHistory = field(default_factory=ReadHistory)
    resumed: bool = False
    released: list[Event] = field(default_factory=list)  # held by rules since edited or removed
    rule_changes: dict[str, list[str]] = field(default_factory=dict)
    stored: list[Rule] = field(default_factory=list)  # the state file's own rules

    def keeping_names(self, options: ReadOptions) -> ReadOptions:
        """Return options under which a table gives the series that the state holds."""
        return replace(
            options,
            known_series=self.history.names or list(self.monitor.positions()),
            known_channels=max((rule.channels for rule in self.stored), default=1),
            known_untimed=self.history.timed is False,
        )


def start_monitor(
    rules: list[Rule], options: dict[str, Any], path: Path | None, added: AddedRules
) -> StartingState:
    """With no rules given, a state file's own rules go on. Those of the live page join either."""
    wanted = Monitor([*rules, *added.rules], **options)
    if added.dismissals:  # they were made for the rules as the monitor fits them to its grid
        wanted.set_rules(with_dismissals(wanted.rules, added.dismissals))
    if path is None or (state := load_state(path)) is None:
        return StartingState(wanted, added)
    start = StartingState(monitor := state.monitor, added, state.history, resumed=True)
    if (rules or options) and wanted.settings != monitor.settings:
        raise InputError(
            f"{path} was made with {monitor.settings}, and this run has {wanted.settings}; "
            "keep the settings, or use another --state"
        )
    limits = wanted.limits if rules or options else monitor.limits
    shapes = wanted.shapes if rules else monitor.shapes
    rules = list(wanted.rules) if rules else added.applied_to(monitor.rules, state.added)
    old, new = ({rule.name: rule for rule in each} for each in (monitor.rules, rules))
    if ended := [name for name, rule in old.items() if not rule.continues(new.get(name))]:
        # Flushing changes the other rules' state too, so it is loaded again.
        released = [event for event in monitor.flush() if event.rule in ended]
        del start, state, monitor
        if (state := load_state(path)) is None:
            raise InputError(f"{path} was deleted while it was being read")
        start = StartingState(state.monitor, added, state.history, True, released)
    start.monitor.shapes, start.stored = shapes, list(old.values())
    if limits != start.monitor.limits:
        # Rules that have ended must not count against the new limits, nor new ones the old.
        kept = [rule for name, rule in old.items() if name not in ended]
        start.released += start.monitor.set_rules(kept)
        start.released += start.monitor.set_limits(**msgspec.structs.asdict(limits))
    start.released += start.monitor.set_rules(rules)
    start.rule_changes = {
        "added": [name for name in new if name not in old],
        "changed": [name for name in ended if name in new],
        "removed": [name for name in ended if name not in new],
    }
    return start


class StateFile(Resumption):
    """The `StateKeeper` of `watch --state`."""

    def __init__(
        self, path: Path, start: StartingState, source: Source, *, skip_old: bool, last_run: bool
    ) -> None:
        waits = bool(start.monitor.settings.lateness)
        super().__init__(start.history, source, skip_old=skip_old, last_run=last_run, waits=waits)
        self._path, self._start, self.released = path, start, start.released

    def save(self) -> None:
        try:
            added = [rule.name for rule in self._start.added.rules]
            save_state(self._path, WatchState(self._start.monitor, self.history(), added))
        except OSError as error:
            raise OSError(
                f"cannot save {self._path}: {error.strerror}. It is as it was, so the same "
                "input will give these events again, with the same ids"
            ) from None

    def notes(self, points: int) -> Iterator[str]:
        for change, names in self._start.rule_changes.items():
            if names:
                since = " (new points only)" * (change != "removed")
                yield f"Rules {change}: {listed(names)}{since}"
        if self.skipped:
            yield f"{counted(self.skipped, 'point')} skipped: the state is already past them"
        elif self._start.resumed and points:
            yield "All points were taken as new, following on from the last run"
        yield f"State saved to {self._path}"
        later = "for the next run or --flush"
        if self.last_line:
            yield f"The last line has no line end and may yet grow: it waits {later}"
        if holding := self._start.monitor.holding():
            yield f"Events not yet settled in {listed(holding)} wait {later}"

    def warnings(self) -> Iterator[str]:
        if self.forced:
            yield "--skip-old dropped points that differ from those read before"
