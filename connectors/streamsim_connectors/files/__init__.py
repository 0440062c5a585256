"""Points from files and pipes, in time order and in bounded memory."""

from streamsim.formats.chunk import Chunk
from streamsim.formats.tables import ReadOptions
from streamsim_connectors.files.loading import Series, load_one_series, load_series
from streamsim_connectors.files.source import PointSource, read_points

__all__ = [
    "Chunk",
    "PointSource",
    "ReadOptions",
    "Series",
    "load_one_series",
    "load_series",
    "read_points",
]
