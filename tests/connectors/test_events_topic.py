"""`streamsim alerts` and `streamsim dashboard` against a real broker."""

import asyncio
import json
import subprocess

import aiohttp
import numpy as np
from playwright.async_api import expect
from yarl import URL

import streamsim as ss
from streamsim_connectors.alerts.topic import dead_letter_topic
from streamsim_connectors.kafka.clients import open_admin
from streamsim_connectors.kafka.control import list_rules
from streamsim_connectors.kafka.topics import Topic, ensure_topics
from tests.support.kafka import BUMP, MATCH, rules_toml, until
from tests.support.live import (
    MARKUP,
    URL_SECRET,
    Receiver,
    alert_toml,
    event,
    noise,
    opened,
    program,
    resolved,
)

DRAWN = "[live.detail.chart.series.data.x, live.detail.chart.series.data.y]"


async def publish(group, events):
    await ensure_topics(group.settings, Topic(group.settings.output, 3))
    await group.produce([(e.series.encode(), e.to_json()) for e in events], group.settings.output)


async def committed(group, alert):
    async with open_admin(group.settings) as admin:
        offsets = await admin.list_consumer_group_offsets(f"{group.settings.group}-alerts-{alert}")
    return sum(entry.offset for entry in offsets.values())


def rules_file(group, *alerts, rules=()):
    path = group.folder / "live.toml"
    path.write_text(rules_toml(rules, kafka=group.table) + "".join(alerts))
    return path


async def test_every_event_is_delivered_or_buried_across_faults_and_a_kill(
    group, receiver, commands
):
    events = [event(n, rule="refused" if n % 10 == 0 else f"rule-{n % 3}") for n in range(900)]
    path = rules_file(group, alert_toml(receiver.url, timeout=1))
    receiver.usual = answer = lambda body: 422 if b"refused" in body else 200
    await publish(group, events[:300])
    first = commands("alerts", path)
    await first.says("sending")

    async def settled(count):
        return await committed(group, "webhook") == count

    await until(lambda: len(set(receiver.ids)) == 270)
    await until(lambda: settled(300))
    receiver.script, receiver.usual = [answer, 500, (429, {"Retry-After": "1"})], "hang"
    await publish(group, events[300:600])
    await until(lambda: receiver.requests[-1].answer == "hang")
    first.kill()
    assert await committed(group, "webhook") < 600

    receiver.script, receiver.usual = ["hang", "drop"], answer
    await publish(group, events[600:])
    second = commands("alerts", path)
    await until(lambda: settled(900))
    letters = [json.loads(r.value) for r in await group.records(dead_letter_topic(group.settings))]
    assert set(receiver.ids) == {each.id for each in events if each.rule != "refused"}
    assert {letter["event"]["id"] for letter in letters} == {each.id for each in events[::10]}
    second.process.terminate()
    assert await second.status() == 0
    assert URL_SECRET not in first.errors + second.errors + str(letters)


async def test_one_stuck_receiver_holds_up_no_other_and_shows_in_metrics(group, receiver, commands):
    promtool = program("prometheus", "promtool")
    async with Receiver() as stuck:
        stuck.usual = "hang"
        alerts = alert_toml(stuck.url, name="stuck", timeout=0.3), alert_toml(receiver.url)
        await publish(group, [event(0)])
        sender = commands("alerts", rules_file(group, *alerts), "--metrics", 0, "--skip-old")
        port = (await sender.says(r'"port": (\d+)'))[1]
        await publish(group, [event(1)])
        await sender.says("stuck: no answer")
        await publish(group, [event(2)])
        await until(lambda: "e2" in receiver.ids)

        async def metrics():
            async with aiohttp.request("GET", f"http://127.0.0.1:{port}/metrics") as response:
                text = await response.text()
            return 'streamsim_alert_delivered_total{alert="webhook"} 2.0' in text and text

        text = await until(metrics, 10)
    assert receiver.ids == ["e1", "e2"]
    assert 'streamsim_alert_failing{alert="stuck"} 1.0' in text
    assert "process_cpu_seconds_total" in text
    subprocess.run([promtool, "check", "metrics"], input=text.encode(), check=True)


