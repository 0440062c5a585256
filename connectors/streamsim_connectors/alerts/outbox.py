"""A watch's undelivered events, on disk: a pipe cannot be read again after a crash."""

import asyncio
import hashlib
import os
import sqlite3
import threading
import time
import uuid
from codecs import BOM_UTF8
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import filelock
import msgspec
from platformdirs import user_state_path

from streamsim import Event, InputError
from streamsim.atomic_files import write_atomically
from streamsim_connectors.alerts.firing import FiringAlert, FiringStore
from streamsim_connectors.alerts.queue import DeadLetter, read_dead_letter
from streamsim_connectors.files.locks import locked

_VERSION = 1
_POLL_SECONDS = 0.05
_STARTING_SECONDS = 60  # a lock file younger than this may be about to be locked
_SCHEMA = f"""
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS pending (
    number INTEGER PRIMARY KEY AUTOINCREMENT, run TEXT, alert TEXT, id TEXT, event BLOB,
    UNIQUE (run, alert, id) ON CONFLICT IGNORE
);
CREATE INDEX IF NOT EXISTS queues ON pending (run, alert, number);
CREATE TABLE IF NOT EXISTS firing (
    run TEXT, alert TEXT, key BLOB, record BLOB, UNIQUE (run, alert, key) ON CONFLICT REPLACE
);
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
        self._counted = 0, 0  # the size of that file, and its letters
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
        runs = {
            run for (run,) in self._query("SELECT run FROM pending UNION SELECT run FROM firing")
        }
        for lock in self.folder.glob(f".{'[0-9a-f]' * len(self._run)}.lock"):
            with suppress(OSError):  # a killed run leaves one, even if it owes nothing
                if lock.stat().st_mtime < time.time() - _STARTING_SECONDS:
                    runs.add(lock.stem.removeprefix("."))
        for run in runs:
            with ExitStack() as claim:
                try:
                    claim.enter_context(self._claim(run))
                except OSError:  # it is still running
                    continue
                for table in ("pending", "firing"):
                    self._query(
                        f"UPDATE OR REPLACE {table} SET run = ? WHERE run = ?", self._run, run
                    )

    def _give_up_removed(self, alerts: Sequence[str]) -> int:
        for (alert,) in self._query("SELECT DISTINCT alert FROM firing WHERE run = ?", self._run):
            if alert not in alerts:
                self.save_firing(alert, [], self.firing(alert))
        given_up = {alert: count for alert, count in self.waiting().items() if alert not in alerts}
        for alert in given_up:
            while rows := self.read(alert, 0):
                reason = "the rules file no longer has this alert"
                self.add_dead_letters([DeadLetter(alert, reason, event) for _, event in rows])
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

    def firing(self, alert: str) -> list[FiringAlert]:
        rows = self._query(
            "SELECT record FROM firing WHERE run = ? AND alert = ?", self._run, alert
        )
        with self._plain_errors():
            return [msgspec.json.decode(record, type=FiringAlert) for (record,) in rows]

    def save_firing(
        self, alert: str, firing: Sequence[FiringAlert], ended: Sequence[FiringAlert]
    ) -> None:
        encode = msgspec.json.encode
        with self._mutex, self._plain_errors(), self._database:
            self._database.executemany(
                "INSERT INTO firing VALUES (?, ?, ?, ?)",
                ((self._run, alert, encode(each.key), encode(each)) for each in firing),
            )
            self._database.executemany(
                "DELETE FROM firing WHERE run = ? AND alert = ? AND key = ?",
                ((self._run, alert, encode(each.key)) for each in ended),
            )

    def _letters_locked(self) -> filelock.BaseFileLock:
        return filelock.FileLock(self.folder / ".dead-letters.lock")

    def add_dead_letters(self, letters: list[DeadLetter]) -> None:
        with self._letters_locked(), self.dead_letters.open("a+b") as file:
            file.seek(max(file.tell() - 1, 0))
            cut_short = file.read(1) not in (b"", b"\n")  # by a crash; it must not spoil the next
            file.write(b"\n" * cut_short + msgspec.json.Encoder().encode_lines(letters))
            file.flush()
            os.fsync(file.fileno())

    def count_dead_letters(self) -> int:
        """Count those of any run. The file is read only if it has changed."""
        with suppress(FileNotFoundError), self.dead_letters.open("rb") as file:
            if (size := os.fstat(file.fileno()).st_size) != self._counted[0]:
                self._counted = size, sum(bool(line.strip()) for line in file)
            return self._counted[1]
        return 0

    def requeue_dead_letters(self, alerts: Collection[str]) -> int:
        """Move these receivers' dead letters back to their queues. Return how many lines stay."""
        if not self.dead_letters.exists():
            return 0
        with self._letters_locked():
            lines = self.dead_letters.read_bytes().removeprefix(BOM_UTF8).splitlines()
            entries, kept = [], []
            for line in filter(bytes.strip, lines):
                if (letter := read_dead_letter(line)) and letter.alert in alerts:
                    entries.append((letter.alert, letter.event))
                else:
                    kept.append(line + b"\n")
            self.put(entries)
            write_atomically(self.dead_letters, kept)
        return len(kept)


class OutboxFiringStore(FiringStore):
    def __init__(self, outbox: Outbox, alert: str) -> None:
        self._outbox, self._alert, self._loaded = outbox, alert, False

    async def load(self) -> list[FiringAlert] | None:
        alerts = None if self._loaded else self._outbox.firing(self._alert)
        self._loaded = True
        return alerts

    async def save(self, alerts: Sequence[FiringAlert], ended: Sequence[FiringAlert]) -> None:
        self._outbox.save_firing(self._alert, alerts, ended)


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

    async def add_dead_letters(self, letters: list[DeadLetter]) -> None:
        self._outbox.add_dead_letters(letters)
