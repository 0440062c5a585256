import threading

import numpy as np
import pytest
from playwright.async_api import expect

import streamsim as ss
from streamsim.formats.chunk import Chunk
from streamsim_connectors.web import thinning
from streamsim_connectors.web.report import Report
from tests.support.command_line import run
from tests.support.kafka import BUMP, rules_toml
from tests.support.live import MARKUP, URL_SECRET, alert_toml, event, in_browser, noise
from tests.support.shared_data import ROOT

DATA = ROOT / "examples/data"
DRAWN = "report.then(({chart}) => [[...chart.line.data.x], [...chart.line.data.y]])"
SHOWS = (
    "async (x) => { const it = (await report).chart.chart.x; return it.start < x && x < it.end }"
)
MARKS = "report.then(({chart}) => [...chart.marks.data.x])"


async def show(page, path):
    await page.context.set_offline(True)
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    await page.goto(path.as_uri())
    await expect(page.locator("#series-view")).to_contain_text("event")
    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]


@pytest.mark.parametrize(("series", "channels"), [(1, 1), (7, 1), (3, 2)])
def test_thinning_keeps_every_runs_extremes_and_gaps(monkeypatch, series, channels):
    monkeypatch.setattr(thinning, "TOTAL_RUNS", 200)
    monkeypatch.setattr(thinning, "_BATCH", 300)
    random, names = np.random.default_rng(series), [f"s{number}" for number in range(series)]
    codes = (random.random(20_000) ** 3 * series).astype(np.int32)
    values = random.standard_cauchy((len(codes), channels)).round(1)
    values[random.random(values.shape) < 0.001] = np.nan
    whole, thinner = Chunk(names, codes, values, np.arange(len(codes)) * 0.5), thinning.Thinner()
    for rows in np.split(np.arange(len(codes)), np.sort(random.integers(0, len(codes), 90))):
        thinner.add(whole[rows])
    thinned = list(thinner.series())
    assert [each.name for each in thinned] == names
    for name, length, size, points in thinned:
        own = whole[codes == names.index(name)]
        assert length == len(own)
        assert len(points.times) <= 3 * channels * (200 // series) + 2
        np.testing.assert_array_equal(points.values, own.values[points.positions])
        np.testing.assert_array_equal(points.times, own.times[points.positions])
        for begin in range(0, length, size):
            kept = points.values[(points.positions >= begin) & (points.positions < begin + size)]
            for reduce in (np.fmin.reduce, np.fmax.reduce, lambda rows: np.isnan(rows).any(0)):
                np.testing.assert_array_equal(reduce(kept), reduce(own.values[begin:][:size]))


@in_browser
async def test_the_demos_report_zooms_and_shows_its_events(tmp_path, capsys, page):
    arguments = ["watch", DATA / "ecg.csv", "--template", DATA / "pvc.csv"]
    result = run(capsys, *arguments, "--report", tmp_path / "out.html")
    assert result.events == run(capsys, *arguments).events
    assert result.err.endswith(f"Report: {tmp_path / 'out.html'}\n")
    await show(page, tmp_path / "out.html")
    view, events = page.locator("#series-view"), result.events
    await expect(view).to_contain_text(f"0 s to 300 s · {len(events)} events")
    middles = [(each["start_time"] + each["end_time"]) / 2 for each in events]
    assert await page.evaluate(MARKS) == pytest.approx(middles)

    await page.locator("#feed").press("ArrowDown")
    await expect(page.locator("#facts")).to_contain_text("{start}:{end}".format(**events[1]))
    await page.get_by_role("button", name="Zoom to it").click()
    await expect(view).not_to_contain_text("0 s to 300 s")
    x, y = await page.evaluate(DRAWN)
    table = np.loadtxt(DATA / "ecg.csv", delimiter=",", skiprows=1)
    assert np.column_stack([x, y]).tolist() == table[np.isin(table[:, 0], x)].tolist()
    assert len(x) == pytest.approx(8 * 72, abs=12)

    for key, chosen in (("End", events[-1]), ("Home", events[0]), ("ArrowDown", events[1])):
        await page.locator("#feed").press(key)  # the zoomed chart follows
        assert await page.evaluate(SHOWS, chosen["start_time"])
    await page.evaluate("address.change({ event: 'gone' }, 'link')")
    await expect(page.locator("#detail-empty")).to_contain_text("not in this report")
    chart = await page.locator("#series-chart").bounding_box()
    middle = chart["x"] + chart["width"] / 2 + 16, chart["y"] + 100
    await page.locator("#series-chart").click(position={"x": chart["width"] / 2 + 16, "y": 100})
    await expect(page.locator("#facts")).to_contain_text("{start}:{end}".format(**events[1]))
    await page.locator("#series-chart").press("0")
    await expect(view).to_contain_text("0 s to 300 s")
    chart = await page.locator("#series-chart").bounding_box()
    await page.mouse.move(middle[0], chart["y"] + 100)
    await page.mouse.down()
    await page.mouse.move(middle[0] + 100, chart["y"] + 100, steps=5)
    await page.mouse.up()
    await expect(view).not_to_contain_text("0 s to 300 s")


@in_browser
async def test_one_spike_in_ten_million_points_is_drawn(tmp_path, page):
    values = noise(10**7)
    values[[1_234_567, 8_000_001]] = 9, -7
    report = Report(tmp_path / "out.html", "long")
    report.begin(ss.Monitor(), threading.Lock())
    for part in np.split(values, 100):
        report.points(Chunk(["long"], np.zeros(len(part), np.int32), part, None))
    report.end(print, stopped=False)
    assert report.path.stat().st_size < 5 << 20
    await show(page, report.path)
    x, y = await page.evaluate(DRAWN)
    assert len(x) < 5000
    assert (x[np.argmax(y)], max(y), x[np.argmin(y)], min(y)) == (1_234_567, 9, 8_000_001, -7)
    await expect(page.locator("#feed-empty")).to_contain_text("No rule fired")


@in_browser
async def test_names_stay_text_and_a_resumed_run_marks_the_right_rows(tmp_path, capsys, page):
    rules, points, out = tmp_path / "rules.toml", tmp_path / "<b>.csv", tmp_path / "out.html"
    alert = alert_toml(f"https://receiver.invalid/{URL_SECRET}")
    rules.write_text(rules_toml([ss.MatchRule(MARKUP + "$x", BUMP, 0.99)]) + alert)
    arguments = ["watch", points, "--rules", rules, "--state", tmp_path / "state", "--no-alerts"]
    for seed in (1, 2):
        values = np.concatenate([noise(100, seed), BUMP, noise(68, seed)])
        rows = [f"{name},{value}\n" for value in values for name in (MARKUP, "plain")]
        points.write_text("series,value\n" + "".join(rows))
        assert len(run(capsys, *arguments, "--report", out).events) == 2
    await page.set_viewport_size({"width": 360, "height": 700})
    await show(page, out)
    await expect(page.locator("#series-name")).to_have_text(MARKUP)
    await expect(page.locator("#detail-rule")).to_have_text(f"match{MARKUP}$x")
    assert await page.title() == "<b>.csv · streamsim report"
    assert await page.locator("img, b").count() == 0
    assert await page.evaluate("document.documentElement.scrollWidth") == 360
    assert URL_SECRET not in await page.evaluate("report.then((r) => JSON.stringify(r.facts))")
    x, y = await page.evaluate(DRAWN)
    assert (x[0], x[np.argmax(y)], await page.evaluate(MARKS)) == (200, 312, [315.5])
    await page.get_by_label("Filter by series").fill("PLA")
    await expect(page.locator("#feed .row")).to_have_count(1)
    await page.get_by_label("Filter by kind").select_option("motif")
    await page.get_by_role("button", name="Clear the filters").click()
    await expect(page.locator("#feed .row")).to_have_count(2)
    assert "values" not in run(capsys, "watch", DATA / "pvc.csv", "--state", tmp_path / "state").out


@in_browser
async def test_channels_gaps_and_events_past_the_limit(tmp_path, page, monkeypatch):
    monkeypatch.setattr("streamsim_connectors.web.report.MAX_EVENTS", 30)
    values = np.column_stack([np.full(50, np.nan), np.arange(50.0)])
    report = Report(tmp_path / "out.html", "pair")
    report.begin(ss.Monitor(), threading.Lock())
    report.points(Chunk(["pair"], np.zeros(50, np.int32), values, None))
    shape = [[None, 1.0], [None, 2.0]]
    report.events([event(number, series="pair", values=shape) for number in range(40)])
    report.events([event(40, series="pair", rule="rare")])
    report.end(print, stopped=False)
    await show(page, report.path)
    await expect(page.locator("#banner")).to_have_text(
        "This report holds 31 of the run's 41 events."
    )
    await page.locator("#series-channel").select_option("1")
    await page.evaluate("new Promise(requestAnimationFrame)")
    assert (await page.evaluate(DRAWN))[1] == list(range(50))


@pytest.mark.parametrize("name", ["points.csv", "other.csv", "missing/out.html", "."])
def test_a_report_overwrites_no_data_and_fails_before_the_work(tmp_path, capsys, name):
    for each in ("points.csv", "other.csv"):
        (tmp_path / each).write_text("value\n1\n2\n")
    result = run(
        capsys, "watch", tmp_path / "points.csv", "--motif", 8, "--report", tmp_path / name
    )
    assert (result.status, result.out) == (2, "")
    assert "--report" in result.err
    assert {path.read_text() for path in tmp_path.iterdir()} == {"value\n1\n2\n"}


@in_browser
async def test_a_silence_is_drawn_on_its_series(page, tmp_path):
    monitor, report = ss.Monitor([ss.SilenceRule("quiet", "1m")]), Report(tmp_path / "r.html", "t")
    report.begin(monitor, threading.Lock())
    chunk = Chunk(["pump"], np.zeros(3, np.int32), np.ones(3), np.arange(3.0))
    report.points(chunk)
    report.events(monitor.extend("pump", chunk.values, chunk.times) + monitor.advance_to(100))
    report.end(lambda _: None, False)
    await show(page, report.path)
    await expect(page.locator("#legend")).to_have_text("The seriesThis event")
