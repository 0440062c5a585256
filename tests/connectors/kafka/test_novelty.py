import json

import aiohttp

import streamsim as ss
from streamsim_connectors.kafka.control import remove_rule
from tests.support.kafka import until
from tests.support.streams import noise
from tools.broker import free_port


async def test_an_incident_names_its_channel_outlives_a_crash_and_ends_with_its_rule(group):
    port, rules = free_port(), [ss.NoveltyRule("odd", channels=2)]
    await group.create(format={"series": "id", "channels": ["flow", "heat"]})
    values = noise((600, 2))
    values[590:, 1] += 40
    points = [{"id": "a", "flow": flow, "heat": heat} for flow, heat in values.tolist()]
    await group.produce([(b"a", json.dumps(point).encode()) for point in points])
    async with group.serving(rules, crash=True):
        await group.caught_up()

    async def end_is_counted():
        async with aiohttp.request("GET", f"http://127.0.0.1:{port}/metrics") as response:
            text = await response.text()
        assert "streamsim_events_total{" not in text
        return 'streamsim_resolved_total{rule="odd"} 1' in text

    group.table["metrics"] = port
    async with group.serving(rules):
        await remove_rule(group.settings, "odd")
        await group.caught_up(control=2)
        await until(end_is_counted)
    page, end = await group.events()
    assert (page.onset, page.channels) == (590, ["heat"])
    assert (end.change, end.incident, end.channels) == ("unwatched", page.id, ["heat"])
