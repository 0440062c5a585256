"""`streamsim watch`: runs rules over a file or a pipe."""

import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from streamsim.errors import InputError
from streamsim_connectors.cli.alert_options import UNDELIVERED
from streamsim_connectors.cli.history_options import LearnOptions, learn_first
from streamsim_connectors.cli.input_options import with_input_options
from streamsim_connectors.cli.option_groups import option, switch, with_options
from streamsim_connectors.cli.output_options import OUTPUT_FORMAT, OutputFormat, wants_table
from streamsim_connectors.cli.rule_options import RuleSetup, with_rule_options
from streamsim_connectors.cli.sink_options import SinkOptions
from streamsim_connectors.cli.source_options import BrokerOptions, Input, is_mqtt, kafka_topic
from streamsim_connectors.runtime.interrupts import Interrupts, Stopped
from streamsim_connectors.runtime.logs import log_to_stderr
from streamsim_connectors.terminal.output import say
from streamsim_connectors.terminal.progress import ProgressBar

if TYPE_CHECKING:
    from streamsim.formats.tables import ReadOptions


_LOADING = "Loading kernels, which the first run compiles"


@with_options("brokers", BrokerOptions)
@with_input_options
@with_options("sending", SinkOptions)
@with_options("past", LearnOptions)
@with_rule_options
def watch(
    file: Input = "",
    *,
    brokers: BrokerOptions,
    setup: RuleSetup,
    sending: SinkOptions,
    past: LearnOptions,
    options: "ReadOptions",
    state: Path | None = option("--state", "FILE", "Resume from this file, and save to it."),
    flush: bool = switch("--flush", "With --state: report held events at the end."),
    skip_old: bool = switch("--skip-old", "With --state: drop unread points older than it."),
    output_format: OutputFormat | None = OUTPUT_FORMAT,
    quiet: bool = switch("--quiet -q", "No progress bar or summary, only warnings."),
) -> None:
    """Report matches, repeats and novelties in a file, a pipe or a live stream."""
    from streamsim_connectors.files import PointSource
    from streamsim_connectors.files.added_rules import AddedRules
    from streamsim_connectors.files.fitting import spacings_along
    from streamsim_connectors.files.locks import locked
    from streamsim_connectors.files.saved_monitor import StateFile, start_monitor
    from streamsim_connectors.files.watermarks import ends_of
    from streamsim_connectors.runtime.source import Source
    from streamsim_connectors.runtime.watch import Watch
    from streamsim_connectors.terminal.events import event_printer
    from streamsim_connectors.terminal.summary import summarise, warnings

    brokers.check(file)
    began, remote_input = time.monotonic(), brokers.receive or is_mqtt(file) or kafka_topic(file)
    history, options = past.beside(options) if remote_input else (past.history(options), options)
    with ExitStack() as lasting, ExitStack() as stack:
        if state:
            lasting.enter_context(locked(state))
        added = AddedRules(state, setup.rules)
        sinks = sending.open(lasting, setup, file, state, added)
        bar = stack.enter_context(ProgressBar(not quiet))
        bar.update(_LOADING)
        start = start_monitor(setup.rules, setup.options, state, added)
        start.monitor.warm_up(every_batch_size=bool(remote_input))  # a file or a pipe can wait
        if not start.monitor.rules:
            raise InputError(
                "nothing to watch for; pass --template, --motif, --novelty, --silence, "
                "--regimes or --rules"
            )
        options = start.keeping_names(options)
        source: Source
        if remote := brokers.source(file, options, setup.files, state, start.history.offsets):
            log_to_stderr(structured=False)
            source = stack.enter_context(remote)
            say(f"Reading {source.name}")
        else:
            source = stack.enter_context(
                PointSource(
                    file,
                    options,
                    allow_late=True,
                    reports_idle=True,
                    ends=ends_of(start.history),
                    progress=bar.update,
                )
            )
        # On a pipe, the number and names of the channels are known once a point has come.
        wants_channels = setup.adaptable or any(rule.channels > 1 for rule in start.monitor.rules)
        channels = source.channels() if wants_channels else 1
        spacings = () if source.live else spacings_along(source)
        if setup.adapt(channels, source.channel_names, spacings, start.stored):
            del start  # or the state would be in memory twice
            start = start_monitor(setup.rules, setup.options, state, added)
        for rule in start.monitor.rules:  # those of a state file have not been fitted
            if rule.fitted(None, source.channel_names) is not rule:
                raise InputError(
                    f"rule {rule.name!r} in {state} has these channels in another order; "
                    "give the rule again, or put them in its order with --value"
                )
        say(*(() if quiet else setup.notes))
        monitor, keeper = start.monitor, None
        if history:
            learn_first(history, start, bar, quiet)
        if state:
            keeper = StateFile(state, start, source, skip_old=skip_old, last_run=flush)
        rules = (rule.name for rule in monitor.rules)
        # Standard output comes last: it may block, or be closed.
        sinks.append(event_printer(bar.write, wants_table(output_format), source.names, rules))
        run = Watch(monitor, source, sinks, keeper, flush)
        sending.follow(run)
        run.run(bar.update)
        stack.close()
        say(*(() if quiet else summarise(run, time.monotonic() - began)), *warnings(run))
        sending.tell_problems()
        if run.signal:
            raise typer.Exit(128 + run.signal)
        if sending.ui:
            with Interrupts() as interrupts, suppress(Stopped), interrupts.allowed():
                say("The input has ended. Ctrl-C closes the page.")
                while True:
                    time.sleep(3600)
        if sending.tell_problems():  # that went on while the page was up
            raise typer.Exit(UNDELIVERED)
