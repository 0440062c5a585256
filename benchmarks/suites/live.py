"""The report and the live page in Chromium. Targets are budgets: 100 ms feels immediate."""

import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from playwright.sync_api import Page, sync_playwright
from yarl import URL

from benchmarks.harness import Row, duration
from benchmarks.suites.watch import LAUNCHER, ROWS, SERIES, TEMPLATE, write_table
from streamsim.formats.tables.templates import read_sampled
from tools.browser import NAMES, launch_options

WATCH = [sys.executable, "-m", "streamsim_connectors.cli", "watch", "--quiet"]
RATE, FLEET, SECONDS = 1000, 2000, 50

# Each script returns seconds, and waits two frames so that the change has been painted.
PAINTED = "await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));"
ZOOM = f"""async (key) => {{
  const {{ chart }} = await report, began = performance.now();
  chart.move(key); {PAINTED}
  return (performance.now() - began) / 1000;
}}"""
CHOOSE = f"""async () => {{
  const began = performance.now();
  await address.change({{ event: live.rows[5].event.id }}); {PAINTED}
  return (performance.now() - began) / 1000;
}}"""
FRAMES = """async () => {
  const times = [];
  while (times.length < 600) times.push(await new Promise(requestAnimationFrame));
  return Math.max(...times.slice(1).map((time, at) => time - times[at])) / 1000;
}"""


def within(work: str, seconds: float, budget: float) -> Row:
    return Row(work, duration(seconds), f"budget {duration(budget)}", budget / seconds, 1)


def cpu_seconds(*arguments: object) -> float:
    command = [sys.executable, "-c", LAUNCHER, *WATCH, *map(str, arguments)]
    return float(subprocess.check_output(command).splitlines()[-1].split()[0])


def report_rows(page: Page, folder: Path, form: str, label: str) -> Iterator[Row]:
    write_table(points := folder / "points.csv", form, ROWS)
    arguments, report = (
        (points, "--template", TEMPLATE, "--min-correlation", 0.95),
        folder / "r.html",
    )
    runs = [
        (cpu_seconds(*arguments), cpu_seconds(*arguments, "--report", report)) for _ in range(3)
    ]
    plain, reported = map(statistics.median, zip(*runs, strict=True))
    size = f"{report.stat().st_size / 1e6:.1f} MB"
    work = f"`watch --report`, 10^7 points in {label}"
    yield Row(work, f"{duration(reported)}, {size}", f"no report {duration(plain)}")
    began = time.perf_counter()
    page.goto(report.as_uri())
    page.evaluate("report.then((it) => it.chart.chart.shown).then(() => {})")
    yield within("Open that report", time.perf_counter() - began, 2)
    zooms = [page.evaluate(ZOOM, key) for key in "++++++------"]
    yield within("Zoom in it", statistics.median(zooms), 0.1)


def flood(watch: subprocess.Popen[bytes], stop: threading.Event) -> None:
    """Write one occurrence of the template for each event that is due."""
    shape, began, sent = read_sampled(TEMPLATE).values, time.monotonic(), 0
    lines = "".join(f"pump-#,{value}\n" for value in [*shape, *[shape[-1]] * 16]).encode()
    watch.stdin.write(b"series,value\n")
    while not stop.wait(0.02):
        due = range(sent, sent := int(RATE * (time.monotonic() - began)))
        watch.stdin.write(b"".join(lines.replace(b"#", b"%d" % (n % FLEET)) for n in due))


def megabytes(process: subprocess.Popen[bytes]) -> float:
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(process.pid)])) / 1000


def live_rows(page: Page) -> Iterator[Row]:
    command = [*WATCH, "-", "--template", str(TEMPLATE), "--ui", "--listen", "0"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, **pipes) as watch:
        stop = threading.Event()
        writer = threading.Thread(target=flood, args=(watch, stop))
        try:
            page.goto(address := watch.stderr.readline().split()[-1].decode())
            writer.start()
            with socket.create_connection(("127.0.0.1", URL(address).port)) as stalled:
                stalled.sendall(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n" * 20)
                page.wait_for_timeout(SECONDS * 500)
                began, before = time.monotonic(), page.evaluate("live.server.total")
                early, longest = megabytes(watch), page.evaluate(FRAMES)
                choices = [page.evaluate(CHOOSE) for _ in range(21)]
                page.wait_for_timeout(1000 * max(0, began + SECONDS / 2 - time.monotonic()))
                rate = (page.evaluate("live.server.total") - before) / (time.monotonic() - began)
                late = megabytes(watch)
        finally:
            stop.set()
            if writer.is_alive():
                writer.join()
            watch.terminate()
    yield within(f"Live at {rate:,.0f} events/s: longest of 600 frames", longest, 0.1)
    yield within("Draw a chosen event meanwhile", statistics.median(choices), 0.1)
    work = f"Server memory with a stalled browser, at {SECONDS // 2} s and {SECONDS} s"
    yield Row(work, f"{early:.0f} MB, {late:.0f} MB", "")


def run() -> Iterator[Row]:
    if not (path := next(filter(None, map(shutil.which, NAMES)), None)):
        yield Row("Not run: chromium is not on PATH", "", "")
        return
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as folder:
        page = playwright.chromium.launch(**launch_options(path)).new_page()
        for form, label in (("single", "one series"), ("long", f"{SERIES} series")):
            yield from report_rows(page, Path(folder), form, label)
        yield from live_rows(page)
