"""Events on standard output: a table for people, JSON Lines for programs."""

import re
from collections.abc import Callable, Iterable

from streamsim.monitor.events import Event
from streamsim.time_text import format_time
from streamsim_connectors.runtime.event_text import describe_finding
from streamsim_connectors.runtime.sink import Sink
from streamsim_connectors.runtime.text import printable

Write = Callable[[str], None]

_WIDEST_NAME = 32


def event_printer(
    write: Write, as_table: bool, series: Iterable[str] = (), rules: Iterable[str] = ()
) -> Sink:
    """Names that are known beforehand give the table's columns their widths."""
    return EventTable(write, series, rules) if as_table else JsonLines(write)


def print_events(events: list[Event], write: Write, as_table: bool) -> None:
    if events:
        names, rules = {event.series for event in events}, {event.rule for event in events}
        event_printer(write, as_table, names, rules).events(events)


class JsonLines(Sink):
    def __init__(self, write: Write) -> None:
        self._write = write

    def events(self, events: list[Event]) -> None:
        text = b"".join(event.to_json() + b"\n" for event in events).decode()
        if not text.isascii():  # JSON leaves these controls bare, and terminals obey them
            text = re.sub("[\x80-\x9f]", lambda found: f"\\u{ord(found[0]):04x}", text)
        self._write(text)


class EventTable(Sink):
    """Prints each event as it comes. Columns widen to fit, and then stay that wide."""

    writes_times = True

    def __init__(self, write: Write, series: Iterable[str], rules: Iterable[str]) -> None:
        self._write, self._started = write, False
        names = {"SERIES": series, "RULE": rules}
        self._widths = {
            title: min(max(map(len, texts), default=0), _WIDEST_NAME)
            for title, texts in names.items()
        }
        self._widths |= {"TIME": 9, "ROWS": 13}

    def events(self, events: list[Event]) -> None:
        rows = [_cells(event) for event in events]
        if not self._started:
            self._started = True
            rows.insert(0, {title: title for title in rows[0]})
        for row in rows:
            for title, cell in row.items():
                width = min(len(cell), _WIDEST_NAME)
                self._widths[title] = max(self._widths.get(title, 0), width)
        lines = ("  ".join(cell.ljust(self._widths[t]) for t, cell in row.items()) for row in rows)
        self._write("".join(line.rstrip() + "\n" for line in lines))


def _cells(event: Event) -> dict[str, str]:
    start = event.start_time
    time = {} if start is None else {"TIME": format_time(start, event.time_style)}
    return time | {
        "SERIES": printable(event.series),
        "RULE": printable(event.rule),
        "ROWS": f"{event.start}:{event.end}",
        "FOUND": describe_finding(event),
    }
