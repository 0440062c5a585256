"""Importing this loads all that a worker with the tests' rules needs."""

import streamsim as ss
from streamsim_connectors.cli.app import build_app
from tests.support.kafka import EVERY_KIND

build_app()
ss.Monitor(EVERY_KIND).warm_up()
