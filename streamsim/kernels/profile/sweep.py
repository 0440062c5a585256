"""The cells of a matrix profile: one covariance for each diagonal, updated in place.

This is the recurrence of MPX (Zimmerman et al., 2019). A *table* describes every window of a
series, a plane for each quantity. A cell whose row or column is an *anchor* is computed directly,
which keeps the rounding errors of loud stretches away from quiet ones.

Nearest neighbours are kept as *keys*: a cost whose lowest bits hold the diagonal, so that the
smallest key is the nearest window and, among equals, the earliest.
"""

import math
from collections.abc import Callable

import numpy as np

from streamsim.kernels.core.jit import Floats, Ints, helper, inline, stay_out_of_line
from streamsim.kernels.core.simd import (
    TAG_MASK,
    WIDTH,
    Lanes,
    fma,
    keep_first,
    least,
    load,
    maximum,
    minimum,
    not_below,
    ramp,
    splat,
    store,
    store_first,
    tag,
)
from streamsim.kernels.core.windows import covariance, moments, unit_weight

# Planes of a table `[channel, plane, window]`. SAMPLE is the window's first sample. BASE, the
# window's own part of each cost, sums over the channels and is kept with the first.
SAMPLE, MEAN, DF, DG, WEIGHT, BASE = range(6)
PLANES = 6

MISSING = 1e300  # the base of a window with no answer; finite, so that it can be tagged
NO_KEY = 2 * MISSING

BAND = 512  # diagonals swept together, so that their columns stay in the first-level cache

# Exact repeats differ by rounding. This shift puts them in the middle of one key's range.
_TIE = 2.0**-31
_QUIETER = 2.0**-14  # in energy: a window this far under the peak since the last anchor is one

# The window length, and whether windows are z-normalised.
Metric = tuple[int, bool]

# A row's DF, DG, negated WEIGHT, SAMPLE and MEAN.
_Terms = tuple[float, float, float, float, float]

# The columns, the one on diagonal 0, old and new covariances, and the weight of a raw level gap.
_Strip = tuple[Floats, int, Floats, Floats, float]


@inline
def anchor_period(length: int) -> int:
    return max(64 * length, 4096)


@helper
def describe(table: Floats, window: int, metric: Metric, peaks: Floats, forced: bool) -> bool:
    """Fill in a window whose samples are in the table, and say whether it is an anchor.

    `peaks` carries each channel's greatest energy since the last anchor.
    """
    length, normalize = metric
    base, anchor = 0.0, forced or window == 0 or table[0, BASE, window - 1] == MISSING
    for channel in range(len(table)):
        planes = table[channel]
        first = planes[SAMPLE, window]
        mean, energy = moments(planes[SAMPLE], window, length)
        anchor |= 0 < energy < _QUIETER * peaks[channel]
        peaks[channel] = max(peaks[channel], energy)
        weight = (
            unit_weight(first + mean, energy, length) if normalize else (1.0 if energy > 0 else 0.0)
        )
        base += (0.5 if weight else 0.0) if normalize else 0.5 * (1 - _TIE / math.pi) * energy
        # DF holds the energy until it is known whether this is an anchor.
        planes[MEAN, window], planes[WEIGHT, window], planes[DF, window] = mean, weight, energy
        base = np.nan if math.isnan(energy) else base
    missing = math.isnan(base)
    table[0, BASE, window] = MISSING if missing else base
    for channel in range(len(table)):
        planes = table[channel]
        if anchor or missing:
            peaks[channel] = 0.0 if missing else planes[DF, window]
            planes[DF, window] = planes[DG, window] = 0.0
        else:
            newest = planes[SAMPLE, window + length - 1]
            planes[DF, window] = 0.5 * (newest - planes[SAMPLE, window - 1])
            rise = newest - planes[SAMPLE, window] - planes[MEAN, window]
            planes[DG, window] = rise - planes[MEAN, window - 1]
        if missing:
            planes[MEAN, window] = planes[WEIGHT, window] = 0.0
    return anchor and not missing


