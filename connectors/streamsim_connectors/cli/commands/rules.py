"""`streamsim rules`: changes the rules of a running Kafka service."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from streamsim.errors import InputError
from streamsim_connectors.cli.kafka_options import BOOTSTRAP, CONFIG, CONTROL, GROUP
from streamsim_connectors.cli.option_groups import option, with_options
from streamsim_connectors.cli.rule_options import rule_name_of
from streamsim_connectors.runtime.logs import log_to_stderr
from streamsim_connectors.runtime.text import printable
from streamsim_connectors.terminal.output import say

if TYPE_CHECKING:
    from streamsim.monitor.rules.base import Rule
    from streamsim_connectors.kafka.settings import KafkaSettings


rules = typer.Typer(no_args_is_help=True, help="Change the rules of a running Kafka service.")


def _settings(
    config: Path | None = CONFIG,
    bootstrap: str | None = BOOTSTRAP,
    group: str | None = GROUP,
    control: str | None = CONTROL,
) -> "KafkaSettings":
    from streamsim_connectors.kafka.settings import load_settings

    log_to_stderr(structured=False)
    return load_settings(config, bootstrap=bootstrap, group=group, control=control)


@rules.command()
@with_options("settings", _settings)
def add(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="A template, or a .toml file of any rules.")
    ],
    settings: "KafkaSettings",
    name: str | None = option("--name", None, "Default: the template's file name."),
    series: str | None = option("--series", "PATTERN", "The series to watch. Default: all."),
    min_correlation: float | None = option("--min-correlation", "R", None),
    max_distance: float | None = option("--max-distance", "D", None),
) -> None:
    """Add rules, or replace those of the same names."""
    import asyncio

    from streamsim_connectors.kafka.control import add_rules

    rules = _read_rules(
        file, name=name, series=series, min_correlation=min_correlation, max_distance=max_distance
    )
    asyncio.run(add_rules(settings, *rules))
    names = ", ".join(rule.name for rule in rules)
    say(f"Published {names} to {settings.control}")


@rules.command()
@with_options("settings", _settings)
def remove(name: str, settings: "KafkaSettings") -> None:
    """Remove a rule, even one from the workers' file."""
    import asyncio

    from streamsim_connectors.kafka.control import remove_rule

    asyncio.run(remove_rule(settings, name))
    say(f"Removed {name}")


@rules.command("list")
@with_options("settings", _settings)
def show(settings: "KafkaSettings") -> None:
    """List the rules in force: name, kind, series and origin, separated by tabs."""
    import asyncio

    from streamsim_connectors.kafka.control import list_rules

    rules = asyncio.run(list_rules(settings))
    for rule in rules:
        print(*map(printable, (rule.name, rule.kind, ",".join(rule.series), rule.origin)), sep="\t")
    if not rules:
        say(f"Topic {settings.control} has no rules")


def _read_rules(file: Path, **options: Any) -> "list[Rule]":
    from streamsim import MatchRule
    from streamsim.formats.tables.templates import read_sampled
    from streamsim.monitor.config import load_config

    given = {key: value for key, value in options.items() if value is not None}
    if file.suffix.lower() != ".toml":
        return [MatchRule(given.pop("name", rule_name_of(file)), read_sampled(file), **given)]
    if given:
        raise InputError(f"--{next(iter(given)).replace('_', '-')} is for a template, not {file}")
    if not (rules := list(load_config(file).rules)):
        raise InputError(f"{file} has no [[rule]]")
    return rules
