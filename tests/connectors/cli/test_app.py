"""What the command line loads, and which failures it calls bad input."""

import fcntl
import subprocess
import sys

import pytest

import streamsim as ss
from streamsim_connectors.cli import main
from streamsim_connectors.files.locks import locked
from tests.connectors.cli.test_watch import ECG, RULE
from tests.support.command_line import ENVIRONMENT, run

WEBHOOK = '[[alert]]\nkind = "webhook"\nurl = "http://127.0.0.1:1"\n'


MAIN = "from streamsim_connectors.cli import main; main"
NETWORK_LIBRARIES = {
    *("aiohttp", "aiokafka", "cramjam", "fastavro", "google.protobuf", "grpc_tools"),
    *("line_protocol_parser", "opentelemetry", "paho", "prometheus_client"),
}


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("import streamsim; streamsim.Monitor", {"streamsim_connectors"}),
        (f"{MAIN}(['-h'])", {"numba", "numpy", "pyarrow", *NETWORK_LIBRARIES}),
        (f"{MAIN}({['watch', *map(str, (ECG, *RULE))]})", NETWORK_LIBRARIES),
    ],
)
def test_nothing_needless_is_loaded(code, unwanted):
    script = f"import atexit, sys; atexit.register(lambda: print(*sys.modules)); {code}"
    out = subprocess.check_output([sys.executable, "-c", script], env=ENVIRONMENT, text=True)
    loaded = set(out.splitlines()[-1].split())
    assert "streamsim" in loaded
    assert not loaded & unwanted


def test_a_bug_is_not_called_bad_input(monkeypatch):
    monkeypatch.setattr(ss.Monitor, "extend", lambda *_: int("channel"))
    with pytest.raises(ValueError, match=r"^invalid literal"):
        main(["watch", str(ECG), *map(str, RULE)])


@pytest.mark.parametrize(
    ("command", "text", "cause"),
    [
        ("alerts", WEBHOOK + 'secret = "whsec_é"', "base64"),
        ("alerts", WEBHOOK + 'secret_file = "a\\u0000"', "secret_file"),
        ("alerts", WEBHOOK + "secret = 1", "Expected `str"),
        ("dashboard", '[kafka]\nbootstrap = "a..b:1"', "cannot be a host's name"),
        ("dashboard", '[kafka]\nca_file = "a\\u0000"', "TLS files"),
        ("dashboard", '[kafka]\nusername = "me"\npassword_file = "latin"', "UTF-8"),
    ],
)
def test_a_librarys_refusal_is_bad_input(capfd, tmp_path, command, text, cause):
    (tmp_path / "rules.toml").write_text(text, encoding="utf-8")
    (tmp_path / "latin").write_bytes(b"caf\xe9")
    result = run(capfd, command, tmp_path / "rules.toml")
    assert (result.status, cause in result.err) == (2, True), result.err


def test_the_lock_is_the_one_that_the_first_release_takes(tmp_path):
    with (tmp_path / ".state.lock").open("w") as theirs:
        with locked(tmp_path / "state"), pytest.raises(BlockingIOError):
            fcntl.flock(theirs, fcntl.LOCK_EX | fcntl.LOCK_NB)
        fcntl.flock(theirs, fcntl.LOCK_EX | fcntl.LOCK_NB)
        with pytest.raises(OSError, match="in use by another run"):
            locked(tmp_path / "state")
    with pytest.raises(OSError, match="cannot be written: No such"):
        locked(tmp_path / "mistyped" / "state")