@inline
def diagonal_of(key: float) -> int:
    """Return the diagonal in a row's key. A column's key holds `TAG_MASK` less the diagonal."""
    return int(np.float64(key).view(np.int64) & TAG_MASK)


@inline
def has_neighbor(key: float) -> bool:
    return key < 0.5 * MISSING


@helper
def _seed(
    rows: Floats, row: int, strip: _Strip, length: int, listed: Ints, first: int, stop: int
) -> None:
    """Set old covariances so that the next step of the recurrence lands on their true values.

    They are those of the columns `listed[first:stop]`, or `first` up to `stop` if none is listed.
    """
    columns, offset, covariances, _, _ = strip
    for channel in range(len(rows)):
        a, b = rows[channel], columns[channel]
        mean, df, dg = a[MEAN, row], a[DF, row], a[DG, row]
        for at in range(first, stop):
            column, exact = listed[at] if len(listed) else at, 0.0
            place = np.uint64(column)
            if columns[0, BASE, place] != MISSING:
                exact = covariance(a[SAMPLE], row, mean, b[SAMPLE], column, b[MEAN, place], length)
            step = df * b[DG, place] + dg * b[DF, place]
            covariances[channel, np.uint64(column - offset)] = exact - step


@helper
def first_at_least(ordered: Ints, value: int) -> int:
    low, high = 0, len(ordered)
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if ordered[middle] < value else (low, middle)
    return low


@inline
def _row_terms(rows: Floats, channel: int, row: int) -> _Terms:
    own = rows[channel]
    return own[DF, row], own[DG, row], -own[WEIGHT, row], own[SAMPLE, row], own[MEAN, row]


@inline
def _add_channel(
    costs: Lanes, strip: _Strip, terms: _Terms, channel: int, diagonal: int, count: int, raw: bool
) -> Lanes:
    """Step one channel's covariances on `count` diagonals, and add its share to the costs."""
    columns, offset, old, new, level_weight = strip
    df, dg, minus_weight, first, mean = terms
    column = offset + diagonal
    stepped = fma(load(columns, (channel, DG, column)), df, load(old, (channel, diagonal)))
    stepped = fma(load(columns, (channel, DF, column)), dg, stepped)
    if count == WIDTH:
        store(new, (channel, diagonal), stepped)
    else:
        store_first(new, (channel, diagonal), stepped, count)
    costs = fma(stepped * load(columns, (channel, WEIGHT, column)), minus_weight, costs)
    if raw:
        gap = load(columns, (channel, SAMPLE, column)) - first
        gap += load(columns, (channel, MEAN, column)) - mean
        costs = fma(gap * gap, level_weight, costs)
    return costs


@inline
def _cells(
    rows: Floats,
    row: int,
    strip: _Strip,
    begin: int,
    stop: int,
    column_keys: Floats,
    channels: int,
    raw: bool,
    whole: bool,
) -> Lanes:
    """Return a row's least keys on some diagonals: `whole` vectors of them, or part of one."""
    columns, offset = strip[0], strip[1]
    terms, own = _row_terms(rows, 0, row), rows[0, BASE, row]
    best, tags, mirrored = splat(NO_KEY), ramp(begin), TAG_MASK - ramp(begin)
    count = WIDTH if whole else stop - begin
    diagonal = begin
    while diagonal < stop:
        column = offset + diagonal
        bases = load(columns, (0, BASE, column))
        # A floor under the costs keeps a key's range near the tolerance, however close the pair.
        costs = bases + (own if raw else own + 1 + _TIE)
        costs = _add_channel(costs, strip, terms, 0, diagonal, count, raw)
        for channel in range(1, channels):
            more = _row_terms(rows, channel, row)
            costs = _add_channel(costs, strip, more, channel, diagonal, count, raw)
        if not whole:
            costs = keep_first(costs, count, NO_KEY)
        theirs = costs
        if raw:
            # A missing column can give NaN, which passes through `maximum` and loses in `minimum`.
            costs = maximum(1 / MISSING, costs)
            costs, theirs = costs + own, costs + bases
        best = minimum(tag(costs, tags), best)
        if len(column_keys):
            keys = load(column_keys, column)
            if not_below(keys, theirs):  # rare, and an unaligned store is dear
                store(column_keys, column, minimum(tag(theirs, mirrored), keys))
        tags += WIDTH
        mirrored -= WIDTH
        diagonal += WIDTH
    return best


