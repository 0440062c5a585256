"""Builds a watch's monitor, from its state file where there is one."""

from dataclasses import dataclass, field
from pathlib import Path

from streamsim import Monitor
from streamsim.errors import InputError
from streamsim.monitor.events import Event
from streamsim_connectors.cli.rule_options import Setup
from streamsim_connectors.files.state import History, damaged, load_state


@dataclass
class Start:
    monitor: Monitor
    history: History = field(default_factory=History)
    resumed: bool = False
    released: list[Event] = field(default_factory=list)  # held by rules since edited or removed
    rule_changes: dict[str, list[str]] = field(default_factory=dict)


def start_monitor(setup: Setup, path: Path | None) -> Start:
    """With no rules given, a state file's own rules go on."""
    wanted = Monitor(setup.rules, **setup.options)
    state = load_state(path) if path else None
    if path is None or state is None:
        return Start(wanted)
    try:
        monitor = Monitor.restore(state.snapshot)
    except ValueError as error:
        raise damaged(path, error) from None
    start = Start(monitor, state.history, resumed=True)
    if (setup.rules or setup.options) and wanted.settings != monitor.settings:
        raise InputError(
            f"{path} was made with {monitor.settings}, and this run has {wanted.settings}; "
            "keep the settings, or use another --state"
        )
    if setup.rules:
        monitor.shapes = wanted.shapes
        old, new = ({rule.name: rule for rule in each.rules} for each in (monitor, wanted))
        ended = [name for name, rule in old.items() if new.get(name) != rule]
        if ended:
            held = Monitor.restore(state.snapshot).flush()
            start.released = [event for event in held if event.rule in ended]
        monitor.set_rules(setup.rules)
        start.rule_changes = {
            "added": [name for name in new if name not in old],
            "changed": [name for name in ended if name in new],
            "removed": [name for name in ended if name not in new],
        }
    return start
