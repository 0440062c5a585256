"""Find the windows whose ABBA pieces spell a template's symbols, give or take a few edits."""

import math
from typing import NamedTuple

import numpy as np

from streamsim.kernels.abba.compression import piece_end
from streamsim.kernels.abba.symbols import mismatch
from streamsim.kernels.core.jit import Floats, Ints, Record, Records, helper, inline
from streamsim.kernels.core.occurrences import Ledger, offer
from streamsim.kernels.core.scan import NewSamples, scan_kernel
from streamsim.kernels.core.windows import ENERGY, WEIGHT, fit, measure, squared_distance

# `per_unit` scales a window for raw matching. Meanings are those from `first` up to `stop`.
TEMPLATE = np.dtype(
    [(name, "i8") for name in ("at", "length", "first", "stop", "max_edits")]
    + [(name, "f8") for name in ("tol", "alpha", "span", "per_unit")]
)


class SymbolTemplates(NamedTuple):
    records: Records
    values: Floats  # end to end
    frames: Floats
    meanings: Floats  # of each template's symbols, in turn
    normalize: bool


class SymbolWork(NamedTuple):
    flat: Floats
    block_size: int
    frames: Floats  # of one window
    edits: Ints  # a row of the table of edit distances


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


@inline
def _match(ledger: Ledger, work: SymbolWork, library: SymbolTemplates, new: NewSamples) -> None:
    x, frames, values, normalize = work.flat, work.frames, library.values, library.normalize
    for taken in range(1, new.size + 1):
        length, end = 0, new.seen + taken
        for index, template in enumerate(library.records):
            terms, wanted = ledger.terms[index], library.frames[index]
            start = new.at + taken - template.length
            if template.length != length:
                length = template.length
                measure(x, start, length, frames)
            one_is_flat = (frames[0, WEIGHT] == 0) != (wanted[0, WEIGHT] == 0)
            if math.isnan(frames[0, ENERGY]) or (normalize and one_is_flat):
                continue
            # The distance comes first because it is vectorised, and rules out most windows.
            at, limit = template.at, terms.limit
            cost = squared_distance(x, start, frames, values, at, wanted, length, normalize, limit)
            if cost > limit:
                continue
            scale, offset = fit(frames, wanted)
            if not terms.min_scale <= scale <= terms.max_scale:
                continue
            per_unit = frames[0, WEIGHT] * math.sqrt(length) if normalize else template.per_unit
            meanings = library.meanings[template.first : template.stop]
            edits = _edits(x[0, start : start + length], per_unit, template, meanings, work.edits)
            passes = edits <= template.max_edits
            if passes and offer(ledger, new.row, index, end - length, end, cost, scale, offset):
                ledger.holds[new.row, index].detail = edits


scan = scan_kernel(_match)
