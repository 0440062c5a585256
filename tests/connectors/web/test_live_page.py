"""The live page in a browser, served by `streamsim watch --ui`."""

import asyncio
import threading
import tomllib
from contextlib import closing

import numpy as np
from playwright.async_api import expect
from yarl import URL

import streamsim as ss
from streamsim_connectors.alerts.sink import AlertSink
from streamsim_connectors.files.added_rules import AddedRules
from streamsim_connectors.web.access import Access
from streamsim_connectors.web.watch import LivePage
from tests.support.kafka import BUMP, MATCH, rules_toml, until
from tests.support.live import MARKUP, URL_SECRET, Receiver, destination, event, in_browser, noise
from tests.support.regime_data import regimes

TOKEN = "0123456789abcdef"
PULSE = np.concatenate([noise(40), 3 * BUMP + noise(32), noise(40)])


def serving(port=0, token="", alerts=None):
    server = LivePage(Access("127.0.0.1", port, token), "test", AddedRules(), alerts)
    server.begin(ss.Monitor([MATCH]), threading.Lock())
    return closing(server)


@in_browser
async def test_watch_for_this_by_keyboard_lasts_through_a_restart(tmp_path, commands, page):
    rules = tmp_path / "rules.toml"
    rules.write_text(rules_toml([MATCH.replace(min_correlation=0.99)]))
    arguments = ["watch", "-", "--rules", rules, "--state", tmp_path / "state", "--ui", "--listen"]
    watch = commands(*arguments, 0)
    await page.goto(address := await watch.address())
    await expect(page.locator("#feed-empty")).to_contain_text("No events yet")
    await watch.send(MARKUP, PULSE)
    await until(lambda: watch.lines)  # the first run compiles
    await expect(page.locator("#detail-series")).to_have_text(MARKUP)
    drawn = await page.evaluate("['marked', 'reference'].map((l) => live.detail.chart[l].data.y)")
    assert drawn[0] == PULSE[40:72].tolist()
    np.testing.assert_allclose(drawn[1], 3 * BUMP, atol=0.05)

    for key in ["/", "Tab", "Tab", "Tab", "ArrowDown", "Enter", "Enter"]:
        await page.keyboard.press(key)
    await expect(page.locator("#stretch-first")).to_be_focused()
    await page.get_by_label("Rule name").fill("bump")
    await page.keyboard.press("Enter")
    await expect(page.locator("#new-rule-error")).to_contain_text("already")
    await page.get_by_label("Rule name").fill(MARKUP)
    await page.keyboard.press("Enter")
    await expect(page.locator("#rules li").first).to_contain_text(MARKUP)
    await watch.send("fan", PULSE)
    await expect(page.locator("#feed .row", has_text="fan")).to_have_count(2)
    await expect(page.locator("#rules .rate")).to_have_text(["1", "2"])
    assert await page.locator("img").count() == 0
    async with page.expect_download() as download:
        await page.get_by_role("button", name="Download").click()
    [saved] = tomllib.loads((await (await download.value).path()).read_text())["rule"]
    assert (saved["name"], saved["template"]) == (MARKUP, PULSE[40:72].tolist())

    watch.kill()
    await expect(page.locator("#status")).to_have_text("Disconnected")
    await expect(page.locator("#banner")).to_contain_text("does not answer")
    watch = commands(*arguments, URL(address).port)
    await watch.send("later", PULSE)
    await expect(page.locator("#feed .row .name")).to_contain_text(["later", "later", "fan", "fan"])
    await expect(page.locator("#status")).to_have_text("Live")
    page.once("dialog", lambda dialog: dialog.accept())
    await page.get_by_role("button", name="Remove").click()
    await expect(page.locator("#rules li")).to_have_count(1)
    await watch.send("last", PULSE)
    watch.process.stdin.close()
    await expect(page.locator("#status")).to_have_text("Input ended")
    await watch.says("Ctrl-C closes the page")
    watch.process.terminate()
    assert await watch.status() == 0
    assert [each["rule"] for each in watch.events if each["series"] == "last"] == ["bump"]


@in_browser
async def test_a_link_from_an_alert_asks_for_the_token_and_opens_its_event(page):
    await page.set_viewport_size({"width": 360, "height": 700})
    await page.emulate_media(color_scheme="dark")
    with serving(token=TOKEN) as server:
        server.events([event(number, series=f"{number}" * 300) for number in range(300)])
        await page.goto(f"{server.address}#event=e7")
        for token in ("not the right one", TOKEN):
            await page.get_by_label("Token", exact=True).fill(token)
            await page.keyboard.press("Enter")
            await expect(page.locator("#sign-in-error")).to_have_text("That token was refused.")
        await expect(page.locator("#detail-series")).to_have_text("7" * 300)
        assert await page.evaluate("document.documentElement.scrollWidth") == 360
        await page.get_by_role("button", name="Older").click()
        await expect(page.locator("#feed .row .name").first).to_contain_text("199199")


@in_browser
async def test_a_token_in_the_address_is_used_and_taken_out(page):
    with serving(token=TOKEN) as server:
        server.events([event(1), event(2)])
        await page.goto(f"{server.address}#token=pasted…")
        await expect(page.locator("#status")).to_have_text("Locked")
        await page.goto(f"{server.address}#token={TOKEN}&event=e1")
        await expect(page.locator("#detail-series")).to_have_text("pump-1")
        assert await page.evaluate("location.hash") == "#event=e1"


