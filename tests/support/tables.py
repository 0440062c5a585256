"""Reads text as the table parser does, into plain Python values."""

from streamsim.formats.tables import ReadOptions
from streamsim.formats.tables.reader import TableReader


def read(text, piece=1 << 20, live=False, **options):
    """Return (series, time, value) for each point, with None for a missing value."""
    data = text if isinstance(text, bytes) else text.encode()
    pieces = [data[start : start + piece] for start in range(0, len(data), piece)]
    reader = TableReader(pieces, "in.csv", ReadOptions(**options), None if live else lambda: pieces)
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
