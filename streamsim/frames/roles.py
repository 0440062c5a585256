"""Decides which of a frame's columns hold the time, the series' name and the values.

It goes by names and types, so that every batch of a stream is read alike. Cells can raise a doubt,
but never change a series' name.
"""

import math
import re
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from streamsim.errors import InputError
from streamsim.formats.tables import vocabulary as known
from streamsim.frames.columns import Columns, Kind, column_name, combinations

_DATES = Kind.MOMENT, Kind.DAY
_NUMBERS = Kind.INTEGER, Kind.NUMBER
_MOST_LISTED = 12
_FEWEST_NUMBERED = 20  # fewer rows with an id each may well be a point of each series
_NUMBER_TEXT = re.compile(r"\s*[-+]?\d[\d.,]*\s*")
_CLASS = re.compile(r"(-?\d)?")
_DATE_TEXT = re.compile(r"\d{4}-\d\d-\d\d.*")


class FrameRoles(NamedTuple):
    """Column names. Those that are `doubtful` may name the series too, or may not."""

    time: str | None
    series: list[str]
    values: list[str]
    doubtful: list[str]


class _Hints(NamedTuple):
    """A column's name as words, and the roles that it suggests."""

    words: list[str]
    time: bool
    series: bool
    value: bool
    note: bool
    label: bool


def assign_roles(
    columns: Columns, time: Any = None, series: Any = None, values: Any = None
) -> FrameRoles:
    """Take the columns that are given, and find those left as None. False says there is none."""
    times, keys = _given(columns, time, "time"), _given(columns, series, "series")
    chosen = _given(columns, values, "values")
    own = columns.names[len(columns.levels) :]
    if not chosen and len(own) == 1 and own != times and columns.kind(own[0]) in _NUMBERS:
        chosen = own  # whatever its name, as with a series called `ts`
    taken = {*times, *keys, *chosen}
    free = {name: columns.kind(name) for name in columns.names if name not in taken}
    if time is None:
        times = _find_time(columns, free, bool(chosen))
    elif len(times) > 1:
        raise InputError(f"time takes one column, not {time!r:.80}; join them into one of dates")
    free = {
        name: kind for name, kind in free.items() if name not in times and not _hints(name).time
    }
    doubtful: list[str] = []
    if series is None:
        keys, doubtful = _find_series(columns, free, times, bool(chosen))
    crossed = _crossed_with_time(columns, free, times, keys) if series is None else []
    rest = {name: kind for name, kind in free.items() if name not in (*keys, *crossed)}
    chosen = chosen or _find_values(columns, rest)
    return FrameRoles(times[0] if times else None, keys, chosen, doubtful + crossed)


def _listing(columns: Columns) -> str:
    shown = ", ".join(f"{name!r:.80}" for name in columns.names[:_MOST_LISTED])
    return shown + ", ..." * (len(columns.names) > _MOST_LISTED)


def _given(columns: Columns, asked: Any, option: str) -> list[str]:
    if asked is None or asked is False:
        return []
    present = set(columns.names)
    several = np.iterable(asked) and not isinstance(asked, str)
    if isinstance(asked, tuple) and column_name(asked) in present:
        several = False
    names = list(map(column_name, asked if several else [asked]))
    for name in names:
        if name not in present:
            raise InputError(f"{option}={name!r:.80} is none of the columns {_listing(columns)}")
    return list(dict.fromkeys(names))


@lru_cache(maxsize=1 << 16)  # a frame may have thousands of columns, and come again each second
def _hints(name: str) -> _Hints:
    return _Hints(
        known.words_of(name),
        known.is_one_of(name, known.TIME) and name != "T",  # which is a temperature
        known.names_series(name),
        known.is_one_of(name, known.VALUE),
        known.is_one_of(name, known.NOTES),
        known.names_label(name),
    )


def _find_time(columns: Columns, free: dict[str, Kind], chosen: bool) -> list[str]:
    dated = [name for name, kind in free.items() if kind in _DATES]
    levels = [name for name in columns.levels if free.get(name) in (*_DATES, Kind.DURATION)]
    named = [name for name in free if _hints(name).time]
    moments = [name for name in dated if free[name] is Kind.MOMENT]
    # Epoch numbers called `timestamp` have as good a claim as dates called `ingested_at`.
    rivals = moments and moments + [name for name in named if name not in dated]
    found = levels or [name for name in named if name in moments] or rivals or named or dated
    found = found or [n for n in columns.levels if n in free and columns.begins_like(n, _DATE_TEXT)]
    if len(found) > 1:
        raise InputError(
            f"{found[0]!r:.80} and {found[1]!r:.80} both look like the time; choose with time=, "
            "or join them into one column of dates"
        )
    numbers = [name for name, kind in free.items() if kind in _NUMBERS]
    if len(numbers) + chosen > 1 and not found and known.hints_at_time(first := numbers[0]):
        raise InputError(
            f"column {first!r:.80} may be the time; pass time={first!r:.80}, or time=False"
        )
    return found


