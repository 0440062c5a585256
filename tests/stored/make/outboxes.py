"""Alert outboxes with undelivered events and dead letters, of a run that ended and one killed."""

import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import msgspec

from tests.stored.make.inputs import FEW, signals, toml
from tests.stored.make.running import started, store, streamsim, wait_for
from tests.stored.make.states import LONG, long_rows


class Message(msgspec.Struct):
    events: list[msgspec.Raw]


class Receiver(BaseHTTPRequestHandler):
    """Answers with the status that the path names."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path == "/200":
            self.server.events += map(bytes, msgspec.json.decode(body, type=Message).events)
        self.send_response(int(self.path[1:]))
        self.end_headers()

    def log_message(self, *_):
        pass


def make(folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for name in ("ended", "killed"):
            server.events = []
            with tempfile.TemporaryDirectory() as scratch:
                make_one(folder / name, Path(scratch), server)
        server.shutdown()


def make_one(place, folder, server):
    """The alert "working" shows what "down" is still owed."""
    usual = {"kind": "webhook", "secret": "not a secret, only a test", "group_interval": 0.05}
    alerts = [
        usual | {"name": name, "url": f"http://127.0.0.1:{server.server_port}/{status}"}
        for name, status in (("working", 200), ("down", 503), ("refusing", 400))
    ]
    store(folder / "rules.toml", toml(FEW, alerts))
    # Few enough events for each to carry its shape, and none is held at the end.
    text = (LONG + "".join(long_rows(signals(500, ["pump-1"]), 0, 480))).encode()
    watch = ["watch", "-", "--rules", "rules.toml", "--outbox", "outbox", "--alert-wait", "5"]
    letters = folder / "outbox" / "dead-letters.jsonl"
    count = streamsim(folder, *watch, "--no-alerts", stdin=text).count(b"\n")

    def settled():
        refused = letters.read_bytes().count(b"\n") if letters.exists() else 0
        return len(server.events) == refused == count

    if place.name == "ended":
        streamsim(folder, *watch, stdin=text, status=1)
    else:
        with started(folder, *watch) as process:
            process.stdin.write(text)
            process.stdin.flush()
            wait_for(settled)
    assert settled()
    for path in (folder / "outbox").iterdir():
        store(place / "outbox" / f"{path.name}.gz", path.read_bytes())
    store(place / "events.jsonl", b"".join(event + b"\n" for event in server.events))
