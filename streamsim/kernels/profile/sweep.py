"""The cells of a matrix profile, by the recurrence of MPX (Zimmerman et al., 2019).

Each diagonal has one covariance, which is updated in place.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from streamsim.kernels.core import simd
from streamsim.kernels.core.jit import Floats, Ints, helper, inline, stay_out_of_line
from streamsim.kernels.core.simd import (
    TAG_MASK,
    WIDTH,
    Lanes,
    fma,
    least,
    load,
    minimum,
    tag,
)
from streamsim.kernels.core.windows import covariance
from streamsim.kernels.profile.keys import NO_KEY
from streamsim.kernels.profile.table import (
    BASE,
    DF,
    DG,
    MEAN,
    MISSING,
    SAMPLE,
    TIE,
    WEIGHT,
    Metric,
    Windows,
    is_missing,
)

BAND = 512  # diagonals swept together, so that their columns stay in the first-level cache

_Terms = tuple[float, ...]  # see `_row_terms`


class Diagonals(NamedTuple):
    """The cell of a row on one of these diagonals lies in column `row + shift + diagonal`."""

    shift: int
    first: int
    stop: int


class Covariances(NamedTuple):
    """`[channel, diagonal]`. Unless `fresh`, `old` holds the previous row. It may be `new`."""

    old: Floats
    new: Floats
    fresh: bool


class RowSweep(NamedTuple):
    rows: Floats
    row: int
    columns: Floats
    offset: int  # the column on diagonal 0
    old: Floats
    new: Floats
    level_weight: float  # of a gap between raw levels; 0 if windows are z-normalised
    first_tag: int  # what keys call diagonal 0


@inline
def level_weight_of(metric: Metric) -> float:
    return 0.0 if metric.normalize else 0.5 * metric.length


@inline
def stepped(covariances: Lanes, dfs: Lanes, dgs: Lanes, df: float, dg: float) -> Lanes:
    """Take the recurrence to the cells of a row in some columns, from those before them."""
    return fma(dfs, dg, fma(dgs, df, covariances))


@helper
def _seed(this: RowSweep, length: int, listed: Ints, first: int, stop: int) -> None:
    """Set old covariances so that the next step of the recurrence lands on their true values.

    They are those of the columns `listed[first:stop]`, or `first` up to `stop` if none is listed.
    """
    rows, row, columns = this.rows, this.row, this.columns
    for channel in range(len(rows)):
        a, b = rows[channel], columns[channel]
        mean, df, dg = a[MEAN, row], a[DF, row], a[DG, row]
        for at in range(first, stop):
            column, exact = listed[at] if len(listed) else at, 0.0
            place = np.uint64(column)
            if columns[0, BASE, place] != MISSING:
                exact = covariance(a[SAMPLE], row, mean, b[SAMPLE], column, b[MEAN, place], length)
            step = df * b[DG, place] + dg * b[DF, place]
            this.old[channel, np.uint64(column - this.offset)] = exact - step


@helper
def first_at_least(ordered: Ints, value: int) -> int:
    low, high = 0, len(ordered)
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if ordered[middle] < value else (low, middle)
    return low


@inline
def _row_terms(this: RowSweep, channel: int) -> _Terms:
    own, row = this.rows[channel], this.row
    return own[DF, row], own[DG, row], -own[WEIGHT, row], own[SAMPLE, row], own[MEAN, row]


@inline
def _add_channel(
    costs: Lanes, this: RowSweep, terms: _Terms, channel: int, diagonal: int, count: int, raw: bool
) -> Lanes:
    """Step one channel's covariances on `count` diagonals, and add its share to the costs."""
    df, dg, minus_weight, first, mean = terms
    columns, column = this.columns, this.offset + diagonal
    dfs, dgs = load(columns, (channel, DF, column)), load(columns, (channel, DG, column))
    new = stepped(load(this.old, (channel, diagonal)), dfs, dgs, df, dg)
    if count == WIDTH:
        simd.store(this.new, (channel, diagonal), new)
    else:
        simd.store_first(this.new, (channel, diagonal), new, count)
    costs = fma(new * load(columns, (channel, WEIGHT, column)), minus_weight, costs)
    if raw:
        gap = load(columns, (channel, SAMPLE, column)) - first
        gap += load(columns, (channel, MEAN, column)) - mean
        costs = fma(gap * gap, this.level_weight, costs)
    return costs


