"""Runs the command line, in this process for speed or in its own where that matters."""

import json
import os
import subprocess
import sys
from typing import NamedTuple

import pytest

from streamsim_connectors.cli import main
from tests.support.shared_data import ROOT

PATIENCE = 180  # seconds; a first run compiles, perhaps with every core busy
COMMAND = [sys.executable, "-m", "streamsim_connectors.cli"]
ENVIRONMENT = os.environ | {
    "TERM": "xterm",
    "PYTHONPATH": os.pathsep.join(
        filter(None, [str(ROOT), str(ROOT / "connectors"), os.environ.get("PYTHONPATH")])
    ),
}


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def events(self):
        assert self.status == 0, self.err
        return [json.loads(line) for line in self.out.splitlines()]


def run(capture, *arguments):
    with pytest.raises(SystemExit) as ended:
        main([str(argument) for argument in arguments])
    return Result(ended.value.code, *capture.readouterr())


def spawn(*arguments, **options):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    return subprocess.Popen([*COMMAND, *map(str, arguments)], env=ENVIRONMENT, **pipes | options)
