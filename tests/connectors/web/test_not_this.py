"""Not this: its store, and the button under `watch --ui` and under `dashboard`."""

import json
from collections import Counter

import numpy as np
import pytest
from playwright.async_api import expect
from yarl import URL

import streamsim as ss
from streamsim.formats.chunk import Chunk
from streamsim_connectors.files.added_rules import AddedRules
from streamsim_connectors.files.saved_monitor import start_monitor
from streamsim_connectors.kafka.control import ControlLog, Dismiss, Remove
from streamsim_connectors.runtime.dismissals import Dismissal, basis_of, with_dismissals
from streamsim_connectors.web import not_this
from tests.connectors.web.test_live_page import serving
from tests.connectors.web.test_server import call
from tests.support.kafka import BUMP, MATCH, PHASE, rules_toml, until
from tests.support.live import event, in_browser, noise

WIDE = np.exp(-(((PHASE - 0.4) / 0.24) ** 2))  # it matches BUMP, and is something else
FANS = MATCH.replace(series="fan*")


def pulse(shape, seed):
    return np.concatenate([noise(40, seed), 3 * shape + noise(32, seed + 1), noise(40, seed + 2)])


def load(height, seed):
    values = 5 + noise(1500, seed)
    values[1000:1030] += height
    return values


def dismissal(entry=WIDE, rule=MATCH, identity="e1"):
    return Dismissal(identity, rule.name, basis_of(rule), "fan", 0.0, np.asarray(entry).tolist())


def test_a_dismissal_outlasts_a_new_threshold_but_not_a_new_template():
    edits = [MATCH.replace(min_correlation=0.7), MATCH.replace(template=-BUMP)]
    counts = [len(with_dismissals([rule], [dismissal()])[0].unless) for rule in edits]
    assert counts == [1, 0]


def test_a_bad_dismissal_is_passed_over_and_a_removed_rule_loses_them():
    control = ControlLog()
    for identity, entry in enumerate([[1, 2], "wide.csv", WIDE]):
        control.apply(Dismiss(dismissal(entry, identity=str(identity))))
    assert with_dismissals([MATCH], control.dismissals.values()) == [MATCH.replace(unless=[WIDE])]
    control.apply(Remove("bump"))
    assert control.dismissals == {}


def test_a_state_that_was_saved_before_an_undo_does_not_bring_it_back(tmp_path):
    own = MATCH.replace(unless=[-WIDE])
    AddedRules(state := tmp_path / "state").replace_dismissals([dismissal()])
    [saved] = start_monitor([own], {}, state, AddedRules(state)).monitor.rules
    assert saved == MATCH.replace(unless=[-WIDE, WIDE])
    assert AddedRules(state).applied_to([saved], []) == [saved]
    AddedRules(state).replace_dismissals([])
    assert AddedRules(state).applied_to([saved], []) == [own]
    (tmp_path / "state.dismissed.json").write_text("{")
    with pytest.raises(ss.InputError, match=r"state\.dismissed\.json is damaged"):
        AddedRules(state)


def test_a_dismissal_comes_back_on_a_template_that_is_resampled_to_the_grid(tmp_path):
    fine = MATCH.replace(template=BUMP.repeat(2), spacing=0.5)
    added = AddedRules(state := tmp_path / "state")
    added.replace_dismissals([dismissal(rule=fine.fitted(1))])
    [running] = start_monitor([fine], {"step": 1}, state, added).monitor.rules
    assert running.to_dict()["unless"] == [WIDE.tolist()]


async def test_an_event_that_cannot_be_dismissed_says_why():
    with serving() as server:
        await server.add(ss.MatchRule("level", [0, 99], max_distance=90, normalize=False))
        level = event(3, rule="level", start=0, end=2, values=[0, 12])
        server.events([event(1), event(2, rule="bump"), level])
        for number, cause in enumerate(["no longer in force", "has 4 points", "for a level"], 1):
            status, text = await call(
                server, "api/rules/dismiss", "POST", json={"id": f"e{number}"}
            )
            assert (status, cause in text) == (400, True), text
        assert server.dismissals == {}


async def marked_on_the_page(values, nth):
    """Dismiss one of a series' pages. Return the rule, what the page then says, and the reach."""
    events = ss.Monitor([odd := ss.NoveltyRule("odd")], shapes=True).extend("db", values)
    identity = [each.id for each in events if each.is_trouble][nth]
    with serving() as server:
        await server.add(odd)
        server.points(Chunk(["db"], np.zeros(len(values), np.int32), values, None))
        server.events(events)
        _, answer = await call(server, "api/rules/dismiss", "POST", json={"id": identity})
        _, story = await call(server, f"api/event?id={identity}")
        return server.rules[-1].rule, json.loads(story)["dismissed"], json.loads(answer)["reach"]


async def test_a_mark_says_what_it_quiets_and_how_many_alerts_were_like_it():
    values = 5 + noise(4000)
    values[[1000, 1700, 2400, 3100]] += 2, -4, 40, 4
    rule, says, reach = await marked_on_the_page(values, -1)
    assert "when it rises as far as 9.77 for up to 4 points, even" in says
    assert reach == "1 of its last 3 alerts began within these limits."
    assert [e.onset for e in ss.Monitor([rule]).extend("db", values) if e.stage] == [1700, 2400]
    assert not_this.effect(dismissal({"series": "db"})) == "This mark is damaged."


