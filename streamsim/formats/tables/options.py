"""What a user can say about a table when detection is not enough."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from zoneinfo import ZoneInfo

from streamsim.errors import InputError
from streamsim.formats.codec import FormatSpec

NO_COLUMN = ("none",)
SERIAL_DATES = "excel"  # days since 30 December 1899
# Seconds per unit, as a fraction, so that milliseconds divide exactly.
TIME_UNITS = {
    SERIAL_DATES: (86400, 1),
    "d": (86400, 1),
    "h": (3600, 1),
    "min": (60, 1),
    "s": (1, 1),
    "ms": (1, 10**3),
    "us": (1, 10**6),
    "ns": (1, 10**9),
}


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read a table. Whatever is left at its default is detected.

    Columns are given by name, in any letter case, or by number from 1.

    Args:
        time: The time column, or a date's and a clock's. `("none",)` says that there is none.
        series: The columns that name each row's series, or `("none",)`.
        values: The columns of values.
        channels: Read those as the channels of one series, rather than as a series each.
        time_format: A `strptime` format.
        time_unit: The unit of numeric times, such as "s" or "ms".
        timezone: The zone of times that have none. By default, UTC.
        day_first: Whether 01/02/2024 is the first of February.
        decimal: "." or ",".
        delimiter: The character between columns.
        header_line: The header's line, or 0 for no header.
        skip_rows: How many lines to pass over, but for the `header_line`.
        rate: Rows per second, from which each series gets times that start at 0.
        sort: Sort a file by time even if that interleaves two runs over the same times.
        encoding: The text's encoding.
        format: "table", or what `format` takes under `[kafka]`.
        likely_format: A format to try first when detecting.
        known_series: The series of a saved state, which detection must not rename.
        known_channels: How many channels those series have.
        known_untimed: That state's input had no times, so even spacing makes no column the time.

    Example:
        >>> ReadOptions(time=("Date", "Clock"), day_first=True, decimal=",").time
        ('Date', 'Clock')
    """

    time: tuple[str, ...] = ()
    series: tuple[str, ...] = ()
    values: tuple[str, ...] = ()
    channels: bool = False
    time_format: str | None = None
    time_unit: str | None = None
    timezone: str | None = None
    day_first: bool | None = None
    decimal: str | None = None
    delimiter: str | None = None
    header_line: int | None = None
    skip_rows: int | None = None
    rate: float | None = None
    sort: bool = False
    encoding: str = "utf-8"
    format: FormatSpec = None
    likely_format: FormatSpec = None
    known_series: Collection[str] = ()
    known_channels: int = 1
    known_untimed: bool = False

    def first_for_tables(self) -> str | None:
        """Name an option that is set, and would change what a format's records mean."""
        given = {"time": self.time != NO_COLUMN and self.time, "value": self.values}
        for key in ("series", "time_format", "time_unit", "timezone", "skip_rows", "rate"):
            given[key] = getattr(self, key)
        return next((f"--{key.replace('_', '-')}" for key in given if given[key]), None)

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal takes '.' or ',', not {self.decimal!r}")
        if self.delimiter is not None and not re.fullmatch(r"[\t !#-~]", self.delimiter):
            raise InputError(f"--delimiter takes one character or 'tab', not {self.delimiter!r}")
        if self.time_unit not in (None, *TIME_UNITS):
            raise InputError(f"--time-unit takes {', '.join(TIME_UNITS)}, not {self.time_unit!r}")
        for key, line in (("header-line", self.header_line), ("skip-rows", self.skip_rows)):
            if not 0 <= (line or 0) < 1 << 31:
                raise InputError(f"--{key} takes a line number, or 0 for none")
        if self.rate is not None and not (1e-9 < self.rate < 1e12 and self.time in ((), NO_COLUMN)):
            raise InputError("--rate takes the rows per second, above 0, in place of --time")
        try:
            "".encode(self.encoding)  # also refuses codecs that are not for text
        except (LookupError, ValueError):
            raise InputError(f"--encoding: {self.encoding!r} is not a known encoding") from None
        if self.timezone and not re.fullmatch(r"[+-](0\d|1[0-4]):[0-5]\d", self.timezone):
            try:
                ZoneInfo(self.timezone)
            except (KeyError, ValueError, OSError):
                raise InputError(
                    f"--timezone takes a zone such as Europe/Berlin or +01:00, "
                    f"not {self.timezone!r}"
                ) from None
