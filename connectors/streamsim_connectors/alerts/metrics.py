"""What became of each receiver's events, for Prometheus."""

from collections.abc import Iterator, Sequence

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from streamsim_connectors.alerts.delivery import Sender

_COUNTERS = {
    "delivered": "Events that a receiver accepted.",
    "messages": "Requests that a receiver accepted.",
    "failed_requests": "Requests that failed or were refused.",
    "dead_letters": "Events given up on.",
}


class AlertMetrics(Collector):
    """The senders' tallies."""

    def __init__(self, senders: Sequence[Sender]) -> None:
        self._senders = senders

    def collect(self) -> Iterator[Metric]:
        for name, meaning in _COUNTERS.items():
            counter = CounterMetricFamily(f"streamsim_alert_{name}", meaning, labels=["alert"])
            for sender in self._senders:
                counter.add_metric([sender.destination.name], sender.tally[name])
            yield counter
        meaning = "1 while the last request to the receiver has failed."
        failing = GaugeMetricFamily("streamsim_alert_failing", meaning, labels=["alert"])
        for sender in self._senders:
            failing.add_metric([sender.destination.name], sender.failure is not None)
        yield failing
