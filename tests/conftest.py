"""Settings, markers and fixtures for every test."""

import logging

import pytest
from hypothesis import HealthCheck, settings

from tests.support.kafka_fixtures import broker, group, kafka_installed, unique  # noqa: F401

pytest.register_assert_rewrite("tests.support.kafka", "tests.support.live")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.register_profile("quick", settings.get_profile("seeded"), max_examples=10)
settings.load_profile("seeded")

# A test has a marker if it uses one of these fixtures, itself or through another.
MARKER_FIXTURES = {
    "kafka": {"kafka_installed"},
    "browser": {"browser", "own_page"},
    "slow": {"kafka_installed", "browser", "own_page", "commands", "alertmanager", "mosquitto"},
}


@pytest.hookimpl(tryfirst=True)  # before `-m` selects
def pytest_collection_modifyitems(items):
    for item in items:
        used = set(getattr(item, "fixturenames", ()))
        markers = [marker for marker, fixtures in MARKER_FIXTURES.items() if fixtures & used]
        for marker in markers:
            item.add_marker(marker)
        file = item.nodeid.partition("::")[0]
        # One process takes a whole group: all that needs the broker, or else a file, whose tests
        # share their kernels and their browser.
        item.add_marker(pytest.mark.xdist_group("kafka" if "kafka" in markers else file))


@pytest.fixture(autouse=True)
def library_log_levels():
    """A command run in this process silences these loggers, which later tests listen to."""
    yield
    for name in ("aiokafka", "asyncio"):
        logging.getLogger(name).setLevel(logging.NOTSET)


@pytest.fixture(autouse=True, scope="session")
def no_proxy():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("no_proxy", "*")
        yield


@pytest.fixture
async def receiver():
    from tests.support.live import Receiver  # here, so that the engine's tests load no connector

    async with Receiver() as running:
        yield running


@pytest.fixture
def commands(tmp_path):
    from tests.support.live import Commands

    started = Commands(tmp_path)
    yield started
    for command in started.all:
        command.kill()
