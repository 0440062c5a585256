"""Prometheus metrics and a health check, and the HTTP listener that serves them."""

import logging
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING

from aiohttp import web
from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.registry import Collector

from streamsim.monitor.events import RESOLVED
from streamsim_connectors.runtime.http import bind, parse_listen, serving

if TYPE_CHECKING:
    from streamsim.monitor.settings import Stats

log = logging.getLogger(__name__)

STALL_SECONDS = 30.0
FAULT_SECONDS = 300.0
LATENCY_BUCKETS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 600)

_DROPPED = ("repeated", "late", "wild", "refused", "overlapping")


def process_registry() -> CollectorRegistry:
    ProcessCollector(registry=(registry := CollectorRegistry()))
    return registry


class MonitorMetrics:
    """What a watch and a worker both show. No label names a series, so their number stays small."""

    def __init__(self) -> None:
        self.registry = process_registry()
        self.points = self.counter("points", "Points read.")
        self.events = self.counter("events", "Events reported.", "rule", "kind")
        self.resolved = self.counter("resolved", "Ends of incidents reported.", "rule")
        self.rules = self.gauge("rules", "Rules in force.")
        dropped = self.counter("dropped_points", "Points left out, by reason.", "reason")
        irregular = self.counter("irregularities", "Irregular input that was handled.", "kind")
        self._by_statistic = {
            "points": self.points,
            "evicted": self.counter("evicted_series", "Series forgotten to make room."),
            **{name: dropped.labels(name) for name in _DROPPED},
            **{
                name: irregular.labels(name)
                for name in ("missing", "backward", "pauses", "interpolated", "restarts")
            },
        }
        self.memory = self.gauge("memory_bytes", "How much of the budget the series take.")
        self.memory_budget = self.gauge("memory_budget_bytes", "The memory budget for series.")

    def count(self, before: "Stats", after: "Stats") -> None:
        """Add what a monitor did between two readings of its statistics."""
        for name, counter in self._by_statistic.items():
            if (step := getattr(after, name) - getattr(before, name)) > 0:
                counter.inc(step)

    def count_events(self, rule: str, kind: str, count: int = 1) -> None:
        counter = self.resolved.labels(rule) if kind == RESOLVED else self.events.labels(rule, kind)
        counter.inc(count)

    def counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(f"streamsim_{name}", meaning, labels, registry=self.registry)

    def gauge(self, name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(f"streamsim_{name}", meaning, labels, registry=self.registry)


class Metrics(MonitorMetrics):
    """A Kafka worker's."""

    def __init__(self) -> None:
        super().__init__()
        self.dead_letters = self.counter("dead_letters", "Records sent to the dead-letter topic.")
        self.bad_commands = self.counter("bad_control_records", "Control records skipped.")
        self.strays = self.counter("stray_records", "Records outside their series' partition.")
        self.latency = Histogram(
            "streamsim_latency_seconds",
            "From the oldest record behind a transaction's events to its commit.",
            buckets=LATENCY_BUCKETS,
            registry=self.registry,
        )
        self.refused_rules = self.counter("refused_rules", "Rules that did not fit in memory.")
        self._lag = self.gauge("lag_records", "Input offsets not yet read.", "partition")
        self._series = self.gauge("series", "Series held in memory.", "partition")
        self._age = self.gauge("snapshot_age_seconds", "Age of the stored snapshot.", "partition")

    def track(self, partition: int, lag: int, series: int, snapshot_taken: float) -> None:
        self._lag.labels(partition).set(lag)
        self._series.labels(partition).set(series)
        if snapshot_taken:
            self._age.labels(partition).set_function(lambda: time.time() - snapshot_taken)

    def forget(self, partition: int) -> None:
        for gauge in (self._lag, self._series, self._age):
            with suppress(KeyError):
                gauge.remove(partition)


class Health:
    """Healthy means that every part has lately made progress, or confirmed it has no work.

    A fault of the input counts too, until it is mended or has not been seen for a while.
    """

    def __init__(self, stall_seconds: float = STALL_SECONDS) -> None:
        self._stall_seconds = stall_seconds
        self._parts: dict[str, float | str] = {}
        self._faults: dict[str, tuple[str, float]] = {}

    def fault(self, part: str, reason: str) -> None:
        self._faults[part] = reason, time.monotonic()

    def mended(self, part: str) -> None:
        self._faults.pop(part, None)

    def progressed(self, part: str) -> None:
        self._parts[part] = time.monotonic()

    def waiting(self, part: str, reason: str) -> None:
        self._parts[part] = reason

    def forget(self, part: str) -> None:
        self._parts.pop(part, None)

    def problems(self) -> dict[str, str]:
        now = time.monotonic()
        faults = {part: why for part, (why, at) in self._faults.items() if now - at < FAULT_SECONDS}
        return faults | {
            part: last if isinstance(last, str) else f"no progress for {now - last:.0f} s"
            for part, last in self._parts.items()
            if isinstance(last, str) or now - last > self._stall_seconds
        }


def status_app(metrics: Collector, find_problems: Callable[[], dict[str, str]]) -> web.Application:
    async def show_metrics(_: web.Request) -> web.Response:
        kind = {"Content-Type": "text/plain; version=0.0.4; charset=utf-8"}
        return web.Response(body=generate_latest(metrics), headers=kind)

    async def show_health(_: web.Request) -> web.Response:
        problems = find_problems()
        report = {"healthy": not problems, "problems": problems}
        return web.json_response(report, status=503 if problems else 200)

    app = web.Application()
    app.add_routes([web.get("/metrics", show_metrics), web.get("/health", show_health)])
    return app


@asynccontextmanager
async def serve_status(listen: str, metrics: Collector, health: Health) -> AsyncIterator[None]:
    """Serve `/metrics` and `/health` while the block runs."""
    listener = bind(*parse_listen(listen), "--metrics")
    async with serving(status_app(metrics, health.problems), listener):
        host, port, *_ = listener.getsockname()
        log.info("serving /metrics and /health", extra={"host": host, "port": port})
        yield
