"""`watch --metrics`."""

import json
import threading
from contextlib import closing

import aiohttp
import numpy as np
from prometheus_client.parser import text_string_to_metric_families

import streamsim as ss
from streamsim.formats.chunk import Chunk
from streamsim_connectors.runtime import status
from streamsim_connectors.runtime.sink import Sink
from streamsim_connectors.runtime.source import Source
from streamsim_connectors.runtime.watch import Watch
from tests.connectors.alerts.test_watch_alerts import PULSE, rules_file
from tests.support.kafka import MATCH, until
from tests.support.live import URL_SECRET, alert_toml
from tools.broker import free_port


async def get(port, path):
    try:
        async with aiohttp.request("GET", f"http://127.0.0.1:{port}/{path}") as response:
            return response.status, await response.text()
    except aiohttp.ClientError:
        return 0, "{}"


async def has_problems(port, *parts):
    async def just_these():
        code, body = await get(port, "health")
        problems = json.loads(body).get("problems")
        return code == (503 if parts else 200) and set(problems) == set(parts) and body

    return await until(just_these)


async def test_a_watch_shows_its_work_and_a_refusing_receiver(tmp_path, receiver, commands):
    port, receiver.usual = free_port(), 401
    rules = rules_file(tmp_path, alert_toml(receiver.url))
    watch = commands("watch", "-", "--rules", rules, "--metrics", port)
    await has_problems(port)  # before any input
    await watch.send("pump", PULSE)
    assert "HTTP 401" in await has_problems(port, "alert webhook")
    receiver.usual = 200
    await has_problems(port)
    text = (await get(port, "metrics"))[1]
    samples = (
        sample for family in text_string_to_metric_families(text) for sample in family.samples
    )
    values = {each.name.removeprefix("streamsim_"): each.value for each in samples}
    names = "points_total", "events_total", "series", "rules", "alert_delivered_total"
    assert [values[name] for name in names] == [len(PULSE), 1, 1, 1, 1]
    assert values["last_input_timestamp_seconds"] > 0
    assert URL_SECRET not in text
    assert await watch.status() == 0


async def test_health_fails_while_starting_stuck_or_full_but_not_while_idle(monkeypatch):
    monkeypatch.setattr(status, "STALL_SECONDS", 0.05)
    unstuck, more = threading.Event(), threading.Event()

    class Quiet(Source):
        name, names, problem = "quiet", (), None

        def __iter__(self):
            for name in "ab":
                yield Chunk([name], np.zeros(9, np.int32), np.ones(9), None)
                more.wait()

    class Stuck(Sink):
        def points(self, chunk):
            unstuck.wait()

    with closing(status.WatchStatus(str(port := free_port()))) as shown:
        assert "starting" in await has_problems(port, "watch")
        watch = Watch(ss.Monitor([MATCH], max_series=1), Quiet(), [shown, Stuck()])
        shown.follow(watch)
        threading.Thread(target=watch.run, daemon=True).start()
        assert "no progress" in await has_problems(port, "watch")
        unstuck.set()
        await has_problems(port)
        watch.source.problem = "the broker is away"
        await has_problems(port, "input")
        watch.source.problem, watch.source.refusals = None, 7
        assert "streamsim_refusals_total 7.0" in (await get(port, "metrics"))[1]
        more.set()
        await has_problems(port, "memory")
