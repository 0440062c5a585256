"""The ECG from each protocol's own client, through `watch` and through `feed`."""

import asyncio
import json
import subprocess
import sys

import aiohttp
import pytest
from influxdb_client import InfluxDBClient
from influxdb_client.client.write_api import SYNCHRONOUS
from influxdb_client.rest import ApiException
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.metric_exporter import OTLPMetricExporter
from opentelemetry.sdk.metrics.export import MetricExportResult
from urllib3 import Retry

from examples.prometheus_demo import PROGRAMS
from tests.support import metric_senders as senders
from tests.support.command_line import ENVIRONMENT
from tests.support.ecg_stream import PVC_OPTIONS, PVC_RULE, assert_pvcs
from tests.support.kafka import rules_toml, until
from tests.support.live import program
from tests.support.prometheus import PROMETHEUS_ECG, scraping_ecg
from tests.support.shared_data import ROOT

TOKEN = "tests-only-not-a-secret"
BEARER = {"Authorization": f"Bearer {TOKEN}"}


async def receiving(commands, *arguments):
    command = commands(*arguments, "--receive", 0, STREAMSIM_RECEIVE_TOKEN=TOKEN)
    return command, (await command.says(r"Reading (http\S+)\n"))[1]


def send_otlp(url):
    exporter = OTLPMetricExporter(
        f"{url}/v1/metrics", headers=BEARER, timeout=120, compression=Compression.Gzip
    )
    for part in senders.ecg_parts():
        assert exporter.export(senders.otel_data(part)) is MetricExportResult.SUCCESS


def send_influx(url):
    retries = Retry(50, allowed_methods=None)  # it heeds Retry-After
    with InfluxDBClient(url, TOKEN, timeout=120_000, enable_gzip=True, retries=retries) as client:
        write = client.write_api(SYNCHRONOUS).write
        for number, part in enumerate(senders.ecg_parts()):
            write("any", "any", senders.influx_points(part, ("ns", "us", "ms")[number % 3]))
        with pytest.raises(ApiException) as refusal:
            write("any", "any", "cpu idle=")
        assert refusal.value.status == 400
        assert "'cpu idle=' is not line protocol" in refusal.value.message


async def post(url, **options):
    """Send as the protocols' clients do: again after a 503."""

    async def is_taken():
        async with aiohttp.request("POST", url, **{"headers": BEARER} | options) as response:
            assert response.status in (200, 204, 503), await response.text()
            return response.ok

    await until(is_taken)


def standard(part):
    times, values = zip(*part, strict=True)
    return {"series": "ecg", "labels": {"bed": 7}, "times": times, "values": values}


async def test_every_client_at_once_through_watch(commands, tmp_path):
    (rules := tmp_path / "rules.toml").write_text(
        rules_toml([PVC_RULE.replace(series='{bed="7"}')])
    )
    report = tmp_path / "report.html"
    watch, url = await receiving(commands, "watch", "--rules", rules, "--report", report)
    await post(f"{url}/v1/points", json={"series": "arm", "value": [1, 2, 3]})

    async def send_json():
        for part in senders.ecg_parts():
            await post(f"{url}/v1/points", json=standard(part))
            document = senders.as_json(senders.otlp_message(part)).replace(b'"ecg"', b'"json"')
            headers = BEARER | {"Content-Type": "application/json"}
            await post(f"{url}/v1/metrics", data=document, headers=headers)

    await asyncio.gather(
        send_json(), *(asyncio.to_thread(f, url) for f in (send_otlp, send_influx))
    )
    events = watch.events  # an answer means that its events are out
    for series in (
        'ecg{bed="7"}',
        senders.INFLUX_ECG,
        senders.OTLP_ECG,
        senders.OTLP_ECG.replace("ecg", "json"),
    ):
        senders.assert_pvcs_on_time([each for each in events if each["series"] == series], series)
    watch.process.terminate()
    assert await watch.status() == 143
    assert "answered 400: /api/v2/write: 'cpu idle='" in watch.errors
    assert report.exists()


async def test_a_real_prometheus_through_watch(commands, tmp_path):
    watch, url = await receiving(commands, "watch", *PVC_OPTIONS)
    async with scraping_ecg(tmp_path, f"{url}/api/v1/write", TOKEN):
        await until(lambda: len(watch.lines) >= 84)
    assert_pvcs(watch.events, PROMETHEUS_ECG)
    assert watch.events[0]["labels"] == {"bed": "7", "instance": "ward", "job": "beds"}
    watch.process.terminate()
    await watch.status()
    assert "answered" not in watch.errors
    assert "missing value" not in watch.errors


async def test_killing_feed_loses_no_acknowledged_point(commands, group):
    await group.create(2)
    options = [f"--{key}={group.table[key]}" for key in ("bootstrap", "input", "group")]
    feed, url = await receiving(commands, "feed", *options)
    for number, part in enumerate(senders.ecg_parts(500)):
        body = senders.remote_write(senders.time_series({"__name__": "ecg", "bed": "7"}, part))
        await post(f"{url}/api/v1/write", data=body)
        if number in (20, 50):  # at once, when an early answer would lose the most
            feed.kill()
            feed, url = await receiving(commands, "feed", *options)
    await asyncio.gather(*(asyncio.to_thread(f, url) for f in (send_otlp, send_influx)))
    feed.kill()
    async with group.serving([PVC_RULE]):
        await group.caught_up()
    events = [json.loads(event.to_json()) for event in await group.events()]
    for series in ('ecg{bed="7"}', senders.INFLUX_ECG, senders.OTLP_ECG):
        senders.assert_pvcs_on_time([each for each in events if each["series"] == series], series)


WRITERS = {
    "influx": (senders.as_lines, senders.INFLUX_ECG),
    "otlp": (lambda part: senders.otlp_message(part).SerializeToString(), senders.OTLP_ECG),
    "otlp_json": (lambda part: senders.as_json(senders.otlp_message(part)), senders.OTLP_ECG),
    "prometheus": (
        lambda part: senders.remote_write(senders.time_series({"__name__": "ecg"}, part)),
        "ecg",
    ),
}


@pytest.mark.parametrize("form", WRITERS)
async def test_a_topic_in_each_format_across_a_crash(form, group):
    await group.create(format=form)
    write, series = WRITERS[form]
    records = [(b"bed-7", write(part)) for part in senders.ecg_parts()]
    for some in (records[:5], [(b"bed-7", b'{"series": "a", "value": 1}'), *records[5:]]):
        await group.produce(some)
        async with group.serving([PVC_RULE], crash=True):
            await group.caught_up()
    assert_pvcs(await group.events(), series)
    [letter] = await group.dead_letters()
    assert 'set `format = "json"`' in letter["reason"]


@pytest.mark.slow
def test_the_demo_shows_the_alert_with_its_labels():
    for name in PROGRAMS:
        program(name, name)
    command = [sys.executable, "-m", "examples.prometheus_demo"]
    shown = subprocess.run(command, cwd=ROOT, env=ENVIRONMENT, capture_output=True, text=True)
    assert shown.returncode == 0, shown.stderr
    for line in ("to platform-on-call", "Rose to", "team = platform", "job = node"):
        assert line in shown.stdout
