"""Reads and writes template files."""

import csv
import io
import os
import re

import numpy as np
from numpy.typing import NDArray

from streamsim.errors import InputError
from streamsim.formats.chunk import joined
from streamsim.formats.tables.errors import INTERLEAVED, TableError
from streamsim.formats.tables.options import ReadOptions
from streamsim.limits import MAX_WINDOW
from streamsim.online.matching.sampled import Sampled
from streamsim.times import spacing_of, to_seconds_array

_FORMULA = re.compile(r"\s*[-+=@]")  # to a spreadsheet


def read_sampled(path: str | os.PathLike[str]) -> Sampled:
    """Read a template with the spacing of its times and the names of its channels, for a rule.

    >>> round(1 / read_sampled("examples/data/pvc.csv").spacing)
    120
    """
    try:
        with open(path, "rb") as stream:
            return _read(stream, str(path))
    except TableError as error:
        raise InputError(
            f"{error}. A template takes no options: give any to `streamsim template`, "
            "and use the clean copy that it writes"
        ) from None


def template_csv(template: Sampled) -> bytes:
    """Return the text of a template file, with every digit that the values need."""
    rows = template.values.reshape(len(template.values), -1).tolist()
    names, count = template.channel_names, len(rows[0])
    if count == 1 or not _can_head(names, template.spacing):
        names = tuple(f"channel_{n + 1}" for n in range(count)) if count > 1 else ("value",)
    return _csv(names, rows, template.spacing)


def _can_head(names: tuple[str, ...], spacing: float | None) -> bool:
    """Say whether some names would be read back as channels: `time` or `id` would not."""
    trial = _csv(names, [[0.5] * len(names), [0.25] * len(names)], spacing)
    try:
        is_read = _read(io.BufferedReader(io.BytesIO(trial)), "").channel_names == names
    except InputError:
        return False
    return bool(names) and is_read and not any(map(_FORMULA.match, names))


def _csv(names: tuple[str, ...], rows: list[list[float]], spacing: float | None) -> bytes:
    table = csv.writer(text := io.StringIO(), lineterminator="\n")
    table.writerow(["time"] * bool(spacing) + [*names])
    table.writerows([f"{n * spacing:.9g}", *row] if spacing else row for n, row in enumerate(rows))
    return text.getvalue().encode(errors="replace")


def is_missing(values: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Flag the points that lack a value in any channel."""
    return np.asarray(~np.isfinite(values).all(axis=tuple(range(1, values.ndim))))


def _read(stream: io.BufferedReader, path: str) -> Sampled:
    from streamsim.formats.tables.reader import TableReader  # loads pyarrow
    from streamsim.kernels.time.interleaving import find_interleaving

    parts, length = [], 0
    reader = TableReader(stream, path, ReadOptions(channels=True))
    for parsed in reader:
        parts.append(rows := parsed.chunk)
        if len({*rows.names, *parts[0].names}) > 1:
            cause = "a template is one series, and this has several; choose one with --only"
            raise TableError(path, None, cause)
        if (length := length + len(rows)) > MAX_WINDOW:
            raise InputError(f"{path}: a template has at most {MAX_WINDOW:,} points")
        if (gaps := is_missing(rows.values)).any() or reader.timeless:
            line = reader.first_timeless or reader.line_of(parsed, int(gaps.argmax()))
            raise InputError(f"{path}, line {line}: a template cannot have a missing value")
    if not parts:
        raise InputError(f"{path}: found no rows of numbers")
    points, channels = joined(parts), tuple(reader.channel_names)
    if (times := points.times) is None:
        return Sampled(points.values, None, channels)
    if (np.diff(times) < 0).any() and find_interleaving(times, points.values) is not None:
        raise TableError(path, None, INTERLEAVED)
    newest_first = times[0] > times[-1] and (np.diff(times) <= 0).all()
    points = points[::-1] if newest_first else points[np.argsort(times, kind="stable")]
    return Sampled(points.values.copy(), spacing_of(to_seconds_array(np.sort(times))), channels)
