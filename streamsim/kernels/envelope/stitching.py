"""Window stitching and subsequence ordering, one window of a series at a time.

A *pair* is a window of the pattern and a similar one of the series. It ends a *piece*: an earlier
pair's piece and this one, or else the pair alone. A *chain* is a run of pieces that overlap in
neither sequence. Chains are worth twice what they cover, less `rate` for each sample of the series
that they span. So a rate of 0 asks for the longest, and with a rate of f the best chain is the one
furthest above a fraction f.

A pair must agree in scale with the widest one before it in its piece, or on a stream in its
chain. Agreeing with a neighbour would not do: on smooth data the scale could drift anywhere.
"""

import math
from typing import NamedTuple

import numpy as np

from streamsim.kernels.core.jit import (
    Floats,
    Ints,
    Record,
    Records,
    helper,
    inline,
    parallel_kernel,
)
from streamsim.kernels.envelope.window_index import ShapeIndex, look_up, normalise

SETTINGS = np.dtype(
    [(name, "i8") for name in ("window", "max_gap", "min_length")]
    + [(name, "f8") for name in ("epsilon", "scale_tolerance", "min_scale", "max_scale", "rate")]
)

# A pair, or the best finished chain. `begin` is where its piece starts in the series and `first`
# in the pattern; `start` is where its chain does. `before` is what the finished pieces cover, and
# `parent` is 1 more than the last one's place in the log. The scale and offset are those at the
# pattern's window `anchor`, the one of widest range.
LINK = np.dtype(
    [("begin", "i8"), ("start", "i8"), ("scale", "f8"), ("offset", "f8")]
    + [(name, "i4") for name in ("first", "before", "parent", "anchor")]
)

# One for each indexed window of the pattern: where it starts, and how many indexed windows end
# `before` it, and more than `max_gap` before it.
PLACE = np.dtype([("start", "i8"), ("before", "i8"), ("far_before", "i8")])

# A finished piece: starts and ends in the pattern and the series, and what else it is known by.
_SPANS = [(name, "i8") for name in ("a_start", "a_end", "b_start", "b_end", "covered")]
PIECE = np.dtype([*_SPANS, ("scale", "f8"), ("offset", "f8"), ("parent", "i8")])


class IndexedPattern(NamedTuple):
    settings: Records  # one
    windows: ShapeIndex
    places: Records
    shape: Floats  # room for a window of the series, its bins, and those that it pairs with
    bins: Ints
    found: Ints


class ChainState(NamedTuple):
    """The first three have a row for each of the series' recent windows, as a ring."""

    most: Ints  # the most that any of the window's pairs covers
    covers: Records  # what each pair covers; 0 if there is no such pair
    links: Records
    chains: Records  # the best finished chain among the pattern's first 0, 1, 2... indexed windows


class PieceLog(NamedTuple):
    pieces: Records  # those that have ended a best chain; empty on a stream, which keeps no log
    logged: Ints  # one element: how many there are


@inline
def _outweighs(covered: int, start: int, other_covered: int, other_start: int, rate: float) -> bool:
    lead = 2 * (covered - other_covered) + rate * (start - other_start)
    return lead > 0 or (lead == 0 and start > other_start)


@inline
def _agrees(link: Record, scale: float, extents: Records, tolerance: float) -> bool:
    """Flat windows agree with any scale. Their own is given as NaN."""
    differs = scale > tolerance * link.scale or link.scale > tolerance * scale
    return not differs or not extents[link.anchor].reach


@helper
def _finish(
    settings: Record, places: Records, state: ChainState, position: int, log: PieceLog
) -> None:
    """Let the pieces that end with the series' window at `position` lead to later ones."""
    most, covers, links, chains = state
    slot, rate, (pieces, logged) = position % len(most), settings.rate, log
    for window in range(len(places)):
        shorter, chain = chains[window], chains[window + 1]
        if _outweighs(shorter.before, shorter.start, chain.before, chain.start, rate):
            chains[window + 1] = shorter
        covered, link = covers[slot, window], links[slot, window]
        total = link.before + covered
        if covered < settings.min_length:
            continue
        if _outweighs(total, link.start, chain.before, chain.start, rate):
            chains[window + 1] = link
            chain.before = total
            if len(pieces):
                piece, end = pieces[logged[0]], places[window].start + settings.window
                piece.a_start, piece.a_end, piece.covered = link.first, end, covered
                piece.b_start, piece.b_end = link.begin, position + settings.window
                piece.scale, piece.offset, piece.parent = link.scale, link.offset, link.parent
                logged[0] += 1
                chain.parent = logged[0]


