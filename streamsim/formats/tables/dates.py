"""Reads calendar dates, and never guesses between day and month."""

import re
from datetime import date

from streamsim.formats.tables.cells import MONTHS

_EPOCH = date(1970, 1, 1).toordinal()
_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d\d?)(?:[-/.](\d\d?))?|(\d{4})(\d\d)(\d\d)")
_YEAR_LAST = re.compile(r"(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{4}|\d\d)")
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_MONTH = rf"(?P<month>{'|'.join(MONTHS)})[a-z]*\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_SPELT = [
    re.compile(rf"{_WEEKDAY}{first}[-/ ]+{second}[-/, ]+(?P<year>\d{{4}}|\d\d)", re.I)
    for first, second in ((_DAY, _MONTH), (_MONTH, _DAY))
]


def shown_order(dates: list[str]) -> bool | None:
    """Go by the first date that tells: True for 13/01/2024, and False for 01/13/2024."""
    for found in filter(None, map(_YEAR_LAST.fullmatch, dates)):
        first, second = int(found[1]), int(found[2])
        # 24/01/13 may as well have its year first.
        if second > 12 >= first or (first > 12 >= second and len(found[3]) == 4):
            return first > second
    return None


def days_since_epoch(text: str, day_first: bool | None) -> int | None:
    """Return None if day and month could be either way round. Raise ValueError for no date."""
    if found := _YEAR_FIRST.fullmatch(text):
        year, month, day = [*filter(None, found.groups()), "1"][:3]
    elif found := _YEAR_LAST.fullmatch(text):
        month, day, year = found.groups()
        if day_first is None and (int(day) != int(month) or len(year) == 2):
            return None
        if day_first:
            day, month = month, day
    elif found := _SPELT[0].fullmatch(text) or _SPELT[1].fullmatch(text):
        year, day = found["year"], found["day"]
        month = str(MONTHS.index(found["month"].casefold()) + 1)
    else:
        raise ValueError(text)
    century = 0 if len(year) == 4 else 1900 if int(year) >= 69 else 2000  # as POSIX has it
    return date(century + int(year), int(month), int(day)).toordinal() - _EPOCH
