"""Cuts a stream of bytes into blocks of whole lines."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from streamsim.formats.tables.errors import BadLine

PIECE_BYTES = 1 << 20
MAX_ROW_BYTES = 1 << 22
_TOO_LONG = f"a row is longer than {MAX_ROW_BYTES:,} bytes, or a quote is not closed"
# A quote opens a cell only at the cell's start. Elsewhere it is an inch mark.
_ROWS = re.compile(rb'(?:(?:[^"\n]++|(?<![^,;\t|\n])"(?:[^"]|"")*+"|(?<=[^,;\t|\n])")*+\n)*+')


@dataclass
class Block:
    """Whole lines in UTF-8, with `\\n` for every kind of line end, and the number of the first."""

    data: bytes
    line: int
    rows: Any = None  # an Arrow batch, of which the lines are only the count

    @cached_property
    def text(self) -> str:
        return self.data.decode()

    @cached_property
    def line_ends(self) -> int:
        return int(np.count_nonzero(np.frombuffer(self.data, np.uint8) == 10))  # beats bytes.count

    def before(self, line: int) -> "Block":
        end = len(self.data) - len(self.onward(line).data)
        return Block(self.data[:end], self.line, self.rows and self.rows[:end])

    def onward(self, line: int) -> "Block":
        if line <= self.line:
            return self
        parts = self.data.split(b"\n", line - self.line)
        rest = self.rows and self.rows[line - self.line :]
        return Block(parts[-1] if len(parts) > line - self.line else b"", line, rest)


def read_pieces(stream: io.BufferedReader) -> Iterator[bytes]:
    """Yield a stream's bytes, unzipped if they are gzipped."""
    source = gzip.GzipFile(fileobj=stream) if is_gzip(stream) else stream
    try:
        while piece := source.read(PIECE_BYTES):
            yield piece
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise BadLine(None, f"the gzip data is damaged or cut short ({error})") from None


def is_gzip(stream: io.BufferedReader) -> bool:
    return stream.peek(2)[:2] == b"\x1f\x8b"


def read_blocks(pieces: Iterable[bytes], encoding: str) -> Iterator[Block]:
    """Yield the lines that each piece completes. A last line with no line end comes alone.

    An empty piece, by which a pipe says that it is idle, gives an empty block.
    """
    codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(codec)(), translate=True)
    rest, line = b"", 1
    try:
        for piece in pieces:
            idle = not piece
            is_plain = codec == "utf-8-sig" and piece.isascii() and b"\r" not in piece
            if not is_plain or decoder.getstate() != (b"", 0):
                piece = decoder.decode(piece).encode()
            data = rest + piece
            end = end_of_rows(data)
            block, rest = Block(data[:end], line), data[end:]
            if data.find(b"\n") > MAX_ROW_BYTES:  # the later rows lie within one piece
                raise BadLine(line, _TOO_LONG)
            if end or idle:
                yield block
                line += block.line_ends
            if len(rest) > MAX_ROW_BYTES:
                raise BadLine(line, _TOO_LONG)
        rest += decoder.decode(b"", final=True).encode()
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            line += error.object[: error.start].count(b"\n")
        cause = f"this is not {encoding} text; save the table as UTF-8 CSV, or name its encoding"
        raise BadLine(line, f"{cause}, as in --encoding cp1252 or --encoding utf-16") from None
    if rest:
        yield Block(rest, line)


def end_of_rows(data: bytes) -> int:
    """Find the last line end that is not inside a quoted cell."""
    end = data.rfind(b"\n") + 1
    if b'"' not in data or data.startswith((b"{", b"[{")) or data.count(b'"', 0, end) % 2 == 0:
        return end
    whole = _ROWS.match(data, 0, end)
    return whole.end() if whole else 0
