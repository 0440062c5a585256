"""`streamsim resend records`: writes Kafka's dead letters to the input topic again."""

from pathlib import Path

import typer

from streamsim_connectors.cli.input_options import format_named
from streamsim_connectors.cli.kafka_options import BOOTSTRAP, CONFIG, GROUP, INPUT
from streamsim_connectors.cli.option_groups import option, switch
from streamsim_connectors.runtime.logs import log_to_stderr
from streamsim_connectors.runtime.text import counted
from streamsim_connectors.terminal.output import say

REASONS_SHOWN = 10


def resend_records(
    config: Path | None = CONFIG,
    bootstrap: str | None = BOOTSTRAP,
    input: str | None = INPUT,
    group: str | None = GROUP,
    input_format: str | None = option(
        "--input-format", "NAME", "Of the records that feed refused. Default: the input's."
    ),
    dry_run: bool = switch("--dry-run", "Only count the records, by why they were refused."),
) -> None:
    """Write Kafka's dead letters to the input topic again, each once."""
    import asyncio

    from streamsim_connectors.kafka import resend
    from streamsim_connectors.kafka.settings import load_settings

    settings = load_settings(config, bootstrap=bootstrap, input=input, group=group)
    log_to_stderr(structured=False)
    form = format_named(input_format)
    resent = asyncio.run(resend.resend_records(settings, dry_run=dry_run, feed_format=form))
    verb = "Would resend" if dry_run else "Resent"
    say(f"{verb} {counted(resent.records, 'record')} to {settings.input}")
    for reason, count in resent.reasons.most_common(REASONS_SHOWN):
        say(f"{count:>9,}  {reason}")
    if resent.unreadable:
        kept = counted(resent.unreadable, "letter")
        say(f"{kept} from feed: still unreadable, and kept for the next run; see --input-format")
    if resent.lost:
        say(f"{counted(resent.lost, 'record')} could not be resent")
        raise typer.Exit(1)
