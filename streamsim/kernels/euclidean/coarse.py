"""Rule out windows of a stored series by raw distance, from its means over a fixed grid of cells.

A window's squared distance is at least the cell width times that between the means of the cells
inside it and the query's means over the same stretches. The grid does not move with the window,
so the series is summed once; the query is summed at every shift instead.
"""

from numba.cpython.unsafe.numbers import trailing_zeros

from streamsim.kernels.core.jit import Floats, Ints, kernel
from streamsim.kernels.core.simd import WIDTH, fma, load, not_below, splat, total


@kernel
def cell_means(x: Floats, levels: Floats, width: int, step: int, means: Floats) -> None:
    """Give the mean, less the channel's level, of `width` samples from every `step`-th on."""
    for channel in range(len(x)):
        for cell in range(means.shape[1]):
            sums = splat(0.0)
            for at in range(0, width, WIDTH):
                sums += load(x, (channel, cell * step + at)) - levels[channel]
            means[channel, cell] = total(sums) * (1.0 / width)


@kernel
def shortlist(
    means: Floats, wanted: Floats, width: int, windows: int, limit: float, starts: Ints
) -> int:
    """List the windows whose means are within a squared `limit` of the query's, in any order.

    Return how many there are, or -1 if they do not fit. `wanted` has the query's mean at every
    shift, for a whole number of cells.
    """
    cells, count = wanted.shape[1] // width, 0
    for first in range((windows + 2 * width - 2) // width):
        for shift in range(0, width, WIDTH):
            squares = splat(0.0)
            for channel in range(len(means)):
                line = means[channel, first:]
                for cell in range(cells):
                    gaps = load(wanted, (channel, cell * width + shift)) - line[cell]
                    squares = fma(gaps, gaps, squares)
            alive = ~not_below(squares, limit) & ((1 << WIDTH) - 1)  # a gap's NaN drops out too
            while alive:
                start = first * width - shift - trailing_zeros(alive)
                alive &= alive - 1
                if 0 <= start < windows:
                    if count == len(starts):
                        return -1
                    starts[count] = start
                    count += 1
    return count
