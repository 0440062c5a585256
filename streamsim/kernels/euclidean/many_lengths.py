"""Match a few new samples against templates of many lengths, from plain dot products in float32.

Sketching one window for each length would cost more than these do. They are first taken between
sums over cells of four samples, counted back from the window's end. What the cells leave out can
move a dot product by at most the product of its two norms. Where that leaves a doubt, the dot
product is taken in full.
"""

import math
from typing import NamedTuple

import numpy as np

from streamsim.kernels.core.bounded import MEASURED, Candidate, bounded_offers, skip_idle
from streamsim.kernels.core.jit import Floats, Ints, Singles, helper, inline, stay_out_of_line
from streamsim.kernels.core.occurrences import Ledger
from streamsim.kernels.core.scan import NewSamples, scan_kernel
from streamsim.kernels.core.simd import SINGLE_WIDTH, fma, load, splat, store, total
from streamsim.kernels.euclidean import dots
from streamsim.kernels.euclidean.exact import ExactWork, measure_and_compare
from streamsim.kernels.euclidean.screen import BUNDLE, bundle_dots

CELL = 4

# Rows of a channel's notes on its windows, by how much shorter each is than the longest.
_WEIGHTS, _DOUBTS, _LEFT_OUT = range(3)


class Columns(NamedTuple):
    """The templates are centred and of norm 1. A cell's sum is divided by the root of its width."""

    lengths: Ints
    flat_costs: Floats  # of a window that is flat throughout
    first_rows: Ints  # of each `BUNDLE` in the table, and then the end of the last
    starts: Ints  # of each template's values, which zeros fill out to whole vectors
    values: Singles  # by channel, like the next eight
    table: Singles  # a column for each template, and a row for each cell from the newest
    left_out: Floats  # the norm of what each template's cells leave out
    shaped: Floats  # 0 for a flat template, or 1
    samples: Singles  # of norm 1, after `CELL` zeros
    prefix: Floats
    norms: Floats
    origins: Floats
    notes: Floats
    cells: Singles  # one column
    dots: Singles  # by template, like the next two
    squares: Floats
    errors: Floats


_consider, _measure_held = bounded_offers(measure_and_compare)


@inline
def _rounding(length: int) -> float:
    """Bound the error of a dot product in float32 between arrays of norm 1."""
    return (length + 4) * dots.SINGLE_EPSILON


@inline
def _take_notes(space: Columns, channel: int, end: int, count: int) -> None:
    notes, samples, longest = space.notes[channel], space.samples[channel], space.lengths[-1]
    block = dots.Block(space.prefix[channel], space.origins[channel], count)
    weights, doubts, left_out, energy = notes[_WEIGHTS], notes[_DOUBTS], notes[_LEFT_OUT], 0.0
    for at in range(longest - space.lengths[0] + 1):  # every length, so that this vectorises
        weights[at], doubts[at] = dots.weight_of(block, end - longest + at, longest - at)
    for cell in range(len(space.cells)):
        four = samples[end - cell * CELL :]
        a, b, c, d = np.float64(four[0]), np.float64(four[1]), four[2], four[3]
        mean = (a + b + c + d) / CELL
        space.cells[cell, 0] = mean * math.sqrt(CELL)
        energy += (a - mean) ** 2 + (b - mean) ** 2 + (c - mean) ** 2 + (d - mean) ** 2
        for shorter in range(max(longest - (cell + 1) * CELL, 0), longest - cell * CELL):
            left_out[shorter] = math.sqrt(energy)


@helper
def _add_channel(space: Columns, channel: int, end: int, count: int) -> None:
    """Add one channel's share to the estimates for the windows up to `end` of `count` samples."""
    stay_out_of_line()
    _take_notes(space, channel, end, count)
    products, lengths, longest = space.dots, space.lengths, space.lengths[-1]
    for bundle in range(len(space.first_rows) - 1):
        row, first = space.first_rows[bundle], bundle * BUNDLE
        rows = space.first_rows[bundle + 1] - row
        a, b, c, d = bundle_dots(space.table[channel, row:], 0, space.cells, 0, rows)
        store(products, first, a)
        store(products, first + SINGLE_WIDTH, b)
        store(products, first + 2 * SINGLE_WIDTH, c)
        store(products, first + 3 * SINGLE_WIDTH, d)
    notes, norm, left_out = space.notes[channel], space.norms[channel], space.left_out[channel]
    for index in range(len(lengths)):
        length, at = lengths[index], np.uint64(longest - lengths[index])
        dot_error = (_rounding(length) + left_out[index] * notes[_LEFT_OUT, at]) * norm
        weight, doubt, shaped = (
            notes[_WEIGHTS, at],
            notes[_DOUBTS, at],
            space.shaped[channel, index],
        )
        dot = products[index] * norm
        square, error = dots.normalized_share(weight, doubt, length, dot, dot_error, shaped)
        space.squares[index] += square
        space.errors[index] += error


@inline
def _in_full(space: Columns, index: int, end: int) -> tuple[float, float]:
    """Return a close estimate of a window's squared distance, and its error."""
    length, squares, errors = space.lengths[index], 0.0, 0.0
    for channel in range(len(space.values)):
        window, products = space.samples[channel, CELL + end - length :], splat(np.float32(0.0))
        template, norm = space.values[channel, space.starts[index] :], space.norms[channel]
        for at in range(0, length, SINGLE_WIDTH):
            products = fma(load(window, at), load(template, at), products)
        notes, shaped = space.notes[channel, :, space.lengths[-1] - length], space.shaped[channel]
        dot, dot_error = total(products) * norm, _rounding(length) * norm
        square, error = dots.normalized_share(
            notes[_WEIGHTS], notes[_DOUBTS], length, dot, dot_error, shaped[index]
        )
        squares, errors = squares + square, errors + error
    return squares, errors


@inline
def _match(ledger: Ledger, work: ExactWork, space: Columns, new: NewSamples) -> None:
    flat, squares, errors, count = work.flat, space.squares, space.errors, new.at + new.size
    for channel in range(len(flat)):
        prefix, line = space.prefix[channel], space.samples[channel, CELL:]
        space.origins[channel] = dots.lay_block(flat[channel, :count], prefix, line, True)
        space.norms[channel] = dots.norm_of(prefix, count)
    for taken in range(1, new.size + 1):
        end, flat_end = new.seen + taken, new.at + taken
        for index in range(len(squares)):
            squares[index] = errors[index] = 0.0
        for channel in range(len(flat)):
            _add_channel(space, channel, flat_end, count)
        for index in range(len(squares)):
            size = 2.0 * len(flat) * space.lengths[index]
            flat_cost = space.flat_costs[index]
            squares[index], errors[index] = dots.cost_range(
                squares[index], errors[index], size, flat_cost
            )
        lows, highs = squares, errors
        for index in range(len(lows)):
            terms, hold = ledger.terms[index], ledger.holds[new.row, index]
            if not lows[index] <= terms.limit:
                continue
            if skip_idle(terms, hold, end, lows[index : index + 1], highs[index:]):
                continue
            length, (square, error) = space.lengths[index], _in_full(space, index, flat_end)
            size = 2.0 * len(flat) * length
            low, high = dots.cost_range(square, error, size, space.flat_costs[index])
            if low <= terms.limit:
                window = Candidate(flat_end - length, end - length, end, low, high)
                held = _consider(ledger, work, new.row, index, MEASURED, window, terms.limit)
                _measure_held(ledger, work, new.row, index, held)


scan = scan_kernel(_match)
