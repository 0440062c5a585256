"""Decides whether a column tells series apart, or only says what state one series is in."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from itertools import pairwise, permutations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamsim.formats.tables.arrays import distinct, to_numpy
from streamsim.formats.tables.cells import Kind, kind_of_column

Columns = Mapping[int, list[str]]
Scan = Callable[[list[int]], Iterable[dict[int, pa.Array]]]  # some columns of the whole table


def follow(scan: Scan, time: list[int], name: dict[int, str], spare: list[int]) -> Columns:
    """Gather the first rows of one series, and those around each new text in a `spare` column."""
    kept: dict[int, list[str]] = {index: [] for index in (*time, *name, *spare)}
    for columns in scan(list(kept)):
        own = np.ones(len(columns[spare[0]]), bool)
        for index, cell in name.items():
            own &= to_numpy(pc.equal(columns[index].cast(pa.string()), cell), bool)
        wanted = np.arange(own.sum()) < 1000 - len(kept[spare[0]])
        for index in spare:
            texts, codes = distinct(columns[index].filter(own).cast(pa.string()))
            for text in sorted(set(texts) - set(kept[index]))[:5]:
                row = int((codes == texts.index(text)).argmax())
                wanted[max(0, row - 100) : row + 100] = True
        for index, cells in kept.items():
            found = columns[index].take(np.flatnonzero(own)[wanted]).cast(pa.string())
            cells += (cell or "" for cell in found.to_pylist())
        if len(kept[spare[0]]) > 5000:
            break
    return kept


def _groups(cells: Columns, keys: list[int]) -> list[list[int]]:
    """Gather the rows that are alike in some columns."""
    rows: dict[tuple[str, ...], list[int]] = {}
    for row in range(len(next(iter(cells.values())))):
        rows.setdefault(tuple(cells[key][row] for key in keys), []).append(row)
    return list(rows.values())


def is_key(cells: Columns, time: list[int], named: list[int], index: int) -> bool:
    """Tell whether a few numbers or notes recur, once each at every time."""
    coarse, moments, points = (len(_groups(cells, named + k)) for k in ([], time, [*time, index]))
    sizes = [len(rows) for rows in _groups(cells, [*named, index]) if len(rows) > 2]
    recur = points == len(cells[index]) and sum(sizes) > 0.9 * points
    return recur and points / moments > max(1.5, len(sizes) / coarse / 1.2)


def tells_apart(cells: Columns, time: list[int], named: list[int], index: int) -> bool | None:
    """Judge a column, given those that have `named` the series so far. None is for a doubt."""

    def in_order(series: Iterable[list[int]]) -> bool:
        runs = ([moments[row] for row in rows if moments[row]] for rows in series)
        return all(sorted(run) in (run, run[::-1]) for run in runs)

    if time and len(_groups(cells, [*time, *named, index])) > 1.5 * len(
        _groups(cells, time + named)
    ):
        return True  # it separates rows with the same time
    coarse, fine = _groups(cells, named), _groups(cells, [*named, index])
    if len(fine) == len(coarse) or 3 * len(fine) > len(cells[index]):
        return False  # constant, or free text
    # A time's numbers, from the left, put it in order well enough.
    texts = map(" ".join, zip(*(cells[key] for key in time), strict=True))
    moments = [list(map(float, re.findall(r"\d+(?:\.\d+)?", text))) for text in texts]
    rows = max(coarse, key=lambda rows: (not in_order([rows]), len(rows)))
    if time and in_order(fine) and not in_order([rows]):
        halves = [(moments[run[0]], moments[run[len(run) // 2]]) for run in fine if run[0] in rows]
        if any(min(one) <= other[0] <= max(one) for one, other in permutations(halves[:20], 2)):
            return True  # time starts again where it changes, and is not just set back a little
    own = [cells[index][row] for row in rows]
    if kind_of_column(own) is Kind.NUMBER:
        return False  # readings, as likely as not
    second = Counter(own).most_common(2)[-1][0]
    gaps = np.diff([row for row, cell in enumerate(own) if cell == second])
    if len(gaps) > 1 and (gap := np.median(gaps)) > 1 and np.mean(abs(gaps / gap - 1) < 0.3) > 0.8:
        return True  # its texts take turns
    return None if sum(a != b for a, b in pairwise(own)) > 4 + len(own) / 10 else False
