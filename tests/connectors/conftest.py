import subprocess
from contextlib import asynccontextmanager

import pytest
import pytest_asyncio
from playwright.async_api import async_playwright, expect

from tests.support.alertmanager import Alertmanager
from tests.support.live import Receiver, program
from tests.support.mosquitto import Mosquitto
from tools.browser import NAMES, launch_options

LOUD = ("warning", "error")


@asynccontextmanager
async def chromium():
    path = program("chromium", *NAMES)
    expect.set_options(timeout=30_000)
    async with (
        async_playwright() as playwright,
        await playwright.chromium.launch(**launch_options(path)) as running,
    ):
        yield running


@asynccontextmanager
async def tab_in(browser):
    """A tab with storage of its own. A script error or a breach of its policy fails the test."""
    complaints = []
    async with await browser.new_page(viewport={"width": 1280, "height": 800}) as tab:
        tab.on("pageerror", lambda error: complaints.append(str(error)))
        tab.on("console", lambda line: line.type in LOUD and complaints.append(line.text))
        yield tab
    assert [text for text in complaints if "Failed to load resource" not in text] == []


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser():
    async with chromium() as running:
        yield running


@pytest_asyncio.fixture(loop_scope="module")
async def page(browser):
    """Starting Chromium is slow, so tests marked `in_browser` share it, and its event loop."""
    async with tab_in(browser) as tab:
        yield tab


@pytest.fixture
async def own_page():
    """For a test whose other fixtures need its own event loop."""
    async with chromium() as running, tab_in(running) as tab:
        yield tab


@pytest.fixture
async def alertmanager(tmp_path):
    async with Receiver() as pager:
        running = Alertmanager(tmp_path, pager)
        try:
            await running.start()
            yield running
        finally:
            running.kill()


@pytest.fixture
def mosquitto(tmp_path):
    broker = Mosquitto(tmp_path)
    yield broker
    broker.kill()


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    """One self-signed certificate serves as authority, broker and client."""
    folder = tmp_path_factory.mktemp("tls")
    command = (
        "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -keyout key.pem -out cert.pem "
        "-subj /CN=ann -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    key, cert = folder / "key.pem", folder / "cert.pem"
    (folder / "both.pem").write_text(key.read_text() + cert.read_text())
    return folder
