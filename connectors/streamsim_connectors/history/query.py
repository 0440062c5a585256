"""Reads a span of time from Prometheus in pages, with the names and samples of remote write."""

import math
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from streamsim.errors import InputError
from streamsim.formats.chunk import Chunk
from streamsim.labels import QUOTED, series_name
from streamsim.times import to_duration, to_seconds
from streamsim_connectors.history.prometheus import Prometheus, Series, TooMuchError
from streamsim_connectors.runtime.source import Source
from streamsim_connectors.runtime.text import counted, printable

DEFAULT_SINCE = "15d"  # what a novelty rule remembers of routines, and Prometheus keeps by default
PAGE_SAMPLES = 1_000_000  # a fiftieth of what Prometheus lets one query load by default
FIRST_PAGE, SHORTEST_PAGE, LONGEST_PAGE = 600_000, 100, 86_400_000  # milliseconds
LONGEST_SPAN = 3660 * LONGEST_PAGE

_MATCHERS = rf"\{{(?:{QUOTED}|'[^']*'|`[^`]*`|[^}}])*+\}}"
_SELECTOR = re.compile(rf"\s*+(?:[A-Za-z_:][\w:]*+)?\s*+(?:{_MATCHERS})?\s*")


@dataclass(frozen=True)
class Query:
    """`since` and `until` are dates, or durations before the moment that it is read."""

    address: str
    expressions: Sequence[str]
    since: str | None = None
    until: str | None = None
    resolution: str | None = None

    def span(self) -> tuple[int, int]:
        """Return the first and the last time, in milliseconds."""
        now = time.time()
        first = _moment(self.since or DEFAULT_SINCE, "--since", now)
        last = min(_moment(self.until or "0s", "--until", now), math.floor(now * 1000))
        if not 0 < last - first <= LONGEST_SPAN:
            raise InputError("--since must be before --until and now, by at most ten years")
        return first, last

    def ranged(self, expression: str, milliseconds: int) -> str:
        """A selector gives its samples as stored. Anything else is evaluated at regular times."""
        if self.resolution:
            step = round(1000 * to_duration(self.resolution, "--resolution", 1e-3))
            return f"({expression}\n)[{milliseconds}ms:{step}ms]"
        if _SELECTOR.fullmatch(expression):
            return f"{expression}[{milliseconds}ms]"
        return f"({expression}\n)[{milliseconds}ms:]"


def _moment(text: str, label: str, now: float) -> int:
    try:
        if text.strip()[-1:].isalpha() and ":" not in text:
            return round(1000 * (now - to_duration(text, label)))
        return round(1000 * to_seconds(float(text) if re.fullmatch(r"\d+\.?\d*", text) else text))
    except InputError:
        raise InputError(
            f"{label} must be like 7d or 2024-01-31T12:00Z, not {text!r:.80}"
        ) from None


class QuerySource(Source):
    """Yields a chunk for each page, oldest first. `done` is the share of the span that is read."""

    def __init__(self, query: Query) -> None:
        self._query, self._server = query, Prometheus(query.address)
        self.name, self.done = self._server.name, 0.0
        self._names: dict[str, None] = {}
        self._histograms = 0

    @property
    def names(self) -> list[str]:
        return list(self._names)

    def __iter__(self) -> Iterator[Chunk]:
        first, last = self._query.span()
        external = self._server.external_labels()
        reached, length, longest = first - 1, FIRST_PAGE, LONGEST_PAGE
        while reached < last:
            end = min(reached + length, last)
            try:
                chunk = self._page(reached, end, external)
            except TooMuchError as error:
                if end - reached <= SHORTEST_PAGE:
                    raise InputError(
                        f"Prometheus at {self.name} refused the query: {error}"
                    ) from None
                length = longest = (end - reached) // 2
                continue
            reached, self.done = end, (end - first) / (last - first)
            longest = min(longest + longest // 8, LONGEST_PAGE)
            length = length * PAGE_SAMPLES // max(len(chunk), PAGE_SAMPLES // 4)
            length = max(SHORTEST_PAGE, min(length, longest))
            if len(chunk):
                yield chunk

    def _page(self, after: int, end: int, external: dict[str, str]) -> Chunk:
        found: dict[str, Series] = {}  # a series that two expressions give counts once
        for number, expression in enumerate(self._query.expressions, 1):
            for series in self._server.query(self._query.ranged(expression, end - after), end):
                labels = external | series.metric
                name = labels.pop("__name__", f"query{number if number > 1 else ''}")
                self._histograms += len(series.histograms)
                if series.values:
                    found[series_name(name, labels)] = series
        self._names |= dict.fromkeys(found)
        samples = [sample for series in found.values() for sample in series.values]
        counts = np.array([len(series.values) for series in found.values()], int)
        codes = np.arange(len(found), dtype=np.int32).repeat(counts)
        times = np.array([sample[0] for sample in samples], float)
        try:
            values = np.array([float(sample[1]) for sample in samples], float)
        except ValueError:
            raise InputError(f"{self.name} does not answer as Prometheus does") from None
        # In order of time, as they came live. Before version 3, a range includes its start.
        order = np.argsort(times, kind="stable")
        return Chunk(list(found), codes, values, times)[order[times[order] > (after + 0.5) / 1000]]

    def notes(self) -> Iterator[str]:
        yield from (f"Prometheus warns: {printable(each[:300])}" for each in self._server.warnings)
        if self._server.hides_labels:
            yield (
                "/api/v1/status/config is forbidden, so the series lack any `external_labels`, "
                "and may not be those that remote write sends"
            )
        if self._histograms:
            yield f"{counted(self._histograms, 'sample')} of native histograms left out"
