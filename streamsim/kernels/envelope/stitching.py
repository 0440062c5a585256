"""Window stitching and subsequence ordering, one window of a series at a time.

An *atom* pairs a window of the pattern with one of the series. It ends a *piece*: an earlier
atom's piece and this one, or else the atom alone. A *chain* is a run of pieces that overlap in
neither sequence. Chains are worth twice what they cover, less `rate` for each sample of the series
that they span. So a rate of 0 asks for the longest, and with a rate of f the best chain is the one
furthest above a fraction f.

An atom must agree in scale with the widest one before it in its piece, or on a stream in its
chain. Agreeing with a neighbour would not do: on smooth data the scale could drift anywhere.
"""

import math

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
from streamsim.kernels.envelope.window_index import MIDDLE, REACH, Index, look_up, normalise

SETTINGS = np.dtype(
    [
        ("window", "i8"),
        ("max_gap", "i8"),
        ("min_length", "i8"),
        ("epsilon", "f8"),
        ("scale_tolerance", "f8"),
        ("min_scale", "f8"),
        ("max_scale", "f8"),
        ("rate", "f8"),
    ]
)

# An atom, or the best finished chain. `begin` is where its piece starts in the series and `first`
# in the pattern; `start` is where its chain does. `before` is what the finished pieces cover, and
# `parent` is 1 more than the last one's place in the log. The scale and offset are those at the
# pattern's window `anchor`, the one of widest range.
LINK = np.dtype(
    [
        ("begin", "i8"),
        ("start", "i8"),
        ("scale", "f8"),
        ("offset", "f8"),
        ("first", "i4"),
        ("before", "i4"),
        ("parent", "i4"),
        ("anchor", "i4"),
    ]
)

# One for each indexed window of the pattern: where it starts, and how many indexed windows end
# `before` it, and more than `max_gap` before it.
PLACE = np.dtype([("start", "i8"), ("before", "i8"), ("far_before", "i8")])

# A finished piece: starts and ends in the pattern and the series, and what else it is known by.
_SPANS = [(name, "i8") for name in ("a_start", "a_end", "b_start", "b_end", "covered")]
PIECE = np.dtype([*_SPANS, ("scale", "f8"), ("offset", "f8"), ("parent", "i8")])

# Settings; the index and its places; and room for a shape, its bins and the windows it matches.
Pattern = tuple[Records, Index, Records, Floats, Ints, Ints]

# For each of a ring of the series' recent windows: the most that any of its atoms covers, what
# every atom covers (0 if there is none), and its link. Then the best finished chain among the
# pattern's first 0, 1, 2... indexed windows.
State = tuple[Ints, Records, Records, Records]

# Pieces that have ended a best chain, and their number. An empty log is not kept.
Log = tuple[Records, Ints]


@inline
def _outweighs(covered: int, start: int, other_covered: int, other_start: int, rate: float) -> bool:
    lead = 2 * (covered - other_covered) + rate * (start - other_start)
    return lead > 0 or (lead == 0 and start > other_start)


@inline
def _agrees(link: Record, scale: float, extents: Floats, tolerance: float) -> bool:
    """Flat windows agree with any scale. Their own is given as NaN."""
    differs = scale > tolerance * link.scale or link.scale > tolerance * scale
    return not differs or not extents[link.anchor, REACH]


@helper
def _finish(settings: Record, places: Records, state: State, position: int, log: Log) -> None:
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
    pattern: Pattern, state: State, window: int, slot: int, scale: float
) -> tuple[int, int, int]:
    """Return what an atom's piece covers, and the slot and window of the atom before it, if any.

    That one overlaps it equally in both sequences, or ends up to `max_gap` before it in each. It is
    the latest overlap that brings the piece to `min_length`, or else the latest to cover most.
    """
    settings, extents, places = pattern[0][0], pattern[1][1], pattern[2]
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
def advance(pattern: Pattern, state: State, x: Floats, position: int, log: Log) -> int:
    """Take the window at the start of `x`, and return the ring's slot for its atoms."""
    all_settings, index, places, shape, bins, found = pattern
    settings, extents, (most, covers, links, chains) = all_settings[0], index[1], state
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
        scale = reach / extents[window, REACH] if reach else np.nan
        if scale < settings.min_scale or scale > settings.max_scale:
            continue
        covered, earlier, other = _best_join(pattern, state, window, slot, scale)
        link, inherits = links[slot, window], True
        if other >= 0:
            links[slot, window] = links[earlier, other]
        else:
            links[slot, window] = chains[places[window].before]
            # A stream has one scale for the chain, and arrays have one for each piece.
            on_stream = not len(log[0])
            fits = not on_stream or _agrees(link, scale, extents, settings.scale_tolerance)
            if not (fits and _outweighs(link.before, link.start, 0, position, settings.rate)):
                link.before, link.start, link.parent = 0, position, 0
            inherits = on_stream and link.before > 0
            link.begin, link.first = position, places[window].start
        if not inherits or extents[window, REACH] > extents[link.anchor, REACH]:
            link.anchor, link.scale = window, scale if reach else 1.0
            link.offset = middle - link.scale * extents[window, MIDDLE]
        covers[slot, window] = covered
        most[slot] = max(most[slot], covered)
    return slot


@parallel_kernel
def stitch(pattern: Pattern, state: State, x: Floats, position: int, log: Log) -> int:
    """Take the windows of `x` from `position` on, and return where the log ran short, if it did."""
    pieces, logged = log
    while position + len(pattern[3]) <= len(x) and logged[0] + len(pattern[2]) <= len(pieces):
        advance(pattern, state, x[position:], position, log)
        position += 1
    return position