@inline
def _best_join(
    pattern: IndexedPattern, state: ChainState, window: int, slot: int, scale: float
) -> tuple[int, int, int]:
    """Return what a pair's piece covers, and the slot and window of the pair before it, if any.

    That one overlaps it equally in both sequences, or ends up to `max_gap` before it in each. It is
    the latest overlap that brings the piece to `min_length`, or else the latest to cover most.
    """
    settings, extents, places = pattern.settings[0], pattern.windows.extents, pattern.places
    most, covers, links, _ = state
    size, tolerance, place = settings.window, settings.scale_tolerance, places[window]
    best, best_slot, best_window = size, -1, -1
    for other in range(window - 1, place.before - 1, -1):
        back = place.start - places[other].start
        earlier = slot - back  # a negative index wraps around the ring
        covered = covers[earlier, other] + back
        if covered > best and _agrees(links[earlier, other], scale, extents, tolerance):
            best, best_slot, best_window = covered, earlier, other
            if best >= settings.min_length:
                return best, best_slot, best_window
    for earlier in range(slot - size, slot - len(most), -1):
        if most[earlier] + size <= best:
            continue
        row = covers[earlier]
        for other in range(place.before - 1, place.far_before - 1, -1):
            covered = row[np.uint64(other)] + size
            if covered > best and _agrees(links[earlier, other], scale, extents, tolerance):
                best, best_slot, best_window = covered, earlier, other
    return best, best_slot, best_window


@helper
def advance(
    pattern: IndexedPattern, state: ChainState, x: Floats, position: int, log: PieceLog
) -> int:
    """Take the window at the start of `x`, and return the ring's slot for its pairs."""
    _, index, places, shape, bins, found = pattern
    settings, extents, (most, covers, links, chains) = pattern.settings[0], index.extents, state
    slot, ended = position % len(most), position - settings.window
    if most[slot]:
        for window in range(covers.shape[1]):
            covers[slot, window] = 0
    if most[slot - settings.window] >= settings.min_length:
        _finish(settings, places, state, ended, log)
    middle, reach = normalise(x, shape)
    most[slot] = 0
    if math.isnan(reach):
        return slot
    for window in found[: look_up(index, shape, settings.epsilon, bins, found)]:
        scale = reach / extents[window].reach if reach else np.nan
        if scale < settings.min_scale or scale > settings.max_scale:
            continue
        covered, earlier, other = _best_join(pattern, state, window, slot, scale)
        link, inherits = links[slot, window], True
        if other >= 0:
            links[slot, window] = links[earlier, other]
        else:
            links[slot, window] = chains[places[window].before]
            # A stream has one scale for the chain, and arrays have one for each piece.
            on_stream = not len(log.pieces)
            fits = not on_stream or _agrees(link, scale, extents, settings.scale_tolerance)
            if not (fits and _outweighs(link.before, link.start, 0, position, settings.rate)):
                link.before, link.start, link.parent = 0, position, 0
            inherits = on_stream and link.before > 0
            link.begin, link.first = position, places[window].start
        if not inherits or extents[window].reach > extents[link.anchor].reach:
            link.anchor, link.scale = window, scale if reach else 1.0
            link.offset = middle - link.scale * extents[window].middle
        covers[slot, window] = covered
        most[slot] = max(most[slot], covered)
    return slot


@parallel_kernel
def stitch(
    pattern: IndexedPattern, state: ChainState, x: Floats, position: int, log: PieceLog
) -> int:
    """Take the windows of `x` from `position` on, and return where the log ran short, if it did."""
    last, full = len(x) - len(pattern.shape), len(log.pieces) - len(pattern.places)
    while position <= last and log.logged[0] <= full:
        advance(pattern, state, x[position:], position, log)
        position += 1
    return position
