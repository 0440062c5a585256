"""A frame of any number of series, wide or long, as the points that a monitor takes."""

import warnings
from collections.abc import Iterator

import numpy as np

from streamsim.errors import InputError
from streamsim.formats.chunk import Chunk, Codes
from streamsim.formats.tables.roles import DEFAULT_SERIES
from streamsim.formats.tables.vocabulary import VALUE, is_one_of
from streamsim.frames.columns import Columns, Kind, distinct
from streamsim.frames.order import time_order
from streamsim.frames.roles import FrameRoles

# A wide frame is turned into points a part at a time, which stays in the processor's cache.
_POINTS, _FEWEST_ROWS = 1 << 17, 256
_FEWEST_ALONE = 8
_CALLER = 6  # stack levels up to the line that called `extend_frame`


def read_points(
    columns: Columns, roles: FrameRoles, channels: bool, name: str | None, on_grid: bool
) -> Iterator[Chunk]:
    """Yield the points in order of time, under the names that they would have in a file.

    The first chunk has every series, so whatever a monitor refuses, it refuses there.
    """
    _refuse_doubt(columns, roles)
    owners, codes = _owners(columns, roles.series)
    times = None if roles.time is None else columns.times(roles.time)
    rows = Chunk(owners, codes, columns.numbers(roles.values), times)
    rows = _complete(rows, roles)
    if not len(rows):
        return
    if rows.times is not None:
        order = time_order(rows.times, rows.values, rows.codes)
        rows = rows if order is None else rows[order]
    if not on_grid:
        _warn_if_pivoted(rows, roles)
    names = ["/".join(filter(None, (name, owner))) for owner in owners]
    if len(roles.values) > 1 and not channels:
        spread = [f"{n}/{v}" if n else v for n in names for v in roles.values]
        size = len(rows) if roles.series else max(_POINTS // len(spread), _FEWEST_ROWS)
        for begin in range(0, len(rows), size):
            yield rows[begin : begin + size].spread(spread)
    else:
        label = DEFAULT_SERIES if channels or is_one_of(roles.values[0], VALUE) else roles.values[0]
        yield Chunk([each or label for each in names], rows.codes, rows.values, rows.times)


def _warn_if_pivoted(rows: Chunk, roles: FrameRoles) -> None:
    """Warn of a column whose values stand alone between missing ones, where no window can fit."""
    if roles.time is None or len(roles.values) < 2 or roles.series:
        return
    present = ~np.isnan(rows.values[:_FEWEST_ROWS])
    followed = (present[:-1] & present[1:]).sum(axis=0)
    counts = present[:-1].sum(axis=0)
    for at in np.flatnonzero((counts >= _FEWEST_ALONE) & (2 * followed <= counts))[:1]:
        warnings.warn(
            f"column {roles.values[at]!r:.80} is missing between most of its values, and no window "
            "may hold a missing one; pass the frame in long form, or give the monitor a step",
            stacklevel=_CALLER,
        )


def _refuse_doubt(columns: Columns, roles: FrameRoles) -> None:
    for name in roles.doubtful[:1]:
        names = [*roles.series, *roles.doubtful]
        both = names if len(names) > 1 else name
        advice = f"series={both!r:.200}, or series={roles.series or False!r:.200}"
        if columns.kind(name) is Kind.TEXT:
            advice += ". If it holds times or values, convert it to dates or numbers"
        raise InputError(f"column {name!r:.80} may name the series: pass {advice}")


def _owners(columns: Columns, keys: list[str]) -> tuple[list[str], Codes]:
    """Join the cells that name each row's series. A row whose cells are all empty gets ""."""
    if not keys:
        return [""], np.zeros(len(columns), np.int32)
    names, codes = columns.keys(keys[0])
    for key in keys[1:]:
        texts, indices = columns.keys(key)
        pairs, codes = distinct(codes.astype(np.int64) * len(texts) + indices)
        names = [f"{names[pair // len(texts)]}/{texts[pair % len(texts)]}" for pair in pairs]
    names = [name if name.strip("/") else "" for name in names]
    if len(set(names)) < len(names):  # such as "pump" and "pump "
        names, merged = distinct(names)
        codes = merged[codes]
    return names, codes.astype(np.int32, copy=False)


def _complete(rows: Chunk, roles: FrameRoles) -> Chunk:
    """Leave out the rows with no time or no series, and say so."""
    lacking = {}
    if rows.times is not None:
        lacking[roles.time] = np.isnan(rows.times)
    if roles.series and "" in rows.names:
        lacking["/".join(roles.series)] = rows.codes == rows.names.index("")
    lacking = {column: where for column, where in lacking.items() if where.any()}
    for column, where in lacking.items():
        cause = f"{where.sum():,} row(s) have no {column!r:.80}, the first being {where.argmax()}"
        warnings.warn(f"{cause}; they are left out", stacklevel=_CALLER)
    return rows[~np.any(list(lacking.values()), axis=0)] if lacking else rows
