"""The events that the live page shows, in an SQLite file of bounded size."""

import sqlite3
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import msgspec

from streamsim.limits import MAX_RULES
from streamsim.locking import locked
from streamsim.monitor.events import RESOLVED, Event
from streamsim.monitor.rules.registry import KINDS
from streamsim_connectors.web.groups import Groups
from streamsim_connectors.web.rates import Rates
from streamsim_connectors.web.samples import Place, Samples

MAX_EVENTS = 20_000
MAX_BYTES = 256 << 20
_MOST_OF_INCIDENT = 50

# Lists scan `events`, so what is large stands apart, in `bodies`.
_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA foreign_keys = ON;
CREATE TABLE IF NOT EXISTS events (
    number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT UNIQUE, rule TEXT, kind TEXT, series TEXT,
    incident TEXT, together TEXT, began REAL, received REAL, is_open INTEGER, is_listed INTEGER);
CREATE INDEX IF NOT EXISTS by_rule ON events (rule, is_open, received);
CREATE INDEX IF NOT EXISTS by_incident ON events (incident) WHERE incident IS NOT NULL;
CREATE INDEX IF NOT EXISTS by_group ON events (together);
CREATE TABLE IF NOT EXISTS bodies (
    number INTEGER PRIMARY KEY REFERENCES events ON DELETE CASCADE,
    event BLOB, samples BLOB, origin BLOB);
