"""What the live page tells someone who was woken, from `streamsim watch --ui`."""

import time
from contextlib import closing

import numpy as np
from playwright.async_api import expect
from yarl import URL

from streamsim.formats.chunk import Chunk
from streamsim_connectors.alerts.sink import AlertSink
from streamsim_connectors.web import event_store
from tests.connectors.web.test_live_page import PULSE, serving
from tests.support.kafka import BUMP, MATCH, rules_toml, until
from tests.support.live import Receiver, destination, event, in_browser, noise

BEGAN = 1_700_000_000
CHART = "Object.fromEntries(%s.map((name) => [name, live.detail.chart[name].data]))"
CHOSEN = "#feed [aria-selected] .name"


def write(watch, lines):
    watch.process.stdin.write("".join(f"{line}\n" for line in lines).encode())
    watch.process.stdin.flush()


@in_browser
async def test_a_step_and_a_spike_are_told_apart_and_last_through_a_restart(
    tmp_path, commands, page
):
    flow = {name: 5 + noise(700, seed) for seed, name in enumerate(["step-1", "step-2", "spike"])}
    flow["step-1"][560:] += 4
    flow["step-2"][561:] += 4
    flow["spike"][400] += 4
    arguments = ["watch", "-", "--novelty", "--channels", "--state", tmp_path / "s"]
    watch = commands(*arguments, "--ui", "--listen", 0)
    rows = (f"{BEGAN + 10 * n},{name},1,{flow[name][n]}" for n in range(700) for name in flow)
    write(watch, ["time,series,heat,flow", *rows])
    await until(lambda: len(watch.lines) == 4)
    await page.goto(address := await watch.address())

    listed = page.locator("#feed .row")
    await expect(listed).to_contain_text(["step-1 and 1 moreOpen", "spikeOver"])
    await expect(page.locator("#sentence")).to_contain_text("flow rose to 8.98, expected")
    await expect(page.locator("#timing")).to_contain_text("Began at 2023-11-14 23:46:40 UTC, ")
    await expect(page.locator("#timing")).to_contain_text("years ago. It is not over.")
    await expect(page.locator("#detail-channel option:checked")).to_have_text("flow")
    await expect(page.locator("#legend")).to_contain_text("The seriesThis eventExpected range")
    drawn = await page.evaluate(CHART % ["series", "expected", "onset"])
    assert drawn["series"]["x"] == [BEGAN + 10 * row for row in range(560 - 128, 700)]
    assert drawn["series"]["y"] == flow["step-1"][560 - 128 :].tolist()
    assert drawn["expected"]["y0"][0] < 5 < drawn["expected"]["y1"][0] < 9
    assert drawn["onset"]["x0"] == [BEGAN + 5600]
    await page.get_by_role("button", name="List them").click()
    await expect(listed.locator(".name")).to_have_text(["step-2", "step-1"])
    await page.get_by_role("button", name="Back to all events").click()
    await listed.filter(has_text="spike").click()
    await expect(page.locator("#incident")).to_contain_text("flow recovered after")

    link, told = page.url, await page.locator("#sentence").inner_text()
    watch.process.terminate()
    await expect(page.locator("#status")).to_have_text("Stopped")
    await expect(page.locator("#banner")).to_contain_text("stopped by SIGTERM")
    await watch.status()
    await page.goto("about:blank")
    watch = commands(*arguments, "--ui", "--listen", URL(address).port)
    await watch.address()
    write(watch, ["time,series,heat,flow", f"{BEGAN + 7000},spike,1,5"])
    await page.goto(link)
    await expect(page.locator("#sentence")).to_have_text(told)
    await expect(page.locator(CHOSEN)).to_have_text("spike")
    await expect(page.locator("#legend")).to_contain_text("The seriesThis eventExpected range")
    values = (await page.evaluate(CHART % ["series"]))["series"]["y"]
    assert (len(values) > 256, values) == (True, flow["spike"][272:][: len(values)].tolist())

    write(watch, [f"{BEGAN + 7010},spike,1,not a number"])
    await expect(page.locator("#status")).to_have_text("Failed")
    await expect(page.locator("#banner")).to_contain_text("not a number")
    assert await watch.status() == 2


@in_browser
async def test_an_old_event_keeps_its_template_when_the_rule_is_edited(tmp_path, commands, page):
    rules, points = tmp_path / "rules.toml", tmp_path / "points.csv"
    for run, template in enumerate([BUMP, -BUMP]):
        rules.write_text(rules_toml([MATCH.replace(template=template)]))
        points.write_text("value\n" + "\n".join(map(str, PULSE * (1 - 2 * run))))
        arguments = "--rules", rules, "--state", tmp_path / "state", "--ui", "--listen", 0
        await (watch := commands("watch", points, *arguments)).says("The input has ended")
        if not run:
            watch.kill()
    await page.goto(await watch.address())
    for row, sign in ((1, 1), (0, -1)):
        await page.locator("#feed .row").nth(row).click()
        await expect(page.locator("#facts")).to_contain_text("40:72" if row else "152:184")
        drawn = await page.evaluate(CHART % ["reference"])
        np.testing.assert_allclose(drawn["reference"]["y"], 3 * sign * BUMP, atol=0.05)


