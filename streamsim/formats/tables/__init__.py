"""Reads tables of points as people save them: CSV, TSV, JSON Lines, Parquet and Arrow.

Importing this package does not load pyarrow; `streamsim.formats.tables.reader` does.
"""

from streamsim.formats.tables.errors import TableError
from streamsim.formats.tables.options import ReadOptions

__all__ = ["ReadOptions", "TableError"]
