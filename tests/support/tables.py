"""Reads text as the table parser does, into plain Python values."""

import io

from streamsim.formats.tables import ReadOptions
from streamsim.formats.tables.reader import TableReader


def read(text, piece=1 << 20, live=False, **options):
    """Return (series, time, value) for each point, with None for a missing value."""
    data = text if isinstance(text, bytes) else text.encode()

    def reopen():
        return io.BufferedReader(io.BytesIO(data))

    def pieces(stream):
        return iter(lambda: stream.read(piece), b"")

    reader = TableReader(
        reopen(), "in.csv", ReadOptions(**options), None if live else reopen, pieces
    )
    rows = []
    for part in reader:
        points = part.chunk
        if reader.roles:
            points = points.spread(reader.roles.series_of(points.names))
        times = [None] * len(points.codes) if points.times is None else points.times.tolist()
        values = [value if value == value else None for value in points.values.tolist()]
        rows += zip([points.names[code] for code in points.codes], times, values, strict=True)
    return rows


def values_of(text, **options):
    return [value for _, _, value in read(text, **options)]


def times_of(cells, **options):
    text = "time;value\n" + "".join(f"{cell};0.5\n" for cell in cells)
    return [time for _, time, _ in read(text, **options)]