async def test_skip_old_applies_once_and_dead_letters_can_be_resent(group, receiver, commands):
    path = rules_file(group, alert_toml(receiver.url))
    await publish(group, [event(0)])
    first = commands("alerts", path, "--skip-old")
    await first.says("sending")
    first.process.terminate()
    assert await first.status() == 0
    await publish(group, [event(1)])
    receiver.script, receiver.usual = [], 404
    second = commands("alerts", path, "--skip-old", "--metrics", 0)
    port = (await second.says(r'"port": (\d+)'))[1]
    await second.says("NO ALERTS ARRIVE")
    async with aiohttp.request("GET", f"http://127.0.0.1:{port}/health") as response:
        assert (await response.json())["problems"] == {"webhook": "the receiver answered HTTP 404"}
    receiver.usual = 400
    await second.says("dead letters: 1")
    second.kill()

    for answer, status, ids in ((400, 1, []), (200, 0, ["e1"]), (200, 0, ["e1"])):
        receiver.usual = answer
        resend = commands("resend", "alerts", path)
        assert (await resend.status(), receiver.ids) == (status, ids), resend.errors


async def test_incidents_fire_through_restarts_and_a_handover(group, alertmanager, commands):
    options = {"resend_interval": 0.5, "min_firing": 0}
    path = rules_file(group, alert_toml(alertmanager.url, "alertmanager", **options))
    series = [f"pump-{number}" for number in range(9)]
    await alertmanager.start(group_wait="1h")
    await publish(group, map(opened, range(9)))
    first = commands("alerts", path)

    async def settled():
        return await committed(group, "alertmanager") == 9

    await first.says("sending")
    await until(settled)
    first.kill()
    await alertmanager.start()
    commands("alerts", path)
    await until(lambda: alertmanager.told() == set(series))

    await commands("alerts", path).says("sending")

    async def shared():
        async with open_admin(group.settings) as admin:
            name = f"{group.settings.group}-alerts-alertmanager"
            [response] = await admin.describe_consumer_groups([name])
        [described] = response.to_object()["groups"]
        return described["state"] == "Stable" and len(described["members"]) == 2

    await until(shared)
    await publish(group, map(resolved, range(1, 9)))
    await alertmanager.holds("pump-0")
    await alertmanager.start()
    await asyncio.sleep(2)  # for a process that wrongly kept another's alerts to send them
    await alertmanager.holds("pump-0")


async def test_a_workers_metrics_pass_promtool(group, commands):
    promtool = program("prometheus", "promtool")
    await group.create(metrics=0)
    worker = commands("serve", rules_file(group, rules=[ss.MatchRule('a "b"\\\n', BUMP)]))
    port = (await worker.says(r'"port": (\d+)'))[1]
    await send(group, "pump", np.concatenate([noise(50), BUMP, noise(50)]))

    async def metrics():
        async with aiohttp.request("GET", f"http://127.0.0.1:{port}/metrics") as response:
            return b"streamsim_events_total{" in (text := await response.read()) and text

    subprocess.run([promtool, "check", "metrics"], input=await until(metrics), check=True)


async def send(group, series, values):
    await group.produce([(series.encode(), json.dumps({"values": list(values)}).encode())])


