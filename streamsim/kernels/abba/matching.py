"""Find the windows whose ABBA pieces spell a template's symbols, give or take a few edits."""

import math

import numpy as np

from streamsim.kernels.abba.compression import piece_end
from streamsim.kernels.abba.symbols import mismatch
from streamsim.kernels.core.jit import Floats, Ints, Record, Records, helper, kernel
from streamsim.kernels.core.occurrences import Ledger, expire, offer
from streamsim.kernels.core.ring import BEGIN, ROW, STOP, unroll
from streamsim.kernels.core.windows import ENERGY, WEIGHT, fit, measure, squared_distance

# `per_unit` scales a window for raw matching. Meanings are those from `first` up to `stop`.
TEMPLATE = np.dtype(
    [
        *((name, "i8") for name in ("at", "length", "first", "stop", "max_edits")),
        *((name, "f8") for name in ("tol", "alpha", "span", "per_unit")),
    ]
)

# Templates' records, their values end to end, their frames, and each of their symbols' meanings.
Library = tuple[Records, Floats, Floats, Floats]

# Flat samples, one frame, and a row of edit counts.
Scratch = tuple[Floats, Floats, Ints]


@helper
def _edits(x: Floats, per_unit: float, template: Record, meanings: Floats, row: Ints) -> int:
    """Return the edit distance from a window's pieces to the symbols, or one more than allowed."""
    allowed, reach = template.max_edits, template.alpha * template.alpha
    for place in range(min(len(meanings), allowed + 1) + 1):
        row[place] = place
    start = pieces = 0
    while start < len(x) - 1:
        end = piece_end(x, start, len(x) - 1, template.tol, per_unit)
        length, increment = float(end - start), (x[end] - x[start]) * per_unit
        start, pieces = end, pieces + 1
        # Only a band about the diagonal can stay within the allowance.
        first, last = max(pieces - allowed, 1), min(pieces + allowed, len(meanings))
        if first > last:
            return int(allowed + 1)
        diagonal = row[first - 1]
        row[first - 1] = fewest = pieces
        for place in range(first, last + 1):
            differs = mismatch(meanings[place - 1], length, increment, template.span, 1.0) > reach
            edits = min(diagonal + differs, row[place] + 1, row[place - 1] + 1)
            diagonal, row[place], fewest = row[place], edits, min(fewest, edits)
        row[last + 1] = allowed + 1
        if fewest > allowed:
            return int(allowed + 1)
    return int(row[len(meanings)] if pieces + allowed >= len(meanings) else allowed + 1)


@helper
def _decide(
    ledger: Ledger,
    library: Library,
    scratch: Scratch,
    normalize: bool,
    row: int,
    number: int,
    start: int,
    end: int,
) -> None:
    flat, frames, edit_row = scratch
    template, terms, wanted = library[0][number], ledger.terms[number], library[2][number]
    length, values = template.length, library[1]
    if normalize and (frames[0, WEIGHT] == 0) != (wanted[0, WEIGHT] == 0):
        return
    # The distance comes first because it is vectorised, and rules out most windows.
    at, limit = template.at, terms.limit
    cost = squared_distance(flat, start, frames, values, at, wanted, length, normalize, limit)
    if cost > limit:
        return
    scale, offset = fit(frames, wanted)
    if not terms.min_scale <= scale <= terms.max_scale:
        return
    per_unit = frames[0, WEIGHT] * math.sqrt(length) if normalize else template.per_unit
    meanings = library[3][template.first : template.stop]
    edits = _edits(flat[0, start : start + length], per_unit, template, meanings, edit_row)
    if edits <= template.max_edits and offer(
        ledger, row, number, end - length, end, cost, scale, offset
    ):
        ledger.holds[row, number].detail = edits


@kernel
def scan(
    runs: Ints,
    samples: Floats,
    rings: Floats,
    ledger: Ledger,
    library: Library,
    scratch: Scratch,
    normalize: bool,
) -> int:
    """Advance each series by its run of samples, and return how many reports wait."""
    flat, frames, _ = scratch
    context = rings.shape[2]
    for run in range(len(runs)):
        row, stop = runs[run, ROW], runs[run, STOP]
        cursor = ledger.cursors[row]
        for begin in range(runs[run, BEGIN], stop, flat.shape[1] - context):
            count = min(flat.shape[1] - context, stop - begin)
            unroll(rings[row], cursor.seen, samples, begin, begin + count, flat)
            for taken in range(1, count + 1):
                measured, end = 0, cursor.seen + taken
                for number in range(len(library[0])):
                    length = library[0][number].length
                    start = context + taken - length
                    if length != measured:
                        measure(flat, start, length, frames)
                        measured = length
                    if not math.isnan(frames[0, ENERGY]):
                        _decide(ledger, library, scratch, normalize, row, number, start, end)
            cursor.seen += count
        expire(ledger, row, cursor.seen)
    return int(ledger.reported[0])