@in_browser
async def test_the_address_the_list_and_the_detail_agree(page, monkeypatch):
    async def all_show(number):
        await expect(page.locator("#detail-series")).to_have_text(f"pump-{number}")
        await expect(page.locator(CHOSEN)).to_have_text(f"pump-{number}")
        assert f"event=e{number}" in page.url

    monkeypatch.setattr(event_store, "MAX_EVENTS", 650)
    with serving() as server:
        stamps = [
            {"start_time": BEGAN + 60.0 * n, "end_time": BEGAN + 60.0 * n + 3} for n in range(700)
        ]
        server.events([event(number, **stamp) for number, stamp in enumerate(stamps)])
        await page.goto(f"{server.address}#event=e0")
        await expect(page.locator("#detail-empty")).to_contain_text("not among those that are kept")
        await expect(page.locator("#feed .row")).to_have_count(100)
        assert await page.locator(CHOSEN).count() == 0
        await page.goto(f"{server.address}#event=e200")
        await all_show(200)
        await page.get_by_label("Filter by series").fill("p-33")
        await all_show(339)
        await page.reload()
        await all_show(339)
        await expect(page.locator("#feed .row")).to_have_count(10)
        await page.get_by_label("Filter by series").fill("")
        for first in range(699, 99, -100):
            await all_show(first)
            await page.get_by_role("button", name="Older").click()
        await expect(page.locator("#feed-note")).to_have_text("56 older events no longer kept")
        await page.get_by_label("Up to").fill("2023-11-15T03:13")
        await all_show(300)


@in_browser
async def test_the_status_tells_of_a_quiet_input_and_remembers_a_lost_alert(tmp_path, page):
    async with Receiver() as receiver:
        receiver.script = [400]
        target = destination(receiver.url)
        with closing(AlertSink({tmp_path: [target]})) as alerts, serving(alerts=alerts) as server:
            server.arrivals.note(time.time() - 600)
            await page.goto(server.address)
            await expect(page.locator("#status")).to_have_text("No data")
            await expect(page.locator("#age")).to_have_text("Last point 10 min ago")
            for number in (1, 2):
                alerts.events([event(number)])
                await until(lambda: len(receiver.requests) == number)  # noqa: B023
            await until(lambda: len(alerts.failures()) == 1)
            server.events([event(2)])
            server.points(Chunk(["a"], np.zeros(1, np.int32), np.ones(1), np.array([BEGAN * 1e3])))
            await expect(page.locator("#status")).to_have_text("Live, with warnings")
            await expect(page.locator("#age")).to_contain_text("years ago")
            await expect(page.locator("#failures")).to_contain_text(
                "1 alert could not be delivered"
            )
            [[sent]] = [message["descriptions"] for message in receiver.accepted]
            await expect(page.locator("#sentence")).to_have_text(sent.partition(": ")[2])


@in_browser
async def test_dropped_points_are_counted_on_the_page(commands, page):
    watch = commands("watch", "-", "--novelty", "--lateness", 0, "--ui", "--listen", 0)
    seconds = [*range(50), *range(60, 100), 55, *range(100, 120)]
    write(watch, ["time,value", *(f"{BEGAN + second},{second % 7}" for second in seconds)])
    watch.process.stdin.close()
    await watch.says("The input has ended")
    await page.goto(await watch.address())
    await expect(page.locator("#failures")).to_contain_text("1 point: dropped as too late")


@in_browser
async def test_a_plus_in_the_token_and_whole_names_on_a_phone(page):
    token, names = (
        "ab+cd/0123456789==",
        [f"plant-north/line-3/pump-{n}/outlet_pressure" for n in "AB"],
    )
    await page.set_viewport_size({"width": 360, "height": 700})
    with serving(token=token) as server:
        server.events([event(number, series=name) for number, name in enumerate(names)])
        await page.goto(f"{server.address}#token={token}")
        await expect(page.locator("#feed .name")).to_have_text(names[::-1])
        cut = """all => all.filter((node) => node.getBoundingClientRect().right > 360
            || node.parentNode.scrollWidth > node.parentNode.offsetWidth + 1).length"""
        assert await page.locator("#feed .name, #detail-series").evaluate_all(cut) == 0
