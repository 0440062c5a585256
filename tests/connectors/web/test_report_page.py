"""Finding one's way in a report, and what it says of the run."""

import threading
from datetime import UTC, datetime

import numpy as np
import pytest
from playwright.async_api import expect

import streamsim as ss
from streamsim.formats.chunk import Chunk
from streamsim_connectors.web.report import Report
from tests.connectors.web.test_report import DRAWN, SHOWS, show
from tests.support.command_line import run
from tests.support.kafka import until
from tests.support.live import event, in_browser, noise

LABELS = """report.then(async ({ chart: { chart } }) => {
  await chart.shown;
  return [chart.x, chart.y].map(({ start, end }, at) => {
    const { formatter, ticker } = chart.axes[at];
    return formatter.doFormat(ticker.get_ticks_no_defaults(start, end, 0, 5).major);
  });
})"""


def table(path, times, values):
    path.write_text(
        "time,value\n" + "".join(f"{t},{v}\n" for t, v in zip(times, values, strict=True))
    )
    return path


def dates(seconds):
    return [datetime.fromtimestamp(each, UTC).isoformat() for each in seconds]


@pytest.fixture
def three_series(tmp_path):
    """`a` has 150 events, `b` has one, and `calm` has none."""
    report = Report(tmp_path / "out.html", "three")
    report.begin(ss.Monitor(), threading.Lock())
    codes = np.arange(45_000, dtype=np.int32) % 3
    report.points(Chunk(["a", "b", "calm"], codes, noise(len(codes)), None))
    report.events([event(n, series="a", start=100 * n, end=100 * n + 4) for n in range(150)])
    report.events([event(150, series="b", start=7050, end=7054)])
    report.end(print, stopped=False)
    return report.path


@in_browser
async def test_one_selection_holds_for_the_chart_the_lists_and_the_address(three_series, page):
    async def all_show(series, number, row):
        await expect(page.locator("#facts")).to_contain_text(f"{row}:{row + 4}")
        await expect(page.locator("#feed [aria-selected] .when")).to_have_text(f"row {row:,}")
        for place in ("#series-name", "#detail-series", "#series-list [aria-selected] .name"):
            await expect(page.locator(place)).to_have_text(series)
        assert page.url.endswith(f"#event=e{number}")

    await show(page, three_series)
    pixel = await page.evaluate(
        "report.then((r) => r.chart.chart.view.frame.x_scale.compute(14002))"
    )
    await page.locator("#series-chart").click(position={"x": pixel, "y": 60})
    await all_show("a", 140, 14_000)
    await page.reload()
    await all_show("a", 140, 14_000)
    await page.locator("#series-list .row").nth(2).click()
    await expect(page.locator("#series-name")).to_have_text("calm")
    await expect(page.get_by_role("button", name="Zoom to it")).to_be_hidden()
    await page.locator("#series-list .row").nth(1).click()
    await all_show("b", 150, 7050)
    await page.get_by_role("button", name="Zoom to it").click()
    await page.get_by_role("button", name="Next").click()
    await all_show("a", 99, 9900)
    assert [await page.evaluate(SHOWS, row) for row in (7050, 9900)] == [False, True]


@in_browser
async def test_a_finger_on_the_chart_scrolls_the_page(three_series, browser):
    async with await browser.new_page(
        viewport={"width": 360, "height": 700}, has_touch=True
    ) as tab:
        await show(tab, three_series)
        box = await tab.locator("#series-chart").bounding_box()
        session, y = await tab.context.new_cdp_session(tab), box["y"] + 100
        for step in range(12):
            kind = "touchStart" if step == 0 else "touchMove" if step < 11 else "touchEnd"
            points = [{"x": 200, "y": y - 20 * step}] * (step < 11)
            await session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        await until(lambda: tab.evaluate("scrollY > 100"))


@in_browser
async def test_an_outage_is_blank_and_neither_moves_a_reading_nor_limits_the_zoom(
    tmp_path, capsys, page
):
    hours = np.concatenate([np.arange(400), 100_000 + np.arange(100)])
    seconds, values = 1.4e9 + 3600 * hours, noise(500)
    values[420] = 9
    points = table(tmp_path / "points.csv", dates(seconds), values)
    run(capsys, "watch", points, "--novelty", "--report", tmp_path / "out.html")
    await show(page, tmp_path / "out.html")
    assert np.isnan((await page.evaluate(DRAWN))[1]).sum() == 1
    x, y = await page.evaluate(
        "report.then(({ detail }) => Object.values(detail.chart.series.data))"
    )
    assert x[np.nanargmax(y)] == seconds[420]
    await page.get_by_role("button", name="Zoom to it").click()
    width = await page.evaluate(
        "report.then(({ chart }) => chart.chart.x.end - chart.chart.x.start)"
    )
    assert width == pytest.approx(64 * 3600)


@in_browser
@pytest.mark.parametrize(
    ("times", "view", "tick"),
    [
        ([f"15:{33 + n // 60}:{n % 60:02}" for n in range(300)], "15:33:00 to 15:37:59", "15:35"),
        (dates(range(0, 300 * 86400, 86400)), "1970-01-01 00:00:00 UTC to", "1970-05-01"),
        (range(300), "0 s to 299 s", "100 s"),
    ],
    ids=["clock", "1970", "seconds"],
)
async def test_times_and_large_values_read_as_they_were_written(
    tmp_path, capsys, page, times, view, tick
):
    points = table(tmp_path / "points.csv", times, np.linspace(1e8, 9e8, 300))
    run(capsys, "watch", points, "--novelty", "--report", tmp_path / "out.html")
    await show(page, tmp_path / "out.html")
    await expect(page.locator("#series-view")).to_contain_text(view)
    across, up = await page.evaluate(LABELS)
    assert (tick in across, "600M" in up) == (True, True), (across, up)


def test_a_run_with_no_new_points_leaves_the_report(tmp_path, capsys):
    points, out = table(tmp_path / "points.csv", range(300), noise(300)), tmp_path / "out.html"
    arguments = "watch", points, "--novelty", "--state", tmp_path / "state", "--report", out
    run(capsys, *arguments)
    first = out.read_bytes()
    assert "is left as it was" in run(capsys, *arguments).err
    assert out.read_bytes() == first


@in_browser
async def test_a_run_that_stopped_on_a_bad_line_says_so(tmp_path, commands, page):
    watch = commands("watch", "-", "--novelty", "--report", tmp_path / "out.html")
    await watch.send("a", [*noise(400), 9, 9])
    await until(lambda: watch.lines)
    watch.process.stdin.write(b"{broken\n")
    assert await watch.status() == 2
    await show(page, tmp_path / "out.html")
    await expect(page.locator("#banner")).to_contain_text("only part of the input")
    await expect(page.locator("#banner")).to_contain_text("line 403")
    await expect(page.locator("#timing")).to_contain_text("not over when the input ended")
