import subprocess
import sys

from streamsim.atomic_files import write_atomically
from tests.support.command_line import ENVIRONMENT

STALLED_WRITE = """
import pathlib, sys
from streamsim.atomic_files import write_atomically

def pieces():
    print(flush=True)
    yield sys.stdin.buffer.read()

write_atomically(pathlib.Path(sys.argv[1]), pieces())
"""


def test_the_next_write_removes_the_drafts_of_killed_processes_only(tmp_path):
    def names():
        return {each.name for each in tmp_path.iterdir()}

    path, others = tmp_path / "a[1].state", {".a[1].state.old.tmp", ".a1.state.7.tmp"}
    for name in (*others, ".a[1].state.1.tmp"):
        (tmp_path / name).touch()
    command, pipe = [sys.executable, "-c", STALLED_WRITE, path], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, env=ENVIRONMENT) as writer:
        writer.stdout.readline()
        write_atomically(path, b"one")
        assert names() == {path.name, f".{path.name}.{writer.pid}.tmp", *others}
        writer.kill()
    write_atomically(path, b"two")
    assert names() == {path.name, *others}
    assert path.read_bytes() == b"two"
