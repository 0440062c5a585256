"""A watch's undelivered events, on disk: a pipe cannot be read again after a crash."""

import asyncio
import hashlib
import os
import sqlite3
import threading
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import msgspec
from platformdirs import user_state_path

from streamsim import Event, InputError
from streamsim_connectors.alerts.delivery import dead_letter
from streamsim_connectors.files.locks import locked

_VERSION = 1
_POLL_SECONDS = 0.05
_SCHEMA = f"""
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS pending (
    number INTEGER PRIMARY KEY AUTOINCREMENT, run TEXT, alert TEXT, id TEXT, event BLOB,
    UNIQUE (run, alert, id) ON CONFLICT IGNORE
);
CREATE INDEX IF NOT EXISTS queues ON pending (run, alert, number);
PRAGMA user_version = {_VERSION};
"""


def default_folder(rules_file: Path) -> Path:
    """Each rules file has its own, since the names of alerts mean nothing outside it."""
    # Without "..", but with its links: a deployment moves those, and the outbox must stay.
    path = os.path.normpath(rules_file.absolute())
    digest = hashlib.sha256(os.fsencode(path)).hexdigest()[:12]
    return user_state_path("streamsim") / f"outbox-{digest}"


class Outbox:
    """Runs may share a folder. Each sends its own events, and those of runs that have ended."""

    def __init__(self, folder: Path, alerts: Sequence[str]) -> None:
        with suppress(OSError):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise OSError(f"cannot keep alerts in {folder}: not a writable folder; see --outbox")
        self.folder, self.dead_letters = folder, folder / "dead-letters.jsonl"
        self._run, self._mutex = uuid.uuid4().hex, threading.Lock()
        with ExitStack() as self._cleanup, self._plain_errors():
            self._cleanup.enter_context(self._claim(self._run))
            self._database = sqlite3.connect(
                folder / "pending.db", timeout=30, check_same_thread=False
            )
            self._cleanup.callback(self._database.close)
            if self._query("PRAGMA user_version")[0][0] > _VERSION:
                raise InputError(f"{folder} was written by a newer streamsim; upgrade to use it")
            self._database.executescript(_SCHEMA)
            self._adopt()
            self.given_up = self._give_up_removed(alerts)
            self._cleanup = self._cleanup.pop_all()

    def close(self) -> None:
        self._cleanup.close()

    @contextmanager
    def _claim(self, run: str) -> Iterator[None]:
        with locked(self.folder / run):
            try:
                yield
            finally:
                with suppress(OSError):
                    (self.folder / f".{run}.lock").unlink()

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, msgspec.DecodeError) as error:
            raise OSError(f"cannot keep alerts in {self.folder}: {error}; see --outbox") from None

    def _query(self, statement: str, *values: object) -> list[sqlite3.Row]:
        with self._mutex, self._plain_errors(), self._database:
            return self._database.execute(statement, values).fetchall()

    def _adopt(self) -> None:
        for (run,) in self._query("SELECT DISTINCT run FROM pending"):
            with ExitStack() as claim:
                try:
                    claim.enter_context(self._claim(run))
                except OSError:  # it is still running
                    continue
                self._query("UPDATE OR REPLACE pending SET run = ? WHERE run = ?", self._run, run)

    def _give_up_removed(self, alerts: Sequence[str]) -> int:
        given_up = {alert: count for alert, count in self.waiting().items() if alert not in alerts}
        for alert in given_up:
            while rows := self.read(alert, 0):
                reason = "the rules file no longer has this alert"
                self.add_dead_letters([dead_letter(alert, reason, event) for _, event in rows])
                self.remove(alert, rows[-1][0])
        return sum(given_up.values())

    def put(self, entries: Iterable[tuple[str, Event]]) -> None:
        rows = [(self._run, alert, event.id, event.to_json()) for alert, event in entries]
        with self._mutex, self._plain_errors(), self._database:
            self._database.executemany("INSERT INTO pending VALUES (NULL, ?, ?, ?, ?)", rows)

    def read(self, alert: str, after: int) -> list[tuple[int, Event]]:
        rows = self._query(
            "SELECT number, event FROM pending WHERE run = ? AND alert = ? AND number > ? "
            "ORDER BY number LIMIT 1000",
            *(self._run, alert, after),
        )
        with self._plain_errors():
            return [(number, Event.from_json(event)) for number, event in rows]

    def remove(self, alert: str, through: int) -> None:
        statement = "DELETE FROM pending WHERE run = ? AND alert = ? AND number <= ?"
        self._query(statement, self._run, alert, through)

    def waiting(self) -> dict[str, int]:
        statement = "SELECT alert, count(*) FROM pending WHERE run = ? GROUP BY alert"
        return {row[0]: row[1] for row in self._query(statement, self._run)}

    def add_dead_letters(self, letters: list[bytes]) -> None:
        with self.dead_letters.open("ab") as file:
            file.write(b"".join(letter + b"\n" for letter in letters))
            file.flush()
            os.fsync(file.fileno())


class OutboxQueue:
    def __init__(self, outbox: Outbox, alert: str) -> None:
        self._outbox, self._alert = outbox, alert
        self._taken = self._acknowledged = 0

    async def take(self) -> list[Event] | None:
        rows = self._outbox.read(self._alert, self._taken)
        await asyncio.sleep(0 if rows else _POLL_SECONDS)
        if not rows:
            return None
        self._taken = rows[-1][0]
        return [event for _, event in rows]

    async def acknowledge(self) -> None:
        if self._taken > self._acknowledged:
            self._outbox.remove(self._alert, self._taken)
            self._acknowledged = self._taken

    async def add_dead_letters(self, letters: list[bytes]) -> None:
        self._outbox.add_dead_letters(letters)
