"""Turns columns of text into times, in seconds."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from streamsim.formats.tables.arrays import distinct, first_true, integers, to_numpy
from streamsim.formats.tables.cells import Kind, kind_of_column
from streamsim.formats.tables.dates import days_since_epoch, shown_order
from streamsim.formats.tables.errors import BadCell, Undecided, quoted
from streamsim.formats.tables.formats import parse_formatted
from streamsim.formats.tables.numbers import NumberParser
from streamsim.formats.tables.options import SERIAL_DATES, TIME_UNITS, ReadOptions
from streamsim.formats.tables.zones import LocalClock

Microseconds = NDArray[np.int64]
Flags = NDArray[np.bool_]

_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ][\d:]+(?P<fraction>\.\d+)?(?P<zone>Z|[-+][\d:]+)?)?")
_COMPACT = (
    r"^((?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01]))"
    r"(?:T?([01]\d|2[0-3])([0-5]\d)([0-5]\d)?(Z?))?$"
)
_PARTS = (
    r"(?i)^(?P<date>[^:]*?)(?:(?:^|[ T_,]+)(?P<hour>\d{1,6}):(?P<minute>[0-5]\d)"
    r"(?::(?P<second>[0-5]\d|60)(?:[.,](?P<fraction>\d+))?)?(?P<suffix>[^\d:].*)?)?$"
)
_SUFFIX = re.compile(
    r"\s*(?:(?P<half>[ap])\.?m\.?)?\s*(?P<utc>z|utc|gmt)?"
    r"(?:(?P<sign>[-+])(?P<hours>[01]?\d):?(?P<minutes>[0-5]\d)?)?(?: utc)?",
    re.I,
)
_SERIAL_EPOCH = 25569
_LARGEST = 1e20  # even in nanoseconds
_CURE = "correct it, or describe it with --time-format"
_WHICH_FIRST = "may have its day or its month first; pass --day-first or --month-first"


class TimeParser:
    """Reads numbers as they are, and dates as seconds since the epoch."""

    def __init__(self, sample: list[str], numbers: NumberParser, options: ReadOptions) -> None:
        self._numbers, self._options = numbers, options
        self.day_first = options.day_first
        self._clock = LocalClock(options.timezone) if options.timezone else None
        self._zoned: bool | None = None
        self._compact = not options.time_unit and all(re.match(_COMPACT, cell) for cell in sample)
        numeric = kind_of_column(sample) is Kind.NUMBER
        self.numeric = numeric and not self._compact and not options.time_format
        self.dateless = all(":" in cell[:3] for cell in sample) and not options.time_format

    def parse(self, column: pa.Array, owner: Callable[[int], str] = str) -> NDArray[np.float64]:
        """`owner` names a row's series. No cell may be empty."""
        if self.numeric:
            times = self._numbers.parse(column)
            multiplier, divisor = TIME_UNITS[self._options.time_unit or "s"]
            largest = 1e8 if self._options.time_unit == SERIAL_DATES else _LARGEST / multiplier
            if (row := first_true(~(np.abs(times) < largest))) is not None:
                raise BadCell(row, f"{times[row]:g} is too large for a time; see --time")
            if self._options.time_unit != SERIAL_DATES:
                return times if multiplier == divisor else times * multiplier / divisor
            millis = np.rint((times - _SERIAL_EPOCH) * multiplier * 1e3)  # they are no finer
            micros, zoned = millis.astype(np.int64) * 1000, np.zeros(len(times), bool)
        elif pa.types.is_timestamp(column.type):
            micros = to_numpy(column.cast(pa.timestamp("us", column.type.tz), safe=False), np.int64)
            zoned = np.full(len(micros), column.type.tz is not None)
        elif self._options.time_format:
            micros, zoned = parse_formatted(column.cast(pa.string()), self._options.time_format)
        else:
            column = column.cast(pa.string())
            micros, zoned = _parse_iso(column) or self._parse_parts(column)
        if self._clock:
            micros = self._clock.to_utc(micros, ~zoned, owner)
        else:
            self._require_one_kind(column, zoned)
        return micros / 1e6

    def parse_one(self, text: str) -> float:
        """Read a time that a user typed: as the table writes them, or as ISO 8601."""
        column, options = pa.array([text.encode(errors="replace").decode()]), self._options
        if _ISO.fullmatch(text):
            options = replace(options, time_format=None)
        elif self.numeric:
            return float(TimeParser(["0"], NumberParser(None), options).parse(column)[0])
        parser = TimeParser([text], self._numbers, replace(options, day_first=self.day_first))
        if parser.dateless != self.dateless:
            raise BadCell(0, f"write {quoted(text)} as the file writes its times")
        return float(parser.parse(column)[0])

    def learn(self, column: pa.Array) -> bool:
        """Look for a date that shows which comes first. Return whether that is now known."""
        if self.day_first is None and not self.numeric:
            found = pc.extract_regex(column.cast(pa.string()), r"^\s*(?P<date>[\d./-]+)")
            self.day_first = shown_order(distinct(found.flatten()[0])[0])
        return self.day_first is not None

    def _parse_parts(self, column: pa.Array) -> tuple[Microseconds, Flags]:
        """Split off the clock in Arrow. Dates and zones are few, so Python reads each once."""
        text = pc.utf8_trim_whitespace(column)
        if self._compact:
            text = pc.replace_substring_regex(text, _COMPACT, r"\1 \2:\3:\4\5")
            text = pc.replace_substring_regex(text, r" ::$|:(Z?)$", r"\1")
        date, hour, minute, second, fraction, suffix = pc.extract_regex(text, _PARTS).flatten()
        bad = to_numpy(date.is_null(), bool) | (to_numpy(pc.binary_length(text), np.int32) == 0)
        suffixes, codes = distinct(suffix)
        known, half, zoned, offset = np.array([_read_suffix(s) for s in suffixes])[codes].T
        hours = integers(hour)
        bad |= (known == 0) | ((half >= 0) & (hours > 12)) | ((hours > 24) & (not self.dateless))
        if (row := first_true(bad)) is not None:
            raise BadCell(row, f"{quoted(column[row].as_py())} is not a time; {_CURE}")
        hours = np.where(half >= 0, hours % 12 + half, hours)
        seconds = hours * 3600 + integers(minute) * 60 + integers(second) - offset
        micros = integers(pc.utf8_slice_codeunits(pc.ascii_rpad(fraction, 6, "0"), 0, 6))
        return (self._days(date, column) * 86400 + seconds) * 10**6 + micros, zoned == 1

    def _days(self, date: pa.Array, column: pa.Array) -> NDArray[np.int64]:
        texts, codes = distinct(date)
        self.day_first = shown_order(texts) if self.day_first is None else self.day_first
        days = np.zeros(len(texts), np.int64)
        for code, text in enumerate(texts):
            fault, cause = BadCell, f"is not a time; {_CURE}"
            with suppress(ValueError):
                day = days_since_epoch(text, self.day_first) if text or not self.dateless else 0
                if day is not None:
                    days[code] = day
                    continue
                fault, cause = Undecided, _WHICH_FIRST
            if shown_order([text]) not in (None, self.day_first):
                first = "day" if self.day_first else "month"
                cause = f"does not have its {first} first, unlike the rest; {_CURE}"
            row = int((codes == code).argmax())
            raise fault(row, f"{quoted(column[row].as_py())} {cause}")
        return days[codes]

    def _require_one_kind(self, column: pa.Array, zoned: Flags) -> None:
        """Times without a zone are taken as UTC, which is only safe if no others have one."""
        self._zoned = bool(zoned[0]) if self._zoned is None else self._zoned
        if (row := first_true(zoned != self._zoned)) is not None:
            raise BadCell(
                row,
                f"some times have a zone and some do not, as {quoted(column[row].as_py())} "
                "shows; pass --timezone for those without",
            )


def _parse_iso(column: pa.Array) -> tuple[Microseconds, Flags] | None:
    if first := _ISO.fullmatch(column[0].as_py()):
        zone = "UTC" if first["zone"] else None
        unit, size = ("ns", 1000) if len(first["fraction"] or "") > 7 else ("us", 1)
        with suppress(pa.ArrowInvalid):
            ticks = to_numpy(column.cast(pa.timestamp(unit, zone)), np.int64)
            return ticks // size if size > 1 else ticks, np.full(len(ticks), zone is not None)
    return None


def _read_suffix(text: str) -> tuple[int, int, int, int]:
    """Return (understood, 0 for a.m. or 12 for p.m. or else -1, has a zone, offset in seconds)."""
    if not (found := _SUFFIX.fullmatch(text)):
        return 0, -1, 0, 0
    half = {"a": 0, "p": 12, "": -1}[(found["half"] or "").lower()]
    offset = int(found["hours"] or 0) * 3600 + int(found["minutes"] or 0) * 60
    return 1, half, bool(found["utc"] or found["sign"]), -offset if found["sign"] == "-" else offset
