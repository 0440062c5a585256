"""Dynamic time warping between two whole sequences."""

import math
from typing import Any, Literal, overload

import numpy as np
from numpy.typing import ArrayLike

from streamsim.errors import InputError
from streamsim.kernels.core.jit import Floats, Ints, Pinned
from streamsim.kernels.dtw import warping
from streamsim.limits import MAX_WINDOW
from streamsim.online.matching.warping_space import warping_space
from streamsim.validation import as_count, as_flag, as_samples, refuse_missing

Band = int | Literal["itakura"] | None

MAX_PATH_CELLS = 1 << 28  # 2 GiB of costs

_COST, _TRACE = Pinned(warping.pair_cost), Pinned(warping.trace)


@overload
def dtw(
    a: ArrayLike, b: ArrayLike, band: Band = None, *, path: Literal[False] = False
) -> float: ...
@overload
def dtw(
    a: ArrayLike, b: ArrayLike, band: Band = None, *, path: Literal[True]
) -> tuple[float, Ints]: ...
def dtw(
    a: ArrayLike, b: ArrayLike, band: Band = None, *, path: bool = False
) -> float | tuple[float, Ints]:
    """Return the root of the summed squared differences along the best alignment of two sequences.

    Args:
        a: Raw values, of shape `(points,)` or `(points, channels)`.
        b: The same, of any length.
        band: How far the alignment may stray from the diagonal. None sets no bound. A number of
            samples gives a Sakoe-Chiba band, widened by any difference in length. "itakura" gives
            a parallelogram with slopes from half to twice the diagonal's.
        path: Whether to return the alignment too, as rows of a position in `a` and one in `b`.

    Returns:
        The distance. With `path`, also an array of the pairs of positions that were aligned.

    Example:
        >>> dtw([0, 1, 2, 0], [0, 1, 1, 2, 2, 3])
        3.0
        >>> distance, pairs = dtw([0, 5, 0], [0, 0, 5, 0], band=1, path=True)
        >>> distance, pairs.tolist()
        (0.0, [[0, 0], [0, 1], [1, 2], [2, 3]])

    References:
        Sakoe and Chiba (1978), Dynamic programming algorithm optimization for spoken word
        recognition.
    """
    first, second, code = as_sequence(a, "a"), as_sequence(b, "b"), band_code(band)
    (channels, rows), columns = first.shape, second.shape[1]
    if len(second) != channels:
        raise InputError(f"a has {channels} channel(s), but b has {len(second)}")
    cells = warping.scope_size(rows, columns, code) if as_flag(path, "path") else 0
    if cells > MAX_PATH_CELLS:
        raise InputError(
            f"a path between {rows:,} and {columns:,} points needs {cells:,} cells, and the limit "
            f"is {MAX_PATH_CELLS:,}: give a narrower band"
        )
    space = warping_space(channels, max(rows, columns), cells)
    cost = _COST.call(first, second, code, space)
    if math.isnan(cost):
        refuse_missing(first, "a")
        refuse_missing(second, "b")
    if not path:
        return math.sqrt(cost)
    pairs = np.empty((rows + columns - 1, 2), np.int64)
    return math.sqrt(cost), pairs[_TRACE.call(space, rows, columns, pairs) :]


def band_code(band: Any) -> int:
    """Check a band, and return it as kernels take it."""
    if band is None:
        return warping.UNBOUNDED
    if not isinstance(band, str):
        return as_count(band, "band (in samples)", 0, warping.UNBOUNDED)
    if band != "itakura":
        raise InputError(f'band must be a number of samples, "itakura" or None, not {band!r:.80}')
    return warping.ITAKURA


def as_sequence(values: ArrayLike, label: str) -> Floats:
    """Return a sequence of at least one point, as `(channels, points)`."""
    samples = as_samples(values)
    if not 1 <= samples.shape[1] <= MAX_WINDOW:
        raise InputError(f"{label} must have 1 to {MAX_WINDOW:,} points, not {samples.shape[1]:,}")
    return samples