async def test_a_counters_short_stop_does_not_excuse_an_outage():
    rates = np.random.default_rng(0).poisson(600.0, 5000).astype(float)
    rates[1000:1005] = rates[2500:2505] = rates[4000:] = 0
    rule, says, _ = await marked_on_the_page(rates[:2000].cumsum(), 0)
    assert "for up to" in says
    assert [e.onset for e in ss.Monitor([rule]).extend("db", rates.cumsum()) if e.stage] == [4000]


async def press_not_this(page, series, says):
    await page.get_by_label("Filter by series").fill(series)
    await expect(page.locator("#detail-series")).to_have_text(series)
    await page.get_by_role("button", name="Not this").click()
    await expect(page.locator("#dismissed")).to_contain_text(says)
    await expect(page.locator("#feed .row .state").first).to_have_text("Not this")


async def dismiss_both(page):
    await press_not_this(page, "db", "no longer pages when it rises as far as")
    await press_not_this(page, "fan-a", "would also have dropped 1 of its last 2 events")


async def undo_both(page):
    """One is undone at its event, and the other in the list of rules."""
    await page.locator("#undo").click()
    await expect(page.get_by_role("button", name="Not this")).to_be_focused()
    await expect(page.locator("#rules summary")).to_have_count(1)
    await page.get_by_text("1 event marked Not this").click()
    await expect(page.locator("#rules details")).to_contain_text("no longer pages when it rises")
    await page.get_by_role("button", name="Undo db").click()
    await expect(page.locator("#rules summary")).to_have_count(0)


async def send_round(send, number, height=4):
    await send("db", load(height, number))
    for name, shape in [("fan-a", WIDE), ("fan-b", WIDE), ("fan-c", BUMP)]:
        await send(name, pulse(shape, 10 * number))


def troubles(events):
    """Leave out the fans' novelties: `--novelty` watches every series."""
    return [
        e["series"] for e in events if e["kind"] == ("novelty" if e["series"] == "db" else "match")
    ]


ALL = ["db", "fan-a", "fan-b", "fan-c"]


@in_browser
async def test_under_watch_it_lasts_through_a_restart_for_rules_of_a_file_and_of_an_option(
    tmp_path, commands, page
):
    async def raised(number):
        before = len(watch.events)
        await send_round(watch.send, number)
        await until(lambda: "fan-c" in troubles(watch.events[before:]))
        return troubles(watch.events[before:])

    (rules := tmp_path / "rules.toml").write_text(rules_toml([FANS]))
    arguments = "watch", "-", "--rules", rules, "--novelty", "--state", tmp_path / "state", "--ui"
    watch = commands(*arguments, "--listen", 0)
    assert await raised(1) == ALL
    await page.goto(address := await watch.address())
    await dismiss_both(page)
    assert await raised(2) == ["fan-c"]

    watch.process.terminate()
    await watch.status()
    watch = commands(*arguments, "--listen", URL(address).port)
    assert await raised(3) == ["fan-c"]
    await page.reload()
    await undo_both(page)
    assert (await raised(4))[:2] == ["db", "fan-a"]
    assert rules.read_text() == rules_toml([FANS])


async def test_under_kafka_it_reaches_the_workers_and_leaves_the_files_rules_theirs(
    group, commands, own_page
):
    async def raised(number, control):
        await group.caught_up(control=control)
        before = len(await group.events())
        await send_round(send, number)
        await group.caught_up()
        return [each.series for each in (await group.events())[before:] if each.is_trouble]

    async def send(series, values):
        times = sent[series] + np.arange(len(values))
        sent[series] += len(values)
        record = json.dumps({"values": values.tolist(), "times": times.tolist()})
        await group.produce([(series.encode(), record.encode())])

    # The workers resample this template to their grid, and so must the dashboard.
    fine = FANS.replace(template=BUMP.repeat(2), spacing=0.5)
    page, rules, sent = own_page, [fine, ss.NoveltyRule("odd", series="db")], Counter()
    (path := group.folder / "rules.toml").write_text(
        rules_toml(rules, kafka=group.table, monitor={"step": 1})
    )
    await group.create()
    dashboard = commands("dashboard", path, "--listen", 0)
    async with group.serving(rules, step=1):
        assert await raised(1, 2) == ALL
        await page.goto(await dashboard.address())
        await expect(page.locator("#feed-count")).to_have_text("4")
        await dismiss_both(page)
        assert await page.get_by_role("button", name="Remove").count() == 0
        async with page.expect_download() as download:
            await page.locator("#rules li", has_text="bump").get_by_text("Download").click()
        saved = ss.Monitor.from_toml(await (await download.value).path())
        assert (saved.settings.step, saved.rules[0].unless[0].shape) == (1, (32,))
    async with group.serving(rules, step=1):
        assert await raised(2, 4) == ["fan-c"]
        await undo_both(page)
        assert await raised(3, 6) == ALL
