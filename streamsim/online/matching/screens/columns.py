"""Templates as the columns of a table, for a few samples against many lengths."""

import math

import numpy as np

from streamsim.kernels.core.jit import Floats, Ints
from streamsim.kernels.core.simd import SINGLE_WIDTH
from streamsim.kernels.core.windows import WEIGHT
from streamsim.kernels.euclidean import many_lengths
from streamsim.kernels.euclidean.exact import Library
from streamsim.kernels.euclidean.many_lengths import CELL
from streamsim.kernels.euclidean.screen import BUNDLE
from streamsim.online.arrays import aligned_zeros, round_up
from streamsim.online.matching.screens.base import Screen, exact_work, unit_templates

_BLOCK = 16
_ROWS_PER_SKETCH = 30  # rows of the table, or templates, that cost as much as one length's sketch


def _rows(lengths: Ints) -> list[int]:
    """Count the cells of each bundle's longest template."""
    bundles = (lengths[first : first + BUNDLE] for first in range(0, len(lengths), BUNDLE))
    return [-(-int(bundle[-1]) // CELL) for bundle in bundles]


def longest_run(lengths: Ints) -> int:
    """Return up to how many samples the table is quicker than sketches, which may be none."""
    more_sketches = len(set(lengths.tolist())) - 1
    cost = sum(_rows(lengths)) + len(lengths) + int(lengths[-1])
    return _ROWS_PER_SKETCH * more_sketches // cost


def by_columns(library: Library, limits: Floats) -> Screen:
    channels, lengths = len(library.values), np.diff(library.starts)
    count, longest, first_rows = len(lengths), lengths[-1], np.cumsum([0, *_rows(lengths)])
    starts = np.cumsum([0] + [round_up(length, SINGLE_WIDTH) for length in lengths])
    values = aligned_zeros((channels, starts[-1]), np.float32)
    table = aligned_zeros((channels, first_rows[-1], BUNDLE), np.float32)
    left_out = np.zeros((channels, count))
    for index, unit in enumerate(unit_templates(library)):
        values[:, starts[index] :][:, : lengths[index]] = unit
        cells = np.zeros((channels, -(-lengths[index] // CELL), CELL))
        cells.reshape(channels, -1)[:, : lengths[index]] = unit[:, ::-1]
        means, row = cells.mean(axis=2), first_rows[index // BUNDLE]
        table[:, row : row + means.shape[1], index % BUNDLE] = means * math.sqrt(CELL)
        left_out[:, index] = np.linalg.norm(cells - means[:, :, None], axis=(1, 2))
    work, shaped = exact_work(library, _BLOCK), np.sign(library.frames[:, :, WEIGHT].T, order="C")
    space = many_lengths.Columns(
        lengths=lengths,
        flat_costs=lengths * shaped.sum(axis=0),
        first_rows=first_rows,
        starts=starts,
        values=values,
        table=table,
        left_out=left_out,
        shaped=shaped,
        samples=np.zeros((channels, CELL + work.flat.shape[1] + SINGLE_WIDTH), np.float32),
        prefix=np.zeros((channels, 3, work.flat.shape[1] + 1)),
        norms=np.zeros(channels),
        origins=np.zeros(channels),
        notes=np.zeros((channels, 3, longest)),
        cells=np.zeros((-(-longest // CELL), 1), np.float32),
        dots=aligned_zeros((round_up(count, BUNDLE),), np.float32),
        squares=np.zeros(count),
        errors=np.zeros(count),
    )
    return many_lengths.scan, work, space