@inline
def _cells(
    this: RowSweep,
    begin: int,
    stop: int,
    column_keys: Floats,
    channels: int,
    raw: bool,
    whole: bool,
) -> Lanes:
    """Return a row's least keys on some diagonals: `whole` vectors of them, or part of one."""
    terms, own = _row_terms(this, 0), this.rows[0, BASE, this.row]
    best, tags = simd.splat(NO_KEY), simd.ramp(this.first_tag + begin)
    mirrored = TAG_MASK - tags
    count = WIDTH if whole else stop - begin
    diagonal = begin
    while diagonal < stop:
        column = this.offset + diagonal
        bases = load(this.columns, (0, BASE, column))
        # A floor under the costs keeps a key's range near the tolerance, however close the pair.
        costs = bases + (own if raw else own + 1 + TIE)
        costs = _add_channel(costs, this, terms, 0, diagonal, count, raw)
        for channel in range(1, channels):
            more = _row_terms(this, channel)
            costs = _add_channel(costs, this, more, channel, diagonal, count, raw)
        if not whole:
            costs = simd.keep_first(costs, count, NO_KEY)
        theirs = costs
        if raw:
            # A missing column can give NaN, which passes through `maximum` and loses in `minimum`.
            costs = simd.maximum(1 / MISSING, costs)
            costs, theirs = costs + own, costs + bases
        best = minimum(tag(costs, tags), best)
        if len(column_keys):
            keys, theirs = load(column_keys, column), tag(theirs, mirrored)
            if simd.not_below(keys, theirs):  # rare, and an unaligned store is dear
                simd.store(column_keys, column, minimum(theirs, keys))
        tags += WIDTH
        mirrored -= WIDTH
        diagonal += WIDTH
    return best


def _specialised(raw: bool) -> Callable[[RowSweep, int, int, Floats, Floats], None]:
    """Give a common case a function of its own, so that its loop has the registers to itself."""

    def whole_rows(this: RowSweep, begin: int, stop: int, row_keys: Floats, keys: Floats) -> None:
        stay_out_of_line()
        rows, row, columns, offset, old, new, weight, first_tag = this
        for at in range(len(row_keys)):
            one = RowSweep(rows, row + at, columns, offset + at, old, new, weight, first_tag)
            row_keys[at] = min(row_keys[at], least(_cells(one, begin, stop, keys, 1, raw, True)))

    whole_rows.__qualname__ += f"_{raw}"
    return helper(whole_rows)


_raw_rows, _normalized_rows = _specialised(True), _specialised(False)


@inline
def plain_rows(this: RowSweep, begin: int, stop: int, row_keys: Floats, keys: Floats) -> None:
    """Sweep a row for each row key, on whole vectors of one channel's diagonals, with no seeds."""
    if this.level_weight > 0:
        _raw_rows(this, begin, stop, row_keys, keys)
    else:
        _normalized_rows(this, begin, stop, row_keys, keys)


@inline
def _one_row(this: RowSweep, begin: int, stop: int, row_key: Floats, keys: Floats) -> None:
    channels, raw, body = len(this.rows), this.level_weight > 0, stop - (stop - begin) % WIDTH
    if channels > 1:
        row_key[0] = min(row_key[0], least(_cells(this, begin, body, keys, channels, raw, True)))
    else:
        plain_rows(this, begin, body, row_key, keys)
    if body < stop:
        row_key[0] = min(row_key[0], least(_cells(this, body, stop, keys, channels, raw, False)))


@helper
def sweep(
    rows: Windows,
    columns: Windows,
    diagonals: Diagonals,
    metric: Metric,
    covariances: Covariances,
    row_keys: Floats,
    column_keys: Floats,
) -> None:
    """Advance the covariances through some rows, and lower the keys.

    `row_keys` starts at the first row; `column_keys` goes by column, or is empty. Every array
    indexed by column or diagonal has `WIDTH` spare elements at its end.
    """
    length, new, anchors = metric.length, covariances.new, columns.anchors
    level_weight = level_weight_of(metric)
    band_width = BAND if rows.stop - rows.first > 1 else max(diagonals.stop, 1)
    for band in range(diagonals.first, diagonals.stop, band_width):
        row_anchor = first_at_least(rows.anchors, rows.first)
        low = high = first_at_least(anchors, rows.first + diagonals.shift + band)
        for row in range(rows.first, rows.stop):
            offset = row + diagonals.shift
            begin = max(band, columns.first - offset)
            stop = min(band + band_width, diagonals.stop, columns.stop - offset)
            anchored = row_anchor < len(rows.anchors) and rows.anchors[row_anchor] == row
            row_anchor += anchored
            if begin >= stop or is_missing(rows.table, row):
                continue
            whole_row = anchored or (covariances.fresh and row == rows.first)
            old = covariances.old if row == rows.first and not whole_row else new
            this = RowSweep(rows.table, row, columns.table, offset, old, new, level_weight, 0)
            left, right = offset + begin, offset + stop
            if whole_row or left == columns.first:
                _seed(this, length, anchors[:0], left, right if whole_row else left + 1)
            while low < len(anchors) and anchors[low] < left:
                low += 1
            while high < len(anchors) and anchors[high] < right:
                high += 1
            if low < high and not whole_row:
                _seed(this, length, anchors, low, high)
            at = row - rows.first
            _one_row(this, begin, stop, row_keys[at : at + 1], column_keys)
