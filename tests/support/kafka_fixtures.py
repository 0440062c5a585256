"""Fixtures for any test that needs a real broker."""

import os
import uuid

import pytest

from tools.broker import Broker, missing_programs


@pytest.fixture(scope="session")
def kafka_installed():
    if missing := missing_programs():
        reason = f"Kafka tests need Java 17 and Maven; not found: {', '.join(missing)}"
        if os.environ.get("STREAMSIM_REQUIRE_KAFKA"):
            pytest.fail(reason, pytrace=False)
        pytest.skip(reason)


@pytest.fixture(scope="session")
def broker(kafka_installed):
    with Broker() as running:
        yield running


@pytest.fixture
def unique():
    """A prefix for this test's topics and groups."""
    return f"t{uuid.uuid4().hex[:10]}"


@pytest.fixture
def group(broker, unique, tmp_path):
    from tests.support.kafka import Group

    under_test = Group(broker.address, unique, tmp_path)
    yield under_test
    for worker in under_test.workers:
        worker.kill()
