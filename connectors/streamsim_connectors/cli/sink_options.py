"""Where a watch sends events besides standard output: alerts, the live page and the report."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streamsim.errors import InputError
from streamsim_connectors.cli.option_groups import option, option_group
from streamsim_connectors.cli.rule_options import RuleSetup
from streamsim_connectors.runtime.interrupts import Interrupts, Stopped
from streamsim_connectors.runtime.sink import Sink
from streamsim_connectors.runtime.text import printable
from streamsim_connectors.terminal.output import say

if TYPE_CHECKING:
    from streamsim import Monitor
    from streamsim_connectors.alerts.sink import AlertSink
    from streamsim_connectors.runtime.watch import Watch
    from streamsim_connectors.web.report import Report
    from streamsim_connectors.web.watch import LivePage

_PATIENCE_AFTER_SIGNAL = 5.0  # seconds; a service manager soon follows SIGTERM with SIGKILL


Listen = Annotated[
    str | None, option("--listen", "[HOST:]PORT", "The page's address. Default: 127.0.0.1:8765.")
]


def announce(address: str) -> None:
    say(f"The live page is at {address}")


@dataclass
class SinkOptions:
    """The fields that its constructor takes are command-line options."""

    report: Annotated[
        Path | None, option("--report", "FILE", "Write the series and events as one HTML file.")
    ] = None
    ui: Annotated[bool, typer.Option("--ui", help="Serve a live page of events and rules.")] = False
    listen: Listen = None
    no_alerts: Annotated[
        bool, typer.Option("--no-alerts", help="Ignore the rules file's [[alert]] tables.")
    ] = False
    outbox: Annotated[
        Path | None, option("--outbox", "FOLDER", "Keep undelivered alerts and dead letters here.")
    ] = None
    alert_wait: Annotated[
        str, option("--alert-wait", "DURATION", "At the end, wait for a receiver. Default: 60s.")
    ] = "60s"

    _alerts: "AlertSink | None" = field(default=None, init=False)
    _page: "LivePage | None" = field(default=None, init=False)
    _report: "Report | None" = field(default=None, init=False)
    _told: list[str] = field(default_factory=list, init=False)

    def open(self, stack: ExitStack, setup: RuleSetup, file: str, state: Path | None) -> None:
        """Call before the input is read, so that a wrong option costs no time."""
        from streamsim.monitor.times import to_duration

        self._patience = to_duration(self.alert_wait, "--alert-wait")
        self._title = "standard input" if file == "-" else printable(Path(file).name)
        if self.listen and not self.ui:
            raise InputError("--listen is the address for --ui; give that as well")
        if self.report:
            _check_report(self.report, [Path(file), state, setup.file])
        kept_in = state.parent / f"{state.name}.rules.toml" if state else None
        self._added = setup.resume_added(kept_in) if kept_in else []
        if setup.file and "alert" in setup.connectors and not self.no_alerts:
            self._open_alerts(stack, setup, setup.file)
        if self.ui:
            from streamsim_connectors.web.access import Access
            from streamsim_connectors.web.watch import LivePage

            added = [rule.name for rule in self._added]
            page = LivePage(Access.checked(self.listen), self._title, added, kept_in, self._alerts)
            self._page = stack.enter_context(closing(page))
            announce(page.address)

    def _open_alerts(self, stack: ExitStack, setup: RuleSetup, rules_file: Path) -> None:
        from streamsim_connectors.alerts.destinations import read_destinations
        from streamsim_connectors.alerts.outbox import default_folder
        from streamsim_connectors.alerts.sink import AlertSink
        from streamsim_connectors.runtime.logs import log_to_stderr

        log_to_stderr(structured=False)
        destinations = read_destinations(setup.connectors["alert"], rules_file.parent, setup.rules)
        alerts = AlertSink(destinations, self.outbox or default_folder(rules_file))
        self._alerts = stack.enter_context(closing(alerts))
        stack.callback(self.tell_problems)  # a run that fails must still say what it owes

    def for_monitor(self, monitor: "Monitor") -> list[Sink]:
        if self.report:
            from streamsim_connectors.web.report import Report

            self._report = Report(self.report, self._title, monitor.positions())
        return [sink for sink in (self._alerts, self._page, self._report) if sink is not None]

    def begin(self, watch: "Watch") -> None:
        for rule in self._added:
            if rule not in watch.monitor.rules:  # the last run died before it saved its state
                watch.monitor.set_rules({r.name: r for r in (*watch.monitor.rules, rule)}.values())
        if self._page:
            self._page.attach(watch.monitor, watch.lock)

    def finish(self, watch: "Watch", progress: Callable[[str], None]) -> None:
        """Call however the watch has ended: what it found until then is still worth having."""
        if self._page:
            self._page.ended = True
        try:
            if self._report:
                progress("Writing the report")
                self._report.write(watch.monitor.rules)
        finally:
            if self._alerts:
                progress("Sending alerts")
                longest = _PATIENCE_AFTER_SIGNAL if watch.signal else self._patience
                with Interrupts() as interrupts, suppress(Stopped), interrupts.allowed():
                    self._alerts.drain(min(self._patience, longest))
                watch.signal = watch.signal or interrupts.received

    def summary(self) -> Iterator[str]:
        yield from self._alerts.summary() if self._alerts else ()
        if self.report:
            yield f"Report: {self.report}"

    def tell_problems(self) -> bool:
        """Say which alerts have not arrived, unless that is said. Return whether there are any."""
        problems = list(self._alerts.problems()) if self._alerts else []
        say(*(line for line in problems if line not in self._told))
        self._told = problems
        return bool(problems)

    def wait_for_signal(self) -> None:
        """Keep the live page up until a signal."""
        if self._page:
            with Interrupts() as interrupts, suppress(Stopped), interrupts.allowed():
                say("The input has ended. Ctrl-C closes the page.")
                while True:
                    time.sleep(3600)


def _check_report(report: Path, others: list[Path | None]) -> None:
    if any(other and other.resolve() == report.resolve() for other in others):
        raise InputError(f"--report would overwrite {report}, which this run reads")
    if (
        report.is_file()
        and report.suffix.lower() not in (".html", ".htm")
        and report.stat().st_size
    ):
        raise InputError(f"--report would overwrite {report}; give a name that ends in .html")
    if report.is_dir() or not os.access(report if report.exists() else report.parent, os.W_OK):
        raise InputError(f"--report {report} cannot be written")


def with_sink_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command these options, which it receives as one SinkOptions named `sinks`."""
    return option_group(command, "sinks", SinkOptions)
