"""Settings, markers and fixtures for every test."""

import pytest
from hypothesis import HealthCheck, settings

from tests.support.kafka_fixtures import broker, group, unique  # noqa: F401

pytest.register_assert_rewrite("tests.support.kafka", "tests.support.live")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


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
