"""`streamsim check`: validates a rules file, and estimates the memory that it needs."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streamsim.errors import InputError
from streamsim_connectors.cli.option_groups import switch
from streamsim_connectors.runtime.text import counted, printable

if TYPE_CHECKING:
    from streamsim.monitor.config import Config


def check(
    rules: Annotated[Path, typer.Argument(metavar="RULES", help="A rules file.")],
    no_secrets: bool = switch("--no-secrets", "Do not read the secrets and keys that it names."),
) -> None:
    """Check every table of a rules file, without the network, and estimate memory."""
    from streamsim.monitor.config import load_config
    from streamsim_connectors.cli.table_checks import TABLE_CHECKS

    config, faults = load_config(rules), []
    if not (config.rules or config.connectors):
        raise InputError(f"{rules} has no [[rule]], [[alert]] or [kafka]")
    tables = (TABLE_CHECKS[key](config, rules.parent, not no_secrets) for key in config.connectors)
    for lines in (_memory(config), *tables):
        try:
            for line in lines:
                print(printable(line))
        except (InputError, OSError) as error:
            faults.append(str(error))
    if faults:
        raise InputError(f"{rules}: {'. Also, '.join(faults)}")
    print(printable(f"{rules} is valid"))


def _memory(config: "Config") -> Iterator[str]:
    from streamsim import Monitor
    from streamsim.monitor.memory import size_text

    monitor = Monitor(config.rules, **config.options)
    costs, limits = monitor.costs(), monitor.limits
    for rule in monitor.rules:
        size = costs.runners.get(rule.name)
        takes = f"{size_text(size)} a series" if size else "shares an earlier rule's memory"
        series = ", ".join(sorted(rule.pattern.patterns))
        yield f"Rule {rule.name}: {rule.kind}, on {series}; {takes}"
        yield from (f"Warning: rule {rule.name}: {doubt}" for doubt in rule.pattern.doubts())
    channels = max((rule.channels for rule in monitor.rules), default=1)
    most = costs.series + channels * costs.channel + sum(costs.runners.values())
    budget = "max_memory" if limits.max_memory else "this machine's default budget"
    room = counted(limits.memory // most, "such series", "such series")
    yield f"Memory: {size_text(most)} for a series that every rule watches"
    yield f"Room: {room} in {size_text(limits.memory)}, {budget}"
    if limits.max_series < limits.memory // most:
        yield f"Limit: {limits.max_series:,} series, by max_series"