CREATE TABLE IF NOT EXISTS templates (rule TEXT, since REAL, template BLOB, UNIQUE (rule, since));
PRAGMA user_version = 1;
"""
_READ = """SELECT event, together, received, is_open, samples, origin
    FROM events JOIN bodies USING (number)"""
_PASSES = """(:rule IN ('', rule)) AND instr(series, :series) AND began <= :until
    AND (kind = :kind OR :kind = '' AND is_listed) AND (:group IN ('', together))"""


class Arrived(NamedTuple):
    event: Event
    received: float  # by the machine's clock
    samples: Samples | None = None
    origin: bytes | None = None  # where Kafka has its points


class Stored(NamedTuple):
    event: Event
    group: str
    received: float
    is_open: bool
    samples: Samples | None
    origin: bytes | None


class EventFilter(msgspec.Struct):
    rule: str = ""
    series: str = ""  # any part of the name, in any case
    kind: str = ""
    group: str = ""  # list this group's events, one by one
    until: float = float("inf")  # the latest onset


class Cursor(NamedTuple):
    """A place in the list, which is in falling order of these."""

    is_open: Literal[0, 1]
    began: float
    number: Annotated[int, msgspec.Meta(ge=0, le=1 << 62)]


class Listed(NamedTuple):
    first: Stored
    series: int  # how many broke together
    cursor: Cursor


@locked
class EventStore:
    """When it is full, the rule with the most events gives way, so that a storm hides no other.

    Without a path the file is a temporary one.
    """

    def __init__(self, path: Path | None = None) -> None:
        self._name, self._groups, self._rates = path or "the page's events", Groups(), Rates()
        self.version = 0  # rises with every change
        self.total = 0  # of the events that it has ever taken
        try:
            self._database = sqlite3.connect(path or "", check_same_thread=False)
            self._database.executescript(_SCHEMA)
        except sqlite3.Error as error:
            raise self._plain(error) from None
        self._recount()
        self.kinds = dict.fromkeys(KINDS.names())  # and any other that an event has had
        self.kinds |= dict(self._all("SELECT DISTINCT kind, NULL FROM events"))

    @property
    def kept(self) -> int:
        return self._by_rule.total()

    def close(self) -> None:
        self._database.close()

    def add(self, arrivals: Iterable[Arrived]) -> None:
        """Events that are here already are passed over."""
        with self._changing():
            for arrived in arrivals:
                if not self._all("SELECT 1 FROM events WHERE id = ?", arrived.event.id):
                    self._insert(*arrived)
                    while self.kept > MAX_EVENTS:
                        self._evict()
            while self._by_rule and self.size() > MAX_BYTES:
                self._evict()

    def extend_samples(self, cuts: Mapping[str, Samples]) -> None:
        with self._changing():
            for identity, cut in cuts.items():
                find = "SELECT number, samples FROM events JOIN bodies USING (number) WHERE id = ?"
                for number, packed in self._all(find, identity):
                    whole = Samples.unpacked(packed).extended(cut) if packed else cut
                    change = "UPDATE bodies SET samples = ? WHERE number = ?"
                    self._all(change, whole.packed(), number)

    def set_templates(self, templates: Mapping[str, tuple[float, object]]) -> None:
        """Note each rule's template, or None, with the time from which it has been in force."""
        with self._changing():
            self._all("""DELETE FROM templates WHERE NOT EXISTS (
                SELECT 1 FROM events WHERE rule = templates.rule AND received >= since)""")
            for rule, (since, template) in templates.items():
                if (encoded := msgspec.json.encode(template)) != self._template(rule, since):
                    self._all("REPLACE INTO templates VALUES (?, ?, ?)", rule, since, encoded)

    def template(self, stored: Stored) -> msgspec.Raw:
        """Return the template that the event's rule had then, as JSON."""
        return msgspec.Raw(self._template(stored.event.rule, stored.received))

    def find(self, identity: str) -> Stored | None:
        return next(self._read("WHERE id = ?", identity), None)

    def event(self, identity: str) -> Event | None:
        stored = self.find(identity)
        return stored and stored.event

    def incident(self, event: Event) -> list[Stored]:
        """Return the latest events of its incident, in order."""
        newest = "WHERE incident = ? ORDER BY number DESC LIMIT ?"
        found = self._read(newest, event.incident, _MOST_OF_INCIDENT) if event.incident else ()
        return list(found)[::-1]

    def latest(self, rule: str, limit: int, series: str = "") -> list[Event]:
        newest = "WHERE rule = ? AND ? IN ('', series) ORDER BY number DESC LIMIT ?"
        events = (stored.event for stored in self._read(newest, rule, series.casefold(), limit))
        return [event for event in events if series in ("", event.series)]

    def series_in(self, group: str) -> int:
        count = "SELECT count(DISTINCT series) FROM events WHERE together = ?"
        return int(self._all(count, group)[0][0])

    def page(self, wanted: EventFilter, after: Cursor | None, limit: int) -> list[Listed]:
        """List open incidents and then the rest, newest first, with one entry for a group."""
        terms = msgspec.structs.asdict(wanted) | {"series": wanted.series.casefold()}
        terms |= dict(zip("abc", after or (2, 0, 0), strict=True), limit=limit)
        key = "id" if wanted.group else "together"
        entries = f"""SELECT {key}, id, count(*), max(is_open) a, max(began) b, max(number) c
            FROM events WHERE {_PASSES} GROUP BY {key} HAVING (a, b, c) < (:a, :b, :c)
            ORDER BY a DESC, b DESC, c DESC LIMIT :limit"""
        # The first that is open stands for a group. SQLite takes `id` from the row of the `min`.
        members = f"""SELECT id, min(number - (is_open << 62)), count(DISTINCT series)
            FROM events WHERE {key} = :key AND {_PASSES}"""
        listed = []
        for name, first, series, *cursor in self._all(entries, **terms):
            if series > 1:
                [(first, _, series)] = self._all(members, key=name, **terms)
            listed.append(Listed(next(self._read("WHERE id = ?", first)), series, Cursor(*cursor)))
        return listed

    def open_incidents(self) -> int:
        return int(self._all("SELECT count(DISTINCT incident) FROM events WHERE is_open")[0][0])

    def count_listed(self) -> int:
        """The end of an incident has no row of its own."""
        return int(self._all("SELECT count(*) FROM events WHERE is_listed")[0][0])

    def rule_names(self) -> list[str]:
        return sorted(self._by_rule)

    def rates(self) -> dict[str, list[int]]:
        return self._rates.bars()

    def size(self) -> int:
        used = """SELECT (page_count - freelist_count) * page_size
            FROM pragma_page_count, pragma_freelist_count, pragma_page_size"""
        return int(self._all(used)[0][0])

    def _insert(
        self, event: Event, received: float, samples: Samples | None, origin: bytes | None
    ) -> None:
        known = "SELECT together FROM events WHERE incident = ? LIMIT 1"
        earlier = self._all(known, event.incident) if event.incident else []
        if earlier and event.kind == RESOLVED:
            self._all("UPDATE events SET is_open = 0 WHERE incident = ?", event.incident)
        # A sensor whose clock is ahead must not stay on top.
        began = received if event.start_time is None else min(Place.of(event).onset, received)
        group = earlier[0][0] if earlier else self._groups.join(event)
        is_open = event.is_trouble and event.incident is not None
        facts = event.id, event.rule, event.kind, event.series.casefold(), event.incident, group
        self.total = self._all(
            "INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING number",
            *(*facts, began, received, is_open, event.is_trouble or not earlier),
        )[0][0]
        body = event.to_json(), samples and samples.packed(), origin
        self._all("INSERT INTO bodies VALUES (?, ?, ?, ?)", self.total, *body)
        self._by_rule[event.rule] += 1
        if event.is_trouble:
            self._rates.count(event.rule, received)
        if len(self.kinds) < MAX_RULES:
            self.kinds[event.kind] = None

    def _evict(self) -> None:
        [(rule, count)] = self._by_rule.most_common(1)
        oldest = "SELECT number FROM events WHERE rule = ? ORDER BY is_open, received LIMIT ?"
        self._all(f"DELETE FROM events WHERE number IN ({oldest})", rule, gone := count // 100 + 1)
        self._by_rule -= Counter({rule: gone})

    def _recount(self) -> None:
        self._by_rule = Counter(dict(self._all("SELECT rule, count(*) FROM events GROUP BY rule")))
        self.total = self._all("SELECT ifnull(max(seq), 0) FROM sqlite_sequence")[0][0]

    def _template(self, rule: str, at: float) -> bytes:
        then = "SELECT template FROM templates WHERE rule = ? AND since <= ? ORDER BY since DESC"
        found = self._all(f"{then} LIMIT 1", rule, at)
        return bytes(found[0][0]) if found else b"null"

    def _read(self, which: str, *values: object) -> Iterator[Stored]:
        for text, group, at, is_open, packed, origin in self._all(f"{_READ} {which}", *values):
            samples = Samples.unpacked(packed) if packed else None
            yield Stored(Event.from_json(text), group, at, bool(is_open), samples, origin)

    def _all(self, statement: str, *values: object, **named: object) -> list[Any]:
        try:
            return self._database.execute(statement, named or values).fetchall()
        except sqlite3.Error as error:
            raise self._plain(error) from None

    @contextmanager
    def _changing(self) -> Iterator[None]:
        self.version += 1
        try:
            with self._database:
                yield
        except (OSError, sqlite3.Error) as error:  # the latter from the commit
            self._recount()
            raise error if isinstance(error, OSError) else self._plain(error) from None

    def _plain(self, error: sqlite3.Error) -> OSError:
        return OSError(f"{self._name}: {error}")


def arriving(events: Iterable[Event], cuts: Mapping[str, Samples]) -> list[Arrived]:
    now = time.time()
    return [Arrived(event, now, cuts.get(event.id)) for event in events]
