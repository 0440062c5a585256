"""Runs commands, and writes what they stored."""

import gzip
import subprocess
import sys
import time
from contextlib import contextmanager

COMMAND = [sys.executable, "-m", "streamsim_connectors.cli"]


def store(path, data):
    data = data.encode() if isinstance(data, str) else data
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(data, mtime=0) if path.suffix == ".gz" else data)


def lines(events):
    return b"".join(event.to_json() + b"\n" for event in events)


def streamsim(folder, *arguments, stdin=b"", status=0):
    done = subprocess.run([*COMMAND, *arguments], cwd=folder, input=stdin, capture_output=True)
    assert done.returncode == status, done.stderr.decode()
    return done.stdout


@contextmanager
def started(folder, *arguments):
    """Run a command, with its output in the files `out` and `err`, and kill it afterwards."""
    with (folder / "out").open("wb") as out, (folder / "err").open("wb") as err:
        pipes = {"stdin": subprocess.PIPE, "stdout": out, "stderr": err}
        with subprocess.Popen([*COMMAND, *arguments], cwd=folder, **pipes) as process:
            try:
                yield process
            finally:
                process.kill()


def wait_for(condition):
    deadline = time.monotonic() + 300
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.2)
    return result