@in_browser
async def test_it_says_whom_a_rule_wakes_and_when_a_receiver_fails(tmp_path, page):
    async with Receiver() as receiver:
        receiver.usual = 503
        target = destination(receiver.url, name="on-call", rules="surge", series="pump-*")
        with closing(AlertSink({tmp_path: [target]})) as alerts, serving(alerts=alerts) as server:
            for sink in (alerts, server):
                sink.events([event(1)])
            await page.goto(server.address)
            await expect(page.locator("#failures")).to_have_text(
                "Alert on-call is failing: the receiver answered HTTP 503."
            )
            receiver.usual = 200
            await expect(page.locator("#rules li")).to_contain_text("alerts nobody")
            await page.get_by_role("button", name="Watch for this").click()
            await expect(page.locator("#new-rule-alerts")).to_have_text("Its alerts go to on-call.")
            await page.get_by_label("Rule name").fill("flutter")
            await expect(page.locator("#new-rule-alerts")).to_contain_text("will wake nobody")
            await page.get_by_label("Rule name").fill("surge/flutter")
            await page.keyboard.press("Enter")
            await expect(page.locator("#rules li").first).to_contain_text("alerts on-call")
            await expect(page.locator("#failures")).to_be_hidden()
            assert server.receivers("surge", "fan") == []
            assert URL_SECRET not in await page.content()


@in_browser
async def test_in_a_flood_of_events_it_keeps_up_and_can_be_used(page):
    with serving() as server:
        shape, flowing = noise(256).tolist(), True

        async def flood():
            # It never catches up, which would starve the test itself on a busy machine.
            while flowing:
                due = range(server.recent.total, server.recent.total + 50)
                server.events([event(number, end=266, values=shape) for number in due])
                await asyncio.sleep(0.05)

        server.events([event(0, rule="rare", kind="novelty")])
        await page.goto(server.address)
        task = asyncio.create_task(flood())
        await until(lambda: server.recent.total > 2000)
        await expect(row := page.locator("#feed .row").nth(2)).to_be_visible()
        await page.get_by_role("button", name="Pause").click()
        await expect(page.locator("#pause")).to_have_text("Resume · 100+ new")
        await row.click()
        await expect(page.locator("#detail-series")).to_have_text(
            await row.locator(".name").inner_text()
        )
        await page.locator("#pause").click()
        await page.get_by_label("Filter by kind").select_option("novelty")
        await expect(page.locator("#feed .row .name")).to_have_text(["pump-0"])
        await page.get_by_label("Filter by kind").select_option("")
        flowing = False
        await task
        newest = page.locator("#feed .row .name").get_by_text(f"pump-{server.recent.total - 1}")
        await expect(newest).to_be_visible()
        assert await page.locator("#feed .row").count() <= 101


@in_browser
async def test_an_unknown_kind_gets_a_colour_a_filter_and_its_own_facts(page):
    details = {"level": 2.5, "cause": MARKUP, "channels": ["x"]}
    bare = {"distance": None, "correlation": None}
    with serving() as server:
        server.events([event(1), event(2, kind="leak", details=details, **bare)])
        await page.goto(server.address)
        facts = page.locator("#facts div")
        await expect(page.locator("#sentence")).to_contain_text("Leak, level 2.5")
        shown = await facts.all_text_contents()
        assert shown[-3:] == ["level2.5", f"cause{MARKUP}", 'channels["x"]']
        script = "all => all.map((node) => getComputedStyle(node).color)"
        colors = await page.locator("#feed .kind, #feed .when, #feed .name").evaluate_all(script)
        assert len(set(colors)) == 4
        line = await page.evaluate("live.detail.chart.chart.tinted[1][0].line_color")
        assert line["value"].startswith("hsl(")
        await page.get_by_label("Filter by kind").select_option("leak")
        await expect(page.locator("#feed .row .name")).to_have_text(["pump-2"])


@in_browser
async def test_watch_for_this_keeps_the_events_transform(page):
    counter = np.cumsum(PULSE)
    monitor = ss.Monitor([MATCH.replace(transform="diff")], shapes=True)
    with serving() as server:
        server.events(monitor.extend("s", counter))
        await page.goto(server.address)
        await page.get_by_role("button", name="Watch for this").click()
        await expect(page.locator("#new-rule-note")).to_contain_text("the diff of the values")
        await page.get_by_role("button", name="Add rule").click()
        await expect(page.locator("#rules")).to_contain_text("bump/again-1")
        [again] = ss.Monitor([server.rules[-1].rule]).extend("s", counter)
    assert (again.rule, again.start, again.transform) == ("bump/again-1", 40, "diff")


@in_browser
async def test_a_change_of_regime_is_told_and_drawn(commands, page):
    watch = commands("watch", "-", "--regimes", "--ui", "--listen", 0)
    await page.goto(await watch.address())
    await watch.send("pump", regimes("ABA"))
    await until(lambda: len(watch.lines) == 2)
    await expect(page.locator("#feed .row")).to_have_count(2)
    await expect(page.locator("#detail")).to_contain_text("Returned to regime 0")
    drawn = await page.evaluate("live.detail.chart.marked.data.y")
    event = watch.events[-1]
    assert drawn == regimes("ABA")[event["start"] : event["end"]].tolist()
