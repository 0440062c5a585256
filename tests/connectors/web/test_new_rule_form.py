"""Watch for this in a browser, served by `streamsim watch --ui`."""

import asyncio
import threading

import numpy as np
from playwright.async_api import expect

import streamsim as ss
from streamsim.formats.chunk import Chunk
from streamsim_connectors.cli.rule_options import RuleSetup
from tests.connectors.web.test_live_page import PULSE, serving
from tests.connectors.web.test_story import BEGAN, write
from tests.support.kafka import MATCH, until
from tests.support.live import event, in_browser, noise

PIXELS = "(xs) => xs.map(live.form.picker.chart.view.frame.x_scale.s_compute)"


async def open_form(page):
    await page.get_by_role("button", name="Watch for this").click()
    await expect(page.locator("#trial-text")).not_to_be_empty()
    await page.evaluate("live.form.picker.chart.shown.then(() => {})")


async def points_at(page, *places):
    box = await page.locator("#stretch-chart").bounding_box()
    return [(box["x"] + x, box["y"] + 50) for x in await page.evaluate(PIXELS, list(places))]


async def shows(page, first, last):
    await expect(page.locator("#stretch output")).to_have_text([f"row {first}", f"row {last}"])


@in_browser
async def test_a_stuck_sensor_on_a_grid_is_caught_again_also_by_the_downloaded_rule(
    tmp_path, commands, page
):
    values = 20 + np.sin(np.arange(6000) / 70) + noise(6000)
    for start in (2000, 4500):
        values[start : start + 400] = values[start]
    lines = ["time,value", *(f"{BEGAN + second},{value}" for second, value in enumerate(values))]
    watch = commands("watch", "-", "--novelty", "--step", "2s", "--ui", "--listen", 0)
    write(watch, lines[:3001])
    await until(lambda: len(watch.lines) == 2)
    await page.goto(await watch.address())
    await open_form(page)
    await expect(page.locator("#new-rule-by option:checked")).to_have_text("Standing still")
    await expect(page.locator("#trial-text")).to_contain_text("this stretch and nothing else")
    await page.get_by_role("button", name="Add rule").click()
    async with page.expect_download() as download:
        await page.get_by_role("button", name="Download").click()
    await (await download.value).save_as(saved := tmp_path / "rule.toml")
    write(watch, lines[3001:])
    [again] = await until(lambda: [each for each in watch.events if each["kind"] == "match"])
    assert 4500 <= again["start_time"] - BEGAN < 4600

    (points := tmp_path / "points.csv").write_text("\n".join(lines))
    rerun = commands("watch", points, "--rules", saved)
    assert await rerun.status() == 0
    assert (len(rerun.events), rerun.events[-1]["start_time"]) == (2, again["start_time"])
    (other := tmp_path / "other.toml").write_text('[monitor]\nstep = "2s"')
    setup = RuleSetup([], {})
    for path in (other, saved):
        setup.add_file(path)
    assert len(setup.rules) == 1


@in_browser
async def test_the_stretch_moves_by_mouse_keyboard_and_touch(page):
    values = noise(101).cumsum().tolist()
    with serving() as server:
        server.events([event(1, start=0, end=101, values=values)])
        await page.goto(server.address)
        await open_form(page)
        await expect(page.locator("#trial-text")).to_contain_text("the rule is untried")
        for drag, stretch in [((70, 20), (20, 70)), ((71, 80), (20, 80))]:
            ends = await points_at(page, *drag)
            for point, press in zip(ends, (page.mouse.down, page.mouse.up), strict=True):
                await page.mouse.move(*point, steps=3)
                await press()
            await shows(page, *stretch)
        for slider, key in (("first", "ArrowRight"), ("last", "ArrowLeft")):
            await page.locator(f"#stretch-{slider}").press(key)
        await shows(page, 21, 79)

        touch = await page.context.new_cdp_session(page)
        places = await points_at(page, 21, 30, 40)
        for kind, (x, y) in zip(["touchStart", "touchMove", "touchMove"], places, strict=True):
            finger = {"type": kind, "touchPoints": [{"x": x, "y": y}]}
            await touch.send("Input.dispatchTouchEvent", finger)
        await touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        await shows(page, 40, 79)
        # The answer sets the limit, which must not happen while it is being filled in.
        await expect(page.locator("#trial")).to_have_attribute("aria-busy", "false")
        await page.get_by_label("Min. correlation").fill("0.97")
        await page.keyboard.press("Enter")
        await expect(page.locator("#rules")).to_contain_text("surge/again-1")
        added = server.rules[-1].rule.to_dict()
    assert (added["template"], added["min_correlation"]) == (values[40:80], 0.97)


@in_browser
async def test_a_rule_for_every_series_is_tried_on_the_others(page):
    with serving() as server:
        for name, values in {"a": PULSE, "b": np.tile(PULSE, 2), "c": noise(200)}.items():
            server.points(Chunk([name], np.zeros(len(values), np.int32), values, None))
        server.events(ss.Monitor([MATCH], shapes=True).extend("a", PULSE))
        await page.goto(server.address)
        await open_form(page)
        await expect(page.locator("#trial-text")).to_contain_text(
            "nothing else. In 2 other series it would have matched 2 stretches, in 1 of them."
        )


@in_browser
async def test_cancel_while_it_is_adding_leaves_no_rule(page):
    with serving() as server:
        add, begun, may_go_on = server.add, threading.Event(), threading.Event()

        async def slow_add(rule):
            begun.set()
            await asyncio.to_thread(may_go_on.wait, 60)
            await add(rule)

        server.add = slow_add
        server.events([event(1, start=0, end=len(PULSE), values=PULSE.tolist())])
        await page.goto(server.address)
        await open_form(page)
        await page.get_by_role("button", name="Add rule").click()
        await until(begun.is_set)
        await page.get_by_role("button", name="Cancel").click()
        may_go_on.set()
        await expect(page.locator("#toast")).to_have_text("Cancelled. No rule was added.")
        assert [rule.name for rule in server.rules] == ["bump"]
