"""Applies field paths to many plain records at once, a column at a time.

It gives the points that `FieldPaths.decode` would, several times faster, or raises.
"""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from functools import partial
from itertools import chain, repeat
from math import isfinite, nan
from operator import attrgetter, contains, countOf, itemgetter
from types import NoneType
from typing import Any

from streamsim.formats.codec import Points, RawRecord, arrival_time
from streamsim.formats.field_paths import FieldPaths, listed
from streamsim.limits import MAX_NAME_LENGTH
from streamsim.times import as_time

Column = Callable[[str], list[Any]]
_FAR_DATE = 1e11  # seconds; `to_seconds` takes a later one for milliseconds


def plain_paths(form: FieldPaths) -> tuple[str, ...] | None:
    """Return the paths of the values, unless the format has a shape that columns cannot take."""
    paths = (form.value,) if form.value else listed(form.fields)
    distinct = len({path.rpartition(".")[2] for path in paths}) == len(paths)
    return paths if paths and distinct and not form.each else None


def dict_columns(form: FieldPaths, documents: Iterator[Any]) -> Column:
    paths = [*listed(form.series), *listed(form.fields), *filter(None, (form.time, form.value))]
    if len(paths) == 1 or "." in "".join(paths):
        return partial(_column_of, list(documents))
    # Each dict is freed at once, and its memory serves the next.
    cells = list(chain.from_iterable(map(itemgetter(*paths), documents)))
    return lambda path: cells[paths.index(path) :: len(paths)]


def _column_of(nodes: list[Any], path: str) -> list[Any]:
    step, _, rest = path.partition(".")
    if not rest or any(map(contains, nodes, repeat(path))):  # a key may itself hold dots
        return list(map(itemgetter(path), nodes))
    return _column_of(list(map(itemgetter(step), nodes)), rest)


def points_of(
    form: FieldPaths, paths: tuple[str, ...], records: Sequence[RawRecord], column: Column
) -> Points:
    if form.series:
        names = _joined([_texts(column(path)) for path in listed(form.series)])
    else:
        names = list(map(bytes.decode, map(attrgetter("key"), records)))
    if not (form.value and form.series) and not (all(names) and _fit(names)):
        raise ValueError
    times = _times(column(form.time)) if form.time else list(map(arrival_time, records))
    columns = [_numbers(column(path)) for path in paths]
    if form.value:
        return Points(names, columns[0], times)
    leaves = [f".{path.rpartition('.')[2]}" for path in paths]
    return Points(
        [name + leaf for name in names for leaf in leaves],
        list(chain.from_iterable(zip(*columns, strict=True))),
        list(chain.from_iterable(zip(*[times] * len(paths), strict=True))),
    )


def _fit(names: list[str]) -> bool:
    return max(map(len, names)) <= MAX_NAME_LENGTH


def _all_are(kind: type, cells: list[Any]) -> bool:
    return type(cells[0]) is kind and countOf(map(type, cells), kind) == len(cells)


def _texts(cells: list[Any]) -> list[str]:
    if _all_are(str, cells):
        return cells
    if not set(map(type, cells)) <= {str, int}:
        raise TypeError
    return list(map(str, cells))


def _joined(parts: list[list[str]]) -> list[str]:
    if len(parts) == 1:
        return parts[0]
    if any("." in "".join(part) for part in parts):  # such names need their origins checked
        raise ValueError
    return list(map(".".join, zip(*parts, strict=True)))


def _numbers(cells: list[Any]) -> list[float]:
    if _all_are(float, cells) and isfinite(sum(cells)):
        return cells
    if not set(map(type, cells)) <= {float, int, NoneType}:
        raise TypeError
    return [float(cell) if cell is not None and isfinite(cell) else nan for cell in cells]


def _times(cells: list[Any]) -> list[float]:
    if _all_are(int, cells):
        return list(map(float, cells))
    if _all_are(datetime, cells) and all(map(attrgetter("tzinfo"), cells)):
        seconds = list(map(datetime.timestamp, cells))
    elif _all_are(str, cells) or _all_are(datetime, cells):
        seconds = list(map(as_time, cells))
    else:
        return _numbers(cells)
    if max(seconds) >= _FAR_DATE:
        raise ValueError
    return seconds
