"""The stored form of state: a header, MessagePack, and then its arrays' bytes.

Both directions work in pieces, so neither needs a second copy of the arrays. Reading runs no code
from the snapshot. See the manual's page on the monitor for the layout.
"""

import struct
import zlib
from collections.abc import Iterator
from typing import Any, BinaryIO

import msgspec
import numpy as np
from numpy.typing import NDArray

from streamsim.errors import InputError

FORMAT_VERSION = 2
MAGIC = b"streamsim\0"

_HEADER = struct.Struct("<10sHIQ")  # magic, version, CRC-32 of the table, and the table's size
_CHECKED_FROM = 16  # checksums cover the table's size too
_TRAILER = struct.Struct("<I")  # the checksum, carried on over the arrays
_ARRAY = 1  # a MessagePack extension that holds an array's type and shape
_PIECE = 1 << 19


class SnapshotWriter:
    """Gives a snapshot of `size` bytes in pieces. The arrays must not change until the last."""

    def __init__(self, state: dict[str, Any]) -> None:
        self._arrays: list[NDArray[Any]] = []
        self._table = msgspec.msgpack.encode(state, enc_hook=self._place)
        arrays = sum(array.nbytes for array in self._arrays)
        self.size = _HEADER.size + len(self._table) + arrays + _TRAILER.size

    def _place(self, array: Any) -> Any:
        if isinstance(array, np.generic):
            return array.item()
        self._arrays.append(array)
        label = np.lib.format.dtype_to_descr(array.dtype), array.shape
        return msgspec.msgpack.Ext(_ARRAY, msgspec.msgpack.encode(label))

    def __iter__(self) -> Iterator[bytes | memoryview]:
        size = len(self._table)
        checksum = zlib.crc32(self._table, zlib.crc32(size.to_bytes(8, "little")))
        yield _HEADER.pack(MAGIC, FORMAT_VERSION, checksum, size)
        yield self._table
        for array in self._arrays:
            for piece in _pieces(np.ascontiguousarray(array)):
                checksum = zlib.crc32(piece, checksum)
                yield piece
        yield _TRAILER.pack(checksum)


class SnapshotReader:
    """Takes a snapshot in pieces of any size, straight into new arrays."""

    def __init__(self) -> None:
        self._state: dict[str, Any] = {}
        self._buffers = self._parse()
        self._wanted: memoryview | None = next(self._buffers)

    def feed(self, piece: bytes) -> None:
        rest = memoryview(piece)
        while rest:
            if self._wanted is None:
                raise InputError("this snapshot is damaged: it goes on past its end")
            count = min(len(rest), len(self._wanted))
            self._wanted[:count], rest = rest[:count], rest[count:]
            self._wanted = self._wanted[count:] or next(self._buffers, None)

    def finish(self) -> dict[str, Any]:
        if self._wanted is not None:
            raise InputError("this is not a streamsim snapshot, or it is damaged: it ends too soon")
        return self._state

    def _parse(self) -> Iterator[memoryview]:
        """Yield each buffer that is to be filled next."""
        yield (header := memoryview(bytearray(_HEADER.size)))
        magic, version, expected, size = _HEADER.unpack(header)
        if magic != MAGIC:
            raise InputError("this is not a streamsim snapshot, or it is damaged")
        if not 1 <= version <= FORMAT_VERSION:
            raise InputError(
                f"this snapshot has format {version}, and this release reads up to "
                f"{FORMAT_VERSION}: it is damaged, or streamsim needs an upgrade"
            )
        table = bytearray()
        while len(table) < size:
            yield (piece := memoryview(bytearray(min(_PIECE, size - len(table)))))
            table += piece
        checksum = zlib.crc32(table, zlib.crc32(header[_CHECKED_FROM:]))
        # Format 1 has no trailer: the checksum in its header covers the arrays too.
        _check(version == 1 or checksum == expected)
        self._state, arrays = _read_table(table)
        for array in arrays:
            for piece in _pieces(array):
                yield piece
                checksum = zlib.crc32(piece, checksum)
        if version > 1:
            yield (trailer := memoryview(bytearray(_TRAILER.size)))
            [expected] = _TRAILER.unpack(trailer)
        _check(checksum == expected)


def decode(file: BinaryIO) -> dict[str, Any]:
    """Read a snapshot that ends with its file."""
    reader = SnapshotReader()
    while piece := file.read(_PIECE):
        reader.feed(piece)
    return reader.finish()


def _read_table(table: bytearray) -> tuple[dict[str, Any], list[NDArray[Any]]]:
    """Return the state, and its arrays in their stored order, yet to be filled."""
    arrays = []

    def allocate(code: int, label: memoryview) -> NDArray[Any]:
        fields, shape, *_ = msgspec.msgpack.decode(label)
        dtype = np.lib.format.descr_to_dtype(fields)
        _check(not dtype.hasobject)
        arrays.append(np.empty(shape, dtype))
        return arrays[-1]

    try:
        return msgspec.msgpack.decode(table, ext_hook=allocate), arrays
    except (ValueError, TypeError, SyntaxError, msgspec.DecodeError) as error:
        raise InputError("this snapshot is damaged: its table cannot be read") from error


def _pieces(array: NDArray[Any]) -> Iterator[memoryview]:
    data = array.reshape(-1).view(np.uint8).data
    return (data[start : start + _PIECE] for start in range(0, len(data), _PIECE))


def _check(intact: bool) -> None:
    if not intact:
        raise InputError("this snapshot is damaged: its checksum does not match")
