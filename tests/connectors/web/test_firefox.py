import asyncio

import numpy as np

from tests.support.firefox import firefox
from tests.support.kafka import until
from tests.support.live import noise

PAINTED = """(() => {
  const canvas = %s.chart.chart.view?.canvas_view.primary.canvas;
  const image = canvas?.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  return image?.data.some(Boolean);
})()"""


async def test_the_live_page_and_the_report_tell_and_draw_an_event(tmp_path, commands):
    values = np.concatenate([noise(400), 9 + noise(30)])
    (points := tmp_path / "points.csv").write_text("value\n" + "\n".join(map(str, values)))
    report = tmp_path / "out.html"
    watch = commands("watch", points, "--novelty", "--report", report, "--ui", "--listen", 0)
    await watch.says("The input has ended")
    async with asyncio.timeout(300), firefox(tmp_path) as tab:
        for url, detail in ((await watch.address(), "live.detail"), (report.as_uri(), "detail")):
            await tab.goto(url)
            if detail == "detail":
                await tab.evaluate("report.then((it) => void (window.detail = it.detail))")
            await until(lambda: tab.evaluate("byId('legend').textContent.includes('The series')"))
            await until(lambda: tab.evaluate(PAINTED % detail))  # noqa: B023
            assert "Rose to 9" in await tab.evaluate("byId('sentence').textContent")
            assert await tab.evaluate(f"{detail}.chart.series.data.y") == values[272:].tolist()
            assert await tab.evaluate("location.hash") == f"#event={watch.events[0]['id']}"
            if detail == "live.detail":
                await tab.evaluate("live.form.open(live.chosen, live.server)")
                assert "nothing else" in await tab.evaluate("byId('trial-text').textContent")
                await until(lambda: tab.evaluate(PAINTED % "({chart: live.form.picker})"))
