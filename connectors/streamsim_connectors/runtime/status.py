"""`/metrics` and `/health` for a watch. They answer on another thread, so also when it is stuck."""

import asyncio
import time
from collections.abc import Callable, Iterator, Mapping

from prometheus_client.core import CounterMetricFamily
from prometheus_client.registry import Collector

from streamsim import Event
from streamsim.formats.chunk import Chunk
from streamsim_connectors.runtime.background import Background
from streamsim_connectors.runtime.http import bind, parse_listen, serving
from streamsim_connectors.runtime.metrics import STALL_SECONDS, Health, MonitorMetrics, status_app
from streamsim_connectors.runtime.sink import Sink
from streamsim_connectors.runtime.source import Source
from streamsim_connectors.runtime.watch import Watch


class _Refusals(Collector):
    """Asks the source, since a watch whose every record is refused has no points to tell of."""

    def __init__(self, source: Source) -> None:
        self._source = source

    def collect(self) -> Iterator[CounterMetricFamily]:
        meaning = "Records and requests refused."
        yield CounterMetricFamily("streamsim_refusals", meaning, self._source.refusals)


class WatchStatus(Sink):
    """Unhealthy until it has a watch to `follow`. `checks` name the problems of other parts."""

    def __init__(self, listen: str) -> None:
        self.metrics, self._health = MonitorMetrics(), Health()
        self.checks: list[Callable[[], Mapping[str, str]]] = []
        self._series = self.metrics.gauge("series", "Series held in memory.")
        self._heard = self.metrics.gauge("last_input_timestamp_seconds", "When points last came.")
        self._watch: Watch | None = None
        listener = bind(*parse_listen(listen), "--metrics")

        async def answer() -> None:
            async with serving(status_app(self.metrics.registry, self.problems), listener):
                await asyncio.Event().wait()

        self._thread = Background(answer())

    def follow(self, watch: Watch) -> None:
        self._watch, self._counted = watch, watch.stats_before
        self.metrics.registry.register(_Refusals(watch.source))
        self._count(watch)

    def points(self, chunk: Chunk) -> None:
        assert self._watch is not None
        self._heard.set_to_current_time()
        self._count(self._watch)

    def _count(self, watch: Watch) -> None:
        monitor, metrics, stats = watch.monitor, self.metrics, watch.monitor.stats
        if stats.refused > self._counted.refused:
            reason = "new series are refused for lack of room: raise `max_memory` or `max_series`"
            self._health.fault("memory", reason)
        metrics.count(self._counted, stats)
        self._counted = stats
        self._series.set(stats.series)
        metrics.rules.set(len(monitor.rules))
        metrics.memory.set(stats.memory)
        metrics.memory_budget.set(monitor.limits.memory)

    def events(self, events: list[Event]) -> None:
        for event in events:
            self.metrics.count_events(event.rule, event.kind)

    def problems(self) -> dict[str, str]:
        if self._watch is None:
            return {"watch": "starting"}
        problems, since = self._health.problems(), self._watch.busy_since
        if since and (spent := time.monotonic() - since) > STALL_SECONDS:
            problems["watch"] = f"no progress for {spent:.0f} s"
        if problem := self._watch.source.problem:
            problems["input"] = problem
        for check in self.checks:
            problems |= check()
        return problems

    def close(self) -> None:
        self._thread.stop()
