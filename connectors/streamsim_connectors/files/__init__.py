"""Points from files and pipes, in time order and in bounded memory."""

from streamsim.formats.tables import ReadOptions
from streamsim_connectors.files.loading import Series, load_series
from streamsim_connectors.files.source import PointSource, read_points

__all__ = ["PointSource", "ReadOptions", "Series", "load_series", "read_points"]
