"""Reads template files."""

import os
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from streamsim.errors import InputError
from streamsim.formats.tables.errors import INTERLEAVED, TableError
from streamsim.formats.tables.options import ReadOptions
from streamsim.limits import MAX_WINDOW


def read_template(path: str | os.PathLike[str]) -> NDArray[np.float64]:
    """Read one series, in time order, with shape (m,) or, from several columns, (m, channels).

    >>> read_template("examples/data/pvc.csv").shape
    (72,)
    """
    try:
        return _read(Path(path))
    except TableError as error:
        raise InputError(
            f"{error}. A template takes no options: give any to `streamsim template`, "
            "and use the clean copy that it writes"
        ) from None


def is_missing(values: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Flag the points that lack a value in any channel."""
    return np.asarray(~np.isfinite(values).all(axis=tuple(range(1, values.ndim))))


def _read(path: Path) -> NDArray[np.float64]:
    from streamsim.formats.tables.reader import TableReader  # loads pyarrow
    from streamsim.kernels.time.interleaving import find_interleaving

    parts, names, length = [], set(), 0
    with path.open("rb") as stream:
        reader = TableReader(stream, str(path), ReadOptions(channels=True))
        for parsed in reader:
            parts.append(rows := parsed.chunk)
            names.update(rows.names)
            if len(names) > 1:
                cause = "a template is one series, and this has several; choose one with --only"
                raise TableError(str(path), None, cause)
            if (length := length + len(rows)) > MAX_WINDOW:
                raise InputError(f"{path}: a template has at most {MAX_WINDOW:,} points")
            if (gaps := is_missing(rows.values)).any():
                line = reader.line_of(parsed, int(gaps.argmax()))
                raise InputError(f"{path}, line {line}: a template cannot have a missing value")
    if not parts:
        raise InputError(f"{path}: found no rows of numbers")
    values = np.concatenate([rows.values for rows in parts])
    if parts[0].times is None:
        return values
    times = np.concatenate([rows.times for rows in parts if rows.times is not None])
    if (np.diff(times) < 0).any() and find_interleaving(times, values) is not None:
        raise TableError(str(path), None, INTERLEAVED)
    if times[0] > times[-1] and (np.diff(times) <= 0).all():
        return values[::-1].copy()
    return values[np.argsort(times, kind="stable")]