async def test_watch_for_this_makes_a_repeat_incident_alert(group, receiver, commands, own_page):
    page = own_page

    def signal(seed, start):
        values = np.sin(np.arange(2400) * np.pi / 25) + noise(2400, seed)
        values[start : start + 50] = np.sin(np.arange(50) * np.pi / 8) + noise(50, seed)
        return values

    def matches():
        sent = [each for message in receiver.accepted for each in message["events"]]
        return [each for each in sent if each["kind"] == "match"]

    await group.create(partitions=2)
    rules = [ss.NoveltyRule("odd", 64), MATCH.replace(series="fan")]
    path = rules_file(group, alert_toml(receiver.url, rules="odd"), rules=rules)
    await page.goto(await commands("dashboard", path, "--listen", 0).address())
    await expect(page.locator("#banner")).to_contain_text("Waiting for the first worker")
    commands("alerts", path)
    async with group.serving(rules):
        await send(group, MARKUP, signal(1, 2000))
        await until(lambda: receiver.ids)
        await expect(page.locator("#detail-series")).to_have_text(MARKUP)
        await expect(page.locator("#legend")).to_contain_text("Closest earlier window")
        await expect(page.locator("#legend")).to_contain_text("The series")
        rows, values = await page.evaluate(DRAWN)
        assert values == signal(1, 2000)[rows].tolist()
        await page.get_by_role("button", name="Watch for this").click()
        await expect(page.locator("#new-rule-alerts")).to_have_text("Its alerts go to webhook.")
        await expect(page.locator("#trial-text")).to_contain_text("In the 2,400 points")
        await expect(page.locator("#trial-text")).to_contain_text("this stretch and nothing else")
        held = asyncio.Queue()
        await page.route("**/api/rules/add", held.put, times=1)
        await page.get_by_role("button", name="Add rule").click()
        answer = await (route := await held.get()).fetch()  # published, and the page is yet to hear
        await page.get_by_role("button", name="Cancel").click()
        await route.fulfill(response=answer)
        await expect(page.locator("#toast")).to_contain_text("No rule was added")
        assert [rule.name for rule in await list_rules(group.settings)] == ["odd", "bump"]
        await page.get_by_role("button", name="Watch for this").click()
        await page.get_by_role("button", name="Add rule").click()
        await expect(page.locator("#toast")).to_have_text("Watching for odd/again-1.")

        await group.caught_up(control=5)
        await send(group, MARKUP, signal(2, 2013))
        await until(matches)
        await page.get_by_label("Filter by rule").select_option("odd/again-1")
        await expect(page.locator("#feed .row")).to_have_count(1)
        await page.locator("#feed .row", has_text="odd/again-1").click()
        await expect(page.locator("#legend")).to_contain_text("Template")

        await send(group, "fan", np.concatenate([noise(50), BUMP, noise(50)]))
        await page.get_by_label("Filter by rule").select_option("bump")
        await page.locator("#feed .row", has_text="fan").first.click()
        await expect(page.locator("#detail-series")).to_have_text("fan")
        await expect(page.locator("#legend")).to_contain_text("Template")
    [again] = matches()
    assert again["rule"] == "odd/again-1"
    assert abs(again["start"] - (2400 + 2013)) <= 2
    assert await page.locator("img").count() == 0


async def test_the_dashboard_tells_an_incident_from_the_input_topic(group, commands, own_page):
    page, began = own_page, 1_700_000_000
    values = np.concatenate([noise(600), 9 + noise(20), noise(300, 1)])

    async def send_rows(rows):
        points = ({"time": 1000 * (began + row), "value": values[row]} for row in rows)
        encoded = [json.dumps(point).encode() for point in points]
        await group.produce([(key, each) for each in encoded for key in (b"a", b"b", b"c", b"d")])

    await group.create(partitions=1)
    rules = [ss.NoveltyRule("odd", shape=False, series=["a", "b"])]
    arguments = "dashboard", rules_file(group, rules=rules), "--listen"
    dashboard = commands(*arguments, 0)
    async with group.serving(rules):
        await send_rows(range(610))
        await group.caught_up()
        await page.goto(address := await dashboard.address())
        await expect(page.locator("#feed .row")).to_contain_text(["a and 1 moreOpen"])
        await expect(page.locator("#sentence")).to_contain_text("Rose to 9")
        await expect(page.locator("#timing")).to_contain_text("2023-11-14 22:23:20 UTC")
        await expect(page.locator("#age")).to_contain_text("Last point")
        await send_rows(range(610, 920))
        await group.produce([(b"a", b"not a point")])
        await expect(page.locator("#timing")).to_contain_text("Ended at")
        await expect(page.locator("#failures")).to_contain_text("were set aside")

    link = page.url
    dashboard.kill()
    await page.goto("about:blank")
    await commands(*arguments, URL(address).port).address()
    await page.goto(link)
    await expect(page.locator("#legend")).to_contain_text("The seriesThis eventExpected range")
    await expect(page.locator("#timing")).to_contain_text("Ended at")

    async def is_whole():
        return (await page.evaluate(DRAWN))[0][-1] > began + 800

    await until(is_whole)
    times, drawn = await page.evaluate(DRAWN)
    assert times == list(range(began + 600 - 128, times[-1] + 1))
    assert drawn == values[np.array(times) - began].tolist()
    await expect(page.locator("#age")).to_contain_text("Last point")
