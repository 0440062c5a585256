"""Whole files as arrays, for the commands that need all of a series at once."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamsim.errors import InputError
from streamsim.formats.chunk import Chunk
from streamsim.formats.tables import ReadOptions
from streamsim.formats.tables.errors import quoted
from streamsim_connectors.files.source import PathOrStdin, read_points


class Series(NamedTuple):
    """`values` has shape (n,) or (n, channels). `times` is in seconds, or None."""

    values: NDArray[np.float64]
    times: NDArray[np.float64] | None


def load_series(source: PathOrStdin, options: ReadOptions | None = None) -> dict[str, Series]:
    """Read every series of a file into memory, each in time order."""
    parts: dict[str, list[Chunk]] = {}
    for chunk in read_points(source, options):
        for name, points in chunk.by_series():
            parts.setdefault(name, []).append(points)
    if not parts:
        raise InputError(f"{source}: found no rows of numbers")
    return {name: joined(chunks) for name, chunks in parts.items()}


def choose_series(source: PathOrStdin, names: list[str], only: str | None) -> str:
    if only in names or (only is None and len(names) == 1):
        return only or names[0]
    listing = ", ".join(map(quoted, names[:8])) + ", ..." * (len(names) > 8)
    if only is None:
        raise InputError(f"{source} has {len(names):,} series ({listing}); choose one with --only")
    raise InputError(f"{source} has no series {quoted(only)}, only {listing}")


def joined(chunks: list[Chunk]) -> Series:
    times = [chunk.times for chunk in chunks if chunk.times is not None]
    values = np.concatenate([chunk.values for chunk in chunks])
    return Series(values, np.concatenate(times) if times else None)
