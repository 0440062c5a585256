"""What the live page looks at: a watch, or a group of Kafka workers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from streamsim import Event, Rule
from streamsim.monitor.settings import Settings
from streamsim_connectors.alerts.destinations import Route
from streamsim_connectors.kafka.control import ListedRule
from streamsim_connectors.runtime.dismissals import Dismissal
from streamsim_connectors.web.arrivals import Arrivals
from streamsim_connectors.web.event_store import EventStore, Stored
from streamsim_connectors.web.samples import Samples
from streamsim_connectors.web.watch_facts import Ending


class PageBackend(ABC):
    title: str
    keeps_rules: bool  # whether an added rule outlives this process
    settings: Settings  # how the monitor treats time
    problem: str | None = None  # why no events can arrive just now
    ending: Ending | None = None
    asked_at = 0.0  # when a browser last asked for the status
    has_told_end = False

    def __init__(self, routes: Sequence[Route], events: EventStore) -> None:
        self.recent, self.routes, self.arrivals = events, routes, Arrivals()
        self.rules: list[ListedRule] = []  # replaced, never changed in place
        self.dismissals: dict[str, list[Dismissal]] = {}  # by rule; they change with `rules`

    def status(self, now: float) -> dict[str, Any]:
        """Say how things stand. A subclass adds `warnings` of what was dropped or undelivered."""
        return {
            "title": self.title,
            "problem": self.problem,
            "ended": self.ending,
            "keeps_rules": self.keeps_rules,
            "input": self.arrivals.facts(now),
        }

    def by_name(self) -> dict[str, ListedRule]:
        return {listed.name: listed for listed in self.rules}

    def dismissal(self, event: Event) -> Dismissal | None:
        return next((d for d in self.dismissals.get(event.rule, ()) if d.event == event.id), None)

    def receivers(self, rule: str, series: str | None = None) -> list[str] | None:
        """Name the alerts that take a rule's events, or return None if there are no alerts."""
        routes = [route for route in self.routes if series is None or route.series.matches(series)]
        return [route.name for route in routes if route.takes_rule(rule)] if self.routes else None

    @abstractmethod
    def channel_names(self) -> Sequence[str]:
        """Return what the input calls its channels, if it names them."""

    @abstractmethod
    async def samples(self, stored: Stored) -> Samples | None:
        """Return the series around an event and its incident, before any transform."""

    @abstractmethod
    async def history(self, stored: Stored) -> Samples | None:
        """Return as much of an event's series as is at hand, to try a new rule on."""

    def other_series(self, event: Event) -> list[Samples]:
        """Return the latest points of some other series, if those are at hand."""
        return []

    @abstractmethod
    async def add(self, rule: Rule) -> None:
        """Return once the rule is in `rules`."""

    @abstractmethod
    async def remove(self, name: str) -> None:
        """Return once the rule has left `rules`."""

    @abstractmethod
    async def dismiss(self, dismissal: Dismissal) -> None:
        """Return once it is in `dismissals`."""

    @abstractmethod
    async def undismiss(self, event: str) -> None:
        """Return once that event's has left `dismissals`."""
