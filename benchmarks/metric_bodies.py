"""One round of samples from a fleet of 20,000 series, as each protocol's senders write it."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product

import cramjam
import numpy as np
from opentelemetry.proto.metrics.v1.metrics_pb2 import MetricsData

from streamsim.formats.remote_write import WriteRequest

HOSTS, METRICS, DEVICES = 200, 20, 5
SERIES = HOSTS * METRICS * DEVICES
A_REQUEST = 500  # samples; the least that a version of Prometheus sends at once by default
START = 1_700_000_000


def host_labels(host: int) -> dict[str, str]:
    instance = f"web-{host}.eu-west.example.com:9100"
    return {"env": "production", "instance": instance, "job": "node", "team": f"team-{host % 7}"}


def metric_name(metric: int) -> str:
    return f"node_disk_measure_{metric}_bytes"


def round_values(seed: int = 0) -> np.ndarray:
    return np.random.default_rng(seed).normal(100, 10, (HOSTS, METRICS, DEVICES)).round(3)


def _requests() -> Iterator[Sequence[int]]:
    hosts = A_REQUEST // (METRICS * DEVICES)
    return (range(first, first + hosts) for first in range(0, HOSTS, hosts))


def remote_write(rounds: Iterable[np.ndarray]) -> Iterator[bytes]:
    """Yield the requests of each round in turn, 15 seconds apart."""
    requests = [WriteRequest() for _ in _requests()]
    samples = []
    for request, hosts in zip(requests, _requests(), strict=True):
        for host, metric, device in product(hosts, range(METRICS), range(DEVICES)):
            own = {"__name__": metric_name(metric), "device": f"sd{device}"}
            labels = [{"name": k, "value": v} for k, v in (own | host_labels(host)).items()]
            samples.append(request.timeseries.add(labels=labels).samples.add())
    for number, values in enumerate(rounds):
        for sample, value in zip(samples, values.ravel().tolist(), strict=True):
            sample.value, sample.timestamp = value, 1000 * (START + 15 * number)
        for request in requests:
            yield bytes(cramjam.snappy.compress_raw(request.SerializeToString()))


def line_protocol(values: np.ndarray, fields: int) -> Iterator[bytes]:
    for hosts in _requests():
        lines = []
        for host in hosts:
            tags = ",".join(f"{key}={text}" for key, text in host_labels(host).items())
            for device, first in np.ndindex(DEVICES, METRICS // fields):
                own = range(first * fields, (first + 1) * fields)
                numbers = ",".join(f"{metric_name(m)}={values[host, m, device]}" for m in own)
                lines.append(f"disk,device=sd{device},{tags} {numbers} {START * 10**9}")
        yield "\n".join(lines).encode()


def otlp(values: np.ndarray) -> Iterator[MetricsData]:
    for hosts in _requests():
        data = MetricsData()
        for host in hosts:
            group = data.resource_metrics.add(resource={"attributes": _pairs(host_labels(host))})
            scoped = group.scope_metrics.add(scope={"name": "hostmetrics"})
            for metric, row in enumerate(values[host]):
                gauge = scoped.metrics.add(name=metric_name(metric), unit="By").gauge
                for device, value in enumerate(row):
                    attributes = _pairs({"device": f"sd{device}", "direction": "read"})
                    gauge.data_points.add(
                        attributes=attributes, as_double=value, time_unix_nano=START * 10**9
                    )
        yield data


def _pairs(labels: dict[str, str]) -> list[dict[str, object]]:
    return [{"key": key, "value": {"string_value": text}} for key, text in labels.items()]