def _specialised(raw: bool) -> Callable[[Floats, int, _Strip, int, int, Floats], float]:
    """Give a common case a function of its own, so that its loop has the registers to itself."""

    def whole_cells(
        rows: Floats, row: int, strip: _Strip, begin: int, stop: int, keys: Floats
    ) -> float:
        stay_out_of_line()
        return float(least(_cells(rows, row, strip, begin, stop, keys, 1, raw, True)))

    whole_cells.__qualname__ += f"_{raw}"
    return helper(whole_cells)


_raw_cells, _normalized_cells = _specialised(True), _specialised(False)


@inline
def _row_key(rows: Floats, row: int, strip: _Strip, begin: int, stop: int, keys: Floats) -> float:
    channels, raw, body = len(rows), strip[4] > 0, stop - (stop - begin) % WIDTH
    if channels > 1:
        key = least(_cells(rows, row, strip, begin, body, keys, channels, raw, True))
    elif raw:
        key = _raw_cells(rows, row, strip, begin, body, keys)
    else:
        key = _normalized_cells(rows, row, strip, begin, body, keys)
    if body < stop:
        key = min(key, least(_cells(rows, row, strip, body, stop, keys, channels, raw, False)))
    return float(key)


@helper
def sweep(
    rows: Floats,
    row_anchors: Ints,
    row_range: tuple[int, int],
    columns: Floats,
    column_anchors: Ints,
    column_range: tuple[int, int],
    shift: int,
    diagonals: tuple[int, int],
    metric: Metric,
    fresh: bool,
    old: Floats,
    new: Floats,
    row_keys: Floats,
    column_keys: Floats,
) -> None:
    """Advance the covariances `[channel, diagonal]` through some rows, and lower the keys.

    The cell of a row on a diagonal lies in column `row + shift + diagonal`. `old` holds the row
    before the first unless `fresh`, and may be `new` itself. `row_keys` starts at the first row;
    `column_keys` goes by column, or is empty. Anchors are sorted. Every array indexed by column or
    diagonal has `WIDTH` spare elements at its end.
    """
    length = metric[0]
    level_weight = 0.0 if metric[1] else 0.5 * length
    first_row, stop_row = row_range
    band_width = BAND if stop_row - first_row > 1 else max(diagonals[1], 1)
    for band in range(diagonals[0], diagonals[1], band_width):
        row_anchor = first_at_least(row_anchors, first_row)
        low = high = first_at_least(column_anchors, first_row + shift + band)
        for row in range(first_row, stop_row):
            offset, source = row + shift, old if row == first_row else new
            begin = max(band, column_range[0] - offset)
            stop = min(band + band_width, diagonals[1], column_range[1] - offset)
            anchored = row_anchor < len(row_anchors) and row_anchors[row_anchor] == row
            row_anchor += anchored
            if begin >= stop or rows[0, BASE, row] == MISSING:
                continue
            whole_row = anchored or (fresh and row == first_row)
            strip = columns, offset, new if whole_row else source, new, level_weight
            left, right = offset + begin, offset + stop
            if whole_row or left == column_range[0]:
                _seed(
                    rows,
                    row,
                    strip,
                    length,
                    row_anchors[:0],
                    left,
                    right if whole_row else left + 1,
                )
            while low < len(column_anchors) and column_anchors[low] < left:
                low += 1
            while high < len(column_anchors) and column_anchors[high] < right:
                high += 1
            if low < high and not whole_row:
                _seed(rows, row, strip, length, column_anchors, low, high)
            key = _row_key(rows, row, strip, begin, stop, column_keys)
            row_keys[row - first_row] = min(row_keys[row - first_row], key)