def _find_series(
    columns: Columns, free: dict[str, Kind], times: list[str], chosen: bool
) -> tuple[list[str], list[str]]:
    numbers = [name for name, kind in free.items() if kind in _NUMBERS]
    has_value = chosen or any(_hints(name).value for name in free)
    found, doubtful = [], []
    for name, kind in free.items():
        hints = _hints(name)
        if hints.note or hints.value or kind not in (*_NUMBERS, Kind.TEXT, Kind.OTHER):
            continue
        named, words = hints.series, hints.words
        if name in columns.levels:
            # Alone, an index labels rows. Beside the time, it tells series apart.
            beside_time = bool(times) and times[0] in columns.levels
            if named or (beside_time and (kind is Kind.TEXT or _repeats(columns, name))):
                found.append(name)
            elif len(columns.levels) > 1 and _repeats(columns, name):
                doubtful.append(name)
        elif kind is Kind.OTHER:
            found += [name] * named
        elif kind is Kind.TEXT:
            (found if named else doubtful).append(name)
        elif named and len(numbers) + chosen > 1:
            if len(words) > 1 and words[-1] == "id":
                found.append(name)
            elif kind is Kind.INTEGER:  # `meter` or `signal` may hold the readings
                sure = (has_value and words != ["id"]) or _shares_times(columns, name, times)
                (found if sure else doubtful).append(name)
    numbering = [name for name in found if _numbers_rows(columns, name, found, times)]
    return [name for name in found if name not in numbering], doubtful + numbering


def _crossed_with_time(
    columns: Columns, free: dict[str, Kind], times: list[str], keys: list[str]
) -> list[str]:
    """Find ids under any name, such as `store`: integers that most times have a row for each of."""
    integers = [name for name, kind in free.items() if kind is Kind.INTEGER and name not in keys]
    integers = [name for name in integers if not _hints(name).value]
    if not (integers and times) or len(columns) < _FEWEST_NUMBERED:
        return []
    if (np.diff(seconds := columns.times(times[0])) > 0).all():
        return []
    count, moments = combinations(seconds, *(columns.keys(key)[1] for key in keys))
    found = []
    for name in integers if 1 < count < len(columns) else ():
        texts, codes = columns.keys(name)
        if len(texts) > 1 and 2 * combinations(moments, codes)[0] > count * len(texts):
            found.append(name)
    rows = combinations(moments, *(columns.keys(name)[1] for name in found))[0] if found else 0
    return found if rows == len(columns) else []


def _numbers_rows(columns: Columns, name: str, keys: list[str], times: list[str]) -> bool:
    """Say whether an id differs in every row, where time and the other keys would suffice."""
    if len(columns) < _FEWEST_NUMBERED or _repeats(columns, name):
        return False
    others = math.prod(len(columns.keys(key)[0]) for key in keys if key != name)
    return not times or others * _count_times(columns, times[0]) >= len(columns)


def _count_times(columns: Columns, time: str) -> int:
    return len(np.unique(columns.times(time)))


def _repeats(columns: Columns, name: str) -> bool:
    return len(columns.keys(name)[0]) < max(len(columns), 2)


def _shares_times(columns: Columns, name: str, times: list[str]) -> bool:
    """Say whether the rows cannot be one series, or the column is the same in all of them."""
    if len(columns.keys(name)[0]) <= 1:
        return True
    return bool(times) and _count_times(columns, times[0]) < len(columns)


def _find_values(columns: Columns, free: dict[str, Kind]) -> list[str]:
    own = [name for name in free if name not in columns.levels]
    if named := [name for name in own if _hints(name).value]:
        return named
    # Numbers held as text are chosen too, to be refused and not left out in silence.
    numbers = [
        name for name in own if free[name] in _NUMBERS or columns.begins_like(name, _NUMBER_TEXT)
    ]
    readings = [name for name in numbers if not _is_beside_the_readings(columns, name)]
    if not (values := readings or numbers or own * (len(own) == 1)):
        raise InputError(f"there is no column of numbers among {_listing(columns)}")
    return values


def _is_beside_the_readings(columns: Columns, name: str) -> bool:
    """True for labels, ids, and the row numbers that `reset_index` and `read_csv` leave behind."""
    words = _hints(name).words or ["unnamed"]
    if _hints(name).label:
        return all(map(_CLASS.fullmatch, columns.keys(name)[0]))
    if _hints(name).note or columns.kind(name) is not Kind.INTEGER:
        return _hints(name).note
    return words[-1] == "id" or (words[0] in known.ROW_NUMBERS and not _repeats(columns, name))
