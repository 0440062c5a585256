"""Cuts a stretch of one series out of an input, in bounded memory."""

import re

import numpy as np

from streamsim.errors import InputError
from streamsim.formats.chunk import joined
from streamsim.formats.tables.errors import BadCell
from streamsim.formats.tables.templates import is_missing
from streamsim.limits import MAX_WINDOW
from streamsim.online.matching.sampled import Sampled
from streamsim.times import spacing_of, to_seconds
from streamsim_connectors.files.loading import choose_series
from streamsim_connectors.files.source import PointSource


def cut_template(
    source: PointSource,
    only: str | None,
    start: int,
    end: int | None,
    first: str | None,
    last: str | None,
) -> Sampled:
    """Return the values at positions `start` to `end` whose times are `first` to `last`."""
    parts, position, length = [], 0, 0
    for chunk in source:
        name = only or choose_series(source.name, source.names, None)
        if name not in chunk.names:
            continue
        points = chunk[chunk.codes == chunk.names.index(name)]
        positions = np.arange(position, position + len(points))
        position += len(points)
        kept = (positions >= start) & (positions < (end or position))
        if first or last:
            if points.times is None:
                raise InputError(f"{source.name} has no times; cut it with --rows")
            kept &= points.times >= _moment(source, first, "--from", -np.inf)
            kept &= points.times <= _moment(source, last, "--to", np.inf)
        parts.append(points[kept])
        length += len(parts[-1])
        if length > MAX_WINDOW:
            raise InputError(f"a template has at most {MAX_WINDOW:,} points; choose a shorter span")
        if (gaps := positions[kept & is_missing(points.values)]).size:
            raise InputError(
                f"{source.name}: the value at position {gaps[0]} is missing, "
                "and a template cannot have gaps; choose another span"
            )
        if end is not None and position >= end:
            break
    if not source.names:
        raise InputError(f"{source.name}: found no rows of numbers")
    choose_series(source.name, source.names, only)
    if position < (end or start + 1):
        raise InputError(f"--rows reaches past the series' end: it has {position:,} points")
    if length < 2:
        raise InputError(f"a template needs 2 points or more, and that span has {length}")
    cut = joined(parts)
    return Sampled(cut.values, spacing_of(cut.times), tuple(source.channel_names))


def _moment(source: PointSource, text: str | None, option: str, default: float) -> float:
    """Read a time as the file's own times are read."""
    parser = source.reader.time_parser
    if text is None:
        return default
    try:
        if parser:
            return to_seconds(parser.parse_one(text))
        return to_seconds(float(text) if re.fullmatch(r"-?\d+\.?\d*", text) else text)
    except BadCell as fault:
        raise InputError(f"{option}: {fault.cause}") from None
