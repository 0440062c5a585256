"""Where a watch sends events besides standard output: alerts, the live page and the report."""

import os
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from streamsim.errors import InputError
from streamsim_connectors.cli.alert_options import ALERT_WAIT
from streamsim_connectors.cli.option_groups import option, switch
from streamsim_connectors.cli.output_options import METRICS
from streamsim_connectors.cli.rule_options import RuleSetup
from streamsim_connectors.cli.source_options import is_mqtt
from streamsim_connectors.runtime.logs import log_to_stderr
from streamsim_connectors.runtime.text import printable
from streamsim_connectors.terminal.output import say

if TYPE_CHECKING:
    from streamsim_connectors.alerts.destinations import Destination
    from streamsim_connectors.alerts.sink import AlertSink
    from streamsim_connectors.files.added_rules import AddedRules
    from streamsim_connectors.runtime.sink import Sink
    from streamsim_connectors.runtime.status import WatchStatus
    from streamsim_connectors.runtime.watch import Watch
    from streamsim_connectors.web.watch_facts import WatchFacts


LISTEN = option("--listen", "[HOST:]PORT", "The page's address. Default: 127.0.0.1:8765.")


def announce(address: str) -> None:
    say(f"The live page is at {address}")


@dataclass
class SinkOptions:
    """The fields that its constructor takes are command-line options."""

    report: Path | None = option(
        "--report", "FILE", "Write the series and events as one HTML file."
    )
    ui: bool = switch("--ui", "Serve a live page of events and rules.")
    listen: str | None = LISTEN
    no_alerts: bool = switch("--no-alerts", "Ignore the rules file's [[alert]] tables.")
    outbox: Path | None = option(
        "--outbox", "FOLDER", "Keep undelivered alerts and dead letters here."
    )
    alert_wait: str = ALERT_WAIT
    metrics: str | None = METRICS

    _status: "WatchStatus | None" = field(default=None, init=False)
    _alerts: "AlertSink | None" = field(default=None, init=False)
    _facts: "list[WatchFacts]" = field(default_factory=list, init=False)
    _told: list[str] = field(default_factory=list, init=False)

    def open(
        self, stack: ExitStack, setup: RuleSetup, file: str, state: Path | None, added: "AddedRules"
    ) -> "list[Sink]":
        """Call before the input is read, so that a wrong option costs no time."""
        from streamsim.times import to_duration

        patience = to_duration(self.alert_wait, "--alert-wait")
        title = "standard input" if file == "-" else printable(Path(file).name)
        title = "MQTT" if is_mqtt(file) else title if file else "received metrics"
        if self.listen and not self.ui:
            raise InputError("--listen is the address for --ui; give that as well")
        report = page = ends = None
        if self.report:
            from streamsim_connectors.web.report import Report

            _check_report(self.report, [Path(file), state, *setup.files])
            report = Report(self.report, title)
        if not self.no_alerts and (folders := self._receivers(setup)):
            from streamsim_connectors.alerts.sink import AlertSink

            alerts = AlertSink(folders, patience, resumable=bool(state))
            self._alerts = stack.enter_context(closing(alerts))
            stack.callback(self.tell_problems)  # a run that fails must still say what it owes
        events = state and state.with_name(f"{state.name}.events.db")
        if self.ui:
            from streamsim_connectors.web.access import Access
            from streamsim_connectors.web.watch import LivePage

            page = LivePage(Access.checked(self.listen), title, added, self._alerts, events)
            announce(stack.enter_context(closing(page)).address)
        elif events and events.exists():
            from streamsim_connectors.web.incident_ends import IncidentEnds

            ends = stack.enter_context(closing(IncidentEnds(events)))
        if self.metrics:
            from streamsim_connectors.runtime.status import WatchStatus

            self._status = stack.enter_context(closing(WatchStatus(self.metrics)))
            if self._alerts:
                self._status.metrics.registry.register(self._alerts.metrics())
                self._status.checks.append(self._alerts.health)
        self._facts = [sink.facts for sink in (report, page) if sink]
        # They end from the last.
        return [sink for sink in (self._status, self._alerts, report, page, ends) if sink]

    def follow(self, watch: "Watch") -> None:
        """Call when the watch is ready to run, which ends start-up for /health."""
        from streamsim_connectors.terminal.summary import losses

        if self._status:
            self._status.follow(watch)
        for facts in self._facts:
            facts.follow(watch, losses)

    def _receivers(self, setup: RuleSetup) -> "dict[Path, list[Destination]]":
        """Return them by outbox. Each file has its own, whichever others it is used with."""
        folders: dict[Path, list[Destination]] = {}
        for path, tables in setup.files.items():
            if tables is None:
                continue
            from streamsim_connectors.alerts.destinations import read_destinations
            from streamsim_connectors.alerts.outbox import default_folder

            log_to_stderr(structured=False)
            taken = {each.name for receivers in folders.values() for each in receivers}
            receivers = read_destinations(tables, path.parent, setup.rules)
            if clash := next((each.name for each in receivers if each.name in taken), None):
                raise InputError(
                    f"{path}: an earlier file also has an alert named {clash!r}; "
                    "give each its own `name`"
                )
            folders.setdefault(self.outbox or default_folder(path), []).extend(receivers)
        return folders

    def tell_problems(self) -> bool:
        """Say which alerts have not arrived, unless that is said. Return whether there are any."""
        problems = list(self._alerts.problems()) if self._alerts else []
        say(*(line for line in problems if line not in self._told))
        self._told = problems
        return bool(problems)


def _check_report(report: Path, others: list[Path | None]) -> None:
    if any(other and other.resolve() == report.resolve() for other in others):
        raise InputError(f"--report would overwrite {report}, which this run reads")
    is_html = report.suffix.lower() in (".html", ".htm")
    if not is_html and report.is_file() and report.stat().st_size:
        raise InputError(f"--report would overwrite {report}; give a name that ends in .html")
    if report.is_dir() or not os.access(report if report.exists() else report.parent, os.W_OK):
        raise InputError(f"--report {report} cannot be written")
