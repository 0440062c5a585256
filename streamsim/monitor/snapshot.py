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


def encode(state: dict[str, Any]) -> Iterator[bytes]:
    """Yield a snapshot in pieces. The arrays must not change until the last is taken."""
    arrays: list[NDArray[Any]] = []

    def place(array: Any) -> Any:
        if isinstance(array, np.generic):
            return array.item()
        arrays.append(array)
        label = np.lib.format.dtype_to_descr(array.dtype), array.shape
        return msgspec.msgpack.Ext(_ARRAY, msgspec.msgpack.encode(label))

    table = msgspec.msgpack.encode(state, enc_hook=place)
    checksum = zlib.crc32(table, zlib.crc32(len(table).to_bytes(8, "little")))
    yield _HEADER.pack(MAGIC, FORMAT_VERSION, checksum, len(table))
    yield table
    for array in arrays:
        for piece in _pieces(np.ascontiguousarray(array)):
            checksum = zlib.crc32(piece, checksum)
            yield piece.tobytes()
    yield _TRAILER.pack(checksum)


def decode(file: BinaryIO) -> dict[str, Any]:
    """Read what `encode` gave, to the end of a file. The arrays are the caller's to keep."""
    header = file.read(_HEADER.size)
    if len(header) < _HEADER.size or not header.startswith(MAGIC):
        raise InputError("this is not a streamsim snapshot, or it is damaged")
    _, version, expected, size = _HEADER.unpack(header)
    if not 1 <= version <= FORMAT_VERSION:
        raise InputError(
            f"this snapshot has format {version}, and this release reads up to {FORMAT_VERSION}: "
            "it is damaged, or streamsim needs an upgrade"
        )
    table = bytearray()
    while len(table) < size and (piece := file.read(min(_PIECE, size - len(table)))):
        table += piece
    checksum = zlib.crc32(table, zlib.crc32(header[_CHECKED_FROM:]))
    # Format 1 has no trailer: its one checksum covers the arrays too.
    _check(version == 1 or checksum == expected)

    def fetch(code: int, label: memoryview) -> NDArray[Any]:
        nonlocal checksum
        fields, shape, *_ = msgspec.msgpack.decode(label)
        dtype = np.dtype(fields if isinstance(fields, str) else [tuple(field) for field in fields])
        array = np.empty(shape, dtype)
        for piece in _pieces(array):
            _check(file.readinto(piece) == len(piece))  # type: ignore[attr-defined]
            checksum = zlib.crc32(piece, checksum)
        return array

    try:
        state: dict[str, Any] = msgspec.msgpack.decode(table, ext_hook=fetch)
    except (ValueError, TypeError, SyntaxError, msgspec.DecodeError) as error:
        raise InputError("this snapshot is damaged: its table cannot be read") from error
    rest = file.read(_TRAILER.size + 1)
    _check((checksum, rest) == (expected, b"") if version == 1 else rest == _TRAILER.pack(checksum))
    return state


def _pieces(array: NDArray[Any]) -> Iterator[memoryview]:
    data = array.reshape(-1).view(np.uint8).data
    return (data[start : start + _PIECE] for start in range(0, len(data), _PIECE))


def _check(intact: bool) -> None:
    if not intact:
        raise InputError("this snapshot is damaged: its checksum does not match")
