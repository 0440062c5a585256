"""Reads Parquet and Arrow files, a batch of rows at a time."""

import io
import shutil
import tempfile
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from streamsim.formats.tables.arrays import leaves
from streamsim.formats.tables.blocks import Block
from streamsim.formats.tables.errors import BadLine
from streamsim.formats.tables.table import SAMPLE_CELLS, SAMPLE_LINES, Cells, Sample, Table

_PARQUET, _ARROW, _STREAM = b"PAR1\x15", b"ARROW1\0\0", b"\xff\xff\xff\xff"
_BATCH_ROWS, _BATCH_CELLS = 1 << 16, 1 << 21


def is_columnar(stream: io.BufferedReader) -> bool:
    return stream.peek(8).startswith((_PARQUET, _ARROW, _STREAM))


def read_batches(stream: io.BufferedReader) -> Iterator[Block]:
    """Yield blocks with an empty line for each of their `rows`."""
    line = 1
    try:
        for batch in _batches(stream, stream.peek(8)):
            size = min(_BATCH_ROWS, _BATCH_CELLS // (batch.num_columns + 1) + 1)
            for start in range(0, len(batch), size):
                rows = batch.slice(start, size)
                yield Block(b"\n" * len(rows), line, rows)
                line += len(rows)
    except (pa.ArrowException, OSError) as error:
        raise BadLine(None, f"the Parquet or Arrow data cannot be read ({error})") from None


def _batches(file: io.BufferedIOBase, start: bytes) -> Iterator[pa.RecordBatch]:
    if start.startswith(_STREAM):
        yield from pa.ipc.open_stream(file)
    elif not file.seekable():  # the other two have their index at the end
        with tempfile.TemporaryFile() as copy:
            shutil.copyfileobj(file, copy)
            yield from _batches(copy, start)
    elif start.startswith(_ARROW):
        arrow = pa.ipc.open_file(file)
        yield from map(arrow.get_batch, range(arrow.num_record_batches))
    else:
        from pyarrow.parquet import ParquetFile  # slow to load

        parquet = ParquetFile(file, buffer_size=1 << 16, pre_buffer=False)
        size = min(_BATCH_ROWS, _BATCH_CELLS // (len(parquet.schema) + 1) + 1)
        yield from parquet.iter_batches(size, use_threads=False)


class ColumnarTable(Table):
    def __init__(self, head: list[Block], first_line: int) -> None:
        rows = pa.concat_batches([block.rows for block in head])[first_line - 1 :]
        columns = _columns(rows[: min(SAMPLE_LINES, 40 + SAMPLE_CELLS // rows.num_columns)])
        texts = [_plain(column).cast(pa.string()).to_pylist() for column in columns.values()]
        cells = [[(cell or "").strip() for cell in column] for column in texts]
        arrays = any(name.endswith("[0]") for name in columns)
        self.sample = Sample(list(columns), cells, True, 0, first_line, arrays=arrays)

    def parse_carefully(self, block: Block, wanted: list[int]) -> Cells:
        columns, names = _columns(block.rows), self.sample.names
        if lost := [names[index] for index in wanted if names[index] not in columns]:
            raise BadLine(None, f"the lists that hold {lost[0]} differ in length; pad them")
        lines = range(block.line, block.line + len(block.data))
        return Cells({index: _plain(columns[names[index]]) for index in wanted}, lines)

    parse_fast = parse_carefully


def _columns(rows: pa.RecordBatch) -> dict[str, pa.Array]:
    """Put the index that pandas stores first, as in CSV, and leave it out if it numbers rows."""
    named = sorted(leaves(rows.to_struct_array()), key=lambda leaf: leaf[0][:8] != "__index_")
    if len(dict(named)) < len(named):
        raise BadLine(None, "some columns have the same name; rename them")
    return {n: c for n, c in named if not (n.startswith("__index_") and types.is_integer(c.type))}


def _plain(column: pa.Array) -> pa.Array:
    """Return numbers, timestamps or text."""
    kind = column.type
    if types.is_dictionary(kind):
        return _plain(column.dictionary).take(column.indices)
    if types.is_duration(kind):
        return pc.divide(column.cast(pa.duration("us"), safe=False).view(pa.int64()), 1e6)
    if types.is_integer(kind) or types.is_floating(kind) or types.is_timestamp(kind):
        return column
    try:
        return column.cast(pa.string())
    except pa.ArrowException:  # images, maps and the like
        return pa.repeat("(no text)", len(column))
