"""Whole files as arrays, for the commands that need all of a series at once."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamsim.errors import InputError
from streamsim.formats.chunk import Chunk, group_by, joined
from streamsim.formats.tables import ReadOptions
from streamsim.formats.tables.errors import quoted
from streamsim_connectors.files.source import PathOrStdin, PointSource


class Series(NamedTuple):
    """`values` has shape (n,) or (n, channels). `times` is in seconds, or None."""

    values: NDArray[np.float64]
    times: NDArray[np.float64] | None


def load_series(source: PathOrStdin, options: ReadOptions | None = None) -> dict[str, Series]:
    """Read every series of a file into memory, each in time order.

    Args:
        source: A path, or "-" for standard input.
        options: How to read it, where that cannot be detected.

    Returns:
        Each series' `values` and `times`, by its name.

    Example:
        >>> load_series("examples/data/pvc.csv")["value"].values.shape
        (72,)
    """
    return load_with_channels(source, options)[0]


def load_with_channels(
    source: PathOrStdin, options: ReadOptions | None
) -> tuple[dict[str, Series], tuple[str, ...]]:
    """Return what `load_series` does, and the names of the channels if the file has any."""
    with PointSource(source, options) as points:
        if not (series := gather(points)):
            raise InputError(f"{source}: found no rows of numbers")
        return series, tuple(points.channel_names)


def gather(source: Iterable[Chunk]) -> dict[str, Series]:
    if not (chunks := list(source)):
        return {}
    points = joined(chunks)
    chunks.clear()
    order, starts = group_by(points.codes)
    if len(starts) > 1:
        points = points[order]
    names = map(points.names.__getitem__, points.codes[starts].tolist())
    parts = map(slice, starts.tolist(), [*starts[1:].tolist(), None])
    values, times = points.values, points.times
    return {
        name: Series(values[part], None if times is None else times[part])
        for name, part in zip(names, parts, strict=True)
    }


def end_to_end(history: Mapping[str, Series]) -> Chunk:
    """Return the points of some series of one file, a series at a time."""
    values, times = zip(*history.values(), strict=True)
    codes = np.arange(len(values), dtype=np.int32).repeat(list(map(len, values)))
    if len(values) == 1:
        return Chunk(list(history), codes, values[0], times[0])
    timed = times[0] is not None
    return Chunk(
        list(history), codes, np.concatenate(values), np.concatenate(times) if timed else None
    )


def choose_series(source: PathOrStdin, names: list[str], only: str | None) -> str:
    if only in names or (only is None and len(names) == 1):
        return only or names[0]
    listing = ", ".join(map(quoted, names[:8])) + ", ..." * (len(names) > 8)
    if only is None:
        raise InputError(f"{source} has {len(names):,} series ({listing}); choose one with --only")
    raise InputError(f"{source} has no series {quoted(only)}, only {listing}")
